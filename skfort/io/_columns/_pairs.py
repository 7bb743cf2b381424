"""Text with a sentence a line, whose tokens carry their tags: ``The/DT dog/NN``."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice

from skfort.io._columns._syntax import ROW, declare_columns
from skfort.io._files import FilePath, error_at

_SIGNS = "/_|\\#:^"
_N_SAMPLED_LINES = 200
_SAMPLE_SIZE = 2**16
_ITEM = re.compile(r"[^ \t]+")
_JOINED_TAG = rf"[-{re.escape(_SIGNS)}][A-Z]{{2,}}\$?"
_TAGGED_TOKEN = re.compile(f".+{_JOINED_TAG}")
# Stricter, because many a tag has two parts, as "B-PER" and "S/NP" have.
_TAGGED_WORD = re.compile(f"[A-Z]?[a-z]{{2,}}{_JOINED_TAG}")

Unfold = Callable[[str, FilePath, int], str]


def find_unfolder(text: str) -> Unfold | None:
    """Return the function that turns such text into columns, if it is of this kind."""
    found = islice(ROW.finditer(text, 0, _SAMPLE_SIZE), _N_SAMPLED_LINES)
    lines = [line[0].strip(" \t") for line in found]
    if all(line.count("\t") == 1 and " " not in line for line in lines):
        return None  # A word and its tag, even if both hold the sign.
    rows = [_ITEM.findall(line) for line in lines]
    items = [item for row in rows for item in row]
    if len(items) == len(rows):
        return None
    for sign in _SIGNS:
        counts = sorted(n for item in items if (n := item[1:-1].count(sign)))
        # In columns, at most every second cell looks so, as in "ran S/NP".
        n_first = sum(sign in item[1:-1] for row in rows for item in row[:1])
        if len(counts) > 0.75 * len(items) and 2 * n_first >= len(rows):
            return partial(unfold, sign=sign, n_tags=counts[len(counts) // 20])
    return None


def seem_tagged_words(first: list[str], last: list[str]) -> bool:
    """Tell whether two columns are rather the first and last words of such text."""
    first, last = first[:_N_SAMPLED_LINES], last[:_N_SAMPLED_LINES]
    n_first = sum(map(bool, map(_TAGGED_TOKEN.fullmatch, first)))
    n_last = n_first and sum(map(bool, map(_TAGGED_WORD.fullmatch, last)))
    return n_first + n_last >= max(2, len(first) / 2)


def unfold(
    text: str, path: FilePath, first_line: int, sign: str = "/", n_tags: int = 1
) -> str:
    """Return the text as columns. A word may hold the sign, and a tag may not."""
    names = ["form", *range(1, n_tags), "tag"]
    lines = [declare_columns(names)]
    for number, line in enumerate(text.split("\n"), first_line):
        if line.startswith("# "):
            lines.append(f"{line}\n")
        elif items := _ITEM.findall(line):
            for item in items:
                cells = item.rsplit(sign, n_tags)
                if len(cells) < len(names) or not cells[0]:
                    problem = (
                        f"{item!r:.50} lacks its word or its tag. Write every token as "
                        f"word{f'{sign}TAG' * n_tags}, with no space in it."
                    )
                    raise error_at(path, number, problem)
                lines.append("\t".join(cells) + "\n")
            lines.append("\n")
    return "".join(lines)

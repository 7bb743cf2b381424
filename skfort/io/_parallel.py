"""A text beside its translation, line by line."""

import csv
import re
from itertools import pairwise

from skfort._utils import Option, checked, collector_paused
from skfort.corpus import Sentence, batches, offsets_of
from skfort.io._files import (
    FilePath,
    FormatError,
    error_at,
    open_text,
    refuse_zero_bytes,
    suffix_of,
)
from skfort.io._text import locate_tokens

_BATCH_CHARACTERS = 1 << 22
_QUOTED = re.compile(r'"(?:[^"]|"")*+"\s*')


@checked
def read_parallel(
    source: FilePath,
    target: FilePath | None = None,
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    tokenized: bool = False,
    encoding: str = "utf-8",
) -> list[tuple[Sentence, Sentence]]:
    """Read a text and its translation, in which the same lines say the same.

    Parameters
    ----------
    source : str or path
        The text, such as the English one. Without `target`, each of its lines holds
        both sides, with ``|||`` or a tab between them, or as two cells of a ``.csv``
        file. A file is decompressed if its name ends in ``.gz``.
    target : str or path, default=None
        The translation, with as many lines as `source`.
    source_language, target_language : str, default=None
        Stored on each sentence of that side. They also select the rules that split
        words, as in `split_text`.
    tokenized : bool, default=False
        Whether spaces already separate all tokens. If not, the ``[text]`` extra is
        needed.
    encoding : str, default="utf-8"
        The files' text encoding.

    Returns
    -------
    list of (Sentence, Sentence)
        One pair for each line, even if the line has several sentences. A blank line
        is an empty sentence, so pair ``i`` is line ``i + 1``. Blank lines at the end
        are left out.

    Raises
    ------
    FormatError
        If the files differ in length, or a line of a single file has not two sides.

    See Also
    --------
    read_parallel_bible : The same for two Bibles, verse by verse.
    skfort.signals.WordAligner : Finds which words translate each other.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "en.txt").write_text("It isn't far.\\n")
    >>> _ = (folder / "de.txt").write_text("Es ist nicht weit.\\n")
    >>> [(english, german)] = read_parallel(folder / "en.txt", folder / "de.txt")
    >>> list(english), list(german)
    (['It', 'is', "n't", 'far', '.'], ['Es', 'ist', 'nicht', 'weit', '.'])
    """
    if target is None:
        sources, targets = _read_two_columns(source, encoding)
    else:
        sources, targets = _read_two_files(source, target, encoding)
    while sources and not (sources[-1].strip() or targets[-1].strip()):
        del sources[-1], targets[-1]
    return list(
        zip(
            split_lines(sources, source_language, tokenized),
            split_lines(targets, target_language, tokenized),
            strict=True,
        )
    )


@collector_paused()
def split_lines(
    lines: list[str], language: str | None, tokenized: bool = False
) -> list[Sentence]:
    """Return the tokens of each line as one sentence."""
    if tokenized:
        return [Sentence(line.split(), language=language) for line in lines]
    sentences = []
    for part in batches(offsets_of(lines), _BATCH_CHARACTERS):
        tokens, starts, _, _ = locate_tokens(lines[part], language)
        edges = starts.searchsorted(offsets_of(lines[part])).tolist()
        sentences += [
            Sentence(tokens[first:stop], language=language)
            for first, stop in pairwise(edges)
        ]
    return sentences


def read_lines(path: FilePath, encoding: str) -> list[str]:
    """Return a file's lines, with their ends."""
    with open_text(path, encoding) as file:
        lines = list(file)
    refuse_zero_bytes("".join(lines), path)
    return lines


def _read_two_files(
    source: FilePath, target: FilePath, encoding: str
) -> tuple[list[str], list[str]]:
    sources, targets = read_lines(source, encoding), read_lines(target, encoding)
    n_lines = min(len(sources), len(targets))
    if any(map(str.strip, sources[n_lines:] + targets[n_lines:])):
        raise FormatError(
            f"The files are of unequal length: {source} has {len(sources):,} lines, "
            f"and {target} has {len(targets):,}. Each line must translate the same "
            "line of the other file. Look for a title, or for a line that was lost or "
            "broken in two, and leave a blank line where a translation is missing."
        )
    return sources[:n_lines], targets[:n_lines]


def _read_two_columns(path: FilePath, encoding: str) -> tuple[list[str], list[str]]:
    lines = read_lines(path, encoding)
    is_csv = suffix_of(path) == ".csv"
    separators = ("|||", "\t", ";", ",") if is_csv else ("|||", "\t")

    def cells(line: str, separator: str) -> list[str]:
        if separator in ",;":
            return next(csv.reader([line], delimiter=separator, strict=True), [])
        return line.split(separator)

    def sides(line: str, separator: str) -> list[str] | None:
        try:
            found = cells(line, separator) if line.strip() else ["", ""]
        except csv.Error:
            return None
        is_pair = len(found) >= 2 and not any(map(str.strip, found[2:]))
        return found if is_pair else None

    separator = max(
        separators, key=lambda mark: sum(bool(sides(x, mark)) for x in lines[:1000])
    )
    sources, targets = [], []
    for number, line in enumerate(lines, 1):
        if (found := sides(line, separator)) is None:
            between = "in two cells" if is_csv else "with one tab or ||| between them"
            raise error_at(
                path,
                number,
                f"expected a text and its translation on one line, {between}. Delete "
                "any title or other column. If the translation is in a file of its "
                "own, pass that as ",
                Option("target"),
                ".",
            )
        sources.append(found[0])
        targets.append(found[1])
    if separator == "\t" and all(
        _QUOTED.fullmatch(cell) for cell in sources + targets if '"' in cell
    ):  # A spreadsheet saved the file. Elsewhere, a quote is part of the text.
        return _unquoted(sources), _unquoted(targets)
    return sources, targets


def _unquoted(cells: list[str]) -> list[str]:
    return [c.strip()[1:-1].replace('""', '"') if '"' in c else c for c in cells]

"""Mapping a page's links and emphasis onto its tokens.

Every visible character ends up in a token. So marks and tokens can be aligned by
counting visible characters.
"""

from functools import cache
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from skfort.corpus import object_array, offsets_of
from skfort.io._pages._prose import Prose
from skfort.io._splitter import visible

# A full stop inside a link of up to this many characters is part of a name.
_LONGEST_NAME = 40


class Markup(NamedTuple):
    """A link, or a span of bold or italics, over ``sentence[start:stop]``.

    Parameters
    ----------
    start, stop : int
        The index of its first token, and the index after its last.
    kind : {"link", "bold", "italic"}
        The kind of mark-up.
    target : str, default=None
        The address that a link points to, as written in the page.
    """

    start: int
    stop: int
    kind: str
    target: str | None = None


def place_marks(
    prose: Prose, rows: list[list[str]]
) -> tuple[list[list[str]], list[list[Markup]]]:
    """Return the sentences' tokens, and the marks of each, widened to whole tokens.

    Sentences that ended inside a short link are joined.
    """
    if not (rows and prose.marks):
        return rows, [[] for _ in rows]
    firsts, lasts, *columns = zip(*prose.marks, strict=True)
    first, last = _count_visible(prose.pieces).take([firsts, lasts])
    marks = np.flatnonzero(first < last)
    marks = marks[first[marks].argsort(kind="stable")]
    first, last = first[marks], last[marks]
    kinds, targets = (object_array(column)[marks] for column in columns)

    spaced = " ".join(map(" ".join, rows)).encode("latin-1", "replace")
    gaps = np.flatnonzero(np.frombuffer(spaced, np.uint8) == ord(" "))
    tokens = (gaps - np.arange(len(gaps))).searchsorted([first, last - 1], "right")
    is_name = (kinds == "link") & (last - first <= _LONGEST_NAME)
    rows = _join(rows, tokens[:, is_name])

    # Split each mark into one part for each sentence that it covers.
    offsets = offsets_of(rows)
    begins, ends = offsets.searchsorted(tokens, "right") - 1
    n_parts = ends - begins + 1
    mark = np.arange(len(marks)).repeat(n_parts)
    row = np.arange(len(mark)) - (n_parts.cumsum() - ends - 1)[mark]
    order = row.argsort(kind="stable")
    mark, row = mark[order], row[order]
    start = np.maximum(tokens[0, mark], offsets[row]) - offsets[row]
    stop = np.minimum(tokens[1, mark] + 1, offsets[row + 1]) - offsets[row]
    fields = (field.tolist() for field in (start, stop, kinds[mark], targets[mark]))
    # This is Markup(...) for each part, without the cost of a Python call.
    parts = list(map(tuple.__new__, repeat(Markup), zip(*fields, strict=True)))
    bounds = row.searchsorted(np.arange(len(offsets))).tolist()
    return rows, [parts[a:b] for a, b in pairwise(bounds)]


def _join(rows: list[list[str]], names: np.ndarray) -> list[list[str]]:
    """Join the sentences between the first and the last token of each name."""
    found = offsets_of(rows).searchsorted(names, "right")
    crossing = found[:, found[0] < found[1]].T.tolist()
    rows = rows[:]
    for row in sorted({row for pair in crossing for row in range(*pair)}, reverse=True):
        rows[row - 1] = rows[row - 1] + rows.pop(row)
    return rows


@cache
def _is_blank() -> np.ndarray:
    """Return a table that says, by code point, which characters are in no token."""
    plane = "".join(map(chr, range(2**16)))  # No later character is blank.
    is_blank = np.ones(len(plane), bool)
    is_blank[[*map(ord, "".join(visible(plane).split()))]] = False
    return is_blank


def _count_visible(pieces: list[str]) -> np.ndarray:
    """Count the visible characters before each piece, and then in all of them."""
    codes = np.frombuffer("".join(pieces).encode("utf-32-le"), np.uint32)
    blanks = np.flatnonzero(_is_blank().take(codes, mode="clip"))
    offsets = offsets_of(pieces)
    return offsets - blanks.searchsorted(offsets)

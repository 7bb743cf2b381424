"""Mending rows whose empty last cell was lost when an editor trimmed the line."""

from collections.abc import Callable
from functools import partial
from itertools import repeat

from skfort.io._columns._blanks import blank_tag
from skfort.io._columns._headers import kinds_named
from skfort.io._columns._sniffer import may_be_comment
from skfort.io._columns._syntax import ROW, UNKNOWN

_SAMPLE_SIZE = 2**15


def find_padder(text: str) -> Callable[[str], str] | None:
    """Return a function that adds the missing last cell to short rows, or None.

    Rows may lack that cell only if the others end in span tags and none is ``O``.
    In any other file, a short row is a mistake.
    """
    end = len(text) if len(text) < _SAMPLE_SIZE else text.rfind("\n", 0, _SAMPLE_SIZE)
    lines = [line.rstrip(" \t") for line in ROW.findall(text, 0, end)]
    separator = "\t" if any("\t" in line for line in lines) else " "
    sizes = set(map(str.count, lines, repeat(separator)))
    if len(sizes) < 2:
        return None
    n_separators = max(sizes)
    rows = [
        line.split(separator) for line in lines if line.count(separator) == n_separators
    ]
    has_header = len(kinds_named(rows[0])) > 1
    tags = {row[-1] for row in rows[has_header:]} - {UNKNOWN}
    # In "New York B-LOC", it is the long row that is at fault.
    if n_separators > 1 and any(line.endswith(f"{separator}O") for line in lines):
        return None
    # Without a type, the tag may be the end of a token such as "World War I".
    if blank_tag(tags, None) in (None, UNKNOWN) or max(map(len, tags)) == 1:
        return None
    return partial(_pad, separator=separator, n_separators=n_separators)


def _pad(text: str, separator: str, n_separators: int) -> str:
    lines = text.split("\n")
    for index, line in enumerate(lines):
        row = line.rstrip(" ")
        if row.count(separator) == n_separators - 1 and ROW.match(row):
            # Spaces among tabs may be a title, or have been typed for tabs.
            is_row = separator == " " or " " not in row
            if is_row and not (row[0] == "#" and may_be_comment(row)):
                lines[index] = row + (f" {UNKNOWN}" if separator == " " else "\t")
    return "\n".join(lines)

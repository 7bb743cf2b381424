"""Learning a table's separator, quoting and width from its first lines."""

import re
from collections import Counter
from itertools import product

from skfort.io._columns._headers import kinds_named
from skfort.io._records import unquote

N_TITLE_LINES = 3
_SEPARATORS = {
    "\t": re.compile("\t"),
    ", ": re.compile(r"\S, \S"),
    " ": re.compile("[^ ] +[^ ]"),
    ";": re.compile(".;"),
    ",": re.compile(".,"),
}
QUOTED_CELL = re.compile(r'(?:^|\s)"(?:[^"\t]|"")++"(?:\s|$)')
# Cells that a spreadsheet would quote, once it has done so.
_NEEDING_QUOTES = {sign: re.compile(rf'"[^"\t\n ]*{sign}') for sign in ('""', ",", ";")}


def is_quoted(sample: list[str], text: str, separator: str) -> bool:
    """Tell whether every row has a quoted cell, or a sign is quoted wherever it is.

    A program that quotes only where it must would leave ``hi`` bare, so the token
    ``"hi"`` proves nothing.
    """
    if all(map(QUOTED_CELL.search, sample)):
        return True
    if separator.strip() or '"' not in text:
        return False
    signs = [
        sign[0]
        for sign, pattern in _NEEDING_QUOTES.items()
        if pattern.search(text) and f"\n{sign[0]}{separator}" not in text
    ]
    if not signs:
        return False
    rows = "\n".join(line for line in set(text.split("\n")) if line[:2] != "# ")
    cells = set(rows.replace(separator or "\t", "\n").split("\n"))
    holders = [[cell for cell in cells if sign in unquote(cell)] for sign in signs]
    return any(held and all(unquote(c) != c for c in held) for held in holders)


def find_separator(sample: list[str]) -> str:
    """Return the separator that most lines have, or "" for a single column."""
    # Every row may have a space too, as in "Sentence: 1,New,B-geo".
    for line, separator in product(sample[: N_TITLE_LINES + 1], ",;"):
        if len(kinds_named(line.split(separator))) > 1:
            return separator
    counts = {}
    for separator, pattern in _SEPARATORS.items():
        holders = [line for line in sample if separator in line]
        found = holders if separator == "\t" else filter(pattern.search, holders)
        counts[separator] = len(list(found))
        # Lines cut by the first two may well hold the others too.
        enough = len(sample) // 2 + 1 if separator in ("\t", ", ") else len(sample)
        if counts[separator] >= max(enough, 1):
            return separator
    best = max(counts, key=counts.__getitem__)
    if 2 * counts[best] > len(sample):
        return best
    return "\t" if counts["\t"] else ""


def find_width(rows: list[list[str]]) -> int:
    """Return the usual number of cells, without the empty ones that end every row."""
    counts = Counter(map(len, rows))
    usual = max(counts, key=lambda n: (counts[n], n), default=1)
    if any(any(row[usual - 1 :]) for row in rows):
        return usual
    filled = (index for row in rows for index, cell in enumerate(row, 1) if cell)
    return max(filled, default=1)

"""Telling the format of a corpus, from its name or its first lines."""

import re
from collections import Counter
from itertools import islice

from skfort._utils import Option
from skfort.io._columns._pairs import find_unfolder
from skfort.io._files import FilePath, FormatError, suffix_of
from skfort.io._pages._read import HTML_SUFFIXES, MARKDOWN_SUFFIXES
from skfort.io._records import ROW

_SUFFIXES = {
    "conll": (".conll", ".tsv", ".csv", ".iob", ".iob2", ".bio"),
    "conllu": (".conllu", ".conllup"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "html": HTML_SUFFIXES,
    "markdown": MARKDOWN_SUFFIXES,
}
_N_GUESSED, _N_CONVINCING = 200, 20
_PROSE_END = re.compile(r"\w\w[.!?][\"'”’)]?\s*$|[。！？।]")


def format_of(path: FilePath) -> str | None:
    """Return the format that a file's name tells, if it does.

    Examples
    --------
    >>> format_of("train.CoNLLU.gz"), format_of("train.txt")
    ('conllu', None)
    """
    suffix = suffix_of(path)
    return next((name for name in _SUFFIXES if suffix in _SUFFIXES[name]), None)


def guess_format(start: str, name: str, tagged: bool) -> str:
    """Return the format that a text's first lines show, or ask for it."""
    rows = [row[0].strip() for row in islice(ROW.finditer(start), _N_GUESSED)]
    if rows and re.match(r'\{\s*"', rows[0]):
        return "jsonl"
    if rows and re.match(r"1(-\d+)?\t", rows[0]) and rows[0].count("\t") == 9:
        return "conllu"
    if rows and re.match(r"(?i)<(?:!doctype html|html[ >])", rows[0]):
        raise FormatError(
            f"{name} looks like a web page. Pass ", Option("format", "html"), "."
        )
    if find_unfolder(start):
        return "pairs"
    if tagged or 2 * sum("\t" in row for row in rows) > len(rows):
        return "conll"
    if len(rows) < 2 or 2 * sum(bool(_PROSE_END.search(r)) for r in rows) > len(rows):
        return "text"
    [(width, count)] = Counter(len(row.split()) for row in rows).most_common(1)
    if count < 0.9 * len(rows):
        return "text"
    if width > 1 and count >= _N_CONVINCING:
        return "conll"
    raise FormatError(
        f"{name} may hold a token a line (",
        Option("format", "conll"),
        "), a split sentence a line (",
        Option("format", "lines"),
        ") or raw text (",
        Option("format", "text"),
        "). Say which.",
    )

"""The text in files of pairs, without their header and their columns of IDs."""

import csv
import re
from itertools import product, zip_longest
from string import ascii_lowercase

from skfort._utils import Option
from skfort.corpus import language_name
from skfort.io._files import FilePath, error_at, suffix_of

Columns = list[list[str]]

_QUOTED = re.compile(r'"(?:[^"]|"")*+"\s*')
_ID = re.compile(r"\s*(?=\S*\d)\S+\s*|\s*(?:\w+ ){1,4}\w*\d+:\d+\s*")  # Or "John 3:16".
_COLUMN_WORD = "source|src|target|tgt|trg|original|translation|text|sentence|english"
_COLUMN_NAME = re.compile(rf"(?:{_COLUMN_WORD})(?:[ _-]?(?:{_COLUMN_WORD}|\d))?", re.I)
_CODE = re.compile("[a-z]{2,3}|[A-Z]{2,3}")
_LEAST_WORDS = 3  # Shorter lines are those of a word list, which may start with "text".
_SAMPLE = 1000


def two_columns(lines: list[str], path: FilePath) -> Columns:
    """Return the two sides of a file that has both on each line."""
    is_csv = suffix_of(path) == ".csv"
    separator = max(
        ("|||", "\t", ";", ",") if is_csv else ("|||", "\t"),
        key=lambda mark: _count_pairs(lines[:_SAMPLE], mark),
    )
    rows = [*(by_line := _rows(lines, separator)).values()]
    columns = _text_columns(rows)
    for at, row in by_line.items():
        if lines[at].strip() and not _is_pair(row, columns):
            between = "in two cells" if is_csv else "with one tab or ||| between them"
            raise error_at(
                path,
                at + 1,
                f"expected a text and its translation on one line, {between}. Delete "
                "any title or other column. If the translation is in a file of its "
                "own, pass that as ",
                Option("target"),
                ".",
            )
    sides = [
        [row[at] if at < len(row) else "" for row in rows]
        for at in [*columns, 0, 0][:2]
    ]
    if separator == "\t":
        return _unquoted(sides)
    return [split_ids(side)[1] for side in sides] if separator == "|||" else sides


def split_ids(lines: list[str], path: FilePath = "") -> tuple[list[str], list[str]]:
    """Return the IDs in front of one side's lines, if each has one, and the texts."""
    is_csv = suffix_of(path) == ".csv"
    for separator in ("\t", ";", ",") if is_csv else ("\t",):
        rows = [*(by_line := _rows(lines, separator)).values()]
        columns = _text_columns(rows)
        is_whole = all(row or not lines[at].strip() for at, row in by_line.items())
        if is_whole and columns and (first := columns[0]):
            ids = [" ".join(row[:first]).strip() for row in rows]
            return ids, [" ".join(row[first:]) for row in rows]
    return [], _unquoted([lines])[0] if is_csv else lines


def has_header(sources: list[str], targets: list[str]) -> bool:
    """Tell whether the first pair names the columns, as "English" and "Wolof" do."""
    labels = [side[0].strip() for side in (sources, targets) if side]
    sizes = [len(line.split()) for line in sources[1:_SAMPLE]]
    if not sizes:
        return False
    n_named = sum(bool(_COLUMN_NAME.fullmatch(label)) for label in labels)
    differ = labels[0].lower() != labels[1].lower()
    if sum(sizes) < _LEAST_WORDS * len(sizes):
        return n_named == 2 and differ
    is_short = all(len(label.split()) == 1 for label in labels)
    return (
        n_named == 2 or (n_named == 1 and is_short) or (differ and _are_codes(labels))
    )


def _are_codes(labels: list[str]) -> bool:
    """Tell whether both have the form of codes, and one is a major language's."""
    if not all(map(_CODE.fullmatch, labels)) or len(labels[0]) != len(labels[1]):
        return False
    pairs = map("".join, product(ascii_lowercase, repeat=2))
    major = {code: name for code in pairs if (name := language_name(code)) != code}
    return any(label.lower() in {*major, *major.values()} for label in labels)


def _rows(lines: list[str], separator: str) -> dict[int, list[str]]:
    """Return each row's cells by its first line, with none if a quote is left open."""
    if separator not in ",;":
        return {at: line.split(separator) for at, line in enumerate(lines)}
    reader, rows = csv.reader(lines, delimiter=separator, strict=True), {}
    while (at := reader.line_num) < len(lines):
        try:
            rows[at] = next(reader)
        except csv.Error:
            rows[at] = []
    return rows


def _count_pairs(lines: list[str], separator: str) -> int:
    rows = [*_rows(lines, separator).values()]
    columns = _text_columns(rows)
    return sum(_is_pair(row, columns) for row in rows)


def _is_pair(row: list[str], columns: list[int]) -> bool:
    texts = [row[at] for at in columns if at < len(row)]
    return len(texts) >= 2 and not any(map(str.strip, texts[2:]))


def _text_columns(rows: list[list[str]]) -> list[int]:
    """Return the numbers of the columns that are not all IDs below any header."""
    return [
        number
        for number, cells in enumerate(zip_longest(*rows, fillvalue=""))
        if not (any(map(str.strip, cells[1:])) and all(map(_is_id, cells[1:])))
    ]


def _is_id(cell: str) -> bool:
    return not cell.strip() or bool(_ID.fullmatch(cell))


def _unquoted(sides: Columns) -> Columns:
    """Undo a spreadsheet's quoting. Anywhere else, a quote is part of the text."""
    if not all(_QUOTED.fullmatch(c) for side in sides for c in side if '"' in c):
        return sides
    return [
        [c.strip()[1:-1].replace('""', '"') if '"' in c else c for c in side]
        for side in sides
    ]

"""The parser that turns rows into sentences, whichever dialect they are in."""

from collections.abc import Iterable
from itertools import pairwise
from sys import intern
from typing import Any

from skfort.corpus import FACTS
from skfort.io._columns._blanks import fill_blanks
from skfort.io._columns._rows import TokenRows
from skfort.io._columns._syntax import UNKNOWN
from skfort.io._files import error_at
from skfort.io._stream._parser import Column, FormatParser, ParsedPiece
from skfort.io._stream._pieces import cut_at_blank_line


class _CellValues(dict[str, Any]):
    """What each cell of a column is read as: None if blank, and a head as a number."""

    def __init__(self, name: object) -> None:
        self.update({UNKNOWN: None, "": None})
        self._convert: Any = int if str(name).lower() == "head" else intern

    def __missing__(self, cell: str) -> Any:
        self[cell] = value = self._convert(cell) if cell.strip(" ") else None
        return value


class ColumnParser(FormatParser):
    """A parser for a format with one token a row.

    A subclass cuts each piece into `TokenRows`, and hands them to `read_rows`.
    """

    _tag_values = _CellValues(None)
    _n_tokens = 0

    def find(self, column: Column) -> int:
        """Return the index of a column that the user has named."""
        raise NotImplementedError

    def cut(self, text: str, idle: bool) -> int:
        return cut_at_blank_line(text)

    def use_tags(self, column: Column, name: Column) -> None:
        """Read tags from `column`, which the user calls `name`."""
        self.tag_column, self._tag_values = column, _CellValues(name)

    def read_rows(self, rows: TokenRows, words: list[str], meta: bool) -> ParsedPiece:
        """Return the sentences in some rows, whose tokens are `words`."""
        spans = [slice(*ends) for ends in pairwise(rows.offsets.tolist())]
        comments = rows.comments if meta else _only_facts(rows.comments)
        if meta:
            words = self.share(words)
        self._n_tokens += len(words)
        builder, X = self.builder, []
        lines = (rows.first_lines + rows.first_line).tolist()
        for line, above, span in zip(lines, comments, spans, strict=False):
            if above:
                builder.add_comments(above)
            X.append(builder.build(line, words[span]))
        builder.add_comments(comments[-1])
        for name, column in self.extras.items():
            values = self._values(rows, column, _CellValues(name))
            for sentence, span in zip(X, spans, strict=True):
                sentence.extras[name] = values[span]
        y = None
        if self.tag_column is not None:
            tags = self._values(rows, self.tag_column, self._tag_values)
            y = [tags[span] for span in spans]
        return ParsedPiece(X, y, len(rows.grid), rows)

    def _values(self, rows: TokenRows, column: Column, known: _CellValues) -> list[Any]:
        # A file with no rows need not have the column.
        cells = rows.column(self.find(column)) if len(rows) else []
        try:
            return [*map(known.__getitem__, cells)]
        except ValueError:
            row = next(row for row, cell in enumerate(cells) if cell not in known)
            problem = f"this row has a head that is not a number ({cells[row]!r:.30})."
            raise error_at(self.name, rows.line_number(row), problem) from None

    def fill_blanks(self, y: list[list[Any]]) -> list[list[Any]]:
        if not y or self.builder.declares_unknown:
            return y
        column = self.tag_column
        name = self.layout.columns[column] if isinstance(column, int) else column
        tags = {*self._tag_values.values()} - {None}
        return fill_blanks(y, tags, name, self.name, self._n_tokens)


def _only_facts(comments: list[str]) -> list[str]:
    """Keep only the comments that may give a domain, a language or a task."""
    kept = [""] * len(comments)
    for index in {i for f in FACTS for i, text in enumerate(comments) if f in text}:
        kept[index] = "".join(_with_fact_as_key(comments[index].split("\n")))
    return kept


def _with_fact_as_key(lines: list[str]) -> Iterable[str]:
    for line in lines:
        if any(fact in line.partition("=")[0] for fact in FACTS):
            yield f"{line}\n"

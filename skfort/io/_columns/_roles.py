"""Deciding which column of a plain CoNLL file has the tokens, and which the tags."""

import re
from itertools import groupby, pairwise
from numbers import Integral
from operator import eq

from skfort._utils import Option, PythonOnly
from skfort.corpus import are_span_tags
from skfort.io._columns._headers import (
    TAG_NAMES,
    TOKEN_NAMES,
    column_name,
    holds_spans,
    kind_of,
    seem_swapped,
)
from skfort.io._columns._pairs import find_unfolder, seem_tagged_words
from skfort.io._columns._rows import TokenRows
from skfort.io._columns._syntax import MISSING_ID, NOT_A_WORD, UNKNOWN, find_column
from skfort.io._files import FormatError
from skfort.io._stream._parser import Column

N_SAMPLED_SENTENCES = 200
# What fills a column of heads, ids, scores or flags, or an unused one.
_NO_TAG = re.compile(r"(?i)[\W\d_]*|true|false|yes|no|space_?after=.*")
_N_ROWS_OF_FLAGS = 20


class ColumnRoles:
    """What each column of a file holds, judged by its first sentences.

    Attributes
    ----------
    tokens : int
        The column with the tokens.
    numbered : bool
        Whether the first column numbers them.
    """

    def __init__(self, rows: TokenRows, path: str, token_column: Column | None) -> None:
        self._dialect, self._path = rows.dialect, path
        self._names, self._width = rows.dialect.names, rows.dialect.width
        self._id_column = next(iter(rows.dialect.id_columns), None)
        sample = slice(rows.offsets[: N_SAMPLED_SENTENCES + 1][-1])
        self._cells = [rows.column(index, sample) for index in range(self._width)]
        named = self._dialect.named(TOKEN_NAMES)
        self.numbered = self._width > 1 and _counts_tokens(self._cells[0], self._width)
        if token_column is not None:
            self.tokens = self.find(token_column)
        else:
            self.tokens = int(self.numbered) if named is None else named
            self._check_tokens()
        self.numbered &= self.tokens > 0 and self._id_column != 0
        if len(rows) == 1 and self._id_column is None:
            self._check_one_sentence()

    def _check_tokens(self) -> None:
        cells, last = self._cells[self.tokens], self._cells[-1]
        is_id = self._width > 2 and (
            sum(map(eq, cells, cells[1:])) > max(3, 0.6 * len(cells))
            or sum(cell[-1:].isdecimal() for cell in cells) > 0.8 * len(cells)
        )
        is_tag = seem_swapped(cells, last)
        names = self._names
        kind = kind_of(names[self.tokens]) if names else None
        has_tags = cells is not last
        # A sentence has many words, or else as many words as tags.
        pairs = zip(cells, last, strict=True)
        spaces = [(a.count(" "), b.count(" ")) for a, b in pairs if " " in a]
        is_prose = 2 * sum(a > 3 or (a == b and has_tags) for a, b in spaces) > len(
            cells
        )
        if is_prose and "form" not in names:
            raise self._error(
                f"column {self.tokens} seems to hold whole sentences, not a token a "
                "line. Save it by itself as raw text, or choose with ",
                Option("token_column"),
            )
        is_spaced = self._dialect.separator == " " and not names
        if is_spaced and has_tags and seem_tagged_words(cells, last):
            raise self._error(
                "the lines seem to be sentences whose words are joined to tags. Write "
                "every token as word/TAG or, if the file does have one token a line, "
                "confirm that with ",
                Option("token_column", self.tokens),
            )
        is_empty = 2 * cells.count("") > len(cells)
        if is_empty or (kind != "form" and (kind or is_id or is_tag)):
            raise self._error(
                f"column {self.tokens} seems to hold ids, tags or nothing. Choose "
                "the columns with ",
                Option("token_column"),
                " and ",
                Option("column"),
            )

    def _check_one_sentence(self) -> None:
        """Refuse to read one sentence if an unfamiliar column seems to hold ids."""
        for name, cells in zip(self._names[: self.tokens], self._cells, strict=False):
            ids = [cell for cell in cells if not MISSING_ID.fullmatch(cell)]
            n_runs = len(list(groupby(ids)))
            if not kind_of(name) and 1 < n_runs == len(set(ids)) < len(cells):
                raise self._error(
                    f"no blank line ends a sentence. If the column {name!r} tells the "
                    "sentences apart, rename it to 'sentence_id'"
                )

    def _error(self, *problem: object) -> FormatError:
        names = self._names or [""] * self._width
        listing = "".join(
            f"\n  {f'{index} {name}'.strip()}: {list(dict.fromkeys(cells))[:4]!r:.70}"
            for index, (name, cells) in enumerate(zip(names, self._cells, strict=True))
        )
        return FormatError(f"{self._path}: ", *problem, f". The columns are:{listing}")

    def find(self, column: Column) -> int:
        """Return the index of a column that is given by number or by name."""
        width, names = self._width, self._names
        if isinstance(column, Integral) and -width <= int(column) < width:
            return int(column) % width
        if isinstance(column, str) and (
            name := find_column(column_name(column), names)
        ):
            return names.index(name)
        raise self._error(f"there is no column {column!r}")

    def find_tags(self, column: Column) -> int:
        """Return the index of the tag column, or explain why it is unclear."""
        if column != -1:
            return self.find(column)
        names, width = self._names, self._width
        if (named := self._dialect.named(TAG_NAMES)) is not None:
            return named
        candidates = [
            index
            for index in range(self.tokens + 1, width)
            if index != self._id_column and any(self._cells[index])
        ]
        if not candidates:
            raise self._error(
                "no column of tags follows the tokens. ",
                PythonOnly("Pass column=None for untagged text. "),
                "Choose the columns with ",
                Option("token_column"),
                " and ",
                Option("column"),
            )
        last = candidates[-1]
        if find_unfolder("\n".join(cell for cell in self._cells[last] if " " in cell)):
            raise self._error(
                f"column {last} holds sentences of tagged words. Save it by itself"
            )
        if len(candidates) == 1 or self._alone_holds_spans(last):
            return last
        if self.numbered and width == 10:
            raise self._error(
                "this looks like CoNLL-U. Read it with ",
                Option("format", "conllu", "read_conllu"),
            )
        if self.numbered and width == 5 and holds_spans(self._cells[2]):
            return 2  # Universal NER: number, token, tag, older tag, annotator.
        if self.numbered or names or self._is_last_doubtful(candidates):
            raise self._error(
                "it is unclear which column holds the tags. Choose one with ",
                Option("column"),
            )
        return last

    def _is_last_doubtful(self, candidates: list[int]) -> bool:
        """Tell whether the last column looks less like tags than another does."""
        *others, last = (set(self._cells[index]) for index in candidates)
        is_flag = len(last) <= 2 < max(map(len, others))
        return (
            all(map(_NO_TAG.fullmatch, last))
            or (is_flag and len(self._cells[0]) > _N_ROWS_OF_FLAGS)
            or holds_spans(last)
            or any(are_span_tags(other - {"", UNKNOWN}) for other in others)
        )

    def _alone_holds_spans(self, last: int) -> bool:
        """Tell whether a column has spans that are not nested in those of another."""
        tags = set(self._cells[last]) - {"O"}
        return holds_spans(self._cells[last]) and not any(
            are_span_tags(other) and (self.numbered or tags <= other)
            for other in map(set, self._cells[self.tokens + 1 : last])
        )


def _counts_tokens(cells: list[str], width: int) -> bool:
    """Tell whether a column numbers the tokens, allowing for a few mistakes."""
    if sum(map(str.isdecimal, cells)) < len(cells) / 4:
        return False
    cells = [cell for cell in cells if not NOT_A_WORD.fullmatch(cell)]
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    steps = sum(b == a + 1 for a, b in pairwise(numbers))
    restarts = sum(b <= 1 and b <= a for a, b in pairwise([1, *numbers]))
    return steps + restarts > 0.8 * len(cells) and (steps > 0 or width > 3)

"""A table with named columns, whose errors name the file and the line."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from skfort._utils import factorize
from skfort.corpus import compose_accents
from skfort.io._columns._headers import LONGEST_HEADER, find_header_line
from skfort.io._columns._syntax import unquote
from skfort.io._files import FormatError, error_at, refuse_rows

Roles = Mapping[str, Sequence[str]]

_N_TITLE_LINES = 20
# pandas pads short rows, so a wide header could make a small file fill the memory.
_MOST_CELLS_A_BYTE = 20
_HARMLESS_CELLS = 2**24
_MISSING = ("", ".", "-", "--", "---", "na", "n/a", "#n/a", "nan", "null", "none")
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"
_POINTED_THOUSANDS = r"[1-9]\d{0,2}(?:\.\d{3})+"


class Header(NamedTuple):
    """Where a table starts, and which column plays which role."""

    line: int
    separator: str
    is_quoted: bool
    names: list[str]
    columns: dict[str, int]

    @property
    def quoting(self) -> Literal[0, 3]:
        """The table's quoting, as a constant of the `csv` module."""
        return csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE

    def check_given(self, name: str, columns: Mapping[str, str] | None) -> None:
        """Refuse a header that lacks a column which the user named."""
        for role, column in (columns or {}).items():
            if role not in self.columns:
                raise wrong_columns(name, self, f"the {role} column {column!r}")


@lru_cache(maxsize=1024)
def simplify(name: str) -> str:
    """Return a column's name without case, punctuation or a unit in brackets."""
    return re.sub(r"[(\[].*|[\W_]", "", name.lower())


def with_columns(roles: Roles, columns: Mapping[str, str] | None) -> Roles:
    """Return `roles` with the names that the user gave in place of the usual ones."""
    if unknown := set(columns or ()) - set(roles):
        raise ValueError(
            f"columns maps roles to your column names, and the roles are "
            f"{list(roles)}, not {sorted(unknown)}."
        )
    given = {role: [simplify(name)] for role, name in (columns or {}).items()}
    return {**roles, **given}


def find_header(data: bytes, roles: Roles) -> Header:
    """Return the one among the first lines that names the most roles."""

    def find_roles(names: list[str]) -> dict[str, int]:
        simple = [simplify(name) for name in names]
        return {
            role: simple.index(found[0])
            for role, spellings in roles.items()
            if (found := [name for name in spellings if name in simple])
        }

    top = data[:LONGEST_HEADER].splitlines()[:_N_TITLE_LINES]
    lines = [line.decode(errors="ignore") for line in top]
    index, separator, names = find_header_line(lines, find_roles, "\t,;|")
    is_quoted = bool(names) and (separator in ",;" or lines[index].startswith('"'))
    return Header(index + 1, separator, is_quoted, names, find_roles(names))


def wrong_columns(name: str, header: Header, *expected: object) -> FormatError:
    """Return the error for a header that lacks a column."""
    # A first line that is not a header may hold private keystrokes, so it is not shown.
    is_header = header.columns or all(name[:1].isalpha() for name in header.names)
    found = f"the columns are {header.names}" if is_header and header.names else None
    problem = f"{found or 'there is no header'}, but expected "
    return error_at(name, header.line, problem, *expected, ".")


def _first_bad_row(data: bytes, header: Header) -> int:
    """Return the first line with too many cells or an open quote, counted from 1."""
    lines = (line.decode() for line in data.splitlines(keepends=True))
    rows = csv.reader(lines, delimiter=header.separator, quoting=header.quoting)
    number = 1
    with suppress(csv.Error):  # An open quote makes a cell too long.
        for cells in rows:
            has_open_quote = any("\n" in cell or "\r" in cell for cell in cells)
            if has_open_quote or len(cells) > len(header.names):
                return number
            number += 1
    return min(number, rows.line_num)


class Sheet:
    """The rows under a header, without the empty ones.

    Columns in `texts` are read as written. The others are numbers, if they can be.
    """

    def __init__(
        self, data: bytes, name: str, header: Header, texts: Sequence[str]
    ) -> None:
        self.name = name
        self.header = header
        self.columns = dict(header.columns)
        text_columns = {self.columns[role] for role in texts if role in self}
        self._check_size(data)
        frame = self._parse(data, text_columns)
        self.lines = np.arange(1, len(frame)) + header.line
        self._cells: dict[int, Any] = {
            at: frame[at].values for at in self.columns.values()
        }
        self._frame = frame
        self._texts = {at: self._encode(at) for at in text_columns}
        self._cells = {at: cells[1:] for at, cells in self._cells.items()}
        is_empty = np.ones(len(self), bool)
        for column in self.columns.values():
            if is_empty.any():
                is_empty &= self._is_blank(column)
        if is_empty.any():
            self.keep(~is_empty)

    def _check_size(self, data: bytes) -> None:
        width = len(self.header.names)
        if width <= _MOST_CELLS_A_BYTE:
            return
        n_rows = data.count(b"\n") + data.count(b"\r")
        if width * n_rows > max(_HARMLESS_CELLS, _MOST_CELLS_A_BYTE * len(data)):
            problem = (
                f"the header has {width} columns, and the rows fill under 1 in "
                f"{_MOST_CELLS_A_BYTE} of them. Delete the unused columns and rows."
            )
            raise error_at(self.name, self.header.line, problem)

    def _parse(self, data: bytes, texts: set[int]) -> pd.DataFrame:
        header = self.header
        above = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n|$)){%d}" % header.line, data)
        columns = range(len(header.names))
        # An added first row fixes the width, and keeps "01" from turning into 1.
        first = header.separator.join("?" if at in texts else "0" for at in columns)
        rows = memoryview(data)[above.end() if above else 0 :]
        # Categories and blocks save time on long tables, and cost time on short ones.
        is_long = len(data) > 2**20
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                return pd.read_csv(
                    io.BytesIO(f"{first}\n".encode() + rows),
                    sep=header.separator,
                    header=None,
                    dtype=dict.fromkeys(texts, "category") if is_long else None,
                    low_memory=is_long,
                    quoting=header.quoting,
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError:
            problem = (
                f"expected {len(header.names)} cells, as in the header. Put a cell "
                f'that holds {header.separator!r} in quotes, and write a quote as """".'
            )
            line = header.line + _first_bad_row(bytes(rows), header)
            raise error_at(self.name, line, problem) from None

    def _encode(self, column: int) -> list[str]:
        """Replace a column's cells by codes, and return the text of each code."""
        cells = self._cells[column]
        is_coded = isinstance(cells, pd.Categorical)
        codes, distinct = pd.factorize(cells if is_coded else np.asarray(cells))
        self._cells[column] = codes
        texts = [*distinct.tolist(), ""]  # An empty cell's code is -1.
        if not self.header.is_quoted:
            return list(map(unquote, texts))
        runs_on = np.array(["\n" in text.strip() for text in texts])
        if runs_on.any():
            problem = 'a quote is not closed on its line. Write a quote as """".'
            self.refuse(runs_on[codes[1:]], problem)
        return texts

    def _is_blank(self, column: int) -> np.ndarray:
        cells = self._cells[column]
        if column in self._texts:
            return np.array([not text.strip() for text in self._texts[column]])[cells]
        return np.asarray(pd.isna(cells))

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __len__(self) -> int:
        return len(self.lines)

    def keep(self, rows: np.ndarray) -> None:
        """Keep the chosen rows, in that order."""
        self.lines = self.lines[rows]
        self._cells = {column: cells[rows] for column, cells in self._cells.items()}

    def refuse(self, is_bad: np.ndarray, *problem: object) -> None:
        """Raise an error at the first bad row, if there is one."""
        refuse_rows(self.name, self.lines, is_bad, *problem)

    def texts(self, role: str) -> tuple[np.ndarray, list[str]]:
        """Return a code for each row, and the text of each code. The last is empty."""
        if role not in self:
            return np.zeros(len(self), np.int8), [""]
        return self._cells[self.columns[role]], self._texts[self.columns[role]]

    def other_columns(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the name and the cells of each column that has no role."""
        for at, name in enumerate(self.header.names):
            if at not in self._cells:
                yield name, np.asarray(self._frame[at])[self.lines - self.header.line]

    def mapped(self, role: str, function: Callable[[str], Any], dtype: Any) -> Any:
        """Return a function of each cell, computed once for each distinct text."""
        codes, texts = self.texts(role)
        return np.array([function(text) for text in texts], dtype).take(codes)

    def numbers(self, role: str) -> np.ndarray:
        """Return a column of numbers, with NaN for the missing ones."""
        if role not in self:
            return np.full(len(self), np.nan)
        cells = self._cells[self.columns[role]]
        if cells.dtype.kind in "iuf":
            return cells.astype(np.float64)
        name = self.header.names[self.columns[role]]
        texts = pd.Series(cells, dtype=object).fillna("").astype(str).str.strip(' "')
        grouped = texts.str.fullmatch(_THOUSANDS).to_numpy()
        n_commas = texts.str.contains(",").sum()
        if grouped.sum() < n_commas:  # Commas mark decimals, so points cannot.
            self.refuse(
                texts.str.fullmatch(_POINTED_THOUSANDS).to_numpy(),
                lambda row: (
                    f"the point in {name} {texts[row]!r} may mark thousands, as other "
                    "cells have decimal commas. Save the numbers without thousands "
                    "separators."
                ),
            )
        else:
            self.refuse(
                grouped,
                lambda row: (
                    f"the comma in {name} {texts[row]!r} may mark decimals or "
                    "thousands. Save the numbers without thousands separators, and "
                    "with a decimal point."
                ),
            )
        values = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
        self.refuse(
            (values.isna() & ~texts.str.lower().isin(_MISSING)).to_numpy(),
            lambda row: f"expected a number as {name}, but found {texts[row]!r:.30}.",
        )
        return values.to_numpy(np.float64, copy=True)

    def group(self, roles: Sequence[str]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        """Bring together the rows that agree in `roles`, and keep their order.

        Returns the offsets of the groups, and each group's cells.
        """
        columns = [self.texts(role) for role in roles]
        changes = np.zeros(len(self), bool)
        changes[:1] = True
        for codes, _ in columns:
            changes[1:] |= codes[1:] != codes[:-1]
        starts = np.flatnonzero(changes)
        cells = [
            compose_accents([texts[code].strip() for code in codes[starts].tolist()])
            for codes, texts in columns
        ]
        run_groups, groups = factorize(list(zip(*cells, strict=True)))
        if len(groups) == len(starts):
            return np.append(starts, len(self)), groups
        group_of_row = np.repeat(run_groups, np.diff(starts, append=len(self)))
        self.keep(np.argsort(group_of_row, kind="stable"))
        return np.append(0, np.bincount(group_of_row).cumsum()), groups

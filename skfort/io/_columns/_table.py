"""Cutting a file of columns into sentences, rows and cells.

"CoNLL" is a family of habits rather than a format, so the separator, the number of
columns and their names are learnt from the file's first lines.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import count, zip_longest
from typing import NamedTuple

from skfort._utils import Option
from skfort.corpus import flatten
from skfort.io._columns._dialect import (
    N_TITLE_LINES,
    QUOTED_CELL,
    find_separator,
    find_width,
    is_quoted,
)
from skfort.io._columns._headers import (
    DOCUMENT_NAME,
    column_name,
    judge_first_row,
    kind_of,
    kinds_named,
    shape,
    tag_shapes,
)
from skfort.io._files import FilePath, FormatError, error_at, refuse_zero_bytes
from skfort.io._records import DECLARATION, declared_columns, unquote

N_SAMPLED_LINES = 2000
_DOCSTART = "-DOCSTART-"
BOUNDARY_COMMENTS = (DECLARATION, "#end document")
# How R saves the cells of an empty row.
EMPTY_CELLS = ("NA", '""')
# How programs spell an id that only a sentence's first row has.
NO_ID = re.compile(r"(?i)[\W_]*(?:n/?a[nt]?|null|none|nil|\\N)?\W*")
_JSON = re.compile(r'\[?\{ ?"\w+" ?:')
_WORD = re.compile(r"[^\s#,;]+")
_SPACES = re.compile("[ \t]+")
_SURE_COMMENT = re.compile(
    r"#(?:\s?[^\s=][^\t=]* =(?: |$)| new(?:doc|par)$|(?:begin|end) document)"
)
_LIKELY_COMMENT = re.compile(r"#+ |#[^\t=]*=[^\t]*$")


class Block(NamedTuple):
    """One sentence of a table, with the cells of its rows end to end."""

    line: int
    comments: list[str]
    cells: list[str]


class Table:
    """The lines of a file of columns.

    Attributes
    ----------
    separator : str
        Empty for a single column.
    header : str or None
        The line that names the columns.
    width : int
        The number of columns.
    names : list of str
        Their names in lower case, if the file has a header or declares them.
    sentence_column : int or None
        The column of sentence ids, if the header has one.
    """

    def __init__(self, text: str, path: FilePath) -> None:
        self.path = path
        refuse_zero_bytes(text, path)
        first = _first_lines(text)
        if first and _JSON.match(first[0]):
            raise FormatError(
                f"{path} holds JSON, not columns. Use ",
                Option("format", "jsonl", "read_jsonl"),
                ".",
            )
        sample = [line for line in first if line[0] != "#"] or [
            line for line in first if not _SURE_COMMENT.match(line)
        ]
        self.separator = find_separator(sample)
        declared = bool(first) and first[0].startswith(DECLARATION)
        self._quoted = not declared and is_quoted(sample, text, self.separator)
        self._sample, self._rows = sample, self._split_all(sample)
        self.width = find_width(self._rows)
        self.names: list[str] = []
        self.header: str | None = None
        if declared:
            self.names = declared_columns(first[0])
            self.width = len(self.names)
        else:
            self._find_header(text)
        ids = [i for i, name in enumerate(self.names) if kind_of(name) == "sentence"]
        self.sentence_column = ids[0] if ids and self.header else None
        text = f"\n{text}\n"
        if self.header and self.header != sample[0]:
            title, _, _ = text.partition(f"\n{self.header}\n")
            text = "\n" * title.count("\n") + text[len(title) :]
        self._parts = self.boundary().split(text)

    def boundary(self) -> re.Pattern[str]:
        """Return the pattern of a line that ends a sentence."""
        separator, empty = self.separator[:1] or "\t", "|".join(EMPTY_CELLS)
        # Under an empty name, pandas and R number all rows, the empty ones too.
        number = f'"?\\d+"?{separator}' * (self.names[:1] == [""])
        cell = f"(?:{empty})" + "?" * bool(number)
        kinds = [
            f"{number}{cell}(?:{separator}{cell})+" * bool(self.header),
            f"[ \t\f\v{self.separator[:1].strip()}]*",
            f"(?:{_DOCSTART}|{'|'.join(BOUNDARY_COMMENTS)}).*",
            re.escape(self.header or ""),
        ]
        return re.compile(f"\n({'|'.join(kinds)})(?=\n)")

    def _last_column(self, skipped: Collection[str | None]) -> Counter[str]:
        """Count the last cells of the first rows, without titles and headers."""
        pairs, last = zip(self._sample, self._rows, strict=True), self.width - 1
        return Counter(
            [r[last] for x, r in pairs if len(r) > last and x not in skipped]
        )

    @cached_property
    def _last_cells(self) -> Counter[str]:
        return self._last_column([self.header])

    def _find_header(self, text: str) -> None:
        """Look for a header among the first lines that do not end in a tag."""
        top = self._sample[: N_TITLE_LINES + 1]
        headers = [line for line in top if len(kinds_named(self._split(line))) > 1]
        title = None
        for line, cells in zip(top, self._rows, strict=False):
            if line not in headers:
                # pandas and R give no name to the numbers of the rows.
                has_index = self.width > 2 and not cells[0].strip('"')
                names = cells[has_index : self.width]
                if len(cells) < self.width or not all(names):
                    # A spreadsheet pads a title with empty cells.
                    is_padded = (
                        len(cells) >= self.width and cells[0] and not any(cells[1:])
                    )
                    if is_padded and "" not in self._last_column(top):
                        title = title or line
                    continue
                tags = self._last_column({line, *headers})
                is_csv = self.separator.strip() != ""
                verdict = judge_first_row(names, tags, is_csv)
                if verdict == "unclear" and self._tags_another_row(
                    line, names[-1], text
                ):
                    break
                if verdict == "token":
                    break
                if verdict == "unclear":
                    title = title or line
                    continue
            self.names = [column_name(cell.strip('"')) for cell in cells]
            self.width, self.header = len(cells), line
            self._quoted |= bool(QUOTED_CELL.search(line))
            return
        if title:
            problem = (
                f"{title!r:.60} looks like a title or a header, as it does not end in "
                "a tag like those below. Delete it, mend its tag, or put a header with "
                "the names 'word' and 'tag' right above the first token."
            )
            raise error_at(self.path, text.split("\n").index(title) + 1, problem)

    def _tags_another_row(self, line: str, tag: str, text: str) -> bool:
        """Tell whether a tag that the first rows lack comes further down."""
        ending = f"{self.separator[-1:]}{tag}\n"
        is_rare = tag not in self._last_column({line})
        return is_rare and text.count(ending) > text.count(f"{line}\n")

    def _split(self, line: str) -> list[str]:
        separator = self.separator
        if separator == "\t":
            cells = line.split("\t")
        elif separator == " ":
            cells = line.split(" ")
            if "" in cells or "\t" in line:
                cells = _split_at_spaces(line)
            if not self._quoted:
                return cells
        elif separator:
            cells = self._split_csv(line)
        else:
            cells = [line]
        if self._quoted and '"' in line and not separator.strip():
            cells = [unquote(cell) for cell in cells]
        if " " not in line:
            return cells
        # A cell of nothing but spaces is a token, unless it pads the row.
        bare = [cell.strip(" ") for cell in cells]
        if "" in bare:
            return [bare[i] or c * any(bare[i:]) for i, c in enumerate(cells)]
        return bare

    def _split_csv(self, line: str) -> list[str]:
        rows = csv.reader(
            [line], delimiter=self.separator[0], skipinitialspace=' "' in line
        )
        try:
            return next(rows)
        except csv.Error as error:
            problem = f"{line!r:.60} cannot be split ({error}). Use tabs as separators."
            raise FormatError(f"{self.path}: {problem}") from None

    def _fit(self, line: str, number: int) -> list[str]:
        """Return the cells of a line that may not split into `width` as it is."""
        cells, width = self._split(line), self.width
        if len(cells) == width:
            return cells
        if len(cells) > width and not any(cells[width:]):
            return cells[:width]
        if self.separator == " " and line[0] == " " and len(cells) == width - 1:
            return [" " * line.startswith("  "), *cells]
        # Spaces typed for tabs. A familiar tag tells such a row from a title.
        spaced = _split_at_spaces(line)
        if len(spaced) == width and spaced[-1] in self._last_cells:
            return spaced
        problem = (
            f"{line!r:.60} has {len(cells)} column(s), but the file has {width}. Give "
            "every token all its columns ('_' if unknown), start any other line with "
            "'# ', and separate the columns with tabs if tokens hold spaces."
        )
        raise error_at(self.path, number, problem)

    def _count_comments(self, lines: list[str]) -> int:
        """Count the comments above a sentence, whose first token may start with #."""
        n_comments = 0
        for index, line in enumerate(lines):
            if line[0] != "#":
                break
            if _is_comment(line) or (
                _LIKELY_COMMENT.match(line) and not self._is_row(line)
            ):
                n_comments = index + 1
        return n_comments

    def _is_row(self, line: str) -> bool:
        cells = self._split(line.rstrip())
        return len(cells) == self.width > 1 and shape(cells[-1]) in self._tag_shapes

    @cached_property
    def _tag_shapes(self) -> set[tuple[bool, ...]]:
        return tag_shapes(self._last_cells)

    def _check_declaration(self, line: str, number: int) -> None:
        if declared_columns(line) != self.names:
            problem = "the columns must be declared on the first line, and stay so."
            raise error_at(self.path, number, problem)

    def _is_plain(self, text: str) -> bool:
        """Tell whether nothing but the separator needs heeding in some lines."""
        separator = self.separator
        if len(separator) != 1 or ("\t" if separator == " " else " ") in text:
            return False
        if '"' in text and (self._quoted or separator in ",;"):
            return False
        return separator != " " or "  " not in f" {text} ".replace("\n", " ")

    def _split_all(self, lines: list[str]) -> list[list[str]]:
        if self._is_plain("\n".join(lines)):
            return [line.split(self.separator) for line in lines]
        return list(map(self._split, lines))

    def _cells(self, text: str, start: int, n_rows: int) -> list[str]:
        """Return the cells of some rows, end to end."""
        if self._is_plain(text):
            # With a cell for each line break, one split serves all rows.
            separator, step = self.separator, self.width + 1
            cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
            breaks = slice(self.width, None, step)
            if (
                len(cells) + 1 == n_rows * step
                and cells[breaks].count("\n") == n_rows - 1
            ):
                del cells[breaks]
                return cells
        return flatten(map(self._fit, text.split("\n"), count(start)))

    def named(self, names: Iterable[str]) -> int | None:
        """Return the column with the first of these names that the table has."""
        return next((self.names.index(n) for n in names if n in self.names), None)

    def column(self, index: int) -> slice:
        """Return where a column lies among the cells of a sentence."""
        return slice(index, None, self.width)

    def rows(self, cells: list[str]) -> list[list[str]]:
        """Cut the cells of a sentence into rows."""
        return [cells[at : at + self.width] for at in range(0, len(cells), self.width)]

    def blocks(self) -> Iterator[Block]:
        """Yield the sentences."""
        if self.sentence_column is None:
            return self._paragraphs()
        units = [
            i for i, name in enumerate(self.names) if DOCUMENT_NAME.fullmatch(name)
        ]
        return self._regroup([self.sentence_column, *units])

    def _paragraphs(self) -> Iterator[Block]:
        """Yield the runs of rows between boundaries."""
        comments: list[str] = []
        number = 1
        for run, boundary in zip_longest(self._parts[::2], self._parts[1::2]):
            text = run.strip("\n")
            if text[:1] == "#":
                lines = text.split("\n")
                n_comments = self._count_comments(lines)
                comments += lines[:n_comments]
                number += n_comments
                text = "\n".join(lines[n_comments:])
            if text:
                n_rows = text.count("\n") + 1
                yield Block(number, comments, self._cells(text, number, n_rows))
                comments = []
                number += n_rows
            if boundary and boundary.startswith(_DOCSTART):
                comments.append("# newdoc")
            elif boundary and boundary.startswith(DECLARATION):
                self._check_declaration(boundary, number)
            number += 1

    def _regroup(self, columns: list[int]) -> Iterator[Block]:
        """Yield runs of rows with the same ids, whatever blank lines lie between."""
        block: Block | None = None
        current = dict.fromkeys(columns, "")
        for start, comments, cells in self._paragraphs():
            for line, row in enumerate(self.rows(cells), start):
                changed = False
                for column in columns:
                    # Some tables give an id only on the first row that has it.
                    id_ = row[column]
                    if id_ and id_ != current[column] and not NO_ID.fullmatch(id_):
                        current[column], changed = id_, True
                if changed or comments or not block:
                    if block:
                        yield block
                    block, comments = Block(line, comments, []), []
                block.cells.extend(row)
        if block:
            yield block


def may_be_comment(line: str) -> bool:
    """Tell whether a line above a sentence could be other than its first token."""
    return _is_comment(line) or bool(_LIKELY_COMMENT.match(line))


def _is_comment(line: str) -> bool:
    """Tell a sure comment. NumPy writes the header as one: "# word,tag"."""
    return bool(_SURE_COMMENT.match(line)) or len(kinds_named(_WORD.findall(line))) > 1


def _first_lines(text: str) -> list[str]:
    """Return the first lines that are neither blank nor the start of a document."""
    lines = text.lstrip("\n").split("\n", N_SAMPLED_LINES)[:N_SAMPLED_LINES]
    return [line for line in filter(str.strip, lines) if line[:10] != _DOCSTART]


def _split_at_spaces(line: str) -> list[str]:
    # Not `str.split`, which also splits at a no-break space.
    return _SPACES.split(line.strip(" \t"))

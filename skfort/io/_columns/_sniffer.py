"""Learning the dialect of a plain CoNLL file from its first lines.

"CoNLL" is a family of habits rather than a format, so the separator, the quoting, the
number of columns and their names all vary.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property

from skfort._utils import Option
from skfort.io._columns._dialect import Dialect
from skfort.io._columns._headers import (
    DOCUMENT_NAME,
    column_name,
    find_header_line,
    judge_first_row,
    kind_of,
    kinds_named,
    shape,
    tag_shapes,
)
from skfort.io._columns._syntax import DECLARATION, DOCSTART, declared_columns, unquote
from skfort.io._files import FilePath, FormatError, error_at, refuse_zero_bytes

N_SAMPLED_LINES = 2000
_MAX_TITLE_LINES = 3
# What a line must hold to count as split by each separator.
_SEPARATORS = {
    "\t": re.compile("\t"),
    ", ": re.compile(r"\S, \S"),
    " ": re.compile("[^ ] +[^ ]"),
    ";": re.compile(".;"),
    ",": re.compile(".,"),
}
_QUOTED_CELL = re.compile(r'(?:^|\s)"(?:[^"\t]|"")++"(?:\s|$)')
# For each sign that makes a spreadsheet quote a cell, the start of such a cell.
_QUOTED_SIGNS = {sign: re.compile(rf'"[^"\t\n ]*{sign}') for sign in ('""', ",", ";")}
_BOUNDARY_PREFIXES = (DOCSTART, DECLARATION, "#end document")
# How R saves the cells of an empty row.
_EMPTY_CELLS = ("NA", '""')
_JSON = re.compile(r'\[?\{ ?"\w+" ?:')
_WORD = re.compile(r"[^\s#,;]+")
_SPACES = re.compile("[ \t]+")
_SURE_COMMENT = re.compile(
    r"#(?:\s?[^\s=][^\t=]* =(?: |$)| new(?:doc|par)$|(?:begin|end) document)"
)
_LIKELY_COMMENT = re.compile(r"#+ |#[^\t=]*=[^\t]*$")


class SniffedDialect(Dialect):
    """The dialect that the first lines of `text` show."""

    def __init__(self, text: str, path: FilePath) -> None:
        self.path = path
        refuse_zero_bytes(text, path)
        first = _first_lines(text)
        if first and _JSON.match(first[0]):
            option = Option("format", "jsonl", "read_jsonl")
            raise FormatError(f"{path} holds JSON, not columns. Use ", option, ".")
        self._sample = sample = [line for line in first if line[0] != "#"] or [
            line for line in first if not _SURE_COMMENT.match(line)
        ]
        self.separator = _find_separator(sample)
        is_declared = bool(first) and first[0].startswith(DECLARATION)
        self._is_quoted = not is_declared and _is_quoted(sample, text, self.separator)
        self._rows = self._split_all(sample)
        self.names = declared_columns(first[0]) if is_declared else []
        self.width = len(self.names) if is_declared else _find_width(self._rows)
        if not is_declared:
            self._find_header(text)
        if self.header:
            self.id_columns = _find_id_columns(self.names)
            if self.header != sample[0]:
                self.n_title_lines = text.split("\n").index(self.header)
        has_quotes = self._is_quoted or bool(self.separator.strip())
        self.special_characters = '"' * has_quotes + "\t" * (self.separator == " ")
        self._describe_boundaries()

    def _describe_boundaries(self) -> None:
        separator = self.separator[:1] or "\t"
        blanks = f" \t\f\v{separator.strip()}"
        patterns = [f"[{blanks}]*", f"(?:{'|'.join(_BOUNDARY_PREFIXES)}).*"]
        self.boundary_starts = starts = [*blanks, *_BOUNDARY_PREFIXES]
        if self.header:
            # Under an empty name, pandas and R number all rows, the empty ones too.
            is_numbered = self.names[:1] == [""]
            number = f'"?\\d+"?{separator}' * is_numbered
            cell = f"(?:{'|'.join(_EMPTY_CELLS)})" + "?" * is_numbered
            patterns += re.escape(self.header), f"{number}{cell}(?:{separator}{cell})+"
            starts += self.header, *_EMPTY_CELLS, *'"0123456789' * is_numbered
        self.boundary = re.compile("|".join(patterns))

    def _last_column(self, skipped: Collection[str | None]) -> Counter[str]:
        """Count the last cells of the sampled rows, except on the `skipped` lines."""
        pairs, last = zip(self._sample, self._rows, strict=True), self.width - 1
        return Counter(
            [
                row[last]
                for line, row in pairs
                if len(row) > last and line not in skipped
            ]
        )

    @cached_property
    def _tags(self) -> Counter[str]:
        return self._last_column([self.header])

    @cached_property
    def _tag_shapes(self) -> set[tuple[bool, ...]]:
        return tag_shapes(self._tags)

    def _find_header(self, text: str) -> None:
        """Look for a header among the first lines that do not end in a tag."""
        top = self._sample[: _MAX_TITLE_LINES + 1]
        headers = [line for line in top if len(kinds_named(self._split(line))) > 1]
        title = None
        for line, cells in zip(top, self._rows, strict=False):
            verdict = "header"
            if line not in headers:
                verdict = self._judge(line, cells, top, headers, text)
            if verdict == "token":
                break
            if verdict == "unclear":
                title = title or line
            elif verdict == "header":
                self.names = [column_name(cell.strip('"')) for cell in cells]
                self.width, self.header = len(cells), line
                self._is_quoted |= bool(_QUOTED_CELL.search(line))
                return
        if title:
            problem = (
                f"{title!r:.60} looks like a title or a header, as it does not end in "
                "a tag like those below. Delete it, mend its tag, or put a header with "
                "the names 'word' and 'tag' right above the first token."
            )
            raise error_at(self.path, text.split("\n").index(title) + 1, problem)

    def _judge(
        self, line: str, cells: list[str], top: list[str], headers: list[str], text: str
    ) -> str:
        """Return "token", "header", "unclear" or "incomplete" for a line of `top`."""
        # pandas and R give no name to the numbers of the rows.
        has_index = self.width > 2 and not cells[0].strip('"')
        names = cells[has_index : self.width]
        if len(cells) < self.width or not all(names):
            # A spreadsheet pads a title with empty cells.
            is_padded = len(cells) >= self.width and cells[0] and not any(cells[1:])
            is_title = is_padded and "" not in self._last_column(top)
            return "unclear" if is_title else "incomplete"
        is_csv = self.separator.strip() != ""
        verdict = judge_first_row(names, self._last_column({line, *headers}), is_csv)
        if verdict == "unclear" and names[-1] not in self._last_column({line}):
            # A rare tag may come again further down than the sample reaches.
            ending = f"{self.separator[-1:]}{names[-1]}\n"
            if text.count(ending) > text.count(f"{line}\n"):
                return "token"
        return verdict

    def _split_all(self, lines: list[str]) -> list[list[str]]:
        separator, text = self.separator, " ".join(["", *lines, ""])
        if separator == " ":
            is_plain = "\t" not in text and "  " not in text
        else:
            is_plain = separator == "\t" and text.count(" ") == len(lines) + 1
        if is_plain and not self._is_quoted:  # The usual case, which is quicker.
            return [line.split(separator) for line in lines]
        return [*map(self._split, lines)]

    def _split(self, line: str) -> list[str]:
        separator = self.separator
        if separator == "\t":
            cells = line.split("\t")
        elif separator == " ":
            cells = line.split(" ")
            if "" in cells or "\t" in line:
                cells = _split_at_spaces(line)
            if not self._is_quoted:
                return cells
        elif separator:
            cells = self._split_csv(line)
        else:
            cells = [line]
        if self._is_quoted and '"' in line and not separator.strip():
            cells = [unquote(cell) for cell in cells]
        if " " not in line:
            return cells
        # A cell of nothing but spaces is a token, unless it pads the row.
        bare = [cell.strip(" ") for cell in cells]
        if "" in bare:
            return [bare[i] or c * any(bare[i:]) for i, c in enumerate(cells)]
        return bare

    def _split_csv(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split(self.separator[0])
        rows = csv.reader(
            [line], delimiter=self.separator[0], skipinitialspace=' "' in line
        )
        try:
            return next(rows)
        except csv.Error as error:
            problem = f"{line!r:.60} cannot be split ({error}). Use tabs as separators."
            raise FormatError(f"{self.path}: {problem}") from None

    def fit(self, line: str, number: int) -> list[str]:
        cells, width = self._split(line), self.width
        if len(cells) == width:
            return cells
        if len(cells) > width and not any(cells[width:]):
            return cells[:width]
        if self.separator == " " and line[0] == " " and len(cells) == width - 1:
            return [" " * line.startswith("  "), *cells]  # A space or an empty token.
        # Spaces typed for tabs. A familiar tag tells such a row from a title.
        spaced = _split_at_spaces(line)
        if len(spaced) == width and spaced[-1] in self._tags:
            return spaced
        problem = (
            f"{line!r:.60} has {len(cells)} column(s), but the file has {width}. Give "
            "every token all its columns ('_' if unknown), start any other line with "
            "'# ', and separate the columns with tabs if tokens hold spaces."
        )
        raise error_at(self.path, number, problem)

    def comments_in(self, text: str) -> str:
        lines = text.split("\n")[:-1]
        while lines and not self._is_comment(lines[-1]):
            lines.pop()
        return "\n".join([*lines, ""])

    def _is_comment(self, line: str) -> bool:
        if _is_sure_comment(line):
            return True
        if not _LIKELY_COMMENT.match(line):
            return False
        cells = self._split(line.rstrip())
        is_row = len(cells) == self.width > 1 and shape(cells[-1]) in self._tag_shapes
        return not is_row


def may_be_comment(line: str) -> bool:
    """Tell whether a line above a sentence could be other than its first token."""
    return _is_sure_comment(line) or bool(_LIKELY_COMMENT.match(line))


def _is_sure_comment(line: str) -> bool:
    # NumPy writes the header as a comment: "# word,tag".
    return bool(_SURE_COMMENT.match(line)) or len(kinds_named(_WORD.findall(line))) > 1


def _first_lines(text: str) -> list[str]:
    """Return the first lines that are neither blank nor the start of a document."""
    lines = text.lstrip("\n").split("\n", N_SAMPLED_LINES)[:N_SAMPLED_LINES]
    return [line for line in filter(str.strip, lines) if line[:10] != DOCSTART]


def _split_at_spaces(line: str) -> list[str]:
    # Not `str.split`, which also splits at a no-break space.
    return _SPACES.split(line.strip(" \t"))


def _find_separator(sample: list[str]) -> str:
    """Return the separator that most lines have, or "" for a single column."""
    # A header decides, since every row may have a space too: "Sentence: 1,New,B-geo".
    top = sample[: _MAX_TITLE_LINES + 1]
    index, separator, names = find_header_line(top, kinds_named, ",;")
    if len(kinds_named(names)) > 1:
        return ", " if separator == "," and ", " in top[index] else separator
    counts = {}
    for separator, pattern in _SEPARATORS.items():
        holders = [line for line in sample if separator in line]
        found = holders if separator == "\t" else filter(pattern.search, holders)
        counts[separator] = len(list(found))
        # Lines that a tab or ", " splits may well hold the other separators too.
        enough = len(sample) // 2 + 1 if separator in ("\t", ", ") else len(sample)
        if counts[separator] >= max(enough, 1):
            return separator
    best = max(counts, key=counts.__getitem__)
    if 2 * counts[best] > len(sample):
        return best
    return "\t" if counts["\t"] else ""


def _is_quoted(sample: list[str], text: str, separator: str) -> bool:
    """Tell whether every row has a quoted cell, or a sign is quoted wherever it is.

    A program that quotes only where it must would leave ``hi`` bare, so the token
    ``"hi"`` proves nothing.
    """
    if all(map(_QUOTED_CELL.search, sample)):
        return True
    if separator.strip() or '"' not in text:
        return False
    signs = [
        sign[0]
        for sign, pattern in _QUOTED_SIGNS.items()
        if pattern.search(text) and f"\n{sign[0]}{separator}" not in text
    ]
    if not signs:
        return False
    rows = "\n".join(line for line in set(text.split("\n")) if line[:2] != "# ")
    cells = set(rows.replace(separator or "\t", "\n").split("\n"))
    holders = [[cell for cell in cells if sign in unquote(cell)] for sign in signs]
    return any(held and all(unquote(c) != c for c in held) for held in holders)


def _find_width(rows: list[list[str]]) -> int:
    """Return the usual number of cells, without the empty ones that end every row."""
    counts = Counter(map(len, rows))
    usual = max(counts, key=lambda n: (counts[n], n), default=1)
    if any(any(row[usual - 1 :]) for row in rows):
        return usual
    filled = (index for row in rows for index, cell in enumerate(row, 1) if cell)
    return max(filled, default=1)


def _find_id_columns(names: list[str]) -> list[int]:
    """Return the column of sentence ids, if any, and those of document ids."""
    ids = [at for at, name in enumerate(names) if kind_of(name) == "sentence"][:1]
    documents = [at for at, name in enumerate(names) if DOCUMENT_NAME.fullmatch(name)]
    return ids and ids + documents

"""Cutting a file of columns into sentences, rows and cells.

"CoNLL" is a family of habits rather than a format, so the separator, the number of
columns and their names are learnt from the file's first lines.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, product, repeat, zip_longest
from typing import NamedTuple

from skfort.corpus import are_span_tags, split_tag
from skfort.io._files import FilePath, FormatError, error_at
from skfort.io._records import DECLARATION, UNKNOWN, declared_columns

TOKEN_NAMES = ("form", "token", "tokens", "word", "words", "text")
TAG_NAMES = ("tag", "tags", "label", "labels")
_ID_ENDINGS = [
    gap + word
    for gap in ("", "_", "-", ".")
    for word in ("", "id", "idx", "index", "no", "nr", "num", "number", "#", "name")
]
SENTENCE_NAMES = ("sid", *map("".join, product(("sentence", "sent"), _ID_ENDINGS)))
# The units within which sentence ids may start again.
_UNITS = ("doc", "document", "file", "article", "chapter", "paragraph", "par", "para")
_DOCUMENT_NAMES = {"text_id", *map("".join, product(_UNITS, _ID_ENDINGS))}
_OTHER_NAMES = (
    *("pos", "upos", "xpos", "pos_tag", "pos_tags", "chunk", "lemma"),
    *("ner", "ner_tag", "ner_tags", "entity", "bio", "iob"),
)
# A header has names of two kinds: "words word NNS" is a token with its lemma.
KIND_OF_NAME = {
    name: names[0]
    for names in (TOKEN_NAMES, TAG_NAMES, SENTENCE_NAMES, *zip(_OTHER_NAMES))
    for name in names
}

_N_SAMPLED = 2000
_N_TITLE_LINES = 3
_DOCSTART = "-DOCSTART-"
_SEPARATORS = {
    "\t": re.compile("\t"),
    ", ": re.compile(r"\S, \S"),
    " ": re.compile("[^ ] +[^ ]"),
    ";": re.compile(".;."),
    ",": re.compile(".,."),
}
_JSON = re.compile(r'\[?\{ ?"\w+" ?:')
_SPACES = re.compile("[ \t]+")
_IRREGULAR = ("\t", "  ", "\n ", " \n")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')
_QUOTED_CELL = re.compile(r'(?:^|\s)"(?:[^"\t]|"")+"(?:\s|$)')
_SURE_COMMENT = re.compile(
    r"#(?:\s?[^\s=][^\t=]* =(?: |$)| new(?:doc|par)$|(?:begin|end) document)"
)
_LIKELY_COMMENT = re.compile(r"#+ |#[^\t=]*=[^\t]*$")


class Block(NamedTuple):
    """One sentence of a table."""

    line: int
    comments: list[str]
    rows: list[list[str]]


class Table:
    """The lines of a file of columns.

    Attributes
    ----------
    width : int
        The number of columns.
    names : list of str
        Their names in lower case, if the file has a header or declares them.
    sentence_column : int or None
        The column of sentence ids, if the header has one.
    """

    def __init__(self, text: str, path: FilePath) -> None:
        self.path = path
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            problem = "a zero byte is not text. For UTF-16, pass encoding='utf-16-le'."
            raise error_at(path, line, problem)
        lines = (match[0] for match in re.finditer(".+", text))
        filled = (x for x in lines if x.strip() and not x.startswith(_DOCSTART))
        first = list(islice(filled, _N_SAMPLED))
        if first and _JSON.match(first[0]):
            raise FormatError(f"{path} holds JSON, not columns. Use read_jsonl.")
        sample = [line for line in first if line[0] != "#"] or [
            line for line in first if not _SURE_COMMENT.match(line)
        ]
        self._separator = _find_separator(sample)
        declared = bool(first) and first[0].startswith(DECLARATION)
        self._quoted = not declared and _is_quoted(sample, text)
        rows = list(map(self._split, sample))
        self.width = _find_width(rows)
        self.names: list[str] = []
        self._header: str | None = None
        if declared:
            self.names = declared_columns(first[0])
            self.width = len(self.names)
        else:
            self._find_header(sample, rows, text)
        self._last_cells = self._last_column(sample, rows, [self._header])
        self._tag_shapes = _tag_shapes(self._last_cells)
        ids = [i for i, name in enumerate(self.names) if name in SENTENCE_NAMES]
        self.sentence_column = ids[0] if ids and self._header else None
        text = f"\n{text}\n"
        if self._header and self._header != sample[0]:
            title, _, _ = text.partition(f"\n{self._header}\n")
            text = "\n" * title.count("\n") + text[len(title) :]
        self._parts = self._boundary().split(text)

    def _boundary(self) -> re.Pattern[str]:
        """Return the pattern of a line that ends a sentence."""
        kinds = [
            f"[ \t\f\v{self._separator[:1].strip()}]*",
            f"(?:{_DOCSTART}|{DECLARATION}|#end document).*",
            re.escape(self._header or ""),
        ]
        return re.compile(f"\n({'|'.join(kinds)})(?=\n)")

    def _last_column(
        self, sample: list[str], rows: list[list[str]], skipped: list[str | None]
    ) -> set[str]:
        return {
            row[self.width - 1]
            for line, row in zip(sample, rows, strict=True)
            if len(row) >= self.width and line not in skipped
        }

    def _find_header(self, sample: list[str], rows: list[list[str]], text: str) -> None:
        """Look for a header among the first lines that do not end in a tag."""
        top = sample[: _N_TITLE_LINES + 1]
        headers = [line for line in top if len(_kinds(self._split(line))) > 1]
        title = None
        for line, cells in zip(top, rows, strict=False):
            if line not in headers:
                if len(cells) < self.width or not all(cells[: self.width]):
                    continue
                tags = self._last_column(sample, rows, [line, *headers])
                last = cells[self.width - 1]
                if self.width == 1 or not tags or _shape(last) in _tag_shapes(tags):
                    break
                spans, named = holds_spans(tags), "form" in _kinds(cells)
                if not (spans or named):
                    break
                if not (spans and named):
                    title = title or line
                    continue
            self.names = [column_name(cell.strip('"')) for cell in cells]
            self.width, self._header, self._quoted = len(cells), line, True
            return
        if title:
            problem = (
                f"{title!r:.60} looks like a title or a header, as it does not end in "
                "a tag like those below. Delete it, mend its tag, or put a header with "
                "the names 'word' and 'tag' right above the first token."
            )
            raise error_at(self.path, text.split("\n").index(title) + 1, problem)

    def _split(self, line: str) -> list[str]:
        separator = self._separator
        if separator == "\t":
            cells = line.split("\t")
        elif separator == " ":
            cells = line.split(" ")
            if "" in cells or "\t" in line:
                cells = _split_at_spaces(line)
            if not self._quoted:
                return cells
        elif separator:
            reader = csv.reader([line], delimiter=separator[0], skipinitialspace=True)
            cells = next(reader)
        else:
            cells = [line]
        if self._quoted and '"' in line and not separator.strip():
            cells = [_unquote(cell) for cell in cells]
        return [cell.strip(" ") for cell in cells] if " " in line else cells

    def _fit(self, line: str, number: int) -> list[str]:
        """Return the cells of a line that does not split into `width` as it is."""
        cells, width = self._split(line), self.width
        if len(cells) > width and not any(cells[width:]):
            return cells[:width]
        if self._separator == " " and line[0] == " " and len(cells) == width - 1:
            return ["", *cells]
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
        count = 0
        for index, line in enumerate(lines):
            if line[0] != "#":
                break
            if _SURE_COMMENT.match(line) or (
                _LIKELY_COMMENT.match(line) and not self._is_row(line)
            ):
                count = index + 1
        return count

    def _is_row(self, line: str) -> bool:
        cells = self._split(line.rstrip())
        return len(cells) == self.width > 1 and _shape(cells[-1]) in self._tag_shapes

    def _runs(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the runs of lines between boundaries, with their first line number."""
        number = 1
        for run, boundary in zip_longest(self._parts[::2], self._parts[1::2]):
            lines = run.rstrip("\n").split("\n")[1:]
            if lines:
                yield number, lines
            number += len(lines)
            if boundary and boundary.startswith(_DOCSTART):
                yield number, ["# newdoc"]
            elif boundary and boundary.startswith(DECLARATION):
                self._check_declaration(boundary, number)
            number += 1

    def _check_declaration(self, line: str, number: int) -> None:
        if declared_columns(line) != self.names:
            problem = "the columns must be declared on the first line, and stay so."
            raise error_at(self.path, number, problem)

    def _split_all(self, lines: list[str]) -> list[list[str]]:
        separator, text = self._separator, "\n".join(["", *lines, ""])
        if separator == "\t":
            plain = " " not in text
        else:
            plain = separator == " " and not any(map(text.__contains__, _IRREGULAR))
        # The usual case, without a call a line.
        if plain and not (self._quoted and '"' in text):
            return list(map(str.split, lines, repeat(separator)))
        return list(map(self._split, lines))

    def blocks(self) -> Iterator[Block]:
        """Yield the sentences."""
        if self.sentence_column is None:
            return self._paragraphs()
        units = [i for i, name in enumerate(self.names) if name in _DOCUMENT_NAMES]
        return _regroup(self._paragraphs(), [self.sentence_column, *units])

    def _paragraphs(self) -> Iterator[Block]:
        comments: list[str] = []
        for start, lines in self._runs():
            n_comments = self._count_comments(lines)
            comments += lines[:n_comments]
            start, lines = start + n_comments, lines[n_comments:]
            rows = self._split_all(lines)
            if set(map(len, rows)) != {self.width}:
                rows = [
                    row if len(row) == self.width else self._fit(line, start + index)
                    for index, (row, line) in enumerate(zip(rows, lines, strict=True))
                ]
            if rows:
                yield Block(start, comments, rows)
                comments = []


def _regroup(paragraphs: Iterator[Block], columns: list[int]) -> Iterator[Block]:
    """Yield runs of rows with the same ids, whatever blank lines lie between."""
    block = None
    current = dict.fromkeys(columns, "")
    for start, comments, rows in paragraphs:
        for line, row in enumerate(rows, start):
            changed = False
            for column in columns:
                # Some tables give an id only on the first row that has it.
                if row[column] and row[column] != current[column]:
                    current[column], changed = row[column], True
            if changed or comments or not block:
                if block:
                    yield block
                block, comments = Block(line, comments, []), []
            block.rows.append(row)
    if block:
        yield block


def column_name(name: str) -> str:
    """Return the spelling under which a column's name is compared."""
    return name.lower().replace(" ", "_")


def _kinds(cells: list[str]) -> set[str]:
    """Return the kinds of column that the cells would name as a header."""
    names = (column_name(cell.strip('"')) for cell in cells)
    return {KIND_OF_NAME[name] for name in names if name in KIND_OF_NAME}


def holds_spans(cells: Iterable[str]) -> bool:
    """Tell whether all the known tags of a column mark spans."""
    tags = set(cells) - {"", UNKNOWN}
    return tags == {"O"} or are_span_tags(tags)


def _shape(cell: str) -> tuple[bool, ...]:
    """Return the look of a cell, by which a tag differs from a word or an id."""
    if cell in ("", UNKNOWN) or split_tag(cell):
        return ()
    return cell.isupper(), cell.islower(), cell.isdecimal(), "=" in cell


def _tag_shapes(tags: set[str]) -> set[tuple[bool, ...]]:
    """Return the shapes that a further tag may have, beside these."""
    usual = ["O"] if are_span_tags(tags - {"", UNKNOWN}) else ["O", "SYM", "#"]
    return set(map(_shape, [*tags, *usual]))


def _is_quoted(sample: list[str], text: str) -> bool:
    """Tell whether every row has a quoted cell, or the token `"` is always quoted."""
    if all(map(_QUOTED_CELL.search, sample)):
        return True
    return '\n""""\t' in text and '\n"\t' not in text


def _find_separator(sample: list[str]) -> str:
    """Return the separator that most lines have, or "" for a single column."""
    counts = {}
    for separator, pattern in _SEPARATORS.items():
        counts[separator] = count = sum(map(bool, map(pattern.search, sample)))
        # Lines cut by the first two may well hold the others too.
        enough = len(sample) // 2 + 1 if separator in ("\t", ", ") else len(sample)
        if count >= max(enough, 1):
            return separator
    best = max(counts, key=counts.__getitem__)
    if 2 * counts[best] > len(sample):
        return best
    return "\t" if counts["\t"] else ""


def _find_width(rows: list[list[str]]) -> int:
    """Return the usual number of cells, without the empty ones that end every row."""
    counts = Counter(map(len, rows))
    usual = max(counts, key=lambda n: (counts[n], n), default=1)
    filled = (index for row in rows for index, cell in enumerate(row, 1) if cell)
    return min(usual, max(filled, default=1))


def _split_at_spaces(line: str) -> list[str]:
    # Not `str.split`, which also splits at a no-break space.
    return _SPACES.split(line.strip(" \t"))


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell

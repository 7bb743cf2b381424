"""Cutting a file of columns into sentences, rows and cells.

"CoNLL" is a family of habits rather than a format, so the separator, the number of
columns and their names are learnt from the file's first lines.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, repeat, zip_longest
from typing import NamedTuple

from skfort.io._files import FilePath, FormatError, error_at
from skfort.io._records import DECLARATION, declared_columns

TOKEN_NAMES = ("form", "token", "tokens", "word", "words", "text")
TAG_NAMES = ("tag", "tags", "label", "labels")
SENTENCE_NAMES = ("sentence_id", "sent_id", "sentence", "sent", "sentence_#", "sid")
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
    ", ": re.compile(r"\w, \w"),
    " ": re.compile("[^ ] +[^ ]"),
    ";": re.compile(".;."),
    ",": re.compile(".,."),
}
_JSON = re.compile(r'\[?\{ ?"\w+" ?:')
_SPACES = re.compile("[ \t]+")
_IRREGULAR = ("\t", "  ", "\n ", " \n")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')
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
        self._quoted = False
        rows = list(map(self._split, sample))
        self.width = _find_width(rows)
        self._last_cells = {row[-1] for row in rows if len(row) == self.width}
        self.names: list[str] = []
        self._header: str | None = None
        if first and first[0].startswith(DECLARATION):
            self.names = declared_columns(first[0])
            self.width = len(self.names)
        else:
            self._find_header(sample)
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

    def _find_header(self, sample: list[str]) -> None:
        for line in sample[: _N_TITLE_LINES + 1]:
            cells = self._split(line)
            names = [column_name(cell.strip('"')) for cell in cells]
            if len({KIND_OF_NAME[name] for name in names if name in KIND_OF_NAME}) > 1:
                self.names, self.width, self._header = names, len(names), line
                self._quoted = True
                return
            if len(cells) == self.width and all(cells):
                return  # A full row is not a title.

    def _split(self, line: str) -> list[str]:
        separator = self._separator
        if separator == "\t":
            cells = line.split("\t")
            if self._quoted and '"' in line:
                cells = [_unquote(cell) for cell in cells]
        elif separator == " ":
            cells = line.split(" ")
            return _split_at_spaces(line) if "" in cells or "\t" in line else cells
        elif separator:
            reader = csv.reader([line], delimiter=separator[0], skipinitialspace=True)
            cells = next(reader)
        else:
            cells = [line]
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
            fits = self.width > 1 and len(self._split(line.rstrip())) == self.width
            if _SURE_COMMENT.match(line) or (_LIKELY_COMMENT.match(line) and not fits):
                count = index + 1
        return count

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
            plain = " " not in text and not self._quoted
        else:
            plain = separator == " " and not any(map(text.__contains__, _IRREGULAR))
        if plain:  # The usual case, without a call a line.
            return list(map(str.split, lines, repeat(separator)))
        return list(map(self._split, lines))

    def blocks(self) -> Iterator[Block]:
        """Yield the sentences."""
        if self.sentence_column is None:
            return self._paragraphs()
        return _regroup(self._paragraphs(), self.sentence_column)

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


def _regroup(paragraphs: Iterator[Block], column: int) -> Iterator[Block]:
    """Yield runs of rows with one sentence id, whatever blank lines lie between."""
    block = None
    for start, comments, rows in paragraphs:
        for line, row in enumerate(rows, start):
            # Some tables give the id on a sentence's first row only.
            if not block or comments or row[column] not in ("", block.rows[0][column]):
                if block:
                    yield block
                block, comments = Block(line, comments, []), []
            block.rows.append(row)
    if block:
        yield block


def column_name(name: str) -> str:
    """Return the spelling under which a column's name is compared."""
    return name.lower().replace(" ", "_")


def _find_separator(sample: list[str]) -> str:
    """Return the separator that most lines have, or "" for a single column."""
    counts = {
        separator: sum(1 for line in sample if pattern.search(line))
        for separator, pattern in _SEPARATORS.items()
    }
    best = (
        "\t" if 2 * counts["\t"] > len(sample) else max(counts, key=counts.__getitem__)
    )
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

"""Putting tags into the text of a corpus, and changing nothing else."""

import json
import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, Literal

import numpy as np

from skfort._utils import InputError, Option, checked
from skfort.corpus import (
    UPOS_TO_UNIVERSAL,
    Tag,
    TagLists,
    check_aligned,
    offsets_of,
    split_columns,
)
from skfort.io._columns._draft import CellTable, render_columns
from skfort.io._columns._headers import column_name
from skfort.io._columns._rows import TokenRows
from skfort.io._columns._syntax import (
    DECLARATION,
    DOCSTART,
    UNKNOWN,
    declare_columns,
    find_column,
    plus_column,
)
from skfort.io._files import error_at
from skfort.io._formats._conllu import COLUMNS, conllu_table
from skfort.io._formats._conllu_text import describe_text
from skfort.io._formats._jsonl_writer import encode_record
from skfort.io._stream._corpus import Batch
from skfort.io._stream._parser import Column, CorpusLayout

ADDED_COLUMN = "predicted"
# The layout of each output format, for sentences that come without columns.
_BARE_LAYOUTS = {
    "conll": CorpusLayout("conll", [0]),
    "csv": CorpusLayout("conll", [0], separator=","),
    "conllu": CorpusLayout("conllu", list(COLUMNS), "form"),
    "jsonl": CorpusLayout("jsonl", ["tokens"], "tokens"),
}
# Lines that come from a file are edited with `json`, which usually wrote them.
_to_json = json.JSONEncoder(ensure_ascii=False, default=np.generic.item).encode
_to_ascii_json = json.JSONEncoder(default=np.generic.item).encode
_COLUMN_NAME = re.compile(r'[^\s,;"][^\t-\r,;"]*')
_DOCSTART_WITH_COLUMNS = re.compile(rf"{DOCSTART}[ \t,;].*\S")


class _SpelledTags(dict[Any, str]):
    """Spells each tag once, however often it comes."""

    def __init__(self, spell: Callable[[Any], str]) -> None:
        self._spell = spell

    def __missing__(self, tag: Any) -> str:
        return self.setdefault(tag, self._spell(tag))


class TagWriter:
    """Turn each batch of a `CorpusStream` back into text, with new tags in it.

    Other columns, comments, multiword ranges and document marks stay as they were.
    One writer can join several corpora that have the same columns.

    Parameters
    ----------
    column : str, int, list or None, default=None
        Where the tags go, in place of what is there. A new name adds a column. None
        replaces nothing: it fills CoNLL-U's ``upos`` if that is empty and the tags are
        UPOS, or JSON's ``"tags"`` if there are none, or else adds ``"predicted"``.
        In CoNLL-U Plus, a new name without a namespace gets ``SKFORT:``. With a
        list of columns, each token has a tuple of tags.
    output_format : {"conll", "csv", "conllu", "jsonl"}, default=None
        The format to write if the input is in none of these. None means "conll",
        which has tabs between its columns where "csv" has commas.
    classes : iterable of tags, default=()
        All the tags that the tagger knows. The first batch may show only some.
    plus : bool, default=True
        Whether the text may be CoNLL-U Plus. If not, any columns but the standard ten
        are an error.

    Examples
    --------
    >>> from io import BytesIO
    >>> from skfort.io import open_corpus
    >>> writer = TagWriter()
    >>> with open_corpus(BytesIO(b"# id = 7\\nOslo PROPN\\n"), "conll") as corpus:
    ...     for batch in corpus.batches():
    ...         print(writer.render(batch, [["B-LOC"]]))
    # id = 7
    Oslo PROPN B-LOC
    """

    @checked
    def __init__(
        self,
        column: Column | list[Column] | None = None,
        output_format: Literal["conll", "csv", "conllu", "jsonl"] | None = None,
        *,
        classes: Iterable[Tag] = (),
        plus: bool = True,
    ) -> None:
        self._is_joint = isinstance(column, list)
        self._wanted: list[Any] = column if isinstance(column, list) else [column]
        for name in self._wanted:
            if isinstance(name, str) and not _COLUMN_NAME.fullmatch(name):
                raise ValueError(f"{name!r} cannot name a column. Choose a plain word.")
        self._format, self._classes = output_format, set(classes)
        self._layout: CorpusLayout | None = None
        self._stream: object = None
        self._plus, self._ending = plus, "\n\n"
        self._n_sentences = 0

    @staticmethod
    def keeps(format: str) -> bool:
        """Tell whether all that a corpus of some format holds is written back.

        Parameters
        ----------
        format : str
            The format of the input.

        Returns
        -------
        bool
            False if only the tokens are written, as for raw text.
        """
        return format in _BARE_LAYOUTS

    def render(self, batch: Batch, tags: TagLists) -> str:
        """Return the text of a batch with new tags in it.

        Parameters
        ----------
        batch : Batch
            The next batch of a `CorpusStream`.
        tags : one list of tags a sentence
            The tags for ``batch.X``.

        Returns
        -------
        str
            The text to write.
        """
        offsets = offsets_of(batch.X)
        if self._is_joint:
            columns = split_columns(tags, self._wanted, offsets, "tags")
        else:
            columns = [check_aligned(tags, offsets, "tags")]
        layout, text = batch.layout, ""
        if not self.keeps(layout.format):
            layout = _BARE_LAYOUTS[self._format or "conll"]
            batch = batch._replace(text="", layout=layout, positions=None)
        elif self._format and _BARE_LAYOUTS[self._format].format != layout.format:
            raise ValueError(
                f"{batch.stream.name} is {layout.format}, and stays so to keep all "
                f"that it holds. It cannot be written as {self._format}."
            )
        if not layout.columns and not batch.X:  # The whole file has no sentence.
            return batch.text
        is_json = layout.format == "jsonl"
        if self._layout is None:
            self._columns = [
                self._choose_column(batch, columns[0], c) for c in self._wanted
            ]
            if len(set(self._columns)) < len(self._columns):
                raise ValueError(f"The columns {self._wanted} name one column twice.")
            self._layout = layout
            added = [name for name in self._columns if name not in layout.columns]
            is_plus = layout.format == "conllu" and added
            if is_plus and not batch.text.lstrip().startswith(DECLARATION):
                text = declare_columns([*layout.columns, *added])
        # Each JSON object has its own keys.
        elif layout != self._layout and not (
            is_json and self._layout.format == "jsonl"
        ):
            raise ValueError(
                f"{batch.stream.name} has another format, other columns or another "
                "separator than the text before it. Tag each part by itself."
            )
        elif (
            batch.stream is not self._stream and self._ending != "\n\n" and not is_json
        ):
            text = "\n"
        self._stream = batch.stream
        filled = dict(zip(self._columns, columns, strict=True))
        if batch.positions is None:
            text += self._render_bare(batch, filled)
        else:
            text += (self._fill_json if is_json else self._fill_columns)(batch, filled)
        self._n_sentences += len(batch.X)
        self._ending = (self._ending + text[-2:])[-2:]
        return text

    def finish(self) -> str:
        """Return what must follow the last batch.

        Returns
        -------
        str
            The blank line that ends a plain CoNLL-U file, if it is missing.
        """
        return "\n" * (not self._plus and self._ending != "\n\n")

    def _choose_column(self, batch: Batch, y: list[Any], column: Any) -> Any:
        layout, names = batch.layout, list(batch.layout.columns)
        name, may_add = batch.stream.name, self._is_joint or column == ADDED_COLUMN
        if column is None:
            column = self._free_column(batch, y)
        elif layout.format == "jsonl":
            column = str(column)
        elif isinstance(column, int) and -len(names) <= column < len(names):
            column = names[column]
        elif isinstance(column, str) and (names[0] != 0 or may_add):
            column = column_name(column)
        elif column == len(names):
            column = ADDED_COLUMN
        else:
            raise ValueError(f"{name} has no column {column!r}, only {names}.")
        if column in (layout.token_column, "id"):
            raise InputError(
                f"Column {column!r} of {name} holds its words or their numbers. Choose "
                "another with ",
                Option("column"),
                ".",
            )
        if layout.format == "conllu":
            column = plus_column(str(column), names)
            if not self._plus and [*dict.fromkeys([*names, column])] != [*COLUMNS]:
                raise InputError(
                    f"With the tags, {name} would have other columns than the ten of "
                    "CoNLL-U. Name the output .conllup or, to replace a standard "
                    "column, pass one such as ",
                    Option("column", "upos"),
                    " or ",
                    Option("column", "xpos"),
                    ".",
                )
        elif layout.format == "conll":
            column = find_column(column, names) or column
        return column

    def _free_column(self, batch: Batch, y: list[Any]) -> str:
        """Return the column in which the tags replace nothing."""
        format, names, *_ = batch.layout
        if format == "jsonl" and "tags" not in names:
            return "tags"
        if format == "conllu" and "upos" in names:
            is_upos = self._classes.union(*y) <= UPOS_TO_UNIVERSAL.keys()
            rows, index = batch.positions, names.index("upos")
            if is_upos and (rows is None or _first_filled(rows, index) is None):
                return "upos"
        if find_column(ADDED_COLUMN, names):
            raise _already_tagged(batch, batch.first_line, ADDED_COLUMN)
        return ADDED_COLUMN

    def _render_bare(self, batch: Batch, filled: dict[Column, Any]) -> str:
        """Write sentences that were read from a format without columns."""
        X, (format, _, _, separator) = batch.X, batch.layout
        if format == "jsonl":
            keys, rows = (
                ["tokens", *map(str, filled)],
                zip(X, *filled.values(), strict=True),
            )
            lines = (encode_record(dict(zip(keys, row, strict=True))) for row in rows)
            return b"".join(lines).decode()
        spell = _SpelledTags(lambda tag: _as_cell(tag, separator)).__getitem__
        table: CellTable = {0: X}
        comments = [""] * len(X)
        if format == "conllu":
            comments, spacing = describe_text(X, self._n_sentences + 1)
            table = conllu_table(X) | {"misc": spacing}
        if separator == ",":
            table[0] = [[*map(spell, sentence)] for sentence in X]
        for column, y in filled.items():
            table[column] = [[*map(spell, tags)] for tags in y]
        return render_columns(table, comments, separator)

    def _fill_json(self, batch: Batch, filled: dict[Column, Any]) -> str:
        lines = batch.text.split("\n")
        for column, y in filled.items():
            self._fill_key(batch, lines, str(column), y)
        return "\n".join(lines)

    def _fill_key(self, batch: Batch, lines: list[str], column: str, y: Any) -> None:
        key, spell = _to_json(column), _SpelledTags(_to_json).__getitem__
        for index, tags in zip(batch.positions, y, strict=True):
            line = lines[index]
            has_escapes = "\\u" in line
            if key not in line and (key.isascii() or not has_escapes):
                values = ", ".join(map(spell, tags))
                lines[index] = f"{line.rstrip()[:-1]}, {key}: [{values}]}}"
                continue
            record = json.loads(line)
            if self._wanted == [None] and record.get(column) is not None:
                raise _already_tagged(batch, batch.first_line + index, column)
            record[column] = tags
            lines[index] = (_to_ascii_json if has_escapes else _to_json)(record)

    def _fill_columns(self, batch: Batch, filled: dict[Column, Any]) -> str:
        changes = [self._changes(batch, *column) for column in filled.items()]
        starts, stops, cells = zip(*changes, strict=True)
        spans = np.concatenate(starts), np.concatenate(stops)
        return str(batch.positions.grid.replace(*spans, "".join(cells)))

    def _changes(
        self, batch: Batch, column: Column, y: list[Any]
    ) -> tuple[np.ndarray, np.ndarray, str]:
        """Return the spans of text that a column replaces, and a line for each."""
        rows: TokenRows = batch.positions
        _, names, _, separator = batch.layout
        is_new = column not in names
        index = len(names) if is_new else names.index(column)
        may_replace = is_new or self._wanted != [None]
        if not may_replace and (line := _first_filled(rows, index)) is not None:
            raise _already_tagged(batch, line, column)
        lead = separator * is_new
        spell = _SpelledTags(lambda tag: f"{lead}{_as_cell(tag, separator[0])}\n")
        cells = "".join(map(spell.__getitem__, chain.from_iterable(y)))
        lines = np.append(rows.lines, rows.non_word_lines) if is_new else rows.lines
        starts, stops = rows.grid.exact_spans(lines, index, len(names))
        if is_new:
            added = _boundary_cells(rows, separator, str(column))
            cells += spell[None] * len(rows.non_word_lines) + "".join(added.values())
            places = np.array([*added], int)
            starts, stops = np.append(starts, places), np.append(stops, places)
        return starts, stops, cells


def _already_tagged(batch: Batch, line: int, column: Column) -> ValueError:
    return error_at(
        batch.stream.name,
        line,
        f"{column!r} already holds tags. Pass ",
        Option("column", column),
        " to replace them, or a new name to keep both.",
    )


def _first_filled(rows: TokenRows, column: int) -> int | None:
    """Return the first line of the file on which a column holds a value."""
    cells = rows.column(column)
    filled = {cell for cell in set(cells) if cell.strip() not in ("", UNKNOWN)}
    if not filled:
        return None
    return rows.line_number(next(r for r, cell in enumerate(cells) if cell in filled))


def _boundary_cells(rows: TokenRows, separator: str, name: str) -> dict[int, str]:
    """Return what a new column adds to the lines that are not rows, by byte offset."""
    added = {}
    for line, text in rows.boundaries.items():
        if text == rows.dialect.header:
            cell = separator + name
        elif text.startswith(DECLARATION):
            text, cell = text.rstrip(), f" {name.upper()}"
        elif found := _DOCSTART_WITH_COLUMNS.match(text):
            text, cell = found[0], f"{separator}O"
        else:
            continue
        added[rows.grid.line_starts[line] + len(text.encode())] = f"{cell}\n"
    return added


def _as_cell(tag: Any, separator: str) -> str:
    text = UNKNOWN if tag is None else str(tag)
    if separator in ",;" and (separator in text or '"' in text):
        return '"' + text.replace('"', '""') + '"'
    if re.search(f"[\t\n\r{separator}]", text):
        raise ValueError(
            f"The tag {text!r:.50} holds this file's separator, or a line end. Tag a "
            "copy in which tabs separate the columns, or one in JSON Lines."
        )
    return text

"""Putting tags into the text of a corpus, and changing nothing else."""

import json
import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from skfort._utils import InputError, Option, check_option
from skfort.corpus import UPOS_TO_UNIVERSAL, check_aligned, offsets_of
from skfort.io._columns._conll import Column
from skfort.io._columns._conllu import COLUMNS
from skfort.io._columns._headers import column_name
from skfort.io._files import error_at
from skfort.io._records import (
    DECLARATION,
    UNKNOWN,
    declare_columns,
    declared_columns,
    find_column,
    plus_column,
)
from skfort.io._stream._base import Batch
from skfort.io._stream._layout import DECLARED, Layout, conllu_layout

ADDED_COLUMN = "predicted"
_BLANK_LAYOUTS = {
    "conll": Layout("conll", [0]),
    "csv": Layout("conll", [0], separator=","),
    "conllu": conllu_layout(COLUMNS),
    "jsonl": Layout("jsonl", ["tokens"], "tokens"),
}
_to_json = json.JSONEncoder(ensure_ascii=False, default=lambda tag: tag.item()).encode


class _Spellings(dict[Any, str]):
    """Spells each tag once, however often it comes."""

    def __init__(self, spell: Callable[[Any], str]) -> None:
        self._spell = spell

    def __missing__(self, tag: Any) -> str:
        return self.setdefault(tag, self._spell(tag))


class TagWriter:
    """Turns each batch of a `CorpusStream` back into text, with new tags in it.

    Other columns, comments, multiword ranges and document marks stay as they were.
    One writer can join several corpora that have the same columns.

    Parameters
    ----------
    column : str, int or None, default=None
        Where the tags go, in place of what is there. A new name adds a column. None
        replaces nothing: it fills CoNLL-U's ``upos`` if that is empty and the tags are
        UPOS, or JSON's ``"tags"`` if there are none, or else adds ``"predicted"``.
        In CoNLL-U Plus, a new name without a namespace gets ``SKFORT:``.
    output_format : {"conll", "csv", "conllu", "jsonl"}, default=None
        For input in none of these formats. None means "conll", which has tabs
        between its columns where "csv" has commas.
    classes : iterable of tags, default=()
        All that the tagger may give, which the first batch may not show.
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

    def __init__(
        self,
        column: Column | None = None,
        output_format: str | None = None,
        *,
        classes: Iterable[Any] = (),
        plus: bool = True,
    ) -> None:
        check_option(output_format, "output_format", [*_BLANK_LAYOUTS, None])
        if isinstance(column, str) and not re.fullmatch(
            r'[^\s,;"][^\t-\r,;"]*', column
        ):
            raise ValueError(f"{column!r} cannot name a column. Choose a plain word.")
        self._wanted, self._format, self._classes = column, output_format, set(classes)
        self._layout: Layout | None = None
        self._stream: object = None
        self._plus, self._ending = plus, "\n\n"

    @staticmethod
    def keeps(format: str) -> bool:
        """Tell whether all that a corpus of this format holds is written back."""
        return format in _BLANK_LAYOUTS

    def render(self, batch: Batch, tags: Any) -> str:
        """Return the text of a batch with `tags`, which has one list a sentence."""
        tags = check_aligned(tags, offsets_of(batch.X), "tags")
        layout, text = batch.stream.layout, ""
        if not self.keeps(layout.format):
            layout = _BLANK_LAYOUTS[self._format or "conll"]
            batch = _laid_out(batch, layout)
        elif self._format and _BLANK_LAYOUTS[self._format].format != layout.format:
            raise ValueError(
                f"{batch.stream.name} is {layout.format}, and stays so to keep all "
                f"that it holds. It cannot be written as {self._format}."
            )
        if not layout.columns and not batch.X:  # The whole file has no sentence.
            return batch.text
        if self._layout is None:
            text = self._begin(batch, layout, tags)
        elif batch.stream is not self._stream:
            self._check_same(batch, layout[:4])
            text = "\n" * (self._ending != "\n\n" and layout.format != "jsonl")
        self._stream = batch.stream
        fill = self._fill_json if layout.format == "jsonl" else self._fill_columns
        text += fill(batch, layout, tags)
        self._ending = (self._ending + text[-2:])[-2:]
        return text

    def finish(self) -> str:
        """Return what must follow the last batch, as CoNLL-U ends in a blank line."""
        return "\n" * (not self._plus and self._ending != "\n\n")

    def _begin(self, batch: Batch, layout: Layout, tags: list[Any]) -> str:
        """Choose the column, and return what must precede the text."""
        self._layout, names = layout, list(layout.columns)
        column, name = self._wanted, batch.stream.name
        if column is None:
            column = self._free_column(batch, layout, tags)
        elif layout.format == "jsonl":
            column = str(column)
        elif isinstance(column, int) and -len(names) <= column < len(names):
            column = names[column]
        elif isinstance(column, str) and (names[0] != 0 or column == ADDED_COLUMN):
            column = column_name(column)
        elif column == len(names):
            column = ADDED_COLUMN
        else:
            raise ValueError(f"{name} has no column {column!r}, only {names}.")
        if column in (layout.tokens, "id"):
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
        self._column = column
        declared = batch.text.lstrip().startswith(DECLARATION)
        if layout.format == "conllu" and column not in names and not declared:
            return declare_columns([*names, column])
        return ""

    def _free_column(self, batch: Batch, layout: Layout, tags: list[Any]) -> str:
        if layout.format == "jsonl" and "tags" not in layout.columns:
            return "tags"
        is_upos = self._classes.union(*tags) <= UPOS_TO_UNIVERSAL.keys()
        if layout.format == "conllu" and "upos" in layout.columns and is_upos:
            grid, lines = batch.locate(layout)
            if grid.first_filled(lines, layout.columns.index("upos")) is None:
                return "upos"
        if find_column(ADDED_COLUMN, layout.columns):
            raise self._taken(batch, 0, ADDED_COLUMN)
        return ADDED_COLUMN

    def _taken(self, batch: Batch, line: int, column: Column) -> ValueError:
        problem = (
            f"{column!r} already holds tags. Pass ",
            Option("column", column),
            " to replace them, or a new name to keep both.",
        )
        return error_at(batch.stream.name, batch.first_line + line, *problem)

    def _check_same(self, batch: Batch, layout: tuple[Any, ...]) -> None:
        """Refuse to mix layouts in one output. Each JSON object has its own keys."""
        first = self._layout or ()
        n_compared = 1 if layout[0] == "jsonl" else len(layout)
        if layout[:n_compared] != first[:n_compared]:
            raise ValueError(
                f"{batch.stream.name} has another format, other columns or another "
                "separator than the text before it. Tag each part by itself."
            )

    def _fill_json(self, batch: Batch, layout: Layout, tags: list[Any]) -> str:
        lines, key = batch.text.split("\n"), _to_json(self._column)
        spell = _Spellings(_to_json).__getitem__
        for number, row in zip(batch.starts, tags, strict=True):
            line = lines[number]
            if key not in line and (key.isascii() or "\\u" not in line):
                values = ", ".join(map(spell, row))
                lines[number] = f"{line.rstrip()[:-1]}, {key}: [{values}]}}"
                continue
            record = json.loads(line)
            if self._wanted is None and record.get(self._column) is not None:
                raise self._taken(batch, number, self._column)
            record[self._column] = row
            lines[number] = (_to_json if "\\u" not in line else json.dumps)(record)
        return "\n".join(lines)

    def _fill_columns(self, batch: Batch, layout: Layout, tags: list[Any]) -> str:
        text, names = batch.text, list(layout.columns)
        if not batch.found and DECLARATION in text:
            for declaration in DECLARED.findall("\n" + text):
                self._check_same(batch, (layout.format, declared_columns(declaration)))
        is_new = self._column not in names
        index = len(names) if is_new else names.index(self._column)
        grid, lines = batch.locate(layout)
        if self._wanted is None and not is_new:
            filled = grid.first_filled(lines, index)
            if filled is not None:
                raise self._taken(batch, filled, self._column)
        lead, separator = layout.separator * is_new, layout.separator[0]
        spell = _Spellings(lambda tag: f"{lead}{_cell(tag, separator)}\n").__getitem__
        cells = "".join(map(spell, chain.from_iterable(tags)))
        text = grid.replace(lines, index, cells)
        return _widen(text, layout, str(self._column)) if is_new else text


def _laid_out(batch: Batch, layout: Layout) -> Batch:
    """Return a batch of bare sentences as if it had been read in this layout."""
    if layout.format == "jsonl":
        lines = [f'{{"tokens": {_to_json(sentence)}}}\n' for sentence in batch.X]
        return batch._replace(text="".join(lines), starts=[*range(len(lines))])
    rows: Iterable[Iterable[str]] = batch.X
    if layout.separator == ",":
        rows = ([_cell(token, ",") for token in sentence] for sentence in batch.X)
    elif layout.format == "conllu":
        rest = f"\t{UNKNOWN}" * (len(COLUMNS) - 2)
        rows = ([f"{n}\t{t}{rest}" for n, t in enumerate(s, 1)] for s in batch.X)
    starts = offsets_of(batch.X)[:-1] + np.arange(len(batch.X))
    text = "\n\n".join([*map("\n".join, rows), ""])
    return batch._replace(text=text, starts=starts.tolist())


def _cell(tag: Any, separator: str) -> str:
    text = UNKNOWN if tag is None else str(tag)
    if separator in ",;" and (separator in text or '"' in text):
        return '"' + text.replace('"', '""') + '"'
    if re.search(f"[\t\n\r{separator}]", text):
        raise ValueError(
            f"The tag {text!r:.50} holds this file's separator, or a line end. Tag a "
            "copy in which tabs separate the columns, or one in JSON Lines."
        )
    return text


def _widen(text: str, layout: Layout, name: str) -> str:
    """Give the added column to the lines that are not tokens."""
    separator, text = layout.separator, "\n" + text
    spare = f"[ \t{separator[0]}]*$"
    if layout.header:
        pattern = f"^{re.escape(layout.header)}$"
        header = layout.header + separator + name
        text = re.sub(pattern, lambda _: header, text, flags=re.MULTILINE)
    if layout.not_words:
        pattern = f"({layout.not_words}.*?){spare}"
        text = re.sub(pattern, rf"\1{separator}{UNKNOWN}", text, flags=re.MULTILINE)
    if "-DOCSTART-" in text:
        text = re.sub(r"\n-DOCSTART-[ \t,;].*\S", rf"\g<0>{separator}O", text)
    if DECLARATION in text:
        text = DECLARED.sub(lambda line: f"{line[0].rstrip()} {name.upper()}", text)
    return text[1:]

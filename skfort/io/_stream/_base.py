"""Reading a corpus of any format and size, a batch at a time.

Each piece of text goes through the parser of its format, after whatever lines from
the top of the file that parser needs to read it as part of the whole.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from skfort._utils import Option, collector_paused
from skfort.corpus import FACTS, Sentence, offsets_of
from skfort.io._columns._blanks import fill_blanks
from skfort.io._columns._conll import Column
from skfort.io._files import FormatError
from skfort.io._records import Collector, Corpus
from skfort.io._stream import _pieces as pieces
from skfort.io._stream._layout import Grid, Layout, Words, token_lines


class Batch(NamedTuple):
    """Some sentences of a `CorpusStream`, with the text that they were read from."""

    X: list[Sentence]
    y: Any
    text: str
    starts: list[int]  # The line of `text` on which each sentence starts, from 0.
    first_line: int
    stream: "CorpusStream"
    found: tuple[Grid, np.ndarray] | None = None  # If reading has located the tokens.

    def locate(self, layout: Layout) -> tuple[Grid, np.ndarray]:
        """Return the cells of the text, and the line of each token."""
        return self.found or (
            Grid(self.text, layout),
            token_lines(self.text, self.starts, self.X, layout),
        )


class _PieceCollector(Collector):
    """Notes the line of each sentence, and skips those put before a piece."""

    def begin(self, n_skipped: int) -> None:
        self.sentences, self._n_skipped = [], n_skipped
        self.lines: list[int] = []

    def add_comments(self, lines: Iterable[str]) -> None:
        if not self._n_skipped:
            super().add_comments(lines)

    def add(self, line: int, tokens: Iterable[str], extras: dict[str, Any]) -> None:
        if self._n_skipped:
            self._n_skipped -= 1
        else:
            self.lines.append(line)
            Collector.add(self, line, tokens, extras)  # Quicker than super().


class CorpusStream:
    """A corpus that is read once, from start to end. `open_corpus` makes one.

    Attributes
    ----------
    name, format : str
    columns : list
        The names of the columns or keys, or the numbers of unnamed columns.
    tag_column : str, int or None
        The one from which tags are read, once reading has begun.
    """

    format = ""
    _n_chunks = 1
    _mend: Callable[[str], str] = str  # Applied to each piece, before it is read.

    def __init__(
        self, name: str, chunks: Iterable[str], tokens: Column | None, facts: Any
    ) -> None:
        self.name, self.layout = name, Layout(self.format)
        self.tag_column: Column | None = None
        self._facts = facts
        self._collector = _PieceCollector(name, list(facts.values()))
        self._prefix, self._n_skipped = "", 0
        rest, first = pieces.cut_pieces(chunks, self._cut, name, self._n_chunks), ""
        for piece in rest:
            if self._learn(first := first + piece, tokens):
                break
        self._pieces = map(self._mend, chain([first] * bool(first), rest))

    @property
    def columns(self) -> Sequence[Column]:
        return self.layout.columns

    def batches(
        self, column: Column | None = None, *, meta: bool = True
    ) -> Iterator[Batch]:
        """Yield the sentences, a few million characters at most at a time.

        `column` holds the tags, and is named or counted from 0. -1 is the default
        of the format's own reader, and None reads no tags. Untagged columns are read
        faster with ``meta=False``, which lets ``Sentence.meta`` be left empty.
        What a blank tag means is judged from the batches so far.
        """
        for batch in self._batches(column, meta):
            yield batch._replace(y=self._fill_blanks(batch.y))

    def _fill_blanks(self, y: Any) -> Any:
        column = self.tag_column
        if isinstance(column, int) and self.columns:
            column = self.columns[column]
        return y and fill_blanks(y, column, self._collector)

    def _batches(self, column: Column | None, meta: bool) -> Iterator[Batch]:
        self.tag_column = None if column is None else self._find_tags(column)
        first_line = 1
        for text in self._pieces:
            may_skim = column is None and not meta and not self._collector.meta
            batch = self._skim(text, first_line) if may_skim else None
            batch = batch or self._read_piece(text, first_line)
            self._remember(batch)
            first_line += batch.found[0].n_lines if batch.found else text.count("\n")
            yield batch

    def _read_piece(self, text: str, first_line: int) -> Batch:
        n_before = self._prefix.count("\n")
        self._collector.begin(self._n_skipped)
        with _renumbered(self.name, first_line - 1 - n_before):
            y = self._parse(self._prefix + text)
        starts = [line - 1 - n_before for line in self._collector.lines]
        y = y and y[self._n_skipped :]
        return Batch(self._collector.sentences, y, text, starts, first_line, self)

    def _skim(self, text: str, first_line: int) -> Batch | None:
        """Take only the words out of a piece, if the parser would find just those."""
        if not self._is_skimmable(text):
            return None
        grid = Grid(text, self.layout)
        words = grid.words()
        if words is None or self._needs_comments(words):
            return None
        X = self._as_sentences(row.split("\t") for row in words.sentences)
        starts = words.lines[offsets_of(X)[:-1]].tolist()
        return Batch(X, None, text, starts, first_line, self, (grid, words.lines))

    @collector_paused()
    def _as_sentences(self, rows: Iterable[Iterable[str]]) -> list[Sentence]:
        domain, language, task = map(self._facts.get, FACTS)
        return [Sentence(r, domain=domain, language=language, task=task) for r in rows]

    @collector_paused()
    def read(self, column: Column | None = None) -> Corpus:
        """Return all the sentences and their tags, for which see `batches`."""
        X: list[Sentence] = []
        y: list[Any] = []
        for batch in self._batches(column, True):
            X += batch.X
            y += batch.y or []
        return X, None if column is None else self._fill_blanks(y)

    def _cut(self, text: str, idle: bool) -> int:
        return pieces.cut_at_line(text, idle)

    def _is_skimmable(self, text: str) -> bool:
        """Tell whether a piece has nothing but rows, comments and blank lines."""
        return False

    def _needs_comments(self, words: Words) -> bool:
        """Tell whether a comment may change what is read."""
        raise NotImplementedError

    def _learn(self, text: str, tokens: Column | None) -> bool:
        """Learn the layout from the first text, and tell whether that sufficed."""
        return True

    def _find_tags(self, column: Column) -> Column:
        raise FormatError(
            f"{self.name} has no tags if read with ", Option("format", self.format), "."
        )

    def _parse(self, text: str) -> Any:
        """Give the sentences to the collector, and return their tags."""
        raise NotImplementedError

    def _remember(self, batch: Batch) -> None:
        """Keep what must go before the next piece."""


@contextmanager
def _renumbered(name: str, shift: int) -> Iterator[None]:
    """Turn the line of a piece, in an error, into the line of the file."""
    try:
        yield
    except FormatError as error:
        place = rf"(?<=^{re.escape(name)}, line )\d+"
        start = re.sub(place, lambda line: str(int(line[0]) + shift), error.args[0])
        raise FormatError(start, *error.args[1:]) from None

"""Running a parser over a text, a batch at a time or all at once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from copy import deepcopy
from itertools import chain
from typing import Any, NamedTuple

from skfort._utils import collector_paused
from skfort.corpus import Sentence, join_columns
from skfort.io._files import FilePath
from skfort.io._stream._parser import Column, CorpusLayout, FormatParser
from skfort.io._stream._pieces import cut_pieces, read_file_chunks

Corpus = tuple[list[Sentence], Any]
Columns = Column | list[Column] | tuple[Column, ...]


class Batch(NamedTuple):
    """Some sentences of a `CorpusStream`, with the text that they were read from.

    Parameters
    ----------
    X : list of Sentence
        The sentences.
    y : list of lists of tags, or None
        Their tags, if a column was chosen.
    text : str
        The part of the file that holds them.
    first_line : int
        The line of the file on which `text` starts, counted from 1.
    stream : CorpusStream
        The stream that gave the batch.
    layout, positions : object
        What `TagWriter` needs to put new tags into `text`.
    """

    X: list[Sentence]
    y: list[list[Any]] | None
    text: str
    first_line: int
    stream: "CorpusStream"
    layout: CorpusLayout
    positions: Any


class CorpusStream:
    """A corpus that is read once, from start to end.

    Call `open_corpus` to get one. Then take its sentences in `batches`, which needs
    little memory, or `read` them all.

    Parameters
    ----------
    parser : object
        The parser of the corpus's format.
    pieces : iterable of str
        The text, cut between sentences.

    Attributes
    ----------
    name : str
        The name of the file.
    format : str
        The format in which it is read, such as ``"conllu"``.

    Examples
    --------
    >>> from io import BytesIO
    >>> from skfort.io import open_corpus
    >>> with open_corpus(BytesIO(b"word,tag\\nOslo,B-LOC\\n"), "conll") as corpus:
    ...     print(corpus.columns, corpus.read("tag"))
    ['word', 'tag'] ([Sentence(['Oslo'])], [['B-LOC']])
    """

    def __init__(self, parser: FormatParser, pieces: Iterable[str]) -> None:
        self.name, self.format, self._parser = parser.name, parser.format, parser
        self._parsers = [parser]  # One for each column of tags.
        pieces, first = iter(pieces), ""
        for piece in pieces:
            if parser.learn(first := first + piece):
                break
        self._pieces = chain([first] if first else [], pieces)

    @property
    def columns(self) -> Sequence[Column]:
        """The names of the columns or keys, or the numbers of unnamed columns."""
        return self._parser.layout.columns

    @property
    def tag_column(self) -> Column | None:
        """The column from which tags are read, once reading has begun."""
        return self._parser.tag_column

    @property
    def tag_columns(self) -> list[Column | None]:
        """Each of the columns from which tags are read."""
        return [parser.tag_column for parser in self._parsers]

    def batches(
        self, column: Columns | None = None, *, meta: bool = True
    ) -> Iterator[Batch]:
        """Yield the sentences, a few million characters at most at a time.

        What a blank tag means is judged from the batches so far.

        Parameters
        ----------
        column : int, str, list or None, default=None
            The column with the tags, named or counted from 0. -1 is the default of
            the format's own reader, and None reads no tags. A list of columns gives
            each token a tuple.
        meta : bool, default=True
            If False, ``Sentence.meta`` and ``Sentence.source`` may be left empty.
            Untagged columns are then read faster.

        Yields
        ------
        Batch
            The next sentences.
        """
        for batch, tags in self._parse(column, meta or column is not None):
            yield batch._replace(y=batch.y and self._finish(tags, column))

    @collector_paused()
    def read(self, column: Columns | None = None) -> Corpus:
        """Return all the sentences and their tags.

        Parameters
        ----------
        column : int, str, list or None, default=None
            The column with the tags, as for `batches`.

        Returns
        -------
        X : list of Sentence
            The sentences.
        y : list of lists of tags, or None
            Their tags, unless `column` is None.
        """
        X: list[Sentence] = []
        columns: list[list[Any]] = [[] for _ in _listed(column)]
        for batch, tags in self._parse(column, meta=True):
            X += batch.X
            for y, more in zip(columns, tags, strict=False):
                y += more or []
        return X, None if column is None else self._finish(columns, column)

    def _finish(self, columns: list[Any], column: Columns | None) -> list[Any]:
        """Return the tags of the columns, with their blanks filled."""
        filled = [p.fill_blanks(y) for p, y in zip(self._parsers, columns, strict=True)]
        return join_columns(filled) if isinstance(column, list | tuple) else filled[0]

    def _parse(
        self, column: Columns | None, meta: bool
    ) -> Iterator[tuple[Batch, list[Any]]]:
        """Yield each batch, with the tags of each column."""
        parser, columns = self._parser, _listed(column)
        others = [deepcopy(parser) for _ in columns[1:]]
        self._parsers = [parser, *others]
        for own, name in zip(self._parsers, columns, strict=False):
            own.choose_tags(name)
        for text in chain.from_iterable(map(parser.split, self._pieces)):
            with collector_paused():
                X, y, n_lines, positions = parser.parse(text, meta)
                tags = [y, *(other.parse(text, meta).y for other in others)]
            batch = Batch(X, y, text, parser.line, self, parser.layout, positions)
            for own in self._parsers:
                own.line += n_lines
            yield batch, tags


def _listed(column: Columns | None) -> list[Column]:
    if not isinstance(column, list | tuple):
        return [] if column is None else [column]
    if not column:
        raise ValueError("column is an empty list. To read no tags, pass None.")
    return list(column)


def read_file(
    parser: FormatParser, path: FilePath, column: Columns | None, encoding: str
) -> Corpus:
    """Read a whole file with `parser`, and hold little of its text at a time."""
    with closing(read_file_chunks(path, encoding)) as chunks:
        return CorpusStream(parser, cut_pieces(chunks, parser.cut)).read(column)

"""Choosing the parser for a corpus, by the file's name or by its first lines."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from os import PathLike
from typing import IO, Literal

from skfort._utils import InputError, Option, checked
from skfort.io._columns._pairs import find_unfolder
from skfort.io._columns._syntax import ROW
from skfort.io._files import FilePath, FormatError, suffix_of
from skfort.io._formats._conll import ConllParser, PairsParser
from skfort.io._formats._conllu import ConlluParser
from skfort.io._formats._jsonl import JsonLinesParser
from skfort.io._formats._untagged import (
    PAGE_SUFFIXES,
    LinesParser,
    PageParser,
    RawTextParser,
)
from skfort.io._spans._read import refuse_span_file
from skfort.io._stream import _pieces as pieces
from skfort.io._stream._corpus import CorpusStream
from skfort.io._stream._parser import Column, FormatParser

PARSERS: dict[str, type[FormatParser]] = {
    parser.format: parser
    for parser in (
        ConllParser,
        ConlluParser,
        JsonLinesParser,
        PairsParser,
        LinesParser,
        RawTextParser,
    )
}
FormatName = Literal[
    "conll", "conllu", "jsonl", "pairs", "lines", "text", "html", "markdown"
]

_N_SAMPLED_ROWS = 200
# With fewer rows, prose may have lines of equal length by chance.
_FEWEST_EQUAL_ROWS = 20
_PROSE_END = re.compile(r"\w\w[.!?][\"'”’)]?\s*$|[。！？।]")


@contextmanager
@checked
def open_corpus(
    source: FilePath | IO[bytes],
    format: FormatName | None = None,
    *,
    tagged: bool = False,
    token_column: Column | None = None,
    domain: str | None = None,
    language: str | None = None,
    task: str | None = None,
    encoding: str | None = None,
) -> Iterator[CorpusStream]:
    """Open a corpus of any format, to read it in constant memory.

    Sentences and errors are those of the format's own reader. From a pipe, sentences
    are given as soon as they are whole, so the layout of CoNLL columns is learnt from
    the lines that have come by then.

    Parameters
    ----------
    source : str, path or binary stream
        The corpus. A file is gzipped if its name ends in ``.gz``.
    format : str, default=None
        One of "conll", "conllu", "jsonl", "lines" (a sentence a line, with spaces
        between its tokens), "pairs" (the same, with tokens such as ``dog/NN``),
        "text", "html" and "markdown". None goes by the file's name, or else by its
        first lines, and raises `FormatError` if they leave a doubt.
    tagged : bool, default=False
        Whether the corpus is known to have tags, and so is no raw text.
    token_column : int or str, default=None
        The column with the tokens, as for `read_conll` and `read_jsonl`.
    domain, language, task : str, default=None
        A value for every sentence, in place of any that the file gives.
    encoding : str, default=None
        None means UTF-8 or, for HTML, what the page declares.

    Yields
    ------
    CorpusStream
        The open corpus.

    See Also
    --------
    TagWriter : Puts new tags into the text of each batch.

    Examples
    --------
    >>> from io import BytesIO
    >>> with open_corpus(BytesIO(b"Dogs\\tNOUN\\nbark\\tVERB\\n")) as corpus:
    ...     for batch in corpus.batches(column=1):
    ...         print(corpus.format, batch.X, batch.y)
    conll [Sentence(['Dogs', 'bark'])] [['NOUN', 'VERB']]
    """
    is_path = isinstance(source, (str, PathLike))
    name = str(source if is_path else getattr(source, "name", "the input"))
    facts, chosen = (domain, language, task), format or format_of(name)
    if chosen in PAGE_SUFFIXES:
        if not is_path:
            problem = " reads only files. Save the page first."
            raise InputError(Option("format", chosen), problem)
        yield CorpusStream(PageParser(name, chosen, facts, encoding), ["\n"])
        return
    with closing(pieces.read_chunks(source, name, encoding or "utf-8")) as chunks:
        start = ""
        if chosen in (None, "conll"):
            start, sample = _read_first_rows(chunks)
            if chosen and find_unfolder(sample):  # As `read_conll` does.
                chosen = "pairs"
        chosen = chosen or _guess_format(sample, name, tagged)
        parser = PARSERS[chosen](name, facts, token_column)
        text = chain([start] if start else [], chunks)
        cut = pieces.cut_pieces(text, parser.cut, parser.chunks_per_piece, name)
        try:
            yield CorpusStream(parser, cut)
        except FormatError:
            if is_path and chosen == "jsonl" and token_column is None:
                refuse_span_file(name, encoding or "utf-8")
            raise


def _read_first_rows(chunks: Iterator[str]) -> tuple[str, str]:
    """Read up to a whole row. Return all that was read, and its whole lines."""
    start = ""
    for chunk in chunks:
        start += chunk
        if ROW.search(lines := start[: pieces.cut_at_line(start)]):
            return start, lines
        if len(start) >= pieces.CHUNK_SIZE:
            break
    return start, start


def format_of(path: FilePath) -> str | None:
    """Return the format that a file's name tells, if it does.

    Examples
    --------
    >>> format_of("train.CoNLLU.gz"), format_of("train.txt")
    ('conllu', None)
    """
    suffix = suffix_of(path)
    known = {name: parser.suffixes for name, parser in PARSERS.items()} | PAGE_SUFFIXES
    return next((name for name in known if suffix in known[name]), None)


def _guess_format(start: str, name: str, tagged: bool) -> str:
    """Return the format that a text's first lines show, or ask for it."""
    rows = [row[0].strip() for row in islice(ROW.finditer(start), _N_SAMPLED_ROWS)]
    if rows and re.match(r'\{\s*"', rows[0]):
        return "jsonl"
    if rows and re.match(r"1(-\d+)?\t", rows[0]) and rows[0].count("\t") == 9:
        return "conllu"
    if rows and re.match(r"(?i)<(?:!doctype html|html[ >])", rows[0]):
        raise FormatError(
            f"{name} looks like a web page. Pass ", Option("format", "html"), "."
        )
    if find_unfolder(start):
        return "pairs"
    if tagged or 2 * sum("\t" in row for row in rows) > len(rows):
        return "conll"
    if len(rows) < 2 or 2 * sum(bool(_PROSE_END.search(r)) for r in rows) > len(rows):
        return "text"
    [(width, count)] = Counter(len(row.split()) for row in rows).most_common(1)
    if count < 0.9 * len(rows):
        return "text"
    if width > 1 and count >= _FEWEST_EQUAL_ROWS:
        return "conll"
    raise FormatError(
        f"{name} may hold a token a line (",
        Option("format", "conll"),
        "), a split sentence a line (",
        Option("format", "lines"),
        ") or raw text (",
        Option("format", "text"),
        "). Say which.",
    )

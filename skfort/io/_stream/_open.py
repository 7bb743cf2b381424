"""Opening a corpus as the stream of its format."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

from skfort._utils import InputError, Option, check_option
from skfort.io._columns._conll import Column
from skfort.io._columns._pairs import find_unfolder
from skfort.io._pages._read import read_html, read_markdown
from skfort.io._records import ROW
from skfort.io._stream import _pieces as pieces
from skfort.io._stream._base import CorpusStream
from skfort.io._stream._formats import STREAMS, Pages
from skfort.io._stream._guess import format_of, guess_format

_PAGE_READERS = {"html": read_html, "markdown": read_markdown}


@contextmanager
def open_corpus(
    source: Any,
    format: str | None = None,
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
        A path is gzipped if it ends in ``.gz``.
    format : str, default=None
        "conll", "conllu", "jsonl", "lines" (a sentence a line, with spaces between
        its tokens), "pairs" (the same, with tokens such as ``dog/NN``), "text", "html"
        or "markdown". None goes by the file's name, or else by its first lines, and
        raises `FormatError` if they leave a doubt.
    tagged : bool, default=False
        Whether the corpus is known to have tags, and so is no raw text.
    token_column : int or str, default=None
        As for `read_conll` and `read_jsonl`.
    domain, language, task : str, default=None
    encoding : str, default=None
        None means UTF-8 or, for HTML, what the page declares.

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
    check_option(format, "format", [*STREAMS, *_PAGE_READERS, None])
    is_stream = hasattr(source, "read")
    name = str(getattr(source, "name", "the input") if is_stream else source)
    facts: dict[str, Any] = {"domain": domain, "language": language, "task": task}
    format = format or format_of(name)
    if format in _PAGE_READERS:
        if is_stream:
            raise InputError(
                Option("format", format), " reads only files. Save the page first."
            )
        facts |= {"encoding": encoding} if encoding else {}
        yield Pages(name, format, _PAGE_READERS[format](source, **facts))
        return
    with closing(pieces.read_chunks(source, name, encoding or "utf-8")) as chunks:
        start = lines = ""
        if format in (None, "conll"):
            for chunk in chunks:
                start += chunk
                lines = start[: start.rfind("\n") + 1]
                if ROW.search(lines) or len(start) >= pieces.CHUNK_SIZE:
                    break
            # Half a line may mislead.
            shown = lines if ROW.search(lines) else start
            if format is None:
                format = guess_format(shown, name, tagged)
            elif find_unfolder(shown):  # As `read_conll` does.
                format = "pairs"
        text = chain([start] * bool(start), chunks)
        yield STREAMS[format](name, text, token_column, facts)

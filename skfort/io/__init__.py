"""Reading and writing: tagged text, raw text, pages, keystrokes, gaze and vectors."""

from typing import TYPE_CHECKING

from skfort._utils._lazy import import_on_demand

if TYPE_CHECKING:
    from skfort.io._bible import is_bible, read_parallel_bible, xml_verses
    from skfort.io._columns._syntax import find_column
    from skfort.io._files import (
        FormatError,
        open_bytes,
        open_text,
        suffix_of,
        write_atomically,
    )
    from skfort.io._formats._conll import read_conll, write_conll
    from skfort.io._formats._conllu import read_conllu, write_conllu
    from skfort.io._formats._conllu_source import multiword_tokens
    from skfort.io._formats._dictionary import read_dictionary
    from skfort.io._formats._jsonl import read_jsonl
    from skfort.io._formats._jsonl_writer import write_jsonl
    from skfort.io._formats._open import format_of, open_corpus
    from skfort.io._gaze import read_gaze
    from skfort.io._gazetteer import Entries, list_entries, read_gazetteer
    from skfort.io._keystrokes._logs import Key, KeystrokeLog, WordLog
    from skfort.io._keystrokes._read import read_keystrokes
    from skfort.io._pages._markup import Markup
    from skfort.io._pages._read import read_html, read_markdown
    from skfort.io._parallel import read_parallel
    from skfort.io._spans._read import is_span_file, read_spans
    from skfort.io._spans._records import SpanFormat
    from skfort.io._spans._write import render_spans, write_spans
    from skfort.io._splitter import TITLES
    from skfort.io._stream._corpus import Batch, CorpusStream
    from skfort.io._stream._documents import DocumentPart, stream_documents
    from skfort.io._tag_writer import ADDED_COLUMN, TagWriter
    from skfort.io._text import (
        as_written,
        locate_tokens,
        read_text,
        split_documents,
        split_text,
    )
    from skfort.io._word_vectors import read_word_vectors
else:
    __getattr__, __dir__ = import_on_demand(__name__)

__all__ = [
    "Batch",
    "CorpusStream",
    "FormatError",
    "Key",
    "KeystrokeLog",
    "Markup",
    "TagWriter",
    "WordLog",
    "open_bytes",
    "open_corpus",
    "open_text",
    "read_conll",
    "read_conllu",
    "read_dictionary",
    "read_gaze",
    "read_gazetteer",
    "read_html",
    "read_jsonl",
    "read_keystrokes",
    "read_markdown",
    "read_parallel",
    "read_parallel_bible",
    "read_spans",
    "read_text",
    "read_word_vectors",
    "split_text",
    "write_atomically",
    "write_conll",
    "write_conllu",
    "write_jsonl",
    "write_spans",
]

"""Writing documents with spans for annotation tools."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from skfort._utils import InputError, Option, as_pandas, checked
from skfort.corpus import (
    FACTS,
    Documents,
    Span,
    SpanLists,
    check_documents,
    check_spans,
)
from skfort.io._files import FilePath, suffix_of, write_atomically
from skfort.io._formats._jsonl_writer import encode_record
from skfort.io._spans._brat import write_brat
from skfort.io._spans._label_studio import write_task
from skfort.io._spans._records import SpanFormat
from skfort.io._spans._tools import write_doccano, write_prodigy, write_spacy

_WRITERS: dict[str, Callable[[str, list[Span], dict[str, Any]], Any]] = {
    "doccano": write_doccano,
    "prodigy": write_prodigy,
    "label-studio": write_task,
    "spacy": write_spacy,
}
_SPLIT_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


@checked
def write_spans(
    path: FilePath,
    documents: Documents,
    spans: SpanLists,
    format: SpanFormat = "prodigy",
) -> None:
    """Write documents and their entities for an annotation tool.

    Offsets are written in the tool's own unit. Nothing is written unless all of it
    can be.

    Parameters
    ----------
    path : str or path
        The file, or for brat a new or empty folder. A name that ends in ``.json``
        gives one JSON list, and any other a record a line. ``.gz`` zips it.
    documents : list of str
        The texts. A `Document`'s ``meta``, domain, language and task are written too,
        if the format has a place for them.
    spans : list of lists of spans
        For each document, its ``(start, end, label)`` or `Span` in code points. A
        confidence is a score in Prodigy and Label Studio, and a note in brat.
    format : str, default="prodigy"
        One of "doccano", "prodigy", "label-studio", "spacy" and "brat".

    See Also
    --------
    read_spans : Reads these formats.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "doccano.jsonl"
    >>> write_spans(path, ["To Oslo"], [[(3, 7, "LOC")]], format="doccano")
    >>> print(path.read_text().strip())
    {"text":"To Oslo","label":[[3,7,"LOC"]]}
    """
    if format == "brat":
        write_brat(path, *_check(documents, spans))
        return
    lines = _encode(documents, spans, format)
    with write_atomically(path) as file:
        if suffix_of(path) == ".json":
            file.write("[")
            for index, line in enumerate(lines):
                file.write((",\n" if index else "\n") + line.rstrip("\n"))
            file.write("\n]\n")
        else:
            file.writelines(lines)


def render_spans(
    documents: Documents, spans: SpanLists, format: SpanFormat = "prodigy"
) -> str:
    """Return a line of JSON for each document, as `write_spans` writes it."""
    if format == "brat":
        raise InputError(Option("format", format), " is a folder, and has no lines.")
    return "".join(_encode(documents, spans, format))


def _encode(documents: Documents, spans: SpanLists, format: str) -> Iterator[str]:
    for index, (text, row) in enumerate(zip(*_check(documents, spans), strict=True)):
        facts = {f: v for f in FACTS if (v := getattr(text, f, None)) is not None}
        meta = getattr(text, "meta", {}) | facts
        try:
            if not text.isascii() and (pair := _SPLIT_PAIR.search(text)):
                raise ValueError(
                    f"JSON would join the two surrogates at {pair.start()} into one "
                    "character, and so shift the spans. Decode the text again"
                )
            yield encode_record(_WRITERS[format](text, row, meta)).decode()
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise ValueError(f"Document {index} cannot be written: {error}.") from None


def _check(documents: Any, spans: Any) -> tuple[list[str], list[list[Span]]]:
    """Return the texts, and their trimmed spans with their texts and confidences."""
    texts, rows = check_documents(documents, "documents"), as_pandas(spans)
    if isinstance(rows, Iterable) and not isinstance(rows, str | Mapping):
        rows = [list(row) if isinstance(row, Iterator) else row for row in rows]
    checked_rows = []
    for text, row, triples in zip(
        texts, rows, check_spans(rows, texts, "spans"), strict=True
    ):
        scores = _confidences(text, row) if triples else {}
        checked_rows.append(
            [Span(*t, text[t[0] : t[1]], scores.get(t)) for t in triples]
        )
    return texts, checked_rows


def _confidences(text: str, row: Any) -> dict[tuple[int, int, Any], float]:
    scores = {}
    for span in row["entities"] if isinstance(row, Mapping) else row:
        if isinstance(span, Mapping):
            span = [span.get(field) for field in Span._fields]
        if len(span) == len(Span._fields) and span[-1] is not None:
            found = text[span[0] : span[1]]
            start = span[1] - len(found.lstrip())
            scores[start, start + len(found.strip()), span[2]] = float(span[-1])
    return scores

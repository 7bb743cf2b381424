"""Writing documents with their entities, as soon as these are found."""

import json
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TextIO

import numpy as np

from skfort.cli._outputs import counter, open_output, output_name
from skfort.corpus import FACTS, Document, Span
from skfort.io import DocumentPart, render_spans, suffix_of, write_spans

# A batch of parts, each with its spans. Their offsets count from the part's start.
Tagged = list[tuple[DocumentPart, list[Span]]]

_MAX_SPANS_IN_MEMORY = 2**22  # In characters of JSON.
_encode = json.JSONEncoder(ensure_ascii=False, default=np.generic.item).encode


def write_entities(path: str | None, format: Any, batches: Iterable[Tagged]) -> None:
    """Write a record for each document: on a line, or in a list for a .json file."""
    batches = _counted(batches, bool(path))
    if format == "brat":
        pairs = list(chain.from_iterable(_whole_documents(batches)))
        for document, _ in pairs:
            if "file" in document.meta:
                document.meta.setdefault("id", Path(str(document.meta["file"])).stem)
        write_spans(str(path), [d for d, _ in pairs], [s for _, s in pairs], format)
        return
    is_list = suffix_of(output_name(path)) == ".json"
    with open_output(path) as file:
        output = _Records(file, is_list)
        if format == "spans":
            _write_in_parts(output, batches)
        else:
            for pairs in _whole_documents(batches):
                for document, spans in pairs:
                    output.begin(render_spans([document], [spans], format)[:-1])
                    output.end()
                file.flush()
        output.finish()


class _Records:
    """Puts between records what JSON Lines or a JSON list needs."""

    def __init__(self, file: TextIO, is_list: bool) -> None:
        self.file, self._is_list = file, is_list
        self._before = "\n" * is_list
        file.write("[" * is_list)

    def begin(self, text: str) -> None:
        self.file.write(self._before + text)
        self._before = ",\n" * self._is_list

    def end(self, text: str = "") -> None:
        self.file.write(text if self._is_list else f"{text}\n")

    def finish(self) -> None:
        self.file.write("\n]\n" * self._is_list)


def _write_in_parts(output: _Records, batches: Iterable[Tagged]) -> None:
    """Write each text as it comes. The spans of a long one wait in a temporary file."""
    with SpooledTemporaryFile(
        _MAX_SPANS_IN_MEMORY, "w+", encoding="utf-8", newline=""
    ) as earlier:
        comma = ""
        for batch in batches:
            for (text, start, is_last), spans in batch:
                if start:
                    output.file.write(_to_json(text)[1:-1])
                else:  # The record is left open inside its last string.
                    output.begin(_to_json(text.meta | {"text": text})[:-2])
                listed = _to_json([_fields(span, start) for span in spans])[1:-1]
                listed = listed and comma + listed
                if not is_last:
                    earlier.write(listed)
                    comma = ", " if listed else comma
                    continue
                output.file.write('", "spans": [')
                if comma:
                    earlier.seek(0)
                    shutil.copyfileobj(earlier, output.file)
                    earlier.seek(0)
                    earlier.truncate()
                    comma = ""
                output.end(f"{listed}]}}")
            output.file.flush()


def _fields(span: Span, shift: int) -> dict[str, Any]:
    start, end, label, text, confidence = span
    return {
        "start": start + shift,
        "end": end + shift,
        "label": label,
        "text": text,
        "confidence": confidence,
    }


def _to_json(value: Any) -> str:
    """Return JSON in which half a surrogate pair, which has no UTF-8, is escaped."""
    text = _encode(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _whole_documents(
    batches: Iterable[Tagged],
) -> Iterator[list[tuple[Document, list[Span]]]]:
    """Yield the documents that each batch completes, with their spans."""
    texts: list[str] = []
    found: list[Span] = []
    for batch in batches:
        pairs = []
        for (text, start, is_last), spans in batch:
            texts.append(text)
            found += [Span(s.start + start, s.end + start, *s[2:]) for s in spans]
            if is_last:
                facts = {fact: getattr(text, fact) for fact in FACTS}
                document = Document("".join(texts), meta=text.meta, **facts)
                if isinstance(document.meta.get("meta"), dict):
                    document.meta |= document.meta.pop("meta")
                pairs.append((document, found))
                texts, found = [], []
        yield pairs


def _counted(batches: Iterable[Tagged], to_file: bool) -> Iterator[Tagged]:
    with counter(to_file, "characters") as progress:
        for batch in batches:
            yield batch
            progress.update(sum(len(part.text) for part, _ in batch))

"""Raw documents from a file or a pipe, a little text at a time."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from skfort._utils import Option
from skfort.corpus import FACTS, Document
from skfort.io._files import FormatError, error_at, refuse_zero_bytes, suffix_of
from skfort.io._formats._open import format_of
from skfort.io._members import is_archive, read_exact_members
from skfort.io._spans._json import decode_items
from skfort.io._spans._label_studio import holds_regions
from skfort.io._spans._tools import doccano_key, is_pair
from skfort.io._stream import _pieces as pieces
from skfort.io._text import locate_tokens

_JSON_START = re.compile(r'\s*(?:\[\s*)?(?:\{\s*"|\[\s*")|\s*\["[^\n]*",\s*\{')
_SUFFIXES_IN_FOLDERS = (".txt", ".json", ".jsonl", ".ndjson")
# These describe a record's old spans, and would be untrue of new ones.
_ANNOTATION_KEYS = frozenset(
    ("text", "spans", "tokens", "relations", "answer", "offset_unit", "_task_hash")
) | {"_view_id", "annotation_id", "annotator", "lead_time"}
_SENTENCE_WINDOW = 2**13


class DocumentPart(NamedTuple):
    """A document or, if that is long, a stretch of it."""

    text: Document  # With the facts and the ``meta`` of the whole.
    start: int
    is_last: bool


def stream_documents(
    source: str | IO[bytes], format: str | None, encoding: str, facts: Mapping[str, Any]
) -> Iterator[list[DocumentPart]]:
    """Yield a source's documents in batches of about a million characters.

    The format "text" is one document, "lines" has one a line, and "jsonl" one in each
    record of JSON. A folder or an archive has text files or JSON. Line ends are kept.
    """
    batch, size = [], 0
    for part in _read_parts(source, format, encoding, facts):
        if part:
            batch.append(part)
            size += len(part.text)
        if batch and (not part or size >= pieces.CHUNK_SIZE // 2):
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read_parts(
    source: Any, format: str | None, encoding: str, facts: Mapping[str, Any]
) -> Iterator[DocumentPart | None]:
    """Yield the parts of the documents, and None wherever a pipe may make us wait."""
    name = source if isinstance(source, str) else getattr(source, "name", "the input")
    if isinstance(source, str) and _has_members(path := Path(source).expanduser()):
        for record in _member_records(path, encoding):
            yield from _parts(*record, facts)
        return
    format = format or format_of(name)
    if format not in (None, "text", "lines", "jsonl"):
        raise FormatError(
            f"{name} is {format}, but entities by offset need raw text. To read it as "
            "such, pass ",
            Option("format", "text"),
            ".",
        )
    with closing(pieces.read_untouched_chunks(source, name, encoding)) as chunks:
        start = next(filter(None, chunks), "")
        text = chain([start], chunks)
        if format == "text" or not (format or _JSON_START.match(start)):
            meta = {"file": name} if isinstance(source, str) else {}
            yield from _parts(_without_zero_bytes(text, name), meta, facts)
            return
        read = _line_records if format == "lines" else _json_records
        for found in read(text, name):
            yield from _parts(*found, facts) if found else [None]


Record = tuple[Iterable[str], dict[str, Any]]  # A text in chunks, and other fields.


def _has_members(path: Path) -> bool:
    return path.is_dir() or is_archive(path) or suffix_of(path) == ".ann"


def _member_records(path: Path, encoding: str) -> Iterator[Record]:
    path = path.with_suffix(".txt") if path.suffix.lower() == ".ann" else path
    is_empty = True
    for member in read_exact_members([path], _SUFFIXES_IN_FOLDERS, encoding):
        is_empty = False
        if member.suffix == ".txt":
            yield [member.data.decode()], {"id": member.stem}
        else:
            items = decode_items(member.name, member.data)
            yield from (_record(*item) for item in items)
    if is_empty:
        raise FormatError(f"{path} has no .txt, .json or .jsonl file to read.")


def _without_zero_bytes(chunks: Iterable[str], name: str) -> Iterator[str]:
    line = 1
    for chunk in chunks:
        refuse_zero_bytes(chunk, name, line)
        line += chunk.count("\n")
        yield chunk


def _lines(chunks: Iterable[str], name: str) -> Iterator[str | None]:
    """Yield each line without its end, and None after those that came together."""
    begun: list[str] = []
    for chunk in _without_zero_bytes(chunks, name):  # No chunk ends inside a CRLF.
        first, *others = re.split(r"\r\n?|\n", chunk)
        begun.append(first)
        if others:
            line, begun = "".join(begun), [others.pop()]
            yield from (line, *others, None)
    if any(begun):
        yield "".join(begun)


def _line_records(chunks: Iterable[str], name: str) -> Iterator[Record | None]:
    return (None if line is None else ([line], {}) for line in _lines(chunks, name))


def _json_records(chunks: Iterable[str], name: str) -> Iterator[Record | None]:
    """Read JSON Lines as they come, and any other JSON whole."""
    lines, number, is_first = _lines(chunks, name), 0, True
    for line in lines:
        if line is None:
            yield None
            continue
        number += 1
        if not line.strip():
            continue
        if is_first and not _is_record(line):
            rest = (other for other in lines if other is not None)
            data = "\n".join([*[""] * (number - 1), line, *rest]).encode()
            try:
                items = list(decode_items(name, data))
            except FormatError as error:
                advice = " If it is raw text, pass ", Option("format", "text"), "."
                raise FormatError(*error.args, *advice) from None
            yield from (_record(*item) for item in items)
            return
        is_first = False
        try:
            item = json.loads(line)
        except (ValueError, RecursionError) as error:
            problem = f"this is not JSON ({error}). Correct the line or remove it."
            raise error_at(name, number, problem) from None
        yield _record(f"{name}, line {number}", item)


def _is_record(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        item = json.loads(line)
        return is_pair(item) or (isinstance(item, dict) and "classes" not in item)
    return False


def _record(place: str, item: Any) -> Record:
    """Return the text of any tool's record, annotated or not, and its other fields."""
    if is_pair(item):
        item = item[1] | {"text": item[0]}
    fields = dict(item) if isinstance(item, dict) else {}
    if "text" not in fields and isinstance(data := fields.pop("data", None), dict):
        fields = ({"id": fields["id"]} if "id" in fields else {}) | data
    elif "text" not in fields and isinstance(data, str):
        fields["text"] = data
    if not isinstance(text := fields.get("text"), str):
        raise FormatError(
            f'{place}: {item!r:.60} has no string under "text". Put the raw text there '
            "or, if the file is itself raw text, pass ",
            Option("format", "text"),
            ".",
        )
    old = doccano_key(fields)
    return [text], {
        key: value
        for key, value in fields.items()
        if key not in _ANNOTATION_KEYS and key != old and not holds_regions(value)
    }


def _parts(
    chunks: Iterable[str], meta: dict[str, Any], facts: Mapping[str, Any]
) -> Iterator[DocumentPart]:
    """Yield one document, in several parts if it is long."""
    own = {fact: meta[fact] for fact in FACTS if isinstance(meta.get(fact), str)}
    known = own | {fact: value for fact, value in facts.items() if value}
    rest, start, size = "", 0, pieces.CHUNK_SIZE
    for chunk in chunks:
        rest, done = rest + chunk, 0
        # Only what stands in the text decides a cut, and not how it happened to come.
        while len(rest) - done > size:
            end = done + _cut(rest[done : done + size], known.get("language"))
            text = Document(rest[done:end], meta=meta, **known)
            yield DocumentPart(text, start, False)
            start, done = start + len(text), end
        rest = rest[done:]
    yield DocumentPart(Document(rest, meta=meta, **known), start, True)


def _cut(text: str, language: str | None) -> int:
    """Cut where the splitter ends a sentence anyway, if the latter half has a place."""
    half = len(text) // 2
    if (end := pieces.cut_at_blank_line(text)) > half:
        return end
    for start in max(len(text) - _SENTENCE_WINDOW, half), half:
        found = locate_tokens([text[start:]], language)
        # The outer boundaries are unsure, as they may depend on text beyond the window.
        if len(sure := found.sentence_offsets[2:-2]):
            return start + int(found.starts[sure[-1]])
    return half + (pieces.cut_at_gap(text[half:]) or len(text) - half)

"""Reading documents with spans from the files of annotation tools."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from skfort._utils import Option, checked, collector_paused
from skfort.corpus import FACTS, Document
from skfort.io._files import (
    FilePath,
    FormatError,
    allow_long_lines,
    open_text,
    suffix_of,
)
from skfort.io._members import Member, is_archive, read_exact_members
from skfort.io._spans._brat import read_brat
from skfort.io._spans._json import decode_items, read_json, tell_format
from skfort.io._spans._mend import Mender
from skfort.io._spans._records import Record, SpanFormat
from skfort.io._spans._shifts import refuse_miscount, seems_shifted
from skfort.io._spans._units import Unit
from skfort.io._stream._sentences import Fact, are_strings

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BRAT_SUFFIXES = (".ann", ".txt")
_N_SAMPLED_CHARACTERS = 2**22

Notes = dict[str, list[str]]


@collector_paused()
@checked
def read_spans(
    path: FilePath,
    format: SpanFormat | None = None,
    *,
    unit: Unit | None = None,
    domain: Fact = None,
    language: Fact = None,
    task: Fact = None,
    encoding: str = "utf-8",
) -> tuple[list[Document], list[list[tuple[int, int, Any]]]]:
    """Read documents and their entities from an annotation tool's export.

    The text is never altered. Offsets are checked against it and turned into code
    points, and white space is taken off the edges of each span. Records that are
    rejected, skipped or not annotated are left out.

    Parameters
    ----------
    path : str or path
        A JSON or JSON Lines file, which may be gzipped, a brat ``.ann`` or ``.txt``
        file, or a folder or archive of either kind.
    format : str, default=None
        One of "doccano", "prodigy", "label-studio", "spacy" and "brat". None goes by
        the content.
    unit : str, default=None
        What the file's offsets count: "code-points", "utf-16", "crlf" (code points,
        with CRLF as one), "utf-16-crlf", "graphemes" or "bytes". None means the
        tool's own unit, unless the spans show that it is another.
    domain, language, task : str or function, default=None
        A value for every document, or a function of a document's ``meta``. By
        default, the value under that key if there is one.
    encoding : str, default="utf-8"
        The encoding of the files.

    Returns
    -------
    documents : list of Document
        The texts. A record's id and other fields are in ``meta``.
    spans : list of lists of tuples
        For each document, its sorted ``(start, end, label)``. They may overlap.

    Raises
    ------
    FormatError
        If a span does not fit its text. The message names the file, the record and
        the span.

    See Also
    --------
    write_spans : Writes these formats.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "doccano.jsonl"
    >>> _ = path.write_text('{"id": 7, "text": "To Oslo", "label": [[3, 7, "LOC"]]}')
    >>> documents, spans = read_spans(path)
    >>> documents, spans, documents[0].meta
    (['To Oslo'], [[(3, 7, 'LOC')]], {'id': 7})
    """
    notes: Notes = {}
    found: list[tuple[Record, Any]] = []
    for tool, records in _read_files(path, format, encoding):
        for record in records if unit else ():
            record.unit = unit
        refuse_miscount(records)
        # doccano keeps whatever offsets a script imports, so its unit is least sure.
        mender = Mender("utf-16", 1) if tool == "doccano" else Mender("code-points", 5)
        found += zip(records, mender.mend(records), strict=True)
        for note, places in mender.notes.items():
            notes.setdefault(note, []).extend(places)
    found = _one_for_each_task(found, notes)
    if not found:
        notes["no document is annotated and accepted"] = [str(path)]
    if shifted := [r.place for r, spans in found if seems_shifted(r, spans)]:
        notes["every span cuts a word, so the text may have been edited"] = shifted
    if binary := [r.place for r, _ in found if r.meta.get("_view_id") == "ner"]:
        notes["only a yes or no was given, so other entities may be unmarked"] = binary
    for note, places in notes.items():
        others = f" (and {len(places) - 1} more)" if places[1:] else ""
        warnings.warn(f"{places[0]}{others}: {note}.", stacklevel=4)
    facts = dict(zip(FACTS, (domain, language, task), strict=True))
    return _documents([record for record, _ in found], facts), [s for _, s in found]


def _read_files(
    path: FilePath, format: SpanFormat | None, encoding: str
) -> Iterator[tuple[SpanFormat, list[Record]]]:
    members = _members(Path(path).expanduser(), format, encoding)
    if format == "brat" or (not format and any(m.suffix == ".ann" for m in members)):
        if not any(member.suffix == ".ann" for member in members):
            raise FormatError(f"{path} has no .ann file. Name brat's data folder.")
        yield "brat", read_brat(members)
        return
    members = [m for m in members if m.is_named or m.suffix in _JSON_SUFFIXES]
    if not members:
        raise FormatError(f"{path} has no .ann, .json or .jsonl file to read.")
    for member in members:
        tool, records = read_json(member.name, member.data, format)
        if tool is None and any(decode_items(member.name, member.data)):
            raise FormatError(
                f"{member.name} has no spans in a form that doccano, Prodigy, Label "
                "Studio or spaCy writes. If it is theirs, name the tool with ",
                Option("format"),
                ". Lists of tokens and tags are for ",
                Option("format", "jsonl", code="read_jsonl"),
                ".",
            )
        if tool == "doccano" and members[1:]:  # It exports a file for each annotator.
            for record in records:
                if "id" in record.meta:
                    record.task = (str(record.meta["id"]), record.text)
                    record.rank = (bool(record.marks),)
        if tool:
            yield tool, records


def _members(path: Path, format: SpanFormat | None, encoding: str) -> list[Member]:
    paths = [path]
    if format in (None, "brat") and (pair := _brat_pair(path)):
        paths = [file for file in pair if file == path or file.exists()]
    suffixes = _BRAT_SUFFIXES + _JSON_SUFFIXES
    return list(read_exact_members(paths, suffixes, encoding))


def _brat_pair(path: Path) -> list[Path]:
    if path.suffix.lower() not in _BRAT_SUFFIXES or path.is_dir():
        return []
    return [
        path if path.suffix.lower() == suffix else path.with_suffix(suffix)
        for suffix in _BRAT_SUFFIXES
    ]


def _one_for_each_task(found: list[Any], notes: Notes) -> list[Any]:
    """Keep the highest ranked annotation of each document, and the last on a tie."""
    if all(record.task is None for record, _ in found):
        return found
    best: dict[Any, Any] = {}
    disputed = {}
    for index, (record, spans) in enumerate(found):
        key = index if record.task is None else (record.task, record.text)
        rival, rival_spans = best.setdefault(key, (record, spans))
        if spans != rival_spans:
            disputed[key] = record.place
        if record.rank >= rival.rank:
            best[key] = record, spans
    if disputed:
        note = "annotations of one text differ, so the ground truth or the last is read"
        notes[note] = list(disputed.values())
    return list(best.values())


def _documents(records: list[Record], facts: dict[str, Fact]) -> list[Document]:
    documents = [Document(record.text, meta=record.meta) for record in records]
    for name, fact in facts.items():
        for document in documents:
            if fact is not None or name in document.meta:
                given = fact(document.meta) if callable(fact) else fact
                own = document.meta.pop(name, None)
                setattr(document, name, own if fact is None else given)
    return documents


def is_span_file(path: FilePath, encoding: str = "utf-8") -> bool:
    """Tell whether a path is for `read_spans`, and not for a reader of tokens."""
    file = Path(path).expanduser()
    try:
        if file.is_dir() or is_archive(file):
            members = read_exact_members(file, (".ann", *_JSON_SUFFIXES), encoding)
            return any(m.suffix == ".ann" or _holds_spans(m.data) for m in members)
        if not file.is_file():  # Looking into a pipe would use it up.
            return False
        if suffix_of(file) == ".ann" or any(map(Path.is_file, _brat_pair(file)[:1])):
            return True
        with open_text(file, encoding) as stream:
            allow_long_lines(stream.buffer)
            start = stream.read(256)
            if not start.lstrip().startswith(("{", "[")):
                return False
            start += stream.read(_N_SAMPLED_CHARACTERS)
            with suppress(FormatError):  # The lines may be part of one long value.
                lines = start.rpartition("\n")[0]
                if len(start) > _N_SAMPLED_CHARACTERS and lines.strip():
                    return _holds_spans(lines.encode())
            return _holds_spans((start + stream.read()).encode())
    except (FormatError, OSError):  # The reader that is chosen will report it.
        return False


def refuse_span_file(path: FilePath, encoding: str) -> None:
    """Send the user of a reader of tokens to `read_spans`, if the file is for that."""
    if is_span_file(path, encoding):
        raise FormatError(
            f"{path} holds spans by character offset, and not tokens with tags. Read "
            "it with read_spans, or give its texts to an EntityRecognizer."
        ) from None


def _holds_spans(data: bytes) -> bool:
    def items() -> Iterator[Any]:
        for _, item in decode_items("", data):
            tokens = item.get("tokens") if isinstance(item, dict) else None
            if isinstance(tokens, list) and tokens and are_strings(tokens):
                return
            yield item

    return tell_format(items()) is not None

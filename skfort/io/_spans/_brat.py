"""brat's standoff format: a .txt file for each document, and a .ann file beside it."""

import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from skfort.corpus import Span
from skfort.io._files import FilePath, FormatError, error_at
from skfort.io._members import Member
from skfort.io._spans._records import Mark, Record

_TEXT_BOUND = re.compile(r"T\S*\s+(\S+) +(\d+ +\d+(?: *; *\d+ +\d+)*)(?:\s(.*))?")
# Relations, events, attributes, normalisations, notes and equivalences.
_OTHER_LINE = re.compile(r"(?:[REAMN#]\S*\d\S*|\*|#\S*)\s")
# A quote cannot hold a tab, or anything that Python takes for the end of a line.
_FRAGMENT = re.compile(r"\S(?:[^\t-\r\x1c-\x1e\x85\u2028\u2029]*\S)?")
_SAFE_NAME = re.compile(r"(?:(?!__MACOSX)\w[\w -]{0,59}/){0,8}(?!__MACOSX)\w[\w .-]*")
_SETTINGS = """[entities]
{}
[relations]
<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>
[events]
[attributes]
"""
_LONGEST_NAME = 200  # In bytes, which leaves room for a number and a suffix.


def read_brat(members: Iterable[Member]) -> list[Record]:
    """Return a record for each .ann file. A text without one is not annotated."""
    files = {(_folder_of(m), m.stem, m.suffix): m for m in members}
    records = []
    for (folder, stem, suffix), member in files.items():
        if suffix != ".ann":
            continue
        if (source := files.get((folder, stem, ".txt"))) is None:
            raise FormatError(
                f"{member.name} has no text. Put {Path(stem).name}.txt beside it."
            )
        text, marks = source.data.decode(), _read_marks(member)
        if text.startswith("\ufeff") and _leaves_out_bom(text, marks):
            marks = [_shifted(mark) for mark in marks]
        records.append(Record(member.name, text, marks, {"id": stem}))
    return sorted(records, key=lambda record: _in_counting_order(record.meta["id"]))


def _folder_of(member: Member) -> Path:
    return Path(member.name).parent


def _in_counting_order(name: str) -> list[Any]:
    parts = re.split(r"(\d+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _read_marks(member: Member) -> list[Mark]:
    marks: list[Mark] = []
    lines = member.data.removeprefix("\ufeff".encode()).splitlines()
    for number, line in enumerate(map(bytes.decode, lines), 1):
        if match := _TEXT_BOUND.fullmatch(line.lstrip()):
            label, offsets, quote = match.groups()
            ends = [*map(int, offsets.replace(";", " ").split())]
            pairs = tuple(zip(ends[::2], ends[1::2], strict=True))
            quote = quote if quote and quote.strip() else None
            start, end = min(ends[::2]), max(ends[1::2])
            marks.append(Mark(start, end, label, quote, pairs if pairs[1:] else ()))
        elif line.strip() and not _OTHER_LINE.match(line.lstrip()):
            last = marks[-1] if marks else None
            if not last or len(last.quote or "") >= last.end - last.start:
                raise error_at(
                    member.name,
                    number,
                    f"{line!r:.60} is not an annotation, such as "
                    "'T1\\tLOC 9 13\\tOslo'. Correct it or remove it.",
                )
            # Converters often leave a line break in a quote.
            marks[-1] = last._replace(quote=f"{last.quote or ''}\n{line}")
    return marks


def _leaves_out_bom(text: str, marks: list[Mark]) -> bool:
    """Tell whether the offsets start after a byte order mark, which brat counts."""
    quoted = (mark for mark in marks if mark.quote and not mark.fragments)
    first = min(quoted, key=lambda mark: mark.start, default=None)
    if first is None:
        return False
    start, end, _, quote, _ = first
    return text[start:end] != quote and quote in (
        text[start + 1 : end + 1],
        text.replace("\r\n", "\n")[start + 1 : end + 1],
    )


def _shifted(mark: Mark) -> Mark:
    fragments = tuple((start + 1, end + 1) for start, end in mark.fragments)
    return mark._replace(start=mark.start + 1, end=mark.end + 1, fragments=fragments)


def write_brat(
    path: FilePath, documents: Sequence[str], spans: Sequence[list[Span]]
) -> None:
    """Write a new folder, which appears only once it is whole."""
    target = Path(path).expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(
            f"{path} already exists, and may hold annotations. Name a new folder."
        )
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written: its folder is missing.")
    labels = sorted({str(span.label) for row in spans for span in row})
    if spaced := [label for label in labels if label.split() != [label]]:
        raise ValueError(f"brat's labels cannot have spaces. Rename {spaced}.")
    draft = target.with_name(f".{uuid4().hex}.tmp")
    draft.mkdir()
    try:
        for index, name in enumerate(_file_names(documents)):
            try:
                text = documents[index].encode()
            except UnicodeEncodeError as error:
                raise ValueError(
                    f"Document {index} has half a surrogate pair at {error.start}, "
                    "which brat's UTF-8 cannot hold. Choose another format."
                ) from None
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / f"{name}.txt").write_bytes(text)
            (draft / f"{name}.ann").write_bytes("".join(_lines(spans[index])).encode())
        settings = _SETTINGS.format("\n".join(labels))
        (draft / "annotation.conf").write_bytes(settings.encode())
        if target.exists():
            shutil.copymode(target, draft)
            target.rmdir()
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _file_names(documents: Sequence[str]) -> Iterator[str]:
    """Yield a different name for each document, which stays inside the folder."""
    taken: set[str] = set()
    for number, document in enumerate(documents, 1):
        name = str(getattr(document, "meta", {}).get("id", number))
        if not _SAFE_NAME.fullmatch(name):
            name = re.sub(r"[^\w-]+|__MACOSX", "_", name).strip("_")
        name = name.encode()[:_LONGEST_NAME].decode(errors="ignore").rstrip("/")
        name = name or str(number)
        # Some file systems ignore letter case, and how accents are composed.
        while (key := unicodedata.normalize("NFD", name.casefold())) in taken:
            name = f"{name}-{number}"
        taken.add(key)
        yield name


def _lines(spans: list[Span]) -> Iterator[str]:
    for number, span in enumerate(spans, 1):
        parts = list(_FRAGMENT.finditer(span.text or ""))
        offsets = ";".join(
            f"{span.start + part.start()} {span.start + part.end()}" for part in parts
        )
        quote = " ".join(part[0] for part in parts)
        yield f"T{number}\t{span.label} {offsets}\t{quote}\n"
        if span.confidence is not None:
            note = f"confidence {span.confidence:.4f}"
            yield f"#{number}\tAnnotatorNotes T{number}\t{note}\n"

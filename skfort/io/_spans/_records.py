"""A document and its spans as a tool wrote them, before the offsets are checked."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

SpanFormat = Literal["doccano", "prodigy", "label-studio", "spacy", "brat"]


class Mark(NamedTuple):
    """A span in the file's own units."""

    start: int
    end: int
    label: Any
    quote: str | None = None  # What the file says that it covers.
    fragments: tuple[tuple[int, int], ...] = ()  # Only if there are several.


@dataclass(slots=True)
class Record:
    """One annotation of one document."""

    place: str  # The file and the line or record, for errors.
    text: str
    marks: list[Mark]
    meta: dict[str, Any]
    unit: str | None = None  # How its offsets count, if that is stated.
    task: Any = None  # What the annotations of one document share.
    rank: tuple[Any, ...] = ()  # Of these annotations, the highest is read.


def text_at(record: Mapping[str, Any], key: str) -> str:
    """Return a record's text."""
    text = record.get(key)
    if not isinstance(text, str):
        raise ValueError(
            f"there is no text under {key!r}. The record's keys are {list(record)}. "
            "Give it its text, or remove it."
        )
    return text


def list_at(record: Mapping[str, Any], key: str) -> list[Any]:
    """Return the list under a key, which is empty if there is none."""
    items = record.get(key)
    if items is not None and not isinstance(items, list):
        raise ValueError(f"{key!r} must be a list, but is {items!r:.50}.")
    return items or []


def objects_at(record: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """Return the list of objects under a key."""
    items = list_at(record, key)
    for item in items:
        if not isinstance(item, dict):
            raise ValueError(f"{key!r} must list objects, but has {item!r:.50}.")
    return items


def as_mark(span: Any) -> Mark:
    """Read ``[start, end, label]``, or an object with these fields."""
    if type(span) is list and len(span) == 3:
        start, end, label = span
        is_named = type(label) is str and (label := label.strip())
        if type(start) is type(end) is int and is_named:
            # This is twice as fast as calling the class.
            return tuple.__new__(Mark, (start, end, label, None, ()))
    start = end = label = quote = None
    if type(span) is list and len(span) >= 3:
        start, end, label = span[:3]
    elif type(span) is dict:
        start = span.get("start", span.get("start_offset"))
        end = span.get("end", span.get("end_offset"))
        label, quote = span.get("label"), span.get("text")
    if type(label) is str:
        label = label.strip()
    if type(start) is not int or type(end) is not int:
        start, end = _whole(start), _whole(end)
    if start is None or end is None or type(label) not in (str, int) or label == "":
        raise ValueError(
            f"{span!r:.80} is not a span, which has a whole number for its start and "
            "its end, and a label. Correct it or remove it."
        )
    return tuple.__new__(
        Mark, (start, end, label, quote if type(quote) is str else None, ())
    )


def _whole(value: Any) -> int | None:
    """Read an offset that a table has turned into 3.0 or "3"."""
    digits = str(value).removesuffix(".0")
    return int(digits) if digits.isdecimal() else None


def other_fields(record: Mapping[str, Any], used: Collection[str]) -> dict[str, Any]:
    """Return the fields that were not used, and those under ``"meta"``."""
    meta = dict(record)
    for key in used:
        meta.pop(key, None)
    if isinstance(meta.get("meta"), dict):
        meta.update(meta.pop("meta"))
    return meta

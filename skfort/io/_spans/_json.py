"""Reading the JSON and JSON Lines of annotation tools, and telling whose it is."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import tee
from typing import Any

import orjson

from skfort._utils import Option
from skfort.io._files import FormatError, error_at
from skfort.io._huge_integers import may_hold_huge_integer
from skfort.io._spans import _label_studio as label_studio
from skfort.io._spans import _tools as tools
from skfort.io._spans._records import Record, SpanFormat

_DOCCANO_ONLY = ("cats", "Comments", "relations")


def decode_items(name: str, data: bytes) -> Iterator[tuple[str, Any]]:
    """Yield the place and value of each line, or of each record of a JSON list."""
    data = data.removeprefix(codecs.BOM_UTF8)
    lines = ((n, line) for n, line in enumerate(data.splitlines(), 1) if line.strip())
    loads = _careful_loads if may_hold_huge_integer(data) else _loads
    for index, (number, line) in enumerate(lines):
        try:
            value = loads(line)
        except (ValueError, RecursionError) as error:
            if index:
                raise _not_json(name, number - 1, error) from None
            try:
                value = loads(data)
            except (ValueError, RecursionError) as error:
                raise _not_json(name, 0, error) from None
            yield from _unpack(name, value)
            return
        if (isinstance(value, dict) and not _is_wrapper(value)) or tools.is_pair(value):
            yield f"{name}, line {number}", value
        else:
            yield from _unpack(f"{name}, line {number}" if index else name, value)


def _loads(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except ValueError:
        return _exact_loads(data)


def _careful_loads(data: bytes) -> Any:
    return _exact_loads(data) if may_hold_huge_integer(data) else _loads(data)


def _exact_loads(data: bytes) -> Any:
    """Also read NaN, half a surrogate pair and integers of any size."""
    return json.loads(data.decode())


def _not_json(name: str, lines_before: int, error: Exception) -> FormatError:
    return error_at(
        name,
        lines_before + getattr(error, "lineno", 1),
        f"this is not JSON ({getattr(error, 'msg', error)}). Export the annotations "
        "again, as JSON or JSONL.",
    )


def _is_wrapper(value: Any) -> bool:
    """Tell whether spaCy's pairs are listed under "annotations", beside the classes."""
    return (
        isinstance(value, dict)
        and "classes" in value
        and value.keys() == {"classes", "annotations"}
    )


def _unpack(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    value = value["annotations"] if _is_wrapper(value) else value
    is_many = isinstance(value, list) and not tools.is_pair(value)
    for number, item in enumerate(value if is_many else [value], 1):
        if item is not None:
            yield f"{name}, record {number}", item


def tell_format(items: Iterable[Any]) -> SpanFormat | None:
    """Return the tool whose records these are, by the first that has a span."""
    likely = None
    for item in items:
        tool, is_sure = _tool_of(item)
        if is_sure:
            return tool
        likely = likely or tool
    return likely


def _tool_of(item: Any) -> tuple[SpanFormat | None, bool]:
    if tools.is_pair(item):
        return ("spacy", True) if "entities" in item[1] else (None, False)
    if not isinstance(item, dict):
        return None, False
    if isinstance(item.get("data"), dict):
        is_task = any(key in item for key in label_studio.ANNOTATION_KEYS)
        if is_task or "text" not in item:
            return "label-studio" if is_task else None, is_task
    if any(map(label_studio.holds_regions, item.values())):
        return "label-studio", True
    if "annotation_id" in item and "lead_time" in item:
        return "label-studio", False
    if "text" not in item and "data" not in item:
        return None, False
    if isinstance(item.get("spans"), list):
        return "prodigy", bool(item["spans"])
    if key := tools.doccano_key(item):
        is_plain = key == "entities" and not any(k in item for k in _DOCCANO_ONLY)
        first = item[key][0] if item[key] else ()
        if isinstance(first, dict):
            if "start_offset" in first:
                return "doccano", True
            return ("spacy", True) if key == "entities" else (None, False)
        return "spacy" if is_plain else "doccano", bool(first)
    return None, bool(item.get("label") or item.get("labels"))  # These are classes.


def read_json(
    name: str, data: bytes, format: SpanFormat | None
) -> tuple[SpanFormat | None, list[Record]]:
    """Return a file's format, and the records that are annotated and not rejected."""
    items = decode_items(name, data)
    if format is None:
        items, first = tee(items)
        format = tell_format(item for _, item in first)
        del first  # Or every item would be kept for it.
    if format is None:
        return None, []
    tasks = label_studio.TaskReader()
    readers: dict[str, Callable[[Any, str], Iterator[Record]]] = {
        "doccano": tools.read_doccano,
        "prodigy": tools.read_prodigy,
        "spacy": tools.read_spacy,
        "label-studio": tasks,
    }
    read, place = readers[format], name
    records: list[Record] = []
    try:
        for place, item in items:
            if format != "spacy" and not isinstance(item, dict):
                raise ValueError(f"{item!r:.50} is not a JSON object.")
            n_before = len(records)
            records.extend(read(item, place))
            if len(records) == n_before:
                _refuse_another_tool(item, format)
        for record, fields, key in tasks.finish():
            place = record.place
            label_studio.fill_text(record, fields, key)
    except FormatError:
        raise
    except ValueError as error:
        raise FormatError(f"{place}: ", *error.args) from None
    return format, records


def _refuse_another_tool(item: Any, format: SpanFormat) -> None:
    """Refuse to take a record for unannotated when it has another tool's spans."""
    tool, is_sure = _tool_of(item)
    if is_sure and tool not in (format, None):
        raise ValueError(
            f"the file is read as {format}, but this record is in ",
            Option("format", tool),
            ". Keep each tool's records in a file of their own.",
        )

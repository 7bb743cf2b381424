"""Label Studio's tasks: its JSON and JSON-MIN exports, and predictions to import."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from skfort.corpus import Span
from skfort.io._spans._records import (
    Mark,
    Record,
    as_mark,
    list_at,
    objects_at,
    other_fields,
    text_at,
)
from skfort.io._spans._tools import spread

ANNOTATION_KEYS = ("annotations", "completions", "predictions")
# What JSON-MIN says about an annotation, beside the task's own data.
_ABOUT = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time")


def holds_regions(value: Any) -> bool:
    """Tell whether a field of JSON-MIN lists spans."""
    return type(value) is list and any(
        type(region) is dict and "start" in region and "labels" in region
        for region in value
    )


class TaskReader:
    """Reads one file's tasks, which do not say which of their fields is the text."""

    def __init__(self) -> None:
        self._tasks: list[tuple[Record, dict[str, Any]]] = []
        self._votes: Counter[str] = Counter()

    def __call__(self, item: dict[str, Any], place: str) -> Iterator[Record]:
        """Yield a task's annotations, whose texts `finish` fills in."""
        is_full = isinstance(item.get("data"), dict)
        data, annotations = _read_full(item) if is_full else _read_minimal(item)
        task = (item["id"] if "id" in item and not is_full else place,)
        for values, rank in annotations:
            marks = [mark for value in values for mark in _marks(value)]
            if quote := next((mark.quote for mark in marks if mark.quote), None):
                self._votes.update(
                    key
                    for key, value in data.items()
                    if isinstance(value, str) and _quotes(value, quote, marks)
                )
            record = Record(place, "", marks, {}, task=str(task), rank=rank)
            self._tasks.append((record, data))
            yield record

    def finish(self) -> Iterator[tuple[Record, dict[str, Any], str]]:
        """Yield each record with its task's data and the key of its text."""
        for record, data in self._tasks:
            sizes = {k: len(v) for k, v in data.items() if isinstance(v, str)}
            key = max(
                sizes,
                key=lambda k: (self._votes[k], k == "text", k not in _ABOUT, sizes[k]),
                default="text",
            )
            yield record, data, key


def fill_text(record: Record, data: dict[str, Any], key: str) -> None:
    """Give a record its text, and the task's other fields."""
    record.text, record.meta = text_at(data, key), other_fields(data, (key,))


def _quotes(value: str, quote: str, marks: list[Mark]) -> bool:
    """Tell whether a field has a quote, and is about long enough for the spans."""
    return quote in value and 2 * len(value) >= max(mark.end for mark in marks)


Annotations = list[tuple[list[dict[str, Any]], tuple[Any, ...]]]


def _read_full(item: dict[str, Any]) -> tuple[dict[str, Any], Annotations]:
    # An export always has a key for annotations, so its predictions are never read.
    key = next((key for key in ANNOTATION_KEYS if key in item), "annotations")
    annotations: Annotations = []
    for annotation in objects_at(item, key):
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            continue
        results = [
            result
            for result in objects_at(annotation, "result")
            if isinstance(result.get("value"), dict) and "start" in result["value"]
            if "labels" in result["value"] or result.get("type") == "hypertextlabels"
        ]
        if len(names := {str(result.get("to_name")) for result in results}) > 1:
            raise ValueError(
                f"the spans are in several texts, {sorted(names)}. Export only one."
            )
        rank = (bool(annotation.get("ground_truth")), _time_of(annotation))
        annotations.append(([result["value"] for result in results], rank))
    data = item["data"]
    return ({"id": item["id"]} | data if "id" in item else data), annotations


def _read_minimal(item: dict[str, Any]) -> tuple[dict[str, Any], Annotations]:
    keys = [key for key, value in item.items() if holds_regions(value)]
    data = {key: value for key, value in item.items() if key not in keys}
    if item.get("was_cancelled") or not (keys or any(map(item.get, _ABOUT[:2]))):
        return data, []
    values = [value for key in keys for value in objects_at(item, key)]
    return data, [(values, (False, _time_of(item)))]


def _time_of(annotation: dict[str, Any]) -> str:
    return str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _marks(value: dict[str, Any]) -> list[Mark]:
    if "startOffset" in value:
        raise ValueError(
            "the spans are in HTML or in paragraphs, and not at offsets in a plain "
            "text. Annotate with the Text tag."
        )
    return [as_mark(value | {"label": x}) for x in list_at(value, "labels") or [None]]


def write_task(text: str, spans: list[Span], meta: dict[str, Any]) -> Any:
    """Return a task with one prediction, under the names of the NER template."""
    results = [
        {
            "id": f"span{index}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {
                "start": span.start,
                "end": span.end,
                "text": span.text,
                "labels": [str(span.label)],
            },
        }
        | ({} if span.confidence is None else {"score": span.confidence})
        for index, span in enumerate(spans)
    ]
    prediction: dict[str, Any] = {"model_version": "skfort", "result": results}
    if scores := [span.confidence for span in spans if span.confidence is not None]:
        prediction["score"] = fmean(scores)
    return {"data": {"text": text, **spread(meta)}, "predictions": [prediction]}

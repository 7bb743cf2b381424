"""The JSON records of doccano, Prodigy and spaCy, read and written."""

from collections.abc import Iterator
from typing import Any

from skfort.corpus import Span
from skfort.io._spans._mend import count_word_edges
from skfort.io._spans._records import (
    Mark,
    Record,
    as_mark,
    list_at,
    other_fields,
    text_at,
)
from skfort.io._spans._units import Ruler, counts_alike

# Each release and kind of project has its own key for the spans.
DOCCANO_KEYS = ("entities", "label", "labels", "annotations")
_UNIT_KEY = "offset_unit"
# Fields with these names would be taken for part of a format.
RESERVED = frozenset(
    (*DOCCANO_KEYS, _UNIT_KEY, "text", "data", "meta", "relations", "spans", "tokens")
) | {"answer", "completions", "predictions", "annotation_id", "_input_hash"}


def doccano_key(item: dict[str, Any]) -> str | None:
    """Return the key of the spans, as a record may also have classes."""
    empty = None
    for key in DOCCANO_KEYS:
        if type(value := item.get(key)) is list:
            if value and type(value[0]) in (list, dict):
                return key
            if not (value or empty):
                empty = key
    return empty


def read_doccano(item: dict[str, Any], place: str) -> Iterator[Record]:
    text_key = "data" if "data" in item and "text" not in item else "text"
    text = text_at(item, text_key)
    key = doccano_key(item) or next((k for k in DOCCANO_KEYS if item.get(k)), None)
    if key is not None:
        marks = [*map(as_mark, list_at(item, key))]
        meta = other_fields(item, (text_key, key, "relations", _UNIT_KEY))
        unit = "utf-16" if item.get(_UNIT_KEY) == "utf-16" else None
        yield Record(place, text, marks, meta, unit)


def write_doccano(text: str, spans: list[Span], meta: dict[str, Any]) -> Any:
    labels = [list(span[:3]) for span in spans]
    item = {"text": text, "label": labels, **spread(meta)}
    if spans and not counts_alike(text):
        ruler = Ruler(text, "utf-16")
        for label in labels:
            label[:2] = map(ruler.to_units, label[:2])
        if any(count_word_edges(text, *span[:2]) < 2 for span in spans):
            item[_UNIT_KEY] = "utf-16"  # Or it could be taken for a shift.
    return item


def spread(meta: dict[str, Any]) -> dict[str, Any]:
    """Return fields to stand beside the text, with any that clash under "meta"."""
    if RESERVED.isdisjoint(meta):
        return meta
    fields = {key: value for key, value in meta.items() if key not in RESERVED}
    return fields | {"meta": {key: meta[key] for key in meta if key in RESERVED}}


def read_prodigy(item: dict[str, Any], place: str) -> Iterator[Record]:
    answer = item.get("answer", "accept" if "spans" in item else "ignore")
    if not _is_accepted(answer):
        return
    marks = []
    for span in list_at(item, "spans"):
        if type(span) is not dict:
            marks.append(as_mark(span))
        elif "answer" not in span or _is_accepted(span["answer"]):
            marks.append(_quote_tokens(as_mark(span), span, item.get("tokens")))
    meta = other_fields(item, ("text", "spans", "tokens", "answer", "relations"))
    yield Record(place, text_at(item, "text"), marks, meta)


def _is_accepted(answer: Any) -> bool:
    verdict = str(answer).strip().lower()
    if verdict not in ("accept", "reject", "ignore", "none"):
        raise ValueError(
            f"the answer is {answer!r:.50}. Make it 'accept', 'reject' or 'ignore'."
        )
    return verdict == "accept"


def _quote_tokens(mark: Mark, span: dict[str, Any], tokens: Any) -> Mark:
    """Give a span without its text the text of its tokens, if it has whole ones."""
    if mark.quote is not None:
        return mark
    try:
        covered = tokens[span["token_start"] : span["token_end"] + 1]
        width = covered[-1]["end"] - covered[0]["start"]
        is_inside = covered[0]["start"] <= mark.start < mark.end <= covered[-1]["end"]
        is_part = is_inside and mark.end - mark.start < width
        if is_part or "tokenizer_id" in covered[0]:  # Word pieces are respelt.
            return mark
        return Mark(*mark[:3], " ".join([token["text"] for token in covered]))
    except (LookupError, TypeError):
        return mark


def write_prodigy(text: str, spans: list[Span], meta: dict[str, Any]) -> Any:
    # Prodigy skips a task whose hash it has seen, so that must not outlive the spans.
    own = {k: v for k, v in meta.items() if str(k)[:1] == "_" and k != "_task_hash"}
    shown = {key: value for key, value in meta.items() if str(key)[:1] != "_"}
    marks = [
        {"start": span.start, "end": span.end, "label": span.label, "text": span.text}
        | ({} if span.confidence is None else {"score": span.confidence})
        for span in spans
    ]
    return {"text": text, "spans": marks, **({"meta": shown} if shown else {}), **own}


def read_spacy(item: Any, place: str) -> Iterator[Record]:
    if is_pair(item):
        text, item = item
    elif isinstance(item, dict):
        text = text_at(item, "text")
    else:
        raise ValueError(f'{item!r:.50} is not [text, {{"entities": [...]}}].')
    if item.get("entities") is not None:
        marks = [*map(as_mark, list_at(item, "entities"))]
        yield Record(place, text, marks, other_fields(item, ("text", "entities")))


def is_pair(item: Any) -> bool:
    """Tell whether a value is a text with an object of annotations."""
    is_two = type(item) is list and len(item) == 2
    return is_two and type(item[0]) is str and type(item[1]) is dict


def write_spacy(text: str, spans: list[Span], meta: dict[str, Any]) -> Any:
    return [text, {"entities": [list(span[:3]) for span in spans]}]

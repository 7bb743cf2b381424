"""Tags and spans in one form, and how predicted ones differ from the gold ones."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from skfort._utils import materialize, sample_kind
from skfort.corpus import (
    Labels,
    check_aligned,
    check_documents,
    check_sentences,
    check_spans,
    find_spans,
    flatten,
    offsets_of,
    span_style,
    unflatten,
)


class Marking(NamedTuple):
    """A label on some tokens of a sentence, or on some characters of a document."""

    start: int
    end: int
    label: Any
    confidence: float | None = None


class Difference(NamedTuple):
    """A gold mark and the predicted one in its place. Either may be None."""

    kind: str  # "right", "type", "boundary", "missed" or "spurious".
    gold: Marking | None
    predicted: Marking | None


def read_samples(X: Any) -> list[Any]:
    """Return documents as strings, or sentences as lists of tokens."""
    X = materialize(X)
    is_raw = sample_kind(X) == "documents" or (
        "text" in getattr(X, "columns", ()) and sample_kind(X) != "sentences"
    )
    return list(check_documents(X) if is_raw else check_sentences(X))


def text_of(sample: Any, start: int, end: int) -> str:
    """Return some characters of a document, or some tokens of a sentence."""
    part = sample[start:end]
    return part if isinstance(part, str) else " ".join(map(str, part))


def read_marks(
    samples: list[Any], *sides: Any
) -> tuple[list[list[list[Marking]]], bool]:
    """Return each side's marks by sample, and whether they are spans or plain tags.

    With two sides, the first is the gold one. Where its tags are unknown, nothing is
    marked on either.
    """
    sides = tuple(list(materialize(side)) for side in sides)
    is_raw = bool(samples) and isinstance(samples[0], str)
    offsets, like = offsets_of(samples), ()
    read: list[Any] = []
    for side in sides:
        if is_raw or _holds_spans(side, offsets):
            read.append(_given_spans(samples, side))
        else:
            read.append(Labels.from_tags(check_aligned(side, offsets), like=like))
            like = like or read[-1].tags
    styles = [span_style(own) if isinstance(own, Labels) else "given" for own in read]
    has_spans = any(styles)
    marks = [
        _marks_of(own, has_spans, "types" in styles) if isinstance(own, Labels) else own
        for own in read
    ]
    if len(read) == 2 and isinstance(read[0], Labels) and not read[0].known.all():
        known = unflatten(read[0].known, offsets)
        rows = [*map(_judged, *marks, known, repeat(int(has_spans)))]
        marks = [[row[side] for row in rows] for side in (0, 1)]
    return marks, has_spans


def _judged(
    gold: list[Marking], predicted: list[Marking], known: np.ndarray, reach: int
) -> tuple[list[Marking], list[Marking]]:
    """Drop the marks that unknown tags leave open. A span may go on in such a tag."""
    is_sure, is_gold, whole = known.copy(), np.zeros_like(known), []
    for mark in gold:
        if known[max(0, mark.start - reach) : mark.end + reach].all():
            whole.append(mark)
            is_gold[mark.start : mark.end] = True
        else:
            is_sure[mark.start : mark.end] = False
    return whole, [
        mark
        for mark in predicted
        if is_sure[mark.start : mark.end].all() or is_gold[mark.start : mark.end].any()
    ]


def _holds_spans(side: list[Any], offsets: np.ndarray) -> bool:
    items = flatten(side)
    if items and isinstance(items[0], tuple) and isinstance(items[0][0], str):
        raise ValueError(
            f"The tag {items[0]!r:.60} has several columns. Give one at a time, as in "
            "[[tag[0] for tag in tags] for tags in y]."
        )
    return isinstance(items[0], tuple | list) if items else bool(offsets[-1])


def _given_spans(samples: list[Any], side: list[Any]) -> list[list[Marking]]:
    texts = [s if isinstance(s, str) else "x" * len(s) for s in samples]
    checked = check_spans([[_without_text(s) for s in row] for row in side], texts)
    marks = []
    for given, row in zip(side, checked, strict=True):
        sure = {tuple(s[:3]): s.confidence for s in given if hasattr(s, "confidence")}
        marks.append([Marking(*span, sure.get(tuple(span))) for span in row])
    return marks


def _without_text(span: Any) -> Any:
    return span[:3] if isinstance(span, tuple) else span


def _marks_of(
    labels: Labels, has_spans: bool, plain_types: bool
) -> list[list[Marking]]:
    if has_spans:
        starts, stops, types, names = find_spans(labels, plain_types=plain_types)
        own = [names[number] for number in types]
    else:
        starts = np.flatnonzero(labels.known)
        stops, own = starts + 1, labels.flat[starts].tolist()
    shifts = labels.offsets[labels.offsets.searchsorted(starts, "right") - 1]
    marks = [*map(Marking, (starts - shifts).tolist(), (stops - shifts).tolist(), own)]
    return unflatten(marks, starts.searchsorted(labels.offsets)).tolist()


def compare(gold: list[Marking], predicted: list[Marking]) -> Iterator[Difference]:
    """Pair the marks of one sample, each once, and the closest matches first."""
    for kind, size in (("right", 3), ("type", 2)):
        waiting: dict[Any, list[Marking]] = {}
        for mark in predicted:
            waiting.setdefault(mark[:size], []).append(mark)
        left = []
        for mark in gold:
            if same := waiting.get(mark[:size]):
                yield Difference(kind, mark, same.pop())
            else:
                left.append(mark)
        gold, predicted = left, flatten(waiting.values())
    unpaired = dict.fromkeys(gold), dict.fromkeys(predicted)
    for pair in sorted(_overlapping(gold, predicted), key=_likeness, reverse=True):
        if pair[0] in unpaired[0] and pair[1] in unpaired[1]:
            del unpaired[0][pair[0]], unpaired[1][pair[1]]
            yield Difference("boundary", *pair)
    yield from (Difference("missed", mark, None) for mark in unpaired[0])
    yield from (Difference("spurious", None, mark) for mark in unpaired[1])


def _overlapping(
    gold: list[Marking], predicted: list[Marking]
) -> Iterator[tuple[Marking, Marking]]:
    waiting = sorted(predicted, key=lambda mark: -mark.start)
    near: list[Marking] = []
    for mark in sorted(gold, key=lambda mark: mark.start):
        while waiting and waiting[-1].start < mark.end:
            near.append(waiting.pop())
        near = [other for other in near if other.end > mark.start]
        yield from ((mark, other) for other in near if other.start < mark.end)


def _likeness(pair: tuple[Marking, Marking]) -> tuple[bool, float]:
    """Rank by whether the labels agree, and then by the share that overlaps."""
    one, other = pair
    first, second, third, last = sorted([*one[:2], *other[:2]])
    return one.label == other.label, (third - second) / (last - first)

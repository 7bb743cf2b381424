"""Overlapping spans as layers of flat ones, and the way back.

The first layer has the outermost spans. Each further layer starts with the spans that
no layer has yet, and is filled up with all the others that fit. So every layer is a
plausible annotation of the whole text, and its tagger learns from most of the spans.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

TokenSpan = tuple[Any, ...]  # It starts with its first token, its stop and its type.

MAX_LAYERS = 12


def _fitting(spans: Iterable[TokenSpan]) -> list[TokenSpan]:
    """Take each span in turn, unless it overlaps one that is taken."""
    taken: set[int] = set()
    layer = []
    for span in spans:
        if taken.isdisjoint(tokens := range(span[0], span[1])):
            taken.update(tokens)
            layer.append(span)
    return layer


def make_layers(spans: Iterable[TokenSpan], is_flat: bool) -> list[list[TokenSpan]]:
    """Return flat layers that between them hold every span.

    Spans that are flat in the text get one layer, even if some share a token.
    """
    ordered = sorted(set(spans), key=lambda span: (span[0] - span[1], *span))
    layers = [_fitting(ordered)]
    placed = set(layers[0])
    while not is_flat and (missing := [s for s in ordered if s not in placed]):
        if len(layers) == MAX_LAYERS:
            raise ValueError(
                f"The spans overlap more than {MAX_LAYERS} deep. If they are several "
                "annotators' work, keep one annotation of each document."
            )
        layers.append(_fitting(missing + ordered))
        placed.update(layers[-1])
    return layers


def _overlap(one: TokenSpan, other: TokenSpan) -> str:
    """Name the way in which two overlapping spans lie."""
    if one[:2] == other[:2]:
        return "same"
    return "nested" if (one[0] - other[0]) * (one[1] - other[1]) <= 0 else "crossing"


def kinds_of_overlap(spans: Iterable[TokenSpan]) -> list[str]:
    """Return the ways in which any of `spans` overlap."""
    kinds: set[str] = set()
    open_spans: list[TokenSpan] = []
    for span in sorted(set(spans)):
        open_spans = [other for other in open_spans if other[1] > span[0]]
        kinds |= {_overlap(span, other) for other in open_spans}
        open_spans.append(span)
    return sorted(kinds)


def merge_layers(spans: Iterable[TokenSpan], kinds: list[str]) -> list[TokenSpan]:
    """Keep spans, surest first, that overlap only in the ways that training showed.

    The last item of a span is its confidence.
    """
    covering: dict[int, list[TokenSpan]] = defaultdict(list)
    kept = []
    for span in sorted(spans, key=lambda span: -span[-1]):
        tokens = range(span[0], span[1])
        if all(
            other[:3] != span[:3] and _overlap(span, other) in kinds
            for token in tokens
            for other in covering[token]
        ):
            kept.append(span)
            for token in tokens:
                covering[token].append(span)
    return sorted(kept, key=lambda span: (span[0], -span[1]))

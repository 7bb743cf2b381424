"""Sources that are taken at their word, because no tagger could learn what they know.

Such are a pattern for a type that the training text or its gold tags lack, and a list
that is right on the gold sentences, but fires too seldom there to show a gain.
"""

import warnings
from collections import Counter
from typing import Any

import numpy as np

from skfort._utils import InputWarning
from skfort.corpus import Labels, Spans, find_spans, offsets_of, span_positions
from skfort.inference import decode
from skfort.taggers import ScoredChains
from skfort.weak._inventory import TagInventory
from skfort.weak._text import TrainingText, annotations_of

Trusted = tuple[tuple[str, str], ...]  # A source's name, and a type without case.

_LEAST_PRECISION = 0.8
_MARGIN = 12.0  # By which a trusted tag beats the others, whatever the transitions.


def choose_trusted(
    sources: list[tuple[str, Any]],
    text: TrainingText,
    tags: TagInventory,
    has_gold: bool,
    is_pooled: bool,
) -> Trusted:
    """Return the types for which each source is to be taken at its word.

    Pooling replaces this if it showed a gain, but not if it was kept for a new type.
    """
    gold = np.full(len(text.weights), "", object)
    if text.labels.known.any():
        gold = _types_by_token(_spans(text.labels, tags.scheme), len(gold))
    marks, kinds = {}, []
    for name, source in sources:
        spans = _spans_by(name, text.sentences)
        marks[name] = _types_by_token(spans, len(gold))
        names = [*spans.type_names, *getattr(source, "types_", ())]
        kinds += [(name, kind) for kind in sorted({*map(str.casefold, names)})]
    n_sources, gold_types = Counter(kind for _, kind in kinds), set(gold)
    marked_types, trusted = set().union(*marks.values()), []
    is_pooled &= marked_types <= gold_types | {""} or not has_gold
    for name, kind in kinds:
        truths = gold[(marks[name] == kind) & text.labels.known]
        if kind in gold_types:
            is_precise = (truths == kind).sum() >= _LEAST_PRECISION * len(truths)
            is_trusted = is_precise and not is_pooled
        elif is_trusted := 2 * (truths != "").sum() <= len(truths) + 1:
            is_left_out = n_sources[kind] == 1 and (has_gold or len(truths) > 0)
            is_trusted = is_left_out or kind not in marked_types
        else:
            usual = Counter(truths[truths != ""]).most_common(1)[0][0]
            message = (
                f"The source {name!r} gives the type {kind.upper()!r}, which no gold "
                f"tag has, to words whose gold type is {usual.upper()!r}. If these "
                "mean the same, give the source the type of the gold tags."
            )
            warnings.warn(InputWarning(message), stacklevel=4)
        if is_trusted:
            trusted.append((name, kind))
    return tuple(trusted)


def favour_trusted(
    chains: ScoredChains, sentences: list[Any], trusted: Trusted
) -> ScoredChains:
    """Make each trusted mark a span, unless it is part of a longer one."""
    tags, scores = TagInventory(chains.classes, chains.scheme), chains.scores
    for name in dict(trusted) if len(scores) else ():
        best = Labels([*tags.classes], decode(*chains[:3]), chains.offsets)
        found, spans = _spans(best, tags.scheme), _spans_by(name, sentences)
        lengths = np.zeros(len(scores), int)
        sizes = found.stops - found.starts
        lengths[span_positions(found.starts, found.stops)] = np.repeat(sizes, sizes)
        names = np.array([*map(str.casefold, spans.type_names)], object)[spans.types]
        is_kept = np.array([(name, kind) in trusted for kind in names], bool)
        around = np.minimum(lengths[spans.starts], lengths[spans.stops - 1])
        is_kept &= around <= spans.stops - spans.starts
        starts, stops, types = (part[is_kept] for part in spans[:3])
        kept = Spans(starts, stops, types, spans.type_names)
        tokens = span_positions(starts, stops)
        opens, continues = tags.places()
        chosen = np.where(np.isin(tokens, kept.starts)[:, None], opens, continues)
        chosen &= tags.types == _types_by_token(kept, len(scores))[tokens, None]
        after = kept.stops[kept.stops < len(scores)]
        scores[np.ix_(after, continues & ~opens)] -= _MARGIN
        top = scores[tokens].max(axis=1, keepdims=True)
        scores[tokens] = np.where(chosen, top + _MARGIN, scores[tokens])
    return chains


def _spans(labels: Labels, scheme: str | None) -> Spans:
    return find_spans(labels, plain_types=scheme == "IO")


def _spans_by(name: str, sentences: list[Any]) -> Spans:
    rows = [annotations_of(sentence)[name] for sentence in sentences]
    return find_spans(Labels.from_tags(rows, offsets_of(sentences)))


def _types_by_token(spans: Spans, n_tokens: int) -> np.ndarray:
    """Return each token's type without case, which is "" outside the spans."""
    names = np.array([*map(str.casefold, spans.type_names)], object)[spans.types]
    types = np.full(n_tokens, "", object)
    types[span_positions(spans.starts, spans.stops)] = np.repeat(
        names, spans.stops - spans.starts
    )
    return types

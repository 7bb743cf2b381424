"""Making the tags that a weak tagger's estimator learns from."""

from typing import Any

import numpy as np

from skfort._utils import last_step
from skfort.corpus import Labels
from skfort.neural import EncoderTagger
from skfort.weak._abbreviations import favour_short_forms
from skfort.weak._inventory import TagInventory
from skfort.weak._opinions import Opinions
from skfort.weak._text import TrainingText

_FEWEST_SPANS = 15  # Fewer gold spans cannot show how good a tagger is.
_AMPLE_SPANS, _DECENT_SCORE, _RAW_TO_GOLD = 80, 0.3, 2
_N_FOLDS = 3
# Weights that are fitted on the gold text gain by luck, and more so on few spans.
_LEAST_GAIN, _LUCK = 0.03, 0.7


def is_pretrained(estimator: Any) -> bool:
    """Tell whether a tagger fine-tunes an encoder."""
    return isinstance(last_step(estimator)[1], EncoderTagger)


def can_teach_from_gold(
    text: TrainingText, tags: TagInventory, of_sources: np.ndarray, estimator: Any
) -> bool:
    """Tell whether a tagger of the gold sentences should help to tag the raw ones.

    On few spans it knows less than one that learns from decent sources and much text,
    unless it is pretrained.
    """
    n_spans = text.count_spans(tags.scheme)
    is_gold = np.repeat(text.has_tag, np.diff(text.labels.offsets))
    has_much_raw = (~is_gold).sum() > _RAW_TO_GOLD * is_gold.sum()
    is_scarce = _FEWEST_SPANS <= n_spans < _AMPLE_SPANS and not is_pretrained(estimator)
    if is_scarce and has_much_raw and tags.scheme:
        gold = text.select(text.has_tag)
        is_whole = gold.labels.known.all()  # Else the score is an accuracy.
        return not is_whole or gold.score(tags, of_sources[is_gold]) < _DECENT_SCORE
    return n_spans >= _FEWEST_SPANS


def teach_from_sources(
    text: TrainingText, tags: TagInventory, of_sources: np.ndarray
) -> TrainingText:
    """Return the text with the sources' tags, wherever a source has seen it."""
    given = text.labels
    scores = favour_short_forms(of_sources.copy(), text.sentences, tags)
    best = tags.best(scores, given.offsets, text.constraints(tags))
    codes = np.where(of_sources.any(axis=1), best.codes, len(best.values) + given.codes)
    labels = Labels([*best.values, *given.values], codes, given.offsets)
    return text._replace(labels=Labels.as_written(labels.to_tags()))


def teach_from_gold(
    text: TrainingText, tags: TagInventory, of_sources: np.ndarray, estimator: Any
) -> tuple[TrainingText, np.ndarray | None]:
    """Weigh an estimator against the sources on the gold text, and let both tag all.

    Return the tagged text and the weights. If the sources do not clearly help, and
    add no type to the gold ones, return the text as it is, and None.
    """
    offsets, has_tag = text.labels.offsets, text.has_tag
    gold, raw = text.select(has_tag), text.raw
    is_gold, of_tagger = np.repeat(has_tag, np.diff(offsets)), np.zeros_like(of_sources)
    of_tagger[is_gold] = held_out_opinion(estimator, gold, tags, raw)
    held_out = Opinions(gold.sentences, tags, of_tagger[is_gold], of_sources[is_gold])
    mean_weight = gold.weights[gold.labels.tagged].mean()
    weights = held_out.fit_weights(gold.constraints(tags), gold.weights / mean_weight)
    pooled, alone = (
        gold.score(tags, scores)
        for scores in (held_out.scores(weights), held_out.of_tagger)
    )
    found = tags.types[of_sources.max(axis=0) > 0.5]
    shown = tags.types[np.isin(tags.classes, gold.labels.classes)]
    margin = max(_LEAST_GAIN, _LUCK / np.sqrt(gold.count_spans(tags.scheme)))
    if pooled < alone + margin and set(found) <= set(shown):
        return text, None
    if raw:
        of_tagger[~is_gold] = tags.probabilities(gold.fit(estimator, raw), raw)
    scores = Opinions(text.sentences, tags, of_tagger, of_sources).scores(weights)
    labels = tags.best(scores, offsets, text.constraints(tags))
    return text._replace(labels=labels), weights


def held_out_opinion(
    estimator: Any, text: TrainingText, tags: TagInventory, raw: list[Any]
) -> np.ndarray:
    """Tag each fold with a tagger fitted on the others.

    A fold is a run of sentences, since a document repeats its names and their errors.
    """
    n_sentences, n_tags, parts = len(text.sentences), len(tags.classes), []
    folds = np.arange(n_sentences) * _N_FOLDS // n_sentences
    for fold in np.unique(folds):
        held_out, rest = text.select(folds == fold), text.select(folds != fold)
        if rest.count_spans(tags.scheme):
            tagger = rest.fit(estimator, raw)
            parts.append(tags.probabilities(tagger, held_out.sentences))
        else:
            parts.append(np.full((len(held_out.weights), n_tags), 1 / n_tags))
    return np.vstack(parts)

"""The spans that any tagger finds likely, each with its probability.

A tagger that scores a chain defines ``_scored_chains(X)``, which yields its
`ScoredChains` for a few sentences at a time. Its probabilities are then exact.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from skfort._utils import is_pipeline
from skfort.corpus import (
    Labels,
    Span,
    are_span_tags,
    as_sentences,
    flatten,
    offsets_of,
    permitted_transitions,
    span_structure,
    unflatten,
)
from skfort.inference import FOUND, decode, likely_spans, transition_table
from skfort.taggers._side_data._gold import refuse_scored_leak

LEAST_PROBABILITY = 0.01  # A span that is less likely is never a candidate.


class ScoredChains(NamedTuple):
    """A tagger's scores for some sentences, as `skfort.inference` takes them."""

    scores: np.ndarray
    offsets: np.ndarray
    transitions: np.ndarray
    classes: np.ndarray
    scheme: str | None
    path: np.ndarray | None = None  # The predicted tags, if decoding might give others.
    curves: tuple[Callable[[np.ndarray], np.ndarray], ...] = ()  # Of calibration.


def scored_chains(tagger: Any, X: Any) -> Iterator[ScoredChains]:
    """Yield the chains of a fitted tagger, or of the one in a pipeline or a search."""
    if is_pipeline(tagger):
        for _, step in tagger.steps[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
        yield from scored_chains(tagger[-1], X)
    elif hasattr(tagger, "best_estimator_"):
        yield from scored_chains(tagger.best_estimator_, X)
    elif hasattr(tagger, "_scored_chains"):
        refuse_scored_leak(tagger, X)
        yield from tagger._scored_chains(X)
    else:
        yield _chains_of_predictions(tagger, X)


def _chains_of_predictions(tagger: Any, X: Any) -> ScoredChains:
    """Treat the tokens' probabilities as independent, among the valid taggings."""
    predicted = Labels.as_written([list(tags) for tags in tagger.predict(X)])
    classes = np.array([*dict.fromkeys([*tagger.classes_, *predicted.tags])], object)
    path = predicted.indices(classes)
    probabilities = np.zeros((len(path), len(classes)))
    if hasattr(tagger, "predict_proba") and len(path):
        probabilities[:, : len(tagger.classes_)] = np.vstack(tagger.predict_proba(X))
    else:
        probabilities[np.arange(len(path)), path] = 1
    scheme = getattr(tagger, "scheme_", None)
    transitions = transition_table(permitted_transitions(classes, scheme))
    scores = np.log(probabilities.clip(1e-12))
    return ScoredChains(scores, predicted.offsets, transitions, classes, scheme, path)


def candidate_spans(
    tagger: Any, X: Any, only_best: bool
) -> tuple[np.ndarray, list[str]]:
    """Return the likely spans over flat token positions, and their types' names."""
    names: list[str] = []
    parts, n_tokens = [np.empty(0, FOUND)], 0
    least = np.inf if only_best else LEAST_PROBABILITY
    for chains in scored_chains(tagger, X):
        scores, offsets, transitions, classes, scheme, path, curves = chains
        # A tagger that allows its tags in any order has no scheme, yet may mark spans.
        if scheme is None and not are_span_tags(classes):
            raise ValueError(
                "The tagger's tags mark no spans. For the probability of each token's "
                "tag, use predict_proba."
            )
        types, joins, names = span_structure(tuple(classes), scheme or "IOB2")
        if names and len(scores):
            path = decode(scores, offsets, transitions) if path is None else path
            part = likely_spans(scores, offsets, transitions, path, types, joins, least)
            part["start"] += n_tokens
            part["stop"] += n_tokens
            for curve in curves:
                part["probability"] = curve(part["probability"])
            parts.append(part)
        n_tokens += len(scores)
    return np.concatenate(parts), names


def choose_spans(found: np.ndarray, threshold: float | None) -> np.ndarray:
    """Keep the best tagging's spans, or the likeliest from `threshold` up that fit."""
    if threshold is None:
        return found[found["best"]]
    found = found[found["probability"] >= threshold]
    taken, kept = bytearray(found["stop"].max(initial=0)), np.zeros(len(found), bool)
    order = np.argsort(-found["probability"], kind="stable")
    for row, (start, stop, *_) in zip(order, found[order].tolist(), strict=True):
        if 1 not in taken[start:stop]:
            taken[start:stop], kept[row] = b"\1" * (stop - start), True
    return found[kept]


def spans_by_sentence(found: np.ndarray, names: list[str], X: Any) -> np.ndarray:
    """Turn spans over flat positions into one list of `Span` for each sentence."""
    sentences = as_sentences(X)
    offsets, tokens = offsets_of(sentences), flatten(sentences)
    has_words = bool(tokens) and isinstance(tokens[0], str)
    firsts = offsets[offsets.searchsorted(found["start"], "right") - 1].tolist()
    spans = [
        Span(
            start - first,
            stop - first,
            names[kind],
            " ".join(tokens[start:stop]) if has_words else None,
            probability,
        )
        for first, (start, stop, kind, _, probability) in zip(
            firsts, found.tolist(), strict=True
        )
    ]
    return unflatten(spans, found["start"].searchsorted(offsets))

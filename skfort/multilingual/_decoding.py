"""From a linear head's scores to valid taggings and their probabilities."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from skfort.corpus import offsets_of, split_tags
from skfort.inference import decode, marginals
from skfort.taggers import CRFModel


def scored_tags(tags: CRFModel) -> np.ndarray:
    """Return a mask of the tags that a score counts: all but a span task's O."""
    parts = split_tags(tags.classes, tags.scheme)
    return np.array([not tags.scheme or letter != "O" for letter, _ in parts])


def with_span_transitions(
    tags: CRFModel, targets: np.ndarray, offsets: np.ndarray, strength: float
) -> CRFModel:
    """Penalise, where two span tags meet, those that rarely met in training.

    A head scores each token alone, so it breaks one name into two as readily as not.
    How spans run on differs little between languages, so all share one table.
    """
    if tags.scheme is None:
        return tags
    inside = scored_tags(tags)
    known = targets[:, inside] * (targets.sum(axis=1, keepdims=True) == 1)
    follows = np.ones(len(known) + 1, np.float32)
    follows[offsets] = 0
    counts = known[:-1].T @ (known[1:] * follows[1:-1, None]) + 1.0
    odds = counts / counts.max(axis=1, keepdims=True, initial=1)
    table = tags.transitions.copy()
    table[np.ix_(inside, inside)] += strength * np.log(odds)
    return replace(tags, transitions=table)


def best_tags(
    tags: CRFModel, scores: np.ndarray, sentences: list[list[str]]
) -> np.ndarray:
    """Return the index of each token's tag on its sentence's best valid tagging."""
    if tags.scheme is None:
        return scores.argmax(axis=1)
    return decode(scores, offsets_of(sentences), tags.transitions)


def tag_probabilities(
    tags: CRFModel, scores: np.ndarray, sentences: list[list[str]]
) -> np.ndarray:
    """Return each token's tag probabilities, summed over valid taggings."""
    if tags.scheme is None:
        return softmax(scores.astype(np.float64), axis=1)
    return marginals(scores, offsets_of(sentences), tags.transitions)[0]


def probabilities_and_log_sums(
    tags: CRFModel, scores: np.ndarray, sentences: list[list[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return `tag_probabilities`, and each sentence's log Z, or else each token's."""
    if tags.scheme is None:
        return softmax(scores, axis=1), logsumexp(scores, axis=1)
    return marginals(scores, offsets_of(sentences), tags.transitions)

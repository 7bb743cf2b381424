"""Guessing the tags of the pairs that have none, on text tagged for other tasks.

A language's latent vector learns from the tasks that it has tags for, and nothing in
the ELBO says what that vector should mean to the others. Guessed tags supply the link.
They start from the shared head, and know three things that it does not: the token's
tag in another task, how the same word was tagged elsewhere in the text, and how often
each tag should occur.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from skfort.corpus import factorize, flatten
from skfort.multilingual._decoding import tag_probabilities
from skfort.multilingual._grid import Grid, tag_columns
from skfort.taggers import CRFModel

_ROUNDS = 2
_BALANCING_ROUNDS = 20
# Soft guesses keep a head calibrated, but a span needs all of its tokens decided.
_SHARPNESS, _SPAN_SHARPNESS = 0.7, 1.5
_TINY = 1e-6


def with_guesses(
    grid: Grid, tag_sets: list[CRFModel], scores_of: Callable[[int], np.ndarray]
) -> Grid:
    """Return the grid with probabilities for the tags of each pair that has none."""
    targets, weights = grid.targets.copy(), grid.weights.copy()
    matrix = grid.matrix
    sentence_languages = np.append(grid.token_languages, 0)[matrix.offsets[:-1]]
    for task, columns in enumerate(tag_columns(tag_sets)):
        lacks = grid.sizes[task] == 0
        missing = lacks[grid.token_languages]
        if not missing.any():
            continue
        chosen = np.flatnonzero(lacks[sentence_languages])
        counts = grid.targets[:, columns].sum(axis=0) + 1
        targets[missing, columns] = _guess(
            tag_sets[task],
            scores_of(task)[missing],
            [matrix.sentences[index] for index in chosen],
            grid.token_languages[missing],
            grid.targets[missing],
            counts / counts.sum(),
        )
        weights[missing, task] = 1
    return replace(grid, targets=targets, weights=weights)


def _guess(
    tags: CRFModel,
    scores: np.ndarray,
    sentences: list[Any],
    languages: np.ndarray,
    other_tags: np.ndarray,
    usual: np.ndarray,
) -> np.ndarray:
    """Return tag probabilities. `usual` is how often each tag has been seen."""
    occurrences = _occurrences(sentences, languages)
    sharpness = _SPAN_SHARPNESS if tags.scheme else _SHARPNESS
    guess = tag_probabilities(tags, scores, sentences)
    for _ in range(_ROUNDS):
        # No sentence has both tasks, so the guesses tell how their tags go together.
        together = guess.T @ other_tags + 1
        from_other_tasks = other_tags @ np.log(together.T / together.sum(axis=1))
        elsewhere = (occurrences.T @ (occurrences @ guess) - guess).clip(0)
        total = sharpness * (scores + from_other_tasks + np.log1p(elsewhere / usual))
        for language in np.unique(languages):
            own = languages == language
            # Halfway between what the head finds here and what is usual.
            wanted = np.sqrt(softmax(scores[own], axis=1).mean(axis=0) * usual)
            total[own] += _balancing_biases(total[own], wanted / wanted.sum())
        guess = tag_probabilities(tags, total, sentences)
    return guess


def _occurrences(sentences: list[Any], languages: np.ndarray) -> sparse.csr_array:
    """Return a row for each word of each language, with a 1 at each of its tokens."""
    # Plain rows have an empty word, and so nothing in common.
    words = [word.lower() or row for row, word in enumerate(flatten(sentences))]
    codes, _ = factorize(list(zip(words, languages.tolist(), strict=True)))
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _balancing_biases(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the biases under which the mean probability of each tag is `wanted`."""
    chances, factors = softmax(scores, axis=1), np.ones(len(wanted))
    for _ in range(_BALANCING_ROUNDS):
        found = factors * (1 / (chances @ factors) @ chances) / len(chances)
        factors *= (wanted + _TINY) / (found + _TINY)
    return np.log(factors)

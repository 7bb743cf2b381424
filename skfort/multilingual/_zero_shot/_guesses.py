"""Guessing the tags of the pairs that have none, on text tagged for other tasks.

A language's latent vector learns from the tasks that it has tags for, and nothing in
the ELBO says what that vector should mean to the others. Guessed tags supply the link.
They start from the shared head's scores. They add the token's tag in another task, and
how the same word was tagged elsewhere in the text. Tags that mark no spans also use a
word's ending and its neighbours.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from skfort._utils import factorize
from skfort.corpus import flatten, lower_tokens, permitted_transitions
from skfort.multilingual._decoding import best_tags, scored_tags, tag_probabilities
from skfort.multilingual._zero_shot._grid import TaskLanguageGrid, tag_columns
from skfort.taggers import CRFModel

_ROUNDS = 2
_BALANCING_ROUNDS = 20
_CENTRING = 0.5  # The share of a language's shift in mean score that is removed.
_SHARPNESS = 0.7  # Below 1, as words, endings and neighbours give overlapping evidence.
_ENDING_LETTERS = 3
_ENDING_PRIOR = 3  # Smooths each ending's tags, as if by this many average words.
_MOST_USES = 5  # In a span task, a word's other uses count as at most this many.
_TINY = 1e-6


def with_guesses(
    grid: TaskLanguageGrid,
    tag_sets: list[CRFModel],
    scores_of: Callable[[int], np.ndarray],
) -> TaskLanguageGrid:
    """Return the grid with probabilities for the tags of each pair that has none."""
    targets, weights = grid.targets.copy(), grid.weights.copy()
    sizes = grid.sizes
    for task, columns in enumerate(tag_columns(tag_sets)):
        if sizes[task].all():
            continue
        tags, scores = tag_sets[task], scores_of(task)
        counts = grid.targets[:, columns].sum(axis=0) + 1
        usual_scores = scores[grid.weights[:, task] > 0].mean(axis=0)
        for language, rows in enumerate(grid.by_language()):
            if sizes[task, language] or not len(rows):
                continue
            own = scores[rows]
            # How many spans a text has depends on its genre, so those are not centred.
            if not tags.scheme:
                own += _CENTRING * (usual_scores - own.mean(axis=0))
            sentences = grid.sentences_in(grid.languages[language])
            targets[rows, columns] = _guess(
                tags, own, sentences, grid.targets[rows], counts / counts.sum()
            )
            weights[rows, task] = 1
    return replace(grid, targets=targets, weights=weights)


def _guess(
    tags: CRFModel,
    scores: np.ndarray,
    sentences: list[Any],
    other_tags: np.ndarray,
    usual: np.ndarray,
) -> np.ndarray:
    """Return tag probabilities in one language. `usual` has the tags' frequencies.

    Each token has its own softmax, as under a head. If a head learnt a chain's
    marginals, decoding would count the transitions twice.
    """
    words = flatten(map(lower_tokens, sentences))
    by_word = _groups(words)
    by_ending = _groups([word[-_ENDING_LETTERS:] for word in words])
    repeats = _pooled(by_word, np.ones((len(words), 1)))
    follows = np.array([i > 0 for tokens in sentences for i in range(len(tokens))])
    frequencies, total = _frequencies(tags, scores, sentences, usual), scores
    # Names are rare, so dividing by their frequency would turn a slight doubt about
    # an article into a name. For spans, a word supports only the tags it mostly gets.
    # Nor may the many uses of "de" outside names outvote the few inside them.
    expected = ((repeats - 1) / _MOST_USES).clip(1) if tags.scheme else usual
    for _ in range(_ROUNDS):
        guess = tag_probabilities(tags, total, sentences)
        same_word = _pooled(by_word, guess)
        total = scores + np.log1p((same_word - guess).clip(0) / expected)
        if not tags.scheme:
            other_words = _pooled(by_ending, guess / repeats) - same_word / repeats
            total += np.log1p(other_words.clip(0) / (_ENDING_PRIOR * usual))
            total = _SHARPNESS * (total + _from_neighbours(guess, follows))
        # Pooling favours the tags that are frequent already.
        total += _balancing_biases(total, frequencies)
        # No sentence has both tasks, so the guesses tell how their tags go together.
        together = guess.T @ other_tags + 1
        total += other_tags @ np.log(together.T / together.sum(axis=1))
    guess = softmax(total, axis=1)
    if not tags.scheme:
        return guess
    return _with_spans_whole(tags, softmax(scores, axis=1), guess, follows)


def _with_spans_whole(
    tags: CRFModel, head: np.ndarray, guess: np.ndarray, follows: np.ndarray
) -> np.ndarray:
    """Return the guesses, changed so that they split no span that the head joins.

    A word's other uses and its part of speech both speak against the small word in
    "Ría de Arousa". Only the head sees where it stands.
    """
    inside = scored_tags(tags)
    is_marked = inside[head.argmax(axis=1)] | inside[guess.argmax(axis=1)]
    is_flanked = follows & np.roll(is_marked, 1) & np.roll(is_marked & follows, -1)
    guess = np.where(is_flanked[:, None], head, guess)
    only_continues = ~permitted_transitions(tags.classes, tags.scheme)[-1, :-1]
    guess = np.maximum(guess, head * only_continues)
    return guess / guess.sum(axis=1, keepdims=True)


def _frequencies(
    tags: CRFModel, scores: np.ndarray, sentences: list[Any], usual: np.ndarray
) -> np.ndarray:
    """Return how often each tag is to be guessed: as often as the head expects it.

    An unsure head gives every token some chance of being in a span, and sharper guesses
    would turn that into spans. So they get no more tokens than is usual, unless the
    head itself marks more.
    """
    expected = softmax(scores, axis=1).mean(axis=0)
    inside = scored_tags(tags)
    marked = inside[best_tags(tags, scores, sentences)].mean()
    share, limit = expected[inside].sum(), max(usual[inside].sum(), marked)
    if share > limit and not inside.all():
        expected[inside] *= limit / share
        expected[~inside] = 1 - limit
    return expected


def _groups(keys: list[str]) -> sparse.csr_array:
    """Return a row for each distinct key, with a 1 at each of its tokens."""
    # Plain rows have an empty word, and so nothing in common.
    codes, _ = factorize([key or row for row, key in enumerate(keys)])
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _pooled(groups: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """Return for each token the sum of `values` over its group."""
    return groups.T @ (groups @ values)


def _from_neighbours(guess: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """Return the log odds that the tags on either side give to each tag of a token."""
    after = np.flatnonzero(follows)
    counts = guess[after - 1].T @ guess[after] + 0.5
    odds = counts * counts.sum() / np.outer(counts.sum(axis=1), counts.sum(axis=0))
    found = np.zeros_like(guess)
    found[after] += np.log(guess[after - 1] @ odds)
    found[after - 1] += np.log(guess[after] @ odds.T)
    return found


def _balancing_biases(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the biases under which the mean probability of each tag is `wanted`."""
    probabilities, factors = softmax(scores, axis=1), np.ones(len(wanted))
    for _ in range(_BALANCING_ROUNDS):
        found = (
            factors
            * (1 / (probabilities @ factors) @ probabilities)
            / len(probabilities)
        )
        factors *= (wanted + _TINY) / (found + _TINY)
    return np.log(factors)

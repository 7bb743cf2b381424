"""What a dictionary says about a word beyond the word's own entry."""

from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse as sp
from scipy.special import softmax

from skfort._utils import collector_paused
from skfort._utils._lbfgs import lbfgs_steps
from skfort.corpus import TagDictionary, Vocabulary, lower_tokens, sentence_of

_L2 = 0.3
_N_STEPS = 20
# The weight of a listed word that the text lacks, beside 1 for a word seen once.
_ABSENT_WEIGHT = 0.3
_LONGEST = 8
# An unlisted word seen once keeps the tags at least this likely, relative to its best.
_PLAUSIBLE = 0.01
# How far spelling tilts the choice among a listed word's tags.
_LISTED_POWER = 0.3


@collector_paused()
def spell(features: Any, words: list[str]) -> sp.csr_array:
    """Return one row of features a word: those of the transformer, and its length."""
    found = features.transform([[word] for word in words]).to_matrix()
    lengths = np.minimum(np.fromiter(map(len, words), np.int64, len(words)), _LONGEST)
    by_length = sp.eye_array(_LONGEST + 1, format="csr")[lengths]
    rows = sp.hstack([sp.csr_array(found), by_length], "csr", np.float32)
    if len(bad := np.flatnonzero(~np.isfinite(rows.data))):
        raise ValueError(
            f"features gave the word {words[sentence_of(rows.indptr, bad[0])]!r:.50} a "
            "NaN or infinite value. Give every word finite features."
        )
    return rows


def normalise(matrix: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1, unless it is all zero."""
    totals = matrix.sum(axis=-1, keepdims=True)
    return matrix / np.where(totals > 0, totals, 1)


class Guesser:
    """Guesses a word's tags from its spelling, and from its entries in other cases.

    The dictionary is the training set of a logistic regression from spelling to tag.
    Rare words of the text weigh most in it, since unlisted words are most like them.

    Parameters
    ----------
    dictionary : TagDictionary
    features : fitted transformer, or None to leave spelling aside
    words : list of str
        The words of the text.
    counts : ndarray of shape (n_words,)
    """

    def __init__(
        self,
        dictionary: TagDictionary,
        features: Any,
        words: list[str],
        counts: np.ndarray,
    ) -> None:
        self.dictionary, self.features = dictionary, features
        listed, shares = list(dictionary.words), normalise(dictionary.allowed)

        self.lower_words = Vocabulary()
        rows = self.lower_words.add(lower_tokens(listed))
        # The last row, which stays empty, is where unknown words are looked up.
        self.lower_shares = np.zeros((len(self.lower_words) + 1, shares.shape[1]), "f")
        np.add.at(self.lower_shares, rows, shares)

        absent = Vocabulary(words).lookup(listed) < 0
        examples = words + [
            word for word, gone in zip(listed, absent, strict=True) if gone
        ]
        targets = np.vstack(
            [
                normalise(dictionary.lookup(words)) / np.sqrt(counts)[:, None],
                shares[absent] * _ABSENT_WEIGHT,
            ]
        )
        self.base_rates = normalise(targets.sum(axis=0) + 0.1)
        if features is not None:
            self.weights = _regress(spell(features, examples), targets, self.base_rates)

    def by_spelling(self, words: list[str]) -> np.ndarray:
        """Return the probability of each tag, given how each word is spelt."""
        if self.features is None:
            return np.tile(self.base_rates, (len(words), 1))
        scores = spell(self.features, words) @ self.weights
        return softmax(scores + np.log(self.base_rates), axis=1) + 1e-12

    def by_case(self, words: list[str]) -> np.ndarray:
        """Return the votes of each word's entries in other cases: one vote an entry."""
        votes = self.lower_shares[self.lower_words.lookup(lower_tokens(words))]
        rows = self.dictionary.words.lookup(words)
        votes[rows >= 0] -= normalise(self.dictionary.allowed[rows[rows >= 0]])
        return np.where(votes > 1e-5, votes, 0).astype(np.float64)

    def prior(
        self, words: list[str], counts: Any = 1, needed: Any = False
    ) -> np.ndarray:
        """Return each word's tag probabilities, before any context is seen.

        Tags outside a listed word's entry get 0. So do the implausible tags of an
        unlisted word, unless they are `needed`. The higher its count, the more of
        them it keeps, since its contexts can then outweigh its spelling.
        """
        listed, spelt = self.dictionary.lookup(words), self.by_spelling(words)
        guess = spelt + normalise(self.by_case(words))
        least = _PLAUSIBLE * guess.max(axis=1) / np.sqrt(counts)
        guess *= (guess >= least[:, None]) | needed
        is_listed = listed.any(axis=1, keepdims=True)
        return normalise(np.where(is_listed, listed * spelt**_LISTED_POWER, guess))


def _regress(
    rows: sp.csr_array, targets: np.ndarray, base_rates: np.ndarray
) -> np.ndarray:
    """Fit a logistic regression to rows that each weigh the sum of their targets."""
    shape = (rows.shape[1], targets.shape[1])
    kept = np.flatnonzero(targets.any(axis=1))
    rows, targets = rows[kept], targets[kept].astype(np.float32)
    totals, bias = targets.sum(axis=1), np.log(base_rates).astype(np.float32)

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        scores = rows @ x.reshape(shape).astype(np.float32) + bias
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        sums = odds.sum(axis=1)
        loss = totals @ np.log(sums, dtype="d") - (targets * scores).sum(dtype="d")
        slopes = rows.T @ (odds * (totals / sums)[:, None] - targets)
        return loss + _L2 / 2 * (x @ x), slopes.ravel() + _L2 * x

    curvature = ((rows * rows).T @ targets / 2 + _L2).ravel().astype(np.float64)
    x = np.zeros(curvature.size)
    for step, _ in islice(lbfgs_steps(objective, x, curvature=curvature), _N_STEPS):
        x = step
    return x.reshape(shape).astype(np.float32)

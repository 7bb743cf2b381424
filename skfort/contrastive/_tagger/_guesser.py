"""Guess the tags of a word from the rest of the dictionary."""

from itertools import compress

import numpy as np
from scipy import sparse as sp
from scipy.special import softmax
from sklearn.base import BaseEstimator

from skfort._utils import collector_paused
from skfort.corpus import TagDictionary, Vocabulary, lower_tokens, sentence_of
from skfort.taggers import fit_logistic, softmax_loss, weights_of

_L2 = 0.3
_N_STEPS = 20
# The sample weight of a listed word that the text lacks. A word seen once has 1.
_ABSENT_WEIGHT = 0.3
# Longer words share the length feature of this length.
_MAX_WORD_LENGTH = 8
# An unlisted word seen once keeps the tags at least this likely, relative to its best.
_PLAUSIBLE = 0.01
# A listed word's spelling probabilities are raised to this power, which weakens them.
_LISTED_POWER = 0.3
# A stem has at least this many letters, and an unlisted word adds at most this many.
_MIN_STEM, _MAX_ENDING = 3, 3
# A listed word's vote for itself without its last letter, which an ending may replace.
_SHORTENED_VOTE = 0.3
# The power to which the evidence of spelling is raised, when it weighs a stem's tags.
_STEM_SPELLING_POWER = 0.7


@collector_paused()
def spelling_features(features: BaseEstimator | None, words: list[str]) -> sp.csr_array:
    """Return a row for each word, with the transformer's features and its length."""
    if features is None:
        return sp.csr_array((len(words), 0))
    found = features.transform([[word] for word in words]).to_matrix()
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    one_hot = sp.eye_array(_MAX_WORD_LENGTH + 1, format="csr")
    by_length = one_hot[np.minimum(lengths, _MAX_WORD_LENGTH)]
    rows = sp.hstack([sp.csr_array(found), by_length], "csr", np.float32)
    if len(bad := np.flatnonzero(~np.isfinite(rows.data))):
        raise ValueError(
            f"features gave the word {words[sentence_of(rows.indptr, bad[0])]!r:.50} a "
            "NaN or infinite value. Give every word finite features."
        )
    return rows


def _normalise(matrix: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1, unless it is all zero."""
    totals = matrix.sum(axis=-1, keepdims=True)
    return matrix / np.where(totals > 0, totals, 1)


class Guesser:
    """Guesses a word's tags from its spelling, its stem and its other letter cases.

    The dictionary is the training set of a logistic regression from spelling to tag.
    Rare words of the text weigh most in it, since unlisted words are most like them.

    Parameters
    ----------
    dictionary : TagDictionary
    features : transformer or None
        The fitted spelling features. None ignores spelling.
    words : list of str
        The words of the text.
    counts : ndarray of shape (n_words,)
        How often each of them occurs.
    tag_weights : ndarray or None
        The weight of each tag of each listed word, if the dictionary has weights.
    """

    # Older files have neither.
    stems: Vocabulary | None = None
    tag_weights: np.ndarray | None = None

    def __init__(
        self,
        dictionary: TagDictionary,
        features: BaseEstimator | None,
        words: list[str],
        counts: np.ndarray,
        tag_weights: np.ndarray | None,
    ) -> None:
        self.dictionary, self.features = dictionary, features
        self.tag_weights, listed = tag_weights, list(dictionary.words)
        shares = _normalise(self._entries)

        self.lower_words = Vocabulary()
        rows = self.lower_words.add(lower_tokens(listed))
        # The last row, which stays empty, is where unknown words are looked up.
        self.lower_shares = np.zeros((len(self.lower_words) + 1, shares.shape[1]), "f")
        np.add.at(self.lower_shares, rows, shares)

        self.stems = Vocabulary()
        rows = self.stems.add([*listed, *(word[:-1] for word in listed)])
        self.stem_shares = np.zeros((len(self.stems) + 1, shares.shape[1]), "f")
        np.add.at(self.stem_shares, rows, np.vstack([shares, _SHORTENED_VOTE * shares]))

        absent = Vocabulary(words).lookup(listed) < 0
        examples = [*words, *compress(listed, absent)]
        in_text = _normalise(self.listed(words)) / np.sqrt(counts)[:, None]
        targets = np.vstack([in_text, shares[absent] * _ABSENT_WEIGHT])
        self.base_rates = _normalise(targets.sum(axis=0) + 0.1)
        if features is not None:
            spelling = spelling_features(features, examples)
            self.weights = _fit_spelling(spelling, targets, self.base_rates)

    @property
    def _entries(self) -> np.ndarray:
        return self.dictionary.allowed if self.tag_weights is None else self.tag_weights

    def listed(self, words: list[str]) -> np.ndarray:
        """Return the dictionary's weight of each word with each tag."""
        return weights_of(words, self.dictionary, self.tag_weights)

    def by_spelling(self, words: list[str]) -> np.ndarray:
        """Return the probability of each tag, given how each word is spelt."""
        if self.features is None:
            return np.tile(self.base_rates, (len(words), 1))
        scores = spelling_features(self.features, words) @ self.weights
        return softmax(scores + np.log(self.base_rates), axis=1) + 1e-12

    def by_case(self, words: list[str]) -> np.ndarray:
        """Return votes for tags. Each entry in another letter case divides one vote."""
        votes = self.lower_shares[self.lower_words.lookup(lower_tokens(words))]
        rows = self.dictionary.words.lookup(words)
        votes[rows >= 0] -= _normalise(self._entries[rows[rows >= 0]])
        return np.where(votes > 1e-5, votes, 0).astype(np.float64)

    def _by_stem(self, words: list[str], by_spelling: np.ndarray) -> np.ndarray:
        """Return the tags of each word's longest listed stem that suit its spelling."""
        if self.stems is None or self.features is None:
            return np.zeros_like(by_spelling)
        rows, lengths = np.full(len(words), -1), np.array([*map(len, words)])
        for cut in range(_MAX_ENDING + 1):
            found = self.stems.lookup([word[: len(word) - cut] for word in words])
            rows = np.where((rows < 0) & (lengths - cut >= _MIN_STEM), found, rows)
        suits = (by_spelling / self.base_rates) ** _STEM_SPELLING_POWER
        return _normalise(self.stem_shares[rows] * suits)

    def prior(
        self,
        words: list[str],
        counts: np.ndarray | int = 1,
        needed: np.ndarray | bool = False,
    ) -> np.ndarray:
        """Return each word's tag probabilities, before any context is seen.

        Tags outside a listed word's entry get 0. So do the implausible tags of an
        unlisted word, unless they are `needed`. The higher its count, the more of
        them it keeps, since its contexts can then outweigh its spelling.
        """
        listed, by_spelling = self.listed(words), self.by_spelling(words)
        guess = _normalise(by_spelling + self._by_stem(words, by_spelling))
        guess += _normalise(self.by_case(words))
        threshold = _PLAUSIBLE * guess.max(axis=1) / np.sqrt(counts)
        guess *= (guess >= threshold[:, None]) | needed
        is_listed = listed.any(axis=1, keepdims=True)
        listed = listed * by_spelling**_LISTED_POWER
        return _normalise(np.where(is_listed, listed, guess))


def _fit_spelling(
    rows: sp.csr_array, targets: np.ndarray, base_rates: np.ndarray
) -> np.ndarray:
    """Return the coefficients of a multinomial logistic regression.

    Unlike scikit-learn's, it takes soft targets, whose sum is the row's weight. Its
    intercepts are fixed at the log `base_rates`.
    """
    kept = np.flatnonzero(targets.any(axis=1))
    rows, targets = rows[kept], targets[kept].astype(np.float32)
    loss = softmax_loss(targets, np.log(base_rates).astype(np.float32))
    curvature = (rows * rows).T @ targets / 2
    coef = fit_logistic(rows, loss, curvature, l2=_L2, max_steps=_N_STEPS)
    return coef.astype(np.float32)

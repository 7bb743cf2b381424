"""Deciding a word's tags from the links of all its uses.

A small word that the source language lacks is linked to whatever is left over, which is
mostly "the" and "and". Its links then mislead, and its neighbours say more.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from skfort._utils import factorize
from skfort.corpus import Words, offsets_of
from skfort.signals._tables import crosstab, shares, sum_by

_N_BANDS, _BAND_SMOOTHING = 6, 100
_LEAST_SURPRISE = 0.01
_NEIGHBOR_WEIGHT, _NEIGHBOR_ROUNDS = 3, 3
_WORD_SMOOTHING, _TAG_SMOOTHING = 5, 20


class CaselessText(NamedTuple):
    """The number of each token's word in lower case, and where the sentences start."""

    codes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, sentences: list[list[str]]) -> "CaselessText":
        """Number the words of sentences."""
        words = Words.of(sentences)
        return cls(factorize(words.lowered())[0][words.codes], offsets_of(sentences))

    def bags(self) -> csr_array:
        """Return which words each sentence has."""
        bags = csr_array((np.ones(len(self.codes), np.float32), *self), copy=True)
        bags.sum_duplicates()
        bags.data[:] = 1
        return bags


def vote_by_word(
    source: CaselessText, target: CaselessText, links: coo_array, given: np.ndarray
) -> np.ndarray:
    """Return each target word's share of each tag, from the source tokens' `given`."""
    counts, words = np.bincount(target.codes), target.codes[links.col]
    weights = links.data * _surprise(source, target, source.codes[links.row], words)
    votes = crosstab(words, links.row, (len(counts), len(given)), weights) @ given
    votes = votes * _frequency_prior(source.codes, given, counts)
    return _fit_neighbors(shares(votes), target.codes)


def _surprise(
    source: CaselessText, target: CaselessText, one: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """Return the share of two words' meetings in pairs that chance does not explain."""
    if not len(one):  # SciPy answers an empty index with a sparse array.
        return np.zeros(0)
    first, second = source.bags(), target.bags()
    sizes = first.sum(axis=1)  # Any word is more often in a long sentence.
    by_chance = first.sum(axis=0)[one] * (sizes @ second / sizes.sum())[other]
    meetings = (first.T @ second).tocsr()
    meetings.sort_indices()
    return (1 - by_chance / meetings[one, other]).clip(_LEAST_SURPRISE)


def _frequency_prior(
    source_codes: np.ndarray, given: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return how each target word's frequency favours each tag, as in the source.

    A rare word that is linked to "in the house" is a noun, and not an article.
    """

    def bands(counts: np.ndarray) -> np.ndarray:
        return (np.log2(counts) // 2).astype(int).clip(max=_N_BANDS - 1)

    usual = given.mean(axis=0) + 1e-9
    found = sum_by(bands(np.bincount(source_codes))[source_codes], given, _N_BANDS)
    return np.sqrt(shares(found + _BAND_SMOOTHING * usual) / usual)[bands(counts)]


def _fit_neighbors(votes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Favour the tags whose other words have the same kinds of neighbour."""
    counts = np.bincount(codes)
    before = crosstab(codes[1:], codes[:-1], (len(counts), len(counts)))
    found = votes
    for _ in range(_NEIGHBOR_ROUNDS):
        tags = shares(found**2)
        usual, fit = shares(counts @ tags) + 1e-6, np.zeros(votes.shape)
        for beside in (before @ tags, before.T @ tags):
            expected = shares(tags.T @ beside + _TAG_SMOOTHING * usual)
            fit += beside @ np.log(expected / usual).T
        fit /= counts[:, None] + _WORD_SMOOTHING
        found = shares(votes * np.exp(_NEIGHBOR_WEIGHT * fit))
    return found

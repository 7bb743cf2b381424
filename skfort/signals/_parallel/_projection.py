"""Carrying a tagger's answers over word links, from a text to its translation.

Each link lends its target token the source token's tag probabilities, as *votes*. The
votes of all uses of a word say which tags that word can have, and so overrule a single
wrong link (Täckström et al. 2013). Several source texts of one target text vote
together (Agić et al. 2015).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from skfort._utils import factorize, final_estimator
from skfort.corpus import (
    Labels,
    Words,
    convert_spans,
    object_array,
    offsets_of,
    span_structure,
    unflatten,
)
from skfort.signals._parallel._word_votes import CaselessText, vote_by_word
from skfort.signals._tables import shares, sum_by

_WORD_WEIGHT = 0.3  # What a token borrows from its word's other uses, in links.
_RIVAL = 0.4  # A tag stays possible if it is this likely, relative to the best.
_LEAST_VOTES = 0.5  # A word with fewer says nothing.
_UNLINKED = 0.3  # The vote of a token without a link for being outside any span.


class Categories(NamedTuple):
    """What can be projected of a tagger's tags: the tags, or the types of its spans.

    A span's first word need not come first in a translation, so B and I mean nothing
    there. With spans, the last category is that of the tokens outside them.
    """

    classes: np.ndarray
    scheme: str | None

    @classmethod
    def of(cls, tagger: Any) -> "Categories":
        """Return the categories of a fitted tagger."""
        scheme = getattr(final_estimator(tagger), "scheme_", None)
        return cls(object_array(list(tagger.classes_)), scheme)

    @property
    def names(self) -> np.ndarray:
        """The name of each category."""
        if self.scheme is None:
            return self.classes
        return object_array([*span_structure(tuple(self.classes), self.scheme)[2], "O"])

    def merge(self, probabilities: np.ndarray) -> np.ndarray:
        """Turn probabilities of the classes into those of the categories."""
        if self.scheme is None:
            return probabilities
        types = span_structure(tuple(self.classes), self.scheme)[0]
        return probabilities @ np.eye(len(self.names), dtype=np.float32)[types]

    def spell(self, y: Any) -> list[list[Any]]:
        """Return tags in the scheme and the spelling of the classes."""
        if self.scheme is not None:
            y = convert_spans(y, self.scheme)
        return Labels.from_tags(y, like=self.classes).to_tags().tolist()


@dataclass(frozen=True)
class Projection:
    """What the links say about the distinct target sentences.

    Attributes
    ----------
    sentences : list of list of str
    categories : Categories
    votes : ndarray of shape (n_tokens, n_categories)
        The sum over each token's links. Several sources share one vote.
    word_votes : ndarray of shape (n_tokens, n_categories)
        The sum over all uses of each token's word.
    origins : ndarray of shape (n_tokens,)
        The source span that each token is most firmly linked to, or -1.
    """

    sentences: list[list[str]]
    categories: Categories
    votes: np.ndarray
    word_votes: np.ndarray
    origins: np.ndarray

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Each token's probability of each category, or zeros if nothing is known."""
        is_known = self.word_votes.sum(axis=1, keepdims=True) >= _LEAST_VOTES
        return shares(self.word_votes * (self.votes + _WORD_WEIGHT)) * is_known

    def tags(self) -> list[list[Any]]:
        """Return each token's tag: a set if there are rivals, or None if unknown."""
        probabilities, offsets = self.probabilities, offsets_of(self.sentences)
        best = probabilities.max(axis=1, keepdims=True)
        allowed = (probabilities >= _RIVAL * best) & (best > 0)
        names = self.categories.names
        if self.categories.scheme is None:
            codes, rows = factorize([*map(bytes, allowed)])
            sets = [frozenset(names[np.frombuffer(row, bool)]) for row in rows]
            values = [min(tags) if len(tags) == 1 else tags or None for tags in sets]
            return Labels(values, codes, offsets).to_tags().tolist()
        types = np.where(best[:, 0] > 0, probabilities.argmax(axis=1), len(names) - 1)
        before, origins = np.roll(self.origins, 1), self.origins
        continues = (origins == before) | (origins < 0) | (before < 0)
        continues &= types == np.roll(types, 1)
        continues[offsets[:-1][np.diff(offsets) > 0]] = False
        spelt = [[f"{letter}-{name}" for name in names[:-1]] + ["O"] for letter in "BI"]
        tags = np.array(spelt, object)[continues.astype(int), types]
        return self.categories.spell(unflatten(tags.tolist(), offsets))


def has_letters(words: Words) -> np.ndarray:
    """Return whether each token has a letter, unlike a number or a punctuation mark."""
    return np.array([any(map(str.isalpha, w)) for w in words.forms], bool)[words.codes]


def project_tags(
    sources: list[list[str]],
    targets: list[list[str]],
    links: csr_array,
    probabilities: np.ndarray,
    categories: Categories,
) -> Projection:
    """Project the source tokens' `probabilities` of the classes onto the targets.

    `links` has a row for each source token and a column for each target token, as
    `WordAligner.links_` has.
    """
    source_words, links = Words.of(sources), links.tocoo()
    sentences, places, copies = _distinct(targets)
    words = Words.of(sentences)
    # A comma and a word may stand in the same place, but never share a tag.
    is_kept = (
        has_letters(source_words)[links.row] == has_letters(words)[places][links.col]
    )
    rows, columns = links.row[is_kept], links.col[is_kept]
    weights = links.data[is_kept] / copies[columns]
    shape = len(words.codes), len(probabilities)
    given = categories.merge(probabilities)
    votes = csr_array((weights, (places[columns], rows)), shape) @ given
    origins, firsts = np.full(len(votes), -1), np.unique(places, return_index=True)[1]
    if categories.scheme is None:
        source, target = CaselessText.of(sources), CaselessText.of(targets)
        kept = coo_array((weights, (rows, columns)), links.shape)
        codes = target.codes[firsts]
        totals = sum_by(codes, votes.sum(axis=1, keepdims=True))
        word_votes = totals * vote_by_word(source, target, kept, given)
    else:
        votes[:, -1] += _UNLINKED * (1 - votes.sum(axis=1)).clip(0)
        codes = words.codes  # Capitals mark names.
        word_votes = sum_by(codes, votes)
        # Spans of two sources cannot be compared, so only a sentence's first counts.
        is_first = np.zeros(len(places), bool)
        is_first[firsts] = True
        firm = np.flatnonzero(is_first[columns] & (links.data[is_kept] >= 0.5))
        spans = _span_numbers(probabilities.argmax(axis=1), categories)
        origins[places[columns[firm]]] = spans[rows[firm]]
    word_votes = word_votes.astype(votes.dtype)[codes]
    return Projection(sentences, categories, votes, word_votes, origins)


def _distinct(targets: list[list[str]]) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """Return the distinct sentences, and each token's place and number of copies."""
    numbers, _ = factorize([*map(tuple, targets)])
    sentences = [targets[i] for i in np.unique(numbers, return_index=True)[1]]
    offsets = offsets_of(targets)
    shifts, sizes = offsets_of(sentences)[numbers] - offsets[:-1], np.diff(offsets)
    places = np.arange(offsets[-1]) + np.repeat(shifts, sizes)
    return sentences, places, np.repeat(np.bincount(numbers)[numbers], sizes)


def _span_numbers(path: np.ndarray, categories: Categories) -> np.ndarray:
    """Return the number of each token's span, or -1 outside."""
    types, joins, _ = span_structure(tuple(categories.classes), categories.scheme)
    return np.where(types[path] < 0, -1, np.cumsum(~joins[np.roll(path, 1), path]))

"""Combining several annotations into one: the shared base, and majority vote."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, check_parameters, collector_paused
from skfort.corpus import (
    Sentence,
    Sentences,
    batches,
    decode_tags,
    object_array,
    permitted_transitions,
    select_rows,
    unflatten,
)
from skfort.features import SentenceTransformer
from skfort.inference import decode, transition_table
from skfort.signals._annotators._votes import Ballots, Votes
from skfort.signals._labels import with_extras

# A function from the indices of some ballots to their tag probabilities.
TagProbabilities = Callable[[Any], np.ndarray]

BLOCK_SIZE = 1 << 18  # How many probabilities to hold in memory at a time.
_TIE_BREAK = 1e-4


class Aggregator(SentenceTransformer):
    """The base of aggregators. A subclass turns votes into tag probabilities."""

    min_probability: float

    def _tag_probabilities(self, votes: Votes) -> TagProbabilities:
        raise NotImplementedError

    def _start_fit(self, X: Sentences) -> Votes:
        check_parameters(self)
        votes = Votes.gather(X)
        if not len(votes.classes):
            raise ValueError("No token has a tag, so there is nothing to aggregate.")
        self.classes_, self.scheme_ = votes.classes, votes.scheme
        return votes

    def _gather(self, X: Sentences) -> Votes:
        check_is_fitted(self)
        votes = Votes.gather(X, self.scheme_, list(self.classes_))
        return votes.with_classes(self.classes_)

    def _blocks(self, votes: Votes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the tag probabilities of a few sentences' tokens, and their best tags.

        A token that nobody tagged gets -1.
        """
        ballots, n_tags = votes.ballots, len(self.classes_)
        probabilities_of = self._tag_probabilities(votes)
        voted = np.diff(ballots.choices.indptr) > 0
        ties = ballots.choices.copy()
        ties.data = _TIE_BREAK * _precedence(ballots)
        ties = ballots._replace(choices=ties).tally(n_tags)
        for batch in batches(votes.offsets, 1 + BLOCK_SIZE // n_tags):
            offsets = votes.offsets[batch.start : batch.stop + 1]
            tokens, rows = pd.factorize(ballots.of_token[offsets[0] : offsets[-1]])
            probabilities = probabilities_of(rows)
            scores = (probabilities + ties[rows].toarray()) * voted[rows, None]
            best = scores.argmax(axis=1)[tokens].astype(np.int32)
            if self.scheme_:
                permitted = permitted_transitions(self.classes_, self.scheme_)
                _repair_spans(best, scores[tokens], offsets - offsets[0], permitted)
            yield probabilities[tokens], np.where(voted[rows][tokens], best, -1)

    def _tags(self, indices: list[np.ndarray], votes: Votes) -> np.ndarray:
        flat = np.concatenate([np.empty(0, int), *indices])
        return decode_tags(object_array([*self.classes_, None]), flat, votes.offsets)

    def predict(self, X: Sentences) -> np.ndarray:
        """Choose the valid tagging with the highest expected number of correct tags.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.

        Returns
        -------
        ndarray of lists of tags
            Span tags are in `scheme_`. A token that nobody tagged gets None.
        """
        votes = self._gather(X)
        return self._tags([best for _, best in self._blocks(votes)], votes)

    def fit_predict(self, X: Sentences, y: object = None) -> np.ndarray:
        """Fit, and return the tags of the same sentences.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.
        y : None
            Ignored.

        Returns
        -------
        ndarray of lists of tags
            As from `predict`.
        """
        return self.fit(X).predict(X)

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Estimate the probability of each tag for each token.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.

        Returns
        -------
        ndarray of ndarrays of shape (n_tokens, n_classes)
            One matrix for each sentence, with columns in the order of `classes_`.
        """
        votes = self._gather(X)
        by_ballot = self._tag_probabilities(votes)(slice(None))
        return unflatten(by_ballot[votes.ballots.of_token], votes.offsets)

    def transform(self, X: Sentences) -> list[Sentence]:
        """Add the aggregated tags, their weights and the alternatives to the sentences.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.

        Returns
        -------
        list of Sentence
            Copies with three more ``extras``. ``"label"`` is what `predict` gives.
            ``"weight"`` is that tag's probability, or 0 for None. ``"candidates"`` is
            the label or, if other tags reach `min_probability`, the set of them all.
        """
        votes = self._gather(X)
        indices, weights, candidates = [], [], []
        tags = object_array([*self.classes_, None])
        for probabilities, best in self._blocks(votes):
            own = np.arange(len(best)), best
            likely = (probabilities >= self.min_probability) & (probabilities > 0)
            likely[own] = True
            sets = tags[best]
            doubtful = np.flatnonzero((likely.sum(axis=1) > 1) & (best >= 0))
            sets[doubtful] = [frozenset(self.classes_[row]) for row in likely[doubtful]]
            indices.append(best)
            weights += (probabilities[own] * (best >= 0)).tolist()
            candidates += sets.tolist()
        with collector_paused():
            return with_extras(
                votes.sentences,
                label=self._tags(indices, votes),
                weight=unflatten(weights, votes.offsets),
                candidates=unflatten(candidates, votes.offsets),
            )


def _precedence(ballots: Ballots) -> np.ndarray:
    """Return 1 for a ballot's earliest annotator, 1/2 for the next, and so on."""
    starts, choices = ballots.choices.indptr, ballots.choices.indices
    firsts = starts[:-1].repeat(np.diff(starts))
    order = np.argsort(firsts.astype(np.int64) << 32 | ballots.annotators[choices])
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order)) - firsts
    return 0.5**ranks


def _repair_spans(
    best: np.ndarray, scores: np.ndarray, offsets: np.ndarray, permitted: np.ndarray
) -> None:
    """Where `best` has an invalid span, replace the sentence's tags by Viterbi's."""
    n_tags = len(permitted) - 1
    before, after = np.append(n_tags, best), np.append(best, n_tags)
    before[offsets] = after[offsets] = n_tags
    faults = np.flatnonzero(
        ~(permitted[before[:-1], best] & permitted[best, after[1:]])
    )
    sentences = np.unique(offsets.searchsorted(faults, "right")) - 1
    tokens, bounds = select_rows(offsets, sentences)
    best[tokens] = decode(scores[tokens], bounds, transition_table(permitted))


def vote_shares(ballots: Ballots, n_tags: int) -> TagProbabilities:
    """Return each tag's share of the votes, or equal shares where there are none."""
    counts = ballots.tally(n_tags)

    def shares(rows: Any) -> np.ndarray:
        votes = counts[rows].toarray()
        votes[~votes.any(axis=1)] = 1
        return votes / votes.sum(axis=1, keepdims=True)

    return shares


class MajorityVote(Aggregator):
    """Give each token the tag that most of its annotators chose.

    Votes on single tokens can add up to broken spans, so a sentence gets the valid
    tagging with the largest shares of the votes. A tie goes to the annotator who
    comes first in the corpus.

    Parameters
    ----------
    min_probability : float, default=0.1
        The share of the votes that makes a tag one of the ``"candidates"``.

    Attributes
    ----------
    classes_ : ndarray
        The tags.
    scheme_ : str or None
        The span scheme of the results, which is that of most annotations.

    See Also
    --------
    DawidSkene : Trusts some annotators more than others.

    Examples
    --------
    >>> from skfort.signals import merge_annotations
    >>> tags = [[["ADJ", "NOUN"]], [["NOUN", "NOUN"]], [["ADJ", None]]]
    >>> X = merge_annotations(tags, [["social", "media"]])
    >>> extras = MajorityVote().fit_transform(X)[0].extras
    >>> extras["label"], round(extras["weight"][0], 2), sorted(extras["candidates"][0])
    (['ADJ', 'NOUN'], 0.67, ['ADJ', 'NOUN'])
    """

    def __init__(self, *, min_probability: BelowOne = 0.1) -> None:
        self.min_probability = min_probability

    def fit(self, X: Sentences, y: object = None) -> Self:
        """Record the tags and the span scheme that the annotators use.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted aggregator.
        """
        self._start_fit(X)
        return self

    def _tag_probabilities(self, votes: Votes) -> TagProbabilities:
        return vote_shares(votes.ballots, len(self.classes_))

"""Dawid and Skene's model of annotators, fitted by expectation-maximisation.

A token has the true tag k with probability ``priors[k]``. Each annotator a then
independently writes the tag j with probability ``confusion[a][k, j]``. Only the columns
(a, j) that occur are stored, so many annotators and tags fit in memory.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, NonNegative, PositiveInt
from skfort.corpus import Sentences, Vocabulary
from skfort.signals._annotators._aggregation import (
    BLOCK_SIZE,
    Aggregator,
    TagProbabilities,
    vote_shares,
)
from skfort.signals._annotators._votes import Votes
from skfort.signals._tables import crosstab

_TINY = 1e-100
_MAX_ERROR_RATE = 0.99


class _Confusions:
    """Each annotator's confusion matrix, estimated from expected counts of true tags.

    Each row is smoothed towards that of the whole crowd, scaled by the annotator's own
    error rate. An extra, last matrix serves for annotators whom `fit` did not see.
    """

    def __init__(
        self, keys: np.ndarray, counts: np.ndarray, n_annotators: int, smoothing: float
    ) -> None:
        n_choices, n_tags = counts.shape
        annotators, tags = np.divmod(keys, n_tags)
        choices = np.arange(n_choices)
        self.keys, self.counts, self.smoothing = keys, counts, smoothing
        self.totals = (
            crosstab(annotators, choices, (n_annotators + 1, n_choices)) @ counts
        )
        self.n_right = np.bincount(annotators, counts[choices, tags], n_annotators + 1)
        crowd = (crosstab(tags, choices, (n_tags, n_choices)) @ counts).T
        # Pseudo-counts keep a rare tag mostly correct, and every error possible.
        crowd += np.eye(n_tags) + 1 / n_tags
        self.errors = crowd / crowd.sum(axis=1, keepdims=True)
        np.fill_diagonal(self.errors, 0)
        n_wrong = self.totals.sum(axis=1) - self.n_right
        self.error_scale = (n_wrong + 1) / (self.totals @ self.errors.sum(axis=1) + 1)

    def columns(self, annotators: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """Return P(written tag | true tag) for each pair of an annotator and a tag."""
        rates = self.errors.sum(axis=1)
        scales = np.minimum(
            self.error_scale[annotators, None], _MAX_ERROR_RATE / (rates + _TINY)
        )
        own = np.arange(len(tags)), tags
        expected = self.errors.T[tags] * scales
        expected[own] = 1 - rates[tags] * scales[own]
        rows = pd.Index(self.keys).get_indexer(annotators * len(rates) + tags)
        counts = self.counts[rows] * (rows >= 0)[:, None]
        totals = self.totals[annotators] + self.smoothing
        return (counts + self.smoothing * expected) / (totals + _TINY)


def _posteriors(
    choices: Any, logs: np.ndarray, priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each ballot's tag probabilities, and its log-likelihood."""
    joint = choices @ logs
    joint += np.log(priors + _TINY)
    maxima = joint.max(axis=1, keepdims=True)
    np.exp(joint - maxima, out=joint)
    sums = joint.sum(axis=1, keepdims=True)
    return joint / sums, (maxima + np.log(sums)).ravel()


class DawidSkene(Aggregator):
    """Aggregate annotations, and learn how far to trust each annotator.

    The model needs no gold tags. It learns which tags each annotator confuses from how
    they agree with the others. So one careful annotator can outvote two careless ones,
    and an O counts for little from someone who overlooks most names.

    It assumes that errors are independent, so it believes annotators who share a
    mistake. A token with only one vote keeps it, and spans are always valid.

    Parameters
    ----------
    smoothing : float, default=100.0
        How many tokens of each tag an annotator must see for their own confusions to
        count as much as the crowd's. 0 gives the original model.
    min_probability : float, default=0.1
        The probability that makes a tag one of the ``"candidates"``.
    max_iter : int, default=50
        The largest number of EM iterations.
    tol : float, default=1e-5
        Stop when the log-likelihood of a vote changes by less than this.

    Attributes
    ----------
    classes_ : ndarray
        The tags.
    scheme_ : str or None
        The span scheme of the results, which is that of most annotations.
    annotators_ : Vocabulary
        The annotators' names.
    priors_ : ndarray of shape (n_classes,)
        The estimated share of each true tag.
    n_iter_ : int
        The number of EM iterations that were run.

    See Also
    --------
    LabelModel : Models spans too, and is the choice for rules.
    MajorityVote : Trusts all annotators alike.

    Examples
    --------
    >>> from skfort.signals import merge_annotations
    >>> tags = {"a": ["N", "V", "N", "V"], "b": ["N", "V", "N", "V"], "c": ["N"] * 4}
    >>> X = merge_annotations({k: [v] for k, v in tags.items()}, [list("wxyz")])
    >>> model = DawidSkene().fit(X)
    >>> model.predict(X)[0], model.skill_["accuracy"].idxmin()
    (['N', 'V', 'N', 'V'], 'c')
    """

    def __init__(
        self,
        *,
        smoothing: NonNegative = 100.0,
        min_probability: BelowOne = 0.1,
        max_iter: PositiveInt = 50,
        tol: NonNegative = 1e-5,
    ) -> None:
        self.smoothing = smoothing
        self.min_probability = min_probability
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Sentences, y: object = None) -> Self:
        """Estimate each annotator's confusion matrix by expectation-maximisation.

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
        self.__dict__.pop("n_iter_", None)  # An interrupted fit leaves no model.
        votes = self._start_fit(X)
        ballots, n_tags = votes.ballots, len(votes.classes)
        self.annotators_ = Vocabulary(votes.names)
        self._keys = ballots.annotators * n_tags + ballots.tags
        n_votes = np.diff(ballots.choices.indptr)
        # A token with one vote says nothing about confusions, so it only feeds priors.
        shared = np.flatnonzero(n_votes > 1)
        n_compared = max(1, ballots.n_tokens[shared] @ n_votes[shared])
        lone = (ballots.n_tokens * (n_votes == 1)) @ ballots.tally(n_tags)
        # Each block updates the whole table of counts, so smaller ones would be slow.
        step = max(BLOCK_SIZE // n_tags, len(self._keys))
        blocks = np.split(shared, range(step, len(shared), step))
        parts = [(b, ballots.choices[b], ballots.n_tokens[b]) for b in blocks]
        shares, logs, history = vote_shares(ballots, n_tags), None, [-np.inf]
        for _ in range(self.max_iter):
            counts, priors = np.zeros((len(self._keys), n_tags)), lone.copy()
            likelihood = np.inf if logs is None else 0.0
            for block, choices, sizes in parts:
                if logs is None:
                    probabilities = shares(block)
                else:
                    probabilities, evidence = _posteriors(choices, logs, self.priors_)
                    likelihood += evidence @ sizes
                priors += sizes @ probabilities
                counts += choices.T @ (probabilities * sizes[:, None])
            self._counts, self.priors_ = counts, priors / priors.sum()
            logs = self._log_confusions(ballots.annotators, ballots.tags)
            history.append(likelihood / n_compared)
            if abs(history[-1] - history[-2]) < self.tol:
                break
        self.n_iter_ = len(history) - 1
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_iter_")

    def _confusions(self) -> _Confusions:
        n_annotators = len(self.annotators_)
        return _Confusions(self._keys, self._counts, n_annotators, self.smoothing)

    def _log_confusions(self, annotators: np.ndarray, tags: np.ndarray) -> np.ndarray:
        return np.log(self._confusions().columns(annotators, tags) + _TINY)

    def _tag_probabilities(self, votes: Votes) -> TagProbabilities:
        ballots = votes.ballots
        logs = self._log_confusions(
            self.annotators_.lookup(votes.names)[ballots.annotators], ballots.tags
        )

        def probabilities(rows: Any) -> np.ndarray:
            choices = ballots.choices[rows]
            result = _posteriors(choices, logs, self.priors_)[0]
            lone = np.flatnonzero(np.diff(choices.indptr) == 1)
            result[lone] = 0
            result[lone, ballots.tags[choices.indices[choices.indptr[lone]]]] = 1
            return result

        return probabilities

    @property
    def skill_(self) -> pd.DataFrame:
        """Each annotator's estimated ``accuracy``, on ``n_tokens`` shared tokens."""
        check_is_fitted(self)
        confusions = self._confusions()
        n_tokens = confusions.totals.sum(axis=1)[:-1].round().astype(int)
        accuracy = confusions.n_right[:-1] / np.where(n_tokens, n_tokens, np.nan)
        columns = {"n_tokens": n_tokens, "accuracy": accuracy}
        return pd.DataFrame(columns, list(self.annotators_))

    def confusion(self, annotator: str | int) -> pd.DataFrame:
        """Return one annotator's estimated confusion matrix.

        Parameters
        ----------
        annotator : str or int
            The name that the annotator has in `skill_`.

        Returns
        -------
        DataFrame of shape (n_classes, n_classes)
            The probability of writing the column's tag when the row's tag is true.
        """
        check_is_fitted(self)
        if (number := self.annotators_.lookup([str(annotator)])[0]) < 0:
            raise ValueError(f"There is no annotator {annotator!r}: see skill_.")
        tags, names = np.arange(len(self.classes_)), self.classes_.tolist()
        columns = self._confusions().columns(np.full_like(tags, number), tags)
        return pd.DataFrame(columns.T, names, names)

"""Dawid and Skene's model of annotators, fitted by expectation-maximisation.

A token has a true tag k with the chance ``priors[k]``, and each annotator a, on their
own, writes j for it with the chance ``confusion[a][k, j]``. Only the columns (a, j)
that occur are ever stored, so many annotators and many tags fit in memory.
"""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_number
from skfort.corpus import Vocabulary
from skfort.signals._aggregation import BLOCK_SIZE, Aggregator, Chances, vote_shares
from skfort.signals._votes import Votes, table

_TINY = 1e-100
_MOST_ERRORS = 0.99


class _Confusions:
    """Each annotator's confusion matrix, from expected counts of true tags.

    A row is drawn towards the whole crowd's, with its errors scaled by how many the
    annotator makes. The last annotator stands for a stranger.
    """

    def __init__(
        self, keys: np.ndarray, counts: np.ndarray, n_annotators: int, smoothing: float
    ) -> None:
        n_choices, n_tags = counts.shape
        annotators, tags = np.divmod(keys, n_tags)
        choices = np.arange(n_choices)
        self.keys, self.counts, self.smoothing = keys, counts, smoothing
        self.totals = table(annotators, choices, (n_annotators + 1, n_choices)) @ counts
        self.n_right = np.bincount(annotators, counts[choices, tags], n_annotators + 1)
        crowd = (table(tags, choices, (n_tags, n_choices)) @ counts).T
        # Two made-up votes keep a rare tag mostly right, and every error possible.
        crowd += np.eye(n_tags) + 1 / n_tags
        self.errors = crowd / crowd.sum(axis=1, keepdims=True)
        np.fill_diagonal(self.errors, 0)
        n_wrong = self.totals.sum(axis=1) - self.n_right
        self.carelessness = (n_wrong + 1) / (self.totals @ self.errors.sum(axis=1) + 1)

    def columns(self, annotators: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """Return the chance of each annotator's written tag under each true tag."""
        rates = self.errors.sum(axis=1)
        scales = np.minimum(
            self.carelessness[annotators, None], _MOST_ERRORS / (rates + _TINY)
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
    tops = joint.max(axis=1, keepdims=True)
    np.exp(joint - tops, out=joint)
    sums = joint.sum(axis=1, keepdims=True)
    return joint / sums, (tops + np.log(sums)).ravel()


class DawidSkene(Aggregator):
    """Aggregate annotations, trusting each annotator as far as they deserve.

    Without any gold tags, it learns which tags each annotator mixes up, from how they
    agree with the rest. So one careful annotator can outvote two careless ones, and an
    O counts for little from someone who overlooks most names. It takes errors to be
    independent: annotators who share a mistake are believed. A lone vote is kept, and
    spans are always valid.

    Parameters
    ----------
    smoothing : float, default=100.0
        How many tokens of each tag an annotator must see for their own confusions to
        count as much as the crowd's. 0 gives the original model.
    min_probability : float, default=0.1
        The probability that makes a tag one of the ``"candidates"``.
    max_iter : int, default=50
    tol : float, default=1e-5
        Stop when the log-likelihood of a vote changes by less than this.

    Attributes
    ----------
    classes_ : ndarray
    scheme_ : str or None
        The span scheme of the results, which is that of most annotations.
    annotators_ : Vocabulary
    priors_ : ndarray of shape (n_classes,)
        The estimated share of each true tag.
    n_iter_ : int

    See Also
    --------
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
        smoothing: float = 100.0,
        min_probability: float = 0.1,
        max_iter: int = 50,
        tol: float = 1e-5,
    ) -> None:
        self.smoothing = smoothing
        self.min_probability = min_probability
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each annotator's confusions, on sentences from `merge_annotations`."""
        check_number(self.smoothing, "smoothing")
        check_number(self.tol, "tol")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        self.__dict__.pop("n_iter_", None)  # An interrupted fit leaves no model.
        votes = self._start_fit(X)
        ballots, n_tags = votes.ballots, len(votes.classes)
        self.annotators_ = Vocabulary(votes.names)
        self._keys = ballots.annotators * n_tags + ballots.tags
        n_votes = np.diff(ballots.choices.indptr)
        # Lone votes would teach only that each annotator has tags of their own.
        shared = np.flatnonzero(n_votes > 1)
        n_compared = max(1, ballots.n_tokens[shared] @ n_votes[shared])
        lone = (ballots.n_tokens * (n_votes == 1)) @ ballots.tally(n_tags)
        # A block must outweigh the table of counts that it adds to.
        step = max(BLOCK_SIZE // n_tags, len(self._keys))
        blocks = np.split(shared, range(step, len(shared), step))
        parts = [(b, ballots.choices[b], ballots.n_tokens[b]) for b in blocks]
        shares, logs, history = vote_shares(ballots, n_tags), None, [-np.inf]
        for _ in range(self.max_iter):
            counts, priors = np.zeros((len(self._keys), n_tags)), lone.copy()
            likelihood = np.inf if logs is None else 0.0
            for block, choices, sizes in parts:
                if logs is None:
                    chances = shares(block)
                else:
                    chances, evidence = _posteriors(choices, logs, self.priors_)
                    likelihood += evidence @ sizes
                priors += sizes @ chances
                counts += choices.T @ (chances * sizes[:, None])
            self._counts, self.priors_ = counts, priors / priors.sum()
            logs = self._logs(ballots.annotators, ballots.tags)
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

    def _logs(self, annotators: np.ndarray, tags: np.ndarray) -> np.ndarray:
        return np.log(self._confusions().columns(annotators, tags) + _TINY)

    def _chances(self, votes: Votes) -> Chances:
        ballots = votes.ballots
        logs = self._logs(
            self.annotators_.lookup(votes.names)[ballots.annotators], ballots.tags
        )

        def chances(rows: Any) -> np.ndarray:
            choices = ballots.choices[rows]
            result = _posteriors(choices, logs, self.priors_)[0]
            lone = np.flatnonzero(np.diff(choices.indptr) == 1)
            result[lone] = 0
            result[lone, ballots.tags[choices.indices[choices.indptr[lone]]]] = 1
            return result

        return chances

    @property
    def skill_(self) -> pd.DataFrame:
        """Each annotator's ``n_tokens`` shared with others, and ``accuracy`` there."""
        check_is_fitted(self)
        confusions = self._confusions()
        n_tokens = confusions.totals.sum(axis=1)[:-1].round().astype(int)
        accuracy = confusions.n_right[:-1] / np.where(n_tokens, n_tokens, np.nan)
        columns = {"n_tokens": n_tokens, "accuracy": accuracy}
        return pd.DataFrame(columns, list(self.annotators_))

    def confusion(self, annotator: Any) -> pd.DataFrame:
        """Return the chance that `annotator` writes a column's tag for a row's."""
        check_is_fitted(self)
        if (number := self.annotators_.lookup([str(annotator)])[0]) < 0:
            raise ValueError(f"There is no annotator {annotator!r}: see skill_.")
        tags, names = np.arange(len(self.classes_)), self.classes_.tolist()
        columns = self._confusions().columns(np.full_like(tags, number), tags)
        return pd.DataFrame(columns.T, names, names)

"""Splitters that read each sample's domain from X."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from skfort._utils import Samples, as_pandas, factorize
from skfort.corpus import (
    SpanLists,
    TagLists,
    carried_domains,
    object_array,
    sorted_tags,
)

_HOW_TO_GIVE = (
    "Give each sentence one with Sentence(tokens, domain=...) or a reader's domain= "
    "argument, use Document(text, domain=...) or a DataFrame with a 'domain' column, "
    "or pass groups= with one domain a sample."
)


def domains_of(X: Samples, groups: ArrayLike | None = None) -> np.ndarray:
    """Return the domain of each sample, and refuse samples that have none.

    Parameters
    ----------
    X : sentences, documents, TokenMatrix or DataFrame
        The samples. A DataFrame needs a column ``domain``, and may hold anything else.
    groups : array-like of shape (n_samples,), default=None
        The domains, for an X that cannot carry them. If given, X's are ignored.

    Returns
    -------
    ndarray of shape (n_samples,)
        The domains.

    Examples
    --------
    >>> from skfort import Sentence
    >>> domains_of([Sentence(["lol"], domain="tweets")]).tolist()
    ['tweets']
    """
    if groups is None:
        domains = object_array(carried_domains(X))
    else:
        domains = np.asarray(as_pandas(groups), object)
        if domains.ndim != 1:
            raise ValueError(
                f"groups must hold one domain a sample, but has shape {domains.shape}."
            )
        check_consistent_length(X, domains)
    missing = pd.isna(domains)
    missing[~missing] = domains[~missing] == ""
    if missing.all():
        raise ValueError(f"No sample of X has a domain. {_HOW_TO_GIVE}")
    if missing.any():
        raise ValueError(
            f"Sample {missing.argmax()} has no domain ({missing.sum()} of "
            f"{len(domains)} have none). {_HOW_TO_GIVE}"
        )
    return domains


class _DomainSplitter(BaseCrossValidator):
    """Splits that keep every domain whole."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    @abstractmethod
    def _plan(self, names: list[Any]) -> list[tuple[list[Any], Any]]:
        """Return the training domains and the test domain of each split."""

    def split(
        self,
        X: Samples,
        y: TagLists | SpanLists | ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of the training and test samples of each split.

        Parameters
        ----------
        X : sentences, documents, TokenMatrix or DataFrame
            The samples, each with its domain unless `groups` is given.
        y : None
            Ignored.
        groups : array-like of shape (n_samples,), default=None
            The domain of each sample, for an X that cannot carry domains.

        Yields
        ------
        train : ndarray
            The indices of the training samples.
        test : ndarray
            The indices of the test samples.
        """
        codes, names = _encode(X, groups)
        for sources, target in self._plan(names):
            train = np.array([name in sources for name in names])[codes]
            yield np.flatnonzero(train), np.flatnonzero(codes == names.index(target))

    def get_n_splits(
        self,
        X: Samples | None = None,
        y: TagLists | SpanLists | ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """Return the number of splits, which depends on the domains.

        Parameters
        ----------
        X : sentences, documents, TokenMatrix or DataFrame
            The samples, each with its domain unless `groups` is given.
        y : None
            Ignored.
        groups : array-like of shape (n_samples,), default=None
            The domain of each sample, for an X that cannot carry domains.

        Returns
        -------
        int
            The number of splits.
        """
        return len(self._plan(_encode(X, groups)[1]))


def _encode(X: Any, groups: Any) -> tuple[np.ndarray, list[Any]]:
    codes, names = factorize(domains_of(X, groups).tolist())
    if len(names) < 2:
        raise ValueError(
            f"Every sample has the domain {names[0]!r}, and holding one out takes "
            "at least two. To split within a domain, use KFold."
        )
    return codes, names


def _choose(chosen: Any, names: list[Any], parameter: str) -> list[Any]:
    """Return the domains that a parameter names, or all of them in sorted order."""
    ordered = sorted_tags(names).tolist()
    if chosen is None:
        return ordered
    chosen = [chosen] if np.isscalar(chosen) else list(dict.fromkeys(chosen))
    if not chosen or not set(names).issuperset(chosen):
        raise ValueError(
            f"{parameter} must name one or more of the domains {ordered}, "
            f"but is {chosen}."
        )
    return chosen


class LeaveOneDomainOut(_DomainSplitter):
    """Test on each domain in turn, after training on all the others.

    A random split tests on text that is just like the training text, and so
    favours settings that memorise it. This one favours settings that carry over
    to a new domain.

    Parameters
    ----------
    targets : domain or list of domains, default=None
        The domains to hold out, in order. None means all, in sorted order.

    See Also
    --------
    DomainPairs : Train on one domain at a time.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [Sentence(["hi"], domain=d) for d in ("news", "chat", "news", "law")]
    >>> for train, test in LeaveOneDomainOut().split(X):
    ...     print(X[test[0]].domain, train, test)
    chat [0 2 3] [1]
    law [0 1 2] [3]
    news [1 3] [0 2]
    """

    def __init__(self, targets: str | Sequence[Any] | None = None) -> None:
        self.targets = targets

    def _plan(self, names: list[Any]) -> list[tuple[list[Any], Any]]:
        return [
            ([name for name in names if name != target], target)
            for target in _choose(self.targets, names, "targets")
        ]


class DomainPairs(_DomainSplitter):
    """Train on one domain and test on another, for every ordered pair.

    Parameters
    ----------
    sources, targets : domain or list of domains, default=None
        The domains to train on and to test on, in order. None means all, in sorted
        order. A domain is never paired with itself.

    See Also
    --------
    LeaveOneDomainOut : Train on all domains but one.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [Sentence(["hi"], domain=d) for d in ("news", "chat", "news", "law")]
    >>> for train, test in DomainPairs(sources="news").split(X):
    ...     print(X[train[0]].domain, "to", X[test[0]].domain, train, test)
    news to chat [0 2] [1]
    news to law [0 2] [3]
    """

    def __init__(
        self,
        sources: str | Sequence[Any] | None = None,
        targets: str | Sequence[Any] | None = None,
    ) -> None:
        self.sources = sources
        self.targets = targets

    def _plan(self, names: list[Any]) -> list[tuple[list[Any], Any]]:
        pairs = [
            ([source], target)
            for source in _choose(self.sources, names, "sources")
            for target in _choose(self.targets, names, "targets")
            if source != target
        ]
        if not pairs:
            raise ValueError(f"{self!r} has no pair of two different domains.")
        return pairs

"""The k-shot protocol: adapt to a few samples of a new language, and test on more."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_consistent_length

from skfort._utils import (
    NonNegativeInt,
    PositiveInt,
    Samples,
    as_pandas,
    checked,
    factorize,
)
from skfort.corpus import (
    SideData,
    TagLists,
    check_side_data,
    language_name,
    named_columns,
    sentence_facts,
)
from skfort.model_selection._leaks import fingerprint_labelled, refuse_leak

GroupBy = Literal["auto", "language", "domain"]


@checked
def few_shot_groups(X: Samples, group_by: GroupBy = "auto") -> dict[Any, np.ndarray]:
    """Return the indices of the samples of each language or domain, in sorted order.

    Parameters
    ----------
    X : sentences, TokenMatrix or DataFrame
        The samples.
    group_by : {"auto", "language", "domain"}, default="auto"
        What to group by. "auto" means languages if there are several, or else domains
        if there are several. Failing both, all samples form one group.

    Returns
    -------
    dict of str to ndarray
        The indices of each group's samples, by the group's name.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [Sentence(["ja"], language=name) for name in ("sv", "da", "swe")]
    >>> few_shot_groups(X)
    {'dan': array([1]), 'swe': array([0, 2])}
    """
    X = as_pandas(X)
    fact = _grouping_fact(X) if group_by == "auto" else group_by
    facts = _facts(X, fact)
    codes, names = factorize(facts)
    if None in names and (group_by != "auto" or len(names) > 1):
        raise ValueError(
            f"Sample {facts.index(None)} has no {fact}. Give each one with "
            f"Sentence(tokens, {fact}=...), a reader's {fact}= argument, or a "
            f"DataFrame's column {fact!r}."
        )
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())
    return dict(
        sorted(zip(names, members, strict=False), key=lambda item: str(item[0]))
    )


def _grouping_fact(X: Any) -> GroupBy:
    """Return the first of language and domain that varies within X."""
    facts: tuple[GroupBy, ...] = ("language", "domain")
    varied = (fact for fact in facts if len(set(_facts(X, fact)) - {None}) > 1)
    return next(varied, "language")


def _column(X: Any, name: str) -> list[Any] | None:
    """Return a column of a DataFrame or of a list of dicts, if X has it."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], dict):
        X = pd.DataFrame(X)
    columns = named_columns(X)
    return list(X[columns[name]]) if name in columns else None


def _facts(X: Any, fact: str) -> list[Any]:
    if (values := _column(X, fact)) is None:
        has_questions = _column(X, "question") is not None
        values = [None] * len(X) if has_questions else sentence_facts(X, fact)
    tidy = language_name if fact == "language" else lambda name: name
    return [None if pd.isna(value) or value == "" else tidy(value) for value in values]


@dataclass(frozen=True)
class FewShotScores:
    """What `few_shot_scores` measured.

    Parameters
    ----------
    draws : DataFrame
        A row for each adaptation, with its ``group``, ``shots``, ``draw`` and
        ``score``.
    """

    draws: pd.DataFrame

    def by_group(self) -> pd.DataFrame:
        """Return the mean score of each group at each number of shots.

        Returns
        -------
        DataFrame
            A row for each group, and a column for each number of shots.
        """
        means = self.draws.groupby(["group", "shots"], dropna=False)["score"].mean()
        return means.unstack()

    def summary(self) -> pd.DataFrame:
        """Return the mean and the worst group's score at each number of shots.

        The worst group is that with the lowest mean over draws. The columns
        ``mean_std`` and ``worst_std`` say how both scores vary from draw to draw.

        Returns
        -------
        DataFrame
            A row for each number of shots, with the columns ``mean``, ``mean_std``,
            ``worst``, ``worst_std`` and ``worst_group``.
        """
        rows = {}
        for shots, own in self.draws.groupby("shots"):
            codes, names = factorize(own["group"].tolist())  # A name may be None.
            numbered = own.assign(group=codes)
            table = numbered.pivot(index="draw", columns="group", values="score")
            lowest = int(table.mean().argmin())
            worst = table.iloc[:, lowest]
            rows[shots] = {
                "mean": table.mean(axis=1).mean(),
                "mean_std": table.mean(axis=1).std(ddof=0),
                "worst": worst.mean(),
                "worst_std": worst.std(ddof=0),
                "worst_group": names[lowest],
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("shots")


@checked
def few_shot_scores(
    estimator: BaseEstimator,
    X: Samples,
    y: TagLists | ArrayLike | None = None,
    *,
    shots: int | Iterable[int] = (0, 5, 10, 20),
    n_draws: PositiveInt = 20,
    support: SideData | None = None,
    group_by: GroupBy = "auto",
    scoring: Callable[..., float] | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> FewShotScores:
    """Score a fitted estimator on new languages, after adapting to a few samples.

    The few samples that a model adapts to are called its support set. Which ones it
    gets matters more than most settings do, so many support sets are drawn for each
    language. All are tested on the same samples, which no support set contains.

    Within a draw, a larger support set extends a smaller one. With the same
    `random_state`, two estimators get the same draws, so their scores can be paired.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A fitted estimator with an ``adapt`` method, or a pipeline that ends in one.
    X : sentences, TokenMatrix or DataFrame
        Languages or domains that the estimator was not fitted on.
    y : list, default=None
        The labels of X, if the estimator needs any.
    shots : int or list of int, default=(0, 5, 10, 20)
        Sizes of support sets. 0 scores the estimator as it is.
    n_draws : int, default=20
        How many support sets of each size are drawn for each group.
    support : SideData, default=None
        Samples of the same groups to draw from, so that all of X is tested. None sets
        aside a third of each group for this, or the largest of `shots` if that is
        more. Questions with the same ``context`` stay together.
    group_by : {"auto", "language", "domain"}, default="auto"
        What to group the samples by, as in `few_shot_groups`.
    scoring : callable, default=None
        Called as ``scoring(adapted, X, y)``. Higher is better. None calls ``score``.
    random_state : int, Generator or None, default=0
        Seeds the draws.

    Returns
    -------
    FewShotScores
        The score of every draw, with methods that summarise them.

    See Also
    --------
    skfort.plot.plot_few_shot_curves : The learning curves.

    Examples
    --------
    >>> from skfort import MetaLearningTagger
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> tagger = MetaLearningTagger(max_epochs=2).fit(X[::2], y[::2])
    >>> scores = few_shot_scores(tagger, X[1::2], y[1::2], shots=[0, 5], n_draws=2)
    >>> scores.summary()[["mean", "worst"]].shape
    (2, 2)
    """
    sizes = sorted(set(check_shots(shots)))
    if scoring is not None and not callable(scoring):
        raise TypeError(f"scoring must be None or a scorer, but is {scoring!r}.")
    X, y = as_pandas(X), as_pandas(y)
    pool = SideData(X, y) if support is None else check_side_data(support, "support")
    check_consistent_length(X, y)
    check_consistent_length(pool.X, pool.y)
    groups = few_shot_groups(X, group_by)
    if group_by == "auto" and None not in groups:
        group_by = _grouping_fact(X)  # The support is grouped as X is.
    pools = groups if support is None else few_shot_groups(pool.X, group_by)
    if not groups:
        raise ValueError("X is empty, so there is nothing to score.")
    if support is not None:
        refuse_leak(fingerprint_labelled(pool.X, pool.y), X, y)
    X_pool, contexts = pool.X, _contexts(X)
    while isinstance(estimator, Pipeline):  # It would not forward `adapt`.
        if len(estimator) > 1:
            X = estimator[:-1].transform(X)
            X_pool = X if support is None else estimator[:-1].transform(X_pool)
        estimator = estimator[-1]
    if not hasattr(estimator, "adapt"):
        raise TypeError(f"{type(estimator).__name__} has no adapt method.")
    score = scoring or (lambda adapted, *tested: adapted.score(*tested))
    seed = int(np.random.default_rng(random_state).integers(2**32))
    records = []
    for name, tested in groups.items():
        # A group's draws do not depend on which others there are.
        random = np.random.default_rng([seed, crc32(str(name).encode())])
        drawable = pools.get(name, tested[:0])
        if support is None:
            aside = max(sizes[-1], len(tested) // 3)
            drawable, tested = _set_aside(random.permutation(tested), aside, contexts)
        if len(drawable) < sizes[-1] or not len(tested):
            raise ValueError(
                f"{name!r} has {len(drawable)} samples to draw from, which is too few "
                f"for {sizes[-1]} shots and a test on other text. Lower shots, or "
                "leave it out."
            )
        test = _take(X, y, tested)
        unadapted = score(estimator, *test) if sizes[0] == 0 else None
        for draw in range(n_draws):
            order = random.permutation(drawable)
            for size in sizes:
                few = _take(X_pool, pool.y, order[:size])
                value = score(estimator.adapt(*few), *test) if size else unadapted
                records.append((name, size, draw, value))
    columns = ["group", "shots", "draw", "score"]
    return FewShotScores(pd.DataFrame(records, columns=columns))


@checked
def check_shots(shots: NonNegativeInt | Iterable[NonNegativeInt]) -> list[int]:
    """Return one size of support set, or several, as a list."""
    sizes = list(shots) if isinstance(shots, Iterable) else [shots]
    if not sizes:
        raise ValueError(f"shots must be one or more integers, but is {shots!r}.")
    return sizes


def _contexts(X: Any) -> np.ndarray:
    """Return a number for each sample, which questions on one paragraph share."""
    texts = _column(X, "context") if _column(X, "question") else None
    return factorize(texts)[0] if texts else np.arange(len(X))


def _set_aside(rows: np.ndarray, count: int, contexts: np.ndarray) -> list[np.ndarray]:
    """Split off at least `count` of the rows, with all others of their contexts."""
    codes, _ = factorize(contexts[rows].tolist())
    is_aside = np.isin(codes, np.sort(codes)[:count])
    return [rows[is_aside], rows[~is_aside]]


def _take(X: Any, y: Any, rows: np.ndarray) -> list[Any]:
    """Return the chosen part of X, and that of y if there is one."""
    return [_safe_indexing(part, rows) for part in (X, y) if part is not None]

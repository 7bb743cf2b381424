"""Fit and score every estimator on every split."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.multiclass import type_of_target

from skfort._utils import address_fit_params, check_option, progress
from skfort.benchmark._reference import ReferenceCRF
from skfort.benchmark._scoring import choose_metrics, score_part, scored_parts
from skfort.benchmark._splits import check_scorable, name_splits
from skfort.benchmark._table import BenchmarkTable
from skfort.benchmark._tasks import OnePerTask
from skfort.corpus import SideData, factorize, object_array
from skfort.metrics import bootstrap_interval, unseen_word_rate
from skfort.model_selection import (
    LeaveOneDomainOut,
    LeavePairsOut,
    fingerprint_labelled,
    refuse_leak,
)
from skfort.parallel import run_jobs
from skfort.taggers import MostFrequentTagger, reusable, scored_against


class _Run(NamedTuple):
    """What one estimator did on one split."""

    predicted: Any
    fit_time: float
    predict_time: float


def benchmark(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    baselines: Mapping[str, Any] | None = None,
    against: str | None = None,
    metric: str = "auto",
    params: Mapping[str, Any] | None = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool | None = None,
) -> BenchmarkTable:
    """Compare estimators with baselines on domains that they were not trained on.

    A copy of each estimator is fitted and scored on each split. One whose ``fit``
    takes ``target``, even inside a pipeline or a search, is given that split's test
    samples as ``target=SideData(X_test)``: their words, and never their labels.

    If the sentences have several tasks, each is scored apart by its own metric, and
    the default baselines are fitted once a task. With `LeavePairsOut`, each held-out
    pair has its own rows, with its language as the target.

    Parameters
    ----------
    estimators : mapping of name to estimator
    X : sentences, or the documents or rows that classifiers take
        A DataFrame's column that equals `y` is left out.
    y : one list of tags a sentence, or one class a sample
    cv : splitter, int or iterable of splits, default=None
        None means ``LeaveOneDomainOut()``.
    groups : array-like of shape (n_samples,), default=None
        The domains, for an X that cannot carry them.
    baselines : mapping of name to estimator, default=None
        None means the most frequent tag and `ReferenceCRF` or, for classifiers, the
        most frequent class. Pass ``{}`` for no baseline.
    against : str, default=None
        The estimator or baseline to which p-values refer. None means the last
        baseline or, if there is none, the first estimator.
    metric : {"auto", "f1", "accuracy"}, default="auto"
        "auto" means span F1 if the tags mark spans, and accuracy if not.
    params : mapping, default=None
        Fit parameters by their plain names, such as ``sample_weight``. Each goes to
        every estimator that takes it, cut to the training samples if it has one
        item a sample. A ``target`` given here replaces the test samples.
    confidence : float, default=0.95
        The level of the intervals.
    n_jobs : int, default=None
        How many fits run at once. None means one, and -1 one a core. Within
        `skfort.parallel.on_cluster`, all the workers are used.
    random_state : int, Generator or None, default=0
        Seeds the intervals and p-values.
    verbose : bool, default=None
        Show a progress bar. None shows one on a terminal after two seconds.

    Returns
    -------
    BenchmarkTable
        A DataFrame with one row for each split and estimator. Its ``summary()``
        averages over the splits. With several tasks, ``task`` is the first level of
        both. Its ``predictions`` hold what each row's estimator predicted.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> from skfort.taggers import CRFTagger
    >>> table = benchmark({"CRF": CRFTagger()}, *load_sample())
    >>> list(table.columns)
    ['score', 'low', 'high', 'p_value', 'unseen_rate', 'fit_time', 'predict_time']
    >>> scores = table.summary()["score"]
    >>> bool(scores["CRF"] > scores["most frequent tag"])
    True
    """
    X, y = indexable(reusable(X), reusable(y))
    tagging = _holds_tags(y)
    metrics = choose_metrics(metric, X, y, tagging)
    mixed = len(metrics) > 1
    X = _without_labels(X, y)
    everyone, against = _line_up(estimators, baselines, against, tagging, mixed)
    params = _check_params(params, everyone)
    # A mistake in the options should show now, not after the last fit.
    options = {"confidence": confidence, "random_state": random_state}
    bootstrap_interval([["O"]], [["O"]], metric=metric, **options)
    splitter = LeaveOneDomainOut() if cv is None else check_cv(cv)
    splits = list(splitter.split(X, y, groups))
    by_pair = isinstance(splitter, LeavePairsOut)
    places = name_splits(splits, X, groups, by_pair)
    if tagging:
        check_scorable(y, splits, places)
    _check_target_labels(params.get("target"), X, y, splits)
    if groups is not None:
        params.setdefault("groups", groups)

    calls = (
        (estimator, X, y, train, test, params, f"{name!r} on {place[1]!r}")
        for place, (train, test) in zip(places, splits, strict=True)
        for name, estimator in everyone.items()
    )
    runs = run_jobs(_run, calls, n_jobs)
    finished = list(progress(runs, len(splits) * len(everyone), "benchmark", verbose))

    rows, predictions = {}, {}
    for number, (train, test) in enumerate(splits):
        results = dict(zip(everyone, finished[number * len(everyone) :], strict=False))
        gold, tags = _as_tags(_safe_indexing(y, test), results, tagging)
        X_train, X_test = _safe_indexing(X, train), _safe_indexing(X, test)
        for task, place, part in scored_parts(X_test, places[number], mixed, by_pair):
            scores = score_part(
                _safe_indexing(gold, part),
                {name: _safe_indexing(tags[name], part) for name in tags},
                against,
                metric=metrics[task],
                **options,
            )
            unseen_rate = _unseen_rate(_safe_indexing(X_test, part), X_train)
            for name, run in results.items():
                predicted = pd.Series(object_array(list(run.predicted)), test)
                predictions[*place, name] = predicted.iloc[part]
                rows[*place, name] = {
                    **scores[name],
                    "unseen_rate": unseen_rate,
                    "fit_time": run.fit_time,
                    "predict_time": run.predict_time,
                }
    # Levels in order of arrival keep that order when the table is unstacked.
    codes, levels = zip(*map(factorize, zip(*rows, strict=True)), strict=True)
    names = ["task", "source", "target", "estimator"][-len(levels) :]
    index = pd.MultiIndex(levels, codes, names=names)
    table = BenchmarkTable(list(rows.values()), index)
    table.predictions = predictions
    chosen = metrics if mixed else metrics[None]
    table.attrs.update(metric=chosen, against=against, confidence=confidence)
    return table


def _holds_tags(y: Any) -> bool:
    """Tell lists of tags from the classes of documents or rows."""
    if y is None:
        raise ValueError("benchmark needs y to score the predictions.")
    if hasattr(y, "columns") or not np.isscalar(next(iter(y), None)):
        return True
    if type_of_target(y) not in ("binary", "multiclass"):
        raise ValueError(
            "y must hold one list of tags a sentence, or one class a sample. "
            "To compare regressors, use cross_validate with the same splitter."
        )
    return False


def _without_labels(X: Any, y: Any) -> Any:
    """Drop a DataFrame's copy of `y`, which would reach ``fit`` with the target."""
    if not isinstance(X, pd.DataFrame):
        return X
    return X.drop(columns=[name for name in X if all(map(np.array_equal, X[name], y))])


def _line_up(
    estimators: Any, baselines: Any, against: str | None, tagging: bool, mixed: bool
) -> tuple[dict[str, Any], str]:
    """Return the baselines and estimators by name, and whom to test against."""
    if baselines is None and tagging:
        baselines = {
            "most frequent tag": MostFrequentTagger(),
            "sklearn-crfsuite": ReferenceCRF(),
        }
        if mixed:
            baselines = {name: OnePerTask(e) for name, e in baselines.items()}
    elif baselines is None:
        baselines = {"most frequent class": DummyClassifier()}
    for parameter, value in (("estimators", estimators), ("baselines", baselines)):
        if not isinstance(value, Mapping):
            raise TypeError(
                f"{parameter} must map names to estimators, as in "
                f"{{'CRF': CRFTagger()}}, but is of type {type(value).__name__}."
            )
    if shared := baselines.keys() & estimators.keys():
        raise ValueError(f"{sorted(shared)} also name baselines. Choose other names.")
    everyone = {name: clone(e) for name, e in {**baselines, **estimators}.items()}
    if not everyone:
        raise ValueError("There is nothing to compare: give at least one estimator.")
    if against is None:
        against = list(baselines)[-1] if baselines else next(iter(estimators))
    check_option(against, "against", everyone)
    return everyone, against


def _check_params(params: Any, everyone: dict[str, Any]) -> dict[str, Any]:
    params = dict(params or {})
    for name, value in params.items():
        if not any(address_fit_params(e, {name: value}) for e in everyone.values()):
            raise ValueError(
                f"No estimator's fit takes {name!r}. Give params by their plain "
                "names, without the name of a pipeline's step."
            )
    return params


def _check_target_labels(target: Any, X: Any, y: Any, splits: list[Any]) -> None:
    """Refuse, before any fit, a `target` that has the labels of a test set."""
    if not isinstance(target, SideData) or target.y is None:
        return
    for split in splits:
        train, test = ((_safe_indexing(X, r), _safe_indexing(y, r)) for r in split)
        refuse_leak(fingerprint_labelled(target.X, target.y, trained=train), *test)


def _run(
    estimator: Any,
    X: Any,
    y: Any,
    train: np.ndarray,
    test: np.ndarray,
    params: dict[str, Any],
    label: str,
) -> _Run:
    estimator = clone(estimator)
    X_train, y_train = _safe_indexing(X, train), _safe_indexing(y, train)
    params = {name: _cut(value, y, train) for name, value in params.items()}
    params.setdefault("target", SideData(_safe_indexing(X, test)))
    params = address_fit_params(estimator, params)
    X_test = _safe_indexing(X, test)
    try:
        start = perf_counter()
        estimator.fit(X_train, y_train, **params)
        fitted = perf_counter()
        with scored_against(_safe_indexing(y, test)):
            predicted = estimator.predict(X_test)
    except Exception as error:
        error.add_note(f"This happened in benchmark, while running {label}.")
        raise
    return _Run(predicted, fitted - start, perf_counter() - fitted)


def _cut(value: Any, y: Any, rows: np.ndarray) -> Any:
    """Return the chosen rows of a parameter with one item a sample, as sklearn does."""
    is_list = isinstance(value, list | tuple)
    shape = (len(value),) if is_list else getattr(value, "shape", ())
    return _safe_indexing(value, rows) if shape[:1] == (len(y),) else value


def _as_tags(
    gold: Any, results: dict[str, _Run], tagging: bool
) -> tuple[Any, dict[str, Any]]:
    """Return gold and predicted tags. A classified sample counts as one token."""
    if tagging:
        return gold, {name: run.predicted for name, run in results.items()}
    classes = np.asarray(gold)
    return [[True]] * len(classes), {
        name: (np.ravel(run.predicted) == classes)[:, None].tolist()
        for name, run in results.items()
    }


def _unseen_rate(X_test: Any, X_train: Any) -> float:
    try:
        return unseen_word_rate(X_test, X_train=X_train)
    except (TypeError, ValueError):  # Documents, rows and feature dicts have no words.
        return np.nan

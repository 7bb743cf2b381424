"""Fit and score every estimator on every split."""

from collections.abc import Iterable, Mapping
from time import perf_counter
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.multiclass import type_of_target

from skfort._utils import (
    RandomSeed,
    Range,
    Samples,
    address_fit_params,
    checked,
    factorize,
    progress,
)
from skfort.benchmark._reference import ReferenceCRF
from skfort.benchmark._scoring import choose_metrics, score_part, scored_parts
from skfort.benchmark._splits import check_scorable, name_splits
from skfort.benchmark._table import BenchmarkTable
from skfort.benchmark._tasks import OnePerTask
from skfort.corpus import (
    Sentences,
    SideData,
    SpanLists,
    TagLists,
    check_documents,
    check_spans,
    flatten,
    object_array,
)
from skfort.entities import EntityRecognizer
from skfort.io import split_documents
from skfort.metrics import are_entities, unseen_word_rate
from skfort.model_selection import (
    LeaveOneDomainOut,
    LeavePairsOut,
    fingerprint_labelled,
    refuse_leak,
)
from skfort.parallel import run_jobs
from skfort.taggers import MostFrequentTagger, reusable, scored_against


class _SplitResult(NamedTuple):
    """What one estimator did on one split."""

    predicted: Any
    fit_time: float
    predict_time: float


@checked
def benchmark(
    estimators: Mapping[str, BaseEstimator],
    X: Sentences | Samples,
    y: TagLists | SpanLists | ArrayLike,
    *,
    cv: BaseCrossValidator | int | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
    groups: ArrayLike | None = None,
    baselines: Mapping[str, BaseEstimator] | None = None,
    against: str | None = None,
    metric: Literal["auto", "f1", "accuracy"] = "auto",
    params: Mapping[str, Any] | None = None,
    confidence: Annotated[float, Range(0, 1, "neither")] = 0.95,
    n_jobs: int | None = None,
    random_state: RandomSeed | np.random.Generator = 0,
    verbose: bool | None = None,
) -> BenchmarkTable:
    """Compare estimators with baselines on domains that they were not trained on.

    A copy of each estimator is fitted and scored on each split. One whose ``fit``
    takes ``target``, even inside a pipeline or a search, is given that split's test
    samples as ``target=SideData(X_test)``. It sees their words, never their labels.

    If the sentences have several tasks, each is scored separately by its own metric,
    and the default baselines are fitted once per task. With `LeavePairsOut`, each
    held-out pair has its own rows, with its language as the target.

    Parameters
    ----------
    estimators : mapping of name to estimator
        The taggers, entity recognizers or classifiers to compare. They are cloned.
    X : sentences, documents or rows
        The whole corpus. A DataFrame's column that equals `y` is left out.
    y : list of lists of tags or spans, or array-like of shape (n_samples,)
        The tags of each sentence, spans of each document, or class of each sample.
    cv : splitter, int or iterable of splits, default=None
        How to split the corpus. None means ``LeaveOneDomainOut()``.
    groups : array-like of shape (n_samples,), default=None
        The domains, for an X that cannot carry them.
    baselines : mapping of name to estimator, default=None
        None means the most frequent tag and `ReferenceCRF` or, for classifiers, the
        most frequent class. For spans, each tagger is put in an `EntityRecognizer`.
        Pass ``{}`` for no baseline.
    against : str, default=None
        The estimator or baseline to which p-values refer. None means the last
        baseline or, if there is none, the first estimator.
    metric : {"auto", "f1", "accuracy"}, default="auto"
        "auto" means span F1 if the tags mark spans, and accuracy if not.
    params : mapping, default=None
        Fit parameters by their plain names, such as ``sample_weight``. Each goes to
        every estimator that takes it, cut to the training samples if it has one
        item per sample. A ``target`` given here replaces the test samples.
    confidence : float, default=0.95
        The confidence level of the bootstrap intervals.
    n_jobs : int, default=None
        How many fits run at once. None means one, and -1 one per core. Within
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

    See Also
    --------
    benchmark_report : Also write the outcome as an HTML page.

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
    np.random.default_rng(random_state)  # Refuse a bad seed before the first fit.
    X, y = indexable(reusable(X), reusable(y))
    tagging = _holds_tags(y)
    if entities := are_entities(y):
        X = check_documents(X)
        y = check_spans(y, X)
    metrics = choose_metrics(metric, X, y, tagging, entities)
    mixed = len(metrics) > 1
    X = _without_labels(X, y)
    if baselines is None:
        baselines = _default_baselines(tagging, entities, mixed)
    candidates, against = _with_baselines(estimators, baselines, against)
    params = _check_params(params, candidates)
    splitter = LeaveOneDomainOut() if cv is None else check_cv(cv)
    splits = list(splitter.split(X, y, groups))
    by_pair = isinstance(splitter, LeavePairsOut)
    split_names = name_splits(splits, X, groups, by_pair)
    if tagging and not entities:
        check_scorable(y, splits, split_names)
    _check_target_labels(params.get("target"), X, y, splits)
    if groups is not None:
        params.setdefault("groups", groups)

    calls = (
        (estimator, X, y, train, test, params, f"{name!r} on {target!r}")
        for (_, target), (train, test) in zip(split_names, splits, strict=True)
        for name, estimator in candidates.items()
    )
    runs = run_jobs(_fit_and_predict, calls, n_jobs)
    finished = list(progress(runs, len(splits) * len(candidates), "benchmark", verbose))

    words = [*map(flatten, split_documents(X))] if entities else X
    rows, predictions = {}, {}
    for number, (train, test) in enumerate(splits):
        results = dict(
            zip(candidates, finished[number * len(candidates) :], strict=False)
        )
        gold, tags = _as_tags(_safe_indexing(y, test), results, tagging)
        seen, tested = _safe_indexing(words, train), _safe_indexing(words, test)
        for task, key, part in scored_parts(
            _safe_indexing(X, test), split_names[number], mixed, by_pair
        ):
            scores = score_part(
                _safe_indexing(gold, part),
                {name: _safe_indexing(tags[name], part) for name in tags},
                against,
                metric=metrics[task],
                confidence=confidence,
                random_state=random_state,
            )
            unseen_rate = _unseen_rate(_safe_indexing(tested, part), seen)
            for name, run in results.items():
                predicted = pd.Series(object_array(list(run.predicted)), test)
                predictions[*key, name] = predicted.iloc[part]
                rows[*key, name] = {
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
    """Tell whether `y` holds lists of tags or spans, and not one class per sample."""
    if y is None:
        raise ValueError("benchmark needs y to score the predictions.")
    if hasattr(y, "columns") or not np.isscalar(next(iter(y), None)):
        return True
    if type_of_target(y) not in ("binary", "multiclass"):
        raise ValueError(
            "y must hold one list of tags per sentence, or one class per sample. "
            "To compare regressors, use cross_validate with the same splitter."
        )
    return False


def _without_labels(X: Any, y: Any) -> Any:
    """Drop a DataFrame's copy of `y`, which would reach ``fit`` with the target."""
    if not isinstance(X, pd.DataFrame):
        return X
    return X.drop(columns=[name for name in X if all(map(np.array_equal, X[name], y))])


def _default_baselines(tagging: bool, entities: bool, mixed: bool) -> dict[str, Any]:
    if not tagging:
        return {"most frequent class": DummyClassifier()}
    baselines = {
        "most frequent tag": MostFrequentTagger(),
        "sklearn-crfsuite": ReferenceCRF(),
    }
    if entities:  # Confidences are not scored, so they need no calibration.
        baselines = {n: EntityRecognizer(e, cv=None) for n, e in baselines.items()}
    return {name: OnePerTask(e) if mixed else e for name, e in baselines.items()}


def _with_baselines(
    estimators: Any, baselines: Any, against: str | None
) -> tuple[dict[str, Any], str]:
    """Return the baselines and estimators by name, and the name to test against."""
    for parameter, value in (("estimators", estimators), ("baselines", baselines)):
        if not isinstance(value, Mapping):
            raise TypeError(
                f"{parameter} must map names to estimators, as in "
                f"{{'CRF': CRFTagger()}}, but is of type {type(value).__name__}."
            )
    if shared := baselines.keys() & estimators.keys():
        raise ValueError(f"{sorted(shared)} also name baselines. Choose other names.")
    candidates = {name: clone(e) for name, e in {**baselines, **estimators}.items()}
    if not candidates:
        raise ValueError("There is nothing to compare: give at least one estimator.")
    if against is None:
        against = list(baselines)[-1] if baselines else next(iter(estimators))
    if against not in candidates:
        raise ValueError(
            f"against must be one of {list(candidates)}, but is {against!r}."
        )
    return candidates, against


def _check_params(params: Any, candidates: dict[str, Any]) -> dict[str, Any]:
    params = dict(params or {})
    for name, value in params.items():
        if not any(address_fit_params(e, {name: value}) for e in candidates.values()):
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


def _fit_and_predict(
    estimator: Any,
    X: Any,
    y: Any,
    train: np.ndarray,
    test: np.ndarray,
    params: dict[str, Any],
    label: str,
) -> _SplitResult:
    estimator = clone(estimator)
    X_train, y_train = _safe_indexing(X, train), _safe_indexing(y, train)
    params = {name: _select_rows(value, y, train) for name, value in params.items()}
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
    return _SplitResult(predicted, fitted - start, perf_counter() - fitted)


def _select_rows(value: Any, y: Any, rows: np.ndarray) -> Any:
    """Return the chosen rows of a parameter that has one item per sample."""
    is_list = isinstance(value, list | tuple)
    shape = (len(value),) if is_list else getattr(value, "shape", ())
    return _safe_indexing(value, rows) if shape[:1] == (len(y),) else value


def _as_tags(
    gold: Any, results: dict[str, _SplitResult], tagging: bool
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

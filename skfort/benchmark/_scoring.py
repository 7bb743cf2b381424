"""Which parts of a test set are scored separately, and by what metric."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from skfort.benchmark._tasks import rows_by_task
from skfort.corpus import (
    Labels,
    as_sentences,
    check_aligned,
    marks_spans,
    offsets_of,
    rows_by_pair,
)
from skfort.metrics import bootstrap_interval, randomization_test


def choose_metrics(
    metric: str, X: Any, y: Any, tagging: bool, entities: bool
) -> dict[Any, str]:
    """Choose once for each task, so that its splits can be averaged.

    A corpus with one task or none has its metric under None.
    """
    tasks = rows_by_task(X) if tagging else {}
    is_mixed = len(tasks) > 1 and None not in tasks
    if entities:
        if metric == "accuracy":
            raise ValueError("y holds spans, which have no accuracy. Use metric='f1'.")
        return dict.fromkeys(tasks if is_mixed else [None], "f1")
    if not is_mixed:
        return {None: _choose_metric(metric, X, y, tagging)}
    check_aligned(y, offsets_of(as_sentences(X)))
    return {
        task: _choose_metric(metric, _safe_indexing(X, r), _safe_indexing(y, r), True)
        for task, r in tasks.items()
    }


def _choose_metric(metric: str, X: Any, y: Any, tagging: bool) -> str:
    labels = Labels.from_tags(y, offsets_of(as_sentences(X))) if tagging else None
    spans = labels is not None and metric != "accuracy" and marks_spans(labels)
    if metric == "f1" and not spans:
        raise ValueError("metric='f1' is span F1, but y holds no span tags.")
    return {"auto": "f1" if spans else "accuracy"}.get(metric, metric)


def scored_parts(
    X_test: Any, split_name: tuple[Any, Any], mixed: bool, by_pair: bool
) -> Iterator[tuple[Any, tuple[Any, ...], Any]]:
    """Yield the task, the name and the rows of each part that is scored separately."""
    if by_pair:
        for (task, language), rows in rows_by_pair(X_test).items():
            yield task if mixed else None, (task, split_name[1], language), rows
    elif mixed:
        for task, rows in rows_by_task(X_test).items():
            yield task, (task, *split_name), rows
    else:
        yield None, split_name, slice(None)


def score_part(
    gold: Any, tags: dict[str, Any], against: str, confidence: float, **options: Any
) -> dict[str, dict[str, float]]:
    """Return each estimator's score, interval and p-value."""
    scores = {}
    for name, predicted in tags.items():
        try:
            interval = bootstrap_interval(
                gold, predicted, confidence=confidence, **options
            )
        except ValueError as error:
            error.add_note(f"This happened in benchmark, while scoring {name!r}.")
            raise
        scores[name] = {**interval._asdict(), "p_value": np.nan}
    for name in [name for name in tags if name != against]:
        gap = randomization_test(gold, tags[name], tags[against], **options)
        scores[name]["p_value"] = gap.p_value
    return scores

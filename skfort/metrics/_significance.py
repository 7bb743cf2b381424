"""How much of a score, or of a gap between two, could be the luck of the test set.

Both methods resample whole sentences, since errors within one are not independent.
A sentence matters only through its counts, and in a large corpus few sets of counts
are distinct. There a resample is drawn as a number of copies of each distinct set,
which has the same distribution as drawing sentences and costs far less.
"""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from skfort.corpus import Labels, factorize, own_tag_names
from skfort.metrics._tally import choose_metric, f1_of, read_predictions, tally

# Resamples are drawn in blocks of about this many numbers, to bound the memory.
_BLOCK_SIZE = 2**14
# Drawing a number of copies costs about as much as drawing this many sentences.
_COPIES_WORTH_GROUPING = 10
# Gaps that are equal but for rounding count as equal.
_TOLERANCE = 1e-12


class Interval(NamedTuple):
    """A score, and the ends of its confidence interval."""

    score: float
    low: float
    high: float


class Comparison(NamedTuple):
    """A score minus the baseline's, and the chance of so wide a gap by luck."""

    difference: float
    p_value: float


def randomization_test(
    y_true: Any,
    y_pred: Any,
    y_baseline: Any,
    *,
    metric: str = "auto",
    sample_weight: Any = None,
    n_resamples: int = 9999,
    random_state: Any = 0,
) -> Comparison:
    """Test whether two taggers differ, by paired approximate randomisation.

    If they were equally good, it would not matter which of the two had tagged any
    one sentence. The test swaps their outputs on a random half of the sentences,
    many times, and counts how often the gap is as wide as the real one, in either
    direction.

    Parameters
    ----------
    y_true, y_pred, y_baseline : one list of tags a sentence
    metric : {"auto", "f1", "accuracy"}, default="auto"
        Span F1 or token accuracy. "auto" chooses as `tagging_score` does.
    sample_weight : one number, or one list of numbers, a sentence, default=None
    n_resamples : int, default=9999
        The p-value is never below ``1 / (n_resamples + 1)``.
    random_state : int, Generator or None, default=0

    Examples
    --------
    >>> gold, baseline = [["N", "V"]] * 20, [["N", "V"]] * 10 + [["N", "N"]] * 10
    >>> difference, p_value = randomization_test(gold, gold, baseline)
    >>> difference, p_value < 0.01
    (0.25, True)
    """
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
    counts = _sentence_counts(y_true, [y_pred, y_baseline], metric, sample_weight)
    totals = counts.sum(axis=0)
    observed = _statistic(totals)
    shifts, copies = _distinct(counts[:, 3:] - counts[:, :3])
    shifts = np.hstack([shifts, -shifts])
    random = np.random.default_rng(random_state)
    n_as_wide = 0
    for size in _block_sizes(n_resamples, len(copies)):
        swapped = random.binomial(copies[:, None], 0.5, (len(copies), size)).T
        gaps = _statistic(totals + swapped @ shifts)
        n_as_wide += int(np.sum(np.abs(gaps) >= abs(observed) - _TOLERANCE))
    return Comparison(float(observed), (n_as_wide + 1) / (n_resamples + 1))


def bootstrap_interval(
    y_true: Any,
    y_pred: Any,
    y_baseline: Any = None,
    *,
    metric: str = "auto",
    confidence: float = 0.95,
    sample_weight: Any = None,
    n_resamples: int = 2000,
    random_state: Any = 0,
) -> Interval:
    """Return a score with its percentile bootstrap interval.

    The interval shows how the score would vary on other test sets of this size and
    kind. It says nothing of other training sets or seeds.

    Parameters
    ----------
    y_true, y_pred : one list of tags a sentence
    y_baseline : one list of tags a sentence, default=None
        If given, the result is for the gain over these predictions, with both
        scored on the same resamples.
    metric : {"auto", "f1", "accuracy"}, default="auto"
        Span F1 or token accuracy. "auto" chooses as `tagging_score` does.
    confidence : float, default=0.95
    sample_weight : one number, or one list of numbers, a sentence, default=None
    n_resamples : int, default=2000
    random_state : int, Generator or None, default=0

    Examples
    --------
    >>> gold, predicted = [["N", "V"]] * 100, [["N", "V"], ["N", "N"]] * 50
    >>> [round(end, 2) for end in bootstrap_interval(gold, predicted)]
    [0.75, 0.7, 0.8]
    """
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise ValueError(
            f"confidence must lie between 0 and 1, like 0.95, but is {confidence!r}."
        )
    predictions = [y_pred] if y_baseline is None else [y_pred, y_baseline]
    counts = _sentence_counts(y_true, predictions, metric, sample_weight)
    observed = float(_statistic(counts.sum(axis=0)))
    if not counts.any():
        return Interval(observed, observed, observed)
    random = np.random.default_rng(random_state)
    totals = _resampled_totals(counts, n_resamples, random)
    tail = (1 - confidence) / 2
    low, high = np.quantile(_statistic(totals), [tail, 1 - tail]).tolist()
    return Interval(observed, low, high)


def _sentence_counts(
    y_true: Any, predictions: list[Any], metric: str, sample_weight: Any
) -> np.ndarray:
    """Return one row a sentence: its three counts, then the baseline's if any."""
    gold = Labels.from_tags(y_true, name="y_true")
    systems = [
        read_predictions(tags, gold, own_tag_names(y_true), name)
        for tags, name in zip(predictions, ("y_pred", "y_baseline"), strict=False)
    ]
    metric = choose_metric(metric, gold, *systems)
    return np.hstack(
        [tally(gold, tags, sample_weight, metric).by_sentence() for tags in systems]
    )


def _statistic(totals: np.ndarray) -> np.ndarray:
    score: np.ndarray = f1_of(totals[..., :3])
    return score if totals.shape[-1] == 3 else score - f1_of(totals[..., 3:])


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows that count for anything, and how often each occurs."""
    rows = rows[rows.any(axis=1)]
    rows = rows[np.lexsort(rows.T)]  # Several times quicker than np.unique by rows.
    starts = np.flatnonzero(np.diff(rows, axis=0, prepend=np.inf).any(axis=1))
    return rows[starts], np.diff(starts, append=len(rows))


def _resampled_totals(
    counts: np.ndarray, n_resamples: int, random: np.random.Generator
) -> np.ndarray:
    """Return the summed counts of sentences drawn with replacement, a row a draw."""
    rows, copies = _distinct(counts)
    n = int(copies.sum())
    if n > _COPIES_WORTH_GROUPING * len(rows):
        sizes = _block_sizes(n_resamples, len(rows))
        return np.vstack([random.multinomial(n, copies / n, s) @ rows for s in sizes])
    # Columns may repeat: accuracy's gold and predicted counts are the same.
    codes, _ = factorize([column.tobytes() for column in rows.T])
    columns = rows.T[np.unique(codes, return_index=True)[1]].repeat(copies, axis=1)
    ones = np.ones(n)
    blocks = [
        # No index is out of range, and "wrap" is quicker than the check.
        columns.take(random.integers(n, size=(size, n)), axis=1, mode="wrap") @ ones
        for size in _block_sizes(n_resamples, n)
    ]
    return np.hstack(blocks)[codes].T


def _block_sizes(n_resamples: int, width: int) -> Iterator[int]:
    step = max(1, _BLOCK_SIZE // max(width, 6))
    return (min(step, n_resamples - done) for done in range(0, n_resamples, step))

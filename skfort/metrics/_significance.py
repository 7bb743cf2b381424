"""Confidence intervals for a score, and significance tests between two taggers.

Both methods resample whole sentences, since errors within one are not independent.
A sentence matters only through its counts, and in a large corpus many sentences have
the same counts. A resample then draws how many copies of each distinct row of counts
to take. This has the same distribution as drawing sentences, and is much faster.
Where spans are given by their offsets, each document counts as one sentence.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from skfort._utils import PositiveInt, RandomSeed, Range, checked, factorize
from skfort.corpus import SpanLists, TagLists, Weights
from skfort.metrics._entities import tally_predictions
from skfort.metrics._tally import Metric, Tally, f1_of

# Resamples are drawn in blocks of about this many numbers, to bound the memory.
_BLOCK_SIZE = 2**14
# Drawing a number of copies costs about as much as drawing this many sentences.
_COPIES_WORTH_GROUPING = 10
# Gaps that are equal but for rounding count as equal.
_TOLERANCE = 1e-12


class Interval(NamedTuple):
    """A score with its confidence interval.

    Parameters
    ----------
    score : float
        The score on the whole test set.
    low, high : float
        The ends of the interval.
    """

    score: float
    low: float
    high: float


class Comparison(NamedTuple):
    """The result of a significance test between two taggers.

    Parameters
    ----------
    difference : float
        The tagger's score minus the baseline's.
    p_value : float
        The probability of a difference at least this large, in either
        direction, if the two taggers were equally good.
    """

    difference: float
    p_value: float


@checked
def randomization_test(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    y_baseline: TagLists | SpanLists,
    *,
    metric: Metric = "auto",
    sample_weight: Weights | None = None,
    n_resamples: PositiveInt = 9999,
    random_state: RandomSeed | np.random.Generator = 0,
) -> Comparison:
    """Test whether two taggers differ, by paired approximate randomisation.

    If they were equally good, it would not matter which of the two had tagged any
    one sentence. The test swaps their outputs on a random half of the sentences,
    many times. It counts how often the difference is at least as large as the real
    one, in either direction.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence, or spans of each document.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    y_baseline : list of list of tags or spans
        The predictions of the tagger to compare with.
    metric : {"auto", "f1", "accuracy"}, default="auto"
        Span F1 or token accuracy. "auto" chooses as `tagging_score` does.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.
    n_resamples : int, default=9999
        How many random swaps to try. The p-value is never below ``1 /
        (n_resamples + 1)``.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the resampling.

    Returns
    -------
    Comparison
        The difference between the scores, and its p-value.

    Examples
    --------
    >>> gold, baseline = [["N", "V"]] * 20, [["N", "V"]] * 10 + [["N", "N"]] * 10
    >>> difference, p_value = randomization_test(gold, gold, baseline)
    >>> difference, p_value < 0.01
    (0.25, True)
    """
    counts = _sentence_counts(
        tally_predictions(y_true, [y_pred, y_baseline], sample_weight, metric)
    )
    totals = counts.sum(axis=0)
    observed = _statistic(totals)
    shifts, copies = _distinct(counts[:, 3:] - counts[:, :3])
    shifts = np.hstack([shifts, -shifts])
    rng = np.random.default_rng(random_state)
    n_as_wide = 0
    for size in _block_sizes(n_resamples, len(copies)):
        swapped = rng.binomial(copies[:, None], 0.5, (len(copies), size)).T
        gaps = _statistic(totals + swapped @ shifts)
        n_as_wide += int(np.sum(np.abs(gaps) >= abs(observed) - _TOLERANCE))
    return Comparison(float(observed), (n_as_wide + 1) / (n_resamples + 1))


@checked
def bootstrap_interval(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    y_baseline: TagLists | SpanLists | None = None,
    *,
    metric: Metric = "auto",
    confidence: Annotated[float, Range(0, 1, "neither")] = 0.95,
    sample_weight: Weights | None = None,
    n_resamples: PositiveInt = 2000,
    random_state: RandomSeed | np.random.Generator = 0,
) -> Interval:
    """Return a score with its percentile bootstrap interval.

    The interval shows how the score would vary on other test sets of this size and
    kind. It says nothing about other training sets or seeds.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence, or spans of each document.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    y_baseline : list of list of tags or spans, default=None
        Another tagger's predictions. If they are given, the result is for the
        gain over them, with both taggers scored on the same resamples.
    metric : {"auto", "f1", "accuracy"}, default="auto"
        Span F1 or token accuracy. "auto" chooses as `tagging_score` does.
    confidence : float, default=0.95
        The share of resampled scores that the interval covers.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.
    n_resamples : int, default=2000
        How many test sets to draw.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the resampling.

    Returns
    -------
    Interval
        The score and the ends of its interval.

    Examples
    --------
    >>> gold, predicted = [["N", "V"]] * 100, [["N", "V"], ["N", "N"]] * 50
    >>> [round(end, 2) for end in bootstrap_interval(gold, predicted)]
    [0.75, 0.7, 0.8]
    """
    predictions = [y_pred] if y_baseline is None else [y_pred, y_baseline]
    counts = _sentence_counts(
        tally_predictions(y_true, predictions, sample_weight, metric)
    )
    observed = float(_statistic(counts.sum(axis=0)))
    if not counts.any():
        return Interval(observed, observed, observed)
    rng = np.random.default_rng(random_state)
    totals = _resampled_totals(counts, n_resamples, rng)
    tail = (1 - confidence) / 2
    low, high = np.quantile(_statistic(totals), [tail, 1 - tail]).tolist()
    return Interval(observed, low, high)


def _sentence_counts(tallies: list[Tally]) -> np.ndarray:
    """Return a row for each sentence: its three counts, then any baseline's."""
    return np.hstack([counted.by_sentence() for counted in tallies])


def _statistic(totals: np.ndarray) -> np.ndarray:
    score: np.ndarray = f1_of(totals[..., :3])
    return score if totals.shape[-1] == 3 else score - f1_of(totals[..., 3:])


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows that are not all zero, and how often each occurs."""
    rows = rows[rows.any(axis=1)]
    rows = rows[np.lexsort(rows.T)]  # Several times quicker than np.unique by rows.
    starts = np.flatnonzero(np.diff(rows, axis=0, prepend=np.inf).any(axis=1))
    return rows[starts], np.diff(starts, append=len(rows))


def _resampled_totals(
    counts: np.ndarray, n_resamples: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the total counts of each bootstrap resample, one in each row."""
    rows, copies = _distinct(counts)
    n = int(copies.sum())
    if n > _COPIES_WORTH_GROUPING * len(rows):
        sizes = _block_sizes(n_resamples, len(rows))
        return np.vstack([rng.multinomial(n, copies / n, s) @ rows for s in sizes])
    # Columns may repeat: accuracy's gold and predicted counts are the same.
    codes, _ = factorize([column.tobytes() for column in rows.T])
    columns = rows.T[np.unique(codes, return_index=True)[1]].repeat(copies, axis=1)
    ones = np.ones(n)
    blocks = [
        # No index is out of range, and "wrap" is quicker than the check.
        columns.take(rng.integers(n, size=(size, n)), axis=1, mode="wrap") @ ones
        for size in _block_sizes(n_resamples, n)
    ]
    return np.hstack(blocks)[codes].T


def _block_sizes(n_resamples: int, width: int) -> Iterator[int]:
    step = max(1, _BLOCK_SIZE // max(width, 6))
    return (min(step, n_resamples - done) for done in range(0, n_resamples, step))

"""Time skfort's metrics beside seqeval, sklearn-crfsuite and SciPy.

Run it with ``python benchmarks/scoring.py``. The tags are CoNLL-2000's chunks, and
the predictions come from two taggers that were trained on its test set. A million
tokens are five copies of the corpus. To time only some tasks, add their names.
"""

import sys
from functools import partial
from operator import eq
from time import process_time

import numpy as np
import pandas as pd
from scipy import stats
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2
from sklearn_crfsuite.metrics import flat_accuracy_score

from skfort import metrics
from skfort.datasets import fetch_conll2000
from skfort.taggers import CRFTagger, MostFrequentTagger

SIZES = (1_000, 10_000, 100_000, 1_000_000)  # In tokens.
SECONDS = 0.3  # Each pair of calls is repeated for about this long.


def best_times(functions, arguments):
    """Time the functions in turns, so that all meet the same machine."""
    times = []
    while np.sum(times) < SECONDS or (len(times) < 3 and np.sum(times) < 3):
        times.append([seconds(function, arguments) for function in functions])
    return np.min(times, axis=0)


def seconds(function, arguments):
    start = process_time()
    function(*arguments)
    return process_time() - start


def count_right(gold, predicted):
    pairs = zip(gold, predicted, strict=True)
    return np.array([sum(map(eq, *pair)) for pair in pairs])


def scipy_bootstrap(gold, predicted):
    return stats.bootstrap(
        (count_right(gold, predicted), np.array([len(tags) for tags in gold])),
        lambda right, lengths, axis: right.sum(axis) / lengths.sum(axis),
        paired=True,
        n_resamples=2000,
        batch=100,
        method="percentile",
    )


def scipy_randomization(gold, first, second):
    return stats.permutation_test(
        (count_right(gold, first) - count_right(gold, second),),
        np.sum,
        permutation_type="samples",
        n_resamples=9999,
        batch=100,
    )


# Each task's name, how many predictions it takes, skfort's function and the peer's.
TASKS = [
    ("span F1", 1, metrics.span_f1, seqeval.f1_score),
    (
        "strict span F1",
        1,
        partial(metrics.span_f1, mode="strict", scheme="IOB2"),
        partial(seqeval.f1_score, mode="strict", scheme=IOB2, zero_division=0),
    ),
    (
        "report",
        1,
        metrics.tagging_report,
        partial(seqeval.classification_report, zero_division=0),
    ),
    ("token accuracy", 1, metrics.token_accuracy, flat_accuracy_score),
    (
        "bootstrap interval",
        1,
        partial(metrics.bootstrap_interval, metric="accuracy"),
        scipy_bootstrap,
    ),
    (
        "randomisation test",
        2,
        partial(metrics.randomization_test, metric="accuracy"),
        scipy_randomization,
    ),
]


def main():
    X, y = fetch_conll2000("train")
    training = fetch_conll2000("test")
    taggers = CRFTagger(), MostFrequentTagger()
    tags = [y, *(list(tagger.fit(*training).predict(X)) for tagger in taggers)]
    tags = [5 * column for column in tags]
    ends = np.cumsum([len(sentence) for sentence in tags[0]])
    rows = []
    for name, n_predictions, ours, peer in TASKS:
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        for size in SIZES:
            n = np.searchsorted(ends, size) + 1
            arguments = [column[:n] for column in tags[: 1 + n_predictions]]
            times = 1000 * best_times([ours, peer], arguments)
            rows.append([name, ends[n - 1], *times, times[1] / times[0]])
    table = pd.DataFrame(rows, columns=["task", "tokens", "ms", "peer ms", "ratio"])
    print(table.to_string(index=False, float_format="{:.2f}".format))


if __name__ == "__main__":
    main()

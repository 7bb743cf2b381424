"""Time skfort's metrics beside seqeval, sklearn-crfsuite and SciPy.

Run it with ``python benchmarks/scoring.py``. The tags are CoNLL-2000's chunks, and
the predictions come from two taggers that were trained on its test set.
"""

from functools import partial
from operator import eq
from time import perf_counter

import numpy as np
import pandas as pd
from scipy import stats
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2
from sklearn_crfsuite.metrics import flat_accuracy_score

from skfort import metrics
from skfort.datasets import fetch_conll2000
from skfort.taggers import CRFTagger, MostFrequentTagger

SECONDS = 0.5  # Each call is repeated for about this long, and the best time kept.


def best_time(function, *arguments):
    times = []
    while sum(times) < SECONDS:
        start = perf_counter()
        function(*arguments)
        times.append(perf_counter() - start)
    return min(times)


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
    sizes = [[column[:n] for column in tags] for n in (100, len(y))]
    rows = []
    for name, n_predictions, ours, peer in TASKS:
        for corpus in sizes:
            arguments = corpus[: 1 + n_predictions]
            times = [1000 * best_time(f, *arguments) for f in (ours, peer)]
            rows.append([name, sum(map(len, corpus[0])), *times, times[1] / times[0]])
        tenfold = [10 * column for column in arguments]
        time = 1000 * best_time(ours, *tenfold)
        rows.append([name, sum(map(len, tenfold[0])), time, np.nan, np.nan])
    table = pd.DataFrame(rows, columns=["task", "tokens", "ms", "peer ms", "ratio"])
    print(table.to_string(index=False, float_format="{:.1f}".format, na_rep="-"))


if __name__ == "__main__":
    main()

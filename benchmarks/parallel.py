"""Measure a grid search and bulk tagging with one worker and with two.

python benchmarks/parallel.py [--peer]

With --peer, compare only on_cluster and joblib's own Dask backend with scatter.
CPU time is that of this process and its workers. Bytes are counted on all of the
machine's network interfaces, so nothing else should be using them.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from time import perf_counter
from typing import Any

import joblib
import pandas as pd
import psutil
from distributed import Client
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from skfort import CRFTagger
from skfort.datasets import fetch_ewt
from skfort.model_selection import LeaveOneDomainOut
from skfort.parallel import on_cluster
from skfort.taggers import tag_stream

GRID = {"l2": [0.003, 0.01, 0.03, 0.1, 0.3, 1.0]}


def counters() -> pd.Series:
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    cpu = sum(sum(process.cpu_times()[:2]) for process in processes)
    sent = psutil.net_io_counters().bytes_sent / 1e6
    return pd.Series({"seconds": perf_counter(), "CPU seconds": cpu, "MB sent": sent})


def cost(job: Callable[[], Any], place: Callable[[], Any]) -> pd.Series:
    start = counters()
    with place():
        job()
    return counters() - start


def main() -> None:
    X, y = fetch_ewt("train")
    tagger = CRFTagger().fit(X, y)
    batches = [X[start : start + 3000] for start in range(0, len(X), 3000)] * 10

    def measure(n_jobs: int, place: Any = nullcontext, tag_place: Any = None) -> Any:
        cv = LeaveOneDomainOut()
        search = GridSearchCV(CRFTagger(), GRID, cv=cv, n_jobs=n_jobs, refit=False)
        costs = {
            "first search": cost(lambda: search.fit(X, y), place),
            "second search": cost(lambda: search.fit(X, y), place),
            "tagging": cost(
                lambda: list(tag_stream(tagger, batches, n_jobs)), tag_place or place
            ),
        }
        return pd.DataFrame(costs).T

    cluster = partial(Client, threads_per_worker=1, dashboard_address=None)
    rows = {}
    if "--peer" in sys.argv:
        dask = partial(joblib.parallel_config, "dask")
        with cluster(n_workers=2):
            rows["joblib with scatter"] = measure(
                2, partial(dask, scatter=[X, y]), partial(dask, scatter=[tagger])
            )
    else:
        with threadpool_limits(1):
            rows["one process"] = measure(1)
            threads = partial(joblib.parallel_config, "threading")
            rows["n_jobs=2, threads"] = measure(2, threads)
        rows["n_jobs=2"] = measure(2)
        with cluster(n_workers=1):
            rows["on_cluster, one worker"] = measure(1, on_cluster)
    with cluster(n_workers=2):
        rows["on_cluster, two workers"] = measure(2, on_cluster)
    print(f"{len(GRID['l2'])} settings by 5 genres; {sum(map(len, X)):,} tokens")
    print(pd.concat(rows).round(1).to_string())


if __name__ == "__main__":
    main()

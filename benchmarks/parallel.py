"""Time a grid search and bulk tagging with one worker and with two.

python benchmarks/parallel.py [--peer]
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from time import perf_counter
from typing import Any

import joblib
import pandas as pd
from distributed import Client
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from skfort import CRFTagger
from skfort.datasets import fetch_ewt
from skfort.model_selection import LeaveOneDomainOut
from skfort.parallel import on_cluster
from skfort.taggers import tag_stream

GRID = {"l2": [0.003, 0.01, 0.03, 0.1, 0.3, 1.0]}


def seconds(job: Callable[[], Any]) -> float:
    start = perf_counter()
    job()
    return perf_counter() - start


def main() -> None:
    X, y = fetch_ewt("train")
    tagger = CRFTagger().fit(X, y)
    batches = [X[start : start + 3000] for start in range(0, len(X), 3000)] * 10

    def measure(n_jobs: int, place: Any = nullcontext) -> dict[str, float]:
        cv = LeaveOneDomainOut()
        search = GridSearchCV(CRFTagger(), GRID, cv=cv, n_jobs=n_jobs, refit=False)
        with place():
            return {
                "first search": seconds(lambda: search.fit(X, y)),
                "second search": seconds(lambda: search.fit(X, y)),
                "tagging": seconds(lambda: list(tag_stream(tagger, batches, n_jobs))),
            }

    with threadpool_limits(1):
        rows = {"one process": measure(1)}
        rows["n_jobs=2, threads"] = measure(
            2, lambda: joblib.parallel_config("threading")
        )
    rows["n_jobs=2"] = measure(2)
    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None):
        rows["on_cluster, one worker"] = measure(1, on_cluster)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        rows["on_cluster, two workers"] = measure(2, on_cluster)
        if "--peer" in sys.argv:
            dask = measure(2, lambda: joblib.parallel_config("dask"))
            rows["joblib's Dask backend"] = dask
    table = pd.DataFrame(rows).T
    print(f"{len(GRID['l2'])} settings by 5 genres; {sum(map(len, X)):,} tokens")
    print(table.round(2), (table.iloc[0] / table).round(2), sep="\n\n")


if __name__ == "__main__":
    main()

"""Training runs that are made once and kept, for `neural.py` and `pauses.py`.

Each run is a line of the file ``$SKFORT_RUNS``, by default ``skfort-runs.jsonl`` in
the temporary folder. Delete the file to train afresh.
"""

import json
import os
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import torch

from skfort.datasets import fetch_conll2000, fetch_pmb_ccg, fetch_ritter
from skfort.features import SpellingNormalizer
from skfort.metrics import tagging_score

RUNS = Path(os.environ.get("SKFORT_RUNS", f"{tempfile.gettempdir()}/skfort-runs.jsonl"))
N_DEVELOPMENT_TWEETS = 200

torch.set_num_threads(1)


@cache
def load(corpus):
    """Return the training set, and the test sets by name."""
    if corpus == "ccg":
        return fetch_pmb_ccg("train"), {"PMB test": fetch_pmb_ccg("test")}
    X, y = fetch_conll2000("train")
    if corpus in ("tenth", "planted"):
        X, y = X[::10], y[::10]
    tweets, tags = fetch_ritter()
    normalised = SpellingNormalizer().fit(X).transform(tweets)
    later = slice(N_DEVELOPMENT_TWEETS, None)
    return (X, y), {
        "CoNLL-2000": fetch_conll2000("test"),
        "Ritter as typed": (tweets, tags),
        "Ritter": (normalised, tags),
        "Ritter, last 588": (normalised[later], tags[later]),
    }


def run(corpus, name, tagger, **side_data):
    """Return the predictions and times of a tagger, training it if it is new."""
    key = [corpus, name, tagger.random_state]
    for line in RUNS.read_text().splitlines() if RUNS.exists() else ():
        if (record := json.loads(line))["key"] == key:
            return record
    (X, y), tests = load(corpus)
    cpu, wall = time.process_time(), time.perf_counter()
    tagger.fit(X, y, **side_data)
    record = {
        "key": key,
        "cpu": time.process_time() - cpu,
        "wall": time.perf_counter() - wall,
        "tags": {test: list(tagger.predict(X)) for test, (X, _) in tests.items()},
    }
    with RUNS.open("a") as file:
        print(json.dumps(record), file=file)
    return record


def scores(records, test):
    """Return each run's score on a test set, in points."""
    _, gold = load(records[0]["key"][0])[1][test]
    return np.array([100 * tagging_score(gold, r["tags"][test]) for r in records])


def spread(values, sign=""):
    return f"{np.mean(values):{sign}.2f} ± {np.std(values, ddof=1):.2f}"

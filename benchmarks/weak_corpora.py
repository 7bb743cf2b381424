"""Corpora with real noisy labels, read from $SKFORT_DATA."""

import gzip
import json
import os
from functools import cache
from pathlib import Path

from skfort import Sentence
from skfort.datasets import fetch_bc5cdr, fetch_ncbi
from skfort.signals import write_iob2 as span_tags  # noqa: F401

DATA = Path(os.environ["SKFORT_DATA"])
RULE_CORPORA = ("ncbi", "bc5cdr", "wikigold")
FETCHERS = {"ncbi": fetch_ncbi, "bc5cdr": fetch_bc5cdr}


def read_json(path):
    with gzip.open(DATA / path) as file:
        return json.load(file)


@cache
def rule_corpus(name, subset):
    """Return sentences with each rule's tags in their meta, and the gold tags.

    `subset` is "train", "valid" or "test".
    """
    if name in FETCHERS:
        return FETCHERS[name]("dev" if subset == "valid" else subset)
    # WikiGold's rule outputs state no licence, so skfort has no fetcher for them.
    rules, X, y = read_json(f"weak/{name}/meta.json.gz")["lf"], [], []
    for record in read_json(f"weak/{name}/{subset}.json.gz").values():
        votes = map(list, zip(*record["weak_labels"], strict=True))
        annotations = dict(zip(rules, votes, strict=True))
        X.append(Sentence(record["data"]["text"], meta={"annotations": annotations}))
        y.append(record["label"])
    return X, y

"""Corpora with real noisy labels, read from $SKFORT_DATA."""

import gzip
import json
import os
from functools import cache
from pathlib import Path

from skfort import Sentence

DATA = Path(os.environ["SKFORT_DATA"])
RULE_CORPORA = ("ncbi", "bc5cdr", "wikigold")


def span_tags(spans, n_tokens):
    tags = ["O"] * n_tokens
    for start, stop, kind in spans:
        tags[start:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - start - 1)
    return tags


def read_json(path):
    with gzip.open(DATA / path) as file:
        return json.load(file)


@cache
def rule_corpus(name, subset):
    """Return sentences with each rule's tags in their meta, and the gold tags.

    `subset` is "train", "valid" or "test".
    """
    rules, X, y = read_json(f"weak/{name}/meta.json.gz")["lf"], [], []
    for record in read_json(f"weak/{name}/{subset}.json.gz").values():
        tokens, votes = record["data"]["text"], record["weak_labels"]
        if name == "wikigold":
            gold, votes = record["label"], map(list, zip(*votes, strict=True))
        else:
            gold = span_tags(record["label"], len(tokens))
            votes = [span_tags(spans, len(tokens)) for spans in votes]
        annotations = dict(zip(rules, votes, strict=True))
        X.append(Sentence(tokens, meta={"annotations": annotations}))
        y.append(gold)
    return X, y

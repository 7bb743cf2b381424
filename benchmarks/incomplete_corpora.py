"""Corpora whose annotation has gaps, real or planted, read from $SKFORT_DATA."""

import gzip
import json
from collections import Counter
from functools import cache

import numpy as np
from weak_corpora import DATA, rule_corpus, span_tags

from skfort import Sentence, datasets
from skfort.corpus import convert_spans, find_spans, offsets_of, unflatten
from skfort.io import read_conll

PUBLISHED = {"1,000 marked": "P-1000", "careless": "r0.5_p0.9"}
FILES = {
    "CoNLL-2003": ("conll2003/{}.txt.gz", -1),
    "CrossNER ai": ("crossner/ai/{}.txt.gz", -1),
    "CrossNER music": ("crossner/music/{}.txt.gz", -1),
    "Indonesian": ("ner/indonesian-idner2k/{}.txt.gz", -1),
    "Danish": ("ner/uner-Danish-DDT/da_ddt-ud-{}.iob2.gz", 2),
    "Chinese": ("ner/uner-Chinese-GSD/zh_gsd-ud-{}.iob2.gz", 2),
}


def records(path):
    with gzip.open(DATA / path) as file:
        return [json.loads(line) for line in file]


@cache
def published(name):
    """Return CoNLL-2003's training text with Effland and Collins's marks."""
    X, y = [], []
    for record in records(f"conll2003/partial/entity.train_{PUBLISHED[name]}.jsonl.gz"):
        document = record["uid"].rpartition("-")[0]
        X.append(Sentence(record["tokens"], meta={"document": document}))
        marks = [(m["start"], m["end"], m["type"]) for m in record["gold_annotations"]]
        y.append(span_tags(marks, len(X[-1])))
    return X, y


def fashion(subset):
    """Return the posts in their own tokens. "dev" is a fifth of the training file."""
    name = "eval" if subset == "test" else "training"
    posts = records(f"spans/prodigy-fashion/{name}.jsonl.gz")
    X, y = [], []
    for number, post in enumerate(posts):
        if subset == "test" or (number % 5 == 0) == (subset == "dev"):
            X.append([token["text"] for token in post["tokens"]])
            spans = post.get("spans", [])
            marks = [(s["token_start"], s["token_end"] + 1, s["label"]) for s in spans]
            y.append(span_tags(marks, len(X[-1])))
    return X, y


@cache
def corpus(name, subset):
    """Return the sentences and the complete IOB2 tags of "train", "dev" or "test"."""
    base, _, variant = name.partition(", ")
    if variant:
        X, y = corpus(base, subset)
        if variant == "lower case":
            return [[token.lower() for token in sentence] for sentence in X], y
        size = int(variant.split()[0]) if subset == "train" else len(X)
        chosen = np.sort(np.random.default_rng(0).permutation(len(X))[:size])
        return [X[i] for i in chosen], [y[i] for i in chosen]
    if name == "fashion":
        X, y = fashion(subset)
    elif name == "WNUT-17":
        X, y = datasets.fetch_wnut17(subset)
    elif name == "BC5CDR":
        X, y = rule_corpus("bc5cdr", subset.replace("dev", "valid"))
    elif name == "chunks":
        X, y = datasets.fetch_conll2000("test" if subset == "test" else "train")
        part = {"train": slice(-900), "dev": slice(-900, None), "test": slice(None)}
        X, y = X[part[subset]], y[part[subset]]
    else:
        path, column = FILES[name]
        X, y = read_conll(DATA / path.format(subset), column=column)
    return list(X), list(convert_spans(y, "IOB2"))


def with_gaps(X, y, habit, seed=0):
    """Return the tags that an annotator with the given habit would leave."""
    random, offsets = np.random.default_rng(seed), offsets_of(X)
    words = [token for sentence in X for token in sentence]
    starts, stops, types, type_names = find_spans(y)
    names = [" ".join(words[a:b]) for a, b in zip(starts, stops, strict=True)]
    rows, counts = offsets.searchsorted(starts, "right") - 1, Counter(names)
    is_known = {name: random.random() < 0.5 for name in counts}
    firsts = {}  # A run of 20 sentences stands for a document.
    for number, name in enumerate(names):
        firsts.setdefault((rows[number] // 20, name), number)
    kept = {
        "half the mentions": random.random(len(names)) < 0.5,
        "half the names": np.array([is_known[name] for name in names]),
        "no rare names": np.array([counts[n] > 2 or is_known[n] for n in names]),
        "first mentions": np.isin(np.arange(len(names)), [*firsts.values()]),
        "the first fifth": rows < len(X) / 5,
        "a third of the sentences": (random.random(len(X)) < 1 / 3)[rows],
    }[habit]
    kinds = np.array(type_names)[types[kept]]
    marks = zip(starts[kept], stops[kept], kinds, strict=True)
    return list(unflatten(span_tags(marks, len(words)), offsets))

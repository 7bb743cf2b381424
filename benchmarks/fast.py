"""FastTagger beside CRFTagger, trained on all of CoNLL-2003 and of EWT, on one thread.

    python benchmarks/fast.py scores | parts | few | languages

``scores`` gives the test scores, times and file sizes. The others use development data:
``parts`` leaves out one part at a time, also on text in one case, ``few`` trains on few
sentences, and ``languages`` uses no encoder. CoNLL-2003 is read from $SKFORT_DATA.
"""

import os
import sys
import time
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from skfort import CRFTagger, FastTagger, load, save
from skfort.datasets import fetch_ewt, fetch_ud
from skfort.io import read_conll
from skfort.taggers._fast import _training

ROBERTA = "FacebookAI/roberta-base"
SEEDS = range(3)
TAGGERS = {
    "CRFTagger()": lambda seed: CRFTagger(random_state=seed),
    "FastTagger()": lambda seed: FastTagger(random_state=seed),
    "FastTagger(roberta)": lambda seed: FastTagger(ROBERTA, random_state=seed),
}


@cache
def read(corpus, subset):
    if corpus == "CoNLL-2003":
        return read_conll(Path(os.environ["SKFORT_DATA"], f"conll2003/{subset}.txt.gz"))
    return fetch_ewt(subset) if corpus == "EWT" else fetch_ud(corpus, subset)


def timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


def spread(values):
    return f"{100 * np.mean(values):.2f} ± {100 * np.std(values, ddof=1):.2f}"


def scores():
    """Time the loaded model's first call on the test set, after one on other text."""
    FastTagger(ROBERTA).fit([["warm", "up"]], [["A", "B"]])
    for corpus in ("CoNLL-2003", "EWT"):
        train, (X, y) = read(corpus, "train"), read(corpus, "test")
        for name, make in TAGGERS.items():
            rows = []
            for seed in SEEDS:
                tagger, fit = timed(make(seed).fit, *train)
                with TemporaryDirectory() as folder:
                    save(tagger, path := Path(folder, "model"))
                    size, tagger = path.stat().st_size, load(path)
                tagger.predict(train[0][:100])
                speed = sum(map(len, X)) / timed(tagger.predict, X)[1]
                rows.append((tagger.score(X, y), fit, speed / 1e3, size / 1e6))
            _, fit, speed, size = np.median(rows, axis=0)
            print(
                f"{corpus}, {name}: {spread([row[0] for row in rows])}, fit {fit:.1f} "
                f"s, {speed:.0f}K tokens/s, {size:.1f} MB",
                flush=True,
            )


def parts():
    """Use one seed, so a difference of 0.2 or less may be chance."""
    one_case = patch.multiple(_training, LOWER=0, UPPER=0)
    for corpus in ("CoNLL-2003", "EWT"):
        (X, y), (dev, gold) = read(corpus, "train"), read(corpus, "dev")
        texts = {
            "as written": dev,
            "lone sentences": [*map(list, dev)],
            "lower case": [s.replace(tokens=map(str.lower, s)) for s in dev],
            "capitals": [s.replace(tokens=map(str.upper, s)) for s in dev],
        }
        for name, tagger, sentences in [
            ("CRFTagger()", CRFTagger(), X),
            ("FastTagger(roberta)", FastTagger(ROBERTA), X),
            ("no vectors", FastTagger(), X),
            ("no documents", FastTagger(ROBERTA), [*map(list, X)]),
            ("no changes of case", FastTagger(ROBERTA), X),
            ("no pruning", FastTagger(ROBERTA, max_features=10**7), X),
        ]:
            with one_case if name == "no changes of case" else nullcontext():
                tagger.fit(sentences, y)
            found = (f"{k} {100 * tagger.score(t, gold):.2f}" for k, t in texts.items())
            print(f"{corpus}, {name}:", ", ".join(found), flush=True)


def compare(corpus, size, names):
    """Train on `size` random sentences, or on all of them in order."""
    X, y = read(corpus, "train")
    for name in names:
        found = []
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(len(X))
            chosen = order[:size] if size else range(len(X))
            tagger = TAGGERS[name](seed)
            tagger.fit([X[i] for i in chosen], [y[i] for i in chosen])
            found.append(tagger.score(*read(corpus, "dev")))
        print(
            f"{corpus}, {size or 'all'} sentences, {name}: {spread(found)}", flush=True
        )


def few():
    for corpus in ("CoNLL-2003", "EWT"):
        for size in (50, 200):
            compare(corpus, size, TAGGERS)


def languages():
    for corpus in ("Hungarian-Szeged", "Turkish-IMST"):
        compare(corpus, None, ["CRFTagger()", "FastTagger()"])


if __name__ == "__main__":
    with threadpool_limits(1):
        for command in sys.argv[1:]:
            {f.__name__: f for f in (scores, parts, few, languages)}[command]()

"""Tag Wolof, Basque and Zulu with English labels and a translated New Testament.

    python benchmarks/parallel_text.py pos               # On the test sets.
    python benchmarks/parallel_text.py names --subset dev
    python benchmarks/parallel_text.py pos --encoder     # With XLM-R.

No tag of these languages is read before scoring. The scored words are the `target`.
Needs ``$SKFORT_DATA``.
"""

import argparse
import time
from functools import cache

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from teachers import DATA, StoredTeacher, corpus

from skfort import CRFTagger, ParallelTextTagger, SideData
from skfort.datasets import fetch_parallel_bible, fetch_ud
from skfort.io import read_conll

LANGUAGES = {"pos": ["wol", "eus", "zul"], "names": ["wol", "zul"]}
TREEBANKS = {"wol": "Wolof-WTB", "eus": "Basque-BDT"}
SHARED_TYPES = ("PER", "LOC", "ORG")
ENCODER_SENTENCES = {"pos": 2000, "names": 1000}

bible = cache(fetch_parallel_bible)


def shared_names(X, y):
    """Keep the types of name that both CoNLL-2003 and MasakhaNER have."""
    return X, [[tag if tag[2:] in SHARED_TYPES else "O" for tag in row] for row in y]


@cache
def english(task):
    if task == "pos":
        return corpus("EWT", "train")
    return shared_names(*corpus("CoNLL-2003", "train"))


@cache
def scored(task, language, subset):
    if task == "pos" and language in TREEBANKS:
        return fetch_ud(TREEBANKS[language], subset)
    if task == "pos":
        return read_conll(DATA / f"masakhapos/{language}/{subset}.txt.gz")
    path = DATA / f"ner/masakhaner/{language}/{subset}.txt.gz"
    return shared_names(*read_conll(path))


@cache
def encoder(task):
    """Return XLM-R, fine-tuned on a sample of the English sentences."""
    X, y = english(task)
    rows = np.random.default_rng(0).permutation(len(X))[: ENCODER_SENTENCES[task]]
    tagger = StoredTeacher(max_epochs=2, random_state=0)
    return tagger.fit([X[i] for i in rows], [y[i] for i in rows])


@cache
def crf(task, seed):
    return CRFTagger(random_state=seed).fit(*english(task))


def compare(task, language, seed, args):
    """Yield the name, the score and the seconds of each method."""
    X, y = (rows[: args.sentences] for rows in scored(task, language, args.subset))
    source = FrozenEstimator(crf(task, seed))
    pairs = bible(language, "oeb")
    if args.two_bibles:
        pairs = pairs + bible(language, "twenty")
    routes = {"CRF": source}
    if args.encoder:
        routes["XLM-R"] = FrozenEstimator(encoder(task))
    for name, direct in routes.items():
        yield f"direct transfer, {name}", 100 * direct.score(X, y), np.nan
        tagger = ParallelTextTagger(source, transfer=direct, random_state=seed)
        start = time.process_time()
        tagger.fit(*english(task), parallel=SideData(pairs), target=SideData(X))
        seconds = time.process_time() - start
        yield f"ParallelTextTagger, {name}", 100 * tagger.score(X, y), seconds
        yield f"agreement, {name}", tagger.agreement_, np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=LANGUAGES)
    parser.add_argument("--subset", choices=["dev", "test"], default="test")
    parser.add_argument("--encoder", action="store_true")
    parser.add_argument("--two-bibles", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sentences", type=int, help="use only the first so many")
    args = parser.parse_args()
    for language in LANGUAGES[args.task]:
        if (language, args.subset) == ("zul", "dev"):  # It is only for the report.
            continue
        rows = [
            row
            for seed in range(args.seeds)
            for row in compare(args.task, language, seed, args)
        ]
        table = pd.DataFrame(rows, columns=["method", "score", "seconds"])
        summary = {"score": ["mean", "min", "max"], "seconds": "mean"}
        table = table.groupby("method", sort=False).agg(summary).round(2)
        print(args.task, language, table, sep="\n", flush=True)


if __name__ == "__main__":
    main()

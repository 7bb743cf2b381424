"""Accuracy and speed of unsupervised parsing.

    python benchmarks/parsing.py [accuracy] [selection] [speed]

Parsers read gold tags and no trees, and are scored on the text that they learnt from:
all splits of a treebank, without punctuation, in sentences of up to 10 words.
"""

import sys
from functools import partial
from timeit import repeat

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid

from skfort.contrastive import AdjacentParser, ContrastiveParser, parser_input
from skfort.datasets import fetch_ptb_sample, fetch_ud
from skfort.metrics import undirected_attachment

DEVELOPMENT = [
    "ptb-sample",
    "English-EWT",
    "Afrikaans-AfriBooms",
    "Danish-DDT",
    "Irish-IDT",
]
HELD_OUT = [
    *("Armenian-ArmTDP", "Basque-BDT", "Galician-TreeGal", "Hungarian-Szeged"),
    *("Indonesian-GSD", "Lithuanian-HSE", "Maltese-MUDT", "Turkish-IMST"),
    *("Vietnamese-VTB", "Wolof-WTB"),
]
PENN_PUNCTUATION = {"``", "''", ",", ".", ":", "-LRB-", "-RRB-", "#", "$"}


def load(name, max_length=10):
    if name == "ptb-sample":
        corpus, punctuation = fetch_ptb_sample(), PENN_PUNCTUATION
    else:
        corpus, punctuation = fetch_ud(name, "all", extras="head"), {"PUNCT"}
    return parser_input(*corpus, punctuation=punctuation, max_length=max_length)


def best_em(X, y, locality):
    """EM is flattered: the gold trees choose its start and its smoothing."""
    grid = {"init": ["zero", "short", "harmonic"], "smoothing": [0.1, 1.0]}
    em = partial(ContrastiveParser, None, leaf_bias=0, locality=locality, tol=0)
    return max(em(**options).fit(X).score(X, y) for options in ParameterGrid(grid))


def spread(X, y):
    """Fits are deterministic, so vary the text: leave out each fifth in turn."""
    folds = KFold(5, shuffle=True, random_state=0).split(X)
    parsers = (ContrastiveParser().fit([X[i] for i in train]) for train, _ in folds)
    return np.std([parser.score(X, y) for parser in parsers], ddof=1)


def compare(X, y):
    def accuracy(sentences=X, **options):
        return ContrastiveParser(**options).fit(sentences).score(X, y)

    default = ContrastiveParser().fit(X)
    return {
        "previous": AdjacentParser("previous").score(X, y),
        "next": AdjacentParser("next").score(X, y),
        "EM": best_em(X, y, locality=0),
        "EM, locality": best_em(X, y, locality=0.6),
        "CE alone": accuracy(leaf_bias=0, refine=False, locality=0),
        "EM, leaf bias": accuracy(neighborhood=None, init="short", locality=0),
        "tags only": accuracy([list(sentence) for sentence in X]),
        "default": default.score(X, y),
        "s.d.": spread(X, y),
        "undirected": undirected_attachment(y, default.predict(X)),
    }


def print_row(name, size, scores):
    cells = [f"{100 * score:.1f}" for score in scores.values()]
    fewer = [1 - (1 - scores[k]) / (1 - scores["EM"]) for k in ("tags only", "default")]
    print("", name, size, *cells, "{:.0%} / {:.0%}".format(*fewer), "", sep=" | ")


def accuracy():
    for names in (DEVELOPMENT, HELD_OUT):
        rows = []
        for name in names:
            X, y = load(name)
            rows.append(compare(X, y))
            if len(rows) == 1:
                print(
                    "", "corpus", "sentences", *rows[0], "fewer errors", "", sep=" | "
                )
            print_row(name, len(X), rows[-1])
        print_row("mean", "", {k: np.mean([r[k] for r in rows]) for k in rows[0]})


def selection():
    """Does the label-free score pick a good parser?"""
    for name in DEVELOPMENT:
        X, y = load(name)
        for grid in ({"smoothing": [0.01, 0.1, 1, 10]}, {"leaf_bias": [0, 3]}):
            search = GridSearchCV(ContrastiveParser(), grid, cv=3).fit(X)
            print(f"{name}: {search.best_params_}, {100 * search.score(X, y):.1f}")


def seconds(function, *arguments):
    return min(repeat(partial(function, *arguments), number=1, repeat=3))


def speed():
    X, _ = load("English-EWT")
    for neighborhood in ("DELORTRANS1", "TRANS1", "LENGTH", None):
        took = seconds(ContrastiveParser(neighborhood).fit, X)
        print(f"fit, {neighborhood}, {sum(map(len, X))} words: {took:.2f} s")
    everything, _ = load("English-EWT", max_length=None)
    for text in (everything[::10], everything):
        parser, n_words = ContrastiveParser(), sum(map(len, text))
        print(f"fit, default, {n_words} words: {seconds(parser.fit, text):.2f} s")
    for text in (X, everything):
        rate = sum(map(len, text)) / seconds(parser.predict, text)
        print(f"predict, up to {max(map(len, text))} words: {rate:,.0f} words/s")
    took = seconds(parser.predict, [["NOUN"] * 1000])
    print(f"predict, one sentence of 1000 words: {took:.2f} s")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "selection": selection, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()

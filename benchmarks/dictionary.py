"""Accuracy of tagging from a dictionary.

    python benchmarks/dictionary.py [english] [languages] [wiktionary] [features]
                                    [projected] [ablation] [selection] [tags]

Taggers see no gold tag, except in `tags`, and are scored on the text that they learnt
from. Fits are deterministic, so spreads come from leaving out each fifth of the text.
"""

import sys
from collections import Counter
from functools import cache, partial
from unittest.mock import patch

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid

from skfort import ParallelTextTagger, SideData
from skfort.contrastive import ContrastiveTagger
from skfort.contrastive._tagger import _estimator, _guesser, _guide
from skfort.corpus import (
    build_dictionary,
    decode_tags,
    dilute_dictionary,
    offsets_of,
    to_universal_tags,
)
from skfort.datasets import (
    fetch_ewt,
    fetch_parallel_bible,
    fetch_ptb_sample,
    fetch_ud,
    fetch_wiktionary,
)
from skfort.features import EncoderFeatures
from skfort.metrics import ambiguous_accuracy, token_accuracy
from skfort.taggers import HMMTagger

DEVELOPMENT = ["Afrikaans-AfriBooms", "Irish-IDT"]
HELD_OUT = [
    *("Armenian-ArmTDP", "Basque-BDT", "Galician-TreeGal", "Hungarian-Szeged"),
    *("Indonesian-GSD", "Lithuanian-HSE", "Maltese-MUDT", "Turkish-IMST"),
    *("Vietnamese-VTB", "Wolof-WTB"),
]
WIKTIONARY = {"Danish-DDT": "dan", "Greek-GDT": "ell", "Swedish-Talbanken": "swe"}
TAGGERS = {
    "EM": HMMTagger,
    "bigram EM": partial(HMMTagger, ngram=2),
    "published": partial(ContrastiveTagger, guide=False, spelling=False),
    "defaults": ContrastiveTagger,
}


@cache
def load(name):
    """Return sentences, their tags and a dictionary."""
    if name.startswith("EWT"):
        X, y = fetch_ewt("train")
        end = np.searchsorted(offsets_of(X), 96_000)
        dictionary = build_dictionary(X, y)
        if name != "EWT":
            counted = X if name == "EWT, 3 in train" else X[:end]
            dictionary = dilute_dictionary(dictionary, counted, min_count=3)
        return X[:end], y[:end], dictionary
    X, y = fetch_ptb_sample() if name == "ptb-sample" else fetch_ud(name, "all")
    if name in WIKTIONARY:
        return X, to_universal_tags(y), fetch_wiktionary(WIKTIONARY[name])
    return X, y, build_dictionary(X, y)


def accuracy(name, predicted):
    X, y, dictionary = load(name)
    if name == "ptb-sample":
        return 100 * ambiguous_accuracy(y, predicted, X=X, dictionary=dictionary)
    return 100 * token_accuracy(y, predicted)


def evaluate(name, make=ContrastiveTagger, **options):
    X, _, dictionary = load(name)
    return accuracy(name, make(dictionary, **options).fit(X).predict(X))


def spread(name):
    X, _, dictionary = load(name)
    folds = KFold(5, shuffle=True, random_state=0).split(X)
    fits = (
        ContrastiveTagger(dictionary).fit([X[i] for i in kept]) for kept, _ in folds
    )
    return np.std([accuracy(name, tagger.predict(X)) for tagger in fits], ddof=1)


def print_row(*cells):
    texts = (f"{cell:.1f}" if isinstance(cell, float) else cell for cell in cells)
    print("", *texts, "", sep=" | ", flush=True)


def compare(names):
    print_row("corpus", *TAGGERS, "spread", "% fewer errors than EM")
    rows = []
    for name in names:
        scores = [evaluate(name, make) for make in TAGGERS.values()]
        fewer = 100 * (scores[-1] - scores[0]) / (100 - scores[0])
        rows.append([*scores, spread(name), fewer])
        print_row(name, *rows[-1])
    print_row("mean", *np.mean(rows, axis=0))


def english():
    compare(["ptb-sample", "EWT", "EWT, 3 in train", "EWT, 3 in the text"])


def languages():
    compare(DEVELOPMENT)
    compare(HELD_OUT)


def wiktionary():
    compare(WIKTIONARY)


def features():
    """What does a frozen encoder add?"""
    print_row("corpus", "defaults", "XLM-R")
    for name in WIKTIONARY:
        encoded = evaluate(name, context_features=EncoderFeatures())
        print_row(name, evaluate(name), encoded)


def most_frequent_tags(dictionary, X):
    """Give a word its best tag, and an unlisted one the best tag of the most words."""
    best = {word: max(entry, key=entry.get) for word, entry in dictionary.items()}
    ((usual, _),) = Counter(best.values()).most_common(1)
    return [[best.get(w, best.get(w.lower(), usual)) for w in words] for words in X]


def projected(subsets=("dev", "test")):
    """How good is a dictionary that was projected through a New Testament?"""
    print_row("corpus", "most frequent tag", "ContrastiveTagger", "ParallelTextTagger")
    for subset in subsets:
        for name, language in (("Wolof-WTB", "wol"), ("Basque-BDT", "eus")):
            X, y = fetch_ud(name, subset)
            parallel = SideData(fetch_parallel_bible(language))
            projector = ParallelTextTagger(random_state=0)
            projector.fit(*fetch_ewt("train"), parallel=parallel, target=SideData(X))
            dictionary = projector.dictionary_
            scores = [
                token_accuracy(y, most_frequent_tags(dictionary, X)),
                ContrastiveTagger(dictionary).fit(X).score(X, y),
                projector.score(X, y),
            ]
            print_row(f"{name}, {subset}", *100 * np.array(scores))


def guide_alone(name):
    X, _, dictionary = load(name)
    with patch.object(_estimator, "Chains", wraps=_estimator.Chains) as chains:
        tagger = ContrastiveTagger(dictionary, max_iter=1).fit(X)
    codes, offsets, lexicon, beliefs = chains.call_args.args
    best = lexicon.take(codes)[0].to_matrix(beliefs).argmax(axis=1)
    return accuracy(name, decode_tags(tagger.classes_, best, offsets))


def with_constants(name, module=_guide, **constants):
    with patch.multiple(module, **constants):
        return evaluate(name)


def unrevised(text, lexicon, posteriors, *_):
    return posteriors


def ablation():
    names = ["ptb-sample", "EWT, 3 in train", "Irish-IDT", "Danish-DDT"]
    variants = {
        "defaults": evaluate,
        "spelling=False": partial(evaluate, spelling=False),
        "the guide alone": guide_alone,
        "no damping": partial(with_constants, _DAMPING=1.0),
        "no stems": partial(with_constants, module=_guesser, _MIN_STEM=np.inf),
        "no revision": partial(
            with_constants, module=_estimator, revise_unlisted=unrevised
        ),
        "nothing left out": partial(with_constants, _LEFT_OUT=0.0),
        "no case hint": partial(with_constants, _CASE_POWER=0.0),
        "no shared-tag hint": partial(with_constants, _SHARED_TAG_BONUS=0.0),
        "no sparse shares": partial(with_constants, _SHARPNESS=1.0),
    }
    print_row("variant", *names)
    for variant, function in variants.items():
        print_row(variant, *map(function, names))


def selection():
    """Does the label-free score pick a good tagger?"""
    X, y = fetch_ewt("dev")
    dictionary = load("EWT, 3 in train")[2]
    unguided = ContrastiveTagger(dictionary, guide=False, max_iter=30)
    print_row("tagger", "grid", "chosen", "accuracy", "worst", "best")
    for name, tagger, grid in [
        ("EM", HMMTagger(dictionary), {"smoothing": [0.01, 0.1, 1, 10]}),
        ("unguided", unguided, {"l2": [0.1, 1, 10], "spelling": [False, True]}),
        ("defaults", ContrastiveTagger(dictionary), {"l2": [0.1, 1, 10]}),
        ("defaults", ContrastiveTagger(dictionary), {"spelling": [False, True]}),
        ("defaults", ContrastiveTagger(dictionary), {"guide": [False, True]}),
    ]:
        search = GridSearchCV(tagger, grid, cv=2).fit(X)
        taggers = (tagger.set_params(**point) for point in ParameterGrid(grid))
        scores = [100 * tagger.fit(X).score(X, y) for tagger in taggers]
        chosen = scores[search.best_index_]
        print_row(name, grid, search.best_params_, chosen, min(scores), max(scores))


def tags():
    """What do a few tagged sentences add? They are left out of the score."""
    print_row("corpus", *(counts := (0, 30, 300)))
    for name in ("ptb-sample", "Irish-IDT", "Danish-DDT"):
        X, y, dictionary = load(name)
        order = np.random.default_rng(0).permutation(len(X))
        unknown = [[None] * len(sentence) for sentence in X]
        scored = [X[i] for i in order[300:]], [y[i] for i in order[300:]]
        scores = []
        for count in counts:
            tagged = set(order[:count])
            given = [y[i] if i in tagged else unknown[i] for i in range(len(X))]
            scores.append(ContrastiveTagger(dictionary).fit(X, given).score(*scored))
        print_row(name, *100 * np.array(scores))


if __name__ == "__main__":
    parts = [
        english,
        languages,
        wiktionary,
        features,
        projected,
        ablation,
        selection,
        tags,
    ]
    for part in sys.argv[1:] or [part.__name__ for part in parts]:
        globals()[part]()

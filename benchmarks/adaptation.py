"""Accuracy and speed of adaptation without target labels, and without an encoder.

    python benchmarks/adaptation.py [PART...]

The parts are tagging, reference, languages, documents, skew and speed.

Add ``development`` to score on the data that the defaults were chosen on. Adapters
read the words of the text that they are scored on, and never its labels.
"""

import sys
from functools import cache, partial
from itertools import compress, permutations
from time import process_time

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, SideData, datasets
from skfort.adaptation import DomainRobustTagger
from skfort.benchmark import ReferenceCRF
from skfort.features import DistributionalFeatures, SpellingNormalizer, TokenFeatures
from skfort.metrics import tagging_score
from skfort.taggers import (
    BalancedSelfTrainingClassifier,
    SelfTrainingTagger,
    TriTrainingClassifier,
    TriTrainingTagger,
)

DEVELOPMENT = "development" in sys.argv
SEEDS = (0, 1, 2)
N_DEVELOPMENT_TWEETS = 200
PRODUCTS = ("books", "dvd", "electronics", "kitchen")


def of_genre(corpus, genre, keep=True):
    chosen = [(sentence.domain == genre) == keep for sentence in corpus[0]]
    return [list(compress(part, chosen)) for part in corpus]


@cache
def tagging_tasks():
    """Return each task's name, source, test set and further unlabelled text."""
    tweets = [
        *datasets.fetch_tweebank("train")[0],
        *datasets.fetch_ark_twpos("all")[0],
        *datasets.fetch_wnut17("all")[0],
    ]
    ritter, ewt = datasets.fetch_ritter(), datasets.fetch_ewt()
    if DEVELOPMENT:
        ritter = [part[:N_DEVELOPMENT_TWEETS] for part in ritter]
    tweebank = datasets.fetch_tweebank("dev" if DEVELOPMENT else "test")
    tasks = [
        ("Ritter", datasets.fetch_conll2000(), ritter, tweets),
        ("Tweebank", ewt, tweebank, tweets),
    ]
    scored = datasets.fetch_ewt("dev") if DEVELOPMENT else ewt
    for genre in sorted({sentence.domain for sentence in ewt[0]}):
        more = of_genre(ewt, genre)[0] if DEVELOPMENT else []
        tasks.append(
            (genre, of_genre(ewt, genre, False), of_genre(scored, genre), more)
        )
    return tasks


def robust(X, y, test, more, seed):
    tagger = DomainRobustTagger(random_state=seed)
    return tagger.fit(X, y, target=SideData(test + more)).predict(test)


def from_parts(X, y, test, more, seed, spelling=False, usage=False, teacher=None):
    """Put together some of the parts of DomainRobustTagger."""
    text = X + test + (more if usage or teacher else [])
    if spelling:
        text = SpellingNormalizer().fit(X).transform(text)
    features = TokenFeatures()
    if usage:
        features = DistributionalFeatures(features, random_state=seed)
    matrix = features.fit_transform(text)
    source, target = matrix[: len(X)], matrix[len(X) :]
    tagger = CRFTagger(random_state=seed)
    if teacher:
        tagger = teacher(tagger).fit(source, y, target=SideData(target))
    else:
        tagger.fit(source, y)
    return tagger.predict(target[: len(test)])


def score_tagger(method, seed):
    scores = {}
    for name, source, (test, gold), more in tagging_tasks():
        tags = method(*source, test, more, seed)
        scores[name] = tagging_score(gold, tags)
        if name == "Ritter" and not DEVELOPMENT:
            rest = slice(N_DEVELOPMENT_TWEETS, None)
            scores["last 588"] = tagging_score(gold[rest], tags[rest])
    scores["EWT"] = np.mean([scores[name] for name, *_ in tagging_tasks()[2:]])
    return scores


def report(name, runs):
    """Print each column's mean over the runs, and its standard deviation."""
    table = 100 * pd.DataFrame(runs)
    spread = table.std().map(" ±{:.2f}".format) if len(table) > 1 else ""
    cells = table.mean().map("{:.2f}".format) + spread
    print(f"{name:26}", " | ".join(map(" ".join, cells.items())), flush=True)


def tagging():
    every_part = partial(
        from_parts, spelling=True, usage=True, teacher=SelfTrainingTagger
    )
    methods = {
        "DomainRobustTagger": robust,
        "CRF alone": from_parts,
        "without spelling": partial(every_part, spelling=False),
        "without distributional": partial(every_part, usage=False),
        "without self-training": partial(every_part, teacher=None),
        "CRF, self-trained": partial(from_parts, teacher=SelfTrainingTagger),
        "CRF, tri-trained": partial(from_parts, teacher=TriTrainingTagger),
    }
    for name, method in methods.items():
        report(name, [score_tagger(method, seed) for seed in SEEDS])


def reference():
    def method(X, y, test, more, seed):
        return ReferenceCRF().fit(X, y).predict(test)

    report("sklearn-crfsuite", [score_tagger(method, None)])


def languages():
    """With no change of domain, in other languages, adapting should do no harm."""
    for treebank in ("Hungarian-Szeged", "Turkish-IMST"):
        source = datasets.fetch_ud(treebank)
        test, gold = datasets.fetch_ud(treebank, "dev" if DEVELOPMENT else "test")
        for name, method in [("DomainRobustTagger", robust), ("CRF alone", from_parts)]:
            runs = (method(*source, test, [], seed) for seed in SEEDS)
            report(name, [{treebank: tagging_score(gold, tags)} for tags in runs])


def score_classifier(model, pairs, rows=slice(None)):
    scores = {}
    for source, target in pairs:
        documents, gold = (np.array(p, object)[rows] for p in reviews(target))
        side = {} if hasattr(model, "steps") else {"target": SideData(documents)}
        model.fit(*reviews(source), **side)
        scores[source, target] = np.mean(model.predict(documents) == gold)
    return pd.Series(scores)


@cache
def reviews(product):
    return datasets.fetch_amazon(product)


def classifiers():
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    return {
        "tf-idf, source only": make_pipeline(words, LogisticRegression(C=10)),
        "self-training": BalancedSelfTrainingClassifier(),
        "source's shares": BalancedSelfTrainingClassifier(class_prior="source"),
    }


def documents():
    """Only tri-training draws random numbers, so the spread is that of the pairs."""
    pairs = [p for p in permutations(PRODUCTS, 2) if p[1] == "books" or not DEVELOPMENT]
    models = classifiers() | {
        "no rounds": BalancedSelfTrainingClassifier(n_rounds=0),
        "no contrast scaling": BalancedSelfTrainingClassifier(
            LogisticRegression(C=100)
        ),
        "tri-training": TriTrainingClassifier(),
    }
    baseline = None
    for name, model in models.items():
        scores = 100 * score_classifier(model, pairs)
        baseline = scores if baseline is None else baseline
        gains = scores - baseline
        held_out = scores.drop("books", level=1).mean()
        print(
            f"{name:22} all {scores.mean():.2f} | not books {held_out:.2f} | gain "
            f"{gains.mean():.1f} ±{gains.std():.1f}, least {gains.min():.1f}",
            flush=True,
        )


def skew():
    """Four fifths of the target are of one class. The negative reviews come first."""
    target = "books" if DEVELOPMENT else "kitchen"
    pairs = [(source, target) for source in PRODUCTS if source != target]
    for rows, prior in [(slice(750, None), [0.2, 0.8]), (slice(1250), [0.8, 0.2])]:
        told = {"true shares": BalancedSelfTrainingClassifier(class_prior=prior)}
        for name, model in (classifiers() | told).items():
            mean = score_classifier(model, pairs, rows).mean()
            print(f"{prior} {name:22} {100 * mean:.1f}", flush=True)


def seconds(function, *arguments, **keywords):
    start = process_time()
    function(*arguments, **keywords)
    return process_time() - start


def speed():
    """Time a tenth of the Ritter task and all of it, after the kernels are loaded."""
    _, (X, y), (test, _), more = tagging_tasks()[0]
    robust(X[:50], y[:50], test[:50], [], 0)
    for step in (10, 1):
        source, tags, target = X[::step], y[::step], (test + more)[::step]
        n_tokens = sum(map(len, target))
        print(f"{sum(map(len, source))} source and {n_tokens} target tokens")
        for model in (DomainRobustTagger(), ReferenceCRF()):
            adapts = isinstance(model, DomainRobustTagger)
            side = {"target": SideData(target)} if adapts else {}
            fit = seconds(model.fit, source, tags, **side)
            rate = n_tokens / seconds(model.predict, target)
            print(f"  {type(model).__name__:20} fit {fit:.2f} s, {rate:,.0f} tokens/s")


if __name__ == "__main__":
    parts = [tagging, reference, languages, documents, skew, speed]
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()

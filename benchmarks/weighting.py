"""Measure what importance weighting and the label-shift adapter gain and lose.

Run it with ``python benchmarks/weighting.py [covariate] [text] [label]``. Add ``--dev``
for the development data, on which the defaults were chosen. No fit sees a target label.
"""

import sys
import warnings
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import datasets as tables
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from skfort import CRFTagger, SideData, datasets
from skfort._utils import fit_weighted
from skfort.adaptation import (
    KLIEP,
    KMM,
    ImportanceWeightedAdapter,
    LabelShiftAdapter,
    RuLSIF,
)
from skfort.model_selection import LeaveOneDomainOut

DEV = "--dev" in sys.argv
FIRST_SEED = 1000 if DEV else 0
MAX_ROWS = 6000
FUNCTION_WORDS = {"ADP", "AUX", "CCONJ", "DET", "PART", "PRON", "SCONJ"}

# The chance that a row is sampled, given its standardised first principal component.
BIASES = {
    "one side": lambda z: 0.02 + 0.98 * expit(-2.5 * z),
    "centre": lambda z: 0.02 + 0.98 * np.exp(-(z**2)),
}
RATIOS = {"default": None, "KLIEP": KLIEP(), "uLSIF": RuLSIF(), "KMM": KMM()}


def word_table(sentences, tags):
    """Describe each token by five numbers, and say whether it is a function word."""
    counts = Counter(word.lower() for sentence in sentences for word in sentence)
    rows = [
        (
            np.log(len(word)),
            np.log(counts[word.lower()]),
            word.istitle(),
            i / len(s),
            np.log(len(s)),
        )
        for s in sentences
        for i, word in enumerate(s)
    ]
    return np.array(rows), np.array([t in FUNCTION_WORDS for row in tags for t in row])


def tabular_tasks():
    """Return real tables, each with a learner that is too simple for it."""
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    if DEV:
        words, kinds = word_table(*datasets.fetch_ewt("dev"))
        wine, grapes = tables.load_wine(return_X_y=True)
        return {
            "EWT words, logistic": (words, kinds, LogisticRegression()),
            "EWT words, naive Bayes": (words, kinds, GaussianNB()),
            "EWT words, tree": (words, kinds, tree),
            "EWT lengths, ridge": (words[:, 1:], scale(words[:, 0]), Ridge()),
            "wine, naive Bayes": (wine, grapes, GaussianNB()),
        }
    words, kinds = word_table(*datasets.fetch_ud("Hungarian-Szeged"))
    pixels, digits = tables.load_digits(return_X_y=True)
    components = PCA(10, svd_solver="full").fit_transform(pixels)
    patients, progress = tables.load_diabetes(return_X_y=True)
    cells, benign = tables.load_breast_cancer(return_X_y=True)
    stump = DecisionTreeRegressor(max_depth=1, random_state=0)
    return {
        "Hungarian words, naive Bayes": (words, kinds, GaussianNB()),
        "Hungarian lengths, ridge": (words[:, 1:], scale(words[:, 0]), Ridge()),
        "digits, naive Bayes": (components, digits, GaussianNB()),
        "odd digits, logistic": (components, digits % 2, LogisticRegression()),
        "digit pixels, tree": (pixels, digits, clone(tree).set_params(max_depth=3)),
        "diabetes, stump": (patients, scale(progress), stump),
        "breast cancer, naive Bayes": (cells, benign, GaussianNB()),
    }


def points(model, X, y):
    """Return accuracy or R squared, in percent."""
    return 100 * model.score(X, y)


def biased_run(X, y, learner, chances, seed):
    """Train on a biased sample of one half, and test on all of the other."""
    random = np.random.default_rng(seed)
    pool, test = np.array_split(random.permutation(len(X))[:MAX_ROWS], 2)
    train = pool[random.random(len(pool)) < chances[pool]]
    truth = 1 / chances[train]
    source, target = (X[train], y[train]), (X[test], y[test])
    plain = points(clone(learner).fit(*source), *target)
    models = {"true": fit_weighted(clone(learner), *source, truth / truth.mean())}
    for name, ratio in RATIOS.items():
        adapter = ImportanceWeightedAdapter(learner, ratio=ratio)
        models[name] = adapter.fit(*source, target=SideData(X[test]))
    return {"plain": plain} | {n: points(m, *target) - plain for n, m in models.items()}


def covariate(n_seeds=20):
    runs = {}
    for task, (X, y, learner) in tabular_tasks().items():
        X = scale(X)
        z = scale(PCA(1, svd_solver="full").fit_transform(X)[:, 0])
        for bias, chance in BIASES.items():
            for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
                runs[task, bias, seed] = biased_run(X, y, learner, chance(z), seed)
    by_case = pd.DataFrame(runs).T.groupby(level=[0, 1], sort=False)
    table, errors = by_case.mean(), by_case.sem()
    table = table.assign(true_se=errors["true"], default_se=errors["default"])
    print("Gains over the plain fit, in points", table.round(2).to_string(), sep="\n")
    print("Mean:", table[["true", *RATIOS]].mean().round(2).to_dict())
    clear = table[table["true"] > 2 * table["true_se"]]
    shares = clear[list(RATIOS)].sum() / clear["true"].sum()
    print("Share recovered where true weights clearly gain:", shares.round(2).to_dict())


def take(items, rows):
    return [items[row] for row in rows]


def text_tasks():
    """Yield each row's name, learner, source and target."""
    chunks = datasets.fetch_conll2000()
    tweets = [part[:200] if DEV else part for part in datasets.fetch_ritter()]
    yield "CoNLL-2000 to Ritter", CRFTagger(), chunks, tweets
    if not DEV:
        yield "the last 588", CRFTagger(), chunks, [part[200:] for part in tweets]
    X, y = datasets.fetch_ewt("dev" if DEV else "train")
    for split in LeaveOneDomainOut().split(X):
        yield "EWT by genre", CRFTagger(), *((take(X, r), take(y, r)) for r in split)
    tweets = datasets.fetch_tweebank("dev" if DEV else "test")
    yield "EWT to Tweebank", CRFTagger(), datasets.fetch_ewt(), tweets
    products = ("books", "dvd", "electronics", "kitchen")
    reviews = {name: datasets.fetch_amazon(name) for name in products}
    sentiment = make_pipeline(
        TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression(C=10)
    )
    for source, target in permutations(products, 2):
        if target == "books" or not DEV:
            name = "Amazon, to books" if target == "books" else "Amazon, other nine"
            yield name, sentiment, reviews[source], reviews[target]


def text(n_seeds=3):
    runs = []
    for task, learner, source, target in text_tasks():
        tagger = not is_classifier(learner)
        options = {"default": {}, "unflattened": {"flattening": 1, "clip": None}}
        if tagger:
            options["tokens"] = {"level": "token"}
        for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
            if tagger:
                learner.set_params(random_state=seed)
            plain = points(clone(learner).fit(*source), *target)
            run = {"task": task, "seed": seed, "plain": plain}
            for name, option in options.items():
                adapter = ImportanceWeightedAdapter(
                    learner, random_state=seed, **option
                )
                adapter.fit(*source, target=SideData(target[0]))
                run[name] = points(adapter, *target) - plain
                run.setdefault("overlap", adapter.ratio_.overlap_)
            runs.append(run)
    by_seed = pd.DataFrame(runs).groupby(["task", "seed"], sort=False).mean()
    table = by_seed.groupby("task", sort=False).agg(["mean", "std"])
    print("Gains over the plain fit, in points", table.round(2).to_string(), sep="\n")


def label(n_seeds=20):
    """Draw the target's class shares from a flat Dirichlet distribution."""
    pixels, digits = tables.load_digits(return_X_y=True)
    documents, liked = datasets.fetch_amazon("books" if DEV else "kitchen")
    tasks = {
        "digits, naive Bayes": (
            PCA(10, svd_solver="full").fit_transform(pixels),
            digits,
            GaussianNB(),
        ),
        "reviews, logistic": (
            TfidfVectorizer(min_df=2).fit_transform(documents),
            liked,
            LogisticRegression(C=10),
        ),
    }
    runs = {}
    for task, (X, y, learner) in tasks.items():
        for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
            random = np.random.default_rng(seed)
            train, pool = np.array_split(random.permutation(len(y)), 2)
            chances = random.dirichlet(np.ones(y.max() + 1))[y[pool]]
            test = random.choice(pool, 1000, p=chances / chances.sum())
            plain = clone(learner).fit(X[train], y[train])
            found = {"plain": (plain, shares_of(plain.predict(X[test]), y))}
            for method in ("em", "bbse"):
                model = LabelShiftAdapter(learner, method=method)
                model.fit(X[train], y[train], target=SideData(X[test]))
                found[method] = model, model.target_prior_
            for method, (model, shares) in found.items():
                runs[task, method, seed] = {
                    "accuracy": points(model, X[test], y[test]),
                    "share error": 50 * np.abs(shares - shares_of(y[test], y)).sum(),
                }
    by_case = pd.DataFrame(runs).T.groupby(level=[0, 1], sort=False)
    print(by_case.agg(["mean", "sem"]).round(2).to_string())


def shares_of(labels, y):
    return np.bincount(labels, minlength=y.max() + 1) / len(labels)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The source and the target hardly overlap")
    parts = {"covariate": covariate, "text": text, "label": label}
    for name in [name for name in sys.argv[1:] if name != "--dev"] or parts:
        parts[name]()

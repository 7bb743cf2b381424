"""How well are unseen pairs of a task and a language tagged, and at what cost?

    python benchmarks/zero_shot.py [--encoder xlmr] [--cache FOLDER] PART...

The parts are "pairs", "tuned", "parallel", "small", "options", "shots", "sources",
"published", "languages" and "speed". Each half of the grid is held out in turn. English
is always seen, and is in no mean. Models learn from the training subset of the seen
pairs, and tag the test subset of the others.
"""

import argparse
import time
import warnings
from collections import defaultdict
from copy import copy
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from skfort.corpus import SideData, TokenMatrix, flatten, object_array, rows_by_pair
from skfort.datasets import fetch_grid, fetch_parallel_bible, fetch_uriel
from skfort.features import EncoderFeatures
from skfort.metrics import scores_by_pair
from skfort.model_selection import LeavePairsOut
from skfort.multilingual import (
    FactorizedZeroShotClassifier,
    LargestSourceClassifier,
    NearestSourceClassifier,
    SharedHeadClassifier,
)
from skfort.neural import FineTunedFeatures

LANGUAGES = "dan ell eng eus glg hun hye ind kaz swe tur wol yor zho".split()  # noqa: SIM905
SMALL_LANGUAGES, SMALL_SENTENCES = (
    ("dan", "eng", "eus", "hun", "swe", "wol", "yor"),
    150,
)
ENCODERS = {
    "mbert": EncoderFeatures("google-bert/bert-base-multilingual-cased", layers=8),
    "xlmr": EncoderFeatures(),
}
MODELS = {
    "shared head": SharedHeadClassifier(),
    "factorized": FactorizedZeroShotClassifier(),
}
SEEDS = (0, 1, 2)
N_BINS = 15
N_SHOTS = (10, 50)


def encoded(features, train, test, file):
    """Fit the features on `train`, and return the vectors and tags of both parts."""
    if file and file.exists():
        return joblib.load(file)
    features = clone(features).fit(*train)
    parts = [(features.transform(X), object_array(y)) for X, y in (train, test)]
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(parts, file)
    return parts


def tuned_halves(train, test):
    """Yield the halves with the vectors of an encoder that learnt the seen pairs."""
    features = FineTunedFeatures(ENCODERS[arguments.encoder].model, random_state=0)
    for index, half in enumerate(halves(train, test)):
        text = [(X.sentences, y) for X, y in half]
        yield encoded(features, *text, cache_file(f"tuned-{index}"))


def cache_file(name):
    return arguments.cache and arguments.cache / f"{arguments.encoder}-{name}.joblib"


def take(part, pairs, limit=None, seed=0):
    """Return the sentences of some pairs, or `limit` of each at random."""
    (X, y), random = part, np.random.default_rng(seed)
    cells = [rows for pair, rows in rows_by_pair(X).items() if pair in pairs]
    rows = np.concatenate(
        [random.permutation(r)[:limit] if limit else r for r in cells]
    )
    return X[rows], y[rows]


def halves(train, test):
    X = train[0]
    for seen, _ in LeavePairsOut(keep="eng").split(X):
        pairs = set(rows_by_pair([X.sentences[row] for row in seen]))
        yield take(train, pairs), take(test, set(rows_by_pair(X)) - pairs)


def calibration_error(model, X, y):
    """Return the gap between confidence and accuracy, over bins of confidence."""
    chances = np.vstack(model.predict_proba(X))
    right = model.classes_[chances.argmax(axis=1)] == object_array(flatten(y))
    confidence = chances.max(axis=1)
    bins = (confidence * N_BINS).astype(int).clip(max=N_BINS - 1)
    return np.abs(np.bincount(bins, right - confidence)).sum() / len(bins)


def measure(model, X, y):
    """Yield a record for each pair."""
    scores = scores_by_pair(y, model.predict(X), X=X)
    entropy = model.predict_entropy(X, by="pair")
    for (task, language), rows in rows_by_pair(X).items():
        yield {
            "task": task,
            "language": language,
            "score": 100 * scores.loc[task, language],
            "entropy": entropy.loc[task, language],
            "calibration": 100 * calibration_error(model, X[rows], y[rows]),
        }


def summarise(table, column):
    means = table.groupby(["model", "task", "seed"], sort=False)[column].mean()
    print(column, means.groupby(["model", "task"]).agg(["mean", "std"]).unstack())


def compare(models, splits, seeds=SEEDS, **side_data):
    table = pd.DataFrame(
        {"model": name, "seed": seed, **record}
        for seen, unseen in splits
        for name, model in models.items()
        for seed in seeds
        for record in measure(
            clone(model).set_params(random_state=seed).fit(*seen, **side_data), *unseen
        )
    )
    summarise(table, "score")
    summarise(table, "calibration")
    print(table.pivot_table("score", ["task", "model"], "language").round(1))
    means = table.groupby(["model", "task", "language"])[["score", "entropy"]].mean()
    for name in models:
        own = means.loc[name]
        parts = {"pos": own.loc["pos"], "ner": own.loc["ner"], "both": own}
        found = {key: f"{p.score.corr(p.entropy):.2f}" for key, p in parts.items()}
        print(f"{name}: correlation of entropy and score {found}")


def pairs(train, test):
    compare(MODELS, halves(train, test))


def tuned(train, test):
    compare(MODELS, tuned_halves(train, test))


def parallel(train, test):
    """Add the New Testament in the two languages of the grid that have one."""
    bibles = SideData([*fetch_parallel_bible("eus"), *fetch_parallel_bible("wol")])
    for splits in (halves, tuned_halves):
        model = {"parallel": FactorizedZeroShotClassifier()}
        compare(model, splits(train, test), parallel=bibles)


def small(train, test):
    """Keep the example's languages, and as few training sentences as it has."""
    kept = {pair for pair in rows_by_pair(train[0]) if pair[1] in SMALL_LANGUAGES}
    pairs(take(train, kept, SMALL_SENTENCES), take(test, kept))


def options(train, test):
    models = {
        "low-rank": FactorizedZeroShotClassifier(covariance="low-rank"),
        "no guesses": FactorizedZeroShotClassifier(guess_missing=False),
    }
    compare(models, halves(train, test))


def sources(train, test):
    models = {
        "nearest source": NearestSourceClassifier(typology=fetch_uriel()),
        "largest source": LargestSourceClassifier(source="eng"),
    }
    compare(models, halves(train, test))


def published(train, test):
    model = FactorizedZeroShotClassifier(form="published", latent_size=100)
    compare({"published": model}, halves(train, test), SEEDS[:1])


def records_of(name, seed, model, X, y):
    scores = scores_by_pair(y, model.predict(X), X=X).stack().dropna()
    return [
        {"model": name, "seed": seed, "task": task, "score": 100 * score}
        for (task, _), score in scores.items()
    ]


def shots(train, test):
    """Give each held-out pair a few tagged sentences."""
    records = []
    for ((X, y), unseen), seed in product(halves(train, test), SEEDS):
        model = FactorizedZeroShotClassifier(random_state=seed).fit(X, y)
        records += records_of("no tags", seed, model, *unseen)
        for size in N_SHOTS:
            few, tags = take(train, set(rows_by_pair(unseen[0])), size, seed)
            both = TokenMatrix.concatenate([X, few]), [*y, *tags]
            models = {
                "tags": model.adapt(few, tags),
                "shared head": SharedHeadClassifier(random_state=seed).fit(*both),
            }
            for name, m in models.items():
                records += records_of(f"{size}: {name}", seed, m, *unseen)
    summarise(pd.DataFrame(records), "score")


def languages(train, test):
    """Hold out every other language from both tasks."""
    every, typology, records = set(rows_by_pair(train[0])), fetch_uriel(), []
    others = [language for language in LANGUAGES if language != "eng"]
    warnings.filterwarnings("ignore", ".* tagged as their average")
    for unseen, seed in product((others[::2], others[1::2]), SEEDS):
        new = {pair for pair in every if pair[1] in unseen}
        seen, tested = take(train, every - new), take(test, new)
        few, tags = take(train, new, N_SHOTS[0], seed)
        model = FactorizedZeroShotClassifier(random_state=seed).fit(*seen)
        models = {
            "shared head": SharedHeadClassifier(random_state=seed).fit(*seen),
            "nothing": model,
            "typology": copy(model).set_params(typology=typology),
            "text": model.adapt(few),
            "tags": model.adapt(few, tags),
        }
        for name, m in models.items():
            records += records_of(name, seed, m, *tested)
    summarise(pd.DataFrame(records), "score")


def speed(train, test):
    seen, (X, _) = next(halves(train, test))
    shared, factorized = SharedHeadClassifier(), FactorizedZeroShotClassifier()
    calls = {
        "fit shared head": lambda: shared.fit(*seen),
        "fit factorized": lambda: factorized.fit(*seen),
        "predict shared head": lambda: shared.predict(X),
        "predict factorized": lambda: factorized.predict(X),
        "predict_proba factorized": lambda: factorized.predict_proba(X),
    }
    seconds = defaultdict(list)
    for _ in range(3):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    print(f"{seen[0].n_tokens} tokens to fit, {X.n_tokens} to predict; best of three")
    for name, times in seconds.items():
        print(f"{name}: {min(times):.3f} s")


if __name__ == "__main__":
    every = [pairs, tuned, parallel, small, options, shots, sources, published]
    every += [languages, speed]
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--encoder", choices=ENCODERS, default="mbert")
    parser.add_argument("--cache", type=Path, help="a folder to keep the vectors in")
    arguments = parser.parse_args()
    pd.set_option(
        "display.width", 200, "display.max_columns", 30, "display.precision", 2
    )
    subsets = [
        fetch_grid(LANGUAGES, subset=subset, max_sentences=400)
        for subset in ("train", "test")
    ]
    encoder = ENCODERS[arguments.encoder].set_params(cache_size=0)
    corpus = encoded(encoder, *subsets, cache_file("frozen"))
    for part in arguments.parts:
        parts[part](*corpus)

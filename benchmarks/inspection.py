"""Finding bad labels, choosing what to label, and explaining a tag.

    python benchmarks/inspection.py labels [encoder] | selection [development] | speed

Needs ``$SKFORT_DATA``. Times are CPU times.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score
from teachers import DATA, corpus

from skfort import CRFTagger
from skfort.corpus import Labels, convert_spans, flatten, object_array, offsets_of
from skfort.datasets import fetch_conll2000
from skfort.features import EncoderFeatures
from skfort.inspection import (
    _label_errors,
    explain,
    find_label_errors,
    select_for_labeling,
)
from skfort.io import read_conll

FIRST_TOKENS, STEP, LAST_TOKENS = 2000, 2000, 40_000
SEEDS = range(5)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def cleanlab_scores(opinions, y):
    """Return cleanlab's ranking of the sentences, from the same probabilities."""
    from cleanlab.token_classification.rank import get_label_quality_scores

    labels = Labels.from_tags(convert_spans(y, "IOB2"))
    rows = np.exp(np.mean([np.log(own + 1e-7) for own in opinions], axis=0))
    sides = labels.indices(labels.classes), rows / rows.sum(axis=1, keepdims=True)
    given, chances = (np.split(side, labels.offsets[1:-1]) for side in sides)
    return -get_label_quality_scores([own.tolist() for own in given], chances)[0]


def labels():
    """Search all of CoNLL-2003, and rank the test sentences that CoNLL++ corrected."""
    parts = [corpus("CoNLL-2003", subset) for subset in ("train", "dev", "test")]
    X, y = map(flatten, zip(*parts, strict=True))
    corrected = read_conll(DATA / "conll2003/test-corrected.txt.gz")[1]
    pairs = zip(
        *(convert_spans(own, "IOB2") for own in (parts[2][1], corrected)), strict=True
    )
    is_wrong = [old != new for old, new in pairs]
    opinions, find = [], _label_errors._opinions

    def recording(*arguments):
        opinions[:] = find(*arguments)
        return opinions

    _label_errors._opinions = recording
    find_label_errors(X[:200], y[:200])
    print(f"{sum(is_wrong)} mislabelled sentences, {sum(map(len, X)):,} tokens")
    features = X
    if "encoder" in sys.argv:
        encoder = EncoderFeatures(
            "FacebookAI/roberta-base", layers="lower", cache_size=0
        )
        features, seconds = timed(encoder.fit_transform, X)
        print(f"encoding: {seconds:.0f} s")
    for seed in range(3):
        start = time.process_time()
        found = find_label_errors(features, y, random_state=seed)
        seconds = time.process_time() - start
        ours = (
            found.groupby("sentence")["score"]
            .max()
            .reindex(range(len(X)), fill_value=0)
        )
        for name, scores in (
            ("skfort", ours),
            ("cleanlab", cleanlab_scores(opinions, y)),
        ):
            precision = average_precision_score(is_wrong, scores[-len(is_wrong) :])
            print(f"{name} {precision:.3f}", end="; ")
        print(f"{seconds:.1f} s", flush=True)


def learning_curve(train, test, seed, is_random):
    """Return the score after each step of labelling, by the tokens labelled."""
    X, y = map(object_array, train)
    order = np.random.default_rng(seed).permutation(len(X))
    ends, curve = offsets_of(X[order])[1:], {}
    taken = order[ends <= FIRST_TOKENS]
    for size in range(FIRST_TOKENS, LAST_TOKENS + 1, STEP):
        if is_random:
            taken = order[ends <= size]
        tagger = CRFTagger(random_state=seed).fit(X[taken], y[taken])
        curve[size] = 100 * tagger.score(*test)
        if not is_random and size < LAST_TOKENS:
            rest = np.setdiff1d(order, taken)
            budget = size + STEP - sum(map(len, X[taken]))
            chosen = select_for_labeling(tagger, X[rest], budget)["sentence"]
            taken = np.append(taken, rest[chosen])
    return curve


def selection():
    subset = "dev" if "development" in sys.argv else "test"
    corpora = {
        name: (corpus(name, "train"), corpus(name, subset))
        for name in ("CoNLL-2003", "EWT")
    }
    if subset == "test":
        corpora["CoNLL-2000"] = fetch_conll2000("train"), fetch_conll2000("test")
    for name, data in corpora.items():
        random, chosen = (
            pd.DataFrame(learning_curve(*data, seed, is_random) for seed in SEEDS)
            for is_random in (True, False)
        )
        goal = random[LAST_TOKENS].mean()
        needed = [
            np.interp(goal, curve.cummax(), curve.index)
            for _, curve in chosen.iterrows()
        ]
        lead = (chosen - random).mean().iloc[1:]
        print(
            f"{name}: random {goal:.1f}, chosen {chosen[LAST_TOKENS].mean():.1f}; "
            f"reached with {np.mean(needed):,.0f} ± {np.std(needed, ddof=1):,.0f} "
            f"tokens; least lead {lead.min():.2f} at {lead.idxmin():,}",
            flush=True,
        )


def speed():
    X, y = corpus("CoNLL-2003", "train")
    tagger = CRFTagger().fit(X[:2000], y[:2000])
    paths = sorted((DATA / "ner").glob("masakhaner/*/*.gz"))
    text = flatten(read_conll(path)[0] for path in paths)
    text = text[: offsets_of(text).searchsorted(1_000_000)]
    select_for_labeling(tagger, text[:50], 100)
    _, seconds = timed(select_for_labeling, tagger, text, 5000)
    print(f"choosing 5,000 of {sum(map(len, text)):,} tokens: {seconds:.2f} s")
    tagger.fit(X, y)
    times = [timed(explain, tagger, sentence, 0)[1] for sentence in X[:200]]
    print(f"explaining a tag: {1000 * np.median(times):.1f} ms")


if __name__ == "__main__":
    for part in (labels, selection, speed):
        if part.__name__ in sys.argv:
            part()

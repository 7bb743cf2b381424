"""Gazetteers: their speed beside spaCy's PhraseMatcher, and their worth as features.

python benchmarks/rules.py speed       # Needs CoNLL-2003 in $SKFORT_DATA.
python benchmarks/rules.py features [dev]
"""

import gc
import os
import sys
import time
from pathlib import Path
from random import Random

import numpy as np

from skfort import CRFTagger, EntityRecognizer
from skfort.corpus import find_spans, flatten, offsets_of
from skfort.datasets import fetch_fashion, fetch_fashion_gazetteer
from skfort.features import TokenFeatures, TokenUnion
from skfort.io import read_conll, split_documents
from skfort.metrics import entity_f1
from skfort.signals import GazetteerLabeler, SourceFeatures

N_ROUNDS = 7


def seconds(function, *arguments):
    gc.collect()
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def make_names(X, y, size):
    """Return a corpus's own names, and then new ones made of their words."""
    words, spans = flatten(X), find_spans(y)
    real = [tuple(words[a:b]) for a, b in zip(spans.starts, spans.stops, strict=True)]
    names = dict.fromkeys(real)
    parts, random = sorted(set(flatten(names))), Random(0)
    while len(names) < size:
        names[tuple(random.choices(parts, k=random.choice((2, 3))))] = None
    return list(names)[:size]


def speed():
    folder = Path(os.environ["SKFORT_DATA"], "conll2003")
    X, y = read_conll(folder / "train.txt.gz")
    text = X + read_conll(folder / "dev.txt.gz")[0]
    print(f"{len(text):,} sentences, {sum(map(len, text)):,} tokens")
    GazetteerLabeler(["a"]).fit([["a"]])  # Loads the compiled code.
    for size in (1000, 1_000_000):
        race(make_names(X, y, size), text)


def race(names, text):
    import spacy
    from spacy.matcher import PhraseMatcher
    from spacy.tokens import Doc
    from spacy.util import filter_spans

    vocab = spacy.blank("en").vocab
    docs = [Doc(vocab, words=list(sentence)) for sentence in text]
    patterns = [Doc(vocab, words=list(name)) for name in names]
    matcher = PhraseMatcher(vocab)
    labeler = GazetteerLabeler(list(map(" ".join, names)), case="exact")
    gc.freeze()  # So that neither side pays for collecting the other's objects.
    theirs, ours = seconds(matcher.add, "NAME", patterns), seconds(labeler.fit)
    print(f"{len(names):,} phrases: built in {ours:.2f} s, by spaCy in {theirs:.2f} s")

    def longest():
        return [filter_spans(matcher(doc, as_spans=True)) for doc in docs]

    runs = {
        "skfort, tags": lambda: labeler.predict(text),
        "spaCy, longest matches": longest,
        "spaCy, all matches": lambda: list(map(matcher, docs)),
    }
    best = np.min([list(map(seconds, runs.values())) for _ in range(N_ROUNDS)], axis=0)
    for name, taken in zip(runs, best, strict=True):
        rate = sum(map(len, text)) / taken / 1e6
        print(f"  {name}: {rate:.1f}M tokens/s, {taken / best[0]:.1f} times our time")
    compare(labeler.predict(text), longest(), text)


def compare(tags, matches, text):
    """Count the matches that only one side has, and show a few."""
    spans, words = find_spans(tags), flatten(text)
    ours = set(zip(spans.starts.tolist(), spans.stops.tolist(), strict=True))
    theirs = {
        (offset + span.start, offset + span.end)
        for offset, row in zip(offsets_of(text).tolist(), matches, strict=False)
        for span in row
    }
    print(f"  {len(ours & theirs):,} matches are the same")
    for name, own in ("skfort", ours - theirs), ("spaCy", theirs - ours):
        print(f"  only {name}: {len(own)}", [words[a:b] for a, b in sorted(own)[:6]])


def features(subset="test"):
    (X, y), test = fetch_fashion(), fetch_fashion("test")
    if subset == "dev":
        cut = len(X) * 4 // 5
        X, y, test = X[:cut], y[:cut], (X[cut:], y[cut:])
    sources = [("brands", GazetteerLabeler(fetch_fashion_gazetteer()))]
    print(f"the gazetteer alone: {gazetteer_f1(sources[0][1], *test):.1f}")
    choices = {"CRF": None} | {
        f"CRF and gazetteer, window={window}": TokenUnion(
            [
                ("words", TokenFeatures()),
                ("sources", SourceFeatures(sources, window=window)),
            ]
        )
        for window in ((0, 1, 2) if subset == "dev" else (1,))
    }
    for size in (100, len(X)):
        for name, chosen in choices.items():
            scores = []
            for seed in range(5):
                rows = np.random.default_rng(seed).permutation(len(X))[:size]
                tagger = CRFTagger(features=chosen, scheme="BIOES", random_state=seed)
                model = EntityRecognizer(tagger, cv=None)
                model.fit([X[i] for i in rows], [y[i] for i in rows])
                scores.append(100 * model.score(*test))
            print(f"{size} posts, {name}: {np.mean(scores):.1f} ± {np.std(scores):.1f}")


def gazetteer_f1(labeler, documents, gold):
    found = []
    for sentences in split_documents(documents):
        bounds = flatten(sentence.offsets for sentence in sentences)
        starts, stops, types, names = find_spans(labeler.fit().predict(sentences))
        found.append(
            [
                (bounds[start][0], bounds[stop - 1][1], names[kind])
                for start, stop, kind in zip(starts, stops, types, strict=True)
            ]
        )
    return 100 * entity_f1(gold, found)


if __name__ == "__main__":
    {"speed": speed, "features": features}[sys.argv[1]](*sys.argv[2:])

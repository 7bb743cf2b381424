"""LabelModel on a real crowd and on real rules, beside votes and skweak's HMM.

    python benchmarks/label_model.py [PART ...] [--dev]

The parts are scores, subsets, noise, estimates, gold and speed.
It reads $SKFORT_DATA. With --dev it uses the data on which the defaults were chosen.
"""

import argparse
import contextlib
import io
import time
import warnings
import zlib

import numpy as np
import pandas as pd
from crowd import crowd
from weak_corpora import RULE_CORPORA, rule_corpus

from skfort import Sentence
from skfort.corpus import convert_spans, find_spans, flatten, offsets_of, unflatten
from skfort.metrics import span_f1
from skfort.signals import DawidSkene, LabelModel, MajorityVote, merge_annotations

CORPORA = ("crowd", *RULE_CORPORA)
SEEDS = range(3)


def load(name, dev):
    if name == "crowd":
        return crowd("val" if dev else "test")
    return rule_corpus(name, "valid" if dev else "test")


def score(y, tags):
    return 100 * span_f1(y, [[tag or "O" for tag in row] for row in tags])


def spans_of(y):
    starts, stops, types, names = find_spans(y)
    return [*zip(starts.tolist(), stops.tolist(), np.take(names, types), strict=True)]


def abstaining(X):
    """Return the sentences with None in place of every O."""
    return [
        Sentence(
            sentence,
            meta={
                "annotations": {
                    name: [None if tag == "O" else tag for tag in tags]
                    for name, tags in sentence.meta["annotations"].items()
                }
            },
        )
        for sentence in X
    ]


def skweak_documents(X):
    """Return the spaCy documents that skweak takes, and the types of their spans."""
    from spacy.tokens import Doc, Span
    from spacy.vocab import Vocab

    vocabulary, documents, types = Vocab(), [], set()
    for sentence in X:
        document = Doc(vocabulary, list(sentence))
        for name, tags in sentence.meta["annotations"].items():
            # skweak runs faster without the sources that find nothing in a document.
            if spans := set(tags) - {"O", None} and spans_of([tags]):
                document.spans[name] = [
                    Span(document, *map(int, s[:2]), str(s[2])) for s in spans
                ]
                types |= {str(kind) for *_, kind in spans}
        documents.append(document)
    return documents, sorted(types)


def skweak_tags(documents, types):
    from skweak.generative import HMM

    model, tags = HMM("merged", types), []
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        model.fit(documents)
    for document in model.pipe(documents):
        spans = [(s.start, s.end, s.label_) for s in document.spans["merged"]]
        tags += as_tags(spans, np.array([0, len(document)])).tolist()
    return tags


def as_tags(spans, offsets):
    tags = ["O"] * offsets[-1]
    for start, stop, kind in spans:
        for token in range(start, min(stop, len(tags))):
            tags[token] = f"{'I' if token > start else 'B'}-{kind}"
    return unflatten(tags, offsets)


def scores(X, y):
    silent = abstaining(X)
    return {
        "majority": score(y, MajorityVote().fit_predict(X)),
        "majority, O abstains": score(y, MajorityVote().fit_predict(silent)),
        "DawidSkene": score(y, DawidSkene().fit_predict(X)),
        "DawidSkene, O abstains": score(y, DawidSkene().fit_predict(silent)),
        "LabelModel": score(y, LabelModel().fit_predict(X)),
    }


def subsets(X, y):
    """Return the gain over the vote without O, on random subsets of the sources."""
    X, y, rng, gains = X[:1000], y[:1000], np.random.default_rng(0), []
    rows = flatten(sentence.meta["annotations"].items() for sentence in X)
    names = sorted({name for name, tags in rows if set(tags) - {"O", None}})
    for size in 2, 3, 3, 4, 4, 5, 5, 6, 6, 8:
        few = {
            name: [sentence.meta["annotations"].get(name) for sentence in X]
            for name in rng.choice(names, size, replace=False)
        }
        few = merge_annotations(few, [list(sentence) for sentence in X])
        vote = MajorityVote().fit_predict(abstaining(few))
        gains.append(score(y, LabelModel().fit_predict(few)) - score(y, vote))
    return {"least": min(gains), "median": np.median(gains), "most": max(gains)}


def speed(X, y):
    """Time fitting and tagging. Making skweak's documents is not counted."""
    LabelModel().fit_predict(X[:5])
    own, peer = [], []
    for _ in range(2):
        start = time.process_time()
        LabelModel().fit_predict(X)
        own.append(time.process_time() - start)
        documents, types = skweak_documents(X)
        start = time.process_time()
        tags = skweak_tags(documents, types)
        peer.append(time.process_time() - start)
    return {
        "LabelModel, s": min(own),
        "skweak, s": min(peer),
        "ratio": min(peer) / min(own),
        "skweak's F1": score(y, tags),
    }


def bad_sources(X, y, seed):
    """Yield a name, and the spans of one or more sources that are wrong."""
    rng, offsets, words = np.random.default_rng(seed), offsets_of(X), flatten(X)
    true = spans_of(y)
    types = sorted({kind for *_, kind in true})
    half = [span for span in true if rng.random() < 0.5]
    starts = rng.integers(len(words), size=len(true))
    yield (
        "random spans",
        [[(a, a + rng.integers(1, 4), rng.choice(types)) for a in starts]],
    )
    if len(types) > 1:
        other = dict(zip(types, np.roll(types, 1), strict=True))
        yield "wrong types", [[(a, b, other[kind]) for a, b, kind in half]]
    yield "shifted boundaries", [[(a + 1, b + 1, kind) for a, b, kind in half]]
    yield "every token", [[(a, a + 1, types[0]) for a in range(offsets[-1])]]
    listed = [
        (a, a + 1, types[0])
        for a, word in enumerate(words)
        if zlib.crc32(word.encode()) % 20 == 10 + seed
    ]
    yield "ten copies of a list of random words", [listed] * 10
    near = [[span for span in listed if rng.random() < 0.9] for _ in range(10)]
    yield "ten near copies of it", near


def noise(X, y):
    """Return the worst change in F1, over the seeds, that each bad source makes."""
    base, worst, offsets = score(y, LabelModel().fit_predict(X)), {}, offsets_of(X)
    for seed in SEEDS:
        for name, sources in bad_sources(X, y, seed):
            bad = {
                f"bad {n}": as_tags(spans, offsets) for n, spans in enumerate(sources)
            }
            change = (
                score(y, LabelModel().fit_predict(merge_annotations(bad, X))) - base
            )
            worst[name] = min(worst.get(name, np.inf), change)
    return worst


def estimates(X, y):
    """Compare the estimates with the truth, for sources with 20 spans or more."""
    model = LabelModel().fit(X)
    table = model.sources_.query("n_spans >= 20")
    true = pd.DataFrame(index=table.index, columns=["precision", "recall"], dtype=float)
    for name in table.index:
        seen = [
            i for i, sentence in enumerate(X) if name in sentence.meta["annotations"]
        ]
        found = set(spans_of([X[i].meta["annotations"][name] for i in seen]))
        gold = set(spans_of([y[i] for i in seen]))
        true.loc[name] = len(found & gold) / len(found), len(found & gold) / len(gold)
    result = {"sources": len(table)}
    for column in true:
        errors = 100 * (table[column] - true[column])
        result[f"{column}: correlation"] = table[column].corr(true[column])
        result[f"{column}: mean error"] = errors.mean()
        result[f"{column}: mean absolute error"] = errors.abs().mean()
    probabilities = np.concatenate(model.predict_proba(X))
    tags = model.classes_[probabilities.argmax(axis=1)]
    right = tags == flatten(convert_spans(y, "IOB2"))
    result["tags in spans: confidence"] = (
        100 * probabilities.max(axis=1)[tags != "O"].mean()
    )
    result["tags in spans: right"] = 100 * right[tags != "O"].mean()
    return result


def gold(X, y):
    """Return the change in F1 on the other sentences, when a fifth have gold tags."""
    base, changes, y = LabelModel().fit_predict(X), [], convert_spans(y, "IOB2")
    for seed in SEEDS:
        known = np.random.default_rng(seed).permutation(len(X)) < len(X) // 5
        tags = LabelModel().fit_predict(X, np.where(known, y, None))
        changes.append(score(y[~known], tags[~known]) - score(y[~known], base[~known]))
    return {"mean change": np.mean(changes), "deviation": np.std(changes, ddof=1)}


PARTS = scores, subsets, noise, estimates, gold, speed

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "LabelModel ignores")
    for part in arguments.parts:
        table = {name: parts[part](*load(name, arguments.dev)) for name in CORPORA}
        print(f"\n{part}\n{pd.DataFrame(table).round(2).to_string()}", flush=True)

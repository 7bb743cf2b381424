"""EntityRecognizer on raw text, beside spaCy's blank recogniser. One thread each.

    python benchmarks/entities.py fashion | nested | confidence

All parts read $SKFORT_DATA. Times are CPU times.
"""

import os
import random
import sys
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from skfort import CRFTagger, EntityRecognizer
from skfort.corpus import find_spans, flatten, offsets_of
from skfort.io import read_conll, read_spans, split_documents
from skfort.io._splitter import splitter_for
from skfort.metrics import entity_f1
from skfort.taggers import CalibratedTagger

DATA = Path(os.environ["SKFORT_DATA"])
SEEDS = range(5)
EPOCHS = 8
NAMES = {
    "CoNLL-2003": "conll2003/{}.txt.gz",
    "Indonesian": "ner/indonesian-idner2k/{}.txt.gz",
    "Greek": "ner/greek-elner4/{}_elNER4.iob2.gz",
    "Yoruba": "ner/masakhaner/yor/{}.txt.gz",
    "Turkish": "ner/turkish-wikiner/{}.conll.gz",
    "CrossNER music": "crossner/music/{}.txt.gz",
}


def tagger(seed):
    return CRFTagger(scheme="BIOES", random_state=seed)


def timed(function, repeats=1):
    """Return a call's result, and its least time."""
    times = []
    for _ in range(repeats):
        splitter_for.cache_clear()  # So that no word has been seen before.
        start = process_time()
        result = function()
        times.append(process_time() - start)
    return result, min(times)


def spread(scores):
    return f"{100 * np.mean(scores):.1f} ± {100 * np.std(scores, ddof=1):.1f}"


def fit_spacy(X, y, seed):
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(seed)
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    examples = [
        Example.from_dict(nlp.make_doc(str(text)), {"entities": spans})
        for text, spans in zip(X, y, strict=True)
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(EPOCHS):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, sgd=optimizer, drop=0.1)
    return nlp


def spacy_entities(nlp, X):
    return [
        [(entity.start_char, entity.end_char, entity.label_) for entity in doc.ents]
        for doc in nlp.pipe(map(str, X), batch_size=256)
    ]


def fashion_data():
    folder = DATA / "spans/prodigy-fashion"
    return [read_spans(folder / f"{name}.jsonl.gz") for name in ("training", "eval")]


def litbank_data():
    X, y = read_spans(DATA / "spans/brat-litbank.tar.gz")
    return (X[:80], y[:80]), (X[80:], y[80:])


def fashion():
    (X, y), (X_test, y_test) = fashion_data()
    scores = [
        EntityRecognizer(tagger(s)).fit(X, y).score(X_test, y_test) for s in SEEDS
    ]
    ours, own_fit = timed(lambda: EntityRecognizer().fit(X, y), 5)
    runs = [timed(partial(fit_spacy, X, y, seed)) for seed in range(2)]
    theirs = [entity_f1(y_test, spacy_entities(nlp, X_test)) for nlp, _ in runs]
    nlp, peer_fit = min(runs, key=lambda run: run[1])
    print(f"F1: {spread(scores)}, spaCy {spread(theirs)}")
    print(
        f"fit: {own_fit:.2f} s, spaCy {peer_fit:.1f} s, {peer_fit / own_fit:.0f} times"
    )
    n_tokens = sum(map(len, flatten(split_documents(X_test))))
    for job, batches in [("in bulk", [X_test]), ("one by one", [[x] for x in X_test])]:
        own, peer = (
            timed(lambda: [*map(predict, batches)], 3)[1]  # noqa: B023
            for predict in (ours.predict, partial(spacy_entities, nlp))
        )
        print(
            f"tokens a second, {job}: {n_tokens / own:,.0f}, spaCy "
            f"{n_tokens / peer:,.0f}, {peer / own:.1f} times"
        )


def outermost(spans):
    return [
        span
        for span in spans
        if not any(
            a <= span[0] and span[1] <= b and (a, b) != span[:2] for a, b, _ in spans
        )
    ]


def nested():
    (X, y), test = litbank_data()
    for name, spans in [("outermost only", [*map(outermost, y)]), ("nested", y)]:
        models = [EntityRecognizer(tagger(s), cv=None).fit(X, spans) for s in SEEDS]
        print(f"{name}: F1 {spread([model.score(*test) for model in models])}")


def calibration_error(confidences, is_right):
    """Return the mean gap between confidence and precision, over ten equal bins."""
    bins = np.minimum((10 * confidences).astype(int), 9)
    return 100 * np.abs(np.bincount(bins, confidences - is_right)).sum() / len(bins)


def report(name, gold, raw, calibrated, lowest=None):
    """Print how well the confidences of some predicted spans fit the `gold` ones."""
    is_right = np.array(
        [s[:3] in true for row, true in zip(raw, gold, strict=True) for s in row]
    )
    before, after = (
        np.array([s.confidence for s in flatten(r)]) for r in (raw, calibrated)
    )
    # Perfect confidences would also show an error on so few spans.
    draws = np.random.default_rng(0).random((200, len(after))) < after
    floor = np.mean([calibration_error(after, draw) for draw in draws])
    ranks = [before] if lowest is None else [before, lowest]
    print(
        f"| {name} | {len(after):,} | {calibration_error(before, is_right):.1f} | "
        f"{calibration_error(after, is_right):.1f} | {floor:.1f} |",
        " | ".join(f"{100 * roc_auc_score(is_right, rank):.2f}" for rank in ranks),
        "|",
        flush=True,
    )


def lowest_marginals(model, sentences):
    """Return the lowest probability of a predicted tag in each predicted span."""
    tags, rows = model.predict(sentences), np.vstack(model.predict_proba(sentences))
    own = rows[np.arange(len(rows)), model.classes_.searchsorted(flatten(tags))]
    spans = find_spans(tags)
    return [own[a:b].min() for a, b in zip(spans.starts, spans.stops, strict=True)]


def confidence():
    for name, pattern in NAMES.items():
        train, (X, y) = (
            read_conll(DATA / pattern.format(s)) for s in ("train", "test")
        )
        model = CalibratedTagger(tagger(0)).fit(*train)
        found, offsets = find_spans(y), offsets_of(y)
        gold = [set() for _ in y]
        for start, stop, kind in zip(*found[:3], strict=True):
            row = offsets.searchsorted(start, "right") - 1
            gold[row].add(
                (start - offsets[row], stop - offsets[row], found.type_names[kind])
            )
        raw, calibrated = (m.predict_spans(X) for m in (model.estimator_, model))
        report(name, gold, raw, calibrated, lowest_marginals(model, X))
    for name, (train, (X, y)) in [
        ("fashion", fashion_data()),
        ("LitBank", litbank_data()),
    ]:
        models = [EntityRecognizer(cv=cv).fit(*train) for cv in (None, 3)]
        raw, calibrated = (model.predict(X) for model in models)
        if name == "fashion":
            lowest = lowest_marginals(
                models[0].layers_[0], models[0]._split(X).sentences
            )
        else:  # Which of two crossing spans is kept may change with the calibration.
            shared = [
                {s[:3] for s in a} & {s[:3] for s in b}
                for a, b in zip(raw, calibrated, strict=True)
            ]
            raw, calibrated = (
                [
                    sorted(s for s in row if s[:3] in both)
                    for row, both in zip(rows, shared, strict=True)
                ]
                for rows in (raw, calibrated)
            )
            lowest = None
        report(name, y, raw, calibrated, lowest)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fashion, nested, confidence)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()

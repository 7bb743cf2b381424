"""WeakTagger on real rules, a real crowd and a real gazetteer. One thread.

    python benchmarks/weak.py rules crowd fashion gold junk junk_alone
    python benchmarks/weak.py --encoder ncbi bc5cdr wikigold crowd

The corpora are read from $SKFORT_DATA. With --dev, the scores are those of the
development sets. The first line takes about three minutes, and the second a quarter of
an hour.
"""

import sys
import warnings
from collections import defaultdict
from functools import partial
from time import process_time

import numpy as np
from crowd import crowd as crowd_corpus
from weak_corpora import RULE_CORPORA, rule_corpus

from skfort import (
    CRFTagger,
    DistilledTagger,
    EncoderTagger,
    EntityRecognizer,
    Sentence,
    SideData,
    WeakTagger,
    datasets,
)
from skfort.corpus import find_spans, flatten, offsets_of
from skfort.features import (
    DistributionalFeatures,
    EncoderFeatures,
    TokenFeatures,
    TokenUnion,
)
from skfort.io import split_text
from skfort.metrics import entity_f1, span_f1
from skfort.signals import GazetteerLabeler, LabelModel, SourceFeatures

IS_DEV, HAS_ENCODER = "--dev" in sys.argv, "--encoder" in sys.argv
SEEDS = (0,) if HAS_ENCODER else (0, 1, 2)
SUBSET = "valid" if IS_DEV else "test"


def report(title, measure, seeds=SEEDS):
    """Print the mean and the spread over seeds of each figure that `measure` yields."""
    figures = defaultdict(list)
    for seed in seeds:
        for name, value in measure(seed):
            figures[name].append(value)
    print(title)
    for name, values in figures.items():
        print(f"  {name:42} {np.mean(values):5.1f} ± {np.std(values):.1f}", flush=True)


def f1(y, predicted):
    return 100 * span_f1(y, [[tag or "O" for tag in row] for row in predicted])


def weak_tagger(seed, X):
    encoder = None
    if HAS_ENCODER:  # A second pass over 100,000 words takes minutes.
        n_epochs = 1 if offsets_of(X)[-1] > 100_000 else None
        encoder = EncoderTagger(
            "FacebookAI/roberta-base", max_epochs=n_epochs, random_state=seed
        )
    return WeakTagger(estimator=encoder, random_state=seed)


def span_set(y):
    starts, stops, types, names = find_spans(y)
    return set(zip(starts, stops, np.take(names, types), strict=True))


def unlisted_recall(X, y, predicted):
    """Return the recall on the gold spans of which no source marks any token."""
    votes = (zip(*s.meta["annotations"].values(), strict=True) for s in X)
    is_marked = np.array([set(tags) != {"O"} for tags in flatten(votes)])
    unlisted = {span for span in span_set(y) if not is_marked[slice(*span[:2])].any()}
    return 100 * len(unlisted & span_set(predicted)) / len(unlisted)


def from_rules(name, seed):
    (raw, _), (X, y) = rule_corpus(name, "train"), rule_corpus(name, SUBSET)
    model = LabelModel()
    merged = model.fit_predict(raw)
    yield "LabelModel", f1(y, model.predict(X))
    yield (
        "CRF on its tags",
        100 * CRFTagger(random_state=seed).fit(raw, merged).score(X, y),
    )
    start = process_time()
    tagger = weak_tagger(seed, raw).fit(raw)
    yield "fit, s", process_time() - start
    predicted = tagger.predict(X)
    yield "WeakTagger", f1(y, predicted)
    yield "its recall on unlisted names", unlisted_recall(X, y, predicted)
    yield "without the rules' outputs", f1(y, tagger.predict([*map(list, X)]))


def rules():
    for name in RULE_CORPORA:
        report(name, partial(from_rules, name))


def crowd():
    X, y = crowd_corpus("val" if IS_DEV else "test")
    choices = {"distributional": DistributionalFeatures(TokenFeatures(), window=0)}
    if HAS_ENCODER:
        vectors = EncoderFeatures("FacebookAI/roberta-base")
        choices["encoder"] = TokenUnion(
            [("words", TokenFeatures()), ("roberta", vectors)]
        )

    def measure(seed):
        yield "LabelModel", f1(y, LabelModel().fit_predict(X))
        start = process_time()
        yield "fit_predict", f1(y, WeakTagger(random_state=seed).fit_predict(X))
        yield "that took, s", process_time() - start
        yield (
            "fit, then predict",
            f1(y, WeakTagger(random_state=seed).fit(X).predict(X)),
        )
        for name, features in choices.items():
            crf = CRFTagger(features=features, dropout=0.3, random_state=seed)
            merged = WeakTagger(estimator=crf, random_state=seed).fit_predict(X)
            yield f"fit_predict, with {name} features", f1(y, merged)

    report("crowd", measure, seeds=(0, 1, 2))


def gazetteer_spans(gazetteer, text):
    sentences = split_text(text)
    offsets = flatten(sentence.offsets for sentence in sentences)
    found = span_set(gazetteer.predict(sentences))
    return [(offsets[a][0], offsets[b - 1][1], str(kind)) for a, b, kind in found]


def overlaps(span, others):
    return any(start < span[1] and span[0] < end for start, end, _ in others)


def fashion():
    gazetteer = GazetteerLabeler(datasets.fetch_fashion_gazetteer()).fit(None)
    sources = [("brands", gazetteer)]
    listed = [("words", TokenFeatures()), ("brands", SourceFeatures(sources))]

    def measure(seed):
        posts = [*zip(*datasets.fetch_fashion("train"), strict=True)]
        test = datasets.fetch_fashion("test")
        if IS_DEV:
            test = [*zip(*posts[seed::5], strict=True)]
            del posts[seed::5]
        order = np.random.default_rng(seed).permutation(len(posts))
        texts, spans = zip(*(posts[index] for index in order), strict=True)
        few, raw = (texts[:100], spans[:100]), SideData(texts[100:])
        weak = WeakTagger(sources, random_state=seed)
        crf = partial(CRFTagger, scheme="BIOES", random_state=seed)
        recognizer = partial(EntityRecognizer, cv=None)
        models = {
            "CRF on 100": recognizer(crf()).fit(*few),
            "with gazetteer features": recognizer(crf(features=TokenUnion(listed))).fit(
                *few
            ),
            "WeakTagger, no tags": recognizer(weak).fit(texts),
            "WeakTagger, 100 and no raw text": recognizer(weak).fit(*few),
            "WeakTagger": recognizer(weak).fit(*few, target=raw),
            "its student": recognizer(DistilledTagger(weak)).fit(*few, target=raw),
        }
        matches = [gazetteer_spans(gazetteer, text) for text in test[0]]
        yield "the gazetteer", 100 * entity_f1(test[1], matches)
        guesses = models["CRF on 100"].predict(test[0])
        either = [
            row + [s[:3] for s in more if not overlaps(s, row)]
            for row, more in zip(matches, guesses, strict=True)
        ]
        yield "the gazetteer, and then that CRF", 100 * entity_f1(test[1], either)
        unlisted = {
            (index, start, end)
            for index, row in enumerate(test[1])
            for start, end, _ in row
            if not overlaps((start, end), matches[index])
        }
        for name, model in models.items():
            yield name, 100 * model.score(*test)
            rows = enumerate(model.predict(test[0]))
            found = {(index, s.start, s.end) for index, row in rows for s in row}
            yield (
                f"  recall on unlisted: {name}",
                100 * len(found & unlisted) / len(unlisted),
            )

    report("fashion", measure)


def with_gold(name, seed):
    (X, y), test = rule_corpus(name, "train"), rule_corpus(name, SUBSET)
    order = np.random.default_rng(seed).permutation(len(X))
    X, y = ([part[index] for index in order] for part in (X, y))
    for share in (0.05, 0.25, 0.9):
        n = round(share * len(X))
        crf = CRFTagger(random_state=seed).fit(X[:n], y[:n])
        yield f"{share:.0%} gold: CRF", 100 * crf.score(*test)
        tagger = WeakTagger(random_state=seed).fit(X[:n], y[:n], target=SideData(X[n:]))
        yield f"{share:.0%} gold: WeakTagger", 100 * tagger.score(*test)
        bare = tagger.predict([*map(list, test[0])])
        yield f"{share:.0%} gold: without the rules' outputs", f1(test[1], bare)


def gold():
    for name in RULE_CORPORA:
        report(f"{name}, with gold tags", partial(with_gold, name))


def at_random(sentence, types, random):
    """Mark one token in twenty."""
    marked = random.random(len(sentence)) < 0.05
    return [f"B-{random.choice(types)}" if flag else "O" for flag in marked]


def wrong_words(sentence, types, random):
    """Mark each word of seven letters, as a list of the wrong things would."""
    return [f"B-{types[0]}" if len(word) == 7 else "O" for word in sentence]


def one_token_late(sentence, types, random):
    """Repeat the first rule's spans, each one token too late."""
    return ["O", *next(iter(sentence.meta["annotations"].values()))[:-1]]


def with_junk(name, seed):
    (raw, tags), (X, y) = rule_corpus(name, "train"), rule_corpus(name, SUBSET)
    types, random = find_spans(tags).type_names, np.random.default_rng(seed)
    n = len(raw) // 20

    def annotate(sentences, source):
        rows = ({"junk": source(s, types, random)} if source else {} for s in sentences)
        return [
            Sentence(s, meta={"annotations": s.meta["annotations"] | row})
            for s, row in zip(sentences, rows, strict=True)
        ]

    for source in (None, at_random, wrong_words, one_token_late):
        train, test = annotate(raw, source), annotate(X, source)
        label, tagger = (
            getattr(source, "__name__", "none"),
            WeakTagger(random_state=seed),
        )
        yield f"no gold: {label}", 100 * tagger.fit(train).score(test, y)
        tagger.fit(train[:n], tags[:n], target=SideData(train[n:]))
        yield f"5% gold: {label}", 100 * tagger.score(test, y)


def with_junk_alone(seed):
    (X, y), test = rule_corpus("wikigold", "train"), rule_corpus("wikigold", SUBSET)
    X, test = [*map(list, X)], ([*map(list, test[0])], test[1])
    sources = [("junk", partial(wrong_words, types=["ORG"], random=None))]
    for n in (50, 250, 1000):
        crf = CRFTagger(random_state=seed).fit(X[:n], y[:n])
        yield f"{n} sentences: CRF", 100 * crf.score(*test)
        tagger = WeakTagger(sources, random_state=seed)
        tagger.fit(X[:n], y[:n], target=SideData(X[n:]))
        yield f"{n} sentences: WeakTagger", 100 * tagger.score(*test)


def junk_alone():
    report("wikigold, with gold tags and only a bad source", with_junk_alone)


def junk():
    for name in RULE_CORPORA:
        report(f"{name}, with a bad source", partial(with_junk, name), SEEDS[:1])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* start or end inside a word")
    for part in (word for word in sys.argv[1:] if not word.startswith("--")):
        if part in RULE_CORPORA:
            report(part, partial(from_rules, part))
        else:
            globals()[part]()

"""IncompleteLabelTagger on annotation with gaps, beside the simple ways to treat them.

    python benchmarks/incomplete.py published habits complete speed
    python benchmarks/incomplete.py encoder --marks careless --seed 0

Add --subset dev to score on the development sets.
"""

import argparse
import time
from itertools import compress

import numpy as np
from incomplete_corpora import PUBLISHED, corpus, published, with_gaps

from skfort import CRFTagger, EncoderTagger, FastTagger, IncompleteLabelTagger
from skfort.corpus import decode_tags, flatten, offsets_of
from skfort.inference import decode
from skfort.metrics import span_f1
from skfort.taggers import scored_chains

CONLL, SEEDS = "CoNLL-2003", range(3)
HABITS = (
    "half the mentions",
    "half the names",
    "no rare names",
    "first mentions",
    "the first fifth",
    "a third of the sentences",
)
OTHERS = ("Chinese", "BC5CDR", "fashion")
COMPLETE = (
    *(CONLL, f"{CONLL}, lower case", f"{CONLL}, 1000", f"{CONLL}, 200", f"{CONLL}, 50"),
    *("CrossNER ai", "CrossNER music", "WNUT-17", "chunks", "Indonesian", "Danish"),
    *OTHERS,
)


def ratio_of(y):
    return np.mean([tag != "O" for tag in flatten(y)])


def summary(scores):
    return f"{100 * np.mean(scores):.1f} ± {100 * np.std(scores, ddof=1):.1f}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def ours(seed, learner=CRFTagger, **settings):
    estimator = learner(random_state=seed)
    return IncompleteLabelTagger(estimator, random_state=seed, **settings)


def only_marked(X, y, units):
    """Keep the sentences whose unit, a sentence or a document, holds a mark."""
    marked = {unit for unit, tags in zip(units, y, strict=True) if set(tags) != {"O"}}
    kept = [unit in marked for unit in units]
    return [*compress(X, kept)], [*compress(y, kept)]


def with_tuned_bias(tagger, X, ratio, X_test):
    """Lower the score of O until the tags of X have the true ratio, and tag X_test."""
    is_outside = tagger.classes_ == "O"

    def tagging(sentences):
        chains = list(scored_chains(tagger, sentences))
        scores = np.vstack([chain.scores for chain in chains])
        offsets, table = offsets_of(sentences), chains[0].transitions
        return lambda bias: decode(scores - bias * is_outside, offsets, table)

    tag, low, high = tagging(X), 0.0, 20.0
    for _ in range(12):
        bias = (low + high) / 2
        is_low = np.mean(~is_outside[tag(bias)]) < ratio
        low, high = (bias, high) if is_low else (low, bias)
    return decode_tags(tagger.classes_, tagging(X_test)(bias), offsets_of(X_test))


def published_scores(X, y, ratio, test, seed):
    """Return each method's F1. Only those that say so are told the true ratio."""
    unknown = [[None if tag == "O" else tag for tag in tags] for tags in y]
    documents = [sentence.meta["document"] for sentence in X]

    def crf(X, y):
        return CRFTagger(random_state=seed).fit(X, y)

    plain, marked = crf(X, y), crf(*only_marked(X, y, range(len(X))))
    return {
        "unmarked as O": plain.score(*test),
        # A tagger must meet O somewhere, so it gets one full stop.
        "unmarked as unknown": crf([*X, ["."]], [*unknown, ["O"]]).score(*test),
        "only documents with a mark": crf(*only_marked(X, y, documents)).score(*test),
        "only sentences with a mark": marked.score(*test),
        "O with a bias, true ratio": span_f1(
            test[1], with_tuned_bias(plain, X, ratio, test[0])
        ),
        "sentences with a mark and a bias, true ratio": span_f1(
            test[1], with_tuned_bias(marked, X, ratio, test[0])
        ),
        "IncompleteLabelTagger": (tagger := ours(seed).fit(X, y)).score(*test),
        "its estimate of the ratio, %": tagger.entity_ratio_,
        "the same, true ratio": ours(seed, entity_ratio=ratio).fit(X, y).score(*test),
    }


def run_published(options):
    ratio, test = ratio_of(corpus(CONLL, "train")[1]), corpus(CONLL, options.subset)
    print(f"The true ratio is {ratio:.3f}.")
    for name in PUBLISHED:
        runs = [published_scores(*published(name), ratio, test, s) for s in SEEDS]
        for method in runs[0]:
            row(name, method, summary([scores[method] for scores in runs]))


def run_habits(options):
    row("corpus", "marked", "CRF", "marked sentences", "ours", "true %", "estimate")
    cases = [(CONLL, habit) for habit in HABITS]
    for name, habit in cases + [(n, habit) for n in OTHERS for habit in HABITS[:2]]:
        (X, gold), test, runs = corpus(name, "train"), corpus(name, options.subset), []
        for seed in SEEDS:
            y, crf = with_gaps(X, gold, habit, seed), CRFTagger(random_state=seed)
            tagger = ours(seed).fit(X, y)
            plain = crf.fit(X, y).score(*test)
            marked = crf.fit(*only_marked(X, y, range(len(X)))).score(*test)
            runs.append((plain, marked, tagger.score(*test), tagger.entity_ratio_))
        *scores, estimate = map(summary, zip(*runs, strict=True))
        row(name, habit, *scores, f"{100 * ratio_of(gold):.1f}", estimate)


def run_complete(options):
    row("corpus", "CRF", "ours", "fits that changed a tag")
    for name in COMPLETE:
        train, test = corpus(name, "train"), corpus(name, options.subset)
        plain = [CRFTagger(random_state=s).fit(*train).score(*test) for s in SEEDS]
        taggers = [ours(seed).fit(*train) for seed in SEEDS]
        n_repaired = sum(t.entity_ratio_ != t.marked_ratio_ for t in taggers)
        row(
            name, summary(plain), summary([t.score(*test) for t in taggers]), n_repaired
        )


def seconds(tagger, X, y):
    start = time.process_time()
    tagger.fit(X, y)
    return time.process_time() - start


def run_speed(options):
    X, gaps = published("careless")
    ours(0).fit(X[:500], gaps[:500])  # Loads the compiled code.
    row("marks", "tokens", "tagger", "alone, s", "wrapped, s", "ratio")
    for name, y in ("complete", corpus(CONLL, "train")[1]), ("careless", gaps):
        for size, learner in (1400, CRFTagger), (None, CRFTagger), (1400, FastTagger):
            data = X[:size], y[:size]
            alone, both = seconds(learner(), *data), seconds(ours(0, learner), *data)
            times = f"{alone:.2f}", f"{both:.2f}", f"{both / alone:.1f}"
            row(name, len(flatten(data[0])), learner.__name__, *times)


def run_encoder(options):
    encoder = EncoderTagger("FacebookAI/roberta-base", random_state=options.seed)
    tagger = IncompleteLabelTagger(encoder, random_state=options.seed)
    spent = seconds(tagger, *published(options.marks))
    score = tagger.score(*corpus(CONLL, options.subset))
    row(
        options.marks,
        f"{100 * score:.1f}",
        f"{tagger.entity_ratio_:.3f}",
        f"{spent:.0f} s",
    )


if __name__ == "__main__":
    parts = {name[4:]: run for name, run in globals().items() if name[:4] == "run_"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--subset", choices=["dev", "test"], default="test")
    parser.add_argument("--marks", choices=PUBLISHED, default="1,000 marked")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)

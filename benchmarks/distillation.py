"""Teachers and their students. One thread each.

    python benchmarks/distillation.py students tweets language growth
    python benchmarks/distillation.py teachers whole seeds
    python benchmarks/distillation.py finetuning speed

The corpora are read from $SKFORT_DATA, and "speed" needs spaCy. All parts together take
about an hour with bfloat16. `teachers.py` keeps the teachers between runs.
"""

import sys
import tempfile
from pathlib import Path
from time import process_time

import torch
from entities import fit_spacy, spread
from plain_finetuning import PlainFineTuner
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from teachers import ROBERTA, corpus, few_labels, teacher

from skfort import (
    CRFTagger,
    DistilledTagger,
    DomainRobustTagger,
    EncoderTagger,
    SideData,
    datasets,
    load,
    save,
)
from skfort.corpus import batches, find_spans, offsets_of
from skfort.features import EncoderFeatures, SpellingNormalizer

SEEDS = (0, 1, 2)
N_DEVELOPMENT_TWEETS = 200
XLM_R = "FacebookAI/xlm-roberta-base"

torch.set_num_threads(1)


def n_tokens(X):
    return sum(map(len, X))


def first_tokens(X, size):
    return X[next(batches(offsets_of(X), size))]


def report(title, runs):
    """Print the mean and spread of each figure in `runs`, which has a dict a seed."""
    print(title)
    for name in runs[0]:
        scores = [run[name] for run in runs]
        each = ", ".join(f"{100 * score:.2f}" for score in scores)
        print(f"  {name}: {spread(scores)} ({each})", flush=True)


def compare(X, y, raw, test, expert, seed):
    """Score the student beside its teacher and the taggers that have none."""
    target = SideData(raw)
    student = DistilledTagger(expert, random_state=seed).fit(X, y, target=target)
    taggers = {
        "CRFTagger": CRFTagger(random_state=seed).fit(X, y),
        "DomainRobustTagger": DomainRobustTagger(random_state=seed).fit(
            X, y, target=target
        ),
        "FastTagger": clone(student.estimator_).fit(X, y),
        "student": student,
        "teacher": expert.fit(X, y),
    }
    scores = {name: tagger.score(*test) for name, tagger in taggers.items()}
    return scores | {"agreement": student.agreement_}


def few_shot(name, model):
    test = corpus(name, "test")
    runs = [compare(*few_labels(name, s), test, teacher(s, model), s) for s in SEEDS]
    report(f"{name}, 200 sentences and the rest as raw text", runs)


def students():
    for name in ("CoNLL-2003", "EWT"):
        few_shot(name, ROBERTA)


def language():
    few_shot("Hungarian", XLM_R)


def other_tweets():
    return [
        *datasets.fetch_tweebank("train")[0],
        *datasets.fetch_ark_twpos("all")[0],
        *datasets.fetch_wnut17("all")[0],
    ]


def tweets():
    """One teacher, trained for one epoch, serves the three students."""
    news, test = datasets.fetch_conll2000(), datasets.fetch_ritter()
    encoder = teacher(0).set_params(max_epochs=1)
    expert = make_pipeline(SpellingNormalizer(), encoder).fit(*news)
    dev = [part[:N_DEVELOPMENT_TWEETS] for part in test]
    print(
        f"the teacher on development tweets: {100 * expert.score(*dev):.1f}, "
        f"or {100 * encoder.score(*dev):.1f} without the normaliser",
        flush=True,
    )
    runs = [compare(*news, other_tweets(), test, expert, seed) for seed in SEEDS]
    report("CoNLL-2000 to all of Ritter's tweets", runs)


def growth():
    for name in ("CoNLL-2003", "EWT"):
        runs = []
        for seed in SEEDS:
            X, y, raw = few_labels(name, seed)
            runs.append({})
            for size in (10_000, 30_000, 100_000):
                tagger = DistilledTagger(
                    teacher(seed), max_tokens=size, random_state=seed
                )
                tagger.fit(X, y, target=SideData(raw))
                runs[-1][f"{size:,} tokens"] = tagger.score(*corpus(name, "test"))
        report(f"{name}, by the size of the raw text", runs)


def whole():
    fitted = teacher(0).fit(*corpus("CoNLL-2003", "train"))
    print(f"all of CoNLL-2003: {100 * fitted.score(*corpus('CoNLL-2003', 'test')):.2f}")


def teachers():
    train, test = corpus("music", "train"), corpus("music", "test")
    report(
        "CrossNER music",
        [{"teacher": teacher(s).fit(*train).score(*test)} for s in SEEDS],
    )


def seeds():
    """Look for a collapse where it is likeliest: on one very small corpus."""
    X, y, _ = few_labels("CoNLL-2003", 0, 50)
    dev = [part[::10] for part in corpus("CoNLL-2003", "dev")]
    runs = [{"teacher": teacher(seed).fit(X, y).score(*dev)} for seed in range(5)]
    report("50 sentences of CoNLL-2003, on a tenth of dev", runs)


def seconds(function, *arguments):
    start = process_time()
    function(*arguments)
    return process_time() - start


def finetuning():
    X, y, _ = few_labels("CoNLL-2003", 0)
    dev = [part[::3] for part in corpus("CoNLL-2003", "dev")]
    ours = EncoderTagger(ROBERTA, precision="float32", device="cpu")
    ours.fit(X[:2], y[:2])  # Imports and compiling are not timed, but loading is.
    EncoderFeatures.clear_cache()
    for tagger in (ours, PlainFineTuner(ROBERTA)):
        fit = seconds(tagger.fit, X, y)
        print(
            f"{type(tagger).__name__}: {fit:.0f} s for {tagger.n_iter_} epochs, "
            f"F1 {100 * tagger.score(*dev):.1f} on a third of the dev set",
            flush=True,
        )


def spacy_recognizer(X, y):
    """Return spaCy's default recogniser, whose speed needs little training."""
    texts, spans = [" ".join(words) for words in X], []
    for words, tags in zip(X, y, strict=True):
        starts = offsets_of([f"{word} " for word in words]).tolist()
        found = find_spans([tags])
        kinds = [found.type_names[code] for code in found.types]
        places = zip(found.starts, found.stops, kinds, strict=True)
        spans.append([(starts[a], starts[b] - 1, kind) for a, b, kind in places])
    return fit_spacy(texts, spans, 0)


def speed():
    from spacy.tokens import Doc

    X, y, raw = few_labels("CoNLL-2003", 0)
    student = DistilledTagger(teacher(0)).fit(X, y, target=SideData(raw))
    nlp = spacy_recognizer(X, y)
    expert = EncoderTagger(ROBERTA, max_epochs=1, cache_size=0).fit(X[:20], y[:20])
    texts = {
        "news": corpus("CoNLL-2003", "test")[0],
        "tweets": other_tweets(),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "student.skops")
        save(student.set_params(teacher=EncoderTagger(ROBERTA)), path)
        print(f"the student's file: {path.stat().st_size / 1e6:.1f} MB")
        # Each timing has a copy of its own, which has not seen the text.
        copies = [load(path) for _ in range(5 * len(texts))]
    for tagger in (*copies, expert):
        tagger.predict(X[:20])
    for name, text in texts.items():
        own = min(seconds(copies.pop().predict, text) for _ in range(5))
        docs = [Doc(nlp.vocab, list(words)) for words in text]  # Not timed.
        peer = seconds(list, nlp.pipe(docs, batch_size=256))
        sample = first_tokens(text, 10_000)
        slow = seconds(expert.predict, sample) * n_tokens(text) / n_tokens(sample)
        print(
            f"{name}, tokens a second: {n_tokens(text) / own:,.0f}, "
            f"spaCy {n_tokens(text) / peer:,.0f} ({peer / own:.0f} times), "
            f"teacher {n_tokens(text) / slow:,.0f} ({slow / own:,.0f} times)"
        )


if __name__ == "__main__":
    for part in sys.argv[1:]:
        globals()[part]()

"""Measure each way of using several annotations of the same text.

Run it with ``python benchmarks/disagreement.py [simulated] [danish] [speed]``. Add
``--dev`` for the development data, on which the defaults were chosen. The annotators
of ``simulated`` and ``speed`` are simulated; only those of ``danish`` are people.
"""

import sys
import time
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from skfort import CRFTagger, datasets
from skfort.corpus import Labels, convert_spans, flatten
from skfort.features import TokenFeatures
from skfort.metrics import randomization_test, tagging_score
from skfort.signals import DawidSkene, MajorityVote, agreement, merge_annotations

DEV = "--dev" in sys.argv
SEEDS = range(1000, 1002) if DEV else range(5)
N_ANNOTATED = 1000
N_VOTES = 3
N_WORKERS = 100
TAGGER_SIZES = (20, 50, 100, 200, 500, 1000, 2000)
BASELINE = "majority"


def pick(rows, indices):
    return [rows[index] for index in indices]


@cache
def corpus(task):
    """Return the text to annotate and the test set. Development has its own."""
    fetch = {
        "pos": datasets.fetch_ewt,
        "chunk": datasets.fetch_conll2000,
        "ner": lambda subset: datasets.fetch_grid("hun", "ner", subset),
    }[task]
    X, y = fetch("train")
    if task != "pos":
        y = list(convert_spans(y, "IOB2"))
    order = np.random.default_rng(0).permutation(len(X))
    dev_test, dev, rest = np.split(order, [500, 500 + N_ANNOTATED])
    if DEV:
        return (X, y), dev, rest, (pick(X, dev_test), pick(y, dev_test))
    return (X, y), rest, rest, fetch("test")


def slips(X, y, others, random):
    """Workers who slip on 2 to 40% of tokens, as in Dawid and Skene's model.

    Half of the slips are random. The rest are the worker's own mistake for that tag.
    """
    tags = flatten(y)

    def draw():
        return tags[random.integers(len(tags))]

    def worker(rate):
        mistakes = defaultdict(draw)

        def write(tag, luck):
            return tag if luck > rate else draw() if luck > rate / 2 else mistakes[tag]

        return lambda index: [write(tag, random.random()) for tag in y[index]]

    return [worker(rate) for rate in random.uniform(0.02, 0.4, N_WORKERS)]


def taggers(X, y, others, random, sizes=TAGGER_SIZES):
    """CRFs trained on unequal samples that do not overlap. They share many errors."""
    samples = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    fitted = (CRFTagger().fit(*(pick(o, rows) for o in others)) for rows in samples)
    return [tagger.predict(X).__getitem__ for tagger in fitted]


def lapses(X, y, others, random):
    """Workers who tag some sentences right, and others like one of three weak CRFs."""
    weak = taggers(X, y, others, random, TAGGER_SIZES[:3])

    def worker(care, habit):
        return lambda index: y[index] if random.random() < care else habit(index)

    return [worker(c, weak[i % 3]) for i, c in enumerate(random.random(N_WORKERS))]


def annotate(X, annotators, random, n_votes=N_VOTES):
    """Hand each sentence to a few of the annotators."""
    given = defaultdict(dict)
    for index in range(len(X)):
        for who in random.choice(len(annotators), n_votes, replace=False):
            given[who][index] = annotators[who](index)
    return merge_annotations(given, X)


def ways(X):
    """Yield each way to train: its name, the sentences' indices, tags and settings."""
    once = np.arange(len(X))
    given = [list(sentence.meta["annotations"].values()) for sentence in X]
    yield "one annotator", once, [rows[0] for rows in given], None, None
    yield (
        "every annotation",
        once.repeat([*map(len, given)]),
        flatten(given),
        None,
        None,
    )
    costs = agreement(X).costs
    for name, model in {BASELINE: MajorityVote(), "Dawid-Skene": DawidSkene()}.items():
        extras = pd.DataFrame([sentence.extras for sentence in model.fit_transform(X)])
        yield name, once, extras["label"], None, None
        yield f"{name}, tag sets", once, extras["candidates"], None, None
        yield f"{name}, weights", once, extras["label"], extras["weight"], None
        yield f"{name}, equal costs", once, extras["label"], None, {}
        yield f"{name}, costs", once, extras["label"], None, costs


def train_each_way(X, X_test, seed):
    """Yield each way's name and its CRF's predictions."""
    features = TokenFeatures()
    matrix, test = features.fit_transform(X), features.transform(X_test)
    for name, rows, tags, weights, costs in ways(X):
        tagger = CRFTagger(costs=costs, random_state=seed)
        yield name, tagger.fit(matrix[rows], tags, weights).predict(test)


def joined(runs):
    """Join a sentence's runs, which are not independent, for the significance test."""
    return [flatten(rows) for rows in zip(*runs, strict=True)]


def compare(gold, predicted, baseline=BASELINE):
    """Return each way's mean and spread over the runs, and its p-value."""
    cells, truth = {}, joined(gold)
    for name, runs in predicted.items():
        scores = 100 * np.array([*map(tagging_score, gold, runs)])
        # Costs are tested against equal ones, to tell the confusion from the margin.
        other = (
            name.replace(", costs", ", equal costs") if ", costs" in name else baseline
        )
        test = randomization_test(
            truth, joined(runs), joined(predicted[other]), n_resamples=999
        )
        cells[name] = f"{scores.mean():.2f} ± {scores.std():.2f} ({test.p_value:.3f})"
    return cells


def simulate(task, crowd, seed):
    """Return annotated sentences, and their true tags."""
    (X, y), text, rest, _ = corpus(task)
    random = np.random.default_rng(seed)
    chosen = random.choice(text, N_ANNOTATED, replace=False)
    others = random.permutation(np.setdiff1d(rest, chosen))
    others = pick(X, others), pick(y, others)
    X, y = pick(X, chosen), pick(y, chosen)
    return annotate(X, crowd(X, y, others, random), random), y


def simulated():
    for task in ("pos", "chunk", "ner"):
        X_test, y_test = corpus(task)[-1]
        labels, trained = {}, {}
        for crowd in (slips, lapses, taggers):
            gold, tags, predicted = [], defaultdict(list), defaultdict(list)
            for seed in SEEDS:
                X, y = simulate(task, crowd, seed)
                gold.append(y)
                tags[BASELINE].append(MajorityVote().fit_predict(X))
                tags["Dawid-Skene"].append(DawidSkene().fit_predict(X))
                tags["unsmoothed"].append(DawidSkene(smoothing=0).fit_predict(X))
                for name, result in train_each_way(X, X_test, seed):
                    predicted[name].append(result)
            labels[crowd.__name__] = compare(gold, tags)
            trained[crowd.__name__] = compare([y_test] * len(SEEDS), predicted)
        print(f"\n{task}, simulated annotators: the aggregated tags (p-value)")
        print(pd.DataFrame(labels).to_string())
        print(f"{task}, simulated annotators: a CRF trained on them (p-value)")
        print(pd.DataFrame(trained).to_string(), flush=True)


def danish():
    X = datasets.fetch_danish_disagreement()
    report = agreement(X)
    print(report, report.pairs, report.confusion.round(2).to_string(), sep="\n")
    print(DawidSkene().fit(X).skill_)
    predicted = defaultdict(lambda: np.empty((len(SEEDS), len(X)), object))
    for run, seed in enumerate(SEEDS):
        for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
            for name, result in train_each_way(pick(X, train), pick(X, test), seed):
                predicted[name][run, test] = result
    gold = {
        who: convert_spans([s.meta["annotations"][who] for s in X], "IOB2")
        for who in X[0].meta["annotations"]
    }
    scores = {who: compare([y] * len(SEEDS), predicted) for who, y in gold.items()}
    twice = {name: [joined([y, y]) for y in runs] for name, runs in predicted.items()}
    scores["both"] = compare([joined(gold.values())] * len(SEEDS), twice)
    print("\nFive-fold span F1 against each annotation (p-value)")
    print(pd.DataFrame(scores).to_string())


def speed():
    X, y = datasets.fetch_conll2000()
    times, random = {}, np.random.default_rng(0)
    steps = {
        "agreement": agreement,
        "majority": MajorityVote().fit_predict,
        "Dawid-Skene": DawidSkene().fit_predict,
    }
    MajorityVote().fit_predict(
        merge_annotations([[["B-X", "O"]], [[None, "I-Y"]]], [X[0][:2]])
    )
    for n_sentences, n_workers in (4300, 5), (4300, 500), (43000, 5), (43000, 500):
        text = (X * 5)[:n_sentences]
        gold = Labels.from_tags((y * 5)[:n_sentences])
        rates, given = random.uniform(0.02, 0.4, n_workers), defaultdict(dict)
        workers = random.random((n_sentences, n_workers)).argsort()[:, :N_VOTES]
        for who in workers.T:
            slipped = random.random(len(gold.codes)) < rates[who].repeat(
                np.diff(gold.offsets)
            )
            codes = np.where(slipped, random.permutation(gold.codes), gold.codes)
            for index, tags in enumerate(
                Labels(gold.values, codes, gold.offsets).to_tags()
            ):
                given[who[index]][index] = tags
        row = times[len(gold.codes), n_workers] = {}
        row["merge"], merged = seconds(merge_annotations, given, text)
        row.update({name: seconds(step, merged)[0] for name, step in steps.items()})
    print("Seconds, by tokens and simulated annotators")
    print(pd.DataFrame(times).T.round(2))
    for name, costs in {
        "no costs": None,
        "costs": agreement(merged[:1000]).costs,
    }.items():
        fit = CRFTagger(costs=costs).fit
        print(f"CRF, {name}: {min(seconds(fit, X, y)[0] for _ in range(3)):.2f} s")


def seconds(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


if __name__ == "__main__":
    parts = {"simulated": simulated, "danish": danish, "speed": speed}
    for name in [word for word in sys.argv[1:] if word != "--dev"] or parts:
        parts[name]()

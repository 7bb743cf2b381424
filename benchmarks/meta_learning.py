"""How much does meta-learning help a new language that has a few tagged sentences?

    python benchmarks/meta_learning.py [--cache FOLDER] [--dev] PART...

The parts are "pos", "answers" and "speed". Of the languages in code order,
the 1st, 5th, 9th... are held out. With --dev, the 2nd, 6th, 10th... are held out as
well, and scored in their place: settings are chosen on those.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from torch.nn import functional as F

from skfort.corpus import (
    Labels,
    SideData,
    TokenMatrix,
    check_sentences,
    flatten,
    object_array,
    unflatten,
)
from skfort.datasets import fetch_masakhapos, fetch_ud, fetch_xquad, list_treebanks
from skfort.features import (
    EncoderFeatures,
    SentenceTransformer,
    TokenFeatures,
    TokenUnion,
)
from skfort.metrics import answer_f1, exact_match
from skfort.model_selection import FewShotScores, few_shot_groups, few_shot_scores
from skfort.multilingual import MetaLearningAnswerer, MetaLearningTagger
from skfort.multilingual._meta._episodes import Episodes, build_episode
from skfort.multilingual._meta._questions import Questions, question_table
from skfort.multilingual._meta._tagger import tagged_samples

ENCODER = EncoderFeatures(standardize=False, cache_size=0)
N_SENTENCES = 300
XQUAD = "ara deu ell eng hin ron rus spa tha tur vie zho".split()  # noqa: SIM905
MODELS = {
    **{c: {"criterion": c} for c in ("joint", "bayes", "minimax", "neyman-pearson")},
    "minimax+": {"criterion": "minimax", "solver": "symplectic"},
    "neyman-pearson+": {"criterion": "neyman-pearson", "solver": "symplectic"},
    "first-order": {"second_order": False},
    "no-disguise": {"disguise": 0.0},
}
JOINT_RATES = {"pos": 4.0, "answers": 0.06}  # The best of --rates, with --dev.
VECTORS = {}


class Stored(SentenceTransformer):
    """The encoder's vectors, as `encode` has kept them."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        X = check_sentences(X)
        return TokenMatrix(X, dense=np.vstack([VECTORS[tuple(words)] for words in X]))


def encode(sentences, file):
    """Keep the vectors of `sentences` in memory, and in `file` for the next run."""
    parts = joblib.load(file, "r") if file and file.exists() else []
    if new := sorted(set(map(tuple, sentences)).difference(*(p[0] for p in parts))):
        matrix = ENCODER.fit_transform(new)
        parts.append((new, matrix.dense, matrix.offsets))
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            joblib.dump(parts, file.with_suffix(".new"))
            file.with_suffix(".new").replace(file)
    for texts, dense, offsets in parts:
        VECTORS.update(zip(texts, unflatten(np.asarray(dense), offsets), strict=True))


def split(languages, dev):
    """Return the languages to train on, and those to score."""
    test, tuning = languages[::4], languages[1::4]
    held_out = test + tuning if dev else test
    return [name for name in languages if name not in held_out], tuning if dev else test


def tagged_languages(dev, n_sentences):
    """Return the sentences and tags of the seen languages, and of the new ones."""
    treebanks = {facts["language"]: name for name, facts in list_treebanks().items()}
    languages = sorted({*treebanks, "bam", "ibo", "kin", "pcm", "xho"})
    parts = []
    for chosen in split(languages, dev):
        X, y = [], []
        for language in chosen:
            name = treebanks.get(language)
            own = fetch_ud(name, "all") if name else fetch_masakhapos(language, "all")
            rows = np.random.default_rng(0).permutation(len(own[0]))[:n_sentences]
            X += [own[0][row] for row in rows]
            y += [own[1][row] for row in rows]
        parts.append((X, y))
    return parts


def tagged_corpora(options):
    """Return the same, once their vectors are stored."""
    parts = tagged_languages(options.dev, N_SENTENCES)
    encode(parts[0][0] + parts[1][0], options.cache and options.cache / "words.joblib")
    return parts


def articles(language, subset, first, count):
    X, y = fetch_xquad(language, subset)
    chosen = X["article"].isin(np.roll(X["article"].unique(), -first)[:count])
    return X[chosen], object_array(y)[chosen]


def question_corpora(options):
    """Return seen languages' questions, and new languages' supports and tests."""
    seen, new = split(XQUAD, dev=True)[0], split(XQUAD, options.dev)[1]
    parts = [
        [articles(name, "train", 4 * i, 6) for i, name in enumerate(seen)],
        [articles(name, "dev", 0, 2) for name in new],
        # Development questions are on other articles than the test's.
        [
            articles(name, *(("dev", 2) if options.dev else ("test", 0)), 6)
            for name in new
        ],
    ]
    parts = [
        (pd.concat(X for X, _ in part), flatten(y for _, y in part)) for part in parts
    ]
    table = question_table(pd.concat(X for X, _ in parts))
    file = options.cache and options.cache / "questions.joblib"
    encode(Questions.split(table).words, file)
    return parts


def compare(estimator, joint_rate, seen, evaluate, options):
    """Print each run as it ends, and then the means and spreads over seeds."""
    records = []
    for seed, name in product(options.seeds, options.models):
        model = clone(estimator).set_params(random_state=seed, **MODELS[name])
        model.fit(*seen)
        usual = joint_rate if name == "joint" else model.inner_learning_rate
        results = [
            (rate, *result)
            for rate in options.rates or [usual]
            for result in evaluate(
                model.set_params(inner_learning_rate=rate), seed
            ).items()
        ]
        for rate, measure, scores in results:
            table = 100 * scores.by_group()
            own = {"mean": table.mean(), "worst": table.min()}
            print(name, measure, f"rate {rate} seed {seed}", end=" ")
            print({k: v.round(2).tolist() for k, v in own.items()}, flush=True)
            print("  worst:", *table.idxmin(), flush=True)
            facts = {"measure": measure, "model": name, "rate": rate, "seed": seed}
            records.append(pd.DataFrame(own).reset_index().assign(**facts))
        if model.criterion in ("minimax", "neyman-pearson"):
            print(
                "  adversary:", model.adversary_weights_.nlargest(4).round(2).to_dict()
            )
    runs = pd.concat(records).groupby(["measure", "model", "rate", "shots"])
    print(runs[["mean", "worst"]].agg(["mean", "std"]).unstack().round(1))


def word_tagger():
    """Return a tagger that reads each word and its stored vector."""
    words = TokenFeatures(prefixes=0, suffixes=0, shape=False, window=0)
    features = TokenUnion([("encoder", Stored()), ("words", words)])
    return MetaLearningTagger(features=features)


def pos(options):
    seen, new = tagged_corpora(options)

    def evaluate(model, seed):
        scores = few_shot_scores(model, *new, n_draws=options.draws, random_state=seed)
        return {"accuracy": scores}

    compare(word_tagger(), JOINT_RATES["pos"], seen, evaluate, options)


def answers(options):
    seen, support, new = question_corpora(options)

    def evaluate(model, seed):
        matches = []

        def scoring(adapted, X, y):
            predicted = adapted.predict(X)
            matches.append(exact_match(y, predicted))
            return answer_f1(y, predicted)

        f1 = few_shot_scores(
            model,
            *new,
            support=SideData(*support),
            n_draws=options.draws,
            scoring=scoring,
            random_state=seed,
        )
        # The unadapted model is scored once a language, before its draws.
        own = np.reshape(matches, (f1.draws["group"].nunique(), -1))
        exact = f1.draws.assign(score=own[:, :1].repeat(4 * options.draws))
        exact.loc[exact["shots"] > 0, "score"] = own[:, 1:].ravel()
        return {"F1": f1, "exact match": FewShotScores(exact)}

    answerer = MetaLearningAnswerer(features=Stored())
    compare(answerer, JOINT_RATES["answers"], seen, evaluate, options)


def plain_step(module, episodes):
    """MAML as it is usually written: a language at a time, through the whole net."""
    theta = dict(module.theta.items())

    def read(tokens):
        dense = (tokens.dense[0] - module.mean) / module.scale
        return dense, tokens.targets[0].byte().argmax(0)

    def loss(weights, dense, tags):
        hidden = F.gelu(F.linear(dense, weights["layer"], weights["layer_bias"][0]))
        scores = F.linear(dense, weights["dense"], weights["bias"][:, 0])
        scores = scores + F.linear(hidden, weights["hidden"])
        return F.cross_entropy(scores, tags)

    for episode in episodes:
        support = read(episode.support)
        fast = {name: theta[name] for name in ("dense", "hidden", "bias")}
        for _ in range(module.inner.steps):
            slopes = torch.autograd.grad(
                loss(theta | fast, *support), [*fast.values()], create_graph=True
            )
            moves = zip(fast.items(), slopes, theta["log_rates"].exp(), strict=False)
            fast = {name: w - 0.01 * rate * slope for (name, w), slope, rate in moves}
        yield loss(theta | fast, *read(episode.query))


def best_times(calls, repeats=5):
    seconds = dict.fromkeys(calls, np.inf)
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return {name: f"{1000 * value:.1f} ms" for name, value in seconds.items()}


def step_times(module, samples, groups, shots, precision):
    """Time the forward and backward passes of one episode, on the same sentences."""
    episodes = Episodes(samples, groups, [shots], 8, 0, 0, np.random.default_rng(0))
    members = np.arange(8)
    supports = [episodes._first(groups[member], shots) for member in members]
    queries = [episodes._first(groups[member][::-1], 8) for member in members]
    whole = build_episode(samples, members, supports, queries)
    singles = [
        build_episode(samples, members[[i]], [supports[i]], [queries[i]])
        for i in members
    ]

    def step(losses):
        module.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, precision == "bfloat16"):
            total = sum(loss.sum() for loss in losses)
        total.backward()

    return best_times(
        {
            "batched": lambda: step(module(one)[0] for one in [whole]),
            "the same, looped": lambda: step(module(one)[0] for one in singles),
            "plain loop": lambda: step(plain_step(module, singles)),
        }
    )


def speed(options):
    (X, y), (X_new, y_new) = tagged_corpora(options)
    matrix = Stored().transform(X)
    tagger = MetaLearningTagger(max_epochs=1).fit(matrix, y)
    labels, ones = Labels.from_tags(y), np.ones(matrix.n_tokens)
    samples = tagged_samples(matrix, labels, ones, tagger._tags)
    groups = list(few_shot_groups(X).values())
    for precision, shots in product(("bfloat16", "float32"), (5, 20)):
        times = step_times(tagger.module_, samples, groups, shots, precision)
        print(f"meta-step, {precision}, {shots} shots:", times)
    few, tags = X_new[:20], y_new[:20]
    encoded, encoder = Stored().transform(few), clone(ENCODER).fit(few)
    calls = {
        "encode": lambda: encoder.transform(few),
        "adapt": lambda: tagger.adapt(encoded, tags),
    }
    print("20 sentences:", best_times(calls))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pos, answers, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=[*MODELS][:4])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--draws", type=int, default=5, help="support sets a seed")
    parser.add_argument("--rates", nargs="+", type=float, help="inner rates to try")
    parser.add_argument("--cache", type=Path, help="a folder to keep the vectors in")
    arguments = parser.parse_args()
    pd.set_option("display.width", 200, "display.max_columns", 30)
    for part in arguments.parts:
        parts[part](arguments)

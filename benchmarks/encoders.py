"""Measure encoder features, word vectors and feature augmentation.

Run ``python benchmarks/encoders.py PART``, where PART is one of:

speed         EncoderFeatures beside plain loops over transformers (two minutes)
precision     scores from float32 and from bfloat16 vectors (two minutes)
languages     models and layers, from English to ten other languages (two minutes)
robust        DomainRobustTagger with an encoder, across domains (twelve minutes)
vectors       read_word_vectors beside gensim, which must be installed
augmentation  FeatureAugmenter with a few target labels; add --dev for the
              development sets

Times are CPU times, so set OMP_NUM_THREADS=1.
"""

import argparse
import tempfile
import time
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer

from skfort import CRFTagger, SideData, datasets
from skfort.adaptation import DomainRobustTagger, FeatureAugmenter
from skfort.corpus import object_array, offsets_of
from skfort.features import EncoderFeatures, TokenFeatures, TokenUnion
from skfort.io import read_word_vectors
from skfort.model_selection import LeaveOneDomainOut

ENGLISH = "FacebookAI/roberta-base"
MULTILINGUAL = (
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
)
TREEBANKS = """Afrikaans-AfriBooms Irish-IDT Lithuanian-HSE Maltese-MUDT Marathi-UFAL
Tamil-TTB Telugu-MTG Upper_Sorbian-UFAL Uyghur-UDT Vietnamese-VTB"""
SEEDS = range(3)


def spread(scores):
    return f"{100 * np.mean(scores):.2f} ± {100 * np.std(scores, ddof=1):.2f}"


def timed(job, *arguments):
    start = time.process_time()
    result = job(*arguments)
    return time.process_time() - start, result


def first_words(X, y, n_words):
    stop = np.searchsorted(offsets_of(X), n_words)
    return X[:stop], y[:stop]


@torch.inference_mode()
def plain_loop(tokenizer, model, layers, size, X):
    """Encode `size` sentences at a time, and average each word's subwords."""
    vectors = []
    for start in range(0, len(X), size):
        batch = X[start : start + size]
        inputs = tokenizer(
            batch, is_split_into_words=True, padding=True, return_tensors="pt"
        )
        states = model(**inputs, output_hidden_states=True).hidden_states
        mean = np.mean([states[layer].numpy() for layer in layers], axis=0)
        for row, words in enumerate(batch):
            spans = (inputs.word_to_tokens(row, word) for word in range(len(words)))
            vectors += [mean[row, a:b].mean(axis=0) for a, b in spans]
    return np.array(vectors)


def speed(_):
    X, y = datasets.fetch_ud("Danish-DDT", "dev")
    name = MULTILINGUAL[0]
    peer = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    ours = partial(EncoderFeatures, standardize=False, cache_size=0)
    jobs = {
        "plain loop, by sentence": partial(plain_loop, *peer, [6, 7, 8], 1),
        "plain loop, batches of 32": partial(plain_loop, *peer, [6, 7, 8], 32),
        "float32": ours(precision="float32").fit(X).transform,
        "float32, last layer": ours(precision="float32", layers=-1).fit(X).transform,
        "bfloat16": ours(precision="bfloat16").fit(X).transform,
    }
    for job in jobs.values():
        job(X[-2:])
    for n_words in (200, 4000):
        text, _ = first_words(X, y, n_words)
        results = {name: timed(job, text) for name, job in jobs.items()}
        peers = [result for name, result in results.items() if "plain" in name]
        best, expected = min(peers, key=lambda result: result[0])
        print(f"{len(expected)} words")
        for name, (seconds, _) in results.items():
            print(
                f"  {name:26} {len(expected) / seconds:6.0f}/s {best / seconds:5.1f}x"
            )
        error = np.abs(results["float32"][1].dense - expected).max()
        print(f"  largest difference from the plain loop in float32: {error:.0e}")
    cached = EncoderFeatures().fit(text)
    print(f"from the cache: {len(expected) / timed(cached.transform, text)[0]:.0f}/s")


def precision(_):
    X, y = first_words(*datasets.fetch_ewt("dev"), 10_000)
    X_test, y_test = first_words(*datasets.fetch_tweebank("dev"), 5000)
    for name in (MULTILINGUAL[0], ENGLISH):
        for kind in ("float32", "bfloat16"):
            features = EncoderFeatures(name, precision=kind)
            taggers = (CRFTagger(features=features, random_state=s) for s in SEEDS)
            scores = [tagger.fit(X, y).score(X_test, y_test) for tagger in taggers]
            print(name, kind, spread(scores))


def languages(_):
    X, y = (part[::4] for part in datasets.fetch_ewt("dev"))
    tests = [first_words(*datasets.fetch_ud(n, "all"), 1000) for n in TREEBANKS.split()]
    for name in MULTILINGUAL:
        for layers in ("middle", "lower"):
            features, means = EncoderFeatures(name, layers=layers), []
            for seed in SEEDS:
                tagger = CRFTagger(features=features, random_state=seed).fit(X, y)
                means.append(np.mean([tagger.score(*test) for test in tests]))
            print(name, layers, spread(means))


def fit_plain(X, y, target, seed):
    encoder = EncoderFeatures(ENGLISH, layers="lower")
    both = TokenUnion([("phi", TokenFeatures()), ("encoder", encoder)])
    return CRFTagger(features=both, random_state=seed).fit(X, y)


def fit_robust(X, y, target, seed):
    tagger = DomainRobustTagger(ENGLISH, random_state=seed)
    return tagger.fit(X, y, target=SideData(target))


def across_domains(fit):
    print(fit.__name__)
    X, y = datasets.fetch_ritter()
    taggers = [fit(*datasets.fetch_conll2000(), X, seed) for seed in SEEDS]
    print("Ritter, all", spread([tagger.score(X, y) for tagger in taggers]))
    print("Ritter, last 588", spread([t.score(X[200:], y[200:]) for t in taggers]))
    X, y = map(object_array, datasets.fetch_ewt())
    genres = []
    for train, test in LeaveOneDomainOut().split(X):
        taggers = (fit(X[train], y[train], X[test], seed) for seed in SEEDS)
        genres.append([tagger.score(X[test], y[test]) for tagger in taggers])
        print("EWT,", X[test[0]].domain, spread(genres[-1]), flush=True)
    print("EWT, mean", spread(np.mean(genres, axis=0)))


def robust(_):
    across_domains(fit_plain)
    across_domains(fit_robust)


def vectors(_):
    from gensim.models import KeyedVectors

    table = np.random.default_rng(0).normal(size=(20_000, 300)).round(5).tolist()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vectors.txt")
        lines = (f"w{i} {' '.join(map(str, row))}\n" for i, row in enumerate(table))
        path.write_text("20000 300\n" + "".join(lines))
        for read in (read_word_vectors, KeyedVectors.load_word2vec_format):
            print(read.__name__, f"{min(timed(read, path)[0] for _ in range(3)):.2f} s")


def compare(score, n_source, n_target, plain, augmenter):
    """Score each way to use the target's labels, which follow the source's."""
    rows = np.arange(n_source + n_target)
    weights = np.where(rows < n_source, 1, 5)
    return {
        "source only": score(plain, rows[:n_source], None),
        "target only": score(plain, rows[n_source:], None),
        "pooled": score(plain, rows, None),
        "pooled, target x5": score(plain, rows, weights),
        "augmented": score(augmenter(), rows, None),
        "augmented, copy_largest": score(augmenter(copy_largest=True), rows, None),
    }


def tag_with_few(source, target, test, n_target, seed):
    chosen = np.random.default_rng(seed).permutation(len(target[0]))[:n_target]
    X = [sentence.replace(domain="source") for sentence in source[0]]
    X = object_array(X + [target[0][i] for i in chosen])
    y = object_array(source[1] + [target[1][i] for i in chosen])

    def score(features, rows, weights):
        tagger = CRFTagger(features=features, random_state=seed)
        return tagger.fit(X[rows], y[rows], weights).score(*test)

    return compare(score, len(source[0]), n_target, TokenFeatures(), FeatureAugmenter)


def classify_with_few(X, y, n_target, seed):
    """X has the source's rows and then the target's, and the domain at its end."""
    half = len(y) // 2
    order = half + np.random.default_rng(seed).permutation(half)
    train, test = np.r_[:half, order[:n_target]], order[n_target:]

    def score(features, rows, weights):
        Z = X[:, :-1] if features is None else features.fit(X[train]).transform(X)
        model = LogisticRegression(C=10, solver="liblinear")
        return model.fit(Z[train[rows]], y[train[rows]], weights).score(
            Z[test], y[test]
        )

    augmenter = partial(FeatureAugmenter, domain_column=-1)
    return compare(score, half, n_target, None, augmenter)


def augmentation(dev):
    runs = {}
    ritter, stop = datasets.fetch_ritter(), 100 if dev else 200
    tasks = {
        "Tweebank": (
            datasets.fetch_ewt(),
            datasets.fetch_tweebank(),
            datasets.fetch_tweebank("dev" if dev else "test"),
        ),
        "Ritter": (
            datasets.fetch_conll2000(),
            [part[:stop] for part in ritter],
            [part[stop : 200 if dev else None] for part in ritter],
        ),
    }
    for name, data in tasks.items():
        for size in (25, 100):
            runs[f"{name} {size}"] = [tag_with_few(*data, size, s) for s in SEEDS]
    shops = ("books", "dvd", "electronics", "kitchen")
    reviews, pairs = {shop: datasets.fetch_amazon(shop) for shop in shops}, []
    for a, b in permutations(shops, 2):
        if (b == "books") == dev:
            X = TfidfVectorizer(min_df=2).fit_transform(reviews[a][0] + reviews[b][0])
            X = sparse.hstack([X, np.repeat([[0], [1]], 2000, axis=0)], format="csr")
            y = np.r_[reviews[a][1], reviews[b][1]]
            pairs.append([classify_with_few(X, y, 200, seed) for seed in SEEDS])
    runs["Amazon 200"] = [
        pd.DataFrame(each).mean() for each in zip(*pairs, strict=True)
    ]
    table = {name: pd.DataFrame(rows).apply(spread) for name, rows in runs.items()}
    print(pd.DataFrame(table).to_string())


if __name__ == "__main__":
    parts = (speed, precision, languages, robust, vectors, augmentation)
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=by_name)
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    by_name[arguments.part](arguments.dev)

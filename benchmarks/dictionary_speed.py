"""Speed and memory of tagging from a dictionary.

python benchmarks/dictionary_speed.py [peer] [interfaces] [scale]
"""

import re
import resource
import sys
from functools import partial
from timeit import repeat

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skfort.contrastive import ContrastiveTagger
from skfort.corpus import (
    TagDictionary,
    build_dictionary,
    dilute_dictionary,
    flatten,
    offsets_of,
)
from skfort.datasets import fetch_amazon, fetch_ewt, fetch_ptb_sample, load_sample
from skfort.taggers import HMMTagger, IndexedText

PEER_ROUNDS = 10
INTERFACE_SENTENCES = 300


def seconds(function, *arguments, times=3):
    return min(repeat(partial(function, *arguments), number=1, repeat=times))


def warm_up():
    X, y = load_sample()
    ContrastiveTagger(build_dictionary(X, y)).fit(X).predict(X)


def hmmlearn_round(X, dictionary):
    """Time hmmlearn's faster implementation, from a start that obeys the dictionary."""
    codes, words, offsets = IndexedText.of(X)
    allowed = TagDictionary.from_mapping(dictionary).permitted(words).T
    n_tags = len(allowed)
    model = CategoricalHMM(
        n_tags,
        n_iter=PEER_ROUNDS,
        tol=-np.inf,
        init_params="",
        implementation="scaling",
    )
    model.startprob_ = np.full(n_tags, 1 / n_tags)
    model.transmat_ = np.full((n_tags, n_tags), 1 / n_tags)
    model.emissionprob_ = allowed / allowed.sum(axis=1, keepdims=True)
    return seconds(model.fit, codes[:, None], np.diff(offsets), times=1) / PEER_ROUNDS


def peer():
    X, y = fetch_ptb_sample()
    dictionary = build_dictionary(X, y)
    theirs = 100 * hmmlearn_round(X, dictionary)
    print(f"hmmlearn, 100 rounds (from {PEER_ROUNDS}): {theirs:.1f} s")
    for name, tagger in {
        "HMMTagger, bigram, 100 rounds": HMMTagger(dictionary, ngram=2),
        "HMMTagger, trigram, 100 rounds": HMMTagger(dictionary),
        "ContrastiveTagger": ContrastiveTagger(dictionary),
    }.items():
        ours = seconds(tagger.fit, X)
        print(f"{name}: {ours:.2f} s, {theirs / ours:.0f} times faster")


def interfaces():
    X, y = (part[:INTERFACE_SENTENCES] for part in fetch_ptb_sample())
    dictionary, n_tokens = build_dictionary(X, y), offsets_of(X)[-1]
    print(f"{len(X)} sentences of the Penn sample, {n_tokens:,} tokens")
    tagger = ContrastiveTagger(dictionary)
    print(f"fit, 100 sentences: {seconds(tagger.fit, X[:100]):.2f} s")
    print(f"fit: {seconds(tagger.fit, X, times=1):.2f} s")
    print(f"fit in a pipeline: {seconds(make_pipeline(tagger).fit, X, times=1):.2f} s")
    for method in (tagger.predict, tagger.predict_proba):
        print(f"{method.__name__}: {n_tokens / seconds(method, X):,.0f} tokens/s")
    print(f"predict, one sentence: {1000 * seconds(tagger.predict, X[:1]):.1f} ms")
    took = seconds(tagger.predict, [flatten(X)])
    print(f"predict, all as one sentence: {1000 * took:.1f} ms")
    search = GridSearchCV(tagger, {"l2": [1, 10]}, cv=2)
    print(f"search, 5 fits: {seconds(search.fit, X, times=1):.1f} s")
    for name in ("DEL1WORD", "TRANS1", "DELORTRANS1", "DEL1SUBSEQUENCE", "LENGTH"):
        tagger = ContrastiveTagger(dictionary, neighborhood=name, guide=False)
        took = seconds(tagger.set_params(max_iter=20, tol=0).fit, X, times=1)
        print(f"fit, {name}, no guide, 20 steps: {took:.1f} s")


def scale():
    """Product reviews, with the words seen three times in EWT as the dictionary."""
    X, y = fetch_ewt("train")
    dictionary = dilute_dictionary(build_dictionary(X, y), X, min_count=3)
    domains = ("books", "dvd", "electronics", "kitchen")
    reviews = flatten(fetch_amazon(domain)[0] for domain in domains)
    X = [
        re.findall(r"\w+|\S", sentence)
        for index in np.random.default_rng(0).permutation(len(reviews))
        for sentence in re.split(r"(?<=[.!?])\s+", reviews[index])
    ]
    for n_tokens in (100_000, 1_000_000):
        text = X[: np.searchsorted(offsets_of(X), n_tokens)]
        unlisted = np.mean([token not in dictionary for token in flatten(text)])
        tagger = ContrastiveTagger(dictionary)
        took = seconds(tagger.fit, text, times=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux: KiB.
        print(
            f"{offsets_of(text)[-1]:,} tokens, {unlisted:.0%} unlisted: {took:.1f} s, "
            f"{tagger.n_iter_} steps, the process peaks at {peak:.2f} GiB",
            flush=True,
        )


if __name__ == "__main__":
    warm_up()
    for part in sys.argv[1:] or ["peer", "interfaces", "scale"]:
        globals()[part]()

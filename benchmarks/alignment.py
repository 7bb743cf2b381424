"""The word aligner beside eflomal, judged by the taggers that their links train.

    python benchmarks/alignment.py quality --runs 3
    python benchmarks/alignment.py scaling --pairs 10000 100000 1000000
    python benchmarks/alignment.py refusals

``quality`` needs ``pip install eflomal``, which is GPL and needs a C compiler.
Times are CPU seconds with child processes, for both directions.
"""

import argparse
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array

from skfort import CRFTagger
from skfort._utils import InputError, factorize
from skfort.corpus import flatten, offsets_of, unflatten
from skfort.datasets import fetch_ewt, fetch_parallel_bible, fetch_ud
from skfort.io import read_conll
from skfort.signals import WordAligner

TREEBANKS = {"wol": "Wolof-WTB", "eus": "Basque-BDT"}
STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")


def timed(function, *arguments):
    start = sum(os.times()[:4])
    result = function(*arguments)
    return result, sum(os.times()[:4]) - start


def own_links(pairs):
    return WordAligner().fit(pairs).links_ >= 0.5


def eflomal_links(pairs, prefix=0, **settings):
    """Return the links that eflomal finds in both directions."""
    from eflomal import Aligner

    sides = list(zip(*pairs, strict=True))
    aligner = Aligner(source_prefix_len=prefix, target_prefix_len=prefix, **settings)
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}" for name in ("forward", "reverse")]
        aligner.align(*(list(map(" ".join, side)) for side in sides), *paths)
        lines = [Path(path).read_text().splitlines() for path in paths]
    pair, i, j = np.transpose(
        [
            (index, *map(int, link.split("-")))
            for index, (one, other) in enumerate(zip(*lines, strict=True))
            for link in set(one.split()) & set(other.split())
        ]
    )
    source, target = map(offsets_of, sides)
    places = source[pair] + i, target[pair] + j
    return csr_array((np.ones(len(pair)), places), shape=(source[-1], target[-1]))


ALIGNERS = {
    "WordAligner": own_links,
    "eflomal": eflomal_links,
    "eflomal, one sampler, prefixes": partial(eflomal_links, prefix=5, n_samplers=1),
    "eflomal, also no fertility and half the rounds": partial(
        eflomal_links, prefix=5, n_samplers=1, model=2, rel_iterations=0.5
    ),
}


def projected(links, source_tags, targets):
    """Return partial tags: a token's own if it is usual for its word, or the usual."""
    tag_codes, tags = factorize(source_tags)
    votes = links.T @ np.eye(len(tags))[tag_codes]
    words, forms = factorize([token.lower() for token in flatten(targets)])
    own, is_linked = votes.argmax(axis=1), votes.any(axis=1)
    counts = np.zeros((len(forms), len(tags)))
    np.add.at(counts, (words[is_linked], own[is_linked]), 1)
    is_usual = (counts > 0) & (counts >= 0.3 * counts.sum(axis=1, keepdims=True))
    usual = [{tags[tag] for tag in np.flatnonzero(row)} or None for row in is_usual]
    labels = [
        tags[tag] if is_kept else usual[word]
        for word, tag, is_kept in zip(
            words, own, is_linked & is_usual[words, own], strict=True
        )
    ]
    return unflatten(labels, offsets_of(targets))


def gold(language):
    """Return the tagged text of a language, by the name of its subset."""
    if language in TREEBANKS:
        return {name: fetch_ud(TREEBANKS[language], name) for name in ("dev", "test")}
    folder = Path(os.environ["SKFORT_DATA"], "masakhapos", language)
    return {"test": read_conll(folder / "test.txt.gz")}


def quality(options):
    english = CRFTagger().fit(*fetch_ewt())
    for language in ("wol", "eus", "zul"):
        pairs, subsets = fetch_parallel_bible(language), gold(language)
        sources, targets = map(list, zip(*pairs, strict=True))
        plain = [[token.translate(STRAIGHT_QUOTES) for token in s] for s in sources]
        tags = flatten(english.predict(plain))
        own_links(pairs[:50])  # Loads the kernels.
        for name, aligner in ALIGNERS.items():
            times, scores = [], []
            for seed in range(1 if name == "eflomal" else options.runs):  # It is slow.
                links, seconds = timed(aligner, pairs)
                tagger = CRFTagger(random_state=seed)
                tagger.fit(targets, projected(links, tags, targets))
                times.append(seconds)
                scores.append([100 * tagger.score(*data) for data in subsets.values()])
            figures = (
                f"{subset} {np.mean(own):.1f} ± {np.std(own):.1f}"
                for subset, own in zip(subsets, np.transpose(scores), strict=True)
            )
            print(language, name, f"{np.median(times):.2f} s", *figures, flush=True)


def made_up(n_pairs):
    """Return pairs of 5 to 35 words, by Zipf's law, so the vocabulary keeps growing."""
    rng = np.random.default_rng(0)
    offsets = np.append(0, rng.integers(5, 36, n_pairs).cumsum())
    _, words = np.unique(rng.zipf(1.3, offsets[-1]), return_inverse=True)
    forms = np.array([f"{word:05x}" for word in range(words.max() + 1)], object)
    source = unflatten(forms[words].tolist(), offsets)
    return [(s, s[1::-1] + s[2:]) for s in source], len(forms)


def measure_size(n_pairs):
    own_links(made_up(50)[0])
    pairs, n_words = made_up(n_pairs)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _, seconds = timed(WordAligner().fit, pairs)
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return f"{n_pairs:,} pairs, {n_words:,} words: {seconds:.1f} s, {added:,.0f} MB"


def scaling(options):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure_size, options.pairs):
            print(line, flush=True)


def is_refused(sources, targets):
    # The check comes first, so the training can be left out.
    with patch(
        "skfort.signals._parallel._aligner.align", return_value=csr_array((1, 1))
    ):
        try:
            WordAligner().fit(zip(sources, targets, strict=False))
        except InputError:
            return True
    return False


def refusals(_):
    rng = np.random.default_rng(0)
    bibles = [
        list(zip(*fetch_parallel_bible(language, source), strict=True))
        for language in ("wol", "eus", "zul")
        for source in ("oeb", "twenty")
    ]
    print("Of 30 passages, refused: true, shifted, shifted half-way, shuffled, other")
    for size in (30, 100, 300, 1000, 3000):
        found = []
        for sources, targets in bibles * 5:
            start = rng.integers(len(sources) - size)
            own = targets[start : start + size]
            kinds = [
                own,
                own[1:],
                own[: size // 2] + own[size // 2 + 1 :],
                [own[index] for index in rng.permutation(size)],
                (targets * 2)[start + len(targets) // 2 :],
            ]
            found.append([is_refused(sources[start : start + size], k) for k in kinds])
        print(size, np.sum(found, axis=0), flush=True)
    print("Whole Bibles refused:", sum(is_refused(*bible) for bible in bibles))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, scaling, refusals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--pairs", type=int, nargs="+", default=[10**4, 10**5, 10**6])
    arguments = parser.parse_args()
    parts[arguments.part](arguments)

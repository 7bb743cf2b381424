"""The default solver beside the exact one and CRFsuite, on the same features.

    python benchmarks/solver.py

It reads the corpora in $SKFORT_DATA, and scores on their test sets, which played no
part in choosing the defaults. CRFsuite's score is the better of ``c1=0`` and
``c1=0.1``, each with ``c2=0.1`` and 100 steps.
"""

import os
import random
from pathlib import Path

import numpy as np
from sklearn_crfsuite import CRF

from skfort import CRFTagger
from skfort.benchmark import reference_features
from skfort.corpus import flatten
from skfort.datasets import fetch_conll2000, fetch_ewt, fetch_ud
from skfort.features import ToDicts, TokenFeatures
from skfort.io import read_conll
from skfort.metrics import tagging_score

SEEDS = range(3)


def files(pattern):
    folder = Path(os.environ["SKFORT_DATA"])
    return lambda subset: read_conll(folder / pattern.format(subset))


def ages(subset):
    """Made-up tokens with one real value, which a threshold tags."""
    generator = np.random.default_rng(subset == "test")
    X = generator.uniform(18, 90, (2000, 10)).tolist()
    return X, [["old" if age > 65 else "young" for age in row] for row in X]


CORPORA = {
    "Indonesian names": files("ner/indonesian-idner2k/{}.txt.gz"),
    "Galician names": files("ner/galician-sli/SLI_NERC_Galician_Gold_CoNLL.1.0.{}.gz"),
    "CrossNER music": files("crossner/music/{}.txt.gz"),
    "CrossNER literature": files("crossner/literature/{}.txt.gz"),
    "Yoruba names": files("ner/masakhaner/yor/{}.txt.gz"),
    "CoNLL-2003": files("conll2003/{}.txt.gz"),
    "CoNLL-2000": fetch_conll2000,
    "EWT": fetch_ewt,
    "Hungarian": lambda subset: fetch_ud("Hungarian-Szeged", subset),
    "Wolof": lambda subset: fetch_ud("Wolof-WTB", subset),
    "ages": ages,
}
FEATURES = {
    "word": lambda s: [{"word": word} for word in s],
    "word, suffix": lambda s: [{"word": w.lower(), "suffix": w[-2:]} for w in s],
    "reference": reference_features,
    "reference, length": lambda s: [
        {**token, "length": len(word)}
        for word, token in zip(s, reference_features(s), strict=True)
    ],
    "bias, age": lambda s: [{"bias": 1.0, "age": age} for age in s],
}
# A corpus, how many of its sentences, the features, and how many sequences they make.
CASES = [
    ("Indonesian names", None, "word, suffix", None),
    ("Indonesian names", None, "TokenFeatures", None),
    ("Indonesian names", None, "TokenFeatures", 30),
    ("Indonesian names", None, "TokenFeatures", 1),
    ("Galician names", 100, "reference", None),
    ("Galician names", 2000, "reference", None),
    ("CrossNER music", None, "reference", None),
    ("CrossNER literature", None, "reference", None),
    ("CrossNER literature", None, "word, suffix", None),
    ("Yoruba names", 100, "TokenFeatures", None),
    ("Yoruba names", 1000, "reference, length", None),
    ("CoNLL-2003", 200, "TokenFeatures", None),
    ("CoNLL-2003", None, "word, suffix", None),
    ("CoNLL-2003", None, "reference", None),
    ("CoNLL-2000", 100, "word, suffix", None),
    ("CoNLL-2000", 1000, "word", None),
    ("EWT", 100, "reference", None),
    ("EWT", 3000, "word, suffix", None),
    ("Hungarian", 100, "word, suffix", None),
    ("Hungarian", None, "reference, length", None),
    ("Wolof", 300, "TokenFeatures", None),
    ("ages", None, "bias, age", None),
]


def prepare(corpus, n_sentences, features, n_sequences):
    """Return the dicts and tags to train on, and those to score on."""
    (X, y), (X_test, y_test) = CORPORA[corpus]("train"), CORPORA[corpus]("test")
    if n_sentences:
        chosen = random.Random(0).sample(range(len(X)), n_sentences)
        X, y = [X[i] for i in chosen], [y[i] for i in chosen]
    if features == "TokenFeatures":
        phi = TokenFeatures().fit(X)
        X, X_test = (ToDicts().fit_transform(phi.transform(s)) for s in (X, X_test))
    else:
        X, X_test = (list(map(FEATURES[features], s)) for s in (X, X_test))
    if n_sequences:
        X, y = (
            [flatten(rows[start::n_sequences]) for start in range(n_sequences)]
            for rows in (X, y)
        )
    return list(X), list(y), list(X_test), list(y_test)


def compare(X, y, X_test, y_test):
    """Return the default solver's score for each seed, L-BFGS's and CRFsuite's."""

    def score(tagger):
        return 100 * tagging_score(y_test, map(list, tagger.fit(X, y).predict(X_test)))

    crfsuite = (
        CRF(c1=c1, c2=0.1, max_iterations=100, all_possible_transitions=True)
        for c1 in (0, 0.1)
    )
    return (
        [score(CRFTagger(random_state=seed)) for seed in SEEDS],
        score(CRFTagger(solver="lbfgs")),
        max(map(score, crfsuite)),
    )


if __name__ == "__main__":
    print("| corpus | sentences | features | default | L-BFGS | CRFsuite | lead |")
    print("|---|---|---|---|---|---|---|")
    for corpus, n_sentences, features, n_sequences in CASES:
        scores, *peers = compare(*prepare(corpus, n_sentences, features, n_sequences))
        size = f"{n_sentences or 'all'}" + f", joined into {n_sequences}" * bool(
            n_sequences
        )
        print(
            f"| {corpus} | {size} | {features} | {np.mean(scores):.1f} ± "
            f"{np.std(scores, ddof=1):.1f} | {peers[0]:.1f} | {peers[1]:.1f} | "
            f"{np.mean(scores) - max(peers):+.1f} |",
            flush=True,
        )

"""Fine-tuned teachers that are made once and kept, and the corpora that they learn.

A teacher's weights and its scores for each sentence are stored in the folder
``$SKFORT_TEACHERS``, by default ``skfort-teachers`` in the temporary folder. Delete the
folder to train afresh. No timing uses these teachers.
"""

import os
import tempfile
from functools import cache
from pathlib import Path

import joblib
import numpy as np

from skfort import EncoderTagger, datasets
from skfort.corpus import offsets_of, unflatten
from skfort.io import read_conll

DATA = Path(os.environ["SKFORT_DATA"])
FOLDER = Path(
    os.environ.get("SKFORT_TEACHERS", f"{tempfile.gettempdir()}/skfort-teachers")
)
ROBERTA = "FacebookAI/roberta-base"


class StoredTeacher(EncoderTagger):
    """An `EncoderTagger` that repeats no fit, and reads no sentence twice."""

    def fit(self, X, y, sample_weight=None):
        given = [*map(list, X)], [*map(list, y)], sample_weight
        settings = {**self.get_params(), "verbose": None, "cache_size": None}
        self.folder_ = FOLDER / joblib.hash(repr((settings, given)))
        if not (path := self.folder_ / "fit.pickle").exists():
            write(super().fit(X, y, sample_weight).__getstate__(), path)
        vars(self).update(joblib.load(path), folder_=self.folder_)
        return self

    def _scores(self, sentences):
        known = {}
        for path in self.folder_.glob("scores-*.pickle"):
            known |= read_scores(path)
        if new := list(
            dict.fromkeys(s for s in map(tuple, sentences) if s not in known)
        ):
            scores = super()._scores(new)
            write(
                (new, scores),
                path := self.folder_ / f"scores-{joblib.hash(new)}.pickle",
            )
            known |= read_scores(path)
        nothing = np.empty((0, len(self.classes_)), np.float32)
        return np.vstack([nothing, *(known[tuple(s)] for s in sentences)])


def write(value, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    joblib.dump(value, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


@cache
def read_scores(path):
    sentences, scores = joblib.load(path)
    return dict(zip(sentences, unflatten(scores, offsets_of(sentences)), strict=True))


@cache
def corpus(name, subset):
    """Return the sentences and tags of "train", "dev" or "test"."""
    if name == "CoNLL-2003":
        return read_conll(DATA / f"conll2003/{subset}.txt.gz")
    if name == "EWT":
        return datasets.fetch_ewt(subset)
    if name == "Hungarian":
        return datasets.fetch_ud("Hungarian-Szeged", subset)
    return read_conll(DATA / f"crossner/{name}/{subset}.txt.gz")


def few_labels(name, seed, n_sentences=200):
    """Return random training sentences, their tags, and the rest as raw text."""
    X, y = corpus(name, "train")
    order = np.random.default_rng(seed).permutation(len(X))
    chosen, rest = np.sort(order[:n_sentences]), np.sort(order[n_sentences:])
    return [X[i] for i in chosen], [y[i] for i in chosen], [X[i] for i in rest]


def teacher(seed, model=ROBERTA):
    return StoredTeacher(model, random_state=seed, cache_size=4096)

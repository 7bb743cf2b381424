"""CRFTagger beside sklearn-crfsuite: raw tokens in, tags out, one thread each.

    python benchmarks/crf.py PART...

The parts are speed, perceptron, scores, exact, threads, scale and startup.
``scale`` reads the NER corpora in $SKFORT_DATA. The others fetch what they need.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn_crfsuite import CRF
from threadpoolctl import threadpool_limits

from skfort import CRFTagger, DomainRobustTagger, MultiColumnTagger, SideData
from skfort.benchmark import ReferenceCRF, reference_features
from skfort.datasets import fetch_conll2000, fetch_ewt, fetch_ud
from skfort.io import read_conll
from skfort.metrics import tagging_score
from skfort.model_selection import LeaveOneDomainOut

CORPORA = {
    "CoNLL-2000": fetch_conll2000,
    "EWT": fetch_ewt,
    "Hungarian": lambda subset: fetch_ud("Hungarian-Szeged", subset),
    "Turkish": lambda subset: fetch_ud("Turkish-IMST", subset),
}
SEEDS = range(5)


def seconds(function, *args, repeats=1):
    """Return the median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*args)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


class Perceptron:
    """CRFsuite's fastest algorithm, on the reference's features, from raw tokens."""

    def __init__(self, n_passes):
        self.crf = CRF(
            algorithm="ap", max_iterations=n_passes, all_possible_transitions=True
        )

    def fit(self, X, y):
        self.crf.fit(map(reference_features, X), y)

    def score(self, X, y):
        tags = [self.crf.predict_single(reference_features(s)) for s in X]
        return tagging_score(y, tags)


def one_by_one(tagger, X):
    return [tagger.predict([sentence]) for sentence in X]


def speed():
    for name, fetch in CORPORA.items():
        (X, y), (X_test, y_test) = fetch("train"), fetch("test")
        bulk = X_test * round(200_000 / sum(map(len, X_test)))
        if sum(map(len, X)) > 190_000:
            bulk = X  # Text that does not repeat, where there is enough of it.
        ours, reference = CRFTagger().fit(X[:20], y[:20]), ReferenceCRF()
        ours.predict(X[:1])
        fits = seconds(ours.fit, X, y, repeats=5), seconds(reference.fit, X, y)
        pair = ours, reference
        bulks = [seconds(t.predict, bulk, repeats=5) for t in pair]
        ones = [seconds(one_by_one, t, X_test, repeats=3) / len(X_test) for t in pair]
        print(name)
        for task, (a, b), unit in [
            ("fit, s", fits, 1),
            ("predict 200K tokens, s", bulks, 1),
            ("predict one sentence, µs", ones, 1e6),
        ]:
            print(f"  {task:26}{a * unit:9.3f}{b * unit:9.3f}{b / a:7.1f} times")
        a, b = (100 * tagger.score(X_test, y_test) for tagger in pair)
        print(f"  {'score':26}{a:9.2f}{b:9.2f}", flush=True)


def perceptron():
    """Time the default fit beside CRFsuite's averaged perceptron."""
    for name, fetch in CORPORA.items():
        train, test = fetch("train"), fetch("test")
        ours = CRFTagger().fit(*train)
        own = seconds(ours.fit, *train, repeats=5)
        print(f"{name:12}{own:7.3f} s{100 * ours.score(*test):7.2f}", end="")
        for n_passes in (4, 10):
            peer = Perceptron(n_passes)
            time_taken = seconds(peer.fit, *train, repeats=3)
            print(
                f" | {n_passes} passes{time_taken:6.2f} s{time_taken / own:5.1f} times"
                f"{100 * peer.score(*test):7.2f}",
                end="",
            )
        print(flush=True)


def scores():
    def report(name, values):
        print(
            f"{name:28}{100 * np.mean(values):.2f} ± {100 * np.std(values, ddof=1):.2f}"
        )

    taggers = [CRFTagger(random_state=seed) for seed in SEEDS]
    for name, fetch in CORPORA.items():
        train, test = fetch("train"), fetch("test")
        report(name, [tagger.fit(*train).score(*test) for tagger in taggers])
    X, y = fetch_ewt("train")
    folds = [cross_val_score(t, X, y, cv=LeaveOneDomainOut()) for t in taggers]
    report("EWT, leave one genre out", np.mean(folds, axis=1))


def exact():
    """Run both to convergence on the same dicts, and compare test marginals."""
    for name, fetch in CORPORA.items():
        (X, y), (X_test, _) = fetch("train"), fetch("test")
        X, X_test = ([reference_features(s) for s in part] for part in (X, X_test))
        tight = {"delta": 1e-8, "epsilon": 1e-8, "all_possible_transitions": True}
        theirs = CRF(c2=1.0, max_iterations=2000, **tight)
        ours = CRFTagger(solver="lbfgs", l2=1.0, scheme=None, max_iter=2000, tol=1e-8)
        ours.fit(X[:20], y[:20])
        a, b = seconds(ours.fit, X, y), seconds(theirs.fit, X, y)
        expected = [
            [token[tag] for tag in ours.classes_]
            for sentence in X_test
            for token in theirs.predict_marginals_single(sentence)
        ]
        gap = np.abs(np.vstack(ours.predict_proba(X_test)) - expected).max()
        print(
            f"{name:12}{a:7.1f} s{b:7.1f} s{b / a:6.1f} times; gap {gap:.5f}; steps",
            ours.n_iter_,
            len(theirs.training_log_.iterations),
            flush=True,
        )


def threads():
    """Time two threads beside one, by the clock. This needs two idle cores."""
    X, y = fetch_ewt("train")
    dicts = [reference_features(sentence) for sentence in X]
    tagger, exact = CRFTagger().fit(X, y), CRFTagger(solver="lbfgs", l2=1.0)
    columns = MultiColumnTagger().fit(*fetch_ewt("train", ["upos", "feats", "lemma"]))
    jobs = {
        "predict": (tagger, partial(tagger.predict, X)),
        "predict_proba": (tagger, partial(tagger.predict_proba, X)),
        "predict, three columns": (columns, partial(columns.predict, X)),
        "the exact solver on dicts": (exact, partial(exact.fit, dicts, y)),
    }
    for name, (model, job) in jobs.items():
        times = []
        for n_jobs in (1, 2):
            model.set_params(n_jobs=n_jobs)
            times.append(seconds(job, repeats=3 if model is exact else 9))
        one, two = times
        print(f"{name:26}{one:7.3f} s{two:7.3f} s{one / two:6.2f} times")


def fit_on_names(tagger, n_tokens):
    """Return a fit's time and added peak memory on NER text in many languages."""
    folder = Path(os.environ["SKFORT_DATA"], "ner")
    patterns = "masakhaner/*/*.gz", "greek-elner4/*.gz"
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    pairs = [pair for path in paths for pair in zip(*read_conll(path), strict=True)]
    random.Random(0).shuffle(pairs)
    size = np.searchsorted(np.cumsum([len(tags) for _, tags in pairs]), n_tokens)
    X, y = map(list, zip(*pairs[:size], strict=True))
    fit = partial(tagger.fit, X, y)
    if isinstance(
        tagger, DomainRobustTagger
    ):  # All is its target, and a tenth its source.
        tagger.fit(X[:20], y[:20], target=SideData(X[:20]))
        fit = partial(tagger.fit, X[::10], y[::10], target=SideData(X))
    else:
        tagger.fit(X[:20], y[:20])
    before = (
        int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    )
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak, on Linux.
    elapsed = seconds(fit)
    peak = (
        int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    )
    if isinstance(tagger, CRFTagger):
        elapsed = seconds(tagger.fit, X, y, repeats=3)
    return sum(map(len, X)), elapsed, (peak - before) / 2**20


def scale():
    # The reference has all its memory after a few steps, so it is spared the rest.
    for tagger, n_tokens in [
        (CRFTagger(), 200_000),
        (CRFTagger(), 2_000_000),
        (DomainRobustTagger(), 2_000_000),
        (ReferenceCRF(max_iter=10), 2_000_000),
    ]:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            size, elapsed, memory = fresh.submit(
                fit_on_names, tagger, n_tokens
            ).result()
        print(
            f"{tagger!r:32}{size:9} tokens{elapsed:7.2f} s{memory:7.0f} MB", flush=True
        )


def startup():
    job = (
        "import time; from skfort import CRFTagger; start = time.perf_counter();"
        "CRFTagger().fit([['a', 'b']], [['X', 'Y']]).predict([['a']]);"
        "print(f'{time.perf_counter() - start:.1f} s')"
    )
    with tempfile.TemporaryDirectory() as cache:
        env = {**os.environ, "NUMBA_CACHE_DIR": cache, "NUMBA_DEBUG_CACHE": "1"}
        for process in ("first", "second"):
            log = subprocess.check_output(
                [sys.executable, "-c", job], env=env, text=True
            )
            compiled = log.count("data saved")
            print(f"{process} process: {log.splitlines()[-1]}, {compiled} compiled")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (speed, perceptron, scores, exact, threads, scale, startup)
    }
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()

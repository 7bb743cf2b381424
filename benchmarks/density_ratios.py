"""Time the density ratios beside skada and densratio, against a known ratio.

Run it with ``python benchmarks/density_ratios.py [peers] [sparse]``. The error is the
root mean squared difference between the estimated and the true weights, both scaled
to a mean of 1. Errors are means over the seeds, and times are medians of CPU time.
"""

import sys
import warnings
from functools import partial
from time import process_time

import densratio
import numpy as np
import pandas as pd
import skada
from scipy import sparse, stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression

from skfort import SideData
from skfort.adaptation import KLIEP, KMM, ClassifierRatio, RuLSIF

# Each problem's samples a domain, dimensions, and the target's mean and deviation.
# The source is a unit Gaussian.
PROBLEMS = {
    "moved": (3000, 10, 0.3, 1.0),
    "narrowed": (500, 2, 0.5, 0.6),
}
ALPHA = 0.1
N_SEEDS = {"classifier": 30, "KLIEP": 20}  # Others get 3: their peers take seconds.


def gaussians(n_samples, n_features, mean, deviation, seed):
    random = np.random.default_rng(seed)
    source = random.normal(size=(n_samples, n_features))
    target = random.normal(mean, deviation, (n_samples, n_features))
    logs = stats.norm.logpdf(source, mean, deviation) - stats.norm.logpdf(source)
    return source, target, np.exp(logs.sum(axis=1))


def ours(ratio, source, target):
    return ratio.fit(source, target=SideData(target)).weights_


def with_skada(make, source, target):
    X = np.vstack([source, target])
    domains = np.repeat([1, -1], [len(source), len(target)])
    adapter = make().fit(X, sample_domain=domains)
    weights = adapter.compute_weights(X, sample_domain=domains)[: len(source)]
    # skada 0.6.0 returns the reciprocal of this one ratio. It is not charged for that.
    inverted = isinstance(adapter, skada.DiscriminatorReweightAdapter)
    return 1 / weights if inverted else weights


def with_sklearn(source, target):
    """One plain fit, since neither peer takes sparse rows."""
    domains = np.repeat([0, 1], [source.shape[0], target.shape[0]])
    classifier = LogisticRegression().fit(sparse.vstack([source, target]), domains)
    return np.exp(classifier.decision_function(source))


def with_densratio(method, source, target):
    fitted = densratio.densratio(target, source, method, alpha=ALPHA, verbose=False)
    return fitted.compute_density_ratio(source)


def calibrated_discriminator():
    classifier = CalibratedClassifierCV(LogisticRegression())
    return skada.DiscriminatorReweightAdapter(classifier)


def searched_kliep():
    return skada.KLIEPReweightAdapter([0.03, 0.1, 0.3], random_state=0)


METHODS = {
    "classifier": {
        "skfort": partial(ours, ClassifierRatio()),
        "skada": partial(with_skada, skada.DiscriminatorReweightAdapter),
        "skada, calibrated": partial(with_skada, calibrated_discriminator),
    },
    "KLIEP": {
        "skfort": partial(ours, KLIEP()),
        "skada": partial(with_skada, searched_kliep),
        "densratio": partial(with_densratio, "KLIEP"),
    },
    "uLSIF": {
        "skfort": partial(ours, RuLSIF()),
        "densratio": partial(with_densratio, "uLSIF"),
    },
    "RuLSIF": {
        "skfort": partial(ours, RuLSIF(alpha=ALPHA)),
        "densratio": partial(with_densratio, "RuLSIF"),
    },
    "KMM": {
        "skfort": partial(ours, KMM()),
        "skada": partial(with_skada, skada.KMMReweightAdapter),
    },
}


def measure(estimate, source, target, truth):
    start = process_time()
    weights = np.ravel(estimate(source, target))
    seconds = process_time() - start
    error = np.sqrt(np.mean((weights / weights.mean() - truth / truth.mean()) ** 2))
    return {"ms": 1000 * seconds, "error": error}


def peers():
    rows = []
    for problem, shape in PROBLEMS.items():
        for method, libraries in METHODS.items():
            for seed in range(N_SEEDS.get(method, 3)):
                source, target, truth = gaussians(*shape, seed)
                if method == "RuLSIF":
                    truth = truth / (ALPHA * truth + 1 - ALPHA)
                for library, estimate in libraries.items():
                    np.random.seed(seed)  # noqa: NPY002 (densratio takes no seed)
                    row = measure(estimate, source, target, truth)
                    rows.append((problem, method, library, *row.values()))
    keys = ["problem", "method", "library"]
    runs = pd.DataFrame(rows, columns=[*keys, "ms", "error"]).groupby(keys, sort=False)
    print(runs.agg({"ms": "median", "error": ["mean", "std"]}).round(3).to_string())


def bags_of_words(n_samples, seed, n_words=100_000, length=20):
    """Draw Zipfian documents, with each word a little likelier in one domain."""
    random = np.random.default_rng(seed)
    frequencies = 1 / np.arange(10, n_words + 10)
    tilted = frequencies * np.exp(random.normal(0, 0.2, n_words))
    models = [model / model.sum() for model in (frequencies, tilted)]
    size = n_samples // 2 * length
    source, target = (
        sparse.csr_array(
            (
                np.ones(size),
                random.choice(n_words, size, p=model).astype(np.int32),
                np.arange(0, size + 1, length, np.int32),
            ),
            (n_samples // 2, n_words),
        )
        for model in models
    )
    source.sum_duplicates()
    target.sum_duplicates()
    return source, target, np.exp(source @ np.log(models[1] / models[0]))


def wide():
    for n_samples in (10_000, 100_000, 1_000_000):
        problem = bags_of_words(n_samples, seed=0)
        libraries = {
            "skfort": METHODS["classifier"]["skfort"],
            "scikit-learn": with_sklearn,
            "even weights": lambda source, _: np.ones(source.shape[0]),
        }
        for library, estimate in libraries.items():
            row = measure(estimate, *problem)
            print(f"{n_samples:>9,} sparse rows, {library}: ", end="")
            print(f"{row['ms']:.0f} ms, error {row['error']:.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers warn of their own convergence.
    parts = {"peers": peers, "sparse": wide}
    for name in sys.argv[1:] or parts:
        parts[name]()

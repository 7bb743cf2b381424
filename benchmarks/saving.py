"""Time saving and loading beside pickle and plain skops.

python benchmarks/saving.py
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from timeit import repeat
from typing import Any

import pandas as pd
import skops.io

from skfort import CRFTagger, HMMTagger, SideData, load, save
from skfort.corpus import build_dictionary
from skfort.datasets import fetch_amazon, fetch_conll2000
from skfort.taggers import BalancedSelfTrainingClassifier

Saver, Loader = Callable[[Any, Path], Any], Callable[[Path], Any]


def seconds(job: Callable[[], Any]) -> float:
    start = perf_counter()
    job()
    first = perf_counter() - start
    return first if first > 1 else min(repeat(job, number=1, repeat=3))


def measure(model: Any, path: Path) -> pd.DataFrame:
    needs = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    ways: dict[str, tuple[Saver, Loader]] = {
        "skfort": (save, load),
        "pickle": (
            lambda model, path: path.write_bytes(pickle.dumps(model)),
            lambda path: pickle.loads(path.read_bytes()),
        ),
        "plain skops": (skops.io.dump, partial(skops.io.load, trusted=needs)),
    }
    rows = {
        name: {
            "save (s)": seconds(partial(write, model, path)),
            "load (s)": seconds(partial(read, path)),
            "MB": path.stat().st_size / 1e6,
        }
        for name, (write, read) in ways.items()
    }
    return pd.DataFrame(rows).T


def cold_starts(tagger: Any, path: Path) -> dict[str, float]:
    """Time a new process that imports, loads and tags one sentence."""

    def run(loading: str) -> float:
        code = f"import pickle, sys, skfort; {loading}.predict([['a']])"
        job = partial(subprocess.run, [sys.executable, "-c", code, path], check=True)
        return min(repeat(job, number=1, repeat=3))

    save(tagger, path)
    ours = run("skfort.load(sys.argv[1])")
    path.write_bytes(pickle.dumps(tagger))
    return {"skfort": ours, "pickle": run("pickle.load(open(sys.argv[1], 'rb'))")}


def main() -> None:
    X, y = fetch_conll2000("train")
    reviews, stars = fetch_amazon("books")
    models = {
        "CRFTagger": CRFTagger().fit(X, y),
        "HMMTagger": HMMTagger(build_dictionary(X, y), ngram=2, max_iter=1).fit(X),
        "BalancedSelfTrainingClassifier": BalancedSelfTrainingClassifier(
            n_rounds=0
        ).fit(reviews, stars, target=SideData(reviews[:10])),
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.skops")
        tables = {name: measure(model, path) for name, model in models.items()}
        starts = pd.Series(cold_starts(models["CRFTagger"], path))
    print(pd.concat(tables).round(3).to_string())
    print(
        "CRFTagger in a new process, with imports (s)",
        starts.round(2).to_string(),
        sep="\n",
    )


if __name__ == "__main__":
    main()

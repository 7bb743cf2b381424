"""Time the readers beside their peers, from a file on disk to tokens and tags.

Run ``python benchmarks/reading.py``. Each figure is the best CPU time of five runs.
"""

import gc
import shutil
import tempfile
import time
from pathlib import Path

import conllu
import pandas as pd

from skfort import io
from skfort.datasets import fetch_conll2000
from skfort.datasets._registry import fetch_file


def with_conllu(path):
    X, y = [], []
    with path.open(encoding="utf-8") as file:
        for sentence in conllu.parse_incr(file):
            words = [word for word in sentence if isinstance(word["id"], int)]
            X.append([word["form"] for word in words])
            y.append([word["upos"] for word in words])
    return X, y


def with_pandas_columns(path):
    table = pd.read_csv(
        path, sep="\t", header=None, quoting=3, na_filter=False, skip_blank_lines=False
    )
    blank = table[0] == ""
    groups = table[~blank].groupby(blank.cumsum())
    return groups[0].agg(list).tolist(), groups[1].agg(list).tolist()


def with_pandas_json(path):
    table = pd.read_json(path, lines=True)
    return table["tokens"].tolist(), table["tags"].tolist()


def seconds(*jobs):
    """Time (reader, path) pairs in turns, so that all meet the same machine."""
    best = [float("inf")] * len(jobs)
    for _ in range(5):
        for index, (reader, path) in enumerate(jobs):
            gc.collect()
            start = time.process_time()
            reader(path)
            best[index] = min(best[index], time.process_time() - start)
    return best


def compare(name, path, reader, peer):
    X, y = reader(path)
    if (X, y) != peer(path):
        raise RuntimeError(f"The two readers disagree on {name}.")
    n_tokens = sum(map(len, X))
    del X, y
    ours, theirs = seconds((reader, path), (peer, path))
    print(
        f"{reader.__name__:12} {name:17} {n_tokens:9,} tokens {ours:6.3f} s   "
        f"{peer.__name__:19} {theirs:6.3f} s {theirs / ours:5.1f}x"
    )


def main(folder):
    path = folder / "corpus"
    for treebank in ("Hungarian-Szeged", "Turkish-IMST", "English-EWT"):
        source = fetch_file(f"ud/{treebank}", "train")
        with io.open_bytes(source) as file, path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        compare(treebank, path, io.read_conllu, with_conllu)
    large = folder / "large"
    large.write_bytes(path.read_bytes() * 10)
    one, ten = seconds((io.read_conllu, path), (io.read_conllu, large))
    print(f"Ten copies of English-EWT take {ten / one:.1f} times as long as one.")

    X, y = fetch_conll2000()
    X = [list(sentence) for sentence in X]
    io.write_conll(path, X, y)
    compare("CoNLL-2000", path, io.read_conll, with_pandas_columns)
    io.write_jsonl(path, X, y)
    compare("CoNLL-2000", path, io.read_jsonl, with_pandas_json)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

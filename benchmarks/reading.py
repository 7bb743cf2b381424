"""Time the readers and writers beside their peers, between a file and sentences.

Run ``python benchmarks/reading.py``, or add any of ``treebanks``, ``reading`` and
``writing``. Each figure is the best CPU time of at least three runs, and every peer
is checked to give the same tokens and tags.
"""

import gc
import json
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import conllu
import pandas as pd

from skfort import Sentence, io
from skfort.datasets import fetch_conll2000
from skfort.datasets._registry import fetch_file

SIZES = (1_000, 100_000, 1_000_000)
# Test sets. The reader was profiled on English, Hungarian, Turkish and Telugu.
TREEBANKS = (
    *("English-EWT", "Hungarian-Szeged", "Turkish-IMST", "Basque-BDT", "Chinese-GSD"),
    *("Greek-GDT", "Maltese-MUDT", "Tamil-TTB", "Telugu-MTG", "Vietnamese-VTB"),
    *("Amharic-ATT", "Tagalog-TRG"),
)
SECONDS = 0.3  # Short calls are repeated for about this long.


def conllu_parse(path):
    X, y = [], []
    with path.open(encoding="utf-8") as file:
        for sentence in conllu.parse_incr(file):
            words = [word for word in sentence if isinstance(word["id"], int)]
            X.append([word["form"] for word in words])
            y.append([word["upos"] for word in words])
    return X, y


def pandas_read_csv(path):
    table = pd.read_csv(
        path, sep="\t", header=None, quoting=3, na_filter=False, skip_blank_lines=False
    )
    blank = table[0] == ""
    groups = table[~blank].groupby(blank.cumsum())
    return list(map(Sentence, groups[0].agg(list))), groups[1].agg(list).tolist()


def split_loop(path):
    X, y = [], []
    for block in path.read_text("utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in block.split("\n")]
        X.append(Sentence([row[0] for row in rows]))
        y.append([row[1] for row in rows])
    return X, y


def pandas_read_json(path):
    table = pd.read_json(path, lines=True)
    return list(map(Sentence, table["tokens"])), table["tags"].tolist()


def json_loads_loop(path):
    with path.open(encoding="utf-8") as file:
        records = list(map(json.loads, file))
    return [Sentence(r["tokens"]) for r in records], [r["tags"] for r in records]


def conllu_serialize(path, X, y):
    blank = dict.fromkeys(conllu.parser.DEFAULT_FIELDS)
    with path.open("w", encoding="utf-8") as file:
        for tokens, tags in zip(X, y, strict=True):
            rows = enumerate(zip(tokens, tags, strict=True), 1)
            words = [blank | {"id": n, "form": w, "upos": t} for n, (w, t) in rows]
            file.write(conllu.TokenList(words).serialize())


def pandas_to_csv(path, X, y):
    columns = {"token": [[*s, ""] for s in X], "tag": [[*tags, ""] for tags in y]}
    table = pd.DataFrame(columns).explode(["token", "tag"])
    table.to_csv(path, sep="\t", header=False, index=False, quoting=3)


def pandas_to_json(path, X, y):
    table = pd.DataFrame({"tokens": X, "tags": y})
    table.to_json(path, orient="records", lines=True, force_ascii=False)


def seconds(functions, *arguments):
    """Time the functions in turns, so that all meet the same machine."""
    times = [[] for _ in functions]
    gc.collect()
    while len(times[0]) < 3 or sum(map(sum, times)) < SECONDS:
        for own, function in zip(times, functions, strict=True):
            start = time.process_time()
            result = function(*arguments)
            own.append(time.process_time() - start)
            del result
    return list(map(min, times))


def report(name, n_tokens, functions, *arguments):
    ours, *others = seconds(functions, *arguments)
    ratios = [
        f"{peer.__name__} {theirs / ours:.1f}x"
        for peer, theirs in zip(functions[1:], others, strict=True)
    ]
    print(
        f"{functions[0].__name__:12} {name:17} {n_tokens:9,} tokens "
        f"{1000 * ours:8.2f} ms   {', '.join(ratios)}",
        flush=True,
    )


def compare_readers(name, path, reader, *peers):
    X, y = reader(path)
    for peer in peers:
        if peer(path) != (X, y):
            raise RuntimeError(f"{peer.__name__} reads {name} differently.")
    n_tokens = sum(map(len, X))
    del X, y  # A live corpus would slow the peers' garbage collections.
    report(name, n_tokens, [reader, *peers], path)


def first_rows(lengths, n_tokens):
    """Yield the rows of sentences with `n_tokens` in all, going round if need be."""
    for row in cycle(range(len(lengths))):
        if n_tokens <= 0:
            return
        n_tokens -= lengths[row]
        yield row


def treebanks(path):
    for name in TREEBANKS:
        source = fetch_file(f"ud/{name}", "test")
        lengths = list(map(len, io.read_conllu(source)[0]))
        with io.open_text(source) as file:
            blocks = file.read().split("\n\n")
        for size in SIZES if name == "English-EWT" else (SIZES[0], sum(lengths)):
            rows = first_rows(lengths, size)
            path.write_text("".join(blocks[row] + "\n\n" for row in rows), "utf-8")
            compare_readers(name, path, io.read_conllu, conllu_parse)


def chunked(n_tokens):
    X, y = fetch_conll2000()
    rows = list(first_rows(list(map(len, X)), n_tokens))
    return [list(X[row]) for row in rows], [y[row] for row in rows]


def reading(path):
    for size in SIZES:
        io.write_conll(path, *chunked(size))
        compare_readers("CoNLL-2000", path, io.read_conll, pandas_read_csv, split_loop)
    for size in SIZES:
        io.write_jsonl(path, *chunked(size))
        peers = pandas_read_json, json_loads_loop
        compare_readers("CoNLL-2000", path, io.read_jsonl, *peers)


def writing(path):
    for writer, peer, reader in [
        (io.write_conllu, conllu_serialize, io.read_conllu),
        (io.write_conll, pandas_to_csv, io.read_conll),
        (io.write_jsonl, pandas_to_json, io.read_jsonl),
    ]:
        for size in SIZES:
            X, y = chunked(size)
            report("CoNLL-2000", sum(map(len, X)), [writer, peer], path, X, y)
            if reader(path) != (X, y):
                raise RuntimeError(f"{peer.__name__} wrote other sentences.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (treebanks, reading, writing)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder, "corpus"))

"""Measure static subword vectors on development data: scores, size and speed.

python benchmarks/subword_vectors.py [MODEL]

It reads CoNLL-2003 and the English Web Treebank from $SKFORT_DATA. The words that are
cut and timed are the distinct words of CoNLL-2003's training set. Times are CPU times.
"""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from timeit import repeat

from transformers import AutoTokenizer

from skfort import CRFTagger, save
from skfort.corpus import Words, unflatten
from skfort.features import SubwordVectorFeatures, TokenFeatures, TokenUnion
from skfort.features._subword._source import read_source
from skfort.io import read_conll, read_conllu

CORPORA = {
    "CoNLL-2003": (read_conll, "conll2003/{}.txt.gz"),
    "EWT": (
        partial(read_conllu, column="upos"),
        "ud/English-EWT/en_ewt-ud-{}.conllu.gz",
    ),
}


def read(corpus: str, split: str) -> tuple:
    reader, path = CORPORA[corpus]
    return reader(Path(os.environ["SKFORT_DATA"], path.format(split)))


def costs(model: str) -> None:
    X, _ = read("CoNLL-2003", "train")
    words, source = Words.of(X).forms, read_source(model)
    tokenizer = AutoTokenizer.from_pretrained(model)
    theirs = tokenizer([f" {word}" for word in words], add_special_tokens=False)
    pieces, offsets = source.cutter.cut(words)
    pairs = zip(
        unflatten(source.rows[pieces], offsets), theirs["input_ids"], strict=True
    )
    n_same = sum(ours.tolist() == ids for ours, ids in pairs)
    print(f"cut as by the tokenizer: {n_same:,} of {len(words):,} words")
    start, features = process_time(), SubwordVectorFeatures(model).fit(X)
    print(f"fit, once the encoder is read: {process_time() - start:.1f} s")
    for name, some in [("all words", words), ("one sentence", X[0])]:
        job = partial(features.word_vectors, some)
        seconds = min(repeat(job, timer=process_time, number=1, repeat=20))
        print(f"{name}: {len(some) / seconds:,.0f} words a second")
    with TemporaryDirectory() as folder:
        save(features, path := Path(folder, "vectors.skops"))
        print(f"file: {path.stat().st_size / 1e6:.1f} MB")


def scores(model: str) -> None:
    both = TokenUnion([("phi", TokenFeatures()), ("v", SubwordVectorFeatures(model))])
    for corpus in CORPORA:
        train, dev = read(corpus, "train"), read(corpus, "dev")
        for name, features in [("without", None), ("with", both)]:
            score = CRFTagger(features=features).fit(*train).score(*dev)
            print(f"{corpus}, CRFTagger {name} the vectors: {100 * score:.1f}")


if __name__ == "__main__":
    for part in (costs, scores):
        part(sys.argv[1] if sys.argv[1:] else "FacebookAI/roberta-base")

"""Parts of speech, features and lemmas beside UDPipe 1, and tag sets of many tags.

    python benchmarks/morphology.py columns [--cache FOLDER] [TREEBANK...]
    python benchmarks/morphology.py pruning

Both taggers get gold tokens, and are scored by the UD scorer. UDPipe takes minutes to
train, so ``--cache`` keeps its models and their times. Times are CPU times.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from udtools import udeval
from ufal import udpipe

from skfort import CRFTagger, MultiColumnTagger, save
from skfort.datasets import fetch_pmb_ccg, fetch_ud
from skfort.io import write_conllu

COLUMNS = ["upos", "feats", "lemma"]
TREEBANKS = (
    *("Turkish-IMST", "Hungarian-Szeged", "Armenian-ArmTDP", "Greek-GDT"),
    *("Galician-TreeGal", "Wolof-WTB"),
)
SEEDS = range(3)


def seconds(function, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def file_size(model, folder):
    save(model, folder / "model.skops")
    return (folder / "model.skops").stat().st_size / 1e6


def ud_scores(X, y, predicted, folder):
    paths = [str(folder / f"{name}.conllu") for name in ("gold", "system")]
    for path, tags in zip(paths, (y, predicted), strict=True):
        write_conllu(path, X, tags, COLUMNS)
    scores = udeval.evaluate(*map(udeval.load_conllu_file, paths))
    return [100 * scores[name].f1 for name in ("UPOS", "UFeats", "Lemmas")]


def udpipe_sentences(X, y=None):
    sentences = udpipe.Sentences()
    for index, words in enumerate(X):
        sentence = udpipe.Sentence()
        for at, form in enumerate(words):
            word = sentence.addWord(form)
            if y is not None:
                word.upostag, feats, lemma = y[index][at]
                word.feats, word.lemma = feats * (feats != "_"), lemma or "_"
        sentences.append(sentence)
    return sentences


def fit_udpipe(X, y, path):
    """Train the default tagger for 10 iterations, and return it with its seconds."""
    if not path.exists():
        sentences, start = udpipe_sentences(X, y), time.process_time()
        options = udpipe.Sentences(), "none", "iterations=10", "none"
        model = udpipe.Trainer.train("morphodita_parsito", sentences, *options)
        path.with_suffix(".seconds").write_text(str(time.process_time() - start))
        path.write_bytes(model)
    return udpipe.Model.load(str(path)), float(path.with_suffix(".seconds").read_text())


def tag_with_udpipe(model, sentences):
    for sentence in sentences:
        model.tag(sentence, udpipe.Model.DEFAULT)


def columns(options, folder):
    for name in options.treebanks or TREEBANKS:
        train, (X, y) = (fetch_ud(name, part, COLUMNS) for part in ("train", "test"))
        path, n_tokens = (options.cache or folder) / f"{name}.udpipe", sum(map(len, X))
        path.parent.mkdir(parents=True, exist_ok=True)
        peer, their_fit = fit_udpipe(*train, path)
        sentences = list(udpipe_sentences(X))  # Making them is not timed.
        theirs = seconds(tag_with_udpipe, peer, sentences)
        predicted = [
            [(w.upostag, w.feats or "_", w.lemma) for w in list(sentence.words)[1:]]
            for sentence in sentences
        ]
        taggers = [MultiColumnTagger(random_state=seed).fit(*train) for seed in SEEDS]
        scores = [ud_scores(X, y, tagger.predict(X), folder) for tagger in taggers]
        fit, ours = seconds(taggers[0].fit, *train), seconds(taggers[0].predict, X)
        print(name, f"({len(taggers[0].estimators_[0].classes_)} tags)")
        print("  UDPipe", np.round(ud_scores(X, y, predicted, folder), 1))
        print(
            "  skfort",
            np.mean(scores, 0).round(1),
            "±",
            np.std(scores, 0, ddof=1).round(1),
        )
        print(
            f"  fit {fit:.2f} s against {their_fit:.0f} s: {their_fit / fit:.0f} times"
        )
        print(
            f"  tokens/s {n_tokens / ours:,.0f} against {n_tokens / theirs:,.0f}: "
            f"{theirs / ours:.1f} times"
        )
        sizes = file_size(taggers[0], folder), path.stat().st_size / 1e6
        print("  file {:.1f} MB against {:.1f} MB".format(*sizes), flush=True)


def pruning(options, folder):
    """Compare the pruned CRF with the dense one, on one column."""
    corpora = {
        "Turkish FEATS": lambda part: fetch_ud("Turkish-IMST", part, "feats"),
        "Hungarian FEATS": lambda part: fetch_ud("Hungarian-Szeged", part, "feats"),
        "Tamil XPOS": lambda part: fetch_ud("Tamil-TTB", part, "xpos"),
        "CCG supertags": fetch_pmb_ccg,
    }
    for name, fetch in corpora.items():
        train, (X, y) = fetch("train"), fetch("test")
        for prune in (False, True):
            taggers = [CRFTagger(prune=prune, random_state=seed) for seed in SEEDS]
            fit = min(seconds(tagger.fit, *train, repeats=1) for tagger in taggers)
            scores = [100 * tagger.score(X, y) for tagger in taggers]
            rate = sum(map(len, X)) / seconds(taggers[0].predict, X)
            print(
                f"{name}, {len(taggers[0].classes_)} tags, {prune=}: "
                f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}, "
                f"fit {fit:.2f} s, {rate:,.0f} tokens/s, "
                f"{file_size(taggers[0], folder):.1f} MB",
                flush=True,
            )


if __name__ == "__main__":
    parts = {"columns": columns, "pruning": pruning}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("treebanks", nargs="*")
    parser.add_argument(
        "--cache", type=Path, help="a folder to keep UDPipe's models in"
    )
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments, Path(scratch))

"""Time ``skfort tag`` beside ``predict`` on the same sentences.

Run ``python benchmarks/command.py [FORMAT...]``. The text is English-EWT's training
set, repeated as needed. Times are CPU times, and measuring them needs a Unix.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from itertools import cycle
from pathlib import Path

import skfort
from skfort import io
from skfort.cli._parser import make_parser
from skfort.cli._tag import tag_files
from skfort.datasets._registry import fetch_file

SIZES = (1_000, 100_000, 1_000_000)
# A child's peak memory starts at its parent's, so a small process is put between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def whole_process(*arguments, repeats=1):
    """Return the seconds and the peak megabytes of a new process."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    runs = [subprocess.check_output(command).split() for _ in range(repeats)]
    seconds, peak = min((float(seconds), int(peak)) for seconds, peak in runs)
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def best_seconds(jobs, repeats):
    """Time the jobs in turns, so that all meet the same machine."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - start)
    return best


def write_input(path, format, size, sentences):
    """Write about `size` tokens, with all the columns and comments that they have."""
    with path.open("w", encoding="utf-8") as file:
        for block, tokens, tags in cycle(sentences):
            if format == "conllu":
                print(block, end="\n\n", file=file)
            elif format == "conll":
                rows = map("\t".join, zip(tokens, tags, strict=True))
                print("\n".join(rows), end="\n\n", file=file)
            elif format == "jsonl":
                print(json.dumps({"tokens": tokens}, ensure_ascii=False), file=file)
            else:
                print(*tokens, end="\n\n", file=file)
            if (size := size - len(tokens)) <= 0:
                return


def compare(tagger, model, path, format, size):
    arguments = ["tag", "-m", str(model), str(path), "--format", format]
    arguments += ["--column", "upos"] * (format == "conllu")

    def read():
        with io.open_corpus(path, format) as corpus:
            return corpus.read()[0]

    X = read()
    args = make_parser().parse_args(arguments)
    with open(os.devnull, "w") as sink, redirect_stdout(sink):
        jobs = lambda: tagger.predict(X), read, lambda: tag_files(args, tagger)
        library, reading, command = best_seconds(jobs, 3 if size > 100_000 else 9)
    seconds, peak = whole_process("-m", "skfort", *arguments)
    print(
        f"{format:7}{size:10,}{library:10.4f}{reading:10.4f}{command:10.4f}"
        f"{library / command:7.2f}{seconds:11.2f}{peak:9.0f}",
        flush=True,
    )


def main(folder, formats):
    source = fetch_file("ud/English-EWT", "train")
    X, y = io.read_conllu(source)
    with io.open_text(source) as file:
        sentences = list(zip(file.read().strip().split("\n\n"), X, y, strict=True))
    model, path = folder / "model.skops", folder / "input"
    skfort.save(skfort.CRFTagger().fit(X, y), model)
    tagger = skfort.load(model)
    gc.freeze()
    gc.set_threshold(1_000_000)  # As the command does, but for both sides.

    path.write_text("Hello\n")
    tag = "tag", "-m", model, path, "--format", "lines"
    for name, arguments in {
        "skfort --help": ("-m", "skfort", "--help"),
        "importing scikit-learn and numba": ("-c", "import sklearn.base, numba"),
        "start-up: tagging one word": ("-m", "skfort", *tag),
    }.items():
        seconds, peak = whole_process(*arguments, repeats=3)
        print(f"{name:34}{seconds:6.2f} s{peak:6.0f} MB")

    print("format     tokens   predict      read       tag  share    process  peak MB")
    for format in formats:
        for size in SIZES:
            write_input(path, format, size, sentences)
            compare(tagger, model, path, format, size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), sys.argv[1:] or ["lines", "conll", "conllu", "jsonl", "text"])

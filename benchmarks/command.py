"""Time ``skfort tag`` beside ``predict``, and beside a program with the same job.

The program reads the whole file with the library, predicts, and writes the result.
Run ``python benchmarks/command.py [FORMAT...]``. The text is English-EWT's training
set, repeated as needed. Times are CPU times, and measuring them needs a Unix.

``python benchmarks/command.py documents`` instead finds the entities in one document of
up to 100 MB that has no line end.
"""

import gc
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import skfort
from skfort import io
from skfort.cli._parser import make_parser
from skfort.cli._tag import tag_files
from skfort.datasets import fetch_fashion
from skfort.datasets._registry import fetch_file

DOCUMENT_MEGABYTES = (1, 10, 100)
SIZES = (1_000, 100_000, 1_000_000)
# The program keeps the comments and whichever columns its reader and writer can.
OTHER_COLUMNS = "lemma", "xpos", "feats", "head", "deprel", "deps", "misc"
READERS = {
    "lines": lambda path: [
        line.split() for line in path.read_text("utf-8").split("\n") if line
    ],
    "conll": lambda path: io.read_conll(path, None, extras={"gold": 1})[0],
    "conllu": lambda path: io.read_conllu(path, None, extras=OTHER_COLUMNS)[0],
    "jsonl": lambda path: io.read_jsonl(path, None)[0],
    "text": io.read_text,
}
WRITERS = {"conllu": io.write_conllu, "jsonl": io.write_jsonl}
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
    output = path.with_name("output")
    arguments = ["tag", "-m", str(model), str(path), "-o", str(output)]
    arguments += ["--format", format]
    arguments += ["--column", "upos"] * (format == "conllu")

    def read():
        return READERS[format](path)

    def program():
        X = read()
        WRITERS.get(format, io.write_conll)(output, X, tagger.predict(X))

    X = read()
    args = make_parser().parse_args(arguments)
    jobs = lambda: tagger.predict(X), program, lambda: tag_files(args, tagger)
    alone, library, command = best_seconds(jobs, 3 if size > 100_000 else 7)
    seconds, peak = whole_process("-m", "skfort", *arguments)
    print(
        f"{format:7}{size:10,}{alone:9.4f}{library:9.4f}{command:9.4f}"
        f"{alone / command:12.2f}{library / command:12.2f}{seconds:9.2f}{peak:9.0f}",
        flush=True,
    )


def long_documents(folder):
    """Time the entities of Reddit comments that are repeated to make one document."""
    texts, spans = fetch_fashion("train")
    model, path, output = folder / "model.skops", folder / "input", folder / "output"
    skfort.save(recognizer := skfort.EntityRecognizer().fit(texts, spans), model)
    text = "".join(" ".join(text.split()) + " " for text in texts)
    print("        MB  seconds  peak MB  entities  unlike predict")
    for megabytes in DOCUMENT_MEGABYTES:
        document = text * round(megabytes * 1e6 / len(text.encode()))
        path.write_bytes(document.encode())
        command = "tag", "-m", model, path, "--format", "text", "-o", output
        seconds, peak = whole_process("-m", "skfort", *command)
        found = json.loads(output.read_bytes())["spans"]
        found = {(span["start"], span["end"], span["label"]) for span in found}
        unlike = ""
        if megabytes <= 10:  # The library holds the whole document's tokens at once.
            unlike = len(found ^ {s[:3] for s in recognizer.predict([document])[0]})
        size = path.stat().st_size / 1e6
        print(f"{size:10.1f}{seconds:9.1f}{peak:9.0f}{len(found):10,}{unlike:>16}")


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

    print(
        "format     tokens  predict  program      tag  of predict  of program  process"
        "  peak MB"
    )
    for format in formats:
        for size in SIZES:
            write_input(path, format, size, sentences)
            compare(tagger, model, path, format, size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1:] == ["documents"]:
            long_documents(Path(name))
        else:
            main(Path(name), sys.argv[1:] or READERS)

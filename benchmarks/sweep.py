"""Time every public estimator, transformer, reader, writer, metric and command.

    python benchmarks/sweep.py [NAME...] [--up-to TOKENS] [--interrupt]

A NAME is a public name, a command such as skfort-tag, a package such as io, or a
pattern such as 'read_*'. A whole run takes about 25 minutes, and needs Linux
and $SKFORT_DATA.

The text is 27 treebanks, shuffled, with no sentence used twice. Models that predict or
transform were fitted on other sentences. Each name runs in a process of its own, once
its kernels are loaded. A row has these figures for each size:

CPU s    the least CPU time of as many runs as fit in a third of a second
MB       the most memory that the first run added
growth   the time a token, over that at the size before: 1 is linear
peer     the peer's time over skfort's, at the sizes where the peer is run

and, over all sizes, the longest that Ctrl-C would have waited and the wall time over
the CPU time. With --interrupt, each job is also interrupted at several points.
"""

import argparse
import ctypes
import gc
import os
import signal
import sys
import time
import traceback
import warnings
from collections import defaultdict
from contextlib import contextmanager
from fnmatch import fnmatchcase
from importlib import import_module
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

import sweep_models  # noqa: F401 (these two register the cases)
import sweep_tools  # noqa: F401
from sweep_inputs import CASES, FULL, treebanks
from threadpoolctl import threadpool_limits

import skfort
from skfort.cli._parser import make_parser
from skfort.corpus import flatten

SECONDS = 0.3
TICK = 0.02  # How often a signal asks whether Python is listening.
N_INTERRUPTS = 6

# Why some names have no case. A name with a dot is a whole package.
EXCUSED = {
    "helpers that the cases run": "corpus. parallel. open_bytes open_text "
    "write_atomically select_target domains_of few_shot_groups",
    "no job of their own: bases, results and errors": "*Mixin *Error "
    "SentenceTransformer NeuralEstimator Batch CorpusStream Key KeystrokeLog Markup "
    "WordLog Comparison Interval SpanScores Agreement FewShotScores ShiftReport "
    "Transfer BenchmarkTable Display",
    "predict and then a metric that has a case": "span_*_scorer strict_span_f1_scorer "
    "tagging_scorer token_accuracy_scorer",
    "the peer of other cases": "ReferenceCRF reference_features",
    "of a fixed size": "datasets. testing. explain skfort-explain",
    "a reader and a function that have cases": "skfort-signal",
    "matplotlib's work, on what the cases compute": "plot.",
}


class Figures(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    wait: float


def public_names():
    """Return the package of each public name and command."""
    packages = [found.name for found in iter_modules(skfort.__path__) if found.ispkg]
    names = {
        name: package
        for package in packages
        for name in getattr(import_module(f"skfort.{package}"), "__all__", ())
    }
    (commands,) = (a.choices for a in make_parser()._actions if a.dest == "command")
    return names | {f"skfort-{command}": "cli" for command in commands}


def matches(patterns, *names):
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def check_coverage(names):
    excused = " ".join(EXCUSED.values()).split()
    if missing := [
        name
        for name, package in names.items()
        if name not in CASES and not matches(excused, name, f"{package}.")
    ]:
        sys.exit(f"Give these a case, or a reason in EXCUSED: {', '.join(missing)}")


def memory(field):
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


@contextmanager
def alarm(handler, first, interval=0.0):
    """Have a real signal arrive after so many seconds."""
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, first, interval)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def seconds(run):
    cpu, wall = time.process_time(), time.perf_counter()
    result = run()  # noqa: F841 (freeing it is no part of the job)
    return time.process_time() - cpu, time.perf_counter() - wall


def best_seconds(run, first=None):
    times = [first or seconds(run)]
    spent = times[0][0]
    while spent < SECONDS:
        times.append(seconds(run))
        spent += times[-1][0]
    return min(times)


def measure(run):
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Or the job could live on freed memory.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, heard = memory("VmRSS"), [time.thread_time()]
    with alarm(lambda *_: heard.append(time.thread_time()), TICK, TICK):
        first = seconds(run)
    wait = max(b - a for a, b in pairwise([*heard, time.thread_time()]))
    added = max(0, memory("VmHWM") - before)
    return Figures(*best_seconds(run, first), added, wait)


def interrupt(run, wall):
    """Fail unless SIGINT, wherever it arrives, ends the job in KeyboardInterrupt."""

    def send(_, frame):
        sent.extend(traceback.format_stack(frame, limit=4))
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # Off in the background.
    for point in range(N_INTERRUPTS):
        sent = []
        try:
            with alarm(send, wall * (point + 0.5) / N_INTERRUPTS):
                run()
        except KeyboardInterrupt:
            continue
        if sent:
            raise AssertionError(f"Ctrl-C was lost at:\n{''.join(sent)}")
    run()  # Later jobs may need what it leaves.


def short(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def print_row(name, runs, ratios, peer):
    sizes, figures = list(runs), list(runs.values())
    rates = [one.cpu / size for size, one in runs.items()]
    cells = [
        [
            f"{size / 1000:.0f}K".replace("1000K", "1M") if size > 500 else f"{size}"
            for size in sizes
        ],
        [short(one.cpu) for one in figures],
        [f"{one.megabytes:.0f}" for one in figures],
        [short(later / earlier) for earlier, later in pairwise(rates)],
        [f"{max(one.wait for one in figures):.2f}"],
        [f"{figures[-1].wall / figures[-1].cpu:.1f}"],
        [peer.name] if peer else [],
        list(map(short, ratios)),
    ]
    print("", name, *(" / ".join(cell) for cell in cells), "", sep=" | ", flush=True)


def run_case(name, options):
    warnings.simplefilter("ignore")  # Small texts and peers warn of many things.
    jobs, sizes = CASES[name]
    texts = [treebanks()[0].first(size) for size in sizes if size <= options.up_to]
    flatten(texts[-1].X + texts[-1].y)  # A fork copies each page at its first use.
    for job in jobs(texts[0]):
        job.run()
        if job.peer:
            job.peer.run()
    runs, ratios, peers = defaultdict(dict), defaultdict(list), {}
    for size in sizes[: len(texts)]:
        text = texts.pop(0)
        for label, run, peer in jobs(text):
            ours = runs[label][text.n_tokens] = measure(run)
            peers[label] = peer and peer._replace(run=None)
            if options.interrupt:
                interrupt(run, ours.wall)
            elif peer and size <= peer.up_to:
                ratios[label].append(best_seconds(peer.run)[0] / ours.cpu)
    for label, figures in runs.items():
        print_row(f"{name} {label}".strip(), figures, ratios[label], peers[label])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="NAME")
    parser.add_argument("--up-to", type=int, default=FULL[-1], metavar="TOKENS")
    parser.add_argument("--interrupt", action="store_true")
    options, names = parser.parse_args(), public_names()
    check_coverage(names)
    for pattern in options.patterns:
        if not matches([pattern], *CASES, *(names[name] for name in CASES)):
            parser.error(f"no case matches {pattern!r}")
    treebanks()
    gc.freeze()
    print(
        "Networks and encoders stop short of 1M tokens. For keystrokes, a token is an "
        "event, and for density ratios and label shift a row of ten numbers.\n\n"
        " | job | tokens | CPU s | MB | growth | Ctrl-C s | wall | peer | times | ",
        flush=True,
    )
    failed = []
    for name in CASES:
        if matches(options.patterns, name, names[name]):
            process = get_context("fork").Process(target=run_case, args=(name, options))
            process.start()
            process.join()
            failed += [name] if process.exitcode else []
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

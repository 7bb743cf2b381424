"""``skfort benchmark``."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from skfort.benchmark import benchmark, benchmark_report
from skfort.cli._documents import all_have_spans, read_annotated
from skfort.cli._estimators import apply_settings, make_recognizer, make_tagger
from skfort.cli._inputs import identity, read_files
from skfort.cli._outputs import check_output, save_table, show

_N_FOLDS = 5


def run(args: Namespace) -> None:
    """Print the scores of each method and baseline on each held-out domain."""
    inputs = args.files + (args.target or [])
    if len(set(map(identity, inputs))) < len(inputs):
        raise ValueError("A file is named twice, so it would be tested on itself.")
    check_output(args.output, inputs, "table of scores")
    check_output(args.report, [*inputs, args.output], "report")
    is_raw = all_have_spans(args, args.files)
    make = make_recognizer if is_raw else make_tagger
    estimators = {name: make(name) for name in args.method or ("crf", "robust")}
    apply_settings(estimators.values(), args.set)
    baselines = args.baseline and {name: make(name) for name in args.baseline}
    X, y, cv = _read_splits(args, is_raw)
    options = {
        "cv": cv,
        "baselines": baselines,
        "metric": args.metric,
        "n_jobs": args.jobs,
    }
    if args.report:
        table = benchmark_report(args.report, estimators, X, y, **options)
    else:
        table = benchmark(estimators, X, y, **options)
    if args.output:
        save_table(args.output, table)
    show(f"{table!r}\n\n{table.summary().to_string()}")
    metric = {"f1": "span F1"}.get(str(table.attrs["metric"]), table.attrs["metric"])
    show(f"\nScores are {metric}. P-values refer to {table.attrs['against']}.")


def _read_splits(args: Namespace, is_raw: bool) -> tuple[list[Any], list[Any], Any]:
    """Return the whole corpus, and how to split it."""
    read: Any = read_annotated if is_raw else partial(read_files, tagged=True)
    X, y = read(args, args.files)
    if not args.target:
        if len({sentence.domain for sentence in X}) > 1:
            return X, y, None
        if len(X) < _N_FOLDS:
            unit = "document" if is_raw else "sentence"
            raise ValueError(f"{len(X)} {unit}(s) cannot make {_N_FOLDS} folds.")
        return X, y, _N_FOLDS
    if args.target_column is None:
        args.target_column = args.column
    held_out, tags = read(args, args.target, "target_")
    tests: dict[Any, list[int]] = {}
    for row, sentence in enumerate(held_out, len(X)):
        tests.setdefault(sentence.domain, []).append(row)
    splits = [(np.arange(len(X)), np.array(rows)) for rows in tests.values()]
    return X + held_out, y + tags, splits

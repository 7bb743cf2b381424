"""What ``train`` and ``evaluate`` do with several columns at once."""

from argparse import Namespace
from typing import Any

import pandas as pd

import skfort
from skfort.cli._inputs import check_tagged, identity, open_input, read_file
from skfort.cli._models import added_name, columns_of, places_among
from skfort.cli._outputs import save_table, show
from skfort.corpus import column_roles
from skfort.io import CorpusStream, find_column
from skfort.metrics import bootstrap_interval, comparable_columns

_SIDE_DATA = (
    *("target", "dictionary", "keystrokes", "parallel"),
    *("teacher", "gazetteer", "regex"),
)


def names_only_lemmas(args: Namespace) -> bool:
    """Tell whether the one column to learn needs edit scripts, as in a list."""
    has_side_data = any(map(vars(args).get, _SIDE_DATA))
    return column_roles([args.column]) == ["lemma"] and not has_side_data


def for_columns(args: Namespace, tagger: Any) -> Any:
    """Return a model that learns the columns in `args` with `tagger`."""
    for name in filter(vars(args).get, _SIDE_DATA):
        raise ValueError(
            f"--{name} cannot be combined with several columns. Train a model for each."
        )
    return skfort.MultiColumnTagger(args.column, tagger)


def evaluate_columns(args: Namespace, model: Any) -> None:
    """Print the score of each column, for a model or for files of predictions."""
    own, wanted = columns_of(model), args.column
    columns = (
        own if wanted is None else wanted if isinstance(wanted, list) else [wanted]
    )
    if columns is None or (model is not None and own is None):
        raise ValueError(
            "Several columns need a model that was trained on several, or as many "
            "columns of predictions. Name them in --column, as in upos,feats,lemma."
        )
    args.column, gold, predicted = columns, [], []
    for gold_path, path in zip(args.files, args.predicted or args.files, strict=True):
        corpus, X, y = read_file(args, gold_path, tagged=True)
        check_tagged(y, corpus)
        gold += y
        if own is None:
            predicted += _read_predicted(args, path, corpus, X, gold_path)
        else:
            places = places_among(args.column, own)
            predicted += [
                [[t[at] for at in places] for t in row] for row in model.predict(X)
            ]
    rows = [
        bootstrap_interval(true, found, metric=metric)
        for true, found, metric in comparable_columns(gold, predicted, args.column)
    ]
    table = pd.DataFrame(rows, pd.Index(args.column, name="column"))
    table.columns = ["score", "low", "high"]
    if args.output:
        save_table(args.output, table)
    show(table.rename_axis(None).to_string(float_format="{:.4f}".format))
    show(f"\nScores with their 95% intervals, on {len(gold):,} sentences")


def _read_predicted(
    args: Namespace, path: str, gold: CorpusStream, X: list[Any], gold_path: str
) -> list[Any]:
    if path == "-" and not args.predicted:
        raise ValueError("Standard input cannot be read twice. Save it to a file.")
    with open_input(
        args, path, "predicted_" if args.predicted else "", tagged=True
    ) as corpus:
        columns = args.predicted_column or _predicted_columns(args.column, corpus, gold)
        if not isinstance(columns, list) or len(columns) != len(args.column):
            raise ValueError(
                "--predicted-column takes one column for each of --column."
            )
        tokens, tags = corpus.read(columns)
    is_same = path != "-" and identity(path) == identity(gold_path)
    if is_same and set(corpus.tag_columns) & set(gold.tag_columns):
        raise ValueError(
            f"A column of {path} would be compared with itself. Tell the gold and the "
            "predicted ones apart with --column and --predicted-column."
        )
    if tokens != X:
        raise ValueError(
            f"{corpus.name} and {gold.name} differ in their words or sentences. Such "
            "files are scored one column at a time."
        )
    return list(tags)


def _predicted_columns(
    columns: list[Any], corpus: CorpusStream, gold: CorpusStream
) -> list[Any]:
    """Prefer added columns, since the gold ones may have been kept beside them."""
    names = [find_column(added_name(column), corpus.columns) for column in columns]
    if all(names):
        return names
    has_added = len(corpus.columns) >= len(gold.columns) + len(columns)
    return list(corpus.columns[-len(columns) :] if has_added else gold.tag_columns)

"""``skfort evaluate``."""

from argparse import Namespace
from typing import Any, NamedTuple

from skfort.cli._columns import evaluate_columns
from skfort.cli._documents import as_document
from skfort.cli._inputs import (
    check_tagged,
    has_spans,
    identity,
    open_input,
    read_file,
    read_span_file,
    tag_column,
)
from skfort.cli._models import columns_of, finds_entities, load_tagger
from skfort.cli._outputs import check_output, save_table, show
from skfort.corpus import Labels, flatten, split_tag
from skfort.io import ADDED_COLUMN, CorpusStream, find_column, split_documents
from skfort.metrics import (
    align_predictions,
    bootstrap_interval,
    choose_metric,
    entity_f1,
    measure_texts,
    tagging_report,
)
from skfort.taggers import scored_against, scored_in_other_units


class _Labelled(NamedTuple):
    """Sentences with their tags, or documents with their spans."""

    name: str
    X: list[Any]
    y: list[Any]
    corpus: CorpusStream | None = None

    @property
    def is_raw(self) -> bool:
        return bool(self.X) and isinstance(self.X[0], str)


def run(args: Namespace) -> None:
    """Print the scores of each tag or span type, and of them all."""
    model = _model(args)
    if columns_of(model) or list in map(type, (args.column, args.predicted_column)):
        evaluate_columns(args, model)
        return
    pairs = _read_pairs(args, model)
    gold, predicted = (flatten(pair[side].y for pair in pairs) for side in (0, 1))
    is_raw = [side.is_raw for side in flatten(pairs)]
    if (corpus := pairs[-1][0].corpus) and not any(is_raw):
        check_tagged(gold, corpus)
        _check_same_kind(gold, predicted)
        metric = choose_metric(args.metric, *map(Labels.from_tags, (gold, predicted)))
    elif args.metric == "accuracy":
        raise ValueError("Spans in raw text have no accuracy. Leave out --metric.")
    else:
        metric = "f1"
    name: str = "span F1" if metric == "f1" else metric
    mode = "conlleval" if all(is_raw) else args.mode
    options: dict[str, Any] = {"metric": metric, "mode": mode}
    if len(set(is_raw)) > 1 or any(ours.X != theirs.X for ours, theirs in pairs):
        gold, predicted = _align(pairs, options)
        options = {"metric": "f1", "mode": "conlleval"}
        name = name.replace("accuracy", "tag F1")
    table = tagging_report(gold, predicted, **options)
    verdict = f"{name} {table['f1'].iloc[-2]:.4f}"
    if options["mode"] != "strict":  # Intervals count tags' spans as conlleval does.
        _, low, high = bootstrap_interval(gold, predicted, metric=options["metric"])
        verdict += f" (95% interval {low:.4f} to {high:.4f})"
    if args.output:
        save_table(args.output, table)
    show(table.rename_axis(None).to_string(float_format="{:.4f}".format))
    units = {"documents" if ours.is_raw else "sentences" for ours, _ in pairs}
    show(f"\n{verdict} on {len(gold):,} {' and '.join(sorted(units))}")
    if name == "tag F1":
        words = ([[(*w[:2], "word") for w in r] for r in y] for y in (gold, predicted))
        show(f"The files are split differently. Word F1 is {entity_f1(*words):.4f}.")


def _model(args: Namespace) -> Any:
    """Check the options, and return the model unless files hold the predictions."""
    from_files = bool(args.predicted) or args.predicted_column is not None
    if from_files == bool(args.model):
        raise ValueError("Give either --model, or --predicted or --predicted-column.")
    if len(paths := args.predicted or args.files) != len(args.files):
        raise ValueError("--predicted takes one file for each gold file.")
    check_output(args.output, [args.model, *args.files, *paths], "table of scores")
    return None if from_files else load_tagger(args)


def _read_pairs(args: Namespace, model: Any) -> list[tuple[_Labelled, _Labelled]]:
    """Return each gold file with the predictions for it."""
    pairs = []
    for gold_path, path in zip(args.files, args.predicted or args.files, strict=True):
        if has_spans(args, gold_path):
            gold = _Labelled(gold_path, *read_span_file(args, gold_path))
        else:
            corpus, X, y = read_file(args, gold_path, tagged=True)
            gold = _Labelled(corpus.name, X, y, corpus)
        if model is None:
            is_same = path != "-" and identity(path) == identity(gold_path)
            pairs.append((gold, _read_predicted(args, path, gold, is_same)))
        else:
            pairs.append((gold, _predict(model, args.model, gold)))
    return pairs


def _predict(model: Any, name: str, gold: _Labelled) -> _Labelled:
    """Run a model on the gold text, in the form that the model takes."""
    if finds_entities(model) == gold.is_raw:
        with scored_against(gold.y):
            return _Labelled(name, gold.X, list(model.predict(gold.X)))
    X: list[Any] = (
        flatten(split_documents(gold.X)) if gold.is_raw else [*map(as_document, gold.X)]
    )
    with scored_against(gold.y), scored_in_other_units():
        return _Labelled(name, X, list(model.predict(X)))


def _align(
    pairs: list[tuple[_Labelled, _Labelled]], options: dict[str, Any]
) -> tuple[list[Any], list[Any]]:
    """Return both sides as spans in the gold sentences or documents."""
    all_true, all_found = [], []
    for gold, predicted in pairs:
        measure_texts(gold.X, predicted.X, (gold.name, predicted.name))
        try:
            true, found = align_predictions(
                gold.y, predicted.y, X_true=gold.X, X_pred=predicted.X, **options
            )
        except ValueError as error:
            error.add_note(f"The gold labels are in {gold.name}, and the predictions")
            error.add_note(f"come from {predicted.name}.")
            raise
        all_true += true
        all_found += found
    return all_true, all_found


def _read_predicted(
    args: Namespace, path: str, gold: _Labelled, is_same: bool
) -> _Labelled:
    """Read the predictions for the text of `gold`."""
    if path == "-" and not args.predicted:
        raise ValueError("Standard input cannot be read twice. Save it to a file.")
    if is_same and gold.is_raw:
        raise ValueError(
            f"The spans of {path} would be compared with themselves. Give a file of "
            "predictions to --predicted."
        )
    prefix = "predicted_" if args.predicted else ""
    if has_spans(args, path, prefix):
        found = _Labelled(path, *read_span_file(args, path, prefix))
        return _in_gold_order(found, gold)
    with open_input(args, path, prefix, tagged=True) as corpus:
        column = args.predicted_column
        if column is None:
            column = _predicted_column(corpus, gold.corpus)
        tokens, tags = corpus.read(column)
    if not tokens:
        raise ValueError(f"{corpus.name} holds no sentence.")
    if is_same and gold.corpus and corpus.tag_column == gold.corpus.tag_column:
        raise ValueError(
            f"Both the gold and the predicted tags would be column "
            f"{corpus.tag_column!r} of {path}. Tell them apart with --column and "
            "--predicted-column."
        )
    return _Labelled(corpus.name, tokens, tags)


def _in_gold_order(predicted: _Labelled, gold: _Labelled) -> _Labelled:
    """Pair documents by their text, if all are there. Tools reorder and reject some."""
    if not gold.is_raw:
        return predicted
    waiting: dict[str, list[Any]] = {}
    for document, spans in zip(predicted.X[::-1], predicted.y[::-1], strict=True):
        waiting.setdefault(document, []).append(spans)
    y = [waiting[document].pop() for document in gold.X if waiting.get(document)]
    return predicted._replace(X=gold.X, y=y) if len(y) == len(gold.X) else predicted


def _predicted_column(corpus: CorpusStream, gold: CorpusStream | None) -> Any:
    """Prefer an added column, since the gold one may have been kept beside it."""
    if (added := find_column(ADDED_COLUMN, corpus.columns)) is not None:
        return added
    if (
        not gold
        or corpus.format != gold.format
        or len(corpus.columns) < len(gold.columns)
    ):
        return tag_column(None)
    if len(corpus.columns) > len(gold.columns):
        return corpus.columns[-1]
    return gold.tag_column


def _check_same_kind(gold: list[Any], predicted: list[Any]) -> None:
    """Refuse to score parts of speech against chunks, or an empty column."""
    known, guessed = (
        dict.fromkeys(t for t in flatten(rows) if isinstance(t, str | int))
        for rows in (gold, predicted)
    )
    kinds = [
        {"span" if split_tag(str(tag)) else tag for tag in tags}
        for tags in (known, guessed)
    ]
    if known and kinds[0].isdisjoint(kinds[1]):
        raise ValueError(
            f"The gold tags, such as {list(known)[:3]}, share nothing with those "
            f"predicted, such as {list(guessed)[:3]}. Choose gold tags with --column."
        )

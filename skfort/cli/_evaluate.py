"""``skfort evaluate``."""

from argparse import Namespace
from typing import Any

from skfort.cli._inputs import check_tagged, identity, open_input, read_file, tag_column
from skfort.cli._models import load_tagger
from skfort.cli._outputs import check_output, save_table, show
from skfort.corpus import Labels, Sentence, flatten, split_tag
from skfort.io import ADDED_COLUMN, CorpusStream, find_column
from skfort.metrics import bootstrap_interval, choose_metric, tagging_report
from skfort.taggers import scored_against


def run(args: Namespace) -> None:
    """Print the scores of each tag or span type, and of them all."""
    from_files = bool(args.predicted) or args.predicted_column is not None
    if from_files == bool(args.model):
        raise ValueError("Give either --model, or --predicted or --predicted-column.")
    if len(paths := args.predicted or args.files) != len(args.files):
        raise ValueError("--predicted takes one file for each gold file.")
    check_output(args.output, [args.model, *args.files, *paths], "table of scores")
    tagger: Any = None if from_files else load_tagger(args)
    gold, predicted = [], []
    for gold_path, path in zip(args.files, paths, strict=True):
        corpus, X, y = read_file(args, gold_path, tagged=True)
        gold += y
        if from_files:
            is_same = path != "-" and identity(path) == identity(gold_path)
            predicted += _read_predicted(args, path, corpus, X, is_same)
        else:
            with scored_against(y):
                predicted += list(tagger.predict(X))
    check_tagged(gold, corpus)
    _check_same_kind(gold, predicted)
    metric = choose_metric(args.metric, *map(Labels.from_tags, (gold, predicted)))
    table = tagging_report(gold, predicted, metric=metric, mode=args.mode)
    name = "span F1" if metric == "f1" else metric
    verdict = f"{name} {table['f1'].iloc[-2]:.4f}"
    if args.mode != "strict":  # Intervals count spans as conlleval does.
        _, low, high = bootstrap_interval(gold, predicted, metric=metric)
        verdict += f" (95% interval {low:.4f} to {high:.4f})"
    if args.output:
        save_table(args.output, table)
    show(table.rename_axis(None).to_string(float_format="{:.4f}".format))
    show(f"\n{verdict} on {len(gold):,} sentences")


def _read_predicted(
    args: Namespace, path: str, gold: CorpusStream, X: list[Sentence], is_same: bool
) -> Any:
    """Read the predicted tags of the gold sentences `X`."""
    if path == "-" and not args.predicted:
        raise ValueError("Standard input cannot be read twice. Save it to a file.")
    prefix = "predicted_" if args.predicted else ""
    with open_input(args, path, prefix, tagged=True) as corpus:
        column = args.predicted_column
        if column is None:
            column = _predicted_column(corpus, gold)
        tokens, tags = corpus.read(column)
    if is_same and corpus.tag_column == gold.tag_column:
        raise ValueError(
            f"Both the gold and the predicted tags would be column {gold.tag_column!r} "
            f"of {path}. Tell them apart with --column and --predicted-column."
        )
    if tokens != X:
        pairs = enumerate(zip([*tokens, []], [*X, []], strict=False), 1)
        number, (ours, theirs) = next(p for p in pairs if p[1][0] != p[1][1])
        raise ValueError(
            f"Sentence {number} is {' '.join(ours)!r:.80} in {corpus.name}, but "
            f"{' '.join(theirs)!r:.80} in {gold.name}. Both must have the same tokens."
        )
    return tags


def _predicted_column(corpus: CorpusStream, gold: CorpusStream) -> Any:
    """Prefer an added column, since the gold one may have been kept beside it."""
    if (added := find_column(ADDED_COLUMN, corpus.columns)) is not None:
        return added
    if corpus.format != gold.format or len(corpus.columns) < len(gold.columns):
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

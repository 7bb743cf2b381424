"""``skfort signal``."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

from skfort.cli._inputs import open_input, read_logs, tag_column
from skfort.cli._models import load_model, load_single_tagger
from skfort.cli._outputs import show
from skfort.inspection import signal_report
from skfort.signals import KeystrokeReplay


def run(args: Namespace) -> None:
    """Print how much each signal tells about the tags, beyond what the text does."""
    tagger = load_single_tagger(args) if args.model else None
    if args.tags_from:
        X = KeystrokeReplay().transform(read_logs(args, args.files))
        y, names = load_model(args.tags_from, args.trust).predict(X), args.signal
    elif args.signal and not isinstance(args.column, list):
        X, y = _with_signals(args)
        names = args.signal
    else:
        raise ValueError(
            "Give --signal the columns of a tagged file that hold signals, and "
            "--column that of its tags. For keystroke logs, give --tags-from a model "
            "to tag them."
        )
    table = signal_report(X, y, names and [*map(str, names)], tagger=tagger)
    show(table.rename_axis(None).to_string(float_format="{:.4f}".format))
    show("\nFigures are bits a token.")
    for name, row in table.iterrows():
        saved = f"removes {row['share']:.1%} of the doubt that the text leaves"
        show(f"{name} {saved if row['low'] > 0 else 'does not beat its control'}.")


def _with_signals(args: Namespace) -> tuple[list[Any], list[Any]]:
    X, y = [], []
    for path in args.files:
        with open_input(args, path, tagged=True) as corpus:
            sentences, rows = corpus.read([tag_column(args.column), *args.signal])
        if corpus.tag_column in corpus.tag_columns[1:]:
            raise ValueError(f"The tags of {path} would be a signal too. Set --column.")
        for sentence, row in zip(sentences, rows, strict=True):
            for at, name in enumerate(args.signal, 1):
                sentence.extras[str(name)] = [_number(token[at]) for token in row]
        X += sentences
        y += [[token[0] for token in row] for row in rows]
    return X, y


def _number(cell: Any) -> Any:
    with suppress(TypeError, ValueError):
        return float(cell)
    return cell

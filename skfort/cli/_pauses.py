"""``skfort pauses``."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from skfort import io
from skfort.cli._estimators import apply_settings
from skfort.cli._inputs import read_logs
from skfort.cli._outputs import check_output, check_plot, output_format, save_plot, show
from skfort.corpus import Sentence
from skfort.plot import plot_pause_distribution
from skfort.signals import KeystrokeReplay, PauseLabeler, TimedWords


def run(args: Namespace) -> None:
    """Replay the logs, and write each word with its pause and its label."""
    path = None if args.output == "-" else args.output
    check_output(path, args.files, "list of pauses")
    check_plot(args.plot, [*args.files, path])
    if (format := output_format(args)) == "csv":
        raise ValueError(f"The words are written with tabs. Name {path} .tsv instead.")
    if io.suffix_of(path or "") == ".conllu":
        raise ValueError(f"Pauses need columns of their own. Name {path} .conllup.")
    labeler = PauseLabeler()
    apply_settings([labeler], args.set)
    X = labeler.fit_transform(KeystrokeReplay().transform(read_logs(args, args.files)))
    if args.plot:
        save_plot(args.plot, plot_pause_distribution(X))
    if path:
        _write(path, X, format)
    if args.summary:
        show(_summary(X).to_string(float_format="{:.0f}".format))
    elif not path:
        with TemporaryDirectory() as folder:
            _write(Path(folder, "words"), X, format)
            with io.open_text(Path(folder, "words")) as file:
                shutil.copyfileobj(file, sys.stdout)


def _write(path: Any, X: list[Sentence], format: str | None) -> None:
    labels = [sentence.extras["label"] for sentence in X]
    # Columns hold text, and JSON numbers.
    spell: Any = round if format == "jsonl" else "{:.0f}".format
    words = [
        sentence.replace(
            extras={"pause": [None if p is None else spell(p) for p in pauses]}
        )
        for sentence, pauses in ((s, s.extras["pause"]) for s in X)
    ]
    if format == "conllu":
        io.write_conllu(path, words, labels, "label")
    else:
        (io.write_jsonl if format == "jsonl" else io.write_conll)(path, words, labels)


def _summary(X: list[Sentence]) -> pd.DataFrame:
    words = TimedWords.gather(X, "pause", "typist")
    typists = pd.Index(words.people, name="typist")[words.person]
    table = pd.Series(words.time).groupby(typists, sort=False).describe()
    names = {"count": "timed words", "25%": "25%, ms", "50%": "median", "75%": "75%"}
    return table[list(names)].rename(columns=names)

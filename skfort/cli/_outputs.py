"""What the subcommands write and print."""

import io
import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from skfort._utils import require
from skfort.cli._inputs import identity
from skfort.cli._options import OUTPUT_FORMATS
from skfort.io import (
    Batch,
    FormatError,
    TagWriter,
    format_of,
    open_corpus,
    open_text,
    suffix_of,
    write_atomically,
)

_PLOT_FORMATS = ("png", "svg", "pdf")
# How the files that the subcommands write begin.
_FILE_STARTS = {
    "table of scores": r".*,(?:precision,recall|score)\b",
    "table of errors": r"sentence,start,end,kind,[a-z_,]*,predicted_text\n",
    "list of doubts": r"sentence,start,end,text,present,suggested,score\n",
    "page of tags": r"(?s:.*)<title>skfort<",
    "report": r"(?s:.*)<title>skfort benchmark<",
    "file of entities": r'\s*(?:\[\s*)*\{\s*"|\s*(?:\[\s*)+(?:"|\]\s*$)',
    "list of pauses": r'# global.columns = .*PAUSE|\{"tokens".*"pause":',
}
_N_CHARACTERS_CHECKED = 2**16
_N_SENTENCES_CHECKED = 100
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


class _DryRun(Exception):
    """Leaves `write_atomically` before it replaces anything."""


def check_output(
    path: str | None, kept: Iterable[str | None], kind: str | None = None
) -> None:
    """Refuse, before any long work, a path that is unwritable or must stay as it is.

    A file must stay if it is among `kept`, or is of another `kind` than the output.
    This protects a corpus when the output's name is forgotten, as in ``-o *.conll``.
    """
    if path is None:
        return
    if path in ("", "-"):
        raise ValueError(f"This output needs the name of a file, not {path!r}.")
    if identity(path) in map(identity, filter(None, kept)):
        raise ValueError(f"{path} would be overwritten. Choose another name to write.")
    target = Path(path).expanduser()
    if kind and target.is_file() and target.stat().st_size and not _is_a(kind, path):
        raise ValueError(
            f"{path} would be overwritten, and it is not a {kind}. Choose another name "
            "to write, or delete the file first."
        )
    try:
        with suppress(_DryRun), write_atomically(path):
            raise _DryRun
    except OSError as error:
        if error.filename:  # It names the temporary file.
            error.filename = path
        raise


def start_of(path: str) -> str:
    """Return enough of a file to tell what kind it is."""
    with open_text(path) as file:
        return file.read(_N_CHARACTERS_CHECKED)


def _is_a(kind: str, path: str) -> bool:
    try:
        start = start_of(path)
    except FormatError:
        return False
    if kind in _FILE_STARTS:
        return not start or bool(re.match(_FILE_STARTS[kind], start))
    # A tagged file is whatever `tag` would write back whole.
    try:
        with open_corpus(path) as corpus:
            return TagWriter.keeps(corpus.format) or len(start.split()) < 2
    except FormatError:  # A few short lines may be columns or text.
        with suppress(FormatError), open_corpus(path, "conll") as corpus:
            return len(corpus.columns) > 1
        return False


def may_be_meant_as_input(args: Namespace) -> bool:
    """Tell whether an existing file follows -o and no FILE precedes it."""
    order = [name for name in args.given if name in ("output", "files")]
    if not args.output or order[0] != "output":
        return False
    is_input = identity(args.output) in map(identity, args.files)
    return not is_input and Path(args.output).expanduser().exists()


def check_rerun(args: Namespace, first: Batch | None) -> None:
    """Refuse to replace a corpus that did not come from tagging the same input.

    `first` is the input's first batch, if it has one.
    """
    if first and args.files == ["-"] and not sys.stdin.isatty():
        return  # Whoever pipes a text in has not mistaken the output for the input.
    format: Any = format_of(args.output) or output_format(args)
    if first and TagWriter.keeps(first.stream.format):
        format = first.stream.format
    with (
        suppress(FormatError),
        open_corpus(
            args.output, format, tagged=True, token_column=args.token_column
        ) as old,
    ):
        sentences = (sentence for batch in old.batches() for sentence in batch.X)
        old_sentences = {*map(tuple, islice(sentences, _N_SENTENCES_CHECKED))}
        if not old_sentences:
            return
        if first:
            new_sentences = {*map(tuple, first.X[:_N_SENTENCES_CHECKED])}
            # The input may have been corrected since.
            is_same_text = 2 * len(new_sentences & old_sentences) >= min(
                len(new_sentences), len(old_sentences)
            )
            adds_column = args.column is None and old.format != "conllu"
            is_wider = len(old.columns) > len(first.stream.columns)
            if is_same_text and (is_wider or not adds_column):
                return
    raise ValueError(
        f"{args.output} would be overwritten, and it is not a tagged copy of this "
        "input. Choose another name to write or, to replace it, put -o after the input."
    )


def output_name(path: str | None) -> str:
    """Return the output's name. Only some systems reveal that of a redirection."""
    with suppress(OSError):
        return path or str(Path("/dev/fd", str(sys.stdout.fileno())).resolve())
    return ""


def open_output(path: str | None) -> AbstractContextManager[TextIO]:
    """Open a file that is replaced in one step, or else standard output."""
    return nullcontext(sys.stdout) if path in (None, "-") else write_atomically(path)


def output_format(args: Namespace) -> Any:
    """Return the format that the options or the output's name ask for, if any."""
    named = format_of(args.output or "")
    format = args.output_format or (named if named in OUTPUT_FORMATS else None)
    if named in OUTPUT_FORMATS[1:] and format != named:
        raise ValueError(
            f"{args.output} is the wrong name for --output-format {format}."
        )
    is_csv = format == "conll" and suffix_of(args.output or "") == ".csv"
    return "csv" if is_csv else format


def check_plot(path: str | None, kept: Iterable[str | None]) -> None:
    """Refuse, before any long work, a picture that could not be saved."""
    if path is None:
        return
    if Path(path).suffix[1:].lower() not in _PLOT_FORMATS:
        raise ValueError("--plot takes a name that ends in .png, .svg or .pdf.")
    require("matplotlib", "plot").use("agg")
    check_output(path, kept)


def save_plot(path: str, ax: Any) -> None:
    """Save and close the figure of some axes."""
    picture = io.BytesIO()
    ax.figure.savefig(picture, format=Path(path).suffix[1:].lower(), dpi=150)
    require("matplotlib.pyplot", "plot").close(ax.figure)
    with write_atomically(path) as file:
        file.buffer.write(picture.getvalue())


def save_table(path: str, table: Any) -> None:
    """Write a DataFrame as CSV in which a spreadsheet finds no formula."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    with write_atomically(path) as file:
        table.reset_index().map(as_text).to_csv(file, index=False, lineterminator="\n")


def show(text: object) -> None:
    """Print a table, without the control codes that a tag or a name may hold."""
    print(re.sub(r"[\0-\t\v-\x1f\x7f-\x9f]", "\ufffd", str(text)))


def counter(to_file: bool, unit: str) -> Any:
    """Return a progress counter, which shows only where it garbles no output."""
    hidden = not sys.stderr.isatty() or (sys.stdout.isatty() and not to_file)
    return tqdm(unit=f" {unit}", unit_scale=True, leave=False, delay=1, disable=hidden)


def tell_to_type(path: str) -> None:
    """Say why the command waits, if it is about to read from a terminal."""
    if path == "-" and sys.stdin.isatty():
        tell("Type the text to tag, and end it with Ctrl-D.")


def tell(message: str) -> None:
    """Print a progress message, if standard error is a terminal."""
    if sys.stderr.isatty():
        print(message, file=sys.stderr)

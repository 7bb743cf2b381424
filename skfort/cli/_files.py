"""What the subcommands read and write."""

import io
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TextIO

from skfort.cli._parser import OUTPUT_FORMATS
from skfort.corpus import Sentence, require
from skfort.io import (
    CorpusStream,
    format_of,
    open_corpus,
    read_keystrokes,
    suffix_of,
    write_atomically,
)

_PICTURES = ("png", "svg", "pdf")
_MADE = (*OUTPUT_FORMATS, *_PICTURES, "skops")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def split_pair(text: str, option: str) -> tuple[str, str]:
    """Return both sides of ``name=value``."""
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{option} takes NAME=VALUE, but was given {text!r}.")
    return name.strip(), value


@contextmanager
def open_input(
    args: Namespace, path: str, prefix: str = "", *, tagged: bool
) -> Iterator[CorpusStream]:
    """Open a file by the options whose names start with `prefix`."""
    try:
        with open_corpus(
            sys.stdin.buffer if path == "-" else path,
            getattr(args, f"{prefix}format"),
            tagged=tagged,
            token_column=getattr(args, f"{prefix}token_column"),
            domain=getattr(args, "domain", None),
            language=args.language,
            task=args.task,
            encoding=args.encoding,
        ) as corpus:
            yield corpus
    except ValueError as error:
        if prefix:  # The advice must name this file's options.
            own = re.sub(r"\b(?=(?:token_)?column=|format=)", prefix, str(error))
            own = re.sub(r"\bread_(?=conll|jsonl)", f"--{prefix[:-1]}-format ", own)
            raise ValueError(own) from error
        raise


def read_files(
    args: Namespace, paths: list[str], prefix: str = "", *, tagged: bool
) -> tuple[list[Sentence], Any]:
    """Read and join files. Untagged, `y` is None unless a column is named.

    A sentence with no domain of its own gets its file's name as one.
    """
    column = getattr(args, f"{prefix}column")
    tagged = tagged or column is not None
    X: list[Sentence] = []
    y: list[Any] = []
    for path in paths:
        with open_input(args, path, prefix, tagged=tagged) as corpus:
            sentences, tags = corpus.read(tag_column(column) if tagged else None)
        if not sentences:
            raise ValueError(f"{corpus.name} holds no sentence.")
        domain = file_domain(args, path)
        for sentence in sentences:
            sentence.domain = sentence.domain or domain
        X += sentences
        y += tags or []
    if tagged:
        check_tagged(y, corpus)
    return X, y if tagged else None


def check_tagged(y: list[Any], corpus: CorpusStream) -> None:
    """Refuse a column in which every tag is unknown."""
    if all(tag is None for tags in y for tag in tags):
        raise ValueError(
            f"Column {corpus.tag_column!r} of {corpus.name} holds no tag. The columns "
            f"are {list(corpus.columns)}."
        )


def tag_column(column: int | str | None) -> int | str:
    """Return the chosen column, or the one that stands for a format's default."""
    return -1 if column is None else column


def file_domain(args: Namespace, path: str) -> str:
    """Return a file's name without folders and suffixes, unless another shares it."""
    others = {*args.files, *(args.target or ())} - {path}
    return path if _stem(path) in map(_stem, others) else _stem(path)


def _stem(path: str) -> str:
    return Path(path.removesuffix(".gz")).stem


def read_logs(args: Namespace, paths: list[str]) -> list[Any]:
    """Read keystroke logs."""
    return read_keystrokes(
        list(map(Path, paths)),
        columns=dict(split_pair(pair, "--log-column") for pair in args.log_column),
        time_unit=args.time_unit,
        window=args.window,
        encoding=args.encoding or "utf-8",
    )


class _Rehearsal(Exception):
    """Leaves `write_atomically` before it replaces anything."""


def check_output(path: str | None, kept: Iterable[str | None]) -> None:
    """Refuse, before any long work, a path that is unwritable or among `kept`."""
    if path is None:
        return
    if path in ("", "-"):
        raise ValueError(f"This output needs the name of a file, not {path!r}.")
    target = Path(path).expanduser().resolve()
    inputs = {Path(other).expanduser().resolve() for other in kept if other}
    # A folder of logs or pages may also hold the output of an earlier run.
    is_made = suffix_of(path)[1:] in _MADE
    is_inside = target.exists() and not inputs.isdisjoint(target.parents)
    if target in inputs or (is_inside and not is_made):
        raise ValueError(f"{path} would be overwritten. Choose another name to write.")
    try:
        with suppress(_Rehearsal), write_atomically(path):
            raise _Rehearsal
    except OSError as error:
        if error.filename:  # It names the draft.
            error.filename = path
        raise


def open_output(path: str | None) -> AbstractContextManager[TextIO]:
    """Open a file that is replaced in one step, or else standard output."""
    return nullcontext(sys.stdout) if path in (None, "-") else write_atomically(path)


def output_format(args: Namespace) -> str | None:
    """Return the format that the options or the output's name ask for, if any."""
    named = format_of(args.output or "")
    format = args.output_format or (named if named in OUTPUT_FORMATS else None)
    is_csv = format == "conll" and suffix_of(args.output or "") == ".csv"
    return "csv" if is_csv else format


def check_plot(path: str | None, kept: Iterable[str | None]) -> None:
    """Refuse, before any long work, a picture that could not be saved."""
    if path is None:
        return
    if Path(path).suffix[1:].lower() not in _PICTURES:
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


def tell(message: str) -> None:
    """Say what is going on, if a person is watching."""
    if sys.stderr.isatty():
        print(message, file=sys.stderr)

"""What the subcommands write and print."""

import io
import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, TextIO

from skfort.cli._parser import OUTPUT_FORMATS
from skfort.corpus import require
from skfort.io import (
    format_of,
    suffix_of,
    write_atomically,
)

_PICTURES = ("png", "svg", "pdf")
_MADE = (*OUTPUT_FORMATS, *_PICTURES, "skops")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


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

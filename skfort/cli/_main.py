"""Running a subcommand, and ending well however it goes."""

import gc
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from threading import Timer
from typing import Any, NoReturn

from skfort.cli._parser import make_parser

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_KEYWORD = re.compile(
    r"\b((?:target_|predicted_|output_)?(?:(?:token_)?column|format)"
    r"|encoding|time_unit|window(?!=\d))=(?:'([\w-]+)')?"
)
_FUNCTION = re.compile(r"\b(read|write)_(conllu?|jsonl)\b")
# The library's advice, and what it comes to on a command line.
_ADVICE = {
    r"Pass \w*column=None for untagged text, or c": "C",
    r"\bcolumns=\{'(\w+)': '(\w+)'[^}]*\}": r"--log-column \1=\2",
    r"Sentence\(tokens, (task|language)=\.\.\.\)": r"--\1 NAME",
    r"Call fit\(X, y, (target|keystrokes)=\S+\)": r"Add --\1 FILE",
    r"^n_jobs\b": "--jobs",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, and return its exit status.

    Examples
    --------
    >>> main(["--version"])
    skfort ...
    0
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    try:
        args = make_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
            import_module(f"skfort.cli._{args.command}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except Exception as error:
        if args.traceback:
            raise
        print(f"skfort: error: {_describe(error)}", file=sys.stderr)
        return 1
    return 0


def run() -> NoReturn:
    """Run the command as a whole process."""
    # Unwinding removes the draft of an output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.unraisablehook = _interrupt_again
    # Imports make many objects that stay, so searching them for cycles is waste.
    gc.set_threshold(1_000_000)
    status = main()
    try:
        sys.stdout.flush()
    except OSError:  # Python's own last flush would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)


def _interrupt_again(lost: Any) -> None:
    """Repeat a signal that fell into a callback, as numba's are, which drops errors."""
    numbers = {KeyboardInterrupt: signal.SIGINT, SystemExit: signal.SIGTERM}
    if lost.exc_type in numbers:
        Timer(0.02, signal.raise_signal, [numbers[lost.exc_type]]).start()
    else:
        sys.__unraisablehook__(lost)


def _show_warning(shown: set[str], message: Any, *_: Any, **__: Any) -> None:
    if (line := _one_line(str(message))) not in shown:
        shown.add(line)
        print(f"skfort: warning: {line}", file=sys.stderr)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    elif isinstance(error, ValueError | TypeError | OSError | ImportError):
        message = str(error)
    else:
        message = f"{type(error).__name__}: {error} (--traceback shows where)"
    return _one_line(" ".join([message, *getattr(error, "__notes__", ())]))


def _one_line(message: str) -> str:
    """Return a message of the library on one line, in the command's own terms."""
    for advice, option in _ADVICE.items():
        message = re.sub(advice, option, message)
    message = _KEYWORD.sub(_as_option, message)
    message = _FUNCTION.sub(
        lambda call: f"--{'output-' * (call[1] == 'write')}format {call[2]}", message
    )
    message = re.sub(r"\s*\n\s*", " ", message.strip())
    # A token could otherwise send its control codes to the terminal.
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)


def _as_option(keyword: re.Match[str]) -> str:
    name = keyword[1].replace("_", "-")
    follows = keyword.string[keyword.end() :][:1]
    gap = " " * bool(keyword[2] or follows.isalnum() or follows in ("[", "{", "'"))
    return f"--{name}{gap}{keyword[2] or ''}"

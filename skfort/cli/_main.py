"""Running a subcommand, and exiting cleanly after an error, a signal or success."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from threading import Timer
from typing import Any, NoReturn

from skfort.cli._deferring import defer_unused_imports
from skfort.cli._parser import make_parser

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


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
    warn_once = cache(lambda line: print(f"skfort: warning: {line}", file=sys.stderr))
    try:
        from skfort.cli._messages import describe  # Slow, and --help does without.

        with warnings.catch_warnings():
            warnings.showwarning = lambda found, *_: warn_once(describe(found, args))
            import_module(f"skfort.cli._{args.command}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except Exception as error:
        if args.traceback:
            raise
        print(f"skfort: error: {describe(error, args)}", file=sys.stderr)
        return 1
    return 0


def run() -> NoReturn:
    """Run the command as a whole process."""
    # Exiting by an exception removes a half-written output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.unraisablehook = _interrupt_again
    # Imports create many lasting objects, so searching them for cycles wastes time.
    gc.set_threshold(1_000_000)
    if sys.argv[1:2] == ["tag"]:
        defer_unused_imports()
    status = main()
    try:
        sys.stdout.flush()
    except OSError:  # Python's own last flush would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)


def _interrupt_again(lost: Any) -> None:
    """Raise a signal again if a C callback, such as numba's, swallowed it."""
    numbers = {KeyboardInterrupt: signal.SIGINT, SystemExit: signal.SIGTERM}
    if lost.exc_type in numbers:
        Timer(0.02, signal.raise_signal, [numbers[lost.exc_type]]).start()
    else:
        sys.__unraisablehook__(lost)

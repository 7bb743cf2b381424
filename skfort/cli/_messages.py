"""Errors and warnings as single lines, which name options as flags."""

import re
import shlex
from argparse import Namespace
from functools import partial

from skfort._utils import InputError, Option

# Anything else is a bug, whose message alone may mean nothing to the user.
_EXPECTED = (ValueError, TypeError, OSError, ImportError, Warning, str)


def describe(problem: Exception | str, args: Namespace) -> str:
    """Return an error or a warning as one line for the terminal."""
    if isinstance(problem, InputError):
        message = problem.worded(partial(_as_flag, args))
    elif isinstance(problem, OSError) and problem.filename:
        message = f"{problem.filename}: {problem.strerror}."
    elif isinstance(problem, _EXPECTED):
        message = str(problem)
    else:
        message = f"{type(problem).__name__}: {problem} (--traceback shows where)"
    message = " ".join([message, *getattr(problem, "__notes__", ())])
    message = re.sub(r"\s*\n\s*", " ", message.strip())
    # A token could otherwise send its control codes to the terminal.
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)


def _as_flag(args: Namespace, option: Option) -> str:
    """Write an option as a flag, if the subcommand has one for it."""
    name, value = option.name, option.value
    if name == "columns" and isinstance(value, dict):
        role, column = next(iter(value.items()))
        name, value = "log_column", f"{role}={column or ''}"
    if name not in args:
        return str(option)
    flag = f"--{name.replace('_', '-')}"
    return flag if value is None else f"{flag} {shlex.quote(str(value))}"

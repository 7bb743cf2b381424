"""Errors that carry their remedy as data, so that each interface can word it."""

from collections.abc import Callable
from typing import NamedTuple


class Option(NamedTuple):
    """An argument that would mend an error, with the value to give it, if known.

    `code` is what a Python user writes instead, where that is not a keyword argument.

    Examples
    --------
    >>> str(Option("column")), str(Option("encoding", "cp1252"))
    ('column=', "encoding='cp1252'")
    >>> str(Option("format", "jsonl", code="read_jsonl"))
    'read_jsonl'
    """

    name: str
    value: object = None
    code: str | None = None

    def __str__(self) -> str:
        value = "" if self.value is None else repr(self.value)
        return self.code or f"{self.name}={value}"


class PythonOnly(str):
    """Advice in a message that other interfaces leave out, as they cannot follow it."""


class InputError(ValueError):
    """A fault in what the user gave, whose message is text with options in it.

    Python shows an option as a keyword argument, and the command as a flag.

    Examples
    --------
    >>> error = InputError("Choose the tags with ", Option("column"), ".")
    >>> str(error)
    'Choose the tags with column=.'
    >>> error.worded(lambda option: f"--{option.name}")
    'Choose the tags with --column.'
    """

    def worded(self, spell: Callable[[Option], str]) -> str:
        """Return the message for another interface than Python.

        Parameters
        ----------
        spell : function
            Returns the text for an option, such as a flag of the command.

        Returns
        -------
        str
            The message, without the advice that only Python users can follow.
        """
        return "".join(
            spell(part) if isinstance(part, Option) else str(part)
            for part in self.args
            if not isinstance(part, PythonOnly)
        )

    def __str__(self) -> str:
        return "".join(map(str, self.args))


class InputWarning(InputError, UserWarning):
    """A warning whose message has options in it, as an `InputError`'s has."""

"""Errors that carry their remedy as data, so that each interface can word it."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Option(NamedTuple):
    """An argument that would mend an error, with the value to give it, if known.

    Examples
    --------
    >>> str(Option("column")), str(Option("encoding", "cp1252"))
    ('column=', "encoding='cp1252'")
    """

    name: str
    value: Any = None

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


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
        """Return the message, with each option as `spell` writes it."""
        return "".join(spell(p) if isinstance(p, Option) else str(p) for p in self.args)

    def __str__(self) -> str:
        return self.worded(str)

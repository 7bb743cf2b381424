"""Describe an inherited parameter once, in the class that introduces it."""

import re
from inspect import cleandoc, signature
from textwrap import indent
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)

_SECTION = re.compile(r"(?<=^Parameters\n----------\n).*?(?=\n\n|\Z)", re.M | re.S)
_ENTRY = re.compile(r"^((\w+) : .*(?:\n .*)*)", re.M)


def inherit_parameter_docs(cls: Estimator) -> Estimator:
    """Complete a class's Parameters section from the docstrings of its bases."""
    entries = {
        name: entry
        for base in reversed(cls.__mro__)
        for section in _SECTION.findall(cleandoc(base.__doc__ or ""))
        for entry, name in _ENTRY.findall(section)
    }
    if entries:  # python -OO strips docstrings.
        section = "\n".join(entries[name] for name in signature(cls).parameters)
        completed = _SECTION.sub(lambda _: section, cleandoc(cls.__doc__ or ""))
        cls.__doc__ = indent(completed, "    ").lstrip() + "\n    "
    return cls

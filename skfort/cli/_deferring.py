"""Putting off imports that scikit-learn makes, and that tagging never uses.

They take a third of the command's start-up. Only the command does this, since it
owns its process.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_UNUSED = "pandas", "scipy.special", "scipy.stats"


class _DeferredModule(ModuleType):
    """Stands in for a module until one of its attributes is asked for."""

    def __getattr__(self, name: str) -> Any:
        if name in (
            "__file__",
            "__wrapped__",
        ):  # `inspect` asks every module for these.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def defer_unused_imports() -> None:
    """Let those modules be imported without running them."""
    for name in _UNUSED:
        stand_in = _DeferredModule(name)
        stand_in.__spec__ = ModuleSpec(name, None)
        sys.modules.setdefault(name, stand_in)

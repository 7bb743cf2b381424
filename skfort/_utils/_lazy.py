"""Packages that import each of their modules only when one of its names is needed."""

import ast
import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def import_on_demand(
    package: str,
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's ``__getattr__`` and ``__dir__``.

    They serve the names that the package imports under ``if TYPE_CHECKING``, so that
    those are listed once, where type checkers and readers look for them.
    """
    module = sys.modules[package]
    homes = {
        alias.name: str(node.module)
        for block in ast.parse(inspect.getsource(module)).body
        if isinstance(block, ast.If)
        for node in block.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        setattr(module, name, value := getattr(import_module(homes[name]), name))
        return value

    return find, lambda: sorted({*vars(module), *homes})

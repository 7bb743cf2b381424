"""Dependencies that only some estimators need."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra of skfort brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name}, which comes with skfort's [{extra}] extra. "
            f'In a clone of skfort, run: pip install ".[{extra}]"'
        ) from error

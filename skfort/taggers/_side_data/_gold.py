"""The gold labels that the present prediction will be scored against, if any."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

GOLD: ContextVar[Any] = ContextVar("gold", default=None)


@contextmanager
def scored_against(y: Any) -> Iterator[None]:
    """Say that what is predicted inside the block will be scored against `y`."""
    token = GOLD.set(y)
    try:
        yield
    finally:
        GOLD.reset(token)


@contextmanager
def scored_in_other_units() -> Iterator[None]:
    """Say that any gold labels are not those of the samples predicted in the block."""
    with scored_against(None if GOLD.get() is None else ()):
        yield


def refuse_scored_leak(estimator: Any, X: Any) -> None:
    """Refuse a leak as ``predict`` would, for a caller that goes around it."""
    if len(getattr(estimator, "_side_prints", ())):
        from skfort.taggers._side_data._callers import (
            is_being_scored,  # Slow to import.
        )

        if GOLD.get() is not None or is_being_scored():
            estimator.predict(X)

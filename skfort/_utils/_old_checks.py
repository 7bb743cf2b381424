"""Checks of the parameters that estimators and functions take."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any


def check_option(value: object, name: str, options: Iterable[Any]) -> None:
    """Refuse a parameter that is not one of `options`."""
    if value not in tuple(options):
        raise ValueError(f"{name} must be one of {list(options)}, but is {value!r}.")


def check_number(value: Any, name: str, below: float = math.inf) -> None:
    """Refuse a parameter that is negative, NaN, or not a number under `below`."""
    if not (isinstance(value, Real) and 0 <= float(value) < below):
        raise ValueError(f"{name} must be a number in [0, {below}), but is {value!r}.")


def check_positive(value: Any, name: str) -> None:
    """Refuse a parameter that is not a finite number above 0."""
    check_number(value, name)
    if not value:
        raise ValueError(f"{name} must be above 0.")

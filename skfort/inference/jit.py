"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, but infinities keep their meaning: they mark what is forbidden.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # Neither the install nor the user's cache can be written to.
        return numba.njit(**_OPTIONS, **options)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates nothing.

    Without reference counts it compiles sooner, and passes arrays on for free.
    """
    return _compile(function, _nrt=False, no_cfunc_wrapper=True)


def allocating_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that makes arrays of its own."""
    return _compile(function)

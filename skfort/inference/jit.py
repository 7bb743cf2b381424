"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, but infinities keep their meaning: they mark what is forbidden.
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates nothing.

    Without reference counts it compiles sooner, and passes arrays on for free.
    """
    return numba.njit(**_OPTIONS, _nrt=False, no_cfunc_wrapper=True)(function)


def allocating_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that makes arrays of its own."""
    return numba.njit(**_OPTIONS)(function)

"""How every kernel is compiled."""

import signal
from collections.abc import Callable
from functools import wraps
from threading import current_thread, main_thread
from typing import Any, get_origin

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
    """Compile a function that makes arrays of its own.

    numba runs Python code to return an array. In a tuple of them, an interrupt there is
    lost, or becomes a SystemError that a search would take for one failed fit. So a
    function annotated to return a tuple holds Ctrl-C back, and only Python can call it.
    """
    compiled = _compile(function)
    if get_origin(function.__annotations__.get("return")) is not tuple:
        return compiled

    @wraps(function)
    def call(*arguments: Any) -> Any:
        handler, held = signal.getsignal(signal.SIGINT), []
        if not callable(handler) or current_thread() is not main_thread():
            return compiled(*arguments)
        signal.signal(signal.SIGINT, lambda *received: held.append(received))
        try:
            return compiled(*arguments)
        finally:
            signal.signal(signal.SIGINT, handler)
            if held:
                handler(*held[0])

    return call

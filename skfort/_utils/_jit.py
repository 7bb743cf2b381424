"""How every kernel is compiled."""

import hashlib
import signal
import sys
from collections.abc import Callable
from enum import EnumType
from functools import cache, wraps
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any, get_origin

import numba

# Sums may be reordered, but infinities keep their meaning: they mark what is forbidden.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}


@cache
def _source_digest(module_name: str) -> bytes:
    """Hash all that gets compiled into a module's kernels.

    That is its source, the constants that it imports, and likewise each module whose
    kernels or vector operations it calls.
    """
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(__file__).read_bytes())
    digest.update(Path(module.__file__ or __file__).read_bytes())
    for name, value in list(vars(module).items()):
        if isinstance(value, int | float | str | EnumType) and name[:2] != "__":
            digest.update(
                repr(list(value) if isinstance(value, EnumType) else value).encode()
            )
        elif (
            type(value).__module__.startswith("numba.")
            and value.__module__ != module_name
        ):
            digest.update(_source_digest(value.__module__))
    return digest.digest()


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    # numba names a cached kernel after its function, and renews it only when that
    # function's own file changes. With this name, a change in a callee renews it too.
    function.__qualname__ += f"_{_source_digest(function.__module__).hex()[:8]}"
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

"""Threads for compiled code, which start at once and share the caller's memory."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

Mapper = Callable[..., Iterator[Any]]


@contextmanager
def thread_map(n_threads: int) -> Iterator[Mapper]:
    """Give a ``map`` that runs its calls in threads, and yields results in order."""
    if n_threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)

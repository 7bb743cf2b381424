"""What ``n_jobs`` means wherever skfort takes it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from numbers import Integral
from typing import Any

import joblib
from joblib.parallel import (
    LokyBackend,
    SequentialBackend,
    ThreadingBackend,
    get_active_backend,
)
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from skfort._utils import InputError, Option


def runs_here() -> bool:
    """Tell whether jobs run on this machine, and not on a cluster."""
    backend, _ = get_active_backend()
    return isinstance(backend, LokyBackend | SequentialBackend | ThreadingBackend)


def count_jobs(n_jobs: int | None) -> int:
    """Return how many jobs run at once: on this machine, never more than its cores.

    None means one, or what `joblib.parallel_config` sets. -1 means one per core.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(
            Option("jobs", code="n_jobs"),
            " must be a whole number above 0, or -1 for one job per core, but is "
            f"{n_jobs!r}.",
        )
    backend, configured = get_active_backend()
    wanted = backend.effective_n_jobs(n_jobs or configured or backend.default_n_jobs)
    return int(min(wanted, joblib.cpu_count()) if runs_here() else wanted)


def run_jobs(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> Iterator[Any]:
    """Yield ``function(*arguments)`` for each call, in order.

    While several run at once, any ``n_jobs`` inside them counts as one.
    """
    n_jobs = count_jobs(n_jobs)
    if n_jobs == 1:
        return (function(*arguments) for arguments in calls)
    # Large arrays would arrive read-only, for which numba compiles every kernel again.
    parallel = Parallel(n_jobs, return_as="generator", mmap_mode="c")
    jobs = (delayed(call_sequentially)(function, *arguments) for arguments in calls)
    return iter(parallel(jobs))


def run_threads(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], n_jobs: int
) -> list[Any]:
    """Return what `run_jobs` yields, from threads that divide the cores evenly."""
    share = max(1, joblib.cpu_count() // n_jobs)
    with ExitStack() as stack:
        stack.enter_context(joblib.parallel_config("threading"))
        if torch := sys.modules.get("torch"):  # threadpoolctl misses its new threads.
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(share)
        stack.enter_context(threadpool_limits(share))
        return list(run_jobs(function, calls, n_jobs))


def call_sequentially(
    function: Callable[..., Any], /, *arguments: Any, **options: Any
) -> Any:
    """Call a function so that any ``n_jobs`` inside it counts as one."""
    with joblib.parallel_config(backend="sequential"):
        return function(*arguments, **options)

"""What ``n_jobs`` means wherever skfort takes it."""

from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any

import joblib
from joblib.parallel import LokyBackend, ThreadingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed


def count_jobs(n_jobs: int | None) -> int:
    """Return how many jobs run at once: on this machine, never more than its cores.

    None means one, or what `joblib.parallel_config` sets. -1 means one a core.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(
            "n_jobs must be a whole number above 0, or -1 for one job a core, but is "
            f"{n_jobs!r}."
        )
    backend, usual = get_active_backend()
    wanted = backend.effective_n_jobs(n_jobs or usual or backend.default_n_jobs)
    is_local = isinstance(backend, LokyBackend | ThreadingBackend)
    return int(min(wanted, joblib.cpu_count()) if is_local else wanted)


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
    return iter(parallel(delayed(alone)(function, *arguments) for arguments in calls))


def alone(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Call a function that starts no jobs of its own."""
    with joblib.parallel_config(backend="sequential"):
        return function(*arguments, **options)

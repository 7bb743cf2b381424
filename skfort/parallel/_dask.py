"""A joblib backend for Dask that sends a corpus once, and survives losing a worker.

joblib's own backend sends a list again with every task, unless the user names it in
``scatter``. Scattered data lives only on the workers, so it can be lost with them.
This backend finds the arguments that several tasks share, and sends each as a worker
plugin. The scheduler keeps plugins and hands them to every worker once, including one
that joins later. If a worker lacks one all the same, its task is sent again in full.
"""

import hashlib
import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple, NoReturn
from uuid import uuid4

import cloudpickle
from distributed import Client, WorkerPlugin, get_worker
from joblib.parallel import FallbackToBackend, ParallelBackendBase

from skfort._utils import collector_paused
from skfort.parallel._jobs import call_sequentially

_SMALL_BYTES = 1000  # A smaller argument is cheaper to resend than to broadcast.

_Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class _SharedArgument(WorkerPlugin):
    """An argument that a worker keeps, and unpickles when a task first needs it."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    @cached_property
    def value(self) -> Any:
        with collector_paused():
            return pickle.loads(self.pickled)


class _Placeholder(NamedTuple):
    """Stands in a task for the shared argument of this name."""

    name: str


class _MissingArgument(Exception):
    """A worker lacks a shared argument: its broadcast failed, or the block ended."""


def _run(pickled: bytes) -> list[Any]:
    """Run a task's calls on a worker."""

    def look_up(value: Any) -> Any:
        if not isinstance(value, _Placeholder):
            return value
        plugin = get_worker().plugins.get(value.name)
        if not isinstance(plugin, _SharedArgument):
            raise _MissingArgument
        return plugin.value

    calls = _map_arguments(look_up, pickle.loads(pickled))
    return [call_sequentially(function, *args, **kw) for function, args, kw in calls]


def _map_arguments(change: Callable[[Any], Any], calls: list[_Call]) -> list[_Call]:
    return [
        (function, tuple(map(change, args)), {k: change(v) for k, v in kwargs.items()})
        for function, args, kwargs in calls
    ]


class ClusterBackend(ParallelBackendBase):
    """The backend of one `on_cluster` block, which keeps the shared arguments."""

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client
        self._salt = uuid4().bytes  # Others may use the cluster for the same corpus.
        self._plugins: set[str] = set()
        # By id. The value is kept too, so that no other object can take its id.
        self._shared: dict[int, tuple[Any, _Placeholder]] = {}

    def effective_n_jobs(self, n_jobs: int) -> int:
        """Count the workers' threads, but at least two: joblib runs one job here."""
        if self.client.status in ("closing", "closed"):
            raise RuntimeError("The Dask client is closed. Give on_cluster a new one.")
        return max(2, sum(self.client.nthreads().values()))

    def configure(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Give each ``Parallel`` its own backend, so that it cancels only its tasks."""
        raise FallbackToBackend(_TaskRunner(self))

    def share(self, calls: list[_Call]) -> None:
        """Broadcast the large arguments that recur in `calls`, or were just shared."""
        values = [v for _, args, kwargs in calls for v in (*args, *kwargs.values())]
        counts, shared = Counter([*map(id, values), *self._shared]), {}
        for value in {id(v): v for v in values if counts[id(v)] > 1}.values():
            # Named by content, as a list may have changed since it was last sent.
            pickled = cloudpickle.dumps(value)
            if len(pickled) > _SMALL_BYTES:
                name = "skfort-" + hashlib.blake2b(pickled, salt=self._salt).hexdigest()
                if name not in self._plugins:
                    self._plugins.add(name)
                    with suppress(OSError):  # One worker died. The rest still get it.
                        self.client.register_plugin(_SharedArgument(pickled), name)
                shared[id(value)] = value, _Placeholder(name)
        self._shared = shared

    def placeholder(self, value: Any) -> Any:
        """Return the placeholder of a shared argument, and any other as it is."""
        return self._shared.get(id(value), (value, value))[1]

    def close(self) -> None:
        """Free the workers' memory."""
        self._shared = {}
        while self._plugins and self.client.status == "running":
            # A worker may have just died, or Ctrl-C may have stopped the broadcast.
            with suppress(OSError, ValueError):
                self.client.unregister_worker_plugin(self._plugins.pop())


class _TaskRunner(ParallelBackendBase):
    """Runs the tasks of one ``joblib.Parallel`` on the cluster."""

    supports_retrieve_callback = True

    def __init__(self, cluster: ClusterBackend) -> None:
        super().__init__(nesting_level=cluster.nesting_level)
        self._cluster = cluster
        self._held: list[tuple[list[_Call], Future[Any]]] | None = None
        self._running: dict[Any, tuple[list[_Call], Future[Any]]] = {}

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._cluster.effective_n_jobs(n_jobs)

    def start_call(self) -> None:
        """Hold the first tasks back, to see which arguments they share."""
        self._held = []

    def submit(self, func: Any, callback: Any = None) -> Future[Any]:
        """Run a batch of calls as one task."""
        outcome: Future[Any] = Future()
        outcome.add_done_callback(callback)
        if self._held is None:
            self._send(func.items, outcome)
        else:
            self._held.append((func.items, outcome))
        return outcome

    @contextmanager
    def retrieval_context(self) -> Iterator[None]:
        """Send the arguments that the first tasks share, and then those tasks."""
        held, self._held = self._held or [], None
        self._cluster.share([call for calls, _ in held for call in calls])
        for calls, outcome in held:
            self._send(calls, outcome)
        yield

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """Cancel the remaining tasks, after an error or when a generator is closed."""
        if self._cluster.client.status == "running":
            self._cluster.client.cancel(list(self._running))

    def _send(
        self, calls: list[_Call], outcome: Future[Any], in_full: bool = False
    ) -> None:
        cluster = self._cluster
        try:
            sent = calls if in_full else _map_arguments(cluster.placeholder, calls)
            # As bytes, or Dask would search every list for tasks.
            pickled = cloudpickle.dumps(sent)
            task = cluster.client.submit(_run, pickled, key=f"skfort-{uuid4().hex}")
        except Exception as error:  # Raised in a callback, it would reach nobody.
            outcome.set_exception(error)
        else:
            self._running[task] = calls, outcome
            task.add_done_callback(self._collect)

    def _collect(self, task: Any) -> None:
        calls, outcome = self._running.pop(task)
        try:
            results = task.result()  # If its worker has just died, it runs again.
        except _MissingArgument:
            self._send(calls, outcome, in_full=True)
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(results)

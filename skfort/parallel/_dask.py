"""A joblib backend for Dask that sends a corpus once, and outlives a worker.

joblib's own backend sends a list again with every task. What it does send once, it
leaves on the workers, so that it can die with them. Here, whatever several tasks have
in common travels as a worker plugin. The scheduler keeps those, and hands them to
each worker once, also to one that joins later.
"""

import hashlib
import pickle
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
from distributed import Client, WorkerPlugin, get_worker
from joblib import ParallelBackendBase

from skfort.corpus import collector_paused
from skfort.parallel._jobs import alone

_SMALL_BYTES = 1000  # Cheaper to send again than to tell every worker about.

_Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class _Parcel(WorkerPlugin):
    """An argument that a worker keeps, and unpacks when a task first needs it."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @cached_property
    def content(self) -> Any:
        with collector_paused():
            return pickle.loads(self.packed)


class _Receipt(NamedTuple):
    """What stands in a task for a parcel."""

    name: str


def _run(packed: bytes) -> list[Any]:
    def redeem(value: Any) -> Any:
        if isinstance(value, _Receipt):
            return get_worker().plugins[value.name].content
        return value

    calls = [_with_arguments(call, redeem) for call in pickle.loads(packed)]
    return [alone(function, *values, **options) for function, values, options in calls]


def _with_arguments(call: _Call, change: Callable[[Any], Any]) -> _Call:
    function, values, options = call
    changed = {name: change(value) for name, value in options.items()}
    return function, tuple(map(change, values)), changed


class ClusterBackend(ParallelBackendBase):
    """Runs joblib's tasks on the workers of a Dask client."""

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client
        self._lock = threading.RLock()
        self._salt = uuid4().bytes  # Others may use the cluster for the same corpus.
        self._parcels: set[str] = set()
        self._receipts: dict[int, tuple[Any, _Receipt]] = {}
        self._held: list[tuple[list[_Call], Future[Any]]] | None = None
        self._running: set[Any] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        """Count the workers' threads. With one job, joblib would not use them."""
        return max(2, sum(self.client.nthreads().values()))

    def start_call(self) -> None:
        """Hold the first tasks back, to see what they have in common."""
        with self._lock:
            self._held = self._held or []

    def submit(self, func: Any, callback: Any = None) -> "Future[Any]":
        """Run a batch of calls."""
        outcome: Future[Any] = Future()
        outcome.add_done_callback(callback)
        with self._lock:
            if self._held is not None:
                self._held.append((func.items, outcome))
                return outcome
        self._send(func.items, outcome)
        return outcome

    @contextmanager
    def retrieval_context(self) -> Iterator[None]:
        """Send what the first tasks have in common, and then the tasks."""
        with self._lock:
            held, self._held = self._held or [], None
        self._share([call for calls, _ in held for call in calls])
        for calls, outcome in held:
            self._send(calls, outcome)
        yield

    def retrieve_result_callback(self, out: "Future[Any]") -> Any:
        """Return the results of a batch, or raise its error."""
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """Cancel the tasks that are left."""
        self._held = None
        self.client.cancel(list(self._running))

    def close(self) -> None:
        """Free the workers' memory."""
        while self._parcels and self.client.status == "running":
            self.client.unregister_worker_plugin(self._parcels.pop())

    def _share(self, calls: list[_Call]) -> None:
        values = [v for _, plain, named in calls for v in (*plain, *named.values())]
        counts, receipts = Counter(map(id, values)), {}
        for value in {id(v): v for v in values if counts[id(v)] > 1}.values():
            # Named by content, as a list may have changed since it was last sent.
            packed = cloudpickle.dumps(value)
            if len(packed) > _SMALL_BYTES:
                name = "skfort-" + hashlib.blake2b(packed, salt=self._salt).hexdigest()
                if name not in self._parcels:
                    self.client.register_plugin(_Parcel(packed), name)
                    self._parcels.add(name)
                receipts[id(value)] = (value, _Receipt(name))  # Alive, it keeps its id.
        self._receipts = receipts

    def _send(self, calls: list[_Call], outcome: "Future[Any]") -> None:
        def deposit(value: Any) -> Any:
            return self._receipts.get(id(value), (value, value))[1]

        try:
            # As bytes, or Dask would search every list for tasks.
            packed = cloudpickle.dumps([_with_arguments(c, deposit) for c in calls])
            task = self.client.submit(_run, packed, key=f"skfort-{uuid4().hex}")
        except Exception as error:  # Raised in a callback, it would reach nobody.
            outcome.set_exception(error)
        else:
            self._running.add(task)
            task.add_done_callback(partial(self._collect, outcome))

    def _collect(self, outcome: "Future[Any]", task: Any) -> None:
        self._running.discard(task)
        try:
            results = task.result()  # If its worker has just died, it runs again.
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(results)

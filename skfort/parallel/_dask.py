"""A joblib backend for Dask that sends a corpus once, and outlives a worker.

joblib's own backend sends a list again with every task. What it does send once, it
leaves on the workers, so that it can die with them. Here, whatever several tasks have
in common travels as a worker plugin. The scheduler keeps those, and hands them to
each worker once, also to one that joins later. A task whose worker lacks one after
all is sent again, whole.
"""

import hashlib
import pickle
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
from distributed import Client, WorkerPlugin, get_worker
from joblib import ParallelBackendBase

from skfort._utils import collector_paused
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


class _Undelivered(Exception):
    """A worker lacks a parcel: another died while it was sent, or the block ended."""


class _Batch(NamedTuple):
    """The calls that make up one task."""

    calls: list[_Call]
    outcome: "Future[Any]"
    owner: Any  # A `joblib.Parallel`. With generators, several can be under way.


def _run(packed: bytes) -> list[Any]:
    def redeem(value: Any) -> Any:
        if not isinstance(value, _Receipt):
            return value
        if not isinstance(parcel := get_worker().plugins.get(value.name), _Parcel):
            raise _Undelivered
        return parcel.content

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
        self._salt = uuid4().bytes  # Others may use the cluster for the same corpus.
        self._parcels: set[str] = set()
        self._receipts: dict[int, tuple[Any, _Receipt]] = {}
        self._held: list[_Batch] = []
        self._holder: int | None = None  # The thread whose tasks are held back.
        self._running: dict[Any, _Batch] = {}

    def effective_n_jobs(self, n_jobs: int) -> int:
        """Count the workers' threads. With one job, joblib would not use them."""
        if self.client.status in ("closing", "closed"):
            raise RuntimeError("The Dask client is closed. Give on_cluster a new one.")
        return max(2, sum(self.client.nthreads().values()))

    def start_call(self) -> None:
        """Hold the first tasks back, to see what they have in common."""
        self._holder = threading.get_ident()

    def submit(self, func: Any, callback: Any = None) -> "Future[Any]":
        """Run a batch of calls."""
        batch = _Batch(func.items, Future(), callback.parallel)
        batch.outcome.add_done_callback(callback)
        if self._holder == threading.get_ident():
            self._held.append(batch)
        else:
            self._send(batch, self._receipts)
        return batch.outcome

    @contextmanager
    def retrieval_context(self) -> Iterator[None]:
        """Send what the first tasks have in common, and then the tasks."""
        held, self._held, self._holder = self._held, [], None
        self._share([call for batch in held for call in batch.calls])
        for batch in held:
            self._send(batch, self._receipts)
        yield

    def retrieve_result_callback(self, out: "Future[Any]") -> Any:
        """Return the results of a batch, or raise its error."""
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """Cancel the tasks that are left of a call that failed or was given up."""
        self._held = [batch for batch in self._held if not batch.owner._aborting]
        left = [t for t, batch in self._running.copy().items() if batch.owner._aborting]
        if self.client.status == "running":
            self.client.cancel(left)

    def close(self) -> None:
        """Free the workers' memory."""
        self._receipts = {}
        while self._parcels and self.client.status == "running":
            # A worker may have just died, or Ctrl-C may have stopped the sending.
            with suppress(OSError, ValueError):
                self.client.unregister_worker_plugin(self._parcels.pop())

    def _share(self, calls: list[_Call]) -> None:
        values = [v for _, plain, named in calls for v in (*plain, *named.values())]
        counts, receipts = Counter([*map(id, values), *self._receipts]), {}
        for value in {id(v): v for v in values if counts[id(v)] > 1}.values():
            # Named by content, as a list may have changed since it was last sent.
            packed = cloudpickle.dumps(value)
            if len(packed) > _SMALL_BYTES:
                name = "skfort-" + hashlib.blake2b(packed, salt=self._salt).hexdigest()
                if name not in self._parcels:
                    self._parcels.add(name)
                    with suppress(OSError):  # One worker died. The rest still get it.
                        self.client.register_plugin(_Parcel(packed), name)
                receipts[id(value)] = (value, _Receipt(name))  # Alive, it keeps its id.
        self._receipts = receipts

    def _send(self, batch: _Batch, receipts: dict[int, tuple[Any, _Receipt]]) -> None:
        def deposit(value: Any) -> Any:
            return receipts.get(id(value), (value, value))[1]

        try:
            # As bytes, or Dask would search every list for tasks.
            calls = [_with_arguments(call, deposit) for call in batch.calls]
            packed = cloudpickle.dumps(calls)
            task = self.client.submit(_run, packed, key=f"skfort-{uuid4().hex}")
        except Exception as error:  # Raised in a callback, it would reach nobody.
            batch.outcome.set_exception(error)
        else:
            self._running[task] = batch
            task.add_done_callback(self._collect)

    def _collect(self, task: Any) -> None:
        batch = self._running.pop(task)
        try:
            results = task.result()  # If its worker has just died, it runs again.
        except _Undelivered:
            self._send(batch, {})
        except BaseException as error:
            batch.outcome.set_exception(error)
        else:
            batch.outcome.set_result(results)

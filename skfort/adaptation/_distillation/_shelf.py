"""Sharing a teacher's tags among the candidates of one search, in any process.

A search clones the user's estimator once, and clones that copy for each candidate. The
copy owns a temporary folder, and its clones know where that is. The folder goes when
the copy does, so nothing that changes between two searches can leave a stale answer.
"""

import io
import json
import pickle
import shutil
import sqlite3
import weakref
from collections.abc import Callable
from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import joblib

from skfort.corpus import Sentence

_WAIT_SECONDS = 0.5  # Between two waits for a lock, Python can answer Ctrl-C.


class Shelf:
    """Where the clones of one estimator leave their results for each other."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    @property
    def is_open(self) -> bool:
        """Whether the owner still exists, and its folder is on this machine."""
        return self._folder is not None and self._folder.is_dir()

    def lend(self) -> "Shelf":
        """Return a shelf with the same results, which last while the owner does."""
        if not self.is_open:
            self._folder = Path(mkdtemp(prefix="skfort-"))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        return Shelf(self._folder)

    def fetch(self, key: str, compute: Callable[[], Any]) -> Any:
        """Return the result for `key`. One process computes it, and others wait."""
        path = f"{self._folder}/{key}"
        # SQLite's lock works on every system, and ends if its process dies.
        with closing(sqlite3.connect(path, _WAIT_SECONDS)) as store, store:
            _lock(store)
            store.execute("CREATE TABLE IF NOT EXISTS result (json)")
            if row := store.execute("SELECT json FROM result").fetchone():
                return json.loads(row[0])
            result = compute()
            text = json.dumps(result, default=int)  # A tag may be a NumPy integer.
            store.execute("INSERT INTO result VALUES (?)", [text])
        return result


def _lock(store: sqlite3.Connection) -> None:
    while not store.in_transaction:
        try:
            store.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise


class _DataPickler(pickle.Pickler):
    """Gives equal data equal bytes. It is far quicker on text than `joblib.hash`."""

    def persistent_id(self, value: Any) -> Any:
        return sorted(map(repr, value)) if type(value) in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Sentence):
            return NotImplemented
        facts = value.domain, value.language, value.task, value.extras, value.meta
        return tuple, ([*value, *facts],)


def fingerprint(estimator: Any, *data: Any) -> str:
    """Return a name that differs if the estimator or any of the data does."""
    pickler = _DataPickler(stream := io.BytesIO())
    pickler.fast = True  # It then matters not whether equal strings are one object.
    pickler.dump(data)
    try:
        settings = joblib.hash(estimator)
    except (pickle.PicklingError, AttributeError):  # It holds a lambda.
        settings = joblib.hash(joblib.wrap_non_picklable_objects(estimator, False))
    return settings + blake2b(stream.getbuffer(), digest_size=16).hexdigest()

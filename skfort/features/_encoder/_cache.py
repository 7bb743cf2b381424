"""The process-wide caches of loaded models and of recent word vectors."""

import os
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any, cast

import numpy as np
from tqdm import tqdm

from skfort.corpus import offsets_of
from skfort.features._encoder._network import Encoder

_LOADED_MODELS = 3
_ENTRY_BYTES = 400  # An array's header, a key and a place in the dict.

Tokens = tuple[str, ...] | tuple[bytes]  # Words, or the ids of a window.


class VectorCache:
    """A least-recently-used cache of the word vectors of sentences."""

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[Hashable, Tokens], np.ndarray] = OrderedDict()
        self.n_bytes = 0

    def get(self, setting: Hashable, words: Tokens) -> np.ndarray | None:
        """Return the vectors that were stored for `words` under `setting`, if any."""
        vectors = self._entries.get((setting, words))
        if vectors is not None:
            self._entries.move_to_end((setting, words))
        return vectors

    def put(
        self, setting: Hashable, words: Tokens, vectors: np.ndarray, limit: float
    ) -> None:
        """Store a copy of new vectors, and stay within `limit` bytes."""
        if (size := _size(words, vectors)) > limit:
            return
        self._entries[setting, words] = vectors.copy()
        self.n_bytes += size
        while self.n_bytes > limit:
            (_, words), vectors = self._entries.popitem(last=False)
            self.n_bytes -= _size(words, vectors)

    def clear(self) -> None:
        """Forget everything."""
        self._entries.clear()
        self.n_bytes = 0


def _size(words: Tokens, vectors: np.ndarray) -> int:
    return _ENTRY_BYTES + vectors.nbytes + sum(map(len, words)) + 64 * len(words)


# One thread encodes at a time, and those that waited then find its vectors.
_lock = RLock()
_vectors = VectorCache()
_serials = count()


class CachedEncoder:
    """A loaded model that encodes only what it has not encoded before."""

    def __init__(self, name: str, precision: str, device: str) -> None:
        self.encoder = Encoder(name, precision, device)
        # Vectors are cached for each load, since a name may get new weights.
        self._serial = next(_serials)

    def encode(
        self,
        sentences: Sequence[Sequence[str]],
        layers: Sequence[int],
        pooling: str,
        joined: bool,
        limit: float,
    ) -> np.ndarray:
        """Return each word's vector. With a `limit` of 0, the cache is left alone."""
        setting = (self._serial, tuple(layers), pooling, joined)
        offsets = offsets_of(sentences).tolist()
        result = np.empty((offsets[-1], self.encoder.width), np.float32)
        missing: dict[tuple[str, ...], list[int]] = {}
        with _lock:
            for words, start in zip(map(tuple, sentences), offsets, strict=False):
                vectors = _vectors.get(setting, words) if limit else None
                if vectors is not None:
                    result[start : start + len(words)] = vectors
                elif words:
                    missing.setdefault(words, []).append(start)
            if not missing:
                return result
            new = list(missing)
            with _progress(sum(map(len, new))) as bar:
                for index, vectors in self.encoder.encode(new, layers, pooling, joined):
                    for start in missing[new[index]]:
                        result[start : start + len(vectors)] = vectors
                    _vectors.put(setting, new[index], vectors, limit)
                    bar.update(len(vectors))
        return result

    def window_states(
        self, windows: Sequence[np.ndarray], layer: int, limit: float
    ) -> list[np.ndarray]:
        """Return the states of each window's subwords in one layer."""
        setting, keys = (self._serial, layer), [(w.tobytes(),) for w in windows]
        with _lock:
            found = {key: _vectors.get(setting, key) if limit else None for key in keys}
            missing = {
                key: window
                for key, window in zip(keys, windows, strict=True)
                if found[key] is None
            }
            new = list(missing)
            for index, states in self.encoder.window_states([*missing.values()], layer):
                found[new[index]] = states
                _vectors.put(setting, new[index], states, limit)
        return cast(list[np.ndarray], [found[key] for key in keys])

    def shared_network(self) -> tuple[Any, Any]:
        """Return `Encoder.shared_network`, made while no thread has hooks on it."""
        with _lock:
            return self.encoder.shared_network()

    def trainable_network(self) -> Any:
        """Return a copy of the model, made while no thread has hooks on it."""
        with _lock:
            return self.encoder.trainable_network()


def _progress(n_words: int) -> tqdm:
    """Return a bar that shows only on a terminal, once the work proves long."""
    return tqdm(None, "Encoding", n_words, False, unit="word", disable=None, delay=2)


def load_encoder(
    model: str | os.PathLike[str], precision: str, device: str
) -> CachedEncoder:
    """Return a model, loading it again only if the files in its folder have changed."""
    name, stamp = os.fspath(model), None
    if (folder := Path(name).expanduser()).is_dir():
        name, stamp = str(folder.resolve()), _stamp(folder)
    elif isinstance(model, os.PathLike) or name.startswith(("/", ".", "~")):
        raise FileNotFoundError(
            f"There is no folder {name!r}. Give the folder that save_pretrained "
            "wrote, or a model's name on the Hugging Face Hub."
        )
    with _lock:
        return _loaded(name, precision, device, stamp)


@lru_cache(_LOADED_MODELS)
def _loaded(name: str, precision: str, device: str, stamp: Hashable) -> CachedEncoder:
    return CachedEncoder(name, precision, device)


def _stamp(folder: Path) -> Hashable:
    files = ((path.name, path.stat()) for path in folder.iterdir() if path.is_file())
    # A copy can bring an old modification time along, but not an old change time.
    return frozenset(
        (name, stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns)
        for name, stat in files
    )


def clear_cache() -> None:
    """Drop every loaded model and stored vector."""
    with _lock:
        _loaded.cache_clear()
        _vectors.clear()

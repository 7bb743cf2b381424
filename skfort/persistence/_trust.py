"""What a model may do only on the caller's word: run code, and open other files."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from skfort.persistence._names import name_of

# Is called with a name before that is used, and raises unless it is trusted.
Approve = Callable[[str], None]

_USUAL_ENCODERS = {
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "bert-base-multilingual-cased",
    "google-bert/bert-base-multilingual-cased",
    "roberta-base",
    "xlm-roberta-base",
}
# Parameters that name a file, a folder or a download, and their harmless values.
_PLACES: dict[str, Container[str]] = {
    "encoder": _USUAL_ENCODERS,
    "input": (),
    "memory": (),
    "model": _USUAL_ENCODERS,
    "model_filename": (),
    "vectors": (),
}


class UntrustedError(ValueError):
    """A saved model needs code or files that the caller has not named as trusted.

    Attributes
    ----------
    names : list of str
        What `load` needs in its `trusted` argument.
    """

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


def trusted_names(trusted: Any) -> set[str]:
    """Return the names in the `trusted` argument of `load`."""
    if isinstance(trusted, str) or not isinstance(trusted, Iterable | None):
        raise TypeError(
            "trusted must be a list of names, functions, classes or paths, but is "
            f"{trusted!r:.60}. An UntrustedError lists what a file needs."
        )
    return {
        os.fspath(item) if isinstance(item, str | os.PathLike) else name_of(item)
        for item in trusted or ()
    }


def is_torch(name: str) -> bool:
    """Tell whether a stored name is PyTorch's or skorch's, which may hide pickles."""
    return name.partition(".")[0] in ("torch", "skorch")


def places_named(state: Mapping[str, Any]) -> Iterator[str]:
    """Yield the files, folders and downloads that an estimator's parameters name."""
    for parameter, values in _settings(state):
        for value in values if parameter in _PLACES and np.iterable(values) else ():
            if not isinstance(value, str | bytes | os.PathLike):
                continue
            if parameter == "input":  # A vectoriser would take documents for paths.
                yield from ["input=filename"] if value == "filename" else []
            elif (place := os.fsdecode(value)) not in _PLACES[parameter]:
                yield place


def _settings(state: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each parameter with its own value, or those that a search would try."""
    yield from ((parameter, [value]) for parameter, value in state.items())
    for name in state.keys() & {"param_grid", "param_distributions"}:
        for grid in [state[name]] if isinstance(state[name], Mapping) else state[name]:
            for parameter, values in grid.items():
                yield parameter.rpartition("__")[2], values

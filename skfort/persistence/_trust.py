"""What a model may do only on the caller's word: run code, and open other files."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from skfort.persistence._names import name_of

# Is called with a name before that is used, and raises unless it is trusted.
Approve = Callable[[str], None]

# Parameters that name a file, a folder or a download.
_PLACES = ("encoder", "memory", "model", "model_filename", "vectors")
_USUAL_ENCODERS = {
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "bert-base-multilingual-cased",
    "google-bert/bert-base-multilingual-cased",
    "roberta-base",
    "xlm-roberta-base",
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
    for parameter, value in _settings(state):
        if not isinstance(value, str | bytes | os.PathLike):
            continue
        place = os.fsdecode(value)
        is_usual = parameter in ("encoder", "model") and place in _USUAL_ENCODERS
        if parameter in _PLACES and not is_usual:
            yield place
        elif (parameter, place) == ("input", "filename"):  # Documents would be paths.
            yield "input=filename"


def _settings(state: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield an estimator's own settings, and those that it would try in a search."""
    yield from state.items()
    for name in ("param_grid", "param_distributions"):
        grids = state.get(name)
        for grid in grids if np.iterable(grids) and not _is_grid(grids) else [grids]:
            for key, values in grid.items() if _is_grid(grid) else ():
                for value in values if np.iterable(values) else ():
                    yield key.rpartition("__")[2], value


def _is_grid(value: Any) -> bool:
    return isinstance(value, Mapping)

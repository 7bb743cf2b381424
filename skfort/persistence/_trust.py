"""What a model may do only if the caller trusts it: run code, and open files."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from skfort.persistence._names import name_of

# Called with each name before it is used. It raises unless the name is trusted.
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
_RESOURCES: dict[str, Iterable[str]] = {
    "encoder": _USUAL_ENCODERS,
    "memory": (),
    "model": _USUAL_ENCODERS,
    "model_filename": (),
    "vectors": (),
}
_GRIDS = ("param_grid", "param_distributions")


class UntrustedError(ValueError):
    """A saved model needs code or files that the caller has not named as trusted.

    Parameters
    ----------
    message : str
        What the file needs, and how to allow it.
    names : list of str, default=()
        The full list to pass to `load` as `trusted`, including what it was given
        already. It is kept as the attribute ``names``.

    Examples
    --------
    >>> from skfort import load, save
    >>> from skfort.features import WordVectorFeatures
    >>> path = getfixture("tmp_path") / "features.skops"
    >>> save(WordVectorFeatures("glove.txt"), path)
    >>> try:
    ...     load(path)
    ... except UntrustedError as error:
    ...     print(error.names)
    ['glove.txt']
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


def resources_named(state: Mapping[str, Any]) -> Iterator[str]:
    """Yield the files, folders and downloads that an estimator's parameters name."""
    for parameter, value in state.items():
        yield from _resources(parameter, value)


def _resources(parameter: str, value: Any) -> Iterator[str]:
    if parameter in _GRIDS:
        for grid in [value] if isinstance(value, Mapping) else value:
            yield from _resources_in_grid(grid)
    elif parameter == "input":  # With "filename", a vectoriser opens its documents.
        if not (isinstance(value, str) and value in ("content", "file")):
            yield "input=filename"
    elif parameter in _RESOURCES and isinstance(value, str | bytes | os.PathLike):
        yield from {str(os.fsdecode(value))}.difference(_RESOURCES[parameter])


def _resources_in_grid(grid: Mapping[str, Any]) -> Iterator[str]:
    for key, values in grid.items():
        parameter = key.rpartition("__")[2]
        if parameter in (*_GRIDS, *_RESOURCES, "input"):
            for value in values.values() if isinstance(values, Mapping) else values:
                yield from _resources(parameter, value)

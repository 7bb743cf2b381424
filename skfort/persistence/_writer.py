"""A model as a tree of plain values, with its arrays set aside for skops.

A node is None, a boolean, a number, a string, or ``{"kind": ..., "parts": ...}``.
One that occurs again has an ``"id"``, to which nodes of the kind ``"same"`` refer.
"""

import inspect
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np
from scipy import sparse

from skfort.persistence._archive import COMPILED
from skfort.persistence._library_forms import FORMS, KINDS
from skfort.persistence._names import find, is_known, lineage, name_of
from skfort.persistence._packing import pack_array
from skfort.persistence._trust import is_torch

_PLAIN = {type(None), bool, int, float, str}
# What `copyreg` and scikit-learn's compiled classes call to get ``cls.__new__(cls)``.
_NEW_INSTANCE_FUNCTIONS = ("__newobj__", "newObj")
_FOR_SKOPS = (bytes, np.ufunc, np.random.RandomState, np.random.Generator)


class Unstorable(Exception):
    """A value cannot be stored. `place` is the path to it, such as ``.steps[0]``."""

    place = ""


class ModelWriter:
    """Turns one model into a tree. Its arrays and the like collect in `values`.

    A part with the method ``_state_to_save(in_fitted_model)`` chooses what is stored.
    """

    def __init__(self, is_fitted: bool = False) -> None:
        self._is_fitted = is_fitted
        self.values: list[Any] = []
        # Each value is kept beside its node, so that no other can take its id.
        self._seen: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._n_shared = 0

    def encode(self, value: Any) -> Any:
        """Return the node for `value`."""
        if type(value) in _PLAIN:
            return value
        if id(value) in self._seen:
            return self._reference(self._seen[id(value)][1])
        node: dict[str, Any] = {}
        self._seen[id(value)] = value, node
        node["kind"], node["parts"] = self._describe(value)
        return node

    def _reference(self, node: dict[str, Any]) -> dict[str, Any]:
        if not node:
            raise Unstorable("it contains itself. Remove that reference.")
        if "id" not in node:
            node["id"] = self._n_shared = self._n_shared + 1
        return {"kind": "same", "parts": [node["id"]]}

    def _nodes(self, values: list[Any]) -> list[Any]:
        if set(map(type, values)) <= _PLAIN:
            return values
        nodes: list[Any] = []
        try:
            nodes.extend(map(self.encode, values))
        except Unstorable as error:
            error.place = f"[{len(nodes)}]{error.place}"
            raise
        return nodes

    def _named_nodes(self, values: dict[str, Any]) -> dict[str, Any]:
        nodes = {}
        for key, value in values.items():
            try:
                nodes[key] = self.encode(value)
            except Unstorable as error:
                error.place = f".{key}{error.place}"
                raise
        return nodes

    def _stored(self, value: Any) -> dict[str, Any]:
        self.values.append(value)
        return {"kind": "value", "parts": [len(self.values) - 1]}

    def _describe(self, value: Any) -> tuple[str, Any]:
        cls = type(value)
        if cls is dict and set(map(type, value)) <= {str}:
            return "dict", self._named_nodes(value)
        if cls is np.ndarray and (packed := pack_array(value)):
            kind, parts = packed
            return kind, [
                self._stored(part) if type(part) is np.ndarray else self.encode(part)
                for part in parts
            ]
        if _is_for_skops(value):
            return "value", self._stored(
                np.asarray(value) if cls is np.memmap else value
            )["parts"]
        if cls in KINDS:
            try:
                parts = FORMS[KINDS[cls]].split(value)
            except TypeError as error:
                raise Unstorable(f"it is of a custom type. {error}") from None
            return KINDS[cls], self._nodes(parts)
        if isinstance(value, type) or (
            inspect.isroutine(value) and hasattr(value, "__qualname__")
        ):
            return "name", [_stored_name(value)]
        if name_of(cls) == "torch.device":
            return "device", [str(value)]
        return self._describe_object(value)

    def _describe_object(self, value: Any) -> tuple[str, Any]:
        cls = type(value)
        if sparse.issparse(value):
            raise Unstorable("only CSR and CSC matrices are stored. Use its tocsr().")
        make, args, state, items, pairs = _reduce(value)
        if hasattr(cls, "_state_to_save"):
            state = value._state_to_save(self._is_fitted)
        name = _stored_name(cls)
        if (
            make is not cls
            and getattr(make, "__name__", None) not in _NEW_INSTANCE_FUNCTIONS
        ):
            raise Unstorable(
                f"a {name} can be rebuilt only by unpickling. Replace it with plain "
                "values and arrays, or store the model with pickle."
            )
        args = args if make is cls else args[1:]
        contents = (list(args), list(items or ()), dict(pairs or ()))
        parts = [name, *map(self.encode, contents)]
        # The object exists from here on, so its state may refer back to it.
        kind = self._seen[id(value)][1]["kind"] = "call" if make is cls else "object"
        return kind, [*parts, self.encode(state)]


def _is_for_skops(value: Any) -> bool:
    cls = type(value)
    if cls in (np.ndarray, np.memmap):
        return value.dtype != object
    if isinstance(value, np.generic):
        return cls not in KINDS
    return isinstance(value, _FOR_SKOPS) or cls.__module__ in COMPILED


def _reduce(value: Any) -> tuple[Any, ...]:
    """Return the constructor, arguments, state, items and pairs that pickle uses."""
    reduced: Any = (type(value), (value.value,)) if isinstance(value, Enum) else None
    try:
        reduced = reduced or value.__reduce_ex__(4)
    except TypeError:
        raise Unstorable(
            f"a {type(value).__name__} has no state that can be copied. Remove it, or "
            "leave it out in a __getstate__ method."
        ) from None
    if isinstance(reduced, str) or any(reduced[5:]):
        reduced = (None,)
    return (*reduced, None, None, None, None)[:5]


def _stored_name(thing: Any) -> str:
    """Return the name of a class or function, if that name leads back to it."""
    name = name_of(thing)
    if any(map(is_torch, lineage(thing) if isinstance(thing, type) else [name])):
        raise Unstorable(
            f"{name} is built on PyTorch or skorch, whose objects are never loaded. "
            "Take it out: callbacks are needed only by fit, and can be set to None."
        )
    if name.startswith("skfort.") and not is_known(name):
        raise Unstorable(
            f"{name} is not among the parts of skfort that a file may hold. Take it "
            "out, or list it in skfort/persistence/_names.py."
        )
    with suppress(ImportError, AttributeError, ValueError):
        if find(name) is thing:
            return name
    raise Unstorable(
        f"{name} cannot be imported by that name. It may be a lambda, a bound method "
        "or local to a function. Define it at the top level of a module."
    )

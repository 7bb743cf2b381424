"""Rebuilding a model from the tree that `_writer` made, checking every part."""

import inspect
import warnings
from typing import Any

from sklearn.base import BaseEstimator

from skfort._utils import check_device
from skfort.persistence._checks import check_state
from skfort.persistence._forms import PLAIN_FORMS
from skfort.persistence._names import find, is_known, lineage
from skfort.persistence._packing import unpack_grid, unpack_planes
from skfort.persistence._trust import Approve, is_torch, resources_named


class ModelReader:
    """Rebuilds one model from its tree and the arrays and other `values` beside it."""

    def __init__(self, values: list[Any], approve: Approve) -> None:
        self._values, self._approve = values, approve
        self._shared: dict[int, Any] = {}
        self._on_devices: list[Any] = []

    def decode(self, node: Any) -> Any:
        """Return what `node` describes."""
        if type(node) is not dict:
            if type(node) is list:
                raise ValueError("a list stands where a node belongs")
            return node
        kind, parts = node["kind"], node["parts"]
        is_object = kind in ("object", "call")
        value = (
            self._create(kind, *parts[:-1]) if is_object else self._build(kind, parts)
        )
        if "id" in node:
            self._shared[node["id"]] = value
        if is_object:  # Last, because its state may refer back to it.
            self._fill(value, self.decode(parts[-1]))
        return value

    def _build(self, kind: str, parts: Any) -> Any:
        match kind:
            case "dict":
                return {key: self.decode(node) for key, node in parts.items()}
            case "same":
                return self._shared[parts[0]]
            case "value":
                return self._values[parts[0]]
            case "grid":
                return unpack_grid(*map(self.decode, parts))
            case "planes":
                return unpack_planes(*map(self.decode, parts))
            case "name":
                return self._callable(*parts)
            case "device":
                return str(*parts)
        if (form := PLAIN_FORMS.get(kind)) is None:
            from skfort.persistence._library_forms import FORMS

            form = FORMS[kind]
        return form.join(list(map(self.decode, parts)))

    def _find(self, name: str) -> Any:
        if is_torch(name):
            raise ValueError(
                f"it holds {name!r}, and no PyTorch or skorch type is loaded"
            )
        if not is_known(name):
            if name.startswith("skfort."):
                raise ValueError(f"it holds {name!r}, which this release does not know")
            self._approve(name)
        try:
            return find(name)
        except (ImportError, AttributeError) as error:
            raise ImportError(
                f"The saved model needs {name}, which cannot be imported ({error}). "
                "Install or define it first."
            ) from error

    def _callable(self, name: str) -> Any:
        found = self._find(name)
        # Called later, a class would make an estimator that nothing has checked.
        if inspect.isclass(found) and not name.startswith(("builtins.", "numpy.")):
            self._approve(name)
        return found

    def _create(self, kind: str, name: str, *contents: Any) -> Any:
        cls = self._find(name)
        if not inspect.isclass(cls) or any(map(is_torch, lineage(cls))):
            raise ValueError(f"{name!r} is not a class that can be loaded")
        if kind == "call":  # Only a trusted class is called with a file's arguments.
            self._approve(name)
        args, items, pairs = map(self.decode, contents)
        instance: Any = cls(*args) if kind == "call" else cls.__new__(cls, *args)
        for item in items:
            instance.append(item)
        for key, value in pairs.items():
            instance[key] = value
        return instance

    def _fill(self, instance: Any, state: Any) -> None:
        if state is None:
            return
        if _is_checked(type(instance)):
            if type(state) is not dict:
                raise ValueError("an estimator's state is not a dict of attributes")
            check_state(type(instance), state)
            for resource in resources_named(state):
                self._approve(resource)
            if "device" in state:
                self._on_devices.append(instance)
            state = {**_default_parameters(instance), **state}
        _set_state(instance, state)

    def replace_missing_devices(self) -> None:
        """Set ``device="auto"`` in the estimators whose device is not available."""
        missing = {e.device for e in self._on_devices if not _is_available(e.device)}
        for estimator in self._on_devices:
            if estimator.device in missing:
                estimator.device = "auto"
        for device in missing:
            warnings.warn(
                f"The model was saved with device={device!r}, which this machine "
                "lacks. It now has device='auto'.",
                stacklevel=3,
            )


def _is_checked(cls: type) -> bool:
    """Tell whether a class is, or extends, one of skfort's or scikit-learn's."""
    return any(
        is_known(name) and not name.startswith(("sklearn.base.", "builtins."))
        for name in lineage(cls)
    )


def _default_parameters(instance: Any) -> dict[str, Any]:
    """Return the values for parameters that an older file does not have yet."""
    if not isinstance(instance, BaseEstimator):
        return {}
    parameters = inspect.signature(type(instance)).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def _set_state(instance: Any, state: Any) -> None:
    if hasattr(instance, "__setstate__"):
        instance.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(instance).update(attributes)
    for name, value in slots.items():
        object.__setattr__(instance, name, value)


def _is_available(device: Any) -> bool:
    try:
        if device not in ("cpu", "auto"):  # These need no import of PyTorch.
            check_device(device)
    except (ValueError, ImportError):
        return False
    return True

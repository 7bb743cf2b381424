"""The base of every batch: a dataclass whose tensors move to a device together."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import torch


@dataclass
class Tensors:
    """A dataclass whose fields may be tensors, other `Tensors`, or lists of those.

    Any other field, such as a NumPy array, stays on the CPU.
    """

    def to(self, device: str | torch.device) -> Self:
        """Return a copy on `device`, given an object that is on the CPU."""
        if torch.device(device).type == "cpu":
            return self
        moved = {f.name: _move(getattr(self, f.name), device) for f in fields(self)}
        return replace(self, **moved)


def _move(value: Any, device: str | torch.device) -> Any:
    if isinstance(value, list):
        return [_move(item, device) for item in value]
    return value.to(device) if isinstance(value, torch.Tensor | Tensors) else value

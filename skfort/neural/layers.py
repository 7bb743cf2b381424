"""Layers over sequences that lie end to end in one matrix, with a row for each item.

PyTorch's packed sequences keep its fused CPU kernel from running. So each direction
gets its own padded copy of the batch, with the padding after the items that it reads,
where it cannot change their states.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from skfort.neural.tensors import Tensors

CELLS = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}
_LEVELS = 2**16


@dataclass
class PaddingIndex(Tensors):
    """Where the rows of a batch go when it is padded, for each of two directions."""

    sources: Tensor  # (2, n_steps, n_sequences): the row that is read at each step.
    places: Tensor  # (2, n_rows): where among those each row's state is found.

    @classmethod
    def of(cls, lengths: np.ndarray) -> Self:
        """Return the index for sequences of these lengths, none of which is 0."""
        stops = np.cumsum(lengths)
        steps = np.arange(lengths.max())[:, None]
        real = steps < lengths
        sources = np.stack([stops - lengths + steps, stops - 1 - steps]) * real
        places = np.empty((2, stops[-1]), np.int64)
        for direction in range(2):
            places[direction, sources[direction][real]] = np.flatnonzero(real)
        return cls(torch.from_numpy(sources), torch.from_numpy(places))


class _Pad(torch.autograd.Function):
    """Pad rows. Padding gets no gradient, so the backward pass is a quick gather."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, sources: Tensor, places: Tensor) -> Tensor:
        ctx.places = places
        return rows.index_select(0, sources.flatten()).unflatten(0, sources.shape)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.flatten(0, 1).index_select(0, ctx.places), None, None


class Recurrent(nn.Module):
    """One recurrent layer, with `size` units in each of one or two directions."""

    def __init__(self, cell: str, n_inputs: int, size: int, bidirectional: bool):
        super().__init__()
        # A parameter search may hand over NumPy integers, which PyTorch refuses.
        self.directions = nn.ModuleList(
            CELLS[cell](int(n_inputs), int(size))
            for _ in range(2 if bidirectional else 1)
        )
        self.n_outputs = size * len(self.directions)

    def forward(self, rows: Tensor, padding: PaddingIndex) -> Tensor:
        """Return each row's states, side by side."""
        states = []
        for cell, sources, places in zip(
            self.directions, padding.sources, padding.places, strict=False
        ):
            padded = _run(cell, _Pad.apply(rows, sources, places))
            states.append(padded.flatten(0, 1).index_select(0, places))
        return torch.cat(states, dim=1)

    def final_states(self, padded: Sequence[Tensor], lengths: Tensor) -> Tensor:
        """Return each sequence's last states, given its steps in each direction."""
        places = (lengths - 1) * len(lengths)
        places += torch.arange(len(lengths), device=lengths.device)
        states = [
            _run(cell, steps).flatten(0, 1).index_select(0, places)
            for cell, steps in zip(self.directions, padded, strict=True)
        ]
        return torch.cat(states, dim=1)


def _run(cell: nn.Module, steps: Tensor) -> Tensor:
    return cell(lstm_inputs(steps) if isinstance(cell, nn.LSTM) else steps)[0]


def lstm_inputs(values: Tensor) -> Tensor:
    """Cast an LSTM's inputs to bfloat16 on the CPU, if autocast is on.

    PyTorch chooses the kernel by the inputs' type, before autocast changes it. Given
    float32, it would choose oneDNN even on a CPU where that has no bfloat16, and fail.
    """
    is_cast = values.is_cpu and torch.is_autocast_enabled("cpu")
    return values.bfloat16() if is_cast else values


def drop(values: Tensor, rate: float, random: torch.Generator | None) -> Tensor:
    """Apply dropout with the generator `random`, or do nothing if that is None."""
    if random is None or not rate:
        return values
    # Drawing is the slow part, so each 64-bit number decides for four values.
    size = values.numel()
    bits = torch.empty(-(-size // 4), dtype=torch.int64, device=values.device)
    draws = bits.random_(-(2**63), None, generator=random).view(torch.int16)[:size]
    kept = draws.view(values.shape) >= int(rate * _LEVELS) - _LEVELS // 2
    return values * kept.to(values.dtype).div_(1 - rate)


def add_noise(
    values: Tensor, deviation: float, random: torch.Generator | None
) -> Tensor:
    """Add Gaussian noise from the generator `random`, or nothing if that is None."""
    if random is None or not deviation:
        return values
    noise = torch.randn(values.shape, generator=random, device=values.device)
    return values.add(noise.to(values.dtype), alpha=deviation)

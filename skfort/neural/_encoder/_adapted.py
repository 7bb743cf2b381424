"""A pretrained encoder whose upper layers learn low-rank updates (Hu et al. 2022).

The pretrained weights never change. So they need no gradients and no optimiser state,
every fit in a process shares them, and a saved tagger leaves them out.

Two short cuts depend on the architecture: starting from the stored states of the frozen
layers, and reading several sentences as one row. Each is taken only if it gives the
model's own output on a sample.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from skfort.corpus import batches, offsets_of, select_rows
from skfort.features import CachedEncoder, equally_long

_UPDATE_SCALE = 2.0
# The relative change in the output that counts as rounding.
_TOLERANCE = {"float32": 1e-4, "bfloat16": 0.03}
# Threads may share a model, so its blocks cannot hold the states of one call.
_frozen_states: ContextVar[Tensor] = ContextVar("frozen_states")


class LowRankUpdate(nn.Module):
    """Adds a product of two thin matrices to a frozen one. It starts at 0.

    The update reads centred inputs. Their mean is longer than their spread, so without
    that it would mostly shift all outputs alike, and a fit could collapse.
    """

    mean: Tensor

    def __init__(self, linear: Any, rank: int) -> None:
        super().__init__()
        shape = linear.weight.shape  # GPT-2 stores its matrices transposed.
        n_inputs, n_outputs = shape if isinstance(linear, Conv1D) else shape[::-1]
        self.down = nn.Parameter(torch.randn(n_inputs, rank) / n_inputs**0.5)
        self.up = nn.Parameter(torch.zeros(rank, n_outputs))
        self.register_buffer("mean", torch.zeros(n_inputs))
        self.seen: list[Tensor] | None = None  # Collects inputs while it is a list.
        linear.register_forward_hook(self._add)

    def _add(self, linear: nn.Module, inputs: Sequence[Tensor], out: Tensor) -> Tensor:
        rows = inputs[0].flatten(0, -2)
        if self.seen is not None:
            self.seen.append(rows)
        thin = torch.addmm(-self.mean @ self.down, rows, self.down)
        updated = torch.addmm(out.flatten(0, -2), thin, self.up, alpha=_UPDATE_SCALE)
        return updated.view_as(out)


class AdaptedEncoder(nn.Module):
    """The encoder, with an update for each matrix in the layers that are tuned.

    Attributes
    ----------
    n_skipped : int
        The layer whose states `forward` starts from, or 0 if it reads ids alone.
    """

    def __init__(
        self, loaded: CachedEncoder, tuned: range, rank: int, cache_bytes: float
    ) -> None:
        super().__init__()
        self.loaded, self.pretrained = loaded, loaded.encoder
        self.splitter, self.cache_bytes = self.pretrained.splitter, 0.0
        network, blocks = loaded.shared_network()
        self._call = network.__call__  # Not a submodule, so not in `state_dict`.
        self.n_skipped, self._can_pack = 0, False
        if blocks is not None:
            self._find_short_cuts(blocks, tuned)
        self.cache_bytes = cache_bytes
        part = network if blocks is None else blocks[tuned.start : tuned.stop]
        trained = set(part.modules())
        # Named as in the checkpoint, so that a saved update finds its own matrix.
        self.updates: Any = nn.ModuleDict(
            {
                name.replace(".", "/"): LowRankUpdate(module, int(rank))
                for name, module in network.named_modules()
                if module in trained and "pooler" not in name
                if isinstance(module, nn.Linear | Conv1D)
            }
        )

    @contextmanager
    def centring(self) -> Iterator[None]:
        """Centre each update on the inputs that it gets within this block."""
        for update in self.updates.values():
            update.seen = []
        yield
        for update in self.updates.values():
            if update.seen:
                update.mean = torch.cat(update.seen).float().mean(dim=0)
            update.seen = None

    @torch.no_grad()
    def _find_short_cuts(self, blocks: Any, tuned: range) -> None:
        splitter = self.splitter
        words = splitter.sample[: splitter.window_size // 4]
        sample = [splitter.frame(np.array([ids]))[0] for ids in (words, words[-2::-1])]
        outputs: list[Any] = []
        with blocks[0].register_forward_hook(lambda *call: outputs.append(call[-1])):
            self(sample)
        for block in blocks[tuned.stop :]:
            block.forward = partial(_pass_on, outputs[0])
        expected = self(sample)

        def agrees(packed: bool) -> bool:
            try:
                found = self(sample, self.frozen_states(sample), packed)
            except Exception:  # Each architecture fails in its own way.
                return False
            error = (found - expected).abs().mean() / expected.abs().mean()
            return bool(error < _TOLERANCE[self.pretrained.precision])

        self.n_skipped = tuned.start
        for block in blocks[: tuned.start]:
            block.forward = partial(_give_frozen_states, outputs[0])
        if not agrees(packed=False):
            self.n_skipped = 0
            for block in blocks[: tuned.start]:
                del block.forward
        # The sample is too short to show that a mask has replaced a sliding window.
        self._can_pack = not getattr(
            self.pretrained.network.config, "sliding_window", 0
        )
        self._can_pack &= agrees(packed=True)

    def frozen_states(self, windows: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return what the skipped layers make of each window."""
        if not self.n_skipped:
            return []
        return self.loaded.window_states(windows, self.n_skipped, self.cache_bytes)

    def forward(
        self,
        windows: Sequence[np.ndarray],
        frozen: Sequence[np.ndarray] = (),
        packed: bool = False,
    ) -> Tensor:
        """Return the last states of the windows' subwords, end to end."""
        offsets, parts, order = offsets_of(windows), [], []
        for chosen, inputs in self._inputs(windows, packed and self._can_pack):
            if frozen:
                states = self._tensor(np.concatenate([frozen[i] for i in chosen]))
                _frozen_states.set(states.view(*inputs["input_ids"].shape, -1))
            with self.pretrained.autocast():
                parts.append(self._call(**inputs).last_hidden_state.flatten(0, 1))
            order.append(chosen)
        places = np.argsort(select_rows(offsets, np.concatenate(order))[0])
        return torch.cat(parts).float()[self._tensor(places)]

    def _inputs(
        self, windows: Sequence[np.ndarray], packed: bool
    ) -> Iterator[tuple[np.ndarray, dict[str, Tensor]]]:
        """Yield some windows' indices and the model's arguments. Nothing is padded."""
        offsets = offsets_of(windows)
        if not packed:
            for chosen in equally_long(np.diff(offsets), self.pretrained.batch_size):
                ids = np.stack([windows[index] for index in chosen])
                yield chosen, {"input_ids": self._tensor(ids)}
            return
        for part in batches(offsets, self.splitter.window_size):
            yield np.arange(part.start, part.stop), self._one_row(windows[part])

    def _one_row(self, windows: Sequence[np.ndarray]) -> dict[str, Tensor]:
        """Join windows, so that each has its own positions and attends to itself."""
        offsets = offsets_of(windows)
        positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
        mask = np.full((offsets[-1], offsets[-1]), -np.inf, np.float32)
        for start, stop in pairwise(offsets):
            mask[start:stop, start:stop] = 0
        return {
            "input_ids": self._tensor(np.concatenate(windows))[None],
            "position_ids": self._tensor(positions + self.pretrained.first_position)[
                None
            ],
            "attention_mask": self._tensor(mask)[None, None],
        }

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.pretrained.device)


def _pass_on(usual_output: Any, states: Tensor, *_: Any, **__: Any) -> Any:
    """Stand in for a block, whose output may be a tuple that starts with the states."""
    if isinstance(usual_output, Tensor):
        return states
    return states, *(None for _ in usual_output[1:])


def _give_frozen_states(usual_output: Any, *_: Any, **__: Any) -> Any:
    return _pass_on(usual_output, _frozen_states.get())

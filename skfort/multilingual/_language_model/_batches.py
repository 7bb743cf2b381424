"""Padded batches of bytes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skfort.multilingual._language_model._text import END, Utf8Texts, states_between
from skfort.neural import batches_by_length
from skfort.neural.tensors import Tensors

_ROUNDING = 8  # PyTorch compiles a kernel for each shape, so lengths are rounded up.


@dataclass
class ByteBatch(Tensors):
    """Sentences side by side. The first four tensors are (n_steps, n_sentences)."""

    before: Tensor  # The byte before each target.
    targets: Tensor
    states: Tensor  # The state of the UTF-8 automaton before each target.
    real: Tensor  # False for padding.
    typology: Tensor  # (n_sentences, n_features)
    seed: int | None = None  # Seeds dropout.
    weight: float = 1.0  # The weight of each byte in the loss.

    def pack(self) -> tuple["ByteBatch", Tensor, list[int]]:
        """Lay the steps end to end, without most of the padding.

        Also return the sentence at each place, and how many sentences each step has.
        They must come longest first, as `BytePadder.split` gives them.
        """
        steps = torch.arange(len(self.real), device=self.real.device)
        kept = steps[:, None] < _rounded(self.real.sum(dim=0))
        parts = [x[kept] for x in (self.before, self.targets, self.states, self.real)]
        before, targets, states, real = parts
        packed = ByteBatch(before, targets, states, real, self.typology)
        return packed, kept.nonzero()[:, 1], kept.sum(dim=1).tolist()

    def __len__(self) -> int:
        """Return 1: batches count equally in an epoch's loss, as `weight` is shared."""
        return 1


@dataclass
class BytePadder:
    """Pads sentences into batches, and attaches their languages' typology."""

    languages: np.ndarray  # Each sentence's row of `typology`.
    typology: np.ndarray
    by_language: bool  # A hypernetwork makes weights for one language at a time.

    def split(
        self, encoded: Utf8Texts, size: int, random: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """Return the sentences of each batch of about `size` bytes."""
        lengths = _rounded(np.diff(encoded.offsets))
        groups = self.languages if self.by_language else None
        return batches_by_length(lengths, size, random, groups)

    def batch(
        self, encoded: Utf8Texts, rows: np.ndarray
    ) -> tuple[ByteBatch, np.ndarray]:
        """Return a batch, and where in `encoded` its real bytes come from."""
        starts, stops = encoded.offsets[rows], encoded.offsets[rows + 1]
        places = starts + np.arange(_rounded((stops - starts).max()))[:, None]
        real = places < stops
        targets = encoded.data[np.minimum(places, stops - 1)].astype(np.int64)
        before = np.vstack([np.full(len(rows), END), targets[:-1]])
        states = states_between(before, targets)
        typology = self.typology[self.languages[rows]]
        arrays = (before, targets, states, real, typology)
        tensors: list[Any] = list(map(torch.from_numpy, arrays))
        return ByteBatch(*tensors), places[real]


class TrainingBatches:
    """Shuffled batches. Each epoch gets its texts, with new swaps, from `spell`."""

    def __init__(
        self,
        spell: Callable[[], list[str]],
        padder: BytePadder,
        size: int,
        random: np.random.Generator,
    ) -> None:
        self.spell, self.padder, self.size, self.random = spell, padder, size, random
        encoded = Utf8Texts.of(spell())
        self.n_bytes = len(encoded.data)
        self.n_batches = len(padder.split(encoded, size))

    def __len__(self) -> int:
        """Return a typical epoch's number of batches. Swaps change it a little."""
        return self.n_batches

    def __iter__(self) -> Iterator[tuple[ByteBatch, Tensor]]:
        encoded = Utf8Texts.of(self.spell())
        groups = self.padder.split(encoded, self.size, self.random)
        for rows in groups:
            batch, _ = self.padder.batch(encoded, rows)
            batch.seed = int(self.random.integers(2**63))
            batch.weight = len(groups) / len(encoded.data)
            yield batch, batch.targets


def _rounded(lengths: Any) -> Any:
    return -(-lengths // _ROUNDING) * _ROUNDING

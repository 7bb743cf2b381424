"""Padded batches of bytes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skfort.multilingual._language_model._text import END, Encoded, states_between
from skfort.neural import batches_by_length

_ROUNDING = 8  # PyTorch compiles a recurrent CPU kernel for each shape, so have few.


@dataclass
class Batch:
    """Sentences side by side. The first four tensors are (n_steps, n_sentences)."""

    before: Tensor
    targets: Tensor
    states: Tensor  # Of the UTF-8 automaton.
    real: Tensor  # False for padding.
    typology: Tensor  # (n_sentences, n_features)
    seed: int | None = None  # Of the dropout.
    weight: float = 1.0  # Of each byte in the loss.

    def to(self, device: Any) -> "Batch":
        """Return the batch on a device."""
        tensors = {k: v for k, v in vars(self).items() if isinstance(v, Tensor)}
        moved: dict[str, Any] = {k: v.to(device) for k, v in tensors.items()}
        return replace(self, **moved)

    def pack(self) -> tuple["Batch", Tensor, list[int]]:
        """Lay the steps end to end, without most of the padding.

        Also return the sentence at each place, and how many sentences each step has.
        They must come longest first, as `Batcher.split` gives them.
        """
        steps = torch.arange(len(self.real), device=self.real.device)
        kept = steps[:, None] < _rounded(self.real.sum(dim=0))
        b, t, s, r = (
            x[kept] for x in (self.before, self.targets, self.states, self.real)
        )
        packed = Batch(b, t, s, r, self.typology)
        return packed, kept.nonzero()[:, 1], kept.sum(dim=1).tolist()

    def __len__(self) -> int:
        """Every batch counts alike in an epoch's loss, since `weight` is shared."""
        return 1


@dataclass
class Batcher:
    """Makes batches of some sentences, whichever way they are spelt."""

    languages: np.ndarray  # Each sentence's row of `typology`.
    typology: np.ndarray
    by_language: bool  # A hypernetwork makes weights for one language at a time.

    def split(
        self, encoded: Encoded, size: int, random: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """Return the sentences of each batch of about `size` bytes."""
        lengths = _rounded(np.diff(encoded.offsets))
        if not self.by_language:
            return batches_by_length(lengths, size, random)
        groups = [
            rows
            for language in range(len(self.typology))
            for rows in batches_by_length(
                lengths * (self.languages == language), size, random
            )
        ]
        if random is not None:
            random.shuffle(groups)
        return groups

    def batch(self, encoded: Encoded, rows: np.ndarray) -> tuple[Batch, np.ndarray]:
        """Return a batch, and where in `encoded` its real bytes come from."""
        starts, stops = encoded.offsets[rows], encoded.offsets[rows + 1]
        places = starts + np.arange(_rounded((stops - starts).max()))[:, None]
        real = places < stops
        targets = encoded.data[np.minimum(places, stops - 1)].astype(np.int64)
        before = np.vstack([np.full(len(rows), END), targets[:-1]])
        states = states_between(before, targets)
        typology = self.typology[self.languages[rows]]
        b, t, s, r, f = map(torch.from_numpy, (before, targets, states, real, typology))
        return Batch(b, t, s, r, f), places[real]


class Epochs:
    """Training batches. Each pass spells the sentences anew, and shuffles them."""

    def __init__(
        self,
        spell: Callable[[], list[str]],
        batcher: Batcher,
        size: int,
        random: np.random.Generator,
    ) -> None:
        self.spell, self.batcher, self.size, self.random = spell, batcher, size, random
        encoded = Encoded.of(spell())
        self.n_bytes = len(encoded.data)
        self.n_batches = len(batcher.split(encoded, size))

    def __len__(self) -> int:
        """The batches of a typical pass: spelling changes their number a little."""
        return self.n_batches

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        encoded = Encoded.of(self.spell())
        groups = self.batcher.split(encoded, self.size, self.random)
        for rows in groups:
            batch, _ = self.batcher.batch(encoded, rows)
            batch.seed = int(self.random.integers(2**63))
            batch.weight = len(groups) / len(encoded.data)
            yield batch, batch.targets


def _rounded(lengths: Any) -> Any:
    return -(-lengths // _ROUNDING) * _ROUNDING

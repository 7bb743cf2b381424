"""Batches of tokens, in chunks that each have one language."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from skfort.corpus import TokenMatrix
from skfort.multilingual._zero_shot._grid import TaskLanguageGrid
from skfort.neural.tensors import Tensors

_CHUNK_TOKENS = 128
_BATCH_CHUNKS = 8
_FEWEST_STEPS = 200


@dataclass
class ChunkBatch(Tensors):
    """Equally long chunks of tokens. Padding has the weight 0."""

    matrix: TokenMatrix
    rows: np.ndarray  # (n_chunks, n_tokens), into the matrix
    languages: Tensor  # (n_chunks,)
    weights: np.ndarray  # (n_chunks, n_tokens, n_tasks)
    share: float  # One token's share of the corpus, which scales the KL term.
    generator: torch.Generator

    def __len__(self) -> int:
        return self.rows.size


class ChunkBatches:
    """Batches that hold every labelled token once an epoch, in a new order each time.

    A chunk needs one head, so a batch is one batched matrix product however many
    languages there are. With `in_order`, a chunk is a run of neighbouring tokens,
    which spares an encoder from reading a whole sentence for each.
    """

    def __init__(
        self,
        grid: TaskLanguageGrid,
        random: np.random.Generator,
        in_order: bool = False,
    ) -> None:
        self.grid, self.random, self.in_order = grid, random, in_order
        self.generator = torch.Generator().manual_seed(int(random.integers(2**63)))
        labelled = grid.weights.sum(axis=1) > 0
        self.tokens = [rows[labelled[rows]] for rows in grid.by_language()]
        self.size = min(_CHUNK_TOKENS, max(map(len, self.tokens)))
        self.counts = [-(-len(rows) // self.size) for rows in self.tokens]

    def __len__(self) -> int:
        return -(-sum(self.counts) // _BATCH_CHUNKS)

    def epochs(self, usual: int) -> int:
        """Return `usual`, or more if the corpus is too small to learn in so few."""
        return max(usual, -(-_FEWEST_STEPS // len(self)))

    def __iter__(self) -> Iterator[tuple[ChunkBatch, Tensor]]:
        grid, parts = self.grid, []
        for rows, count in zip(self.tokens, self.counts, strict=True):
            rows = rows if self.in_order else self.random.permutation(rows)
            padding = count * self.size - len(rows)
            parts.append(np.pad(rows, (0, padding), constant_values=-1))
        chunks = np.concatenate(parts).reshape(-1, self.size)
        languages = np.repeat(np.arange(len(parts)), self.counts)
        for chosen in np.array_split(self.random.permutation(len(chunks)), len(self)):
            rows = chunks[chosen]
            weights = grid.weights[rows] * (rows >= 0)[..., None]
            rows = np.where(rows >= 0, rows, rows[:, :1])
            batch = ChunkBatch(
                grid.matrix,
                rows,
                torch.from_numpy(languages[chosen]),
                weights,
                1 / chunks.size,
                self.generator,
            )
            yield batch, torch.from_numpy(grid.targets[rows])

"""The batches that a fine-tuned encoder trains and predicts on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skfort.corpus import (
    count_by_sentence,
    flatten,
    offsets_of,
    select_rows,
    unflatten,
)
from skfort.features import Subwords
from skfort.inference.chain import Chain
from skfort.neural._encoder._adapted import AdaptedEncoder
from skfort.neural._task import Task
from skfort.neural.tensors import Tensors
from skfort.taggers import cut_into_pieces

# A text of twice as many words is learnt in pieces, which bounds a step's memory.
_PIECE_WORDS = 64
# The frozen layers run on this many subwords at once, among which many sentences are
# equally long. Their states take 200 MB in a base model.
_FROZEN_SUBWORDS = 1 << 16
_STANDARDIZING_SENTENCES = 32


@dataclass
class WindowBatch(Tensors):
    """Some sentences, as windows of subwords."""

    windows: list[np.ndarray]
    frozen: list[np.ndarray]  # For each window, the states of the last frozen layer.
    places: Tensor  # Each subword's place, counting through the windows.
    word_starts: Tensor  # Where each word's subwords start in `places`.
    offsets: np.ndarray
    seed: int = 0  # Seeds dropout.
    masks: Any = None
    weights: Any = None
    task: int = 0

    def __len__(self) -> int:
        return len(self.word_starts)


def window_batches(
    groups: Sequence[Sequence[Subwords]], encoder: AdaptedEncoder
) -> Iterator[WindowBatch]:
    """Yield a batch for each group of sentences, running the frozen layers once."""
    windows = [flatten(sentence.windows for sentence in group) for group in groups]
    frozen = iter(encoder.frozen_states(flatten(windows)))
    for group, own in zip(groups, windows, strict=True):
        starts = np.cumsum([0, *(sentence.windows.size for sentence in group)])
        places = [s.places + start for s, start in zip(group, starts, strict=False)]
        word_sizes = [sentence.word_sizes for sentence in group]
        sizes = np.concatenate(word_sizes)
        yield WindowBatch(
            own,
            list(islice(frozen, len(own))),
            torch.from_numpy(np.concatenate(places)),
            torch.from_numpy(np.cumsum(sizes) - sizes),
            offsets_of(word_sizes),
        )


class TaggedWindows:
    """The batches of a tagged corpus, of about equal size. Iterating makes one pass."""

    def __init__(
        self,
        task: Task,
        encoder: AdaptedEncoder,
        batch_tokens: int,
        random: np.random.Generator,
    ) -> None:
        corpus, tags, self.encoder = task.corpus, task.tags, encoder
        self.weights, self.random = corpus.token_weights, random
        self.masks, self.codes = tags.constraints(corpus.labels, len(self.weights))
        chain = Chain.allocate(len(tags.classes), tags.transitions, self.masks, 0)
        self.offsets = cut_into_pieces(
            corpus.matrix.offsets, self.codes, chain, _PIECE_WORDS
        )
        self.tagged = np.flatnonzero(
            count_by_sentence(corpus.informative, self.offsets)
        )
        pieces = unflatten(flatten(corpus.matrix.sentences), self.offsets)
        self.subwords = encoder.splitter.read(pieces[self.tagged].tolist())
        self.sizes = np.array([piece.windows.size for piece in self.subwords])
        n_tokens = np.diff(self.offsets)[self.tagged].sum()
        self.n_batches = int(min(-(-n_tokens // batch_tokens), len(self.tagged)))

    def __len__(self) -> int:
        return self.n_batches

    def sample(self) -> list[Subwords]:
        """Return enough sentences, at random, to standardise word vectors by."""
        chosen = self.random.permutation(len(self.subwords))[:_STANDARDIZING_SENTENCES]
        return [self.subwords[index] for index in chosen]

    def __iter__(self) -> Iterator[tuple[WindowBatch, Tensor]]:
        order = self.random.permutation(len(self.tagged))
        groups = np.array_split(order, self.n_batches)
        step = max(1, _FROZEN_SUBWORDS * self.n_batches // self.sizes.sum())
        for first in range(0, len(groups), step):
            part = groups[first : first + step]
            sentences = [[self.subwords[i] for i in group] for group in part]
            made = window_batches(sentences, self.encoder)
            for group, batch in zip(part, made, strict=True):
                tokens, _ = select_rows(self.offsets, self.tagged[group])
                batch.seed = int(self.random.integers(2**63))
                batch.masks, batch.weights = self.masks, self.weights[tokens]
                yield batch, torch.from_numpy(self.codes[tokens])


@dataclass
class MixedWindows:
    """The batches of several tasks, in a random order. Iterating makes one pass."""

    tasks: Sequence[TaggedWindows]
    random: np.random.Generator

    def __len__(self) -> int:
        return sum(map(len, self.tasks))

    def __iter__(self) -> Iterator[tuple[WindowBatch, Tensor]]:
        passes = [iter(task) for task in self.tasks]
        turns = np.repeat(range(len(passes)), [*map(len, self.tasks)])
        for task in self.random.permutation(turns).tolist():
            batch, codes = next(passes[task])
            batch.task = task
            yield batch, codes

"""The batches that a recurrent tagger trains and predicts on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from skorch.callbacks import Callback
from torch import Tensor

from skfort.corpus import TokenMatrix, select_rows
from skfort.neural._batching import batches_by_length
from skfort.neural._task import Task
from skfort.neural._vocabulary import EmbeddingVocabulary
from skfort.neural.layers import PaddingIndex
from skfort.neural.tensors import Tensors

# PyTorch compiles a kernel for each shape, so the number of spellings is rounded up.
_SPELLING_STEP = 32
# Longer words are padded in a group of their own, since most words are short.
_SHORT_WORD = 8


@dataclass
class SentenceBatch(Tensors):
    """Some sentences of one task, with their tokens end to end."""

    task: int
    offsets: np.ndarray
    padding: PaddingIndex
    words: Tensor
    spellings: Tensor  # Each token's column, counting through all of `characters`.
    characters: list[Tensor]  # Groups of shape (2, n_steps, n_spellings).
    n_characters: list[Tensor]
    dense: Tensor
    sparse: list[Tensor]  # Columns, row starts and values.
    seed: int = 0  # Seeds dropout and noise.
    # The loss reads these as NumPy arrays: the sets of tags, and the tokens' weights.
    masks: Any = None
    weights: Any = None

    def __len__(self) -> int:
        return len(self.words)


class EncodedText:
    """A corpus, encoded once, from which batches are cut."""

    def __init__(
        self, matrix: TokenMatrix, vocabulary: EmbeddingVocabulary, lower: bool = False
    ):
        self.matrix = matrix
        self.spellings = vocabulary.spell(matrix.sentences, lower)

    def batch(
        self, sentences: np.ndarray, task: int = 0, lowered: Any = False
    ) -> tuple[SentenceBatch, np.ndarray]:
        """Return a batch and its tokens' indices. `lowered` sentences lose capitals."""
        matrix, spellings = self.matrix, self.spellings
        tokens, offsets = select_rows(matrix.offsets, sentences)
        lengths, codes = np.diff(offsets), spellings.codes[tokens]
        if np.any(lowered):
            codes = np.where(
                np.repeat(lowered, lengths), spellings.lowered[codes], codes
            )
        columns, characters, n_characters = self._spell(codes)
        sparse = []
        if matrix.rows.n_columns:
            rows = matrix.rows.take(tokens).to_scipy()
            sparse = [rows.indices, rows.indptr[:-1], rows.data]
        batch = SentenceBatch(
            task,
            offsets,
            PaddingIndex.of(lengths),
            words=torch.from_numpy(spellings.words[codes]),
            spellings=torch.from_numpy(columns),
            characters=list(map(torch.from_numpy, characters)),
            n_characters=list(map(torch.from_numpy, n_characters)),
            dense=torch.from_numpy(matrix.dense[tokens]),
            sparse=list(map(torch.from_numpy, sparse)),
        )
        return batch, tokens

    def _spell(self, codes: np.ndarray) -> tuple[np.ndarray, list[Any], list[Any]]:
        """Return each token's column, and groups that hold each spelling once."""
        columns, characters, lengths = np.empty(len(codes), np.int64), [], []
        is_long, first = self.spellings.lengths[codes] > _SHORT_WORD, 0
        for chosen in filter(np.any, (~is_long, is_long)):
            distinct, inverse = np.unique(codes[chosen], return_inverse=True)
            columns[chosen] = first + inverse
            size = len(distinct) + -len(distinct) % _SPELLING_STEP
            distinct, first = np.resize(distinct, size), first + size
            lengths.append(self.spellings.lengths[distinct])
            characters.append(
                self.spellings.characters[:, : lengths[-1].max(), distinct]
            )
        return columns, characters, lengths


class TaskBatches:
    """The batches of one task, with their tags. Iterating makes one pass."""

    def __init__(
        self,
        task: Task,
        index: int,
        vocabulary: EmbeddingVocabulary,
        batch_tokens: int,
        random: np.random.Generator,
        word_dropout: float = 0.0,
        case_dropout: float = 0.0,
    ) -> None:
        self.task, self.index, self.batch_tokens = task, index, batch_tokens
        self.random, self.case_dropout = random, case_dropout
        corpus = task.corpus
        self.text = EncodedText(corpus.matrix, vocabulary, lower=case_dropout > 0)
        self.lengths = task.labelled_lengths()
        self.masks, self.codes = task.tags.constraints(
            corpus.labels, corpus.matrix.n_tokens
        )
        spellings = self.text.spellings
        counts = np.bincount(spellings.words[spellings.codes]).clip(1)
        self.word_drop_rates = word_dropout / (word_dropout + counts)
        self.n_batches = len(batches_by_length(self.lengths, batch_tokens))

    def __len__(self) -> int:
        return self.n_batches

    def batches_per_epoch(self, n_main: int) -> int:
        """Return the number of batches an epoch, when the main task has `n_main`."""
        if self.task.share is None:
            return len(self)
        wanted = max(1, round(self.task.share * n_main))
        return wanted if self.task.repeats else min(wanted, len(self))

    def __iter__(self) -> Iterator[tuple[SentenceBatch, Tensor]]:
        random = self.random
        for sentences in batches_by_length(self.lengths, self.batch_tokens, random):
            lowered = random.random(len(sentences)) < self.case_dropout
            batch, tokens = self.text.batch(sentences, self.index, lowered)
            words = batch.words.numpy()
            words[random.random(len(words)) < self.word_drop_rates[words]] = 0
            batch.seed = int(random.integers(2**63))
            batch.masks = self.masks
            batch.weights = self.task.weight * self.task.corpus.token_weights[tokens]
            yield batch, torch.from_numpy(self.codes[tokens])


class MixedBatches:
    """The batches of all tasks, shuffled together. An epoch is a pass over the first.

    Each task has its own random generator. So adding a task changes neither the order
    nor the dropout of the others, and fits with and without it can be compared fairly.
    """

    def __init__(
        self, tasks: Sequence[TaskBatches], random: np.random.Generator
    ) -> None:
        self.tasks, self.random = tasks, random
        self.streams = [chain.from_iterable(repeat(one)) for one in tasks]
        counts = [one.batches_per_epoch(len(tasks[0])) for one in tasks]
        self.turns = np.repeat(np.arange(len(tasks)), counts)

    def __len__(self) -> int:
        return len(self.turns)

    def __iter__(self) -> Iterator[tuple[SentenceBatch, Tensor]]:
        for turn in self.random.permutation(self.turns):
            yield next(self.streams[turn])


class TaskLosses(Callback):
    """Record each task's own mean loss in an epoch, as ``"<name>_loss"``."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks

    def on_epoch_begin(self, net: Any, **_: Any) -> None:
        self.sums_ = np.zeros((len(self.tasks), 2))

    def on_batch_end(
        self, net: Any, batch: Any, training: bool, loss: Tensor, **_: Any
    ) -> None:
        if training:
            inputs, _codes = batch
            self.sums_[inputs.task] += loss.item() * len(inputs), inputs.weights.sum()

    def on_epoch_end(self, net: Any, **_: Any) -> None:
        for task, (loss, weight) in zip(self.tasks, self.sums_.tolist(), strict=True):
            net.history.record(f"{task.name}_loss", loss / weight)

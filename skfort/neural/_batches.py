"""Corpora as batches of tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from skorch.callbacks import Callback
from torch import Tensor

from skfort.corpus import TokenMatrix, select_rows
from skfort.neural._batching import batches_by_length
from skfort.neural._lexicon import Lexicon
from skfort.neural._task import Task
from skfort.neural.layers import Layout

# Rounding up the number of spellings leaves few shapes, each of which is compiled.
_SPELLING_STEP = 32
# Longer words are padded in a group of their own, since most words are short.
_SHORT_WORD = 8


@dataclass
class Batch:
    """Some sentences of one task, with their tokens end to end."""

    task: int
    offsets: np.ndarray
    layout: Layout
    words: Tensor
    spellings: Tensor  # Each token's column, counting through all of `characters`.
    characters: tuple[Tensor, ...]  # Groups of shape (2, n_steps, n_spellings).
    n_characters: tuple[Tensor, ...]
    dense: Tensor
    sparse: tuple[Tensor, ...]  # Columns, row starts and values.
    seed: int = 0  # Of dropout and noise.
    # The loss reads these as NumPy arrays: the sets of tags, and the tokens' weights.
    masks: Any = None
    weights: Any = None

    def __len__(self) -> int:
        return len(self.words)

    def to(self, device: Any) -> "Batch":
        """Return the batch on `device`."""
        if torch.device(device).type == "cpu":
            return self
        moved: dict[str, Any] = {
            name: value.to(device)
            if isinstance(value, Tensor)
            else tuple(part.to(device) for part in value)
            for name, value in vars(self).items()
            if isinstance(value, Tensor | tuple)
        }
        moved["layout"] = Layout(*moved["layout"])
        return replace(self, **moved)


class EncodedText:
    """A corpus, encoded once, from which batches are cut."""

    def __init__(self, matrix: TokenMatrix, lexicon: Lexicon, lower: bool = False):
        self.matrix = matrix
        self.spellings = lexicon.spell(matrix.sentences, lower)

    def batch(
        self, sentences: np.ndarray, task: int = 0, lowered: Any = False
    ) -> tuple[Batch, np.ndarray]:
        """Return the batch, with `lowered` sentences in lower case, and its rows."""
        matrix, spellings = self.matrix, self.spellings
        tokens, offsets = select_rows(matrix.offsets, sentences)
        lengths, codes = np.diff(offsets), spellings.codes[tokens]
        if np.any(lowered):
            codes = np.where(
                np.repeat(lowered, lengths), spellings.lowered[codes], codes
            )
        columns, characters, n_characters = self._spell(codes)
        sparse: tuple[np.ndarray, ...] = ()
        if matrix.rows.n_columns:
            rows = matrix.rows.take(tokens).to_scipy()
            sparse = (rows.indices, rows.indptr[:-1], rows.data)
        batch = Batch(
            task,
            offsets,
            Layout.of(lengths),
            words=torch.from_numpy(spellings.words[codes]),
            spellings=torch.from_numpy(columns),
            characters=tuple(map(torch.from_numpy, characters)),
            n_characters=tuple(map(torch.from_numpy, n_characters)),
            dense=torch.from_numpy(matrix.dense[tokens]),
            sparse=tuple(map(torch.from_numpy, sparse)),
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


class Lessons:
    """The batches of one task, with their tags. Iterating makes one pass."""

    def __init__(
        self,
        task: Task,
        index: int,
        lexicon: Lexicon,
        batch_tokens: int,
        random: np.random.Generator,
        word_dropout: float = 0.0,
        case_dropout: float = 0.0,
    ) -> None:
        self.task, self.index, self.batch_tokens = task, index, batch_tokens
        self.random, self.case_dropout = random, case_dropout
        problem = task.problem
        self.text = EncodedText(problem.matrix, lexicon, lower=case_dropout > 0)
        self.lengths = task.taught()
        self.masks, self.codes = task.tags.constraints(
            problem.labels, problem.matrix.n_tokens
        )
        spellings = self.text.spellings
        counts = np.bincount(spellings.words[spellings.codes]).clip(1)
        self.hidden = word_dropout / (word_dropout + counts)
        self.n_batches = len(batches_by_length(self.lengths, batch_tokens))

    def __len__(self) -> int:
        return self.n_batches

    def n_turns(self, n_main: int) -> int:
        """Return the batches in an epoch, in which the main task has `n_main`."""
        if self.task.share is None:
            return len(self)
        wanted = max(1, round(self.task.share * n_main))
        return wanted if self.task.repeats else min(wanted, len(self))

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        random = self.random
        for sentences in batches_by_length(self.lengths, self.batch_tokens, random):
            lowered = random.random(len(sentences)) < self.case_dropout
            batch, tokens = self.text.batch(sentences, self.index, lowered)
            words = batch.words.numpy()
            words[random.random(len(words)) < self.hidden[words]] = 0
            batch.seed = int(random.integers(2**63))
            batch.masks = self.masks
            batch.weights = self.task.weight * self.task.problem.token_weights[tokens]
            yield batch, torch.from_numpy(self.codes[tokens])


class Curriculum:
    """The batches of all tasks, shuffled together. The first task sets the epoch.

    Each task draws on its own generator, so adding a task changes neither the order
    nor the dropout of the others, and a comparison with and without it is paired.
    """

    def __init__(self, lessons: Sequence[Lessons], random: np.random.Generator) -> None:
        self.lessons, self.random = lessons, random
        self.streams = [chain.from_iterable(repeat(one)) for one in lessons]
        counts = [one.n_turns(len(lessons[0])) for one in lessons]
        self.turns = np.repeat(np.arange(len(lessons)), counts)

    def __len__(self) -> int:
        return len(self.turns)

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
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

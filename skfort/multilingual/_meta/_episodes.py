"""Episodes: for each of several languages, a few samples to adapt on and to test on.

The languages lie along the first axis of every tensor, padded with tokens of weight 0.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from skfort.corpus import SparseRows, select_rows
from skfort.multilingual._meta._samples import TokenSamples
from skfort.multilingual._meta._sparse import SparseMatrix
from skfort.neural.tensors import Tensors

_QUERY_SAMPLES = 8
_MIN_STEPS_PER_EPOCH = 10


@dataclass
class EpisodeTokens(Tensors):
    """A support set or a query set for each language."""

    dense: Tensor  # (n_groups, n_tokens, n_dense)
    sparse: SparseMatrix  # (n_groups * n_tokens, n_groups * n_columns)
    targets: Tensor  # (n_groups, n_outputs, n_tokens)
    weights: Tensor  # (n_groups, n_tokens), summing to 1 or to 0 in a group
    samples: Tensor  # (n_groups, n_tokens): which of the group's samples
    shares: Tensor  # Like `targets`: each token's weight, spread over its targets.
    ruled_out: Tensor | None  # The opposite of `targets`, if a token has several.


@dataclass
class Episode(Tensors):
    """One step of training, or the support set of one adaptation."""

    members: Tensor  # (n_groups,): the languages that take part
    columns: Tensor  # (n_groups, n_columns): the sparse features that each one has
    support: EpisodeTokens | None
    query: EpisodeTokens | None
    dense_kept: Tensor | None = None  # (n_groups, n_dense), for dropout
    sparse_kept: Tensor | None = None  # (n_groups, n_columns)

    def __len__(self) -> int:
        return len(self.members)


def build_episode(
    samples: TokenSamples,
    members: np.ndarray,
    supports: Sequence[np.ndarray],
    queries: Sequence[np.ndarray] = (),
) -> Episode:
    """Gather the samples that each of the `members` adapts on, and is tested on."""
    padded = [_pad_tokens(samples.offsets, chosen) for chosen in (supports, queries)]
    blocks = [samples.sparse(tokens.ravel()) for tokens, _ in padded]
    columns, blocks = _own_columns(blocks, len(members))
    support, query = (
        _gather(samples, *indices, block) if indices[0].size else None
        for indices, block in zip(padded, blocks, strict=True)
    )
    return Episode(torch.tensor(members), torch.from_numpy(columns), support, query)


def _pad_tokens(
    offsets: np.ndarray, chosen: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's tokens, and their samples' numbers, or -1 for padding."""
    runs = [select_rows(offsets, own) for own in chosen]
    shape = (len(runs), max((len(tokens) for tokens, _ in runs), default=0))
    tokens, numbers = np.zeros(shape, np.int64), np.full(shape, -1)
    for group, (own, starts) in enumerate(runs):
        tokens[group, : len(own)] = own
        numbers[group, : len(own)] = np.arange(len(starts) - 1).repeat(np.diff(starts))
    return tokens, numbers


def _own_columns(
    blocks: list[SparseRows], n_groups: int
) -> tuple[np.ndarray, list[SparseRows]]:
    """Give each group a range of columns, for just the sparse features that it has.

    So a step costs the same however large the vocabulary is.
    """
    width = max(1, blocks[0].n_columns)
    keys = []
    for block in blocks:
        borders = np.arange(n_groups + 1) * ((len(block.starts) - 1) // n_groups)
        groups = np.arange(n_groups).repeat(np.diff(block.starts[borders]))
        keys.append(groups * width + block.columns)
    distinct, codes = np.unique(np.concatenate(keys), return_inverse=True)
    groups, originals = np.divmod(distinct, width)
    places = np.arange(len(groups)) - np.searchsorted(groups, groups)
    columns = np.zeros((n_groups, places.max(initial=-1) + 1), np.int64)
    columns[groups, places] = originals
    renamed = (groups * columns.shape[1] + places).astype(np.int32)[codes]
    return columns, [
        block._replace(columns=own, n_columns=columns.size)
        for block, own in zip(blocks, np.split(renamed, [len(keys[0])]), strict=True)
    ]


def _gather(
    samples: TokenSamples, tokens: np.ndarray, numbers: np.ndarray, sparse: SparseRows
) -> EpisodeTokens:
    weights = samples.weights[tokens] * (numbers >= 0)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    targets = torch.from_numpy(samples.targets[tokens]).mT.contiguous()
    weighted, counts = torch.from_numpy(weights).float(), targets.sum(1)
    return EpisodeTokens(
        torch.from_numpy(samples.dense(tokens)),
        SparseMatrix.from_rows(sparse),
        targets,
        weighted,
        torch.from_numpy(numbers + 1),
        targets * (weighted / counts.clamp(1))[:, None],
        ~targets if (weighted * (counts > 1)).any() else None,
    )


@dataclass
class Episodes:
    """Random episodes. An epoch reads about as many samples as the corpus holds.

    A language's support and query sets never share a sample. They share a paragraph
    only if there is no other. Their sizes are counted in samples of the corpus's mean
    length, so that little is padded.

    The initial weights soon fit the training languages, which would leave the inner
    loop nothing to learn. So an episode that adapts disguises each language. It hides
    from the initial weights a share `disguise` of the dense features, and the sparse
    features that no other language has.
    """

    samples: TokenSamples
    groups: list[np.ndarray]
    shots: Sequence[int]
    batch_groups: int
    dropout: float
    disguise: float
    random: np.random.Generator

    def __post_init__(self) -> None:
        self.lengths = np.diff(self.samples.offsets)
        self.mean_length = self.lengths[np.concatenate(self.groups)].mean()
        self.batch_groups = min(self.batch_groups, len(self.groups))
        n_owners = np.zeros(self.samples.matrix.rows.n_columns, np.int64)
        for members in self.groups:
            tokens, _ = select_rows(self.samples.offsets, members)
            n_owners[self.samples.sparse(tokens).columns] += 1  # Once a column.
        self.is_shared = torch.from_numpy(n_owners >= min(2, len(self.groups)))

    def __len__(self) -> int:
        per_step = self.batch_groups * (_QUERY_SAMPLES + float(np.mean(self.shots)))
        return max(_MIN_STEPS_PER_EPOCH, round(sum(map(len, self.groups)) / per_step))

    def __iter__(self) -> Iterator[tuple[Episode, Tensor]]:
        for shots in self.random.permutation(np.resize(self.shots, len(self))):
            episode = self.draw(shots)
            yield episode, episode.members

    def draw(self, shots: int) -> Episode:
        """Return an episode with about `shots` support samples a language."""
        members = self.random.permutation(len(self.groups))[: self.batch_groups]
        # With no support to read, there is time for a larger query.
        n_query = _QUERY_SAMPLES if shots else 2 * _QUERY_SAMPLES
        supports, queries = [], []
        for member in members:
            own = self.groups[member]
            size = min(len(own), 8 * (shots + n_query))  # Enough even if all are short.
            drawn = self.random.choice(own, size, replace=False)
            supports.append(self._first(drawn[: size // 2], shots))
            queries.append(
                self._first(self._on_other_texts(drawn, supports[-1]), n_query)
            )
        episode = build_episode(self.samples, members, supports, queries)
        assert episode.query is not None
        shape = (len(members), episode.query.dense.shape[2])
        disguise = self.disguise if shots else 0.0
        episode.dense_kept = self._dropout_mask(shape, max(self.dropout, disguise))
        episode.sparse_kept = self._dropout_mask(episode.columns.shape, self.dropout)
        if disguise:
            episode.sparse_kept *= self.is_shared[episode.columns]
        return episode

    def _on_other_texts(self, drawn: np.ndarray, support: np.ndarray) -> np.ndarray:
        """Return the samples after `support` that are not on one of its texts."""
        texts = self.samples.rows[self.samples.offsets[drawn]]
        is_apart = ~np.isin(texts, texts[: len(support)])
        return drawn[is_apart] if is_apart.any() else drawn[len(support) :]

    def _first(self, drawn: np.ndarray, count: int) -> np.ndarray:
        """Return the first samples, up to the length of `count` average ones."""
        ends = self.lengths[drawn].cumsum()
        fitting = np.searchsorted(ends, count * self.mean_length, side="right")
        return drawn[: max(int(fitting), min(count, 1))]

    def _dropout_mask(self, shape: Sequence[int], dropout: float) -> Tensor:
        kept = self.random.random(shape, np.float32) >= dropout
        return torch.from_numpy(kept / np.float32(1 - dropout))

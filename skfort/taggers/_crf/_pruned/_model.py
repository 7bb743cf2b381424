"""A CRF whose tags share weights by their parts, and the predictions that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from skfort._utils._simd import aligned_zeros, padded
from skfort.corpus import Labels, TokenMatrix, object_array
from skfort.inference import n_best, tag_masks, transition_table
from skfort.inference.chain import END, START
from skfort.inference.chain_pruned import Candidates
from skfort.taggers._crf._model import BaseModel, Constraints, kernel_features
from skfort.taggers._crf._pruned._kernels import (
    ANY,
    FREE,
    SOME,
    Allowed,
    Block,
    PartWeights,
    find_candidates,
    write_best_tags,
    write_marginals,
)
from skfort.taggers._crf._pruned._parts import choose_parts, parts_by_tag

N_SLOTS = 8
_PRUNED_PENALTY = 40.0
_BATCH_TOKENS = 1024
_NO_SCORES = np.empty((0, 0), np.float32)


@dataclass
class PrunedModel(BaseModel):
    """Weights for a large set of plain tags.

    A feature has a weight for each of the `parts`, and a tag scores the sum of its
    parts. The first few tags that a feature is seen with also get a *slot*, which is a
    weight for the whole tag. Transitions are between parts. Only a token's best few
    tags enter the chain.
    """

    classes: np.ndarray
    parts: np.ndarray
    weights: np.ndarray
    slot_tags: np.ndarray
    slot_weights: np.ndarray
    biases: np.ndarray
    pair_weights: np.ndarray
    # The most candidates of a token, and how far below its best they may score.
    pruning: tuple[int, float] = 8, 4.0
    scheme: None = None

    @classmethod
    def zeros(
        cls, classes: np.ndarray, labels: Labels, n_features: int
    ) -> "PrunedModel":
        """Return a model that knows only how common each tag is."""
        counts = labels.counts @ labels.shares(classes)
        parts = choose_parts(classes, counts)
        width = padded(len(parts))
        return cls(
            classes,
            parts,
            aligned_zeros(n_features, width, np.float32),
            np.full((n_features, N_SLOTS), FREE, np.int16),
            np.zeros((n_features, N_SLOTS), np.float32),
            np.log1p(counts).astype(np.float32),
            aligned_zeros(width, width, np.float32),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _parts_by_tag(self) -> tuple[np.ndarray, ...]:
        return parts_by_tag(self.classes, self.parts)

    @property
    def arrays(self) -> PartWeights:
        """The weights, as the kernels take them."""
        slots = self.slot_tags, self.slot_weights
        rest = self.biases, self.pair_weights, *self._parts_by_tag
        return PartWeights(self.weights, *slots, *rest)

    @property
    def learnt(self) -> tuple[np.ndarray, ...]:
        """The arrays that training changes."""
        return self.arrays[:5]

    @property
    def by_feature(self) -> tuple[np.ndarray, ...]:
        """The weights that have a row for each feature."""
        return self.weights, self.slot_weights

    def _membership(self) -> sparse.csr_array:
        """Return a row for each tag, which marks its parts."""
        starts, numbers = self._parts_by_tag
        shape = len(self.classes), self.weights.shape[1]
        return sparse.csr_array(
            (np.ones(len(numbers), np.float32), numbers, starts), shape
        )

    @property
    def transitions(self) -> np.ndarray:
        """The transitions between whole tags, as `CRFModel` has them."""
        n_tags, tags = len(self.classes), self._membership()
        table = transition_table(np.ones((n_tags + 1, n_tags + 1), bool))
        table[:n_tags, :n_tags] = tags @ self.pair_weights @ tags.T
        return table

    def tag_weights(self, features: Any = slice(None)) -> np.ndarray:
        """Return the weight of each tag (rows) with each of the `features`."""
        weights, tags = (
            self._membership() @ self.weights[features].T,
            self.slot_tags[features],
        )
        rows, slots = np.nonzero(tags != FREE)
        weights[tags[rows, slots], rows] += self.slot_weights[features][rows, slots]
        return np.asarray(weights)

    def tag_transitions(self) -> np.ndarray:
        """Return the transitions, each with the bias of the tag that it leads to."""
        table, n_tags = self.transitions, len(self.classes)
        table[[*range(n_tags), START], :n_tags] += self.biases
        return table

    def add_to_every_token(self, scores: np.ndarray) -> None:
        """Add `scores`, in the columns of the weights, at every token."""
        self.biases += self._membership() @ scores

    def with_room(
        self, classes: np.ndarray, n_features: int, n_dense: int
    ) -> "PrunedModel":
        """Return a model with more tags, and with slots for more sparse features."""
        places = Labels.as_written([self.classes.tolist()]).indices(classes)
        biases = np.full(len(classes), self.biases.min())
        biases[places] = self.biases
        tags, weights = self.slot_tags, self.slot_weights
        if len(classes) > len(self.classes):
            tags = np.append(places, FREE).astype(np.int16)[tags]
        if n_new := n_features - len(tags):
            at = np.full(n_new, len(tags) - n_dense)
            tags, weights = np.insert(tags, at, FREE, 0), np.insert(weights, at, 0, 0)
        return replace(
            self, classes=classes, biases=biases, slot_tags=tags, slot_weights=weights
        )

    def allowed(self, known: Labels | None, n_tokens: int) -> Allowed:
        """Return the tags that `known` allows each token, as the kernels take them."""
        if known is None:
            permits = np.ones((1, len(self.classes)), bool)
            return np.full(1, ANY), permits, np.zeros(n_tokens, np.int32)
        permits = self._permitted(known)
        singles = np.where(permits.sum(axis=1) == 1, permits.argmax(axis=1), SOME)
        return np.where(permits.all(axis=1), ANY, singles), permits, known.codes

    def _chains(
        self, matrix: TokenMatrix, known: Labels | None, with_scores: bool = False
    ) -> Iterator[tuple[Candidates, np.ndarray, slice, np.ndarray]]:
        """Yield the candidates, offsets, tokens and scores of a few sentences."""
        calls = [offsets for _, offsets in self._calls(matrix, _BATCH_TOKENS)]
        chain = Candidates.allocate(max((o[-1] - o[0] for o in calls), default=0))
        block = Block.allocate(len(self.classes), self.weights.shape[1])
        features, allowed = (
            kernel_features(matrix),
            self.allowed(known, matrix.n_tokens),
        )
        model, scores = self.arrays, _NO_SCORES
        for offsets in calls:
            first, stop = offsets[0], offsets[-1]
            if with_scores:
                scores = np.empty((stop - first, len(self.classes)), np.float32)
            find_candidates(
                features, offsets, model, allowed, self.pruning, block, chain, scores
            )
            yield chain, offsets - first, slice(first, stop), scores

    def best_indices(self, matrix: TokenMatrix, known: Labels | None) -> np.ndarray:
        """Return each token's index in `classes`, on its sentence's best tagging."""
        path = np.empty(matrix.n_tokens, np.int32)
        for chain, offsets, tokens, _ in self._chains(matrix, known):
            write_best_tags(chain, offsets, path[tokens])
        return path

    def marginals(self, matrix: TokenMatrix, known: Labels | None) -> np.ndarray:
        """Return each token's tag probabilities, which are 0 for a pruned tag."""
        rows = np.zeros((matrix.n_tokens, len(self.classes)))
        for chain, offsets, tokens, _ in self._chains(matrix, known):
            write_marginals(chain, offsets, rows[tokens])
        return rows

    def n_best(self, matrix: TokenMatrix, known: Labels | None, n: int) -> np.ndarray:
        """Search each sentence over only those tags that one of its tokens favours."""
        transitions, results = self.transitions, []
        n_kept = min(max(n, self.pruning[0]), len(self.classes))
        for scores, offsets, (masks, codes) in self.scored_batches(matrix, known):
            scores += masks[codes, : len(self.classes)]
            best = np.argpartition(-scores, n_kept - 1)[:, :n_kept]
            for first, stop in pairwise(offsets):
                tags = np.union1d(best[first:stop], 0)  # An empty sentence needs one.
                table = transition_table(np.ones((len(tags) + 1,) * 2, bool))
                rows = transitions[np.ix_(np.append(tags, [START, END]), tags)]
                table[[*range(len(tags)), START, END], : len(tags)] = rows
                own, ends = scores[first:stop, tags], np.array([0, stop - first])
                [(paths, chances)] = n_best(own, ends, table, n)
                taggings = self.classes[tags[paths]].tolist()
                results.append(list(zip(taggings, chances.tolist(), strict=True)))
        return object_array(results)

    def scored_batches(
        self, matrix: TokenMatrix, known: Labels | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Constraints]]:
        """Yield the scores, offsets and constraints of a few sentences at a time.

        A pruned tag scores far too low to matter, but is not ruled out.
        """
        _, permits, codes = self.allowed(known, matrix.n_tokens)
        masks, numbers = tag_masks(permits)
        for chain, offsets, tokens, scores in self._chains(matrix, known, True):
            rows, places = np.nonzero(np.isfinite(chain.scores[: len(scores)]))
            scores -= _PRUNED_PENALTY
            scores[rows, chain.tags[rows, places]] = chain.scores[rows, places]
            yield scores, offsets, (masks, numbers[codes[tokens]])

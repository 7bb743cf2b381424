"""A CRF's weights, and the predictions that they give."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from skfort._utils._simd import aligned_zeros, padded
from skfort.corpus import (
    Labels,
    TokenMatrix,
    batches,
    decode_tags,
    object_array,
    permitted_transitions,
)
from skfort.inference import (
    NoValidTagging,
    marginals,
    n_best,
    tag_masks,
    transition_table,
)
from skfort.inference.chain import START, longest
from skfort.taggers._crf._kernels import best_tags
from skfort.taggers._crf._linear import Features, token_scores

Constraints = tuple[np.ndarray, np.ndarray]

_BATCH_TOKENS = 1 << 14
# Products of a weight and a value in one call to a kernel: some tenths of a second.
# Between calls, Python can answer Ctrl-C.
_CALL_PRODUCTS = 1 << 29


def kernel_features(matrix: TokenMatrix) -> Features:
    """Return the arrays of `matrix` as the kernels take them."""
    return (*matrix.rows[:3], matrix.dense)


class BaseModel(ABC):
    """What the dense model and the pruned one share."""

    classes: np.ndarray
    scheme: str | None
    weights: np.ndarray  # A padded row for each feature.

    @property
    @abstractmethod
    def learnt(self) -> tuple[np.ndarray, ...]:
        """The arrays that training changes."""

    @property
    def by_feature(self) -> tuple[np.ndarray, ...]:
        """The weights that have a row for each feature."""
        return (self.weights,)

    @abstractmethod
    def add_to_every_token(self, scores: np.ndarray) -> None:
        """Add `scores`, in the columns of the weights, at every token."""

    @abstractmethod
    def best_indices(self, matrix: TokenMatrix, known: Labels | None) -> np.ndarray:
        """Return each token's index in `classes`, on its sentence's best tagging."""

    @abstractmethod
    def marginals(self, matrix: TokenMatrix, known: Labels | None) -> np.ndarray:
        """Return each token's tag probabilities."""

    def call_tokens(self, matrix: TokenMatrix) -> int:
        """Return how many tokens of `matrix` one call to a kernel may take."""
        width = self.weights.shape[1]
        n_sparse = len(matrix.rows.columns) // (matrix.n_tokens or 1)
        return 1 + _CALL_PRODUCTS // (
            width * (width + n_sparse + matrix.dense.shape[1])
        )

    def _calls(
        self, matrix: TokenMatrix, most_tokens: int = _CALL_PRODUCTS
    ) -> list[tuple[int, np.ndarray]]:
        """Return the first sentence and the offsets of each call to a kernel."""
        if matrix.n_features != len(self.weights):  # The kernels check no index.
            raise ValueError(
                f"X has {matrix.n_features} features, but the weights are for "
                f"{len(self.weights)}. If partial_fit is running, wait for it. If it "
                "was interrupted, call it again."
            )
        offsets = matrix.offsets
        if len(offsets) == 2:  # Worth a short cut, as in `longest`.
            return [(0, offsets)]
        parts = batches(offsets, min(most_tokens, self.call_tokens(matrix)))
        return [(part.start, offsets[part.start : part.stop + 1]) for part in parts]

    def _permitted(self, known: Labels) -> np.ndarray:
        """Return which tags each code of `known` allows, which must be some."""
        allowed = known.allowed(self.classes)
        for code in np.flatnonzero(~allowed.any(axis=1)):
            raise ValueError(
                f"Sentence {known.first_sentence(code)} has the tag "
                f"{known.values[code]!r}, which is not among the tagger's classes_."
            )
        return allowed

    def predict(self, matrix: TokenMatrix, known: Labels | None = None) -> np.ndarray:
        """Return the best tagging of each sentence."""
        return decode_tags(
            self.classes, self.best_indices(matrix, known), matrix.offsets
        )

    def n_best(
        self: Any, matrix: TokenMatrix, known: Labels | None, n: int
    ) -> np.ndarray:
        """Return each sentence's `n` best taggings with their probabilities."""
        transitions = self.transitions
        results = [
            list(zip(self.classes[paths].tolist(), probabilities.tolist(), strict=True))
            for scores, offsets, allowed in self.scored_batches(matrix, known)
            for paths, probabilities in n_best(scores, offsets, transitions, n, allowed)
        ]
        return object_array(results)


@dataclass
class CRFModel(BaseModel):
    """Weights in the padded layout of `skfort.inference.chain`.

    With no features, it is a tag set and its permitted transitions, as networks use it.
    """

    classes: np.ndarray
    scheme: str | None
    weights: np.ndarray
    transitions: np.ndarray
    plain_masks: np.ndarray

    @classmethod
    def zeros(
        cls, classes: np.ndarray, scheme: str | None, n_features: int
    ) -> "CRFModel":
        """Return a model that knows only which transitions are forbidden."""
        return cls(
            classes,
            scheme,
            aligned_zeros(n_features, padded(len(classes)), np.float32),
            transition_table(permitted_transitions(classes, scheme)),
            tag_masks(np.empty((0, len(classes)), bool))[0],
        )

    @property
    def learnt(self) -> tuple[np.ndarray, ...]:
        """The arrays that training changes."""
        return self.weights, self.transitions

    def tag_weights(self, features: Any = slice(None)) -> np.ndarray:
        """Return the weight of each tag (rows) with each of the `features`."""
        return self.weights[features, : len(self.classes)].T

    def tag_transitions(self) -> np.ndarray:
        """Return the transitions, which with `tag_weights` give a tagging's score."""
        return self.transitions

    def add_to_every_token(self, scores: np.ndarray) -> None:
        """Add `scores` to the transitions and the start, which lead to every token."""
        self.transitions[: len(self.classes)] += scores
        self.transitions[START] += scores

    def constraints(
        self, known: Labels | None, n_tokens: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the masks and the tokens' codes that hold them to `known`."""
        if known is None:
            codes = np.empty(n_tokens, np.int32)
            codes.fill(len(self.classes))
            return self.plain_masks, codes
        masks, codes = tag_masks(self._permitted(known))
        return masks, codes[known.codes]

    def best_indices(self, matrix: TokenMatrix, known: Labels | None) -> np.ndarray:
        """Return each token's index in `classes`, on its sentence's best tagging."""
        masks, codes = self.constraints(known, matrix.n_tokens)
        workspace = np.empty(
            (longest(matrix.offsets), self.weights.shape[1]), np.float32
        )
        for first, offsets in self._calls(matrix):
            impossible = best_tags(
                kernel_features(matrix),
                offsets,
                self.weights,
                self.transitions,
                len(self.classes),
                masks,
                codes,
                workspace,
            )
            if impossible >= 0:
                raise NoValidTagging(first + impossible)
        return codes

    def scored_batches(
        self, matrix: TokenMatrix, known: Labels | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]]:
        """Yield the scores, offsets and constraints of a few sentences at a time."""
        if known is not None:
            self.best_indices(matrix, known)  # Refuses what cannot be satisfied.
        masks, codes = self.constraints(known, matrix.n_tokens)
        features = kernel_features(matrix)
        for _, offsets in self._calls(matrix, _BATCH_TOKENS):
            first, stop = offsets[0], offsets[-1]
            scores = np.empty((stop - first, self.weights.shape[1]), np.float32)
            token_scores(features, first, stop - first, self.weights, None, 0, scores)
            yield (
                scores[:, : len(self.classes)],
                offsets - first,
                (masks, codes[first:stop]),
            )

    def marginals(self, matrix: TokenMatrix, known: Labels | None) -> np.ndarray:
        """Return each token's tag probabilities."""
        rows, done = np.empty((matrix.n_tokens, len(self.classes))), 0
        for scores, offsets, allowed in self.scored_batches(matrix, known):
            part, _ = marginals(scores, offsets, self.transitions, allowed)
            rows[done : done + len(part)] = part
            done += len(part)
        return rows

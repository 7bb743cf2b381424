"""Training sentences as a fit holds them, and the part that early stopping scores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skfort.corpus import Labels, TokenMatrix, count_by_sentence, select_rows, unflatten
from skfort.metrics import tagging_score, token_accuracy


@dataclass
class TaggedCorpus:
    """Each token's features, tag and weight."""

    matrix: TokenMatrix
    labels: Labels
    token_weights: np.ndarray

    @property
    def informative(self) -> np.ndarray:
        """Whether each token has a tag, or a set of them, and a weight above 0."""
        return self.labels.tagged & (self.token_weights > 0)

    def split(
        self, fraction: float, random: np.random.RandomState
    ) -> tuple[Self, Self]:
        """Hold out some of the tagged sentences. Return the rest, and those."""
        scored = self.labels.known & (self.token_weights > 0)
        candidates = np.flatnonzero(count_by_sentence(scored, self.matrix.offsets))
        if len(candidates) < 2:
            raise ValueError(
                "Early stopping needs two sentences with tags, to hold one of them out."
            )
        size = np.clip(round(fraction * len(candidates)), 1, len(candidates) - 1)
        held_out = np.sort(random.choice(candidates, size, replace=False))
        rest = np.setdiff1d(np.arange(len(self.matrix)), held_out)
        return self.subset(rest), self.subset(held_out)

    def subset(self, sentences: np.ndarray) -> Self:
        """Return some of the sentences."""
        tokens, offsets = select_rows(self.matrix.offsets, sentences)
        return replace(
            self,
            matrix=self.matrix[sentences],
            labels=Labels(self.labels.values, self.labels.codes[tokens], offsets),
            token_weights=self.token_weights[tokens],
        )

    def score(self, predicted: np.ndarray) -> float:
        """Return the span F1 or token accuracy of a tagging of these sentences."""
        weights = unflatten(self.token_weights, self.matrix.offsets)
        # Partial tags may leave no span's extent known.
        score = tagging_score if self.labels.known.all() else token_accuracy
        return score(self.labels.to_tags(), predicted, sample_weight=weights)

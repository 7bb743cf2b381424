"""What a fit of a `CRFModel` minimises, and how a solver cuts up its work."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skfort.corpus import (
    Labels,
    TokenMatrix,
    batches,
    count_by_sentence,
    select_rows,
    unflatten,
)
from skfort.inference.chain import Chain, longest
from skfort.metrics import tagging_score, token_accuracy
from skfort.taggers._crf._costs import Costs, cost_rows, cost_table
from skfort.taggers._crf._model import CRFModel

RUN_SENTENCES = 2048  # They share a learning rate.
_BLOCK_SIZE = 1 << 24  # Numbers to go over before Python can answer Ctrl-C again.


@dataclass
class Problem:
    """What a solver minimises: weighted sentence losses plus the penalties."""

    matrix: TokenMatrix
    labels: Labels
    token_weights: np.ndarray
    l1: float
    l2: float | None  # None leaves it to the solver.
    costs: Costs | None = None

    def chain(
        self, model: CRFModel, dtype: Any
    ) -> tuple[Chain, np.ndarray, int | None]:
        """Return a chain, the tokens' codes, and the first mask of costs."""
        masks, codes = model.constraints(self.labels, self.matrix.n_tokens)
        first_cost = None
        if self.costs is not None:
            table = cost_table(self.costs, model.classes, model.scheme)
            masks, first_cost = np.vstack([masks, cost_rows(table, masks)]), len(masks)
        transitions = model.transitions.astype(dtype, copy=False)
        length = longest(self.matrix.offsets)
        chain = Chain.allocate(len(model.classes), transitions, masks, length)
        return chain, codes, first_cost

    @property
    def informative(self) -> np.ndarray:
        """Whether each token has a tag, or a set of them, and a weight above 0."""
        return self.labels.tagged & (self.token_weights > 0)

    def calls(
        self, model: CRFModel, offsets: np.ndarray, order: np.ndarray
    ) -> Iterator[slice]:
        """Cut the sentences in `order` into parts short enough for one kernel call."""
        ends = np.cumsum(offsets[order + 1] - offsets[order])
        return batches(np.append(0, ends), model.call_tokens(self.matrix))

    def split(
        self, fraction: float, random: np.random.RandomState
    ) -> tuple["Problem", "Problem"]:
        """Return the problem without some of its labelled sentences, and with them."""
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

    def subset(self, sentences: np.ndarray) -> "Problem":
        """Return the problem for some of the sentences."""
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


def row_blocks(rows: np.ndarray) -> Iterator[slice]:
    """Cut a large matrix into blocks, between which Python can answer Ctrl-C."""
    size = 1 + _BLOCK_SIZE // rows.shape[1]
    return (slice(start, start + size) for start in range(0, len(rows), size))

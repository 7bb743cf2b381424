"""Starts, contrastive estimation and EM for the model with valence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from skfort._utils import progress
from skfort.contrastive._parser._groups import Group
from skfort.contrastive._parser._likelihood import Likelihood
from skfort.contrastive._parser._valence import Valence
from skfort.inference.optimize import lbfgs_steps

INITS = ("zero", "short", "harmonic")


class Solution(NamedTuple):
    """Weights, the loss a sentence that they reach, and the steps that it took."""

    weights: Valence
    loss: float
    n_iter: int


@dataclass(frozen=True)
class Trainer:
    """Sentences, and the settings that every stage of a fit shares."""

    groups: Sequence[Group]
    head_bias: np.ndarray
    smoothing: float
    max_iter: int
    tol: float
    verbose: bool | None

    @property
    def _arc_lengths(self) -> np.ndarray:
        return np.arange(max(group.strings.shape[1] for group in self.groups))

    @property
    def _n_sentences(self) -> int:
        return sum(len(group.strings) for group in self.groups)

    def start(self, init: str) -> Valence:
        """Return the first weights."""
        weights = Valence.zeros(len(self.head_bias))
        if init == "zero":
            return weights
        if init == "short":
            distance = -np.log(self._arc_lengths.clip(1))
            scores = weights.to_scores(self.head_bias)
            _, counts = Likelihood(self.groups, None)(scores, distance)
            return Valence.from_counts(counts).normalised(self.smoothing)
        for group in self.groups:
            _count_harmonically(group.strings, weights)
        return weights.normalised(self.smoothing)

    def contrast(
        self, start: Valence, neighborhood: str, l2: float, locality: float
    ) -> Solution:
        """Maximise the contrastive likelihood by L-BFGS."""
        likelihood = Likelihood(self.groups, neighborhood)
        distance, size = -locality * self._arc_lengths, self._n_sentences

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            scores = start.from_vector(vector).to_scores(self.head_bias)
            # A wild trial step may leave the range of floats; the search backs off.
            with np.errstate(all="ignore"):
                value, counts = likelihood(scores, distance)
                slope = Valence.from_counts(counts).to_vector() / size
            loss = l2 / 2 * vector @ vector - value / size
            return loss if np.isfinite(loss) else np.inf, l2 * vector - slope

        steps = lbfgs_steps(objective, start.to_vector())
        return self._follow(
            start, ((start.from_vector(x), loss) for x, loss in steps), neighborhood
        )

    def em(self, start: Valence, locality: float) -> Solution:
        """Maximise the smoothed likelihood by EM."""
        likelihood = Likelihood(self.groups, None)
        distance, size = -locality * self._arc_lengths, self._n_sentences

        def steps() -> Iterator[tuple[Valence, float]]:
            _, counts = likelihood(start.to_scores(self.head_bias), distance)
            while True:
                weights = Valence.from_counts(counts).normalised(self.smoothing)
                value, counts = likelihood(weights.to_scores(self.head_bias), distance)
                prior = self.smoothing * weights.to_vector().sum()
                yield weights, -(value + prior) / size

        return self._follow(start, steps(), "EM")

    def _follow(
        self, start: Valence, steps: Iterator[tuple[Valence, float]], name: str
    ) -> Solution:
        """Take steps until the loss stops falling."""
        solution = Solution(start, np.inf, 0)
        steps = islice(steps, self.max_iter)
        for weights, loss in progress(steps, self.max_iter, name, self.verbose):
            gain = solution.loss - loss
            solution = Solution(weights, loss, solution.n_iter + 1)
            if gain < self.tol * abs(loss):
                break
        return solution


def _count_harmonically(strings: np.ndarray, counts: Valence) -> None:
    """Share each word among the others as heads by 1 / distance, ignoring trees."""
    length = strings.shape[1]
    np.add.at(counts.root, strings, 1 / length)
    heads, words = np.nonzero(~np.eye(length, dtype=bool))
    nearness = 1 / np.abs(heads - words)
    shares = (1 - 1 / length) * nearness / np.bincount(words, nearness)[words]
    sides = (words > heads).astype(np.intp)
    np.add.at(counts.child, (sides, strings[:, heads], strings[:, words]), shares)

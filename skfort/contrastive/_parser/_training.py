"""Initialisation, contrastive estimation and EM for the model with valence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from skfort._utils import progress
from skfort._utils._lbfgs import lbfgs_steps
from skfort.contrastive._parser._groups import SentenceGroup
from skfort.contrastive._parser._likelihood import TreeLikelihood
from skfort.contrastive._parser._valence import Valence

INITS = ("zero", "short", "harmonic")


class TrainedGrammar(NamedTuple):
    """The result of training: weights, their mean loss, and the number of steps."""

    weights: Valence
    loss: float
    n_iter: int


@dataclass(frozen=True)
class GrammarTrainer:
    """Sentences, and the settings that every stage of a fit shares."""

    groups: Sequence[SentenceGroup]
    head_bias: np.ndarray
    smoothing: float
    max_iter: int
    tol: float
    verbose: bool | None

    @property
    def _arc_lengths(self) -> np.ndarray:
        return np.arange(max(group.length for group in self.groups))

    @property
    def _n_sentences(self) -> int:
        return sum(len(group.strings) for group in self.groups)

    def start(self, init: str) -> Valence:
        """Return the initial weights."""
        weights = Valence.zeros(len(self.head_bias))
        if init == "zero":
            return weights
        if init == "short":
            distance = -np.log(self._arc_lengths.clip(1))
            scores = weights.to_scores(self.head_bias)
            _, counts = TreeLikelihood(self.groups, None)(scores, distance)
            return Valence.from_counts(counts).normalised(self.smoothing)
        for group in self.groups:
            _count_harmonically(group.strings, weights)
        return weights.normalised(self.smoothing)

    def contrast(
        self, start: Valence, neighborhood: str, l2: float, locality: float
    ) -> TrainedGrammar:
        """Maximise the contrastive likelihood by L-BFGS."""
        likelihood = TreeLikelihood(self.groups, neighborhood)
        distance, n_sentences = -locality * self._arc_lengths, self._n_sentences

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            scores = start.from_vector(vector).to_scores(self.head_bias)
            # If a step is too long and overflows, the optimiser takes a shorter one.
            with np.errstate(all="ignore"):
                value, counts = likelihood(scores, distance)
                gradient = Valence.from_counts(counts).to_vector() / n_sentences
            loss = l2 / 2 * vector @ vector - value / n_sentences
            return loss if np.isfinite(loss) else np.inf, l2 * vector - gradient

        vectors = lbfgs_steps(objective, start.to_vector())
        steps = ((start.from_vector(vector), loss) for vector, loss in vectors)
        return self._run(start, steps, neighborhood)

    def em(self, start: Valence, locality: float) -> TrainedGrammar:
        """Maximise the smoothed likelihood by EM."""
        likelihood = TreeLikelihood(self.groups, None)
        distance, n_sentences = -locality * self._arc_lengths, self._n_sentences

        def steps() -> Iterator[tuple[Valence, float]]:
            _, counts = likelihood(start.to_scores(self.head_bias), distance)
            while True:
                weights = Valence.from_counts(counts).normalised(self.smoothing)
                value, counts = likelihood(weights.to_scores(self.head_bias), distance)
                prior = self.smoothing * weights.to_vector().sum()
                yield weights, -(value + prior) / n_sentences

        return self._run(start, steps(), "EM")

    def _run(
        self, start: Valence, steps: Iterator[tuple[Valence, float]], name: str
    ) -> TrainedGrammar:
        """Take steps until the loss stops falling."""
        solution = TrainedGrammar(start, np.inf, 0)
        steps = islice(steps, self.max_iter)
        for weights, loss in progress(steps, self.max_iter, name, self.verbose):
            gain = solution.loss - loss
            solution = TrainedGrammar(weights, loss, solution.n_iter + 1)
            if gain < self.tol * abs(loss):
                break
        return solution


def _count_harmonically(strings: np.ndarray, counts: Valence) -> None:
    """Count every other word as a word's head, in proportion to 1 / distance."""
    length = strings.shape[1]
    np.add.at(counts.root, strings, 1 / length)
    heads, words = np.nonzero(~np.eye(length, dtype=bool))
    nearness = 1 / np.abs(heads - words)
    shares = (1 - 1 / length) * nearness / np.bincount(words, nearness)[words]
    sides = (words > heads).astype(np.intp)
    np.add.at(counts.child, (sides, strings[:, heads], strings[:, words]), shares)

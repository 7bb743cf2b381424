"""Stochastic descent for a `PrunedModel`."""

from typing import Any

import numpy as np

from skfort._utils._simd import aligned_zeros
from skfort.corpus import TokenMatrix
from skfort.inference.chain import longest
from skfort.inference.chain_pruned import Candidates
from skfort.taggers._crf._adagrad import INITIAL_SQUARES, AdaGrad
from skfort.taggers._crf._kernels import shrink_rows
from skfort.taggers._crf._linear import Dropout, Features
from skfort.taggers._crf._pieces import even_cuts
from skfort.taggers._crf._problem import Problem
from skfort.taggers._crf._pruned._kernels import Block
from skfort.taggers._crf._pruned._learning import Gradients, descend_pruned
from skfort.taggers._crf._pruned._model import PrunedModel
from skfort.taggers._crf._steps import DescentSteps


class PrunedSteps(DescentSteps):
    """The steps of one fit of a `PrunedModel`."""

    def __init__(self, solver: AdaGrad, model: PrunedModel, problem: Problem) -> None:
        matrix, n_tags = problem.matrix, len(model.classes)
        self.offsets = np.union1d(matrix.offsets, even_cuts(matrix.offsets))
        length, width = longest(self.offsets), model.weights.shape[1]
        self._model, self._allowed = (
            model,
            model.allowed(problem.labels, matrix.n_tokens),
        )
        self._workspace = (
            Block.allocate(n_tags, width),
            Candidates.allocate(length),
            np.empty(length, np.int32),
        )
        self._gradients = Gradients(
            solver.state,
            solver.transition_squares,
            aligned_zeros(width, width, np.float32),
            aligned_zeros(length, width, np.float32),
            np.zeros(n_tags, np.float32),
            np.zeros(1, np.int64),
        )

    def descend(
        self,
        features: Features,
        token_weights: np.ndarray,
        order: np.ndarray,
        dropout: Dropout,
        phases: np.ndarray,
        rate: float,
    ) -> float:
        """Take a step for each piece in `order`, and return their summed loss."""
        return descend_pruned(
            features,
            (self.offsets, token_weights),
            self._allowed,
            order,
            self._model.arrays,
            self._model.pruning,
            self._workspace,
            dropout,
            phases,
            self._gradients,
            rate,
        )

    def shrink(
        self, cuts: np.ndarray, decays: np.ndarray, l1: float, l2: float
    ) -> None:
        """Apply the penalties to the slots, and to the transitions."""
        slots, steps = self._model.slot_weights, self._gradients.pair_squares**-0.5
        if l1:
            slots -= slots.clip(-cuts, cuts)
        slots /= 1 + 2 * decays
        shrink_rows(self._model.pair_weights, l1 * steps, l2 * steps)


class PrunedAdaGrad(AdaGrad):
    """`AdaGrad` for a `PrunedModel`, whose transitions are between parts."""

    @staticmethod
    def _initial_transition_squares(model: Any) -> np.ndarray:
        return np.full_like(model.pair_weights, INITIAL_SQUARES)

    def _steps(self, model: Any, problem: Problem, perceptron: bool) -> DescentSteps:
        return PrunedSteps(self, model, problem)

    def grow(self, old: Any, blank: Any, matrix: TokenMatrix) -> Any:
        """Return `old` with the tags of `blank` and the features of `matrix`."""
        model = old.with_room(blank.classes, matrix.n_features, matrix.dense.shape[1])
        model.weights = self._more_rows(old.weights, matrix)
        return model

"""The part of the stochastic solver that depends on the kind of model."""

from abc import ABC, abstractmethod

import numpy as np

from skfort.inference.chain import refresh_potentials
from skfort.taggers._crf._kernels import descend, shrink_rows, step_transitions
from skfort.taggers._crf._linear import Dropout, Features
from skfort.taggers._crf._model import CRFModel
from skfort.taggers._crf._pieces import cut_into_pieces
from skfort.taggers._crf._problem import Problem


class DescentSteps(ABC):
    """The steps of one fit, on the pieces of text that `offsets` delimit."""

    offsets: np.ndarray

    @abstractmethod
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

    @abstractmethod
    def shrink(
        self, cuts: np.ndarray, decays: np.ndarray, l1: float, l2: float
    ) -> None:
        """Penalise all but the model's ``weights``.

        `cuts` and `decays` are each feature's penalties, and `l1` and `l2` those of a
        transition that has seen gradients of size 1.
        """

    def settle(self, rate: float) -> None:  # noqa: B027
        """Take any step that is pending, and catch up with changes to the model."""


class ChainSteps(DescentSteps):
    """The steps of one fit of a `CRFModel`."""

    def __init__(
        self,
        model: CRFModel,
        problem: Problem,
        perceptron: bool,
        feature_state: np.ndarray,
        transition_squares: np.ndarray,
    ) -> None:
        self._chain, self._codes, self._first_cost = problem.chain(model, np.float32)
        self.offsets = cut_into_pieces(problem.matrix.offsets, self._codes, self._chain)
        self._model, self._perceptron = model, perceptron
        self._squares, self._pending = transition_squares, np.zeros(1, np.int64)
        self._feature_state = feature_state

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
        return descend(
            features,
            (self.offsets, self._codes, token_weights),
            order,
            self._chain,
            self._first_cost,
            self._model.weights,
            self._perceptron,
            dropout,
            phases,
            (self._feature_state, self._squares, self._pending),
            rate,
        )

    def shrink(
        self, cuts: np.ndarray, decays: np.ndarray, l1: float, l2: float
    ) -> None:
        """Penalise the transitions."""
        steps = self._squares[: len(self._model.classes)] ** -0.5
        shrink_rows(self._model.transitions, l1 * steps, l2 * steps)
        refresh_potentials(self._chain)

    def settle(self, rate: float) -> None:
        """Take any step that is pending, and catch up with changes to the model."""
        if self._pending[0]:
            step_transitions(self._chain, self._squares, rate)
            self._pending[0] = 0
        refresh_potentials(self._chain)

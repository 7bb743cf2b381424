"""A CRF that learns where spans are from marks that cover only some of them.

If a span is marked with the probability r, a tagging explains the marks with the
probability (1 - r) ** n, where n is the number of its spans that are not marked. So the
likelihood of the marks is that of a partial tagging, in which an unmarked token may
start a span at the *cost* -log(1 - r). The costs are rows of the chain's masks.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import Labels, TokenMatrix, neighbors, object_array
from skfort.features import DistributionalFeatures, TokenFeatures, side_by_side
from skfort.inference import decode, marginals
from skfort.inference.chain import Chain, longest
from skfort.taggers import AdaGrad, CRFModel, Problem
from skfort.weak._incomplete._marks import MarkedSpans

MAX_COST = 12.0
_COSTS = np.append(0, np.geomspace(1e-4, MAX_COST, 127))
# Heavy dropout and few passes keep the CRF from learning the marks by heart.
_DROPOUT, _N_PASSES, _LEARNING_RATE = 0.5, 4, 0.3
_CONTEXT = ("word[-2]", "word[-1]", "word[+1]", "word[+2]")
_CONTEXT_PAIRS = ("word[-1]|word[+1]", "word[-1]|shape")

Constraints = tuple[np.ndarray, np.ndarray]


class Views:
    """The features of a text, with and without those that identify a word."""

    def __init__(self, sentences: list[list[str]], random: np.random.RandomState):
        self._sentences = sentences
        usage = DistributionalFeatures(window=0, random_state=random)
        self._usage = usage.fit_transform(sentences)
        self.full = self._with_usage(TokenFeatures())

    def blind(self) -> TokenMatrix:
        """Return features that cannot learn that some name is never marked."""
        templates = _CONTEXT + _CONTEXT_PAIRS
        features = TokenFeatures(
            word=False, prefixes=2, suffixes=3, templates=templates
        )
        return self._with_usage(features)

    def _with_usage(self, features: TokenFeatures) -> TokenMatrix:
        blocks = self._usage.rows, features.fit_transform(self._sentences).rows
        sparse = side_by_side(blocks)
        return TokenMatrix(self._sentences, sparse=sparse, dense=self._usage.dense)


class Scores(NamedTuple):
    """A chain over a whole text, in the tags of `MarkedSpans`."""

    tokens: np.ndarray
    offsets: np.ndarray
    transitions: np.ndarray

    def probabilities(self, constraints: Constraints | None = None) -> np.ndarray:
        return marginals(*self, constraints)[0]

    def best(self, constraints: Constraints) -> np.ndarray:
        return decode(*self, constraints)


@dataclass
class _CostedProblem(Problem):
    constraints: Any = None

    def chain(self, model: CRFModel, dtype: Any) -> tuple[Chain, np.ndarray, None]:
        masks, codes = self.constraints
        length = longest(self.matrix.offsets)
        chain = Chain.allocate(len(model.classes), model.transitions, masks, length)
        return chain, codes.copy(), None


def _untrained(marks: MarkedSpans, n_features: int) -> CRFModel:
    tags = [f"{letter}-{kind}" for letter in "BI" for kind in range(marks.n_types)]
    return CRFModel.zeros(object_array([*tags, "O"]), "IOB2", n_features)


def constraints_of(marks: MarkedSpans, costs: np.ndarray | float) -> Constraints:
    """Hold the marked tokens to their tags, and let others start a span at `costs`."""
    plain = _untrained(marks, 0).plain_masks
    free = np.tile(plain[marks.unknown], (len(_COSTS), 1))
    free[:, : marks.n_types] = -_COSTS[:, None]
    after_mark = free.copy()  # A marked span ends where its mark does.
    after_mark[:, marks.n_types : marks.outside] = -np.inf
    rows = len(plain) + np.searchsorted((_COSTS[1:] + _COSTS[:-1]) / 2, costs)
    rows = rows + len(_COSTS) * neighbors(marks.inside, marks.offsets, -1, False)
    codes = np.where(marks.unmarked & ~marks.is_fixed, rows, marks.tags)
    return np.vstack([plain, free, after_mark]), codes.astype(np.int32)


def scout(
    matrix: TokenMatrix,
    marks: MarkedSpans,
    constraints: Constraints,
    random: np.random.RandomState,
    is_used: np.ndarray | bool = True,
) -> Scores:
    """Fit a CRF on the tokens that are used, and score all tokens."""
    model = _untrained(marks, matrix.n_features)
    weights = (marks.tagged & is_used).astype(float)
    tagged = Labels(["O"], np.zeros_like(marks.tags), marks.offsets)
    problem = _CostedProblem(matrix, tagged, weights, 0.0, None, None, constraints)
    rates = pairwise(np.linspace(_LEARNING_RATE, 0, _N_PASSES + 1))
    for _ in AdaGrad(model, problem).passes(
        model, problem, rates, False, _DROPOUT, random
    ):
        pass
    scores = [part for part, _, _ in model.scored_batches(matrix, None)]
    return Scores(np.vstack(scores), marks.offsets, model.transitions)

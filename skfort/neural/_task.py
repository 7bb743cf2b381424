"""One corpus that a net learns from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skfort.corpus import TokenMatrix, check_weights, count_by_sentence
from skfort.taggers import CRFModel, Problem, training_labels


@dataclass
class Task:
    """A tagged corpus, and the part that it plays in training.

    Attributes
    ----------
    name : str
    problem : Problem
        Its sentences and features, tags and token weights.
    tags : CRFModel
        Its classes and the transitions that they permit, with no weights.
    weight : float
        Multiplies its loss.
    share : float or None
        Its batches for each batch of the main task. None means one pass an epoch.
    layer : int
        The index of the recurrent layer that its output reads.
    adds_words : bool
        Whether words and characters that only this corpus has get embeddings.
    repeats : bool
        Whether `share` may ask for more than one pass an epoch.
    """

    name: str
    problem: Problem
    tags: CRFModel
    weight: float = 1.0
    share: float | None = None
    layer: int = -1
    adds_words: bool = True
    repeats: bool = True

    @classmethod
    def pose(
        cls,
        name: str,
        matrix: TokenMatrix,
        y: Any,
        sample_weight: Any = None,
        scheme: str | None = None,
        **part: Any,
    ) -> Self:
        """Check the tags and weights of a corpus, and return its task."""
        weights = check_weights(sample_weight, matrix.offsets)
        labels, classes, scheme = training_labels(y, matrix.offsets, weights, scheme)
        if scheme and not labels.known.all():
            # Refuses what no tagging satisfies.
            blank = TokenMatrix(matrix.sentences)
            CRFModel.zeros(classes, scheme, 0).best_indices(blank, labels)
        weights = weights / weights[weights > 0].mean()
        problem = Problem(matrix, labels, weights, l1=0.0, l2=0.0)
        return cls(name, problem, CRFModel.zeros(classes, scheme, 0), **part)

    def taught(self) -> np.ndarray:
        """Return the length of each sentence, or 0 if it has nothing to teach."""
        labels, offsets = self.problem.labels, self.problem.matrix.offsets
        teaches = labels.tagged & (self.problem.token_weights > 0)
        return np.diff(offsets) * (count_by_sentence(teaches, offsets) > 0)

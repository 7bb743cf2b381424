"""A tagged corpus that a network learns from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skfort.corpus import Labels, TokenMatrix, check_weights, count_by_sentence
from skfort.inference import decode
from skfort.taggers import CRFModel, TaggedCorpus, training_labels


@dataclass
class Task:
    """A tagged corpus, and its settings in training.

    Attributes
    ----------
    name : str
        The task's name in the history and in errors.
    corpus : TaggedCorpus
        Its sentences and features, tags and token weights.
    tags : CRFModel
        Its classes and the transitions that they permit, with no weights.
    weight : float
        Multiplies its loss.
    share : float or None
        Its number of batches for each batch of the main task. None means one pass
        over the corpus in each epoch.
    layer : int
        The index of the recurrent layer that its output reads.
    adds_words : bool
        Whether words and characters that only this corpus has get embeddings.
    repeats : bool
        Whether `share` may ask for more than one pass an epoch.
    """

    name: str
    corpus: TaggedCorpus
    tags: CRFModel
    weight: float = 1.0
    share: float | None = None
    layer: int = -1
    adds_words: bool = True
    repeats: bool = True

    @classmethod
    def from_tags(
        cls,
        name: str,
        matrix: TokenMatrix,
        y: Any,
        sample_weight: Any = None,
        scheme: str | None = None,
        **settings: Any,
    ) -> Self:
        """Check the tags and weights of a corpus, and return its task."""
        weights = check_weights(sample_weight, matrix.offsets)
        labels, classes, scheme = training_labels(y, matrix.offsets, weights, scheme)
        tags = CRFModel.zeros(classes, scheme, 0)
        check_satisfiable(tags, labels)
        weights = weights / weights[weights > 0].mean()
        corpus = TaggedCorpus(matrix, labels, weights)
        return cls(name, corpus, tags, **settings)

    def split(self, fraction: float, random: np.random.Generator) -> tuple[Self, Self]:
        """Hold out some of the tagged sentences. Return the rest, and those."""
        random_state = np.random.RandomState(random.bit_generator)
        rest, held_out = self.corpus.split(fraction, random_state)
        return replace(self, corpus=rest), replace(self, corpus=held_out)

    def labelled_lengths(self) -> np.ndarray:
        """Return the length of each sentence, or 0 if no tag of it has any weight."""
        offsets = self.corpus.matrix.offsets
        counts = count_by_sentence(self.corpus.informative, offsets)
        return np.diff(offsets) * (counts > 0)


def check_satisfiable(tags: CRFModel, labels: Labels) -> None:
    """Refuse partial span tags that no valid tagging agrees with."""
    if tags.scheme and not labels.known.all():
        scores = np.zeros((len(labels.codes), len(tags.classes)), np.float32)
        constraints = tags.constraints(labels, len(scores))
        decode(scores, labels.offsets, tags.transitions, constraints)

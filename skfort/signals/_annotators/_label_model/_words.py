"""What the rest of the corpus says about a word: its other uses, and its shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skfort._utils import factorize
from skfort.corpus import Vocabulary, flatten
from skfort.signals._tables import shares, sum_by

_N_SHAPES = 64
# Pseudo-counts that move a word's tags towards its shape's, and those towards all tags.
_WORD_PRIOR, _SHAPE_PRIOR = 2.0, 5.0


def _shape(word: str) -> int:
    return (
        2 * word[:1].isupper()
        + 4 * word.isupper()
        + 8 * word.isalpha()
        + 16 * (not word.isalpha() and any(map(str.isdigit, word)))
        + 32 * (len(word) > 3)
    )


class WordIds(NamedTuple):
    """The words of a corpus."""

    words: list[str]
    ids: np.ndarray  # Each token's index in `words`.
    shapes: np.ndarray  # Each token's shape, which is odd at the start of a sentence.

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], offsets: np.ndarray) -> Self:
        """Number the words and their shapes."""
        ids, words = factorize(flatten(sentences))
        is_first = np.zeros(len(ids) + 1, int)
        is_first[offsets] = 1
        shapes = np.array([*map(_shape, words)], int)
        return cls(words, ids, shapes[ids] + is_first[:-1])


@dataclass
class WordCounts:
    """How often each word and each shape has each tag."""

    words: Vocabulary
    by_word: np.ndarray  # With a last row of zeros, for an unknown word.
    by_shape: np.ndarray

    @classmethod
    def count(cls, tokens: WordIds, probabilities: np.ndarray) -> Self:
        """Add up the tokens' tag probabilities."""
        by_word = sum_by(tokens.ids, probabilities, len(tokens.words) + 1)
        by_shape = sum_by(tokens.shapes, probabilities, _N_SHAPES)
        return cls(Vocabulary(tokens.words), by_word.astype(np.float32), by_shape)

    def log_ratios(self, tokens: WordIds, own: np.ndarray) -> np.ndarray:
        """Return log P(tag | word) - log P(tag), without each token's `own` counts."""
        overall = shares(self.by_shape.sum(axis=0) + 0.1)
        by_shape = (self.by_shape[tokens.shapes] - own).clip(0)
        by_word = self.by_word[self.words.lookup(tokens.words)[tokens.ids]] - own
        like_shape = shares(by_shape + _SHAPE_PRIOR * overall)
        return np.log(shares(by_word.clip(0) + _WORD_PRIOR * like_shape) / overall)

"""Tokens as the numbers of words and characters."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skfort.corpus import Vocabulary, factorize, flatten

# Every step of Adam visits every embedding, so these bound the cost of a step.
MAX_WORDS = 30_000
MAX_CHARACTERS = 10_000
_DIGIT = re.compile(r"\d")


class Spellings(NamedTuple):
    """The distinct tokens of a corpus. The number 0 stands for the unknown."""

    codes: np.ndarray  # (n_tokens,): the distinct token that each token is.
    lowered: np.ndarray  # The code of each distinct token's lower-case form.
    words: np.ndarray
    characters: np.ndarray  # (2, n_steps, n_distinct): as each direction reads them.
    lengths: np.ndarray  # How many of those steps are not padding.


@dataclass
class Lexicon:
    """The words and characters that have an embedding, numbered from 1."""

    words: Vocabulary
    characters: Vocabulary
    max_chars: int

    @classmethod
    def of(cls, tokens: Sequence[str], max_chars: int) -> Self:
        """Keep the commonest words and characters of `tokens`."""
        words: Counter[str] = Counter()
        counts = Counter(tokens)
        for token, count in counts.items():
            words[_word(token)] += count
        text = "".join(counts)
        characters = Counter(text + text.lower())
        return cls(
            Vocabulary(word for word, _ in words.most_common(MAX_WORDS)),
            Vocabulary(char for char, _ in characters.most_common(MAX_CHARACTERS)),
            max_chars,
        )

    def spell(self, sentences: Sequence[Sequence[str]], lower: bool) -> Spellings:
        """Encode a corpus and, with `lower`, the lower-case form of each token too."""
        codes, tokens = factorize(flatten(sentences))
        lowered = np.arange(len(tokens))
        if lower:
            both, tokens = factorize(tokens + [token.lower() for token in tokens])
            lowered = both[len(lowered) :]
        words = self.words.lookup([_word(token) for token in tokens]) + 1
        # Each direction ends at its own end of the word, however long the word is.
        limit = self.max_chars
        lengths = np.array([min(len(token), limit) for token in tokens], np.int64)
        endings = "".join([token[-limit:] for token in tokens])
        beginnings = "".join([token[:limit][::-1] for token in tokens])
        real = np.arange(lengths.max(initial=1)) < lengths[:, None]
        characters = np.zeros((2, *real.shape), np.int32)
        characters[0, real] = self.characters.lookup(endings) + 1
        characters[1, real] = self.characters.lookup(beginnings) + 1
        return Spellings(
            codes, lowered, words, characters.transpose(0, 2, 1), lengths.clip(1)
        )


def _word(token: str) -> str:
    """Leave case and the value of digits to the characters."""
    return _DIGIT.sub("0", token.lower())

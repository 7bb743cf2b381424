"""Turn tokens into the indices of their word and character embeddings."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skfort._utils import factorize
from skfort.corpus import Vocabulary, Words, compose_accents, flatten

# Adam updates every embedding at every step, so these limits bound a step's cost.
MAX_WORDS = 30_000
MAX_CHARACTERS = 10_000
_DIGIT = re.compile(r"\d")


class EncodedTokens(NamedTuple):
    """The distinct tokens of a corpus. Index 0 is an unknown word or character."""

    codes: np.ndarray  # (n_tokens,): each token's index among the distinct ones.
    lowered: np.ndarray  # The code of each distinct token's lower-case form.
    words: np.ndarray  # The index of each distinct token's word embedding.
    characters: np.ndarray  # (2, n_steps, n_distinct): in each reading direction.
    lengths: np.ndarray  # How many of those steps are not padding.


@dataclass
class EmbeddingVocabulary:
    """The words and characters that have an embedding, numbered from 1."""

    words: Vocabulary
    characters: Vocabulary
    max_chars: int
    normalizes_text: bool = False  # Format 1 read tokens as they were typed.

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], max_chars: int) -> Self:
        """Keep the commonest words and characters of `sentences`."""
        text = Words.of(sentences)
        words: Counter[str] = Counter()
        lowered = text.lowered()
        for word, count in zip(lowered, np.bincount(text.codes).tolist(), strict=True):
            words[_without_digits(word)] += count
        characters = Counter("".join(text.forms + lowered))
        return cls(
            Vocabulary(word for word, _ in words.most_common(MAX_WORDS)),
            Vocabulary(char for char, _ in characters.most_common(MAX_CHARACTERS)),
            max_chars,
            normalizes_text=True,
        )

    def _read(
        self, sentences: Sequence[Sequence[str]]
    ) -> tuple[np.ndarray, list[str], list[str]]:
        """Return each token's code, and each code's spelling and lower-case form."""
        if self.normalizes_text:
            text = Words.of(sentences)
            return text.codes, text.forms, text.lowered()
        codes, tokens = factorize(flatten(sentences))
        if self.words.is_composed:
            tokens = compose_accents(tokens)
        return codes, tokens, [token.lower() for token in tokens]

    def spell(self, sentences: Sequence[Sequence[str]], lower: bool) -> EncodedTokens:
        """Encode a corpus and, with `lower`, the lower-case form of each token too."""
        codes, tokens, in_lower_case = self._read(sentences)
        lowered = np.arange(len(tokens))
        if lower:
            pairs = [*zip(tokens + in_lower_case, in_lower_case * 2, strict=True)]
            both, pairs = factorize(pairs)
            codes, old = both[codes], both[: len(lowered)]
            lowered = np.arange(len(pairs))
            lowered[old] = both[len(old) :]
            tokens, in_lower_case = [a for a, _ in pairs], [b for _, b in pairs]
        words = self.words.lookup(list(map(_without_digits, in_lower_case))) + 1
        # The forward direction reads a word's ending, and the backward one its start.
        limit = self.max_chars
        lengths = np.array([min(len(token), limit) for token in tokens], np.int64)
        endings = "".join([token[-limit:] for token in tokens])
        beginnings = "".join([token[:limit][::-1] for token in tokens])
        real = np.arange(lengths.max(initial=1)) < lengths[:, None]
        characters = np.zeros((2, *real.shape), np.int32)
        characters[0, real] = self.characters.lookup(endings) + 1
        characters[1, real] = self.characters.lookup(beginnings) + 1
        return EncodedTokens(
            codes, lowered, words, characters.transpose(0, 2, 1), lengths.clip(1)
        )


def _without_digits(word: str) -> str:
    """Write every digit as 0. The character encoder still sees the real digits."""
    return _DIGIT.sub("0", word)

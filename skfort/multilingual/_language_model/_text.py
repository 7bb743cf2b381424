"""Text as UTF-8 bytes: one alphabet of 256 symbols for every language.

A model chooses only among the bytes that UTF-8 allows next. So every Unicode character
has some probability, and none is wasted on byte sequences that are not text.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import check_sentences, compose_accents, offsets_of

N_BYTES = 256
END = 0xFF  # UTF-8 never uses this byte, so it can end a sentence.
MAX_LENGTH = 20_000


def _automaton() -> np.ndarray:
    """Return the state after each state and byte, or -1 where UTF-8 forbids it.

    States 0 to 3 await that many more bytes. States 4 to 7 follow the first bytes that
    narrow the second, to rule out overlong forms, surrogates and numbers past Unicode.
    """
    table = np.full((8, N_BYTES), -1)
    table[0, :0x80] = table[0, END] = 0
    table[0, 0xC2:0xE0], table[0, 0xE0:0xF0], table[0, 0xF0:0xF5] = 1, 2, 3
    table[0, [0xE0, 0xED, 0xF0, 0xF4]] = 4, 5, 6, 7
    table[1:4, 0x80:0xC0] = [[0], [1], [2]]
    table[4, 0xA0:0xC0] = table[5, 0x80:0xA0] = 1
    table[6, 0x90:0xC0] = table[7, 0x80:0x90] = 2
    return table


NEXT_STATE = _automaton()
ALLOWED = NEXT_STATE >= 0


def check_texts(X: Any, compose: bool = True) -> list[str]:
    """Return each sentence of X as its tokens with a space between them."""
    texts = [" ".join(sentence) for sentence in check_sentences(X)]
    if not texts:
        raise ValueError("X has no sentence. Give at least one.")
    for index, text in enumerate(texts):
        if len(text) > MAX_LENGTH:
            raise ValueError(
                f"Sentence {index} of X has {len(text):,} characters, and the limit is "
                f"{MAX_LENGTH:,}. Split it into sentences."
            )
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ValueError(
                f"Sentence {index} of X holds {text[error.start]!r}, which is not a "
                "character. Read the text again in the encoding it was saved in."
            ) from None
    return compose_accents(texts) if compose else texts


class Utf8Texts(NamedTuple):
    """Sentences as bytes, end to end. Each finishes with `END`."""

    data: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Utf8Texts":
        """Encode texts."""
        end = bytes([END])
        rows = [text.encode() + end for text in texts]
        return cls(np.frombuffer(b"".join(rows), np.uint8), offsets_of(rows))

    def sum_by_character(self, values: np.ndarray) -> np.ndarray:
        """Sum the values of each character's bytes. `END` counts as a character."""
        return np.add.reduceat(values, np.flatnonzero(ALLOWED[0, self.data]))


def decode(data: np.ndarray) -> list[str]:
    """Return the texts whose encoded bytes are `data`."""
    return [row.decode() for row in data.tobytes().split(bytes([END]))[:-1]]


def states_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the row of `ALLOWED` that holds between neighbouring bytes of a text."""
    return np.where(ALLOWED[0, after], 0, NEXT_STATE[0, before].clip(min=1))


def uniform_log_probabilities(texts: Sequence[str]) -> np.ndarray:
    """Return each character's log-probability if allowed bytes are equally likely."""
    encoded = Utf8Texts.of(texts)
    states = states_between(np.roll(encoded.data, 1), encoded.data)
    return encoded.sum_by_character(-np.log(ALLOWED.sum(axis=1))[states])


def draw_uniform(random: np.random.Generator) -> str:
    """Draw a character by uniform choices of bytes. The empty string is the end."""
    drawn, state = bytearray(), 0
    while state or not drawn:
        drawn.append(random.choice(np.flatnonzero(ALLOWED[state])))
        state = NEXT_STATE[state, drawn[-1]]
    return "" if drawn[0] == END else drawn.decode()

"""Data augmentation: real sentences in which letters are swapped at random.

A model that has met only some dozens of languages guesses which one it is reading, and
is then far too confident. Among thousands of made-up languages, it must instead learn
the spelling as it reads.
"""

import unicodedata
from collections import Counter

import numpy as np

_VOWELS = frozenset("aeiouyæøœıɐɑɒɔəɛɜɨɩɪɯɵʉʊʌαεηιουωаеиоуыэюяєі")
_N_ALPHABETS = 2000  # The number of made-up alphabets in an epoch.
_N_COUNTED = 5000  # The sentences from which the frequencies of letters are taken.
_N_LETTERS = 100  # Only this many of the commonest vowels, and of others, are swapped.
_MAX_NOISE = 1.5  # The largest scale of the noise on the letters' log frequencies.
_NOVELTY = 0.3  # The share of alphabets that get a character from anywhere in Unicode.


class Relettering:
    """Swap vowels for vowels and other letters for others, mostly of like frequency."""

    def __init__(self, texts: list[str]) -> None:
        counts = Counter("".join(texts[:: len(texts) // _N_COUNTED + 1]).lower())
        letters = [letter for letter, _ in counts.most_common() if letter.isalpha()]
        vowels = [c for c in letters if unicodedata.normalize("NFD", c)[0] in _VOWELS]
        others = [c for c in letters if c not in vowels]
        self.kinds = [
            (kind[:_N_LETTERS], np.log([counts[c] for c in kind[:_N_LETTERS]]))
            for kind in (vowels, others)
            if kind
        ]

    def apply(
        self, texts: list[str], share: float, random: np.random.Generator
    ) -> list[str]:
        """Return `texts`, of which about `share` are in made-up alphabets."""
        rows = np.flatnonzero(random.random(len(texts)) < share)
        changed = list(texts)
        for first in range(min(len(rows), _N_ALPHABETS)):
            alphabet = self._draw_alphabet(random)
            for row in rows[first::_N_ALPHABETS]:
                changed[row] = texts[row].translate(alphabet)
        return changed

    def _draw_alphabet(self, random: np.random.Generator) -> dict[int, str]:
        noise = random.uniform(0, _MAX_NOISE)
        swaps: dict[str, str] = {}
        for letters, log_counts in self.kinds:
            noisy = log_counts + noise * random.gumbel(size=len(letters))
            replacements = [letters[rank] for rank in np.argsort(-noisy).tolist()]
            if random.random() < _NOVELTY / len(self.kinds):
                rank = min(random.geometric(0.15), len(letters)) - 1
                replacements[rank] = _draw_character(random)
            swaps.update(zip(letters, replacements, strict=True))
        capitals = {a.upper(): b.upper() for a, b in swaps.items()}
        return {ord(a): b for a, b in (capitals | swaps).items() if len(a) == 1}


def _draw_character(random: np.random.Generator) -> str:
    """Draw from past ASCII, favouring low code points, where the alphabets are."""
    return chr(min(int(0xA1 / (1 - random.random())), 0xD7FF))

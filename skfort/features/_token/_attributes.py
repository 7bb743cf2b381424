"""What a word looks like, in any script.

Every attribute is a slice of one *view* of a word: the word as written, without
case, or as character classes. A view of many words is one long string, so that Python
makes it in a single call and a kernel cuts the slices.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from skfort.corpus import fold_case

FORM, WORD, SHAPE, N_VIEWS = range(4)
MAX_SHAPE = 6

_FEW_CHARACTERS = 20_000
_AFFIX = re.compile(r"(prefix|suffix)([1-9]\d{0,5})")
_WHOLE = {"form": (FORM, 0), "word": (WORD, 0), "shape": (SHAPE, MAX_SHAPE)}
_CLASSES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "c", "Sc": "$", "So": "*", "Sk": "*"}


class _CharacterClasses(dict[int, str | None]):
    """A table for `str.translate` that fills itself from Unicode's categories."""

    def __missing__(self, code: int) -> str | None:
        category = unicodedata.category(chr(code))
        symbol: str | None = _CLASSES.get(category, chr(code))
        if category[0] == "M" or category in ("Lm", "Cf"):
            symbol = None  # Accents, vowel signs and joiners belong to their letter.
        elif category[0] == "N":
            symbol = "d"
        self[code] = symbol
        return symbol


_CHARACTER_CLASSES = _CharacterClasses()


def find_attribute(name: str) -> tuple[int, int] | None:
    """Return a built-in attribute's view and size, or None for another name.

    A positive size means a prefix, a negative one a suffix, and 0 the whole word.
    """
    if match := _AFFIX.fullmatch(name):
        return WORD, int(match[2]) * (1 if match[1] == "prefix" else -1)
    return _WHOLE.get(name)


def code_points(text: str) -> np.ndarray:
    """Return the characters of `text` as numbers that kernels may overwrite."""
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.int32)


def text_of(codes: np.ndarray) -> str:
    """Undo `code_points`."""
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def _join(strings: Sequence[str]) -> str:
    text = "\0".join(strings)
    if text.count("\0") >= len(strings):
        text = "\0".join([string.replace("\0", "\ufffd") for string in strings])
    return text


def _shapes(forms: str) -> str:
    """Replace each character by its class."""
    # Beyond ASCII, `str.translate` asks a dict for each character in turn.
    if len(forms) < _FEW_CHARACTERS or forms.isascii():
        return forms.translate(_CHARACTER_CLASSES)
    codes = code_points(forms)
    table = np.bincount(codes).astype(np.int32)
    for code in np.flatnonzero(table).tolist():
        symbol = _CHARACTER_CLASSES[code]
        table[code] = ord(symbol) if symbol else -1
    classes = table.take(codes)
    return text_of(classes[classes >= 0])


def views(
    tokens: Sequence[str],
    languages: Sequence[str | None],
    extras: Sequence[Sequence[str]],
) -> np.ndarray:
    """Return the code points of each view, then each extra, with 0 after each word.

    `languages` has one for each token, or a single one for all.
    """
    forms = unicodedata.normalize("NFC", _join(tokens))
    if len(set(languages)) == 1:
        words = fold_case(forms, languages[0])
    else:
        words = _join(list(map(fold_case, tokens, languages)))
    text = "\0".join([forms, words, _shapes(forms), *map(_join, extras), ""])
    return code_points(text)

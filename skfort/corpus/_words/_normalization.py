"""Normalisation of words: composed accents (NFC), lower case and case folding.

Models compare words through these functions, and never change the user's own tokens.
A model saved in format 1 keeps the comparison that it was trained with. Its
``_normalizes_text`` is False, whereas `fit` sets that attribute to True.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from skfort._utils import factorize
from skfort.corpus._ragged import flatten
from skfort.corpus._sentences._language import language_name
from skfort.corpus._sentences._sentence import Sentence
from skfort.corpus._words._vocabulary import compose_accents

# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
UNSPACED_RANGES = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Turkish, Azerbaijani, Crimean Tatar, Gagauz and Tatar pair I with ı, and İ with i.
_HAVE_DOTLESS_I = {"tur", "turkish", "aze", "azj", "azerbaijani", "crh", "gag", "tat"}
_TURKISH_LETTERS = "ıİğĞşŞ"
_FROM_CAPITAL_I = re.compile(r"I\w*")
# Every language has the case rules of one of these. With None, each word's letters
# decide.
_CASINGS = (None, "eng", "tur")


@lru_cache(1024, typed=True)
def _casing(language: Any) -> str | None:
    if not isinstance(language, str):
        return None
    return "tur" if language_name(language).lower() in _HAVE_DOTLESS_I else "eng"


def _has_turkish_letter(text: str) -> bool:
    return any(map(text.__contains__, _TURKISH_LETTERS))


def _dotless_if_turkish(ending: re.Match[str]) -> str:
    text, start = ending.string, ending.start()
    while start and text[start - 1].isalpha():
        start -= 1
    is_turkish = _has_turkish_letter(text[start : ending.end()])
    return ending[0].replace("I", "ı") if is_turkish else ending[0]


def _without_case(convert: Callable[[str], str], text: str, language: Any) -> str:
    casing = _casing(language)
    if casing != "tur" and text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFC", text)
    if casing == "tur":
        text = text.replace("I", "ı")
    elif casing is None and "I" in text and _has_turkish_letter(text):
        text = _FROM_CAPITAL_I.sub(_dotless_if_turkish, text)
    # Python leaves a combining dot on the i that it makes of İ.
    return unicodedata.normalize("NFC", convert(text).replace("i\u0307", "i"))


def lower_case(text: str, language: str | None = None) -> str:
    """Return a word or a text in lower case, with its accents composed (NFC).

    "İ" always becomes "i". "I" becomes "ı" in Turkish and the languages that share
    its alphabet, and "i" in the others. With no language, it becomes "ı" only in a
    word that has one of the letters ı, İ, ğ and ş.

    Parameters
    ----------
    text : str
        The word or text.
    language : str, default=None
        Its language as an ISO 639 code, such as a `Sentence` has.

    Returns
    -------
    str
        The text in lower case.

    Examples
    --------
    >>> lower_case("KIZ", "tr"), lower_case("I SAW IŞIK IN İZMİR")
    ('kız', 'i saw ışık in izmir')
    """
    return _without_case(str.lower, text, language)


def fold_case(text: str, language: str | None = None) -> str:
    """Return `lower_case` of a text, with Unicode's case folding applied.

    The result is for comparing words, and need not be a correct spelling.

    Examples
    --------
    >>> fold_case("Straße") == fold_case("STRASSE")
    True
    """
    return _without_case(str.casefold, text, language)


def language_of(sentence: Any) -> Any:
    """Return a sentence's language, or None if it is a plain list."""
    return getattr(sentence, "language", None)


def lower_tokens(sentence: Sequence[str]) -> list[str]:
    """Return `lower_case` of each token, in the sentence's own language."""
    return _convert_all(lower_case, sentence, language_of(sentence))


def _convert_all(
    convert: Callable[[str, Any], str], words: Sequence[str], language: Any
) -> list[str]:
    converted = convert("\0".join(words), language).split("\0")  # One call is quicker.
    if len(converted) == len(words):
        return converted
    return [convert(word, language) for word in words]


def compose_sentence(sentence: list[str]) -> list[str]:
    """Return a sentence with its accents composed. A `Sentence` keeps its metadata."""
    tokens = compose_accents(sentence)
    if tokens is not sentence and isinstance(sentence, Sentence):
        return sentence.replace(tokens=tokens)
    return tokens


class Words(NamedTuple):
    """The distinct words of a text, in NFC: token ``i`` is ``forms[codes[i]]``.

    `languages` gives each form a language whose rules put it in lower case. A form
    with a capital I is listed twice if it occurs both in Turkish and in English, say.

    Examples
    --------
    >>> words = Words.of([Sentence(["KIZ", "Kız", "KIZ"], language="tur")])
    >>> words.codes.tolist(), words.forms, words.lowered()
    ([0, 1, 0], ['KIZ', 'Kız'], ['kız', 'kız'])
    """

    codes: np.ndarray
    forms: list[str]
    languages: list[str | None]

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> "Words":
        """Number the words of sentences, in order of first occurrence."""
        codes, written = factorize(flatten(sentences))
        forms = compose_accents(written)
        if forms is not written:
            numbers, forms = factorize(forms)
            codes = numbers[codes]
        languages = [getattr(sentence, "language", None) for sentence in sentences]
        casings = set(map(_casing, set(languages)))
        if len(casings) == 1:
            return cls(codes, forms, [*casings] * len(forms))
        by_sentence = [_CASINGS.index(_casing(language)) for language in languages]
        casing = np.repeat(np.array(by_sentence, np.int64), [*map(len, sentences)])
        casing *= np.array(["I" in form for form in forms], bool)[codes]
        codes, keys = factorize((casing * len(forms) + codes).tolist())
        return cls(
            codes,
            [forms[key % len(forms)] for key in keys],
            [_CASINGS[key // len(forms)] for key in keys],
        )

    def lowered(self) -> list[str]:
        """Return `lower_case` of each form."""
        return self._convert(lower_case)

    def folded(self) -> list[str]:
        """Return `fold_case` of each form."""
        return self._convert(fold_case)

    def _convert(self, convert: Callable[[str, str | None], str]) -> list[str]:
        if len(set(self.languages)) == 1:
            return _convert_all(convert, self.forms, self.languages[0])
        return list(map(convert, self.forms, self.languages))

    def by_token(self, values: Sequence[Any]) -> list[Any]:
        """Turn one value for each form into one value for each token."""
        return list(map(values.__getitem__, self.codes.tolist()))

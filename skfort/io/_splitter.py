"""Finding the sentences and words of paragraphs.

ICU finds the boundaries, with its dictionaries for scripts that have no spaces.
The patterns here bring its words closer to those of tagged corpora.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, reduce
from itertools import accumulate, pairwise
from operator import iadd
from typing import Any

from skfort._utils import require
from skfort.corpus import language_code

# Soft hyphens, direction marks, word joiners and control codes.
INVISIBLE = re.compile(
    "[\0-\b\x0e-\x1b\x7f\xad\u061c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
_CJK = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
_LINE_END_IN_CJK = re.compile(rf"\n(?<={_CJK}\n)[ \t]*(?={_CJK})")

# \w leaves out the vowel signs of Indic scripts, and combining accents.
_LETTER = r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e]"
_URL_STOP = r"\s<>\"()“”«»\u3001-\u303f\uff01-\uff60"
TITLES = (
    *("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Sr", "Sra", "Gen", "Gov", "Sen"),
    *("Rep", "Rev", "Lt", "Col", "Capt", "Sgt", "vs"),
)
# Tokens whose punctuation ends no sentence: URLs, addresses, initials, titles.
_NO_SENTENCE_END = rf"""
    (?<![A-Za-z])(?ai:https?://|ftp://|www\.)
        (?:[^{_URL_STOP}]|\([^{_URL_STOP}]*\))+(?<![.,;:!?'’\]])
  | (?<![\w.+-])[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+
  | (?<![\w.'’°-])(?:[A-HJ-Z]\.\Z|(?:[^\W\d_]\.){{2,8}}(?!\w))
  | \b(?:{"|".join(TITLES)})\.
"""
# Also mentions, hashtags, emoticons, times, exponents and runs of punctuation.
_SINGLE_TOKEN = rf"""{_NO_SENTENCE_END}
  | (?<!\w)(?:@|\#(?!\d+\b)){_LETTER}+
  | (?<!\S)(?:[:;=]['-]?(?:[()]+|[DPp/])|<3+)(?!\w)
  | (?<![\w.,])\d+(?:[:/]\d+)+(?!\w)
  | (?<![A-Za-z\d])[A-Za-z\d]*[⁻⁰¹²³⁴-⁹]+
  | \.{{2,}} | [!?]{{2,}} | -{{2,}}
"""
_HYPHENATED = rf"| (?<!{_LETTER}){_LETTER}+(?:-{_LETTER}+)+"
_ELISION = r"| \b(?i:[cdjlmnst]|\w*qu|un|\w+ll|quest)['’](?=\w)"
_CLITICS = {
    "eng": r"| (?<=\w)(?i:n['’]t|['’](?:s|m|d|re|ve|ll))\b",
    **dict.fromkeys(("cat", "fra", "ita"), _ELISION),
    # Maltese articles ("tal-", "is-") and prepositions ("f'", "ta'").
    "mlt": r"| (?<![\w-])(?i:\w{0,5}[lċdnrstxzż]-(?=\w)|[bfmstx]['’]|\w*a['’](?!\w))",
}
# Corpora of these languages cut words at hyphens.
_CUT_AT_HYPHENS = {"eng", "jpn", "khm", "lao", "mya", "tha", "yue", "zho"}
# A Latin, Greek or Cyrillic word among simple punctuation needs no rule and no ICU.
_PLAIN_WORD = re.compile(
    rf"""([("]?)(?!(?:{"|".join(TITLES)}|.)\.)([A-Za-zÀ-ÖØ-öø-ɏΑ-Ρά-ωЀ-ҁ]+|[0-9]+)"""
    r"""([)"]?)([,.;:!?]?)([)"]?) ?"""
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_REMEMBERED, _LONGEST_REMEMBERED = 2**16, 64

# Armenians commonly type a colon for their full stop, which looks the same.
_ARMENIAN_STOP = re.compile(r":(?:(?<=[ա-և]:)|(?<=[ա-և][»)]:))(?!\S)")
_STRAIGHT_QUOTES = "\"'＂"
_QUOTATION = re.compile(r"""(["＂]|(?<![A-Za-z])')[^\n]*?\1""")


def visible(text: str) -> str:
    """Return `text` without the characters that take no room on a page."""
    return INVISIBLE.sub("", text).replace("\u200b", " ")


def _chunks(paragraph: str) -> list[str]:
    """Split a paragraph at white space. In Chinese and Japanese, line ends vanish."""
    if not paragraph.isprintable():
        paragraph = _LINE_END_IN_CJK.sub("", visible(paragraph))
    return paragraph.split()


def _mask(found: re.Match[str]) -> str:
    """Overwrite a match with letters, so that ICU sees no full stop in it."""
    return found[0][0].ljust(len(found[0]), "x")


def _move_before_openers(text: str, ends: Iterable[int]) -> Iterator[int]:
    """Move each sentence boundary in front of the opening brackets and quotes there.

    ICU attaches every bracket or quote after a full stop to the sentence that ends,
    even one that opens the next sentence.
    """
    pairs = cache(lambda: {found.start() for found in _QUOTATION.finditer(text)})

    def opens(place: int, is_spaced: bool) -> bool:
        mark = text[place]
        category = unicodedata.category(mark)
        if is_spaced:  # Before a space, “ is a German closing quote and ( an emoticon.
            return category == "Ps" and not mark.isascii()
        return (
            place in pairs() if mark in _STRAIGHT_QUOTES else category in ("Ps", "Pi")
        )

    for end in ends:
        if text[end - 2 : end] in (". ", "\n\n"):
            yield end
            continue
        is_spaced = text[end - 1] == " "
        last = first = end - is_spaced
        while first and end < len(text) and opens(first - 1, is_spaced):
            first -= 1
        yield first if first < last else end


class _Remembered(dict[str, Any]):
    """A function's results for the short chunks seen lately, as most of them recur."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __missing__(self, chunk: str) -> Any:
        result = self._function(chunk)
        if len(chunk) <= _LONGEST_REMEMBERED:
            if len(self) >= _MAX_REMEMBERED:
                self.clear()
            self[chunk] = result
        return result


class Splitter:
    """Splits paragraphs into sentences of tokens, by the rules of one language."""

    def __init__(self, language: str | None) -> None:
        self._breakers = require("icu4py.breakers", "text")
        try:
            self._code = language_code(language or "eng")
        except ValueError:  # Like the other readers, accept any name for a language.
            self._code = "eng"
        hyphenated = "" if self._code in _CUT_AT_HYPHENS else _HYPHENATED
        clitics = _CLITICS.get(self._code, "")
        self._single_token = re.compile(
            f"({_SINGLE_TOKEN}{clitics}{hyphenated})", re.VERBOSE
        )
        self._no_sentence_end = re.compile(_NO_SENTENCE_END, re.VERBOSE)
        self._masked = _Remembered(self._mask_chunk).__getitem__
        self._tokens = _Remembered(self._split_chunk).__getitem__

    def __call__(self, paragraphs: Iterable[str]) -> list[list[str]]:
        """Return the sentences. Every visible character ends up in some token."""
        rows = [_chunks(paragraph) for paragraph in paragraphs]
        # An ICU breaker is slow to make, so all paragraphs share one. After an
        # abbreviation it may read past one line end, but it always stops at two.
        text = "\n\n".join(map(" ".join, rows))
        masked = "\n\n".join(map(self._mask_row, rows))
        if not masked.isascii():
            masked = _ARMENIAN_STOP.sub("։", _without_surrogates(masked))
        ends = _move_before_openers(masked, self._sentence_ends(masked))
        sentences: list[list[str]] = []
        for start, stop in pairwise([0, *ends]):
            if chunks := text[start:stop].split():
                # The space keeps a final "B." from being read as an initial.
                chunks[-1] += " "
                sentences.append(reduce(iadd, map(self._tokens, chunks), []))
        return sentences

    def _sentence_ends(self, text: str) -> Iterator[int]:
        # "ss" turns on ICU's lists of abbreviations. To load them takes longer than to
        # split a short text, and they matter only at a full stop inside it.
        locale = f"{self._code}@ss=standard" if "." in text[:-1] else self._code
        # ICU's own offsets count UTF-16 units, not characters.
        return accumulate(map(len, self._breakers.SentenceBreaker(text, locale)))

    def _mask_row(self, chunks: list[str]) -> str:
        masked = self._masked  # Whatever it hides has a full stop or a slash.
        return " ".join([masked(c) if "." in c or "/" in c else c for c in chunks])

    def _mask_chunk(self, chunk: str) -> str:
        is_plain = _PLAIN_WORD.fullmatch(chunk)
        return chunk if is_plain else self._no_sentence_end.sub(_mask, chunk)

    def _split_chunk(self, chunk: str) -> tuple[str, ...]:
        """Split a chunk with ICU, except where a rule makes a single token."""
        if chunk.isascii() and chunk.isalpha():
            return (chunk,)
        if plain := _PLAIN_WORD.fullmatch(chunk):
            return tuple(filter(None, plain.groups()))
        pieces = self._single_token.split(chunk)
        pieces[::2] = map(self._spaced_words, pieces[::2])
        return tuple(" ".join(pieces).split())

    def _spaced_words(self, text: str) -> str:
        if len(text) < 2 or (text.isascii() and text.isalpha()):
            return text
        whole = _without_surrogates(text)
        words = self._breakers.WordBreaker(whole, self._code)
        if whole != text:
            edges = accumulate(map(len, words), initial=0)
            words = (text[start:stop] for start, stop in pairwise(edges))
        return " ".join(words)


def _without_surrogates(text: str) -> str:
    """Replace any halves of characters, which ICU cannot be given."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@lru_cache(maxsize=4)
def splitter_for(language: str | None) -> Splitter:
    """Return a splitter that is shared, so that short texts gain from earlier ones."""
    return Splitter(language)

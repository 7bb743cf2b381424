"""Splitting raw text into sentences and words.

ICU finds the boundaries, with its dictionaries for scripts that have no spaces.
The patterns here bring its words closer to those of tagged corpora.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import accumulate, pairwise

import numpy as np

from skfort._utils import collector_paused, require
from skfort.corpus import (
    FACTS,
    Sentence,
    TextSource,
    batches,
    flatten,
    language_code,
    offsets_of,
    unflatten,
)
from skfort.io._files import FilePath, open_text

_BATCH_CHARACTERS = 1 << 20
_BLANK_LINE = re.compile(r"\n\s*\n")
# Soft hyphens, direction marks, word joiners and control codes.
_INVISIBLE = re.compile(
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


# Armenians commonly type a colon for their full stop, which looks the same.
_ARMENIAN_STOP = re.compile(r":(?:(?<=[ա-և]:)|(?<=[ա-և][»)]:))(?!\S)")
_STRAIGHT_QUOTES = "\"'＂"
_QUOTATION = re.compile(r"""(["＂]|(?<![A-Za-z])')[^\n]*?\1""")


def visible(text: str) -> str:
    """Return `text` without the characters that take no room on a page."""
    return _INVISIBLE.sub("", text).replace("\u200b", " ")


def _chunks(paragraph: str) -> list[str]:
    """Split a paragraph at white space. In Chinese and Japanese, line ends vanish."""
    if not paragraph.isprintable():
        paragraph = _LINE_END_IN_CJK.sub("", visible(paragraph))
    return paragraph.split()


def _mask(found: re.Match[str]) -> str:
    """Overwrite a match with letters, so that ICU sees no full stop in it."""
    return found[0][0].ljust(len(found[0]), "x")


def _tokenize(
    single_token: re.Pattern[str], words: Callable[[str], Iterable[str]], chunk: str
) -> tuple[str, ...]:
    """Split a chunk with ICU's `words`, except where `single_token` matches."""
    if chunk.isascii() and chunk.isalpha():
        return (chunk,)
    pieces = single_token.split(chunk)
    pieces[::2] = [" ".join(words(piece)) for piece in pieces[::2]]
    return tuple(" ".join(pieces).split())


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
        is_spaced = text[end - 1] == " "
        last = first = end - is_spaced
        while first and end < len(text) and opens(first - 1, is_spaced):
            first -= 1
        yield first if first < last else end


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
        single_token = re.compile(f"({_SINGLE_TOKEN}{clitics}{hyphenated})", re.VERBOSE)
        words = partial(self._breakers.WordBreaker, locale=self._code)
        # Most chunks recur, so each distinct one is processed once.
        self._masked = cache(
            partial(re.compile(_NO_SENTENCE_END, re.VERBOSE).sub, _mask)
        )
        self._tokenize = cache(partial(_tokenize, single_token, words))

    def __call__(self, paragraphs: Iterable[str]) -> list[list[str]]:
        """Return the sentences. Every visible character ends up in some token."""
        rows = [_chunks(paragraph) for paragraph in paragraphs]
        # An ICU breaker is slow to make, so all paragraphs share one. After an
        # abbreviation it may read past one line end, but it always stops at two.
        text = "\n\n".join(map(" ".join, rows))
        masked = "\n\n".join(" ".join(map(self._masked, row)) for row in rows)
        masked = _ARMENIAN_STOP.sub("։", masked)
        # "ss" turns on ICU's lists of abbreviations.
        found = self._breakers.SentenceBreaker(masked, f"{self._code}@ss=standard")
        sentences = []
        # ICU's own offsets count UTF-16 units, not characters.
        ends = _move_before_openers(masked, accumulate(map(len, found)))
        for start, stop in pairwise([0, *ends]):
            if chunks := text[start:stop].split():
                # The space keeps a final "B." from being read as an initial.
                chunks[-1] += " "
                sentences.append(flatten(map(self._tokenize, chunks)))
        return sentences


@collector_paused()
def split_text(
    text: str,
    *,
    domain: str | None = None,
    language: str | None = None,
    task: str | None = None,
) -> list[Sentence]:
    """Split raw text into sentences of tokens, ready for a tagger.

    A blank line always ends a sentence, and a single line end never does. URLs,
    addresses, @mentions, hashtags and common emoticons stay whole. Chinese,
    Japanese, Thai, Khmer, Lao and Burmese are cut by dictionary. Needs the
    ``[text]`` extra.

    Parameters
    ----------
    text : str
        One or more paragraphs.
    domain, language, task : str, default=None
        Stored on each sentence. If `language` is an ISO 639 code, it also selects the
        rules for abbreviations, clitics and hyphens. The default is English.

    Returns
    -------
    list of Sentence
        The sentences, in order. Each has `text` as its ``document``, and its tokens'
        ``offsets`` in it.

    See Also
    --------
    read_text : The same for a file.

    Examples
    --------
    >>> split_text("Dr. Who isn't\\nhere. Ask @tardis!")
    [Sentence(['Dr.', 'Who', 'is', "n't", 'here', '.']),
     Sentence(['Ask', '@tardis', '!'])]
    >>> split_text("Ann  left.")[0].offsets
    [(0, 3), (5, 9), (9, 10)]
    """
    if not isinstance(text, str):
        raise TypeError(
            f"split_text takes one string, not a {type(text).__name__}. For a file, "
            "use read_text."
        )
    return split_documents([text], domain=domain, language=language, task=task)[0]


@collector_paused()
def split_documents(documents: list[str], **facts: str | None) -> list[list[Sentence]]:
    """Return each document's sentences. A `Document`'s own facts override `facts`."""
    known = [
        {fact: getattr(document, fact, None) or facts.get(fact) for fact in FACTS}
        for document in documents
    ]
    results: list[list[Sentence]] = [[] for _ in documents]
    for language in dict.fromkeys(own["language"] for own in known):
        splitter = Splitter(language)
        rows = [row for row, own in enumerate(known) if own["language"] == language]
        for part in batches(
            offsets_of([documents[r] for r in rows]), _BATCH_CHARACTERS
        ):
            texts = [documents[row] for row in rows[part]]
            sentences = splitter(flatten(map(_paragraphs, texts)))
            for tokens, (index, bounds) in zip(
                sentences, _locate(sentences, texts), strict=True
            ):
                row, source = rows[part.start + index], TextSource(texts[index], bounds)
                results[row].append(Sentence(tokens, source=source, **known[row]))
    return results


def _paragraphs(text: str) -> list[str]:
    if text.isprintable():
        return [text]
    return _BLANK_LINE.split("\n".join(text.replace("\u2029", "\n\n").splitlines()))


@cache
def _in_tokens() -> np.ndarray:
    """Return whether each code point up to U+FFFF ends up in a token."""
    characters = "".join(map(chr, range(0x10000)))
    kept = np.ones(len(characters), bool)
    dropped = re.finditer(rf"[\s\u200b]|{_INVISIBLE.pattern}", characters)
    kept[[found.start() for found in dropped]] = False
    return kept


def _locate(
    sentences: list[list[str]], texts: list[str]
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index of each sentence's text, and its tokens' starts and ends there.

    The tokens hold exactly the texts' visible characters, in order.
    """
    encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
    places = np.flatnonzero(
        _in_tokens().take(np.frombuffer(encoded, "<u4"), mode="clip")
    )
    edges, text_starts = offsets_of(flatten(sentences)), offsets_of(texts)
    bounds = np.column_stack([places[edges[:-1]], places[edges[1:] - 1] + 1])
    owners = text_starts.searchsorted(bounds[:, 0], "right") - 1
    bounds -= text_starts[owners, None]
    offsets = offsets_of(sentences)
    return zip(owners[offsets[:-1]].tolist(), unflatten(bounds, offsets), strict=True)


def read_text(
    path: FilePath,
    *,
    domain: str | None = None,
    language: str | None = None,
    task: str | None = None,
    encoding: str = "utf-8",
) -> list[Sentence]:
    """Read a file of raw text, and split it as `split_text` does.

    Parameters
    ----------
    path : str or path
        The file. It is decompressed if its name ends in ``.gz``.
    domain, language, task : str, default=None
        As in `split_text`.
    encoding : str, default="utf-8"
        The file's text encoding.

    Returns
    -------
    list of Sentence
        The sentences, in order.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "note.txt"
    >>> _ = path.write_text("A title\\n\\nIt rains.")
    >>> read_text(path)
    [Sentence(['A', 'title']), Sentence(['It', 'rains', '.'])]
    """
    with open_text(path, encoding) as file:
        return split_text(file.read(), domain=domain, language=language, task=task)

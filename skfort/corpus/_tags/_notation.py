"""What the tags of a tag set mean, however they are spelt.

``B-PER``, ``b_per``, ``PER-B``, ``B(PER)`` and ``Begin-PER`` all start a span of one
type. ``O``, ``0`` and ``OTHER`` all lie outside spans. One tag alone may be ambiguous,
so the tag set is read as a whole. Of several spellings, the first one is preferred.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from skfort.corpus._tags._syntax import (
    LETTER_WORDS,
    TagSyntax,
    is_blank,
    outside_synonyms,
    parse_tag,
    parse_tag_set,
    stripped,
    tags_named,
)

Parts = tuple[str, str]  # An upper-case letter and a type.

OUTSIDE: Parts = ("O", "")
_DASHES = ("_", "-")


_USUAL_SYNTAX = TagSyntax("B")


class Notation(NamedTuple):
    """How a tag set writes spans.

    Attributes
    ----------
    parts : dict
        The letter and type of each tag that has them. A type has one spelling.
    unknown : tuple
        The tags that stand for a missing annotation.
    strays : tuple
        The tags that are not span tags.
    outside : tag or None
        The set's own tag for a token outside all spans.
    is_guessed : bool
        Whether `outside` was chosen only because every other tag is a span tag.
    is_convincing : bool
        Whether there is evidence of spans, beyond tags that merely look like span tags.
    style : TagSyntax
        A tag of the set, whose syntax new tags copy.
    words : tuple of str
        The words that the set writes in place of letters, such as "Begin".
    padding : pair of str
        The white space that most tags have before and after them.
    """

    parts: dict[Any, Parts]
    unknown: tuple[Any, ...] = ()
    strays: tuple[Any, ...] = ()
    outside: Any = None
    is_guessed: bool = False
    is_convincing: bool = False
    style: TagSyntax = _USUAL_SYNTAX
    words: tuple[str, ...] = ()
    padding: tuple[str, str] = ("", "")

    @property
    def is_typed(self) -> bool:
        """Whether some tag has a type beside its letter."""
        return any(kind for _, kind in self.parts.values())

    @property
    def has_spans(self) -> bool:
        """Whether all the tags are span tags."""
        return self.is_convincing and not self.strays

    def spell(self, letter: str, kind: str) -> Any:
        """Write a tag as the others are written. Without a letter, it is its type."""
        if letter == "O" and self.outside is not None:
            return _padded(self.outside, self.padding)
        style, marker = self.style, self._marker(letter)
        if not (marker and kind):
            return _padded(marker or kind, self.padding)
        pieces = (kind, marker) if style.letter_last else (marker, kind)
        return _padded(style.separator.join(pieces) + style.closing, self.padding)

    def _marker(self, letter: str) -> str:
        """Return the letter or the word that this tag set writes for `letter`."""
        model = self.style.marker
        if len(model) > 1:
            for word in (*self.words, *map(str.title, LETTER_WORDS)):
                if LETTER_WORDS[word.lower()] == letter:
                    letter = word.upper() if model.isupper() else word
                    break
        return letter.lower() if model.islower() else letter


def _padded(tag: Any, padding: tuple[str, str]) -> Any:
    return stripped(tag).join(padding) if isinstance(tag, str) else tag


def _normalized(tag: Any, fold_case: bool) -> Any:
    """Normalise a tag or a type, so that all its spellings are equal."""
    if not isinstance(tag, str):
        return tag
    text = unicodedata.normalize("NFC", " ".join(stripped(tag).split()))
    return text.casefold() if fold_case else text


def _usual_padding(tags: Iterable[Any]) -> tuple[str, str]:
    """Return the white space that most tags have around them, such as a line end."""
    paddings: dict[str, tuple[str, str]] = {}
    for tag in tags:
        if isinstance(tag, str) and not is_blank(tag):
            paddings.setdefault(stripped(tag), tag.partition(stripped(tag))[::2])
    for padding, count in Counter(paddings.values()).items():
        if 2 * count > len(paddings):
            return padding
    return "", ""


@lru_cache(maxsize=256)
def read_notation(tags: tuple[Any, ...]) -> Notation:
    """Read as many of a tag set's tags as possible as span tags with letters."""
    parsed = parse_tag_set(tags)
    letters = {syntax.letter for syntax in parsed.values()}
    typed = [syntax for syntax in parsed.values() if syntax.kind]
    outside = tags_named(tags, "o", "0") or outside_synonyms(tags)
    if not outside:  # In spaCy's BILOU tags, a hyphen is a missing annotation.
        dashes = (
            tags_named(tags, "_")
            if letters & {"L", "U"}
            else tags_named(tags, *_DASHES)
        )
        outside = tags_named(dashes, *map(stripped, dashes[:1]))
    unknown = [*filter(is_blank, tags), *tags_named(tags, *_DASHES)]
    understood = {*parsed, *outside, *unknown}
    strays = [tag for tag in tags if tag not in understood]
    if typed:
        is_usual = any(
            syntax.separator == "-" and not syntax.letter_last for syntax in typed
        )
        is_convincing = is_usual or "B" in letters or bool(tags_named(tags, "o"))
    else:  # B and E alone may be Bengali and English.
        is_convincing = letters >= {"B", "I"} or (
            letters >= {"B", "E"} and bool(letters & {"M", "S"})
        )
    is_guessed = (
        bool(typed and not outside and "B" in letters and letters & {"I", "E", "L"})
        and len(set(map(stripped, strays))) == 1
    )
    if is_guessed:
        outside, strays = strays, []

    kinds: dict[str, str] = {}
    parts = {
        tag: (
            syntax.letter,
            kinds.setdefault(_normalized(syntax.kind, True), syntax.kind),
        )
        for tag, syntax in parsed.items()
    }
    return Notation(
        parts | dict.fromkeys(outside, OUTSIDE),
        tuple(tag for tag in unknown if tag not in outside),
        tuple(strays),
        outside[0] if outside else None,
        is_guessed,
        is_convincing,
        next(iter(typed or parsed.values()), _USUAL_SYNTAX),
        tuple(syntax.marker for syntax in parsed.values() if len(syntax.marker) > 1),
        _usual_padding(tags),
    )


@lru_cache(maxsize=256)
def read_plain_types(tags: tuple[Any, ...]) -> Notation:
    """Read a tag set as types without letters, where a run of one type is a span."""
    tags = tuple(tag for tag in tags if not is_blank(tag))
    zeros = tags_named(tags, "0")
    if not all(any(map(str.isalpha, str(tag))) for tag in {*tags} - {*zeros}):
        zeros = []  # It is one number among others.
    outside = tags_named(tags, "o") + zeros or outside_synonyms(tags)
    # Beside features such as Number=Sing, a dash is the value "no features".
    if not outside and not any("=" in str(tag) for tag in tags):
        outside = tags_named(tags, *_DASHES)
    kinds: dict[Any, str] = {}
    parts = {
        tag: ("I", kinds.setdefault(_normalized(tag, True), stripped(tag)))
        for tag in tags
    }
    return Notation(
        parts | dict.fromkeys(outside, OUTSIDE),
        outside=outside[0] if outside else None,
        padding=_usual_padding(tags),
    )


def usual_spellings(tags: tuple[Any, ...], plain_types: bool) -> dict[Any, Any]:
    """Give tags that mean the same one spelling, and None to those that are unknown."""
    notation = read_notation(tags)
    if notation.has_spans:
        spellings = {tag: notation.spell(*part) for tag, part in notation.parts.items()}
        return spellings | dict.fromkeys(notation.unknown)
    first: dict[Any, Any] = {}
    spellings = {
        tag: first.setdefault(
            _normalized(tag, plain_types), _padded(tag, notation.padding)
        )
        for tag in tags
    }
    return spellings | dict.fromkeys(filter(is_blank, tags))


@lru_cache(maxsize=256)
def is_spelt_alike(tags: tuple[Any, ...]) -> bool:
    """Tell whether `usual_spellings` would change nothing, in any order of the tags."""
    return all(old == new for old, new in usual_spellings(tags, True).items())


def split_tag(tag: Any) -> Parts | None:
    """Return a span tag's upper-case letter and its type, or None for another tag.

    Examples
    --------
    >>> split_tag("b-np"), split_tag("PER_I"), split_tag("O"), split_tag("NOUN")
    (('B', 'np'), ('I', 'PER'), ('O', ''), None)
    """
    return _split_text(tag) if isinstance(tag, str) else None


@lru_cache(maxsize=4096)
def _split_text(tag: str) -> Parts | None:
    if stripped(tag) in ("O", "o"):
        return OUTSIDE
    syntax = parse_tag(tag, False) or parse_tag(tag, True)
    return (syntax.letter, syntax.kind) if syntax else None


def are_span_tags(tags: Iterable[Any]) -> bool:
    """Tell whether a tag set marks spans with letters.

    Bare letters could be parts of speech or languages, so they count only if B occurs
    with I, or with E and either M or S. Whether types without letters mark spans
    depends on how often they occur: see `marks_spans`.

    Examples
    --------
    >>> are_span_tags(["B-NP", "O"]), are_span_tags(["PER_B", "0"])
    (True, True)
    >>> are_span_tags(["NOUN", "O"])
    False
    """
    notation = read_notation(tuple(dict.fromkeys(tags)))
    return notation.has_spans and not notation.is_guessed


def split_tags(tags: Iterable[Any], scheme: str | None = None) -> list[Parts]:
    """Return the letter and type of each tag of a tagger whose spans follow `scheme`.

    Examples
    --------
    >>> split_tags(["E-MAIL-B", "PER-I", "0"])
    [('B', 'E-MAIL'), ('I', 'PER'), ('O', '')]
    >>> split_tags(["NAME", "O"], "IO")
    [('I', 'NAME'), ('O', '')]
    """
    tags = tuple(tags)
    parts = (read_plain_types if scheme == "IO" else read_notation)(tags).parts
    return [parts.get(tag, OUTSIDE) for tag in tags]

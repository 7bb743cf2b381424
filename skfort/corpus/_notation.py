"""What the tags of a tag set mean, however they are spelt.

``B-PER``, ``b_per``, ``PER-B``, ``B(PER)`` and ``Begin-PER`` all start a span of one
type. ``O``, ``0`` and ``OTHER`` all lie outside spans. One tag alone may be ambiguous,
so the tag set is read as a whole. Of several spellings, the first one is preferred.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

Parts = tuple[str, str]  # An upper-case letter and a type.

OUTSIDE: Parts = ("O", "")
_SPAN_LETTERS = frozenset("BIMELSUbimelsu")
_SEPARATORS = frozenset(
    "-_.:/|+=~ \N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}"
)
_SPACES = " \t\r\n\v\f\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"
# In order of preference: beside NONE, OTHER is a type.
_OUTSIDE_WORDS = (
    *("outside", "noentity", "nonentity", "notentity", "none", "null", "nil"),
    *("other", "others", "out"),
)
# Words that may stand for a letter. The first for each letter is the usual one.
_LETTER_WORDS = {
    **dict.fromkeys(("begin", "beginning", "start"), "B"),
    **dict.fromkeys(("inside", "continue"), "I"),
    **{word: word[0].upper() for word in ("middle", "end", "last", "single", "unit")},
}
_WORD = "|".join(_LETTER_WORDS)
_SEPARATOR = f"(?P<separator>[{re.escape(''.join(sorted(_SEPARATORS)))}])"
_IN_BRACKETS = r"(?P<separator> ?[(\[])(?P<kind>.+)(?P<closing>[)\]])"
_LONG_FORMS = (
    re.compile(f"(?P<marker>(?ai:{_WORD}|[bimelsu])){_IN_BRACKETS}"),
    re.compile(f"(?P<marker>(?ai:{_WORD}))(?:{_SEPARATOR}(?P<kind>.+))?"),
    re.compile(f"(?P<kind>.+){_SEPARATOR}(?P<marker>(?ai:{_WORD}))"),
)
_DASHES = ("_", "-")
_IGNORED_ID = "-100"  # PyTorch's losses skip it, so Hugging Face data uses it.


class _TagSyntax(NamedTuple):
    """A span tag taken apart. Its `marker` is a letter as written, or a word."""

    marker: str
    separator: str = "-"
    kind: str = ""
    letter_last: bool = False
    closing: str = ""

    @property
    def letter(self) -> str:
        return _LETTER_WORDS.get(self.marker.lower(), self.marker.upper())


_USUAL_SYNTAX = _TagSyntax("B")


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
    style : _TagSyntax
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
    style: _TagSyntax = _USUAL_SYNTAX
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
            for word in (*self.words, *map(str.title, _LETTER_WORDS)):
                if _LETTER_WORDS[word.lower()] == letter:
                    letter = word.upper() if model.isupper() else word
                    break
        return letter.lower() if model.islower() else letter


def _stripped(tag: Any) -> str:
    return str(tag).strip(_SPACES)


def _padded(tag: Any, padding: tuple[str, str]) -> Any:
    return _stripped(tag).join(padding) if isinstance(tag, str) else tag


def _normalized(tag: Any, fold_case: bool) -> Any:
    """Normalise a tag or a type, so that all its spellings are equal."""
    if not isinstance(tag, str):
        return tag
    text = unicodedata.normalize("NFC", " ".join(_stripped(tag).split()))
    return text.casefold() if fold_case else text


def _is_blank(tag: Any) -> bool:
    return _stripped(tag) in ("", _IGNORED_ID)


def _usual_padding(tags: Iterable[Any]) -> tuple[str, str]:
    """Return the white space that most tags have around them, such as a line end."""
    paddings: dict[str, tuple[str, str]] = {}
    for tag in tags:
        if isinstance(tag, str) and not _is_blank(tag):
            paddings.setdefault(_stripped(tag), tag.partition(_stripped(tag))[::2])
    for padding, count in Counter(paddings.values()).items():
        if 2 * count > len(paddings):
            return padding
    return "", ""


def _parse(tag: Any, letter_last: bool) -> _TagSyntax | None:
    """Parse a tag that has a span letter at one end, or else return None."""
    text = _stripped(tag)
    if text in _SPAN_LETTERS:
        return _TagSyntax(text)
    if len(text) < 3:
        return None
    letter, separator, kind = (
        (text[-1], text[-2], text[:-2]) if letter_last else (text[0], text[1], text[2:])
    )
    if letter not in _SPAN_LETTERS or separator not in _SEPARATORS:
        return None
    if separator == "." and text.endswith("."):  # An abbreviation, such as "U.S.".
        return None
    return _TagSyntax(letter, separator, _stripped(kind), letter_last)


def _parse_all(tags: Iterable[Any]) -> dict[Any, _TagSyntax]:
    """Parse each tag from the end at which most of the tag set has its letter."""
    first, last = (
        {tag: syntax for tag in tags if (syntax := _parse(tag, letter_last))}
        for letter_last in (False, True)
    )

    def evidence(parsed: dict[Any, _TagSyntax]) -> tuple[int, bool]:
        return len(parsed), {syntax.letter for syntax in parsed.values()} >= {"B", "I"}

    parsed = first | last if evidence(last) > evidence(first) else last | first
    parsed |= _parse_long_forms(tags)
    return {tag: parsed[tag] for tag in tags if tag in parsed} or _parse_unseparated(
        tags
    )


def _parse_unseparated(tags: Iterable[Any]) -> dict[Any, _TagSyntax]:
    """Parse tags such as BPER, if all but O look so and a type has both B and I."""
    others = {*_tags_named(tags, "o", "0"), *filter(_is_blank, tags)}
    texts = {tag: _stripped(tag) for tag in tags if tag not in others}
    if not all(len(text) > 2 and text[0] in _SPAN_LETTERS for text in texts.values()):
        return {}
    parsed = {tag: _TagSyntax(text[0], "", text[1:]) for tag, text in texts.items()}
    return parsed if _some_type_continues(parsed.values(), "I") else {}


def _parse_long_forms(tags: Iterable[Any]) -> dict[Any, _TagSyntax]:
    """Parse tags such as Begin-PER and B(PER), if the tag set shows them to be spans.

    Plain tags can look the same: START_DATE, END_DATE or the supertag S[dcl].
    """
    parsed = {}
    for tag in tags:
        matches = (pattern.fullmatch(_stripped(tag)) for pattern in _LONG_FORMS)
        if match := next(filter(None, matches), None):
            fields: dict[str, Any] = {k: v for k, v in match.groupdict().items() if v}
            parsed[tag] = _TagSyntax(**fields, letter_last=match.start("marker") > 0)
    if not parsed or _some_type_continues(parsed.values(), "IM"):
        return parsed
    # Where all spans are short, no type has both a first and a middle tag.
    others = {
        *_tags_named(tags, "o", "0"),
        *_outside_synonyms(tags),
        *filter(_is_blank, tags),
    }
    letters = {syntax.letter for syntax in parsed.values()}
    is_likely = (
        others.union(parsed).issuperset(tags)
        and letters != {"B", "E"}
        and any(syntax.marker[0] in "BbIi" for syntax in parsed.values())
        and all(
            syntax.kind and (syntax.closing or syntax.separator == "-")
            for syntax in parsed.values()
        )
    )
    return parsed if is_likely else {}


def _some_type_continues(parsed: Collection[_TagSyntax], letters: str) -> bool:
    """Tell whether some type occurs both with B and with one of `letters`."""
    started = {syntax.kind for syntax in parsed if syntax.letter == "B"}
    return any(syntax.kind in started and syntax.letter in letters for syntax in parsed)


def _tags_named(tags: Iterable[Any], *names: str) -> list[Any]:
    return [tag for tag in tags if _stripped(tag).lower() in names]


def _outside_synonyms(tags: Iterable[Any]) -> list[Any]:
    """Return all spellings of the word that most likely stands for O, if any."""
    words = {tag: "".join(filter(str.isalnum, str(tag))).lower() for tag in tags}
    best = next((word for word in _OUTSIDE_WORDS if word in words.values()), None)
    return [tag for tag, word in words.items() if word == best]


@lru_cache(maxsize=256)
def read_notation(tags: tuple[Any, ...]) -> Notation:
    """Read as many of a tag set's tags as possible as span tags with letters."""
    parsed = _parse_all(tags)
    letters = {syntax.letter for syntax in parsed.values()}
    typed = [syntax for syntax in parsed.values() if syntax.kind]
    outside = _tags_named(tags, "o", "0") or _outside_synonyms(tags)
    if not outside:  # In spaCy's BILOU tags, a hyphen is a missing annotation.
        dashes = (
            _tags_named(tags, "_")
            if letters & {"L", "U"}
            else _tags_named(tags, *_DASHES)
        )
        outside = _tags_named(dashes, *map(_stripped, dashes[:1]))
    unknown = [*filter(_is_blank, tags), *_tags_named(tags, *_DASHES)]
    understood = {*parsed, *outside, *unknown}
    strays = [tag for tag in tags if tag not in understood]
    if typed:
        is_usual = any(
            syntax.separator == "-" and not syntax.letter_last for syntax in typed
        )
        is_convincing = is_usual or "B" in letters or bool(_tags_named(tags, "o"))
    else:  # B and E alone may be Bengali and English.
        is_convincing = letters >= {"B", "I"} or (
            letters >= {"B", "E"} and bool(letters & {"M", "S"})
        )
    is_guessed = (
        bool(typed and not outside and "B" in letters and letters & {"I", "E", "L"})
        and len(set(map(_stripped, strays))) == 1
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
    tags = tuple(tag for tag in tags if not _is_blank(tag))
    zeros = _tags_named(tags, "0")
    if not all(any(map(str.isalpha, str(tag))) for tag in {*tags} - {*zeros}):
        zeros = []  # It is one number among others.
    outside = _tags_named(tags, "o") + zeros or _outside_synonyms(tags)
    # Beside features such as Number=Sing, a dash is the value "no features".
    if not outside and not any("=" in str(tag) for tag in tags):
        outside = _tags_named(tags, *_DASHES)
    kinds: dict[Any, str] = {}
    parts = {
        tag: ("I", kinds.setdefault(_normalized(tag, True), _stripped(tag)))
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
    return spellings | dict.fromkeys(filter(_is_blank, tags))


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
    if _stripped(tag) in ("O", "o"):
        return OUTSIDE
    syntax = _parse(tag, False) or _parse(tag, True)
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

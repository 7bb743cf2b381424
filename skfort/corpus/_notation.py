"""What the tags of a tag set mean, however they are spelt.

``B-PER``, ``b_per`` and ``PER-B`` all open a span of one type, and ``O``, ``0`` and
``OTHER`` all lie outside spans. A tag alone may be ambiguous, so the tag set is read
as a whole. Wherever spellings compete, the one that comes first wins.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable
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
_DASHES = ("_", "-")
_IGNORED_ID = "-100"  # PyTorch's losses skip it, so Hugging Face data uses it.


class Notation(NamedTuple):
    """How a tag set writes spans.

    Attributes
    ----------
    parts : dict
        The letter and type of each tag that has them. A type has one spelling.
    unknown : tuple
        The tags that stand for a missing annotation.
    strays : tuple
        The tags that are no span tags.
    outside : tag or None
        The set's own tag for a token outside all spans.
    is_guessed : bool
        Whether `outside` is so only because every other tag is a span tag.
    is_convincing : bool
        Whether `parts` are more than plain tags that happen to look like span tags.
    """

    parts: dict[Any, Parts]
    unknown: tuple[Any, ...] = ()
    strays: tuple[Any, ...] = ()
    outside: Any = None
    is_guessed: bool = False
    is_convincing: bool = False
    separator: str = "-"
    letter_last: bool = False
    lower: bool = False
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
        pieces = [letter.lower() if self.lower else letter, kind]
        pieces = pieces[::-1] if self.letter_last else pieces
        return _padded(self.separator.join(filter(None, pieces)), self.padding)


def _bare(tag: Any) -> str:
    return str(tag).strip(_SPACES)


def _padded(tag: Any, padding: tuple[str, str]) -> Any:
    return _bare(tag).join(padding) if isinstance(tag, str) else tag


def _key(tag: Any, fold_case: bool) -> Any:
    """Return what all spellings of a tag or a type share."""
    if not isinstance(tag, str):
        return tag
    text = unicodedata.normalize("NFC", " ".join(_bare(tag).split()))
    return text.casefold() if fold_case else text


def _is_blank(tag: Any) -> bool:
    return _bare(tag) in ("", _IGNORED_ID)


def _usual_padding(tags: Iterable[Any]) -> tuple[str, str]:
    """Return the white space that most tags have around them, such as a line end."""
    paddings: dict[str, tuple[str, str]] = {}
    for tag in tags:
        if isinstance(tag, str) and not _is_blank(tag):
            paddings.setdefault(_bare(tag), tag.partition(_bare(tag))[::2])
    for padding, count in Counter(paddings.values()).items():
        if 2 * count > len(paddings):
            return padding
    return "", ""


class _Written(NamedTuple):
    letter: str
    separator: str
    kind: str
    letter_last: bool


def _cut(tag: Any, letter_last: bool) -> _Written | None:
    """Take a span letter off one end of a tag."""
    text = _bare(tag)
    if text in _SPAN_LETTERS:
        return _Written(text, "", "", letter_last)
    if len(text) < 3:
        return None
    letter, separator, kind = (
        (text[-1], text[-2], text[:-2]) if letter_last else (text[0], text[1], text[2:])
    )
    if letter not in _SPAN_LETTERS or separator not in _SEPARATORS:
        return None
    if separator == "." and text.endswith("."):  # An abbreviation, such as "U.S.".
        return None
    return _Written(letter, separator, _bare(kind), letter_last)


def _cut_all(tags: Iterable[Any]) -> dict[Any, _Written]:
    """Cut each tag at the end at which the tag set keeps its letters."""
    first, last = (
        {tag: cut for tag in tags if (cut := _cut(tag, letter_last))}
        for letter_last in (False, True)
    )

    def fit(cuts: dict[Any, _Written]) -> tuple[int, bool]:
        return len(cuts), {cut.letter.upper() for cut in cuts.values()} >= {"B", "I"}

    cuts = first | last if fit(last) > fit(first) else last | first
    return {tag: cuts[tag] for tag in tags if tag in cuts} or _cut_glued(tags)


def _cut_glued(tags: Iterable[Any]) -> dict[Any, _Written]:
    """Cut tags such as BPER and IPER, if all but O are so and a type has both."""
    others = {*_named(tags, "o", "0"), *filter(_is_blank, tags)}
    texts = {tag: _bare(tag) for tag in tags if tag not in others}
    if not all(len(text) > 2 and text[0] in _SPAN_LETTERS for text in texts.values()):
        return {}
    cuts = {tag: _Written(text[0], "", text[1:], False) for tag, text in texts.items()}
    opened, continued = (
        {cut.kind for cut in cuts.values() if cut.letter.upper() == letter}
        for letter in "BI"
    )
    return cuts if opened & continued else {}


def _named(tags: Iterable[Any], *names: str) -> list[Any]:
    return [tag for tag in tags if _bare(tag).lower() in names]


def _called_outside(tags: Iterable[Any]) -> list[Any]:
    """Return the spellings of the one word that best stands for O, if there is any."""
    words = {tag: "".join(filter(str.isalnum, str(tag))).lower() for tag in tags}
    best = next((word for word in _OUTSIDE_WORDS if word in words.values()), None)
    return [tag for tag, word in words.items() if word == best]


@lru_cache(maxsize=256)
def read_notation(tags: tuple[Any, ...]) -> Notation:
    """Read a tag set as span tags with letters, as far as it can be."""
    cuts = _cut_all(tags)
    letters = {cut.letter.upper() for cut in cuts.values()}
    typed = [cut for cut in cuts.values() if cut.kind]
    outside = _named(tags, "o", "0") or _called_outside(tags)
    if not outside:  # In spaCy's BILOU tags, a hyphen is a missing annotation.
        dashes = _named(tags, "_") if letters & {"L", "U"} else _named(tags, *_DASHES)
        outside = _named(dashes, *map(_bare, dashes[:1]))
    unknown = [*filter(_is_blank, tags), *_named(tags, *_DASHES)]
    understood = {*cuts, *outside, *unknown}
    strays = [tag for tag in tags if tag not in understood]
    if typed:
        is_usual = any(cut.separator == "-" and not cut.letter_last for cut in typed)
        is_convincing = is_usual or "B" in letters or bool(_named(tags, "o"))
    else:  # B and E alone may be Bengali and English.
        is_convincing = letters >= {"B", "I"} or (
            letters >= {"B", "E"} and bool(letters & {"M", "S"})
        )
    is_guessed = (
        bool(typed and not outside and "B" in letters and letters & {"I", "E", "L"})
        and len(set(map(_bare, strays))) == 1
    )
    if is_guessed:
        outside, strays = strays, []

    kinds: dict[str, str] = {}
    parts = {
        tag: (cut.letter.upper(), kinds.setdefault(_key(cut.kind, True), cut.kind))
        for tag, cut in cuts.items()
    }
    style = next(iter(typed or cuts.values()), _Written("B", "", "", False))
    return Notation(
        parts | dict.fromkeys(outside, OUTSIDE),
        tuple(tag for tag in unknown if tag not in outside),
        tuple(strays),
        outside[0] if outside else None,
        is_guessed,
        is_convincing,
        style.separator if typed else "-",
        style.letter_last and bool(typed),
        style.letter.islower(),
        _usual_padding(tags),
    )


@lru_cache(maxsize=256)
def read_plain_types(tags: tuple[Any, ...]) -> Notation:
    """Read a tag set as types without letters, where a run of one type is a span."""
    tags = tuple(tag for tag in tags if not _is_blank(tag))
    zeros = _named(tags, "0")
    if not all(any(map(str.isalpha, str(tag))) for tag in {*tags} - {*zeros}):
        zeros = []  # It is one number among others.
    outside = _named(tags, "o") + zeros or _called_outside(tags)
    # Beside features such as Number=Sing, a dash is the value "no features".
    if not outside and not any("=" in str(tag) for tag in tags):
        outside = _named(tags, *_DASHES)
    kinds: dict[Any, str] = {}
    parts = {tag: ("I", kinds.setdefault(_key(tag, True), _bare(tag))) for tag in tags}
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
        tag: first.setdefault(_key(tag, plain_types), _padded(tag, notation.padding))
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
    if _bare(tag) in ("O", "o"):
        return OUTSIDE
    cut = _cut(tag, False) or _cut(tag, True)
    return (cut.letter.upper(), cut.kind) if cut else None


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

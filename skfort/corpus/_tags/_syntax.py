"""Taking tags apart into a span letter and a type, however they are written."""

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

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
LETTER_WORDS = {
    **dict.fromkeys(("begin", "beginning", "start"), "B"),
    **dict.fromkeys(("inside", "continue"), "I"),
    **{word: word[0].upper() for word in ("middle", "end", "last", "single", "unit")},
}
_WORD = "|".join(LETTER_WORDS)
_SEPARATOR = f"(?P<separator>[{re.escape(''.join(sorted(_SEPARATORS)))}])"
_IN_BRACKETS = r"(?P<separator> ?[(\[])(?P<kind>.+)(?P<closing>[)\]])"
_LONG_FORMS = (
    re.compile(f"(?P<marker>(?ai:{_WORD}|[bimelsu])){_IN_BRACKETS}"),
    re.compile(f"(?P<marker>(?ai:{_WORD}))(?:{_SEPARATOR}(?P<kind>.+))?"),
    re.compile(f"(?P<kind>.+){_SEPARATOR}(?P<marker>(?ai:{_WORD}))"),
)
_IGNORED_ID = "-100"  # PyTorch's losses skip it, so Hugging Face data uses it.


class TagSyntax(NamedTuple):
    """A span tag taken apart. Its `marker` is a letter as written, or a word."""

    marker: str
    separator: str = "-"
    kind: str = ""
    letter_last: bool = False
    closing: str = ""

    @property
    def letter(self) -> str:
        return LETTER_WORDS.get(self.marker.lower(), self.marker.upper())


def stripped(tag: Any) -> str:
    return str(tag).strip(_SPACES)


def is_blank(tag: Any) -> bool:
    return stripped(tag) in ("", _IGNORED_ID)


def parse_tag(tag: Any, letter_last: bool) -> TagSyntax | None:
    """Parse a tag that has a span letter at one end, or else return None."""
    text = stripped(tag)
    if text in _SPAN_LETTERS:
        return TagSyntax(text)
    if len(text) < 3:
        return None
    letter, separator, kind = (
        (text[-1], text[-2], text[:-2]) if letter_last else (text[0], text[1], text[2:])
    )
    if letter not in _SPAN_LETTERS or separator not in _SEPARATORS:
        return None
    if separator == "." and text.endswith("."):  # An abbreviation, such as "U.S.".
        return None
    return TagSyntax(letter, separator, stripped(kind), letter_last)


def parse_tag_set(tags: Iterable[Any]) -> dict[Any, TagSyntax]:
    """Parse each tag from the end at which most of the tag set has its letter."""
    first, last = (
        {tag: syntax for tag in tags if (syntax := parse_tag(tag, letter_last))}
        for letter_last in (False, True)
    )

    def evidence(parsed: dict[Any, TagSyntax]) -> tuple[int, bool]:
        return len(parsed), {syntax.letter for syntax in parsed.values()} >= {"B", "I"}

    parsed = first | last if evidence(last) > evidence(first) else last | first
    parsed |= _parse_long_forms(tags)
    return {tag: parsed[tag] for tag in tags if tag in parsed} or _parse_unseparated(
        tags
    )


def _parse_unseparated(tags: Iterable[Any]) -> dict[Any, TagSyntax]:
    """Parse tags such as BPER, if all but O look so and a type has both B and I."""
    others = {*tags_named(tags, "o", "0"), *filter(is_blank, tags)}
    texts = {tag: stripped(tag) for tag in tags if tag not in others}
    if not all(len(text) > 2 and text[0] in _SPAN_LETTERS for text in texts.values()):
        return {}
    parsed = {tag: TagSyntax(text[0], "", text[1:]) for tag, text in texts.items()}
    return parsed if _some_type_continues(parsed.values(), "I") else {}


def _parse_long_forms(tags: Iterable[Any]) -> dict[Any, TagSyntax]:
    """Parse tags such as Begin-PER and B(PER), if the tag set shows them to be spans.

    Plain tags can look the same: START_DATE, END_DATE or the supertag S[dcl].
    """
    parsed = {}
    for tag in tags:
        matches = (pattern.fullmatch(stripped(tag)) for pattern in _LONG_FORMS)
        if match := next(filter(None, matches), None):
            fields: dict[str, Any] = {k: v for k, v in match.groupdict().items() if v}
            parsed[tag] = TagSyntax(**fields, letter_last=match.start("marker") > 0)
    if not parsed or _some_type_continues(parsed.values(), "IM"):
        return parsed
    # Where all spans are short, no type has both a first and a middle tag.
    others = {
        *tags_named(tags, "o", "0"),
        *outside_synonyms(tags),
        *filter(is_blank, tags),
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


def _some_type_continues(parsed: Collection[TagSyntax], letters: str) -> bool:
    """Tell whether some type occurs both with B and with one of `letters`."""
    started = {syntax.kind for syntax in parsed if syntax.letter == "B"}
    return any(syntax.kind in started and syntax.letter in letters for syntax in parsed)


def tags_named(tags: Iterable[Any], *names: str) -> list[Any]:
    return [tag for tag in tags if stripped(tag).lower() in names]


def outside_synonyms(tags: Iterable[Any]) -> list[Any]:
    """Return all spellings of the word that most likely stands for O, if any."""
    words = {tag: "".join(filter(str.isalnum, str(tag))).lower() for tag in tags}
    best = next((word for word in _OUTSIDE_WORDS if word in words.values()), None)
    return [tag for tag, word in words.items() if word == best]

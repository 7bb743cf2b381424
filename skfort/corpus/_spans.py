"""Span tags: reading them, telling their scheme, and rewriting them in another.

Every scheme is read by one rule, conlleval's: a token continues the span before it
if both have one type, the earlier tag leaves the span open, and its own does not
start one. So an ``I-`` that follows ``O`` opens a span, as it does in real data.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus._labels import Labels, members_of, sorted_tags

# The letters for a span's first, middle and last token, and for a lone token.
# IOB1 also writes B where a span directly follows another of its type.
SCHEMES = {
    "IOB1": "IIII",
    "IOB2": "BIIB",
    "IOE2": "IIEE",
    "BIOES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
}
_LETTERS = "OBIMELSU?"  # The last stands for a partial tag.
_FIRST, _MIDDLE, _LAST, _LONE = range(4)
_MAX_STRAYS = 0.1  # What is rarer than this among the rest is a slip.


class Spans(NamedTuple):
    """Spans over flat token positions: `starts` inclusive, `stops` exclusive."""

    starts: np.ndarray
    stops: np.ndarray
    types: np.ndarray  # Indices into `type_names`.
    type_names: list[str]


def split_tag(tag: Any) -> tuple[str, str] | None:
    """Return a span tag's upper-case letter and its type, or None for another tag.

    Examples
    --------
    >>> split_tag("b-np"), split_tag("O"), split_tag("NOUN")
    (('B', 'np'), ('O', ''), None)
    """
    return _split_text(tag) if isinstance(tag, str) else None


@lru_cache(maxsize=4096)
def _split_text(tag: str) -> tuple[str, str] | None:
    letter, hyphen, kind = tag.partition("-")
    letter = letter.upper()
    if len(letter) != 1 or letter not in _LETTERS[:-1]:
        return None
    if hyphen and (not kind or letter == "O"):
        return None
    return letter, kind


def are_span_tags(tags: Iterable[Any]) -> bool:
    """Tell whether a tag set marks spans.

    Bare letters could be parts of speech, so they count only if B occurs with I or E.

    Examples
    --------
    >>> are_span_tags(["B-NP", "O"]), are_span_tags(["NOUN", "O"])
    (True, False)
    """
    parts = [split_tag(tag) for tag in tags]
    if None in parts:
        return False
    typed = any(part and part[1] for part in parts)
    return typed or (("B", "") in parts and (("I", "") in parts or ("E", "") in parts))


def marks_spans(labels: Labels) -> bool:
    """Tell whether a corpus's tags mark spans, and refuse strays among span tags.

    Otherwise one mistyped tag would quietly turn span F1 into token accuracy.
    """
    classes = labels.classes
    if are_span_tags(classes):
        return True
    if are_span_tags(filter(split_tag, classes)):
        foreign = [not all(map(split_tag, members_of(v))) for v in labels.values]
        if np.array(foreign)[labels.codes].mean() < _MAX_STRAYS:
            code = foreign.index(True)
            raise ValueError(
                f"Sentence {labels.first_sentence(code)} has the tag "
                f"{labels.values[code]!r}, but nearly all others are span tags like "
                "'B-NP' or 'O'. Correct it or, to treat all tags as plain labels, fit "
                "with scheme=None and score by token accuracy."
            )
    return False


def check_scheme(scheme: str) -> str:
    """Return the name of a scheme as `SCHEMES` spells it."""
    name = str(scheme).upper()
    name = {"BIO": "IOB2", "IOBES": "BIOES"}.get(name, name)
    if name not in SCHEMES:
        raise ValueError(f"Unknown scheme {scheme!r}. Choose from {list(SCHEMES)}.")
    return name


class _Reading:
    """Each token's letter and type, and how it joins its neighbours.

    `joined`, `within` and `same_type` have an entry for each gap between tokens, the
    outer ones too.
    """

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._parts = parts = [
            split_tag(value) or _split_partial(labels, code, value)
            for code, value in enumerate(labels.values)
        ]
        self.type_names = sorted({kind for letter, kind in parts if letter not in "O?"})
        types, left_open, continued = [], [], []
        for letter, kind in parts:
            number = -1 if letter in "O?" else bisect_left(self.type_names, kind)
            types.append(number)
            left_open.append(number if letter in "BIM" else -1)
            continued.append(number if letter in "IMEL" else -2)
        table = np.array([types, left_open, continued], np.int32).take(labels.codes, 1)
        self.types = table[0]
        self.joined = np.empty(len(labels.codes) + 1, bool)
        np.equal(table[1, :-1], table[2, 1:], out=self.joined[1:-1])
        self.joined[labels.offsets] = False

    @cached_property
    def letters(self) -> np.ndarray:
        letters = [_LETTERS.index(letter) for letter, _ in self._parts]
        return np.array(letters, np.int8).take(self._labels.codes)

    @cached_property
    def within(self) -> np.ndarray:
        within = np.ones(len(self.joined), bool)
        within[self._labels.offsets] = False
        return within

    @cached_property
    def same_type(self) -> np.ndarray:
        same_type = self.within.copy()
        same_type[1:-1] &= self.types[1:] == self.types[:-1]
        return same_type

    def has(self, letters: str) -> np.ndarray:
        return np.array([letter in letters for letter in _LETTERS]).take(self.letters)

    def beside_partial(self) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each token follows, and precedes, one with a partial tag."""
        partial = self.has("?")
        return (
            np.roll(partial, 1) & self.within[:-1],
            np.roll(partial, -1) & self.within[1:],
        )

    def letters_in(self, scheme: str) -> np.ndarray:
        """Return the letter that each token of a span has in `scheme`.

        A span may run on under a partial tag, so its neighbours are believed.
        """
        follows, precedes = self.beside_partial()
        continues = self.joined[:-1] | (follows & self.has("IMEL"))
        goes_on = self.joined[1:] | (precedes & self.has("BIM"))
        places = np.array([[_LONE, _FIRST], [_LAST, _MIDDLE]])
        place = places[continues.view(np.int8), goes_on.view(np.int8)]
        letters = np.array([_LETTERS.index(c) for c in SCHEMES[scheme]], np.int8)[place]
        if scheme == "IOB1":
            letters[(self.same_type[:-1] | follows) & ~continues] = _LETTERS.index("B")
        return np.where(self.types < 0, self.letters, letters)


def _split_partial(labels: Labels, code: int, value: Any) -> tuple[str, str]:
    for tag in members_of(value):
        if split_tag(tag) is None:
            raise ValueError(
                f"Sentence {labels.first_sentence(code)} has the tag {tag!r}, which is "
                "not a span tag like 'B-NP', 'I-NP' or 'O'. Tags such as parts of "
                "speech form no spans: score them by token accuracy."
            )
    return "?", ""


def _as_labels(y: Any) -> Labels:
    return y if isinstance(y, Labels) else Labels.from_tags(y)


def find_spans(y: Any, *, strict_scheme: str | None = None) -> Spans:
    """Return the spans of a whole corpus. A partial tag ends a span, as O does.

    Parameters
    ----------
    y : one list of tags a sentence, or Labels
    strict_scheme : str, default=None
        Keep only the spans that are written exactly as this scheme asks.

    Examples
    --------
    >>> spans = find_spans([["B-NP", "I-NP"], ["O", "I-VP"]])
    >>> spans.starts.tolist(), spans.stops.tolist(), spans.type_names
    ([0, 3], [2, 4], ['NP', 'VP'])
    """
    reading = _Reading(_as_labels(y))
    inside = reading.types >= 0
    starts = (inside > reading.joined[:-1]).nonzero()[0]  # Inside, and not joined.
    stops = (inside > reading.joined[1:]).nonzero()[0] + 1
    if strict_scheme is not None:
        wrong = reading.letters != reading.letters_in(check_scheme(strict_scheme))
        faults = np.concatenate([[0], np.cumsum(wrong)])
        valid = faults[starts] == faults[stops]
        starts, stops = starts[valid], stops[valid]
    return Spans(starts, stops, reading.types[starts], reading.type_names)


def detect_scheme(y: Any) -> str | None:
    """Name the scheme that tags follow, or return None if they are not span tags.

    Examples
    --------
    >>> detect_scheme([["I-PER", "B-PER", "O"]]), detect_scheme([["B-PER", "O"]])
    ('IOB1', 'IOB2')
    """
    labels = _as_labels(y)
    if not marks_spans(labels):
        return None
    reading = _Reading(labels)
    counts = dict(
        zip(
            _LETTERS, np.bincount(reading.letters, minlength=len(_LETTERS)), strict=True
        )
    )
    for value in labels.values:
        for tag in value if isinstance(value, frozenset) else ():
            counts[tag[0].upper()] += 1
    closing = {name: sum(counts[c] for c in name) for name in ("LU", "ES")}
    if max(closing.values()) > _MAX_STRAYS * counts["B"]:
        if closing["LU"] > closing["ES"]:
            return "BILOU"
        if counts["M"] > counts["I"]:
            return "BMES"
        opening = counts["B"] + counts["S"]
        return "BIOES" if opening > _MAX_STRAYS * counts["E"] else "IOE2"
    opens = ~reading.same_type[:-1] & ~reading.beside_partial()[0]
    with_b, with_i = (np.count_nonzero(opens & reading.has(c)) for c in "BI")
    # Real data in either scheme has a few slips, and IOB2 can express them all.
    return "IOB1" if with_b < _MAX_STRAYS * with_i else "IOB2"


def _spell(letter: str, kind: str, lower: bool) -> str:
    letter = letter.lower() if lower else letter
    return f"{letter}-{kind}" if kind else letter


def _is_lower(tags: Iterable[str]) -> bool:
    return all(tag[0].islower() for tag in tags)


def rewrite_spans(labels: Labels, scheme: str) -> Labels:
    """Return the same spans, validly written in `scheme`.

    A span may run on under a partial tag, so the tag next to one is taken at its
    word: ``I-`` after None does not open a span. If the tags mark no ends and
    `scheme` does, a tag that may or may not end its span becomes a set of both.
    """
    reading = _Reading(labels)
    letters = reading.letters_in(scheme)
    classes = labels.classes
    first, middle, last, lone = list(SCHEMES[scheme])
    adds_ends = middle != last and all(tag[0] in "BIObio" for tag in classes)
    either = {"B": first + lone, "I": middle + last, "M": middle + last}
    unsure = (reading.beside_partial()[1] | reading.has("?")) & adds_ends
    # Spell each combination of an old code, a new letter and a doubtful end once.
    combinations = (labels.codes * len(_LETTERS) + letters) * 2 + unsure
    lower = _is_lower(classes)
    recode = np.zeros(len(labels.values) * len(_LETTERS) * 2, np.int32)
    values: dict[Any, int] = {}
    for combination in np.flatnonzero(np.bincount(combinations)).tolist():
        code, letter = divmod(combination // 2, len(_LETTERS))
        value = labels.values[code]
        if parts := split_tag(value):
            value = _spell(_LETTERS[letter], parts[1], lower)
        if combination % 2 and value not in (None, "O", "o"):
            tags = map(split_tag, members_of(value))
            value = frozenset(
                _spell(new, kind, lower)
                for old, kind in filter(None, tags)
                for new in either.get(old, old)
            )
        recode[combination] = values.setdefault(value, len(values))
    return Labels(list(values), recode[combinations], labels.offsets)


def convert_spans(y: Any, scheme: str) -> np.ndarray:
    """Rewrite span tags in another scheme, repairing spans that are badly opened.

    Parameters
    ----------
    y : one list of tags a sentence
        In any scheme. None stays unknown, and so does whether a span ends before it.
    scheme : {"IOB1", "IOB2", "IOE2", "BIOES", "BILOU", "BMES"}

    Returns
    -------
    object ndarray of lists

    Examples
    --------
    >>> convert_spans([["I-PER", "I-PER", "O", "B-LOC"]], "BIOES")[0]
    ['B-PER', 'E-PER', 'O', 'S-LOC']
    """
    return rewrite_spans(Labels.from_tags(y), check_scheme(scheme)).to_tags()


def complete_tag_set(tags: Sequence[str] | np.ndarray, scheme: str) -> np.ndarray:
    """Return `tags` with O and every letter of `scheme` for each of their types."""
    lower = _is_lower(tags)
    kinds = {part[1] for tag in tags if (part := split_tag(tag)) and part[0] != "O"}
    spelt = [
        _spell(letter, kind, lower) for letter in SCHEMES[scheme] for kind in kinds
    ]
    # Bare letters that mark ends segment a text, and leave nothing outside.
    if kinds != {""} or scheme in ("IOB1", "IOB2"):
        spelt.append(_spell("O", "", lower))
    return sorted_tags([*tags, *spelt])


def permitted_transitions(
    classes: Sequence[Any] | np.ndarray, scheme: str | None
) -> np.ndarray:
    """Return which tag may follow which.

    Returns
    -------
    boolean ndarray of shape (n_classes + 1, n_classes + 1)
        Rows are the earlier tag. The last row and column are the sentence's edge.

    Examples
    --------
    >>> permitted_transitions(["B-NP", "I-NP", "O"], "IOB2")[:, 1].tolist()
    [True, True, False, False]
    """
    if scheme is None:
        return np.ones((len(classes) + 1, len(classes) + 1), bool)
    parts = [split_tag(tag) or ("O", "") for tag in classes] + [("O", "")]
    letters, kinds = (np.array(column) for column in zip(*parts, strict=True))
    outside = letters == "O"
    same_type = (kinds[:, None] == kinds) & ~outside[:, None] & ~outside
    if scheme == "IOB1":
        return same_type | (letters != "B")
    first, middle, last, lone = (letters == letter for letter in SCHEMES[scheme])
    between_spans = np.outer(last | lone | outside, first | lone | outside)
    return between_spans | (np.outer(first | middle, middle | last) & same_type)

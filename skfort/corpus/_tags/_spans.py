"""Finding the spans that tags mark, and rewriting them in another scheme.

Every scheme is read by conlleval's rule. A token continues the span before it if both
have one type, the earlier tag leaves the span open, and its own tag does not start
one. So an ``I-`` that follows ``O`` starts a span, as it does in real data. Types
without a letter, the scheme "IO", are read as if each had ``I-``.

A *partial* tag is None or a set of tags.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus._ragged import object_array, unflatten
from skfort.corpus._tags._labels import Labels, decode_tags, members_of, sorted_tags
from skfort.corpus._tags._notation import OUTSIDE, Notation, read_notation, split_tags
from skfort.corpus._types import TagLists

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
_PARTIAL = ("?", "")
_FIRST, _MIDDLE, _LAST, _LONE = range(4)
# How two adjacent tokens are linked. The last means two spans of one type.
_APART, _JOINED, _SAME_TYPE = range(3)
_OUTSIDE_TYPES = {"o", "outside"}


class Spans(NamedTuple):
    """Spans over flat token positions: `starts` inclusive, `stops` exclusive."""

    starts: np.ndarray
    stops: np.ndarray
    types: np.ndarray  # Indices into `type_names`.
    type_names: list[str]


def check_scheme(scheme: str) -> str:
    """Return the name of a scheme as `SCHEMES` spells it."""
    name = str(scheme).upper()
    name = {"BIO": "IOB2", "IOBES": "BIOES"}.get(name, name)
    if name not in (names := [*SCHEMES, "IO"]):
        raise ValueError(f"Unknown scheme {scheme!r}. Choose from {names}.")
    return name


class Reading:
    """Each token's letter and type, and how it joins its neighbours.

    Three arrays have an entry for each gap between tokens, the outer gaps included.
    They say whether its two tokens share a span (`joined`), a sentence (`within`) and
    a type (`same_type`).
    """

    def __init__(self, labels: Labels, plain_types: bool = False) -> None:
        self._labels = labels
        self.notation = labels.plain_types if plain_types else _notation_of(labels)
        self._parts = parts = [
            self.notation.parts.get(value, _PARTIAL) for value in labels.values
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

    def inside(self) -> np.ndarray:
        """Return whether each token is in a span. Some corpora write O as B-O, I-O."""
        inside = self.types >= 0
        for number, name in enumerate(self.type_names):
            if name.lower() in _OUTSIDE_TYPES and has_lettered_outside(self._labels):
                inside &= self.types != number
        return inside

    def has(self, letters: str) -> np.ndarray:
        """Return whether each token has one of `letters`."""
        return np.array([letter in letters for letter in _LETTERS]).take(self.letters)

    def count_letters(self) -> dict[str, int]:
        """Return how many tokens have each letter. A set counts once, for each tag."""
        counts = dict.fromkeys(_LETTERS, 0)
        for value, count in zip(self._labels.values, self._labels.counts, strict=True):
            for tag in members_of(value):
                letter = self.notation.parts.get(tag, _PARTIAL)[0]
                counts[letter] += 1 if isinstance(value, frozenset) else count
        return counts

    def beside_partial(self) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each token follows, and precedes, one with a partial tag."""
        partial = self.has("?")
        return (
            np.roll(partial, 1) & self.within[:-1],
            np.roll(partial, -1) & self.within[1:],
        )

    def letters_in(self, scheme: str) -> np.ndarray:
        """Return the letter that each token of a span has in `scheme`.

        A span may continue under a partial tag, so a tag beside one keeps its meaning.
        """
        follows, precedes = self.beside_partial()
        continues = self.joined[:-1] | (follows & self.has("IMEL"))
        is_continued = self.joined[1:] | (precedes & self.has("BIM"))
        places = np.array([[_LONE, _FIRST], [_LAST, _MIDDLE]])
        place = places[continues.view(np.int8), is_continued.view(np.int8)]
        letters = np.array([_LETTERS.index(c) for c in SCHEMES[scheme]], np.int8)[place]
        if scheme == "IOB1":
            letters[(self.same_type[:-1] | follows) & ~continues] = _LETTERS.index("B")
        return np.where(self.types < 0, self.letters, letters)


def has_lettered_outside(labels: Labels) -> bool:
    """Tell whether B-O and I-O stand for O.

    Beside a plain O they are a type of their own, such as the outcome of a trial.
    """
    for notation in map(read_notation, (labels.like, labels.tags)):
        if any(kind.lower() in _OUTSIDE_TYPES for _, kind in notation.parts.values()):
            return notation.outside is None
    return False


def has_plain_types(labels: Labels) -> bool:
    """Tell whether tags are types without letters, among a majority of O."""
    notation = labels.notation
    if notation.has_spans or not labels.is_mostly_outside:
        return False
    if not notation.is_typed:
        return any(labels.plain_types.parts[tag] != OUTSIDE for tag in labels.tags)
    # A type may look as if it had a letter, as "E-MAIL" does.
    letters = {letter for letter, kind in notation.parts.values() if kind}
    lettered = labels.count(tag for tag, part in notation.parts.items() if part[1])
    return not letters & {"B", "I"} or (
        not letters >= {"B", "I"} and labels.count(notation.strays) > lettered
    )


def _notation_of(labels: Labels) -> Notation:
    notation = labels.notation
    if not notation.strays:
        return notation
    if has_plain_types(labels):
        return labels.plain_types
    raise ValueError(
        f"{locate_tag(labels, notation.strays[0])}, which is not a span tag like "
        "'B-NP', 'I-NP' or 'O'. Tags such as parts of speech form no spans: score them "
        "by token accuracy. For types without a letter, pass scheme='IO', and give "
        "integer ids their names with skfort.corpus.name_tags."
    )


def locate_tag(labels: Labels, tag: Any) -> str:
    """Return the start of an error message, which says where `tag` first occurs."""
    code = next(c for c, value in enumerate(labels.values) if tag in members_of(value))
    return f"Sentence {labels.first_sentence(code)} has the tag {tag!r}"


def as_labels(y: Any) -> Labels:
    """Encode tags, unless they are encoded already."""
    return y if isinstance(y, Labels) else Labels.from_tags(y)


def find_spans(
    y: Any, *, strict_scheme: str | None = None, plain_types: bool = False
) -> Spans:
    """Return the spans of a whole corpus. A partial tag ends a span, as O does.

    Parameters
    ----------
    y : list of list of tags, or Labels
    strict_scheme : str, default=None
        Keep only the spans that are written exactly as this scheme asks.
    plain_types : bool, default=False
        Read each tag but O as a type without a letter, however rare O is.

    Examples
    --------
    >>> spans = find_spans([["B-NP", "I-NP"], ["O", "I-VP"]])
    >>> spans.starts.tolist(), spans.stops.tolist(), spans.type_names
    ([0, 3], [2, 4], ['NP', 'VP'])
    """
    reading = Reading(as_labels(y), plain_types)
    inside = reading.inside()
    starts = (inside > reading.joined[:-1]).nonzero()[0]  # Inside, and not joined.
    stops = (inside > reading.joined[1:]).nonzero()[0] + 1
    if strict_scheme is not None and check_scheme(strict_scheme) != "IO":
        wrong = reading.letters != reading.letters_in(check_scheme(strict_scheme))
        n_wrong = np.concatenate([[0], np.cumsum(wrong)])
        valid = n_wrong[starts] == n_wrong[stops]
        starts, stops = starts[valid], stops[valid]
    return Spans(starts, stops, reading.types[starts], reading.type_names)


def rewrite_spans(labels: Labels, scheme: str) -> Labels:
    """Return the same spans, validly written in `scheme`.

    A span may continue under a partial tag, so the tag next to one keeps its
    meaning: ``I-`` after None does not open a span. If the tags mark no ends and
    `scheme` does, a tag that may or may not end its span becomes a set of both.
    """
    if scheme == "IO":
        return _without_letters(labels)
    reading = Reading(labels)
    letters, notation = reading.letters_in(scheme), reading.notation
    parts = [notation.parts.get(tag, OUTSIDE) for tag in labels.tags]
    first, middle, last, lone = list(SCHEMES[scheme])
    adds_ends = middle != last and all(letter in "BIO" for letter, _ in parts)
    either = {"B": first + lone, "I": middle + last, "M": middle + last}
    unsure = (reading.beside_partial()[1] | reading.has("?")) & adds_ends
    # Spell each combination of an old code, a new letter and an uncertain end once.
    combinations = (labels.codes * len(_LETTERS) + letters) * 2 + unsure
    recode = np.zeros(len(labels.values) * len(_LETTERS) * 2, np.int32)
    values: dict[Any, int] = {}
    for combination in np.flatnonzero(np.bincount(combinations)).tolist():
        code, letter = divmod(combination // 2, len(_LETTERS))
        value = labels.values[code]
        members = [notation.parts.get(tag, OUTSIDE) for tag in members_of(value)]
        is_set = isinstance(value, frozenset)
        if members and not is_set:
            members = [(_LETTERS[letter], members[0][1])]
        if combination % 2:
            members = [(c, kind) for old, kind in members for c in either.get(old, old)]
        if tags := [notation.spell(*member) for member in members]:
            value = frozenset(tags) if is_set or len(tags) > 1 else tags[0]
        recode[combination] = values.setdefault(value, len(values))
    return Labels(list(values), recode[combinations], labels.offsets, labels.like)


def _without_letters(labels: Labels) -> Labels:
    notation = labels.notation
    if not (notation.has_spans and notation.is_typed):
        return labels
    if labels.like and not read_notation(labels.like).has_spans:
        return labels  # Earlier types show that these only look as if they had letters.
    plain = {
        tag: notation.spell("", kind) if kind else tag
        for tag, (_, kind) in notation.parts.items()
    }
    return replace(labels.map_tags(plain), like=())


def convert_spans(y: TagLists, scheme: str) -> np.ndarray:
    """Rewrite span tags in another scheme, repairing any that are invalid.

    Parameters
    ----------
    y : list of list of str
        The tags of each sentence, in any scheme. None stays None. If it is then
        unknown whether a span ends, its tag becomes the set of both
        possibilities.
    scheme : {"IOB1", "IOB2", "IOE2", "BIOES", "BILOU", "BMES", "IO"}
        The scheme to write. "IO" keeps only the types, so adjacent spans of one
        type become one.

    Returns
    -------
    object ndarray of lists
        The rewritten tags of each sentence.

    Examples
    --------
    >>> convert_spans([["I-PER", "I-PER", "O", "B-LOC"]], "BIOES")[0]
    ['B-PER', 'E-PER', 'O', 'S-LOC']
    """
    return rewrite_spans(Labels.from_tags(y), check_scheme(scheme)).to_tags()


def complete_tag_set(tags: Sequence[str] | np.ndarray, scheme: str) -> np.ndarray:
    """Return `tags` with O and every letter of `scheme` for each of their types."""
    if scheme == "IO":
        return sorted_tags(tags)
    notation = read_notation(tuple(tags))
    spelt = _spell_all(notation, SCHEMES[scheme])
    # Bare letters without an O segment a text, and leave nothing outside.
    if notation.is_typed or not spelt:
        spelt.append(notation.spell(*OUTSIDE))
    return sorted_tags([*tags, *spelt])


def tags_after_repair(
    tags: Sequence[Any] | np.ndarray, scheme: str | None
) -> np.ndarray:
    """Return `tags`, and those that `rewrite_spans` may need to repair a tagging."""
    if scheme is None or scheme == "IO":
        return sorted_tags(tags)
    letters = {"IOB1": "I", "IOB2": "B"}.get(scheme, SCHEMES[scheme])
    return sorted_tags([*tags, *_spell_all(read_notation(tuple(tags)), letters)])


def _spell_all(notation: Notation, letters: str) -> list[Any]:
    kinds = {kind for letter, kind in notation.parts.values() if letter != "O"}
    return [notation.spell(letter, kind) for letter in letters for kind in kinds]


def decode_spans(
    classes: np.ndarray, indices: np.ndarray, offsets: np.ndarray, scheme: str | None
) -> np.ndarray:
    """Turn flat indices into `classes` into tags whose spans are valid in `scheme`."""
    if scheme is None or scheme == "IO":
        return decode_tags(classes, indices, offsets)
    links, repaired = _repair_tables(tuple(classes.tolist()), scheme)
    gaps = np.empty(len(indices) + 1, np.intp)
    gaps[1:-1] = links[indices[:-1], indices[1:]]
    gaps[offsets] = _APART
    return unflatten(repaired[indices, gaps[:-1], gaps[1:]].tolist(), offsets)


@lru_cache(maxsize=8)
def _repair_tables(classes: tuple[Any, ...], scheme: str) -> tuple[np.ndarray, ...]:
    """Tabulate `rewrite_spans` for a tag set, so that predicting only looks it up.

    The first table says how each pair of adjacent tags is linked. The second has the
    valid tag for each tag, each link on its left and each link on its right.
    """
    letters, same_type = _letters_and_types(classes)
    joined = np.outer(np.isin(letters, [*"BIM"]), np.isin(letters, [*"IMEL"]))
    links = (same_type * np.where(joined, _JOINED, _SAME_TYPE))[:-1, :-1]
    first, middle, last, lone = list(SCHEMES[scheme])
    adjacent = "BBB" if scheme == "IOB1" else lone + first + lone
    by_links = lone + first + lone + last + middle + last + adjacent
    spell = read_notation(classes).spell
    repaired = [
        tag if old == "O" else spell(letter, kind)
        for tag, (old, kind) in zip(classes, split_tags(classes), strict=True)
        for letter in by_links
    ]
    return links.astype(np.int8), object_array(repaired).reshape(-1, 3, 3)


def _letters_and_types(classes: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return each tag's letter, and which pairs share a type. An O is added last."""
    parts = [*split_tags(classes), OUTSIDE]
    letters, kinds = (np.array(column) for column in zip(*parts, strict=True))
    inside = letters != "O"
    return letters, (kinds[:, None] == kinds) & np.outer(inside, inside)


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
    if scheme is None or scheme == "IO":
        return np.ones((len(classes) + 1, len(classes) + 1), bool)
    letters, same_type = _letters_and_types(classes)
    outside = letters == "O"
    if scheme == "IOB1":
        return same_type | (letters != "B")
    first, middle, last, lone = (letters == letter for letter in SCHEMES[scheme])
    between_spans = np.outer(last | lone | outside, first | lone | outside)
    return between_spans | (np.outer(first | middle, middle | last) & same_type)


@lru_cache(maxsize=8)
def span_structure(
    classes: tuple[Any, ...], scheme: str
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return each tag's type or -1, which tag continues which, and the types' names."""
    n_tags = len(classes)
    pairs = np.indices((n_tags, n_tags)).reshape(2, -1).T.ravel()
    labels = Labels(list(classes), pairs, np.arange(0, len(pairs) + 1, 2))
    reading = Reading(labels, plain_types=scheme == "IO")
    joins = reading.joined[1::2].reshape(n_tags, n_tags)
    return reading.types[1 : 2 * n_tags : 2].copy(), joins.copy(), reading.type_names

"""The tags of a corpus as flat arrays. A tag may be unknown, or a set of tags."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from skfort._utils import factorize
from skfort.corpus._ragged import (
    flatten,
    object_array,
    offsets_of,
    sentence_of,
    unflatten,
)
from skfort.corpus._sentences._validation import check_aligned, check_rows
from skfort.corpus._tags._notation import (
    OUTSIDE,
    Notation,
    is_spelt_alike,
    read_notation,
    read_plain_types,
    usual_spellings,
)

MAX_STRAYS = 0.1  # Tags that do not fit the rest, and are rarer than this, are typos.


@dataclass(frozen=True)
class Labels:
    """The tags of a corpus, with an integer code for each token.

    Attributes
    ----------
    values : list
        What each code stands for: a tag, None (unknown) or a frozenset (any of).
    codes : int32 ndarray of shape (n_tokens,)
    offsets : int64 ndarray of shape (n_sentences + 1,)
    like : tuple
        Reference tags, such as those of an earlier fit or the gold ones. They decide
        how an ambiguous tag is read, and how tags are spelt.

    Examples
    --------
    >>> labels = Labels.from_tags([["V", None], [{"N", "V"}]])
    >>> labels.classes
    array(['N', 'V'], dtype=object)
    >>> labels.indices(labels.classes).tolist()
    [1, -1, -1]
    >>> labels.allowed(labels.classes)[labels.codes].tolist()
    [[False, True], [True, True], [True, True]]
    """

    values: list[Any]
    codes: np.ndarray
    offsets: np.ndarray
    like: tuple[Any, ...] = ()

    @classmethod
    def from_tags(
        cls,
        y: Any,
        offsets: np.ndarray | None = None,
        name: str = "y",
        to: str = "X",
        like: Iterable[Any] = (),
    ) -> "Labels":
        """Check and encode `y`, which must line up with `offsets` if they are given.

        Tags that mean the same get one spelling: that of `like`, or else the
        commonest. Those that mean "unknown" become None.
        """
        labels = cls.as_written(y, offsets, name, to)
        return replace(labels, like=tuple(like))._unify_spellings()

    @classmethod
    def as_written(
        cls, y: Any, offsets: np.ndarray | None = None, name: str = "y", to: str = "X"
    ) -> "Labels":
        """Check and encode `y` like `from_tags`, but respell no tag."""
        if offsets is None:
            rows = check_rows(y, name, "tags")
            offsets = offsets_of(rows)
        else:
            rows = check_aligned(y, offsets, name, to=to)
        tags = flatten(rows)
        try:
            codes, values = factorize(tags)
        except TypeError:
            codes, values = factorize([_hashable(tag) for tag in tags])
        labels = cls(values, codes, offsets)
        for code, value in enumerate(values):
            members = value if isinstance(value, frozenset) else [value]
            if value is not None and not (members and all(map(_is_tag, members))):
                raise ValueError(
                    f"Sentence {labels.first_sentence(code)} of {name} has the tag "
                    f"{tags[np.argmax(codes == code)]!r:.50}. A tag is a string or an "
                    "integer, None if it is unknown, or a set of the possible tags."
                )
        return labels

    def _unify_spellings(self) -> "Labels":
        if is_spelt_alike(self._with_reference(self.tags)):
            return self
        is_lower = np.array([str(value).islower() for value in self.values])
        commonest = np.lexsort((is_lower, -self.counts))  # Capitals win a tie.
        tags = self._with_reference(
            _distinct_tags(self.values[code] for code in commonest)
        )
        plain_types = self.is_mostly_outside and not self.notation.has_spans
        spellings = usual_spellings(tags, plain_types)
        if not read_notation(tags).has_spans and self.notation.has_spans:
            spellings = usual_spellings(self.tags, False)  # `like` is another tag set.
        spellings |= {tag: tag for tag in (*self.like, *self.stray_zeros)}
        return self.map_tags(spellings)

    def map_tags(self, new_tags: Mapping[Any, Any]) -> "Labels":
        """Replace each tag, also within sets. A tag with no new one becomes None."""

        def convert(value: Any) -> Any:
            if not isinstance(value, frozenset):
                return new_tags.get(value)
            members = frozenset(map(new_tags.get, value))
            return None if None in members else members

        recode, values = factorize([*map(convert, self.values)])
        return Labels(values, recode[self.codes], self.offsets, self.like)

    def _with_reference(self, tags: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(self.like + tags)) if self.like else tags

    @cached_property
    def tags(self) -> tuple[Any, ...]:
        """Every tag that is mentioned, in order of first occurrence."""
        return _distinct_tags(self.values)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many tokens have each code."""
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def notation(self) -> Notation:
        """The tags, read as span tags with letters."""
        shared = read_notation(self._with_reference(self.tags))
        return read_notation(self.tags) if shared.strays else shared

    @cached_property
    def plain_types(self) -> Notation:
        """The tags, read as span types without letters."""
        return read_plain_types(self._with_reference(self.tags))

    @property
    def is_mostly_outside(self) -> bool:
        """Whether most tokens that have a single tag have O, or another name for it."""
        if self.plain_types.outside is None:
            return False
        parts = self.plain_types.parts
        outside = self.count(tag for tag in parts if parts[tag] == OUTSIDE)
        return 2 * outside > self.count(parts)

    @property
    def stray_zeros(self) -> list[Any]:
        """The tag 0 if it is rare beside O, since it may be a typo for any tag."""
        zeros = [tag for tag in (0, "0") if tag in self.tags and "O" in self.tags]
        return (
            zeros if zeros and self.count(zeros) < MAX_STRAYS * len(self.codes) else []
        )

    def count(self, values: Iterable[Any]) -> int:
        """Return how many tokens have one of `values`."""
        chosen = set(values)
        return int(self.counts[[value in chosen for value in self.values]].sum())

    @property
    def classes(self) -> np.ndarray:
        """Every tag that is mentioned, sorted."""
        return sorted_tags(self.tags)

    @property
    def flat(self) -> np.ndarray:
        """Each token's tag, set of tags or None, as an object array."""
        return object_array(self.values)[self.codes]

    @property
    def tagged(self) -> np.ndarray:
        """Whether each token has a tag or a set of them, not None."""
        return np.array([v is not None for v in self.values], bool)[self.codes]

    @property
    def known(self) -> np.ndarray:
        """Whether each token has a single tag, not None or a set."""
        single = [v is not None and not isinstance(v, frozenset) for v in self.values]
        return np.array(single, bool)[self.codes]

    def indices(self, classes: Iterable[Any]) -> np.ndarray:
        """Return each token's index in `classes`: -1 if it is partial or absent."""
        index = {tag: position for position, tag in enumerate(classes)}
        return np.array([index.get(v, -1) for v in self.values], np.int32)[self.codes]

    def allowed(self, classes: Sequence[Any] | np.ndarray) -> np.ndarray:
        """Return which of `classes` each code permits, as a boolean matrix."""
        index = {tag: position for position, tag in enumerate(classes)}
        allowed = np.zeros((len(self.values), len(index)), bool)
        for code, value in enumerate(self.values):
            allowed[code] = value is None
            allowed[code, [index[t] for t in members_of(value) if t in index]] = True
        return allowed

    def shares(self, classes: Sequence[Any] | np.ndarray) -> np.ndarray:
        """Return `allowed` with rows that sum to 1, or to 0 for an unknown tag."""
        allowed = self.allowed(classes)
        allowed[[value is None for value in self.values]] = False
        return allowed / allowed.sum(axis=1, keepdims=True).clip(1)

    def first_sentence(self, code: int | np.integer) -> int:
        """Return the index of the first sentence in which `code` occurs."""
        return sentence_of(self.offsets, np.argmax(self.codes == code))

    def to_tags(self) -> np.ndarray:
        """Return the tags as an object array of lists."""
        return decode_tags(object_array(self.values), self.codes, self.offsets)


def members_of(value: Any) -> Iterable[Any]:
    """Return the tags that a tag, a set of tags or None mentions."""
    if value is None:
        return ()
    return value if isinstance(value, frozenset) else (value,)


def _distinct_tags(values: Iterable[Any]) -> tuple[Any, ...]:
    tags: dict[Any, None] = {}
    for value in values:
        if isinstance(value, frozenset):
            tags.update(dict.fromkeys(sorted(value, key=str)))
        elif value is not None:
            tags[value] = None
    return tuple(tags)


def sorted_tags(tags: Iterable[Any]) -> np.ndarray:
    """Return the distinct tags in the order of ``classes_``."""
    return object_array(sorted(set(tags), key=lambda tag: (isinstance(tag, str), tag)))


def decode_tags(
    classes: np.ndarray, indices: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Turn flat indices into `classes` into what ``predict`` returns."""
    return unflatten(classes.take(indices).tolist(), offsets)


def _is_tag(value: object) -> bool:
    return isinstance(value, (str, Integral))


def _hashable(tag: Any) -> Any:
    if isinstance(tag, set):
        return frozenset(tag)
    # A list or a dict becomes an ellipsis, which is hashable and is refused later.
    return ... if tag.__hash__ is None else tag

"""Sentences with their tags and weights, to be joined into a training set."""

from collections.abc import Iterable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import (
    TokenMatrix,
    check_aligned,
    check_rows,
    check_sentences,
    check_weights,
    flatten,
    offsets_of,
    split_tag,
    unflatten,
)
from skfort.taggers import has_usual_features, score_by_scheme


class Tagged(NamedTuple):
    """The first three arguments of a tagger's ``fit``."""

    X: list[Any]
    y: list[Any]
    weights: list[Any] | None = None  # For each sentence a number, or one a token.

    @classmethod
    def check(cls, X: Any, y: Any, sample_weight: Any) -> "Tagged":
        """Return what the user gave as lists."""
        if isinstance(X, TokenMatrix) and not has_usual_features(X):
            raise TypeError(
                "X has been turned into features, but the raw text has not. Put the "
                "transformer in a pipeline with the teacher or with the student."
            )
        offsets = offsets_of(X := check_sentences(X))
        y = [[None] * len(s) for s in X] if y is None else check_aligned(y, offsets)
        if sample_weight is None:
            return cls(X, y)
        rows = unflatten(check_weights(sample_weight, offsets).tolist(), offsets)
        return cls(X, y, [row[0] if len(set(row)) == 1 else row or 1 for row in rows])

    @property
    def n_tokens(self) -> int:
        """The number of tokens."""
        return sum(map(len, self.X))

    def _all_weights(self) -> list[Any]:
        return self.weights or [1.0] * len(self.X)

    def select(self, flags: Iterable[bool]) -> "Tagged":
        """Return the flagged sentences."""
        flags = list(flags)
        X, y, weights = (part and list(compress(part, flags)) for part in self)
        return Tagged(X or [], y or [], weights)

    def scaled(self, factor: float) -> "Tagged":
        """Return the same sentences with every weight multiplied."""
        if factor == 1:
            return self
        weights = [np.multiply(w, factor).tolist() for w in self._all_weights()]
        return self._replace(weights=weights)

    def joined(self, other: "Tagged") -> "Tagged":
        """Return these sentences and then the others."""
        is_weighted = self.weights or other.weights
        weights = self._all_weights() + other._all_weights() if is_weighted else None
        return Tagged(self.X + other.X, self.y + other.y, weights)


def is_all_outside(y: list[Any]) -> bool:
    """Tell whether every tag says that its token is in no span."""
    return all(split_tag(tag) == ("O", "") for tag in set(flatten(y)))


class Lesson(NamedTuple):
    """Raw text with a teacher's tags, and the sentences that the teacher was given."""

    taught: Tagged
    held_out: Tagged
    given: frozenset[tuple[str, ...]]

    def agreement(self, student: Any, scheme: str | None) -> tuple[float, int]:
        """Return the student's score on new held-out sentences, and their tokens."""
        seen = self.given.union(map(tuple, self.taught.X))
        is_new = [tuple(sentence) not in seen for sentence in self.held_out.X]
        new = self.held_out.select(is_new)
        if not new.X:
            return np.nan, 0
        predicted = check_rows(student.predict(self.held_out.X), "y", "tags")
        tags = list(compress(predicted, is_new))
        if is_all_outside(tags + new.y):  # With no span on either side, F1 is 0 / 0.
            return np.nan, new.n_tokens
        return score_by_scheme(new.y, tags, scheme), new.n_tokens

"""What each source did at each token, in terms that show its boundary errors.

A *mark* is an action, the type that it is about, and whether the source was in a span
at the token before. A plain tag, such as a part of speech, opens a span of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from skfort.corpus import permitted_transitions, span_structure
from skfort.signals._annotators._votes import Ballots, Votes
from skfort.signals._tables import crosstab, sum_by

ACTIONS = SKIPS, SAYS_OUTSIDE, OPENS, CONTINUES = range(4)
# Where a tag stands in its span. Some schemes write one letter for either place.
PLACES = OUTSIDE, FIRST, LATER, EITHER = range(4)


class TagSet(NamedTuple):
    """How the tags make spans."""

    types: np.ndarray  # Each tag's type, or `n_types` if it is outside.
    n_types: int
    places: np.ndarray
    joins: np.ndarray  # Whether the column's tag continues the span of the row's.
    permitted: np.ndarray

    @classmethod
    def of(cls, classes: np.ndarray, scheme: str | None) -> Self:
        """Describe `classes`, which are plain tags if there is no `scheme`."""
        n_tags, permitted = len(classes), permitted_transitions(classes, scheme)
        if scheme is None:
            places, joins = np.full(n_tags, FIRST), np.zeros((n_tags, n_tags), bool)
            if list(classes) == ["O"]:  # No source found anything.
                return cls(np.arange(1), 0, np.full(1, OUTSIDE), joins, permitted)
            return cls(np.arange(n_tags), n_tags, places, joins, permitted)
        types, joins, names = span_structure(tuple(classes), scheme)
        later = (joins & permitted[:-1, :-1]).any(axis=0)
        places = np.select(
            [types < 0, ~later, permitted[-1, :-1]], [OUTSIDE, FIRST, EITHER], LATER
        )
        types = np.where(types < 0, len(names), types)
        return cls(types, len(names), places, joins, permitted)

    @property
    def outside(self) -> np.ndarray:
        """Whether each tag is outside all spans."""
        return self.places == OUTSIDE

    @property
    def members(self) -> np.ndarray:
        """Whether each tag is of each type, as 0 or 1."""
        return np.eye(self.n_types + 1)[self.types, :-1]

    @property
    def usual_pairs(self) -> np.ndarray:
        """Pseudo-counts of transitions. A span seldom follows another directly."""
        counts = np.full(self.permitted.shape, 0.1)
        counts[:-1, :-1] += 3 * (self.joins | self.outside)
        return counts * self.permitted

    def marks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the three parts of the mark that each tag makes after each tag.

        The last row and column stand for None.
        """
        types = np.append(self.types, self.n_types)
        actions = np.where(types < self.n_types, OPENS, SAYS_OUTSIDE)
        actions = np.tile(actions, (len(types), 1))
        actions[:-1, :-1][self.joins] = CONTINUES
        actions[-1, :-1][self.places == LATER] = CONTINUES
        actions[:, -1] = SKIPS
        in_span = (types[:, None] < self.n_types) & self.joins.any()
        # The O that ends a span has that span's type.
        ends = (actions == SAYS_OUTSIDE) & in_span
        return in_span.astype(int), actions, np.where(ends, types[:, None], types)


def writes_outside(votes: Votes, tag_set: TagSet) -> np.ndarray:
    """Return whether each annotator ever writes O."""
    is_outside, starts = np.append(tag_set.outside, False)[votes.tags], votes.row_starts
    in_row = np.logical_or.reduceat(is_outside, starts)
    return np.bincount(votes.annotators[starts], in_row, len(votes.names)) > 0


@dataclass(frozen=True)
class Marks:
    """The marks on a corpus. The arrays describe each choice of the ballots."""

    ballots: Ballots
    n_sources: int
    in_span: np.ndarray
    actions: np.ndarray
    types: np.ndarray

    @classmethod
    def of(
        cls, votes: Votes, tag_set: TagSet, numbers: np.ndarray, has_outside: np.ndarray
    ) -> Self:
        """Read the votes, leaving out the annotators whose `numbers` are -1.

        A source without `has_outside` leaves None around its spans. This is read as O,
        so that its spans end, and its rate of firing is known.
        """
        tags, sources, n_tags = votes.tags, votes.annotators, len(tag_set.types)
        if (numbers != np.arange(len(numbers))).any():
            sources = numbers[sources]
        if tags.min(initial=0) < 0:
            reads_outside = tag_set.outside.any() & ~has_outside
            blanks = np.where(reads_outside, tag_set.outside.argmax(), n_tags)
            tags = np.where(tags < 0, blanks[sources], tags)
        pairs = np.roll(tags, 1)
        pairs[votes.row_starts] = n_tags
        pairs *= n_tags + 1
        pairs += tags
        shape = 2, len(ACTIONS), tag_set.n_types + 1
        marks = (
            np.ravel_multi_index(tag_set.marks(), shape).astype(np.int32).take(pairs)
        )
        kept = slice(None) if (numbers >= 0).all() else sources >= 0
        ballots = Ballots.group(
            votes.tokens[kept],
            sources[kept],
            marks[kept],
            int(np.prod(shape)),
            votes.offsets[-1],
        )
        return cls(ballots, len(has_outside), *np.unravel_index(ballots.tags, shape))

    @property
    def sources(self) -> np.ndarray:
        """The source that makes each choice."""
        return self.ballots.annotators

    @property
    def tagging(self) -> np.ndarray:
        """Whether each choice puts its token in a span."""
        return self.actions >= OPENS

    @property
    def ending(self) -> np.ndarray:
        """Whether each choice is the O that ends a span."""
        return (self.actions == SAYS_OUTSIDE) & (self.in_span == 1)

    @property
    def passing(self) -> np.ndarray:
        """Whether each choice is any other O."""
        return (self.actions == SAYS_OUTSIDE) & (self.in_span == 0)

    @cached_property
    def n_tokens(self) -> np.ndarray:
        """How many tokens have each choice."""
        return self.ballots.choices.T @ self.ballots.n_tokens

    def total(self, values: np.ndarray) -> np.ndarray:
        """Add up a value of each choice, for each source."""
        return np.bincount(self.sources, values, self.n_sources)

    def count(self, values: np.ndarray) -> np.ndarray:
        """Add up a row of values of each token, for each choice."""
        ballots = self.ballots
        return ballots.choices.T @ sum_by(
            ballots.of_token, values, len(ballots.n_tokens)
        )

    def cast(self, selected: np.ndarray) -> np.ndarray:
        """Return whether each ballot has one of the `selected` choices."""
        return self.ballots.choices @ selected > 0

    def group(
        self, selected: np.ndarray, groups: np.ndarray, n: int
    ) -> sparse.csr_array:
        """Count each ballot's `selected` choices in each of `n` groups."""
        choices = np.flatnonzero(selected)
        return self.ballots.choices @ crosstab(
            choices, groups[choices], (len(groups), n)
        )

    def repeats(self, selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Count the `selected` choices of each row's source, for each other source.

        The first matrix counts those that the other repeats, the second those it sees.
        """
        ballots, shape = self.ballots, (self.n_sources, self.n_sources)
        weighted = ballots.choices * ballots.n_tokens[:, None]
        both = (ballots.choices.T @ weighted).tocoo()
        own, other = both.coords
        counts = both.data * selected[own] * (self.actions[other] != SKIPS)
        same = ballots.tags[own] == ballots.tags[other]
        pairs = self.sources[own], self.sources[other]
        return (
            crosstab(*pairs, shape, counts * same).toarray(),
            crosstab(*pairs, shape, counts).toarray(),
        )

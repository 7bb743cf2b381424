"""What each source did at each token, in terms that show its boundary errors.

A *mark* is an action, the type that it is about, and whether the source was in a span
at the token before. A plain tag, such as a part of speech, opens a span of its own type.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skfort.corpus import permitted_transitions, span_structure
from skfort.signals._annotators._votes import Ballots, Votes, crosstab

ACTIONS = SKIPS, SAYS_OUTSIDE, OPENS, CONTINUES = range(4)
# Where a tag stands in its span. Some schemes write one letter for either place.
OUTSIDE, FIRST, LATER, EITHER = range(4)


class TagSet(NamedTuple):
    """How the tags make spans."""

    types: np.ndarray  # Each tag's type. Outside comes after the last.
    n_types: int
    places: np.ndarray
    joins: np.ndarray  # Whether the column's tag continues the span of the row's.
    permitted: np.ndarray

    @property
    def outside(self) -> np.ndarray:
        """Whether each tag is outside all spans."""
        return self.places == OUTSIDE

    @property
    def members(self) -> np.ndarray:
        """Whether each tag is of each type, as 0 or 1."""
        return np.eye(self.n_types + 1)[self.types, :-1]

    @classmethod
    def of(cls, classes: np.ndarray, scheme: str | None) -> "TagSet":
        """Describe `classes`, which are plain tags if there is no `scheme`."""
        n_tags, permitted = len(classes), permitted_transitions(classes, scheme)
        if scheme is None:
            places, joins = np.full(n_tags, FIRST), np.zeros((n_tags, n_tags), bool)
            return cls(np.arange(n_tags), n_tags, places, joins, permitted)
        types, joins, names = span_structure(tuple(classes), scheme)
        later = (joins & permitted[:-1, :-1]).any(axis=0)
        places = np.select(
            [types < 0, ~later, permitted[-1, :-1]], [OUTSIDE, FIRST, EITHER], LATER
        )
        types = np.where(types < 0, len(names), types)
        return cls(types, len(names), places, joins, permitted)


class Marks(NamedTuple):
    """The marks on a corpus. The arrays describe each choice of the ballots."""

    ballots: Ballots
    sources: np.ndarray
    in_span: np.ndarray
    actions: np.ndarray
    types: np.ndarray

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

    def cast(self, choices: np.ndarray) -> np.ndarray:
        """Return whether each ballot has one of the selected `choices`."""
        return self.ballots.choices @ choices > 0

    def by_source(self, values: np.ndarray, n_sources: int) -> sparse.csr_array:
        """Return the value of the choice that each source made on each ballot."""
        choices = np.arange(len(values))
        shape = len(values), n_sources
        return self.ballots.choices @ crosstab(
            choices, self.sources, shape, 1.0 * values
        )

    def repeats(
        self, choices: np.ndarray, n_sources: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Count the selected `choices` of each row's source, for each other source.

        The first matrix counts those that the other repeats, the second those it sees.
        """
        ballots, shape = self.ballots, (n_sources, n_sources)
        weighted = ballots.choices * ballots.n_tokens[:, None]
        both = (ballots.choices.T @ weighted).tocoo()
        own, other = both.coords
        counts, same = both.data * choices[own], ballots.tags[own] == ballots.tags[other]
        pairs = self.sources[own], self.sources[other]
        return (
            crosstab(*pairs, shape, counts * same).toarray(),
            crosstab(*pairs, shape, counts).toarray(),
        )

    @property
    def n_tokens(self) -> np.ndarray:
        """How many tokens have each choice."""
        return self.ballots.choices.T @ self.ballots.n_tokens

    @classmethod
    def of(cls, votes: Votes, tag_set: TagSet, sources: np.ndarray) -> "Marks":
        """Read the votes. `sources` numbers their annotators, with -1 to ignore one."""
        n_tags, n_types = len(tag_set.types), tag_set.n_types
        # The mark for each tag after each tag. The last row and column stand for None.
        types = np.append(tag_set.types, n_types)
        actions = np.tile(
            np.where(types < n_types, OPENS, SAYS_OUTSIDE), (n_tags + 1, 1)
        )
        actions[:-1, :-1][tag_set.joins] = CONTINUES
        actions[-1, :-1][tag_set.places == LATER] = CONTINUES
        actions[:, -1] = SKIPS
        in_span = np.append(tag_set.joins.any(axis=1), False).astype(int)
        # The O that ends a span has that span's type.
        ends = (actions == SAYS_OUTSIDE) & (in_span[:, None] == 1)
        types = np.where(ends, types[:, None], types)
        shape = 2, len(ACTIONS), n_types + 1
        table = np.ravel_multi_index((in_span[:, None], actions, types), shape)

        tags = np.append(votes.labels.indices(votes.classes), np.int32(-1))
        before = np.roll(tags, 1)
        before[votes.labels.offsets] = -1
        marks, tokens = table[before[:-1], tags[:-1]], votes.tokens
        annotators = sources[votes.annotators]
        if (sources < 0).any():
            kept = annotators >= 0
            marks, tokens, annotators = marks[kept], tokens[kept], annotators[kept]
        ballots = Ballots.count(
            tokens, annotators, marks, int(np.prod(shape)), votes.offsets[-1]
        )
        return cls(ballots, ballots.annotators, *np.unravel_index(ballots.tags, shape))

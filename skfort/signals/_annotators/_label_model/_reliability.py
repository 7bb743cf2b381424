"""How likely each source is to make each mark, given the true tag.

A mark's probability has two factors::

    P(action | true tag, whether the source was in a span) * P(type | true type)

The second is there only where a span opens, so that a long span's type counts once.
The first holds the boundary errors: a source that drops a name's first word opens a
span where the true tag continues one.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skfort.signals._annotators._label_model._marks import (
    ACTIONS,
    OPENS,
    OUTSIDE,
    PLACES,
    SKIPS,
    Marks,
    TagSet,
)
from skfort.signals._tables import shares

# A typical source's actions, in per cent: out of a span and in one, by the true place.
_TYPICAL_ACTIONS = np.array(
    [
        [[1, 97, 1.5, 0.01], [1, 30, 70, 0.01], [1, 80, 20, 1], [1, 40, 60, 1]],
        [[1, 94, 1, 5], [1, 20, 50, 30], [1, 10, 3, 87], [1, 10, 10, 80]],
    ]
)
# What a typical mark means, out of a span and in one, by action: the chance that the
# token is outside, and else the odds of each place in a span.
_TYPICAL_PLACES = np.array(
    [
        [[0, 1, 1, 1], [0, 1, 1, 1], [0.08, 0.88, 0.12, 1], [0.02, 0.01, 1, 1]],
        [[0, 1, 1, 1], [0.92, 0.2, 0.8, 1], [0.02, 0.1, 0.9, 1], [0.02, 0.01, 1, 1]],
    ]
)
_GOLD_PRIOR = 10.0  # How many gold tags count as much as the typical rate.
_RIGHT_TYPE = 0.85  # How often a typical source gives a span its true type.
# Pseudo-counts that move a source's actions and types towards the typical ones.
_PLACE_PRIOR, _TYPE_PRIOR = 10.0, 2.0
# Those that move its actions on one type towards those on all that it looks for. They
# are many, or a mistake that several sources share would swell one type.
_SOUGHT_PRIOR, _UNSOUGHT_PRIOR = 3000.0, 20.0


def _typical_types(n_types: int) -> np.ndarray:
    """Return the confusion of types. The last row is for a token that is outside."""
    right = _RIGHT_TYPE * np.eye(n_types + 1, n_types)
    return shares(right + (1 - _RIGHT_TYPE) / max(1, n_types))


@dataclass
class Reliability:
    """The probabilities of each source's marks, given the true tag."""

    actions: np.ndarray  # Of shape (n_sources, 2, n_tags, n_actions).
    types: np.ndarray  # Of shape (n_sources, n_types + 1, n_types), the true one first.

    @classmethod
    def estimate(
        cls, counts: np.ndarray, marks: Marks, tag_set: TagSet, scope: np.ndarray
    ) -> Self:
        """Smooth the `counts` of each true tag under each choice."""
        n_types, opens = tag_set.n_types, marks.actions == OPENS
        types = np.zeros((marks.n_sources, n_types + 1, n_types))
        by_type = counts[opens] @ np.eye(n_types + 1)[tag_set.types]
        np.add.at(
            types.swapaxes(1, 2), (marks.sources[opens], marks.types[opens]), by_type
        )
        types += _TYPE_PRIOR * _typical_types(n_types)

        actions = np.zeros((marks.n_sources, 2, counts.shape[1], len(ACTIONS)))
        cells = marks.sources, marks.in_span, marks.actions
        np.add.at(actions.swapaxes(2, 3), cells, counts)
        sought = scope[:, None, :, None]
        by_place = np.eye(len(PLACES))[tag_set.places].T @ (actions * sought)
        by_place = shares(by_place + _PLACE_PRIOR * shares(_TYPICAL_ACTIONS))
        usual = by_place[:, :, tag_set.places]
        unsought = usual.copy()
        if tag_set.outside.any():  # A source passes over other types as it does over O.
            unsought[:, 0] = by_place[:, 0, [OUTSIDE]]
        actions += np.where(sought, _SOUGHT_PRIOR * usual, _UNSOUGHT_PRIOR * unsought)
        return cls(shares(actions), shares(types))

    def log_likelihoods(self, marks: Marks, tag_set: TagSet) -> np.ndarray:
        """Return log P(mark | true tag) for each choice and tag. A skip has 0."""
        logs = np.log(self.actions[marks.sources, marks.in_span, :, marks.actions])
        # A span that continues after a skipped token may not have shown its type yet.
        typed = (marks.actions == OPENS) | (marks.tagging & (marks.in_span == 0))
        types = self.types[marks.sources[typed], :, marks.types[typed]]
        logs[typed] += np.log(types)[:, tag_set.types]
        logs[marks.actions == SKIPS] = 0
        return logs


class Pulls(NamedTuple):
    """How far to believe, between 0 and 1, that a mark means what it typically does."""

    false_alarms: float
    types: float
    boundaries: float

    def apply(
        self, counts: np.ndarray, gold: np.ndarray, marks: Marks, tag_set: TagSet
    ) -> np.ndarray:
        """Move the `counts` of each true tag under each choice.

        The like counts of the `gold` tags correct the typical rate of false alarms.
        """
        outside, members = tag_set.outside, tag_set.members
        if not members.size:
            return counts
        found = shares(counts + 1e-9)
        typical = _TYPICAL_PLACES[marks.in_span, marks.actions]

        def mix(
            own: np.ndarray, usual: np.ndarray, pull: float | np.ndarray
        ) -> np.ndarray:
            return (1 - pull) * own + pull * usual

        def within_type(values: np.ndarray) -> np.ndarray:
            return values / (values @ members @ members.T + outside)

        pull = np.where(marks.ending, self.boundaries, self.false_alarms)
        usual_wrong = gold @ outside + _GOLD_PRIOR * typical[:, 0] * outside.any()
        usual_wrong /= gold.sum(axis=1) + _GOLD_PRIOR
        wrong = mix(found @ outside, usual_wrong, pull)[:, None]
        usual_types = _typical_types(tag_set.n_types)[marks.types]
        types = mix(shares(found @ members), usual_types, self.types)
        usual_places = within_type(typical[:, tag_set.places])
        places = mix(within_type(found), usual_places, self.boundaries)
        moved = np.where(outside, wrong, (1 - wrong) * (types @ members.T) * places)
        speaks = (marks.tagging | marks.ending)[:, None]
        return np.where(speaks, moved * counts.sum(axis=1, keepdims=True), counts)

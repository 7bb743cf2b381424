"""How likely each source is to make each mark, given the true tag.

A mark's probability has two factors::

    P(action | true tag, whether the source was in a span) * P(type | true type)

The second is there only where a span opens, so that a long span's type counts once.
The first holds the boundary errors: a source that drops a name's first word opens a span
where the true tag continues one.
"""

from typing import NamedTuple

import numpy as np

from skfort.signals._annotators._label_model._marks import (
    ACTIONS,
    OPENS,
    SKIPS,
    Marks,
    TagSet,
)

# A typical source's actions, in per cent: out of a span and in one, by the true place.
TYPICAL_ACTIONS = np.array(
    [
        [[1, 97, 1.5, 0.01], [1, 30, 70, 0.01], [1, 80, 20, 1], [1, 40, 60, 1]],
        [[1, 94, 1, 5], [1, 20, 50, 30], [1, 10, 3, 87], [1, 10, 10, 80]],
    ]
)
# What a typical mark means, out of a span and in one, by action: the chance that the
# token is outside, and else the odds of each place in a span.
TYPICAL_PLACES = np.array(
    [
        [[0, 1, 1, 1], [0, 1, 1, 1], [0.02, 0.88, 0.12, 1], [0.02, 0.01, 1, 1]],
        [[0, 1, 1, 1], [0.92, 0.2, 0.8, 1], [0.02, 0.5, 0.5, 1], [0.02, 0.01, 1, 1]],
    ]
)
RIGHT_TYPE = 0.85  # How often a typical source gives a span its true type.
# Pseudo-counts that move a type towards the source's other types, those towards the
# typical source, and the confusion of types towards `RIGHT_TYPE`.
TAG_PRIOR, PLACE_PRIOR, TYPE_PRIOR = 20.0, 5.0, 10.0


def shares(counts: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1."""
    return counts / counts.sum(axis=-1, keepdims=True)


def _typical_types(n_types: int) -> np.ndarray:
    """Return the confusion of types. The last row is for a token that is outside."""
    right = RIGHT_TYPE * np.eye(n_types + 1, n_types)
    return shares(right + (1 - RIGHT_TYPE) / max(1, n_types))


class Reliability(NamedTuple):
    """The expected counts of each source's marks, by the true tag."""

    actions: np.ndarray  # Of shape (n_sources, 2, n_tags, n_actions).
    types: np.ndarray  # Of shape (n_sources, n_types + 1, n_types), the true one first.

    @classmethod
    def count(
        cls, marks: Marks, counts: np.ndarray, n_sources: int, tag_set: TagSet
    ) -> "Reliability":
        """Arrange the `counts` of each true tag under each choice."""
        n_types, opens = tag_set.n_types, marks.actions == OPENS
        actions = np.zeros((n_sources, 2, counts.shape[1], len(ACTIONS)))
        cells = marks.sources, marks.in_span, slice(None), marks.actions
        np.add.at(actions, cells, counts)
        types = np.zeros((n_sources, n_types + 1, n_types))
        by_type = counts[opens] @ np.eye(n_types + 1)[tag_set.types]
        np.add.at(
            types, (marks.sources[opens], slice(None), marks.types[opens]), by_type
        )
        return cls(actions, types)

    def log_likelihoods(self, marks: Marks, tag_set: TagSet) -> np.ndarray:
        """Return log P(mark | true tag) for each choice and tag. A skip has 0."""
        places = np.eye(TYPICAL_ACTIONS.shape[1])[tag_set.places]
        by_place = shares(
            places.T @ self.actions + PLACE_PRIOR * shares(TYPICAL_ACTIONS)
        )
        actions = shares(self.actions + TAG_PRIOR * by_place[:, :, tag_set.places])
        logs = np.log(actions[marks.sources, marks.in_span, :, marks.actions])
        types = shares(self.types + TYPE_PRIOR * _typical_types(tag_set.n_types))
        # After a skipped token, a span that continues shows its type for the first time.
        typed = (marks.actions == OPENS) | (marks.tagging & (marks.in_span == 0))
        chosen = types[marks.sources[typed], :, marks.types[typed]]
        logs[typed] += np.log(chosen)[:, tag_set.types]
        logs[marks.actions == SKIPS] = 0
        return logs


def towards_typical(
    counts: np.ndarray, marks: Marks, tag_set: TagSet, pulls: tuple[float, float, float]
) -> np.ndarray:
    """Move the true tags under each choice towards what such a mark typically means.

    `pulls` says how far to move the share of false alarms, the types and the places.
    """
    outside, members = tag_set.outside, tag_set.members
    if not members.size:
        return counts
    found, typical = shares(counts + 1e-9), TYPICAL_PLACES[marks.in_span, marks.actions]

    def mix(own: np.ndarray, usual: np.ndarray, pull: float | np.ndarray) -> np.ndarray:
        return (1 - pull) * own + pull * usual

    def within_type(values: np.ndarray) -> np.ndarray:
        return values / (values @ members @ members.T + outside)

    pull = np.where(marks.ending, pulls[2], pulls[0])
    wrong = mix(found @ outside, typical[:, 0] * outside.any(), pull)[:, None]
    usual_types = _typical_types(tag_set.n_types)[marks.types]
    types = mix(shares(found @ members), usual_types, pulls[1])
    places = mix(within_type(found), within_type(typical[:, tag_set.places]), pulls[2])
    moved = np.where(outside, wrong, (1 - wrong) * (types @ members.T) * places)
    speaks = (marks.tagging | marks.ending)[:, None]
    return np.where(speaks, moved * counts.sum(axis=1, keepdims=True), counts)

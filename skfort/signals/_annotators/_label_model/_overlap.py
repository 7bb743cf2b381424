"""What the overlap of sources shows before any model is fitted.

Expectation-maximisation takes all agreement for truth, and all silence for dissent. So
three things are settled first: which sources repeat each other, which have nothing to
do with the rest, and whether enough of them see each name for an O to be a vote.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skfort.signals._annotators._label_model._marks import SKIPS, Marks
from skfort.signals._annotators._label_model._useless import find_useless
from skfort.signals._annotators._votes import crosstab

# A source starts to count as a copy when another repeats this share of its marks.
NEAR_COPY = 0.9
COPY_PRIOR = 2
# O is silence if this many sources find a typical name, and a vote from the second on.
VIEWS = 2.0, 2.5


class Overlap(NamedTuple):
    """How the sources relate to each other."""

    contained: np.ndarray  # How far the row's source is a part of the column's.
    trust: np.ndarray  # The weight of each source, between 0 and 1.
    outside_weight: float  # How far an O is a vote.

    @classmethod
    def measure(cls, marks: Marks, words: np.ndarray, n_sources: int) -> "Overlap":
        """Compare the sources' marks."""
        contained = _containment(marks, n_sources)
        trust = 1.0 * ~find_useless(marks, words, n_sources)
        views = _n_views(marks, np.maximum(contained, contained.T), trust)
        return cls(contained, trust, float(np.interp(views, VIEWS, (0, 1))))

    def weigh(self, marks: Marks) -> sparse.csr_array:
        """Return the weight of each choice on each ballot. Copies share one vote."""
        ballots, n_choices = marks.ballots, len(marks.sources)
        shape = n_choices, ballots.tags.max(initial=0) + 1
        kinds = crosstab(np.arange(n_choices), ballots.tags, shape)
        own, other = (kinds @ kinds.T).tocoo().coords
        first, second = marks.sources[own], marks.sources[other]
        # The O of a whole implies that of its part, but not the other way round.
        repeats = np.maximum(
            self.contained[first, second],
            self.contained[second, first] * ~marks.passing[own],
        )
        repeats *= np.where(own == other, 1, self.trust[second])
        copies = crosstab(other, own, (n_choices, n_choices), repeats)
        copies.eliminate_zeros()
        weights = sparse.csr_array((ballots.choices @ copies) * ballots.choices)
        weights.data = self.trust[marks.sources[weights.indices]] / weights.data
        return weights


def _containment(marks: Marks, n_sources: int) -> np.ndarray:
    n_same, n_seen = marks.repeats(marks.tagging | marks.ending, n_sources)
    contained = np.interp(n_same / (n_seen + COPY_PRIOR), (NEAR_COPY, 1), (0, 1))
    np.fill_diagonal(contained, 1)
    return contained


def _n_views(marks: Marks, related: np.ndarray, trust: np.ndarray) -> float:
    """Estimate how many unrelated sources find a typical name."""
    sizes, n_sources = marks.ballots.n_tokens, len(trust)
    rows = np.flatnonzero(marks.cast(marks.tagging))
    found = marks.by_source(marks.tagging, n_sources)[rows].toarray() * trust
    seen = marks.by_source(marks.actions != SKIPS, n_sources)[rows].toarray()
    shares = found / (found @ related).clip(1)
    # Each source's recall, on what the sources that are no copy of it found.
    others = sizes[rows, None] * (shares @ (1 - related))
    recall = (others * found).sum(axis=0) / ((others * seen).sum(axis=0) + 1)
    own_share = (sizes[rows] @ shares) / (sizes[rows] @ found).clip(1e-9)
    weights = sizes[rows] * shares.sum(axis=1)
    return float(weights @ seen @ (recall * own_share) / max(1, weights.sum()))

"""What the overlap of sources shows before any model is fitted.

Expectation-maximisation takes all agreement for truth, and all silence for dissent. On
rules, it concludes that those which overlap know every name, and that a rule which
fires alone is wrong. So this is settled first: which sources repeat each other, which
types each looks for, and whether enough of them find each name for an O to be a vote.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from skfort.signals._annotators._label_model._marks import SKIPS, Marks, TagSet
from skfort.signals._tables import crosstab

# A source starts to count as a copy when another repeats this share of its marks.
_NEAR_COPY = 0.93
_NESTED = 0.998  # From this share, it is a copy even among careful people.
_ALONE = 0.2  # Below it, the others hardly know the source's names.
_COPY_PRIOR = 2  # Marks that are taken to differ, so that a few prove no copy.
# A source looks for a type if it writes it this often, relative to the other sources.
_IN_SCOPE = 0.1
# Two views cannot show whether one overlooks names or the other invents them. So O is
# silence until this many sources find a typical name, and a full vote from the second.
_VIEWS = 2.0, 2.5


@dataclass
class Overlap:
    """How the sources relate to each other."""

    used: np.ndarray  # Whether each source is listened to.
    has_outside: np.ndarray  # Whether it ever writes O.
    contained: np.ndarray  # How far the row's source is a part of the column's.
    scope: np.ndarray  # Whether each source looks for the type of each tag.
    redundancy: float  # How far an O is a vote, between 0 and 1.

    @classmethod
    def measure(
        cls,
        marks: Marks,
        tag_set: TagSet,
        used: np.ndarray,
        twins: np.ndarray,
        has_outside: np.ndarray,
    ) -> Self:
        """Compare the sources that are `used`, of which `twins` are known copies."""
        n_same, n_seen = marks.repeats(marks.tagging | marks.ending)
        contained = np.interp(n_same / (n_seen + _COPY_PRIOR), (_NEAR_COPY, 1), (0, 1))
        contained = np.maximum(contained, twins) * np.outer(used, used)
        np.fill_diagonal(contained, 1)
        redundancy = 1.0
        if tag_set.outside.any():
            copies = contained * (twins | ~_are_careful(n_same, n_seen, used))
            related = sparse.csr_array(np.maximum(copies, copies.T))
            n_views = _n_views(marks, related, used & has_outside)
            redundancy = float(np.interp(n_views, _VIEWS, (0, 1)))
        return cls(
            used, has_outside, contained, _scope(marks, tag_set, used), redundancy
        )

    @property
    def outside_weights(self) -> np.ndarray:
        """How far each source's O counts."""
        return self.redundancy * (self.has_outside & self.used)

    def weigh(self, marks: Marks) -> sparse.csr_array:
        """Return the weight of each choice on each ballot. Copies share one vote."""
        ballots, n_choices = marks.ballots, len(marks.sources)
        made_by = crosstab(
            np.arange(n_choices), marks.sources, (n_choices, len(self.used))
        )
        related = sparse.csr_array(self.contained + self.contained.T)
        own, other = (made_by @ related @ made_by.T).tocoo().coords
        first, second = marks.sources[own], marks.sources[other]
        # The O of a whole implies that of its part, but not the other way round.
        repeats = (ballots.tags[own] == ballots.tags[other]) * np.maximum(
            self.contained[first, second],
            self.contained[second, first] * ~marks.passing[own],
        )
        copies = crosstab(other, own, (n_choices, n_choices), repeats)
        copies.eliminate_zeros()
        weights = sparse.csr_array((ballots.choices @ copies) * ballots.choices)
        weights.data = self.used[marks.sources[weights.indices]] / weights.data
        return weights


def _are_careful(
    n_same: np.ndarray, n_seen: np.ndarray, used: np.ndarray
) -> np.ndarray:
    """Return the pairs that are two views, however alike they are.

    Careful people nearly copy each other, but each has marks that the other lacks. So
    have versions of a gazetteer, whose O would overrule a rule that fires alone. If
    there is such a rule, the sources are not taken for people.
    """
    others = used & ~np.eye(len(used), dtype=bool)
    n_repeated, n_compared = (
        (n_same * others).sum(axis=1),
        (n_seen * others).sum(axis=1),
    )
    is_alone = used & (n_repeated < _ALONE * n_compared)
    return (n_same < _NESTED * n_seen) & ~is_alone.any()


def _scope(marks: Marks, tag_set: TagSet, used: np.ndarray) -> np.ndarray:
    shape = marks.n_sources, tag_set.n_types + 1
    tagged = marks.n_tokens * marks.tagging
    counts = crosstab(marks.sources, marks.types, shape, tagged).toarray()
    usual = used @ counts / max(1, used @ counts.sum(axis=1))
    scope = counts > _IN_SCOPE * usual * counts.sum(axis=1, keepdims=True)
    return scope[:, tag_set.types] | tag_set.outside


def _n_views(marks: Marks, related: sparse.csr_array, voters: np.ndarray) -> float:
    """Estimate how many of the `voters` find a typical name, counting copies once."""
    sizes, counted = marks.ballots.n_tokens, voters[marks.sources]
    found = marks.group(marks.tagging & counted, marks.sources, len(voters))
    seen = marks.group((marks.actions != SKIPS) & counted, marks.sources, len(voters))
    finds = sparse.csr_array((found @ related) * found)
    finds.data = 1 / finds.data
    n_finds, by_copies = sizes * finds.sum(axis=1), finds @ related

    def finds_of_others(tokens: sparse.csr_array) -> np.ndarray:
        return n_finds @ tokens - sizes @ (by_copies * tokens)

    recall = finds_of_others(found) / (finds_of_others(seen) + 1)
    own_share = (sizes @ finds) / (sizes @ found).clip(1)
    return float(n_finds @ seen @ (recall * own_share) / max(1, n_finds.sum()))

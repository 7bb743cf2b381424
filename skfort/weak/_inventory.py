"""Tags with their span scheme, and the way from one such set to another."""

from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import (
    Labels,
    complete_tag_set,
    permitted_transitions,
    sorted_tags,
    span_structure,
)
from skfort.inference import decode, marginals, transition_table
from skfort.taggers import ScoredChains, scored_chains

_NEVER = -60.0  # The score of a tag that a tagger lacks.


class TagInventory(NamedTuple):
    """Tags, and the scheme in which they mark spans, if they do."""

    classes: np.ndarray
    scheme: str | None

    @property
    def transitions(self) -> np.ndarray:
        """The table that permits just the valid taggings."""
        return transition_table(permitted_transitions(*self))

    @property
    def types(self) -> np.ndarray:
        """Each tag's type without case, which is "" for O. A plain tag is its own."""
        if self.scheme is None:
            return self.classes
        types, _, names = span_structure(tuple(self.classes), self.scheme)
        return np.array([*map(str.casefold, names), ""], object)[types]

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each tag may open a span, and whether it may continue one."""
        if self.scheme is None:
            return np.ones(len(self.classes), bool), np.zeros(len(self.classes), bool)
        joins = span_structure(tuple(self.classes), self.scheme)[1]
        permitted = permitted_transitions(*self)
        opens = permitted[-1, :-1] | (permitted[:-1, :-1] & ~joins).any(axis=0)
        return opens, (permitted[:-1, :-1] & joins).any(axis=0)

    def with_types_of(self, other: "TagInventory") -> "TagInventory":
        """Return these tags, and tags of the same spelling for the other's types."""
        if self.scheme is None or other.scheme is None:
            return TagInventory(
                sorted_tags([*self.classes, *other.classes]), self.scheme
            )
        own, known = Labels.as_written([[*self.classes]]), set(self.types)
        names = span_structure(tuple(other.classes), other.scheme)[2]
        new = [name for name in names if name.casefold() not in known]
        if self.scheme != "IO":
            new = [own.notation.spell("I", name) for name in new]
        return TagInventory(
            complete_tag_set([*self.classes, *new], self.scheme), self.scheme
        )

    def translate(
        self, probabilities: np.ndarray, theirs: "TagInventory"
    ) -> np.ndarray:
        """Return probabilities of these tags, given those of another set."""
        matches = theirs.classes[:, None] == self.classes
        is_subset = self.scheme == theirs.scheme and matches.any(axis=1).all()
        if self.scheme and theirs.scheme and not is_subset:
            opens, continues = map(np.outer, theirs.places(), self.places())
            matches = (theirs.types[:, None] == self.types) & (opens | continues)
            # IOB1 and IOE2 have a letter that fits anywhere. It loses ties.
            is_loose = self.places()[1] & permitted_transitions(*self)[-1, :-1]
            is_loose &= permitted_transitions(*self)[:-1, -1]
            matches = matches * np.where(opens & is_loose, 0.99, 1)
        return probabilities @ matches

    def probabilities(self, tagger: Any, sentences: list[Any]) -> np.ndarray:
        """Return a fitted tagger's probability of each of these tags at each token."""
        parts = [np.empty((0, len(self.classes)))]
        for chains in scored_chains(tagger, sentences) if any(sentences) else ():
            theirs = TagInventory(chains.classes, chains.scheme)
            parts.append(self.translate(marginals(*chains[:3])[0], theirs))
        return np.vstack(parts)

    def adopt(self, chains: ScoredChains) -> ScoredChains:
        """Return a tagger's chains in these tags. They are exact in the same scheme."""
        theirs = TagInventory(chains.classes, chains.scheme)
        matches = theirs.classes[:, None] == self.classes
        table = self.transitions.copy()
        if theirs.scheme == self.scheme and matches.any(axis=1).all():
            scores = np.where(matches.any(axis=0), chains.scores @ matches, _NEVER)
            own, given = matches.argmax(axis=1), np.arange(len(matches))
            # The last two rows are those of a sentence's start and end.
            rows = np.append(own, [-2, -1]), np.append(given, [-2, -1])
            table[np.ix_(rows[0], own)] = chains.transitions[np.ix_(rows[1], given)]
        else:
            probabilities = self.translate(marginals(*chains[:3])[0], theirs)
            scores = np.log(probabilities + np.exp(_NEVER))
        return ScoredChains(scores, chains.offsets, table, *self)

    def best(
        self, scores: np.ndarray, offsets: np.ndarray, constraints: Any = None
    ) -> Labels:
        """Return the valid tagging with the highest scores."""
        path = decode(scores, offsets, self.transitions, constraints)
        return Labels([*self.classes], path, offsets)

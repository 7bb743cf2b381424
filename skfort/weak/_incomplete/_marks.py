"""An annotator's marks as flat arrays, in IOB2 whatever the user's scheme is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skfort.corpus import (
    Labels,
    find_spans,
    neighbors,
    object_array,
    rewrite_spans,
    span_positions,
)


@dataclass(frozen=True)
class MarkedSpans:
    """The spans that were marked.

    With K types, tag k starts a span of type k, tag K + k continues it, and tag 2K is
    O. The tag `unknown` stands for None, for a set, and for any tag of weight 0.
    """

    labels: Labels
    scheme: str
    type_names: list[str]
    tags: np.ndarray

    @classmethod
    def of(cls, labels: Labels, scheme: str, weights: np.ndarray) -> "MarkedSpans":
        """Read the spans of `labels`."""
        starts, stops, types, names = find_spans(labels, plain_types=scheme == "IO")
        tags = np.full(len(weights), 2 * len(names), np.int32)
        tags[span_positions(starts, stops)] = np.repeat(
            len(names) + types, stops - starts
        )
        tags[starts] = types
        tags[~labels.known | (weights == 0)] = 2 * len(names) + 1
        return cls(labels, scheme, names, tags)

    @property
    def offsets(self) -> np.ndarray:
        return self.labels.offsets

    @property
    def n_types(self) -> int:
        return len(self.type_names)

    @property
    def outside(self) -> int:
        return 2 * self.n_types

    @property
    def unknown(self) -> int:
        return self.outside + 1

    @property
    def starts(self) -> np.ndarray:
        """Whether each token starts a marked span."""
        return self.tags < self.n_types

    @property
    def inside(self) -> np.ndarray:
        """Whether each token is in a marked span."""
        return self.tags < self.outside

    @property
    def unmarked(self) -> np.ndarray:
        """Whether each token was left as O."""
        return self.tags == self.outside

    @property
    def tagged(self) -> np.ndarray:
        """Whether each token has a single tag that counts."""
        return self.tags != self.unknown

    @property
    def ratio(self) -> float:
        """The share of the tagged tokens that are in marked spans."""
        return float(self.inside.sum() / max(1, self.tagged.sum()))

    @cached_property
    def sentences(self) -> np.ndarray:
        """The index of each token's sentence."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def is_fixed(self) -> np.ndarray:
        """Whether each token is partial, or must keep its tag for one that is."""

        def near(flags: np.ndarray) -> np.ndarray:
            before, after = (neighbors(flags, self.offsets, s, False) for s in (-1, 1))
            return flags | before | after

        # Any tag may stand beside None, but a mark there may be part of a longer span.
        is_binding = ~self.tagged & self.labels.tagged
        return near(is_binding) | (near(~self.tagged) & ~self.unmarked)

    @cached_property
    def classes(self) -> np.ndarray:
        """The tags by their numbers, spelt as the user spells them."""
        is_plain = self.scheme == "IO"
        spell = (self.labels.plain_types if is_plain else self.labels.notation).spell
        letters = ("", "") if is_plain else "BI"
        parts = [(letter, name) for letter in letters for name in self.type_names]
        # Some corpora write O as B-O and I-O.
        outside = np.bincount(self.labels.codes[self.unmarked], minlength=1).argmax()
        tags = [spell(*part) for part in parts]
        return object_array([*tags, self.labels.values[outside]])

    def without(self, starts: np.ndarray) -> "MarkedSpans":
        """Turn the spans that start at the flagged tokens into O."""
        numbers = np.cumsum(self.starts)
        is_dropped = np.zeros(numbers[-1] + 1, bool)
        is_dropped[numbers[starts & self.starts]] = True
        is_dropped[numbers[self.inside & self.is_fixed]] = False
        dropped = is_dropped[numbers] & self.inside
        return replace(self, tags=np.where(dropped, self.outside, self.tags))

    def written(self, tags: np.ndarray) -> np.ndarray:
        """Write other `tags` in the user's scheme, and keep the user's partial ones."""
        given = self.labels
        labels = Labels([*self.classes, None], tags, self.offsets, given.tags)
        if self.scheme != "IO":
            labels = rewrite_spans(labels, self.scheme)
        codes = np.where(self.is_fixed, given.codes + len(labels.values), labels.codes)
        values = [*labels.values, *given.values]
        return Labels(values, codes, self.offsets).to_tags()

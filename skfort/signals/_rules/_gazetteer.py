"""Span tags from a list of names."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skfort.corpus import Sentences, Spans, TagLists, find_phrases
from skfort.signals._rules._base import RuleLabeler


class GazetteerLabeler(RuleLabeler):
    """Label the phrases of a list wherever they occur."""

    def __init__(self, phrases: Mapping[str, str]) -> None:
        self.phrases = phrases

    def fit(self, X: Sentences | None = None, y: TagLists | None = None) -> Self:
        """Index the phrases."""
        self.types_ = sorted(set(self.phrases.values()))
        return self

    def _find(self, sentences: list[Any], offsets: np.ndarray) -> Spans:
        found = [
            (offsets[i] + a, offsets[i] + b, self.types_.index(self.phrases[entry]))
            for i, a, b, entry in find_phrases(self.phrases, sentences, shortest=1)
        ]
        starts, stops, types = np.array(found, int).reshape(-1, 3).T
        return Spans(starts, stops, types, self.types_)

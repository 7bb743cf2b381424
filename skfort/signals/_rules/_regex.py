"""Span tags from regular expressions."""

import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skfort.corpus import Sentences, Spans, TagLists
from skfort.signals._rules._base import RuleLabeler


class RegexLabeler(RuleLabeler):
    """Label the tokens that regular expressions match."""

    def __init__(self, patterns: Mapping[str, str]) -> None:
        self.patterns = patterns

    def fit(self, X: Sentences | None = None, y: TagLists | None = None) -> Self:
        """Check the patterns."""
        self.types_ = sorted(set(self.patterns.values()))
        return self

    def _find(self, sentences: list[Any], offsets: np.ndarray) -> Spans:
        found = [
            (offsets[i] + at, offsets[i] + at + 1, self.types_.index(kind))
            for i, sentence in enumerate(sentences)
            for at, token in enumerate(sentence)
            for kind in [k for p, k in self.patterns.items() if re.fullmatch(p, token)][
                :1
            ]
        ]
        starts, stops, types = np.array(found, int).reshape(-1, 3).T
        return Spans(starts, stops, types, self.types_)

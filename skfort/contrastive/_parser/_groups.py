"""Group sentences by length and brackets, so that a kernel parses many at once."""

from collections import defaultdict
from collections.abc import Sequence
from operator import index as as_integer
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import Sentence, Vocabulary, flatten, offsets_of
from skfort.inference.tree import (
    FREE,
    NO_BRACKETS,
    SPRAWL,
    Brackets,
    TreeScores,
    best_trees,
)

Bracket = tuple[int, int]

_ZERO_SCORES = TreeScores(np.zeros((2, 2, 1, 1)), np.zeros(1))


class SentenceGroup(NamedTuple):
    """Sentences of one length, with the same brackets."""

    strings: np.ndarray  # The tags, as int16 of shape (n_sentences, length).
    positions: np.ndarray  # Each word's index in the flattened corpus, in that shape.
    brackets: Brackets

    @property
    def length(self) -> int:
        """The number of words in each sentence."""
        return self.strings.shape[1]


def group_sentences(
    sentences: Sequence[Sequence[str]], tags: Vocabulary, level: int, max_length: int
) -> list[SentenceGroup]:
    """Group the sentences of 1 to `max_length` words. Unseen tags are ``len(tags)``."""
    codes = tags.lookup(flatten(sentences)).astype(np.int16)
    codes[codes < 0] = len(tags)
    offsets = offsets_of(sentences)
    members: dict[tuple[int, frozenset[Bracket]], list[int]] = defaultdict(list)
    for index, sentence in enumerate(sentences):
        if 0 < len(sentence) <= max_length:
            spans = read_brackets(sentence, index) if level != FREE else []
            members[len(sentence), frozenset(spans)].append(index)
    groups = []
    for (length, distinct_spans), indices in members.items():
        positions = offsets[indices, None] + np.arange(length)
        brackets = _satisfiable(distinct_spans, length, level)
        groups.append(SentenceGroup(codes[positions], positions, brackets))
    return groups


def read_brackets(sentence: Sequence[str], index: int) -> list[Bracket]:
    """Return the checked ``meta["brackets"]`` of the sentence at `index`."""
    if not isinstance(sentence, Sentence):
        return []
    # A DataFrame's cell becomes an extra when it happens to hold one span a word.
    spans: Any = sentence.meta.get("brackets", sentence.extras.get("brackets"))
    if spans is None:
        return []
    try:
        pairs = [(as_integer(start), as_integer(stop)) for start, stop in spans]
        if all(0 <= start < stop <= len(sentence) for start, stop in pairs):
            return pairs
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"Sentence {index} has the brackets {spans!r:.80}. Give a list of (start, "
        f"stop) pairs that slice its words, with 0 <= start < stop <= {len(sentence)}."
    )


def _satisfiable(spans: frozenset[Bracket], length: int, level: int) -> Brackets:
    """Weaken `level` until some tree obeys it. Some tree always obeys SPRAWL."""
    if not spans:
        return NO_BRACKETS
    brackets = Brackets.from_spans(spans, length, level)
    string, distance = np.zeros((1, length), np.int16), np.zeros(length)
    while brackets.level > SPRAWL:
        _, (score,) = best_trees(string, _ZERO_SCORES, distance, brackets)
        if np.isfinite(score):
            break
        brackets = brackets._replace(level=brackets.level - 1)
    return brackets

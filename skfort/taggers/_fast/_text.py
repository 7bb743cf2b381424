"""Some passages as the network reads them: their distinct words, and their tokens."""

from typing import Any, NamedTuple

import numpy as np

from skfort._utils import factorize
from skfort.corpus import NO_VALUES, Words, offsets_of
from skfort.features import SubwordVectorFeatures, TokenFeatures
from skfort.taggers._crf._linear import Features
from skfort.taggers._fast._kernels import copy_spellings, group_tokens

N_GROUPINGS = 3  # Those of `group_tokens`.


class Tokens(NamedTuple):
    """Each token's word, the sentences' offsets, and the tokens' groups."""

    words: np.ndarray
    offsets: np.ndarray
    groups: np.ndarray

    def part(self, first: int, stop: int) -> "Tokens":
        """Return the sentences from `first` up to `stop`, which are whole passages."""
        offsets = self.offsets[first : stop + 1]
        start, tokens = offsets[0], slice(offsets[0], offsets[-1])
        return Tokens(
            self.words[tokens], offsets - start, self.groups[:, tokens] - start
        )


class Text(NamedTuple):
    """The tokens with their features, and each distinct word's spelling and vector."""

    tokens: Tokens
    features: Features
    spellings: Features
    vectors: np.ndarray


class Reader(NamedTuple):
    """Reads with features of which the first `n_spellings` look at one word alone."""

    features: TokenFeatures
    n_spellings: int
    vectors: SubwordVectorFeatures | None

    def read(self, sentences: list[Any], passages: np.ndarray) -> Text:
        """Read sentences, given where each of their passages starts."""
        words, offsets = Words.of(sentences), offsets_of(sentences)
        rows = self.features.index_.rows_of(sentences, offsets, words)
        features = _indicators(rows.starts, rows.columns)
        vectors = np.empty((len(words.forms), 0), np.float32)
        if self.vectors is not None:
            vectors = self.vectors.word_vectors(words.forms)
        return Text(
            Tokens(words.codes, offsets, _groups(words, offsets, passages)),
            features,
            self._spellings(words, features),
            vectors,
        )

    def _spellings(self, words: Words, features: Features) -> Features:
        starts = np.empty(len(words.forms) + 1, np.int64)
        most = (features[0][1:] - features[0][:-1]).max(initial=0)
        columns = np.empty(len(words.forms) * most, np.int32)
        room = _indicators(starts, columns)
        copy_spellings(words.codes, features, self.n_spellings, room)
        return _indicators(starts, columns[: starts[-1]])


def _groups(words: Words, offsets: np.ndarray, passages: np.ndarray) -> np.ndarray:
    codes = words.codes
    if len(passages) < len(offsets):  # Lone sentences need no comparing of words.
        codes = factorize(words.folded())[0][codes]
    groups = np.empty((N_GROUPINGS, len(codes)), np.int64)
    group_tokens(codes, offsets, passages, np.full(len(words.forms), -1), groups)
    return groups


def _indicators(starts: np.ndarray, columns: np.ndarray) -> Features:
    return starts, columns, NO_VALUES, np.empty((len(starts) - 1, 0), np.float32)

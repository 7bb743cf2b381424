"""The types that public signatures use for sentences, tags and weights."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from skfort._utils import Table
from skfort.corpus._matrix import TokenMatrix

# A word or, as sklearn-crfsuite takes it, the word's features.
Token = str | Mapping[str, Any] | Iterable[str]
Sentences = Iterable[Iterable[Token]] | TokenMatrix | Table
Tag = str | int
# A set means any of its tags, and None an unknown tag.
TagLists = Iterable[Iterable[Tag | Set[Tag] | None]]
# For each sentence a number, or one number for each token.
Weights = Iterable[float | Iterable[float]]

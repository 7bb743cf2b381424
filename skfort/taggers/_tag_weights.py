"""Dictionaries that give each tag of a word a weight, such as a count."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from skfort.corpus import Labels, TagDictionary, compose_accents, flatten

# A tag that weighs less than this share of its word's best tag is taken to be noise.
_NOISE = 0.05


def relative_weights(dictionary: Any) -> Any:
    """Scale each weighted entry so that its best tag has 1, and drop its noise.

    Anything that has no weights is returned as it is, for `TagDictionary` to check.
    """
    pairs = list(dictionary.items()) if hasattr(dictionary, "items") else []
    if not any(isinstance(entry, Mapping) for _, entry in pairs):
        return dictionary
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A dictionary with weights must list each word only once.")
    return {
        word: _relative(word, entry) if isinstance(entry, Mapping) else entry
        for word, entry in pairs
    }


def _relative(word: str, entry: Mapping[Any, Any]) -> dict[Any, float]:
    for tag, weight in entry.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < inf):
            raise ValueError(
                f"The dictionary gives the tag {tag!r:.50} of {word!r:.50} the weight "
                f"{weight!r:.50}. A weight is a finite number of at least 0."
            )
    best = max(entry.values(), default=0)
    return {tag: w / best for tag, w in entry.items() if w > _NOISE * best}


def weight_table(entries: Any, dictionary: TagDictionary) -> np.ndarray | None:
    """Return the weights of `entries` in the shape of ``dictionary.allowed``.

    A tag that came with no weight has 1. If no entry has weights, the result is None.
    """
    weighted = {
        word: entry for word, entry in entries.items() if isinstance(entry, Mapping)
    }
    if not any(weighted.values()):
        return None
    rows = dictionary.words.lookup(compose_accents([*weighted]))
    rows = np.repeat(rows, [*map(len, weighted.values())])
    tags = Labels.from_tags([flatten(weighted.values())], like=dictionary.classes)
    columns = tags.allowed(dictionary.classes).argmax(axis=1)[tags.codes]
    table = dictionary.allowed.astype(np.float32)
    table[rows, columns] = flatten(entry.values() for entry in weighted.values())
    return table


def weights_of(
    words: list[str], dictionary: TagDictionary, table: np.ndarray | None
) -> np.ndarray:
    """Return each word's weight with each tag: all 0, if the word is not listed."""
    weights = dictionary.lookup(words).astype(np.float64)
    if table is not None:
        listed = np.flatnonzero(weights.any(axis=1))
        rows = dictionary.words.lookup([words[index] for index in listed])
        # What is listed without an entry of its own is a number.
        rows[rows < 0] = dictionary.words.lookup(["<num>"])
        weights[listed] = table[rows]
    return weights

"""Settling the type of each name in the raw text.

A book says little about which of today's names are places, so a tagger's guess at
"Senegaal" hangs on chance. The source's "Senegal" settles it, for all mentions at once.
"""

import re
import unicodedata
from collections import Counter

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

from skfort._utils import factorize
from skfort.corpus import find_spans, flatten
from skfort.multilingual._parallel_text._gaps import TaggedText, prefix_of
from skfort.signals import crosstab, shares, sum_by

_N_NEAREST, _SHARPNESS, _SMOOTHING = 5, 8, 0.03
_MOST_NAMES = 20_000  # The commonest names of each text are compared.
_FLOOR = 1e-4
_ACCENT_OR_DOUBLE = re.compile(r"[\u0300-\u036f]|(.)(?=\1)")
_INNER_VOWEL = re.compile(r"\B[aeiouy]")


def revise_names(
    text: TaggedText, probabilities: np.ndarray, types: list[str], source: TaggedText
) -> np.ndarray:
    """Return what to add to each token's log probability of each of the `types`."""
    changes = np.zeros_like(probabilities)
    names, _, places = _mentions(text, types)
    if not names:
        return changes
    own = shares(np.array([probabilities[at].mean(axis=0) for at in places]) + _FLOOR)
    codes, _ = factorize(names)
    settled = shares(sum_by(codes, own)[codes] * _types_of_alike(names, source, types))
    for at, change in zip(places, np.log(settled / own), strict=True):
        changes[at] = change / (at.stop - at.start)
    return changes


def _mentions(
    text: TaggedText, types: list[str]
) -> tuple[list[str], list[int], list[slice]]:
    """Return the plain spelling, the type and the tokens of each span of `types`."""
    spans, tokens = find_spans(text.y), flatten(text.X)
    names, kinds, places = [], [], []
    for start, stop, number in zip(*spans[:3], strict=True):
        if (kind := spans.type_names[number]) in types:
            name = " ".join(tokens[start:stop]).removeprefix(prefix_of(tokens[start]))
            names.append(_plain(name))
            kinds.append(types.index(kind))
            places.append(slice(start, stop))
    return names, kinds, places


def _plain(name: str) -> str:
    return _ACCENT_OR_DOUBLE.sub("", unicodedata.normalize("NFKD", name.casefold()))


def _types_of_alike(
    names: list[str], source: TaggedText, types: list[str]
) -> np.ndarray:
    """Return the votes for each name's type, of the source's names that are like it."""
    known, kinds, _ = _mentions(source, types)
    codes, distinct = factorize(known)
    counts = crosstab(codes, np.array(kinds), (len(distinct), len(types))).toarray()
    rows = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_NAMES]
    votes = shares(counts[rows]) * (1 + np.log(counts[rows].sum(axis=1, keepdims=True)))
    letters = TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 3),
        # A borrowed name keeps its consonants better than its vowels.
        preprocessor=lambda name: f"{name} {_INNER_VOWEL.sub('', name).upper()}",
    )
    search = NearestNeighbors(n_neighbors=min(_N_NEAREST, len(rows)), metric="cosine")
    search.fit(letters.fit_transform([distinct[row] for row in rows]))
    common = [name for name, _ in Counter(names).most_common(_MOST_NAMES)]
    distances, nearest = search.kneighbors(letters.transform(common))
    found = np.einsum("nk,nkt->nt", (1 - distances) ** _SHARPNESS, votes[nearest])
    by_name, nothing = dict(zip(common, found, strict=True)), np.zeros(len(types))
    return np.array([by_name.get(name, nothing) for name in names]) + _SMOOTHING

"""Choosing the pieces of a large vocabulary that one language needs."""

from collections.abc import Sequence

import numpy as np

from skfort.features._subword._cutting import PieceCutter
from skfort.features._subword._table import spellings

_N_BUCKETS = 1 << 21
_PRIOR_SHARE = 0.02  # Of the text's trigrams are taken to be those of any language.


def choose_pieces(cutter: PieceCutter, words: Sequence[str], n_kept: int) -> np.ndarray:
    """Return the numbers of the pieces that text like `words` is likeliest to use.

    The pieces of the words themselves come first. The others are ranked by their
    probability in all languages, corrected as in naive Bayes by how much commoner
    their trigrams of bytes are in the words than in the vocabulary.
    """
    owners = np.repeat(np.arange(len(cutter)), cutter.sizes)
    is_inside = owners[2:] == owners[:-2]
    trigrams = _trigrams(cutter.text)[is_inside]
    ratios = _shares(_trigrams(cutter.encode(spellings(words))))[trigrams]
    ratios /= _shares(trigrams)[trigrams]
    evidence = np.log(_PRIOR_SHARE + (1 - _PRIOR_SHARE) * ratios)
    ranking = cutter.scores + np.bincount(owners[2:][is_inside], evidence, len(cutter))
    is_used = np.bincount(cutter.cut(words)[0], minlength=len(cutter)) > 0
    return np.sort(np.lexsort([-ranking, ~is_used])[:n_kept])


def _trigrams(text: np.ndarray) -> np.ndarray:
    """Return the bucket of the trigram that starts at each byte."""
    codes = text.astype(np.int64)
    return ((codes[:-2] * 131 + codes[1:-1]) * 131 + codes[2:]) % _N_BUCKETS


def _shares(buckets: np.ndarray) -> np.ndarray:
    return np.bincount(buckets, minlength=_N_BUCKETS) / max(1, len(buckets))

"""Refusing pairs that are clearly not translations.

Each source sentence is compared with its own target and with the targets around it, by
length and by a small lexicon. A translation nearly always fits its own target best. In
a shuffled text all fit equally well, and in a shifted one a neighbour fits best.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skfort._utils import InputError, PythonOnly

_REACH = 3
_SHIFTS = np.arange(-_REACH, _REACH + 1)
# How often a sentence fits its own target best: by chance, and in a loose translation.
_CHANCE, _LOOSE = 1 / len(_SHIFTS), 0.4
_EVIDENCE = 20  # A log-likelihood ratio.
# A shorter stretch does little harm, and real Bibles number some chapters differently.
_SHARE, _ENOUGH_PAIRS = 0.05, 1000
_LEXICON_PAIRS, _LEXICON_WORDS = 5000, 1000


class Profile(NamedTuple):
    """One side of the pairs: each sentence's words, and its number of characters."""

    words: csr_array
    lengths: np.ndarray


def check_translations(source: Profile, target: Profile) -> None:
    """Raise an error at the first and worst stretch of pairs that do not match."""
    n_pairs = len(source.lengths)
    if n_pairs < _EVIDENCE:
        return
    others = (np.arange(n_pairs)[:, None] + _SHIFTS) % n_pairs
    one, other = np.log1p(source.lengths), np.log1p(target.lengths)
    filled = (source.lengths > 0) & (target.lengths > 0)
    if not filled.any():
        return
    ratios = other[others] - one[:, None] - np.median((other - one)[filled])
    fits = _shared_words(source.words, target.words, others) - abs(ratios)
    # Lengths say nothing in a word list, or among sentences that are sorted by length.
    is_telling = (
        filled
        & (np.diff(source.words.indptr) + np.diff(target.words.indptr) >= 6)
        & (other[others].std(axis=1) > 0.2)
    )
    is_best = (fits == fits.max(axis=1, keepdims=True)) & is_telling[:, None]
    is_own = is_best[:, _REACH]
    by_chance = is_telling * np.where(
        is_own, np.log(_CHANCE / _LOOSE), np.log((1 - _CHANCE) / (1 - _LOOSE))
    )
    by_shift = [
        np.log(_LOOSE / _CHANCE) * (1.0 * c - is_own) - 0.1 * is_telling
        for c in is_best.T
    ]
    for evidence in (*by_shift, by_chance):
        stretch = _heaviest_stretch(evidence)
        is_long = stretch.stop - stretch.start >= min(_SHARE * n_pairs, _ENOUGH_PAIRS)
        if is_long and evidence[stretch].sum() > _EVIDENCE:
            shares = is_best[stretch].sum(axis=0) / is_telling[stretch].sum()
            raise _mismatch(stretch, shares, n_pairs)


def _heaviest_stretch(values: np.ndarray) -> slice:
    sums = np.append(0, values.cumsum())
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return slice(stop - int(np.argmin(sums[stop::-1])), stop)


def _shared_words(
    source: csr_array, target: csr_array, others: np.ndarray
) -> np.ndarray:
    """Return how many words of each source have their translation in other targets."""
    shared = np.zeros(others.shape, np.float32)
    # The lexicon is from other pairs, as it would fit even wrong ones of its own.
    halves = np.arange(len(others)) // 20 % 2
    for half in (0, 1):
        learned, rows = np.flatnonzero(halves != half), np.flatnonzero(halves == half)
        learned = learned[:: len(learned) // _LEXICON_PAIRS + 1]
        if len(learned) and len(rows):
            words, translations = _lexicon(source[learned], target[learned])
            expected, found = source[rows][:, words], target[:, translations]
            sizes = np.sqrt(1 + found.sum(axis=1))
            for column, near in enumerate(others[rows].T):
                shared[rows, column] = (expected * found[near]).sum(axis=1) / sizes[
                    near
                ]
    return shared


def _lexicon(source: csr_array, target: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the frequent words that correlate with each other more than with any."""
    n_pairs = source.shape[0]
    counts = [side.sum(axis=0) for side in (source, target)]
    rows, columns = (np.argsort(-c, kind="stable")[:_LEXICON_WORDS] for c in counts)
    together = (source[:, rows].T @ target[:, columns]).toarray()
    one, other = counts[0][rows, None] / n_pairs, counts[1][columns] / n_pairs
    variances = one * (1 - one) * other * (1 - other) * n_pairs
    z = (together - n_pairs * one * other) / np.sqrt(variances + 1e-9) * (together >= 3)
    best, own = z.argmax(axis=1), np.arange(len(rows))
    kept = (z.argmax(axis=0)[best] == own) & (z[own, best] > 4)
    return rows[kept], columns[best[kept]]


def _mismatch(stretch: slice, shares: np.ndarray, n_pairs: int) -> InputError:
    shift = int(_SHIFTS[shares.argmax()])
    if shares.max() > _LOOSE:
        lines = "1 line" if abs(shift) == 1 else f"{abs(shift)} lines"
        cause = (
            f"they are shifted by {lines}, as each source fits the target that is "
            f"{lines} {'later' if shift > 0 else 'earlier'}. Look for a line that one "
            "side has lost or gained where that starts."
        )
    else:
        cause = (
            "a source fits its own target no better than those around it. Check that "
            "both sides are the same text, in the same order, and that neither has "
            "lost or gained lines where that starts."
        )
    return InputError(
        f"From about pair {stretch.start + 1:,} to {stretch.stop:,} of {n_pairs:,} "
        f"(counted from 1, like lines), the two sides are not translations: {cause}",
        PythonOnly(" If they are right, use WordAligner(check_translations=False)."),
    )

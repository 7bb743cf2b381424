"""Sums over the projective, single-rooted dependency trees of a string.

A tree's score is ``root[t]`` for the tag of its root, plus for each arc from a head
``h`` to a dependent ``d``::

    arcs[side, later, tag(h), tag(d)] + distance[|h - d|]

`side` is 0 if ``d`` is left of ``h``, and `later` is 0 for the head's nearest
dependent on that side. This is all of the model with valence: its decisions to stop
follow from which arcs there are, so their scores fold into these.

A head's two sides are independent, which gives Eisner's cubic chart. With ``s`` the
step (+1 or -1) from ``h`` towards ``d`` or ``e``, and ``w`` an arc's exponentiated
score::

    half[h, h] = 1
    link[h, d] = sum over k = h .. d-s of  half[h, k] half[d, k+s] w(h, d, k != h)
    half[h, e] = sum over d = h+s .. e of  link[h, d] half[d, e]
    Z          = sum over h of             root(h) half[h, 0] half[h, n-1]

``half[h, e]`` is ``h`` with all its descendants on one side, the last being ``e``.
``link[h, d]`` is the arc with everything under it. The outside pass is the chain rule
applied to these lines, and an arc's expected count is ``w dZ/dw / Z``.

Sums are taken on weights, not logarithms, for many equally long strings at once, so
that the innermost loop is vector arithmetic. Every word has one incoming arc, so a
factor on all arcs into a word multiplies ``Z`` by that factor and changes no
probability: such factors keep the sums in range.

Brackets remove terms from the sums. Say that words ``i`` and ``j`` *reach* ``e`` if
every bracket that holds both also holds ``e``. Each level adds to the one before:

1. *sprawl*, one arc enters the bracket. The term ``k`` of ``link[h, d]`` makes that
   arc the lowest over the gap between ``k`` and ``k+s``, so they must reach both ends.
2. *loose*, only the bracket's head has dependents outside: in ``half[h, e]``, ``h``
   and ``d`` must reach ``e``.
3. *strict*, no word has: in ``link[h, d]``, ``h`` by itself must reach ``d``.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel

FREE, SPRAWL, LOOSE, STRICT = range(4)

Arrays = tuple[np.ndarray, ...]

_LANES = 32
_SMALLEST_LOG_SUM = -500.0
_MAX_RESCALINGS = 20


class TreeScores(NamedTuple):
    """The scores of a tree's parts, or their counts."""

    arcs: np.ndarray  # (side, later, head's tag, dependent's tag)
    root: np.ndarray  # (tag,)


class Brackets(NamedTuple):
    """The constraints on one string.

    Words ``i`` and ``j`` reach from ``reach[i, j, 0]`` to ``reach[i, j, 1]``.
    """

    level: int
    reach: np.ndarray

    @classmethod
    def from_spans(
        cls, spans: Iterable[tuple[int, int]], length: int, level: int
    ) -> "Brackets":
        """Tabulate spans, each a start and an exclusive stop."""
        reach = np.full((length, length, 2), (0, length - 1), np.int16)
        for start, stop in spans:
            inside = reach[start:stop, start:stop]
            inside.clip(start, stop - 1, out=inside)
        return cls(level, reach)


NO_BRACKETS = Brackets.from_spans([], 0, FREE)


class TreeSums:
    """Inside and outside passes under one set of scores.

    Parameters
    ----------
    scores : TreeScores
    distance : ndarray of shape (longest string,)
        The score of an arc of each length.

    Attributes
    ----------
    counts : TreeScores
        What `count` has gathered so far.

    Examples
    --------
    Three words have seven trees.

    >>> sums = TreeSums(TreeScores(np.zeros((2, 2, 1, 1)), np.zeros(1)), np.zeros(3))
    >>> np.exp(sums.log_sums(np.zeros((1, 3), np.int16))).round(6)
    array([7.])
    """

    def __init__(self, scores: TreeScores, distance: np.ndarray) -> None:
        self._shift = np.maximum(scores.arcs.max(axis=(0, 1, 2)), scores.root)
        self._weights = (
            np.exp(scores.arcs - self._shift),
            np.exp(scores.root - self._shift),
            np.exp(distance),
        )
        self.counts = TreeScores(*map(np.zeros_like, scores))

    def log_sums(
        self, strings: np.ndarray, brackets: Brackets = NO_BRACKETS
    ) -> np.ndarray:
        """Return log Z for each row of `strings`, an int16 matrix of tags."""
        log_sums = np.empty(len(strings))
        scale = np.zeros(len(strings))
        todo = np.arange(len(strings))
        for _ in range(_MAX_RESCALINGS):
            found = self._sweep(strings[todo], scale[todo], np.empty(0), brackets)
            with np.errstate(divide="ignore"):
                log_sums[todo] = np.log(found)
            todo = todo[log_sums[todo] < _SMALLEST_LOG_SUM]
            if not len(todo):
                break
            scale[todo] += _SMALLEST_LOG_SUM
        return log_sums + scale + self._shift[strings].sum(axis=1)

    def count(
        self,
        strings: np.ndarray,
        log_sums: np.ndarray,
        weights: np.ndarray,
        brackets: Brackets = NO_BRACKETS,
    ) -> None:
        """Add each string's expected counts, times its weight, to `counts`."""
        scale = log_sums - self._shift[strings].sum(axis=1)
        self._sweep(strings, scale, weights, brackets)

    def _sweep(
        self,
        strings: np.ndarray,
        scale: np.ndarray,
        seeds: np.ndarray,
        brackets: Brackets,
    ) -> np.ndarray:
        """Return ``Z / exp(scale)``, and count if there are `seeds`."""
        factors = np.exp(-scale / strings.shape[1])
        return _sweep(strings, factors, seeds, *self._weights, *brackets, *self.counts)


@kernel
def reaches(reach: np.ndarray, i: int, j: int, e: int) -> bool:
    """Tell whether every bracket that holds `i` and `j` holds `e`."""
    return reach[i, j, 0] <= e <= reach[i, j, 1]


@kernel
def may_link(level: int, reach: np.ndarray, h: int, d: int, k: int, s: int) -> bool:
    """Tell whether the brackets keep the term `k` of ``link[h, d]``."""
    if level == STRICT and not reaches(reach, h, h, d):
        return False
    return reaches(reach, k, k + s, h) and reaches(reach, k, k + s, d)


@allocating_kernel
def _sweep(
    strings: np.ndarray,
    factors: np.ndarray,
    seeds: np.ndarray,
    arcs: np.ndarray,
    root: np.ndarray,
    distance: np.ndarray,
    level: int,
    reach: np.ndarray,
    arc_counts: np.ndarray,
    root_counts: np.ndarray,
) -> np.ndarray:
    n_strings, n = strings.shape
    sums = np.empty(n_strings)
    shape = (n, n, min(_LANES, n_strings))
    half, link = np.empty(shape), np.empty(shape)
    nearest, later = np.empty(shape), np.empty(shape)
    d_half, d_link = np.empty(shape), np.empty(shape)
    chart = (nearest, later, half, link)
    for start in range(0, n_strings, _LANES):
        tags = strings[start : start + _LANES]
        lanes = len(tags)
        _weigh_arcs(tags, factors[start:], arcs, distance, nearest, later)
        _inside(lanes, chart, level, reach)
        for b in range(lanes):
            total = 0.0
            for h in range(n):
                total += root[tags[b, h]] * half[h, 0, b] * half[h, n - 1, b]
            sums[start + b] = total * factors[start + b]
        if not len(seeds):
            continue
        d_half.fill(0.0)
        d_link.fill(0.0)
        for b in range(lanes):
            seed = seeds[start + b] * factors[start + b] / sums[start + b]
            for h in range(n):
                top = seed * root[tags[b, h]]
                d_half[h, 0, b] += top * half[h, n - 1, b]
                d_half[h, n - 1, b] += top * half[h, 0, b]
                root_counts[tags[b, h]] += top * half[h, 0, b] * half[h, n - 1, b]
        _outside(lanes, chart, (d_half, d_link), level, reach)
        _count_arcs(tags, chart, d_link, level, reach, arc_counts)
    return sums


@kernel
def _weigh_arcs(
    tags: np.ndarray,
    factors: np.ndarray,
    arcs: np.ndarray,
    distance: np.ndarray,
    nearest: np.ndarray,
    later: np.ndarray,
) -> None:
    lanes, n = tags.shape
    for h in range(n):
        for d in range(n):
            if d == h:
                continue
            side, by_distance = int(d > h), distance[abs(d - h)]
            for b in range(lanes):
                # Unsigned indices spare numba its test for negative ones.
                head, dependent = np.uint16(tags[b, h]), np.uint16(tags[b, d])
                factor = factors[b] * by_distance
                nearest[h, d, b] = factor * arcs[side, 0, head, dependent]
                later[h, d, b] = factor * arcs[side, 1, head, dependent]


@kernel
def _inside(lanes: int, chart: Arrays, level: int, reach: np.ndarray) -> None:
    nearest, later, half, link = chart
    n = len(half)
    for h in range(n):
        for b in range(lanes):
            half[h, h, b] = 1.0
    for width in range(1, n):
        for item in range(2 * (n - width)):
            h, e, s = item_ends(item, width)
            for b in range(lanes):
                link[h, e, b] = half[h, e, b] = 0.0
            for k in range(h, e, s):
                if level == FREE or may_link(level, reach, h, e, k, s):
                    arc = nearest if k == h else later
                    for b in range(lanes):
                        link[h, e, b] += (
                            arc[h, e, b] * half[h, k, b] * half[e, k + s, b]
                        )
            for d in range(h + s, e + s, s):
                if level < LOOSE or reaches(reach, h, d, e):
                    for b in range(lanes):
                        half[h, e, b] += link[h, d, b] * half[d, e, b]


@kernel
def _outside(
    lanes: int, chart: Arrays, slopes: Arrays, level: int, reach: np.ndarray
) -> None:
    (nearest, later, half, link), (d_half, d_link) = chart, slopes
    n = len(half)
    for width in range(n - 1, 0, -1):
        for item in range(2 * (n - width)):
            h, e, s = item_ends(item, width)
            for d in range(h + s, e + s, s):
                if level < LOOSE or reaches(reach, h, d, e):
                    for b in range(lanes):
                        d_link[h, d, b] += d_half[h, e, b] * half[d, e, b]
                    for b in range(lanes):
                        d_half[d, e, b] += d_half[h, e, b] * link[h, d, b]
            for k in range(h, e, s):
                if level == FREE or may_link(level, reach, h, e, k, s):
                    arc = nearest if k == h else later
                    for b in range(lanes):
                        through = d_link[h, e, b] * arc[h, e, b]
                        d_half[h, k, b] += through * half[e, k + s, b]
                    for b in range(lanes):
                        through = d_link[h, e, b] * arc[h, e, b]
                        d_half[e, k + s, b] += through * half[h, k, b]


@kernel
def _count_arcs(
    tags: np.ndarray,
    chart: Arrays,
    d_link: np.ndarray,
    level: int,
    reach: np.ndarray,
    counts: np.ndarray,
) -> None:
    nearest, _, half, link = chart
    lanes, n = tags.shape
    for width in range(1, n):
        for item in range(2 * (n - width)):
            h, d, s = item_ends(item, width)
            side = int(d > h)
            may = level == FREE or may_link(level, reach, h, d, h, s)
            for b in range(lanes):
                head, dependent = np.uint16(tags[b, h]), np.uint16(tags[b, d])
                first = may * nearest[h, d, b] * half[d, h + s, b]
                rest = link[h, d, b] - first
                counts[side, 0, head, dependent] += d_link[h, d, b] * first
                counts[side, 1, head, dependent] += d_link[h, d, b] * rest


@kernel
def item_ends(item: int, width: int) -> tuple[int, int, int]:
    """Return the head, far end and step of an item: each span has two."""
    left = item >> 1
    return (left, left + width, 1) if item & 1 else (left + width, left, -1)

"""Sums over the projective, single-rooted dependency trees of a string.

A tree's score is ``root[t]`` for the tag of its root, plus for each arc from a head
``h`` to a dependent ``d``::

    arcs[side, later, tag(h), tag(d)] + distance[|h - d|]

`side` is 0 if ``d`` is left of ``h``, and `later` is 0 for the head's nearest
dependent on that side. These scores can express the whole dependency model with
valence, because its decisions to stop follow from which arcs a tree has.

A head's two sides are independent, which gives Eisner's cubic chart. Let ``s`` be the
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
that the innermost loop is vector arithmetic. Every word has one incoming arc. A factor
on all arcs into a word therefore multiplies ``Z`` by that factor and changes no
probability. Such factors keep the sums from overflowing and underflowing.

Brackets remove terms from the sums. The *bounds* of words ``i`` and ``j`` are the words
that lie in every bracket which holds both. Each level adds a rule to the one before:

1. *sprawl*: only one arc enters a bracket. In the term ``k`` of ``link[h, d]``, the arc
   is the lowest over the gap between ``k`` and ``k+s``. So the bounds of those two
   words must enclose ``h`` and ``d``.
2. *loose*: only a bracket's head has dependents outside it. In ``half[h, e]``, the
   bounds of ``h`` and ``d`` must enclose ``e``.
3. *strict*: no word has dependents outside its bracket. In ``link[h, d]``, the bounds
   of ``h`` alone must enclose ``d``.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel

FREE, SPRAWL, LOOSE, STRICT = range(4)

Arrays = tuple[np.ndarray, ...]

_LANES = 32  # The strings that are summed side by side.
# A sum below this may have underflowed, so it is taken again at a larger scale.
_SMALLEST_LOG_SUM = -500.0
_MAX_RESCALINGS = 20


class TreeScores(NamedTuple):
    """The scores of a tree's parts, or their counts."""

    arcs: np.ndarray  # (side, later, head's tag, dependent's tag)
    root: np.ndarray  # (tag,)


class Brackets(NamedTuple):
    """The constraints on one string.

    ``bounds[i, j]`` is the first and the last word that lie in every bracket which
    holds both ``i`` and ``j``.
    """

    level: int
    bounds: np.ndarray

    @classmethod
    def from_spans(
        cls, spans: Iterable[tuple[int, int]], length: int, level: int
    ) -> "Brackets":
        """Find the bounds that spans set. Each is a start and an exclusive stop."""
        bounds = np.full((length, length, 2), (0, length - 1), np.int16)
        for start, stop in spans:
            inside = bounds[start:stop, start:stop]
            inside.clip(start, stop - 1, out=inside)
        return cls(level, bounds)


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
        The expected counts that `count` has added up so far.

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
            found = self._run(strings[todo], scale[todo], np.empty(0), brackets)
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
        self._run(strings, scale, weights, brackets)

    def _run(
        self,
        strings: np.ndarray,
        scale: np.ndarray,
        weights: np.ndarray,
        brackets: Brackets,
    ) -> np.ndarray:
        """Return ``Z / exp(scale)``. Given `weights`, also add the expected counts."""
        factors = np.exp(-scale / strings.shape[1])
        model, counts = self._weights, self.counts
        return _inside_outside(strings, factors, weights, model, *brackets, *counts)


@kernel
def encloses(bounds: np.ndarray, i: int, j: int, e: int) -> bool:
    """Tell whether every bracket that holds `i` and `j` holds `e`."""
    return bounds[i, j, 0] <= e <= bounds[i, j, 1]


@kernel
def may_link(level: int, bounds: np.ndarray, h: int, d: int, k: int, s: int) -> bool:
    """Tell whether the brackets allow the term `k` of ``link[h, d]``."""
    if level == STRICT and not encloses(bounds, h, h, d):
        return False
    return encloses(bounds, k, k + s, h) and encloses(bounds, k, k + s, d)


@allocating_kernel
def _inside_outside(
    strings: np.ndarray,
    factors: np.ndarray,
    weights: np.ndarray,
    model: Arrays,
    level: int,
    bounds: np.ndarray,
    arc_counts: np.ndarray,
    root_counts: np.ndarray,
) -> np.ndarray:
    """Run the inside pass and, if there are `weights`, the outside pass."""
    arcs, root, distance = model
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
        _weigh_arcs(tags, factors[start:], arcs, distance, chart)
        _inside(lanes, chart, level, bounds)
        for b in range(lanes):
            total = 0.0
            for h in range(n):
                total += root[tags[b, h]] * half[h, 0, b] * half[h, n - 1, b]
            sums[start + b] = total * factors[start + b]
        if not len(weights):
            continue
        d_half.fill(0.0)
        d_link.fill(0.0)
        for b in range(lanes):
            d_sum = weights[start + b] * factors[start + b] / sums[start + b]
            for h in range(n):
                top = d_sum * root[tags[b, h]]
                d_half[h, 0, b] += top * half[h, n - 1, b]
                d_half[h, n - 1, b] += top * half[h, 0, b]
                root_counts[tags[b, h]] += top * half[h, 0, b] * half[h, n - 1, b]
        _outside(lanes, chart, (d_half, d_link), level, bounds)
        _count_arcs(tags, chart, d_link, level, bounds, arc_counts)
    return sums


@kernel
def _weigh_arcs(
    tags: np.ndarray,
    factors: np.ndarray,
    arcs: np.ndarray,
    distance: np.ndarray,
    chart: Arrays,
) -> None:
    """Fill in each arc's weight, as the head's nearest dependent and as a later one."""
    nearest, later, _, _ = chart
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
def _inside(lanes: int, chart: Arrays, level: int, bounds: np.ndarray) -> None:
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
                if level == FREE or may_link(level, bounds, h, e, k, s):
                    arc = nearest if k == h else later
                    for b in range(lanes):
                        link[h, e, b] += (
                            arc[h, e, b] * half[h, k, b] * half[e, k + s, b]
                        )
            for d in range(h + s, e + s, s):
                if level < LOOSE or encloses(bounds, h, d, e):
                    for b in range(lanes):
                        half[h, e, b] += link[h, d, b] * half[d, e, b]


@kernel
def _outside(
    lanes: int, chart: Arrays, derivatives: Arrays, level: int, bounds: np.ndarray
) -> None:
    (nearest, later, half, link), (d_half, d_link) = chart, derivatives
    n = len(half)
    for width in range(n - 1, 0, -1):
        for item in range(2 * (n - width)):
            h, e, s = item_ends(item, width)
            for d in range(h + s, e + s, s):
                if level < LOOSE or encloses(bounds, h, d, e):
                    for b in range(lanes):
                        d_link[h, d, b] += d_half[h, e, b] * half[d, e, b]
                    for b in range(lanes):
                        d_half[d, e, b] += d_half[h, e, b] * link[h, d, b]
            for k in range(h, e, s):
                if level == FREE or may_link(level, bounds, h, e, k, s):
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
    bounds: np.ndarray,
    counts: np.ndarray,
) -> None:
    nearest, _, half, link = chart
    lanes, n = tags.shape
    for width in range(1, n):
        for item in range(2 * (n - width)):
            h, d, s = item_ends(item, width)
            side = int(d > h)
            allowed = level == FREE or may_link(level, bounds, h, d, h, s)
            for b in range(lanes):
                head, dependent = np.uint16(tags[b, h]), np.uint16(tags[b, d])
                first = allowed * nearest[h, d, b] * half[d, h + s, b]
                rest = link[h, d, b] - first
                counts[side, 0, head, dependent] += d_link[h, d, b] * first
                counts[side, 1, head, dependent] += d_link[h, d, b] * rest


@kernel
def item_ends(item: int, width: int) -> tuple[int, int, int]:
    """Return a chart item's head, far end and step. A span has two items."""
    left = item >> 1
    return (left, left + width, 1) if item & 1 else (left + width, left, -1)

"""Sums over the taggings of every string in a word lattice.

A tagged string scores the product of one emission weight a token and one transition
weight a tag trigram, with two boundary tags at either end::

    Z(x) = sum_y prod_i transitions[y[i-2], y[i-1], y[i]] * emissions[x[i], y[i]]

A lattice is an acyclic graph whose paths spell strings. Each node reads one word,
and all arcs into a node leave nodes that read the same word. A node therefore knows
its last two words, and holds one forward sum for each pair of their tags::

    forward[node][b, c] = emissions[word, c]
        * sum_{source -> node} sum_a forward[source][a, b] * transitions[a, b, c]

Only the tags that the lexicon allows are visited. A bigram model has a first axis
of length one in `transitions` and in every block. Each block has a logarithmic scale
of its own, so no length of sentence overflows. A word that may take many tags, as an
unlisted one may, is instead summed over all tags at once, in whole vectors.

The backward pass is the reverse-mode derivative of these sums. It gives the expected
count of each emission and transition, which is the gradient of ``log Z`` with respect
to their logarithms.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import (
    LANES,
    aligned_zeros,
    full_like,
    load,
    padded,
    store,
    total,
)
from skfort.corpus import batches, select_rows

# A block is rescaled only when its sum leaves this range, which saves most logarithms.
_SMALL, _LARGE = 1e-40, 1e40
# Indices are unsigned in the kernels: numba tests each signed one for wrapping round.
ZERO, ONE = np.uint64(0), np.uint64(1)
# A vector is quicker than this many single tags.
_TAGS_A_VECTOR = 2
# Tag trigrams in one call to a kernel, after which Python can answer Ctrl-C.
_CALL_TRIGRAMS = 1 << 27


class Lexicon(NamedTuple):
    """The tags that each word may take.

    Word ``w`` owns the *entries* ``starts[w]:starts[w + 1]``, and has at least one.
    """

    starts: np.ndarray
    tags: np.ndarray
    n_tags: int

    @classmethod
    def from_mask(cls, allowed: np.ndarray) -> "Lexicon":
        """Compress a boolean matrix of shape (n_words, n_tags)."""
        sizes = allowed.sum(axis=1)
        if not sizes.all():  # The kernels read a first tag of every word.
            raise ValueError(
                "A word can take no tag, as the tagger's weights for it are 0 or not "
                "finite. Fit it again."
            )
        starts = np.append(0, np.cumsum(sizes))
        return cls(starts, np.nonzero(allowed)[1], allowed.shape[1])

    @property
    def words(self) -> np.ndarray:
        """The word of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def take(self, words: np.ndarray) -> tuple["Lexicon", np.ndarray]:
        """Return the lexicon of the chosen words, and which entries it has."""
        entries, starts = select_rows(self.starts, words)
        return Lexicon(starts, self.tags[entries], self.n_tags), entries

    def to_matrix(self, values: np.ndarray) -> np.ndarray:
        """Spread one value an entry over a matrix of shape (n_words, n_tags)."""
        matrix = np.zeros((len(self.starts) - 1, self.n_tags), values.dtype)
        matrix[self.words, self.tags] = values
        return matrix


class Lattice(NamedTuple):
    """The lattices of several sentences, with nodes in topological order.

    The first node of each lattice is its start. Words are numbered from one, and
    zero is the boundary.
    """

    node_starts: np.ndarray  # Lattice i owns nodes node_starts[i]:node_starts[i + 1].
    words: np.ndarray  # The word that each node reads.
    arc_starts: np.ndarray  # Arcs arc_starts[n]:arc_starts[n + 1] lead into node n.
    sources: np.ndarray  # The node that each arc comes from.
    weights: np.ndarray  # How often the log sum at each node counts: mostly never.


class Expectations(NamedTuple):
    """A weighted total of log sums, and the expected counts under those sums."""

    log_sum: float
    emissions: np.ndarray
    transitions: np.ndarray


class Model(NamedTuple):
    """A lexicon and its weights as the kernels read them, with the boundary word.

    The last axis of `transitions` is padded to whole vectors.
    """

    starts: np.ndarray
    tags: np.ndarray
    emissions: np.ndarray
    transitions: np.ndarray

    @classmethod
    def of(
        cls, lexicon: Lexicon, emissions: np.ndarray, transitions: np.ndarray
    ) -> "Model":
        """Put the boundary before the lexicon's first word."""
        size = transitions.shape[2]
        wide = _aligned((*transitions.shape[:2], padded(size)))
        wide[:, :, :size], wide[:, :, size:] = transitions, 1
        return cls(
            np.append(0, lexicon.starts + 1).astype(np.uint64),
            np.append(lexicon.n_tags, lexicon.tags).astype(np.uint64),
            np.append(1.0, emissions),
            wide,
        )


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    return aligned_zeros(shape[0] * shape[1], shape[2], np.float64).reshape(shape)


class Layout(NamedTuple):
    """Where each node's block lies, in one buffer that the lattices use in turn."""

    cells: np.ndarray  # The block's first cell.
    befores: np.ndarray  # The first entry of the word before.
    heights: np.ndarray  # Rows: the number of entries of the word before, or one.
    lanes: np.ndarray  # Those that hold the word's tags, or 0 if vectors do not pay.
    size: int  # The cells of the largest lattice.
    trigrams: np.ndarray  # How many are visited before each lattice, and in all.

    @classmethod
    def of(cls, lattice: Lattice, model: Model) -> "Layout":
        """Lay out the blocks of a batch."""
        cells, befores, heights, lanes = np.empty((4, len(lattice.words)), np.uint64)
        trigrams = np.zeros(len(lattice.node_starts), np.int64)
        size = _lay_out(lattice, model, cells, befores, heights, lanes, trigrams)
        return cls(cells, befores, heights, lanes, size, trigrams)

    def calls(self, lattice: Lattice) -> Iterator[Lattice]:
        """Cut the batch into parts that a kernel is soon done with."""
        for part in batches(self.trigrams, _CALL_TRIGRAMS):
            node_starts = lattice.node_starts[part.start : part.stop + 1]
            yield lattice._replace(node_starts=node_starts)


def expectations(
    lattices: Iterable[Lattice],
    lexicon: Lexicon,
    emissions: np.ndarray,
    transitions: np.ndarray,
) -> Expectations:
    """Run forward-backward over batches of lattices.

    Parameters
    ----------
    lattices : iterable of Lattice
    lexicon : Lexicon
    emissions : ndarray of shape (n_entries,)
        Positive weights, not their logarithms.
    transitions : ndarray of shape (n_tags + 1 or 1, n_tags + 1, n_tags + 1)
        Positive weights. The last tag is the boundary.
    """
    model = Model.of(lexicon, emissions, transitions)
    emitted, slopes = np.zeros_like(model.emissions), _aligned(model.transitions.shape)
    log_sum, spread = 0.0, np.zeros((1, slopes.shape[2]))
    for lattice in lattices:
        layout = Layout.of(lattice, model)
        forward, backward = np.empty((2, layout.size))
        scales = np.zeros(len(lattice.words))
        for part in layout.calls(lattice):
            log_sum += _forward_backward(
                part, model, layout, scales, forward, backward, spread, emitted, slopes
            )
    counts = slopes[:, :, : transitions.shape[2]] * transitions
    return Expectations(log_sum, emitted[1:], counts)


@kernel
def _lay_out(
    lattice: Lattice,
    model: Model,
    cells: np.ndarray,
    befores: np.ndarray,
    heights: np.ndarray,
    lanes: np.ndarray,
    trigrams: np.ndarray,
) -> int:
    node_starts, words, arc_starts, sources, _ = lattice
    starts, trigram = model.starts, len(model.transitions) > 1
    size = ZERO
    for index in range(len(node_starts) - 1):
        first = node_starts[index]
        cells[first], befores[first], heights[first] = ZERO, ZERO, ONE
        used, trigrams[index + 1] = ONE, trigrams[index]
        for node in range(first + ONE, node_starts[index + 1]):
            source = sources[arc_starts[node]]
            word, before = words[node], words[source]
            cells[node], befores[node] = used, starts[before]
            heights[node] = starts[before + ONE] - starts[before] if trigram else ONE
            width = starts[word + ONE] - starts[word]
            used += heights[node] * width
            n_pairs = heights[source] * (starts[before + ONE] - starts[before])
            trigrams[index + 1] += np.int64(n_pairs * width)
            n_vectors = np.int64(model.tags[starts[word + ONE] - ONE]) // LANES + 1
            pays = heights[source] > 1 and width > _TAGS_A_VECTOR * n_vectors
            lanes[node] = LANES * n_vectors * pays
        size = max(size, used)
    return int(size)


@kernel
def _forward_backward(
    lattice: Lattice,
    model: Model,
    layout: Layout,
    scales: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    spread: np.ndarray,
    emitted: np.ndarray,
    slopes: np.ndarray,
) -> float:
    node_starts, words, arc_starts, sources, weights = lattice
    starts, tags, emissions, transitions = model
    cells, befores, heights, lanes, _, _ = layout
    trigram = ONE if len(transitions) > 1 else ZERO
    log_sum = 0.0
    for index in range(len(node_starts) - 1):
        first, stop = node_starts[index], node_starts[index + 1]
        forward[0], backward[0] = 1.0, 0.0

        for node in range(first + ONE, stop):
            entry = starts[words[node]]
            width = starts[words[node] + ONE] - entry
            block = range(cells[node], cells[node] + heights[node] * width)
            arcs = range(arc_starts[node], arc_starts[node + ONE])
            for cell in block:
                forward[cell] = backward[cell] = 0.0
            scale, summed = -np.inf, 0.0
            for arc in arcs:
                scale = max(scale, scales[sources[arc]])
            for arc in arcs:
                source = sources[arc]
                gap = scales[source] - scale
                factor = np.exp(gap) if gap else 1.0
                n_b = starts[words[source] + ONE] - befores[node]
                if lanes[node]:
                    way = (source, node, n_b, entry, width, factor)
                    summed += _forward_wide(way, model, layout, forward, spread)
                    continue
                for b in range(n_b):
                    row = cells[node] + b * trigram * width
                    tag_b = tags[befores[node] + b]
                    for a in range(heights[source]):
                        tag_a = tags[befores[source] + a] * trigram
                        mass = factor * forward[cells[source] + a * n_b + b]
                        for c in range(width):
                            step = transitions[tag_a, tag_b, tags[entry + c]]
                            onward = mass * step * emissions[entry + c]
                            forward[row + c] += onward
                            summed += onward
            if not _SMALL < summed < _LARGE:
                for cell in block:
                    forward[cell] /= summed
                scale, summed = scale + np.log(summed), 1.0
            scales[node] = scale
            if weights[node]:
                log_sum += weights[node] * (scale + np.log(summed))
                for cell in block:
                    backward[cell] = weights[node] / summed

        for back in range(ONE, stop - first):
            node = stop - back
            entry = starts[words[node]]
            width = starts[words[node] + ONE] - entry
            for b in range(heights[node]):
                row = cells[node] + b * width
                for c in range(width):
                    emitted[entry + c] += forward[row + c] * backward[row + c]
                    backward[row + c] *= emissions[entry + c]
            for arc in range(arc_starts[node], arc_starts[node + ONE]):
                source = sources[arc]
                gap = scales[source] - scales[node]
                factor = np.exp(gap) if gap else 1.0
                n_b = starts[words[source] + ONE] - befores[node]
                if lanes[node]:
                    way = (source, node, n_b, entry, width, factor)
                    _backward_wide(
                        way, model, layout, forward, backward, spread, slopes
                    )
                    continue
                for b in range(n_b):
                    row = cells[node] + b * trigram * width
                    tag_b = tags[befores[node] + b]
                    for a in range(heights[source]):
                        tag_a = tags[befores[source] + a] * trigram
                        cell = cells[source] + a * n_b + b
                        mass, onward = factor * forward[cell], 0.0
                        for c in range(width):
                            tag_c, later = tags[entry + c], backward[row + c]
                            slopes[tag_a, tag_b, tag_c] += mass * later
                            onward += transitions[tag_a, tag_b, tag_c] * later
                        backward[cell] += factor * onward
    return log_sum


@kernel
def _forward_wide(
    way: tuple[Any, ...],
    model: Model,
    layout: Layout,
    forward: np.ndarray,
    spread: np.ndarray,
) -> float:
    """Add an arc's part of a node's forward sums by vectors, and return its total."""
    source, node, n_b, entry, width, factor = way
    tags, cells, befores = model.tags, layout.cells, layout.befores
    summed = 0.0
    for b in range(n_b):
        for lane in range(0, np.int64(layout.lanes[node]), LANES):
            sums = full_like(spread, 0.0)
            for a in range(layout.heights[source]):
                steps = model.transitions[tags[befores[source] + a]]
                mass = forward[cells[source] + a * n_b + b]
                sums += load(steps, tags[befores[node] + b], lane) * mass
            store(spread, 0, lane, sums * factor)
        for c in range(width):
            onward = spread[0, tags[entry + c]] * model.emissions[entry + c]
            forward[cells[node] + b * width + c] += onward
            summed += onward
    return summed


@kernel
def _backward_wide(
    way: tuple[Any, ...],
    model: Model,
    layout: Layout,
    forward: np.ndarray,
    backward: np.ndarray,
    spread: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Take the derivative of `_forward_wide`."""
    source, node, n_b, entry, width, factor = way
    tags, cells, befores = model.tags, layout.cells, layout.befores
    for lane in range(0, np.int64(layout.lanes[node]), LANES):
        store(spread, 0, lane, full_like(spread, 0.0))
    for b in range(n_b):
        tag_b = tags[befores[node] + b]
        for c in range(width):
            spread[0, tags[entry + c]] = factor * backward[cells[node] + b * width + c]
        for a in range(layout.heights[source]):
            tag_a, cell = tags[befores[source] + a], cells[source] + a * n_b + b
            sums = full_like(spread, 0.0)
            for lane in range(0, np.int64(layout.lanes[node]), LANES):
                later, slope = load(spread, 0, lane), load(slopes[tag_a], tag_b, lane)
                store(slopes[tag_a], tag_b, lane, slope + later * forward[cell])
                sums += later * load(model.transitions[tag_a], tag_b, lane)
            backward[cell] += total(sums)

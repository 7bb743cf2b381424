"""Sums over the taggings of every string in a word lattice.

The weight of a tagged string is a product, with one emission weight for each token and
one transition weight for each tag trigram. Two boundary tags stand at either end::

    Z(x) = sum_y prod_i transitions[y[i-2], y[i-1], y[i]] * emissions[x[i], y[i]]

A lattice is an acyclic graph whose paths spell strings. Each node reads one word,
and all arcs into a node leave nodes that read the same word. A node therefore knows
its last two words. It holds a *block* of forward sums, with one *cell* for each pair
of their tags::

    forward[node][b, c] = emissions[word, c]
        * sum_{source -> node} sum_a forward[source][a, b] * transitions[a, b, c]

Only the tags that the lexicon allows are visited. A bigram model has a first axis
of length one in `transitions` and in every block. Each block has a logarithmic scale
of its own, so long sentences do not overflow. A word that may take many tags, such as
an unlisted one, is *wide*: it is summed over all tags at once, with SIMD vectors.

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
# The kernels use unsigned indices, which numba need not test for being negative.
ZERO, ONE = np.uint64(0), np.uint64(1)
# One vector operation costs about as much as visiting this many tags one by one.
_TAGS_PER_VECTOR = 2
# A kernel returns after this many tag trigrams, so that Python can answer Ctrl-C.
_TRIGRAMS_PER_CALL = 1 << 27


class Lexicon(NamedTuple):
    """The tags that each word may take.

    An *entry* is a pair of a word and one of its tags. Word ``w`` has the entries
    ``starts[w]:starts[w + 1]``, and always at least one.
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
        """Return the lexicon of the chosen words, and the indices of its entries."""
        entries, starts = select_rows(self.starts, words)
        return Lexicon(starts, self.tags[entries], self.n_tags), entries

    def to_matrix(self, values: np.ndarray) -> np.ndarray:
        """Put the value of each entry into a matrix of shape (n_words, n_tags)."""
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
    weights: np.ndarray  # The factor on a node's log sum: 0 unless strings end there.


class Workspace(NamedTuple):
    """The arrays in which forward-backward works."""

    scales: np.ndarray  # The logarithm of each block's scale.
    forward: np.ndarray  # The forward sum of each cell.
    backward: np.ndarray  # The derivative of the log sum by that forward sum.
    dense: np.ndarray  # A single row with a value for every tag, for wide words.


class Expectations(NamedTuple):
    """A weighted total of log sums, and the expected counts under those sums."""

    log_sum: float
    emissions: np.ndarray
    transitions: np.ndarray


class KernelModel(NamedTuple):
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
    ) -> "KernelModel":
        """Add the boundary as word 0, and pad the transitions."""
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


class BlockLayout(NamedTuple):
    """Where each node's block lies, in one buffer that the lattices use in turn."""

    cells: np.ndarray  # The block's first cell.
    previous: np.ndarray  # The first entry of the previous word.
    heights: np.ndarray  # The block's rows: one for each entry of that word, or just 1.
    lanes: np.ndarray  # The vector lanes that cover a wide word's tags, and else 0.
    size: int  # The number of cells in the largest lattice.
    trigrams: np.ndarray  # The running total of trigrams, at each lattice's start.

    @classmethod
    def of(cls, lattice: Lattice, model: KernelModel) -> "BlockLayout":
        """Lay out the blocks of a batch."""
        cells, previous, heights, lanes = np.empty((4, len(lattice.words)), np.uint64)
        trigrams = np.zeros(len(lattice.node_starts), np.int64)
        layout = cls(cells, previous, heights, lanes, 0, trigrams)
        return layout._replace(size=_lay_out(lattice, model, layout))

    def calls(self, lattice: Lattice) -> Iterator[Lattice]:
        """Cut the batch into parts that each take one short call to a kernel."""
        for part in batches(self.trigrams, _TRIGRAMS_PER_CALL):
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
    model = KernelModel.of(lexicon, emissions, transitions)
    emitted = np.zeros_like(model.emissions)
    gradient = _aligned(model.transitions.shape)
    log_sum, dense = 0.0, np.zeros((1, gradient.shape[2]))
    for lattice in lattices:
        layout = BlockLayout.of(lattice, model)
        forward, backward = np.empty((2, layout.size))
        work = Workspace(np.zeros(len(lattice.words)), forward, backward, dense)
        for part in layout.calls(lattice):
            log_sum += _forward_backward(part, model, layout, work, emitted, gradient)
    counts = gradient[:, :, : transitions.shape[2]] * transitions
    return Expectations(log_sum, emitted[1:], counts)


@kernel
def _lay_out(lattice: Lattice, model: KernelModel, layout: BlockLayout) -> int:
    """Fill the arrays of `layout`, and return its size."""
    node_starts, words, arc_starts, sources, _ = lattice
    cells, previous, heights, lanes, _, trigrams = layout
    starts, trigram = model.starts, len(model.transitions) > 1
    size = ZERO
    for index in range(len(node_starts) - 1):
        first = node_starts[index]
        cells[first], previous[first], heights[first] = ZERO, ZERO, ONE
        used, trigrams[index + 1] = ONE, trigrams[index]
        for node in range(first + ONE, node_starts[index + 1]):
            source = sources[arc_starts[node]]
            word, before = words[node], words[source]
            cells[node], previous[node] = used, starts[before]
            heights[node] = starts[before + ONE] - starts[before] if trigram else ONE
            width = starts[word + ONE] - starts[word]
            used += heights[node] * width
            n_pairs = heights[source] * (starts[before + ONE] - starts[before])
            trigrams[index + 1] += np.int64(n_pairs * width)
            n_vectors = np.int64(model.tags[starts[word + ONE] - ONE]) // LANES + 1
            is_wide = heights[source] > 1 and width > _TAGS_PER_VECTOR * n_vectors
            lanes[node] = LANES * n_vectors * is_wide
        size = max(size, used)
    return int(size)


@kernel
def _forward_backward(
    lattice: Lattice,
    model: KernelModel,
    layout: BlockLayout,
    work: Workspace,
    emitted: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """Return the log sum, and add to the emission counts and transition gradient."""
    scales, forward, backward, _ = work
    node_starts, words, arc_starts, sources, weights = lattice
    starts, tags, emissions, transitions = model
    cells, previous, heights, lanes, _, _ = layout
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
                n_b = starts[words[source] + ONE] - previous[node]
                if lanes[node]:
                    edge = (source, node, n_b, entry, width, factor)
                    summed += _forward_wide(edge, model, layout, work)
                    continue
                for b in range(n_b):
                    row = cells[node] + b * trigram * width
                    tag_b = tags[previous[node] + b]
                    for a in range(heights[source]):
                        tag_a = tags[previous[source] + a] * trigram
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
                n_b = starts[words[source] + ONE] - previous[node]
                if lanes[node]:
                    edge = (source, node, n_b, entry, width, factor)
                    _backward_wide(edge, model, layout, work, gradient)
                    continue
                for b in range(n_b):
                    row = cells[node] + b * trigram * width
                    tag_b = tags[previous[node] + b]
                    for a in range(heights[source]):
                        tag_a = tags[previous[source] + a] * trigram
                        cell = cells[source] + a * n_b + b
                        mass, onward = factor * forward[cell], 0.0
                        for c in range(width):
                            tag_c, later = tags[entry + c], backward[row + c]
                            gradient[tag_a, tag_b, tag_c] += mass * later
                            onward += transitions[tag_a, tag_b, tag_c] * later
                        backward[cell] += factor * onward
    return log_sum


@kernel
def _forward_wide(
    edge: tuple[Any, ...], model: KernelModel, layout: BlockLayout, work: Workspace
) -> float:
    """Add one arc's part of a wide word's forward sums, and return its total."""
    source, node, n_b, entry, width, factor = edge
    _, forward, _, dense = work
    tags, cells, previous = model.tags, layout.cells, layout.previous
    summed = 0.0
    for b in range(n_b):
        for lane in range(0, np.int64(layout.lanes[node]), LANES):
            sums = full_like(dense, 0.0)
            for a in range(layout.heights[source]):
                steps = model.transitions[tags[previous[source] + a]]
                mass = forward[cells[source] + a * n_b + b]
                sums += load(steps, tags[previous[node] + b], lane) * mass
            store(dense, 0, lane, sums * factor)
        for c in range(width):
            onward = dense[0, tags[entry + c]] * model.emissions[entry + c]
            forward[cells[node] + b * width + c] += onward
            summed += onward
    return summed


@kernel
def _backward_wide(
    edge: tuple[Any, ...],
    model: KernelModel,
    layout: BlockLayout,
    work: Workspace,
    gradient: np.ndarray,
) -> None:
    """Take the derivative of `_forward_wide`."""
    source, node, n_b, entry, width, factor = edge
    tags, cells, previous = model.tags, layout.cells, layout.previous
    _, forward, backward, dense = work
    for lane in range(0, np.int64(layout.lanes[node]), LANES):
        store(dense, 0, lane, full_like(dense, 0.0))
    for b in range(n_b):
        tag_b = tags[previous[node] + b]
        for c in range(width):
            dense[0, tags[entry + c]] = factor * backward[cells[node] + b * width + c]
        for a in range(layout.heights[source]):
            tag_a, cell = tags[previous[source] + a], cells[source] + a * n_b + b
            sums = full_like(dense, 0.0)
            for lane in range(0, np.int64(layout.lanes[node]), LANES):
                later, slope = load(dense, 0, lane), load(gradient[tag_a], tag_b, lane)
                store(gradient[tag_a], tag_b, lane, slope + later * forward[cell])
                sums += later * load(model.transitions[tag_a], tag_b, lane)
            backward[cell] += total(sums)

"""The lattices of a sentence and of its neighbourhoods (Smith and Eisner 2005).

A neighbourhood is a *set* of strings that holds the sentence itself, so every string
must lie on exactly one path.

The lattice of one edit has two *tracks*, each with a node for every word. The intact
track reads the sentence before any edit, and the edited track reads it after one. Each
possible edit is a *bridge*, a short path from the first track to the second::

    delete x[i:j]       intact[i-1] -> x[j] -> edited[j+1]
    swap x[i], x[i+1]   intact[i-1] -> x[i+1] -> x[i] -> x[i+2] -> edited[i+3]

A bridge runs on until its last two words are those of the second track. Repeated
words make some edits coincide, so only unequal words are swapped, and ``x[i:j]`` is
deleted only if ``x[i-1] != x[j-1]``: otherwise the deletion one word to the left
gives the same string.

The strings of one length need only a chain that repeats a single word, which stands
for any word. One chain serves all sentences, because it has an exit at each length.
"""

import numpy as np

from skfort.corpus import batches
from skfort.inference.lattice._sums import Expectations, Lattice, Lexicon, expectations

NEIGHBORHOODS = ("DEL1WORD", "TRANS1", "DELORTRANS1", "DEL1SUBSEQUENCE", "LENGTH")
# Lattices are built and summed in batches of about this many edits.
_BATCH_EDITS = 20_000

Bridges = tuple[np.ndarray, np.ndarray]  # The last node of each bridge, and its place.


class Neighborhoods:
    """The neighbourhood of each sentence, with all the taggings that a lexicon allows.

    Parameters
    ----------
    words : integer ndarray of shape (n_tokens,)
    offsets : ndarray of shape (n_sentences + 1,)
    lexicon : Lexicon
        The strings of LENGTH are made of all its words.
    name : one of NEIGHBORHOODS
        DEL1SUBSEQUENCE takes time and memory that are quadratic in a sentence's length.
    """

    def __init__(
        self, words: np.ndarray, offsets: np.ndarray, lexicon: Lexicon, name: str
    ) -> None:
        self._lexicon, self._any_word = lexicon, name == "LENGTH"
        self._lattices = (
            [_length_lattice(np.diff(offsets))]
            if self._any_word
            else sentence_lattices(words, offsets, name)
        )

    def expectations(
        self, emissions: np.ndarray, transitions: np.ndarray
    ) -> Expectations:
        """Return the total log sum and the expected counts, as in `_sums`."""
        if not self._any_word:
            return expectations(self._lattices, self._lexicon, emissions, transitions)
        tags, n_tags = self._lexicon.tags, self._lexicon.n_tags
        pooled = np.bincount(tags, emissions, n_tags)
        any_word = Lexicon.from_mask(np.ones((1, n_tags), bool))
        found = expectations(self._lattices, any_word, pooled, transitions)
        return found._replace(
            emissions=found.emissions[tags] * emissions / pooled[tags]
        )


def sentence_lattices(
    words: np.ndarray, offsets: np.ndarray, edit: str | None = None
) -> list[Lattice]:
    """Return batches of lattices, each of a sentence and its copies with one edit.

    Parameters
    ----------
    words : integer ndarray of shape (n_tokens,)
    offsets : ndarray of shape (n_sentences + 1,)
        Empty sentences are left out.
    edit : a neighbourhood other than LENGTH, default=None
        None gives the sentences alone.
    """
    offsets = np.unique(offsets)
    lattices = []
    lengths = np.diff(offsets)
    costs = lengths * (lengths + 1) // 2 if edit == "DEL1SUBSEQUENCE" else lengths
    for batch in batches(np.append(0, np.cumsum(costs)), _BATCH_EDITS):
        bounds = offsets[batch.start : batch.stop + 1]
        graph = _LatticeBuilder(words[bounds[0] : bounds[-1]], bounds - bounds[0])
        if edit is not None:
            _add_edits(graph, edit)
        lattices.append(graph.finish())
    return lattices


def _length_lattice(lengths: np.ndarray) -> Lattice:
    """Return a chain of one word, whose exits count the sentences of each length."""
    by_length = np.bincount(lengths, minlength=1)[1:]
    # After the start, each length has its word and then the two boundaries of its exit.
    word_nodes = 1 + 3 * np.arange(len(by_length))
    sources = np.stack([np.maximum(word_nodes - 3, 0), word_nodes, word_nodes + 1], 1)
    return _lattice(
        node_starts=np.array([0, 1 + sources.size]),
        words=np.append(0, np.tile([1, 0, 0], len(by_length))),
        arc_starts=np.append(0, np.arange(1 + sources.size)),
        sources=sources.ravel(),
        weights=np.append(0, np.outer(by_length, [0, 0, 1])),
    )


def _lattice(*, weights: np.ndarray, **indices: np.ndarray) -> Lattice:
    arrays = {name: array.astype(np.uint64) for name, array in indices.items()}
    return Lattice(**arrays, weights=weights.astype(np.float64))


class _LatticeBuilder:
    """Lattices under construction, which begin as the intact track.

    The sentences lie end to end in `text`, each with one boundary before it and two
    after. Every node has a place in that text, and no arc leads to an earlier place.
    Nodes are numbered in the order in which they are added.
    """

    def __init__(self, words: np.ndarray, offsets: np.ndarray) -> None:
        self.offsets = offsets + 3 * np.arange(len(offsets))
        self.sentence = np.repeat(np.arange(len(offsets) - 1), np.diff(self.offsets))
        places = np.arange(self.offsets[-1])
        self.position = places - self.offsets[self.sentence]
        # The places left in the sentence: 2 at its last word, 0 at its last boundary.
        self.left = self.offsets[self.sentence + 1] - 1 - places
        self.text = np.zeros(len(places), np.int64)
        self.text[(self.position > 0) & (self.left > 1)] = words + 1
        self._nodes = [(places, self.text)]
        self._arcs: list[tuple[np.ndarray, np.ndarray]] = []
        inner = places[self.position > 0]
        self.link(inner - 1, inner)  # On the intact track, number and place agree.

    def add(self, places: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Add nodes, and return their numbers."""
        first = sum(len(earlier) for earlier, _ in self._nodes)
        self._nodes.append((places, words))
        return first + np.arange(len(places))

    def extend(
        self, sources: np.ndarray, places: np.ndarray, words: np.ndarray
    ) -> np.ndarray:
        """Add a node after each of `sources`."""
        nodes = self.add(places, words)
        self.link(sources, nodes)
        return nodes

    def link(self, sources: np.ndarray, targets: np.ndarray) -> None:
        """Add arcs."""
        self._arcs.append((sources, targets))

    def finish(self) -> Lattice:
        """Sort the nodes by place, and end each sentence's strings at its last node."""
        places, words = map(np.concatenate, zip(*self._nodes, strict=True))
        order = np.argsort(places, kind="stable")
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        sources, targets = map(np.concatenate, zip(*self._arcs, strict=True))
        node_starts = np.append(rank[self.offsets[:-1]], len(order))
        n_arcs = np.bincount(rank[targets], minlength=len(order))
        node_weights = np.zeros(len(order))
        node_weights[node_starts[1:] - 1] = 1
        return _lattice(
            node_starts=node_starts,
            words=words[order],
            arc_starts=np.append(0, np.cumsum(n_arcs)),
            sources=rank[sources][np.argsort(rank[targets], kind="stable")],
            weights=node_weights,
        )


def _add_edits(graph: _LatticeBuilder, edit: str) -> None:
    """Add the bridges of an edit, and the track that they lead to."""
    bridges = []
    if edit != "TRANS1":
        bridges.append(_add_deletions(graph, subsequences=edit == "DEL1SUBSEQUENCE"))
    if edit in ("TRANS1", "DELORTRANS1"):
        bridges.append(_add_swaps(graph))
    ends, places = map(np.concatenate, zip(*bridges, strict=True))
    # The edited track runs from where the first bridge lands to the last boundary,
    # where it joins the intact one.
    landing = graph.offsets[1:].copy()
    np.minimum.at(landing, graph.sentence[places], places + 1)
    track = np.arange(len(graph.text))
    edited = track[(track >= landing[graph.sentence]) & (graph.left > 0)]
    track[edited] = graph.add(edited, graph.text[edited])
    graph.link(track[edited], track[edited + 1])
    graph.link(ends, track[places + 1])


def _add_deletions(graph: _LatticeBuilder, subsequences: bool) -> Bridges:
    """Add a bridge of one node for each deleted word or span."""
    text = graph.text
    first = last = np.flatnonzero(text)
    if subsequences:
        n_spans = graph.left[first] - 1
        first = np.repeat(first, n_spans)
        span_starts = np.repeat(n_spans.cumsum() - n_spans, n_spans)
        last = first + np.arange(len(first)) - span_starts
        leaves_a_word = (text[first - 1] > 0) | (text[last + 1] > 0)
        first, last = first[leaves_a_word], last[leaves_a_word]
    distinct = text[first - 1] != text[last]
    first, after = first[distinct], last[distinct] + 1
    return graph.extend(first - 1, after, text[after]), after


def _add_swaps(graph: _LatticeBuilder) -> Bridges:
    """Add a bridge of three nodes for each swap."""
    text = graph.text
    first = np.flatnonzero((text[:-1] > 0) & (text[1:] > 0) & (text[:-1] != text[1:]))
    nodes = graph.extend(first - 1, first, text[first + 1])
    nodes = graph.extend(nodes, first + 1, text[first])
    return graph.extend(nodes, first + 2, text[first + 2]), first + 2

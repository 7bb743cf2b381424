"""The taggings of unedited sentences: expected counts, posteriors and Viterbi.

A sentence alone is a lattice with one path. When each token is given a word of its
own, evidence about single tokens can multiply the emission weights, and the expected
counts become the tokens' posteriors. Viterbi is the forward recursion of `_sums`, in
logarithms and with a maximum in place of the sum::

    best[i][b, c] = log emissions[x[i], c]
        + max_a (best[i-1][a, b] + log transitions[a, b, c])
"""

import numpy as np

from skfort._utils._jit import kernel
from skfort.inference.lattice._neighborhoods import sentence_lattices
from skfort.inference.lattice._sums import (
    ONE,
    ZERO,
    BlockLayout,
    Expectations,
    KernelModel,
    Lattice,
    Lexicon,
    expectations,
)


class Chains:
    """Sentences, each with all the taggings that a lexicon allows.

    Parameters
    ----------
    words : integer ndarray of shape (n_tokens,)
    offsets : ndarray of shape (n_sentences + 1,)
    lexicon : Lexicon
    evidence : ndarray, default=None
        A factor for each entry of ``lexicon.take(words)``, so for each tag of each
        token. Zero rules a tag out, and every token must keep one.
    """

    def __init__(
        self,
        words: np.ndarray,
        offsets: np.ndarray,
        lexicon: Lexicon,
        evidence: np.ndarray | None = None,
    ) -> None:
        self._entries: np.ndarray | None = None
        if evidence is not None:
            tokens, entries = lexicon.take(words)
            kept = evidence > 0
            starts = np.append(0, np.cumsum(kept))[tokens.starts]
            lexicon = Lexicon(starts, tokens.tags[kept], lexicon.n_tags)
            self._entries, self._evidence = entries[kept], evidence[kept]
            words = np.arange(len(words))
        self._lexicon, self._lattices = lexicon, sentence_lattices(words, offsets)

    def expectations(
        self, emissions: np.ndarray, transitions: np.ndarray
    ) -> Expectations:
        """Return the total log sum and the expected counts, as in `_sums`."""
        if self._entries is None:
            return expectations(self._lattices, self._lexicon, emissions, transitions)
        weights = emissions[self._entries] * self._evidence
        found = expectations(self._lattices, self._lexicon, weights, transitions)
        emitted = np.bincount(self._entries, found.emissions, len(emissions))
        return found._replace(emissions=emitted)


def posteriors(
    words: np.ndarray,
    offsets: np.ndarray,
    lexicon: Lexicon,
    emissions: np.ndarray,
    transitions: np.ndarray,
) -> np.ndarray:
    """Return each token's tag probabilities, in shape (n_tokens, n_tags)."""
    tokens, entries = lexicon.take(words)
    lattices = sentence_lattices(np.arange(len(words)), offsets)
    found = expectations(lattices, tokens, emissions[entries], transitions)
    return tokens.to_matrix(found.emissions)


def viterbi(
    words: np.ndarray,
    offsets: np.ndarray,
    lexicon: Lexicon,
    emissions: np.ndarray,
    transitions: np.ndarray,
) -> np.ndarray:
    """Return each token's tag in the best tagging of its sentence."""
    model = KernelModel.of(lexicon, emissions, transitions)
    model = model._replace(
        emissions=np.log(model.emissions), transitions=np.log(model.transitions)
    )
    found = [np.empty(0, np.int64)]
    for lattice in sentence_lattices(words, offsets):
        layout = BlockLayout.of(lattice, model)
        best, came_from = np.empty(layout.size), np.empty(layout.size, np.uint64)
        path = np.empty(len(lattice.words), np.int64)
        for part in layout.calls(lattice):
            _best_paths(part, model, layout, best, came_from, path)
        found.append(path[lattice.words > 0])
    return np.concatenate(found)


@kernel
def _best_paths(
    lattice: Lattice,
    model: KernelModel,
    layout: BlockLayout,
    best: np.ndarray,
    came_from: np.ndarray,
    path: np.ndarray,
) -> None:
    node_starts, words = lattice.node_starts, lattice.words
    starts, tags, emissions, transitions = model
    cells, previous, heights = layout.cells, layout.previous, layout.heights
    trigram = ONE if len(transitions) > 1 else ZERO
    for index in range(len(node_starts) - 1):
        first, stop = node_starts[index], node_starts[index + 1]
        best[0] = 0.0
        for node in range(first + ONE, stop):
            source, entry = node - ONE, starts[words[node]]
            width = starts[words[node] + ONE] - entry
            for cell in range(cells[node], cells[node] + heights[node] * width):
                best[cell], came_from[cell] = -np.inf, cells[source]
            n_b = starts[words[source] + ONE] - previous[node]
            for pair in range(heights[source] * n_b):
                a, b = pair // n_b, pair % n_b
                tag_a = tags[previous[source] + a] * trigram
                row, cell = cells[node] + b * trigram * width, cells[source] + pair
                for c in range(width):
                    step = transitions[tag_a, tags[previous[node] + b], tags[entry + c]]
                    score = best[cell] + step + emissions[entry + c]
                    if score > best[row + c]:
                        best[row + c], came_from[row + c] = score, cell
        cell = cells[stop - ONE]  # Two boundaries: the last block has a single cell.
        for back in range(ONE, stop - first):
            node = stop - back
            entry = starts[words[node]]
            width = starts[words[node] + ONE] - entry
            path[node] = tags[entry + (cell - cells[node]) % width]
            cell = came_from[cell]

"""A trie of subword pieces, and the three usual ways to cut a word with it.

The trie's edges lie in a hash table. A row holds an edge's key, which is its parent
and its byte, and the piece that it completes. A node's number is the row of the edge
that leads to it, and the root's is the length of the table.
"""

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import prefetch

NONE = -1
_UNKNOWN_SCORE = -1000.0  # Of leaving out a byte. It is below that of any piece.


@kernel
def _first_slot(edges: np.ndarray, key: int) -> int:
    return (key * 0x1E3779B97F4A7C15 >> 32) & (len(edges) - 1)


@kernel
def _slot(edges: np.ndarray, key: int) -> int:
    """Return the slot of an edge, or the free one where it belongs."""
    slot = _first_slot(edges, key)
    while edges[slot, 0] != key and edges[slot, 0] != NONE:
        slot = (slot + 1) & (len(edges) - 1)
    return slot


@kernel
def prefetch_path(edges: np.ndarray, text: np.ndarray, start: int, stop: int) -> None:
    """Start to fetch the edges along a text. Most lie in their first slot."""
    node = len(edges)
    for position in range(start, stop):
        node = _first_slot(edges, node * 256 + text[position])
        prefetch(edges, node, 0)


@kernel
def fill_trie(text: np.ndarray, bounds: np.ndarray, edges: np.ndarray) -> None:
    """Give each edge its key, and the piece that it completes."""
    for piece in range(len(bounds) - 1):
        node = len(edges)
        for position in range(bounds[piece], bounds[piece + 1]):
            key = node * 256 + text[position]
            node = _slot(edges, key)
            edges[node, 0] = key
        edges[node, 1] = piece


@kernel
def _walk(edges: np.ndarray, node: int, text: np.ndarray, start: int, stop: int) -> int:
    """Return the node that ``text[start:stop]`` leads to from `node`, if any."""
    for position in range(start, stop):
        node = _slot(edges, node * 256 + text[position])
        if edges[node, 0] == NONE:
            return NONE
    return node


@kernel
def whole_piece(edges: np.ndarray, text: np.ndarray, found: np.ndarray) -> int:
    """Write the piece that is the whole text into `found`, and return 1, or else 0."""
    node = _walk(edges, len(edges), text, 0, len(text))
    if node == NONE or edges[node, 1] == NONE:
        return 0
    found[0] = edges[node, 1]
    return 1


@kernel
def longest_first(edges: np.ndarray, text: np.ndarray, found: np.ndarray) -> int:
    """Write the pieces that WordPiece chooses into `found`, and count them."""
    start = n_found = 0
    while start < len(text):
        node, piece, stop = len(edges), NONE, start + 1
        for position in range(start, len(text)):
            node = _walk(edges, node, text, position, position + 1)
            if node == NONE:
                break
            if edges[node, 1] != NONE:
                piece, stop = edges[node, 1], position + 1
        if piece != NONE:
            found[n_found] = piece
            n_found += 1
        start = stop
    return n_found


@kernel
def most_likely(
    edges: np.ndarray,
    scores: np.ndarray,
    text: np.ndarray,
    work: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
) -> int:
    """Write the pieces of the highest total score into `found`, and count them."""
    stops, pieces = work[0], work[1]
    best[len(text)] = 0
    for start in range(len(text) - 1, -1, -1):
        node, stops[start], pieces[start] = len(edges), start + 1, NONE
        best[start] = best[start + 1] + _UNKNOWN_SCORE
        for stop in range(start + 1, len(text) + 1):
            node = _walk(edges, node, text, stop - 1, stop)
            if node == NONE:
                break
            piece = edges[node, 1]
            if piece != NONE and scores[piece] + best[stop] > best[start]:
                best[start] = scores[piece] + best[stop]
                stops[start], pieces[start] = stop, piece
    start = n_found = 0
    while start < len(text):
        if pieces[start] != NONE:
            found[n_found] = pieces[start]
            n_found += 1
        start = stops[start]
    return n_found


@kernel
def merge_pairs(
    edges: np.ndarray,
    scores: np.ndarray,
    text: np.ndarray,
    work: np.ndarray,
    gains: np.ndarray,
    found: np.ndarray,
) -> int:
    """Write the pieces of byte-pair encoding into `found`, and count them.

    A part of the text is known by its start. It has a stop, a node, and the node and
    score of the piece that it would form with the next part.
    """
    stops, nodes, merged = work[0], work[1], work[2]
    size, root = len(text), len(edges)
    if whole_piece(edges, text, found):
        return 1
    start = 0
    while start < size:  # The shortest pieces are bytes or characters.
        node, stop = _walk(edges, root, text, start, start + 1), start + 1
        while node != NONE and edges[node, 1] == NONE and stop < size:
            node, stop = _walk(edges, node, text, stop, stop + 1), stop + 1
        stops[start] = start + 1 if node == NONE else stop
        nodes[start] = node
        start = stops[start]
    stale_from, stale_to = 0, size
    while True:
        start, previous, chosen, before_chosen, top = 0, 0, NONE, 0, -np.inf
        while stops[start] < size:
            middle = stops[start]
            if stale_from <= start <= stale_to:
                node, gains[start] = nodes[start], -np.inf
                if node != NONE:
                    node = merged[start] = _walk(
                        edges, node, text, middle, stops[middle]
                    )
                if node != NONE and edges[node, 1] != NONE:
                    gains[start] = scores[edges[node, 1]]
            if gains[start] > top:
                chosen, before_chosen, top = start, previous, gains[start]
            start, previous = middle, start
        if chosen == NONE:
            break
        nodes[chosen], stops[chosen] = merged[chosen], stops[stops[chosen]]
        stale_from, stale_to = before_chosen, chosen
    start = n_found = 0
    while start < size:
        if nodes[start] != NONE and edges[nodes[start], 1] != NONE:
            found[n_found] = edges[nodes[start], 1]
            n_found += 1
        start = stops[start]
    return n_found

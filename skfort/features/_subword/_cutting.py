"""Cutting words into the pieces of a subword vocabulary, without its tokenizer.

Pieces are bytes in UTF-8, and one that starts a word starts with a space. They are
found through a trie, whose edges lie in a hash table: a node's number is the slot of
the edge that leads to it.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus import compose_accents, offsets_of

_NONE = -1
_SPACE, _NEWLINE = b" \n"
# Byte-pair encoding takes quadratic time, so only this much is read between spaces.
MAX_BYTES = 255
_UNKNOWN_SCORE = -1000.0  # Of leaving out a byte. It is below that of any piece.


class Algorithm(IntEnum):
    """How a tokenizer chooses among the ways to cut a word."""

    BPE = 0
    UNIGRAM = 1
    WORDPIECE = 2


@kernel
def _slot(edges: np.ndarray, key: int) -> int:
    """Return the slot of an edge, or the free one where it belongs."""
    mask = len(edges) - 1
    slot = (key * 0x1E3779B97F4A7C15 >> 32) & mask
    while edges[slot, 0] != key and edges[slot, 0] != _NONE:
        slot = (slot + 1) & mask
    return slot


@kernel
def _fill_trie(text: np.ndarray, bounds: np.ndarray, edges: np.ndarray) -> None:
    """Give each edge its key, and the piece that it completes."""
    for piece in range(len(bounds) - 1):
        node = len(edges)  # The root.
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
        if edges[node, 0] == _NONE:
            return _NONE
    return node


@kernel
def _longest_first(edges: np.ndarray, text: np.ndarray, found: np.ndarray) -> int:
    """Write the pieces that WordPiece chooses into `found`, and count them."""
    start = n_found = 0
    while start < len(text):
        node, piece, stop = len(edges), _NONE, start + 1
        for position in range(start, len(text)):
            node = _walk(edges, node, text, position, position + 1)
            if node == _NONE:
                break
            if edges[node, 1] != _NONE:
                piece, stop = edges[node, 1], position + 1
        if piece != _NONE:
            found[n_found] = piece
            n_found += 1
        start = stop
    return n_found


@kernel
def _most_likely(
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
        node, stops[start], pieces[start] = len(edges), start + 1, _NONE
        best[start] = best[start + 1] + _UNKNOWN_SCORE
        for stop in range(start + 1, len(text) + 1):
            node = _walk(edges, node, text, stop - 1, stop)
            if node == _NONE:
                break
            piece = edges[node, 1]
            if piece != _NONE and scores[piece] + best[stop] > best[start]:
                best[start] = scores[piece] + best[stop]
                stops[start], pieces[start] = stop, piece
    start = n_found = 0
    while start < len(text):
        if pieces[start] != _NONE:
            found[n_found] = pieces[start]
            n_found += 1
        start = stops[start]
    return n_found


@kernel
def _merge_pairs(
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
    whole = _walk(edges, root, text, 0, size)
    if whole != _NONE and edges[whole, 1] != _NONE:
        found[0] = edges[whole, 1]
        return 1
    start = 0
    while start < size:  # The shortest pieces are bytes or characters.
        node, stop = _walk(edges, root, text, start, start + 1), start + 1
        while node != _NONE and edges[node, 1] == _NONE and stop < size:
            node, stop = _walk(edges, node, text, stop, stop + 1), stop + 1
        stops[start] = start + 1 if node == _NONE else stop
        nodes[start] = node
        start = stops[start]
    stale_from, stale_to = 0, size
    while True:
        start, previous, chosen, before_chosen, top = 0, 0, _NONE, 0, -np.inf
        while stops[start] < size:
            middle = stops[start]
            if stale_from <= start <= stale_to:
                node, gains[start] = nodes[start], -np.inf
                if node != _NONE:
                    node = merged[start] = _walk(
                        edges, node, text, middle, stops[middle]
                    )
                if node != _NONE and edges[node, 1] != _NONE:
                    gains[start] = scores[edges[node, 1]]
            if gains[start] > top:
                chosen, before_chosen, top = start, previous, gains[start]
            start, previous = middle, start
        if chosen == _NONE:
            break
        nodes[chosen], stops[chosen] = merged[chosen], stops[stops[chosen]]
        stale_from, stale_to = before_chosen, chosen
    start = n_found = 0
    while start < size:
        if nodes[start] != _NONE and edges[nodes[start], 1] != _NONE:
            found[n_found] = edges[nodes[start], 1]
            n_found += 1
        start = stops[start]
    return n_found


@kernel
def _cut_lines(
    algorithm: int,
    edges: np.ndarray,
    scores: np.ndarray,
    text: np.ndarray,
    work: np.ndarray,
    totals: np.ndarray,
    pieces: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Cut each line of the text. A space comes before each of its parts."""
    start = line = n_pieces = 0
    for stop in range(len(text)):
        if text[stop] != _SPACE and text[stop] != _NEWLINE:
            continue
        if stop > start + 1:
            part, found = text[start : min(stop, start + MAX_BYTES)], pieces[n_pieces:]
            if algorithm == Algorithm.BPE.value:
                n_pieces += _merge_pairs(edges, scores, part, work, totals, found)
            elif algorithm == Algorithm.UNIGRAM.value:
                n_pieces += _most_likely(edges, scores, part, work, totals, found)
            else:
                n_pieces += _longest_first(edges, part, found)
        start = stop
        if text[stop] == _NEWLINE:
            line += 1
            offsets[line] = n_pieces


class PieceCutter:
    """A subword vocabulary, which cuts words as its tokenizer does in mid-sentence.

    Parameters
    ----------
    algorithm : Algorithm
        How to choose among the pieces.
    pieces : list of bytes
        The pieces, none of them empty.
    scores : ndarray of shape (n_pieces,)
        Higher for a commoner piece: its log probability, or minus its rank.
    respelling : mapping of int to str
        What the tokenizer turns a character into first, as `str.translate` takes it.
        It neither changes nor makes a line end.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        pieces: Sequence[bytes],
        scores: np.ndarray,
        respelling: Mapping[int, str],
    ) -> None:
        self.algorithm, self.scores = algorithm, np.array(scores, np.float32)
        self.respelling = dict(respelling)
        self._text = np.frombuffer(b"".join(pieces), np.uint8)
        self._bounds = offsets_of(pieces)
        size = 2 ** (len(self._text) * 9 // 8 + 1).bit_length()  # Never full.
        self._edges = np.full((size, 2), _NONE, np.int32 if size < 2**23 else np.int64)
        _fill_trie(self._text, self._bounds, self._edges)

    def __len__(self) -> int:
        return len(self.scores)

    def pieces(self) -> list[bytes]:
        """Return the pieces in the order of their numbers."""
        return _split(self._text, self._bounds)

    def subset(self, kept: np.ndarray) -> "PieceCutter":
        """Return a cutter that has only the pieces with these numbers."""
        pieces = list(map(self.pieces().__getitem__, kept.tolist()))
        return PieceCutter(self.algorithm, pieces, self.scores[kept], self.respelling)

    def cut(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of the words' pieces, and where each word's start.

        A character that no piece covers is left out.
        """
        lines = "\n ".join(words)
        if lines.count("\n") >= len(words):
            lines = "\n ".join(word.replace("\n", " ") for word in words)
        lines = compose_accents([lines])[0].translate(self.respelling)
        encoded = f" {lines}\n".encode(errors="replace") if len(words) else b""
        pieces = np.empty(len(encoded), np.int32)
        offsets = np.zeros(len(words) + 1, np.int64)
        _cut_lines(
            self.algorithm.value,
            self._edges,
            self.scores,
            np.frombuffer(encoded, np.uint8),
            np.empty((3, MAX_BYTES), np.int64),
            np.empty(MAX_BYTES + 1),
            pieces,
            offsets,
        )
        return pieces[: offsets[-1]], offsets

    def __getstate__(self) -> dict[str, Any]:
        respelt = [text.encode() for text in self.respelling.values()]
        return {
            "algorithm": self.algorithm.name,
            "utf8": self._text,
            "sizes": np.diff(self._bounds).astype(np.uint8),
            "scores": self.scores,
            "characters": np.array(list(self.respelling), np.int32),
            "respelt": np.frombuffer(b"\n".join(respelt), np.uint8),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        bounds = np.r_[0, np.cumsum(state["sizes"], dtype=np.int64)]
        respelt = state["respelt"].tobytes().decode().split("\n")
        PieceCutter.__init__(
            self,
            Algorithm[state["algorithm"]],
            _split(state["utf8"], bounds),
            state["scores"],
            dict(zip(state["characters"].tolist(), respelt, strict=False)),
        )


def _split(text: np.ndarray, bounds: np.ndarray) -> list[bytes]:
    joined = text.tobytes()
    return [joined[start:stop] for start, stop in pairwise(bounds.tolist())]

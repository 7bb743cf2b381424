"""Cutting words into the pieces of a subword vocabulary, without its tokenizer.

Pieces are bytes in UTF-8, and one that starts a word starts with a space.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus import offsets_of
from skfort.features._subword._trie import (
    NONE,
    fill_trie,
    longest_first,
    merge_pairs,
    most_likely,
)

_SPACE, _NEWLINE = b" \n"
# Byte-pair encoding takes quadratic time, so only this much is read between spaces.
MAX_BYTES = 255
N_CHARACTERS = 0x10000  # Only those of Unicode's basic plane are respelt.
# Stands for a character in its stored respelling. BERT puts spaces around thousands.
_ITSELF = "\0"

# The algorithm, the trie's edges, and each piece's score and size.
Tables = tuple[int, np.ndarray, np.ndarray, np.ndarray]
Room = tuple[np.ndarray, np.ndarray]


class Algorithm(IntEnum):
    """How a tokenizer chooses among the ways to cut a word."""

    BPE = 0
    UNIGRAM = 1
    WORDPIECE = 2


@kernel
def cut_line(tables: Tables, line: np.ndarray, room: Room, found: np.ndarray) -> int:
    """Write the pieces of a line into `found`, and count them."""
    algorithm, edges, scores, _ = tables
    start = n_found = 0
    for stop in range(len(line) + 1):
        if stop < len(line) and line[stop] != _SPACE:
            continue
        if stop > start + 1:  # More than the space that starts every part.
            part, rest = line[start : min(stop, start + MAX_BYTES)], found[n_found:]
            if algorithm == Algorithm.BPE.value:
                n_found += merge_pairs(edges, scores, part, room[0], room[1], rest)
            elif algorithm == Algorithm.UNIGRAM.value:
                n_found += most_likely(edges, scores, part, room[0], room[1], rest)
            else:
                n_found += longest_first(edges, part, rest)
        start = stop
    return n_found


@kernel
def _cut_lines(
    tables: Tables,
    text: np.ndarray,
    starts: np.ndarray,
    room: Room,
    found: np.ndarray,
    offsets: np.ndarray,
) -> None:
    for number in range(len(starts) - 1):
        line, rest = (
            text[starts[number] : starts[number + 1] - 1],
            found[offsets[number] :],
        )
        offsets[number + 1] = offsets[number] + cut_line(tables, line, room, rest)


def as_lines(words: Sequence[str]) -> str:
    """Write each word on a line of its own, after a space, with composed accents."""
    lines = "\n ".join(words)
    if lines.count("\n") >= len(words):
        lines = "\n ".join(word.replace("\n", " ") for word in words)
    return unicodedata.normalize("NFC", f" {lines}\n") if len(words) else ""


def line_starts(text: np.ndarray) -> np.ndarray:
    """Return where each line starts, and where the last one stops."""
    return np.concatenate([[0], np.flatnonzero(text == _NEWLINE) + 1])


def make_room() -> Room:
    """Return the scratch arrays that `cut_line` needs."""
    return np.empty((3, MAX_BYTES), np.int64), np.empty(MAX_BYTES + 1)


class PieceCutter:
    """A subword vocabulary, which cuts words as its tokenizer does in mid-sentence.

    Parameters
    ----------
    algorithm : Algorithm
        How to choose among the pieces.
    pieces : list of bytes
        The pieces, each of 1 to `MAX_BYTES` bytes.
    scores : ndarray of shape (n_pieces,)
        Their log probabilities. Byte-pair encoding forms the likeliest piece first.
    respelling : mapping of int to str
        What the tokenizer first turns a code point into, where it changes it. Line
        ends are neither changed nor made.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        pieces: Sequence[bytes],
        scores: np.ndarray,
        respelling: Mapping[int, str],
    ) -> None:
        self.algorithm, self.scores = algorithm, np.array(scores, np.float32)
        self.text = np.frombuffer(b"".join(pieces), np.uint8)
        bounds = offsets_of(pieces)
        self.sizes, self._respelling = np.diff(bounds).astype(np.uint8), respelling
        # `str.translate` is much faster with a list than with a dict that lacks keys.
        codes = range(N_CHARACTERS if respelling else 0)
        self._translation = [respelling.get(code, code) for code in codes]
        size = 2 ** len(self.text).bit_length()  # There is at most one edge a byte.
        edges = np.full((size, 2), NONE, np.int32 if size < 2**23 else np.int64)
        fill_trie(self.text, bounds, edges)
        self.tables: Tables = algorithm.value, edges, self.scores, self.sizes

    def __len__(self) -> int:
        return len(self.scores)

    def subset(self, kept: np.ndarray) -> "PieceCutter":
        """Return a cutter that has only the pieces with these numbers."""
        pieces = list(map(_split(self.text, self.sizes).__getitem__, kept.tolist()))
        # Merging cannot reach a piece whose parts were dropped.
        merges = self.algorithm is Algorithm.BPE
        algorithm = Algorithm.UNIGRAM if merges else self.algorithm
        return PieceCutter(algorithm, pieces, self.scores[kept], self._respelling)

    def encode(self, lines: str) -> np.ndarray:
        """Return the bytes that are cut: the text as the tokenizer respells it."""
        if self._translation:
            lines = lines.translate(self._translation)
        return np.frombuffer(lines.encode(errors="replace"), np.uint8)

    def cut(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of the words' pieces, and the offset of each word.

        A character that no piece covers is left out.
        """
        text = self.encode(as_lines(words))
        found = np.empty(len(text), np.int32)
        offsets = np.zeros(len(words) + 1, np.int64)
        _cut_lines(self.tables, text, line_starts(text), make_room(), found, offsets)
        return found[: offsets[-1]], offsets

    def __getstate__(self) -> dict[str, Any]:
        is_respelt = np.zeros(N_CHARACTERS, bool)
        is_respelt[list(self._respelling)] = True
        respelt = "\n".join(
            text.replace(chr(code), _ITSELF)
            for code, text in sorted(self._respelling.items())
        )
        return {
            "algorithm": self.algorithm.name,
            "utf8": self.text,
            "sizes": self.sizes,
            "scores": self.scores,
            "is_respelt": np.packbits(is_respelt),
            "respelt": np.frombuffer(respelt.encode(), np.uint8),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        codes = np.flatnonzero(np.unpackbits(state["is_respelt"])).tolist()
        texts = state["respelt"].tobytes().decode().split("\n")
        pairs = zip(codes, texts, strict=False)
        PieceCutter.__init__(
            self,
            Algorithm[state["algorithm"]],
            _split(state["utf8"], state["sizes"]),
            state["scores"],
            {code: text.replace(_ITSELF, chr(code)) for code, text in pairs},
        )


def _split(text: np.ndarray, sizes: np.ndarray) -> list[bytes]:
    joined, bounds = text.tobytes(), accumulate(sizes.tolist(), initial=0)
    return [joined[start:stop] for start, stop in pairwise(bounds)]

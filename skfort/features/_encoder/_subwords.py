"""From words to batches of subwords, and from the subwords' vectors back to words."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skfort._utils import factorize
from skfort.corpus import compose_accents, flatten, offsets_of, select_rows, unflatten

_PREVIOUS_WORD = "a"  # Put before a word to tokenize it as in mid-sentence.
# A tokenizer that merges across words at all would merge some of these.
_SAMPLE = "It is one of the few words in the text , and it can be read"
_READ_AT_ONCE = 1 << 16  # Subwords.
# A training step holds the activations of whole words, which for an inlined image would
# take gigabytes. So fine-tuning reads no more subwords of a word than this.
_LONGEST_WORD = 512


class Subwords(NamedTuple):
    """One sentence, as the model reads it."""

    windows: np.ndarray  # A row of ids for each window, with the special tokens.
    places: np.ndarray  # Where each subword is best read, counting through the rows.
    word_sizes: np.ndarray  # The number of subwords in each word.


class WordSplitter:
    """Splits sentences into the subwords that a tokenizer gives their joined text.

    Each distinct word is tokenized once after a space, and again if it starts a
    sentence.
    """

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self.tokenizer, self.joined = tokenizer, True
        unknown = tokenizer.unk_token_id
        self.unknown = tokenizer.all_special_ids[0] if unknown is None else unknown
        self.special_ids = set(tokenizer.all_special_ids) - {self.unknown}
        self.sample = bare = self._split(["a few words"], spaced=False)[0]
        framed = tokenizer("a few words")["input_ids"]
        at = next(i for i in range(len(framed)) if framed[i : i + len(bare)] == bare)
        self.before, self.after = framed[:at], framed[at + len(bare) :]
        self.window_size = max_length - len(self.before) - len(self.after)

    def variant(self, joined: bool) -> "WordSplitter":
        """Return a copy. Unless `joined`, it tokenizes each word alone, as written."""
        splitter = copy(self)
        splitter.joined = joined
        return splitter

    def keeps_words_apart(self) -> bool:
        """Tell whether the tokenizer leaves each subword within one word."""
        pieces, codes = self._pieces([_SAMPLE.split()])
        apart, whole = (
            [number for number in ids if number != self.unknown]
            for ids in (flatten(pieces[c] for c in codes), *self._tokenize([_SAMPLE]))
        )
        return apart == whole

    def _pieces(
        self, sentences: Sequence[Sequence[str]]
    ) -> tuple[list[list[int]], np.ndarray]:
        """Return the different lists of subwords, and which of them each word has."""
        codes, words = factorize(flatten(sentences))
        if not self.joined:
            return self._split(words, spaced=False), codes
        words, firsts = compose_accents(words), offsets_of(sentences)[:-1]
        first_codes, first_words = factorize([words[c] for c in codes[firsts]])
        codes[firsts] = len(words) + first_codes
        pieces = self._split(words, spaced=True)
        return pieces + self._split(first_words, spaced=False), codes

    def _split(self, words: Sequence[str], spaced: bool) -> list[list[int]]:
        # Tokenizers differ in how they mark a space, and may ignore add_prefix_space.
        lead = f"{_PREVIOUS_WORD} " if spaced else ""
        skipped = len(self._tokenize([_PREVIOUS_WORD])[0]) if spaced else 0
        pieces = [ids[skipped:] for ids in self._tokenize([lead + w for w in words])]
        for index, word in enumerate(words):
            # SentencePiece finds "<s>" in its vocabulary even when told not to.
            if not self.special_ids.isdisjoint(pieces[index]):
                pieces[index] = self._tokenize([lead + " ".join(word)])[0][skipped:]
        return [ids or [self.unknown] for ids in pieces]

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(
            # A tokenizer refuses half of a surrogate pair, as in a cut-off emoji.
            [text.encode(errors="replace").decode() for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,  # A word such as "[SEP]" is only text.
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )["input_ids"]

    def frame(self, ids: np.ndarray) -> np.ndarray:
        """Put the model's special tokens around each row of `ids`."""
        before, after = (
            np.tile(np.array(side, np.int64), (len(ids), 1))
            for side in (self.before, self.after)
        )
        return np.hstack([before, ids, after])

    def batches(
        self,
        sentences: Sequence[Sequence[str]],
        size: int,
        longest_word: int | None = None,
    ) -> Iterator["SubwordBatch"]:
        """Group sentences, none of them empty, into batches of about `size` subwords.

        Those in a batch have equally many subwords, so that nothing is ever padded.
        A word keeps only its first `longest_word` subwords.
        """
        pieces, codes = self._pieces(sentences)
        pieces = [ids[:longest_word] for ids in pieces]
        entries, word_starts = select_rows(offsets_of(pieces), codes)
        ids = np.array(flatten(pieces), np.int64)[entries]
        word_sizes, offsets = np.diff(word_starts), offsets_of(sentences)
        starts = word_starts[offsets]
        lengths = np.diff(starts)
        for chosen in equally_long(lengths, size):
            tokens, token_offsets = select_rows(offsets, chosen)
            rows = ids[starts[chosen, None] + np.arange(lengths[chosen[0]])]
            yield SubwordBatch(self, chosen, rows, word_sizes[tokens], token_offsets)

    def read(self, sentences: Sequence[Sequence[str]]) -> list["Subwords"]:
        """Return the subwords of each sentence. None of them may be empty."""
        found: dict[int, Subwords] = {}
        made = self.batches(sentences, _READ_AT_ONCE, _LONGEST_WORD)
        for batch in made if len(sentences) else ():
            found.update(zip(batch.sentences.tolist(), batch.apart(), strict=True))
        return [found[index] for index in range(len(sentences))]


def equally_long(lengths: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Yield the indices of equally long sequences, with about `size` items in all."""
    if not len(lengths):
        return
    order = np.argsort(lengths, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        n_batches = min(len(group), -(-len(group) * lengths[group[0]] // size))
        yield from np.array_split(group, n_batches)


def windows(length: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Cover `length` positions with windows of `size`, overlapping by half or more.

    Returns
    -------
    starts : ndarray of shape (n_windows,)
    best_windows : ndarray of shape (length,)
        The window in which each position is nearest to the middle.
    """
    excess = max(0, length - size)
    n_windows = 1 + -(-excess // max(1, size // 2))
    starts = np.linspace(0, excess, n_windows).round().astype(np.int64)
    borders = (starts[:-1] + starts[1:] + size) // 2
    return starts, np.searchsorted(borders, np.arange(length), side="right")


@dataclass
class SubwordBatch:
    """Sentences that have equally many subwords."""

    splitter: WordSplitter
    sentences: np.ndarray  # Their indices.
    ids: np.ndarray  # One row for each sentence.
    word_sizes: np.ndarray  # The number of subwords in each word.
    offsets: np.ndarray  # Where each sentence's words start.

    def __post_init__(self) -> None:
        self.starts, self.best_windows = windows(
            self.ids.shape[1], self.splitter.window_size
        )

    def inputs(self, size: int) -> Iterator[np.ndarray]:
        """Yield the model's inputs, one row for each window, in parts of `size`."""
        width = min(self.ids.shape[1], self.splitter.window_size)
        rows = self.ids[:, self.starts[:, None] + np.arange(width)].reshape(-1, width)
        step = -(-size // width)
        for first in range(0, len(rows), step):
            yield self.splitter.frame(rows[first : first + step])

    def _places(self, framed: int) -> np.ndarray:
        """Return where each subword of a sentence lies among its framed windows."""
        inside = np.arange(self.ids.shape[1]) - self.starts[self.best_windows]
        return self.best_windows * framed + len(self.splitter.before) + inside

    def apart(self) -> Iterator[Subwords]:
        """Yield the subwords of each sentence."""
        rows = np.concatenate(list(self.inputs(_READ_AT_ONCE)))
        places = self._places(rows.shape[1])
        sizes = unflatten(self.word_sizes, self.offsets)
        for own, word_sizes in zip(np.split(rows, len(sizes)), sizes, strict=True):
            yield Subwords(own, places, word_sizes)

    def pool(
        self, states: np.ndarray, pooling: str
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Turn the model's outputs into each sentence's index and word vectors."""
        n_windows, framed, width = states.shape
        sentence_starts = np.arange(0, n_windows, len(self.starts)) * framed
        places = (sentence_starts[:, None] + self._places(framed)).ravel()
        states = states.reshape(-1, width)
        word_starts = np.r_[0, np.cumsum(self.word_sizes)]
        if pooling == "first":
            vectors = states[places[word_starts[:-1]]]
        else:
            shares = np.repeat(1 / self.word_sizes, self.word_sizes).astype(np.float32)
            shape = (len(self.word_sizes), len(states))
            vectors = sparse.csr_array((shares, places, word_starts), shape) @ states
        pieces = unflatten(vectors, self.offsets)
        return zip(self.sentences.tolist(), pieces, strict=True)

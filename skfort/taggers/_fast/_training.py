"""Training the network under a CRF layer, on text whose case and documents vary."""

from collections.abc import Iterator
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from skfort._utils._simd import aligned_zeros
from skfort.corpus import (
    Sentence,
    TokenMatrix,
    batches,
    flatten,
    language_of,
    lower_tokens,
    select_rows,
    unflatten,
)
from skfort.inference.chain import Chain, longest
from skfort.inference.chain_scores import replace_by_gradients
from skfort.taggers._crf._adagrad import rounded_weights, weight_unit
from skfort.taggers._crf._kernels import step_transitions
from skfort.taggers._crf._linear import NOISE_BYTES, Dropout, add_to_rows
from skfort.taggers._crf._model import CRFModel
from skfort.taggers._crf._pieces import cut_into_pieces
from skfort.taggers._fast._kernels import adam_step
from skfort.taggers._fast._network import (
    EMBEDDING,
    Layers,
    backward,
    embed,
    forward,
    initialize,
    layer_shapes,
)
from skfort.taggers._fast._text import Reader, Text
from skfort.taggers._tagged_corpus import TaggedCorpus

_STEP_TOKENS = 200
_PIECE_TOKENS = 128  # A sequence of twice this length is no sentence, and is cut.
_LONG_PASSAGE_TOKENS, _SHORT_PASSAGE_TOKENS = 4096, 512  # The first is cut too.
_EPOCHS_BY_TOKENS = {4e3: 20, 1e4: 8, 2e5: 8, 1e6: 4}
_DENSE_RATE, _TRANSITION_RATE = 4e-3, 0.2
# Beside pretrained vectors, spellings learn slowly, or the vectors would go unused.
_EMBEDDING_RATE, _RATE_BESIDE_VECTORS = 0.2, 0.08
_WARM_UP = 1 / 30
_INITIAL_SQUARES = 0.1
_DROPOUT = 0.07
_RARE_DROPOUT = 0.7  # For a feature seen once. It falls with the root of the count.
_HIDDEN_OR_KEPT = np.array([0, 1, 1], np.float32)  # The factors of a `Dropout`.
_COMMON_COUNT, _INITIAL_SPREAD = 20, 0.2
_NEGLIGIBLE = 1e-5  # A word whose squared error is below this moves no embedding.
# The shares of the passages that an epoch reads in lower case, in upper case, and as
# lone sentences.
LOWER, UPPER, _SCATTERED = 0.04, 0.02, 0.2


def recase(sentence: Any, draw: float) -> Any:
    """Return a sentence in lower case for the least draws, and upper for the next."""
    if draw >= LOWER + UPPER:
        return sentence
    tokens = lower_tokens(sentence) if draw < LOWER else map(str.upper, sentence)
    return Sentence(tokens, language=language_of(sentence))


class Trainer:
    """Trains a new network: Adam for its layers, and AdaGrad for the rest.

    Attributes
    ----------
    layers : Layers
    table : ndarray of shape (n_spellings, EMBEDDING)
        The embeddings of the spelling features.
    transitions : ndarray
    """

    def __init__(
        self,
        corpus: TaggedCorpus,
        tags: CRFModel,
        n_spellings: int,
        n_components: int,
        random: np.random.Generator,
    ) -> None:
        self._matrix, self._random = corpus.matrix, random
        matrix, n_tags = corpus.matrix, len(tags.classes)
        shapes = layer_shapes(n_components, n_tags)
        size = sum(map(prod, shapes))
        self._weights, self._gradient = np.zeros((2, size), np.float32)
        self._moments = np.zeros((2, size), np.float32)
        self.layers = _cut(self._weights, shapes)
        self._layer_gradients = _cut(self._gradient, shapes)
        initialize(self.layers, random)

        counts = np.bincount(matrix.rows.columns, minlength=n_spellings)[:n_spellings]
        self.table = aligned_zeros(n_spellings, EMBEDDING, np.float32)
        if not n_components:  # Then nothing else would tell words apart at the start.
            common = np.flatnonzero(counts > _COMMON_COUNT)
            self.table[common] = random.normal(
                0, _INITIAL_SPREAD, self.table[common].shape
            )
        self._embedding_rate = _RATE_BESIDE_VECTORS if n_components else _EMBEDDING_RATE
        self._steps = np.full((n_spellings, 2), [_INITIAL_SQUARES, 1], np.float32)
        shares = np.maximum(_DROPOUT, _RARE_DROPOUT / np.sqrt(counts.clip(1)))
        self._thresholds = (256 * shares).astype(np.uint8)
        self._noise = random.permutation(NOISE_BYTES).astype(np.uint8)

        masks, self._codes = tags.constraints(corpus.labels, matrix.n_tokens)
        self.transitions = tags.transitions.copy()
        self._chain = Chain.allocate(
            n_tags, self.transitions, masks, longest(matrix.offsets)
        )
        self._offsets = cut_into_pieces(
            matrix.offsets, self._codes, self._chain, _PIECE_TOKENS
        )
        self._transition_squares = np.full_like(self.transitions, _INITIAL_SQUARES)
        weights = corpus.token_weights * corpus.informative
        self._token_weights = rounded_weights(
            weights / weight_unit(weights), self._offsets
        )
        sizes, epochs = zip(*_EPOCHS_BY_TOKENS.items(), strict=True)
        n_tagged = np.count_nonzero(corpus.informative)
        self.n_epochs = round(np.interp(np.log(n_tagged), np.log(sizes), epochs))

    def epochs(self, passages: np.ndarray, reader: Reader) -> Iterator[None]:
        """Train, and yield after each epoch."""
        offsets, n_done = self._offsets, 0
        sentences, passages = _as_pieces(self._matrix, passages, offsets)
        for _ in range(self.n_epochs):
            order, starts = self._shuffle(passages)
            draws = self._random.random(len(starts) - 1).repeat(np.diff(starts))
            text = [*map(recase, map(sentences.__getitem__, order), draws)]
            places, new_offsets = select_rows(offsets, order)
            for batch in batches(new_offsets[starts], _STEP_TOKENS):
                first, stop = starts[batch.start], starts[batch.stop]
                tokens = places[new_offsets[first] : new_offsets[stop]]
                n_done += len(tokens)
                if self._token_weights[tokens].any():
                    cuts = starts[batch.start : batch.stop + 1] - first
                    done = (n_done - len(tokens) / 2) / (self.n_epochs * len(places))
                    self._step(reader.read(text[first:stop], cuts), tokens, done)
            yield

    def _shuffle(self, passages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scatter some passages, and return the new order of sentences and passages."""
        scattered = self._random.random(len(passages) - 1) < _SCATTERED
        passages = np.union1d(
            passages, np.flatnonzero(scattered.repeat(np.diff(passages)))
        )
        return select_rows(passages, self._random.permutation(len(passages) - 1))

    def _drop(self, values: np.ndarray) -> np.ndarray:
        kept = self._random.random(values.shape, np.float32) >= _DROPOUT
        factors = kept * np.float32(1 / (1 - _DROPOUT))
        values *= factors
        return factors

    def _hidden_spellings(self, text: Text) -> Dropout:
        noise = np.roll(self._noise, self._random.integers(NOISE_BYTES))
        return self._thresholds[text.spellings[1]], noise, _HIDDEN_OR_KEPT

    def _step(self, text: Text, tokens: np.ndarray, done: float) -> None:
        """Learn from a batch, after the share `done` of the training."""
        layers, gradient, chain = self.layers, self._layer_gradients, self._chain
        hidden = self._hidden_spellings(text)
        self._drop(text.vectors)
        embeddings = embed(text, self.table, layers, hidden)
        factors = self._drop(embeddings)
        seen = forward(layers, embeddings @ layers.local, text.tokens, self._drop)

        errors = np.zeros((len(tokens), chain.scores.shape[1]), np.float32)
        errors[:, : chain.n_tags] = seen.scores
        codes, weights = self._codes[tokens], self._token_weights[tokens]
        replace_by_gradients(chain, text.tokens.offsets, codes, weights, errors)
        by_word = backward(
            layers, gradient, seen, text.tokens, errors[:, : chain.n_tags]
        )
        gradient.local[:] = embeddings.T @ by_word
        errors = by_word @ layers.local.T * factors
        gradient.projection[:] = text.vectors.T @ errors

        pace = float(min(1 - done, done / _WARM_UP))
        rate = np.float32(_DENSE_RATE * pace)
        adam_step(self._weights, self._gradient, self._moments, rate)
        step = self._steps, -self._embedding_rate * pace, self.table
        add_to_rows(text.spellings, 0, errors, _NEGLIGIBLE, hidden, 0, *step)
        step_transitions(chain, self._transition_squares, _TRANSITION_RATE * pace)


def _as_pieces(
    matrix: TokenMatrix, passages: np.ndarray, bounds: np.ndarray
) -> tuple[list[Any], np.ndarray]:
    """Return the text cut at `bounds`, and its passages, of which none is very long.

    A step reads whole passages, so long ones would leave too few steps to learn in.
    """
    sentences, offsets = list(matrix.sentences), matrix.offsets
    if len(bounds) > len(offsets):
        starts = np.union1d(offsets[passages], np.setdiff1d(bounds, offsets))
        passages = bounds.searchsorted(starts)
        pieces = unflatten(flatten(sentences), bounds[: passages[-1] + 1])
        owners = offsets.searchsorted(bounds[: passages[-1]], "right") - 1
        sentences = [
            Sentence(piece, language=language_of(sentences[owner]))
            for piece, owner in zip(pieces, owners, strict=True)
        ]
    more_starts = [
        first + part.start
        for first, stop in pairwise(passages)
        if bounds[stop] - bounds[first] > _LONG_PASSAGE_TOKENS
        for part in batches(bounds[first : stop + 1], _SHORT_PASSAGE_TOKENS)
    ]
    return sentences, np.union1d(passages, np.array(more_starts, np.int64))


def _cut(flat: np.ndarray, shapes: list[tuple[int, ...]]) -> Layers:
    """Return layers that share the memory of `flat`, so that one step moves all."""
    parts = np.split(flat, np.cumsum([*map(prod, shapes)])[:-1])
    return Layers(*map(np.reshape, parts, shapes))

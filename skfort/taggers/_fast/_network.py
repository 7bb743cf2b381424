"""A small network that scores tags, and its gradient.

1. A distinct word's *embedding* is the sum of those of its spelling features and of
   its projected pretrained vector.
2. A token's *local* layer reads the embeddings of its word and of the two beside it.
   What a word adds at each of these places is computed once for each distinct word.
3. A *summary* is a narrow projection of the local layer, cheap enough to pass around.
4. The *wide* layer reads the summaries in a window, and their means over the rest of
   the sentence, of the passage, and of the word's other uses in the passage.

Both layers are rectified, and both add to the scores.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skfort._utils._simd import LANES
from skfort.taggers._crf._linear import Dropout, token_scores
from skfort.taggers._fast._kernels import add_contexts, add_windows, rectify
from skfort.taggers._fast._text import N_GROUPINGS, Text, Tokens

EMBEDDING, _LOCAL, _SUMMARY, _WIDE = 64, 64, LANES, 32
_LOCAL_WINDOW, _WIDE_WINDOW = 3, 5

# Applies dropout to a layer in place, and returns the factors that it used.
Drop = Callable[[np.ndarray], np.ndarray]


class Layers(NamedTuple):
    """The network's dense weights, or their gradients."""

    projection: np.ndarray
    local: np.ndarray
    local_bias: np.ndarray
    summary: np.ndarray
    wide: np.ndarray
    wide_bias: np.ndarray
    local_scores: np.ndarray
    wide_scores: np.ndarray


def layer_shapes(n_components: int, n_tags: int) -> list[tuple[int, ...]]:
    """Return the shape of each of the `Layers`."""
    return [
        (n_components, EMBEDDING),
        (EMBEDDING, _LOCAL_WINDOW * _LOCAL),
        (1, _LOCAL),
        (_LOCAL, _SUMMARY),
        ((N_GROUPINGS + _WIDE_WINDOW) * _SUMMARY, _WIDE),
        (1, _WIDE),
        (_LOCAL, n_tags),
        (_WIDE, n_tags),
    ]


def initialize(layers: Layers, random: np.random.Generator) -> None:
    """Give zeroed layers their first weights.

    Those of the means stay 0, so a net that sees no document learns nothing about them.
    """
    for weights, n_inputs in [
        (layers.projection, 2 * len(layers.projection)),
        (layers.local, _LOCAL_WINDOW * EMBEDDING),
        (layers.summary, _LOCAL),
        (layers.wide[N_GROUPINGS * _SUMMARY :], _WIDE_WINDOW * _SUMMARY),
        (layers.wide_scores, _WIDE),
    ]:
        weights += random.standard_normal(weights.shape) / np.sqrt(n_inputs)


def embed(
    text: Text, table: np.ndarray, layers: Layers, dropout: Dropout | None = None
) -> np.ndarray:
    """Return the embedding of each distinct word, given the `table` of spellings."""
    embeddings = np.empty((len(text.vectors), EMBEDDING), np.float32)
    token_scores(text.spellings, 0, len(embeddings), table, dropout, 0, embeddings)
    embeddings += text.vectors @ layers.projection
    return embeddings


class Activations(NamedTuple):
    """What the layers hold for some tokens."""

    local: np.ndarray
    local_factors: np.ndarray | None
    contexts: np.ndarray
    wide: np.ndarray
    scores: np.ndarray


def forward(
    layers: Layers, by_word: np.ndarray, tokens: Tokens, drop: Drop | None = None
) -> Activations:
    """Score the tokens. `by_word` is the words' embeddings times ``layers.local``."""
    n_tokens = len(tokens.words)
    local = layers.local_bias.repeat(n_tokens, axis=0)
    add_windows(by_word, tokens.words, tokens.offsets, local, False)
    rectify(local, np.zeros_like(layers.local_bias))
    factors = drop(local) if drop else None
    summaries = local @ layers.summary
    contexts = np.zeros((n_tokens, len(layers.wide)), np.float32)
    _add_contexts(summaries, tokens, contexts, False)
    wide = contexts @ layers.wide
    rectify(wide, layers.wide_bias)
    scores = local @ layers.local_scores + wide @ layers.wide_scores
    return Activations(local, factors, contexts, wide, scores)


def backward(
    layers: Layers,
    gradient: Layers,
    seen: Activations,
    tokens: Tokens,
    errors: np.ndarray,
) -> np.ndarray:
    """Undo `forward` for the scores' `errors`, and return those of `by_word`.

    The gradient of each layer that `forward` uses is written to `gradient`.
    """
    gradient.local_scores[:] = seen.local.T @ errors
    gradient.wide_scores[:] = seen.wide.T @ errors
    wide = errors @ layers.wide_scores.T * (seen.wide > 0)
    gradient.wide_bias[:] = wide.sum(axis=0)
    gradient.wide[:] = seen.contexts.T @ wide
    summaries = np.zeros((len(errors), _SUMMARY), np.float32)
    _add_contexts(summaries, tokens, wide @ layers.wide.T, True)
    gradient.summary[:] = seen.local.T @ summaries
    local = summaries @ layers.summary.T + errors @ layers.local_scores.T
    local *= seen.local > 0
    local *= seen.local_factors
    gradient.local_bias[:] = local.sum(axis=0)
    by_word = np.zeros((tokens.words.max() + 1, layers.local.shape[1]), np.float32)
    add_windows(by_word, tokens.words, tokens.offsets, local, True)
    return by_word


def _add_contexts(
    summaries: np.ndarray, tokens: Tokens, contexts: np.ndarray, backwards: bool
) -> None:
    sums = np.empty((len(summaries), 2 * LANES), np.float32)
    add_contexts(summaries, tokens.offsets, tokens.groups, contexts, sums, backwards)

"""Compiled steps of the network. Every row of floats is a whole number of vectors."""

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import LANES, full_like, load, maximum, store
from skfort.taggers._crf._linear import Features


@kernel
def add_windows(
    table: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    sums: np.ndarray,
    backwards: bool,
) -> None:
    """Add to each token's row of `sums` what the tokens around it contribute.

    Token ``t`` has the row ``rows[t]`` of `table`. That holds one contribution for each
    place in the window, side by side. `backwards` adds `sums` to `table` instead, which
    is the gradient of this step.
    """
    width = sums.shape[1]
    reach = table.shape[1] // width // 2
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for token in range(first, stop):
            for other in range(max(first, token - reach), min(stop, token + reach + 1)):
                row, start = rows[other], (other - token + reach) * width
                for lane in range(0, width, LANES):
                    both = load(sums, token, lane) + load(table, row, start + lane)
                    if backwards:
                        store(table, row, start + lane, both)
                    else:
                        store(sums, token, lane, both)


@kernel
def rectify(sums: np.ndarray, bias: np.ndarray) -> None:
    """Add the row `bias` to each row of `sums`, and raise what is negative to 0."""
    for token in range(len(sums)):
        for lane in range(0, sums.shape[1], LANES):
            total = load(sums, token, lane) + load(bias, 0, lane)
            store(sums, token, lane, maximum(total, 0))


@kernel
def add_contexts(
    values: np.ndarray,
    offsets: np.ndarray,
    groups: np.ndarray,
    contexts: np.ndarray,
    sums: np.ndarray,
    backwards: bool,
) -> None:
    """Add to each token's row of `contexts` the values of other tokens, side by side.

    A row of `values` is one vector. First comes, for each grouping in `groups`, the
    mean of the other tokens in the group. A window of tokens fills the rest. `sums` is
    workspace, with two vectors a token. `backwards` gives the gradient of this step.
    """
    source, target = (contexts, values) if backwards else (values, contexts)
    zero = full_like(values, 0.0)
    for number, grouping in enumerate(groups):
        read, written = (number * LANES, 0) if backwards else (0, number * LANES)
        for token, group in enumerate(grouping):
            if token == group:
                store(sums, group, 0, load(source, token, read))
                store(sums, group, LANES, zero)
            else:
                store(sums, group, 0, load(sums, group, 0) + load(source, token, read))
                store(sums, group, LANES, load(sums, group, LANES) + 1)
        for token, group in enumerate(grouping):
            others = load(sums, group, 0) - load(source, token, read)
            mean = others / maximum(load(sums, group, LANES), 1)
            store(target, token, written, load(target, token, written) + mean)
    reach = (contexts.shape[1] // LANES - len(groups)) // 2
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for token in range(first, stop):
            for other in range(max(first, token - reach), min(stop, token + reach + 1)):
                start = (len(groups) + other - token + reach) * LANES
                both = load(contexts, token, start) + load(values, other, 0)
                if backwards:
                    store(values, other, 0, both)
                else:
                    store(contexts, token, start, both)


@kernel
def group_tokens(
    words: np.ndarray,
    offsets: np.ndarray,
    passages: np.ndarray,
    last_seen: np.ndarray,
    groups: np.ndarray,
) -> None:
    """Write three groupings of the tokens, which name a group by its first token.

    They are by sentence, by passage, and by word within a passage. In a passage of one
    sentence, the last two leave each token alone. `last_seen` holds -1 for each word.
    """
    for passage in range(len(passages) - 1):
        first, stop = passages[passage], passages[passage + 1]
        for sentence in range(first, stop):
            for token in range(offsets[sentence], offsets[sentence + 1]):
                groups[0, token] = offsets[sentence]
                groups[1, token] = groups[2, token] = token
                if stop - first > 1:
                    if last_seen[words[token]] < offsets[first]:
                        last_seen[words[token]] = token
                    groups[1, token] = offsets[first]
                    groups[2, token] = last_seen[words[token]]


@kernel
def copy_spellings(
    words: np.ndarray, features: Features, n_spellings: int, spellings: Features
) -> None:
    """Write each word's features below `n_spellings`, from those of its first token.

    The words are numbered in the order of their first tokens.
    """
    starts, columns, _, _ = features
    word_starts, word_columns, _, _ = spellings
    n_words = n_entries = word_starts[0] = 0
    for token in range(len(words)):
        if words[token] == n_words:
            for entry in range(starts[token], starts[token + 1]):
                word_columns[n_entries] = columns[entry]
                n_entries += columns[entry] < n_spellings
            n_words += 1
            word_starts[n_words] = n_entries


@kernel
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    rate: np.float32,
) -> None:
    """Take Adam's step on flat arrays. `moments` has a row for each of its two."""
    means, squares = moments[0], moments[1]
    for i in range(len(weights)):
        means[i] += np.float32(0.1) * (gradient[i] - means[i]) + np.float32(1e-20)
        # The tiny constants keep unused weights clear of slow, subnormal numbers.
        square = gradient[i] * gradient[i] + np.float32(1e-12)
        squares[i] += np.float32(0.01) * (square - squares[i])
        weights[i] -= rate * means[i] / np.sqrt(squares[i])

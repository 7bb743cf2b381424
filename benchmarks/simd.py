"""skfort's explicit vector kernels beside the same work in plain numba loops.

    python benchmarks/simd.py

The plain loops run over contiguous rows, in float32 and with the same compiler
options, so that LLVM is free to vectorise them. Their results are checked.
"""

from time import process_time

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import aligned_zeros
from skfort.inference import tag_masks, transition_table
from skfort.inference.chain import Chain, add_marginals, clear_marginals, viterbi
from skfort.taggers._crf._linear import token_scores

LENGTH, N_SENTENCES, N_FEATURES, N_ACTIVE = 20, 5000, 200_000, 25


@kernel
def argmax(row):
    best = 0
    for tag in range(len(row)):
        best = tag if row[tag] > row[best] else best
    return best


@kernel
def plain_scores(columns, first, weights, scores):
    for t in range(LENGTH):
        row = scores[t]
        row[:] = 0
        for entry in range(N_ACTIVE):
            feature = weights[columns[(first + t) * N_ACTIVE + entry]]
            for tag in range(len(row)):
                row[tag] += feature[tag]


@kernel
def plain_product(vector, matrix, result):
    result[:] = 0
    for source in range(len(vector)):
        value, row = vector[source], matrix[source]
        for tag in range(len(result)):
            result[tag] += value * row[tag]


@kernel
def plain_marginals(scores, potentials, reverse, forward, backward, vector):
    """Run scaled forward-backward, and leave the marginals in `forward`."""
    n_tags = len(vector)
    for t in range(LENGTH):
        top, total = scores[t, argmax(scores[t])], np.float32(0)
        if t:
            plain_product(forward[t - 1], potentials, vector)
        else:
            vector[:] = 1
        for tag in range(n_tags):
            backward[t, tag] = np.exp(scores[t, tag] - top)
            total += vector[tag] * backward[t, tag]
        for tag in range(n_tags):
            backward[t, tag] /= total
            forward[t, tag] = vector[tag] * backward[t, tag]
    for t in range(LENGTH - 2, -1, -1):
        plain_product(backward[t + 1], reverse, vector)
        for tag in range(n_tags):
            backward[t, tag] *= vector[tag]
            forward[t, tag] *= vector[tag]


@kernel
def plain_viterbi(best, transitions, vector, path):
    n_tags = len(vector)
    for t in range(1, LENGTH):
        vector[:] = -np.inf
        for source in range(n_tags):
            value, row = best[t - 1, source], transitions[source]
            for tag in range(n_tags):
                vector[tag] = max(vector[tag], value + row[tag])
        for tag in range(n_tags):
            best[t, tag] += vector[tag]
    path[-1] = argmax(best[-1])
    for t in range(LENGTH - 2, -1, -1):
        for tag in range(n_tags):
            vector[tag] = best[t, tag] + transitions[tag, path[t + 1]]
        path[t] = argmax(vector)


@kernel
def plain(columns, weights, tables, work, vector, path, decodes):
    for first in range(0, LENGTH * N_SENTENCES, LENGTH):
        plain_scores(columns, first, weights, work[0])
        if decodes:
            plain_viterbi(work[0], tables[0], vector, path)
        else:
            plain_marginals(work[0], tables[1], tables[2], work[1], work[2], vector)


@kernel
def vectors(features, weights, chain, codes, decodes):
    scores, table = chain.scores, chain.transitions
    for first in range(0, LENGTH * N_SENTENCES, LENGTH):
        token_scores(features, first, LENGTH, weights, None, 0, scores)
        if decodes:
            viterbi(scores, table, chain.n_tags, chain.masks, codes, scores, chain.path)
        else:
            clear_marginals(chain, LENGTH)
            add_marginals(chain, codes, 1.0)


def best_time(function, *arguments):
    times = []
    for _ in range(8):
        start = process_time()
        function(*arguments)
        times.append(process_time() - start)
    return min(times)


def compare(n_tags):
    random, n_tokens = np.random.default_rng(0), LENGTH * N_SENTENCES
    columns = (random.zipf(1.2, n_tokens * N_ACTIVE) % N_FEATURES).astype(np.int32)
    weights = random.normal(0, 0.3, (N_FEATURES, n_tags)).astype(np.float32)
    steps = random.normal(size=(n_tags, n_tags)).astype(np.float32)
    tables = np.array([steps, np.exp(steps), np.exp(steps).T])
    work = np.zeros((3, LENGTH, n_tags), np.float32)
    vector, path = np.zeros(n_tags, np.float32), np.zeros(LENGTH, np.int32)

    table = transition_table(np.ones((n_tags + 1, n_tags + 1), bool))
    table[:n_tags, :n_tags] = steps
    masks, codes = tag_masks(np.ones((LENGTH, n_tags), bool))
    chain = Chain.allocate(n_tags, table, masks, LENGTH)
    wide = aligned_zeros(N_FEATURES, table.shape[1], np.float32)
    wide[:, :n_tags] = weights
    starts, none = np.arange(n_tokens + 1) * N_ACTIVE, np.empty(0, np.float32)
    features = starts, columns, none, none.reshape(n_tokens, 0)

    for job, decodes in [("decoding", True), ("marginals", False)]:
        ours = best_time(vectors, features, wide, chain, codes, decodes)
        theirs = best_time(plain, columns, weights, tables, work, vector, path, decodes)
        print(
            f"{n_tags:4} tags, {job:10}{ours * 1e3:8.1f} ms{theirs * 1e3:8.1f} ms"
            f"{theirs / ours:6.1f} times"
        )
    np.testing.assert_array_equal(chain.path, path)
    np.testing.assert_allclose(chain.marginals[:, :n_tags], work[1], atol=1e-4)


if __name__ == "__main__":
    for n_tags in (9, 17, 45, 200):
        compare(n_tags)

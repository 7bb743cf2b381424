"""The probability of a whole span under a chain: its type and both its boundaries.

A span covers tokens s to e if the tag at s does not continue the one before it, every
tag up to e continues the one before it, and the next tag does not. The forward and
backward sums supply all that lies outside, so a span costs only its own length.
"""

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel
from skfort.inference.chain import Chain, add_marginals, clear_marginals
from skfort.inference.chain_scores import copy_rows, prepare_chain

# The fields of each span that `likely_spans` returns.
FOUND = np.dtype(
    [
        ("start", "i8"),
        ("stop", "i8"),
        ("type", "i8"),
        ("best", "?"),
        ("probability", "f8"),
    ]
)


def likely_spans(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    path: np.ndarray,
    types: np.ndarray,
    joins: np.ndarray,
    least: float,
) -> np.ndarray:
    """Return the spans of `path`, and all others of probability `least` or more.

    `path` gives the index of each token's best tag.
    `types` gives each tag's type, or -1 if it is outside. ``joins[a, b]`` says whether
    tag b continues the span of tag a. The other arrays are as in `chain_scores`.

    Returns
    -------
    ndarray of dtype FOUND
        In order of their starts, which count through all the sentences.
    """
    chain, codes, wide = prepare_chain(scores, offsets, transitions, None)
    n_tags = len(types)
    potentials = chain.potentials[:n_tags, :n_tags]
    steps = np.array([potentials * ~joins, potentials * joins])
    members = types == np.arange(types.max() + 1)[:, None]
    tables = types, joins, members, steps
    rows = _likely_spans(chain, offsets, codes, wide, path, tables, least)
    found = np.empty(len(rows), FOUND)
    for field, column in zip(FOUND.names or (), rows.T, strict=True):
        found[field] = column
    return found


@kernel
def _advance(
    chain: Chain,
    t: int,
    tags: np.ndarray,
    step: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
) -> float:
    """Carry the forward weights `old` into the marked `tags` at token t.

    Return the probability of the taggings that go this way.
    """
    probability = 0.0
    for tag in range(chain.n_tags):
        new[tag] = 0
        if not tags[tag]:
            continue
        if t == 0:
            new[tag] = chain.potentials[-2, tag]
        else:
            for earlier in range(chain.n_tags):
                new[tag] += old[earlier] * step[earlier, tag]
        probability += new[tag] * chain.backward[t, tag]
        new[tag] *= chain.emitted[t, tag]
    return probability


@allocating_kernel
def _likely_spans(
    chain: Chain,
    offsets: np.ndarray,
    codes: np.ndarray,
    scores: np.ndarray,
    path: np.ndarray,
    tables: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    least: float,
) -> np.ndarray:
    types, joins, members, steps = tables
    found, weights = [], np.zeros((2, chain.n_tags))
    for sentence in range(len(offsets) - 1):
        first, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        if not length:
            continue
        copy_rows(scores[first:], chain.scores, length)
        clear_marginals(chain, length)
        add_marginals(chain, codes[first : first + length], 1.0)
        best = path[first : first + length]
        for start in range(length):
            # Where the best tagging's span from here ends, if one starts here.
            best_stop = start
            if start == 0 or not joins[best[start - 1], best[start]]:
                best_stop += 1
                while (
                    best_stop < length and joins[best[best_stop - 1], best[best_stop]]
                ):
                    best_stop += 1
            for kind in range(len(members)):
                tags, bound = members[kind], 0.0
                needed = best_stop if kind == types[best[start]] else start
                for tag in range(chain.n_tags if least <= 1 else 0):
                    bound += chain.marginals[start, tag] * tags[tag]
                if bound < least and needed == start:
                    continue
                # `reached` is the probability that the span gets at least this far.
                before, stop = chain.forward[start - 1], start + 1
                reached = _advance(
                    chain, start, tags, steps[0], before, weights[start % 2]
                )
                while stop <= length and (reached >= least or stop <= needed):
                    further = 0.0
                    if stop < length:
                        old, new = weights[(stop - 1) % 2], weights[stop % 2]
                        further = _advance(chain, stop, tags, steps[1], old, new)
                    probability = min(max(reached - further, 0.0), 1.0)
                    if probability >= least or stop == needed:
                        span = first + start, first + stop, kind, stop == needed
                        found.append((*span, probability))
                    reached, stop = further, stop + 1
    rows = np.empty((len(found), 5))
    for row, (start, stop, kind, is_best, probability) in enumerate(found):
        rows[row] = float(start), float(stop), float(kind), 1.0 * is_best, probability
    return rows

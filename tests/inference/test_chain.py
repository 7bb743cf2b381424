from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from skfort.inference.chain import (
    END,
    START,
    Chain,
    add_marginals,
    add_pair_marginals,
    tag_masks,
    transition_table,
    viterbi,
)
from skfort.inference.chain_nbest import best_paths


class Case:
    """A random chain with some forbidden transitions and tags, and all its paths."""

    def __init__(self, seed, n_tags, length, spread):
        random = np.random.default_rng(seed)
        permitted = random.random((n_tags + 1, n_tags + 1)) < 0.8
        allowed = random.random((length, n_tags)) < 0.7
        # Tag 0 throughout is always possible.
        permitted[0, 0] = permitted[-1, 0] = permitted[0, -1] = allowed[:, 0] = True
        self.n_tags, self.length = n_tags, length
        self.transitions = transition_table(permitted)
        self.transitions[:n_tags, :n_tags] += random.normal(size=(n_tags, n_tags))
        self.masks, self.codes = tag_masks(allowed)
        self.scores = np.zeros((length, self.masks.shape[1]), np.float32)
        self.scores[:, :n_tags] = spread * random.normal(size=(length, n_tags))
        self.paths = {}
        for path in product(*map(np.flatnonzero, allowed)):
            terms = [self.transitions[START, path[0]], self.transitions[END, path[-1]]]
            terms += [self.transitions[pair] for pair in pairwise(path)]
            terms += [self.scores[place] for place in enumerate(path)]
            if np.isfinite(score := np.sum(terms, dtype=float)):
                self.paths[path] = score


def cases(spreads):
    # 17 and 35 tags span two and three vectors.
    sizes = st.sampled_from([(1, 3), (2, 6), (3, 1), (5, 4), (16, 2), (17, 3), (35, 2)])
    return st.builds(
        lambda seed, size, spread: Case(seed, *size, spread),
        st.integers(0, 10**6),
        sizes,
        st.sampled_from(spreads),
    )


@pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 1e-4), (np.float64, 1e-10)])
@given(case=cases([0.1, 2.0]))
def test_sums_equal_enumeration(dtype, atol, case):
    n_tags, length = case.n_tags, case.length
    chain = Chain.allocate(n_tags, case.transitions.astype(dtype), case.masks, length)
    chain.scores[:] = case.scores
    log_sum = add_marginals(chain, case.codes, 2.0)
    add_pair_marginals(chain, length)

    expected = logsumexp(list(case.paths.values()))
    marginals, pairs = np.zeros((length, n_tags)), np.zeros((n_tags, n_tags))
    for path, score in case.paths.items():
        marginals[range(length), path] += 2 * np.exp(score - expected)
        for pair in pairwise(path):
            pairs[pair] += 2 * np.exp(score - expected)
    assert log_sum == pytest.approx(expected, abs=atol)
    np.testing.assert_allclose(chain.marginals[:, :n_tags], marginals, atol=atol)
    by_pair = (chain.pair_sums * chain.potentials[:-2])[:n_tags, :n_tags]
    np.testing.assert_allclose(by_pair, pairs, atol=atol)


@given(case=cases([1e4]))
def test_huge_scores_still_give_distributions(case):
    chain = Chain.allocate(case.n_tags, case.transitions, case.masks, case.length)
    chain.scores[:] = case.scores
    assert np.isfinite(add_marginals(chain, case.codes, 1.0))
    np.testing.assert_allclose(chain.marginals.sum(axis=1), 1, atol=1e-4)


@given(case=cases([0.1, 2.0, 100.0]))
def test_viterbi_finds_the_best_path(case):
    path, room = np.empty(case.length, np.int32), np.empty_like(case.scores)
    arguments = case.scores, case.transitions, case.n_tags, case.masks, case.codes
    assert viterbi(*arguments, room, path)
    assert case.paths[tuple(path)] == pytest.approx(max(case.paths.values()), abs=1e-4)


@given(case=cases([0.1, 2.0]), n=st.integers(1, 40))
def test_n_best_are_the_first_n_of_all_paths(case, n):
    scores = case.scores.astype(float) + case.masks[case.codes]
    paths, totals = best_paths(scores, case.transitions.astype(float), case.n_tags, n)
    np.testing.assert_allclose(totals, sorted(case.paths.values(), reverse=True)[:n])
    np.testing.assert_allclose(totals, [case.paths[tuple(path)] for path in paths])
    assert len(set(map(tuple, paths))) == len(paths)

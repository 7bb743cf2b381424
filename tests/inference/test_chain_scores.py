"""The functions on raw scores, against enumeration."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp

from skfort import inference

OFFSETS = np.array([0, 3, 3, 5])
SCORES = np.random.default_rng(0).normal(size=(5, 3))
STEPS = np.random.default_rng(1).normal(size=(3, 3))
ALLOWED = np.array([[1, 0, 0], [1, 1, 1], [0, 1, 1], [0, 0, 1], [1, 1, 1]], bool)
FORBIDDEN = (0, 2)


def table(steps=STEPS):
    permitted = np.ones((4, 4), bool)
    permitted[FORBIDDEN] = False
    transitions = inference.transition_table(permitted).astype(float)
    transitions[:3, :3] += steps
    return transitions


def taggings(allowed, scores=SCORES, steps=STEPS):
    """Return, for each sentence, the score of each valid tagging."""
    return [
        {
            path: sum(scores[first + t, tag] for t, tag in enumerate(path))
            + sum(steps[pair] for pair in pairwise(path))
            for path in product(*map(np.flatnonzero, allowed[first:stop]))
            if FORBIDDEN not in pairwise(path)
        }
        for first, stop in pairwise(OFFSETS)
    ]


@pytest.mark.parametrize("is_constrained", [False, True])
def test_decoding_marginals_and_n_best(is_constrained):
    constraints = inference.tag_masks(ALLOWED) if is_constrained else None
    arguments = SCORES, OFFSETS, table()
    path = inference.decode(*arguments, constraints)
    marginals, log_sums = inference.marginals(*arguments, constraints)
    best = inference.n_best(*arguments, 2, constraints)
    expected = np.zeros((5, 3))
    for i, scores in enumerate(taggings(ALLOWED | (not is_constrained))):
        ranked = sorted(scores, key=scores.get, reverse=True)
        total = logsumexp(list(scores.values()))
        assert tuple(path[OFFSETS[i] : OFFSETS[i + 1]]) == ranked[0]
        assert log_sums[i] == pytest.approx(total)
        assert list(map(tuple, best[i][0])) == ranked[:2]
        assert best[i][1][0] == pytest.approx(np.exp(scores[ranked[0]] - total))
        for tags, score in scores.items():
            for t, tag in enumerate(tags, OFFSETS[i]):
                expected[t, tag] += np.exp(score - total)
    np.testing.assert_allclose(marginals, expected, atol=1e-9)


def test_the_loss_and_its_gradients():
    def enumerated(theta):
        parts = theta[:15].reshape(5, 3), theta[15:].reshape(3, 3)
        every, allowed = (
            sum(logsumexp(list(s.values())) for s in taggings(mask, *parts))
            for mask in (ALLOWED | True, ALLOWED)
        )
        return 2 * (every - allowed)

    loss, *gradients = inference.chain_loss(
        SCORES, OFFSETS, table(), inference.tag_masks(ALLOWED), np.full(5, 2.0)
    )
    theta = np.append(SCORES, STEPS)
    assert loss == pytest.approx(enumerated(theta))
    expected = approx_fprime(theta, enumerated)
    np.testing.assert_allclose(np.append(*gradients), expected, atol=1e-5)


def test_contradictory_constraints_name_their_sentence():
    constraints = inference.tag_masks(np.eye(3, dtype=bool)[[0, 0, 0, 0, 2]])
    with pytest.raises(inference.NoValidTagging, match="sentence 2 "):
        inference.decode(SCORES, OFFSETS, table(), constraints)

"""The solvers minimise the objective that the docs state."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn_crfsuite import CRF

from skfort import CRFTagger
from skfort.benchmark import reference_features
from skfort.corpus import TokenMatrix
from skfort.datasets import load_sample

X, POS = (rows[::4] for rows in load_sample())
DICTS = [reference_features(sentence) for sentence in X]


def exact(**setting):
    return CRFTagger(solver="lbfgs", tol=1e-12, max_iter=2000, **setting)


def probabilities(tagger, X):
    return np.vstack(tagger.predict_proba(X))


@pytest.mark.parametrize(("l1", "all_states"), [(0, False), (0, True), (0.1, False)])
def test_marginals_agree_with_crfsuite(l1, all_states):
    shared = {"all_possible_states": all_states}
    tight = {"epsilon": 1e-9, "delta": 1e-10, "all_possible_transitions": True}
    theirs = CRF(c1=l1, c2=0.1, **shared, **tight).fit(DICTS, POS)
    ours = exact(l1=l1, l2=0.1, **shared).fit(DICTS, POS)
    unseen = [reference_features(sentence) for sentence in load_sample()[0][1::4]]
    expected = [
        [token[tag] for tag in ours.classes_]
        for sentence in unseen
        for token in theirs.predict_marginals_single(sentence)
    ]
    np.testing.assert_allclose(probabilities(ours, unseen), expected, atol=1e-3)


def test_weight_two_equals_a_duplicate():
    weighted = exact().fit(DICTS, POS, sample_weight=[2] * 10 + [1] * (len(X) - 10))
    doubled = exact().fit(DICTS + DICTS[:10], POS + POS[:10])
    expected = probabilities(doubled, DICTS)
    np.testing.assert_allclose(probabilities(weighted, DICTS), expected, atol=1e-4)
    assert np.abs(probabilities(exact().fit(DICTS, POS), DICTS) - expected).max() > 0.01


@pytest.mark.parametrize("tagger", [exact(), CRFTagger(), CRFTagger(loss="perceptron")])
def test_a_token_of_weight_zero_equals_an_unknown_tag(tagger):
    weights = [[i % 2 for i in range(len(tags))] for tags in POS]
    hidden = [[tag if i % 2 else None for i, tag in enumerate(tags)] for tags in POS]
    seen = {tag for tags in hidden for tag in tags}
    wrong = [[tag or min(seen - {None}) for tag in tags] for tags in hidden]
    expected = probabilities(tagger.fit(DICTS, hidden), DICTS)
    actual = probabilities(tagger.fit(DICTS, wrong, sample_weight=weights), DICTS)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("tagger", "atol"),
    [
        (exact(l2=0.5), 1e-4),
        (CRFTagger(l2=0.5, dropout=0, max_iter=3000, learning_rate=0.5), 0.03),
    ],
)
def test_partial_tags_and_token_weights_against_enumeration(tagger, atol):
    y = [[0, None, 2], [{0, 1}, 1, 1], [2], [1, {0, 2}]]
    weights = [[1, 1, 1], [2, 0.5, 1], [3], [0.25, 1]]
    dense = np.random.default_rng(0).normal(size=(9, 2))
    rows = np.split(dense, [3, 6, 7])

    def objective(theta):
        coef, steps = theta[:6].reshape(3, 2), theta[6:].reshape(3, 3)
        loss = 0.5 * theta @ theta
        for features, tags, w in zip(rows, y, weights, strict=True):
            scores = {
                path: (features * coef[list(path)]).sum()
                + sum(steps[pair] for pair in pairwise(path))
                for path in product(range(3), repeat=len(tags))
            }
            sets = [
                t if isinstance(t, set) else {0, 1, 2} if t is None else {t}
                for t in tags
            ]
            for low, level in pairwise([0, *sorted(set(w))]):
                agreeing = [
                    score
                    for path, score in scores.items()
                    if all(t in sets[i] or w[i] < level for i, t in enumerate(path))
                ]
                gap = logsumexp(list(scores.values())) - logsumexp(agreeing)
                loss += (level - low) * gap
        return loss

    expected = minimize(objective, np.zeros(15)).x
    matrix = TokenMatrix([["w"] * len(tags) for tags in y], dense=dense)
    tagger.fit(matrix, y, sample_weight=weights)
    actual = np.concatenate([tagger.coef_.ravel(), tagger.transitions_.ravel()])
    np.testing.assert_allclose(actual, expected, atol=atol)


@pytest.mark.parametrize("solver", ["adagrad", "lbfgs"])
def test_l1_leaves_exact_zeros_and_l2_shrinks(solver):
    def weights(**setting):
        return CRFTagger(solver=solver, **setting).fit(X, POS).coef_

    assert np.count_nonzero(weights(l1=0.5)) < np.count_nonzero(weights()) / 3
    assert np.linalg.norm(weights(l2=5)) < np.linalg.norm(weights()) / 2


def test_dropout_spreads_weight_to_a_redundant_feature():
    # "always" predicts the tag perfectly, so only its absence makes "often" useful.
    X = [
        [{"always": tag, "often": tag if i % 4 else "?"}]
        for i in range(200)
        for tag in "AB"
    ]
    y = [[token["always"]] for (token,) in X]

    def share(dropout):
        weights = CRFTagger(dropout=dropout).fit(X, y).state_features_
        return weights["often:A", "A"] / weights["always:A", "A"]

    assert share(0.5) > 1.2 * share(0)

"""Cost-sensitive training minimises the softmax-margin loss."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp

from skfort import CRFTagger
from skfort.corpus import Labels, TokenMatrix, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.taggers import CRFModel, Problem
from skfort.taggers._crf._costs import cost_table
from skfort.taggers._crf._objective import PenalisedLoss
from skfort.testing import check_tagger

TAGS = ["B-X", "I-X", "O"]
COSTS = {"B-X": {"O": 0.2, "I-X": 2.5}, "O": {"B-X": 3, "I-X": 0}}
Y = [["B-X", None, "O"], [{"B-X", "O"}, "B-X", "I-X"], ["O"], ["B-X", {"I-X", "O"}]]
WEIGHTS = [[1, 1, 1], [2, 0.5, 1], [3], [0, 1]]
DENSE = np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
MATRIX = TokenMatrix([["w"] * len(tags) for tags in Y], dense=DENSE)


def enumerated(theta, scheme=None, total=logsumexp, l2=0.5):
    coef, steps = theta[:6].reshape(3, 2), theta[6:].reshape(3, 3)
    loss = l2 * theta @ theta
    for features, tags, w in zip(np.split(DENSE, [3, 6, 7]), Y, WEIGHTS, strict=True):
        scores = {
            tuple(TAGS[k] for k in path): (features * coef[list(path)]).sum()
            + sum(steps[pair] for pair in pairwise(path))
            for path in product(range(3), repeat=len(tags))
            if not scheme or (2, 1) not in pairwise([2, *path])
        }
        for low, level in pairwise(sorted({0, *w})):
            sets = [
                TAGS if t is None or u < level else [t] if t in TAGS else t
                for t, u in zip(tags, w, strict=True)
            ]
            costly = [s + sum(map(cost, sets, path)) for path, s in scores.items()]
            agreeing = [s for path, s in scores.items() if path in product(*sets)]
            loss += (level - low) * (total(costly) - total(agreeing))
    return loss


def cost(right, tag):
    return min(0 if one == tag else COSTS.get(one, {}).get(tag, 1) for one in right)


def parameters(tagger):
    return np.concatenate([tagger.coef_.ravel(), tagger.transitions_.ravel()])


@pytest.mark.parametrize("scheme", [None, "IOB2"])
def test_the_objective_equals_enumeration_and_its_gradient_differences(scheme):
    model = CRFModel.zeros(np.array(TAGS, object), scheme, 2)
    weights = np.array(flatten(WEIGHTS), float)
    problem = Problem(MATRIX, Labels.from_tags(Y), weights, 0, 0.5, COSTS)
    places = np.array([row * 16 + tag for tag in range(3) for row in range(2)])
    pairs = np.flatnonzero(np.isfinite(model.transitions[:3]))
    objective = PenalisedLoss(model, problem, np.sort(places), pairs)
    free = np.append(places.argsort(), 6 + pairs // 16 * 3 + pairs % 16)
    theta = np.zeros(15)
    theta[free] = np.random.default_rng(1).normal(size=len(free))
    value, gradient = objective(theta[free])
    assert value == pytest.approx(enumerated(theta, scheme), rel=1e-6)
    slopes = approx_fprime(theta[free], lambda x: objective(x)[0], 1e-7)
    np.testing.assert_allclose(gradient, slopes, atol=1e-4)


@pytest.mark.parametrize(
    ("setting", "atol"),
    [
        ({"solver": "lbfgs", "tol": 1e-12}, 1e-4),
        ({"dropout": 0, "max_iter": 2000, "learning_rate": 0.5}, 0.04),
    ],
)
def test_both_solvers_find_the_enumerated_minimum(setting, atol):
    tagger = CRFTagger(costs=COSTS, l2=0.5, scheme=None, **setting)
    actual = parameters(tagger.fit(MATRIX, Y, WEIGHTS)).astype(float)
    np.testing.assert_allclose(actual, minimize(enumerated, actual).x, atol=atol)


@pytest.mark.parametrize(
    ("loss", "total"), [("likelihood", logsumexp), ("perceptron", max)]
)
def test_partial_fit_reports_the_enumerated_loss(loss, total):
    tagger = CRFTagger(loss=loss, dropout=0, scheme=None).fit(MATRIX, Y, WEIGHTS)
    expected = enumerated(parameters(tagger), total=total, l2=0)
    tagger.set_params(costs=COSTS, learning_rate=1e-9).partial_fit(MATRIX, Y, WEIGHTS)
    assert tagger.loss_curve_[-1] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "setting", [{}, {"solver": "lbfgs"}, {"loss": "perceptron", "max_iter": 20}]
)
@pytest.mark.parametrize(("dear", "other"), ["AB", "BA"])
def test_doubt_is_settled_against_the_dearer_error(setting, dear, other):
    costs = {dear: {other: 4}, other: {dear: 0.1}}
    y = [[dear]] * 45 + [[other]] * 55
    tagger = CRFTagger(costs=costs, **setting).fit([["w"]] * 100, y)
    assert tagger.predict([["w"]])[0] == [dear]


def test_span_types_and_iob2_tags_hold_in_any_scheme():
    classes = np.array(["B-A", "E-A", "O", "S-A", "S-B"], object)
    table = cost_table({"A": {"B": 0.5, "O": 2}, "I-A": {"O": 3}}, classes, "BIOES")
    assert table[[0, 1, 3]].tolist() == [
        [0, 1, 2, 1, 0.5],
        [1, 0, 3, 1, 0.5],
        [1, 1, 2, 0, 0.5],
    ]
    own_scheme = cost_table({"B-A": {"O": 2}, "E-A": {"O": 3}}, classes, "BIOES")
    assert own_scheme[:, 2].tolist() == [2, 3, 0, 1, 1]


def test_predictions_stay_valid_spans():
    X, y = load_sample("chunk")
    tagger = CRFTagger(costs={"NP": {"O": 0.1}}, scheme="BILOU").fit(X[::2], y[::2])
    predicted = tagger.predict(X[1::2])
    assert list(predicted) == list(convert_spans(predicted, "BILOU"))
    assert tagger.score(X[1::2], y[1::2]) > 0.6


def test_the_tagger_contract():
    check_tagger(CRFTagger(costs={}))


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (np.eye(3), "dict like"),
        ({("O", "B-X"): 1}, "dict like"),
        ({"O": {"B-X": -1}}, r"costs\['O'\]\['B-X'\]"),
        ({"O": {"B-X": np.nan}}, "must be a number"),
        ({"O": {"O": 0.9}}, "not a confusion matrix"),
        ({"NOUN": {"VERB": 0.5}}, "Spell them alike"),
    ],
)
def test_bad_costs_are_explained(costs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CRFTagger(costs=costs).fit(MATRIX, Y)

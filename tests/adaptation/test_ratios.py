import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from skfort import SideData
from skfort.adaptation import KLIEP, KMM, ClassifierRatio, RuLSIF, _domain_classifier

each_ratio = pytest.mark.parametrize(
    "ratio", [ClassifierRatio(), KLIEP(), RuLSIF(), KMM()], ids=repr
)


def gaussians(n_source=1000, n_target=600, width=2, mean=0.5, deviation=0.7):
    random = np.random.default_rng(0)
    source = random.normal(size=(n_source, width))
    return source, random.normal(mean, deviation, (n_target, width))


def true_ratio(X, mean=0.5, deviation=0.7):
    return (stats.norm.pdf(X, mean, deviation) / stats.norm.pdf(X)).prod(axis=1)


def fit(ratio, source, target):
    return ratio.fit(source, target=SideData(target))


def rms(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@each_ratio
def test_ratios_are_near_the_true_ones_on_old_and_new_samples(ratio):
    source, target = gaussians()
    truth, new = true_ratio(source), source[:300] + 0.1
    fit(ratio, source, target)
    assert ratio.weights_.mean() == pytest.approx(1)
    assert rms(ratio.weights_, truth) < 0.4 * rms(1, truth)
    assert rms(ratio.predict(new), true_ratio(new)) < 0.4 * rms(1, truth)


@each_ratio
def test_units_do_not_matter(ratio):
    source, target = gaussians(300, 300)
    plain = fit(ratio, source, target).weights_
    scaled = fit(ratio, source * [1e6, 1e-3] + 7, target * [1e6, 1e-3] + 7).weights_
    np.testing.assert_allclose(scaled, plain, atol=0.02)


@each_ratio
def test_weights_are_nearly_even_without_a_shift(ratio):
    fit(ratio, *gaussians(mean=0, deviation=1))
    assert ratio.effective_sample_size_ > 900


@each_ratio
def test_domains_far_apart_are_named_as_such(ratio):
    with pytest.warns(UserWarning, match="hardly overlap"):
        fit(ratio, *gaussians(mean=50))
    assert np.isfinite(ratio.weights_).all()


@each_ratio
@pytest.mark.parametrize(
    "samples", [np.ones((9, 2)), np.eye(2), [["a"], ["b"]], sparse.eye_array(4)]
)
def test_a_source_that_is_its_own_target_gets_even_weights(ratio, samples):
    weights = fit(ratio, samples, samples).weights_
    np.testing.assert_allclose(
        weights, 1, atol=0.7 if isinstance(ratio, (KLIEP, RuLSIF)) else 1e-6
    )


def test_a_wild_value_does_not_hide_the_shift():
    source, target = gaussians()
    clean = fit(ClassifierRatio(), source, target).weights_
    source[0] = -99999
    assert rms(fit(ClassifierRatio(), source, target).weights_[1:], clean[1:]) < 0.1


def test_a_sample_far_beyond_the_target_does_not_take_all_the_weight():
    source, target = gaussians(deviation=1)
    source[0] = 99999
    assert fit(ClassifierRatio(), source, target).effective_sample_size_ > 300


def test_overlap_is_the_shared_mass():
    ratio = fit(ClassifierRatio(), *gaussians(5000, 3000, 1, mean=2, deviation=1))
    assert ratio.overlap_ == pytest.approx(2 * stats.norm.cdf(-1), abs=0.02)


def test_a_change_of_spread_along_a_diagonal_is_seen():
    source, target = gaussians(2000, 2000, 4, mean=0, deviation=1)
    along = np.full(4, 0.5)
    target -= 0.6 * np.outer(target @ along, along)
    truth = true_ratio((source @ along)[:, None], 0, 0.4)
    weights = fit(ClassifierRatio(), source, target).weights_
    assert rms(weights, truth) < 0.3 * rms(1, truth)


def test_held_out_scores_are_those_of_refitting_without_the_sample():
    rows = np.vstack(gaussians(40, 40, 3, deviation=1))
    is_target = np.arange(80) >= 40
    model, held_out = _domain_classifier.fit_domain_classifier(rows, is_target, None)
    design = np.vstack([np.ones(80), rows.T])
    labels = _domain_classifier._soft_labels(is_target)
    _, penalty = _domain_classifier._newton(design, labels, [slice(1, None)])
    refitted = []
    for left_out in range(80):
        # A soft label is two copies of the sample, weighted.
        weights = np.append(1 - labels, labels) * (np.arange(160) % 80 != left_out)
        peer = LogisticRegression(C=1 / penalty[1], tol=1e-8)
        peer.fit(np.tile(rows, (2, 1)), np.arange(160) >= 80, weights)
        refitted.append(peer.decision_function(rows)[left_out])
    assert rms(held_out, refitted) < 0.1 * rms(model.decision_function(rows), refitted)


def test_a_long_table_is_fitted_on_a_part_and_scored_whole(monkeypatch):
    monkeypatch.setattr(_domain_classifier, "_MAX_FITTED", 700)
    source, target = gaussians(5000, 600)
    ratio, truth = fit(ClassifierRatio(), source, target), true_ratio(source)
    assert rms(ratio.predict(source), truth) < 0.25 * rms(1, truth)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "classifier", [None, RandomForestClassifier(10, random_state=0)]
)
def test_a_classifier_that_could_memorise_noise_gives_even_weights(classifier, form):
    source, target = map(form, gaussians(100, 100, 300, mean=0, deviation=1))
    assert fit(ClassifierRatio(classifier), source, target).effective_sample_size_ > 80


def test_your_own_classifier_is_calibrated():
    source, target = gaussians(deviation=1)
    timid = ClassifierRatio(LogisticRegression(C=1e-4))
    truth = true_ratio(source, deviation=1)
    assert rms(fit(timid, source, target).predict(source), truth) < 0.25 * rms(1, truth)


def test_the_relative_ratio_is_flatter():
    source, target = gaussians()
    truth = true_ratio(source) / (0.5 * true_ratio(source) + 0.5)
    assert rms(fit(RuLSIF(alpha=0.5), source, target).predict(source), truth) < 0.12


def test_kmm_solves_its_quadratic_program():
    source, target = gaussians(25, 20)
    both = stats.zscore(np.vstack([source, target]))
    kernel = np.exp(-cdist(both, both, "sqeuclidean") / 2)

    def objective(weights):
        gap = np.append(weights / 25, np.full(20, -1 / 20))
        return 100 * (gap @ kernel @ gap + 0.1 * ((weights - 1) ** 2).sum() / 25**2)

    exact = optimize.minimize(
        objective,
        np.ones(25),
        bounds=[(0, 2)] * 25,
        constraints={"type": "eq", "fun": lambda weights: weights.mean() - 1},
        tol=1e-10,
    ).x
    kmm = fit(KMM(bandwidth=1, l2=0.1, max_weight=2), source, target)
    np.testing.assert_allclose(kmm.weights_, exact, atol=0.02)


def topics(n_sport, n_law):
    return ["Goal in the match"] * n_sport + ["the court RULED"] * n_law


FORMS = {
    "documents": topics,
    "Series": lambda *n: pd.Series(topics(*n), np.arange(sum(n))[::-1]),
    "unspaced": lambda a, b: (
        [f"比赛{chr(0x5000 + a + i)}" for i in range(a)] + ["法院"] * b
    ),
    "sentences": lambda *n: [text.split() for text in topics(*n)],
    "dict tokens": lambda *n: [[{"w": w} for w in t.split()] for t in topics(*n)],
    "token column": lambda *n: pd.DataFrame({"tokens": map(str.split, topics(*n))}),
    "text column": lambda *n: pd.DataFrame({"text": topics(*n), "domain": str(n)}),
    "categories": lambda *n: pd.DataFrame(
        {"c": pd.Categorical(np.repeat(["a", "b"], n))}
    ),
    "dates": lambda *n: pd.DataFrame({"d": pd.to_datetime(["2020", "2021"]).repeat(n)}),
    "missing": lambda *n: pd.DataFrame({"x": np.repeat([1, np.nan], n), "y": np.nan}),
    "records": lambda *n: [{"x": int(x), "c": "k"} for x in np.repeat([0, 1], n)],
    "lists": lambda *n: np.repeat([[0], [1]], n, axis=0).tolist(),
    "sparse": lambda *n: sparse.coo_matrix(np.repeat(np.eye(2), n, axis=0)),
}


@pytest.mark.parametrize("make", FORMS.values(), ids=FORMS)
def test_every_form_of_input_gives_the_ratio_of_the_counts(make):
    ratio = fit(ClassifierRatio(), make(400, 100), make(150, 150))
    expected = pytest.approx([0.5 / 0.8, 0.5 / 0.2], rel=0.1)
    assert [ratio.weights_[:400].mean(), ratio.weights_[400:].mean()] == expected
    assert list(pickle.loads(pickle.dumps(ratio)).predict(make(1, 1))) == expected


def test_columns_are_matched_by_name():
    source, target = (pd.DataFrame(X * [1, 9], columns=["a", "b"]) for X in gaussians())
    straight = fit(ClassifierRatio(), source, target).weights_
    swapped = fit(ClassifierRatio(), source, target[["b", "a"]]).weights_
    np.testing.assert_array_equal(swapped, straight)


TABLE = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (np.eye(2), np.eye(3), "source has 2 columns, but target has 3"),
        (sparse.eye_array(2), sparse.eye_array(3), "source has 2 columns"),
        (TABLE, TABLE.rename(columns={"b": "c"}), r"lacks \['b'\] and adds \['c'\]"),
        (TABLE, TABLE.astype(str), "'a' holds numbers in only one"),
        ([["a"], ["b"]], ["a", "b"], "holds sentences, but target holds documents"),
        (np.eye(2), np.eye(2)[:1], "at least two"),
        (np.eye(2), np.full((2, 2), np.inf), "infinite"),
        (np.ones(2), np.ones(2), "as a column"),
        (np.eye(2), np.empty((0, 2)), "target is empty"),
    ],
)
def test_samples_that_cannot_be_compared_are_refused(source, target, message):
    with pytest.raises(ValueError, match=message):
        fit(ClassifierRatio(), source, target)


@pytest.mark.parametrize(
    ("ratio", "name"),
    [
        (ClassifierRatio(cv=1), "cv"),
        (KLIEP(bandwidth=0), "bandwidth"),
        (KLIEP(n_centers=0), "n_centers"),
        (RuLSIF(alpha=1), "alpha"),
        (RuLSIF(l2=-1), "l2"),
        (KMM(max_weight=0.5), "max_weight"),
    ],
)
def test_bad_parameters_are_named(ratio, name):
    with pytest.raises(ValueError, match=name):
        fit(ratio, *gaussians(20, 20))

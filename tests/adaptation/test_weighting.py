import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn_crfsuite import CRF

from skfort import CRFTagger, SideData
from skfort.adaptation import KMM, ImportanceWeightedAdapter, LabelShiftAdapter
from skfort.benchmark import benchmark
from skfort.datasets import load_sample
from skfort.features import ToDicts, TokenFeatures
from skfort.metrics import tagging_score
from skfort.model_selection import LeaveOneDomainOut
from skfort.taggers import MostFrequentTagger, TargetMixin
from skfort.testing import check_tagger

RANDOM = np.random.default_rng(0)
SOURCE, TARGET = RANDOM.normal(0, 1, (1000, 1)), RANDOM.normal(1, 0.4, (500, 1))
SQUARES = SOURCE[:, 0] ** 2


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


def adapt(estimator, X=SOURCE, y=SQUARES, target=TARGET, **options):
    adapter = ImportanceWeightedAdapter(estimator, **options)
    return adapter.fit(X, y, target=SideData(target))


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_ = X
        return self


@pytest.mark.parametrize("ratio", [None, KMM()])
def test_a_line_is_fitted_to_the_target_not_the_source(ratio):
    adapter = adapt(LinearRegression(), ratio=ratio)
    assert adapter.estimator_.coef_ == pytest.approx([2], abs=0.4)  # Unweighted: 0.
    assert adapter.weights_.mean() == pytest.approx(1)
    assert adapter.effective_sample_size_ == pytest.approx(
        1000**2 / (adapter.weights_**2).sum()
    )


def test_only_a_pipelines_last_step_is_weighted(routing):
    pipeline = make_pipeline(StandardScaler(), make_pipeline(Ridge()))
    adapter = adapt(pipeline)
    scaled = StandardScaler().fit_transform(SOURCE)
    expected = Ridge().fit(scaled, SQUARES, adapter.weights_).predict(scaled)
    np.testing.assert_allclose(adapter.predict(SOURCE), expected)


@pytest.mark.parametrize(
    "wrapper",
    [
        GridSearchCV(LogisticRegression(), {}),
        VotingClassifier([("only", LogisticRegression())]),
        OneVsRestClassifier(LogisticRegression()),
        make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression())),
    ],
)
def test_weights_pass_through_other_wrappers(wrapper, routing):
    adapter = adapt(wrapper, y=SQUARES > 1)
    expected = LogisticRegression().fit(SOURCE, SQUARES > 1, adapter.weights_)
    assert not adapter.resampled_
    assert np.mean(adapter.predict(SOURCE) == expected.predict(SOURCE)) > 0.99


def test_weights_pass_through_a_transformed_target():
    adapter = adapt(TransformedTargetRegressor(Ridge()))
    assert not adapter.resampled_
    assert adapter.estimator_.regressor_.coef_ == pytest.approx([2], abs=0.15)


def test_a_learner_without_weights_gets_each_sample_its_weights_number_of_times():
    adapter = adapt(Recorder())
    copies = (adapter.estimator_.X_ == SOURCE.T).sum(axis=0)
    assert adapter.resampled_
    assert np.abs(copies - adapter.weights_).max() < 1


def test_crfsuite_is_resampled_and_scored_as_a_tagger():
    X, y = load_sample("chunk")
    crf = make_pipeline(TokenFeatures(), ToDicts(), CRF(max_iterations=5))
    adapter = adapt(crf, X[::2], y[::2], X[51:100:2] + X[1::8])
    assert adapter.resampled_
    assert adapter.predict([["a", "b"], ["c", "d"]]).shape == (2,)
    assert adapter.score(X, y) == tagging_score(y, adapter.predict(X)) > 0.3


def test_flattening_is_a_power_and_clipping_a_ceiling():
    whole = adapt(Ridge(), flattening=1, clip=None).weights_
    roots = np.sqrt(whole)
    np.testing.assert_allclose(
        adapt(Ridge(), flattening=0.5).weights_, roots / roots.mean()
    )
    np.testing.assert_array_equal(adapt(Ridge(), flattening=0).weights_, 1)
    clipped = adapt(Ridge(), clip=3).weights_
    assert (clipped.max(), clipped.mean()) == pytest.approx((3, 1))
    assert np.ptp((clipped / whole)[clipped < 3]) < 1e-9


def test_weights_are_mild_when_words_outnumber_sentences():
    X, y = load_sample()
    adapter = adapt(MostFrequentTagger(), X[::2], y[::2], X[151::2])
    assert adapter.effective_sample_size_ == pytest.approx(95, abs=0.1)
    assert adapter.weights_[75:].mean() > 1.1 * adapter.weights_[:75].mean()


def test_domains_that_do_not_overlap_are_not_weighted():
    with pytest.warns(UserWarning, match="hardly overlap"):
        adapter = adapt(Ridge(), target=TARGET + 100)
    np.testing.assert_array_equal(adapter.weights_, 1)


def test_no_target_warns_and_fits_unadapted():
    with pytest.warns(UserWarning, match="without adaptation"):
        adapter = ImportanceWeightedAdapter(Ridge()).fit(SOURCE, SQUARES)
    assert adapter.estimator_.coef_ == Ridge().fit(SOURCE, SQUARES).coef_


def test_your_own_weights_multiply_the_ratios():
    own = np.arange(1000) % 3
    adapter = ImportanceWeightedAdapter(Ridge())
    adapter.fit(SOURCE, SQUARES, target=SideData(TARGET), sample_weight=own)
    expected = Ridge().fit(SOURCE, SQUARES, own * adapter.weights_)
    assert adapter.estimator_.coef_ == pytest.approx(expected.coef_)


SWIMMING, HIDING = ["duck", "swims", "slowly"], ["duck", "quickly", "now"]


@pytest.mark.parametrize("features", [None, TokenFeatures()])
def test_a_tagger_takes_the_reading_that_the_target_favours(features):
    X = [SWIMMING] * 140 + [HIDING] * 60
    y = [["N", "V", "ADV"]] * 140 + [["V", "ADV", "ADV"]] * 60
    target = [SWIMMING] * 40 + [HIDING] * 160
    adapter = adapt(MostFrequentTagger(), X, y, target, features=features)
    assert adapter.predict([["duck"]])[0] == ["V"]


def test_token_weights_follow_the_words():
    X, y = [["lol", "the", "hereby"]] * 100, [["X", "DET", "ADV"]] * 100
    target = [["lol", "lol", "the", "the", "lol", "hereby"]] * 50
    adapter = adapt(CRFTagger(), X, y, target, level="token")
    assert np.mean(list(adapter.weights_), 0) == pytest.approx([1.5, 1, 0.5], abs=0.15)


def test_features_choose_what_the_domains_are_compared_on():
    X = np.column_stack([SOURCE, np.zeros(1000)])
    target = np.column_stack([TARGET, np.ones(500)])
    first = FunctionTransformer(lambda rows: rows[:, :1])
    weights = adapt(Ridge(), X, target=target, features=first).weights_
    np.testing.assert_allclose(weights, adapt(Ridge()).weights_)


@pytest.mark.parametrize(
    "options", [{"flattening": 2}, {"clip": 0.5}, {"level": "word"}, {"level": "token"}]
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        adapt(Ridge(), **options)


def test_a_classifier_in_place_of_a_ratio_is_refused():
    with pytest.raises(TypeError, match=r"ClassifierRatio\(classifier\)"):
        adapt(Ridge(), ratio=LogisticRegression())


def test_it_keeps_the_tagger_contract():
    target = SideData(load_sample()[0][1::3])
    check_tagger(ImportanceWeightedAdapter(CRFTagger()), params={"target": target})


class SelfTargeted(ImportanceWeightedAdapter):
    """scikit-learn's checks pass no target, so this one supplies its own."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sample_weight, SideData(X))


@pytest.mark.filterwarnings("ignore:No target was given")
@parametrize_with_checks(
    [
        ImportanceWeightedAdapter(LogisticRegression(tol=1e-9)),
        ImportanceWeightedAdapter(LinearRegression()),
        SelfTargeted(LogisticRegression(tol=1e-9)),
        LabelShiftAdapter(LogisticRegression()),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


class Spy(TargetMixin, MostFrequentTagger):
    """Notes everything that reaches its fit."""

    fits = []  # noqa: RUF012

    def fit(self, X, y, target=None, sample_weight=None):
        self.fits.append((X, y, target, sample_weight))
        return super().fit(X, y, sample_weight)


@pytest.fixture
def marked():
    """Return the sample with the domain written into every tag."""
    Spy.fits.clear()
    X, y = load_sample()
    return X, [[f"{s.domain} {t}" for t in tags] for s, tags in zip(X, y, strict=True)]


def check_each_fold_saw_only_the_words_of_its_domain(X, folds):
    domains = sorted({sentence.domain for sentence in X})
    for held_out, (train, tags, target, weights) in zip(domains, folds, strict=True):
        own = [sentence for sentence in X if sentence.domain == held_out]
        assert (list(target.X), target.y) == (own, None)
        assert not any(tag.startswith(held_out) for row in tags for tag in row)
        expected = adapt(MostFrequentTagger(), train, tags, own).weights_
        np.testing.assert_array_equal(weights, expected)


@pytest.mark.filterwarnings("ignore:The source and the target hardly overlap")
def test_no_held_out_label_reaches_fit_in_a_search(marked, routing):
    X, y = marked
    search = GridSearchCV(ImportanceWeightedAdapter(Spy()), {}, cv=LeaveOneDomainOut())
    search.fit(X, y, target=SideData(X, y))  # Even labels handed over stay out.
    *folds, (_, _, target, weights) = Spy.fits
    check_each_fold_saw_only_the_words_of_its_domain(X, folds)
    assert (target.X, target.y) == (X, None)
    np.testing.assert_array_equal(weights, 1)


@pytest.mark.filterwarnings("ignore:The source and the target hardly overlap")
def test_no_held_out_label_reaches_fit_in_benchmark(marked, routing):
    X, y = marked
    benchmark({"adapter": ImportanceWeightedAdapter(Spy())}, X, y, baselines={})
    check_each_fold_saw_only_the_words_of_its_domain(X, Spy.fits)


def test_documents_in_a_frame_are_searched_by_domain(routing):
    # The length of a review decides its class one way for books, the other for tools.
    kinds = {"book": 1, "book very long": 0, "tool": 0, "tool very long": 1}
    shops = {"a": [450, 450, 50, 50], "b": [50, 50, 200, 200]}
    X = pd.DataFrame(
        [(t, shop) for shop, n in shops.items() for t in np.repeat(list(kinds), n)],
        columns=["text", "domain"],
    )
    words = make_column_transformer((CountVectorizer(), "text"))
    adapter = ImportanceWeightedAdapter(make_pipeline(words, LogisticRegression()))
    search = GridSearchCV(adapter, {"flattening": [0, 1]}, cv=LeaveOneDomainOut())
    search.fit(X, X["text"].map(kinds), target=SideData(X))
    assert search.cv_results_["mean_test_score"] == pytest.approx([0.15, 0.85])


def test_equally_long_target_sentences_are_not_a_table():
    X, y = np.array([["a", "b"], ["c", "d"]] * 20), [["A", "B"], ["C", "D"]] * 20
    new = np.array([["a", "b"]] * 36 + [["c", "d"]] * 4)
    adapter = ImportanceWeightedAdapter(CRFTagger()).fit(X, y, target=SideData(new))
    assert adapter.weights_[::2].mean() > adapter.weights_[1::2].mean()

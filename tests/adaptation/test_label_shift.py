import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, SideData
from skfort.adaptation import LabelShiftAdapter

MEANS = np.array([[0, 0], [2, 0], [0, 2]])
NAMES = np.array(["ham", "phish", "spam"])
NEW_SHARES = [0.1, 0.2, 0.7]


def draw(shares, seed):
    random = np.random.default_rng(seed)
    codes = random.choice(3, 4000, p=shares)
    return random.normal(MEANS[codes]), NAMES[codes]


(X, Y), (TARGET, GOLD) = draw([0.6, 0.3, 0.1], 0), draw(NEW_SHARES, 1)


@pytest.mark.parametrize("method", ["em", "bbse"])
@pytest.mark.parametrize("classifier", [GaussianNB(), RidgeClassifier()])
def test_the_new_shares_and_posteriors_are_found(classifier, method):
    adapter = LabelShiftAdapter(classifier, method=method)
    adapter.fit(X, Y, target=SideData(TARGET))
    assert adapter.target_prior_ == pytest.approx(NEW_SHARES, abs=0.04)
    joint = stats.norm.pdf(TARGET[:, None], MEANS).prod(axis=2) * NEW_SHARES
    exact = joint / joint.sum(axis=1, keepdims=True)
    assert np.abs(adapter.predict_proba(TARGET) - exact).mean() < 0.04
    assert adapter.score(TARGET, GOLD) > adapter.estimator_.score(TARGET, GOLD) + 0.05


def test_an_overconfident_classifier_is_calibrated_first():
    # Naive Bayes counts each copy of a column as new evidence.
    adapter = LabelShiftAdapter(GaussianNB())
    adapter.fit(np.tile(X, 3), Y, target=SideData(np.tile(TARGET, 3)))
    assert adapter.target_prior_ == pytest.approx(NEW_SHARES, abs=0.03)


def test_documents_that_are_never_confused():
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    adapter = LabelShiftAdapter(pipeline)
    adapter.fit(["good", "bad"] * 3, [1, 0] * 3, target=SideData(["good"] * 9))
    assert adapter.target_prior_[1] > 0.99


@pytest.mark.parametrize(
    ("adapter", "y", "target", "message"),
    [
        (LabelShiftAdapter(CRFTagger()), Y, TARGET, "needs a classifier"),
        (LabelShiftAdapter(GaussianNB(), method="mle"), Y, TARGET, "method"),
        (LabelShiftAdapter(GaussianNB()), Y, TARGET[:, :1], "target has 1"),
        (LabelShiftAdapter(GaussianNB()), ["odd", *Y[1:]], TARGET, "single sample"),
        (LabelShiftAdapter(DummyClassifier(), method="bbse"), Y, TARGET, "apart"),
    ],
)
def test_what_cannot_work_is_refused(adapter, y, target, message):
    with pytest.raises((TypeError, ValueError), match=message):
        adapter.fit(X, y, target=SideData(target))

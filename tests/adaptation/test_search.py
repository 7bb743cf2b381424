import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skfort import CRFTagger, SideData
from skfort.adaptation import ImportanceWeightedAdapter, ImportanceWeightedSearchCV
from skfort.datasets import load_sample
from skfort.testing import check_tagger

RANDOM = np.random.default_rng(0)
X, TARGET = RANDOM.normal(0, 1, (3000, 1)), RANDOM.normal(1, 0.5, (3000, 1))
Y = X[:, 0] ** 2


@pytest.mark.parametrize("routing", [False, True])
def test_the_score_estimates_that_on_the_target(routing):
    line = make_pipeline(StandardScaler(), LinearRegression())
    with config_context(enable_metadata_routing=routing):
        search = ImportanceWeightedSearchCV(line, {}).fit(X, Y, target=SideData(TARGET))
    true_error = np.mean((search.predict(TARGET) - TARGET[:, 0] ** 2) ** 2)
    assert -search.best_score_ == pytest.approx(true_error, rel=0.15)
    np.testing.assert_allclose(search.predict(X), line.fit(X, Y).predict(X))


def test_it_chooses_weighting_where_plain_validation_would_not():
    adapter = ImportanceWeightedAdapter(LinearRegression())
    search = ImportanceWeightedSearchCV(
        adapter, {"flattening": [0, 1]}, cv=GroupKFold(3)
    )
    search.fit(X, Y, target=SideData(TARGET), groups=np.arange(3000) % 3)
    assert search.best_params_ == {"flattening": 1}
    assert search.best_estimator_.flattening_ == 1


@pytest.mark.parametrize(
    ("target", "message"), [(None, "No target"), (SideData(TARGET + 99), "overlap")]
)
def test_without_a_usable_target_it_is_plain_validation(target, message):
    search = ImportanceWeightedSearchCV(LinearRegression(), {}, scoring="r2")
    with pytest.warns(UserWarning, match=message):
        search.fit(X, Y, target=target)
    plain = cross_val_score(LinearRegression(), X, Y).mean()
    assert search.best_score_ == pytest.approx(plain)


def test_a_scorer_that_cannot_take_weights_is_refused():
    search = ImportanceWeightedSearchCV(LinearRegression(), {}, scoring=lambda *_: 0)
    with pytest.raises(TypeError, match="make_scorer"):
        search.fit(X, Y, target=SideData(TARGET))


def test_it_keeps_the_tagger_contract():
    search = ImportanceWeightedSearchCV(CRFTagger(), {}, cv=2)
    check_tagger(search, params={"target": SideData(load_sample()[0][1::3])})

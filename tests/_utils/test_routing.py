import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skfort._utils import address_fit_params, fit_weighted

PARAMS = {"sample_weight": 1, "groups": 2, "target": 3}
PIPELINE = Pipeline([("skip", "passthrough"), ("nb", GaussianNB())])


@pytest.mark.parametrize(
    ("estimator", "off", "on"),
    [
        (KNeighborsClassifier(), {}, {}),
        (GaussianNB(), {"sample_weight": 1}, {"sample_weight": 1}),
        (
            Pipeline([("scale", StandardScaler()), ("inner", PIPELINE)]),
            {"scale__sample_weight": 1, "inner__nb__sample_weight": 1},
            {"sample_weight": 1},
        ),
        (GridSearchCV(PIPELINE, {}), {"nb__sample_weight": 1}, {"sample_weight": 1}),
        (
            GridSearchCV(KNeighborsClassifier(), {}, cv=GroupKFold()),
            {"groups": 2},
            {"groups": 2},
        ),
    ],
)
def test_names_are_spelt_for_the_routing_mode(estimator, off, on):
    assert address_fit_params(estimator, PARAMS) == off
    with config_context(enable_metadata_routing=True):
        assert address_fit_params(estimator, PARAMS) == on


def test_an_alias_is_delivered_with_routing_on():
    with config_context(enable_metadata_routing=True):
        pipeline = Pipeline([("nb", GaussianNB().set_fit_request(sample_weight="w"))])
        assert address_fit_params(pipeline, {"w": 1, "v": 2}) == {"w": 1}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "wrapper",
    [
        OneVsRestClassifier(LogisticRegression()),
        RFE(LogisticRegression(), n_features_to_select=2),
        GridSearchCV(LogisticRegression(), {}, cv=2),
    ],
)
def test_weights_reach_a_wrapped_learner_and_no_transformer(wrapper, routing):
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(40, 2)), np.arange(40) % 2, random.random(40)
    scaled = StandardScaler().fit_transform(X)
    expected = LogisticRegression().fit(scaled, y, weights).predict_proba(scaled)
    with config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(StandardScaler(), clone(wrapper))
        fitted = fit_weighted(pipeline, X, y, weights)
    np.testing.assert_allclose(fitted.predict_proba(X), expected)

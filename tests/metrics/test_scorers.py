from functools import partial

import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn_crfsuite import CRF

from skfort import metrics
from skfort.taggers import MostFrequentTagger

# Equally long, so that sklearn-crfsuite predicts a matrix.
X = [["the", "dog", "ran"], ["a", "cat", "sat"], ["dog", "ran", "the"]] * 2
y = [["B-N", "I-N", "B-V"], ["B-N", "I-N", "B-V"], ["B-N", "B-X", "B-X"]] * 2
SPLIT = [([0, 1, 3, 4], [0, 2])]
SCORERS = {
    "tagging": metrics.tagging_score,
    "token_accuracy": metrics.token_accuracy,
    "span_precision": metrics.span_precision,
    "span_recall": metrics.span_recall,
    "span_f1": metrics.span_f1,
    "strict_span_f1": partial(metrics.span_f1, mode="strict"),
}


def to_dicts(sentences):
    return [[{"word": word} for word in sentence] for sentence in sentences]


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.mark.parametrize(
    "tagger",
    [MostFrequentTagger(), make_pipeline(FunctionTransformer(to_dicts), CRF())],
)
@pytest.mark.usefixtures("routing")
def test_scorers_give_their_metrics(tagger):
    scoring = {name: getattr(metrics, f"{name}_scorer") for name in SCORERS}
    result = cross_validate(
        tagger, X, y, cv=SPLIT, scoring=scoring, return_estimator=True
    )
    predicted = result["estimator"][0].predict([X[0], X[2]])
    for name, score in SCORERS.items():
        assert 0 < result[f"test_{name}"][0] == score([y[0], y[2]], predicted) < 1


def test_a_search_weights_the_score_in_both_routing_modes(routing):
    tagger = MostFrequentTagger()
    if routing:
        tagger.set_fit_request(sample_weight=True)
    search = GridSearchCV(tagger, {}, cv=SPLIT, scoring=metrics.token_accuracy_scorer)
    search.fit(X, y, sample_weight=[3, 1, 1, 1, 1, 1])
    assert search.best_score_ == pytest.approx((3 * 3 + 1) / (3 * 3 + 3))

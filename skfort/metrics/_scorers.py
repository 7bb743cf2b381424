"""The scores as objects for scikit-learn's ``scoring=``."""

from collections.abc import Callable
from typing import Any

from sklearn import config_context
from sklearn.metrics import make_scorer

from skfort.metrics._scores import (
    span_f1,
    span_precision,
    span_recall,
    tagging_score,
    token_accuracy,
)


def _scorer(score: Callable[..., float], **options: Any) -> Any:
    # A search hands its weights to the scorer with routing off. Asking for them
    # makes it do the same with routing on.
    with config_context(enable_metadata_routing=True):
        return make_scorer(score, **options).set_score_request(sample_weight=True)


tagging_scorer = _scorer(tagging_score)
token_accuracy_scorer = _scorer(token_accuracy)
span_precision_scorer = _scorer(span_precision)
span_recall_scorer = _scorer(span_recall)
span_f1_scorer = _scorer(span_f1)
strict_span_f1_scorer = _scorer(span_f1, mode="strict")

"""Scores for taggers, and tests of whether one tagger really beats another."""

from typing import TYPE_CHECKING

from skfort._utils._lazy import import_on_demand

if TYPE_CHECKING:
    from skfort.metrics._alignment import align_predictions
    from skfort.metrics._answers import answer_f1, exact_match, true_answers
    from skfort.metrics._attachment import (
        check_heads,
        directed_attachment,
        undirected_attachment,
    )
    from skfort.metrics._characters import measure_texts
    from skfort.metrics._columns import column_scores, comparable_columns
    from skfort.metrics._entities import are_entities, entity_f1
    from skfort.metrics._pairs import scores_by_pair
    from skfort.metrics._report import tagging_report
    from skfort.metrics._scorers import (
        span_f1_scorer,
        span_precision_scorer,
        span_recall_scorer,
        strict_span_f1_scorer,
        tagging_scorer,
        token_accuracy_scorer,
    )
    from skfort.metrics._scores import (
        SpanScores,
        span_f1,
        span_precision,
        span_recall,
        span_scores,
        tagging_score,
        token_accuracy,
    )
    from skfort.metrics._significance import (
        Comparison,
        Interval,
        bootstrap_interval,
        randomization_test,
    )
    from skfort.metrics._subset import (
        ambiguous_accuracy,
        seen_accuracy,
        unseen_accuracy,
        unseen_word_rate,
    )
    from skfort.metrics._tally import choose_metric
else:
    __getattr__, __dir__ = import_on_demand(__name__)

__all__ = [
    "Comparison",
    "Interval",
    "SpanScores",
    "align_predictions",
    "ambiguous_accuracy",
    "answer_f1",
    "bootstrap_interval",
    "column_scores",
    "directed_attachment",
    "entity_f1",
    "exact_match",
    "randomization_test",
    "scores_by_pair",
    "seen_accuracy",
    "span_f1",
    "span_f1_scorer",
    "span_precision",
    "span_precision_scorer",
    "span_recall",
    "span_recall_scorer",
    "span_scores",
    "strict_span_f1_scorer",
    "tagging_report",
    "tagging_score",
    "tagging_scorer",
    "token_accuracy",
    "token_accuracy_scorer",
    "undirected_attachment",
    "unseen_accuracy",
    "unseen_word_rate",
]

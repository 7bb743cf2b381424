"""Scores for taggers, and tests of whether one tagger really beats another."""

from skfort.metrics._scores import (
    SpanScores,
    span_f1,
    span_precision,
    span_recall,
    span_scores,
    tagging_score,
    token_accuracy,
)

__all__ = [
    "SpanScores",
    "span_f1",
    "span_precision",
    "span_recall",
    "span_scores",
    "tagging_score",
    "token_accuracy",
]

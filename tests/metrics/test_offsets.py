"""Every score of spans also takes them by their offsets."""

import pandas as pd
import pytest

from skfort import Span
from skfort.metrics import (
    bootstrap_interval,
    randomization_test,
    span_scores,
    tagging_report,
    tagging_score,
    token_accuracy,
)

TAGS = [
    [["O", "O", "O"], ["B-PER", "I-PER", "B-LOC"], ["B-LOC", "O", "O"]] * 9,
    [["O", "B-PER", "O"], ["B-PER", "O", "B-LOC"], ["B-LOC", "O", "O"]] * 9,
    [["O", "O", "O"], ["O", "O", "O"], ["B-LOC", "O", "B-LOC"]] * 9,
]
SPANS = [
    [[], [(0, 2, "PER"), (2, 3, "LOC")], [(0, 1, "LOC")]] * 9,
    [[Span(1, 2, "PER")], [[0, 1, "PER"], [2, 3, "LOC"]], [(0, 1, "LOC")]] * 9,
    [[], [], [{"start": 0, "end": 1, "label": "LOC"}, (2, 3, "LOC")]] * 9,
]


@pytest.mark.parametrize("container", [list, iter, pd.Series])
@pytest.mark.parametrize("weights", [None, [1, 2, 0.5] * 9])
@pytest.mark.parametrize(
    ("score", "n"),
    [
        (tagging_score, 2),
        (span_scores, 2),
        (bootstrap_interval, 2),
        (bootstrap_interval, 3),
        (randomization_test, 3),
    ],
)
def test_spans_score_as_the_same_tags_do(score, n, weights, container):
    found = score(*map(container, SPANS[:n]), sample_weight=weights)
    assert found == pytest.approx(score(*TAGS[:n], sample_weight=weights))


def test_the_report_of_spans_is_that_of_the_same_tags():
    pd.testing.assert_frame_equal(tagging_report(*SPANS[:2]), tagging_report(*TAGS[:2]))


def test_nested_spans_each_count():
    assert span_scores([[(0, 9, "ORG"), (0, 4, "LOC")]], [[(0, 4, "LOC")]])[:2] == (
        1,
        0.5,
    )


def test_documents_without_any_span_are_scored():
    none, one = [[], []], [[], [(0, 1, "PER")]]
    assert tagging_score(none, none) == 1
    assert tagging_score(none, one) == tagging_score(one, none) == 0
    assert bootstrap_interval(none, none) == (1, 1, 1)
    assert randomization_test(none, none, one).difference == 1
    assert tagging_report(none, none)["support"].tolist() == [0, 0]


def test_rows_of_tags_that_are_iterators_lose_no_tag():
    assert tagging_score([iter(["N", "V"])], [iter(["V", "V"])]) == 0.5


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(ValueError, match="no accuracy"):
        token_accuracy(*SPANS[:2])
    with pytest.raises(ValueError, match=r"y_pred has 'O', which is not a span"):
        tagging_score(SPANS[0], TAGS[0])
    with pytest.raises(ValueError, match="y_baseline has 1"):
        randomization_test(*SPANS[:2], [[]])
    with pytest.raises(ValueError, match="not negative"):
        tagging_score(*SPANS[:2], sample_weight=[-1] * 27)

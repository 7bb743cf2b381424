from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2, IOBES
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from skfort.corpus import SCHEMES, convert_spans, flatten
from skfort.metrics import (
    seen_accuracy,
    span_f1,
    span_precision,
    span_recall,
    span_scores,
    tagging_report,
    tagging_score,
    token_accuracy,
    unseen_accuracy,
    unseen_word_rate,
)

BIO = ["O", "B-X", "I-X", "B-Y", "I-Y"]
BIOES = [*BIO, "E-X", "S-X", "E-Y", "S-Y"]
POS = ["ADJ", "NOUN", "VERB"]


@st.composite
def pairs(draw, tags):
    """Gold tags with at least one span, and predictions that often agree."""
    tag = st.sampled_from(tags)
    token = st.one_of(tag.map(lambda t: (t, t)), st.tuples(tag, tag))
    rows = draw(st.lists(st.lists(token, max_size=8), max_size=5))
    rows.append([(tags[-1] if tags != BIO else "B-Y", draw(tag))])
    return tuple([[token[side] for token in row] for row in rows] for side in (0, 1))


def seqeval_scores(gold, predicted, **options):
    scores = (seqeval.precision_score, seqeval.recall_score, seqeval.f1_score)
    return tuple(f(gold, predicted, zero_division=0, **options) for f in scores)


@given(pairs(BIOES))
def test_conlleval_mode_agrees_with_seqeval(pair):
    scores = (span_precision(*pair), span_recall(*pair), span_f1(*pair))
    assert scores == span_scores(*pair) == pytest.approx(seqeval_scores(*pair))


@given(pairs(BIO))
def test_strict_iob2_agrees_with_seqeval(pair):
    expected = seqeval_scores(*pair, mode="strict", scheme=IOB2)
    assert span_scores(*pair, mode="strict", scheme="IOB2") == pytest.approx(expected)


@given(pairs(BIOES))
def test_strict_mode_takes_its_scheme_from_the_gold_tags(pair):
    expected = seqeval_scores(*pair, mode="strict", scheme=IOBES)
    assert span_scores(*pair, mode="strict") == pytest.approx(expected)


@given(pairs(BIO), st.sampled_from(list(SCHEMES)), st.sampled_from(list(SCHEMES)))
def test_schemes_do_not_change_the_score(pair, first, second):
    gold, predicted = convert_spans(pair[0], first), convert_spans(pair[1], second)
    assert span_scores(gold, predicted) == span_scores(*pair)


@given(pairs(POS))
def test_accuracy_agrees_with_sklearn(pair):
    expected = accuracy_score(*map(flatten, pair))
    assert token_accuracy(*pair) == tagging_score(*pair) == pytest.approx(expected)


@pytest.mark.parametrize(
    "score", [token_accuracy, span_precision, span_recall, span_f1]
)
@given(pair=pairs(BIO), data=st.data())
def test_a_weight_counts_as_that_many_copies(score, pair, data):
    weights = [data.draw(st.integers(0, 3)) for _ in pair[0][1:]] + [2]
    copies = [
        [row for row, n in zip(y, weights, strict=True) for _ in range(n)] for y in pair
    ]
    assert score(*pair, sample_weight=weights) == pytest.approx(score(*copies))


def test_a_span_weighs_the_mean_of_its_tokens():
    gold, predicted = [["B-X", "I-X", "B-Y"]], [["B-X", "I-X", "O"]]
    assert span_recall(gold, predicted, sample_weight=[[1, 5, 1]]) == 0.75


def test_span_tags_match_in_any_letter_case():
    gold, predicted = [["b-np", "i-np", "o"]], [["B-NP", "I-NP", "O"]]
    assert span_f1(gold, predicted) == token_accuracy(gold, predicted) == 1
    assert list(tagging_report(gold, predicted).index[:-2]) == ["np"]


def test_other_tags_keep_their_letter_case():
    assert token_accuracy([["n", "N"]], [["N", "N"]]) == 0.5


@pytest.mark.parametrize("pair", [(["NOUN"], ["B-X"]), (["B-X"], ["NOUN"])])
def test_span_scores_refuse_parts_of_speech(pair):
    with pytest.raises(ValueError, match="'NOUN', which is not a span tag"):
        span_f1([pair[0]], [pair[1]])


def test_one_letter_parts_of_speech_are_scored_as_tokens():
    assert tagging_score([["O", "L", "S", "O"]], [["O", "L", "L", "O"]]) == 0.75


@pytest.mark.parametrize("score", [tagging_score, span_f1, span_precision, span_recall])
def test_gold_without_spans_is_matched_only_by_no_spans(score):
    assert score([["O", "O"]], [["O", "O"]]) == 1
    assert score([["O", "O"]], [["O", "B-X"]]) == 0
    assert score([["O", "B-X"]], [["O", "O"]]) == 0


def test_accuracy_skips_partial_gold_tags():
    assert token_accuracy([["N", None, {"N", "V"}, "V"]], [["N", "N", "A", "N"]]) == 0.5


def test_a_prediction_of_none_is_wrong():
    gold, predicted = [["N", "V"]], [["N", None]]
    assert token_accuracy(gold, predicted) == 0.5
    assert list(tagging_report(gold, predicted).index[:-2]) == ["N", "V"]


@pytest.mark.parametrize("mode", ["conlleval", "strict"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_hiding_gold_tags_never_makes_a_right_answer_wrong(scheme, mode):
    truths = list(convert_spans(list(product(BIO, repeat=3)), scheme))
    for shown in list(product([False, True], repeat=3))[1:]:
        gold = [np.where(shown, tags, None) for tags in truths]
        options = {"mode": mode, "scheme": scheme if mode == "strict" else None}
        # The whole tags stand beside them, so that some span is settled.
        assert span_scores(gold + truths, truths * 2, **options) == (1, 1, 1)


@pytest.mark.parametrize(
    ("gold", "predicted", "counts"),
    [
        (["B-X", None], ["O", "O"], (0, 0)),  # The span may be longer.
        ([None, "I-X"], ["O", "B-X"], (0, 0)),
        (["O", {"O", "B-X"}], ["O", "B-X"], (0, 0)),
        ([None, "B-X"], ["O", "O"], (1, 0)),  # B- starts it whatever came before.
        (["S-X", None], ["S-X", "O"], (1, 1)),
        (["O", None], ["B-X", "O"], (0, 1)),
    ],
)
def test_spans_count_only_where_gold_settles_them(gold, predicted, counts):
    report = tagging_report([gold, ["B-Y"]], [predicted, ["B-Y"]], metric="f1")
    total = report.loc["micro avg"] - report.loc["Y"]
    assert (total["support"], total["predicted"]) == counts


@pytest.mark.parametrize("score", [tagging_score, token_accuracy, span_f1])
@pytest.mark.parametrize(
    ("gold", "predicted", "weights"),
    [([], [], None), ([[None]], [["O"]], None), ([["O"]], [["O"]], [0])],
)
def test_nothing_to_score_is_an_error(score, gold, predicted, weights):
    with pytest.raises(ValueError, match="nothing to score"):
        score(gold, predicted, sample_weight=weights)


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="Sentence 1 has 1 tokens in y_true, but 2"):
        tagging_score([["N"], ["N"]], [["N"], ["N", "V"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "lenient"}, "mode must be one of"),
        ({"scheme": "IOB2"}, "pass mode='strict'"),
        ({"metric": "f2"}, "metric must be one of"),
        ({"metric": "accuracy", "mode": "strict"}, "apply to spans"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tagging_report([["B-X"]], [["B-X"]], **options)


@given(pairs(BIO))
def test_span_report_agrees_with_seqeval(pair):
    expected = seqeval.classification_report(*pair, output_dict=True, zero_division=0)
    del expected["weighted avg"]
    report = tagging_report(*pair)
    assert list(report.index) == list(expected)
    for label, row in expected.items():
        assert list(report.loc[label])[:4] == pytest.approx(list(row.values()))


@given(pairs(POS))
def test_token_report_agrees_with_sklearn(pair):
    expected = precision_recall_fscore_support(*map(flatten, pair), zero_division=0)
    report = tagging_report(*pair)
    np.testing.assert_allclose(report.iloc[:-2, :4].T, expected)
    assert report.loc["micro avg", "f1"] == token_accuracy(*pair)


@given(pairs(POS), st.data())
def test_seen_and_unseen_accuracy_average_to_accuracy(pair, data):
    X = [[data.draw(st.sampled_from("abA")) for _ in row] for row in pair[0]]
    words = {"X": X, "X_train": [["a"], ["c"]]}
    rate = unseen_word_rate(**words)
    assert rate == pytest.approx(np.mean([word != "a" for word in flatten(X)]))
    assume(0 < rate < 1)
    seen, unseen = seen_accuracy(*pair, **words), unseen_accuracy(*pair, **words)
    assert rate * unseen + (1 - rate) * seen == pytest.approx(token_accuracy(*pair))


def test_unseen_accuracy_without_unseen_words_is_nan():
    words = {"X": [["a", "b"]], "X_train": [["a"]]}
    assert np.isnan(unseen_accuracy([["N", None]], [["N", "N"]], **words))


def test_words_must_line_up_with_tags():
    with pytest.raises(ValueError, match="Sentence 0 has 1 tokens in y_true, but 2"):
        unseen_accuracy([["N"]], [["N"]], X=[["a", "b"]], X_train=[["a"]])

"""Span scores do not depend on how the tags are spelt."""

import pytest
from seqeval.metrics import f1_score

from skfort import CRFTagger
from skfort.metrics import span_f1, tagging_report, tagging_score

GOLD = [["O", "O", "B-PER", "I-PER", "O", "B-LOC", "B-LOC", "O", "O", "O"], ["O"]]
PREDICTED = [["O", "O", "B-PER", "O", "O", "B-LOC", "B-LOC", "O", "O", "O"], ["O"]]
WORDS = {"B": "Begin", "I": "Inside"}
SPELLINGS = {
    "B-O": lambda tag, before: {"O": "I-O" if before == "O" else "B-O"}.get(tag, tag),
    "I-O": lambda tag, before: {"O": "I-O"}.get(tag, tag),
    "words": lambda tag, before: WORDS.get(tag[0], "Outside") + tag[1:],
    "brackets": lambda tag, before: tag if tag == "O" else f"{tag[0]}({tag[2:]})",
}


def respell(y, spelling):
    return [list(map(SPELLINGS[spelling], tags, [None, *tags])) for tags in y]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_score_is_that_of_the_usual_spelling(spelling):
    gold, predicted = respell(GOLD, spelling), respell(PREDICTED, spelling)
    expected = pytest.approx(f1_score(GOLD, PREDICTED))
    assert tagging_score(gold, predicted) == expected
    assert tagging_score(gold, PREDICTED) == expected
    assert tagging_score(GOLD, predicted) == expected
    assert span_f1(gold, predicted, mode="strict") == expected
    assert list(tagging_report(gold, predicted).index[:-2]) == ["LOC", "PER"]


@pytest.mark.parametrize("spelling", ["B-O", "words", "brackets"])
def test_a_tagger_predicts_in_the_spelling_that_it_was_given(spelling):
    X = [list("abcdefghij"), ["k"]] * 5
    y = respell(GOLD, spelling) * 5
    assert CRFTagger().fit(X, y).predict(X).tolist() == y


def test_the_type_o_counts_beside_a_plain_o():
    gold, predicted = [["B-P", "O", "B-O"], ["B-O"]], [["B-P", "B-P", "B-O"], ["B-P"]]
    assert span_f1(gold, predicted) == pytest.approx(f1_score(gold, predicted))

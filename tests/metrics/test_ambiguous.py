import numpy as np
import pytest

from skfort.metrics import ambiguous_accuracy

WORDS = {
    "X": [["the", "fall", "gr8", "fall"]],
    "dictionary": {"the": "D", "fall": {"N", "V"}},
}


def test_only_unlisted_and_ambiguous_tokens_with_a_known_tag_count():
    gold, predicted = [["D", "N", "A", None]], [["X", "N", "N", "V"]]
    assert ambiguous_accuracy(gold, predicted, **WORDS) == 0.5
    weights = [[9, 3, 1, 9]]
    assert ambiguous_accuracy(gold, predicted, **WORDS, sample_weight=weights) == 0.75


def test_without_ambiguous_tokens_there_is_no_accuracy():
    assert np.isnan(
        ambiguous_accuracy([["D"]], [["D"]], X=[["a"]], dictionary={"a": "D"})
    )


def test_sentences_must_line_up_with_the_tags():
    with pytest.raises(ValueError, match="Sentence 0"):
        ambiguous_accuracy([["D"]], [["D"]], **WORDS)

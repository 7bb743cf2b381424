import pytest

from skfort.metrics import answer_f1, exact_match


@pytest.mark.parametrize(
    ("true", "predicted", "match", "f1"),
    [
        ("The Eiffel Tower", "eiffel  tower!", 1, 1),
        ("«café»", "cafe\u0301", 1, 1),
        ("New York City", "York", 0, 0.5),
        ("no no yes", "no yes yes", 0, 2 / 3),
        ("two words", "words two", 0, 1),
        ("theory", "ory", 0, 0),
        ("Paris", "", 0, 0),
        ("野马队", "野马 队。", 1, 1),
        ("11 分", "拿下11分", 0, 2 / 3),
        ("แมวนอน", "แมว นอน", 1, 1),
        ("แมวนอน", "แมว", 0, 2 / 3),
        ("แมว", "มา", 0, 0),
        (["a dog", "cat"], "cat", 1, 1),
        ({"text": ["dog", "big cat"], "answer_start": [0, 4]}, "cat", 0, 2 / 3),
        ([{"text": "cat", "answer_start": 3}], "cat", 1, 1),
    ],
)
def test_scores_one_answer(true, predicted, match, f1):
    assert exact_match([true], [predicted]) == match
    assert answer_f1([true], [predicted]) == pytest.approx(f1)


def test_weighs_questions_and_skips_unknown_answers():
    true, predicted = ["x", "y", None], ["x", "z", "z"]
    assert exact_match(true, predicted) == 0.5
    assert answer_f1(true, predicted, sample_weight=[3, 1, 9]) == 0.75


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ("cat", ["cat"], "an item for each question"),
        (["c"], "c", "one string for each question"),
        (["cat", 3], ["cat", "3"], "Question 1"),
        (["cat"], ["cat", "dog"], "1 true answers, 2 predicted"),
        ([None], ["cat"], "some true answer"),
    ],
)
def test_refuses_bad_input(true, predicted, message):
    with pytest.raises((TypeError, ValueError), match=message):
        answer_f1(true, predicted)

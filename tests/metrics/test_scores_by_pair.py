import numpy as np
import pandas as pd
import pytest

from skfort import Sentence
from skfort.metrics import scores_by_pair

ROWS = [
    ("pos", "eng", "N V", "N N"),
    ("ner", "eng", "B-PER I-PER B-LOC", "B-PER O B-LOC"),
    ("pos", "wol", "N", "N"),
    ("pos", "eng", "V V", "V V"),
    ("ner", "dan", "O O", "O B-PER"),
]
X = [Sentence(gold.split(), task=task, language=code) for task, code, gold, _ in ROWS]
GOLD, PREDICTED = ([row[column].split() for row in ROWS] for column in (2, 3))


def test_each_task_has_its_own_metric():
    table = scores_by_pair(GOLD, PREDICTED, X=X)
    assert list(table.columns) == ["dan", "eng", "wol"]
    np.testing.assert_allclose(table, [[0, 0.5, np.nan], [np.nan, 0.75, 1]])
    assert table.attrs["metrics"] == {"ner": "f1", "pos": "accuracy"}


def test_weights_count_and_a_pair_without_any_is_blank():
    table = scores_by_pair(GOLD, PREDICTED, X=X, sample_weight=[3, 1, 0, 1, 1])
    np.testing.assert_allclose(table.loc["pos"], [np.nan, 5 / 8, np.nan])


def test_an_unlabelled_pair_is_blank():
    table = scores_by_pair([*GOLD[:4], [None, None]], PREDICTED, X=X)
    assert np.isnan(table.loc["ner", "dan"])


def test_a_short_prediction_is_named_by_its_row_in_x():
    with pytest.raises(ValueError, match="Sentence 4"):
        scores_by_pair(GOLD, [*PREDICTED[:4], ["O"]], X=X)


def test_plain_rows_have_one_label_each():
    rows = pd.DataFrame({"x": 0.5, "task": "topic", "language": ["wo", "wo", "en"] * 2})
    gold = pd.Series([1, 2, 1, 1, None, 1], index=list("fedcba"), dtype="Int64")
    table = scores_by_pair(gold, np.array([1, 1, 1, 1, 2, 1]), X=rows)
    assert table.loc["topic"].to_dict() == {"eng": 1, "wol": pytest.approx(2 / 3)}

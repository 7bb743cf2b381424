import pandas as pd
import pytest

from skfort.corpus import Sentence, language_code, rows_by_pair


@pytest.mark.parametrize(
    ("code", "expected"),
    [("el", "ell"), ("gre", "ell"), (" ZH_Hant-TW", "zho"), ("nan", "nan")],
)
def test_every_spelling_gives_one_code(code, expected):
    assert language_code(code) == expected


@pytest.mark.parametrize("code", ["Wolof", "xx", "", None, float("nan")])
def test_what_is_no_code_is_refused(code):
    with pytest.raises(ValueError, match="two or three letters"):
        language_code(code)


def test_plain_rows_are_grouped_by_their_columns():
    frame = pd.DataFrame({"x": [1, 2, 3], "Task": [*"aba"], "language": ["nan"] * 3})
    pairs = {pair: rows.tolist() for pair, rows in rows_by_pair(frame).items()}
    assert pairs == {("a", "nan"): [0, 2], ("b", "nan"): [1]}


def test_a_sample_without_a_pair_is_named():
    X = [Sentence(["a"], task="pos", language="eng"), Sentence(["b"], task="pos")]
    frame = pd.DataFrame({"task": ["pos", "pos"], "language": ["eng", None]})
    for samples in (X, frame):
        with pytest.raises(ValueError, match="Sample 1 has no language"):
            rows_by_pair(samples)

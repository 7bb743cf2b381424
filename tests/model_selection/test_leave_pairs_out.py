from itertools import product

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV

from skfort import Sentence
from skfort.model_selection import LeavePairsOut

LANGUAGES = ["dan", "eng", "eus", "tur", "wol", "yor"]
GRID = list(product(["ner", "pos"], LANGUAGES))


def held_out(splitter, pairs):
    X = [Sentence(["a"], task=task, language=code) for task, code in pairs * 2]
    splits = [
        [{(X[row].task, X[row].language) for row in rows} for rows in split]
        for split in splitter.split(X)
    ]
    for train, test in splits:
        assert train == set(pairs) - test
        for axis in (0, 1):
            assert {pair[axis] for pair in train} == {pair[axis] for pair in pairs}
    return [test for _, test in splits]


@pytest.mark.parametrize("n_splits", [2, 3, 6])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_full_grid_is_tested_once_in_equal_parts(n_splits, shuffle):
    tests = held_out(LeavePairsOut(n_splits, shuffle=shuffle), GRID)
    assert [len(test) for test in tests] == [12 // n_splits] * n_splits
    assert set().union(*tests) == set(GRID)


@given(st.sets(st.sampled_from(list(product("abc", LANGUAGES))), min_size=6))
def test_tasks_and_languages_stay_seen_in_a_grid_with_gaps(pairs):
    try:
        tests = held_out(LeavePairsOut(), sorted(pairs))
    except ValueError:
        assume(False)
    assert all(tests)
    assert tests[0].isdisjoint(tests[1])


def test_the_seed_decides_the_shuffle():
    first, again, other = (
        held_out(LeavePairsOut(shuffle=True, random_state=seed), GRID)
        for seed in (0, 0, 1)
    )
    assert first == again != other


def test_a_kept_language_is_never_tested():
    tests = held_out(LeavePairsOut(keep="en"), GRID)
    assert set(GRID) - set().union(*tests) == {("ner", "eng"), ("pos", "eng")}
    with pytest.raises(ValueError, match="keep must name"):
        held_out(LeavePairsOut(keep="fr"), GRID)


def test_languages_with_one_task_each_are_explained():
    with pytest.raises(ValueError, match="its language in another task"):
        held_out(LeavePairsOut(), [("pos", "eng"), ("ner", "dan"), ("pos", "wol")])


def test_a_search_splits_plain_rows():
    X = pd.DataFrame(GRID, columns=["task", "language"])
    grid = {"constant": ["ner", "pos"]}
    search = GridSearchCV(
        DummyClassifier(strategy="constant"), grid, cv=LeavePairsOut()
    )
    assert search.fit(X, X["task"]).cv_results_["split1_test_score"][0] == 0.5

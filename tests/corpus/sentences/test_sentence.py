import copy
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator
from sklearn.model_selection import cross_validate

from skfort._utils import factorize
from skfort.corpus import Sentence, SideData, Vocabulary, check_side_data

FACTS = {
    "domain": "chat",
    "language": "eng",
    "task": "pos",
    "extras": {"pause": [0.1, 0.2]},
    "meta": {"id": 7},
}
# Any code point, lone surrogates and NUL included.
strings = st.lists(st.text(st.characters(exclude_categories=()), max_size=3))


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(
    "duplicate", [pickled, copy.copy, copy.deepcopy, Sentence.copy]
)
def test_a_copy_keeps_the_facts(duplicate):
    sentence = duplicate(Sentence(["hi", "all"], **FACTS))
    assert sentence == ["hi", "all"]
    assert {name: getattr(sentence, name) for name in FACTS} == FACTS


def test_replace_leaves_the_original_alone():
    sentence = Sentence(["hi", "all"], **FACTS)
    changed = sentence.replace(domain="news")
    changed.meta["id"] = 8
    assert (changed.domain, sentence.domain, sentence.meta) == (
        "news",
        "chat",
        {"id": 7},
    )


def test_a_string_is_not_a_sentence():
    with pytest.raises(TypeError, match="Split it into tokens"):
        Sentence("hi all")


def test_extras_need_one_value_a_token():
    with pytest.raises(ValueError, match="has 2 values for 1 tokens"):
        Sentence(["hi", "all"], **FACTS).replace(tokens=["hi"])


class SideCounter(BaseEstimator):
    def fit(self, X, y, target):
        self.size_ = len(target.X)
        return self

    def score(self, X, y):
        return self.size_


def test_side_data_as_long_as_x_is_not_sliced():
    X = [["a"]] * 4
    result = cross_validate(SideCounter(), X, X, cv=2, params={"target": SideData(X)})
    assert result["test_score"].tolist() == [4, 4]


def test_bare_side_data_is_refused():
    with pytest.raises(
        TypeError, match=r"Pass target=SideData\(...\), not a bare list"
    ):
        check_side_data([["a"]], "target")


@given(strings)
def test_codes_lead_back_to_the_items(items):
    codes, distinct = factorize(items)
    assert [distinct[code] for code in codes] == items
    assert distinct == list(dict.fromkeys(items))


@given(strings, strings)
def test_a_pickled_vocabulary_keeps_its_numbers_and_grows(first, later):
    vocabulary = pickled(Vocabulary(first))
    known = list(dict.fromkeys(first))
    assert list(vocabulary) == known
    numbers = [known.index(string) if string in known else -1 for string in later]
    assert vocabulary.lookup(later).tolist() == numbers
    grown = list(dict.fromkeys(first + later))
    assert vocabulary.add(later).tolist() == [grown.index(string) for string in later]


def test_one_long_word_does_not_widen_the_others():
    words = [*map(str, range(1000)), "x" * 10_000]
    assert len(pickle.dumps(Vocabulary(words))) < 30_000

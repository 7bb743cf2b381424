"""Many dicts at once are read as each is by itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfort.features import DictFeatures

TEXTS = st.text('ab":,{}[]\\\n\0é😀n', max_size=3)
PLAIN = TEXTS | st.booleans() | st.integers(-3, 3) | st.floats(-1e9, 1e9)
ANY = (
    PLAIN | st.none() | st.lists(TEXTS, max_size=2) | st.just("\ud83d") | st.just(2**70)
)


def corpora(values):
    return st.lists(st.dictionaries(TEXTS, values, max_size=4), min_size=8, max_size=12)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(corpora(PLAIN) | corpora(ANY))
def test_a_batch_gives_the_features_of_its_tokens(tokens):
    together, apart = DictFeatures(), DictFeatures()
    matrix = together.fit_transform([tokens]).sparse.toarray()
    for token in tokens:
        apart.partial_fit([[token]])
    assert list(together.vocabulary_) == list(apart.vocabulary_)
    rows = [apart.transform([[token]]).sparse.toarray() for token in tokens]
    np.testing.assert_array_equal(matrix, np.vstack(rows))


def test_nan_is_refused_and_not_taken_for_none():
    with pytest.raises(ValueError, match="Sentence 9"):
        DictFeatures().fit([[{"a": 1.0}]] * 9 + [[{"a": np.nan}]])

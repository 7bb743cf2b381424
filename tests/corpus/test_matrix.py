import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, train_test_split
from sklearn.utils import _safe_indexing, resample, shuffle

from skfort.corpus import Sentence, TokenMatrix


def matrix_of(sentences):
    """Features that depend on the token alone, so any selection can be made anew."""
    numbers = np.array([int(token) for s in sentences for token in s], int)
    indicators = sparse.csr_array(2 * np.eye(12)[numbers])
    return TokenMatrix(sentences, sparse=indicators, dense=numbers[:, None])


def assert_describes(matrix, sentences):
    expected = matrix_of(sentences)
    assert matrix.sentences == sentences
    assert [s.domain for s in matrix.sentences] == [s.domain for s in sentences]
    assert matrix.offsets.tolist() == expected.offsets.tolist()
    assert np.array_equal(matrix.to_matrix().toarray(), expected.to_matrix().toarray())


@pytest.fixture(params=["ragged", "equal"])
def sentences(request):
    bounds = [0, 3, 3, 4, 8, 10, 12] if request.param == "ragged" else range(0, 13, 2)
    return [
        Sentence(map(str, range(bounds[i], bounds[i + 1])), domain=f"d{i}")
        for i in range(6)
    ]


@pytest.mark.parametrize(
    ("key", "chosen"),
    [
        (2, [2]),
        (np.int64(-1), [5]),
        (slice(1, None, 2), [1, 3, 5]),
        ([4, 0, 4], [4, 0, 4]),
        ([], []),
        (np.arange(6) < 2, [0, 1]),
    ],
)
def test_indexing_picks_sentences(sentences, key, chosen):
    assert_describes(matrix_of(sentences)[key], [sentences[i] for i in chosen])


def test_an_index_past_the_end_is_refused(sentences):
    with pytest.raises(IndexError):
        matrix_of(sentences)[6]


def test_folds_pick_sentences(sentences):
    matrix = matrix_of(sentences)
    for train, _ in KFold(3, shuffle=True, random_state=0).split(matrix):
        assert_describes(_safe_indexing(matrix, train), [sentences[i] for i in train])


@pytest.mark.parametrize("draw", [train_test_split, shuffle, resample])
def test_samplers_keep_features_and_sentences_together(sentences, draw):
    drawn = draw(matrix_of(sentences), sentences, random_state=0)
    assert_describes(drawn[0], drawn[len(drawn) // 2])


def test_parts_concatenate_to_the_whole(sentences):
    assert_describes(TokenMatrix.concatenate(list(matrix_of(sentences))), sentences)


def test_pickling_keeps_everything(sentences):
    assert_describes(pickle.loads(pickle.dumps(matrix_of(sentences))), sentences)


def test_names_follow_a_selection():
    matrix = TokenMatrix([["a"], ["b"]], dense=np.eye(2), names=["p", "q"])
    assert matrix[1].feature_names.tolist() == ["p", "q"]


def test_a_wrong_number_of_rows_is_refused():
    with pytest.raises(ValueError, match="Give one row for each token"):
        TokenMatrix([["a", "b"]], dense=[[1.0]])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_a_value_that_is_not_finite_is_refused_with_its_place(kind, bad):
    with pytest.raises(ValueError, match="Sentence 2, token 1 has a feature"):
        TokenMatrix([["a"], [], ["b", "c"]], **{kind: np.array([[1], [0], [bad]])})

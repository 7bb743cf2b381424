import pickle
import tempfile

import pytest
from sklearn_crfsuite import CRF

from skfort.benchmark import ReferenceCRF, reference_features
from skfort.datasets import load_sample
from skfort.testing import check_tagger

WORDS = [["dogs", "bark"], ["cats", "purr"]]


def test_features_are_the_documented_ones():
    assert reference_features(["A", "Well-Known", "FACT"])[1] == {
        "bias": 1.0,
        "word": "well-known",
        "suffix3": "own",
        "suffix2": "wn",
        "prefix2": "We",
        "is_upper": False,
        "is_title": True,
        "is_digit": False,
        "has_hyphen": True,
        "-2:word": "<s>",
        "-1:word": "a",
        "+1:word": "fact",
        "+2:word": "</s>",
        "-1:suffix3": "A",
        "+1:suffix3": "ACT",
    }


def test_it_is_sklearn_crfsuite():
    X, y = load_sample("chunk")
    dicts = [reference_features(sentence) for sentence in X]
    peer = CRF(c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
    expected = peer.fit(dicts[:60], y[:60]).predict(dicts[60:])
    assert list(ReferenceCRF().fit(X[:60], y[:60]).predict(X[60:])) == list(expected)


def test_it_is_a_tagger():
    check_tagger(ReferenceCRF(max_iter=10))


def test_no_file_outlives_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fitted = ReferenceCRF().fit(WORDS, [["N", "V"]] * 2)
    copy = pickle.loads(pickle.dumps(fitted))
    assert list(copy.predict(WORDS)) == [["N", "V"]] * 2
    assert not list(tmp_path.iterdir())


def test_integer_tags_come_back_as_integers():
    assert list(ReferenceCRF().fit(WORDS, [[0, 1]] * 2).predict(WORDS)) == [[0, 1]] * 2


def test_it_learns_from_the_known_tags_of_partly_tagged_sentences():
    fitted = ReferenceCRF().fit(WORDS, [["N", None], [{"N", "V"}, "V"]])
    assert list(fitted.predict(WORDS)) == [["N", "V"]] * 2
    with pytest.raises(ValueError, match="no token with a single known tag"):
        ReferenceCRF().fit(WORDS, [[None, None]] * 2)

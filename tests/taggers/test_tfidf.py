import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from skfort.datasets import load_sample
from skfort.taggers._documents._tfidf import WordTfidf

DOCUMENTS = [" ".join(sentence) for sentence in load_sample()[0]]


def test_tf_idf_equals_scikit_learns():
    peer = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True)
    ours, new = WordTfidf(r"\w+").fit(DOCUMENTS[::2]), [*DOCUMENTS, "", "zzz"]
    expected = peer.fit(DOCUMENTS[::2]).transform(new).toarray()
    np.testing.assert_allclose(ours.transform(new).toarray(), expected)
    assert list(ours.get_feature_names_out()) == list(peer.get_feature_names_out())
    with pytest.raises(ValueError, match="one string"):
        ours.transform("a document")

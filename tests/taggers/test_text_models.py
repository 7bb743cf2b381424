import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from skfort.datasets import load_sample
from skfort.taggers._documents._text_models import LogisticClassifier, WordTfidf

DOCUMENTS = [" ".join(sentence) for sentence in load_sample()[0]]


def test_tf_idf_equals_scikit_learns():
    peer = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True)
    ours, new = WordTfidf(r"\w+").fit(DOCUMENTS[::2]), [*DOCUMENTS, "", "zzz"]
    expected = peer.fit(DOCUMENTS[::2]).transform(new).toarray()
    np.testing.assert_allclose(ours.transform(new).toarray(), expected)
    assert list(ours.get_feature_names_out()) == list(peer.get_feature_names_out())
    with pytest.raises(ValueError, match="one string"):
        ours.transform("a document")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_equals_logistic_regression_on_scaled_words(n_classes):
    X = WordTfidf(r"\w+", min_df=3).fit_transform(DOCUMENTS)
    y, weights = np.arange(X.shape[0]) % n_classes, np.linspace(0, 1, X.shape[0])
    logs = MultinomialNB().fit(X > 0, y).feature_log_prob_
    scaled = X.toarray() * np.ptp(logs, axis=0)
    peer = LogisticRegression().fit(scaled, y, weights)
    ours = LogisticClassifier(contrast=True).fit(X, y, weights)
    for method in ("decision_function", "predict_proba", "predict"):
        expected = getattr(peer, method)(scaled)
        np.testing.assert_allclose(getattr(ours, method)(X), expected, atol=1e-6)

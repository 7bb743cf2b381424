import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from skfort.datasets import load_sample
from skfort.taggers._documents._tfidf import WordTfidf
from skfort.taggers._logistic import LogisticClassifier, fit_logistic, softmax_loss

DOCUMENTS = [" ".join(sentence) for sentence in load_sample()[0]]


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


@pytest.mark.parametrize("intercept", [None, 0.0])
def test_soft_labels_fit_like_weighted_copies_of_each_row(intercept):
    random = np.random.default_rng(0)
    rows = random.normal(size=(60, 4)).astype(np.float32)
    targets = random.random((60, 3)).astype(np.float32) ** 3
    loss = softmax_loss(targets, np.zeros(3, np.float32))
    curvature = np.ones((4 + (intercept is not None), 3))
    coef = fit_logistic(rows, loss, curvature, l2=2, max_steps=99, intercept=intercept)
    peer = LogisticRegression(C=1 / 2, fit_intercept=intercept is not None, tol=1e-8)
    peer.fit(rows.repeat(3, axis=0), np.tile([0, 1, 2], 60), targets.ravel())
    np.testing.assert_allclose(coef[:4], peer.coef_.T, atol=2e-3)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skfort import CRFTagger, Sentence
from skfort.adaptation import FeatureAugmenter
from skfort.datasets import load_sample
from skfort.features import DictFeatures, TokenFeatures, TokenUnion, WordVectorFeatures
from skfort.testing import check_tagger

ROWS = np.array([[1.0, 2, 7], [0, 4, 9], [5, 6, 7]])
COPIES = [[1, 2, 1, 2, 0, 0], [0, 4, 0, 0, 0, 4], [5, 6, 5, 6, 0, 0]]


@pytest.mark.parametrize(
    "container", [np.array, pd.DataFrame, sparse.csr_array, sparse.coo_matrix]
)
def test_rows_get_a_shared_copy_and_their_own(container):
    augmenter = FeatureAugmenter(domain_column=2, copy_largest=True)
    copies = augmenter.fit_transform(container(ROWS))
    unseen = augmenter.transform(container(np.array([[1.0, 2, 8]])))
    assert sparse.issparse(copies) == sparse.issparse(container(ROWS))
    assert_array_equal(sparse.csr_array(copies).toarray(), COPIES)
    assert_array_equal(sparse.csr_array(unseen).toarray(), [[1, 2, 0, 0, 0, 0]])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_the_largest_domain_has_only_the_shared_copy(container):
    augmenter = FeatureAugmenter(domain_column=2)
    copies = sparse.csr_array(augmenter.fit_transform(container(ROWS))).toarray()
    assert augmenter.domains_ == [9]
    assert_array_equal(copies, [[1, 2, 0, 0], [0, 4, 0, 4], [5, 6, 0, 0]])
    assert augmenter.fit_transform(container(ROWS[:1])).shape == (1, 2)


def test_token_products_double_within_a_domain():
    X, _ = load_sample()
    X = X[::5]
    vectors = WordVectorFeatures({"the": [1, 2], ".": [3, -1]})
    features = TokenUnion([("phi", TokenFeatures()), ("vectors", vectors)])
    plain = features.fit_transform(X).to_matrix()
    matrix = FeatureAugmenter(features, copy_largest=True).fit_transform(X)
    copies = matrix.to_matrix()
    domains = np.array([sentence.domain for sentence in X for _ in sentence])
    factor = 1 + (domains[:, None] == domains)
    assert set(factor.ravel()) == {1, 2}
    assert_allclose((copies @ copies.T).toarray(), (plain @ plain.T).toarray() * factor)


def test_token_columns_are_named_and_only_used_copies_are_kept():
    words = DictFeatures(lambda sentence, i: {"word": sentence[i]})
    X = [Sentence(["up"], domain="news"), Sentence(["lol"], domain="chat")]
    augmenter = FeatureAugmenter(words, copy_largest=True).fit(X)
    names = augmenter.get_feature_names_out()
    assert sorted(names) == ["chat__word:lol", "news__word:up", "word:lol", "word:up"]
    later = [Sentence(["up"], domain=domain) for domain in ("news", "chat", "law")]
    rows = augmenter.transform(later).sparse.toarray()
    found = [names[row > 0].tolist() for row in rows]
    assert found == [["word:up", "news__word:up"], ["word:up"], ["word:up"]]


def test_documents_learn_what_differs_and_share_the_rest():
    texts = ["unpredictable", "great", "awful", "unpredictable"]
    X = pd.DataFrame({"text": texts, "shop": ["books", "books", "books", "cars"]})
    words = make_column_transformer((CountVectorizer(), "text"), sparse_threshold=1)
    model = make_pipeline(FeatureAugmenter(words, domain_column="shop"), LinearSVC())
    model.fit(X, [1, 1, 0, 0])
    assert model.predict(X).tolist() == [1, 1, 0, 0]
    assert model.predict(X.assign(shop="cars")).tolist() == [0, 1, 0, 0]
    assert (
        model[0].get_feature_names_out()[-1] == "cars__countvectorizer__unpredictable"
    )


def test_a_sample_without_a_domain_is_refused():
    X = [Sentence(["a"], domain="news"), ["b"]]
    with pytest.raises(ValueError, match="Sample 1 has no domain"):
        FeatureAugmenter().fit(X)
    with pytest.raises(ValueError, match="Sample 1 has no domain"):
        FeatureAugmenter().fit(X[:1]).transform(X)


@pytest.mark.parametrize("column", [None, 3, "domain"])
def test_rows_need_their_domain_column(column):
    for X in (ROWS, pd.DataFrame(ROWS), sparse.csr_array(ROWS)):
        with pytest.raises((TypeError, ValueError), match="domain_column"):
            FeatureAugmenter(domain_column=column).fit(X)


def test_other_columns_than_at_fit_are_refused():
    with pytest.raises(ValueError, match="has 2 features"):
        FeatureAugmenter(domain_column=-1).fit(ROWS).transform(ROWS[:, 1:])
    X = [Sentence(["a"], domain="news")]
    augmenter = FeatureAugmenter().fit(TokenFeatures().fit_transform(X))
    with pytest.raises(ValueError, match="was fitted on"):
        augmenter.transform(TokenFeatures(window=0).fit_transform(X))


def test_a_tagger_on_augmented_features_keeps_the_contract():
    check_tagger(make_pipeline(FeatureAugmenter(), CRFTagger()))


def test_a_few_tokens_get_the_columns_that_they_have_among_many():
    X, _ = load_sample()
    augmenter = FeatureAugmenter().fit(X[::2])
    together = augmenter.transform(X)
    for index in range(0, len(X), 13):
        alone = augmenter.transform([X[index]])
        assert (alone.sparse != together[index].sparse).nnz == 0

import numpy as np
import pandas as pd
import pytest
from scipy import sparse as sp
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skfort import SideData
from skfort.taggers import BalancedSelfTrainingClassifier, TriTrainingClassifier

both = pytest.mark.parametrize(
    "teacher", [BalancedSelfTrainingClassifier, TriTrainingClassifier]
)

BOOKS = ["good plot", "bad plot", "fair plot"] * 6
STARS = ["high", "low", "middle"] * 6
PANS = ["good sturdy", "bad flimsy", "fair usable"] * 6
NEW_WORDS = ["sturdy", "flimsy", "usable"]


@both
@pytest.mark.parametrize(
    "estimator", [None, LinearSVC(), make_pipeline(CountVectorizer(), MultinomialNB())]
)
def test_the_target_s_own_words_are_learnt(teacher, estimator):
    model = teacher(estimator).fit(BOOKS, STARS, target=SideData(pd.Series(PANS)))
    assert model.predict(NEW_WORDS).tolist() == STARS[:3]


@both
@pytest.mark.parametrize("form", [np.array, sp.coo_array, pd.DataFrame])
def test_rows_in_any_form(teacher, form):
    rows, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = teacher().fit(form(rows), y, target=SideData(form(rows + 1)))
    assert model.score(form(rows + 1), y) == 1
    np.testing.assert_allclose(model.predict_proba(form(rows)).sum(axis=1), 1)


@both
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"vectorizer": CountVectorizer()},
        {"vectorizer": make_column_transformer((CountVectorizer(), "text"))},
        {"estimator": make_pipeline(CountVectorizer(), MultinomialNB())},
    ],
)
def test_documents_in_a_frame_with_their_domains(teacher, options):
    def frame(texts, domain):
        return pd.DataFrame({"text": texts, "domain": domain})

    target = SideData(frame(PANS, "pans"))
    model = teacher(**options).fit(frame(BOOKS, "books"), STARS, target=target)
    assert model.predict(frame(NEW_WORDS, "pans")).tolist() == STARS[:3]


def test_a_search_over_a_pipeline_reads_the_text_itself():
    search = GridSearchCV(make_pipeline(CountVectorizer(), MultinomialNB()), {}, cv=2)
    model = BalancedSelfTrainingClassifier(search, n_rounds=1, target_weight=1)
    model.fit(BOOKS, STARS, target=SideData(PANS))
    assert model.predict(NEW_WORDS).tolist() == STARS[:3]


def test_sentences_are_read_as_documents():
    books, pans, new = ([text.split() for text in t] for t in (BOOKS, PANS, NEW_WORDS))
    model = BalancedSelfTrainingClassifier().fit(books, STARS, target=SideData(pans))
    assert model.predict(new).tolist() == STARS[:3]


@pytest.mark.parametrize(
    ("source", "new"),
    [
        (["这本书很好", "这本书很差"], ["pan很好", "pan很差"]),
        (["दिल", "दाल"], ["दिल", "दाल"]),
    ],
)
def test_words_are_found_without_spaces_and_keep_their_vowel_signs(source, new):
    model = BalancedSelfTrainingClassifier(n_rounds=0)
    assert model.fit(source, [1, 0], target=SideData(new)).score(new, [1, 0]) == 1


def test_the_domain_column_is_not_a_feature():
    rows, y = make_blobs(90, centers=[[0, 0], [9, 0]], random_state=0)
    X, new = (pd.DataFrame(rows, columns=["u", "v"]).assign(domain=d) for d in "ab")
    assert TriTrainingClassifier().fit(X, y, target=SideData(new)).score(new, y) == 1


@pytest.mark.parametrize(
    ("source", "target"), [(pd.DataFrame, np.array), (np.array, sp.csr_array)]
)
def test_the_target_s_rows_may_have_another_form(source, target):
    rows, y = make_blobs(90, centers=[[0, 0], [9, 0]], random_state=0)
    model = TriTrainingClassifier().fit(source(rows), y, target=SideData(target(rows)))
    assert model.score(rows, y) == 1


def test_holding_the_shares_moves_the_boundary_to_the_target():
    rows, y = make_blobs(200, centers=[[0], [6]], random_state=0)
    model = BalancedSelfTrainingClassifier(class_prior="source", target_weight=10)
    assert model.fit(rows, y, target=SideData(rows + 3)).score(rows + 3, y) > 0.95
    model.set_params(n_rounds=0)
    assert model.fit(rows, y, target=SideData(rows + 3)).score(rows + 3, y) < 0.8


def test_by_default_a_skewed_target_is_not_forced_into_the_source_s_shares():
    skewed = PANS[:1] * 8 + PANS[1:3]
    model = BalancedSelfTrainingClassifier().fit(BOOKS, STARS, target=SideData(skewed))
    np.testing.assert_allclose(model.class_prior_, [0.8, 0.1, 0.1])


@both
def test_given_labels_are_learnt(teacher):
    target = SideData([*PANS, *["rusty"] * 3], [None] * len(PANS) + ["low"] * 3)
    assert teacher().fit(BOOKS, STARS, target=target).predict(["rusty"]) == ["low"]


@both
@pytest.mark.parametrize("routing", [False, True])
def test_cross_validation_passes_the_whole_target(teacher, routing):
    def on_new_words(model, X, y):
        return model.score(NEW_WORDS, STARS[:3])

    options = {"params": {"target": SideData(PANS)}, "scoring": on_new_words, "cv": 2}
    with config_context(enable_metadata_routing=routing):
        assert cross_val_score(teacher(), BOOKS, STARS, **options).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({}, SideData([]), "target is empty"),
        ({}, SideData(np.ones((2, 2))), "raw text"),
        ({}, SideData(["good"], [-1]), "which y lacks"),
        ({"class_prior": [0.5, 0.5]}, SideData(PANS), "share of each"),
        ({"estimator": KNeighborsClassifier()}, SideData(PANS), "target_weight=1"),
    ],
)
def test_bad_input_is_explained(options, target, message):
    with pytest.raises((TypeError, ValueError), match=message):
        BalancedSelfTrainingClassifier(**options).fit(BOOKS, STARS, target=target)

"""skfort.crfsuite against sklearn-crfsuite itself."""

import pickle
from inspect import signature

import numpy as np
import pycrfsuite
import pytest
import scipy.stats
import sklearn_crfsuite
from skfort.crfsuite.metrics import flat_f1_score
from sklearn.metrics import make_scorer
from sklearn.model_selection import RandomizedSearchCV

from skfort import crfsuite, load, save
from skfort.corpus import flatten
from skfort.datasets import load_sample

WORDS, Y = (list(rows[:90]) for rows in load_sample("chunk"))
DICTS = [
    [
        {
            "bias": 1.0,
            "a rather long name, with ü, for the word": word.lower(),
            "title": word.istitle(),
            "size": (len(word) - 4) / 4,
            "near": {"before": words[at - 1][-2:]} if at else ["start"],
        }
        for at, word in enumerate(words)
    ]
    for words in WORDS
]
X, y, X_new, y_new = DICTS[:60], Y[:60], DICTS[60:], Y[60:]
TIGHT = {"delta": 1e-10, "epsilon": 1e-10}


def table(crf, sentences=X_new):
    return [
        [token[tag] for tag in crf.classes_]
        for token in flatten(crf.predict_marginals(sentences))
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True},
        {"all_possible_states": True, "c2": 0.5},
        {"min_freq": 3, "all_possible_states": True, "all_possible_transitions": True},
    ],
)
def test_both_fit_the_same_model(settings):
    ours, theirs = (
        m.CRF(**settings, **TIGHT).fit(X, y) for m in (crfsuite, sklearn_crfsuite)
    )
    assert ours.classes_ == theirs.classes_
    np.testing.assert_allclose(table(ours), table(theirs), atol=2e-3)
    assert ours.predict(X_new).tolist() == theirs.predict(X_new).tolist()
    assert ours.score(X_new, y_new) == theirs.score(X_new, y_new)
    own, other = ours.training_log_, theirs.training_log_
    assert own.featgen_num_features == other.featgen_num_features
    assert own.last_iteration["loss"] == pytest.approx(
        other.last_iteration["loss"], 1e-5
    )
    for name in ("state_features_", "transition_features_"):
        own, other = getattr(ours, name), getattr(theirs, name)
        assert all(
            abs(own.get(key, 0) - other.get(key, 0)) < 0.01 for key in own | other
        )
    if "c1" not in settings:
        assert ours.attributes_ == theirs.attributes_
        assert ours.size_ == theirs.size_


def test_crfsuite_opens_the_model_file(tmp_path):
    path = str(tmp_path / "model.crfsuite")
    ours = crfsuite.CRF(model_filename=path).fit(X, y)
    for module in (sklearn_crfsuite, crfsuite):
        opened = module.CRF(model_filename=path)
        np.testing.assert_allclose(table(opened), table(ours), atol=1e-5)
    assert ours.predict_single(X_new[0]) == ours.predict(X_new)[0]
    again = ours.fit(X[:5], [["X"] * len(tags) for tags in y[:5]])
    assert again.tagger_.labels() == ["X"]


def test_the_tutorials_search_and_reports_run():
    crf = crfsuite.CRF(
        algorithm="lbfgs", max_iterations=20, all_possible_transitions=True
    )
    labels = [label for label in crf.fit(X, y).classes_ if label != "O"]
    space = {"c1": scipy.stats.expon(scale=0.5), "c2": scipy.stats.expon(scale=0.05)}
    scorer = make_scorer(
        flat_f1_score, average="weighted", labels=labels, zero_division=0
    )
    search = RandomizedSearchCV(
        crf, space, cv=2, n_iter=2, scoring=scorer, random_state=0
    )
    best = search.fit(X, y).best_estimator_
    assert search.best_score_ > 0.5
    assert len(best.training_log_.iterations) == 20
    assert best.size_ > 1000
    assert crfsuite.scorers.flat_accuracy(best, X_new, y_new) == best.score(
        X_new, y_new
    )


def test_it_has_the_same_parameters_and_attributes():
    assert signature(crfsuite.CRF) == signature(sklearn_crfsuite.CRF)
    blank = crfsuite.CRF()
    assert (
        blank.classes_ is blank.tagger_ is blank.size_ is blank.state_features_ is None
    )
    with pytest.raises(ValueError, match="not found"):
        crfsuite.CRF(pa_type=1).fit(X, y)


def test_other_algorithms_give_crfsuites_own_model():
    crf = (
        crfsuite.CRF(max_iterations=3)
        .fit(X, y)
        .set_params(algorithm="ap")
        .fit(X[:1], y[:1])
    )
    theirs = sklearn_crfsuite.CRF("ap", max_iterations=3).fit(X[:1], y[:1])
    assert crf.state_features_ == theirs.state_features_
    assert crf.predict(X_new).tolist() == theirs.predict(X_new).tolist()


def test_held_out_scores_are_logged_as_crfsuite_logs_them(capsys):
    ours, theirs = (
        m.CRF(verbose=m is crfsuite, **TIGHT).fit(X, y, X[:20], y[:20]).training_log_
        for m in (crfsuite, sklearn_crfsuite)
    )
    assert "Iter 1 " in capsys.readouterr().out
    own, other = ours.last_iteration, theirs.last_iteration
    for key in ("avg_f1", "item_accuracy_float", "instance_accuracy_float"):
        assert own[key] == pytest.approx(other[key], abs=1e-3)
    assert own["scores"]["B-NP"] == pytest.approx(other["scores"]["B-NP"], abs=1e-3)


def test_generators_item_sequences_and_labels_that_differ_by_case_are_taken():
    crf = crfsuite.CRF(c2=0.01).fit(
        (pycrfsuite.ItemSequence([[w]]) for w in "ab"), iter([["o"], ["O"]])
    )
    assert crf.predict([[["a"]], [["b"]]]).tolist() == [["o"], ["O"]]


@pytest.mark.parametrize("has_file", [False, True])
def test_it_is_pickled_and_saved(has_file, tmp_path):
    crf = crfsuite.CRF(max_iterations=5).fit(X, y)
    assert not has_file or crf.size_
    save(crf, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(crf)), load(tmp_path / "model")):
        assert table(copy) == table(crf)
        assert copy.state_features_ == crf.state_features_

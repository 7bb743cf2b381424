import subprocess
import sys
import threading
from collections import namedtuple
from enum import Enum
from functools import partial

import numpy as np
import pytest
import skops.io
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn_crfsuite import CRF

from skfort import (
    BiLSTMTagger,
    CRFTagger,
    DomainRobustTagger,
    FactorizedZeroShotClassifier,
    SideData,
    load,
    save,
)
from skfort.corpus import Labels
from skfort.datasets import load_sample
from skfort.features import DictFeatures, EncoderFeatures
from skfort.metrics import strict_span_f1_scorer, tagging_scorer
from skfort.persistence import UntrustedError

X, y = (column[::10] for column in load_sample("chunk"))


def same_chances(one, other, X=X):
    pairs = zip(one.predict_proba(X), other.predict_proba(X), strict=True)
    return all(np.array_equal(a, b) for a, b in pairs)


def test_partial_fit_goes_on_as_if_never_saved(again):
    model = make_pipeline(CRFTagger()).fit(X[:9], y[:9])[0]
    loaded = again(model)
    for tagger in (model, loaded):
        tagger.partial_fit(X[9:], y[9:])
    assert same_chances(model, loaded)
    assert loaded.state_features_ == model.state_features_


def test_adapt_goes_on_as_if_never_saved(again, recipes):
    estimator, data = recipes.RECIPES["FactorizedZeroShotClassifier"]
    model = recipes.fit(clone(estimator).set_params(typology=None), data)
    new = [sentence.replace(language="wol") for sentence in data.X[:2]]
    adapted = again(model).adapt(new, data.y[:2])
    assert same_chances(again(adapted), model.adapt(new, data.y[:2]), new)


def test_few_shot_models_adapt_as_if_never_saved(again, recipes):
    tagger = recipes.fit(*recipes.RECIPES["MetaLearningTagger"])
    adapted = again(again(tagger).adapt(X[:3], y[:3]))
    assert same_chances(adapted, tagger.adapt(X[:3], y[:3]))
    model = recipes.fit(*recipes.RECIPES["UniversalPriorLM"]).set_params(adapt_epochs=1)
    adapted = again(again(model).adapt(X[:3]))
    assert adapted.bits_per_character(X) == model.adapt(X[:3]).bits_per_character(X)


def test_models_that_hold_an_encoder(again, recipes, tiny_encoder):
    robust = DomainRobustTagger(tiny_encoder).fit(X[:3], y[:3], target=SideData(X[3:5]))
    assert same_chances(again(robust, [tiny_encoder]), robust)
    tuned = FactorizedZeroShotClassifier(
        features=EncoderFeatures(tiny_encoder), encoder_learning_rate=0.01, max_epochs=1
    ).fit(*recipes.GRID[:2])
    assert same_chances(again(tuned, [tiny_encoder]), tuned, recipes.GRID.new)


@pytest.mark.parametrize(
    "search",
    [
        partial(RandomizedSearchCV, n_iter=2, random_state=0),
        partial(RandomizedSearchCV, n_iter=2, scoring=strict_span_f1_scorer),
        partial(
            RandomizedSearchCV,
            n_iter=2,
            scoring={"strict": strict_span_f1_scorer, "usual": tagging_scorer},
            refit="usual",
        ),
    ],
)
def test_a_search_keeps_its_results_and_its_scorer(search, again):
    model = search(CRFTagger(), {"l2": stats.loguniform(0.01, 1)}, cv=KFold(2))
    loaded = again(model.fit(X, y))
    assert loaded.score(X[::-1], y[::-1]) == model.score(X, y)
    assert repr(loaded.cv_results_) == repr(model.cv_results_)
    assert clone(loaded).fit(X, y).best_params_.keys() == {"l2"}


@pytest.mark.parametrize(
    ("estimator", "needs"),
    [
        (SGDClassifier(), []),
        (CalibratedClassifierCV(LinearSVC(), cv=2), []),
        (OneVsRestClassifier(LogisticRegression()), []),
        (StackingClassifier([("a", LinearSVC())], cv=2), []),
        (GridSearchCV(LinearSVC(), {"C": np.logspace(0, 1, 2)}, scoring="f1"), []),
        (HalvingGridSearchCV(LinearSVC(), {"C": [1, 2]}, cv=2, random_state=0), []),
        (
            make_pipeline(make_column_transformer((StandardScaler(), [0])), SVC()),
            ["sklearn.svm.SVC"],
        ),
        (
            KNeighborsClassifier(),
            [
                "sklearn.metrics._dist_metrics.EuclideanDistance64",
                "sklearn.neighbors.KDTree",
            ],
        ),
        (RandomForestClassifier(2), ["sklearn.tree._tree.Tree"]),
    ],
)
def test_scikit_learn_estimators(estimator, needs, recipes, path):
    rows = recipes.ROWS
    save(estimator.fit(rows.X, rows.y), path)
    if needs:
        with pytest.raises(UntrustedError) as caught:
            load(path)
        assert caught.value.names == needs
    assert (load(path, needs).predict(rows.new) == estimator.predict(rows.new)).all()


def test_a_crfsuite_model_does_not_depend_on_its_own_file(again, tmp_path):
    own, dicts = str(tmp_path / "own.crfsuite"), [[{"w": w} for w in s] for s in X]
    model = CRF(model_filename=own, max_iterations=5).fit(dicts, y)
    expected, loaded = model.predict(dicts).tolist(), again(model, [own])
    (tmp_path / "own.crfsuite").unlink()
    assert loaded.predict(dicts).tolist() == expected


@pytest.mark.parametrize("device", ["cuda:7", "torch.device"])
def test_a_model_from_a_missing_device_predicts_here(device, recipes, again):
    if device == "torch.device":
        device = pytest.importorskip("torch").device("cuda:7")
    model = BiLSTMTagger(**recipes.NET).fit(X, y)
    expected = model.predict(X).tolist()
    with pytest.warns(UserWarning, match="device='cuda:7'.*device='auto'"):
        loaded = again(make_pipeline(model.set_params(device=device)))
    assert loaded.predict(X).tolist() == expected


def test_loading_and_saving_import_no_torch(recipes, path):
    save(make_pipeline(StandardScaler(), GaussianNB()), path)
    code = (
        "import sys, skfort; model = skfort.load(sys.argv[1]); model.predict([['a']]);"
        "skfort.load(sys.argv[2]); skfort.save(model, sys.argv[2]);"
        "print({'torch', 'dask'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, recipes.FOLDER / "CRFTagger.skops", path]
    result = subprocess.run(command, text=True, capture_output=True)
    assert result.stdout == "set()\n"


def test_skops_reads_the_arrays_that_are_written_without_it(path):
    arrays = [np.arange(6.0).reshape(2, 3).T, np.array(["a", "bc"]), np.zeros(0, bool)]
    save(arrays, path)
    for read, written in zip(skops.io.load(path), arrays, strict=True):
        np.testing.assert_array_equal(read, written, strict=True)


Pair = namedtuple("Pair", "left right")
Side = Enum("Side", "LEFT RIGHT")


class Noted(list):
    pass


class Slotted:
    __slots__ = ("owner",)


def test_own_classes_keep_attributes_items_and_shared_parts(again):
    noted, slotted, shared = Noted([1, 2]), Slotted(), []
    noted.note, slotted.owner = slotted, noted
    values = [noted, Pair(shared, shared), Side.RIGHT]
    noted, pair, side = again(values, [Noted, Slotted, Pair, Side])
    assert noted == [1, 2]
    assert noted.note.owner is noted
    assert pair.left is pair.right
    assert side is Side.RIGHT


keys = st.none() | st.booleans() | st.integers() | st.text(st.characters())
nested = st.recursive(
    keys | st.floats(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(keys, inner),
    max_leaves=8,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(nested)
def test_plain_values_come_back_unchanged(again, value):
    assert repr(again([value])) == repr([value])


def looped():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda sentence, i: {}, "<lambda> cannot be imported.*top level"),
        ("text".upper, "bound method"),
        (threading.Lock(), "lock has no state"),
        (np.zeros(1).view(np.recarray), "only by unpickling"),
        (sparse.coo_array(np.eye(2)), "tocsr"),
        (stats.rv_histogram(([1], [0, 1]))(), "distributions in scipy.stats"),
        (Labels.from_tags([["N"]]), "not among the parts of skfort"),
        (looped(), "contains itself"),
    ],
)
def test_a_refusal_says_where_and_leaves_the_old_file(value, message, path):
    save(CRFTagger(l2=7), path)
    place = r"model\.steps\[0\]\[1\]\.function"
    with pytest.raises(TypeError, match=f"{place}.*{message}"):
        save(make_pipeline(DictFeatures(value), CRFTagger()), path)
    assert load(path).l2 == 7
    assert list(path.parent.iterdir()) == [path]


def test_callbacks_are_refused_with_advice(path):
    callbacks = pytest.importorskip("skorch.callbacks")
    with pytest.raises(TypeError, match=r"callbacks\[0\].*skorch.*set to None"):
        save(BiLSTMTagger(callbacks=[callbacks.EpochTimer()]), path)


def test_a_model_that_would_not_load_is_not_written(path):
    model = CRFTagger().fit(X, y)
    model._model.weights = model._model.weights[:-1]
    with pytest.raises(TypeError, match="would not load again"):
        save(model, path)
    assert not path.exists()


def test_mistaken_arguments(path):
    with pytest.raises(TypeError, match="model first"):
        save(path, CRFTagger())
    with pytest.raises(ValueError, match=r"Take '\.gz' off"):
        save(CRFTagger(), f"{path}.gz")
    with pytest.raises(FileNotFoundError):
        load(path)
    for trusted in (True, "my.function"):
        with pytest.raises(TypeError, match="must be a list"):
            load(path, trusted)

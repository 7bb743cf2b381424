"""Files that earlier releases wrote, and fresh ones of the same models."""

import json
import pickle
import re
import runpy
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from zipfile import ZipFile

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

import skfort
from skfort import CRFTagger, Sentence, SideData, load
from skfort.persistence._checks import CHECKS
from skfort.persistence._library_forms import FORMS
from skfort.persistence._names import OWN, find, name_of

NAMES = sorted(runpy.run_path(Path(__file__).parent / "recipes.py")["RECIPES"])
BASES = {"NeuralEstimator", "SentenceTransformer"}


@pytest.fixture(autouse=True)
def beside_the_encoder(recipes, monkeypatch):
    monkeypatch.chdir(recipes.FOLDER)


def assert_close(actual, expected):
    if isinstance(expected, list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
    else:
        assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_gives_the_stored_answers(name, recipes):
    model = load(recipes.stored(name), trusted=[recipes.ENCODER])
    estimator, data = recipes.RECIPES[name]
    expected = json.loads(recipes.stored(name, ".json").read_text())
    answers = recipes.answers(model, data)
    assert expected
    assert_close([answers[method] for method in expected], list(expected.values()))
    assert model.get_params().keys() == estimator.get_params().keys()


def test_a_parameter_added_since_the_file_takes_its_default(opened):
    archive = opened(CRFTagger(l1=7, l2=7))
    del archive.state("CRFTagger")["l2"]
    assert load(archive.write()).get_params() == CRFTagger(l1=7).get_params()


def test_a_parameter_that_scikit_learn_added_since_takes_its_default(opened):
    archive = opened(StandardScaler().fit([[0], [2]]))
    del archive.state("StandardScaler")["with_std"]
    assert load(archive.write()).transform([[4]]) == 3


@pytest.mark.parametrize("name", NAMES)
def test_only_what_the_user_chose_depends_on_scikit_learn(name, recipes, opened):
    def foreign(model):
        return set(re.findall(r'"sklearn\.[\w.]+"', json.dumps(opened(model).tree)))

    estimator = recipes.RECIPES[name][0]
    assert foreign(name) <= foreign(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_a_fresh_model_comes_back_the_same_and_refits(name, recipes, again):
    estimator, data = recipes.RECIPES[name]
    model = recipes.fit(estimator, data)
    expected = recipes.answers(model, data)
    loaded = again(model, [recipes.ENCODER])
    assert vars(loaded).keys() == vars(pickle.loads(pickle.dumps(model))).keys()
    assert recipes.answers(loaded, data) == expected
    for blank in (loaded, again(estimator, [recipes.ENCODER])):
        assert recipes.answers(recipes.fit(blank, data), data) == expected


@pytest.mark.parametrize("name", ["CRFTagger", "BiLSTMTagger", "ToDicts"])
def test_a_loaded_model_goes_through_joblib(name, recipes, path):
    model, data = load(f"{name}.skops"), recipes.RECIPES[name][1]
    joblib.dump(model, path)
    assert recipes.answers(joblib.load(path), data) == recipes.answers(model, data)


def test_every_public_estimator_has_a_recipe():
    packages = [m.name for m in iter_modules(skfort.__path__) if m.ispkg]
    public = {
        name
        for module in (import_module(f"skfort.{package}") for package in packages)
        for name in getattr(module, "__all__", ())
        if isinstance(cls := getattr(module, name), type)
        and issubclass(cls, BaseEstimator)
    }
    missing = public - BASES - set(NAMES)
    assert not missing, "List them in persistence/_names.py, and in recipes.py here."


def test_the_stored_files_hold_every_class_and_form():
    trees = ""
    for file in Path("..").glob("format_*/*.skops"):
        with ZipFile(file) as archive:
            trees += archive.read("model.json").decode("utf-8", "replace")
    classes = {key for key in OWN if isinstance(find(f"skfort.{key}"), type)}
    missing = classes - BASES - set(re.findall(r'"skfort\.(\w+)"', trees))
    assert not missing
    assert not {*FORMS, "grid", "planes"} - set(re.findall(r'"kind":"(\w+)"', trees))


def test_every_stored_name_leads_back_to_itself():
    for name in [*(f"skfort.{key}" for key in OWN), *CHECKS]:
        assert name_of(find(name)) == name


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected)
        assert actual.attrs == expected.attrs
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(actual, expected)
    elif isinstance(expected, Sentence):
        assert (actual.extras, actual.meta) == (expected.extras, expected.meta)
        assert repr(actual) == repr(expected)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, SideData):
        assert_same([actual.X, actual.y], [expected.X, expected.y])
    elif sparse.issparse(expected):
        assert_same(actual.toarray(), expected.toarray())
    elif hasattr(expected, "rvs"):
        assert actual.rvs(random_state=0) == expected.rvs(random_state=0)
    elif isinstance(expected, np.random.Generator | np.random.RandomState):
        assert actual.random() == expected.random()
    else:
        assert repr(actual) == repr(expected)


def test_common_values_keep_their_types(recipes, again):
    assert_same(again(recipes.common_values()), recipes.common_values())
    assert_same(load("values.skops"), recipes.common_values())

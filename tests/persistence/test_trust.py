import json
import pickle
import sys
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import skops.io
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn_crfsuite import CRF

from skfort import CRFTagger, DomainRobustTagger, load, save
from skfort.features import DictFeatures, EncoderFeatures, WordVectorFeatures
from skfort.io import FormatError
from skfort.persistence import UntrustedError


def ending(sentence, position, size=2):
    return {"ending": sentence[position][-size:]}


class OwnEncoder(EncoderFeatures):
    pass


@pytest.fixture
def unpicklings(monkeypatch):
    """A list that grows whenever an unpickler is started or looks up a name."""
    calls, watching = [], [True]

    def watch(event, args):
        if watching and event == "pickle.find_class":
            calls.append(args)

    sys.addaudithook(watch)  # It cannot be removed, only silenced.
    for name in ("load", "loads", "Unpickler"):
        real = getattr(pickle, name)
        monkeypatch.setattr(
            pickle, name, lambda *a, f=real, **k: calls.append(f) or f(*a, **k)
        )
    yield calls
    watching.clear()


def test_no_unpickler_is_called(recipes, request):
    def load_all():
        return [
            load(file, [recipes.ENCODER])
            for file in recipes.FOLDER.parent.glob("format_*/*.skops")
        ]

    load_all()  # numba unpickles its own cache of kernels, once.
    calls = request.getfixturevalue("unpicklings")
    assert len(load_all()) > len(recipes.RECIPES)
    assert not calls
    pickle.loads(pickle.dumps(Path()))
    assert len(calls) == 2


def test_a_pickled_array_is_not_unpickled(opened, request):
    archive = opened("CRFTagger")
    archive.change_array(archive.state("CRFModel")["weights"], lambda _: [Path()])
    calls = request.getfixturevalue("unpicklings")
    with pytest.raises(FormatError, match="allow_pickle"):
        load(archive.write())
    assert Path.__name__ not in str(calls)


def test_an_own_function_loads_once_it_is_named(path):
    features = DictFeatures(partial(ending, size=1))
    save(CRFTagger(features=features).fit([["dogs", "bark"]], [["N", "V"]]), path)
    with pytest.raises(
        UntrustedError, match=r"load\(path, trusted=\[.*ending"
    ) as error:
        load(path)
    assert error.value.names == sorted([f"{__name__}.ending", "functools.partial"])
    for trusted in (error.value.names, [ending, partial]):
        assert load(path, trusted).predict([["cats", "lurk"]])[0] == ["N", "V"]


def test_a_trusted_function_that_is_gone_is_an_import_error(path, monkeypatch):
    save(DictFeatures(ending), path)
    monkeypatch.delattr(sys.modules[__name__], "ending")
    with pytest.raises(ImportError, match=r"needs .*ending.*define it"):
        load(path, [f"{__name__}.ending"])


@pytest.mark.parametrize(
    "name",
    [
        "this.s",  # Importing it would print.
        "builtins.print",
        "sklearn.utils.all_estimators",
        "sklearn.datasets.clear_data_home",
        "sklearn.pipeline.Parallel",
        "sklearn.metrics.get_scorer",
    ],
)
@pytest.mark.parametrize("kind", ["name", "object", "call"])
def test_a_name_is_refused_before_it_is_imported(name, kind, opened):
    archive = opened(DictFeatures())
    archive.state("DictFeatures")["function"] = {
        "kind": kind,
        "parts": [name] if kind == "name" else [name, None, None, None, None],
    }
    with pytest.raises(UntrustedError) as error:
        load(archive.write())
    assert error.value.names == [name]
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    "name",
    [
        "skfort.io._files.os.getcwd",
        "skfort.io.write_atomically",
        "skfort.CRFTagger.fit",
        "torch.load",
        "skorch.net.NeuralNet",
    ],
)
def test_some_names_cannot_even_be_trusted(name, opened):
    archive = opened(DictFeatures())
    archive.state("DictFeatures")["function"] = {"kind": "name", "parts": [name]}
    with pytest.raises(FormatError, match=name):
        load(archive.write(), [name])


def test_a_known_class_is_not_called(opened):
    archive = opened(CRFTagger())
    archive.tree["kind"] = "call"
    with pytest.raises(UntrustedError, match="CRFTagger"):
        load(archive.write())


def test_skops_builds_no_estimator_past_the_checks(opened, path):
    archive = opened(CRFTagger())
    skops.io.dump([TfidfVectorizer(input="filename")], path)
    with ZipFile(path) as plain:
        archive.schema = json.loads(plain.read("schema.json"))
    with pytest.raises(FormatError, match="ObjectNode"):
        load(archive.write())


@pytest.mark.parametrize(
    ("model", "place"),
    [
        (EncoderFeatures("someone/model"), "someone/model"),
        (DomainRobustTagger(Path("folder")), "folder"),
        (WordVectorFeatures("glove.txt"), "glove.txt"),
        (make_pipeline(CRFTagger(), memory="cache"), "cache"),
        (CRF(model_filename="notes.txt"), "notes.txt"),
        (TfidfVectorizer(input="filename"), "input=filename"),
        (GridSearchCV(CRFTagger(), [{"features__model": np.array(["x"])}]), "x"),
        (GridSearchCV(None, {"search__param_grid": [{"memory": ["x"]}]}), "x"),
        (RandomizedSearchCV(None, {"memory": {0: "x"}}), "x"),
        (FunctionTransformer(EncoderFeatures), "skfort.EncoderFeatures"),
    ],
)
def test_a_parameter_that_opens_something_needs_trust(model, place, opened):
    archive = opened(model)
    assert archive.header["needs"] == [place]
    archive.header["needs"] = []  # The list in the file is not what is relied on.
    with pytest.raises(UntrustedError) as error:
        load(archive.write())
    assert repr(error.value.names) == repr([place])
    assert repr(load(archive.path, [place])) == repr(model)


def test_trusting_a_subclass_does_not_trust_its_parameters(again):
    with pytest.raises(UntrustedError, match="someone/model"):
        again(OwnEncoder("someone/model"), [OwnEncoder])


def test_the_default_encoder_needs_no_trust(again):
    assert again(EncoderFeatures()).model == EncoderFeatures().model

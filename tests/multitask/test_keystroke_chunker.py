import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from skorch.callbacks import EarlyStopping, EpochScoring

from skfort import Sentence, SideData
from skfort.datasets import load_keystrokes, load_sample
from skfort.multitask import KeystrokeMTLChunker
from skfort.neural import BiLSTMTagger
from skfort.signals import GazeLabeler, KeystrokeReplay, PauseLabeler
from skfort.testing import check_tagger

SIZES = {"word_size": 8, "char_size": 0, "hidden_size": 8, "n_layers": 1}
TRAINING = {"max_epochs": 3, "learning_rate": 0.1, "batch_tokens": 256}
Tiny = partial(KeystrokeMTLChunker, precision="float32", **SIZES, **TRAINING)
X, y = (part[::5] for part in load_sample("chunk"))
LOGS = SideData(load_keystrokes()[:1])


def test_keeps_the_contract():
    check_tagger(Tiny(), X, y, params={"keystrokes": LOGS})


def test_the_default_labeler_and_the_weight_can_be_searched():
    grid = {
        "labeler__scheme": ["quantile"],
        "labeler__n_bins": [2],
        "auxiliary_weight": [0.5, 1],
    }
    chunker = Tiny()
    search = GridSearchCV(chunker, grid, cv=2, error_score="raise")
    best = search.fit(X, y, keystrokes=LOGS).best_estimator_
    assert set(best.tasks_["pauses"]) == {"B-q1", "I-q1", "B-q2", "I-q2", "O"}
    assert chunker.labeler is None


@pytest.mark.parametrize(
    ("labeler", "name"),
    [
        (None, "labeler__scheme"),
        (None, "labeler__pauselabeler__scheme"),
        (make_pipeline(KeystrokeReplay(), PauseLabeler()), "labeler__scheme"),
        (GazeLabeler(), "labeler__scheme"),
    ],
)
def test_labeler_parameters_are_listed_and_survive_cloning(labeler, name):
    chunker = Tiny(labeler=clone(labeler, safe=False))
    assert chunker.get_params()[name] == "mad"
    assert (
        clone(chunker.set_params(**{name: "quantile"})).get_params()[name] == "quantile"
    )
    assert Tiny().get_params()["labeler__scheme"] == "mad"


def test_a_misspelt_labeler_parameter_is_refused():
    with pytest.raises(ValueError, match=r"shceme.*PauseLabeler"):
        Tiny().set_params(labeler__shceme="quantile")


def test_gaze_and_further_tasks_join_in():
    gaze = [Sentence(s, extras={"total_time": [60 * len(w) for w in s]}) for s in X]
    chunker = Tiny(labeler=GazeLabeler("threshold"))
    pos = SideData({"pos": load_sample("pos")})
    chunker.fit(X, y, keystrokes=SideData(gaze), auxiliary=pos)
    assert list(chunker.tasks_) == ["main", "pauses", "pos"]


def test_it_starts_as_the_single_task_tagger_and_keeps_no_typed_word():
    chunker = Tiny(char_size=4, learning_rate=0).fit(X, y, keystrokes=LOGS)
    names = BiLSTMTagger().get_params()
    alone = BiLSTMTagger(**{name: getattr(chunker, name) for name in names}).fit(X, y)
    for name, weights in alone.weights_.items():
        np.testing.assert_array_equal(chunker.weights_[name], weights)


def test_short_logs_are_read_only_once_an_epoch():
    counts = [
        Tiny(auxiliary_share=share)
        .fit(X, y, keystrokes=LOGS)
        .history_[0, "train_batch_count"]
        for share in (0.25, None, 50)
    ]
    assert counts[0] < counts[1] == counts[2]


def test_no_logs_warns():
    with pytest.warns(UserWarning, match="keystrokes=SideData"):
        assert list(Tiny().fit(X, y).tasks_) == ["main"]


def test_bare_logs_are_refused():
    with pytest.raises(TypeError, match="keystrokes=SideData"):
        Tiny().fit(X, y, keystrokes=LOGS.X)


def test_a_labeler_that_does_not_label_is_refused():
    with pytest.raises(TypeError, match="PauseLabeler"):
        Tiny(labeler=KeystrokeReplay()).fit(X, y, keystrokes=LOGS)


def test_a_saved_model_names_no_typist():
    saved = pickle.dumps(Tiny().fit(X, y, keystrokes=LOGS))
    assert LOGS.X[0].typist.encode() not in saved


def test_a_pipeline_predicts_the_pauses_with_routing_on():
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(Tiny()).fit(X, y, keystrokes=LOGS)
        (labels,) = pipeline.predict([["in", "the"]], task="pauses")
    assert set(labels) <= set(pipeline[-1].tasks_["pauses"])


def test_a_weight_for_absent_pauses_is_no_error():
    chunker = Tiny(auxiliary_weight={"pauses": 0.5})
    with pytest.warns(UserWarning, match="No side data"):
        chunker.fit(X, y, auxiliary=SideData({"pos": load_sample("pos")}))
    assert list(chunker.tasks_) == ["main", "pos"]


@pytest.mark.parametrize("callback", [EarlyStopping(), EpochScoring("accuracy")])
def test_callbacks_that_need_held_out_tags_say_so(callback):
    with pytest.raises(ValueError, match="early_stopping=True"):
        Tiny(callbacks=[callback]).fit(X, y, keystrokes=LOGS)

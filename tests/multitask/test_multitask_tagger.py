from functools import partial

import numpy as np
import pytest
from sklearn import config_context
from sklearn.model_selection import cross_val_score
from skorch.callbacks import Callback

from skfort import SideData
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.metrics import token_accuracy
from skfort.multitask import MultiTaskTagger
from skfort.neural import BiLSTMTagger

SMALL = {
    "word_size": 8,
    "char_size": 4,
    "hidden_size": 12,
    "max_epochs": 2,
    "learning_rate": 0.05,
    "batch_tokens": 128,
    "precision": "float32",
}
Tiny = partial(MultiTaskTagger, **SMALL)
X, y = (part[::5] for part in load_sample("chunk"))
POS = tuple(part[1::5] for part in load_sample("pos"))
LENGTHS = POS[0], [[len(word) > 3 for word in sentence] for sentence in POS[0]]
BOTH = SideData({"pos": POS, "length": LENGTHS})


def spy(seen):
    class Spy(Callback):
        def on_grad_computed(self, net, named_parameters, batch, **_):
            moved = {name for name, value in named_parameters if value.grad is not None}
            seen.append((batch[0], moved))

    return [Spy()]


def test_every_task_is_learnt():
    tagger = Tiny(char_size=12, hidden_size=24, dropout=0, word_dropout=0)
    tagger.set_params(max_epochs=25, learning_rate=0.03)
    tagger.fit(X, y, auxiliary=BOTH)
    assert list(tagger.tasks_) == ["main", "pos", "length"]
    assert tagger.score(X, y) > 0.8
    for name, (sentences, tags) in BOTH.X.items():
        assert token_accuracy(tags, tagger.predict(sentences, task=name)) > 0.8
        losses = tagger.history_[:, f"{name}_loss"]
        assert losses[-1] < losses[0] / 2


def test_an_auxiliary_task_teaches_the_main_one_about_new_words():
    # The main task shows two words of each kind. The auxiliary one shows all.
    kinds = [[f"{kind}{letter}" for letter in "abcdefgh"] for kind in "xy"]
    words = [[word] for pair in zip(*kinds, strict=True) for word in pair]
    tags, hints = [["N"], ["V"]] * 8, [["noun"], ["verb"]] * 8
    tagger = Tiny(char_size=0, max_epochs=30, word_dropout=0)
    for weight, score in [(1, 1), (0, 0.5)]:
        tagger.set_params(auxiliary_weight=weight)
        tagger.fit(words[:4], tags[:4], auxiliary=SideData(words, hints))
        assert tagger.score(words[4:], tags[4:]) == score


def test_weight_zero_gives_the_single_task_tagger():
    expected = BiLSTMTagger(**SMALL).fit(X, y).predict_proba(X)
    found = Tiny(auxiliary_weight=0).fit(X, y, auxiliary=BOTH).predict_proba(X)
    np.testing.assert_array_equal(np.vstack(found), np.vstack(expected))


def test_the_main_batches_do_not_depend_on_other_tasks():
    alone, mixed = [], []
    BiLSTMTagger(**SMALL, callbacks=spy(alone)).fit(X, y)
    Tiny(callbacks=spy(mixed)).fit(X, y, auxiliary=BOTH)
    assert [(b.seed, b.spellings.tolist()) for b, _ in alone] == [
        (b.seed, b.spellings.tolist()) for b, _ in mixed if b.task == 0
    ]


def test_each_task_has_its_own_weight_share_and_layer():
    seen = []
    Tiny(
        max_epochs=1,
        auxiliary_weight={"pos": 0.5, "length": 2},
        auxiliary_share={"pos": 3, "length": None},
        auxiliary_layer={"pos": 0},
        callbacks=spy(seen),
    ).fit(X, y, auxiliary=BOTH)
    main, pos, length = ([b for b, _ in seen if b.task == task] for task in range(3))
    assert len(pos) == 3 * len(main)
    assert sum(map(len, length)) == sum(map(len, LENGTHS[0]))
    for batch, moved in seen:
        assert set(batch.weights) == {[1, 0.5, 2][batch.task]}
        assert any(name.startswith("layers.1") for name in moved) == (batch.task != 1)


def test_features_reach_the_auxiliary_corpora():
    tagger = Tiny(features=TokenFeatures()).fit(X, y, auxiliary=SideData(*POS))
    assert len(tagger.predict([["a", "b"]], task="auxiliary")[0]) == 2


def test_side_data_is_requested_when_routing_is_on():
    with config_context(enable_metadata_routing=True):
        params = {"auxiliary": BOTH}
        scores = cross_val_score(Tiny(), X, y, cv=2, params=params, error_score="raise")
    assert len(scores) == 2


def test_no_side_data_warns():
    with pytest.warns(UserWarning, match="only the main task"):
        Tiny().fit(X, y)


@pytest.mark.parametrize(
    ("options", "auxiliary", "message"),
    [
        ({}, {"pos": POS}, "SideData"),
        ({}, SideData(POS[0]), "auxiliary task 'auxiliary'.*y is None"),
        ({}, SideData({"pos": POS[0]}), r"tuple \(X, y\)"),
        ({}, SideData({"main": POS}), "cannot be named"),
        ({}, SideData({"pos": (POS[0], y)}), "auxiliary task 'pos': Sentence 1"),
        ({"auxiliary_weight": {"ner": 1}}, BOTH, "key of auxiliary_weight"),
        ({"auxiliary_weight": -1}, BOTH, "auxiliary_weight"),
        ({"auxiliary_share": "half"}, BOTH, "auxiliary_share"),
        ({"auxiliary_layer": 2}, BOTH, "auxiliary_layer"),
    ],
)
def test_mistakes_are_explained(options, auxiliary, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Tiny(**options).fit(X, y, auxiliary=auxiliary)

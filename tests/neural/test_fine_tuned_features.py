import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier

from skfort import Sentence, load, save
from skfort.corpus import flatten
from skfort.multilingual import SharedHeadClassifier
from skfort.neural import FineTunedFeatures

pytest.importorskip("torch")

WORDS = ["the", "cats", "sat", "a", "dog", "ran"]
TEXT = np.random.default_rng(0).choice(WORDS, (60, 4)).tolist()
# Each task depends on another neighbour, so neither helps with the other.
TAGS = {
    "left": [[str(w in WORDS[:3]) for w in [row[0], *row[:-1]]] for row in TEXT],
    "right": [[str(w in WORDS[::2]) for w in [*row[1:], row[-1]]] for row in TEXT],
}
X = [Sentence(row, task=task, language="eng") for task in TAGS for row in TEXT]
y = flatten(TAGS.values())


def quick(folder, **settings):
    usual = {"precision": "float32", "device": "cpu", "learning_rate": 0.01}
    usual |= {"frozen_layers": 1, "n_layers": 3, "max_epochs": 2}
    return FineTunedFeatures(folder, **{**usual, **settings})


def test_the_vectors_come_to_tell_the_tags_of_every_task(tiny_encoder):
    def misfit(features, task):
        vectors, tags = features.transform(TEXT).dense, flatten(TAGS[task])
        probe = RidgeClassifier().fit(vectors, tags)
        wanted = np.where(np.equal(tags, probe.classes_[1]), 1, -1)
        return np.mean((probe.decision_function(vectors) - wanted) ** 2)

    untrained = quick(tiny_encoder, learning_rate=1e-9, max_epochs=1).fit(X, y)
    trained = quick(tiny_encoder, max_epochs=25).fit(X, y)
    for task in TAGS:
        assert misfit(trained, task) < 0.7 * misfit(untrained, task)


def test_it_is_saved_whole_and_ignores_the_task_in_transform(tiny_encoder, tmp_path):
    features = quick(tiny_encoder).fit(X, y)
    save(features, tmp_path / "model")
    vectors = load(tmp_path / "model", trusted=[str(tiny_encoder)]).transform(X).dense
    assert_array_equal(vectors, features.transform(X).dense)
    assert_allclose(*np.split(vectors, 2), atol=1e-5)
    assert vectors.shape[1] == len(features.get_feature_names_out())


def test_tags_of_weight_zero_do_not_reach_the_encoder_of_a_tagger(tiny_encoder):
    def vectors(tags, weights):
        tagger = SharedHeadClassifier(features=quick(tiny_encoder), max_epochs=1)
        return tagger.fit(X, tags, weights).features_.transform(TEXT).dense

    changed = [row[::-1] for row in y[:30]] + y[30:]
    weights = [0] * 30 + [1] * 90
    assert_array_equal(vectors(y, weights), vectors(changed, weights))
    assert not np.allclose(vectors(y, None), vectors(changed, None))


@pytest.mark.parametrize(
    ("tags", "problem"),
    [
        (None, "EncoderFeatures needs no tags"),
        (y[:60] + [[None] * 4] * 60, "In the task 'right'"),
        ([*y[:70], ["0"], *y[71:]], "70"),
    ],
)
def test_bad_tags_are_explained(tiny_encoder, tags, problem):
    with pytest.raises(ValueError, match=problem):
        quick(tiny_encoder).fit(X, tags)

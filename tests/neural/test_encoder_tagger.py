import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score

from skfort import EncoderTagger, load, save
from skfort.corpus import flatten
from skfort.datasets import load_sample
from skfort.features import EncoderFeatures
from skfort.features._encoder._network import Encoder
from skfort.testing import check_tagger

torch = pytest.importorskip("torch")

X = [
    ["the", "cats", "sat"],
    ["a", "dog", "ran", "!"],
    ["mats"],
    ["a", "cats", "ran"],
]
y = [
    ["B-NP", "I-NP", "B-VP"],
    ["B-NP", "I-NP", "B-VP", "O"],
    ["B-NP"],
    ["B-NP", "I-NP", "B-VP"],
]
# Whether each skips its frozen layers, and whether it joins sentences.
SHORT_CUTS = {
    "roberta": (True, True),
    "mpnet": (True, True),
    "deberta-v2": (True, False),
    "modernbert": (True, False),
    "gpt2": (True, False),
    "t5": (False, True),
}
ALL_LAYERS = {"frozen_layers": None, "n_layers": None}


def quick(folder, **settings):
    usual = {"precision": "float32", "device": "cpu", "learning_rate": 0.02}
    usual |= {"frozen_layers": 1, "n_layers": 3, "max_epochs": 6}
    return EncoderTagger(folder, **{**usual, **settings})


def probabilities(tagger, sentences=X):
    return np.vstack(tagger.predict_proba(sentences))


def word_vectors(tagger, sentences, training):
    from skfort.neural._encoder._batches import window_batches

    module = tagger.module_.train(training)
    (batch,) = window_batches([module.encoder.splitter.read(sentences)], module.encoder)
    vectors = module.word_vectors(batch) * module.scale + module.mean
    module.eval()
    return vectors.numpy(force=True)


def merged_model(tagger, folder, target):
    """Write the pretrained model with the tagger's updates added to its matrices."""
    from transformers import AutoModel, AutoTokenizer

    model = AutoModel.from_pretrained(folder)
    for name, linear in model.named_modules():
        key = f"encoder.updates.{name.replace('.', '/')}"
        if f"{key}.up" in tagger.weights_:
            mean, down, up = (
                torch.tensor(tagger.weights_[f"{key}.{part}"])
                for part in ("mean", "down", "up")
            )
            linear.weight.data += 2 * (down @ up).T
            linear.bias.data -= 2 * mean @ down @ up
    model.save_pretrained(target)
    AutoTokenizer.from_pretrained(folder).save_pretrained(target)
    return target


def frozen_vectors(folder, sentences, layer=-1):
    features = EncoderFeatures(
        folder, layers=layer, standardize=False, precision="float32"
    )
    return features.fit_transform(sentences).dense


def test_the_contract_holds_for_a_model_of_one_layer(save_encoder, tmp_path):
    save_encoder(tmp_path, num_hidden_layers=1)
    tagger = quick(tmp_path, max_epochs=1, batch_tokens=20, **ALL_LAYERS)
    check_tagger(tagger, X * 3, y * 3)


@pytest.mark.parametrize("family", SHORT_CUTS)
def test_every_architecture_starts_as_the_pretrained_model_and_learns(
    save_encoder, tmp_path, family
):
    save_encoder(tmp_path, family)
    text = [*X, ["cats"] * 20]  # The last is longer than most of these models read.
    untrained = quick(tmp_path, learning_rate=0, max_epochs=1).fit(X, y)
    encoder = untrained.module_.encoder
    assert (encoder.n_skipped == 1, encoder._can_pack) == SHORT_CUTS[family]
    expected = frozen_vectors(tmp_path, text)
    for training in (False, True):
        assert_allclose(word_vectors(untrained, text, training), expected, atol=1e-4)
    trained = quick(tmp_path).fit(X, y)
    assert trained.score(X, y) == 1
    assert np.abs(word_vectors(trained, text, False) - expected).max() > 0.01
    assert_array_equal(frozen_vectors(tmp_path, [*text, ["a"]])[:-1], expected)


@pytest.mark.parametrize("family", ["albert", "xlm"])
def test_layers_that_cannot_be_taken_apart_are_all_used(save_encoder, tmp_path, family):
    save_encoder(tmp_path, family)
    untrained = quick(tmp_path, learning_rate=0, max_epochs=1, **ALL_LAYERS).fit(X, y)
    assert untrained.layers_ == [1, 2, 3]
    expected = frozen_vectors(tmp_path, X)
    assert_allclose(word_vectors(untrained, X, True), expected, atol=1e-4)
    assert quick(tmp_path, **ALL_LAYERS).fit(X, y).score(X, y) == 1
    for layers in ({"frozen_layers": 1}, {"n_layers": 2}):
        with pytest.raises(ValueError, match="cannot be taken apart"):
            quick(tmp_path, **ALL_LAYERS | layers).fit(X, y)


def test_the_updates_equal_a_model_with_changed_matrices(tiny_encoder, tmp_path):
    tagger = quick(tiny_encoder).fit(X, y)
    expected = frozen_vectors(merged_model(tagger, tiny_encoder, tmp_path), X)
    for training in (False, True):
        assert_allclose(word_vectors(tagger, X, training), expected, atol=1e-4)


def test_upper_layers_can_be_left_out(tiny_encoder):
    tagger = quick(tiny_encoder, n_layers=2, learning_rate=0, max_epochs=1).fit(X, y)
    assert tagger.layers_ == [2]
    expected = frozen_vectors(tiny_encoder, X, layer=2)
    assert_allclose(word_vectors(tagger, X, True), expected, atol=1e-4)


@pytest.mark.parametrize("layers", [{"n_layers": 4}, {"frozen_layers": 3}], ids=str)
def test_layers_that_the_model_lacks_are_refused(tiny_encoder, layers):
    with pytest.raises(ValueError, match="has 3 layers"):
        quick(tiny_encoder, **layers).fit(X, y)


def test_frozen_layers_read_each_sentence_once_in_a_search(tiny_encoder, monkeypatch):
    read, window_states = [], Encoder.window_states

    def record(self, windows, layer):
        read.extend(tuple(window) for window in windows if len(window) > 8)
        return window_states(self, windows, layer)

    monkeypatch.setattr(Encoder, "window_states", record)
    EncoderFeatures.clear_cache()
    text = [["the", "dog"] * n for n in range(4, 10)]
    tags = [["D", "N"] * n for n in range(4, 10)]
    cross_val_score(quick(tiny_encoder, max_epochs=2), text, tags, cv=3)
    assert len(read) == len(text)


def test_the_cache_does_not_change_the_model(tiny_encoder):
    cached, uncached = (quick(tiny_encoder, cache_size=n).fit(X, y) for n in (100, 0))
    assert_allclose(probabilities(cached), probabilities(uncached), atol=1e-3)


def test_a_document_is_learnt_in_pieces_and_tagged_whole(tiny_encoder):
    words, tags = flatten(X * 18), flatten(y * 18)
    tagger = quick(tiny_encoder, max_epochs=6).fit([words], [tags])
    assert len(tagger.history_[0, "batches"]) > 1
    assert tagger.score([words], [tags]) > 0.95


def test_only_the_start_of_an_endless_word_is_read(save_encoder, tmp_path):
    tagger = quick(save_encoder(tmp_path, "roberta"), max_epochs=1).fit(X, y)
    cut, endless, shorter = (
        word_vectors(tagger, [["xy" * n, "sat"]], False) for n in (256, 5000, 200)
    )
    assert_array_equal(cut, endless)
    assert not np.allclose(cut, shorter)


def test_rounding_errors_between_equal_sentences_are_not_learnt(tiny_encoder):
    tagger = quick(tiny_encoder).fit([["a"]] * 7, [["N"]] * 4 + [["V"]] * 3)
    assert_allclose(probabilities(tagger, [["a"]]), [[4 / 7, 3 / 7]], atol=0.15)


def test_partial_tags_and_weights_decide_what_is_learnt(tiny_encoder):
    text = [["the", "dog"]] * 3
    tags = [["A", {"A", "B"}], ["B", {"B", "C"}], ["C", None]]
    tagger = quick(tiny_encoder).fit(text, tags, sample_weight=[1, [0, 1], 0.01])
    assert tagger.predict(text)[0] == ["A", "B"]


def test_spans_are_valid_even_before_anything_is_learnt(tiny_encoder):
    tagger = quick(tiny_encoder, learning_rate=0, max_epochs=1).fit(X, y)
    opens = tagger.predict_proba([["the", "dog"]])[0][0]
    assert opens[tagger.classes_ == "I-NP"] < 1e-50


def test_early_stopping_keeps_the_best_epoch(tiny_encoder):
    text, tags = ([row[:3] for row in part[:20]] for part in load_sample())
    noise = [np.random.default_rng(0).permutation(row).tolist() for row in tags]
    tagger = quick(tiny_encoder, early_stopping=True, max_epochs=50).fit(text, noise)
    assert tagger.n_iter_ < 50
    assert not any(tagger.history_[-2:, "valid_score_best"])


def test_a_start_gives_its_encoder_and_the_tags_in_common(tiny_encoder):
    start = quick(tiny_encoder).fit(X, y)
    before = probabilities(start)
    same = clone(quick(tiny_encoder, start=start, learning_rate=0, max_epochs=1)).fit(
        X, y
    )
    assert_allclose(probabilities(same), before, atol=1e-5)
    renamed = [[tag.replace("VP", "ACT") for tag in tags] for tags in y]
    other = quick(tiny_encoder, start=start, learning_rate=0, max_epochs=1)
    other.fit(X, renamed)
    assert other.predict([X[0]])[0][:2] == ["B-NP", "I-NP"]
    assert_allclose(word_vectors(other, X, False), word_vectors(start, X, False))
    assert quick(tiny_encoder, start=start).fit(X, renamed).score(X, renamed) == 1
    assert_array_equal(probabilities(start), before)


def test_a_search_chooses_whether_to_have_a_start(tiny_encoder):
    start = FrozenEstimator(quick(tiny_encoder).fit(X, y))
    idle = quick(tiny_encoder, learning_rate=0, max_epochs=1)
    search = GridSearchCV(idle, {"start": [None, start]}, cv=2, error_score="raise")
    assert search.fit(X * 2, y * 2).best_index_ == 1
    assert search.best_score_ == 1


def test_a_start_may_come_from_another_folder_and_device(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    start = quick(folder).fit(X, y).set_params(device="cuda:9")
    shutil.rmtree(folder)
    tagger = quick(str(tiny_encoder), start=start, learning_rate=0, max_epochs=1)
    assert tagger.fit(X, y).score(X, y) == 1


def test_a_start_that_does_not_fit_is_refused(tiny_encoder, save_encoder, tmp_path):
    with pytest.raises(ValueError, match="must be a fitted EncoderTagger"):
        quick(tiny_encoder, start=quick(tiny_encoder)).fit(X, y)
    start = quick(tiny_encoder, rank=2, max_epochs=1).fit(X, y)
    with pytest.raises(ValueError, match="'rank': 2"):
        quick(tiny_encoder, start=start).fit(X, y)
    with pytest.raises(ValueError, match="the same model"):
        quick(save_encoder(tmp_path, seed=1), rank=2, start=start).fit(X, y)
    before = probabilities(start)
    with pytest.raises(ValueError, match="its own start"):
        start.set_params(start=start).fit(X, y)
    assert_array_equal(probabilities(start), before)


def test_a_fitted_tagger_follows_its_model_and_keeps_its_shape(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    tagger = quick(folder, max_epochs=2).fit(X, y)
    before = probabilities(tagger)
    shutil.rmtree(folder)
    tagger = pickle.loads(pickle.dumps(tagger))
    tagger.set_params(model=tiny_encoder, rank=3, n_layers=2)
    assert_array_equal(probabilities(tagger), before)


def test_threads_tag_their_own_sentences(tiny_encoder):
    tagger = quick(tiny_encoder, max_epochs=2).fit(X, y)
    texts = [[[first, "sat"]] for first in ("the", "cat", "dog", "mat")] * 5
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: probabilities(tagger, text), texts))
    assert_array_equal(found, [probabilities(tagger, text) for text in texts])


def test_a_saved_tagger_refuses_a_model_that_has_changed(
    tiny_encoder, save_encoder, tmp_path
):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    tagger = quick(folder, start=quick(folder, max_epochs=1).fit(X, y)).fit(X, y)
    save(tagger, tmp_path / "tagger.skops")
    assert_array_equal(
        probabilities(load(tmp_path / "tagger.skops", trusted=[folder])),
        probabilities(tagger),
    )
    save_encoder(folder, seed=1)
    with pytest.raises(ValueError, match="no longer gives the vectors"):
        load(tmp_path / "tagger.skops", trusted=[folder]).predict(X)


def test_bfloat16_learns_and_tags_as_float32_does(tiny_encoder):
    tagger = quick(tiny_encoder, precision="bfloat16").fit(X, y)
    assert tagger.score(X, y) == 1
    rounded = probabilities(tagger)
    exact = probabilities(tagger.set_params(precision="float32"))
    assert 0 < np.abs(rounded - exact).max() < 0.05


def test_the_progress_bar_counts_steps(tiny_encoder, capsys):
    quick(tiny_encoder, max_epochs=3, batch_tokens=6, verbose=True).fit(X, y)
    assert "6/6" in capsys.readouterr().err

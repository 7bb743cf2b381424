from functools import partial

import numpy as np
import pytest
import torch
from sklearn.pipeline import make_pipeline
from skorch.callbacks import Callback

from skfort.corpus import TokenMatrix, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import SpellingNormalizer, TokenFeatures, WordVectorFeatures
from skfort.neural import BiLSTMTagger
from skfort.neural._tagger_batches import EncodedText
from skfort.testing import check_tagger

Tiny = partial(
    BiLSTMTagger,
    word_size=8,
    char_size=4,
    hidden_size=12,
    n_layers=1,
    max_epochs=8,
    learning_rate=0.05,
    batch_tokens=128,
    precision="float32",
)
X, CHUNKS = (part[::4] for part in load_sample("chunk"))
POS = load_sample("pos")[1][::4]


def probabilities(tagger, sentences=X):
    return np.vstack(tagger.predict_proba(sentences))


def test_keeps_the_contract():
    check_tagger(Tiny(max_epochs=3))


@pytest.mark.parametrize(
    "options",
    [
        {"output": "softmax"},
        {"cell": "gru"},
        {"cell": "rnn", "learning_rate": 0.03},
        {"n_layers": 2, "noise": 0.1},
        {"bidirectional": False},
        {"char_size": 0},
        {"word_size": 0, "char_size": 16},
        {"precision": "bfloat16"},
        {
            "hidden_size": np.int64(12),
            "char_size": np.int64(4),
            "n_layers": np.int64(1),
        },
    ],
    ids=str,
)
def test_every_architecture_learns(options):
    tagger = Tiny(max_epochs=20, dropout=0, word_dropout=0, **options)
    assert tagger.fit(X, CHUNKS).score(X, CHUNKS) > 0.8


@pytest.mark.parametrize("output", ["crf", "softmax"])
@pytest.mark.parametrize("scheme", ["IOB2", "BIOES"])
def test_even_an_untrained_net_gives_valid_spans(output, scheme):
    tagger = Tiny(output=output, max_epochs=1, learning_rate=0)
    predicted = tagger.fit(X, convert_spans(CHUNKS, scheme)).predict(X)
    assert tagger.scheme_ == scheme
    assert list(predicted) == list(convert_spans(predicted, scheme))


@pytest.mark.parametrize("max_chars", [8, 30])
def test_padding_never_changes_a_result(max_chars):
    tagger = Tiny(n_layers=2, max_chars=max_chars).fit(X, CHUNKS)
    sentences = [["a"], ["extraordinary"], ["x" * 5000, "", "猫"], flatten(X), X[0]]
    together = tagger.predict_proba(sentences)
    for sentence, expected in zip(sentences, together, strict=True):
        np.testing.assert_allclose(
            probabilities(tagger, [sentence]), expected, atol=1e-5
        )


@pytest.mark.parametrize("bidirectional", [True, False])
def test_only_a_bidirectional_net_looks_ahead(bidirectional):
    tagger = Tiny(bidirectional=bidirectional).fit(X, POS)
    first, second = tagger.predict_proba([["the", "bank"], ["the", "said"]])
    assert np.allclose(first[0], second[0], atol=1e-6) != bidirectional


def test_characters_tag_unseen_words_by_either_end():
    stems = ["".join(s) for s in np.random.default_rng(0).choice([*"abc"], (60, 20))]
    kinds = {"{}ing": "V", "{}ly": "ADV", "un{}": "ADJ"}
    words = [[form.format(stem)] for stem in stems for form in kinds]
    tags = [[tag] for _ in stems for tag in kinds.values()]
    tagger = Tiny(char_size=8, batch_tokens=32, dropout=0).fit(words[:150], tags[:150])
    assert tagger.score(words[150:], tags[150:]) == 1


def test_case_dropout_teaches_lower_case_text():
    sentences, tags = (
        [["Ann"], ["Bob"], ["eat"], ["run"]] * 30,
        [["N"], ["N"], ["V"], ["V"]] * 30,
    )
    tagger = Tiny(word_size=0, char_size=8, case_dropout=0.5, batch_tokens=32)
    assert tagger.fit(sentences, tags).score([["ann"], ["bob"]], [["N"], ["N"]]) == 1


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_upstream_features_are_read(kind):
    bits = np.random.default_rng(0).integers(0, 2, (80, 3))
    # Dense columns may have any offset and scale.
    values = (
        np.eye(2)[bits.ravel()] * 1e4 + 1e6
        if kind == "dense"
        else np.eye(2)[bits.ravel()]
    )
    matrix, y = TokenMatrix([["w"] * 3] * 80, **{kind: values}), bits.tolist()
    tagger = Tiny(batch_tokens=32).fit(matrix[:60], y[:60])
    assert tagger.score(matrix[60:], y[60:]) == 1
    with pytest.raises(ValueError, match="same transformer"):
        tagger.predict([["w"]])


@pytest.mark.parametrize("features", [SpellingNormalizer(), TokenFeatures()], ids=repr)
def test_features_parameter_equals_a_pipeline(features):
    own, piped = Tiny(features=features), make_pipeline(features, Tiny())
    noisy = [["THE", "baaank", "said"]]
    np.testing.assert_array_equal(
        probabilities(own.fit(X, POS), noisy), probabilities(piped.fit(X, POS), noisy)
    )


@pytest.mark.parametrize("output", ["crf", "softmax"])
def test_sets_of_tags_narrow_each_other_down(output):
    sentences = [["a", "b"]] * 40
    y = [[{"N", "V"}, None], [{"N", "ADJ"}, "V"]] * 20
    tagger = Tiny(output=output, batch_tokens=16).fit(sentences, y)
    assert tagger.predict(sentences[:1])[0] == ["N", "V"]


def test_a_token_of_weight_zero_is_not_learnt():
    weights = [[0] + [1] * (len(sentence) - 1) for sentence in X]
    spoilt = [["NOUN", *tags[1:]] for tags in POS]
    np.testing.assert_array_equal(
        probabilities(Tiny().fit(X, POS, weights)),
        probabilities(Tiny().fit(X, spoilt, weights)),
    )


def test_pretrained_vectors_tag_words_that_training_lacks():
    vectors = {"cat": [1, 0], "dog": [0.9, 0.1], "eats": [0, 1], "naps": [0.1, 0.9]}
    tagger = Tiny(features=WordVectorFeatures(vectors), word_size=0, char_size=0)
    tagger.fit([["cat"], ["eats"]] * 20, [["N"], ["V"]] * 20)
    assert list(tagger.predict([["dog"], ["naps"]])) == [["N"], ["V"]]


def test_tags_that_no_tagging_satisfies_are_refused():
    with pytest.raises(ValueError, match="sentence 1"):
        Tiny().fit([["a"], ["b", "c"]], [["B-X"], ["O", {"I-X"}]])


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_penalties_shrink_the_weights(penalty):
    def size(tagger):
        return np.abs(tagger.fit(X, POS).weights_["outputs.0.linear.weight"]).sum()

    assert size(Tiny(**{penalty: 0.01})) < 0.6 * size(Tiny())


def test_early_stopping_keeps_the_best_epoch():
    seen = []

    class Snapshot(Callback):
        def on_epoch_end(self, net, **_):
            seen.append(net.module_.words.detach().numpy().copy())

    options = {
        "early_stopping": True,
        "validation_fraction": 0.3,
        "n_iter_no_change": 2,
    }
    tagger = Tiny(max_epochs=80, callbacks=[Snapshot()], **options).fit(X, POS)
    scores = tagger.history_[:, "valid_score"]
    assert tagger.n_iter_ == len(seen) < 80
    assert scores[-3] == max(scores)
    np.testing.assert_array_equal(tagger.weights_["words"], seen[-3])


def test_changing_a_parameter_leaves_the_fitted_net_alone():
    expected = probabilities(Tiny().fit(X, POS))
    tagger = Tiny().fit(X, POS).set_params(hidden_size=3, max_chars=2)
    np.testing.assert_array_equal(probabilities(tagger), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"cell": "elman"},
        {"dropout": 1},
        {"hidden_size": 0},
        {"max_epochs": 2.5},
        {"learning_rate": -1},
        {"output": "viterbi"},
        {"precision": "half"},
        {"device": "abacus"},
        {"callbacks": "stop"},
        {"word_size": 0, "char_size": 0},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Tiny(**options).fit(X, POS)


def test_every_tensor_follows_the_device():
    # PyTorch's "meta" device computes nothing, but refuses to mix with the CPU.
    tagger = Tiny(features=TokenFeatures(), max_epochs=1).fit(X, POS)
    module = tagger.set_params(device="meta").module_
    text = EncodedText(tagger.features_.transform(X), module.plan.lexicon)
    batch = text.batch(np.arange(3))[0].to("meta")
    fields = vars(batch).values()
    parts = flatten(field if isinstance(field, tuple) else [field] for field in fields)
    tensors = [part for part in parts if isinstance(part, torch.Tensor)]
    assert all(tensor.is_meta for tensor in [*tensors, *module.buffers()])
    assert module(batch).shape == (len(flatten(X[:3])), len(tagger.classes_))

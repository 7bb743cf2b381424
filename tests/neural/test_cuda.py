"""Every estimator with a `device`, trained on a GPU. These skip where there is none."""

import pickle
from importlib import import_module
from inspect import isclass, signature
from pkgutil import iter_modules

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skfort
from skfort import (
    BiLSTMTagger,
    DomainRobustTagger,
    EncoderTagger,
    FactorizedZeroShotClassifier,
    KeystrokeMTLChunker,
    MultiTaskTagger,
    SideData,
    load,
    save,
)
from skfort.datasets import load_keystrokes, load_sample
from skfort.features import EncoderFeatures, TokenFeatures
from skfort.multilingual import (
    LargestSourceClassifier,
    MetaLearningAnswerer,
    MetaLearningTagger,
    NearestSourceClassifier,
    SharedHeadClassifier,
    UniversalPriorLM,
)
from skfort.neural import CausalChoiceClassifier, FineTunedFeatures
from skfort.testing import check_tagger

torch = pytest.importorskip("torch")
on_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

X, y = load_sample("chunk")
X = [
    sentence.replace(task="chunk", language=("eng", "dan")[index % 2])
    for index, sentence in enumerate(X)
]
TYPOLOGY = pd.DataFrame([[1, 0], [1, 1]], ["eng", "dan"])
TAGGERS = {
    "lstm": (BiLSTMTagger(), {}),
    "gru": (BiLSTMTagger(cell="gru", output="softmax", noise=0.1, l2=1e-6), {}),
    "rnn": (BiLSTMTagger(cell="rnn", bidirectional=False, early_stopping=True), {}),
    "bfloat16": (BiLSTMTagger(precision="bfloat16", features=TokenFeatures()), {}),
    "tasks": (MultiTaskTagger(), {"auxiliary": SideData({"pos": load_sample("pos")})}),
    "pauses": (KeystrokeMTLChunker(), {"keystrokes": SideData(load_keystrokes())}),
    "factorized": (FactorizedZeroShotClassifier(covariance="low-rank"), {}),
    "shared": (SharedHeadClassifier(), {}),
    "largest": (LargestSourceClassifier(), {}),
    "nearest": (NearestSourceClassifier(typology=TYPOLOGY), {}),
    "meta": (MetaLearningTagger(), {}),
}


def test_no_estimator_with_a_device_is_left_out():
    packages = [
        import_module(f"skfort.{package.name}")
        for package in iter_modules(skfort.__path__)
        if package.ispkg
    ]
    with_device = {
        name
        for package in packages
        for name, value in vars(package).items()
        if isclass(value) and hasattr(value, "fit")
        if "device" in signature(value).parameters
    }
    tested = {type(tagger) for tagger, _ in TAGGERS.values()}
    tested |= {EncoderFeatures, EncoderTagger, MetaLearningAnswerer, UniversalPriorLM}
    tested |= {CausalChoiceClassifier, FineTunedFeatures}
    assert with_device == {estimator.__name__ for estimator in tested}


def probabilities(tagger):
    return np.vstack(tagger.predict_proba(X))


@on_gpu
@pytest.mark.parametrize("name", TAGGERS)
def test_a_tagger_learns_on_the_gpu_and_tags_alike_on_the_cpu(name, tmp_path):
    tagger, params = TAGGERS[name]
    on_cpu = tagger.set_params(device="cpu", max_epochs=8).fit(X, y, **params)
    wanted = on_cpu.score(X, y)
    tagger.set_params(device="cuda").fit(X, y, **params)
    assert next(tagger.module_.parameters()).is_cuda
    assert tagger.score(X, y) > max(0.5, wanted - 0.1)
    save(tagger, tmp_path / "model.skops")
    for copy in (load(tmp_path / "model.skops"), pickle.loads(pickle.dumps(tagger))):
        copy.set_params(device="cpu")
        assert_allclose(probabilities(copy), probabilities(tagger), atol=0.01)


@on_gpu
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_an_encoder_learns_on_the_gpu_and_tags_alike_on_the_cpu(
    tiny_encoder, precision
):
    tagger = EncoderTagger(tiny_encoder, learning_rate=0.02, early_stopping=True)
    wanted = tagger.set_params(device="cpu").fit(X[:60], y[:60]).score(X, y)
    tagger.set_params(device="cuda", precision=precision).fit(X[:60], y[:60])
    assert next(tagger.module_.parameters()).is_cuda
    assert tagger.score(X, y) > wanted - 0.1
    copy = pickle.loads(pickle.dumps(tagger))
    copy.set_params(device="cpu", precision="float32")
    assert np.abs(probabilities(copy) - probabilities(tagger)).mean() < 0.005


@on_gpu
def test_the_contract_holds_on_the_gpu(monkeypatch):
    # By default cuDNN rounds to TF32, and how it does so depends on the batch.
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    tagger = BiLSTMTagger(device="cuda", max_epochs=3, learning_rate=0.05, n_layers=1)
    check_tagger(tagger)


@on_gpu
@pytest.mark.parametrize(
    "settings", [{}, {"form": "published"}, {"encoder_learning_rate": 1e-3}], ids=str
)
def test_the_zero_shot_tagger_adapts_on_the_gpu(tiny_encoder, settings):
    features = EncoderFeatures(tiny_encoder, device="cuda")
    tagger = FactorizedZeroShotClassifier(features=features, device="cuda", **settings)
    tagger.set_params(max_epochs=5).fit(X[:60], y[:60])
    new = [sentence.replace(language="wol") for sentence in X[60:80]]
    from_text, from_tags = tagger.adapt(new), tagger.adapt(new, y[60:80])
    assert from_tags.score(new, y[60:80]) > from_text.score(new, y[60:80])
    assert np.isfinite(tagger.predict_entropy(X, by="sentence")).all()


@on_gpu
@pytest.mark.parametrize("features", ["sparse", "encoder"])
def test_the_meta_learner_adapts_alike_on_the_gpu_and_the_cpu(tiny_encoder, features):
    encoder = EncoderFeatures(tiny_encoder, precision="float32", device="cuda")
    tagger = MetaLearningTagger(features=encoder if features == "encoder" else None)
    tagger.set_params(device="cuda", max_epochs=2).fit(X[:100], y[:100])
    adapted = tagger.adapt(X[150:170], y[150:170])
    assert adapted.score(X[150:170], y[150:170]) > tagger.score(X[150:170], y[150:170])
    on_cpu = tagger.set_params(device="cpu").adapt(X[150:170], y[150:170])
    assert_allclose(probabilities(on_cpu), probabilities(adapted), atol=0.02)


@on_gpu
def test_the_answerer_learns_and_adapts_on_the_gpu():
    pytest.importorskip("icu4py")
    random, rows, answers = np.random.default_rng(0), [], []
    for language in ["eng", "dan"] * 30:
        names = random.permutation(["Ann", "Bo", "Cy", "Di"]).tolist()
        verbs = random.permutation(["sang", "ran", "hid", "ate"]).tolist()
        context = ", ".join(map(" ".join, zip(names, verbs, strict=True)))
        asked = random.integers(4)
        rows.append((f"Who {verbs[asked]}?", context, language))
        answers.append(names[asked])
    table = pd.DataFrame(rows, columns=["question", "context", "language"])
    answerer = MetaLearningAnswerer(device="cuda", max_epochs=4).fit(table, answers)
    assert next(answerer.module_.parameters()).is_cuda
    assert answerer.adapt(table[:8:2], answers[:8:2]).score(table, answers) > 0.8
    assert answerer.set_params(device="cpu").score(table, answers) > 0.8


@on_gpu
def test_causes_are_learnt_on_the_gpu(tiny_encoder):
    item = {"premise": "cats ran", "choice1": "a dog", "choice2": "the mats"}
    items = [item | {"question": "cause"}, item | {"question": "effect"}] * 8
    classifier = CausalChoiceClassifier(tiny_encoder, max_epochs=30, learning_rate=0.02)
    classifier.set_params(device="cuda").fit(items, [0, 1] * 8)
    assert next(classifier.module_.parameters()).is_cuda
    assert classifier.set_params(device="cpu").predict(items[:2]).tolist() == [0, 1]


@on_gpu
def test_features_tuned_on_the_gpu_are_the_same_on_the_cpu(tiny_encoder):
    features = FineTunedFeatures(tiny_encoder, precision="float32", device="cuda")
    vectors = features.fit_transform(X[:40], y[:40]).dense
    assert next(features.module_.parameters()).is_cuda
    on_cpu = features.set_params(device="cpu").transform(X[:40]).dense
    np.testing.assert_allclose(on_cpu, vectors, atol=1e-3)


@on_gpu
def test_the_language_model_learns_and_adapts_on_the_gpu():
    model = UniversalPriorLM(device="cuda", max_epochs=3).fit(X[:150])
    assert next(model.module_.parameters()).is_cuda
    bits = model.bits_per_character(X[150:])
    assert model.adapt(X[150:]).bits_per_character(X[150:]) < bits < 6
    on_cpu = model.set_params(device="cpu").bits_per_character(X[150:])
    assert on_cpu == pytest.approx(bits, abs=0.02)


@on_gpu
def test_the_robust_tagger_takes_an_encoder_on_the_gpu(tiny_encoder):
    tagger = DomainRobustTagger(encoder=EncoderFeatures(tiny_encoder, device="cuda"))
    assert tagger.fit(X[::2], y[::2], target=SideData(X[1::2])).score(X, y) > 0.7

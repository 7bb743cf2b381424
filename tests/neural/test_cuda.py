"""Every tagger with a `device`, trained on a GPU. These skip where there is none."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skfort import (
    BiLSTMTagger,
    DomainRobustTagger,
    FactorizedZeroShotClassifier,
    KeystrokeMTLChunker,
    MultiTaskTagger,
    SideData,
    load,
    save,
)
from skfort.datasets import load_keystrokes, load_sample
from skfort.features import EncoderFeatures, TokenFeatures
from skfort.multilingual import LargestSourceClassifier, SharedHeadClassifier
from skfort.testing import check_tagger

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

X, y = load_sample("chunk")
X = [
    sentence.replace(task="chunk", language=("eng", "dan")[index % 2])
    for index, sentence in enumerate(X)
]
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
}


def probabilities(tagger):
    return np.vstack(tagger.predict_proba(X))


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


def test_the_contract_holds_on_the_gpu(monkeypatch):
    # By default cuDNN rounds to TF32, and how it does so depends on the batch.
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    tagger = BiLSTMTagger(device="cuda", max_epochs=3, learning_rate=0.05, n_layers=1)
    check_tagger(tagger)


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


def test_the_robust_tagger_takes_an_encoder_on_the_gpu(tiny_encoder):
    tagger = DomainRobustTagger(encoder=EncoderFeatures(tiny_encoder, device="cuda"))
    assert tagger.fit(X[::2], y[::2], target=SideData(X[1::2])).score(X, y) > 0.7

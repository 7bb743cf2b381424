"""The shared base, tested through a network that is no tagger."""

import pickle
import pickletools
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from skorch import callbacks
from torch.optim.lr_scheduler import ConstantLR

from skfort.datasets import load_sample
from skfort.neural import BiLSTMTagger, NeuralEstimator
from skfort.neural.net import Net

POINTS = torch.linspace(-1, 1, 40)[:, None]
BATCHES = [(rows, 3 * rows + 1) for rows in POINTS.split(8)]
X, y = (part[::10] for part in load_sample("chunk"))
TAGGER = BiLSTMTagger(hidden_size=8, max_epochs=2, noise=0.1, batch_tokens=64)


class LineModule(torch.nn.Linear):
    def loss(self, outputs, inputs, targets):
        return (outputs - targets).square().mean()


@dataclass(kw_only=True, repr=False, eq=False)
class Line(NeuralEstimator):
    learning_rate: float = 0.2
    precision: str = "float32"

    def _build_module(self):
        return LineModule(1, 1)

    def fit(self, batches=BATCHES, y=None):
        self._train(batches, self._begin_fit(), usual_epochs=40, held_out=BATCHES)
        return self

    @property
    def slope(self):
        return self.weights_["weight"].item()


def test_any_module_can_be_trained():
    line = Line().fit()
    assert line.module_(torch.tensor([2.0])).item() == pytest.approx(7, abs=0.01)
    assert line.history_[:, "epoch"] == list(range(1, 41))
    assert len(line.history_[0, "batches", :, "train_loss"]) == len(BATCHES)


@pytest.mark.parametrize(("l1", "l2"), [(0.5, 0), (0, 0.2)])
def test_penalties_reach_their_known_minimum(l1, l2):
    variance = POINTS.square().mean().item()
    line = Line(l1=l1, l2=l2, max_epochs=150).fit([(POINTS, 3 * POINTS + 1)])
    assert line.slope == pytest.approx((3 * variance - l1 / 2) / (variance + l2), 0.01)


@pytest.mark.parametrize(("l2", "share"), [(0, 1), (0.5, 0.5)])
def test_a_sparse_gradient_leads_to_the_known_minimum(l2, share):
    class Table(torch.nn.Embedding):
        def loss(self, outputs, inputs, targets):
            return (outputs - targets).square().mean()

    table = Table(3, 1, sparse=True, _weight=torch.zeros(3, 1))
    rows, wanted = torch.tensor([0, 2]), torch.tensor([[1.0], [-2.0]])
    Net(table, l2=l2, lr=0.1, max_epochs=150, verbose=0).train_on([(rows, wanted)])
    found = table.weight.detach().ravel().tolist()
    assert found == pytest.approx([share, 0, -2 * share], abs=0.01)


def test_a_callback_can_stop_the_fit():
    stop = callbacks.EarlyStopping(patience=2, threshold=0.99, sink=str)
    assert Line(callbacks=[stop]).fit().n_iter_ == 3
    assert stop.misses_ == 0


def test_a_scheduler_multiplies_with_the_falling_rate():
    scheduler = callbacks.LRScheduler(ConstantLR, factor=0.01, total_iters=99)
    expected = Line(learning_rate=0.002).fit().slope
    assert Line(callbacks=[scheduler]).fit().slope == pytest.approx(expected, 1e-4)


def test_skorch_callbacks_work_on_a_tagger(tmp_path):
    chosen = [
        callbacks.GradientNormClipping(1.0),
        callbacks.Freezer("words"),
        callbacks.Checkpoint(dirname=tmp_path, monitor="valid_score_best"),
        callbacks.EpochScoring(lambda net, X, y: len(y), name="n_held_out"),
    ]
    tagger = clone(TAGGER).set_params(callbacks=chosen, early_stopping=True).fit(X, y)
    assert not tagger.weights_["words"].any()
    assert torch.load(tmp_path / "params.pt").keys() == tagger.weights_.keys()
    assert tagger.history_[-1, "n_held_out"] > 0


def test_an_interrupted_fit_leaves_no_model():
    class Interrupted(list):
        def __iter__(self):
            raise KeyboardInterrupt

    line = Line().fit()
    with pytest.raises(KeyboardInterrupt):
        line.fit(Interrupted(BATCHES))
    with pytest.raises(NotFittedError):
        _ = line.module_


def own_handler(number, frame):
    raise KeyboardInterrupt


@pytest.mark.parametrize("handler", [signal.default_int_handler, own_handler])
@pytest.mark.parametrize("moment", ["on_epoch_begin", "on_epoch_end"])
def test_ctrl_c_between_epochs_is_not_taken_for_early_stopping(handler, moment):
    def press(self, net, **_):
        signal.raise_signal(signal.SIGINT)

    slow = type("Slow", (callbacks.Callback,), {moment: press})()
    patient = callbacks.EarlyStopping("train_loss", patience=2)
    before = signal.signal(signal.SIGINT, handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Line(callbacks=[patient, slow]).fit()
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_users_callback_stops_the_fit_with_stop_training():
    from skfort.neural.net import StopTraining

    class Enough(callbacks.Callback):
        def on_epoch_end(self, net, **_):
            if len(net.history) == 2:
                raise StopTraining

    assert Line(callbacks=[Enough()]).fit().n_iter_ == 2


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="Lower learning_rate"):
        Line(learning_rate=1e30).fit()


def test_the_progress_bar_counts_every_step(capsys):
    Line(max_epochs=3, verbose=True).fit()
    assert "15/15" in capsys.readouterr().err


def test_global_randomness_is_neither_used_nor_changed():
    results = []
    for seed in (1, 2):
        with torch.random.fork_rng():
            before = torch.manual_seed(seed).get_state()
            results.append(np.vstack(clone(TAGGER).fit(X, y).predict_proba(X)))
            assert torch.equal(torch.get_rng_state(), before)
    np.testing.assert_array_equal(*results)


def test_seeds_differ_and_repeat_across_threads():
    def fit(seed):
        return clone(TAGGER).set_params(random_state=seed).fit(X, y).weights_["words"]

    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(fit, [0, 0, 1])
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_saved_model_holds_no_torch_object():
    tagger = clone(TAGGER).set_params(early_stopping=True).fit(X, y)
    expected = np.vstack(tagger.predict_proba(X))
    saved = pickle.dumps(tagger)
    names = [arg for _, arg, _ in pickletools.genops(saved) if isinstance(arg, str)]
    assert not [name for name in names if "torch" in name or "skorch" in name]
    loaded = pickle.loads(saved)
    np.testing.assert_array_equal(np.vstack(loaded.predict_proba(X)), expected)
    assert loaded.history_[:, "train_loss"] == tagger.history_[:, "train_loss"]


def test_without_torch_the_error_names_the_extra():
    script = """
import sys
from skfort.multitask import KeystrokeMTLChunker
assert "torch" not in sys.modules
sys.modules["torch"] = None
KeystrokeMTLChunker().fit([["a"]], [["N"]])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "[neural] extra" in run.stderr

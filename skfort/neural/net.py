"""The training loop of every neural estimator, as a skorch net.

It has three requirements:

- the data is a sized collection of batches, and each pass over it is an epoch;
- a batch is a pair ``(inputs, targets)``, where `inputs` has ``to(device)`` and a
  length by which the batch counts in the epoch's loss, and `targets` is a tensor;
- the module has ``forward(inputs)`` and ``loss(outputs, inputs, targets)``.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, EpochScoring
from skorch.utils import to_device

_WARM_UP = 0.03  # The share of all steps over which the learning rate rises.
_GLOBAL_RANDOMNESS = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch's global CPU generator for a block, and then put it back.

    Layers draw their initial weights from it. The block holds a lock, so keep it short.
    """
    with _GLOBAL_RANDOMNESS, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def load_weights(
    module: torch.nn.Module, weights: Mapping[str, np.ndarray], strict: bool = True
) -> None:
    """Copy NumPy arrays into a module's parameters. With `strict`, all are needed."""
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    module.load_state_dict(tensors, strict)


class StopTraining(Exception):
    """Raise this in a callback to end the fit, and keep the model as it stands."""


def check_callbacks(callbacks: Iterable[Any], has_held_out: bool) -> None:
    """Refuse the skorch callbacks that would fail an epoch later, and say why."""
    for callback in callbacks:
        callback = callback[1] if isinstance(callback, tuple) else callback
        if isinstance(callback, EpochScoring) and isinstance(callback.scoring, str):
            raise ValueError(
                f"EpochScoring cannot compute {callback.scoring!r} on these batches. "
                "Set early_stopping=True, which records 'valid_score' in history_."
            )
        watched = callback.monitor if isinstance(callback, EarlyStopping) else ""
        if watched.startswith("valid") and not has_held_out:
            raise ValueError(
                f"EarlyStopping watches {watched!r}, but nothing is held out. Set "
                "early_stopping=True."
            )


class Net(NeuralNet):
    """A skorch net for ready-made batches, trained by Adam with a decaying rate.

    The rate is scaled only for the moment of each step, so a skorch ``LRScheduler``
    multiplies with this schedule and is not overwritten by it.

    Parameters
    ----------
    module : torch.nn.Module
        The network to train.
    l1, l2 : float, default=0.0
        Penalties on the weight matrices. They are not part of the recorded loss.
    bfloat16 : bool, default=False
        Multiply matrices in bfloat16 while training. The weights stay in float32.
    **options
        Further parameters of `skorch.NeuralNet`.
    """

    def __init__(
        self,
        module: torch.nn.Module,
        l1: float = 0.0,
        l2: float = 0.0,
        bfloat16: bool = False,
        **options: Any,
    ) -> None:
        fixed = {
            "criterion": torch.nn.Identity,  # The module brings its own loss.
            "optimizer": torch.optim.Adam,
            "optimizer__fused": True,
            "optimizer__betas": (0.9, 0.99),
        }
        super().__init__(module, **{**fixed, **options})
        self.l1 = l1
        self.l2 = l2
        self.bfloat16 = bfloat16

    def train_on(self, batches: Any, held_out: Any = None) -> "Net":
        """Train from the start. Unlike ``fit``, this lets Ctrl-C propagate."""
        self.initialize()
        self.held_out_, self.row_squares_ = held_out, dict[Any, torch.Tensor]()
        self.n_steps_, self.n_planned_steps_ = 0, len(batches) * self.max_epochs
        self.notify("on_train_begin", X=batches, y=None)
        with suppress(StopTraining):
            self.fit_loop(batches)
        self.notify("on_train_end", X=batches, y=None)
        return self

    def notify(self, method_name: str, **arguments: Any) -> None:
        """Call the callbacks, which may stop the fit."""
        try:
            super().notify(method_name, **arguments)
        except KeyboardInterrupt:
            # skorch's EarlyStopping raises this the moment its patience runs out.
            if method_name == "on_epoch_end" and any(
                isinstance(each, EarlyStopping) and each.misses_ == each.patience
                for _, each in self.callbacks_
            ):
                raise StopTraining from None
            raise

    def get_split_datasets(self, X: Any, y: Any = None, **_: Any) -> tuple[Any, Any]:
        """Return the training batches and the held-out ones."""
        return X, self.held_out_

    def get_dataset(self, X: Any, y: Any = None) -> Any:
        """Return X, which is batched already."""
        return X

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        """Return `dataset`, which is batched already."""
        return dataset

    def infer(self, x: Any, **_: Any) -> Any:
        """Return the module's outputs for the inputs of a batch."""
        lower = self.bfloat16 and self.module_.training
        with torch.autocast(torch.device(self.device).type, torch.bfloat16, lower):
            return self.module_(to_device(x, self.device))

    def get_loss(
        self, y_pred: Any, y_true: Any, X: Any = None, training: bool = False
    ) -> torch.Tensor:
        """Return the module's loss."""
        return self.module_.loss(y_pred, X, y_true)

    def train_step(self, batch: Any, **_: Any) -> dict[str, Any]:
        """Take one step of Adam."""
        self.optimizer_.zero_grad()
        step = self.train_step_single(batch)
        if self.l1 or self.l2:
            self._penalise()
        with self._scheduled_rate():
            self._step_sparse_rows()
            parameters = list(self.get_all_learnable_params())
            self.notify(
                "on_grad_computed",
                named_parameters=parameters,
                batch=batch,
                training=True,
            )
            self.optimizer_.step()
        return step

    @torch.no_grad()
    def _step_sparse_rows(self) -> None:
        """Update the rows that have a sparse gradient by RMSProp, and no others.

        Adam would visit every row. Without momentum, a rare row moves as far in one
        step as Adam would move it over many.
        """
        for group in self.optimizer_.param_groups:
            for weights in group["params"]:
                if weights.grad is not None and weights.grad.is_sparse:
                    gradient, weights.grad = weights.grad.coalesce(), None
                    rows, values = gradient.indices()[0], gradient.values()
                    if weights not in self.row_squares_:
                        self.row_squares_[weights] = torch.zeros_like(weights)
                    squares = self.row_squares_[weights]
                    means = squares[rows].lerp_(values**2, 1 - group["betas"][1])
                    squares[rows] = means
                    steps = values / (means.sqrt_() + group["eps"])
                    weights.index_add_(0, rows, steps, alpha=-group["lr"])

    def _set_training(self, training: bool = True) -> None:
        # skorch would walk through every layer again at every step.
        if self.module_.training != training:
            self.module_.train(training)

    @torch.no_grad()
    def _penalise(self) -> None:
        for weights in self.module_.parameters():
            if weights.grad is not None and weights.ndim > 1:
                weights.grad = weights.grad.to_dense()
                weights.grad.add_(weights, alpha=2 * self.l2)
                weights.grad.add_(weights.sign(), alpha=self.l1)

    @contextmanager
    def _scheduled_rate(self) -> Iterator[None]:
        done = (self.n_steps_ + 0.5) / self.n_planned_steps_
        self.n_steps_ += 1
        groups = self.optimizer_.param_groups
        rates = [group["lr"] for group in groups]
        for group in groups:
            group["lr"] *= min(done / _WARM_UP, max(1 - done, 0))
        yield
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate


class Progress(Callback):
    """Move a progress bar on at the start of each training step."""

    def __init__(self, steps: Iterable[int]) -> None:
        self.steps = iter(steps)

    def on_batch_begin(self, net: Net, training: bool = False, **_: Any) -> None:
        """Count the previous step as done."""
        if training:
            next(self.steps, None)

    def on_train_end(self, net: Net, **_: Any) -> None:
        """Close the bar."""
        next(self.steps, None)


class RefuseDivergence(Callback):
    """End a fit whose loss is no longer a number."""

    def on_batch_end(self, net: Net, loss: Any = None, **_: Any) -> None:
        """Check the batch's loss."""
        if not math.isfinite(loss.item()):
            raise ValueError(
                f"The loss became {loss.item()} in epoch {len(net.history)}. "
                "Lower learning_rate."
            )


class KeepBest(Callback):
    """Record ``valid_score``, stop when it stalls, and restore the best weights.

    The lower ``valid_loss`` breaks a tie, so that a score which stays at 0 or at 1
    for a while does not end the fit.
    """

    def __init__(self, score: Callable[[Any], float], patience: int) -> None:
        self.score = score
        self.patience = patience

    def on_train_begin(self, net: Net, **_: Any) -> None:
        """Forget any earlier fit."""
        self.best_, self.best_epoch_ = (-math.inf, 0.0), 0
        self.weights_ = deepcopy(net.module_.state_dict())

    def on_epoch_begin(self, net: Net, **_: Any) -> None:
        """Stop here, after every other callback has seen the last epoch end."""
        if len(net.history) - 1 - self.best_epoch_ >= self.patience:
            net.history.pop()
            raise StopTraining

    def on_epoch_end(self, net: Net, **_: Any) -> None:
        """Score the held-out data."""
        score = self.score(net.module_.eval())
        quality = (score, -net.history[-1, "valid_loss"])
        net.history.record("valid_score", score)
        net.history.record("valid_score_best", quality > self.best_)
        if quality > self.best_:
            self.best_, self.best_epoch_ = quality, len(net.history)
            self.weights_ = deepcopy(net.module_.state_dict())

    def on_train_end(self, net: Net, **_: Any) -> None:
        """Restore the best weights."""
        net.module_.load_state_dict(self.weights_)

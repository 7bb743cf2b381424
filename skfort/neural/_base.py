"""What every neural estimator shares: seeds, the device, training and storage."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    NonNegative,
    PositiveInt,
    RandomSeed,
    check_device,
    check_parameters,
    has_fast_bfloat16,
    progress,
    require,
)

if TYPE_CHECKING:
    import torch
    from skorch.callbacks import Callback
    from skorch.history import History


# A dataclass writes `__init__`, so a subclass lists only the parameters that it adds.
@dataclass(kw_only=True, repr=False, eq=False)
class NeuralEstimator(BaseEstimator):
    """The base class of estimators that train a PyTorch module.

    It provides the training loop, which is `skfort.neural.net.Net`. The fitted weights
    are kept as NumPy arrays, and the module is rebuilt from them on first use. So a
    saved model holds no PyTorch or skorch object, and loads on any device.

    A subclass defines `_build_module`, which makes an untrained module from the
    parameters and the fitted state. Its ``fit`` calls `_begin_fit` and then `_train`.

    Parameters
    ----------
    max_epochs : int, default=None
        The number of passes over the data. None lets the estimator choose.
    learning_rate : float, default=0.007
        Adam's learning rate. After a short warm-up it falls to 0 over the epochs.
    l1 : float, default=0.0
        Adds ``l1 * sum(abs(w))`` to the mean loss, for each weight matrix ``w``.
    l2 : float, default=0.0
        Adds ``l2 * sum(w ** 2)`` to the mean loss, for each weight matrix ``w``.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        The number format of matrix products in training. "auto" means bfloat16 on a
        CPU that has it natively. Weights and predictions are always in float32.
    device : str or torch.device, default="cpu"
        A PyTorch device such as "cuda", or "auto" for a GPU if there is one.
    callbacks : list of skorch callbacks, default=None
        Callbacks for the training loop. Each fit runs copies of them.
    random_state : int, RandomState or None, default=0
        Seeds the initial weights, the order of the batches and dropout.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit has
        taken two seconds.

    Attributes
    ----------
    weights_ : dict of str to ndarray
        The module's fitted parameters, by name.

    Examples
    --------
    This estimator fits a straight line to batches of inputs and targets.

    >>> import torch
    >>> class LineModule(torch.nn.Linear):
    ...     def loss(self, outputs, inputs, targets):
    ...         return (outputs - targets).square().mean()
    >>> class Line(NeuralEstimator):
    ...     def _build_module(self):
    ...         return LineModule(1, 1)
    ...
    ...     def fit(self, batches):
    ...         self._train(batches, self._begin_fit(), usual_epochs=100)
    ...         return self
    >>> x = torch.linspace(-1, 1, 8)[:, None]
    >>> round(Line(learning_rate=0.2).fit([(x, 3 * x)]).weights_["weight"].item())
    3
    """

    max_epochs: PositiveInt | None = None
    learning_rate: NonNegative = 0.007
    l1: NonNegative = 0.0
    l2: NonNegative = 0.0
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: "str | torch.device" = "cpu"
    callbacks: "Sequence[Callback | tuple[str, Callback]] | None" = None
    random_state: RandomSeed = 0
    verbose: bool | None = None

    def _build_module(self) -> Any:
        raise NotImplementedError

    def _new_module(self, seed: int = 0) -> Any:
        with _net().seeded(seed):
            return self._build_module()

    def _check_parameters(self) -> None:
        check_parameters(self)
        if not isinstance(self.callbacks, list | tuple | None):
            raise TypeError("callbacks must be a list of skorch callbacks, or None.")

    def _begin_fit(self) -> np.random.Generator:
        """Check the parameters, forget any fit, and return a random generator."""
        self._check_parameters()
        check_device(self.device)
        for name in ("weights_", "_module"):
            self.__dict__.pop(name, None)
        return random_generator(self.random_state)

    def _train(
        self,
        batches: Any,
        random: np.random.Generator,
        *,
        usual_epochs: int,
        held_out: Any = None,
        callbacks: Sequence[Any] = (),
        rates: Mapping[str, float] | None = None,
        initial_weights: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """Train a new module, and store its weights in `weights_`.

        `usual_epochs` is used if `max_epochs` is None. `callbacks` run before the
        user's. `rates` maps patterns of parameter names to their own learning rates.
        `initial_weights` replaces the random start of the parameters that it names.
        """
        net = _net()
        device = check_device(self.device)
        module = self._new_module(int(random.integers(2**63)))
        if initial_weights:
            net.load_weights(module, initial_weights, strict=False)
        name, n_epochs = type(self).__name__, self.max_epochs or usual_epochs
        n_steps = n_epochs * len(batches)
        bar = net.Progress(progress(range(n_steps), n_steps, name, self.verbose))
        user_callbacks = deepcopy(list(self.callbacks or ()))
        net.check_callbacks(user_callbacks, held_out is not None)
        trained = net.Net(
            module,
            l1=self.l1,
            l2=self.l2,
            bfloat16=self._in_bfloat16(),
            lr=self.learning_rate,
            optimizer__param_groups=[
                (pattern, {"lr": rate}) for pattern, rate in (rates or {}).items()
            ],
            max_epochs=n_epochs,
            device=str(device),
            callbacks=[bar, net.RefuseDivergence(), *callbacks, *user_callbacks],
            callbacks__print_log=None,
        ).train_on(batches, held_out)
        self._history = list(trained.history)
        self.weights_ = {
            name: weights.cpu().numpy()
            for name, weights in trained.module_.state_dict().items()
        }

    def _in_bfloat16(self) -> bool:
        if self.precision == "auto":
            device = check_device(self.device)
            return device.type == "cpu" and has_fast_bfloat16(device)
        return self.precision == "bfloat16"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    @property
    def module_(self) -> "torch.nn.Module":
        """The trained PyTorch module, on `device` and ready to predict."""
        check_is_fitted(self)
        settings = self._module_settings()
        if getattr(self, "_module", (None,))[0] != settings:
            module = self._new_module()
            _net().load_weights(module, self.weights_)
            module.to(check_device(self.device)).eval()
            self._module = (settings, module)
        return self._module[1]

    def _module_settings(self) -> object:
        """Return the parameters whose change after the fit calls for a new module."""
        return str(self.device)

    @property
    def _network(self) -> Any:
        """`module_`, for subclasses that call methods of their own module class."""
        return self.module_

    @property
    def history_(self) -> "History":
        """The skorch history of the fit. A saved model keeps no entries for batches."""
        check_is_fitted(self)
        return require("skorch", "neural").history.History(self._history)

    @property
    def n_iter_(self) -> int:
        """The number of epochs that were run."""
        check_is_fitted(self)
        return len(self._history)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state.pop("_module", None)
        if "_history" in state:
            state["_history"] = [{**epoch, "batches": []} for epoch in self._history]
        return state


def random_generator(random_state: RandomSeed) -> np.random.Generator:
    """Return a NumPy generator for a `random_state`. None leaves global state alone."""
    if random_state is None:
        return np.random.default_rng()
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def _net() -> Any:
    return require("skfort.neural.net", "neural")

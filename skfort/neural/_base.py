"""What every neural estimator shares: seeds, the device, training and storage."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    PRECISIONS,
    check_device,
    check_number,
    check_option,
    has_fast_bfloat16,
    progress,
    require,
)


# A dataclass writes `__init__`, so a subclass lists only the parameters that it adds.
@dataclass(kw_only=True, repr=False, eq=False)
class NeuralEstimator(BaseEstimator):
    """The base of estimators that train a PyTorch module with `skfort.neural.net.Net`.

    The fitted weights are kept as NumPy arrays, and the module is rebuilt from them
    on first use. So a saved model holds no PyTorch or skorch object, and loads on any
    device.

    A subclass defines `_build_module`, which makes an untrained module from the
    parameters and the fitted state. Its ``fit`` calls `_begin_fit` and then `_train`.
    """

    max_epochs: int | None = None
    learning_rate: float = 0.007
    l1: float = 0.0
    l2: float = 0.0
    precision: str = "auto"
    device: Any = "cpu"
    callbacks: Sequence[Any] | None = None
    random_state: Any = 0
    verbose: bool | None = None

    def _build_module(self) -> Any:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        if self.max_epochs is not None:
            check_scalar(self.max_epochs, "max_epochs", Integral, min_val=1)
        for name in ("learning_rate", "l1", "l2"):
            check_number(getattr(self, name), name)
        check_option(self.precision, "precision", PRECISIONS)
        if not isinstance(self.callbacks, list | tuple | None):
            raise TypeError("callbacks must be a list of skorch callbacks, or None.")

    def _begin_fit(self) -> np.random.Generator:
        """Check the parameters, forget an earlier fit, and return the fit's chance."""
        self._check_parameters()
        check_device(self.device)
        for name in ("weights_", "_module"):
            self.__dict__.pop(name, None)
        if self.random_state is None:
            return np.random.default_rng()
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        return np.random.default_rng(seed)

    def _train(
        self,
        batches: Any,
        random: np.random.Generator,
        *,
        usual_epochs: int,
        held_out: Any = None,
        callbacks: Sequence[Any] = (),
        rates: Mapping[str, float] | None = None,
    ) -> None:
        """Train a new module and keep it.

        `usual_epochs` stands in for a `max_epochs` of None, and `callbacks` run before
        the user's. `rates` gives the parameters that it names their own learning rates.
        """
        net = _net()
        device = check_device(self.device)
        with net.seeded(int(random.integers(2**63))):
            module = self._build_module()
        name, n_epochs = type(self).__name__, self.max_epochs or usual_epochs
        bar = net.Progress(progress(range(n_epochs), n_epochs, name, self.verbose))
        users = deepcopy(list(self.callbacks or ()))
        net.check_callbacks(users, held_out is not None)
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
            callbacks=[bar, net.RefuseDivergence(), *callbacks, *users],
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
    def module_(self) -> Any:
        """The trained PyTorch module, on `device` and ready to predict."""
        check_is_fitted(self)
        if getattr(self, "_module", (None,))[0] != str(self.device):
            net, torch = _net(), require("torch", "neural")
            with net.seeded(0):
                module = self._build_module()
            module.load_state_dict(
                {name: torch.tensor(array) for name, array in self.weights_.items()}
            )
            module.to(check_device(self.device)).eval()
            self._module = (str(self.device), module)
        return self._module[1]

    @property
    def history_(self) -> Any:
        """skorch's record of the fit. A saved model keeps only that of whole epochs."""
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


def _net() -> Any:
    return require("skfort.neural.net", "neural")

"""The meta-learner that the tagger and the question answerer share."""

from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_number, check_option, require
from skfort.model_selection import check_shots, few_shot_groups
from skfort.multilingual._meta._samples import Samples
from skfort.multilingual._moments import MOMENT_ROWS, mean_and_scale
from skfort.neural import NeuralEstimator
from skfort.taggers import FeaturesMixin

CRITERIA = ("bayes", "minimax", "neyman-pearson", "joint")
SOLVERS = ("descent-ascent", "symplectic")

_USUAL_STEPS = 300
_FEWEST_EPOCHS = 3
_PREDICTED_TOKENS = 4096  # At once.
# Multiples of the learning rate, for weights that have far to go.
_FASTER = {"theta.sparse": 10.0, "theta.log_rates": 10.0}


@dataclass(kw_only=True, repr=False, eq=False)
class MetaLearner(FeaturesMixin, NeuralEstimator):
    """The base of estimators that learn where to start from, to adapt quickly.

    A subclass turns its X and y into `Samples`, and scores back into predictions.
    """

    _head: ClassVar[str]

    features: Any = None
    criterion: str = "bayes"
    solver: str = "descent-ascent"
    group_by: str = "auto"
    shots: Sequence[int] = (0, 5, 0, 15)
    inner_steps: int = 5
    inner_learning_rate: float = 8.0
    learn_rates: bool = True
    second_order: bool = True
    hidden_size: int = 128
    dropout: float = 0.3
    disguise: float = 0.8
    batch_groups: int = 8
    max_loss: float | None = None
    adversary_learning_rate: float = 0.003
    coupling: float = 0.1
    learning_rate: float = 0.003

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option(self.criterion, "criterion", CRITERIA)
        check_option(self.solver, "solver", SOLVERS)
        for name, least in (
            ("inner_steps", 1),
            ("hidden_size", 0),
            ("batch_groups", 1),
        ):
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        for name in ("learn_rates", "second_order"):
            check_option(getattr(self, name), name, (True, False))
        for name in ("inner_learning_rate", "adversary_learning_rate", "coupling"):
            check_number(getattr(self, name), name)
        for name in ("dropout", "disguise"):
            check_number(getattr(self, name), name, below=1)
        if self.max_loss is not None:
            check_number(self.max_loss, "max_loss")
        check_shots(self.shots)

    def _inner_loop(self) -> Any:
        settings = (self.inner_steps, self.inner_learning_rate, self.second_order)
        return _torch_part("learner").InnerLoop(*settings)

    def _build_module(self) -> Any:
        coupling = self.coupling if self.solver == "symplectic" else 0.0
        game = _torch_part("game").Game(
            len(self.groups_), self.criterion, self.max_loss, coupling
        )
        sizes = (self._n_hidden, self._n_columns[0], self._n_outputs)
        return _torch_part("learner").Learner(
            self._moments, sizes, self._head, self._inner_loop(), game
        )

    def _meta_fit(self, X: Any, samples: Samples, random: np.random.Generator) -> Self:
        """Train on `samples`, whose languages or domains X carries."""
        taught = samples.taught()
        groups = {
            name: np.intersect1d(members, taught)
            for name, members in few_shot_groups(X, self.group_by).items()
        }
        groups = {name: members for name, members in groups.items() if len(members)}
        self.groups_ = list(groups)
        self._moments = self._measure(samples)
        self._n_hidden = self.hidden_size if self._moments.size else 0
        self._n_outputs = samples.targets.shape[1]
        episodes = _torch_part("episodes").Episodes(
            samples,
            list(groups.values()),
            [0] if self.criterion == "joint" else check_shots(self.shots),
            self.batch_groups,
            self.dropout,
            self.disguise,
            random,
        )
        rates = {name: self.learning_rate * gain for name, gain in _FASTER.items()}
        rates["theta.log_rates"] *= self.learn_rates
        self._train(
            episodes,
            random,
            usual_epochs=max(_FEWEST_EPOCHS, round(_USUAL_STEPS / len(episodes))),
            callbacks=[_torch_part("learner").RecordAdversary()],
            rates={**rates, "game.adversary": self.adversary_learning_rate},
        )
        return self

    def _measure(self, samples: Samples) -> np.ndarray:
        """Return the mean and the scale of each dense feature."""
        n_tokens = len(samples.rows)
        dense = samples.dense(np.arange(0, n_tokens, 1 + n_tokens // MOMENT_ROWS))
        return np.array(mean_and_scale(dense), np.float32)

    def _copy_to_adapt(self) -> Self:
        """Return a copy that shares nothing which adapting changes."""
        check_is_fitted(self)
        self._check_parameters()
        adapted = copy(self)
        adapted.weights_ = {name: array.copy() for name, array in self.weights_.items()}
        if hasattr(self.features_, "partial_fit"):
            adapted.features_ = deepcopy(self.features_)
        return adapted

    def _descend(self, samples: Samples) -> Self:
        """Run the inner loop on `samples`, and keep the result."""
        weights, taught = self.weights_, samples.taught()
        if "theta.sparse" in weights:  # The new language's own features start at 0.
            n_new = self._n_columns[0] - len(weights["theta.sparse"])
            weights["theta.sparse"] = np.pad(
                weights["theta.sparse"], [(0, n_new), (0, 0)]
            )
        if not len(taught):
            return self
        episode = _torch_part("episodes").build_episode(samples, np.r_[0], [taught])
        module = self.module_
        with require("torch", "neural").no_grad():
            moved = episode.to(module.mean.device)
            start = module.copies(moved)
            changes = module.changes(start, moved.support, self._inner_loop())
        for name, change in changes.items():
            if not change.isfinite().all():
                raise ValueError("Adapting diverged. Lower inner_learning_rate.")
            rows = episode.columns[0].numpy() if name == "sparse" else slice(None)
            weights[f"theta.{name}"][rows] += change[0].cpu().numpy()
        del self._module
        return self

    def _token_scores(self, samples: Samples) -> np.ndarray:
        """Return scores of shape (n_tokens, n_outputs)."""
        torch, module = require("torch", "neural"), self.module_
        matrices, device = _torch_part("sparse").SparseMatrix, module.mean.device
        scores = np.empty((len(samples.rows), self._n_outputs), np.float32)
        for first in range(0, len(scores), _PREDICTED_TOKENS):
            tokens = np.arange(first, min(first + _PREDICTED_TOKENS, len(scores)))
            dense = torch.from_numpy(samples.dense(tokens)).to(device)
            sparse = matrices.from_rows(samples.sparse(tokens)).to(device)
            with torch.no_grad():
                scores[tokens] = module.scores(dense, sparse).cpu().numpy()
        return scores

    @property
    def adversary_history_(self) -> pd.DataFrame:
        """Each group's (column) share of the risk at the end of each epoch (row)."""
        shares = self.history_[:, "adversary_weights"]
        epochs = pd.RangeIndex(1, len(shares) + 1, name="epoch")
        return pd.DataFrame(shares, epochs, self.groups_)

    @property
    def adversary_weights_(self) -> pd.Series:
        """Each group's share of the risk at the end of training."""
        return self.adversary_history_.iloc[-1].rename("weight")

    @property
    def inner_rates_(self) -> dict[str, float]:
        """The inner loop's rate for each block of features that the model has."""
        check_is_fitted(self)
        rates = self.inner_learning_rate * np.exp(self.weights_["theta.log_rates"])
        pairs = zip(_torch_part("learner").BLOCKS, rates.tolist(), strict=True)
        return {name: rate for name, rate in pairs if f"theta.{name}" in self.weights_}


def _torch_part(name: str) -> Any:
    return require(f"skfort.multilingual._meta._{name}", "neural")

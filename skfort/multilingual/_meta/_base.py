"""The meta-learner that the tagger and the question answerer share."""

from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, NonNegative, NonNegativeInt, PositiveInt, require
from skfort.model_selection import check_shots, few_shot_groups
from skfort.multilingual._meta._samples import TokenSamples
from skfort.multilingual._moments import MOMENT_ROWS, mean_and_scale
from skfort.neural import NeuralEstimator
from skfort.taggers import FeaturesMixin

_USUAL_STEPS = 300
_FEWEST_EPOCHS = 3
_PREDICTED_TOKENS = 4096  # The size of a batch in prediction.
# Factors on the learning rate, for weights that must move far from their start.
_RATE_FACTORS = {"theta.sparse": 10.0, "theta.log_rates": 10.0}


@dataclass(kw_only=True, repr=False, eq=False)
class MetaLearner(FeaturesMixin, NeuralEstimator):
    """The base of estimators that learn initial weights which adapt quickly.

    A subclass turns its X and y into `TokenSamples`, and scores back into predictions.

    Parameters
    ----------
    criterion : {"bayes", "minimax", "neyman-pearson", "joint"}, default="bayes"
        What to minimise, given each language's loss after adapting. "bayes" minimises
        the mean, and "minimax" the largest. "neyman-pearson" minimises the mean while
        keeping each below `max_loss`. "joint" is the baseline, which does not adapt
        during training but has the same `adapt` afterwards.
    solver : {"descent-ascent", "symplectic"}, default="descent-ascent"
        How the model and the adversary are updated, under minimax and Neyman-Pearson.
        In the symplectic update, each anticipates the other's next step.
    group_by : {"auto", "language", "domain"}, default="auto"
        What makes a group of samples. "auto" means languages if there are several,
        and domains otherwise.
    shots : int or list of int, default=(0, 5, 0, 15)
        The numbers of samples that episodes adapt to. Each is used equally often.
        Episodes with 0 keep the model accurate before it is adapted.
    inner_steps : int, default=5
        The number of gradient steps in an episode and in `adapt`. It may be changed
        after `fit`.
    inner_learning_rate : float, default=8.0
        The learning rate of those steps, which may also be changed after `fit`. It is
        divided by the features' curvature, and lowered for a small support set.
    learn_rates : bool, default=True
        Whether to learn a factor on `inner_learning_rate` for each block of features.
    second_order : bool, default=True
        Whether to differentiate through the inner steps. False treats their gradients
        as constants.
    hidden_size : int, default=128
        The width of a layer over the dense features, which `adapt` does not change.
    dropout : float, default=0.3
        The share of features that an episode hides from the initial weights.
    disguise : float, default=0.8
        The share of dense features that an episode hides from the initial weights if
        it adapts, so that a training language seems new. Any value above 0 also hides
        the sparse features that only that language has.
    batch_groups : int, default=8
        The number of languages or domains in an episode.
    max_loss : float, default=None
        The Neyman-Pearson bound, in nats for each tag or answer boundary. None means
        the mean of an episode's losses. If the bound cannot be met, the Lagrange
        multipliers grow without end.
    adversary_learning_rate : float, default=0.003
        The learning rate of the adversary that weighs the languages.
    coupling : float, default=0.1
        The length of the step that the symplectic update anticipates.
    max_epochs : int, default=None
        The number of epochs. An epoch draws about as many samples as X has, in at
        least 10 episodes. None means enough for 300 episodes, and at least 3.
    learning_rate : float, default=0.003
        Adam's learning rate in the outer loop.
    """

    _head: ClassVar[str]

    features: BaseEstimator | None = None
    criterion: Literal["bayes", "minimax", "neyman-pearson", "joint"] = "bayes"
    solver: Literal["descent-ascent", "symplectic"] = "descent-ascent"
    group_by: Literal["auto", "language", "domain"] = "auto"
    shots: NonNegativeInt | Sequence[NonNegativeInt] = (0, 5, 0, 15)
    inner_steps: PositiveInt = 5
    inner_learning_rate: NonNegative = 8.0
    learn_rates: bool = True
    second_order: bool = True
    hidden_size: NonNegativeInt = 128
    dropout: BelowOne = 0.3
    disguise: BelowOne = 0.8
    batch_groups: PositiveInt = 8
    max_loss: NonNegative | None = None
    adversary_learning_rate: NonNegative = 0.003
    coupling: NonNegative = 0.1
    learning_rate: NonNegative = 0.003

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_shots(self.shots)

    def _inner_loop(self) -> Any:
        settings = (self.inner_steps, self.inner_learning_rate, self.second_order)
        return _torch_module("learner").InnerLoop(*settings)

    def _build_module(self) -> Any:
        coupling = self.coupling if self.solver == "symplectic" else 0.0
        game = _torch_module("game").AdversarialGame(
            len(self.groups_), self.criterion, self.max_loss, coupling
        )
        sizes = (self._n_hidden, self._n_columns[0], self._n_outputs)
        return _torch_module("learner").MetaModule(
            self._moments, sizes, self._head, self._inner_loop(), game
        )

    def _meta_fit(
        self, X: Any, samples: TokenSamples, random: np.random.Generator
    ) -> Self:
        """Train on `samples`, whose languages or domains X carries."""
        labelled = samples.labelled()
        groups = {
            name: np.intersect1d(members, labelled)
            for name, members in few_shot_groups(X, self.group_by).items()
        }
        groups = {name: members for name, members in groups.items() if len(members)}
        self.groups_ = list(groups)
        self._moments = self._dense_moments(samples)
        self._n_hidden = self.hidden_size if self._moments.size else 0
        self._n_outputs = samples.targets.shape[1]
        episodes = _torch_module("episodes").Episodes(
            samples,
            list(groups.values()),
            [0] if self.criterion == "joint" else check_shots(self.shots),
            self.batch_groups,
            self.dropout,
            self.disguise,
            random,
        )
        rates = {
            name: self.learning_rate * gain for name, gain in _RATE_FACTORS.items()
        }
        rates["theta.log_rates"] *= self.learn_rates
        self._train(
            episodes,
            random,
            usual_epochs=max(_FEWEST_EPOCHS, round(_USUAL_STEPS / len(episodes))),
            callbacks=[_torch_module("learner").RecordAdversary()],
            rates={**rates, "game.adversary": self.adversary_learning_rate},
        )
        return self

    def _dense_moments(self, samples: TokenSamples) -> np.ndarray:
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

    def _run_inner_loop(self, samples: TokenSamples) -> Self:
        """Run the inner loop on `samples`, and keep the result."""
        weights, labelled = self.weights_, samples.labelled()
        if "theta.sparse" in weights:  # The new language's own features start at 0.
            n_new = self._n_columns[0] - len(weights["theta.sparse"])
            weights["theta.sparse"] = np.pad(
                weights["theta.sparse"], [(0, n_new), (0, 0)]
            )
        if not len(labelled):
            return self
        episode = _torch_module("episodes").build_episode(samples, np.r_[0], [labelled])
        module = self._network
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

    def _token_scores(self, samples: TokenSamples) -> np.ndarray:
        """Return scores of shape (n_tokens, n_outputs)."""
        torch, module = require("torch", "neural"), self._network
        matrices, device = _torch_module("sparse").SparseMatrix, module.mean.device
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
        """Each group's share of the risk, with a row for each epoch."""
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
        pairs = zip(_torch_module("learner").BLOCKS, rates.tolist(), strict=True)
        return {name: rate for name, rate in pairs if f"theta.{name}" in self.weights_}


def _torch_module(name: str) -> Any:
    return require(f"skfort.multilingual._meta._{name}", "neural")

"""What the estimators that fine-tune a pretrained encoder share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from skfort._utils import (
    Checked,
    NonNegative,
    NonNegativeInt,
    PositiveInt,
    Range,
    require,
)
from skfort.features import EncoderFeatures, fitted_encoder
from skfort.neural._base import NeuralEstimator

if TYPE_CHECKING:
    import torch

_TRANSITION_RATE = 20  # Times `learning_rate`.


@dataclass(kw_only=True, repr=False, eq=False)
class FineTunedEncoder(NeuralEstimator):
    """The base of estimators that train low-rank updates of an encoder's upper layers.

    A subclass calls `_choose_encoder` in ``fit``, and builds its module around
    `_adapted_encoder`.

    Parameters
    ----------
    model : str or path, default="FacebookAI/xlm-roberta-base"
        A name on the Hugging Face Hub, or a folder written by ``save_pretrained``.
        The default knows 100 languages. "FacebookAI/roberta-base" is for English.
    frozen_layers : int, default=None
        The number of lower layers that are not trained. None means nearly half of
        those that are used, which is 4 in a model of 12 layers.
    n_layers : int, default=None
        The number of layers that are used. None means three quarters of the model's,
        since the top ones serve its pretraining task and do not help to tag.
    rank : int, default=16
        The rank of each matrix's update.
    learning_rate : float, default=0.001
        Adam's learning rate. After a short warm-up it falls to 0 over the epochs.
    cache_size : float, default=2048
        The most megabytes of the frozen layers' states to cache, which is about
        450,000 words of a base model. Further text is read again in each epoch. The
        cache is that of `EncoderFeatures`, and serves every fit in the process.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        The number format of the encoder's matrix products, in training and in
        prediction. "auto" means bfloat16 where the hardware has it.
    device : str or torch.device, default="auto"
        A PyTorch device. "auto" means CUDA if it is present, and else the CPU.
    verbose : bool, default=None
        Whether fitting and predicting show a progress bar. None shows one on a
        terminal after two seconds.
    """

    model: Checked[str] | os.PathLike[str] = field(
        default="FacebookAI/xlm-roberta-base", kw_only=False
    )
    frozen_layers: NonNegativeInt | None = None
    n_layers: PositiveInt | None = None
    rank: PositiveInt = 16
    cache_size: Annotated[float, Range(0, finite=False)] = 2048
    learning_rate: NonNegative = 0.001
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: "str | torch.device" = "auto"

    # The default shares of the layers that are used, and of those that stay frozen.
    _used_share, _frozen_share = Fraction(3, 4), Fraction(4, 9)

    def _choose_encoder(self) -> None:
        """Load the pretrained model, and note which of its layers will be trained."""
        require("skorch", "neural")  # Before a download.
        # Fitted features know whether the model's name still means the same model.
        self._features = EncoderFeatures(
            layers=-1, standardize=False, cache_size=0, **self._encoder_settings()
        ).fit([])
        self.layers_ = self._choose_layers(self._load().encoder)

    def _choose_layers(self, encoder: Any) -> list[int]:
        depth = encoder.n_layers
        if not encoder.has_separate_layers:
            if self.frozen_layers or self.n_layers not in (None, depth):
                raise ValueError(
                    f"The {depth} layers of this model cannot be taken apart, so all "
                    "are trained and used. Leave frozen_layers and n_layers at None."
                )
            return list(range(1, depth + 1))
        top = self.n_layers or max(1, round(depth * self._used_share))
        frozen = self.frozen_layers
        if frozen is None:
            frozen = int(top * self._frozen_share)
        if not frozen < top <= depth:
            raise ValueError(
                f"This model has {depth} layers, so it cannot train those from "
                f"{frozen + 1} to {top}. Lower n_layers or frozen_layers."
            )
        return list(range(frozen + 1, top + 1))

    def _rank(self) -> int:
        """Return the rank of the fitted updates or, if there are none yet, `rank`."""
        weights = getattr(self, "weights_", {})
        ranks = (len(part) for name, part in weights.items() if name.endswith(".up"))
        return next(ranks, self.rank)

    def _encoder_settings(self) -> dict[str, Any]:
        device = str(self.device)
        return {"model": self.model, "precision": self.precision, "device": device}

    def _module_settings(self) -> object:
        return self._encoder_settings(), self.cache_size

    def _load(self) -> Any:
        return fitted_encoder(self._features, **self._encoder_settings())

    def _adapted_encoder(self) -> Any:
        loaded = self._load()  # First, since it names any missing package.
        from skfort.neural._encoder._adapted import AdaptedEncoder

        tuned = range(self.layers_[0] - 1, self.layers_[-1])
        return AdaptedEncoder(loaded, tuned, self._rank(), self.cache_size * 2**20)

    def _fine_tune(
        self,
        batches: Any,
        initial_weights: Mapping[str, np.ndarray],
        random: np.random.Generator,
        usual_epochs: int,
        held_out: Any = None,
        callbacks: Sequence[Any] = (),
    ) -> None:
        """Train a module that tags words."""
        from skorch.callbacks import GradientNormClipping

        self._train(
            batches,
            random,
            usual_epochs=usual_epochs,
            held_out=held_out,
            callbacks=[GradientNormClipping(1.0), *callbacks],
            rates={"*.transitions": _TRANSITION_RATE * self.learning_rate},
            initial_weights=initial_weights,
        )

    def _in_bfloat16(self) -> bool:
        return False  # The encoder sets its own precision, and the rest needs none.


def usual_schedule(n_tokens: int) -> tuple[int, int]:
    """Return the default batch size and number of epochs for so many tagged tokens."""
    size = np.clip(100 * (n_tokens / 3000) ** 0.3, 32, 256)
    return int(size), round(np.clip(5 * (3000 / n_tokens) ** 0.3, 2, 16))

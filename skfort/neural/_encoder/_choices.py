"""A pretrained encoder, fine-tuned to choose the likelier cause or effect."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, column_or_1d

from skfort._utils import BelowOne, InputError, NonNegative, Table, as_pandas
from skfort.corpus import flatten
from skfort.neural._docstrings import inherit_parameter_docs
from skfort.neural._encoder._estimator import FineTunedEncoder

_COLUMNS = ("premise", "choice1", "choice2", "question")
_STANDARDIZING_ITEMS = 64
_USUAL_EPOCHS = 4

Items = Table | list[dict[str, Any]]


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class CausalChoiceClassifier(ClassifierMixin, FineTunedEncoder):
    """Choose which of two events is the likelier cause, or effect, of a third.

    A pretrained encoder reads each cause followed by its effect, and is fine-tuned as
    in `EncoderTagger` to score the pair. With a multilingual encoder, items in one
    language train it for others. The order of the two choices does not matter.

    This needs the ``[neural]`` extra.

    Parameters
    ----------
    frozen_layers : int, default=None
        The number of lower layers that are not trained. None means 7 in 10 of those
        that are used.
    n_layers : int, default=None
        The number of layers that are used. None means 10 in a model of 12.
    learning_rate : float, default=0.0001
        Adam's learning rate. At ten times this, a fit on COPA learns nothing.
    dropout : float, default=0.1
        The dropout rate on the vectors of the two texts.
    max_epochs : int, default=None
        The number of passes over the items. None means 4.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        0 for the first choice, and 1 for the second.
    layers_ : list of int
        The layers that were trained, counting from 1.

    See Also
    --------
    skfort.datasets.fetch_xcopa : Such items in 12 languages.

    References
    ----------
    Ponti et al. (2020). XCOPA: a multilingual dataset for causal commonsense reasoning.
    EMNLP.

    Examples
    --------
    >>> from skfort.datasets import fetch_xcopa
    >>> classifier = CausalChoiceClassifier("FacebookAI/xlm-roberta-base")
    >>> classifier.fit(*fetch_xcopa("eng", "train"))  # doctest: +SKIP
    >>> classifier.score(*fetch_xcopa("ita"))  # doctest: +SKIP
    """

    dropout: BelowOne = 0.1
    learning_rate: NonNegative = 0.0001

    _used_share, _frozen_share = Fraction(5, 6), Fraction(7, 10)

    def fit(self, X: Items, y: ArrayLike) -> Self:
        """Fine-tune the encoder.

        Parameters
        ----------
        X : DataFrame or list of dict
            Each item's ``premise``, ``choice1`` and ``choice2`` as text, and its
            ``question``, which is "cause" or "effect".
        y : array-like of shape (n_items,)
            0 where the first choice is right, and 1 where the second is.

        Returns
        -------
        self
            The fitted estimator.
        """
        random, pairs = self._begin_fit(), _causes_and_effects(X)
        answers = _check_answers(y, len(pairs) // 2)
        self._choose_encoder()
        from skorch.callbacks import GradientNormClipping

        from skfort.neural._encoder._choice_module import ChoiceBatches

        untrained = self._new_module()
        items = _read(pairs, untrained)
        sample = random.permutation(len(items))[:_STANDARDIZING_ITEMS]
        self.classes_ = np.arange(2)
        self._train(
            ChoiceBatches(items, answers, untrained.encoder, random),
            random,
            usual_epochs=_USUAL_EPOCHS,
            callbacks=[GradientNormClipping(1.0)],
            initial_weights=untrained.moments(flatten(items[i] for i in sample)),
        )
        return self

    def _build_module(self) -> Any:
        encoder = self._adapted_encoder()
        from skfort.neural._encoder._choice_module import ChoiceModule

        return ChoiceModule(encoder, self.dropout)

    def predict_proba(self, X: Items) -> np.ndarray:
        """Return the probability of each choice.

        Parameters
        ----------
        X : DataFrame or list of dict
            The items, as for `fit`.

        Returns
        -------
        ndarray of shape (n_items, 2)
            The probabilities of the first choice and of the second.
        """
        module = self._network
        log_odds = module.log_odds(_read(_causes_and_effects(X), module), self.verbose)
        return expit(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: Items) -> np.ndarray:
        """Return the likelier choice of each item.

        Parameters
        ----------
        X : DataFrame or list of dict
            The items, as for `fit`.

        Returns
        -------
        ndarray of shape (n_items,)
            0 for the first choice, and 1 for the second.
        """
        return self.predict_proba(X).argmax(axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.classifier_tags.multi_class = True, False
        return tags


def _causes_and_effects(X: Any) -> list[list[str]]:
    """Return a cause and its effect for each choice of each item."""
    table = pd.DataFrame(as_pandas(X)).rename(columns=lambda name: str(name).lower())
    if len(table) and not set(_COLUMNS) <= set(table):
        raise InputError(
            f"X must have the columns {list(_COLUMNS)}, but has {list(table)[:10]}."
        )
    pairs = []
    for index, item in enumerate(table.reindex(columns=_COLUMNS).to_numpy()):
        for name, text in zip(_COLUMNS, item, strict=True):
            if not (isinstance(text, str) and text.strip()):
                raise InputError(
                    f"Item {index} has the {name} {text!r:.50}. Give text."
                )
        premise, *choices, question = (text.strip() for text in item)
        if question.lower() not in ("cause", "effect"):
            raise InputError(
                f"Item {index} has the question {question!r:.50}. Give 'cause' or "
                "'effect'."
            )
        order = 1 if question.lower() == "effect" else -1
        pairs += [[premise, choice][::order] for choice in choices]
    return pairs


def _check_answers(y: Any, n_items: int) -> np.ndarray:
    answers = column_or_1d(y)
    if len(answers) != n_items or not n_items:
        raise InputError(
            f"X has {n_items} items, and y has {len(answers)} answers. Give at least "
            "one item, and one answer for each."
        )
    for index, answer in enumerate(answers.tolist()):
        if answer not in (0, 1):
            raise InputError(
                f"Item {index} has the answer {answer!r:.50}. Give 0 for the first "
                "choice, and 1 for the second."
            )
    return answers


def _read(pairs: list[list[str]], module: Any) -> list[Any]:
    """Return the subwords of each item's two pairs."""
    subwords = module.encoder.splitter.read(pairs)
    return list(zip(subwords[::2], subwords[1::2], strict=True))

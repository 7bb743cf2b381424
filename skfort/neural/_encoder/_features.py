"""Word vectors from an encoder that has been fine-tuned on one task or on several."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne
from skfort.corpus import (
    Sentences,
    TagLists,
    TokenMatrix,
    Weights,
    check_aligned,
    check_sentences,
    check_weights,
    flatten,
    offsets_of,
    sentence_facts,
    unflatten,
)
from skfort.features import SentenceTransformer
from skfort.neural._docstrings import inherit_parameter_docs
from skfort.neural._encoder._estimator import FineTunedEncoder, usual_schedule
from skfort.neural._task import Task


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class FineTunedFeatures(SentenceTransformer, FineTunedEncoder):
    """Describe each word by its vector from an encoder that has learnt the tasks of X.

    The encoder's upper layers are trained as in `EncoderTagger`. Sentences may have a
    ``task``. Each task then has its own tags and output layer, and all share the
    encoder. So the zero-shot taggers of `skfort.multilingual` can take it as their
    ``features``.

    This needs the ``[neural]`` extra. Only the updates are saved, so a loaded
    transformer needs the same pretrained model again.

    Parameters
    ----------
    dropout : float, default=0.1
        The dropout rate on the word vectors in training.
    max_epochs : int, default=None
        The number of passes over the data. None means from 16 over a few sentences
        to 2 over a large corpus.

    Attributes
    ----------
    layers_ : list of int
        The layers that were trained, counting from 1.

    See Also
    --------
    skfort.features.EncoderFeatures : The same encoders, frozen, which is much faster.
    EncoderTagger : The tagger to choose for a single task.

    Examples
    --------
    Nothing is downloaded until `fit`:

    >>> from skfort.multilingual import FactorizedZeroShotClassifier
    >>> FactorizedZeroShotClassifier(features=FineTunedFeatures(frozen_layers=6))
    FactorizedZeroShotClassifier(features=FineTunedFeatures(frozen_layers=6))
    """

    dropout: BelowOne = 0.1

    _learns_tags = True  # So a tagger that owns it passes on its sample weights.

    def fit(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Fine-tune the encoder on every task in X.

        Parameters
        ----------
        X : list of list of str
            The training sentences. Those without a ``task`` make up one task.
        y : list of lists of tags
            One tag for each token. A tag may be None (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios of the weights within a task matter.

        Returns
        -------
        self
            The fitted transformer.
        """
        random = self._begin_fit()
        tasks = _tasks(check_sentences(X), y, sample_weight)
        self._tag_sets = [task.tags for task in tasks]
        self._choose_encoder()

        from skfort.neural._encoder._batches import MixedWindows, TaggedWindows

        untrained = self._new_module()
        n_tokens = sum(int(task.labelled_lengths().sum()) for task in tasks)
        size, usual_epochs = usual_schedule(n_tokens)
        parts = [TaggedWindows(task, untrained.encoder, size, random) for task in tasks]
        initial = untrained.moments(flatten(part.sample() for part in parts))
        self._fine_tune(MixedWindows(parts, random), initial, random, usual_epochs)
        return self

    def _build_module(self) -> Any:
        encoder = self._adapted_encoder()  # First, since it names any missing package.
        from skfort.neural._encoder._module import MultiTaskEncoderModule

        return MultiTaskEncoderModule(encoder, self._tag_sets, self.dropout)

    def transform(self, X: Sentences) -> TokenMatrix:
        """Return one dense vector for each word of X.

        Parameters
        ----------
        X : list of list of str
            The sentences. Their tasks make no difference.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        module, sentences = self._network, check_sentences(X)
        vectors = module.vectors(sentences, self.verbose)
        return TokenMatrix(sentences, dense=vectors, names=self.get_feature_names_out())

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            The names ``"encoder0"``, ``"encoder1"`` and so on.
        """
        check_is_fitted(self)
        return self._features.get_feature_names_out()


def _tasks(sentences: list[Any], y: Any, sample_weight: Any) -> list[Task]:
    """Return a corpus for each task."""
    if y is None:
        raise ValueError(
            "FineTunedFeatures requires y to be passed, but the target y is None. "
            "EncoderFeatures needs no tags."
        )
    offsets, names = offsets_of(sentences), sentence_facts(sentences, "task")
    y = check_aligned(y, offsets)
    weights = unflatten(check_weights(sample_weight, offsets), offsets)
    tasks: list[Task] = []
    parts: list[Any] = [sentences, y, weights]
    for name in dict.fromkeys(names or [None]):
        # Other tasks' sentences stay as empty ones, so errors give the right index.
        kept: list[list[Any]] = [
            [row if one == name else [] for row, one in zip(rows, names, strict=True)]
            for rows in parts
        ]
        text, tags, own = kept
        try:
            tasks.append(Task.from_tags(name, TokenMatrix(text), tags, own, "auto"))
        except ValueError as error:
            if name is None:
                raise
            raise ValueError(f"In the task {name!r}: {error}") from None
    return tasks

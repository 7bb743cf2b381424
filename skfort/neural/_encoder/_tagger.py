"""A pretrained encoder, fine-tuned as a tagger."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    BelowOne,
    PositiveInt,
)
from skfort.corpus import (
    Sentences,
    TagLists,
    TokenMatrix,
    Weights,
    check_sentences,
    decode_tags,
    offsets_of,
    unflatten,
)
from skfort.features import fitted_encoder
from skfort.neural._docstrings import inherit_parameter_docs
from skfort.neural._encoder._estimator import FineTunedEncoder, usual_schedule
from skfort.neural._task import Task
from skfort.taggers import ScoredChains, TaggerMixin


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class EncoderTagger(TaggerMixin, FineTunedEncoder):
    """A pretrained encoder, fine-tuned under a CRF layer.

    This is the most accurate tagger when labels are few, and the slowest. To keep most
    of its accuracy at a CRF's speed, let it teach in `DistilledTagger`.

    The lower layers stay frozen and run once for each sentence. Each matrix of the
    layers above learns an update of low rank. Only those updates and the CRF layer are
    saved, so a loaded tagger needs the same pretrained model again.

    Tags may be partial. Span tags are repaired at fit, and are always valid in their
    own scheme at predict. This needs the ``[neural]`` extra.

    Parameters
    ----------
    start : EncoderTagger or FrozenEstimator, default=None
        A fitted tagger to go on from, with the same `model`, layers and `rank`. Its
        tags may differ. It is not changed, and stays fitted when this one is cloned.
        In a search's grid, wrap it in scikit-learn's ``FrozenEstimator``.
    scheme : str or None, default="auto"
        The span scheme, as for `CRFTagger`.
    dropout : float, default=0.1
        The dropout rate on the word vectors that the CRF layer reads.
    max_epochs : int, default=None
        The number of passes over the data. None means from 16 over a few sentences
        to 2 over a large corpus.
    batch_tokens : int, default=None
        The mean number of tokens in a batch. None means from 32 to 256, by the size
        of the corpus.
    early_stopping : bool, default=False
        Hold sentences out, stop when their score no longer rises, and keep the
        weights that scored best.
    validation_fraction : float, default=0.1
        The share of sentences that early stopping holds out.
    n_iter_no_change : int, default=2
        The number of epochs without improvement after which early stopping stops.

    Attributes
    ----------
    layers_ : list of int
        The layers that were trained, counting from 1. In a model whose layers cannot
        be taken apart, such as ALBERT, these are all of them.
    weights_ : dict of str to ndarray
        The updates and the CRF layer's parameters, by name.
    history_ : skorch.history.History
        Each epoch's ``train_loss`` and, with early stopping, its ``valid_loss`` and
        ``valid_score``.

    See Also
    --------
    skfort.adaptation.DistilledTagger : Trains a fast tagger on this one's answers.
    skfort.features.EncoderFeatures : The same encoders, frozen, for any tagger.

    References
    ----------
    Hu et al. (2022). LoRA: low-rank adaptation of large language models. ICLR.

    Examples
    --------
    Nothing is downloaded until `fit`:

    >>> from sklearn.model_selection import GridSearchCV
    >>> tagger = EncoderTagger("FacebookAI/roberta-base")
    >>> GridSearchCV(tagger, {"max_epochs": [4, 8]}).estimator
    EncoderTagger(model='FacebookAI/roberta-base')
    """

    start: "EncoderTagger | FrozenEstimator | None" = None
    scheme: str | None = "auto"
    dropout: BelowOne = 0.1
    batch_tokens: PositiveInt | None = None
    early_stopping: bool = False
    validation_fraction: BelowOne = 0.1
    n_iter_no_change: PositiveInt = 2

    def fit(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Fine-tune the encoder.

        Parameters
        ----------
        X : list of list of str
            The training sentences.
        y : list of lists of tags
            One tag for each token. A tag may be None (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios of the weights matter.

        Returns
        -------
        self
            The fitted estimator.
        """
        start, random = self._checked_start(), self._begin_fit()
        matrix = TokenMatrix(check_sentences(X))
        task = Task.from_tags("main", matrix, y, sample_weight, self.scheme)
        self._tags = task.tags
        self._choose_encoder()
        self._fit_task(task, start, random)
        return self

    def _checked_start(self) -> "EncoderTagger | None":
        start = self.start
        if isinstance(start, FrozenEstimator):
            start = start.estimator
        if start is self:
            raise ValueError(
                "A tagger cannot be its own start. Give it as start to a new tagger."
            )
        if start is None or (
            isinstance(start, EncoderTagger) and hasattr(start, "weights_")
        ):
            return start
        raise ValueError(
            f"start must be a fitted EncoderTagger, but is {start!r}. A search unfits "
            "the values in its grid, so wrap it in FrozenEstimator there."
        )

    def _fit_task(
        self, task: Task, start: "EncoderTagger | None", random: np.random.Generator
    ) -> None:
        from skfort.neural._encoder._batches import TaggedWindows
        from skfort.neural.net import KeepBest

        untrained, validation = self._new_module(), None
        callbacks: list[Any] = []
        usual_size, usual_epochs = usual_schedule(int(task.labelled_lengths().sum()))
        size = self.batch_tokens or usual_size
        if self.early_stopping:
            task, held_out = task.split(self.validation_fraction, random)
            validation = TaggedWindows(held_out, untrained.encoder, size, random)
            score = partial(_held_out_score, held_out)
            callbacks.append(KeepBest(score, self.n_iter_no_change))
        batches = TaggedWindows(task, untrained.encoder, size, random)
        if start is None:
            initial = untrained.moments(batches.sample())
        else:
            initial = self._inherited_weights(start)
        self._fine_tune(batches, initial, random, usual_epochs, validation, callbacks)

    def _inherited_weights(self, start: "EncoderTagger") -> dict[str, np.ndarray]:
        """Return the weights of `start`. Those of tags that it lacks are 0."""
        try:  # By its vectors, since a model may have moved or have several names.
            fitted_encoder(start._features, **self._encoder_settings())
        except ValueError:
            raise ValueError(
                f"start was fitted with {os.fspath(start._features.model)!r}, whose "
                f"vectors were not those that {os.fspath(self.model)!r} gives. Give "
                "both taggers the same model."
            ) from None
        ours, theirs = (
            {"layers": one.layers_, "rank": one._rank()} for one in (self, start)
        )
        if ours != theirs:
            raise ValueError(
                f"start was fitted with {theirs}, but this tagger has {ours}. Give "
                "both the same frozen_layers, n_layers and rank."
            )
        is_same = self._tags.classes[:, None] == start.classes_
        weights, chosen = dict(start.weights_), is_same.astype(np.float32)
        for name in ("output.linear.weight", "output.linear.bias"):
            weights[name] = chosen @ weights[name]
        weights["output.transitions"] = (
            chosen @ weights["output.transitions"] @ chosen.T
        )
        return weights

    def _build_module(self) -> Any:
        encoder = self._adapted_encoder()  # First, since it names any missing package.
        from skfort.neural._encoder._module import EncoderModule

        return EncoderModule(encoder, self._tags, self.dropout)

    def _scores(self, sentences: list[list[str]]) -> np.ndarray:
        return self._network.scores(sentences, self.verbose)

    def _decode(self, X: Sentences, marginals: bool) -> tuple[np.ndarray, np.ndarray]:
        output, sentences = self._network.output, check_sentences(X)
        decoded = output.decode(self._scores(sentences), sentences, marginals)
        return decoded, offsets_of(sentences)

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the best tagging of each sentence. Span tags are always valid.

        Parameters
        ----------
        X : list of list of str
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        return decode_tags(self.classes_, *self._decode(X, marginals=False))

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities, summed over the valid taggings.

        Parameters
        ----------
        X : list of list of str
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix of shape (n_tokens, n_classes). Its columns are
            in the order of `classes_`.
        """
        return unflatten(*self._decode(X, marginals=True))

    def _scored_chains(self, X: Sentences) -> Iterator[ScoredChains]:
        table, sentences = self._network.output.transition_table(), check_sentences(X)
        scores, offsets = self._scores(sentences), offsets_of(sentences)
        yield ScoredChains(scores, offsets, table, self.classes_, self.scheme_)

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        copy.start = self.start
        return copy

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        check_is_fitted(self)
        return self._tags.classes

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        check_is_fitted(self)
        return self._tags.scheme


def _held_out_score(task: Task, module: Any) -> float:
    matrix = task.corpus.matrix
    scores = module.scores(matrix.sentences, verbose=False)
    best = module.output.decode(scores, matrix.sentences, marginals=False)
    return task.corpus.score(decode_tags(task.tags.classes, best, matrix.offsets))

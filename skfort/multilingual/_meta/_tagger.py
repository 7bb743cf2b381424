"""A tagger that learns how to learn a language from a few sentences."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skfort._utils import materialize
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
    as_sentences,
    check_weights,
    decode_tags,
    unflatten,
)
from skfort.multilingual._decoding import (
    best_tags,
    tag_probabilities,
    with_span_transitions,
)
from skfort.multilingual._meta._base import MetaLearner
from skfort.multilingual._meta._samples import TokenSamples
from skfort.neural import check_satisfiable, inherit_parameter_docs
from skfort.taggers import CRFModel, TaggerMixin, training_labels

_TRANSITIONS = 0.5  # The strength of the penalty on rare pairs of span tags.
_NEW_TAG_BIAS = -2.0  # A tag that `fit` never saw starts this far from the lowest.


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class MetaLearningTagger(TaggerMixin, MetaLearner):
    """Learn, from many languages, how to tag a new one after a few sentences.

    Joint training finds weights that suit the known languages without any adapting.
    Meta-learning (MAML) instead trains on episodes that imitate later use. In each, the
    tagger adapts to a few sentences of a language, and is scored on others. From that
    score it learns the initial weights, a hidden layer and the learning rates of
    `adapt`.

    The mean over languages favours the big families. With the minimax or the
    Neyman-Pearson criterion, an adversary shifts weight to those that fare worst.
    Domains can stand in for languages throughout. This needs the ``[neural]`` extra.

    Parameters
    ----------
    features : transformer, default=None
        Makes sparse or dense token features, or both. None means `TokenFeatures`,
        unless X is features already. Across languages, use `EncoderFeatures`.

    Attributes
    ----------
    classes_ : ndarray
        The tags, sorted.
    groups_ : list
        The languages or domains of `fit`.
    adversary_weights_ : Series
        Each group's share of the risk at the end of training.
    adversary_history_ : DataFrame
        The same shares after each epoch.
    inner_rates_ : dict
        The learning rate of `adapt` for each block of features: "dense", "hidden",
        "sparse" and "bias".

    See Also
    --------
    MetaLearningAnswerer : The same learner, for extractive question answering.
    skfort.model_selection.few_shot_scores : The k-shot protocol.

    References
    ----------
    Ponti et al. (2021), on minimax and Neyman-Pearson meta-learning for outlier
    languages.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> tagger = MetaLearningTagger(criterion="minimax", max_epochs=5).fit(X, y)
    >>> tagger.adversary_weights_.index.tolist()
    ['news', 'recipes', 'speech', 'tweets']
    >>> few = [["hunden", "sover"], ["katten", "spiser", "fisk"]]
    >>> danish = tagger.adapt(few, [["NOUN", "VERB"], ["NOUN", "VERB", "NOUN"]])
    >>> danish.predict([["hunden", "spiser"]])[0]
    ['NOUN', 'VERB']
    """

    _head = "tags"

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn initial weights that adapt quickly to a new language or domain.

        Parameters
        ----------
        X : sentences or TokenMatrix
            Sentences that each have a ``language`` or a ``domain``.
        y : list of lists of tags
            One tag for each token. A tag may be None (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only their ratios within a language matter, and whether they are 0.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.

        Returns
        -------
        self
            The fitted estimator.
        """
        random = self._begin_fit()
        matrix = self._fit_features(X, y, target)
        weights = check_weights(sample_weight, matrix.offsets)
        labels, self.classes_, scheme = training_labels(y, matrix.offsets, weights)
        tags = CRFModel.zeros(self.classes_, scheme, 0)
        samples = tagged_samples(matrix, labels, weights, tags)
        counted = samples.targets & (samples.weights > 0)[:, None]
        self._tags = with_span_transitions(tags, counted, matrix.offsets, _TRANSITIONS)
        return self._meta_fit(matrix, samples, random)

    def adapt(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Return a new tagger, adapted to a few sentences. This one is not changed.

        The sentences may bring new tags, and new sparse features if `features` has
        ``partial_fit``. With no tags to learn from, the result is a copy.

        Parameters
        ----------
        X : sentences or TokenMatrix
            Sentences of one language or domain, which they need not name.
        y : list of lists of tags
            One tag for each token. A tag may be None (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.

        Returns
        -------
        MetaLearningTagger
            The adapted tagger.
        """
        adapted = self._copy_to_adapt()
        y = materialize(y)
        matrix = adapted._extend_features(X, y)
        weights = check_weights(sample_weight, matrix.offsets)
        if y is not None:
            given = Labels.from_tags(y, matrix.offsets)
            if not (weights * given.tagged).any():
                return adapted._run_inner_loop(_samples(matrix))
        labels, classes, _ = training_labels(
            y, matrix.offsets, weights, self._tags.scheme, self.classes_
        )
        if len(classes) > len(self.classes_):
            adapted._add_classes(classes)
        return adapted._run_inner_loop(
            tagged_samples(matrix, labels, weights, adapted._tags)
        )

    def _add_classes(self, classes: np.ndarray) -> None:
        old = pd.Index(classes).get_indexer(pd.Index(self.classes_))
        for block, axis in (("dense", 0), ("hidden", 0), ("sparse", 1), ("bias", 0)):
            if (weights := self.weights_.get(f"theta.{block}")) is not None:
                weights = weights.swapaxes(0, axis)
                fill = weights.min() + _NEW_TAG_BIAS if block == "bias" else 0
                grown = np.full((len(classes), weights.shape[1]), fill, np.float32)
                grown[old] = weights
                self.weights_[f"theta.{block}"] = grown.swapaxes(0, axis).copy()
        tags, kept = CRFModel.zeros(classes, self._tags.scheme, 0), len(old)
        tags.transitions[np.ix_(old, old)] = self._tags.transitions[:kept, :kept]
        self.classes_, self._tags, self._n_outputs = classes, tags, len(classes)

    def _scored(self, X: Any) -> tuple[TokenMatrix, np.ndarray]:
        check_is_fitted(self)
        matrix = self._features(X)
        return matrix, self._token_scores(_samples(matrix))

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the best tagging of each sentence. Span tags are always valid.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        matrix, scores = self._scored(X)
        indices = best_tags(self._tags, scores, as_sentences(matrix))
        return decode_tags(self.classes_, indices, matrix.offsets)

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities, summed over the valid taggings.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix of shape (n_tokens, n_classes). Its columns are
            in the order of `classes_`.
        """
        matrix, scores = self._scored(X)
        probabilities = tag_probabilities(self._tags, scores, as_sentences(matrix))
        return unflatten(probabilities, matrix.offsets)


def _samples(matrix: TokenMatrix) -> TokenSamples:
    no_extra = np.empty((matrix.n_tokens, 0), np.float32)
    return TokenSamples.unlabelled(
        matrix, matrix.offsets, np.arange(matrix.n_tokens), no_extra
    )


def tagged_samples(
    matrix: TokenMatrix, labels: Labels, weights: np.ndarray, tags: CRFModel
) -> TokenSamples:
    check_satisfiable(tags, labels)
    targets = labels.allowed(tags.classes)[labels.codes]
    weights = weights * labels.tagged
    return replace(_samples(matrix), targets=targets, weights=weights)

"""A tagger that learns how to learn a language from a few sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Labels,
    TokenMatrix,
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
from skfort.multilingual._meta._samples import Samples
from skfort.taggers import CRFModel, TaggerMixin, training_labels

_TRANSITIONS = 0.5  # How much the counts of neighbouring span tags weigh.
_NEW_TAG_BIAS = -2.0  # Relative to the lowest, for a tag that `fit` never saw.


@dataclass(kw_only=True, repr=False, eq=False)
class MetaLearningTagger(TaggerMixin, MetaLearner):
    """Learn, from many languages, how to tag a new one after a few sentences.

    Joint training finds the weights that suit the known languages as they stand.
    Meta-learning (MAML) rehearses what will really happen: in each episode the tagger
    adapts to a few sentences of a language, and is judged on others. It so learns a
    starting point, a hidden layer and step sizes that make `adapt` go far.

    The mean over languages favours the big families. With the minimax or the
    Neyman-Pearson criterion, an adversary shifts weight to those that fare worst.
    Domains can stand in for languages throughout. This needs the ``[neural]`` extra.

    Parameters
    ----------
    features : transformer, default=None
        Sparse, dense or both. None means `TokenFeatures`, unless X is features already.
        Across languages, use `EncoderFeatures`.
    criterion : {"bayes", "minimax", "neyman-pearson", "joint"}, default="bayes"
        What is minimised: the mean of the languages' losses after adapting, the
        largest, or the mean with none above `max_loss`. "joint" is the baseline: the
        mean with no adapting in training, and the same `adapt` afterwards.
    solver : {"descent-ascent", "symplectic"}, default="descent-ascent"
        For minimax and Neyman-Pearson. In the symplectic update, the tagger and the
        adversary each anticipate the other's move.
    group_by : {"auto", "language", "domain"}, default="auto"
        "auto" means languages if there are several, and else domains.
    shots : int or list of int, default=(0, 5, 0, 15)
        The numbers of sentences that episodes adapt to, in turn. 0 keeps the starting
        point a good tagger in itself.
    inner_steps : int, default=5
        Gradient steps in an episode and in `adapt`.
    inner_learning_rate : float, default=8.0
        Their rate. It is relative to the curvature of the features, so that it suits
        any scale, and is lowered for a small support set. This and `inner_steps`
        may be changed after `fit`.
    learn_rates : bool, default=True
        Learn a factor on `inner_learning_rate` for each block of features.
    second_order : bool, default=True
        Differentiate through the inner steps. False takes their gradients as constants.
    hidden_size : int, default=128
        The width of a layer over the dense features, which `adapt` does not change.
    dropout : float, default=0.3
        The share of features that the starting point is denied in an episode.
    disguise : float, default=0.8
        The share of dense features that it is denied in an episode that adapts, so that
        a training language seems new. Above 0, it is also denied the sparse features
        that only that language has.
    batch_groups : int, default=8
        Languages in an episode.
    max_loss : float, default=None
        The Neyman-Pearson bound, in nats a token. None means the mean of an episode's
        losses. Under a bound that cannot be met, the multipliers grow without end.
    adversary_learning_rate : float, default=0.003
        The adversary's learning rate.
    coupling : float, default=0.1
        The length of the step that the symplectic update anticipates.
    max_epochs : int, default=None
        An epoch draws about as many sentences as X has, in at least 10 episodes. None
        means enough for 300 episodes, and at least 3.
    learning_rate : float, default=0.003
    l1, l2 : float, default=0.0
    precision : {"auto", "float32", "bfloat16"}, default="auto"
    device : str, default="cpu"
    callbacks : list of skorch callbacks, default=None
    random_state : int, RandomState or None, default=0
    verbose : bool, default=None
        None shows a progress bar on a terminal, once the fit proves long.

    Attributes
    ----------
    classes_ : ndarray
    groups_ : list
        The languages or domains of `fit`.
    adversary_weights_ : Series
        Each group's share of the risk at the end of training.
    adversary_history_ : DataFrame
        The same after each epoch.
    inner_rates_ : dict
        The rate of each block: "dense", "hidden", "sparse" and "bias".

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
        self, X: Any, y: Any, sample_weight: Any = None, target: Any = None
    ) -> Self:
        """Learn, from the languages or domains of X, where to start on a new one.

        Parameters
        ----------
        X : sentences or TokenMatrix
        y : one list of tags a sentence
            A tag may be None (unknown) or a set (any of these).
        sample_weight : one number, or one list of numbers, a sentence, default=None
            Only their ratios within a language matter, and whether they are 0.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.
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

    def adapt(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Return a new tagger, adapted to a few sentences. This one is not changed.

        The sentences may bring new tags, and new sparse features if `features` has
        ``partial_fit``. With no tags to learn from, the result is a copy.

        Parameters
        ----------
        X : sentences or TokenMatrix
            All of one language or domain, which they need not name.
        y : one list of tags a sentence
            A tag may be None (unknown) or a set (any of these).
        sample_weight : one number, or one list of numbers, a sentence, default=None
        """
        adapted = self._copy_to_adapt()
        y = list(y) if isinstance(y, Iterator) else y
        matrix = adapted._extend_features(X, y)
        weights = check_weights(sample_weight, matrix.offsets)
        if y is not None:
            given = Labels.from_tags(y, matrix.offsets)
            if not (weights * given.tagged).any():
                return adapted._descend(_samples(matrix))
        labels, classes, _ = training_labels(
            y, matrix.offsets, weights, self._tags.scheme, self.classes_
        )
        if len(classes) > len(self.classes_):
            adapted._add_classes(classes)
        return adapted._descend(tagged_samples(matrix, labels, weights, adapted._tags))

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

    def predict(self, X: Any) -> np.ndarray:
        """Return one list of tags a sentence. Span tags form valid spans."""
        matrix, scores = self._scored(X)
        indices = best_tags(self._tags, scores, as_sentences(matrix))
        return decode_tags(self.classes_, indices, matrix.offsets)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return one matrix of tag probabilities a sentence, in `classes_` order."""
        matrix, scores = self._scored(X)
        chances = tag_probabilities(self._tags, scores, as_sentences(matrix))
        return unflatten(chances, matrix.offsets)


def _samples(matrix: TokenMatrix) -> Samples:
    no_extra = np.empty((matrix.n_tokens, 0), np.float32)
    return Samples.untaught(
        matrix, matrix.offsets, np.arange(matrix.n_tokens), no_extra
    )


def tagged_samples(
    matrix: TokenMatrix, labels: Labels, weights: np.ndarray, tags: CRFModel
) -> Samples:
    if tags.scheme and not labels.known.all():
        # Refuses what no tagging satisfies.
        tags.best_indices(TokenMatrix(matrix.sentences), labels)
    targets = labels.allowed(tags.classes)[labels.codes]
    weights = weights * labels.tagged
    return replace(_samples(matrix), targets=targets, weights=weights)

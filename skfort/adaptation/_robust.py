"""The combination that survives a change of domain best."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort.adaptation._robust_encoder import HiddenLayerCRF, encoder_features
from skfort.corpus import (
    SideData,
    TokenMatrix,
    batches,
    check_sentences,
    offsets_of,
)
from skfort.features import (
    DistributionalFeatures,
    SpellingNormalizer,
    TokenFeatures,
    TokenUnion,
    featurized_like,
    ready_features,
    side_by_side,
)
from skfort.taggers import (
    CRFTagger,
    SelfTrainingTagger,
    SideLabelsMixin,
    TaggerMixin,
    TargetMixin,
    has_usual_features,
    reusable,
    select_labelled_target,
    standard_text,
    target_sentences,
)

_BATCH_TOKENS = 1 << 18  # Each has 600 bytes of word vectors.


class DomainRobustTagger(TargetMixin, SideLabelsMixin, TaggerMixin, BaseEstimator):
    """Train on one kind of text and tag another, with no new labels.

    A tagger fails in a new domain mostly on words that it has not seen. This one
    attacks them in three ways:

    1. `SpellingNormalizer` respells the target in the source's words.
    2. `DistributionalFeatures` describes every word by its use in both texts.
    3. `SelfTrainingTagger` lets a `CRFTagger` learn the target's words from its own
       confident tags.

    Parameters
    ----------
    encoder : str, path or transformer, default=None
        A Hugging Face model's name or folder, such as ``"FacebookAI/roberta-base"``
        for English, or a transformer such as `EncoderFeatures`. Its vectors reach
        the CRF through a trained hidden layer. This needs the ``[neural]`` extra.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    normalizer_ : SpellingNormalizer
    features_ : transformer
    estimator_ : tagger
        It takes what `features_` returns.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> news, tags, tweets = X[:50], y[:50], X[50:100]
    >>> tagger = DomainRobustTagger().fit(news, tags, target=SideData(tweets))
    >>> tagger.predict([["da", "bridge", "wuz", "sooo", "old", "..."]])[0]
    ['DET', 'NOUN', 'AUX', ..., 'PUNCT']
    """

    _given_widths = (0, 0)  # The features that a pipeline's earlier steps give.

    def __init__(self, encoder: Any = None, *, random_state: Any = 0) -> None:
        self.encoder = encoder
        self.random_state = random_state

    def _parts(self) -> tuple[Any, Any]:
        """Return the unfitted features and tagger. Only here does `encoder` enter."""
        features = [
            ("token", TokenFeatures()),
            ("usage", DistributionalFeatures(random_state=self.random_state)),
        ]
        tagger: Any = CRFTagger(random_state=self.random_state)
        if self.encoder is not None:
            features.append(("encoder", encoder_features(self.encoder)))
            tagger = HiddenLayerCRF(random_state=self.random_state)
        return TokenUnion(features), SelfTrainingTagger(tagger)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, target: Any = None
    ) -> Self:
        """Learn from the tagged source and the target's text.

        Parameters
        ----------
        X : sentences or TokenMatrix
            Features from a pipeline's earlier steps are used beside the tagger's own.
        y : one list of tags a sentence
        sample_weight : one number, or one list of numbers, a sentence, default=None
        target : SideData, default=None
            Sentences like those to be tagged, which may be among them. Partial tags
            in ``target.y`` are used too. Of sentences that carry a domain,
            `select_target` chooses. None warns, and fits on the source alone.
        """
        X, y = reusable(X), reusable(y)
        source = check_sentences(X)
        samples, known = select_labelled_target(X, y, target)
        text = [] if samples is None else check_sentences(target_sentences(samples))
        normalizer = SpellingNormalizer().fit(standard_text(source, text, known))
        features, tagger = self._parts()
        matrix = features.fit_transform(normalizer.transform(source + text))
        self._given_widths = (0, 0)
        if (given := ready_features(X)) is not None and not has_usual_features(given):
            self._given_widths = given.widths
            if samples is not None:
                rest = self._given_features(featurized_like(X, samples), "target")
                given = TokenMatrix.concatenate([given, rest])
            matrix = _beside(matrix, given)
        if samples is None:
            tagger = tagger.estimator.fit(matrix, y, sample_weight)
        else:
            matrix, rest = matrix[: len(source)], matrix[len(source) :]
            tagger.fit(matrix, y, sample_weight, SideData(rest, known))
        self.normalizer_, self.features_, self.estimator_ = normalizer, features, tagger
        return self

    def _in_batches(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = reusable(X)
        text = self.normalizer_.transform(X).tolist()
        given = self._given_features(X, "X") if any(self._given_widths) else None
        predict = getattr(self.estimator_, method)
        parts = list(batches(offsets_of(text), _BATCH_TOKENS)) or [slice(0)]
        results = []
        for part in parts:
            matrix = self.features_.transform(text[part])
            results.append(
                predict(matrix if given is None else _beside(matrix, given[part]))
            )
        return np.concatenate(results)

    def _given_features(self, X: Any, name: str) -> TokenMatrix:
        matrix = ready_features(X)
        if matrix is None or matrix.widths != self._given_widths:
            raise TypeError(
                f"DomainRobustTagger is fitted on features, but {name} lacks them. "
                "Pass it through the same transformer, or use a pipeline."
            )
        return matrix

    def predict(self, X: Any) -> np.ndarray:
        """Return the tags of each sentence."""
        return self._in_batches("predict", X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return one matrix of probabilities a sentence, in `classes_` order."""
        return self._in_batches("predict_proba", X)

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self.estimator_.classes_

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return self.estimator_.scheme_


def _beside(own: TokenMatrix, given: TokenMatrix) -> TokenMatrix:
    rows = side_by_side([own.rows, given.rows])
    return TokenMatrix(
        own.sentences, sparse=rows, dense=np.hstack([own.dense, given.dense])
    )

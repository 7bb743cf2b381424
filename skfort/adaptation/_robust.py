"""A tagger that combines normalised spelling, word usage and self-training."""

from collections.abc import Iterator
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, check_random_state

from skfort._utils import RandomSeed
from skfort.adaptation._robust_encoder import HiddenLayerCRF, encoder_features
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
    batches,
    check_sentences,
    count_by_sentence,
    object_array,
    offsets_of,
)
from skfort.features import (
    DistributionalFeatures,
    SpellingNormalizer,
    TokenFeatures,
    TokenUnion,
    featurized_like,
    fit_features,
    ready_features,
    side_by_side,
)
from skfort.taggers import (
    CRFTagger,
    DelegatingTaggerMixin,
    SelfTrainingTagger,
    SideLabelsMixin,
    TargetMixin,
    has_usual_features,
    reusable,
    select_labelled_target,
    standard_text,
    target_sentences,
)

_BATCH_TOKENS = 1 << 18  # A token takes 600 bytes of word vectors.
_MOST_TAUGHT_TOKENS = 200_000


class DomainRobustTagger(
    TargetMixin, SideLabelsMixin, DelegatingTaggerMixin, BaseEstimator
):
    """Train on one kind of text and tag another, with no new labels.

    A tagger fails in a new domain mostly on words that it has not seen. This one
    handles them in three ways:

    1. `SpellingNormalizer` rewrites the target's words as the source spells them.
    2. `DistributionalFeatures` describes every word by its use in both texts.
    3. `SelfTrainingTagger` lets a `CRFTagger` learn the target's words from its own
       confident tags. Of a large target it reads a random 200,000 tokens, and every
       sentence that has tags.

    Parameters
    ----------
    encoder : str, path or transformer, default=None
        A Hugging Face model's name or folder, such as ``"FacebookAI/roberta-base"``
        for English, or a transformer such as `EncoderFeatures`. Its vectors reach
        the CRF through a trained hidden layer. This needs the ``[neural]`` extra.
    random_state : int, RandomState or None, default=0
        Seeds the word vectors and the training.

    Attributes
    ----------
    normalizer_ : SpellingNormalizer
        The fitted normaliser.
    features_ : transformer
        Turns the normalised text into features.
    estimator_ : tagger
        The tagger of those features.

    See Also
    --------
    skfort.taggers.SelfTrainingTagger : Self-train a tagger of your own.
    shift_report : See how the target differs from the source.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> news, tags, tweets = X[:50], y[:50], X[50:100]
    >>> tagger = DomainRobustTagger().fit(news, tags, target=SideData(tweets))
    >>> tagger.predict([["da", "bridge", "wuz", "sooo", "old", "..."]])[0]
    ['DET', 'NOUN', 'AUX', ..., 'PUNCT']
    """

    _given_widths = (0, 0)  # Sparse and dense columns from earlier pipeline steps.

    def __init__(
        self,
        encoder: str | PathLike[str] | BaseEstimator | None = None,
        *,
        random_state: RandomSeed = 0,
    ) -> None:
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
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn from the tagged source and the target's text.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The source. Features from a pipeline's earlier steps are used beside the
            tagger's own.
        y : list of list of str
            One tag for each token. None marks an unknown tag, and a set means any of
            its tags.
        sample_weight : list, default=None
            For each sentence of X, one weight or a list with one for each token.
        target : SideData, default=None
            Sentences like those to be tagged, which may be among them. Partial tags
            in ``target.y`` are used too. If the sentences carry domains,
            `select_target` says which are used. None warns, and fits on X alone.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, y = reusable(X), reusable(y)
        source = check_sentences(X)
        samples, known = select_labelled_target(X, y, target)
        text = [] if samples is None else check_sentences(target_sentences(samples))
        normalizer = SpellingNormalizer().fit(standard_text(source, text, known))
        features, tagger = self._parts()
        others = None
        if len(rows := self._taught_rows(text, known)) < len(text):
            others = SideData(normalizer.transform(np.delete(object_array(text), rows)))
            samples, text = _safe_indexing(samples, rows), _safe_indexing(text, rows)
            known = None if known is None else _safe_indexing(known, rows)
        matrix = fit_features(
            features, normalizer.transform(source + text), None, others
        )
        del others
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

    def _taught_rows(self, text: list[Any], known: Any) -> np.ndarray:
        """Return the target's tagged sentences, and a sample of the others."""
        sizes = np.diff(offsets_of(text))
        if sizes.sum() <= _MOST_TAUGHT_TOKENS:
            return np.arange(len(text))
        if known is not None:
            labels = Labels.from_tags(known, offsets_of(text), "target.y", "target.X")
            sizes[count_by_sentence(labels.tagged, labels.offsets) > 0] = 0
        order = check_random_state(self.random_state).permutation(len(text))
        is_kept = sizes == 0
        is_kept[order[sizes[order].cumsum() <= _MOST_TAUGHT_TOKENS]] = True
        return np.flatnonzero(is_kept)

    def _inputs(self, X: Any) -> Iterator[TokenMatrix]:
        X = reusable(X)
        text = self.normalizer_.transform(X).tolist()
        given = self._given_features(X, "X") if any(self._given_widths) else None
        for part in list(batches(offsets_of(text), _BATCH_TOKENS)) or [slice(0)]:
            matrix = self.features_.transform(text[part])
            yield matrix if given is None else _beside(matrix, given[part])

    def _given_features(self, X: Any, name: str) -> TokenMatrix:
        matrix = ready_features(X)
        if matrix is None or matrix.widths != self._given_widths:
            raise TypeError(
                f"DomainRobustTagger is fitted on features, but {name} lacks them. "
                "Pass it through the same transformer, or use a pipeline."
            )
        return matrix


def _beside(own: TokenMatrix, given: TokenMatrix) -> TokenMatrix:
    rows = side_by_side([own.rows, given.rows])
    return TokenMatrix(
        own.sentences, sparse=rows, dense=np.hstack([own.dense, given.dense])
    )

"""A tagger whose spans' confidences are calibrated on held-out sentences."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

from skfort._utils import (
    PositiveInt,
    as_pandas,
    check_parameters,
    fit_weighted,
    last_step,
)
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    TagLists,
    Weights,
    are_span_tags,
    as_sentences,
    check_weights,
    count_by_sentence,
    detect_scheme,
    find_spans,
)
from skfort.features import TargetRelayMixin
from skfort.taggers._base import DelegatingTaggerMixin
from skfort.taggers._crf._tagger import CRFTagger
from skfort.taggers._samples import reusable
from skfort.taggers._span_probabilities import ScoredChains, candidate_spans

_UNCHANGED = np.array([1.0, 1.0, 0.0])  # The curve that changes no probability.
_PRIOR_STRENGTH = 2.0  # Pulls the curve of a tiny corpus towards that one.
_ENOUGH_SPANS = 2000  # More folds would hardly move three parameters.


class CalibratedTagger(TargetRelayMixin, DelegatingTaggerMixin, BaseEstimator):
    """A tagger whose spans are right as often as their confidences say.

    A model is usually too sure of itself on new text. This wrapper tags held-out folds
    of the training data, and fits a rising curve from the model's probability of a span
    to the share of such spans that were right. The tags are those of `estimator`,
    fitted on all the data. Only the confidences of `predict_spans` change.

    Parameters
    ----------
    estimator : tagger or Pipeline, default=None
        The tagger to wrap. None means ``CRFTagger()``.
    cv : int or None, default=3
        The number of held-out folds. Each is a run of neighbouring sentences, so that a
        document mostly stays in one. Together they cover half of the data, so that each
        fit sees nearly as much as the final one. The last folds are skipped once 2,000
        spans have been held out. None leaves the probabilities as they are.
        A fold is also skipped, with a warning, if the tagger cannot do without it.
        A `DistilledTagger` gets no folds, as each would need its own teacher.

    Attributes
    ----------
    estimator_ : tagger
        The fitted tagger.
    curve_ : ndarray of shape (3,)
        The a, b and c of ``logit(confidence) = a log(p) - b log(1 - p) + c``.

    See Also
    --------
    skfort.entities.EntityRecognizer : The same for raw text and character offsets.

    References
    ----------
    Kull, Silva Filho and Flach (2017). Beta calibration. AISTATS.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> tagger = CalibratedTagger().fit(*load_sample("chunk"))
    >>> tagger.predict_spans([["We", "ate", "the", "soup", "."]])[0][-1]
    Span(start=2, end=4, label='NP', text='the soup', confidence=0.9...)
    """

    def __init__(
        self, estimator: BaseEstimator | None = None, *, cv: PositiveInt | None = 3
    ) -> None:
        self.estimator = estimator
        self.cv = cv

    def _feature_parts(self) -> list[Any]:
        return [self.estimator]

    def fit(
        self,
        X: Sentences,
        y: TagLists | None = None,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Fit the tagger on all sentences, and the curve on held-out ones.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.
        y : list of list of str, default=None
            Their tags. Only fully tagged sentences serve for calibration, and tags that
            mark no spans need none. None needs a tagger that learns without tags, and
            leaves its probabilities as they are.
        sample_weight : list, default=None
            For each sentence, one weight or a list with one for each token.
        target : SideData, default=None
            Further sentences, for a tagger that takes them. If they repeat held-out
            sentences, their tags are hidden from that fold's fit.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        self._check_target(target)
        X, y, sample_weight = reusable(X), reusable(y), reusable(sample_weight)
        estimator = CRFTagger() if self.estimator is None else self.estimator
        fitted = fit_weighted(clone(estimator), X, y, sample_weight, target)
        outcomes = np.empty((2, 0))
        labels = Labels.from_tags([] if y is None else y)
        has_spans = y is not None and (_scheme_of(fitted) or detect_scheme(labels))
        plain_types = not are_span_tags(labels.tags)
        can_check = getattr(last_step(fitted)[1], "_calibrates_on_folds", True)
        is_calibrated = has_spans and can_check
        folds = self._folds(labels, sample_weight, plain_types) if is_calibrated else []
        for train, test in folds:
            weights = (
                None if sample_weight is None else _safe_indexing(sample_weight, train)
            )
            X_train, y_train = _safe_indexing(X, train), _safe_indexing(y, train)
            X_test, y_test = _safe_indexing(X, test), _safe_indexing(y, test)
            model, side = clone(estimator), _without_tags_of(X_test, target)
            try:
                fit_weighted(model, X_train, y_train, weights, side)
            except ValueError as error:  # A search may lack samples, or a domain.
                warnings.warn(
                    "A fold is left out of the calibration, because the tagger cannot "
                    f"be fitted without its sentences: {error}",
                    stacklevel=2,
                )
                continue
            outcomes = np.hstack(
                [outcomes, _outcomes(model, X_test, y_test, plain_types)]
            )
            if outcomes[1].sum() >= _ENOUGH_SPANS:
                break
        self.estimator_, self.curve_ = fitted, _fit_curve(*outcomes)
        return self

    def _folds(
        self, labels: Labels, sample_weight: Any, plain_types: bool
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the splits that can be learnt from and checked."""
        if self.cv is None:
            return []
        offsets = labels.offsets
        counted = labels.known & (check_weights(sample_weight, offsets) > 0)
        is_whole = (count_by_sentence(~counted, offsets) == 0) & (np.diff(offsets) > 0)
        starts = find_spans(labels, plain_types=plain_types).starts
        with_spans = offsets.searchsorted(starts[counted[starts]], "right") - 1
        everything = np.arange(len(is_whole))
        splits = [
            (np.setdiff1d(everything, test), test)
            for test in np.array_split(np.flatnonzero(is_whole), 2 * self.cv)[::2]
        ]
        return [
            (train, test)
            for train, test in splits
            if len(test) and np.isin(with_spans, train).any()
        ]

    def _scored_chains(self, X: Any) -> Iterator[ScoredChains]:
        for chains in super()._scored_chains(X):
            yield chains._replace(curves=(*chains.curves, self._confidences))

    def _confidences(self, probabilities: np.ndarray) -> np.ndarray:
        return expit(self.curve_ @ _terms(probabilities))


def _without_tags_of(held_out: Any, target: SideData | None) -> SideData | None:
    """Return `target` with the tags of the `held_out` sentences made unknown."""
    if target is None or target.y is None:
        return target
    hidden = {repr(list(sentence)) for sentence in as_sentences(held_out)}
    pairs = zip(as_sentences(target.X), as_pandas(target.y), strict=True)
    return SideData(
        target.X,
        [[None] * len(row) if repr(list(row)) in hidden else y for row, y in pairs],
    )


def _scheme_of(tagger: Any) -> str | None:
    """Return the scheme of a fitted tagger, or of the one in a pipeline or a search."""
    _, final = last_step(tagger)
    if hasattr(final, "best_estimator_"):
        return _scheme_of(final.best_estimator_)
    return getattr(final, "scheme_", None)


def _outcomes(model: Any, X: Any, y: Any, plain_types: bool) -> np.ndarray:
    """Return each candidate span's probability, and 1 if it is right."""
    found, names = candidate_spans(model, X, only_best=False)
    labels = Labels.from_tags(y, like=model.classes_)
    gold = find_spans(labels, plain_types=plain_types)
    right = set(
        zip(gold.starts, gold.stops, np.take(gold.type_names, gold.types), strict=True)
    )
    is_right = [
        (start, stop, names[kind]) in right for start, stop, kind, *_ in found.tolist()
    ]
    return np.array([found["probability"], is_right])


def _terms(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.clip(1e-7, 1 - 1e-7)
    return np.array([np.log(clipped), -np.log1p(-clipped), np.ones(len(clipped))])


def _fit_curve(probabilities: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    terms = _terms(probabilities)

    def loss(curve: np.ndarray) -> tuple[float, np.ndarray]:
        logits, change = curve @ terms, curve - _UNCHANGED
        value = np.sum(np.logaddexp(0, logits) - is_right * logits)
        gradient = terms @ (expit(logits) - is_right) + 2 * _PRIOR_STRENGTH * change
        return value + _PRIOR_STRENGTH * change @ change, gradient

    rising = [(0.01, None), (0.01, None), (None, None)]
    return minimize(loss, _UNCHANGED, jac=True, bounds=rising).x

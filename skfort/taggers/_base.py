"""What every tagger shares."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skfort._utils import Probability, checked, last_step, materialize
from skfort.corpus import (
    Labels,
    Sentences,
    TagLists,
    Weights,
    are_span_tags,
    check_outside,
    check_scheme,
    check_tag_count,
    complete_tag_set,
    detect_scheme,
    permitted_transitions,
    rewrite_spans,
    sorted_tags,
    split_tags,
)
from skfort.features import SentenceInputMixin
from skfort.metrics import span_f1, tagging_score, token_accuracy
from skfort.taggers._side_data._gold import scored_against
from skfort.taggers._span_probabilities import (
    ScoredChains,
    candidate_spans,
    choose_spans,
    scored_chains,
    spans_by_sentence,
)


class TaggerMixin(SentenceInputMixin):
    """The mixin of every estimator that gives each token of a sentence a tag.

    It adds `score`, and tells scikit-learn that X holds sentences. A tagger is not a
    classifier to scikit-learn, because stratified splits fail on lists of tags. Your
    class needs ``fit``, ``predict`` and the attribute ``classes_``.

    See Also
    --------
    skfort.testing.check_tagger : Check that a tagger behaves as the others do.

    Examples
    --------
    >>> from sklearn.base import BaseEstimator
    >>> class AllNouns(TaggerMixin, BaseEstimator):
    ...     classes_ = ["NOUN"]
    ...
    ...     def predict(self, X):
    ...         return [["NOUN"] * len(sentence) for sentence in X]
    >>> AllNouns().score([["the", "cat"]], [["DET", "NOUN"]])
    0.5
    """

    _scheme_of_y: str | None = "auto"  # Used if the tagger has no ``scheme_``.

    def score(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> float:
        """Return span F1 if the tags mark spans, and token accuracy if not.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.
        y : list of list of str
            The gold tags. Tokens whose tag is None or a set are skipped.
        sample_weight : list, default=None
            For each sentence, one weight or a list with one weight for each token.

        Returns
        -------
        float
            The score, from 0 to 1.
        """
        with scored_against(y := materialize(y)):
            predicted = self.predict(X)  # type: ignore[attr-defined]
        scheme = getattr(self, "scheme_", self._scheme_of_y)
        if scheme is None and not self._has_plain_o():
            scheme = "auto"
        return score_by_scheme(y, predicted, scheme, sample_weight)

    @checked
    def predict_spans(
        self, X: Sentences, threshold: Probability | None = None
    ) -> np.ndarray:
        """Return each sentence's spans, with the probability that each is right.

        A CRF or a network gives the exact probability of the whole span, with both its
        boundaries. For another tagger it is estimated from the tokens' probabilities.
        `CalibratedTagger` corrects either on held-out sentences.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.
        threshold : float, default=None
            The least confidence of a span. Raise it for precision, and lower it for
            recall. Of two spans that overlap, the likelier is kept. None gives the
            spans of ``predict``.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a list of `skfort.Span`. Their offsets count tokens.
        """
        X = materialize(X)
        found, names = candidate_spans(self, X, only_best=threshold is None)
        return spans_by_sentence(choose_spans(found, threshold), names, X)

    def _has_plain_o(self) -> bool:
        """Tell whether training showed O to be one plain tag among others."""
        classes = self.classes_  # type: ignore[attr-defined]
        letters = {letter for letter, _ in split_tags(classes, "IO")}
        return letters == {"I", "O"} and not are_span_tags(classes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class DelegatingTaggerMixin(TaggerMixin):
    """The mixin of taggers that predict with another tagger, their ``estimator_``.

    Override `_inputs` if X must be prepared for that tagger.
    """

    estimator_: Any

    def _inputs(self, X: Any) -> Iterator[Any]:
        """Yield X as ``estimator_`` takes it, whole or in batches."""
        yield X

    def _delegate(self, X: Any, method: str) -> np.ndarray:
        """Call the prediction method of ``estimator_`` that is named `method`."""
        check_is_fitted(self, "estimator_")
        results = [getattr(self.estimator_, method)(part) for part in self._inputs(X)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _scored_chains(self, X: Any) -> Iterator[ScoredChains]:
        check_is_fitted(self, "estimator_")
        for part in self._inputs(X):
            yield from scored_chains(self.estimator_, part)

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the tags of each sentence.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        return self._delegate(X, "predict")

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return the probability of each tag at each token.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix with a row for each token and a column for
            each tag in `classes_`.
        """
        return self._delegate(X, "predict_proba")

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self.estimator_.classes_

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return last_step(self.estimator_)[1].scheme_


def scheme_for_scoring(y: Any) -> str | None:
    """Return "IO" or None if the share of O decides whether `y` marks spans.

    If the tags themselves decide it, the result is "auto".
    """
    if y is None:
        return "auto"
    labels = Labels.from_tags(y)
    if labels.notation.is_convincing or labels.plain_types.outside is None:
        return "auto"
    return detect_scheme(labels)


def score_by_scheme(
    y: Any, predicted: Any, scheme: str | None, sample_weight: Any = None
) -> float:
    """Return span F1 for the scheme "IO", accuracy for None, and else `tagging_score`.

    Whether tags without a prefix, such as ``PER``, mark spans depends on the share of
    O. That share varies between test sets, so the training data decides the scheme.
    """
    if scheme == "IO":
        return span_f1(y, predicted, scheme=scheme, sample_weight=sample_weight)
    metric = token_accuracy if scheme is None else tagging_score
    return metric(y, predicted, sample_weight=sample_weight)


def training_labels(
    y: Any,
    offsets: np.ndarray,
    weights: np.ndarray,
    scheme: str | None = "auto",
    earlier_classes: Iterable[Any] = (),
) -> tuple[Labels, np.ndarray, str | None]:
    """Check the tags given to ``fit``, and repair badly opened spans.

    Returns
    -------
    labels : Labels
    classes : ndarray
        The tags of `y`, and any others needed to tag every sentence validly.
    scheme : str or None
        With "auto", the scheme that `y` follows.
    """
    if y is None:
        raise ValueError(
            "This tagger requires y to be passed, but the target y is None."
        )
    earlier_classes = tuple(earlier_classes)
    labels = Labels.from_tags(y, offsets, like=earlier_classes)
    if not weights[labels.tagged].any():
        raise ValueError(
            "No token has both a tag and a weight above zero, so there is nothing to "
            "learn from."
        )
    classes = sorted_tags([*labels.classes, *earlier_classes])
    check_tag_count(classes)
    if scheme == "auto":
        scheme = detect_scheme(labels)
        had_tags = any(letter != "O" for letter, _ in split_tags(earlier_classes, "IO"))
        if had_tags and not are_span_tags(classes):
            scheme = None  # An earlier fit found its tags plain.
    if scheme is None:
        return labels, classes, None
    scheme = check_scheme(scheme)
    check_outside(labels)
    labels = rewrite_spans(labels, scheme)
    classes = sorted_tags([*labels.classes, *earlier_classes])
    # Partial tags may need prefixes that never occur in y. So may a sentence of a new
    # length, if no tag is valid on its own.
    permitted = permitted_transitions(classes, scheme)
    if not labels.known.all() or not (permitted[-1, :-1] & permitted[:-1, -1]).any():
        completed = complete_tag_set(classes, scheme)
        has_outside = ("O", "") in split_tags(classes, scheme)
        parts = split_tags(completed, scheme)
        classes = completed[[has_outside or letter != "O" for letter, _ in parts]]
    return labels, classes, scheme


def labeler_tags(sentences: Iterable[Any]) -> list[Any]:
    """Return the tags of the sentences that the parameter `labeler` returned."""
    try:
        return [sentence.extras["label"] for sentence in sentences]
    except (AttributeError, KeyError):
        raise TypeError(
            "labeler must return sentences with tags in extras['label']. What was "
            "given is no labeler: end it with one, such as MarkupLabeler or "
            "PauseLabeler."
        ) from None

"""What every tagger shares."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import Tags

from skfort.corpus import (
    Labels,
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


class TaggerMixin(SentenceInputMixin):
    """The mixin of every estimator that gives each token of a sentence a tag.

    Taggers are not classifiers to scikit-learn, whose stratified splits fail on
    ragged labels.
    """

    _scheme_of_y: str | None = "auto"  # Stands in where a learner has no ``scheme_``.

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return span F1 if the tags mark spans, and token accuracy if not.

        Parameters
        ----------
        X : sentences
        y : one list of tags a sentence
            Tokens whose tag is None or a set are skipped.
        sample_weight : one number, or one list of numbers, a sentence, default=None
        """
        predicted = self.predict(X)  # type: ignore[attr-defined]
        scheme = getattr(self, "scheme_", self._scheme_of_y)
        if scheme is None and not self._has_plain_o():
            scheme = "auto"
        return score_by_scheme(y, predicted, scheme, sample_weight)

    def _has_plain_o(self) -> bool:
        """Tell whether training showed O to be one plain tag among others."""
        classes = self.classes_  # type: ignore[attr-defined]
        letters = {letter for letter, _ in split_tags(classes, "IO")}
        return letters == {"I", "O"} and not are_span_tags(classes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def scheme_for_scoring(y: Any) -> str | None:
    """Return "IO" or None if the share of O settles what `y` is, and else "auto"."""
    if y is None:
        return "auto"
    labels = Labels.from_tags(y)
    if labels.notation.is_convincing or labels.plain_types.outside is None:
        return "auto"
    return detect_scheme(labels)


def score_by_scheme(
    y: Any, predicted: Any, scheme: str | None, sample_weight: Any = None
) -> float:
    """Return span F1 for "IO", accuracy for None, and else what the tags call for.

    Whether types without letters mark spans depends on the share of O, which varies
    between test sets. What the training data showed holds for them all.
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
        Enough of them to tag any sentence validly.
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
    # Partial tags may need letters that nobody wrote, and so may a sentence of a
    # new length when no tag can stand alone.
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

"""What every tagger shares."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import Tags
from tqdm import tqdm

from skfort.corpus import (
    Labels,
    are_span_tags,
    check_scheme,
    check_tag_count,
    complete_tag_set,
    detect_scheme,
    permitted_transitions,
    rewrite_spans,
    sorted_tags,
)
from skfort.features import SentenceInputMixin
from skfort.metrics import tagging_score

Step = TypeVar("Step")

# A fit that ends sooner than this shows no progress bar.
_QUIET_SECONDS = 2.0


class TaggerMixin(SentenceInputMixin):
    """The mixin of every estimator that gives each token of a sentence a tag.

    Taggers are not classifiers to scikit-learn, whose stratified splits fail on
    ragged labels.
    """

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
        return tagging_score(y, predicted, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def progress(
    steps: Iterable[Step], total: int, name: str, verbose: bool | None
) -> Iterable[Step]:
    """Wrap the steps of a fit in a progress bar.

    With `verbose` None, the bar shows only on a terminal, once the fit proves long.
    """
    if verbose is None:
        return tqdm(steps, name, total, leave=False, disable=None, delay=_QUIET_SECONDS)
    return tqdm(steps, name, total) if verbose else steps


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
    labels = Labels.from_tags(y, offsets)
    if not weights[labels.tagged].any():
        raise ValueError(
            "No token has both a tag and a weight above zero, so there is nothing to "
            "learn from."
        )
    classes = sorted_tags([*labels.classes, *earlier_classes])
    check_tag_count(classes)
    if scheme == "auto":
        scheme = detect_scheme(labels)
        scheme = scheme if are_span_tags(classes) else None
    if scheme is None:
        return labels, classes, None
    scheme = check_scheme(scheme)
    labels = rewrite_spans(labels, scheme)
    classes = sorted_tags([*labels.classes, *earlier_classes])
    # Partial tags may need letters that nobody wrote, and so may a sentence of a
    # new length when no tag can stand alone.
    permitted = permitted_transitions(classes, scheme)
    if not labels.known.all() or not (permitted[-1, :-1] & permitted[:-1, -1]).any():
        classes = complete_tag_set(classes, scheme)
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

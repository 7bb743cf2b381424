"""What the self-training and tri-training taggers share."""

from inspect import signature
from itertools import compress
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skfort._utils import last_step
from skfort.corpus import (
    Labels,
    TokenMatrix,
    as_sentences,
    check_aligned,
    check_weights,
    convert_spans,
    flatten,
    offsets_of,
    unflatten,
)
from skfort.features import SpellingNormalizer, feature_steps
from skfort.taggers._base import TaggerMixin, scheme_for_scoring
from skfort.taggers._crf._tagger import CRFTagger
from skfort.taggers._samples import reusable
from skfort.taggers._self_training._pool import Pool
from skfort.taggers._side_data._guard import SideLabelsMixin
from skfort.taggers._side_data._target import (
    TargetMixin,
    select_labelled_target,
    target_sentences,
)


class PseudoLabelTagger(TargetMixin, SideLabelsMixin, TaggerMixin, BaseEstimator):
    """The base of taggers that train on predicted tags for the target."""

    estimator: Any
    n_rounds: int
    _remakes_features = False

    def _estimator(self) -> Any:
        return CRFTagger() if self.estimator is None else self.estimator

    def _pool(
        self, X: Any, y: Any, sample_weight: Any, target: Any
    ) -> tuple[Pool, list[Any] | None]:
        """Return the checked data, and the target's partial tags if it has any."""
        X, y = reusable(X), reusable(y)
        samples, known = select_labelled_target(X, y, target)
        estimator = self._estimator()
        is_raw = samples is not None and not isinstance(samples, TokenMatrix)
        self._remakes_features = is_raw and bool(feature_steps(X))
        if self._remakes_features:  # X's features lack the target's words.
            estimator = make_pipeline(*map(clone, feature_steps(X)), estimator)
        if self._remakes_features or not isinstance(X, TokenMatrix):
            X = as_sentences(X)
        if samples is not None and not isinstance(X, TokenMatrix):
            samples = target_sentences(samples)
        elif samples is not None and not isinstance(samples, TokenMatrix):
            raise TypeError(
                "X has been turned into features, but target has not. Put the "
                f"pipeline inside {type(self).__name__}, so that both go through it."
            )
        offsets = offsets_of(as_sentences(X))
        y = check_aligned(y, offsets)
        check_weights(sample_weight, offsets)
        if known is not None:
            offsets = offsets_of(as_sentences(samples))
            like = Labels.from_tags(y).tags
            given = Labels.from_tags(known, offsets, "target.y", "target.X", like)
            known = given.to_tags().tolist()
        self._note_side_labels(X, y, samples, known)
        if not isinstance(last_step(estimator)[1], TaggerMixin):
            self._scheme_of_y = scheme_for_scoring(y)
        estimator = _with_source_spelling(estimator, X, samples, known)
        return Pool(estimator, X, y, sample_weight, samples), known

    def _readable(self, X: Any) -> Any:
        """Return X in the form that the fitted taggers were given."""
        return as_sentences(X) if self._remakes_features else X


def standard_text(X: Any, samples: Any, known: Any) -> list[list[str]]:
    """Return the text whose spelling is standard: X, and the target's tagged tokens."""
    if known is None:
        return as_sentences(X)
    text = as_sentences(samples)
    labels = Labels.from_tags(known, offsets_of(text), "target.y", to="target.X")
    return as_sentences(X) + [[word] for word in compress(flatten(text), labels.known)]


def _with_source_spelling(estimator: Any, X: Any, samples: Any, known: Any) -> Any:
    """Fit any `SpellingNormalizer` in `estimator` on the standard text, and freeze it.

    If it were refitted on the target, it would take the target's spelling as standard.
    """
    frozen = {
        name: FrozenEstimator(clone(part).fit(standard_text(X, samples, known)))
        for name, part in estimator.get_params().items()
        if isinstance(part, SpellingNormalizer) and samples is not None
    }
    return clone(estimator).set_params(**frozen) if frozen else estimator


def tagged_rows(y: Any) -> dict[int, Any]:
    """Return the sentences' tags by their index, leaving out those that have none."""
    rows = enumerate(() if y is None else y)
    return {row: tags for row, tags in rows if tags.count(None) < len(tags)}


def predict_given(model: Any, method: str, samples: Any, known: Any) -> Any:
    """Call a prediction method, under the `known` tags if it can take them."""
    final = last_step(model)[1]
    if known is None or "known" not in signature(getattr(final, method)).parameters:
        return getattr(model, method)(samples)
    if scheme := getattr(final, "scheme_", None):
        known = convert_spans(known, scheme)
    with config_context(enable_metadata_routing=False):
        return getattr(model, method)(samples, known=known)


def keep_trusted(best: Labels, trusted: np.ndarray, known: Any) -> np.ndarray:
    """Return the `best` tags where trusted and allowed, and else the `known` ones."""
    others = np.array(None)
    if known is not None:
        given = Labels.from_tags(known)
        trusted = trusted & given.allowed(best.values)[given.codes, best.codes]
        others = given.flat
    return unflatten(np.where(trusted, best.flat, others).tolist(), best.offsets)

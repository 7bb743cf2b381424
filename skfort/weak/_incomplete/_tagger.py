"""The tagger for annotation that missed some spans."""

from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, check_random_state

from skfort._utils import (
    RandomSeed,
    Range,
    check_parameters,
    fit_weighted,
    last_step,
)
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    Weights,
    as_sentences,
    check_sentences,
    check_weights,
    offsets_of,
)
from skfort.features import TargetRelayMixin
from skfort.neural import EncoderTagger
from skfort.taggers import (
    CRFTagger,
    DelegatingTaggerMixin,
    TaggerMixin,
    reusable,
    training_labels,
)
from skfort.weak._incomplete._encoder import ask_encoder
from skfort.weak._incomplete._marks import MarkedSpans
from skfort.weak._incomplete._repair import Repair, find_repair


class IncompleteLabelTagger(TargetRelayMixin, DelegatingTaggerMixin, BaseEstimator):
    """A tagger for annotation in which an O may be a missed entity.

    People stop halfway, skip sentences, mark a name only once, or pass over the names
    that they do not know. An ordinary tagger learns to miss those entities too. This
    one estimates how many were missed, finds them, drops marks that seem random, and
    fits `estimator` on the repaired tags.

    If the annotation seems complete, `estimator` is fitted on the tags as they are.

    Parameters
    ----------
    estimator : tagger or Pipeline, default=None
        The tagger to fit. None means ``CRFTagger()``. It is fitted once. An
        `EncoderTagger` is also fitted on a sample first, to help with the repair.
    entity_ratio : float, default=None
        The share of all tokens that are in entities, marked or not. None estimates it.
    random_state : int, RandomState or None, default=0
        Seeds the repair.

    Attributes
    ----------
    estimator_ : tagger
        The fitted tagger.
    entity_ratio_ : float
        The share of the tokens that are believed to be in entities.
    marked_ratio_ : float
        The share of the tokens that were marked. It equals `entity_ratio_` if the
        annotation seems complete.

    See Also
    --------
    skfort.taggers.SelfTrainingTagger : For when you know which tags are missing.

    References
    ----------
    Effland and Collins (2021). Partially supervised named entity recognition via the
    expected entity ratio loss. TACL.

    Elkan and Noto (2008). Learning classifiers from only positive and unlabeled data.
    KDD.

    Examples
    --------
    The annotator stopped after a third of the text:

    >>> X = [["We", "flew", "to", f"Port{n}", "today"] for n in range(90)]
    >>> y = [["O", "O", "O", "B-LOC" if n < 30 else "O", "O"] for n in range(90)]
    >>> tagger = IncompleteLabelTagger().fit(X, y)
    >>> tagger.predict([["We", "flew", "to", "Oslo", "today"]])[0]
    ['O', 'O', 'O', 'B-LOC', 'O']
    >>> round(tagger.marked_ratio_, 2), round(tagger.entity_ratio_, 1)
    (0.07, 0.2)
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        entity_ratio: Annotated[float, Range(0, 1, "high")] | None = None,
        random_state: RandomSeed = 0,
    ) -> None:
        self.estimator = estimator
        self.entity_ratio = entity_ratio
        self.random_state = random_state

    def _feature_parts(self) -> list[Any]:
        return [self.estimator]

    @property
    def _calibrates_on_folds(self) -> bool:
        """Held-out marks with gaps would count the right spans as wrong."""
        return vars(self).get("entity_ratio_") == vars(self).get("marked_ratio_")

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Repair the tags, and fit the tagger on them.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, best in the order in which they were annotated.
        y : list of list
            Span tags, with O wherever nothing was marked. None (unknown) and sets (any
            of these) are passed on as they are.
        sample_weight : list, default=None
            For each sentence, one weight or a list with one for each token. They go to
            `estimator`. The repair ignores the tokens of weight 0.
        target : SideData, default=None
            Further sentences, for an `estimator` that takes them.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._fit(X, y, sample_weight, target)
        return self

    def fit_repair(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> np.ndarray:
        """Fit, and return `y` with the missed spans added and stray marks removed.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, best in the order in which they were annotated.
        y : list of list
            Span tags, as for `fit`.
        sample_weight : list, default=None
            For each sentence, one weight or a list with one for each token.
        target : SideData, default=None
            Further sentences, for an `estimator` that takes them.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence, in the scheme of `y`.
        """
        marks, repair = self._fit(X, y, sample_weight, target)
        return marks.written(repair.best_tags()) if repair else marks.labels.to_tags()

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, target: Any
    ) -> tuple[MarkedSpans, Repair | None]:
        check_parameters(self)
        self._check_target(target)
        X, y, sample_weight = reusable(X), reusable(y), reusable(sample_weight)
        estimator = CRFTagger() if self.estimator is None else self.estimator
        _, learner = last_step(estimator)
        sentences = check_sentences(as_sentences(X))
        marks = _marks_of(y, offsets_of(sentences), sample_weight, learner)
        random = check_random_state(self.random_state)
        repair = find_repair(sentences, marks, self.entity_ratio, random)

        def fit(tags: np.ndarray | None, rows: np.ndarray | None = None) -> Any:
            parts = X, y if tags is None else marks.written(tags), sample_weight
            inputs, outputs, weights = (
                part if part is None or rows is None else _safe_indexing(part, rows)
                for part in parts
            )
            return fit_weighted(clone(estimator), inputs, outputs, weights, target)

        tags = rows = None
        if repair and isinstance(learner, EncoderTagger):
            repair, rows = ask_encoder(repair, sentences, fit, random)
        if repair:  # Other libraries' taggers take no unknown tags.
            is_ours = isinstance(learner, TaggerMixin)
            tags = repair.sure_tags() if is_ours else repair.best_tags()
        self.estimator_ = fit(tags, rows)
        self.marked_ratio_ = marks.ratio
        self.entity_ratio_ = repair.entity_ratio() if repair else marks.ratio
        return marks, repair


def _marks_of(
    y: Any, offsets: np.ndarray, sample_weight: Any, learner: Any
) -> MarkedSpans:
    """Check that `y` marks some spans, and return them."""
    weights = check_weights(sample_weight, offsets)
    scheme = getattr(learner, "scheme", None) or "auto"
    labels, _, scheme = training_labels(y, offsets, weights, scheme)
    if scheme is not None:
        marks = MarkedSpans.of(labels, scheme, weights)
        if marks.starts.any():
            return marks
    elif labels.tags != (labels.plain_types.outside,):
        raise ValueError(
            f"The tags of y, such as {labels.tags[0]!r}, mark no spans, so none can "
            "have been missed. Give span tags like 'B-PER', 'I-PER' and 'O', and name "
            "integer ids with skfort.corpus.name_tags. For tags of another kind, write "
            "None where one is missing, and use the wrapped tagger on its own."
        )
    raise ValueError(
        "No entity is marked in y, so there is nothing to learn from. Mark some "
        "entities of each type with single tags like 'B-PER' and 'I-PER'."
    )

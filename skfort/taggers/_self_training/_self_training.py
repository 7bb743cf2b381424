"""A tagger that trains on its own confident tags for the target's text."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from skfort._utils import BelowOne, NonNegative, NonNegativeInt, check_parameters
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    TagLists,
    Weights,
    as_sentences,
    check_aligned,
    offsets_of,
)
from skfort.taggers._base import DelegatingTaggerMixin, labeler_tags
from skfort.taggers._self_training._base import (
    PseudoLabelTagger,
    keep_trusted,
    predict_given,
    tagged_rows,
)
from skfort.taggers._self_training._pool import Pool
from skfort.taggers._side_data._guard import refusing_leaks

_LABELER_WEIGHT = 0.1


class SelfTrainingTagger(PseudoLabelTagger, DelegatingTaggerMixin):
    """Tag the target's text, keep the confident tags, and train again.

    A new word that occurs once in an informative context is tagged there with
    confidence. The next model learns that word, and can then tag it in any context.
    Tags of low probability are left unknown.

    Any tags in ``target.y`` are trained on from the start, and are never changed.
    They also guide the tagging of the tokens around them. A `labeler` makes such
    tags from links, a dictionary or linked pages.

    Parameters
    ----------
    estimator : tagger or Pipeline, default=None
        It must have ``predict_proba`` and learn from partial tags. None means
        `CRFTagger`. If it takes ``target``, it is given the target's words.
    labeler : transformer, default=None
        Such as `skfort.signals.MarkupLabeler`. It is fitted on X and y, and gives the
        target's sentences partial tags in ``extras["label"]``. A sentence that has
        tags in ``target.y`` keeps those instead.
    target_weight : float, default=None
        The weight of a target sentence. None means 0.1 with a `labeler`, and 1
        without. A sentence with tags in ``target.y`` always has the weight 1.
    threshold : float, default=0.8
        The lowest probability at which a predicted tag is kept.
    n_rounds : int, default=1
        How many times the target is tagged and the model is trained again. With 0,
        only the tags of ``target.y`` and the `labeler` are learnt.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit
        has taken two seconds.

    Attributes
    ----------
    estimator_ : tagger
        The tagger of the last round.
    labelled_share_ : float
        The share of the target's tokens that had a tag in the last round.

    See Also
    --------
    skfort.adaptation.DomainRobustTagger : Self-training with robust features.

    Examples
    --------
    >>> from skfort import SideData
    >>> X, y = [["we", "like", "tea"]] * 9, [["PRON", "VERB", "NOUN"]] * 9
    >>> tweets = SideData([["we", "luv", "tea"], ["lol"]], [[None] * 3, ["INTJ"]])
    >>> tagger = SelfTrainingTagger().fit(X, y, target=tweets)
    >>> tagger.predict([["we", "luv", "tea"], ["lol"]]).tolist()
    [['PRON', 'VERB', 'NOUN'], ['INTJ']]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        labeler: BaseEstimator | None = None,
        target_weight: NonNegative | None = None,
        threshold: BelowOne = 0.8,
        n_rounds: NonNegativeInt = 1,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.labeler = labeler
        self.target_weight = target_weight
        self.threshold = threshold
        self.n_rounds = n_rounds
        self.verbose = verbose

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn from X and y, and then from the target.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.
        y : list of list of str
            One tag for each token. None marks an unknown tag, and a set means any of
            its tags.
        sample_weight : list, default=None
            For each sentence of X, one weight or a list with one for each token.
        target : SideData, default=None
            Sentences of the target domain, with or without partial tags. If they
            carry domains, `select_target` says which of them are used.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        if not hasattr(self._estimator(), "predict_proba"):
            raise TypeError(
                f"{self._estimator()!r:.60} has no predict_proba, so its confident "
                "tags cannot be chosen. Use TriTrainingTagger, which needs none."
            )
        pool, known = self._pool(X, y, sample_weight, target)
        pool.target_weight, pool.trusted = self._target_weight(), tagged_rows(known)
        if self.labeler is not None and pool.samples is not None:
            known = self._label(pool, known)
        model = pool.fit(tagged_rows(known))
        self.labelled_share_ = 0.0
        for _ in pool.rounds(self):
            tags = self._confident_tags(model, pool.samples, known)
            self.labelled_share_ = float(Labels.from_tags(tags).known.mean())
            del model  # Free its weights before the next model is trained.
            model = pool.fit(tagged_rows(tags))
        self.estimator_ = model
        return self

    def _target_weight(self) -> float:
        if self.target_weight is None:
            return 1.0 if self.labeler is None else _LABELER_WEIGHT
        return self.target_weight

    def _label(self, pool: Pool, known: Any) -> list[Any]:
        """Return the `known` tags, and the labeler's for sentences that have none."""
        labeler = clone(self.labeler).fit(as_sentences(pool.X), pool.y)
        sentences = as_sentences(pool.samples)
        rows = labeler_tags(labeler.transform(sentences))
        rows = check_aligned(rows, offsets_of(sentences), "its labels", to="target.X")
        given = tagged_rows(known)
        return [given.get(index, row) for index, row in enumerate(rows)]

    def _confident_tags(self, model: Any, samples: Any, known: Any) -> np.ndarray:
        # All kept tags come from the best path, so they cannot contradict each other.
        best = Labels.from_tags(predict_given(model, "predict", samples, known))
        probabilities = np.vstack(
            list(predict_given(model, "predict_proba", samples, known))
        )
        confidence = probabilities[
            np.arange(len(probabilities)), best.indices(model.classes_)
        ]
        return keep_trusted(best, confidence >= self.threshold, known)

    @refusing_leaks
    def _delegate(self, X: Any, method: str) -> np.ndarray:
        return super()._delegate(X, method)

    def _inputs(self, X: Any) -> Iterator[Any]:
        yield self._readable(X)

"""A fast tagger that learns from a slow one's tags for raw text."""

import warnings
from collections.abc import Iterator
from functools import partial
from math import inf, nan
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from skfort._utils import (
    Option,
    Positive,
    PositiveInt,
    RandomSeed,
    check_parameters,
    fit_weighted,
    weight_keyword,
)
from skfort.adaptation._distillation._checks import (
    check_frozen_teacher,
    check_new_text,
    check_roles,
    check_spans_found,
    check_student,
)
from skfort.adaptation._distillation._shelf import Shelf, fingerprint
from skfort.adaptation._distillation._tagged import Lesson, Tagged
from skfort.adaptation._distillation._teacher import (
    ask_teacher,
    encoder_of,
    settings_of,
)
from skfort.adaptation._distillation._text import choose_text, sample_stream
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
    carried_domains,
    check_aligned,
    check_rows,
    check_sentences,
    check_side_data,
    flatten,
    object_array,
    offsets_of,
)
from skfort.model_selection import has_label
from skfort.parallel import count_jobs
from skfort.taggers import (
    DelegatingTaggerMixin,
    FastTagger,
    NoTargetWarning,
    SideLabelsMixin,
    TargetMixin,
    is_cross_validating,
    refusing_leaks,
    reusable,
    scheme_for_scoring,
    select_labelled_target,
    target_sentences,
)

_LEAST_GOLD_WEIGHT = 0.3


def _student_has_probabilities(self: Any) -> bool:
    student = getattr(self, "estimator_", self.student)
    return student is None or hasattr(student, "predict_proba")


class DistilledTagger(
    TargetMixin, SideLabelsMixin, DelegatingTaggerMixin, BaseEstimator
):
    """Get most of a slow tagger's accuracy at a fast tagger's speed.

    A pretrained model learns much from a few tagged sentences, but tags slowly. Here
    such a *teacher* is fitted on your sentences, and tags your raw text. A fast
    *student* then learns from both. Only the student is kept.

    Parameters
    ----------
    teacher : tagger or Pipeline
        Any tagger, such as ``EncoderTagger("FacebookAI/roberta-base")``. Wrap one that
        is fitted already in scikit-learn's ``FrozenEstimator``.
    student : tagger or Pipeline, default=None
        Any tagger. None means `FastTagger`, with the word vectors of the teacher's
        encoder if it has one. A search can then still set ``student__max_features``.
    max_tokens : int or None, default=300_000
        The most tokens that the teacher tags. If the raw text has more, sentences are
        chosen from all over it. None tags everything.
    gold_weight : float, default=None
        What a token that you tagged weighs, beside 1 for a token that the teacher
        tagged. None means 1, or down to 0.3 if you tagged more than the teacher.
    n_jobs : int, default=None
        How many batches the teacher tags at once. None means one, and -1 all cores.
        Within `skfort.parallel.on_cluster`, all the workers are used.
    random_state : int, RandomState or None, default=0
        Seeds the choice of raw text, and the default student.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    estimator_ : tagger
        The fitted student.
    agreement_ : float
        The student's score on held-out raw text, with the teacher's tags as the truth:
        span F1 for span tags, and else accuracy. It is NaN if there was too little
        text to hold any out, or if neither found a span in it.
    n_taught_tokens_ : int
        The number of raw tokens that the student learnt from.
    n_held_out_tokens_ : int
        The number of raw tokens behind `agreement_`.

    See Also
    --------
    DomainRobustTagger : Learn from raw text with no teacher.

    References
    ----------
    Liang, Daumé and Klein (2008). Structure compilation: trading structure for
    features. ICML.

    Examples
    --------
    >>> from skfort import CRFTagger
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> tagger = DistilledTagger(CRFTagger(solver="lbfgs"))
    >>> tagger = tagger.fit(X[::2], y[::2], target=SideData(X[1::2]))
    >>> tagger.predict([["in", "the", "morning"]])[0]
    ['ADP', 'DET', 'NOUN']
    >>> tagger.agreement_ > 0.7
    True
    """

    _shelf: Shelf | None = None  # Only the copies that a search makes have one.
    # Each fold would need a teacher of its own, which multiplies the time of a fit. A
    # shared one has seen the held-out tags, and makes the confidences too high.
    _calibrates_on_folds = False

    def __init__(
        self,
        teacher: BaseEstimator,
        student: BaseEstimator | None = None,
        *,
        max_tokens: PositiveInt | None = 300_000,
        gold_weight: Positive | None = None,
        n_jobs: int | None = None,
        random_state: RandomSeed = 0,
        verbose: bool | None = None,
    ) -> None:
        self.teacher = teacher
        self.student = student
        self.max_tokens = max_tokens
        self.gold_weight = gold_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Sentences,
        y: TagLists | None = None,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Fit the teacher, let it tag the raw text, and fit the student.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The tagged sentences.
        y : list of list, default=None
            Each token's tag. It may be None (unknown) or a set (any of these). If `y`
            is None, X is raw text too, and the teacher must need no tags.
        sample_weight : list, default=None
            For each sentence of X, one weight or a list with one for each token.
        target : SideData, default=None
            Raw sentences like those to be tagged, in the order of their documents.
            Those with tags in ``target.y`` also join X. If the sentences carry domains,
            `select_target` says which are used. None warns, and fits the student on X
            alone.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        count_jobs(self.n_jobs)
        check_roles(self.teacher, self.student)
        for name in ("estimator_", "agreement_", "_side_prints"):
            self.__dict__.pop(name, None)  # A failed fit must not mix two models.
        shelf = self.__dict__.pop("_shelf", None)
        X, y = reusable(X), reusable(y)
        given = Tagged.check(X, y, sample_weight)
        student = self._new_student(given.weights is not None)
        if target is None and y is not None:
            return self._fit_without_teacher(student, given)
        check_student(student)
        seed = int(check_random_state(self.random_state).randint(2**31))
        raw, known = self._read_target(X, y, target, seed)
        if known is not None:
            given = given.joined(Tagged(raw, known).select(has_label(known)))
        raw = given.X[: len(X)] + raw if y is None else raw
        if isinstance(self.teacher, FrozenEstimator):
            check_frozen_teacher(self.teacher, given.y)
        check_new_text(raw, given)
        lesson = self._teach(given, raw, seed, shelf)
        check_spans_found(lesson.taught, given)
        joined = self._weighted(
            given.select(has_label(given.y)), lesson.taught, student
        )
        fit_weighted(student, *joined, SideData(lesson.taught.X))
        self._scheme_of_y = scheme_for_scoring(joined.y)
        self.n_taught_tokens_ = lesson.taught.n_tokens
        self.agreement_, self.n_held_out_tokens_ = lesson.agreement(
            student, self._scheme_of_y
        )
        self.estimator_ = student
        return self

    def _fit_without_teacher(self, student: Any, given: Tagged) -> Self:
        problem = (
            "No target was given, so there is nothing to distil on. The teacher is not "
            "used, and the student learns from the tagged sentences alone."
        )
        remedy = Option("target", "FILE", "fit(X, y, target=SideData(raw_sentences))")
        warning = NoTargetWarning(problem, " Give raw text with ", remedy, ".")
        warnings.warn(warning, stacklevel=3)
        self.agreement_, self.n_taught_tokens_, self.n_held_out_tokens_ = nan, 0, 0
        self._scheme_of_y = scheme_for_scoring(given.y)
        self.estimator_ = fit_weighted(student, *given)
        return self

    def _default_student(self) -> FastTagger:
        student = FastTagger(encoder_of(self.teacher), random_state=self.random_state)
        return clone(student)

    def _new_student(self, has_weights: bool) -> Any:
        if self.student is None:
            return self._default_student()
        needs_weights = has_weights or self.gold_weight not in (None, 1)
        if needs_weights and weight_keyword(self.student) is None:
            raise TypeError(
                "The student takes no sample_weight. Give no weights and no "
                "gold_weight, or choose another student."
            )
        return clone(self.student)

    def _read_target(self, X: Any, y: Any, target: Any, seed: int) -> tuple[Any, Any]:
        """Return the raw sentences to choose from, and any tags that they came with."""
        if target is None:
            return [], None
        if check_side_data(target, "target").is_stream:
            domains, budget = set(carried_domains(X)), self.max_tokens or inf
            target = SideData(sample_stream(target.X, domains, budget, seed))
        samples, known = select_labelled_target(X, y, target)
        raw = check_sentences(target_sentences(samples))
        if known is not None:
            known = check_aligned(known, offsets_of(raw), "target.y", to="target.X")
        self._note_side_labels(X, y, raw, known)
        return raw, known

    def _teach(
        self, given: Tagged, raw: list[Any], seed: int, shelf: Shelf | None
    ) -> Lesson:
        """Get the teacher's tags, which another candidate may have asked for."""
        taught, held_out = choose_text(raw, self.max_tokens or inf, seed)
        if not taught:
            raise ValueError(
                f"No raw sentence fits in max_tokens={self.max_tokens}. Raise it, or "
                "split the text into shorter sentences."
            )
        question = clone(self.teacher), given, taught + held_out
        ask = partial(ask_teacher, *question, self.n_jobs, self.verbose)
        tags = (
            shelf.fetch(fingerprint(*question), ask)
            if shelf and shelf.is_open
            else ask()
        )
        text = flatten(taught)
        return Lesson(
            Tagged(text, tags[: len(text)]),
            Tagged(flatten(held_out), tags[len(text) :]),
            frozenset(map(tuple, given.X)),
        )

    def _weighted(self, gold: Tagged, taught: Tagged, student: Any) -> Tagged:
        """Join the two kinds of tagged text, each with its weight."""
        weight = self.gold_weight
        if weight is None and weight_keyword(student) is None:
            weight = 1
        elif weight is None:  # A large source must not drown the text that matters.
            share = taught.n_tokens / max(1, gold.n_tokens)
            weight = min(1, max(_LEAST_GOLD_WEIGHT, share))
        return gold.scaled(weight).joined(taught)

    def _inputs(self, X: Any) -> Iterator[Any]:
        yield X.sentences if isinstance(X, TokenMatrix) else X

    @refusing_leaks
    def _delegate(self, X: Any, method: str) -> np.ndarray:
        result = super()._delegate(X, method)
        if isinstance(result, np.ndarray) and result.ndim == 1:
            return result
        return object_array(check_rows(result, "y", "tags"))  # From sklearn-crfsuite.

    @available_if(_student_has_probabilities)
    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return the student's probability of each tag at each token.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix with a row for each token and a column for
            each tag in `classes_`.
        """
        return super().predict_proba(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with those of the default student if it is used.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the parameters of the teacher and the student.

        Returns
        -------
        dict
            The parameters by name.
        """
        params = super().get_params(deep)
        if deep and self.student is None:
            inner = self._default_student().get_params()
            params |= {f"student__{name}": value for name, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One for a `student` of None first makes it the default one.

        Parameters
        ----------
        **params : dict
            The parameters by name, such as ``student__max_features``.

        Returns
        -------
        self
            This estimator.
        """
        inner = {k: params.pop(k) for k in [*params] if k.startswith("student__")}
        super().set_params(**params)  # First, as the default depends on the teacher.
        if inner and self.student is None:
            self.student = self._default_student()
        return super().set_params(**inner)

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        if is_cross_validating():
            copy._shelf = Shelf() if self._shelf is None else self._shelf.lend()
        return copy

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "estimator_"):
            return super().__getstate__() | {"teacher": settings_of(self.teacher)}
        return super().__getstate__()

    def _state_to_save(self, in_fitted_model: bool) -> dict[str, Any]:
        """Leave out a fitted teacher, also as the parameter of a fitted wrapper."""
        state = {k: v for k, v in self.__getstate__().items() if k != "_shelf"}
        if in_fitted_model:
            state["teacher"] = settings_of(self.teacher)
        return state

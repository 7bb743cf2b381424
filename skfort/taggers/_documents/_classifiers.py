"""Classifiers of documents or rows that teach themselves on the target."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from skfort._utils import (
    NonNegative,
    NonNegativeInt,
    RandomSeed,
    Samples,
    as_pandas,
    check_parameters,
    sample_kind,
)
from skfort.corpus import SideData
from skfort.taggers._documents._tfidf import default_vectorizer
from skfort.taggers._logistic import LogisticClassifier
from skfort.taggers._samples import first_step, join_samples, readable_by, reusable
from skfort.taggers._self_training._pool import Pool, tri_train
from skfort.taggers._side_data._guard import SideLabelsMixin, refusing_leaks
from skfort.taggers._side_data._target import TargetMixin, select_labelled_target

_BALANCING_STEPS = 10
# A change of topic alone moves the predicted shares of the classes by about this much.
_TOPIC_DRIFT = 0.08


class _PseudoLabelClassifier(
    TargetMixin, SideLabelsMixin, ClassifierMixin, BaseEstimator
):
    """What self-training and tri-training share."""

    estimator: Any
    vectorizer: Any
    n_rounds: int
    target_weight: float

    def _pool(
        self, X: Any, y: Any, sample_weight: Any, target: Any
    ) -> tuple[Pool, dict[int, Any]]:
        """Return the vectorised data, and the target's known labels by their row."""
        check_parameters(self)
        X, y = reusable(X), reusable(y)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        X, y, sample_weight = indexable(X, y, sample_weight)
        samples, labels = select_labelled_target(X, y, target)
        known = {row: c for row, c in enumerate(labels or ()) if not pd.isna(c)}
        if unexpected := set(known.values()) - set(y.tolist()):
            raise ValueError(
                f"target has the label {unexpected.pop()!r}, which y lacks. Mark an "
                "unknown label with None."
            )
        self._note_side_labels(X, y, samples, labels)
        X, samples = map(self._readable, (X, *indexable(samples)))
        is_text = sample_kind(X) == "documents"
        if samples is not None and is_text != (sample_kind(samples) == "documents"):
            raise ValueError(
                "Only one of X and target is raw text. Give both in the same form, "
                f"and put any vectoriser inside {type(self).__name__}."
            )
        self.vectorizer_ = None if self.vectorizer is None else clone(self.vectorizer)
        for_words = self._reader() is None and is_text
        if for_words:
            self.vectorizer_ = default_vectorizer(len(y))
        if self.vectorizer_ is not None:
            both = X if samples is None else join_samples(X, samples)
            rows = self.vectorizer_.fit_transform(both)
            X, samples = rows[: len(y)], None if samples is None else rows[len(y) :]
        estimator = self.estimator
        if estimator is None:
            estimator = LogisticClassifier(
                C=100 if for_words else 1.0, contrast=for_words
            )
        self.classes_ = np.unique(y)
        pool = Pool(
            estimator,
            X,
            y.tolist(),
            sample_weight,
            samples,
            self.target_weight,
            set(known),
        )
        return pool, known

    def _reader(self) -> Any:
        """Return the user's transformer that X reaches first, if there is one."""
        if self.vectorizer is None:
            return first_step(self.estimator)
        return first_step(self.vectorizer) or self.vectorizer

    def _readable(self, X: Any) -> Any:
        return None if X is None else readable_by(self._reader(), as_pandas(X))

    def _vectors(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._readable(X)
        return X if self.vectorizer_ is None else self.vectorizer_.transform(X)

    def _has_probabilities(self) -> bool:
        return self.estimator is None or hasattr(self.estimator, "predict_proba")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = True
        return tags


class BalancedSelfTrainingClassifier(_PseudoLabelClassifier):
    """Label the target's documents round by round, keeping the class shares fixed.

    Each round labels a larger part of the target, the most confident documents first,
    and trains again. The model thus learns the words that signal a class in the
    target. Plain self-training drifts towards a single class, so here each class may
    take only its expected share of the documents.

    Parameters
    ----------
    estimator : classifier or Pipeline, default=None
        It must have ``decision_function`` or ``predict_proba``. None means logistic
        regression, which for raw text scales each word by its contrast between the
        classes.
    vectorizer : transformer, default=None
        Fitted once, on source and target together. None means tf-idf of words and
        word pairs if X is raw text and `estimator` is not a pipeline.
    class_prior : "auto", "source" or array-like of shape (n_classes,), default="auto"
        The classes' shares in the target. "auto" takes those of the source, unless
        the source's model predicts shares that are over 8 points away, and then
        takes those. Give the shares if you know them: wrong ones do harm.
    n_rounds : int, default=10
        The number of rounds. The last one labels the whole target.
    target_weight : float, default=0.1
        The weight of a document that the model labelled. It must be 1 for an
        estimator that takes no ``sample_weight``.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit
        has taken two seconds.

    Attributes
    ----------
    estimator_ : classifier
        The classifier of the last round.
    vectorizer_ : transformer or None
        The fitted vectoriser.
    class_prior_ : ndarray of shape (n_classes,)
        The class shares that were kept.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.

    See Also
    --------
    SelfTrainingTagger : Self-training for taggers.

    Examples
    --------
    >>> from skfort import SideData
    >>> books, y = ["good plot", "good prose", "bad plot", "bad prose"], [1, 1, 0, 0]
    >>> pans = SideData(["good and sturdy", "bad and flimsy"])
    >>> model = BalancedSelfTrainingClassifier().fit(books, y, target=pans)
    >>> model.predict(["sturdy", "flimsy"]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        vectorizer: BaseEstimator | None = None,
        class_prior: Literal["auto", "source"] | Iterable[float] = "auto",
        n_rounds: NonNegativeInt = 10,
        target_weight: NonNegative = 0.1,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.vectorizer = vectorizer
        self.class_prior = class_prior
        self.n_rounds = n_rounds
        self.target_weight = target_weight
        self.verbose = verbose

    def fit(
        self,
        X: Samples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn from X and y, and then from the target.

        Parameters
        ----------
        X : documents, sentences, rows of features, or DataFrame
            The source. A DataFrame's column ``domain`` is not a feature, unless your
            own transformer reads the table.
        y : array-like of shape (n_samples,)
            The class of each sample.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample of X.
        target : SideData, default=None
            Samples in the form of X. ``target.y`` may give some of their labels, with
            None for the others. Given labels have the weight 1 and are never changed.

        Returns
        -------
        self
            The fitted estimator.
        """
        pool, known = self._pool(X, y, sample_weight, target)
        model = pool.fit(known)
        self.class_prior_ = self._prior(pool, model)
        for number in pool.rounds(self):
            scores = _class_scores(model, pool.samples)
            chosen = _most_confident(scores, self.class_prior_, number / self.n_rounds)
            guessed = {row: self.classes_[column] for row, column in chosen.items()}
            model = pool.fit(guessed | known)
        self.estimator_ = model
        return self

    def _prior(self, pool: Pool, model: Any) -> np.ndarray:
        if not isinstance(self.class_prior, str):
            prior = np.asarray(self.class_prior, float)
            valid = prior.shape == self.classes_.shape and (prior >= 0).all()
            if not (valid and np.isclose(prior.sum(), 1, atol=0.01)):
                raise ValueError(
                    f"class_prior must give the share of each of {self.classes_}, "
                    f"summing to 1, but is {self.class_prior!r}."
                )
            return prior / prior.sum()
        source = self._shares(pool.y, pool.weights)
        if self.class_prior == "source" or pool.samples is None:
            return source
        predicted = self._shares(model.predict(pool.samples))
        is_drift = np.abs(predicted - source).sum() / 2 <= _TOPIC_DRIFT
        return source if is_drift else predicted

    def _shares(self, labels: Any, weights: Any = None) -> np.ndarray:
        is_class = np.asarray(labels)[:, None] == self.classes_
        return np.average(is_class, axis=0, weights=weights)

    @refusing_leaks
    def predict(self, X: Samples) -> np.ndarray:
        """Return each sample's class.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted class of each sample.
        """
        rows = self._vectors(X)
        return self.estimator_.predict(rows)

    @available_if(_PseudoLabelClassifier._has_probabilities)
    @refusing_leaks
    def predict_proba(self, X: Samples) -> np.ndarray:
        """Return each sample's class probabilities.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, with the columns in the order of `classes_`.
        """
        rows = self._vectors(X)
        return self.estimator_.predict_proba(rows)


class TriTrainingClassifier(_PseudoLabelClassifier):
    """Train three classifiers, and teach each what the other two agree on.

    It needs neither probabilities nor the class shares. It usually gains far less than
    `BalancedSelfTrainingClassifier`, so try that first.

    Parameters
    ----------
    estimator : classifier or Pipeline, default=None
        The classifier to train three copies of. None means logistic regression.
    vectorizer : transformer, default=None
        Fitted once, on source and target together. None means tf-idf of words and
        word pairs if X is raw text and `estimator` is not a pipeline.
    n_rounds : int, default=3
        How many times the target is labelled and the three are trained again.
    target_weight : float, default=0.1
        The weight of a document that the models labelled. It must be 1 for an
        estimator that takes no ``sample_weight``.
    random_state : int, RandomState or None, default=0
        Seeds the bootstrap samples on which the three are first trained. They are
        drawn class by class.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit
        has taken two seconds.

    Attributes
    ----------
    estimators_ : list of three classifiers
        The classifiers of the last round.
    vectorizer_ : transformer or None
        The fitted vectoriser.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.

    Examples
    --------
    >>> from skfort import SideData
    >>> books, y = ["good plot", "good prose", "bad plot", "bad prose"], [1, 1, 0, 0]
    >>> pans = SideData(["good and sturdy", "bad and flimsy"])
    >>> TriTrainingClassifier().fit(books, y, target=pans).predict(["sturdy"]).tolist()
    [1]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        vectorizer: BaseEstimator | None = None,
        n_rounds: NonNegativeInt = 3,
        target_weight: NonNegative = 0.1,
        random_state: RandomSeed = 0,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.vectorizer = vectorizer
        self.n_rounds = n_rounds
        self.target_weight = target_weight
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Samples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Fit the three classifiers on X and y, and then on the target too.

        Parameters
        ----------
        X : documents, sentences, rows of features, or DataFrame
            The source. A DataFrame's column ``domain`` is not a feature, unless your
            own transformer reads the table.
        y : array-like of shape (n_samples,)
            The class of each sample.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample of X.
        target : SideData, default=None
            Samples in the form of X. ``target.y`` may give some of their labels, with
            None for the others. Given labels have the weight 1 and are never changed.

        Returns
        -------
        self
            The fitted estimator.
        """
        pool, known = self._pool(X, y, sample_weight, target)
        random = check_random_state(self.random_state)
        members = [np.flatnonzero(np.asarray(pool.y) == c) for c in self.classes_]
        self.estimators_ = tri_train(
            pool,
            lambda: np.concatenate([random.choice(m, len(m)) for m in members]),
            known,
            lambda model: model.predict(pool.samples),
            lambda a, b: {int(i): a[i] for i in np.flatnonzero(a == b)} | known,
            pool.rounds(self),
        )
        return self

    @refusing_leaks
    def predict(self, X: Samples) -> np.ndarray:
        """Return the likeliest class or, without probabilities, the majority's.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted class of each sample.
        """
        rows = self._vectors(X)
        if self._has_probabilities():
            return self.classes_[self._mean_probabilities(rows).argmax(axis=1)]
        first, second, third = (model.predict(rows) for model in self.estimators_)
        return np.where(second == third, second, first)

    @available_if(_PseudoLabelClassifier._has_probabilities)
    @refusing_leaks
    def predict_proba(self, X: Samples) -> np.ndarray:
        """Return the mean of the three classifiers' probabilities.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, with the columns in the order of `classes_`.
        """
        return self._mean_probabilities(self._vectors(X))

    def _mean_probabilities(self, rows: Any) -> np.ndarray:
        return np.mean([m.predict_proba(rows) for m in self.estimators_], axis=0)


def _class_scores(model: Any, rows: Any) -> np.ndarray:
    """Return a column of scores for each class, on a scale like log probabilities."""
    if not hasattr(model, "decision_function"):
        return np.log(model.predict_proba(rows).clip(np.finfo(np.float32).tiny))
    scores = model.decision_function(rows)
    return scores if scores.ndim == 2 else np.column_stack([-scores, scores])


def _most_confident(
    scores: np.ndarray, prior: np.ndarray, part: float
) -> dict[int, int]:
    """Assign rows to classes in the shares of `prior`, and keep the confident ones.

    The result maps a row to its class's column. It has the given `part` of each class.
    """
    scores = scores.astype(float)

    def margin(column: int) -> np.ndarray:
        return scores[:, column] - np.delete(scores, column, axis=1).max(axis=1)

    # Shift each class's scores until it wins its share of the rows.
    for _ in range(_BALANCING_STEPS):
        for column, share in enumerate(prior):
            scores[:, column] -= np.quantile(margin(column), 1 - share)
    chosen: dict[int, int] = {}
    for column, share in enumerate(prior):
        margins = margin(column)
        rows = np.argsort(-margins, kind="stable")[: round(part * share * len(scores))]
        chosen |= dict.fromkeys(rows[margins[rows] > 0].tolist(), column)
    return chosen

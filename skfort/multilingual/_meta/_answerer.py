"""Extractive question answering that adapts to a language from a few questions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, NonNegative, NonNegativeInt, PositiveInt, Table
from skfort.corpus import object_array, unflatten
from skfort.metrics import answer_f1
from skfort.multilingual._meta._base import MetaLearner
from skfort.multilingual._meta._questions import N_MATCHES, Questions, question_table
from skfort.multilingual._meta._samples import TokenSamples
from skfort.neural import inherit_parameter_docs

QuestionTable = Table | Iterable[Mapping[str, Any]] | Mapping[str, Any]
Answers = Iterable[str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]] | None]

# Scales up the few matching features, which compete with an encoder's hundreds.
_MATCH_GAIN = 4.0


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class MetaLearningAnswerer(MetaLearner):
    """Find answers in paragraphs, and adapt to a new language from a few questions.

    This is the learner of `MetaLearningTagger` with a span head: each word of the
    context is scored as the answer's start and as its end. A word is described by its
    own features, and by how closely it and its neighbours match the question. Questions
    and contexts go through `features` separately, so a paragraph is encoded once
    however often it is asked about.

    Text is split into words by ICU, which also cuts Chinese and Thai, and an answer is
    a run of whole words. This needs the ``[neural]`` and ``[text]`` extras.

    Parameters
    ----------
    features : transformer, default=None
        None means `TokenFeatures`, with which only equal words match. Use
        `EncoderFeatures` for real work.
    max_answer_words : int, default=15
        The largest number of words in an answer. Punctuation marks count as words.
    inner_learning_rate : float, default=0.25
        The learning rate of the steps that adapt, as in `MetaLearningTagger`.
    hidden_size : int, default=32
        The width of a layer over the dense features, which `adapt` does not change.
    disguise : float, default=0.0
        As in `MetaLearningTagger`. It is off, because it would hide the few features
        that compare a word with the question.

    See Also
    --------
    MetaLearningTagger : The same learner for tagging, with the same attributes.
    skfort.datasets.fetch_xquad : Questions and answers in 12 languages.
    skfort.metrics.exact_match : A stricter score than that of `score`.

    Examples
    --------
    >>> X = [
    ...     {"question": f"Who {verb}?", "context": "Ann sang, Bo ran and Cy hid."}
    ...     for verb in ("sang", "ran", "hid")
    ... ]
    >>> answerer = MetaLearningAnswerer(max_epochs=5).fit(X, ["Ann", "Bo", "Cy"])
    >>> answerer.predict([{"question": "Who ate?", "context": "Di sat and Ed ate."}])
    array(['Ed'], dtype=object)
    """

    _head = "span"

    max_answer_words: PositiveInt = 15
    inner_learning_rate: NonNegative = 0.25
    hidden_size: NonNegativeInt = 32
    disguise: BelowOne = 0.0

    def fit(self, X: QuestionTable, y: Answers) -> Self:
        """Learn initial weights that adapt quickly to a new language or domain.

        Parameters
        ----------
        X : DataFrame or list of dict
            Rows with a ``question``, a ``context``, and a ``language`` or ``domain``.
        y : list of answers
            Each is a string that occurs in the context, a dict with that ``text`` and
            its ``answer_start``, or None if it is unknown. If a question has several
            answers, the first is learnt.

        Returns
        -------
        self
            The fitted estimator.
        """
        random, table = self._begin_fit(), question_table(X)
        questions = Questions.split(table)
        matrix = self._fit_features(questions.words, None)
        samples = questions.with_answers(questions.samples(matrix), y)
        if not samples.weights.any():
            raise ValueError("y has no answer, so there is nothing to learn from.")
        return self._meta_fit(table, samples, random)

    def _dense_moments(self, samples: TokenSamples) -> np.ndarray:
        moments = super()._dense_moments(samples)
        moments[1, -N_MATCHES:] /= _MATCH_GAIN
        return moments

    def adapt(self, X: QuestionTable, y: Answers) -> Self:
        """Return a new estimator, adapted to a few questions. This one is not changed.

        Parameters
        ----------
        X : DataFrame or list of dict
            Questions and contexts in one language or domain, which X need not name.
        y : list of answers
            The answers, as in `fit`.

        Returns
        -------
        MetaLearningAnswerer
            The adapted estimator.
        """
        adapted, questions = self._copy_to_adapt(), Questions.split(question_table(X))
        matrix = adapted._extend_features(questions.words, None)
        return adapted._run_inner_loop(
            questions.with_answers(questions.samples(matrix), y)
        )

    def predict(self, X: QuestionTable) -> np.ndarray:
        """Find each question's answer in its context.

        Parameters
        ----------
        X : DataFrame or list of dict
            Rows with a ``question`` and a ``context``.

        Returns
        -------
        ndarray of shape (n_questions,)
            The answers, as strings cut from the contexts.
        """
        check_is_fitted(self)
        self._check_parameters()
        questions = Questions.split(question_table(X))
        samples = questions.samples(self._features(questions.words))
        scores = unflatten(self._token_scores(samples), samples.offsets)
        limit = self.max_answer_words
        return object_array(
            [questions.best_answer(*own, limit) for own in enumerate(scores)]
        )

    def score(
        self, X: QuestionTable, y: Answers, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the mean F1 of the predicted answers' words.

        Parameters
        ----------
        X : DataFrame or list of dict
            Rows with a ``question`` and a ``context``.
        y : list of answers
            The true answers, as in `fit`.
        sample_weight : array-like of shape (n_questions,), default=None
            The weight of each question.

        Returns
        -------
        float
            The value of `skfort.metrics.answer_f1`.
        """
        return answer_f1(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

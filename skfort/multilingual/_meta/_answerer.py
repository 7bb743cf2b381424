"""Extractive question answering that adapts to a language from a few questions."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import object_array, unflatten
from skfort.metrics import answer_f1
from skfort.multilingual._meta._base import MetaLearner
from skfort.multilingual._meta._questions import N_MATCHES, Questions, question_table
from skfort.multilingual._meta._samples import Samples

# The few features of matching would otherwise drown among an encoder's hundreds.
_MATCH_GAIN = 4.0


@dataclass(kw_only=True, repr=False, eq=False)
class MetaLearningAnswerer(MetaLearner):
    """Find answers in paragraphs, and adapt to a new language from a few questions.

    This is the learner of `MetaLearningTagger` with a span head: each word of the
    context is scored as the answer's start and as its end. A word is described by its
    own features, and by how closely it and its neighbours echo the question. Questions
    and contexts go through `features` apart, so a paragraph is encoded once however
    often it is asked about.

    Text is split into words by ICU, which also cuts Chinese and Thai, and an answer is
    a run of whole words. This needs the ``[neural]`` and ``[text]`` extras.

    Parameters
    ----------
    features : transformer, default=None
        None means `TokenFeatures`, with which only equal words match. Use
        `EncoderFeatures` for real work.
    max_answer_words : int, default=15
        Punctuation marks count as words.
    inner_learning_rate : float, default=0.25
    hidden_size : int, default=32
    disguise : float, default=0.0
        An answer is found by a few features of matching, which a disguise would hide.
    **others
        The other parameters, and the attributes, are those of `MetaLearningTagger`,
        with questions in place of sentences. `max_loss` is in nats a boundary.

    See Also
    --------
    skfort.datasets.fetch_xquad, skfort.metrics.answer_f1, skfort.metrics.exact_match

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

    max_answer_words: int = 15
    inner_learning_rate: float = 0.25
    hidden_size: int = 32
    disguise: float = 0.0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_scalar(self.max_answer_words, "max_answer_words", Integral, min_val=1)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn, from the languages or domains of X, where to start on a new one.

        Parameters
        ----------
        X : DataFrame or list of dict
            With a ``question``, a ``context``, and a ``language`` or a ``domain``.
        y : one answer a question
            A string that occurs in the context, a dict with that ``text`` and its
            ``answer_start``, or None if it is unknown. Of several, the first is learnt.
        """
        random, table = self._begin_fit(), question_table(X)
        questions = Questions.split(table)
        matrix = self._fit_features(questions.words, None)
        samples = questions.teach(questions.samples(matrix), y)
        if not samples.weights.any():
            raise ValueError("y has no answer, so there is nothing to learn from.")
        return self._meta_fit(table, samples, random)

    def _measure(self, samples: Samples) -> np.ndarray:
        moments = super()._measure(samples)
        moments[1, -N_MATCHES:] /= _MATCH_GAIN
        return moments

    def adapt(self, X: Any, y: Any) -> Self:
        """Return a new estimator, adapted to a few questions. This one is not changed.

        X and y are as in `fit`, but of one language or domain, which X need not name.
        """
        adapted, questions = self._copy_to_adapt(), Questions.split(question_table(X))
        matrix = adapted._extend_features(questions.words, None)
        return adapted._descend(questions.teach(questions.samples(matrix), y))

    def predict(self, X: Any) -> np.ndarray:
        """Return each question's answer, as a string cut from its context."""
        check_is_fitted(self)
        self._check_parameters()
        questions = Questions.split(question_table(X))
        samples = questions.samples(self._features(questions.words))
        scores = unflatten(self._token_scores(samples), samples.offsets)
        limit = self.max_answer_words
        return object_array([questions.quote(*own, limit) for own in enumerate(scores)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return `skfort.metrics.answer_f1`."""
        return answer_f1(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

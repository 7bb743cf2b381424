"""Exact match and F1, for answers that are pieces of text."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skfort._utils import as_pandas, require
from skfort.corpus import fold_case

TrueAnswers = str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]] | None

_ARTICLES = frozenset(("a", "an", "the"))
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f]")
# Thai, Lao, Burmese and Khmer have no spaces, and letters too small to count as words.
_UNSPACED_RUN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")


def exact_match(
    y_true: Iterable[TrueAnswers],
    y_pred: Iterable[str],
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of answers that have exactly the words of a true answer.

    As in SQuAD, letter case, punctuation and the words "a", "an" and "the" do not
    count. Each Chinese or Japanese character is a word. Thai, Lao, Khmer and Burmese
    are split into words with a dictionary, which needs the ``[text]`` extra.

    Parameters
    ----------
    y_true : list
        The true answers of each question. An answer is a string, or a dict
        whose ``text`` is a string or a list of them. Of a list of answers, the
        best match counts. A question with None is skipped.
    y_pred : list of str
        The predicted answer to each question.
    sample_weight : array-like of shape (n_questions,), default=None
        The weight of each question.

    Returns
    -------
    float
        The share of exact matches, from 0 to 1.

    Examples
    --------
    >>> exact_match(["The Broncos", ["two", "2"]], ["broncos.", "2 points"])
    0.5
    """
    return _mean_of_best(lambda a, b: a == b, y_true, y_pred, sample_weight)


def answer_f1(
    y_true: Iterable[TrueAnswers],
    y_pred: Iterable[str],
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean F1 between the words of an answer and those of a true one.

    Answers are split into words as in `exact_match`.

    Parameters
    ----------
    y_true : list
        The true answers of each question. An answer is a string, or a dict
        whose ``text`` is a string or a list of them. Of a list of answers, the
        best match counts. A question with None is skipped.
    y_pred : list of str
        The predicted answer to each question.
    sample_weight : array-like of shape (n_questions,), default=None
        The weight of each question.

    Returns
    -------
    float
        The mean F1, from 0 to 1.

    Examples
    --------
    >>> answer_f1(["New York City", "野马队"], ["York", "野马"])
    0.65
    """
    return _mean_of_best(_overlap, y_true, y_pred, sample_weight)


def true_answers(y: Any) -> Iterator[list[tuple[str, int | None]]]:
    """Yield each question's answers, as their text and, if it is given, their start."""
    if isinstance(y, str | Mapping) or not isinstance(y, Iterable):
        raise TypeError(
            f"The true answers must be a list with an item for each question, not a "
            f"{type(y).__name__}."
        )
    for index, item in enumerate(as_pandas(y)):
        answers = _listed(item, None)
        if not all(isinstance(text, str) for text, _ in answers):
            raise TypeError(
                f"Question {index} has the answer {item!r:.50}. An answer is a string, "
                "a dict with its 'text', a list of those, or None if it is unknown."
            )
        yield answers


def _listed(item: Any, start: Any) -> list[tuple[Any, Any]]:
    if isinstance(item, Mapping):
        return _listed(item.get("text", ...), item.get("answer_start"))
    if isinstance(item, list | tuple | np.ndarray):
        starts = start if np.ndim(start) else [start] * len(item)
        pairs = zip(item, starts, strict=True)
        return [answer for pair in pairs for answer in _listed(*pair)]
    return [] if item is None else [(item, start)]


def _mean_of_best(compare: Any, y_true: Any, y_pred: Any, sample_weight: Any) -> float:
    gold, predicted = list(true_answers(y_true)), list(as_pandas(y_pred))
    if isinstance(y_pred, str) or not all(isinstance(text, str) for text in predicted):
        raise TypeError("y_pred must hold one string for each question.")
    weights = np.ones(len(gold)) if sample_weight is None else np.array(sample_weight)
    if not len(gold) == len(predicted) == len(weights):
        raise ValueError(
            f"There are {len(gold)} true answers, {len(predicted)} predicted ones and "
            f"{len(weights)} weights. Give one of each for every question."
        )
    weights = weights * [bool(answers) for answers in gold]
    if not weights.sum() > 0 or weights.min() < 0:
        raise ValueError(
            "Weights must not be negative, and some true answer must weigh more than 0."
        )
    best = [
        max((compare(_words(text), words) for text, _ in answers), default=0)
        for answers, words in zip(gold, map(_words, predicted), strict=True)
    ]
    return float(np.average(best, weights=weights))


def _overlap(true: list[str], predicted: list[str]) -> float:
    if not true or not predicted:
        return true == predicted
    shared = Counter(true) & Counter(predicted)
    return 2 * shared.total() / (len(true) + len(predicted))


def _words(text: str) -> list[str]:
    text = "".join(
        letter
        for letter in fold_case(text)
        if letter not in string.punctuation
        and not unicodedata.category(letter).startswith(("P", "Cf"))
    )
    text = _UNSPACED_RUN.sub(_spaced, _IDEOGRAPH.sub(r" \g<0> ", text))
    return [word for word in text.split() if word not in _ARTICLES]


def _spaced(run: re.Match[str]) -> str:
    words = require("icu4py.breakers", "text").WordBreaker(run[0], "und")
    return f" {' '.join(words)} "

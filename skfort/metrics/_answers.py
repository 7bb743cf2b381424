"""Exact match and F1, for answers that are pieces of text."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from skfort._utils import as_pandas, require
from skfort.corpus import fold_case

_ARTICLES = frozenset(("a", "an", "the"))
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f]")
# Thai, Lao, Burmese and Khmer have no spaces, and letters too small to count as words.
_UNSPACED_RUN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")


def exact_match(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the share of answers that have just the words of a true answer.

    As in SQuAD, letter case, punctuation and the words "a", "an" and "the" do not
    count. Each Chinese or Japanese character is a word. Thai, Lao, Khmer and Burmese
    are cut into words by dictionary, which needs the ``[text]`` extra.

    Parameters
    ----------
    y_true : one item a question
        A string, a dict whose ``text`` is a string or a list of them, or a list of
        either, of which the best match counts. None is skipped.
    y_pred : one string a question
    sample_weight : array-like of shape (n_questions,), default=None

    Examples
    --------
    >>> exact_match(["The Broncos", ["two", "2"]], ["broncos.", "2 points"])
    0.5
    """
    return _mean_of_best(lambda a, b: a == b, y_true, y_pred, sample_weight)


def answer_f1(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the mean F1 between the words of an answer and those of a true one.

    The parameters, and what counts as a word, are those of `exact_match`.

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
            f"The true answers must be a list with one item a question, not a "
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
    gold, guesses = list(true_answers(y_true)), list(as_pandas(y_pred))
    if isinstance(y_pred, str) or not all(isinstance(text, str) for text in guesses):
        raise TypeError("y_pred must hold one string a question.")
    weights = np.ones(len(gold)) if sample_weight is None else np.array(sample_weight)
    if not len(gold) == len(guesses) == len(weights):
        raise ValueError(
            f"There are {len(gold)} true answers, {len(guesses)} predicted ones and "
            f"{len(weights)} weights. Give one of each a question."
        )
    weights = weights * [bool(answers) for answers in gold]
    if not weights.sum() > 0 or weights.min() < 0:
        raise ValueError("Some true answer must weigh more than 0, and none less.")
    best = [
        max((compare(_words(text), words) for text, _ in answers), default=0)
        for answers, words in zip(gold, map(_words, guesses), strict=True)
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

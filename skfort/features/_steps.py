"""Passing side data through the same pipeline steps that X has been through.

A pipeline transforms X, but not a fit parameter. So features and respelt sentences
record the fitted transformers that made them.
"""

import pickle
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import TokenMatrix, as_sentences


class Steps(NamedTuple):
    """The fitted transformers that respelt a corpus, and then made its features."""

    text: tuple[Any, ...] = ()
    features: tuple[Any, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            pickle.dumps(tuple(self))
        except (pickle.PicklingError, AttributeError, TypeError):
            return Steps, ()  # Features must pickle even if a step holds a lambda.
        return Steps, tuple(self)


_NO_STEPS = Steps()


class _RespeltSentences(np.ndarray):
    """An object array of sentences that remembers what respelt them."""

    steps: Steps

    def __array_finalize__(self, original: Any) -> None:
        self.steps = _steps_of(original)

    def __reduce__(self) -> tuple[Any, ...]:
        return _respelt, (np.asarray(self), self.steps)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _respelt(sentences: np.ndarray, steps: Steps) -> np.ndarray:
    marked = sentences.view(_RespeltSentences)
    marked.steps = steps
    return marked


def _steps_of(X: Any) -> Steps:
    steps = getattr(X, "steps", None)
    return steps if isinstance(steps, Steps) else _NO_STEPS


def record_respelling(sentences: np.ndarray, X: Any, transformer: Any) -> np.ndarray:
    """Record on `sentences` that `transformer` made them from X."""
    return _respelt(sentences, Steps((*_steps_of(X).text, transformer)))


def records_step(method: Callable[..., Any]) -> Callable[..., Any]:
    """Make a method record its transformer on the features that it returns."""

    @wraps(method)
    def recording(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        result = method(self, X, *args, **kwargs)
        if isinstance(result, TokenMatrix) and result is not X:
            text, features = _steps_of(X)
            result.steps = Steps(text, (*features, self))
        return result

    return recording


def respelt_like(X: Any, sentences: Any) -> Any:
    """Return `sentences`, respelt by the steps that respelt X, if there were any."""
    if not isinstance(sentences, TokenMatrix):
        for step in _steps_of(X).text:
            sentences = as_sentences(step.transform(sentences))
    return sentences


def feature_steps(X: Any) -> tuple[Any, ...]:
    """Return the fitted transformers that made the features of X, if it has any."""
    return _steps_of(X).features


def featurized_like(X: Any, sentences: Any) -> Any:
    """Pass `sentences` through the feature steps of X, but not its respelling."""
    if not isinstance(sentences, TokenMatrix):
        for step in feature_steps(X):
            sentences = step.transform(sentences)
    return sentences

"""A tagger under test, with its corpus, and the helpers that the checks share."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from threading import Barrier
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from skfort._utils import address_fit_params, last_step
from skfort.corpus import Sentence, check_rows, check_sentences


class TaggerCase:
    """A tagger, the corpus and side data to fit it on, and one fit to compare with."""

    def __init__(self, tagger: Any, X: Any, y: Any, params: Mapping[str, Any]) -> None:
        self.tagger = tagger
        self._corpus = check_sentences(X), check_rows(y, "y", "tags")
        self.params = params

    # Copies, so that a tagger which changes its input fails only the check for that.
    @property
    def X(self) -> list[Any]:
        """A fresh copy of the sentences."""
        return deepcopy(self._corpus[0])

    @property
    def y(self) -> list[Any]:
        """A fresh copy of their tags."""
        return [deepcopy(tags) for tags in self._corpus[1]]  # No row is shared.

    @property
    def supervised(self) -> bool:
        """Whether the tagger says that it needs tags."""
        return bool(get_tags(last_step(self.tagger)[1]).target_tags.required)

    @property
    def takes_weights(self) -> bool:
        """Whether the tagger's ``fit`` takes ``sample_weight``."""
        return bool(address_fit_params(self.tagger, {"sample_weight": None}))

    @cached_property
    def fitted(self) -> Any:
        """A copy of the tagger, fitted on the whole corpus."""
        return self.fit(self.X, self.y)

    @cached_property
    def predicted(self) -> list[list[Any]]:
        """The tags that `fitted` gives the corpus."""
        return predict(self.fitted, self.X)

    def fit_params(self, estimator: Any, **extra: Any) -> dict[str, Any]:
        """Return the side data and `extra`, as `estimator` takes them."""
        return address_fit_params(estimator, {**self.params, **extra})

    def fit(self, X: Any, y: Any, **extra: Any) -> Any:
        """Return a copy of the tagger, fitted on `X` and `y`."""
        tagger = clone(self.tagger)
        tagger.fit(X, y, **self.fit_params(tagger, **extra))
        return tagger


def shorten(sentence: list[Any], length: int) -> list[Any]:
    """Return the first tokens of a sentence, with its facts."""
    if not isinstance(sentence, Sentence):
        return sentence[:length]
    extras = {name: values[:length] for name, values in sentence.extras.items()}
    return sentence.replace(tokens=sentence[:length], extras=extras)


def predict(tagger: Any, X: Any) -> list[list[Any]]:
    """Return a tagger's predictions, after checking their form."""
    predicted = tagger.predict(X)
    lengths = [len(sentence) for sentence in check_sentences(X)]
    expect(
        isinstance(predicted, np.ndarray)
        and predicted.dtype == object
        and predicted.shape == (len(lengths),)
        and all(isinstance(tags, list) for tags in predicted),
        "predict must return a 1-D object array with one list per sentence",
    )
    expect(
        [len(tags) for tags in predicted] == lengths,
        "predict must return one tag per token",
    )
    return list(predicted)


def in_threads(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Call `function` on all items at once, in threads that switch very often."""

    def call(item: Any) -> Any:
        start.wait()
        return function(item)

    start, interval = Barrier(len(items)), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(items)) as pool:
            return list(pool.map(call, items))
    finally:
        sys.setswitchinterval(interval)


def expect(condition: Any, rule: str) -> None:
    """Fail with `rule` unless `condition` holds, even under ``python -O``."""
    if not condition:
        raise AssertionError(rule)


@contextmanager
def refused(what: str) -> Iterator[None]:
    """Fail unless the block raises a TypeError or a ValueError."""
    try:
        yield
    except (TypeError, ValueError):
        return
    raise AssertionError(f"{what} must raise a TypeError or a ValueError")

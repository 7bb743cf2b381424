"""Simulated typists."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skfort.datasets._sample import load_sample
from skfort.io import KeystrokeLog, WordLog, read_keystrokes

# Each typist's usual milliseconds between keys.
_TYPISTS = {"fast": 60, "brisk": 90, "steady": 130, "slow": 200}
_TYPO_RATE = 0.03


def load_keystrokes() -> list[KeystrokeLog | WordLog]:
    """Load four simulated logs, without a network. Nobody typed them.

    Four simulated typists each type 50 sentences of `load_sample`, and fix a typo
    now and then. They are made to pause longer where a chunk begins, so use the logs
    to try things out, and never as evidence that pauses help.

    Returns
    -------
    list of KeystrokeLog
        A log for each typist.

    Examples
    --------
    >>> [log.typist for log in load_keystrokes()]
    ['fast', 'brisk', 'steady', 'slow']
    """
    # NumPy keeps the stream of this generator the same from version to version.
    random = np.random.RandomState(0)
    X, y = load_sample("chunk")
    rows = []
    for number, (typist, pace) in enumerate(_TYPISTS.items()):
        time = 0
        share = slice(number, None, len(_TYPISTS))
        for words, tags in zip(X[share], y[share], strict=True):
            for key, delay in _type(words, tags, random):
                press = time + round(pace * delay * random.lognormal(0, 0.5))
                time = press + random.randint(50, 110)
                rows.append((typist, key, press, time))
    return read_keystrokes(
        pd.DataFrame(rows, columns=["typist", "key", "press", "release"])
    )


def _type(
    words: list[str], tags: list[str], random: np.random.RandomState
) -> Iterator[tuple[str, float]]:
    """Yield the keys of a sentence, each with the delay before it."""
    for index, (word, tag) in enumerate(zip(words, tags, strict=True)):
        if index and word not in ".,!?;:":
            yield "space", 1
        delay = 10 if index == 0 else 1.5 if tag.startswith("I-") else 4
        for character in word:
            if character.isalpha() and random.random_sample() < _TYPO_RATE:
                yield from [("x", delay), ("backspace", 3)]
                delay = 1
            yield character, delay
            delay = 1
    yield "enter", 2

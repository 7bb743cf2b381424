"""Questions and their paragraphs: words, how the two match, and answers as spans."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d
from scipy.special import softmax

from skfort._utils import as_pandas, factorize, require
from skfort.corpus import TokenMatrix, fold_case, select_rows
from skfort.metrics import true_answers
from skfort.multilingual._meta._samples import TokenSamples

_NEIGHBOURS = (-2, -1, 0, 1, 2)
_SIDES = (4, 10, 25)  # Words to the left, and to the right, that are averaged.
_WINDOWS = (9, 21, 41)
_SHARPNESS = 10.0  # The inverse temperature of a softmax over cosines.
N_MATCHES = 5 * len(_NEIGHBOURS) + 3 * 2 * len(_SIDES) + len(_WINDOWS)


def question_table(X: Any) -> pd.DataFrame:
    """Return X as a DataFrame with text in its ``question`` and ``context``."""
    X, names = as_pandas(X), ["question", "context"]
    if isinstance(X, dict) and all(map(pd.api.types.is_scalar, X.values())):
        X = [X]  # A single question, and not columns.
    is_empty = isinstance(X, list) and not X
    table = pd.DataFrame(X if isinstance(X, pd.DataFrame | dict) else list(X))
    table = table.rename(columns=lambda name: str(name).lower())
    if not is_empty and not set(names) <= set(table):
        raise ValueError(
            "X must be a DataFrame or a list of dicts, with a 'question' and a "
            f"'context' in each row, but has the columns {list(table)[:10]}."
        )
    table = table.reindex(columns=[*names, "language", "domain"])
    for name in names:
        for index, text in enumerate(table[name]):
            if not isinstance(text, str):
                raise TypeError(f"Row {index} has the {name} {text!r:.50}, not text.")
    return table


@dataclass
class Questions:
    """Questions on paragraphs. A text that several share is split and read once.

    Attributes
    ----------
    texts : list of str
        The distinct questions and paragraphs.
    words : list of lists of str
        The words of each text.
    starts : list of ndarray
        Where each word starts in its text.
    question_ids, context_ids : ndarray of shape (n_questions,)
        The index of each question's own text, and that of its paragraph.
    """

    texts: list[str]
    words: list[list[str]]
    starts: list[np.ndarray]
    question_ids: np.ndarray
    context_ids: np.ndarray

    @classmethod
    def split(cls, table: pd.DataFrame) -> Self:
        """Find the words of a `question_table`, also in scripts that have no spaces."""
        codes, texts = factorize([*table["question"], *table["context"]])
        breaker, words, starts = require("icu4py.breakers", "text").WordBreaker, [], []
        for text in texts:
            pieces = list(breaker(text, "und"))
            places = accumulate(map(len, pieces), initial=0)
            kept = [p for p in zip(pieces, places, strict=False) if p[0].strip()]
            words.append([word for word, _ in kept])
            starts.append(np.array([start for _, start in kept], np.int64))
        return cls(texts, words, starts, codes[: len(table)], codes[len(table) :])

    def samples(self, matrix: TokenMatrix) -> TokenSamples:
        """Return each question's paragraph, given the features of `words`."""
        rows, offsets = select_rows(matrix.offsets, self.context_ids)
        extra = np.zeros((len(rows), N_MATCHES), np.float32)
        for index, pair in enumerate(
            zip(self.context_ids, self.question_ids, strict=True)
        ):
            context_words, question_words = (self.words[text] for text in pair)
            vectors = [matrix.dense[slice(*matrix.offsets[t : t + 2])] for t in pair]
            if context_words and question_words:
                extra[slice(*offsets[index : index + 2])] = _matches(
                    context_words, question_words, *vectors
                )
        return TokenSamples.unlabelled(matrix, offsets, rows, extra)

    def with_answers(self, samples: TokenSamples, y: Any) -> TokenSamples:
        """Mark the first and the last word of each question's first answer."""
        answers = list(true_answers(y))
        if len(answers) != len(self.context_ids):
            raise ValueError(
                f"X has {len(self.context_ids)} questions, but y has "
                f"{len(answers)} answers."
            )
        targets = np.zeros((len(samples.rows), 2), bool)
        for index, own in enumerate(answers):
            if own:
                targets[samples.offsets[index] + self._ends(index, *own[0]), [0, 1]] = 1
        is_known = np.array([bool(own) for own in answers], float)
        weights = is_known.repeat(np.diff(samples.offsets))
        return replace(samples, targets=targets, weights=weights)

    def _ends(self, index: int, answer: str, start: int | None) -> np.ndarray:
        text, starts = (
            self.texts[self.context_ids[index]],
            self.starts[self.context_ids[index]],
        )
        word = answer.strip()
        if start is None:
            # Prefer the whole word "art" to a part of "start" or "artist".
            stops = set(
                starts + [len(own) for own in self.words[self.context_ids[index]]]
            )
            fitting = (at for at in starts.tolist() if at + len(word) in stops)
            whole = (at for at in fitting if text.startswith(word, at))
            found = next(whole, text.find(word))
        else:
            found = start + answer.find(word) if text.startswith(answer, start) else -1
        if found < 0 or not word:
            where = "" if start is None else f" at character {start}"
            raise ValueError(
                f"The answer to question {index}, {answer!r:.50}, is not in its "
                f"context{where}. Copy it exactly, or give None if there is none."
            )
        return np.searchsorted(starts, [found, found + len(word) - 1], "right") - 1

    def best_answer(self, index: int, scores: np.ndarray, max_words: int) -> str:
        """Return the span of a question's paragraph with the best start and end."""
        if not len(scores):
            return ""
        text, width = self.context_ids[index], min(max_words, len(scores))
        ends = np.pad(scores[:, 1], (0, width - 1), constant_values=-np.inf)
        totals = scores[:, :1] + np.lib.stride_tricks.sliding_window_view(ends, width)
        first, more = divmod(int(totals.argmax()), width)
        stop = self.starts[text][first + more] + len(self.words[text][first + more])
        return self.texts[text][self.starts[text][first] : stop]


def _matches(
    context_words: list[str],
    question_words: list[str],
    paragraph: np.ndarray,
    question: np.ndarray,
) -> np.ndarray:
    """Describe how each word of a paragraph, and those around it, match the question.

    An answer tends to lie among the question's words, and not to be one of them.
    """
    codes, _ = factorize(
        [fold_case(word) for word in (*context_words, *question_words)]
    )
    same = (codes[: len(context_words), None] == codes[len(context_words) :]).astype(
        np.float32
    )
    cosines = _cosines(paragraph, question) if paragraph.size else same
    best = cosines.max(axis=0)
    matches = np.column_stack(
        [
            (same / same.sum(axis=0).clip(1)).max(axis=1),
            cosines.max(axis=1),
            softmax(_SHARPNESS * cosines, axis=0) @ best,
        ]
    )
    # What the paragraph does not match is mostly "who" or "how many".
    kinds = [cosines @ softmax(-_SHARPNESS * best), cosines.mean(axis=1)]
    own, places = np.column_stack([matches, *kinds]), np.arange(len(context_words))
    padded = np.pad(own, [(max(_NEIGHBOURS),) * 2, (0, 0)])
    parts = [padded[places + max(_NEIGHBOURS) + shift] for shift in _NEIGHBOURS]
    sums = np.vstack([np.zeros(3), matches.cumsum(axis=0)])
    for side in _SIDES:
        parts.append(sums[places] - sums[(places - side).clip(0)])
        parts.append(
            sums[(places + 1 + side).clip(max=len(context_words))] - sums[places + 1]
        )
    for window in _WINDOWS:  # How much of the question is matched nearby.
        parts.append((maximum_filter1d(cosines, window, 0) - best).mean(axis=1))
    return np.column_stack(parts)


def _cosines(paragraph: np.ndarray, question: np.ndarray) -> np.ndarray:
    """Compare words, after taking out what they all share, such as their language."""
    both = np.vstack([paragraph, question])
    both -= both.mean(axis=0)
    both /= np.sqrt(np.einsum("ij,ij->j", both, both)).clip(1e-6)
    lengths = np.sqrt(np.einsum("ij,ij->i", both, both)).clip(1e-6)
    size = len(paragraph)
    return both[:size] @ both[size:].T / np.outer(lengths[:size], lengths[size:])

"""Letting a pretrained encoder name the missed spans, which it does better than a CRF.

Trained on the scout's tags, an encoder would copy the scout's errors. So it first
learns types and boundaries from the marks alone, with every suspect token unknown.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from skfort.corpus import count_by_sentence, split_tags
from skfort.weak._incomplete._marks import MarkedSpans
from skfort.weak._incomplete._repair import Repair

_FIRST_TOKENS = 30_000  # The most that the first fit reads.
_FINAL_TOKENS = 60_000  # Sentences with no mark fill the final fit up to this size.
# The letters that may start a span, and continue one, in schemes where some do both.
_LETTERS = {"IOB1": ("BI", "I"), "IOE2": ("IE", "IE"), "IO": ("I", "I")}


def ask_encoder(
    repair: Repair,
    sentences: list[list[str]],
    fit: Callable[[np.ndarray, np.ndarray], Any],
    random: np.random.RandomState,
) -> tuple[Repair, np.ndarray]:
    """Return a better repair, and the sentences that are worth a final fit.

    ``fit(tags, rows)`` returns an encoder that has learnt the tags of some sentences.
    """
    marks = repair.marks
    # The user's partial tags count as marks, so that no fit loses them.
    given = marks.inside | (~marks.tagged & marks.labels.tagged)
    has_mark = count_by_sentence(given, marks.offsets) > 0
    order = random.permutation(len(has_mark))
    order = order[np.argsort(~has_mark[order], kind="stable")]
    n_before = np.append(0, np.cumsum(np.diff(marks.offsets)[order])[:-1])
    first = np.sort(order[has_mark[order] & (n_before < _FIRST_TOKENS)])
    final = np.sort(order[has_mark[order] | (n_before < _FINAL_TOKENS)])
    encoder = fit(repair.marks_and_sure_outside(), first)
    probabilities = np.vstack(encoder.predict_proba([sentences[row] for row in final]))
    shares = _in_scout_tags(encoder.classes_, marks)
    return repair.advised(final, probabilities @ shares), final


def _in_scout_tags(classes: np.ndarray, marks: MarkedSpans) -> np.ndarray:
    """Return, for each of the user's tags, which of the scout's it may stand for."""
    places = _LETTERS.get(marks.scheme, ("BSU", "IMEL"))
    meanings = [*product(places, marks.type_names)]
    in_spans = np.array([
        [letter in letters and kind == name for letters, name in meanings]
        for letter, kind in split_tags(classes, marks.scheme)
    ])  # fmt: skip
    return np.column_stack([in_spans, ~in_spans.any(axis=1)])

"""Gold and predicted tags, reduced to the units that are counted: tokens or spans.

Every score here is a ratio of three counts: units that are correct, units in the
gold tags, and units predicted. Accuracy is the F1 of tokens, of which gold and
prediction have equally many.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import (
    Labels,
    Spans,
    are_span_tags,
    check_option,
    check_weights,
    detect_scheme,
    find_spans,
    marks_spans,
    split_tag,
)

METRICS = ("auto", "accuracy", "f1")
MODES = ("conlleval", "strict")


class Units(NamedTuple):
    """Tokens or spans: where each starts, its label's index, and its weight."""

    starts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def take(self, chosen: np.ndarray) -> "Units":
        """Return the chosen units."""
        return Units(*(column[chosen] for column in self))


class Tally(NamedTuple):
    """The correct, gold and predicted units of a corpus."""

    units: tuple[Units, Units, Units]
    label_names: list[Any]
    offsets: np.ndarray

    def total(self) -> np.ndarray:
        """Return the three counts."""
        return np.array([units.weights.sum() for units in self.units])

    def by_label(self) -> np.ndarray:
        """Return the three counts of each label, with shape (n_labels, 3)."""
        size = len(self.label_names)
        return np.column_stack(
            [np.bincount(units.labels, units.weights, size) for units in self.units]
        )

    def by_sentence(self) -> np.ndarray:
        """Return the three counts of each sentence, with shape (n_sentences, 3)."""
        size = len(self.offsets) - 1
        owner = np.repeat(np.arange(size), np.diff(self.offsets))
        return np.column_stack(
            [np.bincount(owner[u.starts], u.weights, size) for u in self.units]
        )


def _share(correct: Any, total: Any, other_total: Any) -> np.ndarray:
    """Return ``correct / total``.

    Out of nothing it is 1 if the other side has nothing either, and otherwise 0.
    """
    return np.where(total == 0, other_total == 0, correct / np.where(total, total, 1))


def f1_of(counts: np.ndarray) -> np.ndarray:
    """Return the F1 of the three counts on the last axis."""
    return _share(2 * counts[..., 0], counts[..., 1] + counts[..., 2], 0)


def precision_recall_f1(counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the three scores of the three counts on the last axis."""
    correct, gold, predicted = np.moveaxis(counts, -1, 0)
    precision = _share(correct, predicted, gold)
    return precision, _share(correct, gold, predicted), f1_of(counts)


def read_pair(y_true: Any, y_pred: Any) -> tuple[Labels, Labels]:
    """Check and encode gold tags and the predictions for them."""
    gold = Labels.from_tags(y_true, name="y_true")
    return gold, Labels.from_tags(y_pred, gold.offsets, "y_pred", to="y_true")


def choose_metric(metric: str, gold: Labels, *predictions: Labels) -> str:
    """Resolve "auto" to "f1" for span tags and to "accuracy" for others."""
    check_option(metric, "metric", METRICS)
    if metric != "auto":
        return metric
    # Gold tags that are all O do not show what they are, but predictions may.
    tags = [tag for labels in (gold, *predictions) for tag in labels.classes]
    return "f1" if marks_spans(gold) or are_span_tags(tags) else "accuracy"


def tally(
    gold: Labels,
    predicted: Labels,
    sample_weight: Any,
    metric: str = "auto",
    mode: str = "conlleval",
    scheme: str | None = None,
) -> Tally:
    """Tally spans or tokens, as `metric` asks."""
    reads_spans = mode != "conlleval" or scheme is not None
    if choose_metric(metric, gold, predicted) == "f1" or (
        reads_spans and metric == "auto"
    ):
        return tally_spans(gold, predicted, sample_weight, mode, scheme)
    if reads_spans:
        raise ValueError("mode and scheme apply to spans, not to metric='accuracy'.")
    return tally_tokens(gold, predicted, sample_weight)


def tally_tokens(gold: Labels, predicted: Labels, sample_weight: Any) -> Tally:
    """Tally the tokens that have one gold tag."""
    weights = _scored_weights(gold, sample_weight)
    fold_case = any(are_span_tags(y.classes) for y in (gold, predicted))
    names, (gold_ids, predicted_ids) = _number(
        [gold.values, predicted.values], fold_case
    )
    scored = np.flatnonzero(gold.known)
    expected = Units(scored, gold_ids[gold.codes[scored]], weights[scored])
    found = expected._replace(labels=predicted_ids[predicted.codes[scored]])
    correct = expected.take(expected.labels == found.labels)
    return Tally((correct, expected, found), names, gold.offsets)


def tally_spans(
    gold: Labels,
    predicted: Labels,
    sample_weight: Any,
    mode: str = "conlleval",
    scheme: str | None = None,
) -> Tally:
    """Tally the spans whose extent the gold tags settle."""
    strict_scheme = _strict_scheme(gold, mode, scheme)
    both = [find_spans(y, strict_scheme=strict_scheme) for y in (gold, predicted)]
    weights = _scored_weights(gold, sample_weight)
    if not gold.known.all():
        had_spans = len(both[0].starts)
        both = [_settled(spans, gold) for spans in both]
        if had_spans and not len(both[0].starts):
            raise ValueError(
                "There is nothing to score: every span of y_true touches an unknown "
                "tag, so its extent is unknown. Score by token accuracy."
            )
    names, ids = _number([spans.type_names for spans in both], fold_case=True)
    uneven = None if sample_weight is None else weights
    expected, found = (
        Units(spans.starts, numbers[spans.types], _mean_weights(spans, uneven))
        for spans, numbers in zip(both, ids, strict=True)
    )
    # Spans do not overlap, so a start leads to one stop and one label.
    gold_at = np.full(len(weights), -1)
    gold_at[expected.starts] = both[0].stops * len(names) + expected.labels
    matches = gold_at[found.starts] == both[1].stops * len(names) + found.labels
    return Tally((found.take(matches), expected, found), names, gold.offsets)


def _strict_scheme(gold: Labels, mode: str, scheme: str | None) -> str | None:
    check_option(mode, "mode", MODES)
    if mode == "strict":
        return scheme or detect_scheme(gold) or "IOB2"
    if scheme is not None:
        raise ValueError(
            "mode='conlleval' reads every scheme alike. Leave out scheme, or pass "
            f"mode='strict' to count only spans that are valid {scheme}."
        )
    return None


def _scored_weights(gold: Labels, sample_weight: Any) -> np.ndarray:
    weights = check_weights(sample_weight, gold.offsets)
    if not weights.any(where=gold.known):
        raise ValueError(
            "There is nothing to score: y_true has no token with a single known tag "
            "and a weight above zero."
        )
    return weights


def _number(
    groups: Iterable[list[Any]], fold_case: bool
) -> tuple[list[Any], list[np.ndarray]]:
    """Number the labels of all groups alike, keeping each one's first spelling."""
    numbers: dict[Any, int] = {}
    spellings: dict[int, Any] = {}
    ids = []
    for group in groups:
        ids.append(np.empty(len(group), np.intp))
        for position, label in enumerate(group):
            key = label.casefold() if fold_case and isinstance(label, str) else label
            ids[-1][position] = number = numbers.setdefault(key, len(numbers))
            spellings.setdefault(number, label)
    return list(spellings.values()), ids


def _settled(spans: Spans, gold: Labels) -> Spans:
    """Drop the spans that hold a partial gold tag, or that one might lengthen."""
    letters = [(split_tag(value) or "?")[0] for value in gold.values]
    may_follow, may_go_on = (
        np.array([letter in open_letters for letter in letters])[gold.codes]
        for open_letters in ("IMEL", "BIM")
    )
    partial = ~gold.known
    # One entry for each gap between tokens, the outer ones too.
    unsure = np.zeros(len(partial) + 1, bool)
    unsure[1:-1] = (partial[:-1] & may_follow[1:]) | (may_go_on[:-1] & partial[1:])
    unsure[gold.offsets] = False
    n_partial = np.concatenate([[0], np.cumsum(partial)])
    starts, stops, types, names = spans
    kept = (n_partial[starts] == n_partial[stops]) & ~unsure[starts] & ~unsure[stops]
    return Spans(starts[kept], stops[kept], types[kept], names)


def _mean_weights(spans: Spans, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return np.ones(len(spans.starts))
    bounds = np.column_stack([spans.starts, spans.stops]).ravel()
    sums = np.add.reduceat(np.append(weights, 0.0), bounds)[::2]
    return sums / (spans.stops - spans.starts)

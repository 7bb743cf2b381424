"""Gold and predicted tags, reduced to the units that are counted: tokens or spans.

Every score here is a ratio of three counts: units that are correct, units in the
gold tags, and units predicted. Accuracy is the F1 of tokens, of which gold and
prediction have equally many.
"""

import warnings
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from skfort.corpus import (
    Labels,
    Spans,
    are_tag_ids,
    check_outside,
    check_scheme,
    check_weights,
    detect_scheme,
    find_spans,
    marks_spans,
    name_tags,
    own_tag_names,
    span_style,
)

Metric = Literal["auto", "accuracy", "f1"]
Mode = Literal["conlleval", "strict"]

_HOW_TO_NAME = (
    "Give the ids their names first: y = skfort.corpus.name_tags(y, names). A column "
    "of a Hugging Face Dataset has its own names, but loses them when it is split, so "
    "call name_tags(column) before cross-validation."
)


class Units(NamedTuple):
    """Tokens or spans: where each starts, its label's index, and its weight."""

    starts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def take(self, chosen: np.ndarray) -> "Units":
        """Return the chosen units."""
        return Units(self.starts[chosen], self.labels[chosen], self.weights[chosen])


class Tally(NamedTuple):
    """The correct, gold and predicted units of a corpus."""

    units: tuple[Units, Units, Units]
    label_names: list[Any]
    offsets: np.ndarray

    def total(self) -> np.ndarray:
        """Return the three counts."""
        return np.array([np.add.reduce(units.weights) for units in self.units])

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


def _ratio(correct: Any, total: Any, other_total: Any) -> Any:
    """Return ``correct / total``.

    Where `total` is 0, the result is 1 if `other_total` is 0 too, and otherwise 0.
    """
    is_empty = total == 0  # Then nothing is correct.
    return (correct + (is_empty & (other_total == 0))) / (total + is_empty)


def f1_of(counts: np.ndarray) -> Any:
    """Return the F1 of the three counts on the last axis."""
    correct, gold, predicted = counts.T
    return _ratio(2 * correct, gold + predicted, 0).T


def precision_recall_f1(counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the three scores of three counts, or of each row of three."""
    correct, gold, predicted = counts.T
    precision = _ratio(correct, predicted, gold)
    return precision, _ratio(correct, gold, predicted), f1_of(counts)


def read_pair(y_true: Any, y_pred: Any) -> tuple[Labels, Labels]:
    """Check and encode gold tags and the predictions for them."""
    gold = Labels.from_tags(y_true, name="y_true")
    return gold, read_predictions(y_pred, gold, own_tag_names(y_true))


def read_predictions(
    y: Any, gold: Labels, id_names: list[str] | None, name: str = "y_pred"
) -> Labels:
    """Check and encode predictions, spelt as the gold tags are."""
    labels = Labels.from_tags(y, gold.offsets, name, to="y_true", like=gold.tags)
    if id_names and are_tag_ids(labels.tags) and not are_tag_ids(id_names):
        return read_predictions(name_tags(labels.to_tags(), id_names), gold, None, name)
    if {*gold.tags}.isdisjoint(labels.tags):
        for ids, names in ((gold.tags, labels.tags), (labels.tags, gold.tags)):
            # One number alone may be a plain tag, or a 0 that stands for O.
            if len(ids) > 1 and are_tag_ids(ids) and names and not are_tag_ids(names):
                raise ValueError(
                    f"y_true has tags such as {gold.tags[0]!r}, but {name} such as "
                    f"{labels.tags[0]!r}. {_HOW_TO_NAME}"
                )
    return labels


def choose_metric(metric: Metric, gold: Labels, *predictions: Labels) -> Metric:
    """Resolve "auto" to "f1" for span tags and to "accuracy" for others."""
    if metric != "auto":
        return metric
    if marks_spans(gold):
        return "f1"
    # Gold tags that are all O do not show what they are, but predictions may.
    if may_be_spans(gold) and any(map(_shows_spans, predictions)):
        return "f1"
    if are_tag_ids(gold.tags) and np.diff(gold.offsets).max() > 1:
        warnings.warn(
            "The tags are integer ids, so this score counts tokens: it is accuracy, "
            f"not span F1. {_HOW_TO_NAME} If the ids mark no spans, score with "
            "token_accuracy.",
            stacklevel=5,
        )
    return "accuracy"


def may_be_spans(gold: Labels) -> bool:
    """Tell whether all tags could be span tags, but are too few to show it."""
    return not (gold.notation.has_spans or gold.notation.strays)


def _shows_spans(predicted: Labels) -> bool:
    try:
        return marks_spans(predicted)
    except ValueError:  # A stray tag among predictions is merely a wrong one.
        return False


def are_types(gold: Labels) -> bool:
    if gold.notation.has_spans and gold.notation.is_typed:
        return False
    return gold.is_mostly_outside and span_style(gold) == "types"


def have_plain_types(
    gold: Labels, predicted: Labels, scheme: str | None
) -> tuple[bool, bool]:
    """Tell whether the gold tags, and the predicted, are types without letters."""
    is_asked = scheme is not None and check_scheme(scheme) == "IO"
    if not is_asked and not are_types(gold):
        return False, False
    if not is_asked and may_be_spans(gold) and predicted.notation.has_spans:
        return False, False  # Bare letters, of which the gold tags lack some.
    first, second = (
        {tag for tag in y.tags if y.notation.parts.get(tag, ("", ""))[1]}
        if y.notation.has_spans
        else set()
        for y in (gold, predicted)
    )
    # A type that the other side has too only looks as if it had a letter.
    if first and second:
        return False, False
    return (
        not first or not first.isdisjoint(predicted.tags),
        not second or not second.isdisjoint(gold.tags),
    )


def tally(
    gold: Labels,
    predicted: Labels,
    sample_weight: Any,
    metric: Metric = "auto",
    mode: Mode = "conlleval",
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
    known = gold.known
    weights = _scored_weights(gold, known, sample_weight)
    fold_case = any(y.notation.has_spans for y in (gold, predicted))
    names, (gold_ids, predicted_ids) = number_labels(
        [gold.values, predicted.values], fold_case
    )
    scored = np.flatnonzero(known)
    expected = Units(scored, gold_ids[gold.codes[scored]], weights[scored])
    found = expected._replace(labels=predicted_ids[predicted.codes[scored]])
    correct = expected.take(expected.labels == found.labels)
    return Tally((correct, expected, found), names, gold.offsets)


def tally_spans(
    gold: Labels,
    predicted: Labels,
    sample_weight: Any,
    mode: Mode = "conlleval",
    scheme: str | None = None,
) -> Tally:
    """Tally the spans, except where partial gold tags leave their extent unknown."""
    strict_scheme = scheme_of_mode(gold, mode, scheme)
    plain_types = have_plain_types(gold, predicted, scheme)
    true, proposed = (
        find_spans(labels, strict_scheme=strict_scheme, plain_types=is_plain)
        for labels, is_plain in zip((gold, predicted), plain_types, strict=True)
    )
    known = gold.known
    weights = _scored_weights(gold, known, sample_weight)
    if np.count_nonzero(known) < len(known):
        if 2 * np.count_nonzero(gold.tagged) < len(known):
            check_outside(gold, "y_true")
        had_spans = len(true.starts)
        letters = span_letters(gold, plain_types[0])
        true, proposed = (
            drop_uncertain(true, gold, letters),
            drop_uncertain(proposed, gold, letters),
        )
        if had_spans and not len(true.starts):
            raise ValueError(
                "There is nothing to score: every span of y_true touches an unknown "
                "tag, so its extent is unknown. Score by token accuracy."
            )
    names, ids = number_labels([true.type_names, proposed.type_names], fold_case=True)
    is_unweighted = sample_weight is None
    expected = _span_units(true, ids[0], weights, is_unweighted)
    found = _span_units(proposed, ids[1], weights, is_unweighted)
    # Spans do not overlap, so a start leads to one stop and one label.
    gold_at = np.zeros(len(weights), np.intp)
    gold_at[true.starts] = true.stops * len(names) + expected.labels
    matches = gold_at[proposed.starts] == proposed.stops * len(names) + found.labels
    return Tally((found.take(matches), expected, found), names, gold.offsets)


def scheme_of_mode(gold: Labels, mode: str, scheme: str | None) -> str | None:
    if mode == "strict":
        return scheme or detect_scheme(gold) or "IOB2"
    if scheme is not None and check_scheme(scheme) != "IO":
        raise ValueError(
            "mode='conlleval' reads every scheme alike. Leave out scheme, or pass "
            f"mode='strict' to count only spans that are valid {scheme}."
        )
    return None


def _scored_weights(gold: Labels, known: np.ndarray, sample_weight: Any) -> np.ndarray:
    weights = check_weights(sample_weight, gold.offsets)
    if not np.count_nonzero(known if sample_weight is None else weights[known]):
        raise ValueError(
            "There is nothing to score: y_true has no token with a single known tag "
            "and a weight above zero."
        )
    return weights


def number_labels(
    groups: Iterable[list[Any]], fold_case: bool
) -> tuple[list[Any], list[np.ndarray]]:
    """Number the labels of all groups alike, keeping each one's first spelling."""
    numbers: dict[Any, int] = {}
    spellings: dict[int, Any] = {}
    ids = []
    for group in groups:
        own = []
        for label in group:
            key = label.casefold() if fold_case and isinstance(label, str) else label
            own.append(number := numbers.setdefault(key, len(numbers)))
            spellings.setdefault(number, label)
        ids.append(np.array(own, np.intp))
    return list(spellings.values()), ids


def span_letters(gold: Labels, are_plain_types: bool) -> list[str]:
    """Return the letter, such as B or I, that each of the tags has or stands for."""
    is_plain = are_plain_types or gold.notation.strays
    notation = gold.plain_types if is_plain else gold.notation
    return [notation.parts.get(value, "?")[0] for value in gold.values]


def drop_uncertain(spans: Spans, gold: Labels, letters: list[str]) -> Spans:
    """Drop the spans that hold a partial gold tag, or that one might lengthen."""
    may_follow, may_go_on = (
        np.array([letter in open_letters for letter in letters])[gold.codes]
        for open_letters in ("IMEL", "BIM")
    )
    partial = ~gold.known
    # One entry for each gap between tokens, the outer ones too.
    uncertain = np.zeros(len(partial) + 1, bool)
    uncertain[1:-1] = (partial[:-1] & may_follow[1:]) | (may_go_on[:-1] & partial[1:])
    uncertain[gold.offsets] = False
    n_partial = np.concatenate([[0], np.cumsum(partial)])
    starts, stops, types, names = spans
    kept = (
        (n_partial[starts] == n_partial[stops]) & ~uncertain[starts] & ~uncertain[stops]
    )
    return Spans(starts[kept], stops[kept], types[kept], names)


def _span_units(
    spans: Spans, ids: np.ndarray, weights: np.ndarray, is_unweighted: bool
) -> Units:
    """Return spans as units, each with the mean weight of its tokens."""
    starts, stops, types, _ = spans
    if is_unweighted:
        return Units(starts, ids.take(types), weights[: len(starts)])
    bounds = np.column_stack([starts, stops]).ravel()
    sums = np.add.reduceat(np.append(weights, 0.0), bounds)[::2]
    return Units(starts, ids.take(types), sums / (stops - starts))

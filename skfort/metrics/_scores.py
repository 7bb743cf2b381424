"""Token accuracy, and the precision, recall and F1 of spans."""

from typing import Any, NamedTuple

from skfort.metrics._tally import (
    f1_of,
    precision_recall_f1,
    read_pair,
    tally,
    tally_spans,
    tally_tokens,
)


class SpanScores(NamedTuple):
    """Precision, recall and F1 over all spans of a corpus."""

    precision: float
    recall: float
    f1: float


def tagging_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return span F1 if the tags mark spans, and token accuracy if not.

    Integer ids do not show whether they mark spans, so they are scored by accuracy,
    with a warning. `skfort.corpus.name_tags` gives them their names.

    This is what every tagger's ``score`` method returns.

    Parameters
    ----------
    y_true, y_pred : one list of tags a sentence
    sample_weight : one number, or one list of numbers, a sentence, default=None

    Examples
    --------
    >>> tagging_score([["DET", "NOUN"]], [["DET", "VERB"]])
    0.5
    >>> tagging_score([["B-NP", "I-NP"]], [["B-NP", "B-VP"]])
    0.0
    """
    counts = tally(*read_pair(y_true, y_pred), sample_weight).total()
    return float(f1_of(counts))


def token_accuracy(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the share of tokens that have the right tag.

    Parameters
    ----------
    y_true : one list of tags a sentence
        Tokens whose tag is None or a set are skipped.
    y_pred : one list of tags a sentence
        Span tags that differ only in spelling match; other tags must have one case.
    sample_weight : one number, or one list of numbers, a sentence, default=None

    Examples
    --------
    >>> token_accuracy([["DET", "NOUN", None]], [["DET", "VERB", "VERB"]])
    0.5
    """
    counts = tally_tokens(*read_pair(y_true, y_pred), sample_weight).total()
    return float(f1_of(counts))


def span_scores(
    y_true: Any,
    y_pred: Any,
    *,
    mode: str = "conlleval",
    scheme: str | None = None,
    sample_weight: Any = None,
) -> SpanScores:
    """Return the precision, recall and F1 of spans, such as chunks or names.

    A predicted span is correct if a gold span has the same tokens and the same
    type, in any letter case. If neither side has a span, all three scores are 1.

    Parameters
    ----------
    y_true : one list of span tags a sentence
        Where a tag is None or a set, the gold spans are not known. A span, gold or
        predicted, is skipped if it holds such a token, or if the gold span at its
        edge might run on under one.
    y_pred : one list of span tags a sentence
    mode : {"conlleval", "strict"}, default="conlleval"
        "conlleval" reads any scheme, and lets ``I-`` open a span. "strict" counts
        only spans that are written exactly as `scheme` asks.
    scheme : {"IOB1", "IOB2", "IOE2", "BIOES", "BILOU", "BMES", "IO"}, default=None
        The scheme of strict mode. None means the one that `y_true` follows. In
        either mode, "IO" reads types without letters as spans even where O is not
        the majority.
    sample_weight : one number, or one list of numbers, a sentence, default=None
        A span weighs the mean of its tokens' weights.

    Examples
    --------
    >>> gold, predicted = [["B-PER", "O", "B-LOC"]], [["B-PER", "O", "I-LOC"]]
    >>> span_scores(gold, predicted)
    SpanScores(precision=1.0, recall=1.0, f1=1.0)
    >>> span_scores(gold, predicted, mode="strict")
    SpanScores(precision=1.0, recall=0.5, f1=0.66...)
    """
    spans = tally_spans(*read_pair(y_true, y_pred), sample_weight, mode, scheme)
    return SpanScores(*map(float, precision_recall_f1(spans.total())))


def span_precision(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> float:
    """Return the share of predicted spans that are correct: see `span_scores`."""
    return span_scores(y_true, y_pred, sample_weight=sample_weight, **options).precision


def span_recall(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> float:
    """Return the share of gold spans that are found: see `span_scores`."""
    return span_scores(y_true, y_pred, sample_weight=sample_weight, **options).recall


def span_f1(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> float:
    """Return the harmonic mean of span precision and recall: see `span_scores`.

    Examples
    --------
    >>> span_f1([["B-NP", "I-NP", "B-VP"]], [["b-np", "e-np", "s-pp"]])
    0.5
    """
    return span_scores(y_true, y_pred, sample_weight=sample_weight, **options).f1

"""Token accuracy, and the precision, recall and F1 of spans."""

from typing import Any, NamedTuple

from skfort._utils import checked
from skfort.corpus import SpanLists, TagLists, Weights
from skfort.metrics._entities import tally_predictions
from skfort.metrics._tally import (
    Mode,
    f1_of,
    precision_recall_f1,
)


class SpanScores(NamedTuple):
    """Precision, recall and F1 over all spans of a corpus.

    Parameters
    ----------
    precision : float
        The share of predicted spans that are correct.
    recall : float
        The share of gold spans that are found.
    f1 : float
        The harmonic mean of the two.
    """

    precision: float
    recall: float
    f1: float


@checked
def tagging_score(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    *,
    sample_weight: Weights | None = None,
) -> float:
    """Return span F1 if the tags mark spans, and token accuracy if not.

    This is what every tagger's ``score`` method returns.

    Integer ids do not show whether they mark spans, so they are scored by accuracy,
    with a warning. `skfort.corpus.name_tags` gives them their names.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence, or spans of each document.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    float
        The score, from 0 to 1.

    Examples
    --------
    >>> tagging_score([["DET", "NOUN"]], [["DET", "VERB"]])
    0.5
    >>> tagging_score([["B-NP", "I-NP"]], [["B-NP", "B-VP"]])
    0.0
    """
    (counted,) = tally_predictions(y_true, [y_pred], sample_weight)
    return float(f1_of(counted.total()))


def token_accuracy(
    y_true: TagLists, y_pred: TagLists, *, sample_weight: Weights | None = None
) -> float:
    """Return the share of tokens that have the right tag.

    Parameters
    ----------
    y_true : list of list of tags
        The correct tags of each sentence. Tokens whose tag is None or a set are
        skipped.
    y_pred : list of list of tags
        The predicted tags of each sentence. Span tags match in any spelling.
        For other tags, letter case matters.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    float
        The accuracy, from 0 to 1.

    Examples
    --------
    >>> token_accuracy([["DET", "NOUN", None]], [["DET", "VERB", "VERB"]])
    0.5
    """
    (tokens,) = tally_predictions(y_true, [y_pred], sample_weight, "accuracy")
    return float(f1_of(tokens.total()))


@checked
def span_scores(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    *,
    mode: Mode = "conlleval",
    scheme: str | None = None,
    sample_weight: Weights | None = None,
) -> SpanScores:
    """Return the precision, recall and F1 of spans, such as chunks or names.

    A predicted span is correct if a gold span has the same tokens and the same
    type, in any letter case. If neither side has a span, all three scores are 1.

    Each document's spans may also be given as ``(start, end, label)``. They must then
    match exactly, they may overlap, and `mode` and `scheme` change nothing.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence. A tag that is None or a set hides the
        gold spans there. So a gold or predicted span is skipped if it contains
        such a token, or if the gold span at its edge might continue into one.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    mode : {"conlleval", "strict"}, default="conlleval"
        "conlleval" reads any scheme, and lets ``I-`` start a span. "strict"
        counts only spans that are valid in `scheme`.
    scheme : {"IOB1", "IOB2", "IOE2", "BIOES", "BILOU", "BMES", "IO"}, default=None
        The scheme of strict mode. None means the one that `y_true` follows. In
        either mode, "IO" reads types without letters as spans, even if most
        tokens are not O.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.
        A span's weight is the mean of its tokens' weights.

    Returns
    -------
    SpanScores
        The precision, the recall and the F1.

    Examples
    --------
    >>> gold, predicted = [["B-PER", "O", "B-LOC"]], [["B-PER", "O", "I-LOC"]]
    >>> span_scores(gold, predicted)
    SpanScores(precision=1.0, recall=1.0, f1=1.0)
    >>> span_scores(gold, predicted, mode="strict")
    SpanScores(precision=1.0, recall=0.5, f1=0.66...)
    """
    (spans,) = tally_predictions(y_true, [y_pred], sample_weight, "f1", mode, scheme)
    return SpanScores(*map(float, precision_recall_f1(spans.total())))


def span_precision(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    *,
    sample_weight: Weights | None = None,
    **options: Any,
) -> float:
    """Return the share of predicted spans that are correct.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence, or spans of each document.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.
    **options : dict
        The ``mode`` and ``scheme`` of `span_scores`.

    Returns
    -------
    float
        The precision, from 0 to 1.

    See Also
    --------
    span_scores : All three scores, and the rules by which spans match.
    """
    return span_scores(y_true, y_pred, sample_weight=sample_weight, **options).precision


def span_recall(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    *,
    sample_weight: Weights | None = None,
    **options: Any,
) -> float:
    """Return the share of gold spans that are found.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence, or spans of each document.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.
    **options : dict
        The ``mode`` and ``scheme`` of `span_scores`.

    Returns
    -------
    float
        The recall, from 0 to 1.

    See Also
    --------
    span_scores : All three scores, and the rules by which spans match.
    """
    return span_scores(y_true, y_pred, sample_weight=sample_weight, **options).recall


def span_f1(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    *,
    sample_weight: Weights | None = None,
    **options: Any,
) -> float:
    """Return the harmonic mean of span precision and span recall.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence, or spans of each document.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.
    **options : dict
        The ``mode`` and ``scheme`` of `span_scores`.

    Returns
    -------
    float
        The F1 score, from 0 to 1.

    See Also
    --------
    span_scores : All three scores, and the rules by which spans match.

    Examples
    --------
    >>> span_f1([["B-NP", "I-NP", "B-VP"]], [["b-np", "e-np", "s-pp"]])
    0.5
    """
    return span_scores(y_true, y_pred, sample_weight=sample_weight, **options).f1

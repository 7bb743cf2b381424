"""Gold and predicted labels of one text, where each side splits it in its own way."""

from typing import Any, NamedTuple

import numpy as np

from skfort._utils import as_pandas, checked, materialize
from skfort.corpus import (
    Documents,
    Labels,
    Sentences,
    SpanLists,
    Spans,
    TagLists,
    as_sentences,
    check_documents,
    check_spans,
    find_spans,
    flatten,
    marks_spans,
    offsets_of,
)
from skfort.metrics._characters import SplitText, match_words, measure_texts
from skfort.metrics._tally import (
    Metric,
    Mode,
    are_types,
    choose_metric,
    drop_uncertain,
    have_plain_types,
    may_be_spans,
    number_labels,
    scheme_of_mode,
    span_letters,
)

Rows = list[list[tuple[int, int, Any]]]


class _CharacterMarks(NamedTuple):
    """Labelled stretches of a whole text."""

    starts: np.ndarray
    ends: np.ndarray
    labels: list[Any]

    def take(self, chosen: np.ndarray) -> "_CharacterMarks":
        labels = [self.labels[index] for index in chosen.tolist()]
        return _CharacterMarks(self.starts[chosen], self.ends[chosen], labels)


@checked
def align_predictions(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    *,
    X_true: Sentences | Documents,
    X_pred: Sentences | Documents,
    metric: Metric = "auto",
    mode: Mode = "conlleval",
) -> tuple[Rows, Rows]:
    """Make predictions comparable with gold labels when the text is split differently.

    Either side may be sentences with tags, or documents with spans. Both must have the
    same characters, apart from spaces and invisible ones. A span is right if it has the
    characters and the type of a gold span. A word's tag is right if the word matches a
    gold word with that tag. Words are matched as the scorer of Universal Dependencies
    does it: by their characters or, inside the multiword tokens that
    `skfort.io.read_conllu` keeps, by their spelling.

    Parameters
    ----------
    y_true : list of list of tags, or list of list of tuple
        The correct tags of each sentence, or ``(start, end, label)`` of each document.
        What touches an unknown tag is left out on both sides.
    y_pred : list of list of tags, or list of list of tuple
        The predictions for `X_pred`, in either form.
    X_true : list of list of str, or list of str
        The sentences or documents of `y_true`.
    X_pred : list of list of str, or list of str
        The same text, in the sentences or documents of `y_pred`.
    metric : {"auto", "f1", "accuracy"}, default="auto"
        "f1" compares spans, and "accuracy" the tags of words. "auto" compares spans if
        the gold side marks them.
    mode : {"conlleval", "strict"}, default="conlleval"
        How spans are read from tags, as in `tagging_report`.

    Returns
    -------
    true : list of list of tuple
        The gold spans or words in each sample of `X_true`, as ``(start, end, label)``.
        The offsets serve only to tell which are the same.
    predicted : list of list of tuple
        The predicted ones, in the same samples. Pass both lists to `entity_f1`,
        `tagging_report` or `bootstrap_interval`.

    Examples
    --------
    >>> from skfort.metrics import entity_f1
    >>> aligned = align_predictions(
    ...     [["PRON", "AUX", "PART"]],
    ...     [["PRON", "AUX"]],
    ...     X_true=[["I", "do", "n't"]],
    ...     X_pred=[["I", "don't"]],
    ... )
    >>> entity_f1(*aligned)
    0.4
    """
    X_true, gold = _read_side(X_true, y_true, "true")
    X_pred, predicted = _read_side(X_pred, y_pred, "pred")
    texts = measure_texts(X_true, X_pred)
    tags = [y for y in (gold, predicted) if isinstance(y, Labels)]
    if len(tags) == 2 and choose_metric(metric, *tags) == "accuracy":
        if mode == "conlleval":
            return _align_words(texts, gold, predicted)
        if metric == "accuracy":
            raise ValueError("mode applies to spans, not to metric='accuracy'.")
    elif metric == "accuracy":
        raise ValueError("Spans in raw text have no accuracy. Score them by F1.")
    return _align_spans(texts, gold, predicted, mode)


def _read_side(X: Any, y: Any, side: str) -> tuple[list[Any], Any]:
    """Return documents with their spans, or sentences with their `Labels`."""
    X = materialize(as_pandas(X))
    if not hasattr(X, "columns") and isinstance(next(iter(X), None), str):
        documents = check_documents(X, f"X_{side}")
        return documents, check_spans(y, documents, f"y_{side}")
    X = list(as_sentences(X))
    return X, Labels.from_tags(y, offsets_of(X), f"y_{side}", f"X_{side}")


def _align_words(
    texts: tuple[SplitText, SplitText], gold: Labels, predicted: Labels
) -> tuple[Rows, Rows]:
    """Give a word its gold word's number or, if it has none, a number of its own."""
    matches, numbers = match_words(*texts), np.arange(len(gold.codes))
    around = texts[0].starts.searchsorted(texts[1].starts, "right") - 1
    anchors = np.where(matches < 0, around, matches)
    own = np.where(matches < 0, len(numbers) + np.arange(len(matches)), matches)
    fold_case = gold.notation.has_spans or predicted.notation.has_spans
    names, ids = number_labels([gold.values, predicted.values], fold_case)
    names = ["_" if isinstance(name, frozenset | None) else name for name in names]

    def rows(numbers: np.ndarray, codes: np.ndarray, anchors: np.ndarray) -> Rows:
        scored = np.flatnonzero(gold.known[anchors])
        words = _CharacterMarks(
            numbers, numbers + 1, [names[code] for code in codes.tolist()]
        )
        return _in_rows(words.take(scored), anchors[scored], gold.offsets)

    return (
        rows(numbers, ids[0][gold.codes], numbers),
        rows(own, ids[1][predicted.codes], anchors),
    )


def _align_spans(
    texts: tuple[SplitText, SplitText], gold: Any, predicted: Any, mode: Mode
) -> tuple[Rows, Rows]:
    tags = [y for y in (gold, predicted) if isinstance(y, Labels)]
    scheme = scheme_of_mode(tags[0], mode, None) if tags else None
    if len(tags) == 2:
        are_plain = have_plain_types(gold, predicted, None)
    elif tags and not (marks_spans(tags[0]) or may_be_spans(tags[0])):
        raise ValueError(
            f"Tags such as {list(tags[0].tags[:3])} mark no spans, so they cannot be "
            "compared with entities. That takes tags such as 'B-PER'."
        )
    else:
        are_plain = (bool(tags) and are_types(tags[0]),) * 2
    sides = [
        _tagged_spans(text, find_spans(y, strict_scheme=scheme, plain_types=is_plain))
        if isinstance(y, Labels)
        else _given_spans(text, y)
        for text, y, is_plain in zip(texts, (gold, predicted), are_plain, strict=True)
    ]
    if isinstance(gold, Labels) and not gold.known.all():
        sides = [_certain(spans, texts[0], gold, are_plain[0]) for spans in sides]
    true, found = sides
    if tags:  # The letter case of a type means nothing in a tag.
        spelt = {str(label).casefold(): label for label in dict.fromkeys(true.labels)}
        spelt |= {label: label for label in set(true.labels)}
        labels = [spelt.get(x, spelt.get(str(x).casefold(), x)) for x in found.labels]
        found = found._replace(labels=labels)
    bounds = texts[0].bounds
    return _in_rows(true, true.starts, bounds), _in_rows(found, found.starts, bounds)


def _tagged_spans(text: SplitText, spans: Spans) -> _CharacterMarks:
    starts, ends = text.word_bounds()
    # Tags such as B and I mark spans that have no type.
    labels = [spans.type_names[kind] or "_" for kind in spans.types.tolist()]
    return _CharacterMarks(starts[spans.starts], ends[spans.stops - 1], labels)


def _given_spans(text: SplitText, rows: Rows) -> _CharacterMarks:
    spans = flatten(rows)
    shifts = np.repeat(text.written_offsets[:-1], [*map(len, rows)])
    starts, ends = (np.array([span[i] for span in spans], int) + shifts for i in (0, 1))
    return _CharacterMarks(
        text.places[starts], text.places[ends], [span[2] for span in spans]
    )


def _certain(
    spans: _CharacterMarks, text: SplitText, gold: Labels, is_plain: bool
) -> _CharacterMarks:
    """Drop the spans that partial gold tags can neither confirm nor refute."""
    starts, ends = text.word_bounds()
    firsts = ends.searchsorted(spans.starts, "right")
    stops, numbers = starts.searchsorted(spans.ends), np.arange(len(firsts))
    covering = Spans(firsts, stops, numbers, [])
    return spans.take(
        drop_uncertain(covering, gold, span_letters(gold, is_plain)).types
    )


def _in_rows(marks: _CharacterMarks, anchors: np.ndarray, offsets: np.ndarray) -> Rows:
    """Put each mark into the sample between whose `offsets` its anchor lies."""
    rows: Rows = [[] for _ in offsets[1:]]
    owners = offsets[:-1].searchsorted(anchors, "right") - 1
    ends = np.maximum(marks.ends, marks.starts + 1)  # A token may be invisible.
    triples = zip(marks.starts.tolist(), ends.tolist(), marks.labels, strict=True)
    for owner, triple in zip(owners.tolist(), triples, strict=True):
        rows[owner].append(triple)
    return rows

"""Finding the labels that are probably wrong."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, clone

from skfort._utils import RandomSeed, Range, checked, factorize, materialize
from skfort.corpus import (
    Documents,
    Labels,
    Sentences,
    SpanLists,
    TagLists,
    TokenMatrix,
    Words,
    check_aligned,
    check_documents,
    check_spans,
    count_by_sentence,
    find_spans,
    flatten,
    offsets_of,
    permitted_transitions,
    rewrite_spans,
    span_positions,
    span_style,
)
from skfort.entities import EntityRecognizer
from skfort.features import (
    DistributionalFeatures,
    TokenFeatures,
    ready_features,
    side_by_side,
)
from skfort.inference import decode, transition_table
from skfort.inspection._held_out import held_out_probabilities
from skfort.inspection._marks import read_samples, text_of
from skfort.signals import sum_by
from skfort.taggers import CRFTagger

_PASSAGE_SENTENCES = 20  # Without documents, this many in a row count as one.
_FLOOR = 1e-7
_HANDICAP = 3.0  # A present tag is doubted unless it leads by these log odds.
_LARGE_CORPUS, _QUICK_PASSES = 100_000, 2
_RARITY = 0.35  # Taggers lean to common tags, so this share of the lean is removed.
_MENTIONS, _MENTION_PRIOR = 0.5, 0.3  # The weight and smoothing of a word's other uses.
_COLUMNS = ["sentence", "start", "end", "text", "present", "suggested", "score"]


@checked
def find_label_errors(
    X: Sentences | Documents,
    y: TagLists | SpanLists,
    estimator: BaseEstimator | None = None,
    *,
    cv: Annotated[int, Range(2)] = 5,
    random_state: RandomSeed = 0,
) -> pd.DataFrame:
    """Return the places whose labels are doubted by taggers that did not see them.

    Every sentence is tagged twice, by taggers that were trained on the other folds.
    One has seen nothing of its document, so it does not copy a mistake that is repeated
    there. The other has seen the rest of it, so it notices a label that is out of line.
    For spans, a word's other uses in the document count too.

    Parameters
    ----------
    X : list of list of str, TokenMatrix, or list of str
        The sentences, raw documents, or features for a third tagger to read.
    y : list of list
        Their tags, or the documents' spans. Tags that are None or sets are not judged.
    estimator : tagger, Pipeline or EntityRecognizer, default=None
        A third tagger, which needs ``predict_proba``. A better one finds more. None
        means a `CRFTagger` if X holds features, and else no third one.
    cv : int, default=5
        The number of folds.
    random_state : int, RandomState or None, default=0
        Seeds the default taggers.

    Returns
    -------
    DataFrame
        One row for each place, worst first. ``sentence`` is its index in X. ``start``
        and ``end`` count tokens, or a document's characters, and cover whole spans.
        Then come its ``text``, and lists of the ``present`` and the ``suggested`` tags,
        in IOB2 if they mark spans. For documents those lists hold spans. ``score``
        ranks the places from 0 to 1, and is no probability. Above 0.5, the taggers
        prefer the suggestion.

    See Also
    --------
    show : See those sentences.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> y[7][X[7].index("the")] = "VERB"
    >>> find_label_errors(X, y).loc[0, ["sentence", "text", "suggested"]].tolist()
    [np.int64(7), 'the', ['DET']]
    """
    X = materialize(X)
    samples, options = read_samples(X), (cv, random_state)
    if samples and isinstance(samples[0], str):
        rows = _in_documents(samples, y, estimator, options)
    elif isinstance(estimator, EntityRecognizer):
        raise TypeError("An EntityRecognizer needs raw documents. Give its tagger.")
    else:
        rows = _in_sentences(ready_features(X), samples, y, estimator, *options)
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _in_sentences(
    matrix: Any, sentences: list[Any], y: Any, estimator: Any, cv: int, seed: Any
) -> list[tuple[Any, ...]]:
    labels = Labels.from_tags(check_aligned(materialize(y), offsets_of(sentences)))
    if has_spans := bool(span_style(labels)):
        labels = rewrite_spans(labels, "IOB2")
    classes, offsets = labels.classes, labels.offsets
    is_tagged = count_by_sentence(labels.known, offsets) > 0
    if is_tagged.sum() < cv:
        raise ValueError(
            f"Only {is_tagged.sum()} sentences have tags: too few for {cv} folds."
        )
    passages = _passages(sentences, is_tagged, cv)
    opinions = _opinions(
        matrix, sentences, labels, estimator, passages, is_tagged, cv, seed
    )
    logs = np.mean([np.log(own + _FLOOR) for own in opinions], axis=0)
    scheme, present = "IOB2" if has_spans else None, labels.indices(classes)
    if has_spans:
        logs += _span_evidence(logs, labels, sentences, passages)
    tokens, handicapped = np.arange(len(present)), logs.copy()
    handicapped[tokens, present] -= _HANDICAP * labels.known
    transitions = transition_table(permitted_transitions(classes, scheme))
    best = decode(handicapped, offsets, transitions)
    is_doubted = labels.known & (best != present)
    odds = logs[tokens, best] - logs[tokens, present]
    odds[~is_doubted] = -np.inf
    suggested = Labels(classes.tolist(), best, offsets)
    starts, stops = _places(is_doubted, [labels, suggested] if has_spans else [])
    owners, sides = (
        offsets.searchsorted(starts, "right") - 1,
        (labels.flat, suggested.flat),
    )
    rows = []
    for index, start, stop in zip(owners.tolist(), starts, stops, strict=True):
        place = int(start - offsets[index]), int(stop - offsets[index])
        tags = (side[start:stop].tolist() for side in sides)
        score = float(expit(float(odds[start:stop].max()) / 2))
        rows.append((index, *place, text_of(sentences[index], *place), *tags, score))
    return rows


def _span_evidence(
    logs: np.ndarray, labels: Labels, sentences: list[Any], passages: np.ndarray
) -> np.ndarray:
    """Return what speaks for each tag: its rarity, and the word's uses in its passage.

    A name keeps its type through a document, and a tagger misses more than it invents.
    """
    given = np.eye(len(labels.classes), dtype=np.float32)[
        labels.indices(labels.classes)
    ]
    given[~labels.known] = 0
    types = factorize([tag[2:] for tag in labels.classes])[0]
    by_type = np.eye(types.max() + 1, dtype=np.float32)[types]
    votes = (given + softmax(logs, axis=1)) @ by_type / 2
    words = Words.of(sentences)
    codes = factorize(words.lowered())[0][words.codes]
    owners = passages.repeat(np.diff(labels.offsets)).astype(np.int64)
    uses = pd.factorize(owners * len(words.forms) + codes)[0]
    others = (sum_by(uses, votes)[uses] - votes).clip(0) + _MENTION_PRIOR
    rarity = -np.log(given.sum(axis=0) + 1)
    return np.asarray(_MENTIONS * np.log(others)[:, types] + _RARITY * rarity)


def _passages(sentences: list[Any], is_tagged: np.ndarray, cv: int) -> np.ndarray:
    """Number the documents, or else runs of sentences, so that each fold has tags."""
    names = [
        str(getattr(sentence, "meta", {}).get("document")) for sentence in sentences
    ]
    documents = factorize(names)[0]
    documents = np.append(0, np.cumsum(documents[1:] != documents[:-1]))
    if len(tagged := np.unique(documents[is_tagged])) >= 2 * cv:
        return tagged.searchsorted(documents)
    size = np.clip(is_tagged.sum() // cv, 1, _PASSAGE_SENTENCES)
    return np.asarray((is_tagged.cumsum() - 1).clip(0) // size)


def _opinions(
    matrix: Any,
    sentences: list[Any],
    labels: Labels,
    estimator: Any,
    passages: np.ndarray,
    is_tagged: np.ndarray,
    cv: int,
    seed: Any,
) -> Iterator[np.ndarray]:
    """Yield held-out probabilities: by passages, and then by single sentences."""
    is_large = len(labels.codes) > _LARGE_CORPUS
    crf = CRFTagger(max_iter=_QUICK_PASSES if is_large else None, random_state=seed)
    # Features read no tags, so all folds can share them.
    spelling = TokenFeatures().fit_transform(sentences)
    usage = DistributionalFeatures(n_components=16, window=0, random_state=seed)
    own, classes = usage.fit_transform(sentences), labels.classes
    rows = side_by_side([spelling.rows, own.rows])
    both = TokenMatrix(sentences, sparse=rows, dense=own.dense)
    if estimator is not None or matrix is not None:
        tagger = crf if estimator is None else estimator
        X = sentences if matrix is None else matrix
        yield held_out_probabilities(tagger, X, labels, classes, passages % cv)
    yield held_out_probabilities(crf, both, labels, classes, passages % cv)
    yield held_out_probabilities(
        crf, spelling, labels, classes, is_tagged.cumsum() % cv
    )


def _places(is_doubted: np.ndarray, taggings: list[Labels]) -> tuple[Any, Any]:
    """Return where doubted tokens start and stop, with all spans that touch them."""
    continues = np.zeros(len(is_doubted), bool)
    for spans in map(find_spans, taggings):
        continues[span_positions(spans.starts + 1, spans.stops)] = True
    edges = np.append(np.flatnonzero(~continues), len(continues))
    is_kept = count_by_sentence(is_doubted, edges) > 0
    return edges[:-1][is_kept], edges[1:][is_kept]


def _in_documents(
    X: list[str], y: Any, estimator: Any, options: tuple[int, Any]
) -> list[tuple[Any, ...]]:
    """Judge each layer of nested spans as tags, and give the places by character."""
    is_recognizer = isinstance(estimator, EntityRecognizer)
    recognizer = clone(estimator) if is_recognizer else EntityRecognizer(estimator)
    documents = check_documents(X)
    text, layers = recognizer._learn_tags(documents, gold := check_spans(y, documents))
    names = dict(zip(recognizer._type_names, recognizer.classes_, strict=True))
    found = flatten(
        _in_sentences(None, text.sentences, tags, recognizer.tagger, *options)
        for tags in layers
    )
    rows: dict[Any, tuple[Any, ...]] = {}
    for sentence, start, stop, _, *sides, score in sorted(found, key=itemgetter(-1)):
        index = int(text.sentence_owners[sentence])
        own = slice(*(text.sentence_offsets[sentence] + np.array([start, stop])))
        shift = text.document_offsets[index]
        starts, ends = ((at[own] - shift).tolist() for at in (text.starts, text.ends))
        present, suggested = (
            [
                (starts[first], ends[last - 1], names[spans.type_names[kind]])
                for first, last, kind in zip(*spans[:3], strict=True)
            ]
            for spans in (find_spans([side]) for side in sides)
        )
        place = starts[0], ends[-1]
        if len(layers) > 1:
            present, suggested = _with_nested(present, suggested, gold[index], *place)
        if present != suggested:
            words = text_of(documents[index], *place)
            rows[index, place] = index, *place, words, present, suggested, score
    return list(rows.values())


def _with_nested(
    present: list[Any], suggested: list[Any], gold: list[Any], start: int, end: int
) -> tuple[list[Any], list[Any]]:
    """Return both sides with all layers' spans, as one layer sees only its own.

    A span is no rival of one of another type that lies inside or around it.
    """

    def nests(one: Any, other: Any) -> bool:
        is_nested = (one[0] - other[0]) * (one[1] - other[1]) <= 0
        return is_nested and one[:2] != other[:2] and one[2] != other[2]

    every = {span for span in map(tuple, gold) if start <= span[0] and span[1] <= end}
    lost = {span for span in present if not any(nests(span, s) for s in suggested)}
    every |= set(present)
    return sorted(every, key=itemgetter(0, 1)), sorted(
        every - lost | set(suggested), key=itemgetter(0, 1)
    )

"""A tagger's mistakes on one split, for a person to read."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import compress, pairwise
from operator import ne
from typing import Any, NamedTuple

from skfort.corpus import Labels, flatten, rewrite_spans, span_style
from skfort.io import split_documents


class ComparedSentence(NamedTuple):
    """A sentence with both of its taggings, and where they disagree."""

    tokens: list[Any]
    gold: list[Any]
    predicted: list[Any]
    is_wrong: list[bool]


def compare_tags(X: Any, y: Any, predicted: Any) -> list[ComparedSentence]:
    """Return the sentences with both taggings, with any spans in IOB2."""
    taggings = [Labels.from_tags(y)]
    taggings.append(Labels.from_tags(predicted, like=taggings[0].tags))
    spans = all(span_style(labels) == "letters" for labels in taggings)
    if spans:
        taggings = [rewrite_spans(labels, "IOB2") for labels in taggings]

    def differ(gold: Any, guess: Any) -> bool:
        if gold is None or isinstance(gold, frozenset):
            return False
        return gold.upper() != str(guess).upper() if spans else gold != guess

    return [
        ComparedSentence(tokens, gold, guesses, list(map(differ, gold, guesses)))
        for tokens, gold, guesses in zip(
            X, *(labels.to_tags() for labels in taggings), strict=True
        )
    ]


def compare_spans(X: list[str], y: Any, predicted: Any) -> list[ComparedSentence]:
    """Return the documents' sentences, with both sets of spans written as tags.

    A token is cut where a span ends inside it, so that such a mistake shows.
    """
    compared = []
    for document, sentences, *sides in zip(
        X, split_documents(X), y, predicted, strict=True
    ):
        edges = sorted({edge for span in flatten(sides) for edge in span[:2]})
        rows = [_cut(sentence.offsets or [], edges) for sentence in sentences]
        starts = [start for start, _ in flatten(rows)]
        taggings = [_tags_by_start(spans, starts) for spans in sides]
        for row in rows:
            gold, guesses = ([t.get(at, "O") for at, _ in row] for t in taggings)
            tokens = [document[start:end] for start, end in row]
            is_wrong = list(map(ne, gold, guesses))
            compared.append(ComparedSentence(tokens, gold, guesses, is_wrong))
    return compared


def _cut(tokens: list[tuple[int, int]], edges: list[int]) -> list[tuple[int, int]]:
    pieces: list[tuple[int, int]] = []
    for start, end in tokens:
        inner = edges[bisect_left(edges, start + 1) : bisect_left(edges, end)]
        pieces += pairwise([start, *inner, end])
    return pieces


def _tags_by_start(spans: Any, starts: list[int]) -> dict[int, str]:
    """Return the IOB2 tag of each token in a span. Overlapping spans give several."""
    tags = defaultdict(list)
    for start, end, label, *_ in spans:
        inside = starts[bisect_left(starts, start) : bisect_left(starts, end)]
        for at in inside:
            tags[at].append(f"{'B' if at == inside[0] else 'I'}-{label}")
    return {at: " + ".join(sorted(own)) for at, own in tags.items()}


def confusions(errors: list[ComparedSentence]) -> list[tuple[Any, Any, Counter[str]]]:
    """Return each pair of a gold and a wrong tag with its words, commonest first."""
    words: dict[tuple[Any, Any], Counter[str]] = defaultdict(Counter)
    for tokens, gold, predicted, is_wrong in errors:
        rows = zip(tokens, gold, predicted, strict=True)
        for token, right, wrong in compress(rows, is_wrong):
            words[right, wrong][str(token)] += 1
    pairs = sorted(words, key=lambda pair: -words[pair].total())
    return [(*pair, words[pair]) for pair in pairs]

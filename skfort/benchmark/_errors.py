"""A tagger's mistakes on one split, for a person to read."""

from collections import Counter, defaultdict
from itertools import compress
from typing import Any, NamedTuple

from skfort.corpus import Labels, rewrite_spans, span_style


class MistaggedSentence(NamedTuple):
    """A sentence with both of its taggings, and where they disagree."""

    tokens: list[Any]
    gold: list[Any]
    predicted: list[Any]
    is_wrong: list[bool]


def find_errors(X: Any, y: Any, predicted: Any) -> list[MistaggedSentence]:
    """Return the sentences with a wrong tag, with any spans in IOB2."""
    taggings = [Labels.from_tags(y)]
    taggings.append(Labels.from_tags(predicted, like=taggings[0].tags))
    spans = all(span_style(labels) == "letters" for labels in taggings)
    if spans:
        taggings = [rewrite_spans(labels, "IOB2") for labels in taggings]

    def differ(gold: Any, guess: Any) -> bool:
        if gold is None or isinstance(gold, frozenset):
            return False
        return gold.upper() != str(guess).upper() if spans else gold != guess

    sentences = (
        MistaggedSentence(tokens, gold, guesses, list(map(differ, gold, guesses)))
        for tokens, gold, guesses in zip(
            X, *(labels.to_tags() for labels in taggings), strict=True
        )
    )
    return [sentence for sentence in sentences if any(sentence.is_wrong)]


def confusions(errors: list[MistaggedSentence]) -> list[tuple[Any, Any, Counter[str]]]:
    """Return each pair of a gold and a wrong tag with its words, commonest first."""
    words: dict[tuple[Any, Any], Counter[str]] = defaultdict(Counter)
    for tokens, gold, predicted, is_wrong in errors:
        rows = zip(tokens, gold, predicted, strict=True)
        for token, right, wrong in compress(rows, is_wrong):
            words[right, wrong][str(token)] += 1
    pairs = sorted(words, key=lambda pair: -words[pair].total())
    return [(*pair, words[pair]) for pair in pairs]

"""Guess from unparsed text which tags are those of function words.

Left alone, the model makes heads of determiners and auxiliaries, because they
predict their neighbours well. No tag is known by name here.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from skfort.corpus import (
    Vocabulary,
    factorize,
    flatten,
    fold_case,
    language_of,
    offsets_of,
)

# A tag's rate, over that of the average word: where it is surely a function word's,
# and where it is surely not.
_NEW_WORD_RATES = (0.2, 0.45)
_ENDING_RATES = (0.1, 0.4)
_CLAUSE_LENGTHS = range(3, 11)

# Even verbs run out of new words in the end, so every corpus is judged at one size.
_SAMPLE_SENTENCES = 3000


def function_word_degrees(
    sentences: Sequence[Sequence[str]], tags: Vocabulary
) -> np.ndarray:
    """Return, from 0 to 1, how much each tag looks like that of a function word.

    Function words form closed classes, which seldom hold a word that occurs only
    once. Without the words, a weaker sign serves: they seldom end a sentence.
    """
    worded = [
        (
            tuple(sentence),
            tuple(fold_case(str(word), language_of(sentence)) for word in words),
        )
        for sentence in sentences
        if (words := getattr(sentence, "extras", {}).get("form")) is not None
    ]
    if 2 * len(worded) < len(sentences):
        degrees = np.interp(_ending_rates(sentences, tags), _ENDING_RATES, (1, 0))
        # Where verbs come first, they seldom end a sentence either.
        degrees[tags.lookup(_predicate_tag(sentences))] = 0
        return degrees
    # Repeated sentences would make every class look closed.
    distinct = sorted(set(worded))
    size = min(len(distinct), _SAMPLE_SENTENCES)
    sample = [distinct[i * len(distinct) // size] for i in range(size)]
    codes = tags.lookup(flatten(sentence for sentence, _ in sample))
    words = flatten(words for _, words in sample)
    types, _ = factorize(list(zip(codes.tolist(), words, strict=True)))
    once = np.bincount(types)[types] == 1
    rates = _rates(codes, once, np.full(len(once), once.mean()), len(tags))
    return np.interp(rates, _NEW_WORD_RATES, (1, 0))


def _ending_rates(sentences: Sequence[Sequence[str]], tags: Vocabulary) -> np.ndarray:
    offsets = offsets_of(sentences)
    lengths = np.diff(offsets)
    last = np.zeros(offsets[-1])
    last[offsets[1:] - 1] = 1
    codes = tags.lookup(flatten(sentences))
    return _rates(codes, last, np.repeat(1 / lengths, lengths), len(tags))


def _predicate_tag(sentences: Sequence[Sequence[str]]) -> list[str]:
    """Return the tag, if any, that most simple clauses have exactly once."""
    clauses = [Counter(s) for s in sentences if len(s) in _CLAUSE_LENGTHS]
    once = Counter(tag for counts in clauses for tag in counts if counts[tag] == 1)
    return [tag for tag, count in once.most_common(1) if 2 * count > len(clauses)]


def _rates(
    codes: np.ndarray, seen: np.ndarray, expected: np.ndarray, n_tags: int
) -> np.ndarray:
    """Divide seen by expected counts, smoothed so that a rare tag is ordinary."""
    above, below = (np.bincount(codes, c, n_tags) + 1 for c in (seen, expected))
    return above / below

"""Guess from unparsed text which tags are those of function words.

Without a bias, the model makes heads of determiners and auxiliaries, because they
predict their neighbours well. The guess uses only counts, never the names of tags.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from skfort._utils import factorize
from skfort.corpus import Vocabulary, flatten, fold_case, language_of, offsets_of

# Rates are relative to that of the average word. Below the first of a pair, a tag is
# surely a function word's. Above the second, it is surely not.
_NEW_WORD_RATES = (0.2, 0.45)
_ENDING_RATES = (0.1, 0.4)
# A sentence of such a length is probably a single clause.
_CLAUSE_LENGTHS = range(3, 11)

# New words get rarer as a corpus grows, so a large one is sampled down to this size.
_SAMPLE_SENTENCES = 3000


def function_word_degrees(
    sentences: Sequence[Sequence[str]], tags: Vocabulary
) -> np.ndarray:
    """Return, from 0 to 1, how much each tag looks like that of a function word.

    Function words form closed classes, which seldom hold a word that occurs only
    once. If the words are not given, a weaker sign is used: function words seldom end
    a sentence.
    """
    with_words = []
    for sentence in sentences:
        if (words := getattr(sentence, "extras", {}).get("form")) is not None:
            language = language_of(sentence)
            folded = tuple(fold_case(str(word), language) for word in words)
            with_words.append((tuple(sentence), folded))
    if 2 * len(with_words) < len(sentences):
        degrees = np.interp(_ending_rates(sentences, tags), _ENDING_RATES, (1, 0))
        # Where verbs come first, they seldom end a sentence either.
        degrees[tags.lookup(_predicate_tag(sentences))] = 0
        return degrees
    # Repeated sentences would make every class look closed.
    distinct = sorted(set(with_words))
    size = min(len(distinct), _SAMPLE_SENTENCES)
    sample = [distinct[i * len(distinct) // size] for i in range(size)]
    codes = tags.lookup(flatten(sentence for sentence, _ in sample))
    words = flatten(words for _, words in sample)
    types, _ = factorize(list(zip(codes.tolist(), words, strict=True)))
    once = np.bincount(types)[types] == 1
    rates = _rates(codes, once, np.full(len(once), once.mean()), len(tags))
    return np.interp(rates, _NEW_WORD_RATES, (1, 0))


def _ending_rates(sentences: Sequence[Sequence[str]], tags: Vocabulary) -> np.ndarray:
    """Return how often each tag ends a sentence, relative to chance."""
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
    """Divide seen by expected counts, smoothed so that a rare tag's rate is near 1."""
    above, below = (np.bincount(codes, c, n_tags) + 1 for c in (seen, expected))
    return above / below

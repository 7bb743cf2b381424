"""The guide: a first estimate of each token's tag probabilities.

Both EM and contrastive estimation explain text best by giving a common word a tag of
its own. If the dictionary has a stray entry, such as "a" as a list marker, all tokens
of the word then get that tag. The guide asks instead which *other* words stand in the
same contexts. It runs EM on::

    p(tag | token) ~ share[word, tag] * hint[word, tag]
                     * prod_k p(context_k | tag) ** strength_k

``share`` is how often the word has the tag. ``hint`` is the evidence from spelling,
letter case and the dictionary. Hints apply to every token, because a common word's
contexts would otherwise outweigh them.

Two things keep a common word from defining a tag by itself. A word of n tokens counts
as only ``sqrt(n)`` tokens in ``p(context | tag)``. And part of that count is left out
while the word's own tokens are scored.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from skfort._utils import factorize
from skfort._utils._jit import kernel
from skfort.contrastive._tagger._guesser import Guesser
from skfort.corpus import lower_tokens, neighbors, select_rows
from skfort.inference.lattice import Lexicon
from skfort.taggers import IndexedText

Arrays = tuple[np.ndarray, ...]

N_ROUNDS = 15
# A word of n tokens counts as n to this power.
_DAMPING = 0.5
# The fraction of a word's own counts that is left out while it is scored. If it were 1,
# the only word of a tag ("to" in the Penn Treebank) would lose that tag.
_LEFT_OUT = 0.6
# The pseudo-counts that smooth a word's shares, and a tag's contexts.
_PRIOR_TOKENS, _CONTEXT_TOKENS = 15.0, 5.0
# Most words have one main tag, so shares are raised to a power above 1.
_SHARPNESS = 1.15
# A neighbouring word that is seen this often is a context. A rarer one's tag is used.
_COMMON = 20
# The contexts overlap, so the probability of each is raised to a power below 1.
_NEIGHBOR_STRENGTH, _TAG_PAIR_STRENGTH, _CAPITAL_STRENGTH = 0.55, 0.35, 0.2
# How strongly each hint counts, and the pseudo-count that smooths the votes.
_CASE_POWER, _SPELLING_POWER, _SHARED_TAG_BONUS, _PRIOR_VOTES = 0.5, 0.1, 3.0, 0.1
# The power of the dictionary's own weights, if it has any.
_WEIGHT_POWER = 0.5


def guide_rounds(
    text: IndexedText,
    lexicon: Lexicon,
    prior: np.ndarray,
    guesser: Guesser,
    given: np.ndarray | None,
) -> Iterator[np.ndarray]:
    """Yield, after each round, the probability of each tag of each token.

    Parameters
    ----------
    text : IndexedText
        The training sentences.
    lexicon : Lexicon
        The tags that each word of the text may take.
    prior : ndarray of shape (n_entries,)
        Each word's tag probabilities, before any context is seen.
    guesser : Guesser
        The source of the hints.
    given : ndarray or None
        1 for each entry of ``lexicon.take(text.codes)`` that y permits, and else 0.
    """
    # Tokens are sorted by word, so that the kernel reads a word's tokens in one run.
    # A cell is a pair of a token and one of its possible tags.
    by_word = np.argsort(text.codes, kind="stable")
    tokens, entries = lexicon.take(text.codes[by_word])
    owners, firsts = tokens.words, tokens.starts[:-1]
    cells, _ = select_rows(lexicon.take(text.codes)[0].starts, by_word)
    given = None if given is None else given[cells]
    token_order, cell_order = np.argsort(by_word), np.argsort(cells)
    word_starts = np.append(0, np.cumsum(text.counts))
    weights = text.counts ** (_DAMPING - 1)
    contexts = _TokenContexts(text, lexicon.n_tags)

    def normalised(scores: np.ndarray) -> np.ndarray:
        scores = scores if given is None else scores * given
        return scores / np.add.reduceat(scores, firsts)[owners]

    tagged = np.zeros(len(prior))
    if given is not None:
        tagged += np.bincount(entries, normalised(given) == 1)
    hints = _hints(text.words, lexicon, guesser, tagged)
    # Tags with few words get a head start: one that loses them never wins them back.
    start = prior / _words_per_tag(guesser)[lexicon.tags]
    posteriors, shares = normalised(start[entries]), prior
    for _ in range(N_ROUNDS):
        is_best = posteriors == np.maximum.reduceat(posteriors, firsts)[owners]
        best = np.maximum.reduceat(tokens.tags * is_best, firsts)
        scores = np.zeros(len(entries))
        for values, strength in contexts.given_tags(best[token_order]):
            table = np.zeros((values.max() + 2, lexicon.n_tags + 1))
            arrays = (tokens.starts, tokens.tags, posteriors, values[by_word], table)
            _score_context(word_starts, weights, _LEFT_OUT, arrays, strength, scores)
        posteriors = normalised(np.exp(scores) * (shares**_SHARPNESS * hints)[entries])
        shares = np.bincount(entries, posteriors) + _PRIOR_TOKENS * prior
        yield posteriors[cell_order]


def _words_per_tag(guesser: Guesser) -> np.ndarray:
    """Return how many words the dictionary lists with each tag, or else 1."""
    return np.maximum(guesser.dictionary.allowed.sum(axis=0), 1)


def _hints(
    words: list[str], lexicon: Lexicon, guesser: Guesser, tagged: np.ndarray
) -> np.ndarray:
    """Return a factor for each entry, from evidence other than the word's contexts."""
    entries = (lexicon.words, lexicon.tags)
    # If "The" is only ever a determiner, "the" is probably one too. Each token that
    # was given a tag votes as well.
    votes = guesser.by_case(words)[entries] + tagged
    # An unlisted word has its spelling in its prior already.
    spelling = (guesser.by_spelling(words) / guesser.base_rates)[entries]
    listed = guesser.listed(words)[entries]
    spelling **= listed > 0
    by_weight = np.where(listed, listed, 1) ** _WEIGHT_POWER
    # If a tag is no word's only tag, some of the ambiguous words must really take it.
    allowed = guesser.dictionary.allowed
    has_own_word = allowed.sum(axis=1) == 1
    only_shared = ~(has_own_word @ allowed)
    bonus = 1 + _SHARED_TAG_BONUS * only_shared / _words_per_tag(guesser)
    by_case = (votes + _PRIOR_VOTES) ** _CASE_POWER
    return by_case * by_weight * spelling**_SPELLING_POWER * bonus[lexicon.tags]


class _TokenContexts:
    """The kinds of context that a token has, each coded as an integer."""

    def __init__(self, text: IndexedText, n_tags: int) -> None:
        self._boundary = n_tags
        places = np.arange(len(text.codes))
        self._places = {
            step: neighbors(places, text.offsets, step, -1) for step in (-2, -1, 1, 2)
        }
        lower = factorize(lower_tokens(text.words))[0][text.codes]
        is_common = np.bincount(lower) >= _COMMON
        self._common_word = (np.cumsum(is_common) * is_common)[lower]
        is_capital = np.array([word[:1].isupper() for word in text.words])[text.codes]
        is_first = self._places[-1] < 0
        self._capitals = 2 * is_capital + is_first

    def _around(self, values: np.ndarray, *steps: int) -> list[np.ndarray]:
        padded = np.append(values, self._boundary)
        return [padded[self._places[step]] for step in steps]

    def given_tags(self, tags: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """Yield each kind of context with its strength, if the tokens have `tags`."""
        yield self._capitals, _CAPITAL_STRENGTH
        symbols = np.where(self._common_word, self._boundary + self._common_word, tags)
        for adjacent in self._around(symbols, -1, 1):
            yield adjacent, _NEIGHBOR_STRENGTH
        # The other two tags of each trigram that holds the token.
        for first, second in pairwise(self._around(tags, -2, -1, 1, 2)):
            yield _renumber(first * (self._boundary + 1) + second), _TAG_PAIR_STRENGTH


def _renumber(values: np.ndarray) -> np.ndarray:
    """Number the values consecutively. Pairs of many tags leave millions of gaps."""
    return (np.cumsum(np.bincount(values) > 0) - 1)[values]


@kernel
def _score_context(
    word_starts: np.ndarray,
    weights: np.ndarray,
    left_out: float,
    arrays: Arrays,
    strength: float,
    scores: np.ndarray,
) -> None:
    """Add ``strength * log p(context | tag)`` to the score of each tag of each token.

    The table counts contexts (rows) by tags. Its last row and column hold the totals.
    """
    starts, tags, _, values, table = arrays
    for word, weight in enumerate(weights):
        _count(word_starts[word], word_starts[word + 1], weight, arrays)
    for row in table:
        row[-1] = row.sum()
    for word, weight in enumerate(weights):
        first, stop = word_starts[word], word_starts[word + 1]
        if starts[first + 1] - starts[first] == 1:
            continue
        _count(first, stop, -left_out * weight, arrays)
        for token in range(first, stop):
            added = _CONTEXT_TOKENS * table[values[token], -1] / table[-1, -1]
            for cell in range(starts[token], starts[token + 1]):
                together = table[values[token], tags[cell]] + added
                total = table[-1, tags[cell]] + _CONTEXT_TOKENS
                scores[cell] += strength * np.log(together / total)
        _count(first, stop, left_out * weight, arrays)


@kernel
def _count(first: int, stop: int, weight: float, arrays: Arrays) -> None:
    """Add the weighted posteriors of a range of tokens to the table."""
    starts, tags, posteriors, values, table = arrays
    for token in range(first, stop):
        for cell in range(starts[token], starts[token + 1]):
            table[values[token], tags[cell]] += weight * posteriors[cell]
            table[-1, tags[cell]] += weight * posteriors[cell]

"""Finding the sources whose spans are noise.

Where O is silence, nothing would overrule such a source. But a source that merely fires
alone may be the only one to know some names. So it takes evidence to rule one out.
Either its spans run into those of a *core* of sources that confirm each other, and do
not fit them, or they fall on words at random.
"""

from dataclasses import replace

import numpy as np

from skfort.signals._annotators._label_model._marks import OPENS, SKIPS, Marks
from skfort.signals._tables import crosstab

_MIN_WORDS, _MIN_TOKENS = 6, 24  # Fewer than these show nothing.
# A source confirms another by repeating a share of its boundaries. It does not if the
# two are twins, or if one is a part of the other.
_CONFIRMS, _TWIN, _PART = 0.2, 0.75, 0.9
_ABOVE_CHANCE, _BELOW_CHANCE = 3.0, 0.3
_EVERYTHING = 0.95


def find_useless(marks: Marks, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each source is useless, and which pairs are stray twins.

    Such twins agree only with each other, so they are taken for one rule. `words`
    numbers each token's word.
    """
    if not marks.passing.any():  # Plain tags have no spans.
        return np.zeros(marks.n_sources, bool), np.eye(marks.n_sources, dtype=bool)
    # A rule errs on every use of a word, so each word counts once, and not each token.
    sizes = np.bincount(marks.ballots.of_token, 1 / np.bincount(words)[words])
    by_word = replace(marks, ballots=marks.ballots._replace(n_tokens=sizes))
    n_tagged = marks.total(marks.n_tokens * marks.tagging)
    selects = n_tagged < _EVERYTHING * marks.total(marks.n_tokens)
    confirmed, twins = _confirmed(by_word)
    core = confirmed & selects
    fits, meets = _compare_with(core, by_word)
    doubtful = ~core & ~(fits & selects)
    useless = doubtful & meets
    for source in np.flatnonzero(
        doubtful & ~meets & (n_tagged >= _MIN_TOKENS)
    ).tolist():
        useless[source] = _ignores_words(marks, source, words)
    twins &= np.outer(doubtful, doubtful) & core.any()
    useless |= twins[useless].any(axis=0)
    return useless & n_tagged[~useless].any(), twins


def _confirmed(marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """Return whether another source confirms each one's boundaries, and the twins."""
    bounds, kinds = (marks.actions == OPENS) | marks.ending, marks.ballots.tags
    n_same, n_seen = marks.repeats(bounds)
    shape = marks.n_sources, kinds.max() + 1
    counts = crosstab(marks.sources, kinds, shape, marks.n_tokens * bounds).toarray()
    rates = counts.T / marks.total(marks.n_tokens).clip(1)
    chance = (counts / counts.sum(axis=1)[:, None].clip(1)) @ rates
    share = n_same / n_seen.clip(1)
    confirms = share > np.maximum(_CONFIRMS, _ABOVE_CHANCE * chance)
    twins = np.minimum(share, share.T) >= _TWIN
    apart = ~twins & (np.maximum(share, share.T) < _PART)
    # Someone who saw a few sentences cannot vouch for a whole source.
    n_vouched = (n_seen * (confirms & apart & (n_same >= _MIN_WORDS))).sum(axis=1)
    # Nor are two workers twins because they agree on the little that both saw.
    twins &= np.minimum(n_same, n_same.T) >= _MIN_WORDS
    return n_vouched > n_seen.diagonal() / 2, twins


def _compare_with(core: np.ndarray, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each source's boundaries fit the core, and its spans meet it."""
    ballots, in_core = marks.ballots, core[marks.sources]
    sizes = ballots.n_tokens * marks.cast(in_core & (marks.actions != SKIPS))
    n_own = ballots.choices.T @ sizes

    def matched(selected: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, ...]:
        """Count the choices that the core matches in kind, and that chance would."""
        of_core = marks.group(selected & in_core, kinds, kinds.max() + 1) > 0
        of_core = of_core * sizes[:, None]
        n_matched = (ballots.choices.T @ of_core).toarray()[
            np.arange(len(kinds)), kinds
        ]
        chance = n_own * of_core.sum(axis=0)[kinds] / max(1, sizes.sum())
        return marks.total(selected * n_matched), marks.total(selected * chance)

    n_bounds, chance = matched((marks.actions == OPENS) | marks.ending, ballots.tags)
    fits = n_bounds > _ABOVE_CHANCE * chance
    # A source that avoids the core's spans, or has a type of its own, does not meet it.
    n_in_type, chance = matched(marks.tagging, marks.types)
    meets = np.maximum(chance, n_in_type) >= _MIN_WORDS
    meets &= n_in_type > _BELOW_CHANCE * chance
    n_inside, _ = matched(marks.tagging, np.zeros_like(marks.types))
    half = marks.total(marks.tagging * n_own) / 2
    return fits, meets | (n_inside > np.maximum(half, _MIN_WORDS))


def _ignores_words(marks: Marks, source: int, words: np.ndarray) -> bool:
    """Tell whether the source is no likelier to tag a word for having done so once."""
    own, of_token = marks.sources == source, marks.ballots.of_token
    n_tagged = np.bincount(words, marks.cast(own & marks.tagging)[of_token])
    n_seen = np.bincount(words, marks.cast(own & (marks.actions != SKIPS))[of_token])
    # Random spans fall on the commonest words too, which a rule for names avoids.
    common = n_seen >= (n_seen @ n_seen) / n_seen.sum()
    chance = n_tagged.sum() * (n_seen @ common) / n_seen.sum()
    if n_tagged @ common < _BELOW_CHANCE * chance:
        return False
    n_tagged, n_seen = n_tagged[n_seen > 1], n_seen[n_seen > 1]
    if n_tagged.sum() < _MIN_TOKENS:
        return False
    again = n_tagged @ ((n_tagged - 1) / (n_seen - 1)) / n_tagged.sum()
    usual = n_tagged.sum() / n_seen.sum()
    return bool(again <= usual + 0.05 * (1 - usual))

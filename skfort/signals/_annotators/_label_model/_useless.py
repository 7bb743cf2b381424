"""Finding the sources whose spans are noise.

Where O is silence, nothing would overrule such a source. But a source that merely fires
alone may be the only one to know some names. So it takes evidence to rule one out: its
spans run into those of sources that confirm each other and do not fit them, or they
fall on words at random.
"""

import numpy as np

from skfort.signals._annotators._label_model._marks import OPENS, SKIPS, Marks
from skfort.signals._annotators._votes import crosstab

MIN_COUNT = 6  # Fewer words than this show nothing.
# A source confirms another by repeating a share of its boundaries.
CONFIRMS = 0.2
TWIN, PART = 0.75, 0.9  # Shares that make two sources twins, or one a part of the other.
ABOVE_CHANCE, BELOW_CHANCE = 3.0, 0.3


def find_useless(marks: Marks, words: np.ndarray, n_sources: int) -> np.ndarray:
    """Return whether each source is useless. `words` numbers each token's word."""
    if not marks.passing.any() and not marks.ending.any():  # Plain tags have no spans.
        return np.zeros(n_sources, bool)
    # A rule errs on every use of a word, so each word counts once, and not each token.
    sizes = np.bincount(marks.ballots.of_token, 1 / np.bincount(words)[words])
    by_word = marks._replace(ballots=marks.ballots._replace(n_tokens=sizes))
    n_tagged = np.bincount(marks.sources, marks.n_tokens * marks.tagging, n_sources)
    n_seen = np.bincount(marks.sources, marks.n_tokens, n_sources)
    fires, selects = n_tagged > 0, n_tagged < 0.95 * n_seen
    core = _confirmed(by_word, n_sources) & selects
    fits, clashes = _compare_with(core, by_word)
    fits &= selects
    useless = ~core & ~fits & clashes
    for source in np.flatnonzero(fires & ~core & ~fits & ~clashes):
        useless[source] = _ignores_words(marks, source, words)
    return useless & (fires & ~useless).any()


def _confirmed(marks: Marks, n_sources: int) -> np.ndarray:
    """Return whether each source's boundaries are confirmed by one that is no copy."""
    bounds, kinds = (marks.actions == OPENS) | marks.ending, marks.ballots.tags
    n_same, n_seen = marks.repeats(bounds, n_sources)
    shape = n_sources, kinds.max() + 1
    counts = crosstab(marks.sources, kinds, shape, marks.n_tokens * bounds).toarray()
    n_tokens = np.bincount(marks.sources, marks.n_tokens, n_sources).clip(1)
    chance = (counts / counts.sum(axis=1)[:, None].clip(1)) @ (counts.T / n_tokens)
    share = n_same / n_seen.clip(1)
    confirms = share > np.maximum(CONFIRMS, ABOVE_CHANCE * chance)
    confirms &= (np.minimum(share, share.T) < TWIN) & (np.maximum(share, share.T) < PART)
    return (confirms & (n_same >= MIN_COUNT)).any(axis=1)


def _compare_with(core: np.ndarray, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each source's boundaries fit the `core`'s, and its spans meet them."""
    ballots, in_core = marks.ballots, core[marks.sources]
    choices = np.arange(len(in_core))
    sizes = ballots.n_tokens * marks.cast(in_core & (marks.actions != SKIPS))

    def met(selected: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, ...]:
        """Count the choices, those that the core matches, and those that chance would."""
        shape = len(kinds), kinds.max() + 1
        of_kind = crosstab(choices, kinds, shape, 1.0 * (selected & in_core))
        in_ballot = (ballots.choices @ of_kind > 0) * sizes[:, None]
        n_met = (ballots.choices.T @ in_ballot).toarray()[choices, kinds]
        n_own = ballots.choices.T @ sizes
        chance = n_own * in_ballot.sum(axis=0)[kinds] / max(1, sizes.sum())
        return tuple(
            np.bincount(marks.sources, selected * counts, len(core))
            for counts in (n_own, n_met, chance)
        )

    _, n_bounds, chance = met((marks.actions == OPENS) | marks.ending, ballots.tags)
    fits = n_bounds > ABOVE_CHANCE * chance
    _, n_in_type, chance = met(marks.tagging, marks.types)
    by_chance = (chance >= MIN_COUNT) & (n_in_type > BELOW_CHANCE * chance)
    n_own, n_inside, _ = met(marks.tagging, 0 * choices)
    return fits, by_chance | (n_inside > np.maximum(n_own / 2, MIN_COUNT))


def _ignores_words(marks: Marks, source: int, words: np.ndarray) -> bool:
    """Tell whether a word that the source tags once is no likelier to be tagged again."""
    own, of_token = marks.sources == source, marks.ballots.of_token
    n_tagged = np.bincount(words, marks.cast(own & marks.tagging)[of_token])
    n_seen = np.bincount(words, marks.cast(own)[of_token])
    n_tagged, n_seen = n_tagged[n_seen > 1], n_seen[n_seen > 1]
    if n_tagged.sum() < 4 * MIN_COUNT:
        return False
    again = n_tagged @ ((n_tagged - 1) / (n_seen - 1)) / n_tagged.sum()
    usual = n_tagged.sum() / n_seen.sum()
    return bool(again <= usual + 0.05 * (1 - usual))

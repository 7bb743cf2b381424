"""Direct transfer: letting the source's tagger read the new language itself.

A multilingual encoder does that well for a language that it knows, and no better than
chance for another. The projected tags show which is the case.
"""

from typing import Any

import numpy as np

from skfort.corpus import Words, offsets_of
from skfort.signals import Categories, Projection, has_letters
from skfort.taggers import ScoredChains

_SAMPLE_TOKENS = 6000  # An encoder is slow, and these suffice to measure agreement.
_AGREEMENTS, _WEIGHTS = (0.25, 0.65), (0.2, 0.65)
_FLOOR = 0.01


def flat_probabilities(tagger: Any, text: list[Any]) -> np.ndarray:
    """Return a tagger's probabilities for all tokens as one matrix."""
    nothing = np.empty((0, len(tagger.classes_)), np.float32)
    return np.vstack([nothing, *tagger.predict_proba(text)], dtype=np.float32)


def measure_agreement(source: Any, projection: Projection) -> float:
    """Return Cohen's kappa of the two routes, on words whose projection is clear."""
    offsets = offsets_of(projection.sentences)
    step = offsets[-1] // _SAMPLE_TOKENS + 1
    text = projection.sentences[::step]
    is_chosen = np.repeat(np.arange(len(offsets) - 1) % step == 0, np.diff(offsets))
    projected = projection.probabilities[is_chosen]
    theirs = Categories.of(source)
    direct = theirs.merge(flat_probabilities(source, text))
    direct = direct @ (theirs.names[:, None] == projection.categories.names)
    is_clear = (projected.max(axis=1) > 0.8) & has_letters(Words.of(text))
    if not is_clear.any():
        return 0.0
    one, other = (
        np.eye(rows.shape[1])[rows[is_clear].argmax(axis=1)]
        for rows in (projected, direct)
    )
    chance = one.mean(axis=0) @ other.mean(axis=0)
    return float(((one * other).sum(axis=1).mean() - chance) / max(1 - chance, 1e-9))


def transfer_weight(agreement: float) -> float:
    """Return direct transfer's share of the say.

    A slight agreement gets none, as the gain would not repay an encoder's time.
    """
    return float(np.interp(agreement, _AGREEMENTS, _WEIGHTS, left=0))


def pool(
    chains: ScoredChains, direct: np.ndarray, classes: np.ndarray, weight: float
) -> ScoredChains:
    """Return the weighted geometric mean of chains and the source's probabilities."""
    opinion = np.log(direct @ (classes[:, None] == chains.classes) + _FLOOR)
    return chains._replace(
        scores=(1 - weight) * chains.scores + weight * opinion,
        transitions=(1 - weight) * chains.transitions,
        path=None,
    )

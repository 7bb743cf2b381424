"""Merging a crowd's tags, with a tagger as the prior.

People's errors are nearly independent of a tagger's, so the likelihood of their votes
can be multiplied by its probabilities. A rule repeats its errors, and a tagger learns
them, so rules are pooled in another way.
"""

from typing import Any

import numpy as np

from skfort.signals import LabelModel
from skfort.weak._inventory import TagInventory
from skfort.weak._teaching import held_out_opinion
from skfort.weak._text import TrainingText

_INDEPENDENT_SHARE = 0.65
_N_ROUNDS = 2
_VOTE_WEIGHT = 0.7  # Below 1, since people share some mistakes.
_SPAN_BONUS = 1.0  # They miss names more often than they invent them.
_FLOOR = 1e-4  # The votes can overrule even a tagger that is sure.


def is_crowd(model: LabelModel) -> bool:
    """Tell whether most spans are by sources that vote with O, and copy no other."""
    sources = model.sources_[~model.sources_["ignored"]]
    is_independent = sources["outside_votes"] & (sources["part_of"] == "")
    n_spans = sources["n_spans"]
    return bool(n_spans[is_independent].sum() > _INDEPENDENT_SHARE * n_spans.sum())


def are_noisy_rules(model: LabelModel) -> bool:
    """Tell whether sources that are no crowd find the same names, and outvote some."""
    return bool(model.sources_["outside_votes"].any()) and not is_crowd(model)


def merge_crowd(
    estimator: Any,
    model: LabelModel,
    given: TrainingText,
    taught: TrainingText,
    tags: TagInventory,
) -> np.ndarray:
    """Return each token's scores. A round's tagger learns from the round before."""
    likelihoods = np.exp(model.log_likelihoods(given.sentences), dtype=float)
    likelihoods = tags.translate(
        likelihoods, TagInventory(model.classes_, model.scheme_)
    )
    evidence = _VOTE_WEIGHT * np.log(likelihoods.clip(np.finfo(float).tiny))
    evidence += _SPAN_BONUS * (tags.types != "")
    for _ in range(_N_ROUNDS):
        prior = held_out_opinion(estimator, taught, tags, given.raw)
        scores = np.log(prior + _FLOOR) + evidence
        labels = tags.best(scores, given.labels.offsets, given.constraints(tags))
        taught = given._replace(labels=labels)
    return scores

"""Cross-validation that tests on a domain, or a task in a language, that is new."""

from skfort.model_selection._few_shot import (
    FewShotScores,
    check_shots,
    few_shot_groups,
    few_shot_scores,
)
from skfort.model_selection._leaks import (
    fingerprint_labelled,
    has_label,
    is_whole_corpus,
    refuse_leak,
    repeats_training_set,
)
from skfort.model_selection._pairs import LeavePairsOut
from skfort.model_selection._split import DomainPairs, LeaveOneDomainOut, domains_of

__all__ = [
    "DomainPairs",
    "FewShotScores",
    "LeaveOneDomainOut",
    "LeavePairsOut",
    "domains_of",
    "few_shot_groups",
    "few_shot_scores",
]

"""Learning for a target domain that has no labels, and measuring how it differs."""

from skfort.adaptation._augment import FeatureAugmenter
from skfort.adaptation._distillation._tagger import DistilledTagger
from skfort.adaptation._kernel_ratios import KLIEP, KMM, RuLSIF
from skfort.adaptation._label_shift import LabelShiftAdapter
from skfort.adaptation._ratio import ClassifierRatio, effective_sample_size
from skfort.adaptation._report import ShiftReport, shift_report
from skfort.adaptation._robust import DomainRobustTagger
from skfort.adaptation._search import ImportanceWeightedSearchCV
from skfort.adaptation._transfer import Transfer, check_transfer
from skfort.adaptation._variety import variety_space
from skfort.adaptation._weighting import ImportanceWeightedAdapter

__all__ = [
    "KLIEP",
    "KMM",
    "ClassifierRatio",
    "DistilledTagger",
    "DomainRobustTagger",
    "FeatureAugmenter",
    "ImportanceWeightedAdapter",
    "ImportanceWeightedSearchCV",
    "LabelShiftAdapter",
    "RuLSIF",
    "ShiftReport",
    "Transfer",
    "check_transfer",
    "effective_sample_size",
    "shift_report",
    "variety_space",
]

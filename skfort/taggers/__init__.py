"""Taggers that every method builds on, and what all taggers share."""

from skfort.taggers._base import (
    TaggerMixin,
    labeler_tags,
    progress,
    scheme_for_scoring,
    score_by_scheme,
    training_labels,
)
from skfort.taggers._crf import CRFTagger
from skfort.taggers._crf_model import CRFModel
from skfort.taggers._crf_problem import Problem
from skfort.taggers._dictionary_tagger import DictionaryTaggerMixin, Text
from skfort.taggers._documents import (
    BalancedSelfTrainingClassifier,
    TriTrainingClassifier,
)
from skfort.taggers._featurized import FeaturesMixin, has_usual_features
from skfort.taggers._guard import SideLabelsMixin, refusing_leaks, scored_against
from skfort.taggers._hmm import HMMTagger
from skfort.taggers._most_frequent import MostFrequentTagger
from skfort.taggers._samples import (
    count_samples,
    join_samples,
    reusable,
    without_domains,
)
from skfort.taggers._self_training import (
    SelfTrainingTagger,
    TriTrainingTagger,
    standard_text,
)
from skfort.taggers._stream import tag_stream
from skfort.taggers._target import (
    TargetMixin,
    relayed_target,
    select_labelled_target,
    select_target,
    target_params,
    target_sentences,
)
from skfort.taggers._text_models import WORD_PATTERN
from skfort.taggers._token_classifier import TokenClassifier
from skfort.taggers._weighted import fit_weighted, last_step

__all__ = [
    "WORD_PATTERN",
    "BalancedSelfTrainingClassifier",
    "CRFModel",
    "CRFTagger",
    "DictionaryTaggerMixin",
    "FeaturesMixin",
    "HMMTagger",
    "MostFrequentTagger",
    "Problem",
    "SelfTrainingTagger",
    "SideLabelsMixin",
    "TaggerMixin",
    "TargetMixin",
    "Text",
    "TokenClassifier",
    "TriTrainingClassifier",
    "TriTrainingTagger",
    "count_samples",
    "fit_weighted",
    "has_usual_features",
    "join_samples",
    "labeler_tags",
    "last_step",
    "progress",
    "refusing_leaks",
    "relayed_target",
    "reusable",
    "scheme_for_scoring",
    "score_by_scheme",
    "scored_against",
    "select_labelled_target",
    "select_target",
    "standard_text",
    "tag_stream",
    "target_params",
    "target_sentences",
    "training_labels",
    "without_domains",
]

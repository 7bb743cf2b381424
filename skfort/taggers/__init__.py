"""Taggers that every method builds on, and what all taggers share."""

from typing import TYPE_CHECKING

from skfort._utils._lazy import import_on_demand

if TYPE_CHECKING:
    from skfort.taggers._base import (
        DelegatingTaggerMixin,
        TaggerMixin,
        labeler_tags,
        scheme_for_scoring,
        score_by_scheme,
        training_labels,
    )
    from skfort.taggers._calibrated import CalibratedTagger
    from skfort.taggers._columns._tagger import MultiColumnTagger
    from skfort.taggers._crf._adagrad import AdaGrad
    from skfort.taggers._crf._lbfgs import FittedWeights, choose_weights, lbfgs_passes
    from skfort.taggers._crf._model import CRFModel
    from skfort.taggers._crf._pieces import cut_into_pieces
    from skfort.taggers._crf._problem import Problem
    from skfort.taggers._crf._tagger import CRFTagger
    from skfort.taggers._dictionary_tagger import (
        DictionaryTaggerMixin,
        IndexedText,
        Taggings,
        TagsByWord,
    )
    from skfort.taggers._documents._classifiers import (
        BalancedSelfTrainingClassifier,
        TriTrainingClassifier,
    )
    from skfort.taggers._documents._tfidf import WORD_PATTERN
    from skfort.taggers._fast._network import layer_shapes
    from skfort.taggers._fast._tagger import FastTagger
    from skfort.taggers._featurized import FeaturesMixin, has_usual_features
    from skfort.taggers._hmm import HMMTagger
    from skfort.taggers._logistic import fit_logistic, linear_scores, softmax_loss
    from skfort.taggers._most_frequent import MostFrequentTagger
    from skfort.taggers._samples import join_samples, reusable
    from skfort.taggers._self_training._base import standard_text
    from skfort.taggers._self_training._self_training import SelfTrainingTagger
    from skfort.taggers._self_training._tri_training import TriTrainingTagger
    from skfort.taggers._side_data._callers import is_cross_validating
    from skfort.taggers._side_data._gold import scored_against, scored_in_other_units
    from skfort.taggers._side_data._guard import SideLabelsMixin, refusing_leaks
    from skfort.taggers._side_data._target import (
        NoTargetWarning,
        TargetMixin,
        relayed_target,
        select_labelled_target,
        select_target,
        target_for,
        target_params,
        target_sentences,
    )
    from skfort.taggers._span_probabilities import (
        ScoredChains,
        candidate_spans,
        choose_spans,
        scored_chains,
    )
    from skfort.taggers._stream import reads_documents, tag_batches, tag_stream
    from skfort.taggers._tag_weights import weights_of
    from skfort.taggers._tagged_corpus import TaggedCorpus
    from skfort.taggers._token_classifier import TokenClassifier
else:
    __getattr__, __dir__ = import_on_demand(__name__)

__all__ = [
    "BalancedSelfTrainingClassifier",
    "CRFTagger",
    "CalibratedTagger",
    "FastTagger",
    "HMMTagger",
    "MostFrequentTagger",
    "MultiColumnTagger",
    "SelfTrainingTagger",
    "TaggerMixin",
    "TargetMixin",
    "TokenClassifier",
    "TriTrainingClassifier",
    "TriTrainingTagger",
    "select_target",
    "tag_stream",
]

"""The names under which classes and functions are stored, and which are trusted."""

import sys
from pkgutil import resolve_name
from typing import Any

import sklearn
from sklearn.base import BaseEstimator

# All of skfort that a file may name, and where each is found today. The keys are
# part of the file format: after a move or a rename, change only the value.
OWN = {
    "AdaGrad": "taggers._crf._adagrad:AdaGrad",
    "AdjacentParser": "contrastive:AdjacentParser",
    "Architecture": "neural._architecture:Architecture",
    "Axes": "adaptation._domain_classifier:Axes",
    "BalancedSelfTrainingClassifier": "taggers:BalancedSelfTrainingClassifier",
    "BiLSTMTagger": "neural:BiLSTMTagger",
    "ByteRows": "taggers._fast._model:ByteRows",
    "CRF": "crfsuite:CRF",
    "CRFModel": "taggers:CRFModel",
    "CRFTagger": "taggers:CRFTagger",
    "CalibratedTagger": "taggers:CalibratedTagger",
    "CausalChoiceClassifier": "neural:CausalChoiceClassifier",
    "ClassifierRatio": "adaptation:ClassifierRatio",
    "ContextClassifier": "contrastive._tagger._context:ContextClassifier",
    "ContrastiveParser": "contrastive:ContrastiveParser",
    "ContrastiveTagger": "contrastive:ContrastiveTagger",
    "CopyNames": "adaptation._augment:_CopyNames",
    "DawidSkene": "signals:DawidSkene",
    "Describer": "adaptation._describe:Describer",
    "DictFeatures": "features:DictFeatures",
    "DictionaryLabeler": "signals:DictionaryLabeler",
    "DistilledTagger": "adaptation:DistilledTagger",
    "DistributionalFeatures": "features:DistributionalFeatures",
    "DomainPairs": "model_selection:DomainPairs",
    "DomainRobustTagger": "adaptation:DomainRobustTagger",
    "EncoderFeatures": "features:EncoderFeatures",
    "EncoderTagger": "neural:EncoderTagger",
    "EntityRecognizer": "entities:EntityRecognizer",
    "FactorizedZeroShotClassifier": "multilingual:FactorizedZeroShotClassifier",
    "FastModel": "taggers._fast._model:FastModel",
    "FastTagger": "taggers:FastTagger",
    "FeatureAugmenter": "adaptation:FeatureAugmenter",
    "FeatureIndex": "features._token._index:FeatureIndex",
    "FineTunedFeatures": "neural:FineTunedFeatures",
    "GazeLabeler": "signals:GazeLabeler",
    "GazetteerLabeler": "signals:GazetteerLabeler",
    "Guesser": "contrastive._tagger._guesser:Guesser",
    "HMMTagger": "taggers:HMMTagger",
    "Head": "neural._architecture:Head",
    "HiddenLayerCRF": "adaptation._robust_encoder:HiddenLayerCRF",
    "ImportanceWeightedAdapter": "adaptation:ImportanceWeightedAdapter",
    "ImportanceWeightedSearchCV": "adaptation:ImportanceWeightedSearchCV",
    "IncompleteLabelTagger": "weak:IncompleteLabelTagger",
    "JoinedColumns": "features._joined:JoinedColumns",
    "JointTags": "taggers._columns._joint:JointTags",
    "KLIEP": "adaptation:KLIEP",
    "KMM": "adaptation:KMM",
    "KeyTable": "taggers._columns._keys:KeyTable",
    "KeystrokeMTLChunker": "multitask:KeystrokeMTLChunker",
    "KeystrokeReplay": "signals:KeystrokeReplay",
    "KneserNeyLM": "multilingual:KneserNeyLM",
    "LabelModel": "signals:LabelModel",
    "LabelModelOverlap": "signals._annotators._label_model._overlap:Overlap",
    "LabelModelReliability": (
        "signals._annotators._label_model._reliability:Reliability"
    ),
    "LabelModelWords": "signals._annotators._label_model._words:WordCounts",
    "LabelShiftAdapter": "adaptation:LabelShiftAdapter",
    "LargestSourceClassifier": "multilingual:LargestSourceClassifier",
    "LeaveOneDomainOut": "model_selection:LeaveOneDomainOut",
    "LeavePairsOut": "model_selection:LeavePairsOut",
    "Lemmatizer": "taggers._columns._lemmas:Lemmatizer",
    "Lexicon": "neural._vocabulary:EmbeddingVocabulary",
    "LogOdds": "adaptation._domain_classifier:LogOdds",
    "LogisticClassifier": "taggers._logistic:LogisticClassifier",
    "MajorityVote": "signals:MajorityVote",
    "MarkupBrackets": "signals:MarkupBrackets",
    "MarkupLabeler": "signals:MarkupLabeler",
    "MetaLearningAnswerer": "multilingual:MetaLearningAnswerer",
    "MetaLearningTagger": "multilingual:MetaLearningTagger",
    "MostFrequentTagger": "taggers:MostFrequentTagger",
    "MultiColumnTagger": "taggers:MultiColumnTagger",
    "MultiTaskTagger": "multitask:MultiTaskTagger",
    "NearestSourceClassifier": "multilingual:NearestSourceClassifier",
    "NeuralEstimator": "neural:NeuralEstimator",
    "ParallelTextTagger": "multilingual:ParallelTextTagger",
    "PauseLabeler": "signals:PauseLabeler",
    "PhraseIndex": "corpus:PhraseIndex",
    "PieceCutter": "features._subword._cutting:PieceCutter",
    "ProjectionLabeler": "signals:ProjectionLabeler",
    "PrunedAdaGrad": "taggers._crf._pruned._solver:PrunedAdaGrad",
    "PrunedModel": "taggers._crf._pruned._model:PrunedModel",
    "ReferenceCRF": "benchmark:ReferenceCRF",
    "RegexLabeler": "signals:RegexLabeler",
    "RuLSIF": "adaptation:RuLSIF",
    "SelfTrainingTagger": "taggers:SelfTrainingTagger",
    "SharedHeadClassifier": "multilingual:SharedHeadClassifier",
    "SideData": "corpus:SideData",
    "SourceAnnotator": "signals:SourceAnnotator",
    "SourceFeatures": "signals:SourceFeatures",
    "SpellingNormalizer": "features:SpellingNormalizer",
    "SpellingTable": "features._spelling._normalizer:SpellingTable",
    "StemIndex": "taggers._columns._stems:StemIndex",
    "SubwordVectorFeatures": "features:SubwordVectorFeatures",
    "TagDictionary": "corpus:TagDictionary",
    "ToDicts": "features:ToDicts",
    "TokenClassifier": "taggers:TokenClassifier",
    "TokenFeatures": "features:TokenFeatures",
    "TokenUnion": "features:TokenUnion",
    "TriTrainingClassifier": "taggers:TriTrainingClassifier",
    "TriTrainingTagger": "taggers:TriTrainingTagger",
    "UniversalPriorLM": "multilingual:UniversalPriorLM",
    "ValueTable": "features._token._values:ValueTable",
    "Vocabulary": "corpus:Vocabulary",
    "WeakTagger": "weak:WeakTagger",
    "WordAligner": "signals:WordAligner",
    "WordFamilies": "features._distributional._families:WordFamilies",
    "Whitening": "taggers._crf._scaling:Whitening",
    "WordTfidf": "taggers._documents._tfidf:WordTfidf",
    "WordVectorFeatures": "features:WordVectorFeatures",
    "ambiguous_accuracy": "metrics:ambiguous_accuracy",
    "answer_f1": "metrics:answer_f1",
    "contrastive_scorer": "contrastive:contrastive_scorer",
    "directed_attachment": "metrics:directed_attachment",
    "entity_f1": "metrics:entity_f1",
    "exact_match": "metrics:exact_match",
    "reference_features": "benchmark:reference_features",
    "seen_accuracy": "metrics:seen_accuracy",
    "span_f1": "metrics:span_f1",
    "span_precision": "metrics:span_precision",
    "span_recall": "metrics:span_recall",
    "tagging_score": "metrics:tagging_score",
    "token_accuracy": "metrics:token_accuracy",
    "undirected_attachment": "metrics:undirected_attachment",
    "unseen_accuracy": "metrics:unseen_accuracy",
}

# Trusted besides scikit-learn's public estimators, splitters and metrics.
_PARTS = {
    *(f"builtins.{name}" for name in ("bool", "float", "int", "list", "set")),
    *(f"numpy.{kind}{bits}" for kind in ("float", "int") for bits in (32, 64)),
    "pycrfsuite._logparser.TrainLogParser",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose.make_column_selector",
    "sklearn.feature_selection.chi2",
    "sklearn.feature_selection.f_classif",
    "sklearn.metrics._scorer._MultimetricScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    *(
        f"sklearn.model_selection._search_successive_halving.{name}"
        for name in ("HalvingGridSearchCV", "HalvingRandomSearchCV")
    ),
    "sklearn.model_selection._search_successive_halving._SubsampleMetaSplitter",
    "sklearn.model_selection._split._CVIterableWrapper",
    "sklearn.multiclass._ConstantPredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.utils.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn_crfsuite.estimator.CRF",
}
# libsvm trusts the array sizes that it is given, and `load` does not check them.
_UNCHECKED = {
    f"sklearn.svm.{name}" for name in ("NuSVC", "NuSVR", "OneClassSVM", "SVC", "SVR")
}


def name_of(thing: Any) -> str:
    """Return the name under which a class or a function is stored."""
    module = getattr(thing, "__objclass__", thing).__module__ or ""
    if module.partition(".")[0] == "skfort":
        for key, place in OWN.items():
            if place.endswith(f":{thing.__name__}") and find(f"skfort.{key}") is thing:
                return f"skfort.{key}"
    name = f"{module}.{thing.__qualname__}"
    # A public name stays the same when the private module behind it moves.
    public = f"{module.partition('._')[0]}.{thing.__qualname__}"
    return public if name not in _PARTS and _sklearn_export(public) is thing else name


def find(name: str) -> Any:
    """Import what is stored under `name`."""
    package, _, key = name.partition(".")
    return resolve_name(f"skfort.{OWN[key]}" if package == "skfort" else name)


def _sklearn_export(name: str) -> Any:
    """Return what a public module of scikit-learn offers as `name`, or None."""
    module, _, attribute = name.rpartition(".")
    if not module.startswith("sklearn.") or "._" in name:
        return None
    # This imports only the packages that scikit-learn lists as public.
    getattr(sklearn, module.split(".")[1], None)
    return vars(sys.modules[module]).get(attribute) if module in sys.modules else None


def is_known(name: str) -> bool:
    """Tell whether `name` is trusted by default."""
    package, _, key = name.partition(".")
    if package == "skfort":
        return key in OWN
    if name in _PARTS:
        return True
    found = _sklearn_export(name)
    if not hasattr(found, "__qualname__") or name_of(found) != name:
        return False
    if not isinstance(found, type):
        is_score = name.endswith(("_score", "_error", "_loss", "_corrcoef"))
        return is_score and name.startswith("sklearn.metrics.")
    is_splitter = hasattr(found, "get_n_splits")
    return (issubclass(found, BaseEstimator) or is_splitter) and name not in _UNCHECKED


def lineage(cls: type) -> list[str]:
    """Return the stored names of a class and its bases."""
    return [name_of(base) for base in cls.__mro__]

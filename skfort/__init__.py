"""Fortuitous data for scikit-learn: taggers that learn from what lies around."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skfort.adaptation import (
        DistilledTagger,
        DomainRobustTagger,
        ImportanceWeightedAdapter,
    )
    from skfort.contrastive import ContrastiveParser, ContrastiveTagger
    from skfort.corpus import Document, Sentence, SideData, Span
    from skfort.entities import EntityRecognizer
    from skfort.multilingual import (
        FactorizedZeroShotClassifier,
        MetaLearningTagger,
        ParallelTextTagger,
        UniversalPriorLM,
    )
    from skfort.multitask import KeystrokeMTLChunker, MultiTaskTagger
    from skfort.neural import BiLSTMTagger, EncoderTagger
    from skfort.persistence import load, save
    from skfort.taggers import CRFTagger, FastTagger, HMMTagger, MultiColumnTagger
    from skfort.weak import IncompleteLabelTagger, WeakTagger

__version__ = "0.1.0"
__all__ = [
    "BiLSTMTagger",
    "CRFTagger",
    "ContrastiveParser",
    "ContrastiveTagger",
    "DistilledTagger",
    "Document",
    "DomainRobustTagger",
    "EncoderTagger",
    "EntityRecognizer",
    "FactorizedZeroShotClassifier",
    "FastTagger",
    "HMMTagger",
    "ImportanceWeightedAdapter",
    "IncompleteLabelTagger",
    "KeystrokeMTLChunker",
    "MetaLearningTagger",
    "MultiColumnTagger",
    "MultiTaskTagger",
    "ParallelTextTagger",
    "Sentence",
    "SideData",
    "Span",
    "UniversalPriorLM",
    "WeakTagger",
    "load",
    "save",
]

# Names are imported on first use, so that `import skfort` costs nothing.
_HOMES = {
    "BiLSTMTagger": "neural",
    "CRFTagger": "taggers",
    "ContrastiveParser": "contrastive",
    "ContrastiveTagger": "contrastive",
    "DistilledTagger": "adaptation",
    "Document": "corpus",
    "DomainRobustTagger": "adaptation",
    "EncoderTagger": "neural",
    "EntityRecognizer": "entities",
    "FactorizedZeroShotClassifier": "multilingual",
    "FastTagger": "taggers",
    "HMMTagger": "taggers",
    "ImportanceWeightedAdapter": "adaptation",
    "IncompleteLabelTagger": "weak",
    "KeystrokeMTLChunker": "multitask",
    "MetaLearningTagger": "multilingual",
    "MultiColumnTagger": "taggers",
    "MultiTaskTagger": "multitask",
    "ParallelTextTagger": "multilingual",
    "Sentence": "corpus",
    "SideData": "corpus",
    "Span": "corpus",
    "UniversalPriorLM": "multilingual",
    "WeakTagger": "weak",
    "load": "persistence",
    "save": "persistence",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skfort' has no attribute {name!r}")
    return getattr(import_module(f"skfort.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

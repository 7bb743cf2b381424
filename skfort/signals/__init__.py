"""By-products of writing and reading, turned into labels."""

from skfort.signals._aggregation import MajorityVote
from skfort.signals._agreement import Agreement, agreement
from skfort.signals._annotations import merge_annotations, read_annotations
from skfort.signals._dawid_skene import DawidSkene
from skfort.signals._distant import DictionaryLabeler, ProjectionLabeler
from skfort.signals._markup import MarkupBrackets, MarkupLabeler
from skfort.signals._replay import KeystrokeReplay
from skfort.signals._times import GazeLabeler, PauseLabeler, TimedWords

__all__ = [
    "Agreement",
    "DawidSkene",
    "DictionaryLabeler",
    "GazeLabeler",
    "KeystrokeReplay",
    "MajorityVote",
    "MarkupBrackets",
    "MarkupLabeler",
    "PauseLabeler",
    "ProjectionLabeler",
    "agreement",
    "merge_annotations",
    "read_annotations",
]

"""By-products of writing and reading, turned into labels."""

from skfort.signals._aggregation import MajorityVote
from skfort.signals._agreement import Agreement, agreement
from skfort.signals._annotations import merge_annotations, read_annotations
from skfort.signals._dawid_skene import DawidSkene
from skfort.signals._labelers import GazeLabeler, PauseLabeler, TimedWords
from skfort.signals._replay import KeystrokeReplay

__all__ = [
    "Agreement",
    "DawidSkene",
    "GazeLabeler",
    "KeystrokeReplay",
    "MajorityVote",
    "PauseLabeler",
    "TimedWords",
    "agreement",
    "merge_annotations",
    "read_annotations",
]

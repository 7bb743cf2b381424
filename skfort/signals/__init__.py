"""By-products of writing and reading, turned into labels."""

from skfort.signals._labelers import GazeLabeler, PauseLabeler, TimedWords
from skfort.signals._replay import KeystrokeReplay

__all__ = ["GazeLabeler", "KeystrokeReplay", "PauseLabeler", "TimedWords"]

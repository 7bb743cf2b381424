"""Taggers that also learn from other corpora. They need the ``[neural]`` extra."""

from skfort.multitask._keystrokes import KeystrokeMTLChunker
from skfort.multitask._tagger import MultiTaskTagger

__all__ = ["KeystrokeMTLChunker", "MultiTaskTagger"]

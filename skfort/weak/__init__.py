"""Taggers that learn from gazetteers, rules, crowds and half-finished annotation."""

from skfort.weak._incomplete._tagger import IncompleteLabelTagger
from skfort.weak._tagger import WeakTagger

__all__ = ["IncompleteLabelTagger", "WeakTagger"]

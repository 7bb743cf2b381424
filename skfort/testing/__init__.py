"""Checks for people who write a tagger of their own."""

from skfort.testing._check_tagger import check_tagger

__all__ = ["check_tagger"]

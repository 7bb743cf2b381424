"""Supervised taggers, and the mixin that all taggers share."""

from skfort.taggers._base import TaggerMixin, progress

__all__ = ["TaggerMixin", "progress"]

"""Saving models, and loading them without running their author's code."""

from skfort.persistence._files import load, save
from skfort.persistence._trust import UntrustedError

__all__ = ["UntrustedError", "load", "save"]

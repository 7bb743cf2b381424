"""Saving models, and loading them without running their author's code."""

from skfort.persistence._files import check_replaceable, load, save
from skfort.persistence._trust import UntrustedError

__all__ = ["UntrustedError", "load", "save"]

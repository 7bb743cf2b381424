"""Seeing what a tagger does: its errors, its reasons, bad labels and useful data."""

from skfort.inspection._display import Display, show
from skfort.inspection._errors import error_table
from skfort.inspection._explain import explain
from skfort.inspection._label_errors import find_label_errors
from skfort.inspection._selection import select_for_labeling
from skfort.inspection._signals import signal_report

__all__ = [
    "Display",
    "error_table",
    "explain",
    "find_label_errors",
    "select_for_labeling",
    "show",
    "signal_report",
]

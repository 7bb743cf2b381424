"""What the plots share."""

from collections.abc import Iterable
from typing import Any

from skfort._utils import require

# Markers tell series apart in print, and for colour-blind readers.
MARKERS = "osD^vPX*"


def new_axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    """Return `ax` or, if it is None, the axes of a new figure of `size` inches."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plot")
        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    return ax


def add_legend(ax: Any, handles: Iterable[Any], names: Iterable[Any]) -> None:
    """Add a legend in which names stay text, even with $ or a leading underscore."""
    handles = list(handles)
    legend = ax.legend(handles, [""] * len(handles))
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=str(name), parse_math=False)

"""Which labels a tagger takes for which."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skfort._utils import PositiveInt, checked
from skfort.plot._axes import new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTHING = "(none)"


@checked
def plot_confusions(
    errors: pd.DataFrame, *, max_labels: PositiveInt = 15, ax: "Axes | None" = None
) -> "Axes":
    """Draw how often each gold label gets each wrong one.

    Missed spans are in the column "(none)", and spurious ones in that row. The diagonal
    holds spans that have the right label and a wrong boundary.

    Parameters
    ----------
    errors : DataFrame
        The result of `skfort.inspection.error_table`.
    max_labels : int, default=15
        Only this many labels are drawn: those that are in the most errors.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
        The plot.

    Examples
    --------
    >>> from skfort.inspection import error_table
    >>> ax = plot_confusions(error_table([["a", "b"]], [["N", "V"]], [["N", "N"]]))
    """
    pairs = errors[["gold", "predicted"]].map(
        lambda v: _NOTHING if pd.isna(v) else str(v)
    )
    common = pd.Series(pairs.to_numpy().ravel()).value_counts().index[:max_labels]
    labels = sorted(common, key=lambda label: (label == _NOTHING, label))
    table = pd.crosstab(pairs["gold"], pairs["predicted"])
    counts = table.reindex(index=labels, columns=labels, fill_value=0).to_numpy(int)
    ax = new_axes(ax, (2.5 + 0.4 * len(labels), 1.8 + 0.35 * len(labels)))
    ax.set(xlabel="predicted", ylabel="gold")
    if labels:
        ax.imshow(counts, cmap="Oranges", vmin=0, aspect="auto")
    for row, column in np.argwhere(counts):
        colour = "white" if counts[row, column] > 0.6 * counts.max() else "black"
        ax.text(
            column, row, counts[row, column], c=colour, ha="center", va="center", size=8
        )
    ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", parse_math=False)
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.tick_params(length=0)
    return ax

"""Learning curves of few-shot adaptation."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any, Literal

from skfort._utils import checked
from skfort.model_selection import FewShotScores
from skfort.plot._axes import MARKERS, add_legend, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {"mean": "Mean score", "worst": "Score of the worst group"}


@checked
def plot_few_shot_curves(
    scores: FewShotScores | Mapping[Any, FewShotScores],
    statistic: Literal["mean", "worst"] = "mean",
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the score against the number of samples adapted to.

    The band around a curve is one standard deviation over support sets. It shows how
    much the choice of samples matters, and is not the standard error of the mean.

    Parameters
    ----------
    scores : FewShotScores, or a mapping of name to FewShotScores
        From `skfort.model_selection.few_shot_scores`. Each name gets a curve.
    statistic : {"mean", "worst"}, default="mean"
        The mean over languages or domains, or the worst of them.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
        The axes with the plot.
    """
    named = scores if isinstance(scores, Mapping) else {None: scores}
    if not named or not all(isinstance(one, FewShotScores) for one in named.values()):
        raise TypeError(
            "scores must be what few_shot_scores returned, or a dict of those."
        )
    ax, lines, ticks = new_axes(ax), [], set[int]()
    for one, marker in zip(named.values(), cycle(MARKERS)):
        table = one.summary()
        middle, spread = table[statistic], table[f"{statistic}_std"]
        lines += ax.plot(table.index, middle, marker=marker, mfc="none")
        band = {"color": lines[-1].get_color(), "alpha": 0.15, "linewidth": 0}
        ax.fill_between(table.index, middle - spread, middle + spread, **band)
        ticks.update(table.index)
    if isinstance(scores, Mapping):
        add_legend(ax, lines, scores)
    ax.set(xlabel="Shots", ylabel=_LABELS[statistic], xticks=sorted(ticks))
    return ax

"""Plots of how domains differ, and of what that costs."""

from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from skfort._utils import Samples
from skfort.adaptation import variety_space
from skfort.corpus import Sentences
from skfort.plot._axes import MARKERS, add_legend, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_score_by_unseen_rate(
    table: pd.DataFrame, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot each estimator's score on each domain against its unseen-word rate.

    The flatter an estimator's line, the less it depends on having seen a word. The
    bars are the table's confidence intervals.

    Parameters
    ----------
    table : DataFrame
        What `skfort.benchmark.benchmark` returned for taggers, or some of its rows.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
        The axes with the plot.
    """
    rows = pd.DataFrame(table).reset_index()
    needed = ["source", "target", "estimator", "unseen_rate", "score", "low", "high"]
    if not set(needed) <= set(rows.columns) or rows["unseen_rate"].isna().all():
        raise ValueError(
            "table must be what benchmark returns for tagged sentences, with all its "
            "columns and index levels. Documents and rows have no unseen-word rate."
        )
    ax, rows = new_axes(ax), rows.sort_values("unseen_rate")
    names, lines = table.index.unique("estimator"), []
    for name, marker in zip(names, cycle(MARKERS)):
        part = 100 * rows.loc[rows["estimator"] == name, needed[3:]]
        (line,) = ax.plot(
            part["unseen_rate"], part["score"], marker=marker, mfc="none", lw=1
        )
        ax.vlines(
            part["unseen_rate"], part["low"], part["high"], line.get_color(), lw=1
        )
        lines.append(line)
    add_legend(ax, lines, names)

    splits = rows.drop_duplicates(["source", "target"])
    labels = splits["target"].astype(str)
    if not labels.is_unique:
        labels = splits["source"].astype(str) + " to " + labels
    # Names too close to be read apart share a tick.
    rates = 100 * splits["unseen_rate"]
    ticks = (rates.diff() > (rates.max() - rates.min()) / 30).cumsum()
    ax.secondary_xaxis("top").set_xticks(
        rates.groupby(ticks).mean(),
        labels.groupby(ticks).agg(",\n".join),
        rotation=90,
        parse_math=False,
    )
    chosen = table.attrs.get("metric")
    metric = "Span F1" if chosen == "f1" else "Accuracy"
    if isinstance(chosen, dict):  # Each task has its own.
        metric = "Score"
    ax.set(xlabel="Test words unseen in training, %", ylabel=f"{metric}, %")
    return ax


def plot_variety_space(
    X: Sentences | Samples,
    groups: ArrayLike | None = None,
    *,
    n_points: int = 20,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a map of the domains, with one point for each stretch of text or rows.

    Parameters
    ----------
    X : sentences, documents or rows
        The samples, which `skfort.adaptation.variety_space` turns into points.
    groups : array-like of shape (n_samples,), default=None
        The domains, for an X that does not carry them.
    n_points : int, default=20
        The largest number of points for each domain.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
        The axes with the plot.
    """
    domains = variety_space(X, groups, n_points=n_points).groupby("domain", sort=False)
    ax, clouds = new_axes(ax), {}
    for (name, points), marker in zip(domains, cycle(MARKERS)):
        clouds[name] = ax.scatter(points["x"], points["y"], marker=marker, alpha=0.7)
    add_legend(ax, clouds.values(), clouds)
    ax.set(xlabel="First principal component", ylabel="Second principal component")
    ax.set_aspect("equal", adjustable="datalim")  # Distances are what the map shows.
    return ax

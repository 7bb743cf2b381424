"""Plots of scores by task and language, and of errors against uncertainty."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype

from skfort.corpus import (
    Labels,
    Tag,
    TagLists,
    Weights,
    check_aligned,
    flatten,
    object_array,
    one_label_each,
)
from skfort.plot._axes import MARKERS, add_legend, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Tags = TagLists | Iterable[Tag | None]
_METRIC_NAMES = {"f1": "span F1", "accuracy": "accuracy"}


def plot_scores_by_pair(table: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a heat map of scores, with a row per task and a column per language.

    Parameters
    ----------
    table : DataFrame
        Scores from 0 to 1, as `skfort.metrics.scores_by_pair` returns. NaN is left
        blank. A table with negative values, such as the difference of two, is drawn
        in two colours around 0.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure of a size that suits the table.

    Returns
    -------
    matplotlib Axes
        The axes with the plot.
    """
    values = _as_percent(table)
    n_rows, n_columns = values.shape
    ax = new_axes(ax, (2.6 + 0.42 * n_columns, 1.1 + 0.45 * n_rows))
    if np.nanmin(values) < 0:
        limit = np.nanmax(np.abs(values))
        colours, spec = {"cmap": "RdBu", "vmin": -limit, "vmax": limit}, "+.1f"
    else:
        colours, spec = {"cmap": "viridis", "vmin": 0, "vmax": 100}, ".1f"
    image = ax.imshow(values, aspect="auto", **colours)
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        is_dark = np.dot(image.to_rgba(value)[:3], [0.3, 0.59, 0.11]) < 0.5
        colour = "white" if is_dark else "black"
        ax.text(
            column, row, f"{value:{spec}}", c=colour, ha="center", va="center", size=8
        )
    metrics = table.attrs.get("metrics", {})
    rows = [
        f"{task} ({_METRIC_NAMES[metrics[task]]})" if task in metrics else str(task)
        for task in table.index
    ]
    columns = list(map(str, table.columns))
    rotation = 90 if max(map(len, columns)) > 4 else 0
    ax.set_xticks(range(n_columns), columns, rotation=rotation, parse_math=False)
    ax.set_yticks(range(n_rows), rows, parse_math=False)
    ax.tick_params(length=0)
    ax.figure.colorbar(image, ax=ax, label="%", aspect=4 + 3 * n_rows, pad=0.02)
    return ax


def _as_percent(table: Any) -> np.ndarray:
    if isinstance(table, pd.DataFrame) and all(map(is_numeric_dtype, table.dtypes)):
        values = table.to_numpy(float)
        if not np.isnan(values).all() and np.nanmax(np.abs(values)) <= 1:
            return 100 * values
    raise ValueError(
        "table must be a DataFrame of scores from 0 to 1, or of their differences, "
        "such as scores_by_pair returns."
    )


def plot_risk_coverage(
    y_true: _Tags,
    y_pred: _Tags | Mapping[Any, _Tags],
    entropy: Weights | Mapping[Any, Weights],
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the error rate that is left when a tagger skips its least sure tokens.

    Each point is a threshold on entropy: the share of tokens at or below it, and the
    share of those that are wrong. Uninformative entropy gives a flat line. The
    line starts at 1% of the tokens. Plot one task at a time, since tokens outside any
    span are mostly easy.

    Parameters
    ----------
    y_true : list of lists of tags
        The gold tags. Tokens whose tag is None or a set are skipped. For plain rows,
        give one label per row here and in `y_pred`, and one number in `entropy`.
    y_pred : list of lists of tags, or a mapping of names to those
        Predictions made without abstaining. A mapping draws a line for each name.
    entropy : list of lists of float, or a mapping of the same names to those
        Each token's entropy, or any other measure that grows with uncertainty.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
        The axes with the plot.
    """
    predictions, entropies = (
        value if isinstance(value, Mapping) else {None: value}
        for value in (y_pred, entropy)
    )
    if predictions.keys() != entropies.keys():
        raise ValueError(
            "y_pred and entropy must map the same names, if either is a dict."
        )
    if not any(is_list_like(label, allow_sets=False) for label in y_true):
        y_true = one_label_each(y_true)
        predictions, entropies = (
            {name: one_label_each(values) for name, values in named.items()}
            for named in (predictions, entropies)
        )
    gold = Labels.from_tags(y_true, name="y_true")
    if not gold.known.any():
        raise ValueError("There is nothing to plot: y_true has no known tag.")
    curves = [_risks(gold, predictions[name], entropies[name]) for name in predictions]
    ax, lines = new_axes(ax), []
    for curve, marker in zip(curves, cycle(MARKERS)):
        lines += ax.plot(*curve, marker=marker, markevery=0.15, mfc="none")
    if isinstance(y_pred, Mapping):
        add_legend(ax, lines, y_pred)
    ax.set(xlabel="Tokens answered, %", ylabel="Errors among them, %", xlim=(0, 101))
    ax.set_ylim(bottom=0, auto=None)
    return ax


def _risks(gold: Labels, y_pred: Any, entropy: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the coverage and the risk at each threshold, in percent."""
    tags = check_aligned(y_pred, gold.offsets, "y_pred", to="y_true")
    rows = check_aligned(entropy, gold.offsets, "entropy", "numbers", to="y_true")
    uncertainty = np.array(flatten(rows), float)[gold.known]
    if np.isnan(uncertainty).any():
        raise ValueError("entropy holds NaN. Give a number for every scored token.")
    wrong = gold.flat != object_array(flatten(tags))
    # No threshold can separate tokens of equal entropy.
    levels = np.unique(uncertainty, return_inverse=True)[1]
    answered = np.bincount(levels).cumsum()
    errors = np.bincount(levels, wrong[gold.known]).cumsum()
    # An error rate among the first few tokens is noise that would set the scale.
    shown = answered >= 0.01 * len(uncertainty)
    return 100 * answered[shown] / len(uncertainty), 100 * (errors / answered)[shown]

"""The pictures of a report, as SVG that a page can hold."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from skfort._utils import require
from skfort.plot import MARKERS, add_legend

_STYLE = {
    "svg.fonttype": "none",  # The browser has fonts for scripts that matplotlib lacks.
    "svg.hashsalt": "skfort",
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_NOT_XML = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def draw(plot: Callable[..., Any], data: Any, height: float) -> str:
    """Return the ``data:`` URL of what ``plot(data, ax=...)`` draws."""
    matplotlib, svg = require("matplotlib", "plot"), io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not")
        figure = require("matplotlib.figure", "plot").Figure(
            (8.5, height), layout="constrained"
        )
        if legend := plot(data, ax=figure.subplots()).get_legend():
            legend.set_loc("upper left")
            legend.set(bbox_to_anchor=(1.01, 1), frame_on=False)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    content = _NOT_XML.sub("\ufffd", svg.getvalue()).encode()
    return f"data:image/svg+xml;base64,{b64encode(content).decode()}"


def plot_scores(table: pd.DataFrame, *, ax: Any) -> Any:
    """Draw each score with its interval, in a band for each held-out part."""
    names = table.index.unique("estimator")
    splits = table.droplevel("estimator").index.unique()
    shifts = np.linspace(-0.5, 0.5, len(names) + 2)[1:-1]
    dots = []
    for name, shift, marker in zip(names, shifts, cycle(MARKERS)):
        scores = 100 * table.xs(name, level="estimator")
        rows = np.arange(len(splits)) + shift
        dots += ax.plot(scores["score"], rows, marker)
        ax.hlines(rows, scores["low"], scores["high"], dots[-1].get_color())
    for row in range(0, len(splits), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    # A level that never changes, such as a source of "rest", is left out.
    levels = splits.to_frame().astype(str)
    shown = levels.loc[:, (levels.nunique() > 1) | (levels.columns == "target")]
    ax.set_yticks(range(len(splits)), shown.agg(" → ".join, axis=1), parse_math=False)
    ax.tick_params(axis="y", length=0)
    ax.set(xlabel="Score, %", ylim=(len(splits) - 0.5, -0.5))
    ax.grid(axis="x", alpha=0.3)
    add_legend(ax, dots, names)
    return ax

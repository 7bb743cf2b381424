"""Plots. Each returns its matplotlib axes, and needs the [plot] extra."""

from skfort.plot._axes import MARKERS, add_legend
from skfort.plot._confusions import plot_confusions
from skfort.plot._few_shot import plot_few_shot_curves
from skfort.plot._pairs import plot_risk_coverage, plot_scores_by_pair
from skfort.plot._pauses import plot_pause_distribution, plot_pause_splits
from skfort.plot._shift import plot_score_by_unseen_rate, plot_variety_space

__all__ = [
    "plot_confusions",
    "plot_few_shot_curves",
    "plot_pause_distribution",
    "plot_pause_splits",
    "plot_risk_coverage",
    "plot_score_by_unseen_rate",
    "plot_scores_by_pair",
    "plot_variety_space",
]

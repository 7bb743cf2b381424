import pandas as pd
import pytest

from skfort.model_selection import FewShotScores
from skfort.plot import plot_few_shot_curves

Figure = pytest.importorskip("matplotlib.figure").Figure

ROWS = [("a", 0, 0.2), ("b", 0, 0.4), ("a", 5, 0.8), ("b", 5, 0.6)]
SCORES = FewShotScores(
    pd.DataFrame(ROWS, columns=["group", "shots", "score"]).assign(draw=0)
)


@pytest.mark.parametrize(
    ("statistic", "heights"), [("mean", [0.3, 0.7]), ("worst", [0.2, 0.6])]
)
def test_draws_the_statistic_against_shots(statistic, heights):
    (line,) = plot_few_shot_curves(SCORES, statistic, ax=Figure().subplots()).lines
    assert list(line.get_xdata()) == [0, 5]
    assert list(line.get_ydata()) == pytest.approx(heights)


def test_names_stay_text():
    ax = plot_few_shot_curves({"_x": SCORES, r"$\no$": SCORES}, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().texts] == ["_x", r"$\no$"]


def test_refuses_a_summary():
    with pytest.raises(TypeError, match="few_shot_scores"):
        plot_few_shot_curves(SCORES.summary())

import io

import numpy as np
import pandas as pd
import pytest

from skfort.plot import plot_risk_coverage, plot_scores_by_pair

Figure = pytest.importorskip("matplotlib.figure").Figure
AWKWARD = r"_$\nonsense$"
GOLD, PREDICTED = [["N", "V", None], ["N", "V"]], [["N", "N", "N"], ["N", "V"]]
ENTROPY = [[0.1, 0.5, 0.0], [0.5, 0.9]]


@pytest.fixture
def ax():
    return Figure().subplots()


def test_each_score_is_written_in_its_cell(ax):
    table = pd.DataFrame([[0.5, np.nan], [0.25, 1]], ["ner", "pos"], ["wol", AWKWARD])
    table.attrs["metrics"] = {"ner": "f1"}
    plot_scores_by_pair(table, ax=ax).figure.savefig(io.BytesIO(), format="svg")
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "50.0", (0, 1): "25.0", (1, 1): "100.0"}
    assert ax.get_yticklabels()[0].get_text() == "ner (span F1)"


def test_differences_are_centred_on_zero(ax):
    plot_scores_by_pair(pd.DataFrame([[-0.25, 0.125]]), ax=ax)
    assert ax.images[0].get_clim() == (-25, 25)


@pytest.mark.parametrize("rows", [[], [[76.8]], [["good"]], [[np.nan]]])
def test_what_holds_no_scores_is_refused(rows, ax):
    with pytest.raises(ValueError, match="from 0 to 1"):
        plot_scores_by_pair(pd.DataFrame(rows), ax=ax)


def test_risk_is_measured_at_each_threshold(ax):
    plot_risk_coverage(GOLD, {AWKWARD: PREDICTED}, {AWKWARD: ENTROPY}, ax=ax)
    ax.figure.savefig(io.BytesIO(), format="svg")
    expected = [[25, 0], [75, 100 / 3], [100, 25]]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected)
    assert ax.get_legend().get_texts()[0].get_text() == AWKWARD


def test_plain_rows_give_the_same_curve(ax):
    plot_risk_coverage(GOLD, PREDICTED, ENTROPY, ax=ax)
    plot_risk_coverage(*map(np.concatenate, (GOLD, PREDICTED, ENTROPY)), ax=ax)
    np.testing.assert_array_equal(*(line.get_xydata() for line in ax.lines))


@pytest.mark.parametrize(
    ("entropy", "message"),
    [
        ([[0, 0, 0], [0]], "Sentence 1"),
        ([[np.nan, 0, 0], [0, 0]], "NaN"),
        ({"a": ENTROPY}, "same names"),
    ],
)
def test_unusable_entropy_is_explained(entropy, message, ax):
    with pytest.raises(ValueError, match=message):
        plot_risk_coverage(GOLD, PREDICTED, entropy, ax=ax)

import io

import numpy as np
import pytest

from skfort import CRFTagger
from skfort.benchmark import benchmark
from skfort.datasets import load_sample
from skfort.plot import plot_score_by_unseen_rate, plot_variety_space

Figure = pytest.importorskip("matplotlib.figure").Figure
AWKWARD = r"_$\nonsense$"


@pytest.fixture
def sample():
    X, y = load_sample()
    return [s.replace(domain=AWKWARD) if s.domain == "news" else s for s in X], y


def legend_after_drawing(ax):
    ax.figure.savefig(io.BytesIO(), format="svg")
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_each_estimator_is_a_line_through_its_scores(sample):
    table = benchmark({AWKWARD: CRFTagger()}, *sample, baselines={})
    ax = plot_score_by_unseen_rate(table, ax=Figure().subplots())
    expected = 100 * table.sort_values("unseen_rate")[["unseen_rate", "score"]]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected)
    assert legend_after_drawing(ax) == [AWKWARD]
    with pytest.raises(ValueError, match="what benchmark returns"):
        plot_score_by_unseen_rate(table.summary())


def test_each_domain_is_a_cloud(sample):
    ax = plot_variety_space(sample[0], n_points=3, ax=Figure().subplots())
    assert [len(cloud.get_offsets()) for cloud in ax.collections] == [3] * 4
    assert legend_after_drawing(ax) == [AWKWARD, "tweets", "speech", "recipes"]

import pytest

from skfort.corpus import Sentence
from skfort.plot import plot_pause_distribution, plot_pause_splits

Figure = pytest.importorskip("matplotlib.figure").Figure
MATH = r"$\broken{$"
SENTENCE = Sentence(
    ["a", "b", MATH, "d", ",", "e"],
    extras={
        "pause": [None, 100, 900, 300, 5000, 7000],
        "uncertain": [False] * 5 + [True],
        "pos": ["N", "N", MATH, "N", ".", "V"],
    },
)


@pytest.fixture
def ax():
    return Figure().subplots()


def labels(ax):
    ax.figure.draw_without_rendering()
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("by", ["pos", [SENTENCE.extras["pos"]]])
def test_boxes_hold_the_known_pauses_of_words(ax, by):
    plot_pause_distribution([SENTENCE], by, ax=ax)
    assert labels(ax) == ["N (2)", f"{MATH} (1)"]
    medians = [line.get_xdata()[0] for line in ax.lines if line.get_linewidth() == 2]
    assert medians == [200, 900]


def test_only_the_largest_groups_are_shown(ax):
    plot_pause_distribution([SENTENCE], "pos", max_groups=1, ax=ax)
    assert labels(ax) == ["N (2)"]


def test_a_missing_grouping_is_explained(ax):
    with pytest.raises(ValueError, match=r"tagger\.predict"):
        plot_pause_distribution([SENTENCE], "upos", ax=ax)


def test_a_sentence_splits_at_long_pauses_before_certain_words(ax):
    plot_pause_splits(SENTENCE, ax=ax)
    assert labels(ax) == ["a b", f"{MATH} d , [e]"]
    assert [bar.get_width() for bar in ax.patches] == [0, 900]

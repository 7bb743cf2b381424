import pytest
from sklearn.model_selection import cross_val_predict

from skfort.benchmark import benchmark
from skfort.benchmark._tasks import OnePerTask
from skfort.datasets import load_sample
from skfort.metrics import scores_by_pair
from skfort.model_selection import LeavePairsOut
from skfort.taggers import MostFrequentTagger


@pytest.fixture(scope="module")
def grid():
    """Two tasks, with the sample's domains standing for languages."""
    (X, y), (X_chunk, y_chunk) = load_sample("pos"), load_sample("chunk")
    return [s.replace(language=s.domain) for s in [*X, *X_chunk]], [*y, *y_chunk]


def test_each_held_out_pair_has_its_rows(grid):
    X, y = grid
    table = benchmark({}, X, y, cv=LeavePairsOut())
    tagger = OnePerTask(MostFrequentTagger())
    expected = scores_by_pair(
        y, cross_val_predict(tagger, X, y, cv=LeavePairsOut()), X=X
    )
    scores = table.xs("most frequent tag", level="estimator")["score"]
    assert scores.droplevel("source").to_dict() == expected.stack().to_dict()
    assert table.attrs["metric"] == {"pos": "accuracy", "chunk": "f1"}
    summary = table.summary()["score"].xs("most frequent tag", level="estimator")
    assert summary.to_dict() == expected.mean(axis=1).round(4).to_dict()


def test_mixed_tasks_score_as_each_does_alone(grid):
    mixed = benchmark({}, *grid)["score"]
    for task in ("pos", "chunk"):
        alone = benchmark({}, *load_sample(task))["score"]
        assert mixed.xs(task).to_dict() == alone.to_dict()


def test_a_tagger_that_mixes_up_the_tasks_is_named(grid):
    with pytest.raises(ValueError, match="'blind'"):
        benchmark({"blind": MostFrequentTagger()}, *grid, baselines={})

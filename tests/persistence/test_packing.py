"""Models are small, and every value comes back exactly."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skfort import CRFTagger, save
from skfort.datasets import load_sample
from skfort.persistence import _archive

RANDOM = np.random.default_rng(0)
ON_GRID = RANDOM.integers(-20, 20, (900, 16)) / 64
ODD = [np.inf, -np.inf, np.nan, 0.1, 1e30, 1e-40, -2.0, 127 / 64, 2.0]
ARRAYS = {
    "grid": ON_GRID.astype(np.float32),
    "grid with others": np.append(ON_GRID, ODD),
    "half": ON_GRID.astype(np.float16),
    "sparse": RANDOM.normal(size=9000) * (RANDOM.random(9000) < 0.1),
    "zeros": np.zeros((3, 40, 50), np.float32),
    "rising": np.cumsum(RANDOM.integers(9, size=9000)) - 100,
    "extremes": np.repeat([-(2**63), 2**63 - 1], 900),
    "keys": RANDOM.integers(300, size=(3000, 4)).astype(np.uint32),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_a_packed_array_is_small_and_whole(name, again, path):
    array = ARRAYS[name]
    found = again(array)
    assert_array_equal(found, array, strict=True)
    assert found.flags.writeable
    assert found.flags.c_contiguous
    assert path.stat().st_size < array.nbytes / 2


def test_arrays_that_do_not_pack_come_back_too(again):
    arrays = [RANDOM.normal(size=9000), ON_GRID.T, ON_GRID.astype(">f4")]
    for found, array in zip(again(arrays), arrays, strict=True):
        assert_array_equal(found, array, strict=True)


def test_a_model_that_compresses_past_the_limit_still_loads(again, monkeypatch):
    monkeypatch.setattr(_archive, "MAX_EXPANSION", 50_000)
    arrays = [np.zeros(30_000, np.uint8) for _ in range(5)]
    assert_array_equal(again(arrays), arrays)


def test_a_crf_is_small_and_goes_on_learning_as_if_never_saved(again, path):
    X, y = load_sample("chunk")
    tagger = CRFTagger().fit(X[:150], y[:150])
    save(tagger, path)
    assert path.stat().st_size < len(pickle.dumps(tagger)) / 6
    loaded = again(tagger)
    assert_array_equal(
        *(m.partial_fit(X[150:], y[150:]).coef_ for m in (tagger, loaded))
    )

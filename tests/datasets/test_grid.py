from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from skfort.corpus import UPOS_TO_UNIVERSAL, convert_spans, rows_by_pair
from skfort.datasets import (
    _grid,
    _registry,
    fetch_grid,
    fetch_uriel,
    language_distances,
)

ENTITY_TAGS = {"O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "I-ORG"}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(_registry, "_download", lambda url, *_: pytest.fail(url))


def test_every_cell_has_the_common_tags(data_dir):
    X, y = fetch_grid(subset="test")
    cells = rows_by_pair(X)
    assert len(cells) == 46
    for (task, language), rows in cells.items():
        tags = [y[row] for row in rows]
        assert [len(X[row]) for row in rows] == list(map(len, tags))
        if task == "pos":
            assert set().union(*tags) <= set(UPOS_TO_UNIVERSAL)
        elif language != "tgl":
            assert {"B-PER", "B-LOC", "B-ORG"} <= set().union(*tags) <= ENTITY_TAGS
            assert list(convert_spans(tags, "IOB2")) == tags


@pytest.mark.parametrize("language", ["amh", "dan", "hye", "kin", "tgl"])
def test_no_text_is_in_two_cells_or_subsets(data_dir, language):
    parts = [
        set(map("".join, fetch_grid(language, task, subset)[0]))
        for task in _grid.TASKS
        for subset in _grid.SUBSETS
    ]
    assert all(parts)
    assert all(first.isdisjoint(second) for first, second in combinations(parts, 2))


def test_a_draw_depends_only_on_its_cell_and_seed(data_dir):
    X, _ = fetch_grid(["am", "mr"], max_sentences=20)
    assert set(Counter((s.task, s.language) for s in X).values()) == {20}
    assert fetch_grid("mar", "ner", max_sentences=20)[0] == X[60:]
    assert all(s in X[60:] for s in fetch_grid("mar", "ner", max_sentences=5)[0])
    assert fetch_grid("mar", "ner", max_sentences=20, random_state=1)[0] != X[60:]


def test_entities_keep_their_bounds_when_types_merge():
    tags = ["B-GPE", "I-GPE", "B-FAC", "B-DATE", "I-PERSON", "O"]
    expected = ["B-LOC", "I-LOC", "B-LOC", "O", "B-PER", "O"]
    assert _grid._common_entities([tags]) == [expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"languages": "fr"}, "'wol'"),
        ({"languages": []}, "empty"),
        ({"tasks": "chunk"}, "'ner'"),
        ({"subset": "dev"}, "'test'"),
        ({"max_sentences": 0}, "max_sentences"),
    ],
)
def test_a_wrong_choice_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        fetch_grid(**options)


def test_typology_covers_the_grid_and_min_nan(data_dir):
    typology = fetch_uriel()
    assert typology.shape == (7970, 289)
    assert typology.loc[["nan", "tur"], "S_SVO"].tolist() == [1, 0]
    distances = language_distances(typology, _grid.CORPORA)
    assert distances["dan"].drop("dan").idxmin() == "swe"


def test_distances_are_cosine_distances():
    values = np.random.default_rng(0).integers(2, size=(3, 300), dtype=np.int8)
    typology = pd.DataFrame(values, ["eng", "nan", "mine"])
    distances = language_distances(typology, ["en", "nan", "mine"])
    np.testing.assert_allclose(distances, cdist(values, values, "cosine"), atol=1e-12)


def test_a_language_without_features_is_named():
    typology = pd.DataFrame([[1, 0], [0, 0]], ["eng", "deu"])
    with pytest.raises(ValueError, match=r"\['deu', 'wol'\]"):
        language_distances(typology, ["en", "de", "wo"])

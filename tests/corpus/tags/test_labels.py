import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skfort.corpus import Labels, batches, offsets_of, select_rows, unflatten

tags = st.sampled_from(["N", "V", 3])
partial_tags = st.one_of(tags, st.none(), st.sets(tags, min_size=1))
rows = st.lists(st.lists(st.integers(), max_size=5), max_size=8)


@given(st.lists(st.lists(partial_tags, max_size=5), max_size=4))
def test_tags_survive_encoding(y):
    assert list(Labels.from_tags(y).to_tags()) == y


@given(st.lists(partial_tags, max_size=8))
def test_a_token_allows_the_classes_that_its_tag_names(row):
    labels, classes = Labels.from_tags([row]), [3, "N", "V"]
    expected = [
        [tag is None or c in (tag if isinstance(tag, set) else {tag}) for c in classes]
        for tag in row
    ]
    assert labels.allowed(classes)[labels.codes].tolist() == expected
    assert labels.known.tolist() == [tag in classes for tag in row]


def test_classes_include_those_named_only_in_sets():
    assert Labels.from_tags([["V", {"N", 2}, None]]).classes.tolist() == [2, "N", "V"]


def test_a_tag_outside_the_classes_has_no_index():
    assert Labels.from_tags([["V", "X"]]).indices(["N", "V"]).tolist() == [1, -1]


@pytest.mark.parametrize(
    "container", [tuple, np.array, pd.Series, lambda y: (tuple(row) for row in y)]
)
def test_containers_of_tags_read_alike(container):
    y = [["N", "V"], ["V", "V"]]
    assert list(Labels.from_tags(container(y)).to_tags()) == y


@pytest.mark.parametrize("tag", [np.nan, 1.5, set(), {None}, ["N"], {"N": 1}, b"N"])
def test_what_is_no_tag_is_refused_with_its_sentence(tag):
    with pytest.raises(ValueError, match="Sentence 2 of y has the tag"):
        Labels.from_tags([["N"], [], ["V", tag]])


def test_flat_tags_are_refused():
    with pytest.raises(TypeError, match="Sentence 0 of y is 'N', not a list of tags"):
        Labels.from_tags(["N", "V"])


def test_equally_long_pieces_stay_one_dimensional():
    assert unflatten(np.arange(4), np.array([0, 2, 4])).shape == (2,)


@given(rows.filter(len), st.data())
def test_selected_rows_are_those_of_the_lists(rows, data):
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1)))
    positions, offsets = select_rows(offsets_of(rows), np.array(chosen, int))
    flat = [item for row in rows for item in row]
    selected = unflatten([flat[position] for position in positions], offsets)
    assert list(selected) == [rows[index] for index in chosen]


@given(rows, st.integers(1, 9))
def test_batches_hold_every_sentence_once_and_keep_to_their_size(rows, n_tokens):
    parts = [rows[batch] for batch in batches(offsets_of(rows), n_tokens)]
    assert [row for part in parts for row in part] == rows
    assert all(len(part) == 1 or sum(map(len, part)) <= n_tokens for part in parts)

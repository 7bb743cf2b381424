import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skfort.metrics import directed_attachment, undirected_attachment


@st.composite
def head_pairs(draw):
    positions = range(draw(st.integers(1, 6)) + 1)
    heads = st.tuples(
        *(st.sampled_from([h for h in positions if h != d]) for d in positions[1:])
    )
    return draw(heads), draw(heads)


@given(st.lists(head_pairs(), min_size=1, max_size=4))
def test_scores_match_a_count_of_shared_arcs(pairs):
    y_true, y_pred = zip(*pairs, strict=True)
    for metric, arc in [(directed_attachment, tuple), (undirected_attachment, set)]:
        shared = [
            arc(pair) in list(map(arc, enumerate(predicted, 1)))
            for true, predicted in pairs
            for pair in enumerate(true, 1)
        ]
        assert metric(y_true, y_pred) == pytest.approx(np.mean(shared))


def test_heads_may_be_strings_and_unknown_ones_are_skipped():
    assert directed_attachment([["2", "0", "_", None], []], [[2, 3, 0, 3], []]) == 0.5


def test_weights_count_like_repeats():
    assert directed_attachment(
        [[0], [2, 0]], [[0], [0, 1]], sample_weight=[3, 1]
    ) == pytest.approx(3 / 5)


@pytest.mark.parametrize("head", [3, -1, 1, "NOUN", 1.5, 10**30, [2]])
def test_an_impossible_head_is_refused_with_its_place(head):
    with pytest.raises(ValueError, match="Word 1 of sentence 1"):
        directed_attachment([[0], [head, 0]], [[0], [2, 0]])


def test_misaligned_and_empty_input_is_refused():
    with pytest.raises(ValueError, match="Sentence 0 has 2 tokens"):
        undirected_attachment([[2, 0]], [[0]])
    with pytest.raises(ValueError, match="nothing to score"):
        directed_attachment([[]], [[]])

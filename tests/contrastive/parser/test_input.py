import pytest

from skfort import Sentence
from skfort.contrastive import parser_input


def test_words_move_up_through_dropped_heads():
    tags = ["N", ".", ".", "V", "N"]
    X, y = parser_input(
        [list("a,;bc")], [tags], [[2, 3, 4, 0, None]], punctuation={"."}
    )
    assert X == [["N", "V", "N"]]
    assert y.tolist() == [[2, 0, None]]


def test_length_is_counted_without_punctuation():
    tags = [["N", "N", "PUNCT"], ["N", "N", "N"], ["PUNCT"], []]
    assert parser_input(tags, tags, punctuation="PUNCT", max_length=2) == (
        [["N", "N"]],
        None,
    )
    X, _ = parser_input(tags, tags, punctuation="PUNCT", max_length=None)
    assert list(map(len, X)) == [2, 3, 0, 0]


def test_facts_follow_the_words_and_the_original_is_untouched():
    spans = [(0, 1), (0, 3), (2, 4)]
    sentence = Sentence(
        ["«", "Go", "home", "»"],
        domain="web",
        extras={"lemma": ["«", "go", "home", "»"], "head": [2, 0, 2, 2]},
        meta={"brackets": spans},
    )
    (short,), y = parser_input([sentence], [[".", "V", "N", "."]], punctuation={"."})
    assert y.tolist() == [[0, 1]]
    assert short.domain == "web"
    assert short.extras == {"lemma": ["go", "home"], "form": ["Go", "home"]}
    assert short.meta["brackets"] == [(0, 2), (1, 2)]
    assert sentence.meta["brackets"] == [(0, 1), (0, 3), (2, 4)]
    assert "head" in sentence.extras


def test_a_cycle_among_dropped_words_is_refused():
    tags = [["N", ".", "."]]
    with pytest.raises(ValueError, match="sentence 0 form a cycle"):
        parser_input(tags, tags, [[2, 3, 2]], punctuation={"."})

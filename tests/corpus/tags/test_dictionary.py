import pandas as pd
import pytest

from skfort.corpus import (
    UPOS_TO_UNIVERSAL,
    Labels,
    TagDictionary,
    build_dictionary,
    dilute_dictionary,
    to_universal_tags,
)


def entry(dictionary, word):
    return set(dictionary.classes[dictionary.lookup([word])[0]])


def test_build_skips_partial_tags_and_keeps_case():
    X, y = [["May", "may", "may", "be"]], [["N", "V", {"N", "A"}, None]]
    assert build_dictionary(X, y) == {"May": {"N"}, "may": {"V"}}


def test_build_refuses_tags_that_do_not_line_up():
    with pytest.raises(ValueError, match="Sentence 0 has 2 tokens"):
        build_dictionary([["a", "b"]], [["N"]])


def test_dilute_counts_in_the_first_sentences_and_keeps_whole_entries():
    dictionary = {"a": {"D", "X"}, "b": {"N"}, "c": {"N"}, "absent": {"A"}}
    X = [["a", "a", "b"], ["b", "c"]]
    assert set(dilute_dictionary(dictionary, X)) == {"a", "b", "c"}
    assert set(dilute_dictionary(dictionary, X, min_count=2)) == {"a", "b"}
    diluted = dilute_dictionary(dictionary, X, min_count=2, n_sentences=1)
    assert diluted == {"a": {"D", "X"}}
    assert diluted["a"] is not dictionary["a"]


@pytest.mark.parametrize("option", [{"min_count": 0.5}, {"n_sentences": -1}])
def test_dilute_refuses_what_is_not_a_count(option):
    with pytest.raises(ValueError, match="must be an integer of at least 0"):
        dilute_dictionary({}, [], **option)


def test_seventeen_tags_become_twelve():
    assert len(set(UPOS_TO_UNIVERSAL.values())) == 12
    (tags,) = to_universal_tags([["SCONJ", "INTJ", {"AUX", "PROPN"}, None]])
    assert tags == ["CONJ", "X", {"VERB", "NOUN"}, None]
    with pytest.raises(ValueError, match="not UPOS tags, such as 'NN'"):
        to_universal_tags([["NN"]])


@pytest.mark.parametrize("container", [dict, pd.Series])
def test_an_entry_is_a_tag_or_any_collection_of_tags(container):
    entries = {"a": "DET", "b": ["N", "V"], "c": set(), "d": None}
    dictionary = TagDictionary.from_mapping(container(entries))
    assert [entry(dictionary, w) for w in "abcd"] == [{"DET"}, {"N", "V"}, set(), set()]
    assert dictionary.permitted(["c"]).all()


@pytest.mark.parametrize("entries", ["words.dic", {1: "N"}, {"a": 0.5}, {"a": [["N"]]}])
def test_what_is_no_dictionary_is_refused(entries):
    with pytest.raises(TypeError, match="dictionary"):
        TagDictionary.from_mapping(entries)


def test_a_dictionary_from_tags_to_words_is_refused():
    with pytest.raises(ValueError, match="not tags to words"):
        TagDictionary.from_mapping({"NOUN": [f"word{i}" for i in range(2000)]})


def test_labels_extend_an_entry_only_as_far_as_they_must():
    entries = {"a": {"N"}, "b": {"N"}, "c": {"N"}, "<num>": {"NUM"}}
    labels = Labels.from_tags([["V", {"N", "V"}, {"A", "V"}, {"A", "V"}, "A", "N"]])
    dictionary = TagDictionary.from_mapping(entries, list("abcde7"), labels)
    assert [entry(dictionary, word) for word in "abcde7"] == [
        {"N", "V"},
        {"N"},
        {"N", "A", "V"},
        set(),
        {"A"},
        {"N", "NUM"},
    ]
    assert entries["a"] == {"N"}


def test_accents_match_however_they_are_encoded():
    dictionary = TagDictionary.from_mapping({"caf\u00e9": "N", "cafe\u0301": "A"})
    assert (
        entry(dictionary, "caf\u00e9") == entry(dictionary, "cafe\u0301") == {"N", "A"}
    )


def test_a_series_keeps_every_tag_of_a_repeated_word_and_a_frame_is_refused():
    frame = pd.DataFrame({"word": ["fall", "fall"], "tag": ["N", "V"]})
    dictionary = TagDictionary.from_mapping(frame.set_index("word")["tag"])
    assert entry(dictionary, "fall") == {"N", "V"}
    with pytest.raises(TypeError, match="set_index"):
        TagDictionary.from_mapping(frame)


def test_dilution_counts_words_as_taggers_look_them_up():
    dictionary = {"cafe\u0301": {"N"}, "<num>": {"NUM"}, "1": {"PRON"}}
    X = [["café", "cafe\u0301", "1", "12"], ["3.5"]]
    assert set(dilute_dictionary(dictionary, X, min_count=2)) == {"cafe\u0301", "<num>"}
    assert not dilute_dictionary(dictionary, X, min_count=3)

import pytest

from skfort import ContrastiveTagger, HMMTagger, load, save
from skfort.corpus import dilute_dictionary
from skfort.signals import DictionaryLabeler


def labels(dictionary, text, X=(), y=None):
    labeler = DictionaryLabeler(dictionary).fit(list(X), y)
    rows = labeler.transform([sentence.split() for sentence in text.split(" / ")])
    return [tag for sentence in rows for tag in sentence.extras["label"]]


@pytest.mark.parametrize(
    ("dictionary", "text", "expected"),
    [
        ({"New York": "N", "new": "A"}, "New York New", ["N", "N", "A"]),
        ({"new\xa0 york": "N"}, "NEW York", ["N", "N"]),
        ({"New York": "N", "New York Times": "X"}, "New York Times", ["X"] * 3),
        ({"St. Louis": "N"}, "St . Louis", ["N"] * 3),
        ({"New York": "N"}, "New / York", [None, None]),
        ({"any one": "N"}, "anyone", [None]),
        ({"New York": "B-LOC"}, "New York is", ["B-LOC", "I-LOC", None]),
        ({"New York": "S-LOC"}, "New York", ["B-LOC", "E-LOC"]),
        (
            {"New York": {"B-LOC", "B-ORG"}},
            "New York",
            [{"B-LOC", "B-ORG"}, {"I-LOC", "I-ORG"}],
        ),
    ],
)
def test_a_labeler_matches_phrases(dictionary, text, expected):
    assert labels(dictionary, text) == expected


def test_a_phrase_is_written_in_the_scheme_of_y():
    X, y = [["in", "Oslo", "Ann", "Lee"]], [["O", "U-LOC", "B-PER", "L-PER"]]
    assert labels({"New York": "U-LOC"}, "New York", X, y) == ["B-LOC", "L-LOC"]


def test_entries_are_single_tokens_in_a_text_whose_tokens_hold_spaces():
    dictionary = {"thành phố": "N", "thành": "V"}
    assert labels(dictionary, "thành phố", [["thành phố"]]) == ["V", None]


@pytest.mark.parametrize("tagger", [HMMTagger, ContrastiveTagger])
def test_a_tagger_keeps_to_the_tags_of_a_phrase(tagger, tmp_path):
    dictionary = {"New York": "PROPN", "New": "ADJ", "cars": "NOUN", "go": "VERB"}
    X = [["New", "cars", "go"], ["New", "York", "cars"]]
    save(tagger(dictionary, max_iter=3).fit(X), tmp_path / "model.skops")
    assert load(tmp_path / "model.skops").predict(X).tolist() == [
        ["ADJ", "NOUN", "VERB"],
        ["PROPN", "PROPN", "NOUN"],
    ]
    assert X[1] == ["New", "York", "cars"]


def test_a_tagger_keeps_to_the_entries_of_the_words_in_an_expression():
    dictionary = {"of course": "ADV", "of": "ADP", "course": "NOUN", "ad hoc": "ADJ"}
    X = [["of", "course", "ad", "hoc"]]
    assert HMMTagger(dictionary).fit(X).predict(X)[0] == ["ADP", "NOUN", "ADJ", "ADJ"]


def test_a_tagger_refuses_a_phrase_with_a_span_tag():
    with pytest.raises(ValueError, match=r"'New York'.*DictionaryLabeler"):
        HMMTagger({"New York": "B-LOC", "in": "O"}).fit([["in", "New", "York"]])


def test_diluting_keeps_a_phrase_that_occurs():
    dictionary = {"New York": {"N"}, "Los Angeles": {"N"}}
    assert dilute_dictionary(dictionary, [["New", "York"]]) == {"New York": {"N"}}

import re
import unicodedata

import pytest

from skfort import CRFTagger, EntityRecognizer, Sentence
from skfort.io import split_text
from skfort.signals import RegexLabeler, SourceFeatures

pytestmark = pytest.mark.filterwarnings("error::skfort._utils.InputWarning")


def marks(pattern, sentence):
    (tags,) = RegexLabeler({pattern: "X"}).fit().predict([sentence])
    return "".join(tag[0] for tag in tags)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\d{4}", "A1234 12345 1234", "OOB"),
        (r"\d+ (kg|kgs)", "5 kgs 5 kgx 5 kg", "BIOOBI"),
        (r"\d \d", "x1 2 3", "OBI"),
        (r"\s*\d+\s*", "a 1 2 b", "OBBO"),
        (r"\d*", "a 1 b", "OBO"),
        (r"(?<=Dr )\w+", "Dr Who is", "OBO"),
        (r"^\w+", "a b", "BO"),
        (re.compile("gap", re.I), "GAP gaps", "BO"),
        (r"N\wi|é", unicodedata.normalize("NFD", "é Nội"), "BB"),
    ],
)
def test_a_match_covers_whole_tokens(pattern, text, expected):
    assert marks(pattern, text.split()) == expected


def test_a_pattern_reads_the_text_as_it_was_written():
    sentence = split_text("It is new. Get AB-12, not AB - 12.")[1]
    commented = Sentence(sentence, meta={"text": "Get AB-12, not AB - 12."})
    assert marks(r"AB-\d+", sentence) == marks(r"AB-\d+", commented) == "OBIIOOOOOO"
    assert marks(r"AB - \d+", list(sentence)) == "OBIIOOBIIO"
    assert marks("respelt", sentence.replace(tokens=["respelt"])) == "B"


def test_a_recognizer_hands_on_the_raw_text():
    features = SourceFeatures([("codes", RegexLabeler({r"[A-Z]+-\d+": "SKU"}))])
    recognizer = EntityRecognizer(CRFTagger(features=features), cv=None)
    recognizer.fit(["Get AB-12 and C - 3 now."] * 5, [[(4, 9, "SKU")]] * 5)
    found = recognizer.predict(["Hi.", "No. Not X - 1 but XY-7."])
    assert [[span.text for span in spans] for spans in found] == [[], ["XY-7"]]


def test_the_earliest_then_the_longest_then_the_first_listed_wins():
    patterns = {"A": ["a", "b c d"], "B": ["a b"], "C": ["e"], "D": ["[e]"]}
    (sentence,) = RegexLabeler(patterns).fit_transform([list("abcde")])
    assert sentence.extras["label"] == ["B-B", "I-B", None, None, "B-C"]


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        ({r"(\d": "N"}, r"The pattern '(\d' for N is not a regular expression"),
        ({"SKU": r"\d+"}, "'SKU' is given as a pattern"),
        ({"\bx": "N"}, "raw string"),
        ({"": "N"}, "not empty"),
        ({}, "must be a dict"),
        (r"\d+", "must be a dict"),
    ],
)
def test_a_bad_pattern_is_named(patterns, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        RegexLabeler(patterns).fit()


def test_a_pattern_that_matches_nothing_is_named():
    with pytest.warns(UserWarning, match=re.escape(r"'\d' matches nothing")) as found:
        RegexLabeler({r"\d": "N", "a": "A"}).fit([["a", "12"]])
    assert len(found) == 1

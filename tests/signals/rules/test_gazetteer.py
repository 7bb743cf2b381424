import pickle
import random
import unicodedata

import pandas as pd
import pytest
from sklearn.base import clone

from skfort import WeakTagger, load, save
from skfort.signals import GazetteerLabeler

pytestmark = pytest.mark.filterwarnings("error::skfort._utils.InputWarning")


def marks(phrases, text, **options):
    """Return the first letter of each token's tag. Tokens are separated by |."""
    (tags,) = GazetteerLabeler(phrases, **options).fit().predict([text.split("|")])
    return "".join(tag[0] for tag in tags)


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("St. Louis", "St.|Louis|St|.|Louis|St.Louis|St|Louis", "BIBIIBOO"),
        ("Levi's", "Levi's|Levi|'s|Levi|’|s|Levis", "BBIBIIO"),
        ("H & M", "H&M|H|&|M", "BBII"),
        ("Don't Look", "Do|n't|Look", "BII"),
        ("Coca-Cola", "Coca|–|Cola|Coca|Cola", "BIIOO"),
        ("Forever21", "Forever|21|Forever|2|1", "BIOOO"),
        ("therapist", "the|rapist|therapists|therapist", "OOOB"),
        ("any one", "anyone|an|yone|any one|any|one", "OOOBBI"),
        ("北京大学", "北京|大学|北|京|大|学|北京|大学生", "BIBIIIOO"),
        ("มหา วิทยาลัย", "มหาวิทยาลัย|มหา|วิทยา|ลัย", "BBII"),
        ("𠮷野家", "𠮷|野家|野家", "BIO"),
        ("Nike", "Ｎｉｋｅ|Ni\xadke|\u200eNike|Nik\ud83d", "BBBO"),
        ("New York", "|New||York| ", "OBIIO"),
        ("New York", "New\0York|x\0|New|York", "BOBI"),
    ],
)
def test_a_phrase_matches_however_it_was_split(phrase, text, expected):
    assert marks([phrase], text) == expected


@pytest.mark.parametrize("listed", ["NFC", "NFD", "NFKC"])
@pytest.mark.parametrize("written", ["NFC", "NFD", "NFKD"])
def test_normal_forms_match_each_other(listed, written):
    phrases = [unicodedata.normalize(listed, name) for name in ("Hà Nội", "서울")]
    text = unicodedata.normalize(written, "Hà|Nội|Ha|Noi|서울")
    assert marks(phrases, text) == "BIOOB"


@pytest.mark.parametrize(
    ("case", "expected"),
    [("auto", "BBOBBBBO"), ("exact", "BOOBOOOO"), ("ignore", "BBBBBBBO")],
)
def test_letter_case(case, expected):
    text = "Gap|GAP|gap|nike|Nike|IŞIK|ΟΔΟΣ|işik"
    assert marks(["Gap", "nike", "ışık", "οδος"], text, case=case) == expected


def test_the_phrase_that_is_closest_in_case_wins():
    labeler = GazetteerLabeler({"apple": "FRUIT", "Apple": "ORG"}).fit()
    assert labeler.predict([["Apple", "apple"]])[0] == ["B-ORG", "B-FRUIT"]


def test_matches_are_those_of_a_plain_search():
    chance, words = random.Random(0), ["a", "b", "ab", "ba", "c"]
    for _ in range(50):
        phrases = {
            " ".join(chance.choices(words, k=chance.randint(1, 4))): chance.choice("XY")
            for _ in range(chance.randint(1, 30))
        }
        X = [chance.choices(words, k=chance.randint(0, 12)) for _ in range(10)]
        predicted = GazetteerLabeler(phrases).fit().predict(X)
        for sentence, tags in zip(X, predicted, strict=True):
            expected = []
            while rest := sentence[len(expected) :]:
                sizes = range(len(rest), 0, -1)
                size = next((n for n in sizes if " ".join(rest[:n]) in phrases), 0)
                kind = phrases.get(" ".join(rest[:size]))
                expected += [f"B-{kind}"] + [f"I-{kind}"] * (size - 1) if size else "O"
            assert tags == expected


@pytest.mark.parametrize(
    ("phrases", "label"),
    [
        ({"Ann Taylor": "BRAND"}, None),
        ({"BRAND": {"Ann Taylor", " "}}, None),
        ([("Ann Taylor", "BRAND "), ("Gap", "brand")], None),
        (["Ann Taylor"], "BRAND"),
        ({"Ann Taylor": "SHOP"}, "BRAND"),
        (pd.Series(["Ann Taylor", None, 501]), "BRAND"),
        ({"BRAND": pd.Series(["Ann Taylor", None])}, None),
        (pd.Series({"Ann Taylor": "BRAND"}, name="type"), None),
        (pd.DataFrame([["Ann Taylor", "BRAND"], [None, None]]), None),
        (pd.DataFrame({"id": ["Q1"], "name": ["Ann Taylor"]}), "BRAND"),
        (pd.DataFrame({"name": ["Ann Taylor"], "sort": ["BRAND"]}), None),
        (pd.DataFrame({"id": [1], "label": ["BRAND"], "term": ["Ann Taylor"]}), None),
        (pd.DataFrame({"type": ["BRAND"], "shop": ["Ann Taylor"]}), None),
        ([{"label": "BRAND", "pattern": [{"LOWER": "ann"}, {"ORTH": "Taylor"}]}], None),
    ],
)
def test_forms_of_a_gazetteer(phrases, label):
    labeler, X = (
        clone(GazetteerLabeler(phrases, label=label)),
        [["at", "Ann", "Taylor"]],
    )
    assert labeler.fit_transform(X)[0].extras["label"] == [None, "B-BRAND", "I-BRAND"]
    assert labeler.types_ == ["BRAND"]
    assert labeler.score(X * 2, [["O", "B-BRAND", "E-BRAND"], ["O"] * 3]) == 2 / 3


@pytest.mark.parametrize(
    ("phrases", "message"),
    [
        ({}, "gazetteer is empty"),
        ({"BRAND": [" "]}, "gazetteer is empty"),
        (["Gap", float("nan")], "has nan"),
        ([["New", "York"]], r"has \['New', 'York'\]"),
        (pd.DataFrame(), "gazetteer is empty"),
        (pd.DataFrame([["Gap", "ORG"], [None, "LOC"]]), "row 1.*keep_default_na"),
        (pd.DataFrame({"ORG": ["Aa", "Bb", "Cc"], "LOC": [*"def"]}), "no types"),
        (pd.DataFrame([[*"abc"]]), "Name that of the phrases 'phrase'"),
        (pd.Series({"Gap": "ORG"}), "strings in its index"),
        ({"Oslo": "B-LOC"}, "the type 'B-LOC'"),
        ({str(n): {"LOC"} for n in range(2000)}, "swapped"),
        (iter(["Gap"]), "must be a dict, a list or a path"),
    ],
)
def test_a_bad_gazetteer_is_refused(phrases, message):
    with pytest.raises((ValueError, TypeError), match=message):
        GazetteerLabeler(phrases).fit()


def test_only_fit_warns_that_nothing_matches(tmp_path):
    (path := tmp_path / "brands.txt").write_text("Gap\n")
    with pytest.warns(UserWarning, match=r"brands\.txt.*'Gap', matches nothing"):
        labeler = GazetteerLabeler(path).fit([["a", "gap"]])
    assert labeler.predict([["gap"], []]).tolist() == [["O"], []]
    with pytest.raises(TypeError, match="Sentence 1 of X has the token 3"):
        labeler.predict([["a"], [3]])


def test_a_phrase_with_two_types_gets_the_first():
    with pytest.warns(UserWarning, match="1 of its phrases.*'H&M'"):
        labeler = GazetteerLabeler({"ORG": ["H&M"], "PER": ["H & M", "Bo"]}).fit()
    assert labeler.predict([["H&M"]])[0] == ["B-ORG"]
    assert labeler.n_phrases_ == 2


def test_a_saved_labeler_needs_no_file(tmp_path):
    (path := tmp_path / "places.txt").write_text("Oslo\nSão Paulo\n", "utf-8")
    save(labeler := GazetteerLabeler(path).fit(), tmp_path / "model.skops")
    path.unlink()
    for copy in load(tmp_path / "model.skops"), pickle.loads(pickle.dumps(labeler)):
        assert copy.predict([["São", "Paulo"]])[0] == ["B-ENTITY", "I-ENTITY"]


def test_a_long_gazetteer_is_printed_in_part():
    labeler = GazetteerLabeler([f"name {n}" for n in range(1000)], case="exact")
    assert "'name 5', ...]" in repr(labeler)
    assert "'name 5', ...]" in repr(WeakTagger([("names", labeler)]))
    assert len(labeler.phrases) == 1000

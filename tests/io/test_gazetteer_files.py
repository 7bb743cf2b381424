import pytest

from skfort.io import FormatError, read_gazetteer

TYPED = [("Ann Taylor", "BRAND"), ("NA", "PLACE"), ("Word", "BRAND")]
PLAIN = [("Washington, D.C.", None), ("#oslo", None), ("Name", None)]


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.replace(" / ", "\n").encode())
    return read_gazetteer(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Ann Taylor,BRAND / NA,PLACE / Word,BRAND"),
        ("a.txt", "Ann Taylor,BRAND / NA,PLACE / Word,BRAND"),
        ("a.txt", "Ann Taylor\tBRAND\t /  / NA\tPLACE\t / Word \tBRAND\t / "),
        ("a.csv", "Ann Taylor, BRAND / NA, PLACE / Word, BRAND"),
        ("a.csv", '\ufeffName;Type\r / "Ann Taylor";BRAND\r / NA;PLACE\r / Word;BRAND'),
        (
            "a.csv",
            "Shops / id,label,term / 1,BRAND,Ann Taylor / 2,PLACE,NA / 3,BRAND,Word",
        ),
        ("a.csv", "type,shop / BRAND,Ann Taylor / , / PLACE,NA / BRAND,Word"),
        ("a.json", '{"Ann Taylor": "BRAND", / "NA": ["x"], "Word": "BRAND"}'),
        (
            "a.jsonl",
            '{"label": "BRAND", "pattern": [{"ORTH": "Ann"}, {"text": "Taylor"}]} / '
            '{"label": "PLACE", "pattern": "NA", "id": 3} / '
            '{"name": "Word", "type": "BRAND"}',
        ),
    ],
)
def test_phrases_with_types(tmp_path, name, text):
    expected = [TYPED[0], ("x", "NA"), TYPED[2]] if name == "a.json" else TYPED
    assert read(tmp_path, name, text) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "# Places / Washington, D.C. /  / #oslo\r /  Name "),
        ("a.csv", 'name / "Washington, D.C." / #oslo / Name'),
        ("a.csv", 'id,name / 1,"Washington, D.C." / 2,#oslo / 3,Name'),
        ("a.csv", 'Brand Name / "Washington, D.C." / #oslo / Name'),
        ("a.csv", 'sep=, / My list / "" / city / "Washington, D.C." / #oslo / Name'),
        ("a.csv", ',0 / 0,"Washington, D.C." / 1,#oslo / 2,Name'),
        ("a.csv", ',"Washington, D.C." / ,#oslo / ,Name'),
        (
            "a.jsonl",
            '{"text": "Washington, D.C."} / {"name": "#oslo", "country": "NO"} / '
            '{"text": "Name"}',
        ),
        ("a.json", '["Washington, D.C.", "#oslo", "Name"]'),
    ],
)
def test_phrases_without_types(tmp_path, name, text):
    assert read(tmp_path, name, text) == PLAIN


def test_a_name_that_could_be_a_heading_is_kept(tmp_path):
    assert read(tmp_path, "a.txt", "Word / Excel") == [("Word", None), ("Excel", None)]
    found = read(tmp_path, "a.json", '{"Word": "APP", "Tag": "ORG", "Gap": "ORG"}')
    assert found == [("Word", "APP"), ("Tag", "ORG"), ("Gap", "ORG")]


def test_names_with_commas_are_not_a_table(tmp_path):
    found = read(tmp_path, "a.txt", "Lee, Ann / Ek, Bo / Li, Cy")
    assert found == [("Lee, Ann", None), ("Ek, Bo", None), ("Li, Cy", None)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", " / # none", r"a\.txt holds no phrase"),
        ("a.csv", "name,type", r"a\.csv holds no phrase"),
        ("a.csv", "Gap,ORG / Oslo,LOC / Bo", "line 3: 'Bo' has no type"),
        ("a.csv", "Gap,ORG / Levi, Inc,ORG / Oslo,LOC", "line 2: expected 2 cells"),
        ("a.csv", "1,Gap,ORG / 2,Oslo,LOC", "line 1: there are 3 columns"),
        ("a.csv", "marke,typ / Gap,ORG / Oslo,LOC", "line 1: .* may be a header"),
        ("a.csv", "ORG,Gap / ORG,Nike / ORG,Zara", "Swap the columns"),
        ("a.csv", "1,Nike / 2,Gap / 3,Zara", "no types in its column of 'Zara'"),
        ("a.csv", "id,label / Q1,Nike / Q2,Gap / Q3,Zara", "no types in its column"),
        ("a.csv", "Lee, Ann / Ek, Bo / Li, Cy", "a phrase with a comma in quotes"),
        ("a.tsv", "Nike\t3 / Gap\t3", "no types in its column of '3'"),
        ("a.txt", "Nike\tORG / Gap / Zara", "line 2: 'Gap' has no type"),
        ("a.csv", "Nike,ORG / Gap, / Zara,", "line 2: 'Gap' has no type"),
        ("a.csv", "marke / Nike / Gap", "line 1: 'marke' may be a header"),
        ("shops.csv", "Shop / Nike / Gap", "line 1: 'Shop' may be a header"),
        ("a.json", '[{"shop": "Nike"}]', "Name its keys 'phrase' and 'type'"),
        ("a.txt", "Austin, TX / Dallas, TX", "line 1: .* may be one phrase"),
        (
            "a.jsonl",
            '{"label": "X", "pattern": "a"} / '
            '{"label": "X", "pattern": [{"POS": "N"}]}',
            "line 2 has a pattern with the token {'POS': 'N'}, which is not literal",
        ),
        (
            "a.jsonl",
            '{"label": "X", "pattern": [{"LOWER": "a", "OP": "?"}]}',
            "not literal",
        ),
    ],
)
def test_an_unclear_file_is_refused(tmp_path, name, text, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, name, text)

import pytest

from skfort.io import FormatError, read_jsonl

GOOD = '{"tokens": ["a"], "tags": ["O"]}\n'


def test_keys_can_be_chosen(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(
        '\ufeff{"w": ["a", "b"], "ner": [3, [1, 2]], "pos": ["D", "N"], "id": 7, '
        '"language": "nan"}\r\n\r\n',
        "utf-8",
    )
    X, y = read_jsonl(path, "ner", token_column="w", extras="pos")
    assert (X, y) == ([["a", "b"]], [[3, {1, 2}]])
    assert (X[0].extras, X[0].meta) == ({"pos": ["D", "N"]}, {"id": 7})
    assert X[0].language == "nan"
    assert read_jsonl(path, None, token_column="w")[1] is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a\tO", "not JSON"),
        ('[{"tokens": []}]', "one whole object a line"),
        ("[" * 100_000, "recursion limit"),
        ('{"tokens": "a b"}', "no list under 'tokens'"),
        ('{"tokens": ["a"], "ner_tags": [0]}', r"\['tokens', 'ner_tags'\].*column="),
        ('{"tokens": ["a"], "tags": []}', "0 values for 1 tokens"),
        ('{"tokens": [1], "tags": ["O"]}', "token 1 is not"),
        ('{"tokens": ["a"], "tags": [NaN]}', "nan is not a tag"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_say_where_and_why(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text(GOOD + line)
    with pytest.raises(FormatError, match=rf"a\.jsonl, line 2: .*{message}"):
        read_jsonl(tmp_path / "a.jsonl")

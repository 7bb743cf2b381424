"""Rows without their blank last cell, and tags that are joined to their words."""

import pytest

from skfort.io import FormatError, TagWriter, open_corpus, read_conll, write_conll


def read_stream(path):
    with open_corpus(path, tagged=True) as corpus:
        return corpus.read(-1)


@pytest.fixture(params=[read_conll, read_stream])
def read(request, tmp_path):
    def read(text):
        (tmp_path / "corpus.txt").write_text(text)
        return request.param(tmp_path / "corpus.txt")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Ann\tB-PER\nran\nto\nOslo\tB-LOC\n\nIt\nrains\n",
        "word\ttag\nAnn\tB-PER\nran\t\nto\nOslo\tB-LOC\n\n# id = 2\nIt\nrains",
        "Ann B-PER\nran \nto\nOslo B-LOC\n\nIt\nrains\n",
        "Ann,B-PER\nran,\nto,\nOslo,B-LOC\n,\nIt,\nrains,\n",
        "Ann\tN\tB-PER\nran\tV\nto\tP\nOslo\tN\tB-LOC\n\nIt\tN\nrains\tV\n",
    ],
)
def test_a_missing_last_cell_is_outside_where_no_tag_is(read, text):
    X, y = read(text)
    assert X == [["Ann", "ran", "to", "Oslo"], ["It", "rains"]]
    assert y == [["B-PER", "O", "O", "B-LOC"], ["O", "O"]]


def test_a_missing_last_cell_is_a_slip_beside_an_outside_tag(read):
    with pytest.raises(FormatError, match="line 3"):
        read("Ann\tB-PER\nran\tO\nto\nOslo\tB-LOC\n")


def test_an_added_column_lines_up_after_trimmed_rows(tmp_path):
    (tmp_path / "a.conll").write_text("Ann\tB-PER\nran\n")
    with open_corpus(tmp_path / "a.conll") as corpus:
        [batch] = corpus.batches(meta=False)
        assert TagWriter().render(batch, [["N", "V"]]) == "Ann\tB-PER\tN\nran\t\tV\n"


@pytest.mark.parametrize("sign", "#:^")
def test_other_signs_join_a_word_to_its_tag(read, sign):
    text = "The/DT dog/NN ran/VB\nA/DT cat/NN sat/VB\n".replace("/", sign)
    assert read(text)[1] == [["DT", "NN", "VB"]] * 2


def test_a_sentence_of_tagged_words_is_no_tag(read):
    with pytest.raises(FormatError, match="sentences of tagged words"):
        read("s1\tThe/DT dog/NN\ns2\tA/DT cat/NN\n")


def test_a_spreadsheets_letters_are_no_token(read):
    with pytest.raises(FormatError, match="header"):
        read("A,B\nAnn,B-PER\nran,O\n")


@pytest.mark.parametrize(
    ("text", "token"),
    [("and/or\tS/NP\n", "and/or"), ("Ann a_b c_d e_f B_PER\n", "Ann")],
)
def test_columns_that_hold_the_sign_stay_columns(read, text, token):
    assert read(text)[0] == [[token]]


def test_half_an_emoji_is_refused_in_columns(tmp_path):
    with pytest.raises(ValueError, match=r"ud83d.*write_jsonl"):
        write_conll(tmp_path / "a.conll", [["a\ud83d"]], [["N"]])
    assert not any(tmp_path.iterdir())


def test_a_token_that_ends_in_a_letter_has_no_tag(tmp_path):
    (tmp_path / "a.conll").write_text("in\nWorld War I\nand\nPart I\nof\n")
    assert read_conll(tmp_path / "a.conll", None)[0][0][1] == "World War I"


@pytest.mark.parametrize("gap", ["", "NA"])
def test_sparse_ids_under_an_unfamiliar_name_are_asked_about(read, gap):
    with pytest.raises(FormatError, match="rename it to 'sentence_id'"):
        read(f"Satz,word,tag\nS1,Ann,N\n{gap},ran,V\nS2,It,N\n{gap},is,V\n")


@pytest.mark.parametrize(
    "text",
    [
        "The-DT dog-NN\nA-DT cat-NN\n",
        "The-DT dog-NN\n",
        "The/DT big dog/NN\nA/DT fat cat/NN\n",
    ],
)
def test_tagged_words_in_lines_of_one_length_are_not_columns(read, text):
    with pytest.raises(FormatError, match=r"word/TAG.*token_column=0"):
        read(text)


def test_tokens_that_look_tagged_can_be_confirmed(tmp_path):
    (tmp_path / "a").write_text("anti-US B-MISC\npro-EU B-MISC\n")
    assert read_conll(tmp_path / "a", token_column=0)[0] == [["anti-US", "pro-EU"]]

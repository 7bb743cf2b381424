import json

import pytest

from skfort.io import FormatError, read_spans

TEXT = "Then Anna left Oslo for Lima."
SPANS = [(5, 9, "PER"), (15, 19, "LOC"), (24, 28, "LOC")]


def spacy_file(folder, rows):
    path = folder / "a.json"
    path.write_text(json.dumps([[text, {"entities": spans}] for text, spans in rows]))
    return path


@pytest.mark.parametrize(
    ("to_start", "to_end", "remedy"),
    [(0, -1, "Add 1 to each end"), (1, 0, "each start, as"), (1, 1, "start and end")],
)
def test_a_file_that_is_one_character_off_is_refused(
    tmp_path, to_start, to_end, remedy
):
    spans = [(start + to_start, end + to_end, label) for start, end, label in SPANS]
    path = spacy_file(tmp_path, [(TEXT, spans)] * 4)
    with pytest.raises(FormatError, match=f"record 1: .*{remedy}"):
        read_spans(path)
    first = read_spans(path, unit="code-points")[1][0][0]
    assert TEXT[first[0] : first[1]] == ("nna" if to_start else "Ann")


@pytest.mark.filterwarnings("error")
def test_names_before_endings_are_read_as_they_are(tmp_path):
    text = "Annan talo Oslossa ja Limasta"
    spans = [(0, 4, "PER"), (11, 15, "LOC"), (22, 26, "LOC")]
    assert read_spans(spacy_file(tmp_path, [(text, spans)] * 9))[1] == [spans] * 9


def test_a_text_that_was_edited_after_annotation_is_named(tmp_path):
    path = spacy_file(tmp_path, [(TEXT, SPANS), (f"<b>{TEXT}</b>", SPANS)])
    with pytest.warns(UserWarning, match="record 2: every span cuts a word"):
        read_spans(path)


@pytest.mark.parametrize(
    "span", [[5, 9, " PER "], {"start": 5, "end": 9, "label": "PER "}]
)
def test_spaces_around_a_label_make_no_new_type(tmp_path, span):
    assert read_spans(spacy_file(tmp_path, [(TEXT, [span])]))[1] == [SPANS[:1]]

import pytest

from skfort.corpus import (
    Labels,
    are_span_tags,
    convert_spans,
    detect_scheme,
    name_tags,
    split_tags,
)


def read(y, **options):
    return list(Labels.from_tags(y, **options).to_tags())


@pytest.mark.parametrize("unknown", [-100, "-100", "", " ", "\n"])
@pytest.mark.parametrize("tags", [[0, 1], ["N", "V"], ["B-PER", "O"]])
def test_blanks_and_the_ignored_id_are_unknown(tags, unknown):
    assert read([[*tags, unknown, {unknown, tags[0]}]]) == [[*tags, None, None]]


def test_a_hyphen_is_unknown_only_among_span_tags():
    assert read([["U-PER", "-", "O"]]) == [["U-PER", None, "O"]]
    assert read([["U-PER", "-"]]) == [["U-PER", None]]
    assert read([["NOUN", "-", "_"]]) == [["NOUN", "-", "_"]]


@pytest.mark.parametrize("slip", ["I-Per", "I-PER ", "I-PER\xa0", "i_per", "PER-I"])
def test_a_slip_takes_the_usual_spelling(slip):
    assert read([["B-PER", slip, "O"]]) == [["B-PER", "I-PER", "O"]]


def test_the_commonest_spelling_wins():
    assert read([["B-per", "0", "B-PER", "B-PER", "O", "O"]]) == [
        ["B-PER", "O", "B-PER", "B-PER", "O", "O"]
    ]


def test_plain_tags_keep_their_case_but_not_stray_spaces():
    assert read([["n", "N", "N\n", "V"]]) == [["n", "N", "N", "V"]]


def test_tags_are_spelt_like_those_known_from_elsewhere():
    like = ["0", "B_PER", "I_PER"]
    assert read([["B-per", "O", "B-LOC", "-"]], like=like) == [
        ["B_PER", "0", "B_LOC", None]
    ]


def test_the_whole_tag_set_shows_at_which_end_the_letter_is():
    assert split_tags(["E-MAIL-B", "E-MAIL-I"]) == [("B", "E-MAIL"), ("I", "E-MAIL")]
    assert split_tags(["B-PLAN-B", "I-PLAN-B"]) == [("B", "PLAN-B"), ("I", "PLAN-B")]


@pytest.mark.parametrize(
    "sentences",
    [
        ["O V D N", "O V , ^ L", "! O V P S N E"],  # ARK's parts of speech for tweets.
        ["0 N V", "N V 0 N"],
        ["0 0 0 1 2"],
        ["0 0 0 +1 -1"],
        ["B E B E O"],
        ["B E B E O", "E E E B", "B B B B"],
        ["B B B B"],
        ["E E S B", "S B B E E"],
        ["I I B", "I B B", "B O I", "O B O"],
        ["N.M.S V.3.S P"],
        ["S/NP NP S/S"],
        ["_ _ _ Case=Nom"],
    ],
)
def test_plain_tags_that_resemble_span_tags_stay_plain(sentences):
    y = [sentence.split() for sentence in sentences]
    assert detect_scheme(y) is None
    assert read(y) == y


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("B M E S B E", "BMES"),
        ("B I O B", "IOB2"),
        ("O O NAME NAME O", "IO"),
        ("O O O NAME E-MAIL", "IO"),
        ("O O O O DRUG DRUG VITAMIN_B", "IO"),
        ("OTHER OTHER NAME", "IO"),
        ("N N B-PER I-PER N", "IOB2"),
    ],
)
def test_the_scheme_is_found_without_the_usual_spelling(tags, scheme):
    assert detect_scheme([tags.split()]) == scheme


def test_a_common_stray_among_entity_tags_is_refused_too():
    with pytest.raises(ValueError, match="Sentence 0 has the tag 'MISC'"):
        detect_scheme([["O", "O", "O", "O", "B-PER", "I-PER", "MISC"]])


def test_a_heading_among_span_tags_is_not_their_outside():
    assert not are_span_tags(["tag", "B-PER", "I-PER"])


def test_conversion_keeps_the_spelling():
    assert convert_spans([["PER_B", "PER_I", "0"]], "BILOU")[0] == [
        "PER_B",
        "PER_L",
        "0",
    ]


def test_types_without_letters_convert_both_ways():
    plain, lettered = ["O", "O", "X", "X", "O"], ["O", "O", "B-X", "I-X", "O"]
    assert convert_spans([plain], "IOB2")[0] == lettered
    assert convert_spans([lettered], "IO")[0] == plain


@pytest.mark.parametrize("names", [["O", "B-X"], {"0": "O", "1": "B-X"}])
def test_ids_are_named(names):
    assert name_tags([[1, "0", -100, None, {0, 1}]], names) == [
        ["B-X", "O", None, None, {"O", "B-X"}]
    ]


def test_ids_need_a_name_each():
    with pytest.raises(ValueError, match="Sentence 1 has the id 2"):
        name_tags([[0], [2]], ["O", "B-X"])
    with pytest.raises(TypeError, match="Give the names"):
        name_tags([[0]])
    with pytest.raises(TypeError, match="not tags to ids"):
        name_tags([[0]], {"O": 0})


@pytest.mark.parametrize(
    ("written", "in_bioes"),
    [
        ("Begin-X Inside-X Inside-X O Begin-Y", "Begin-X Inside-X End-X O Single-Y"),
        ("START_X INSIDE_X INSIDE_X O START_Y", "START_X INSIDE_X END_X O SINGLE_Y"),
        ("X-begin X-inside X-inside O Y-begin", "X-begin X-inside X-end O Y-single"),
        ("Begin Inside Inside Outside Begin", "Begin Inside End Outside Single"),
        ("B(X) I(X) I(X) O B(Y)", "B(X) I(X) E(X) O S(Y)"),
        ("b[X] i[X] i[X] o b[Y]", "b[X] i[X] e[X] o s[Y]"),
        ("O O Begin-X Begin-X O", "O O Single-X Single-X O"),
    ],
)
def test_words_and_brackets_mark_spans_and_keep_their_spelling(written, in_bioes):
    assert detect_scheme([written.split()]) == "IOB2"
    assert convert_spans([written.split()], "BIOES")[0] == in_bioes.split()


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("O O O O START_DATE END_DATE END_DATE", "IO"),
        ("O O O O BEGIN-DATE END-DATE END-DATE", "IO"),
        ("O O O O FIRST-NAME MIDDLE-NAME LAST-NAME", "IO"),
        ("O O O O UNIT-PRICE UNIT-PRICE", "IO"),
        ("NP S[dcl] S[b] N", None),
        ("Begin Middle-aged End", None),
    ],
)
def test_types_that_start_with_such_a_word_stay_types(tags, scheme):
    assert detect_scheme([tags.split()]) == scheme

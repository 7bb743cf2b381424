import pytest

from skfort.io import FormatError, read_gaze

HEADER = "sentence_id,word_id,word,TRT\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "eyes.csv").write_text(text)
        return read_gaze(tmp_path / "eyes.csv", **options)

    return read


def test_punctuation_is_split_off_and_has_no_measure(read):
    [sentence] = read(HEADER + '0,0,(Dr.,10\n0,1,"None),",0\n0,2,left.<EOS>,.\n')
    assert sentence == ["(", "Dr.", "None", ")", ",", "left", "."]
    assert sentence.extras == {"total_time": [None, 10, 0, None, None, None, None]}


def test_rows_are_gathered_by_reader_and_sentence_and_put_in_order(read):
    header = "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tIA_ID\tIA_LABEL\tIA_DWELL_TIME\n"
    X = read(header + "r1\t1\t2\tb\t20\nr2\t1\t1\ta\t30\nr1\t1\t1\ta\t10\n")
    assert [(s.meta["reader"], s, s.extras["total_time"]) for s in X] == [
        ("r1", ["a", "b"], [10, 20]),
        ("r2", ["a"], [30]),
    ]


def test_columns_can_be_named(read):
    [sentence] = read("item;word;ms\n1;a;2,5\n", columns={"go_past": "ms"})
    assert sentence.extras == {"go_past": [2.5]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,TRT\na,1\n", "line 1: .*sentence_id"),
        (HEADER + "0,0,a,1\n0,1,b,-4\n", "line 3: expected total_time of 0 or more"),
        (HEADER + "0,0,a,long\n", "line 2: expected a number as TRT"),
        (HEADER + "0,0,a,1\n0,0,a,2\n", "line 3: .*occurs twice"),
        ("who,item,word,TRT\nA,1,a,1\nA,2,b,1\nB,1,a,1\n", "line 4: .*used before"),
        (HEADER + "0,0,,1\n", "line 2: expected a word"),
    ],
)
def test_an_error_names_the_file_and_the_line(read, text, message):
    with pytest.raises(FormatError, match=f"eyes.csv, {message}"):
        read(text)


def test_a_point_among_decimal_commas_is_refused(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_text("sentence;word;TRT\n1;Dogs;210,5\n1;bark;1.340\n")
    with pytest.raises(FormatError, match=r"line 3: the point in TRT '1\.340'"):
        read_gaze(path)

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest

from skfort.io import FormatError, Key, read_keystrokes

HEADER = "keyname,timepress,timerelease\n"
PANGRAM = "the-quick-brown-fox-jumps-over-the-lazy-dog"
CLEAN = HEADER + "shift,0,150\nh,100,180\ni,260,330\nspace,400,450\n1,500,550\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="ann.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_keystrokes(tmp_path / name, **options)

    return read


def typed(log):
    return "".join(chr(key) for key in log.key if key > 0)


def rows(*keys):
    return "".join(f"{key},{n * 100},{n * 100 + 50}\n" for n, key in enumerate(keys))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Study 1, morning\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace(",", ";").replace("0;", "0,0;"),
        CLEAN.replace(HEADER, "Key,Press time (ms),Release time (ms)\n"),
        CLEAN.replace("shift", "Key.shift_r").replace("h,", "KeyH,"),
        "keycode,down,up\n16,0,150\n72,100,180\n73,260,330\n32,400,450\n49,500,550",
        HEADER + "h,100,180\nshift,0,150\ni,260,330\n ,400,450\n1,500,550\n",
        "time,event,key\n0,keydown,Shift\n100,keydown,H\n101,keypress,H\n150,keyup,Shift"
        "\n180,keyup,h\n260,keydown,i\n330,keyup,i\n400,keydown, \n450,keyup, \n"
        "500,keydown,1\n550,keyup,1\n",
    ],
)
def test_a_log_reads_alike_however_it_is_saved(read, text):
    [log] = read(text)
    assert (log.typist, typed(log)) == ("ann", "Hi 1")
    assert log.press.tolist() == [0, 100, 260, 400, 500]
    assert log.release.tolist() == [150, 180, 330, 450, 550]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("shift,0,250\n1,100,150\nslash,200,300\na,260,320\n", "!?a"),
        ("shift,0,\na,100,150\nb,200,250\n", "Ab"),
        (rows("caps_lock", "a", "1", "caps_lock", "b"), "A1b"),
        ("caps_lock,0,50\nshift,100,250\na,200,240\nb,300,350\n", "aB"),
        ("shift,0,250\né,100,150\n", "É"),
        ("shift,0,250\na,100,150\nB,300,350\n", "aB"),
        ("ctrl,0,250\nc,100,150\nd,300,350\n", "d"),
        ("ctrl,0,250\nalt,1,250\n@,100,150\nA,300,350\nb,400,450\n", "@Ab"),
    ],
)
def test_modifiers_change_what_keys_type(read, body, expected):
    assert typed(read(HEADER + body)[0]) == expected


def test_control_turns_keys_into_commands(read):
    [log] = read(HEADER + "ctrl,0,350\nbackspace,100,150\nv,200,250\n")
    assert log.key.tolist() == [Key.CONTROL, Key.BACKSPACE_WORD, Key.PASTE]


def test_sessions_are_gathered_and_share_no_modifier(read):
    logs = read(
        "user,session,key,time\n01,a,caps_lock,0\n1,a,x,100\n01,a,y,200\n"
        "01,a,shift,300\n01,b,z,0\n"
    )
    assert [(log.typist, log.session, typed(log)) for log in logs] == [
        ("01", "a", "Y"),
        ("1", "a", "x"),
        ("01", "b", "z"),
    ]


def test_a_long_table_keeps_its_ids_as_written():
    table = pd.DataFrame({"user": "007", "key": "1", "time": np.arange(10**5) * 100})
    [log] = read_keystrokes(table)
    assert (log.typist, typed(log)) == ("007", "1" * 10**5)


def test_aalto_rows_without_a_letter_use_the_code(read):
    text = (
        "PARTICIPANT_ID\tTEST_SECTION_ID\tSENTENCE\tPRESS_TIME\tRELEASE_TIME\tLETTER\t"
        'KEYCODE\n5\t7\t"Oh\t0\t350\tSHIFT\t16\n5\t7\t"Oh\t100\t150\t"\t222\n'
        '5\t7\t"Oh\t200\t250\t\t79\n5\t7\t"Oh\t400\t450\th\t72\n'
    )
    [log] = read(text, "5_keystrokes.txt")
    assert (log.typist, log.session, typed(log)) == ("5", "7", '"Oh')


def test_tprdb_edits_become_keys_at_positions(read):
    edits = ['Mins\t0\t"a"', 'Mins\t1\t"_"', 'Mins\t3\t"xy"', 'Mdel\t3\t"_xy"']
    body = "".join(f"P1\t{n}00\t{edit}\n" for n, edit in enumerate(edits))
    [log] = read("Part\tTime\tType\tCursor\tChar\n" + body, "P1.kd")
    assert log.key.tolist() == [97, 32, *[Key.PASTE] * 2, *[Key.DELETE] * 3]
    assert log.position.tolist() == [0, 1, 2, 2, 1, 1, 1]


@pytest.mark.parametrize("carets", [[0, 1, 2, 1], [1, 2, 1, 2]])
def test_the_caret_may_be_logged_before_or_after_its_key(carets):
    keys = {"key": ["a", "b", "backspace", "c"], "time": [0, 100, 200, 300]}
    [log] = read_keystrokes(pd.DataFrame({**keys, "cursor": carets}))
    assert log.position.tolist() == [0, 1, 2, 1]


def test_keys_in_other_windows_are_dropped(read):
    windows = ["Essay", "*Essay", "Bank", "*Essay"]
    keys = [f"{window},{key}" for window, key in zip(windows, "abZc", strict=True)]
    [log] = read("window," + HEADER + rows(*keys))
    assert log.key.tolist() == [97, 98, Key.AWAY, 99]
    assert log.press.tolist() == [0, 100, 100, 300]


@pytest.mark.parametrize("column", ["window_name", "App name", "ForegroundWindow"])
def test_the_usual_columns_of_windows_are_known(read, column):
    [log] = read(f"{column}," + HEADER + rows("Ed,a", "Ed,b", "Bank,z"))
    assert typed(log) == "ab"


def test_a_window_cannot_be_chosen_without_its_column(read):
    with pytest.raises(FormatError, match=r"line 1: .*a column of window titles"):
        read("where," + HEADER + rows("Ed,a", "Bank,z"), window="Ed")


def test_words_and_edits_in_other_windows_are_dropped(read):
    [log] = read("window,word,start,end\nEd,a,1,2\nBank,pin,3,4\nEd,b,5,6\n")
    assert (log.words, log.press.tolist()) == (["a", "b"], [1000, 5000])
    np.testing.assert_equal(log.release, [np.nan, 6000])
    edits = "Ed,0,Mins,0,a\nBank,100,Mins,0,z\nEd,200,Mins,1,b\n"
    [log] = read("window,Time,Type,Cursor,Char\n" + edits)
    assert log.key.tolist() == [97, Key.AWAY, 98]


def presses_and_releases(down, up):
    events = [f"{key},{event}" for key in PANGRAM for event in (down, up)]
    return "key,direction,time\n" + "".join(
        f"{event},{n * 100}\n" for n, event in enumerate(events)
    )


@pytest.mark.parametrize("names", [("KD", "KU"), ("D", "U")])
def test_short_names_for_press_and_release_are_known(read, names):
    [log] = read(presses_and_releases(*names))
    assert (typed(log), set(log.release - log.press)) == (PANGRAM, {100})


def test_releases_are_not_taken_for_presses(read):
    with pytest.raises(FormatError, match=r"line 3: .*twice running"):
        read(presses_and_releases(0, 1))


@pytest.mark.parametrize("button", ["left", "0", ""])
def test_a_mouse_button_is_no_key(read, button):
    events = ["keydown,a", *["mousemove,"] * 4, f"mousedown,{button}", "keydown,b"]
    [log] = read("event," + HEADER + rows(*events))
    assert log.key[log.key != Key.OTHER].tolist() == [97, Key.CLICK, 98]


def test_the_key_names_of_dot_net_and_pynput_are_known(read):
    [log] = read("key,time\nLShiftKey,0\nOemQuestion,100\nD1,200\n")
    assert typed(log) == "?1"
    table = pd.DataFrame({"key": [repr(key) for key in "I'm"], "time": [0, 100, 200]})
    assert typed(read_keystrokes(table)[0]) == "I'm"


def test_columns_and_units_can_be_named(read):
    options = {"columns": {"press": "Onset", "key": "sym"}, "time_unit": "s"}
    [log] = read("sym,onset\na,0.5\nb,0.75\n", **options)
    assert (typed(log), log.press.tolist()) == ("ab", [500, 750])
    with pytest.raises(FormatError, match="the typist column 'who'"):
        read(CLEAN, columns={"typist": "who"})


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_folders_and_archives_give_their_logs_only(tmp_path, packing):
    folder = tmp_path / "study"
    (folder / "b").mkdir(parents=True)
    (folder / "log.csv").write_text(CLEAN)
    (folder / "b/log.txt.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (folder / "essay.txt").write_text("Time, and time again.")
    (folder / "._log.csv").write_bytes(b"\xff")
    path = shutil.make_archive(folder, packing, folder) if packing else folder
    assert [log.typist for log in read_keystrokes(path)] == ["b/log", "log"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("what,when\na,1\n", r"line 1: the columns are \['what', 'when'\].*timepress"),
        ("a,0,50\n", "line 1: there is no header"),
        ("", "line 1: there is no header"),
        (HEADER, "holds no keystrokes"),
        ("title\n" + CLEAN + "\nb,soon,1\n", "line 9: expected a number as timepress"),
        (CLEAN + "b,,700\n", "line 7: expected a time of 0 or more"),
        (CLEAN + "b,-5,700\n", "line 7: expected a time of 0 or more"),
        (CLEAN + "b,inf,\n", "line 7: expected a time of 0 or more"),
        (CLEAN + "b,9000,9050\nc,0,50\n", "line 8: the time goes back.*session"),
        (CLEAN + ",,700,750\n", "line 7: expected 3 cells"),
        (HEADER + ",,700,750\n", "line 2: expected 3 cells"),
        (CLEAN + '",700,750\n', "line 7: expected 3 cells"),
        (CLEAN + '",700,750\na,800,850\n",900,950\n', "line 7: a quote is not closed"),
        (CLEAN + 'b,"1,700",\n', "line 7: the comma .* decimals or thousands"),
        (HEADER + "".join(f"a,0.{n},\n" for n in range(9)), "line 2: .*time_unit"),
        (HEADER + rows("k17", "k4"), "line 2: this key and most others are unknown"),
        ("code,down,up\n" + rows(*PANGRAM.encode()), "line 2: .*look like ASCII"),
        (HEADER + "a,0,1e12\nb,100,1e12\n", "line 2: .*over a minute"),
        ("user," + HEADER + rows("ann,a", ",b"), "line 3: expected the typist"),
        ("app," + HEADER + rows(",a", "Bank,p", ",w"), "line 2: expected the window"),
        ("key,time,caret\na,0,1e12\n", "line 2: expected a caret position"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(read, text, message):
    with pytest.raises(FormatError, match=f"ann.csv.* {message}"):
        read(text)


def test_damaged_files_are_named(read, tmp_path):
    with pytest.raises(FormatError, match=r"logs\.zip is not a whole archive"):
        read(CLEAN, "logs.zip")
    (tmp_path / "wide.csv").write_text(CLEAN, "utf-16")
    with pytest.raises(FormatError, match=r"wide\.csv is not utf-8"):
        read_keystrokes(tmp_path / "wide.csv")
    assert typed(read_keystrokes(tmp_path / "wide.csv", encoding="utf-16")[0]) == "Hi 1"


@pytest.mark.parametrize("total", ["Total,,200,360", "Total,,,", ",TOTAL:,200,360"])
def test_a_row_of_totals_is_no_typist(tmp_path, total):
    rows = "user,key,press,release", "Mean,h,0,80", "Mean,i,200,280", total
    (tmp_path / "a.csv").write_text("\n".join(rows))
    (log,) = read_keystrokes(tmp_path / "a.csv")
    assert (log.typist, log.press.tolist()) == ("Mean", [0, 200])


def test_a_release_before_its_press_is_a_lost_one(read):
    (log,) = read(CLEAN + "b,700,650\n")
    assert np.isnan(log.release).tolist() == [False] * 5 + [True]


def test_hold_times_in_place_of_releases_are_refused(read):
    with pytest.raises(FormatError, match="line 2: the release at 80 ms does not"):
        read(HEADER + "h,100,80\ni,260,70\n")


def test_an_encoding_error_names_the_file_and_the_option(tmp_path):
    (tmp_path / "1.txt").write_text(CLEAN)
    (tmp_path / "2.txt").write_text(CLEAN + "é,700,750\n", "cp1252")
    with pytest.raises(FormatError, match=r"2\.txt.*encoding='cp1252'"):
        read_keystrokes(tmp_path)
    assert typed(read_keystrokes(tmp_path, encoding="cp1252")[1]).endswith("é")


def test_the_letter_after_a_dead_key_is_an_insertion(read):
    edits = "Time\tType\tCursor\tChar\n100\tMins\t0\td\n300\tSins\t1\té\n"
    assert typed(read(edits, "ann.kd")[0]) == "dé"


def test_a_typist_is_one_however_the_accents_of_the_name_are_typed(read):
    (log,) = read("user,key,time\nZoé,a,0\nZoe\u0301,b,100\n")
    assert typed(log) == "ab"

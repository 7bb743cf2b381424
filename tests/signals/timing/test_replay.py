import csv
import gc
import io
import tarfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfort.io import Key, KeystrokeLog, read_keystrokes
from skfort.signals import KeystrokeReplay


def log_of(*items, position=None, press=None, release=None):
    """Strings are typed, a `Key` is pressed, and one in a list is shifted."""
    keys = [
        key
        for item in items
        for key in (map(ord, item) if isinstance(item, str) else [item])
    ]
    press = np.arange(len(keys)) * 100.0 if press is None else np.array(press, float)
    return KeystrokeLog(
        "ann",
        "1",
        np.array([k[0] if isinstance(k, list) else k for k in keys], np.int32),
        press,
        press + 60 if release is None else np.array(release, float),
        np.array([isinstance(key, list) for key in keys], bool),
        np.array(position or [-1] * len(keys), np.int32),
    )


def replay(*items, **arrays):
    return KeystrokeReplay().transform([log_of(*items, **arrays)])


def text_of(sentences):
    """Sentences end in a bar, and uncertain words in a star."""
    return " | ".join(
        " ".join(
            word + "*" * doubt
            for word, doubt in zip(s, s.extras["uncertain"], strict=True)
        )
        for s in sentences
    )


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (["cax", Key.BACKSPACE, "t"], "cat"),
        ([Key.BACKSPACE, Key.DELETE, Key.LEFT, "a"], "a"),
        (["ct", Key.LEFT, "a", Key.RIGHT, Key.RIGHT, "s"], "cats"),
        (["cart", Key.LEFT, Key.LEFT, Key.DELETE], "cat"),
        (["a red ", Key.BACKSPACE_WORD, "cat"], "a cat"),
        (["a cat", Key.WORD_LEFT, "red "], "a red cat"),
        (["a red cat", Key.TEXT_START, Key.WORD_RIGHT, Key.DELETE_WORD], "a cat"),
        (["one\ncat", Key.HOME, "a ", Key.END, "s"], "one | a cats"),
        (["a dog", [Key.WORD_LEFT], "cat"], "a cat"),
        (["cat", [Key.LEFT], [Key.LEFT], Key.LEFT, "h"], "chat"),
        (["cats", [Key.LEFT], Key.CUT], "cat"),
        (["dog", Key.CLICK, "s bark", Key.SELECT_ALL, "cat"], "cat"),
        ([Key.CLICK, "a cat", Key.CLICK], "a cat"),
    ],
)
def test_editing_keys_shape_the_text(items, expected):
    assert text_of(replay(*items)) == expected


@pytest.mark.parametrize("jump", [Key.CLICK, Key.UP, Key.UNDO])
def test_words_after_a_jump_are_marked_until_their_sentence_ends(jump):
    sentences = replay("A cat ", jump, "sat down. It slept.")
    assert text_of(sentences) == "A cat sat* down* .* | It slept ."


def test_backspaces_after_a_click_spare_the_known_text():
    sentences = replay("A cat", Key.CLICK, *[Key.BACKSPACE] * 3, "big dog")
    assert text_of(sentences) == "A cat big* dog*"


def test_a_repair_between_two_clicks_is_no_word():
    assert text_of(replay("A cat", Key.CLICK, "s", Key.CLICK, " sat")) == "A cat sat*"


def test_home_is_uncertain_where_the_line_may_have_wrapped():
    assert text_of(replay("word " * 20, Key.HOME, "new ")).endswith("word new*")


def test_a_held_backspace_that_was_logged_once_loses_the_caret():
    times = {"press": [0, 100, 200, 2000], "release": [50, 150, 1500, 2050]}
    assert text_of(replay("ab", Key.BACKSPACE, "c", **times)) == "a c*"


def test_caret_positions_settle_a_click():
    position = [0, 1, 2, 3, 4, -1, 2, 3, 4]
    assert text_of(replay("a cat", Key.CLICK, "my ", position=position)) == "a my cat"


def test_text_from_before_the_log_is_left_out():
    assert text_of(replay("s go", position=[40, 41, 42, 43])) == "s* go"


def test_tokens_and_sentences_look_as_in_tagged_corpora():
    text = 'It isn\'t 3.5, e.g. well-made... "Naïve?" हिन्दी (yes)\nOK'
    assert text_of(replay(text)) == (
        'It isn\'t 3.5 , e.g. well-made ... | " Naïve ? " | हिन्दी ( yes ) | OK'
    )


def test_a_pause_runs_from_the_last_release_to_shift():
    times = {"press": [0, 100, 700, 900, 1000], "release": [50, 180, 950, 960, 1070]}
    [sentence] = replay("a ", Key.SHIFT, "Bo", **times)
    assert sentence.extras["pause"] == [None, 520]
    assert sentence.extras["duration"] == [50, 370]
    assert sentence.meta == {"typist": "ann", "session": "1"}


def test_overlapping_keys_give_a_negative_pause():
    [sentence] = replay("a b", press=[0, 100, 150], release=[50, 190, 220])
    assert sentence.extras["pause"] == [None, -40]


def test_a_missing_release_takes_the_usual_hold():
    log = log_of("a b", press=[0, 100, 500], release=[70, np.nan, 570])
    assert KeystrokeReplay().transform([log])[0].extras["pause"] == [None, 330]
    assert np.isnan(log.release[1])


def test_a_false_start_keeps_the_pause_and_counts_as_a_revision():
    press = [0, 100, 900, 1000, 1100, 1200, 1300]
    [sentence] = replay("a x", Key.BACKSPACE, "bc", Key.BACKSPACE, press=press)
    assert sentence.extras["pause"] == [None, 740]
    assert sentence.extras["revisions"] == [0, 2]


def test_a_later_repair_does_not_lengthen_a_word():
    [sentence] = replay("ab c", Key.LEFT, Key.LEFT, "s")
    assert (sentence, sentence.extras["duration"]) == (["abs", "c"], [160, 60])


def test_time_in_another_window_is_no_pause():
    assert replay("a ", Key.AWAY, "b c")[0].extras["pause"] == [None, None, 40]


STEPS = [Key.BACKSPACE, Key.DELETE, Key.LEFT, Key.RIGHT, Key.TEXT_START, Key.TEXT_END]


@given(st.lists(st.sampled_from([*"abc ", *STEPS]), max_size=60))
def test_replay_agrees_with_editing_a_string(items):
    left = right = ""
    for item in items:
        if isinstance(item, str):
            left += item
        else:
            left, right = {
                Key.BACKSPACE: (left[:-1], right),
                Key.DELETE: (left, right[1:]),
                Key.LEFT: (left[:-1], left[-1:] + right),
                Key.RIGHT: (left + right[:1], right[1:]),
                Key.TEXT_START: ("", left + right),
                Key.TEXT_END: (left + right, ""),
            }[item]
    assert text_of(replay(*items)).split() == (left + right).split()


ANY_KEY = st.sampled_from([*"ab .\n", *Key, *([key] for key in Key)])


@settings(max_examples=200)
@given(st.lists(st.lists(ANY_KEY, max_size=30), max_size=3))
def test_logs_replay_together_as_they_do_apart(sessions):
    logs = [log_of(*items) for items in sessions]
    together = KeystrokeReplay().transform(logs)
    apart = [s for log in logs for s in KeystrokeReplay().transform([log])]
    assert [(s, s.extras) for s in together] == [(s, s.extras) for s in apart]
    assert set("".join(map("".join, together))) <= set("ab.")


def test_a_table_of_words_is_cut_into_timed_sentences():
    table = pd.DataFrame({"token": ["Go", ".", "Now"], "start": [1, 2, 4.5]})
    table = table.assign(end=[1.5, 2.25, 5], RevisCount=[0, 0, 2], POS=[*"V.R"])
    first, second = KeystrokeReplay().transform(read_keystrokes(table))
    assert (first, first.extras["pause"]) == (["Go", "."], [None, 500])
    assert second.extras == {
        "pause": [2250],
        "duration": [500],
        "revisions": [2],
        "pos": ["R"],
        "uncertain": [False],
    }


def test_anything_but_logs_is_refused():
    with pytest.raises(TypeError, match="read_keystrokes"):
        KeystrokeReplay().transform("logs.csv")


def test_the_garbage_collector_is_left_on():
    replay("a")
    assert gc.isenabled()


def tables(path, suffix):
    with tarfile.open(path) as tar:
        for entry in tar:
            if entry.name.endswith(suffix):
                data = io.BytesIO(tar.extractfile(entry).read())
                yield pd.read_csv(
                    data, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, na_filter=False
                )


def test_aalto_logs_replay_to_what_was_submitted(data_dir):
    path = data_dir / "keystrokes-aalto/sample.tar.gz"
    rows = pd.concat(tables(path, ".txt"))
    submitted = dict(zip(rows["TEST_SECTION_ID"], rows["USER_INPUT"], strict=True))
    is_same = [
        "".join(map("".join, KeystrokeReplay().transform([log])))
        == "".join(submitted[log.session].split())
        for log in read_keystrokes(path)
    ]
    assert np.mean(is_same) > 0.75  # The logger missed keys in the others.


def test_tprdb_logs_replay_to_the_final_translations(data_dir):
    path = data_dir / "keystrokes-tprdb/lecontra-sample.tar.gz"
    final = {t["Session"][0]: "".join(t["TToken"]) for t in tables(path, ".tt")}
    for log in read_keystrokes(path):
        texts = "".join(map("".join, KeystrokeReplay().transform([log])))
        pair = (list(filter(str.isalpha, t)) for t in (texts, final[log.session]))
        assert next(pair) == next(pair) or Key.PASTE in log.key


def test_a_title_ends_no_sentence():
    assert text_of(replay("Ask Mr. Lee. Go")) == "Ask Mr . Lee . | Go"

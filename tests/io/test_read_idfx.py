import pickle

import numpy as np
import pytest

from skfort.io import FormatError, Key, read_keystrokes
from skfort.signals import KeystrokeReplay

WORD = "Thesis.docx - Microsoft Word"
HEAD = (
    f"<log><meta><entry><key>__MainDocument</key><value>{WORD}</value></entry>"
    "<entry><key>__LogFileName</key><value>C:\\Users\\hush\\a.idfx</value></entry>"
    "</meta><session><entry><key>Participant</key><value>P7</value></entry></session>\n"
)


def event(kind, **fields):
    tags = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    return f'<event type="{kind}"><part>{tags}</part></event>\n'


def focus(title):
    return event("focus", title=title, startTime="PRESS", endTime=0)


def key(name, value="", held="", **wordlog):
    state = f"<key>VK_{held}</key>" if held else ""
    times = {"startTime": "PRESS", "endTime": "RELEASE"}
    fields = {"key": f"VK_{name}", "value": value, "keyboardstate": state}
    return event("keyboard", **wordlog, **times, **fields)


def keys(text):
    return "".join(key("SPACE" if c == " " else c.upper(), c) for c in text)


@pytest.fixture
def read(tmp_path):
    def read(*events, before="", after="</log>", **options):
        lines = [
            line.replace("PRESS", f"{n}00").replace("RELEASE", f"{n}50")
            for n, line in enumerate("".join(events).splitlines(keepends=True))
        ]
        path = tmp_path / "log.idfx"
        path.write_text(before + HEAD + "".join(lines) + after, "utf-8")
        return read_keystrokes(path, **options)[0]

    return read


def words(log):
    return [
        word for sentence in KeystrokeReplay().transform([log]) for word in sentence
    ]


def test_xml_that_is_not_well_formed_reads(read):
    events = keys("aß"), key("BACK", "&#x8;"), key("BACK", "\b"), key("OEM_5", "&lt;")
    log = read(*events, before='VK_END<?xml version="1.0"?>\n')
    assert log.key.tolist() == [97, 223, Key.BACKSPACE, Key.BACKSPACE, ord("<")]
    assert (log.typist, log.release[1]) == ("P7", 150)


def test_chords_clicks_and_lost_releases(read):
    log = read(
        key("BACK", "\x7f", "LCONTROL"),
        key("C", "", "LCONTROL").replace("RELEASE", "0"),
        key("LEFT", "", "RSHIFT"),
        event("mouse", startTime="PRESS", endTime="RELEASE", type="movement"),
        event("mouse", startTime="PRESS", endTime="RELEASE", type="click"),
    )
    assert log.key.tolist() == [Key.BACKSPACE_WORD, Key.OTHER, Key.LEFT, Key.CLICK]
    assert log.shift.tolist() == [False, False, True, False]
    assert np.isnan(log.release).tolist() == [False, True, False, False]


@pytest.mark.parametrize("task", [WORD, "Thesis [Compatibility Mode] - Word", "Survey"])
@pytest.mark.parametrize("other", ["Bank of hush", "Thesis.docx - hush - Chrome"])
def test_nothing_of_other_windows_is_returned(read, task, other):
    log = read(
        focus(task),
        keys("an old "),
        focus(other),
        keys("Ω77"),
        focus(task),
        keys("cat"),
    )
    sentences = KeystrokeReplay().transform([log])
    assert sentences == [["an", "old", "cat"]]
    assert not {ord("Ω"), ord("7")} & set(log.key.tolist())
    assert not {900, 1000, 1100} & set(log.press.tolist())
    everything = pickle.dumps([log, sentences, repr(log)])
    for secret in ("hush", "Thesis", "Survey", "Users", "Ω", "idfx"):
        assert secret.encode() not in everything


def test_the_main_document_wins_over_a_busier_window(read):
    with pytest.warns(UserWarning, match="most keys were typed outside"):
        log = read(focus("Chat"), keys("long gossip"), focus(WORD), keys("hi"))
    assert words(log) == ["hi"]


def test_an_unclear_window_must_be_named(read):
    events = focus(WORD), focus("Bank"), keys("secret"), focus("My Notes"), keys("hi")
    for window in (None, "absent"):
        with pytest.raises(FormatError, match="cannot tell which window") as error:
            read(*events, window=window)
        assert "Bank" not in str(error.value)
    assert words(read(*events, window="notes")) == ["hi"]


def test_positions_count_only_in_the_main_document(read):
    typing = key("A", "a", position=300)
    assert read(focus(WORD), typing).position[-1] == 300
    assert read(focus("Survey"), typing).position[-1] == -1


def test_changes_reported_by_word_apply_and_pasted_text_is_not_kept(read):
    log = read(
        *(key("A", c, position=n, replay=True) for n, c in enumerate("a dog ")),
        event("replacement", start=2, end=5, newtext="dog"),
        key("X", "x", position=2, replay=False),
        event("replacement", start=2, end=5, newtext="x"),
        event("insert", position=9, before="hush ", after=""),
        key("Z", "z", position=9, replay=True),
    )
    assert words(log) == ["a", "x", "z"]
    assert ord("h") not in log.key


@pytest.mark.parametrize(
    "declaration",
    [
        '<!ENTITY x SYSTEM "{text}">',
        '<!ENTITY % p SYSTEM "{dtd}">%p;',
        '<!ENTITY x "q">',
    ],
)
def test_entities_are_never_expanded(read, tmp_path, declaration):
    (text := tmp_path / "private.txt").write_text("swordfish")
    (dtd := tmp_path / "private.dtd").write_text('<!ENTITY x "swordfish">')
    declaration = declaration.format(text=text.as_uri(), dtd=dtd.as_uri())
    with pytest.raises(FormatError, match=r"line 3: .*Entity 'x'") as error:
        read(key("A", "&x;"), before=f"<!DOCTYPE log [{declaration}]>\n")
    assert "swordfish" not in str(error.value)


def test_a_log_that_is_cut_short_keeps_its_whole_events(read):
    with pytest.warns(UserWarning, match="cut short"):
        assert words(read(keys("hi"), after='<event type="keyb')) == ["hi"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (key("A", "a").replace("PRESS", "soon"), "expected a number, not 'soon'"),
        (key("A", "a").replace("PRESS", ""), "expected a time"),
        (key("A", "a", position=10**9), "expected a position"),
        (key("A", "a", position=""), "expected a position"),
        (event("replacement", start=0, end=10**9), "expected a start and an end"),
        (key("A", "<"), "expected IDFX, but the XML is broken"),
    ],
)
def test_an_error_names_the_file_and_the_line(read, bad, message):
    with pytest.raises(FormatError, match=rf"log\.idfx, line 4: {message}"):
        read(keys("hi"), bad)

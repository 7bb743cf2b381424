import pandas as pd
import pytest

from skfort.io import FormatError, read_keystrokes

TEXT = "dearsir" + "secret" + "thankyou"


def table(**columns):
    """Return a log in which "secret" has the second value of each column."""
    stays = {name: [a] * 7 + [b] * 6 + [a] * 8 for name, (a, b) in columns.items()}
    return pd.DataFrame({"key": [*TEXT], "time": range(0, 2100, 100), **stays})


def typed(frame, **options):
    (log,) = read_keystrokes(frame, **options)
    return "".join(chr(key) for key in log.key if key > 0)


@pytest.mark.parametrize(
    "name",
    [
        "program",
        "Program_Name",
        "ActiveProgram",
        "exe",
        "focus",
        "foreground_app",
        "wndTitle",
        "software",
        "URL",
        "tab",
        "document",
        "Fenstertitel",
        "currentApp",
    ],
)
def test_a_column_of_windows_is_known_by_its_name(name):
    assert typed(table(**{name: ("Essay", "Bank")})) == "dearsirthankyou"


@pytest.mark.parametrize(
    "columns",
    [
        {"hwnd": (1311, 7744)},
        {"x": ("WINWORD.EXE", "KeePass.exe")},
        {"task": ("Essay - Notepad", "Bank - Google Chrome")},
        {"title": ("My essay", "My essay"), "program": ("Editor", "Bank")},
        {"app": ("Browser", "Browser"), "tab": ("Essay", "Bank")},
    ],
)
def test_windows_are_known_by_number_by_content_and_in_any_of_two_columns(columns):
    assert typed(table(**columns)) == "dearsirthankyou"


def test_the_window_to_keep_is_found_in_a_column_of_any_such_name():
    assert typed(table(program=("Essay", "Bank")), window="bank") == "secret"


def test_a_column_that_may_hold_windows_is_asked_about():
    frame = table(where=("Essay", "Bank"))
    with pytest.raises(FormatError, match="'window': 'where'") as error:
        typed(frame)
    assert "Bank" not in str(error.value)
    assert typed(frame, columns={"window": "where"}) == "dearsirthankyou"
    assert typed(frame, columns={"window": None}) == TEXT


def test_other_columns_cost_no_keys():
    frame = table(
        condition=("calm", "rushed"),
        window_width=(800, 900),
        held=("no", "yes"),
        note=(None, "coughed"),
        study=("pilot", "pilot"),
    )
    assert typed(frame.assign(side=[*"LRL" * 7])) == TEXT

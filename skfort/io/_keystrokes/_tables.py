"""Keystroke logs that are tables: a row for each key, each edit or each word."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from skfort._utils import Option
from skfort.io._keystrokes._keyboard import apply_modifiers, key_of_code, key_of_name
from skfort.io._keystrokes._logs import LONGEST_TEXT, Key, KeystrokeLog, WordLog
from skfort.io._keystrokes._times import MILLISECONDS, check_times, check_unit
from skfort.io._keystrokes._window_columns import read_windows
from skfort.io._keystrokes._windows import in_task_window, keep_inside
from skfort.io._members import Member
from skfort.io._sheet import Header, Sheet, simplify, wrong_columns

_NAMES = {
    "press": "timepress presstime press pressed pressedat keypress downtime timedown "
    "keydown keydowntime down pressms presstimems starttime start time timems "
    "timestamp timestampms",
    "release": "timerelease releasetime release released releasedat keyrelease uptime "
    "timeup keyup keyuptime up releasems releasetimems endtime end",
    "key": "keyname key letter char character keystroke downevent",
    "code": "keycode code vk vkcode virtualkey",
    "typist": "typist user userid username participant participantid subject "
    "subjectid writer author part",
    "session": "session sessionid testsectionid questionid sample trial essayid",
    "event": "event eventtype type action direction state keystate",
    "position": "cursor caret cursorposition caretposition position",
    "window": "window windowtitle windowname activewindow activewindowtitle "
    "foregroundwindow title application applicationname activeapplication app appname "
    "activeapp process processname",
    "word": "token word",
    "revisions": "revisions reviscount",
    "pos": "pos",
}
ROLES = {role: names.split() for role, names in _NAMES.items()}
_TEXTS = ("key", "code", "typist", "session", "event", "window", "word", "pos")
_EXPECTED = (
    "a column of press times, such as 'timepress', and one of keys, such as 'keyname' "
    "or 'keycode'. Name yours, as in ",
    Option("columns", {"press": "onset", "key": "symbol"}),
)
_UNNAMED = np.iinfo(np.int32).min
_PENN_SIGNS = {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"'}
# An edit is manual, automatic or, after a dead key, "S".
_EDITS = ("mins", "mdel", "ains", "adel", "sins", "sdel")
_TOTALS = ("total", "totals", "subtotal", "grandtotal", "sum", "average", "mean")
_POINTER_EVENTS = ("mouse", "click", "scroll", "wheel")


class TaskWindow(NamedTuple):
    """The `window` argument, and whether `columns` has an entry for windows."""

    title: str | None
    has_named_column: bool


def is_log(header: Header) -> bool:
    """Return whether a table has the columns of a log."""
    found = set(header.columns)
    return "press" in found and bool(
        found & {"key", "code"} or found >= {"word", "release"}
    )


def read_table(
    member: Member, header: Header, time_unit: str | None, window: TaskWindow
) -> list[KeystrokeLog] | list[WordLog]:
    """Return a log for each typist and session in a table."""
    if not is_log(header):
        raise wrong_columns(member.name, header, *_EXPECTED)
    sheet = Sheet(member.data, member.name, header, _TEXTS)
    has_keys = "key" in sheet or "code" in sheet
    _drop_totals(sheet)
    if not len(sheet):
        return []
    time_unit = time_unit or ("ms" if has_keys else "s")
    sessions = _Sessions(sheet, member.stem, time_unit, window)
    if not has_keys:
        return _word_logs(sheet, sessions)
    if sheet.mapped("event", lambda text: simplify(text) in _EDITS, bool).any():
        return _edit_logs(sheet, sessions)
    return _key_logs(sheet, sessions)


def _drop_totals(sheet: Sheet) -> None:
    """Drop the rows in which a spreadsheet sums up its columns."""
    is_total = np.zeros(len(sheet), bool)
    for role in ("typist", "session", "key", "code"):
        is_total |= sheet.mapped(role, lambda text: simplify(text) in _TOTALS, bool)
    if is_total.any():  # A typist may have such a name, but then the row has a key.
        for role in ("key", "code", "word"):
            is_total &= sheet.mapped(
                role, lambda t: not t or simplify(t) in _TOTALS, bool
            )
        sheet.keep(~is_total)


class _Sessions:
    """Sorts a sheet by typist, session and time, and holds its checked times."""

    def __init__(
        self, sheet: Sheet, stem: str, time_unit: str, window: TaskWindow
    ) -> None:
        self.sheet, self.window = sheet, window
        is_nameless = sheet.mapped("typist", lambda text: not text.strip(), bool)
        if not is_nameless.all():
            problem = "expected the typist on every row. Fill in the empty cells."
            sheet.refuse(is_nameless, problem)
        self.offsets, groups = sheet.group(["typist", "session"])
        self.names = [(typist or stem, session) for typist, session in groups]
        self.press = sheet.numbers("press") * MILLISECONDS[time_unit]
        self.release = sheet.numbers("release") * MILLISECONDS[time_unit]
        order = check_times(self.press, self.release, self.offsets, sheet.refuse)
        if order is not None:
            sheet.keep(order)
            self.press, self.release = self.press[order], self.release[order]
        check_unit(self.press, sheet.refuse)

    def repeat(self, counts: np.ndarray) -> None:
        """Drop or repeat rows."""
        self.offsets = np.append(0, counts.cumsum())[self.offsets]
        self.press = self.press.repeat(counts)
        self.release = self.release.repeat(counts)

    def __iter__(self) -> Iterator[tuple[tuple[str, str], slice]]:
        rows = starmap(slice, pairwise(self.offsets.tolist()))
        return zip(self.names, rows, strict=True)

    def logs(
        self, key: np.ndarray, shift: np.ndarray, caret: np.ndarray
    ) -> list[KeystrokeLog]:
        """Split columns that have a value for each row into a log for each session."""
        columns = key, self.press, self.release, shift, caret
        return [KeystrokeLog(*names, *(c[at] for c in columns)) for names, at in self]

    def keep_inside(
        self, logs: list[KeystrokeLog], inside: np.ndarray
    ) -> list[KeystrokeLog]:
        """Return the logs without the rows that are outside the task's window."""
        if inside.all():
            return logs
        pairs = zip(logs, self, strict=True)
        return [keep_inside(log, inside[at]) for log, (_, at) in pairs]

    def task_rows(self, is_typed: np.ndarray, ask: bool = True) -> np.ndarray:
        """Return which rows come from the window of their session's writing task."""
        sheet, (title, has_named_column) = self.sheet, self.window
        found = read_windows(sheet, self.offsets, not has_named_column, ask)
        if found is None and title is not None:
            column = f"a column of window titles, to find {title!r} in."
            remedy = " Name yours, as in ", Option("columns", {"window": "focus"})
            raise wrong_columns(sheet.name, sheet.header, column, *remedy)
        if found is None:
            return np.ones(len(sheet), bool)
        codes, titles = found
        inside = [
            in_task_window(is_typed[at], codes[at], titles, sheet.name, title)
            for _, at in self
        ]
        return np.concatenate(inside)


def _key_logs(sheet: Sheet, sessions: _Sessions) -> list[KeystrokeLog]:
    """Read a table with a row for each key, or for each press and each release."""
    key, is_plain = _read_keys(sheet)
    if "event" in sheet:
        is_press = _pair_releases(sheet, sessions, key)
        sheet.keep(is_press)
        sessions.repeat(is_press)
        key, is_plain = key[is_press], is_plain[is_press]
    if np.isnan(sessions.release).all():
        _refuse_doubled_keys(sheet, key)
    key, shift = apply_modifiers(
        key, is_plain, sessions.press, sessions.release, sessions.offsets
    )
    logs = sessions.logs(key, shift, _positions(sheet))
    if "position" in sheet:
        logs = [_with_caret_before_key(log) for log in logs]
    return sessions.keep_inside(logs, sessions.task_rows(key > 0))


def _refuse_doubled_keys(sheet: Sheet, key: np.ndarray) -> None:
    """Refuse a table with so many doubled keys that half its rows must be releases."""
    typed = np.flatnonzero(key > 0)
    starts = np.flatnonzero(np.diff(key[typed], prepend=0))
    pairs = starts[np.diff(starts, append=len(typed)) == 2]
    if len(pairs) >= 20 and 5 * len(pairs) > len(typed):
        sheet.refuse(
            np.arange(len(key)) == typed[pairs[0] + 1],
            "this key and many others come twice running, as if releases had rows of "
            "their own. Expected a column that holds 'down' or 'up'. Name it, as in ",
            Option("columns", {"event": "phase"}),
            ".",
        )


def _read_keys(sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys, and which of them are named regardless of shift."""

    def read(role: str, parse: Callable[[str], int | None]) -> np.ndarray:
        return sheet.mapped(
            role, lambda text: _UNNAMED if (k := parse(text)) is None else k, np.int32
        )

    names = sheet.texts("key")[1]
    has_codes = 2 * sum(len(name) > 1 and name.isdigit() for name in names) > len(names)
    # If all letters have one case, they are key labels and not the characters typed.
    letters = {name.strip("' ") for name in names}
    cases = {name.islower() for name in letters if len(name) == 1 and name.isalpha()}
    if has_codes:
        key = read("key", key_of_code)
    else:
        key = read("key", lambda n: key_of_name(n if len(cases) == 2 else n.lower()))
    is_unnamed = key == _UNNAMED
    is_plain = is_unnamed | (len(cases) < 2)
    if is_unnamed.any():
        key = np.where(is_unnamed, read("code", key_of_code), key)
    if "event" in sheet:
        # A button may be called "left" or "0", which is not that key.
        pointer = read("event", _key_of_pointer)
        key = np.where(pointer == _UNNAMED, key, pointer)
    if (is_unknown := key == _UNNAMED).any():
        _refuse_unknown_keys(sheet, key, has_codes or "key" not in sheet)
        key[is_unknown] = Key.OTHER
    return key, is_plain


def _key_of_pointer(event: str) -> int | None:
    if not any(word in event.lower() for word in _POINTER_EVENTS):
        return None
    is_click = key_of_name(event) == Key.CLICK or "click" in event.lower()
    return Key.CLICK if is_click else Key.OTHER


def _refuse_unknown_keys(sheet: Sheet, key: np.ndarray, is_coded: bool) -> None:
    is_unknown = key == _UNNAMED
    expected = (
        "Expected characters, names such as 'space' and 'backspace', or Windows "
        "virtual-key codes."
    )
    if is_unknown.mean() > 0.5:
        sheet.refuse(is_unknown, f"this key and most others are unknown. {expected}")
    # Other systems' codes overlap with Windows', though hardly with its letters.
    if is_coded and is_unknown.mean() > max(0.1, np.mean(key >= ord("a"))):
        problem = "the key codes look like ASCII, scan codes, or those of macOS or X11."
        sheet.refuse(is_unknown, f"{problem} {expected}")


def _pair_releases(sheet: Sheet, sessions: _Sessions, key: np.ndarray) -> np.ndarray:
    """Where releases have rows of their own, move them to their presses.

    Returns which rows are presses.
    """

    def is_one_of(*endings: str) -> np.ndarray:
        return sheet.mapped("event", lambda t: simplify(t).endswith(endings), bool)

    is_release = is_one_of("up", "release", "released")
    is_release |= sheet.mapped("event", lambda t: simplify(t) in ("u", "ku"), bool)
    # A browser reports a key's character apart from its press.
    is_echo = is_one_of("keypress", "input") & is_one_of("keydown").any()
    if not is_release.any():
        return ~is_echo
    # Shift may be let go first, so that "A" is released as "a".
    same_key = np.where((key >= ord("A")) & (key <= ord("Z")), key + 32, key)
    session = np.repeat(sessions.offsets[:-1], np.diff(sessions.offsets))
    order = np.lexsort([same_key, session])
    order = order[~is_echo[order]]
    first, second = order[:-1], order[1:]
    is_pair = is_release[second] & (same_key[first] == same_key[second])
    is_pair &= session[first] == session[second]
    sessions.release[first[is_pair]] = sessions.press[second[is_pair]]
    return ~(is_release | is_echo)


def _positions(sheet: Sheet) -> np.ndarray:
    if "position" not in sheet:
        return np.full(len(sheet), -1, np.int32)
    position = np.nan_to_num(sheet.numbers("position"), nan=-1)
    problem = f"expected a caret position from 0 to {LONGEST_TEXT}."
    sheet.refuse((position < -1) | (position > LONGEST_TEXT), problem)
    return position.astype(np.int32)


def _with_caret_before_key(log: KeystrokeLog) -> KeystrokeLog:
    """If a log gives the caret's position after each key, convert it to before."""
    step = (log.key > 0).astype(np.int32) - (log.key == Key.BACKSPACE.value)
    moves = np.diff(log.position)
    lead = (moves == step[1:]).sum() - (moves == step[:-1]).sum()
    if lead < 0 or (lead == 0 and log.position[:1].tolist() != [1]):
        return log
    is_known = (log.position >= 0) & ((step != 0) | (log.key == Key.DELETE.value))
    return replace(log, position=np.where(is_known, log.position - step, np.int32(-1)))


def _edit_logs(sheet: Sheet, sessions: _Sessions) -> list[KeystrokeLog]:
    """Read a TPR-DB ``.kd`` table, whose rows insert or delete text at a position."""
    kind = sheet.mapped("event", simplify, object)
    problem = "expected the type Mins, Mdel, Ains, Adel, Sins or Sdel."
    sheet.refuse(~np.isin(kind, _EDITS), problem)
    # The tables write a space as "_" and a quotation mark as nothing.
    key = sheet.mapped("key", lambda t: ord(t.replace("_", " ")[:1] or '"'), np.int32)
    size = sheet.mapped("key", lambda text: len(text) or 1, np.int32)
    is_deletion = np.isin(kind, ("mdel", "adel", "sdel"))
    key[(size > 1) | (kind == "ains")] = Key.PASTE
    key[is_deletion] = Key.DELETE
    # An edit's position is that of its last character.
    position = (_positions(sheet) - (size - 1)).clip(-1)
    # The format's other columns describe the translation, and never windows.
    inside = sessions.task_rows(key > 0, ask=False).repeat(size)
    sessions.repeat(size)
    key = key.repeat(size)
    logs = sessions.logs(key, np.zeros(len(key), bool), position.repeat(size))
    return sessions.keep_inside(logs, inside)


def _word_logs(sheet: Sheet, sessions: _Sessions) -> list[WordLog]:
    """Read a table such as TypeShift's, with the start and end of each word."""
    inside = sessions.task_rows(np.ones(len(sheet), bool))
    # Unset the end of the word before a visit to another window, so it is no pause.
    is_last = np.append(~inside[1:], False)
    is_last[sessions.offsets[1:] - 1] = False
    sessions.release[is_last] = np.nan
    sheet.keep(inside)
    sessions.repeat(inside)
    words = sheet.mapped("word", lambda t: _PENN_SIGNS.get(t, t).strip(), object)
    sheet.refuse(words == "", "expected a word, but its cell is empty.")
    counts = sheet.numbers("revisions").tolist()
    extras = {"revisions": [int(n) if 0 <= n < np.inf else None for n in counts]}
    if "pos" in sheet:
        tags = sheet.mapped("pos", lambda text: text.strip() or None, object)
        extras["pos"] = tags.tolist()
    return [
        WordLog(
            *names,
            words[at].tolist(),
            sessions.press[at],
            sessions.release[at],
            {name: values[at] for name, values in extras.items()},
        )
        for names, at in sessions
    ]

"""IDFX, the XML that Inputlog and ScriptLog write."""

import re
import warnings
from functools import lru_cache, partial
from typing import Any

import numpy as np
from lxml import etree

from skfort.io._files import error_at, refuse_rows
from skfort.io._keystrokes._keyboard import chord, key_of_name
from skfort.io._keystrokes._logs import LONGEST_TEXT, Key, KeystrokeLog
from skfort.io._keystrokes._times import Refuse, check_times
from skfort.io._keystrokes._windows import in_task_window, is_document, keep_inside
from skfort.io._members import Member

_ROOT = re.compile(rb"<log[\s>]")
# XML forbids control characters, yet loggers write backspace as one.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_CONTROL_REFERENCE = re.compile(
    rb"&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.IGNORECASE
)
_FIELDS = (
    *("startTime", "endTime", "value", "position", "replay", "title", "type"),
    *("start", "end", "newtext", "before"),
)
_UNKNOWN = "-1"


def is_idfx(data: bytes) -> bool:
    """Return whether a file starts like IDFX."""
    return _ROOT.search(data, 0, 4096) is not None


def read_idfx(member: Member, window: str | None) -> KeystrokeLog:
    """Return the keys that one IDFX file has for the window of the writing task."""
    root = _parse(member)
    facts = {
        entry.findtext("key"): (entry.findtext("value") or "").strip()
        for section in root.iterchildren("meta", "session")
        for entry in section
    }
    document = facts.get("__MainDocument", "")
    events = _IdfxRows(member.name, document)
    fields: dict[str, Any] = {}
    event, keys = None, []
    # One walk over the leaves is several times quicker than a search in each event.
    for element in root.iter("event", "key", *_FIELDS):
        tag = element.tag
        if tag == "key":
            keys.append(element.text)
        elif tag != "event":
            fields[tag] = element.text
        else:
            if event is not None:
                events.add(event, fields, keys)
            event, fields, keys = element, {}, []
    if event is not None:
        events.add(event, fields, keys)
    typist = facts.get("Participant") or member.stem
    log, windows = events.to_log(typist, facts.get("Session", ""))
    inside = in_task_window(
        log.key > 0, windows, events.titles, member.name, window, document
    )
    return keep_inside(log, inside)


def _parse(member: Member) -> Any:
    start = _ROOT.search(member.data)
    if start is None:
        raise error_at(member.name, 1, "expected IDFX, which starts with <log>.")
    # Drop all that precedes the root: stray bytes, and any declaration of entities.
    blank = b"\n" * member.data.count(b"\n", 0, start.start())
    data = blank + member.data[start.start() :].translate(None, _CONTROLS)
    data = _CONTROL_REFERENCE.sub(b"", data)
    if b"</log>" not in data[-4096:] and b"</event>" in data:
        data = data.rpartition(b"</event>")[0] + b"</event></log>"
        problem = f"{member.name} is cut short, and is read up to its last whole event."
        warnings.warn(problem, stacklevel=4)
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_blank_text=True
    )
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        problem = f"expected IDFX, but the XML is broken ({error.msg})."
        raise error_at(member.name, error.lineno, problem) from None


@lru_cache(maxsize=8192)
def _interpret_key(value: str | None, name: str | None, *held: str) -> tuple[int, bool]:
    """Return what a key did, and whether shift was down."""
    key = key_of_name(name or "") or Key.OTHER
    modifiers = {key_of_name(other or "") for other in held}
    if key >= 0 and value:
        key = key_of_name(value[-1]) or Key.OTHER
    elif Key.CONTROL in modifiers or Key.ALT in modifiers:
        key = chord(key, Key.CONTROL in modifiers)
    elif key > ord(" "):
        key = Key.OTHER  # A dead key, whose accent comes with the next.
    return int(key), Key.SHIFT in modifiers


class _IdfxRows:
    """Gathers events as rows of key, shift, press, release, caret, window and line."""

    def __init__(self, name: str, document: str) -> None:
        self.name = name
        self.document = document
        self.titles = [""]
        self.rows: list[tuple[Any, ...]] = []
        self._has_caret = True
        self._n_changed = 0
        self._pending_key = Key.OTHER.value

    def add(self, event: Any, fields: dict[str, Any], keys: list[str]) -> None:
        kind, get = event.get("type"), fields.get
        key, shift, position = 0, False, _UNKNOWN
        if kind == "keyboard":
            key, shift = _interpret_key(get("value"), *keys or [""])
            if self._has_caret and "position" in fields:
                position = fields["position"]
                self._pending_key = 0
                # Word will report this key's effect as a separate change of the text.
                if get("replay") in ("False", "false") and not Key.ALT <= key <= 0:
                    key, self._pending_key = 0, key
        elif kind == "mouse" and get("type") == "click":
            key = Key.CLICK.value
        elif kind == "focus":
            self.titles.append(get("title") or "?")
            # Inputlog tracks the caret only in Word. Elsewhere it just counts keys.
            document = self.document
            self._has_caret = not document or is_document(self.titles[-1], document)
            if self.rows:
                return
        else:
            if kind in ("replacement", "insert") and self._has_caret and self.rows:
                self._add_change(fields, event.sourceline)
            return
        times = get("startTime") or "nan", get("endTime") or "nan"
        window = len(self.titles) - 1
        self.rows.append((key, shift, *times, position, window, event.sourceline))

    def _add_change(self, fields: dict[str, Any], line: int) -> None:
        """Add a change that Word reports. Of new text, only the length is kept."""
        text = fields.get("newtext") or fields.get("before") or ""
        try:
            if "start" in fields:
                start, end = int(fields["start"]), int(fields["end"])
            else:
                start = end = max(int(fields["position"]) - len(text), 0)
        except (KeyError, TypeError, ValueError):
            start = end = -1
        if not 0 <= start <= end <= LONGEST_TEXT:
            problem = f"expected a start and an end from 0 to {LONGEST_TEXT}."
            raise error_at(self.name, line, problem)
        is_typed = self._pending_key > 0 and text == chr(self._pending_key)
        if len(text) == end - start and not is_typed:
            return  # Word reports a selection as text that replaces itself.
        self._n_changed += end - start + len(text)
        if self._n_changed > LONGEST_TEXT:
            problem = (
                f"changes pass the limit of {LONGEST_TEXT} characters. Split the log."
            )
            raise error_at(self.name, line, problem)
        (press, release), window = self.rows[-1][2:4], len(self.titles) - 1
        new = [self._pending_key] if is_typed else [Key.PASTE.value] * len(text)
        changes = [(Key.DELETE.value, start)] * (end - start)
        changes += [(key, start + offset) for offset, key in enumerate(new)]
        self.rows += [(k, False, press, release, at, window, line) for k, at in changes]

    def to_log(self, typist: str, session: str) -> tuple[KeystrokeLog, np.ndarray]:
        """Return the checked log, and the index of each event's window."""
        columns = list(zip(*self.rows, strict=True)) or [()] * 7
        key, shift, *numbers, windows, lines = columns
        refuse = partial(refuse_rows, self.name, lines)
        press, release, position = (_numbers(texts, refuse) for texts in numbers)
        refuse(
            ~(position <= LONGEST_TEXT),
            f"expected a position from 0 to {LONGEST_TEXT}.",
        )
        keys = np.array(key, np.int32)
        if len(keys) and keys[0] == Key.OTHER:  # A first window may come without times.
            press[0] = np.nan_to_num(press[0])
        order = check_times(press, release, np.unique([0, len(keys)]), refuse)
        arrays = [keys, press, release, np.array(shift, bool)]
        arrays += [position.clip(-1).astype(np.int32), np.array(windows, np.int32)]
        *arrays, codes = arrays if order is None else (a[order] for a in arrays)
        return KeystrokeLog(typist, session, *arrays), codes


def _numbers(texts: tuple[Any, ...], refuse: Refuse) -> np.ndarray:
    try:
        return np.array(texts, np.float64)
    except ValueError:
        bad = [not re.fullmatch(r"\s*(-?\d+(\.\d+)?|nan)\s*", str(t)) for t in texts]
        refuse(np.array(bad), lambda row: f"expected a number, not {texts[row]!r:.30}.")
        raise

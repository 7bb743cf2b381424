"""Translating loggers' key names and codes into their effect on a US keyboard."""

import re
import unicodedata
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from skfort.io._keystrokes._logs import Key

# Windows virtual-key codes, which browsers use too, and then names.
_SPELLINGS: dict[Key | str, str] = {
    Key.SHIFT: "16 160 161 shift",
    Key.CAPS_LOCK: "20 capslock capital caps",
    Key.CONTROL: "17 162 163 91 92 224 control ctrl win windows meta cmd command",
    Key.ALT: "18 164 165 alt menu option altgr altgraph",
    Key.BACKSPACE: "8 backspace back bksp bs",
    Key.DELETE: "46 delete del",
    Key.LEFT: "37 left",
    Key.RIGHT: "39 right",
    Key.UP: "38 33 up pageup pgup prior",
    Key.DOWN: "40 34 down pagedown pgdn pgdown next",
    Key.HOME: "36 home",
    Key.END: "35 end",
    Key.CLICK: "click leftclick rightclick middleclick mouse mouseclick mousedown",
    Key.OTHER: "27 45 escape esc insert numlock unidentified dead",
    " ": "32 space spacebar",
    "\n": "13 10 enter return newline",
    "\t": "9 tab",
    ".": "190 110 period dot fullstop decimal oemperiod",
    ",": "188 comma oemcomma",
    "'": "222 quote apostrophe singlequote oem7 oemquotes",
    "/": "191 111 slash forwardslash divide oem2 oemquestion",
    "-": "189 173 109 dash minus hyphen subtract oemminus",
    ";": "186 59 semicolon oem1 oemsemicolon",
    "=": "187 61 equals equal oemplus",
    "\\": "220 backslash oem5 oempipe",
    "[": "219 openbracket bracketleft leftbracket oem4 oemopenbrackets",
    "]": "221 closebracket bracketright rightbracket oem6 oemclosebrackets",
    "`": "192 backquote grave oem3 oemtilde",
    "*": "106 multiply asterisk",
    "+": "107 add plus",
    "?": "question questionmark",
    "!": "exclam exclamation exclamationmark",
    ":": "colon",
    '"': "quotedbl doublequote",
    **{letter: f"{ord(letter.upper())}" for letter in ascii_lowercase},
    **{digit: f"{ord(digit)} {96 + int(digit)} d{digit}" for digit in digits},
}
_KEYS = {
    spelling: ord(key) if isinstance(key, str) else int(key)
    for key, spellings in _SPELLINGS.items()
    for spelling in spellings.split()
}
_CONTROL_CHARACTERS = {"\b": "back", "\x7f": "delete", "\r": "enter", "\r\n": "enter"}
_PREFIX = re.compile(r"^(?:vk|key|digit|numpad|arrow|arw)(?=.)|(?<=.)arrow$")
_SIDED = re.compile(
    r"(?:l|r|left|right)?(shift|control|ctrl|alt|menu|win|meta|cmd)"
    r"(?:l|r|left|right|key)?"
)
_SHIFTED = np.arange(128, dtype=np.int32)
_SHIFTED[list(f"{ascii_lowercase}`1234567890-=[]\\;',./".encode())] = list(
    f'{ascii_uppercase}~!@#$%^&*()_+{{}}|:"<>?'.encode()
)
_WITH_CONTROL = {
    Key.BACKSPACE: Key.BACKSPACE_WORD,
    Key.DELETE: Key.DELETE_WORD,
    Key.LEFT: Key.WORD_LEFT,
    Key.RIGHT: Key.WORD_RIGHT,
    Key.HOME: Key.TEXT_START,
    Key.END: Key.TEXT_END,
    ord("a"): Key.SELECT_ALL,
    ord("x"): Key.CUT,
    ord("v"): Key.PASTE,
    ord("y"): Key.UNDO,
    ord("z"): Key.UNDO,
}
# A modifier that seems held for longer has lost its release.
_LONGEST_HOLD = 20_000


@lru_cache(maxsize=1024)
def key_of_name(name: str) -> int | None:
    """Return the key that a name such as ``"a"`` or ``"VK_LSHIFT"`` stands for."""
    name = _CONTROL_CHARACTERS.get(name, name)
    if len(name) == 3 and name[0] == name[2] and name[0] in "'\"":
        name = name[1]
    if len(name) == 1:
        return ord(name) if name >= " " or name in "\t\n" else None
    if len(name.strip()) <= 1:
        return key_of_name(name.strip() or " ") if name else None
    name = unicodedata.normalize("NFKC", name).lower()
    name = _PREFIX.sub("", re.sub(r"[\W_]", "", name))
    if sided := _SIDED.fullmatch(name):
        name = sided[1]
    if len(name) == 1:
        return ord(name)
    return None if name.isdigit() else _KEYS.get(name)


@lru_cache(maxsize=1024)
def key_of_code(code: str) -> int | None:
    """Return the key of a virtual-key code, or of a code such as ``"KeyA"``."""
    code = code.strip().removesuffix(".0")
    return _KEYS.get(code.lstrip("0")) if code.isdigit() else key_of_name(code)


def chord(key: int, control: bool) -> int:
    """Return what a key does with control held or, if `control` is False, with alt."""
    if key > 0:
        key = ord(chr(key).lower()[0])
    alone = Key.OTHER if key > 0 else key
    return _WITH_CONTROL.get(key, alone) if control else alone


def apply_modifiers(
    key: np.ndarray,
    is_plain: np.ndarray,
    press: np.ndarray,
    release: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return what each key did given the modifiers, and whether shift was down.

    `is_plain` marks the keys that are logged as printed on the keyboard. The others
    are logged as the character that they typed. `offsets` bound the sessions.
    """
    shift, control, alt = (
        _is_held(modifier, key, press, release, offsets)
        for modifier in (Key.SHIFT, Key.CONTROL, Key.ALT)
    )
    typed = key.copy()
    caps = _is_locked(key, offsets)
    changed = np.flatnonzero((shift | caps) & is_plain & (key > 0))
    plain = key[changed]
    is_letter = (plain >= ord("a")) & (plain <= ord("z")) | (plain > 127)
    changed = changed[shift[changed] ^ (caps[changed] & is_letter)]
    typed[changed] = _SHIFTED[key[changed].clip(max=127)]
    for index in changed[key[changed] > 127]:
        typed[index] = ord(chr(key[index]).upper()[0])
    for index in np.flatnonzero(control | alt):
        # AltGr and Option type signs and accents, never plain letters.
        is_sign = key[index] > 0 and chr(key[index]).lower() not in ascii_lowercase
        if not (alt[index] and is_sign and not is_plain[index] and key[index] > 32):
            typed[index] = chord(int(key[index]), control[index])
    return typed, shift


def _is_held(
    modifier: Key,
    key: np.ndarray,
    press: np.ndarray,
    release: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """Tell when a modifier is down. Without a release, it covers only the next key."""
    held = np.zeros(len(key), bool)
    rows = np.flatnonzero(key == modifier.value)
    if not len(rows):
        return held
    stops = offsets[np.searchsorted(offsets, rows, side="right")]
    until = release[rows]
    until[until - press[rows] > _LONGEST_HOLD] = np.nan
    is_modifier = (key < 0) & (key >= Key.ALT.value) & (key != modifier.value)
    # Scan forward from all presses of the modifier at once, one event at a time.
    while len(rows):
        within = rows + 1 < stops
        rows, stops, until = rows[within] + 1, stops[within], until[within]
        is_down, is_open = press[rows] < until, np.isnan(until)
        held[rows[is_down | is_open]] = True
        go_on = is_down | is_open & is_modifier[rows]
        rows, stops, until = rows[go_on], stops[go_on], until[go_on]
    return held


def _is_locked(key: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return whether caps lock is on, taking it to be off as each session starts."""
    toggled = np.logical_xor.accumulate(key == Key.CAPS_LOCK.value)
    at_start = np.concatenate([[False], toggled])[offsets[:-1]]
    return toggled ^ np.repeat(at_start, np.diff(offsets))

"""Splitting replayed text into words and sentences, and timing each word."""

import unicodedata

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel
from skfort.io import Key
from skfort.signals._timing._editor import (
    CLOSER,
    DIGIT,
    JOINER,
    LETTER,
    NEWLINE,
    NO_KIND,
    SIGN,
    SPACE,
    STOP,
    UNSEEN,
    EditHistory,
    KeyEvents,
)

STOPS = ".!?…。！？؟।"
CLOSERS = '")]”»'
_KINDS = {
    "\n": NEWLINE,
    **dict.fromkeys("'’-&_", JOINER),
    **dict.fromkeys(STOPS, STOP),
    **dict.fromkeys(CLOSERS, CLOSER),
}
_POINT, _COMMA, _COLON, _SPACE = b".,: "
_LONGEST_REPAIR = 4


def kinds_of(key: np.ndarray) -> np.ndarray:
    """Return the kind of each event's character, and last that of `UNSEEN`."""
    points = np.append(key.clip(0), 0)
    table = np.zeros(points.max() + 1, np.uint8)
    table[points] = 1
    present = np.flatnonzero(table)
    table[present] = [_kind(chr(point)) if point else NO_KIND for point in present]
    return table.take(points)


def _kind(character: str) -> int:
    if character in _KINDS:
        return _KINDS[character]
    if character.isspace():
        return SPACE
    category = unicodedata.category(character)[0]
    return LETTER if category in "LM" else DIGIT if category == "N" else SIGN


@allocating_kernel
def tokenize(
    events: KeyEvents, history: EditHistory, text: np.ndarray, text_offsets: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Split the result of `edit` into tokens.

    Returns
    -------
    spelling : the code points of the tokens, with a space after each
    pause, duration, revisions, uncertain, opens_sentence : one value a token
    token_offsets : where each session's tokens start
    """
    key, kind, _, _, _, press, release, offsets = events
    onset, visit, deleted, unplaced = history
    n = text_offsets[-1]
    spelling = np.empty(2 * n, np.int32)
    pause, duration, revisions = np.empty(n), np.empty(n), np.empty(n, np.int32)
    uncertain, opens_sentence = np.empty(n, np.bool_), np.empty(n, np.bool_)
    token_offsets = np.empty(len(offsets), np.int64)
    n_points = n_tokens = token_offsets[0] = 0
    for session in range(len(offsets) - 1):
        line = text[text_offsets[session] : text_offsets[session + 1]]
        start, is_open, has_stopped = 0, False, False
        while start < len(line):
            if kind[line[start]] <= NEWLINE:
                is_open = is_open and not has_stopped and kind[line[start]] != NEWLINE
                start = _skip_repair(kind, unplaced, line, start) + 1
                continue
            stop = _token_end(key, kind, line, start)
            earliest, n_deleted = line[start], 0
            is_unsure = start > 0 and line[start - 1] == UNSEEN
            for index in range(start, stop):
                event = line[index]
                earliest = min(earliest, event)
                n_deleted += deleted[event]
                is_unsure = is_unsure or unplaced[event]
                spelling[n_points] = key[event]
                n_points += 1
            spelling[n_points] = _SPACE
            n_points += 1
            first = onset[earliest]
            end = release[earliest]
            for index in range(start, stop):
                # A later return to the word is a revision, and adds no duration.
                if visit[line[index]] == visit[earliest]:
                    end = max(end, release[line[index]])
            pause[n_tokens] = np.nan
            if _follows_a_key(key, first, offsets[session]):
                pause[n_tokens] = press[first] - release[first - 1]
            duration[n_tokens], revisions[n_tokens] = end - press[first], n_deleted
            uncertain[n_tokens], opens_sentence[n_tokens] = is_unsure, not is_open
            last = kind[line[start]]
            has_stopped = last == STOP or (has_stopped and last in (CLOSER, JOINER))
            n_tokens, start, is_open = n_tokens + 1, stop, True
        token_offsets[session + 1] = n_tokens
    return (
        spelling[:n_points],
        pause[:n_tokens],
        duration[:n_tokens],
        revisions[:n_tokens],
        uncertain[:n_tokens],
        opens_sentence[:n_tokens],
        token_offsets,
    )


@kernel
def _skip_repair(
    kind: np.ndarray, unplaced: np.ndarray, line: np.ndarray, index: int
) -> int:
    """Skip a short correction inside unseen text, such as an "s" or a comma."""
    if line[index] == UNSEEN:
        for stop in range(index + 1, min(index + _LONGEST_REPAIR + 2, len(line))):
            if line[stop] == UNSEEN:
                return stop - 1
            if kind[line[stop]] <= NEWLINE or not unplaced[line[stop]]:
                break
    return index


@kernel
def _follows_a_key(key: np.ndarray, event: int, first: int) -> bool:
    """Tell whether a key of the same session and window came before this event."""
    event -= 1
    while event >= first and key[event] in (Key.OTHER.value, Key.CLICK.value):
        event -= 1
    return event >= first and key[event] != Key.AWAY.value


@kernel
def _token_end(key: np.ndarray, kind: np.ndarray, line: np.ndarray, start: int) -> int:
    """Return where a token ends: "isn't", "3.5", "U.S." and "..." are one each."""
    stop, n = start + 1, len(line)
    if not LETTER <= kind[line[start]] <= DIGIT:
        while stop < n and line[stop] != UNSEEN and key[line[stop]] == key[line[start]]:
            stop += 1
        return stop
    while stop < n and kind[line[stop]] > NEWLINE:
        here, point = kind[line[stop]], key[line[stop]]
        after = kind[line[stop + 1]] if stop + 1 < n else NO_KIND
        is_in_number = after == DIGIT and kind[line[stop - 1]] == DIGIT
        is_in_initials = point == _POINT and (
            (stop - start == 1 and after == LETTER)
            or (stop - start > 2 and key[line[stop - 2]] == _POINT and here == STOP)
        )
        if not (
            here <= DIGIT
            or (here == JOINER and LETTER <= after <= DIGIT)
            or (is_in_number and point in (_POINT, _COMMA, _COLON))
            or (is_in_initials and kind[line[stop - 1]] == LETTER)
        ):
            break
        stop += 1
    return stop

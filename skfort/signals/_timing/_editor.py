"""A text editor that replays the keys of a log.

The text is a gap buffer of event numbers, so each character can be traced to the key
that typed it.

Sometimes the log does not say where the caret went, as after a click. The editor then
freezes the text so far, and starts a new *piece* after it. It assumes that unseen text
surrounds such a piece. So deleting or moving past the ends of the piece cannot damage
the frozen text.
"""

from typing import NamedTuple

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel
from skfort.io import Key

# The kinds of character. An event that types nothing has `NO_KIND`.
NO_KIND, SPACE, NEWLINE, LETTER, DIGIT, JOINER, STOP, CLOSER, SIGN = range(9)
UNSEEN = -1  # In the text: a character that the log does not show.

# The slots of the editor's state array.
_START = 0  # Where the current piece starts.
_LEFT, _RIGHT = 1, 2  # The ends of the gap. `_LEFT` is the caret.
_ANCHOR = 3  # The other end of the selection.
_IS_DETACHED = 4  # Whether the piece's place in the text is unknown.
_DELETED = 5  # Deleted characters that no word has been charged with yet.
_WORD_ONSET = 6  # The first key of the word that is being typed.
_NONE = -1
# A log does not show where lines wrap, but a paragraph this short is surely one line.
_SHORT_LINE = 60


class KeyEvents(NamedTuple):
    """The logs of several sessions, end to end."""

    key: np.ndarray
    kind: np.ndarray  # One longer, so that `kind[UNSEEN]` is `NO_KIND`.
    shift: np.ndarray
    position: np.ndarray
    is_held: np.ndarray  # Whether the key repeated an unknown number of times.
    press: np.ndarray
    release: np.ndarray
    offsets: np.ndarray


class EditHistory(NamedTuple):
    """What the editor notes about each event that types a character."""

    onset: np.ndarray  # The first key of its word, including false starts.
    visit: np.ndarray  # How many times the caret had been moved before it.
    revisions: np.ndarray  # How many characters were deleted at its place.
    unplaced: np.ndarray  # Whether the place of its sentence is unknown.


@allocating_kernel
def edit(events: KeyEvents, history: EditHistory) -> tuple[np.ndarray, np.ndarray]:
    """Return the events that typed the final texts, and the offsets of the texts."""
    offsets = events.offsets
    text = np.empty(2 * offsets[-1] + len(offsets), np.int32)
    text_offsets = np.empty(len(offsets), np.int64)
    state = np.empty(7, np.int64)
    size = text_offsets[0] = 0
    for session in range(len(offsets) - 1):
        first, stop = offsets[session], offsets[session + 1]
        furthest = -1
        for event in range(first, stop):
            furthest = max(furthest, events.position[event])
        # An event adds at most a character, and unseen text before it.
        buffer = np.empty(2 * (stop - first) + furthest + 3, np.int32)
        _clear(buffer, state)
        _run(buffer, state, events, history, first, stop, furthest >= 0)
        _move(buffer, state, _length(buffer, state))
        for index in range(state[_LEFT]):
            if buffer[index] != UNSEEN or index == 0 or buffer[index - 1] != UNSEEN:
                text[size] = buffer[index]
                size += 1
        text_offsets[session + 1] = size
    return text, text_offsets


@kernel
def _run(
    buffer: np.ndarray,
    state: np.ndarray,
    events: KeyEvents,
    history: EditHistory,
    first: int,
    stop: int,
    has_positions: bool,
) -> None:
    """Replay the events from `first` to `stop`, which are one session."""
    key, kind, position = events.key, events.kind, events.position
    onset, visit, revisions, unplaced = history
    is_lost = is_unplaced = False  # The place of the caret, and of this sentence.
    n_moves = 0
    for event in range(first, stop):
        code = key[event]
        if Key.ALT.value <= code <= 0 or code == Key.AWAY.value:
            continue
        if code == Key.CLICK.value or code == Key.UNDO.value:
            is_lost = True
            continue
        caret = state[_LEFT]
        if position[event] >= 0:
            if position[event] != caret or is_lost:
                state[_ANCHOR] = _NONE
            _move(buffer, state, position[event])
        elif is_lost and not has_positions and _length(buffer, state):
            _start_piece(buffer, state)
            is_unplaced = True
        is_lost = False
        if state[_LEFT] != caret or Key.SELECT_ALL.value <= code <= Key.LEFT.value:
            n_moves += 1
            state[_DELETED], state[_WORD_ONSET] = 0, _NONE
        if code > 0 or code == Key.PASTE.value:
            _erase_selection(buffer, state, kind, revisions)
            before = kind[buffer[state[_LEFT] - 1]] if state[_LEFT] else NO_KIND
            if kind[event] == NEWLINE or (kind[event] == SPACE and before == STOP):
                is_unplaced = False
            visit[event] = n_moves
            unplaced[event] = is_unplaced and state[_IS_DETACHED] == 1
            onset[event] = _onset(state, key, kind, event, first)
            if kind[event] > NEWLINE:
                revisions[event], state[_DELETED] = state[_DELETED], 0
            buffer[state[_LEFT]] = event if code > 0 else UNSEEN
            state[_LEFT] += 1
        elif code == Key.CUT.value or code >= Key.DELETE_WORD.value:
            if state[_ANCHOR] in (_NONE, state[_LEFT]) and code != Key.CUT.value:
                target = _target(buffer, state, kind, code)
                state[_ANCHOR] = min(max(target, state[_START]), _length(buffer, state))
            _erase_selection(buffer, state, kind, revisions)
        else:
            is_lost = not _navigate(buffer, state, kind, code, events.shift[event])
        is_lost = is_lost or events.is_held[event]


@kernel
def _onset(
    state: np.ndarray, key: np.ndarray, kind: np.ndarray, event: int, first: int
) -> int:
    """Return the word's first key, which may be shift or a letter deleted since."""
    onset = event
    while onset > first and Key.ALT.value <= key[onset - 1] < 0:
        onset -= 1
    if kind[event] != LETTER and kind[event] != DIGIT:
        state[_WORD_ONSET] = _NONE
        return onset
    if state[_WORD_ONSET] == _NONE:
        state[_WORD_ONSET] = onset
    return state[_WORD_ONSET]


@kernel
def _clear(buffer: np.ndarray, state: np.ndarray) -> None:
    state[_START] = state[_LEFT] = state[_IS_DETACHED] = state[_DELETED] = 0
    state[_ANCHOR] = state[_WORD_ONSET] = _NONE
    state[_RIGHT] = len(buffer)


@kernel
def _length(buffer: np.ndarray, state: np.ndarray) -> int:
    return state[_LEFT] + len(buffer) - state[_RIGHT]


@kernel
def _at(buffer: np.ndarray, state: np.ndarray, index: int) -> int:
    return buffer[index + (state[_RIGHT] - state[_LEFT]) * (index >= state[_LEFT])]


@kernel
def _move(buffer: np.ndarray, state: np.ndarray, target: int) -> None:
    """Move the caret. What lies past the ends of the piece is unseen text."""
    for _ in range(state[_LEFT] - target):
        state[_RIGHT] -= 1
        if state[_LEFT] > state[_START]:
            state[_LEFT] -= 1
            buffer[state[_RIGHT]] = buffer[state[_LEFT]]
        else:
            buffer[state[_RIGHT]] = UNSEEN
    for _ in range(target - state[_LEFT]):
        if state[_RIGHT] < len(buffer):
            buffer[state[_LEFT]] = buffer[state[_RIGHT]]
            state[_RIGHT] += 1
        else:
            buffer[state[_LEFT]] = UNSEEN
        state[_LEFT] += 1


@kernel
def _start_piece(buffer: np.ndarray, state: np.ndarray) -> None:
    _move(buffer, state, _length(buffer, state) + 1)
    state[_START], state[_ANCHOR], state[_IS_DETACHED] = state[_LEFT], _NONE, 1


@kernel
def _erase_selection(
    buffer: np.ndarray, state: np.ndarray, kind: np.ndarray, revisions: np.ndarray
) -> None:
    """Delete from the anchor to the caret, and count it as revising the word there."""
    anchor, state[_ANCHOR] = state[_ANCHOR], _NONE
    if anchor == _NONE:
        return
    if anchor < state[_START]:  # Everything is selected.
        _clear(buffer, state)
        return
    start = min(anchor, state[_LEFT])
    _move(buffer, state, max(anchor, state[_LEFT]))
    for index in range(start, state[_LEFT]):
        state[_DELETED] += 1 + revisions[buffer[index]]
        if kind[buffer[index]] <= NEWLINE:
            state[_WORD_ONSET] = _NONE
    state[_LEFT] = start
    if start and kind[buffer[start - 1]] > NEWLINE:
        revisions[buffer[start - 1]] += state[_DELETED]
        state[_DELETED] = 0


@kernel
def _target(buffer: np.ndarray, state: np.ndarray, kind: np.ndarray, code: int) -> int:
    """Return where a step of one character or one word ends."""
    index, start, end = state[_LEFT], state[_START], _length(buffer, state)
    if code == Key.BACKSPACE.value or code == Key.LEFT.value:
        return index - 1
    if code == Key.DELETE.value or code == Key.RIGHT.value:
        return index + 1
    if code == Key.BACKSPACE_WORD.value or code == Key.WORD_LEFT.value:
        while index > start and kind[_at(buffer, state, index - 1)] == SPACE:
            index -= 1
        index -= 1
        while index > start and _is_inside_word(buffer, state, kind, index):
            index -= 1
        return index
    index += 1
    while index < end and _is_inside_word(buffer, state, kind, index):
        index += 1
    while index < end and kind[_at(buffer, state, index)] == SPACE:
        index += 1
    return index


@kernel
def _is_inside_word(
    buffer: np.ndarray, state: np.ndarray, kind: np.ndarray, index: int
) -> bool:
    before, after = _at(buffer, state, index - 1), _at(buffer, state, index)
    return LETTER <= kind[before] <= JOINER and LETTER <= kind[after] <= JOINER


@kernel
def _navigate(
    buffer: np.ndarray,
    state: np.ndarray,
    kind: np.ndarray,
    code: int,
    is_selecting: bool,
) -> bool:
    """Follow a key that moves the caret, and return whether its place is known."""
    caret, anchor = state[_LEFT], state[_ANCHOR]
    start, end = state[_START], _length(buffer, state)
    if code == Key.SELECT_ALL.value:
        _move(buffer, state, end)
        state[_ANCHOR] = 0
        return True
    is_arrow = code == Key.LEFT.value or code == Key.RIGHT.value
    if is_arrow and anchor != _NONE and not is_selecting:
        target = min(anchor, caret) if code == Key.LEFT.value else max(anchor, caret)
        if target < start:
            return False
    elif code >= Key.WORD_RIGHT.value:
        target = _target(buffer, state, kind, code)
        if not state[_IS_DETACHED]:
            target = min(max(target, start), end)
        elif not start <= target <= end and (is_selecting or not is_arrow):
            return False
    else:
        target = _far_target(buffer, state, kind, code)
        if target == _NONE:
            return False
    state[_ANCHOR] = _NONE if not is_selecting else caret if anchor == _NONE else anchor
    _move(buffer, state, target)
    return True


@kernel
def _far_target(
    buffer: np.ndarray, state: np.ndarray, kind: np.ndarray, code: int
) -> int:
    """Return where home, end, up or down leads, if that is certain."""
    caret, end = state[_LEFT], _length(buffer, state)
    if state[_IS_DETACHED]:
        return _NONE
    if code == Key.TEXT_START.value or code == Key.TEXT_END.value:
        return 0 if code == Key.TEXT_START.value else end
    if code == Key.UP.value or code == Key.DOWN.value:
        return caret if code == Key.DOWN.value and caret == end else _NONE
    left = right = caret
    while (
        right < min(end, caret + _SHORT_LINE + 1)
        and kind[_at(buffer, state, right)] != NEWLINE
    ):
        right += 1
    if code == Key.END.value and right == caret:
        return caret
    while (
        left > max(0, caret - _SHORT_LINE - 1)
        and kind[_at(buffer, state, left - 1)] != NEWLINE
    ):
        left -= 1
    if right - left > _SHORT_LINE:
        return _NONE
    return left if code == Key.HOME.value else right

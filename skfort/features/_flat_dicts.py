"""Reading many flat dicts of features without a Python step for each item.

The dicts are written as JSON, which is quick, and a kernel finds the distinct items in
that text. Only those become Python strings again.
"""

from typing import Any

import numpy as np
import orjson

from skfort._utils._jit import kernel
from skfort.features._token._lookup import ABSENT, empty_slots, first_slot

_ONLY_PLAIN_TYPES = (
    orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
    | orjson.OPT_PASSTHROUGH_SUBCLASS
)
_QUOTE, _BACKSLASH, _COMMA, _COLON, _CLOSE, _ONE = b'"\\,:}1'
_NOT_FLAT = tuple(b"[{n")  # How a list, a dict, and None or NaN start.


def read_flat_dicts(
    dicts: list[Any], n_items: int
) -> tuple[Any, Any, np.ndarray] | None:
    """Return the distinct items' names and values, and the number of each item.

    The result is None unless all keys are strings, and all values strings or numbers.
    """
    try:
        text = np.frombuffer(orjson.dumps(dicts, option=_ONLY_PLAIN_TYPES), np.uint8)
    except TypeError:
        return None
    places, items = np.empty(n_items, np.int32), np.empty((n_items, 4), np.int64)
    n_distinct = _number_items(text, empty_slots(n_items // 2 + 1), items, places)
    if n_distinct < 0:
        return None
    names, values = np.empty((2, len(text)), np.uint8)
    sizes = _write_lists(text, items[:n_distinct], names, values)
    lists = (
        own[: max(size - 1, 0)]
        for own, size in zip((names, values), sizes, strict=True)
    )
    found_names, found_values = (orjson.loads(b"[%b]" % own.tobytes()) for own in lists)
    return found_names, found_values, places


@kernel
def _after_string(text: np.ndarray, at: int) -> int:
    at += 1
    while text[np.uint64(at)] != _QUOTE:
        at += 1 + (text[np.uint64(at)] == _BACKSLASH)
    return at + 1


@kernel
def _is_same(text: np.ndarray, item: np.ndarray, start: int, stop: int) -> bool:
    if item[2] - item[0] != stop - start:
        return False
    difference = 0
    for at in range(stop - start):
        difference |= text[np.uint64(item[0] + at)] ^ text[np.uint64(start + at)]
    return difference == 0


@kernel
def _number_items(
    text: np.ndarray, slots: np.ndarray, items: np.ndarray, places: np.ndarray
) -> int:
    """Number each ``"key":value``, and return how many differ, or -1 if one is nested.

    A row of `items` gets the start, the colon, the end and the hash of a distinct one.
    """
    n_distinct = stop = 0
    for place in range(len(places)):
        start = stop
        while text[np.uint64(start)] != _QUOTE:
            start += 1
        colon = _after_string(text, start)
        stop = colon + 1
        if text[stop] in _NOT_FLAT:
            return -1
        if text[stop] == _QUOTE:
            stop = _after_string(text, stop)
        while text[np.uint64(stop)] != _COMMA and text[np.uint64(stop)] != _CLOSE:
            stop += 1
        digest = 0
        for at in range(start, stop):
            digest = digest * 1000003 + text[np.uint64(at)]
        slot = first_slot(slots, digest)
        number = slots[0, slot]
        while number != ABSENT and not (
            items[number, 3] == digest and _is_same(text, items[number], start, stop)
        ):
            slot = (slot + np.uint64(1)) & np.uint64(slots.size - 1)
            number = slots[0, slot]
        if number == ABSENT:
            number = slots[0, slot] = n_distinct
            items[number, 0], items[number, 1] = start, colon
            items[number, 2], items[number, 3] = stop, digest
            n_distinct += 1
        places[place] = number
    return n_distinct


@kernel
def _copy(text: np.ndarray, target: np.ndarray, size: int, after: int) -> int:
    for at in range(len(text)):
        target[np.uint64(size + at)] = text[at]
    target[size + len(text)] = after
    return size + len(text) + 1


@kernel
def _write_lists(
    text: np.ndarray, items: np.ndarray, names: np.ndarray, values: np.ndarray
) -> tuple[int, int]:
    """Write the names and the values as JSON, each with a comma. Return their sizes."""
    n_names = n_values = 0
    for number in range(len(items)):
        start, colon, stop = items[number, 0], items[number, 1], items[number, 2]
        if text[colon + 1] == _QUOTE:  # "key":"value" is "key:value", with 1.
            n_names = _copy(text[start : colon - 1], names, n_names, _COLON)
            n_names = _copy(text[colon + 2 : stop], names, n_names, _COMMA)
            values[n_values], values[n_values + 1] = _ONE, _COMMA
            n_values += 2
        else:
            n_names = _copy(text[start:colon], names, n_names, _COMMA)
            n_values = _copy(text[colon + 1 : stop], values, n_values, _COMMA)
    return n_names, n_values

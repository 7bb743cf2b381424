"""A numbered set of attribute values that kernels can search."""

from typing import Any

import numpy as np

from skfort._utils import pack_strings, unpack_strings
from skfort._utils._jit import kernel
from skfort._utils._simd import item
from skfort.corpus import select_rows, unflatten
from skfort.features._token._attributes import SHAPE, code_points, text_of
from skfort.features._token._lookup import ABSENT, empty_slots, first_slot

_EDGES = "<s>", "</s>"


@kernel
def _find_slot(
    slots: np.ndarray,
    characters: np.ndarray,
    bounds: np.ndarray,
    text: np.ndarray,
    start: int,
    stop: int,
) -> np.uint64:
    """Return the slot of ``text[start:stop]``, or the free one where it belongs."""
    digest = 0
    for position in range(start, stop):
        digest = digest * 1000003 + text[np.uint64(position)]
    slot = first_slot(slots, digest)
    while True:
        number = slots[0, slot]
        if number == ABSENT:
            return slot
        shift = bounds[np.uint64(number)] - start
        if bounds[np.uint64(number + 1)] - shift == stop:
            position = start
            while position < stop and (
                text[np.uint64(position)] == characters[np.uint64(position + shift)]
            ):
                position += 1
            if position == stop:
                return slot
        slot = (slot + np.uint64(1)) & np.uint64(slots.size - 1)


@kernel
def _fill_slots(slots: np.ndarray, characters: np.ndarray, bounds: np.ndarray) -> None:
    for number in range(len(bounds) - 1):
        start, stop = bounds[number], bounds[number + 1]
        slots[0, _find_slot(slots, characters, bounds, characters, start, stop)] = (
            number
        )


@kernel
def _number_slices(
    text: np.ndarray,
    attributes: np.ndarray,
    slots: np.ndarray,
    characters: np.ndarray,
    bounds: np.ndarray,
    n_values: int,
    grow: bool,
    numbers: np.ndarray,
) -> int:
    """Do the work of `ValueTable.number`, and return the new number of values."""
    n_words, view, word = len(numbers) - 2, 0, 0
    start = stop = 0
    for position in range(len(text)):
        character = text[position]
        if character:
            # A shape keeps one character of each run.
            if view != SHAPE or stop == start or text[np.uint64(stop - 1)] != character:
                text[np.uint64(stop)] = character
                stop += 1
            continue
        for attribute in range(len(attributes)):
            if item(attributes, attribute, 0) != view:
                continue
            size, first, last = item(attributes, attribute, 1), start, stop
            if 0 < size < stop - start:
                last = start + size
            elif 0 < -size < stop - start:
                first = stop + size
            slot = _find_slot(slots, characters, bounds, text, first, last)
            if grow and slots[0, slot] == ABSENT:
                slots[0, slot], shift = n_values, bounds[n_values] - first
                for copied in range(first, last):
                    characters[copied + shift] = text[copied]
                n_values += 1
                bounds[n_values] = last + shift
            numbers[word, attribute] = slots[0, slot]
        start = stop = position + 1
        word += 1
        if word == n_words:
            view, word = view + 1, 0
    for attribute in range(len(attributes)):
        numbers[n_words, attribute], numbers[n_words + 1, attribute] = 0, 1
    return n_values


class ValueTable:
    """Strings as code points end to end, found through a hash table of their numbers.

    Values 0 and 1 are those of the positions before and after a sentence.
    """

    def __init__(self) -> None:
        self._reset(code_points("".join(_EDGES)), np.cumsum([0, *map(len, _EDGES)]))

    def _reset(self, characters: np.ndarray, bounds: np.ndarray, room: int = 0) -> None:
        """Start a table with these values, and `room` for that many more."""
        slots = empty_slots(len(bounds) + room)
        _fill_slots(slots, characters, bounds)
        self._characters, self._bounds = characters, np.pad(bounds, (0, room))
        self._slots, self._n_values = slots, len(bounds) - 1

    def _used(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the characters and their bounds, without the spare room."""
        bounds = self._bounds[: self._n_values + 1]
        return self._characters[: bounds[-1]], bounds

    def _make_room(self, n_values: int, n_characters: int) -> None:
        """Grow to at least twice the size, so that `partial_fit` seldom grows it."""
        characters, bounds = self._used()
        if len(bounds) + n_values > len(self._bounds):
            self._reset(self._characters, bounds, len(bounds) + n_values)
        if len(characters) + n_characters > len(self._characters):
            self._characters = np.pad(characters, (0, len(characters) + n_characters))

    def number(
        self, text: np.ndarray, n_words: int, attributes: np.ndarray, grow: bool
    ) -> np.ndarray:
        """Return the number of each attribute (columns) of each word, or -1.

        `text` comes from `views`, and is overwritten. `attributes` has a view and a
        size in each row. Two more rows of the result stand for a sentence's edges.
        """
        numbers = np.empty((n_words + 2, len(attributes)), np.int32)
        n_old = self._n_values
        if grow:
            sizes = np.abs(attributes[:, 1]).astype(np.int64) * n_words
            room = np.where(sizes, sizes.clip(max=len(text)), len(text)).sum()
            self._make_room(numbers.size, room)
        table = self._slots, self._characters, self._bounds
        self._n_values = _number_slices(text, attributes, *table, n_old, grow, numbers)
        return numbers

    def rebuild(self) -> None:
        """Rebuild the hash table without spare room."""
        characters, bounds = self._used()
        self._reset(characters.copy(), bounds)

    def select(self, numbers: np.ndarray) -> "ValueTable":
        """Return a table of only these values, of which the first are 0 and 1."""
        places, bounds = select_rows(self._bounds, numbers)
        table = ValueTable()
        table._reset(self._characters[places], bounds)
        return table

    def strings(self) -> list[str]:
        """Return the values in the order of their numbers."""
        characters, bounds = self._used()
        return list(unflatten(text_of(characters), bounds))

    def __getstate__(self) -> dict[str, Any]:
        characters, bounds = self._used()
        return pack_strings(text_of(characters), bounds)

    def __setstate__(self, state: dict[str, Any]) -> None:
        text, bounds = unpack_strings(state)
        self._reset(code_points(text), np.array(bounds))

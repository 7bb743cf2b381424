"""Strings as 64-bit keys, and a table in which kernels look keys up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus import offsets_of
from skfort.features import code_points

# The keys are in saved models, so these numbers belong to the file format.
BASE, _MIXER = 0x100000001B3, 0x2545F4914F6CDD1D
ABSENT = -1

# A row for each slot, with a key and its value.
Slots = np.ndarray


class Strings(NamedTuple):
    """The code points of strings end to end, and where each starts."""

    characters: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        """Put strings end to end."""
        return cls(code_points("".join(strings)), offsets_of(strings))

    def keys(self) -> np.ndarray:
        """Return each string's key, which `extend` builds letter by letter."""
        keys = np.zeros(len(self.offsets) - 1, np.int64)
        _hash_strings(self, keys)
        return keys


@kernel
def extend(key: int, character: int) -> int:
    """Return the key of a string with one more character."""
    return key * BASE + character + 1


@kernel
def _hash_strings(strings: Strings, keys: np.ndarray) -> None:
    for number in range(len(keys)):
        for at in range(strings.offsets[number], strings.offsets[number + 1]):
            keys[number] = extend(keys[number], strings.characters[at])


def combine_all(one: Any, other: Any) -> Any:
    """Return the keys of pairs of numbers."""
    mixed = (one + 1) * _MIXER
    return ((mixed ^ (mixed >> 29)) + other) * _MIXER


combine = kernel(combine_all)


@kernel
def _slot_of(slots: Slots, key: int) -> np.uint64:
    mask = np.uint64(len(slots) - 1)
    slot = np.uint64(key * _MIXER >> 32) & mask
    while slots[slot, 1] != ABSENT and slots[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def look_up(slots: Slots, key: int) -> int:
    """Return a key's value, or `ABSENT`."""
    return int(slots[_slot_of(slots, key), 1])


@kernel
def _fill(slots: Slots, keys: np.ndarray, values: np.ndarray) -> None:
    for number in range(len(keys)):
        slot = _slot_of(slots, keys[number])
        slots[slot, 0], slots[slot, 1] = keys[number], values[number]


@kernel
def _look_up_all(slots: Slots, keys: np.ndarray, values: np.ndarray) -> None:
    for number in range(len(keys)):
        values[number] = look_up(slots, keys[number])


class KeyTable:
    """A value of at least 0 for each key. Of equal keys, the last counts."""

    def __init__(self, keys: np.ndarray, values: np.ndarray) -> None:
        self.__setstate__({"keys": keys, "values": values.astype(np.int64)})

    def __getstate__(self) -> dict[str, np.ndarray]:
        keys, values = self.slots[self.slots[:, 1] != ABSENT].T.copy()
        return {"keys": keys, "values": values}

    def __setstate__(self, state: dict[str, np.ndarray]) -> None:
        keys, values = np.array(state["keys"]), np.array(state["values"])
        self.slots = np.full((1 << (2 * len(keys)).bit_length(), 2), ABSENT, np.int64)
        _fill(self.slots, keys, values)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return each key's value, or `ABSENT`."""
        values = np.empty(len(keys), np.int64)
        _look_up_all(self.slots, keys, values)
        return values

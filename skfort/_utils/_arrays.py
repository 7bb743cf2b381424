"""Python objects as NumPy arrays: integer codes, and strings packed end to end."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any, TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)


def factorize(items: Sequence[Key]) -> tuple[np.ndarray, list[Key]]:
    """Return each item's int32 code, and the distinct items in order of occurrence.

    Examples
    --------
    >>> factorize(["to", "be", "to"])
    (array([0, 1, 0], dtype=int32), ['to', 'be'])
    """
    codes: dict[Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(codes.__getitem__, items), np.int32, len(items)), list(codes)


def pack_strings(text: str, offsets: np.ndarray) -> dict[str, Any]:
    """Return the stored form of the strings that `offsets` cut `text` into."""
    utf8 = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
    return {"utf8": utf8, "offsets": offsets}


def unpack_strings(state: dict[str, Any]) -> tuple[str, np.ndarray]:
    """Undo `pack_strings`."""
    return state["utf8"].tobytes().decode("utf-8", "surrogatepass"), state["offsets"]

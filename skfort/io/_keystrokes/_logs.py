"""What is kept of a keystroke log: keys and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

# Replay allocates room for all text before the caret, so positions need a limit.
LONGEST_TEXT = 5_000_000


class Key(IntEnum):
    """An event that types no character. A character is its positive code point.

    ``list(Key)`` gives them all, such as ``Key.SHIFT`` and ``Key.BACKSPACE``.
    """

    OTHER = 0
    SHIFT = -1
    CAPS_LOCK = -2
    CONTROL = -3
    ALT = -4
    BACKSPACE = -5
    DELETE = -6
    BACKSPACE_WORD = -7
    DELETE_WORD = -8
    LEFT = -9
    RIGHT = -10
    WORD_LEFT = -11
    WORD_RIGHT = -12
    HOME = -13
    END = -14
    TEXT_START = -15
    TEXT_END = -16
    UP = -17
    DOWN = -18
    SELECT_ALL = -19
    CUT = -20
    PASTE = -21  # Text that was not typed, and is not kept.
    UNDO = -22
    CLICK = -23
    AWAY = -24  # The typist went to another window.


@dataclass(frozen=True, eq=False, repr=False)
class KeystrokeLog:
    """The keys of one typist in one session, in the order of their presses.

    Parameters
    ----------
    typist, session : str
        The names that the log gives them.
    key : int32 ndarray of shape (n_events,)
        The code point of the character typed, with shift and caps lock applied, or else
        a `Key`.
    press, release : float64 ndarray of shape (n_events,)
        Times in milliseconds. A release that was not logged is NaN.
    shift : bool ndarray of shape (n_events,)
        Whether shift was down.
    position : int32 ndarray of shape (n_events,)
        The number of characters before the caret at the press, or -1 if unknown.
    """

    typist: str
    session: str
    key: np.ndarray
    press: np.ndarray
    release: np.ndarray
    shift: np.ndarray
    position: np.ndarray

    def to_frame(self) -> pd.DataFrame:
        """Return the events as a table.

        Returns
        -------
        DataFrame
            A row for each event, and a column for each attribute. Keys are shown as
            characters, or by their `Key` name.
        """
        names = [chr(key) if key > 0 else Key(key).name for key in self.key.tolist()]
        return pd.DataFrame({**vars(self), "key": names})

    def __repr__(self) -> str:
        return f"<KeystrokeLog of typist {self.typist!r}: {len(self.key)} events>"


@dataclass(frozen=True, eq=False, repr=False)
class WordLog:
    """One session from a table that has a row for each word, not for each key.

    Parameters
    ----------
    typist, session : str
        The names that the log gives them.
    words : sequence of str
        The words, in the order in which they were typed.
    press, release : float64 ndarray of shape (n_words,)
        When each word's first key was pressed and its last released, in milliseconds.
    extras : dict of str to sequence
        Each word's ``revisions`` and, if the table has it, its ``pos``.
    """

    typist: str
    session: str
    words: Sequence[str]
    press: np.ndarray
    release: np.ndarray
    extras: dict[str, Sequence[object]]

    def __repr__(self) -> str:
        return f"<WordLog of typist {self.typist!r}: {len(self.words)} words>"

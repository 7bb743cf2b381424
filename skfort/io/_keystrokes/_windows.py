"""Separating the window of the writing task from the others that a logger recorded."""

import os
import re
import warnings
from collections.abc import Sequence

import numpy as np

from skfort._utils import InputWarning, Option
from skfort.io._files import FormatError
from skfort.io._keystrokes._logs import Key, KeystrokeLog


def is_document(title: str, document: str) -> bool:
    """Return whether a window shows Inputlog's main document.

    Events that precede the first change of window have no title, and belong to it.
    """
    file = re.split(r"[\\/]", re.sub(r" - (Microsoft )?Word$", "", document))[-1]
    stem, suffix = os.path.splitext(file)
    in_word = rf"{re.escape(stem)}(\.\w+)?( +\[.*\])?( +- .*)? +- +(Microsoft )?Word"
    in_any_editor = rf"{re.escape(file)}( +- [^-]*)?"
    pattern = f"{in_word}|{in_any_editor}" if suffix else in_word
    return not title or bool(file and re.fullmatch(pattern, title))


def without_star(title: str) -> str:
    """Drop the star that an editor puts in its title while the text is not saved."""
    return title.strip("*• ")


def in_task_window(
    is_typed: np.ndarray,
    codes: np.ndarray,
    titles: Sequence[str],
    name: str,
    window: str | None,
    document: str | None = None,
) -> np.ndarray:
    """Return which events happened in the window of the writing task.

    `codes` gives each event's index in `titles`.
    """
    if not any(titles) or not is_typed.any():
        return np.ones(len(codes), bool)
    if window is not None:
        wanted = [window.lower() in title.lower() for title in titles]
    else:
        wanted = [document is not None and is_document(t, document) for t in titles]
    inside = np.array(wanted)[codes]
    if not (inside & is_typed).any():
        plain = np.array(list(map(without_star, titles)), object)
        inside = (plain == plain[codes[0]])[codes]
        if window is not None or 2 * (inside & is_typed).sum() <= is_typed.sum():
            raise FormatError(
                f"{name}: cannot tell which window holds the writing task, and keys "
                "typed in others are private. Pass a part of its title, as in ",
                Option("window", "Notepad"),
                ".",
            )
    elif window is None and 2 * (inside & is_typed).sum() < is_typed.sum():
        problem = (
            f"{name}: most keys were typed outside the main document, and are left "
            "out. If the task was done in another window, pass its title as "
        )
        warnings.warn(InputWarning(problem, Option("window"), "."), stacklevel=4)
    return inside


def keep_inside(log: KeystrokeLog, inside: np.ndarray) -> KeystrokeLog:
    """Return the log with one `Key.AWAY` in place of each visit to another window."""
    if inside.all():
        return log
    rows = np.flatnonzero(inside | np.append(False, inside[:-1]))
    # The marker copies the times of the event before it, so it reveals nothing.
    source = rows - ~inside[rows]
    return KeystrokeLog(
        log.typist,
        log.session,
        np.where(inside[rows], log.key[source], np.int32(Key.AWAY)),
        log.press[source],
        log.release[source],
        log.shift[source],
        np.where(inside[rows], log.position[source], np.int32(-1)),
    )

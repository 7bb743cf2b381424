"""Checks that a log's times are plausible."""

from collections.abc import Callable

import numpy as np

from skfort._utils import Option

MILLISECONDS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}

# Takes a mask of bad rows and the parts of a message, as `Sheet.refuse` does.
Refuse = Callable[..., None]

# These are in milliseconds.
_JITTER = 1000  # How far a clock may step back without an error.
_USUAL_GAPS = (3, 30_000)
_LONGEST_USUAL_HOLD = 60_000

_SAMPLE = 2000  # The number of rows that are checked for a wrong unit.


def check_times(
    press: np.ndarray, release: np.ndarray, offsets: np.ndarray, refuse: Refuse
) -> np.ndarray | None:
    """Refuse impossible times, and set missing releases to NaN in place.

    Returns the order that sorts each session by press, or None if it is sorted.
    """
    refuse(
        ~((press >= 0) & (press < np.inf)),
        lambda row: f"expected a time of 0 or more, but found {_show(press[row])}.",
    )
    release[(release == 0) | (release == -1)] = np.nan
    # A few early releases are the logger's glitches. If most are early, it is an error.
    is_early = release < press
    if 2 * np.count_nonzero(is_early) <= np.count_nonzero(~np.isnan(release)):
        release[is_early] = np.nan
    refuse(
        (release < press) | (release == np.inf),
        lambda row: (
            f"the release at {_show(release[row])} does not follow the press at "
            f"{_show(press[row])}. Expected both on one clock, or an empty release."
        ),
    )
    is_stuck = release[:_SAMPLE] - press[:_SAMPLE] > _LONGEST_USUAL_HOLD
    if is_stuck.sum() > max(len(is_stuck) / 2, 1):
        refuse(
            is_stuck,
            lambda row: (
                f"the press at {_show(press[row])} is released at "
                f"{_show(release[row])}, and most others also take over a minute. "
                "Expected both on one clock, and in the unit given by "
            ),
            Option("time_unit"),
            ".",
        )
    gaps = np.diff(press, prepend=np.nan)
    gaps[offsets[:-1]] = np.nan
    if not (gaps < 0).any():
        return None
    # A logger that writes a row at each release puts a held key after later ones.
    is_late = np.diff(release, prepend=np.nan) >= 0
    refuse(
        (gaps < -_JITTER) & ~is_late,
        lambda row: (
            f"the time goes back from {_show(press[row - 1])} to {_show(press[row])}. "
            "Expected rising times: sort the rows or, if a new session starts here, "
            "add a column 'session'."
        ),
    )
    return np.lexsort([press, np.repeat(offsets[:-1], np.diff(offsets))])


def check_unit(press: np.ndarray, refuse: Refuse) -> None:
    """Refuse an impossible typing speed, which suggests the wrong unit of time."""
    gaps = np.sort(np.abs(np.diff(press[:_SAMPLE])))
    low, high = _USUAL_GAPS
    if len(gaps) >= 4 and not low <= (median := gaps[len(gaps) // 2]) <= high:
        refuse(
            np.ones(1, bool),
            f"from here on, the median time between rows is {median:g} ms, but "
            f"expected {low} to {high}. Pass ",
            Option("time_unit"),
            f" with one of {list(MILLISECONDS)}, or save all digits of the times.",
        )


def _show(time: float) -> str:
    return "none" if np.isnan(time) else f"{time:.15g} ms"

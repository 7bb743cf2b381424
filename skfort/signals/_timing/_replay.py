"""From keystroke logs to timed sentences."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from skfort._utils import collector_paused
from skfort.corpus import Sentence, flatten
from skfort.features import SentenceTransformer
from skfort.io import TITLES, Key, KeystrokeLog, WordLog
from skfort.signals._timing._editor import EditHistory, KeyEvents, edit
from skfort.signals._timing._tokenize import CLOSERS, STOPS, kinds_of, tokenize

# Milliseconds. Keyboards start to repeat a held key after about half a second.
_REPEAT_DELAY = 600
_LONGEST_HOLD = 2000


class KeystrokeReplay(SentenceTransformer):
    """Replay keystroke logs into sentences, with the timing of each word.

    The keys drive a small text editor. So deletions, arrow keys, selections and logged
    caret positions change the text as they did for the typist.

    After a click with no logged position, the caret may be anywhere. What is typed
    next is put after the text so far, and marked as uncertain to the end of its
    sentence. Backspaces that would reach the older text are ignored. So is a
    correction of up to four characters with no space, such as an "s", between two
    such clicks.

    Each sentence has ``meta["typist"]``, ``meta["session"]`` and these ``extras``:

    ``pause``
        Milliseconds from the release of the previous key to the press of the word's
        first, which may be shift or a false start. It is negative where keys overlap,
        and None at the start of a log and after a stay in another window.
    ``duration``
        Milliseconds from that press to the word's last release.
    ``revisions``
        The number of characters deleted at the word's place.
    ``uncertain``
        Whether the word's place in the text is unknown.

    See Also
    --------
    skfort.io.read_keystrokes : Reads the logs.
    PauseLabeler : The next step.

    Examples
    --------
    >>> import pandas as pd
    >>> from skfort.io import read_keystrokes
    >>> keys = ["g", "o", "space", "i", "backspace", "o", "n"]
    >>> press = pd.Series([0, 100, 200, 900, 1000, 1100, 1200])
    >>> table = pd.DataFrame({"key": keys, "press": press, "release": press + 50})
    >>> [sentence] = KeystrokeReplay().transform(read_keystrokes(table))
    >>> sentence, sentence.extras["pause"], sentence.extras["revisions"]
    (Sentence(['go', 'on']), [None, 650.0], [0, 1])
    """

    def fit(self, X: Iterable[KeystrokeLog | WordLog], y: object = None) -> Self:
        """Do nothing, because replay has nothing to learn.

        Parameters
        ----------
        X : list of KeystrokeLog or WordLog
            Ignored.
        y : None
            Ignored.

        Returns
        -------
        self
            The transformer.
        """
        return self

    def transform(self, X: Iterable[KeystrokeLog | WordLog]) -> list[Sentence]:
        """Replay the logs.

        Parameters
        ----------
        X : list of KeystrokeLog or WordLog
            Logs from `skfort.io.read_keystrokes`.

        Returns
        -------
        list of Sentence
            The sentences of all logs, in order.
        """
        sentences = []
        for kind, group in groupby(X if isinstance(X, Iterable) else [X], type):
            logs: list[Any] = list(group)
            if kind is KeystrokeLog:
                with collector_paused():
                    sentences += _replay(logs)
            elif kind is WordLog:
                sentences += flatten(map(_split_word_log, logs))
            else:
                raise TypeError(
                    f"KeystrokeReplay takes logs, but was given a {kind.__name__}. "
                    "Read them with skfort.io.read_keystrokes."
                )
        return sentences

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _replay(logs: Sequence[KeystrokeLog]) -> list[Sentence]:
    lengths = [len(log.key) for log in logs]
    offsets = np.cumsum([0, *lengths], dtype=np.int64)

    def joined(field: str, dtype: type) -> np.ndarray:
        arrays = [getattr(log, field) for log in logs]
        if [*map(len, arrays)] != lengths:
            raise ValueError(f"A log's {field} is not as long as its key.")
        return np.concatenate(arrays, dtype=dtype)

    key, shift = joined("key", np.int32), joined("shift", bool)
    press, release = joined("press", np.float64), joined("release", np.float64)
    is_held = _has_unlogged_repeats(key, press, release)
    _fill_releases(press, release, offsets)
    position = joined("position", np.int32)
    events = KeyEvents(
        key, kinds_of(key), shift, position, is_held, press, release, offsets
    )
    onset, visit, deleted = np.zeros((3, len(key) + 1), np.int32)
    history = EditHistory(onset, visit, deleted, np.zeros(len(key) + 1, bool))
    spelling, pause, duration, revisions, uncertain, opens, token_offsets = tokenize(
        events, history, *edit(events, history)
    )
    words = spelling.astype("<u4").tobytes().decode("utf-32-le").split(" ")
    extras = {
        "pause": _to_list(pause),
        "duration": _to_list(duration),
        "revisions": revisions.tolist(),
        "uncertain": uncertain.tolist(),
    }
    for start in np.flatnonzero(opens).tolist():
        if _follows_a_title(words, start) and start not in token_offsets:
            opens[start] = False
    starts = np.flatnonzero(opens)
    owners = np.searchsorted(token_offsets, starts, side="right") - 1
    bounds = pairwise([*starts.tolist(), len(opens)])
    return [
        _sentence(logs[owner], words, extras, slice(*bound))
        for owner, bound in zip(owners.tolist(), bounds, strict=True)
    ]


def _follows_a_title(words: Sequence[str], index: int) -> bool:
    """Tell whether a word follows a title such as "Mr.", which ends no sentence."""
    return index > 1 and words[index - 1] == "." and words[index - 2] in TITLES


def _has_unlogged_repeats(
    key: np.ndarray, press: np.ndarray, release: np.ndarray
) -> np.ndarray:
    """Return which deleting or moving keys were held down, yet logged only once."""
    is_held = release - press > _REPEAT_DELAY
    rows = np.flatnonzero(is_held)
    is_held[rows] = (key[rows] <= Key.BACKSPACE) & (key[rows] >= Key.WORD_RIGHT)
    for neighbour in (rows - 1, rows + 1):
        near = neighbour.clip(0, len(key) - 1)
        # A logger that sees repeats gives them times within the hold.
        overlaps = (press[near] < release[rows]) & (press[rows] < release[near])
        is_held[rows] &= ~((near != rows) & (key[near] == key[rows]) & overlaps)
    return is_held


def _fill_releases(press: np.ndarray, release: np.ndarray, offsets: np.ndarray) -> None:
    """Give keys with a lost release the median hold of their session, in place."""
    hold = release - press
    is_known = hold <= _LONGEST_HOLD
    sessions = np.searchsorted(offsets, np.flatnonzero(~is_known), side="right") - 1
    for session in np.unique(sessions):
        at = slice(offsets[session], offsets[session + 1])
        known = np.sort(hold[at][is_known[at]])
        usual = known[len(known) // 2] if len(known) else 0
        np.copyto(release[at], press[at] + usual, where=~is_known[at])


def _split_word_log(log: WordLog) -> list[Sentence]:
    pause = log.press - np.append(np.nan, log.release[:-1])
    extras = {
        "pause": _to_list(pause),
        "duration": _to_list(log.release - log.press),
        **log.extras,
        # A word that starts well before the last one ends was put in elsewhere.
        "uncertain": (pause < -_LONGEST_HOLD).tolist(),
    }
    starts, has_stopped = [0], False
    for index, word in enumerate(log.words):
        is_word = word.strip(STOPS + CLOSERS)
        if has_stopped and is_word and not _follows_a_title(log.words, index):
            starts.append(index)
        has_stopped = not word.strip(STOPS) or (has_stopped and word in CLOSERS)
    bounds = pairwise([*starts, len(log.words)])
    return [_sentence(log, log.words, extras, slice(*bound)) for bound in bounds]


def _to_list(times: np.ndarray) -> list[float | None]:
    """Return times to the microsecond, with None for NaN."""
    values = times.round(3).tolist()
    for index in np.flatnonzero(np.isnan(times)).tolist():
        values[index] = None
    return values


def _sentence(
    log: KeystrokeLog | WordLog,
    words: Sequence[str],
    extras: Mapping[str, Sequence[Any]],
    at: slice,
) -> Sentence:
    sentence = Sentence(words[at])
    sentence.extras = {name: values[at] for name, values in extras.items()}
    sentence.meta = {"typist": log.typist, "session": log.session}
    return sentence

"""Conversions between nested lists and one flat array with offsets.

Sentence ``i`` owns positions ``offsets[i]:offsets[i + 1]`` of the flat array.
"""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from skfort._utils import collector_paused

Item = TypeVar("Item")


def flatten(rows: Iterable[Iterable[Item]]) -> list[Item]:
    """Join lists end to end.

    Parameters
    ----------
    rows : iterable of iterables
        The lists, such as the sentences of a corpus.

    Returns
    -------
    list
        All their items, in order.

    Examples
    --------
    >>> flatten([["a", "cat"], ["yes"]])
    ['a', 'cat', 'yes']
    """
    flat: list[Item] = []
    for row in rows:
        flat.extend(row)
    return flat


def offsets_of(rows: Sequence[Sized]) -> np.ndarray:
    """Return where each row starts in the flat array, and where the last ends.

    Parameters
    ----------
    rows : sequence of lists
        The lists, such as the sentences of a corpus.

    Returns
    -------
    ndarray of shape (n_rows + 1,)
        Row ``i`` owns positions ``offsets[i]:offsets[i + 1]``.

    Examples
    --------
    >>> offsets_of([["a", "cat"], ["yes"]]).tolist()
    [0, 2, 3]
    """
    return np.fromiter(accumulate(map(len, rows), initial=0), np.int64, len(rows) + 1)


def unflatten(flat: Sequence[Any] | np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Cut a flat list or array into one piece for each sentence.

    Parameters
    ----------
    flat : list, ndarray or str
        One item for each token.
    offsets : ndarray of shape (n_sentences + 1,)
        Where to cut, as `offsets_of` returns it.

    Returns
    -------
    object ndarray of shape (n_sentences,)
        The pieces. It is 1-D even when all sentences are equally long.

    Examples
    --------
    >>> unflatten(["D", "N", "X"], np.array([0, 2, 3])).tolist()
    [['D', 'N'], ['X']]
    """
    pieces = (flat[start:stop] for start, stop in pairwise(offsets.tolist()))
    if len(offsets) == 2:  # For one sentence, pausing costs more than it saves.
        return np.fromiter(pieces, object, 1)
    with collector_paused():
        return np.fromiter(pieces, object, len(offsets) - 1)


def object_array(items: Sequence[Any]) -> np.ndarray:
    """Put items into a 1-D object array, whatever their lengths.

    Parameters
    ----------
    items : sequence
        The items, such as one list of tags for each sentence.

    Returns
    -------
    object ndarray of shape (n_items,)
        The same items. ``np.array`` would make a matrix of equally long lists.

    Examples
    --------
    >>> object_array([["D", "N"], ["N", "V"]]).shape
    (2,)
    """
    return np.fromiter(items, object, len(items))


def sentence_of(offsets: np.ndarray, position: Any) -> int:
    """Return the index of the sentence that holds a flat position."""
    return int(np.searchsorted(offsets, position, side="right")) - 1


def span_positions(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the positions of the spans' tokens, one span after another."""
    bounds = np.column_stack([starts, stops]).ravel()
    return select_rows(bounds, np.arange(0, len(bounds), 2))[0]


def select_rows(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat positions of the chosen rows, and their new offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    new_offsets = np.concatenate([[0], np.cumsum(lengths)])
    shifts = np.repeat(offsets[rows] - new_offsets[:-1], lengths)
    return shifts + np.arange(new_offsets[-1]), new_offsets


def batches(offsets: np.ndarray, n_tokens: int) -> Iterator[slice]:
    """Yield runs of whole sentences of about `n_tokens` tokens each."""
    start, n_sentences = 0, len(offsets) - 1
    while start < n_sentences:
        stop, limit = n_sentences, offsets[start] + n_tokens
        if limit < offsets[-1]:
            stop = max(start + 1, sentence_of(offsets, limit))
        yield slice(start, stop)
        start = stop


def count_by_sentence(flags: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return how many of each sentence's tokens are flagged."""
    return np.diff(np.append(0, np.cumsum(flags))[offsets])


def neighbors(
    values: np.ndarray, offsets: np.ndarray, step: int, edge: int
) -> np.ndarray:
    """Return each token's neighbour at distance `step`, or `edge` if it has none."""
    lengths = np.diff(offsets)
    places = np.arange(len(values)) + step
    inside = (np.repeat(offsets[:-1], lengths) <= places) & (
        places < np.repeat(offsets[1:], lengths)
    )
    return np.where(inside, values.take(places, mode="clip"), edge)

"""A splitter that holds out combinations of a task and a language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skfort.corpus import language_code, rows_by_pair


class LeavePairsOut(BaseCrossValidator):
    """Test on pairs of a task and a language, each of which training sees apart.

    Wolof names are held out while Wolof parts of speech, and other languages' names,
    are trained on. Pairs are dealt to the splits in turn, so with two tasks and two
    splits the grid is a chessboard, and each colour is held out once.

    A pair is tested in one split, unless its language or its task would then be
    unseen: such a pair is always trained on.

    Parameters
    ----------
    n_splits : int, default=2
        With more splits, each holds out fewer pairs.
    keep : str or list of str, default=()
        Languages that are never held out, such as a large source language.
    shuffle : bool, default=False
        Whether to deal the languages in a random order, and not a sorted one.
    random_state : int, Generator or None, default=0
        Seeds the shuffle.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [
    ...     Sentence(["Ama"], task=task, language=language)
    ...     for language in ("dan", "eng", "wol")
    ...     for task in ("ner", "pos")
    ... ]
    >>> for train, test in LeavePairsOut().split(X):
    ...     print([f"{X[row].language} {X[row].task}" for row in test])
    ['dan ner', 'eng pos', 'wol ner']
    ['dan pos', 'eng ner', 'wol pos']
    """

    def __init__(
        self,
        n_splits: int = 2,
        *,
        keep: str | Sequence[str] = (),
        shuffle: bool = False,
        random_state: Any = 0,
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be an integer above 1, not {n_splits!r}.")
        self.n_splits = n_splits
        self.keep = keep
        self.shuffle = shuffle
        self.random_state = random_state

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of the training and test samples of each split.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            Every sample has a ``task`` and a ``language``.
        y, groups : ignored
        """
        pairs = rows_by_pair(X)
        tested_in = np.full(sum(map(len, pairs.values())), -1)
        for pair, number in self._deal(list(pairs)).items():
            tested_in[pairs[pair]] = number
        for number in range(self.n_splits):
            held_out = tested_in == number
            yield np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def _deal(self, pairs: list[tuple[Any, Any]]) -> dict[tuple[Any, Any], int]:
        """Return the split that tests each pair which can be held out."""
        tasks_of = defaultdict(list)
        for task, language in pairs:
            tasks_of[language].append(task)
        languages = sorted(tasks_of.keys() - self._kept(sorted(tasks_of)))
        languages = [name for name in languages if len(tasks_of[name]) > 1]
        if self.shuffle:
            np.random.default_rng(self.random_state).shuffle(languages)
        dealt = {
            (task, language): (first + step) % self.n_splits
            for first, language in enumerate(languages)
            for step, task in enumerate(tasks_of[language])
        }
        for task in {task for task, _ in dealt}:
            own = [pair for pair in pairs if pair[0] == task]
            if len({dealt.get(pair) for pair in own}) == 1:
                del dealt[own[0]]
        if len(set(dealt.values())) < self.n_splits:
            raise ValueError(
                f"Only {len(dealt)} of the {len(pairs)} task-language pairs can be "
                f"held out, which do not fill {self.n_splits} splits. A held-out pair "
                "needs its language in another task, and its task in another "
                "language. Add such data, or lower n_splits."
            )
        return dealt

    def _kept(self, languages: list[Any]) -> set[Any]:
        names = [self.keep] if isinstance(self.keep, str) else self.keep
        kept = {name if name in languages else language_code(name) for name in names}
        if not kept.issubset(languages):
            raise ValueError(
                f"keep must name some of the languages {languages}, "
                f"but is {self.keep!r}."
            )
        return kept

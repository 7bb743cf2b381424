"""A splitter that holds out combinations of a task and a language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from skfort._utils import Range, Samples, as_list, checked
from skfort.corpus import TagLists, language_code, rows_by_pair


class LeavePairsOut(BaseCrossValidator):
    """Test on a task in a language, after training on each in other combinations.

    For example, a split may test on named entities in Wolof. It then trains on parts
    of speech in Wolof, and on named entities in other languages. The pairs of a task
    and a language are assigned to the splits in turn.

    Each pair is tested in one split. If holding a pair out would remove its language
    or its task from training altogether, it is always trained on instead.

    Parameters
    ----------
    n_splits : int, default=2
        With more splits, each holds out fewer pairs.
    keep : str or list of str, default=()
        Languages that are never held out, such as a large source language.
    shuffle : bool, default=False
        Whether to assign the languages in random order, and not in sorted order.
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

    @checked
    def __init__(
        self,
        n_splits: Annotated[int, Range(2)] = 2,
        *,
        keep: str | Sequence[str] = (),
        shuffle: bool = False,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.n_splits = n_splits
        self.keep = keep
        self.shuffle = shuffle
        self.random_state = random_state

    def split(
        self,
        X: Samples,
        y: TagLists | ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of the training and test samples of each split.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            The samples, each with a ``task`` and a ``language``.
        y, groups : None
            Ignored.

        Yields
        ------
        train : ndarray
            The indices of the training samples.
        test : ndarray
            The indices of the test samples.
        """
        pairs = rows_by_pair(X)
        tested_in = np.full(sum(map(len, pairs.values())), -1)
        for pair, number in self._assign_splits(list(pairs)).items():
            tested_in[pairs[pair]] = number
        for number in range(self.n_splits):
            held_out = tested_in == number
            yield np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def get_n_splits(
        self,
        X: Samples | None = None,
        y: TagLists | ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : None
            Ignored.

        Returns
        -------
        int
            The number of splits.
        """
        return self.n_splits

    def _assign_splits(
        self, pairs: list[tuple[Any, Any]]
    ) -> dict[tuple[Any, Any], int]:
        """Return the split that tests each pair which can be held out."""
        tasks_of = defaultdict(list)
        for task, language in pairs:
            tasks_of[language].append(task)
        languages = sorted(tasks_of.keys() - self._kept(sorted(tasks_of)))
        languages = [name for name in languages if len(tasks_of[name]) > 1]
        if self.shuffle:
            np.random.default_rng(self.random_state).shuffle(languages)
        split_of = {
            (task, language): (first + step) % self.n_splits
            for first, language in enumerate(languages)
            for step, task in enumerate(tasks_of[language])
        }
        for task in {task for task, _ in split_of}:
            own = [pair for pair in pairs if pair[0] == task]
            if len({split_of.get(pair) for pair in own}) == 1:
                del split_of[own[0]]
        if len(set(split_of.values())) < self.n_splits:
            raise ValueError(
                f"Only {len(split_of)} of the {len(pairs)} task-language pairs can be "
                f"held out, which do not fill {self.n_splits} splits. A held-out pair "
                "needs its language in another task, and its task in another "
                "language. Add such data, or lower n_splits."
            )
        return split_of

    def _kept(self, languages: list[Any]) -> set[Any]:
        names = as_list(self.keep)
        kept = {name if name in languages else language_code(name) for name in names}
        if not kept.issubset(languages):
            raise ValueError(
                f"keep must name some of the languages {languages}, "
                f"but is {self.keep!r}."
            )
        return kept

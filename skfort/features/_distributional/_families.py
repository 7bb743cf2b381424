"""Which other endings a word's stem takes. "grab" may be a verb if "grabs" occurs."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse as sp

from skfort._utils import factorize
from skfort.corpus import NO_VALUES, SparseRows, Vocabulary

_MAX_ENDING = 3
_MIN_STEM = 3
# A stem with more endings than this is the start of many unrelated words.
_MAX_ENDINGS_PER_STEM = 40


def _splits(words: Sequence[str]) -> tuple[np.ndarray, list[str], list[str]]:
    """Return every split of the words: the word's index, the stem and the ending."""
    word_ids: list[int] = []
    stems: list[str] = []
    endings: list[str] = []
    for size in range(_MAX_ENDING + 1):
        long = [i for i, word in enumerate(words) if len(word) >= _MIN_STEM + size]
        word_ids += long
        stems += [words[i][: -size or None] for i in long]
        endings += [words[i][-size:] if size else "" for i in long]
    return np.array(word_ids, np.intp), stems, endings


class WordFamilies:
    """The commonest swaps of one ending for another, and the stems that allow them.

    A word has the feature ``"ing>ed"`` if it ends in "ing", and the text also has
    its stem with "ed". The word itself need not be in the text.
    """

    def __init__(self, words: Sequence[str], n_swaps: int) -> None:
        _, stems, endings = _splits([word for word in words if not word.isdigit()])
        (rows, stems), (columns, endings) = factorize(stems), factorize(endings)
        ones, shape = np.ones(len(rows), np.int32), (len(stems), len(endings))
        takes = sp.csr_array((ones, (rows, columns)), shape=shape)
        usable = takes[np.flatnonzero(np.diff(takes.indptr) < _MAX_ENDINGS_PER_STEM)]
        shared = (usable.T @ usable).tocoo()
        # Two endings that start alike belong to a longer stem.
        initials, _ = factorize([ending[:1] for ending in endings])
        differ = initials[shared.row] != initials[shared.col]
        swaps = np.column_stack([shared.row, shared.col])[differ]
        swaps = swaps[np.lexsort((*swaps.T, -shared.data[differ]))[:n_swaps]]
        used, numbers = np.unique(swaps, return_inverse=True)
        takes = takes[:, used]
        useful = np.flatnonzero(np.diff(takes.indptr))
        self.swaps = numbers.reshape(-1, 2)
        self.endings = Vocabulary(endings[column] for column in used)
        self.stems = Vocabulary(stems[row] for row in useful)
        self.takes = takes[useful].astype(bool).toarray()

    def describe(self, words: Sequence[str]) -> SparseRows:
        """Return which swaps (columns) each word allows."""
        lengths, found = np.fromiter(map(len, words), np.int64, len(words)), []
        for size in range(_MAX_ENDING + 1):
            # Few words have one of the endings, so only their stems are looked up.
            ending = self.endings.lookup([w[-size:] if size else "" for w in words])
            (rows,) = np.nonzero((ending >= 0) & (lengths >= _MIN_STEM + size))
            stem = self.stems.lookup([words[i][: -size or None] for i in rows.tolist()])
            found.append(np.array([rows, stem, ending[rows]])[:, stem >= 0])
        (word_ids, stem, ending), (old, new) = np.hstack(found), self.swaps.T
        splits, swaps = np.nonzero((ending[:, None] == old) & self.takes[stem][:, new])
        order = np.lexsort((swaps, word_ids[splits]))
        starts = word_ids[splits[order]].searchsorted(np.arange(len(words) + 1))
        return SparseRows(starts, swaps[order].astype(np.int32), NO_VALUES, len(old))

    def __iter__(self) -> Iterator[str]:
        endings = list(self.endings)
        return (f"{endings[old]}>{endings[new]}" for old, new in self.swaps.tolist())

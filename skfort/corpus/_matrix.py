"""The container that feature transformers return."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse as sp

from skfort.corpus._ragged import flatten, offsets_of, select_rows, sentence_of

NO_VALUES = np.empty(0, np.float32)


class SparseRows(NamedTuple):
    """Compressed sparse rows, as the compiled kernels read them.

    `values` is empty when every value is 1, which halves the memory of indicators.
    """

    starts: np.ndarray  # int64
    columns: np.ndarray  # int32
    values: np.ndarray  # float32
    n_columns: int

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseRows":
        """Take the arrays of any SciPy sparse matrix."""
        matrix = sp.csr_array(matrix)
        matrix.check_format(full_check=True)  # The kernels do not check indices.
        return cls(
            np.ascontiguousarray(matrix.indptr, np.int64),
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.data, np.float32),
            matrix.shape[1],
        )

    def to_scipy(self) -> sp.csr_array:
        """Return a copy: SciPy sorts indices in place, even in read-only methods."""
        size = len(self.columns)
        values = self.values if len(self.values) else np.ones(size, np.float32)
        # Many scikit-learn estimators refuse 64-bit indices.
        starts = self.starts.astype(np.int32 if size < 2**31 else np.int64)
        shape = (len(starts) - 1, self.n_columns)
        return sp.csr_array((values, self.columns, starts), shape=shape, copy=True)

    @classmethod
    def concatenate(cls, parts: Sequence["SparseRows"]) -> "SparseRows":
        """Join rows that have the same columns."""
        if len({part.n_columns for part in parts}) > 1:
            raise ValueError("The parts have different numbers of sparse features.")
        shifts = offsets_of([part.columns for part in parts])
        starts = [p.starts[:-1] + s for p, s in zip(parts, shifts, strict=False)]
        values = [NO_VALUES]
        if any(len(part.values) for part in parts):
            values = [part.to_scipy().data for part in parts]
        return cls(
            np.concatenate([*starts, shifts[-1:]]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate(values),
            parts[0].n_columns,
        )

    def take(self, rows: np.ndarray) -> "SparseRows":
        """Return the chosen rows."""
        if (
            len(rows) > 1
            and rows[-1] - rows[0] == len(rows) - 1
            and (np.diff(rows) == 1).all()
        ):
            starts = self.starts[rows[0] : rows[-1] + 2]
            run = slice(starts[0], starts[-1])
            return self._replace(
                starts=starts - starts[0],
                columns=self.columns[run].copy(),
                values=self.values[run].copy(),
            )
        entries, starts = select_rows(self.starts, rows)
        values = self.values[entries] if len(self.values) else NO_VALUES
        return SparseRows(starts, self.columns[entries], values, self.n_columns)


class TokenMatrix:
    """The features of every token in a corpus, grouped into sentences.

    The matrix has one row for each token. But its length is the number of sentences,
    and indexing selects sentences. So it passes through splitters and pipelines as
    the corpus itself would.

    Parameters
    ----------
    sentences : list of list of str
        The sentences that the rows describe. A `Sentence` keeps its metadata.
    sparse : sparse matrix of shape (n_tokens, n_sparse), default=None
        The sparse features, such as indicators of words.
    dense : array-like of shape (n_tokens, n_dense), default=None
        The dense features, such as word vectors.
    names : iterable of str, default=None
        The names of the columns, sparse ones first. They are read only on
        demand.

    Attributes
    ----------
    offsets : ndarray of shape (n_sentences + 1,)
        Sentence ``i`` owns rows ``offsets[i]:offsets[i + 1]``.
    n_tokens : int
        The number of rows.
    rows : SparseRows
        The sparse columns, of which there may be none.
    dense : float32 ndarray of shape (n_tokens, n_dense)
        The dense columns, of which there may be none.

    Examples
    --------
    >>> lengths = TokenMatrix([["a", "cat"], ["yes"]], dense=[[1], [3], [3]])
    >>> len(lengths), lengths.n_tokens, lengths[[1]].dense.tolist()
    (2, 3, [[3.0]])
    """

    # The fitted transformers that made it. Side data is passed through them too.
    steps: Any = None

    def __init__(
        self,
        sentences: Sequence[Sequence[Any]],
        *,
        sparse: sp.sparray | sp.spmatrix | SparseRows | None = None,
        dense: ArrayLike | None = None,
        names: Iterable[str] | None = None,
    ) -> None:
        self.sentences = list(sentences)  # The caller's list may change later.
        self.offsets = offsets_of(sentences)
        self.n_tokens = n_tokens = int(self.offsets[-1])
        self.names = names
        if sparse is None:
            starts = np.zeros(n_tokens + 1, np.int64)
            sparse = SparseRows(starts, np.empty(0, np.int32), NO_VALUES, 0)
        self.rows: SparseRows = (
            sparse if isinstance(sparse, SparseRows) else SparseRows.from_scipy(sparse)
        )
        self.dense = (
            np.empty((n_tokens, 0), np.float32)
            if dense is None
            else np.ascontiguousarray(dense, np.float32)
        )
        heights = (len(self.rows.starts) - 1, len(self.dense))
        if heights != (n_tokens, n_tokens) or self.dense.ndim != 2:
            raise ValueError(
                f"The sentences have {n_tokens} tokens, but the sparse features have "
                f"{heights[0]} rows and the dense ones the shape {self.dense.shape}. "
                "Give one row for each token."
            )
        if self.dense.size or self.rows.values.size:
            self._refuse_non_finite()

    def _refuse_non_finite(self) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isfinite(self.dense.sum() + self.rows.values.sum()):
                return  # The usual case needs no mask as large as the matrix.
        finite = np.asarray(np.isfinite(self.dense).all(axis=1))
        entries = np.flatnonzero(~np.isfinite(self.rows.values))
        finite[np.searchsorted(self.rows.starts, entries, side="right") - 1] = False
        if not finite.all():
            token = int(np.argmin(finite))
            index = sentence_of(self.offsets, token)
            raise ValueError(
                f"Sentence {index}, token {token - self.offsets[index]} has a feature "
                "that is NaN or infinite. Drop the feature or give it a finite value."
            )

    @property
    def shape(self) -> tuple[int]:
        """The number of sentences as a tuple, which lets scikit-learn index it."""
        return (len(self),)

    @property
    def widths(self) -> tuple[int, int]:
        """The numbers of sparse and of dense columns."""
        return self.rows.n_columns, self.dense.shape[1]

    @property
    def n_features(self) -> int:
        """The number of columns, sparse and dense."""
        return sum(self.widths)

    @property
    def sparse(self) -> sp.csr_array:
        """The sparse columns, as a SciPy array."""
        return self.rows.to_scipy()

    @property
    def feature_names(self) -> np.ndarray:
        """The names of the columns, sparse ones first."""
        return name_columns(self.names, self.n_features)

    def to_matrix(self) -> np.ndarray | sp.csr_array:
        """Return all columns as one matrix, for an estimator of scikit-learn.

        Returns
        -------
        ndarray or sparse array of shape (n_tokens, n_features)
            The features. The matrix is dense only if no column is sparse.
        """
        if not self.rows.n_columns:
            return self.dense
        if not self.dense.shape[1]:
            return self.sparse
        return sp.hstack([self.sparse, sp.csr_array(self.dense)], format="csr")

    @classmethod
    def concatenate(cls, parts: Sequence["TokenMatrix"]) -> "TokenMatrix":
        """Join the features of several corpora end to end.

        Parameters
        ----------
        parts : list of TokenMatrix
            The matrices, which must have the same columns.

        Returns
        -------
        TokenMatrix
            The sentences of all the parts, in order.
        """
        return cls(
            flatten(part.sentences for part in parts),
            sparse=SparseRows.concatenate([part.rows for part in parts]),
            dense=np.vstack([part.dense for part in parts]),
            names=parts[0].names,
        )

    def __len__(self) -> int:
        return len(self.sentences)

    def __iter__(self) -> Iterator["TokenMatrix"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "TokenMatrix":
        if isinstance(key, tuple) and key[1:] == (Ellipsis,):
            key = key[0]
        if isinstance(key, (int, np.integer)):
            chosen = np.array([range(len(self))[key]])
        else:
            chosen = np.arange(len(self))[key]
        tokens, _ = select_rows(self.offsets, chosen)
        part = TokenMatrix(
            [self.sentences[index] for index in chosen.tolist()],
            sparse=self.rows.take(tokens),
            dense=self.dense[tokens],
            names=self.names,
        )
        part.steps = self.steps
        return part

    def __repr__(self) -> str:
        return (
            f"<TokenMatrix: {len(self)} sentences, {self.n_tokens} tokens, "
            f"{self.rows.n_columns} sparse and {self.dense.shape[1]} dense features>"
        )


def name_some_columns(names: Any, columns: list[int]) -> list[str]:
    """Return a few of the `names`, without making all if they have ``name_some``."""
    if hasattr(names, "name_some"):
        return list(names.name_some(columns))
    return list(name_columns(names, max(columns, default=-1) + 1)[columns])


def name_columns(names: Iterable[str] | None, n_columns: int) -> np.ndarray:
    """Return the `names` of a `TokenMatrix` as an array, or else x0, x1 and so on."""
    if names is None:
        names = (f"x{column}" for column in range(n_columns))
    # A vocabulary may have grown since the matrix was made.
    return np.fromiter(islice(names, n_columns), object, n_columns)

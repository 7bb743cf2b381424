"""Samples of any form as rows of numbers, on which two domains can be compared."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse as sp
from sklearn.preprocessing import normalize

from skfort._utils import as_pandas, sample_kind, without_domains
from skfort.corpus import (
    Vocabulary,
    as_sentences,
    compose_accents,
    flatten,
    lower_tokens,
    object_array,
    offsets_of,
)
from skfort.taggers import WORD_PATTERN, join_samples

# Up to this many columns, a matrix is worth keeping dense.
NARROW = 200
_OUTLIER_DEVIATIONS = 6.0
_WORD = re.compile(rf"{WORD_PATTERN}|[^\w\s]")


class Measurements(NamedTuple):
    """What was measured on each sample. Either part may have no columns."""

    numbers: Any  # Dense, with NaN where missing, or sparse.
    counts: sp.csr_array | None  # Of words and categories, if there are any.


def _read_samples(X: Any, name: str) -> tuple[str, Any]:
    """Return the kind of X's samples, and X as a list, a table or a matrix."""
    X = as_pandas(X)
    if not hasattr(X, "shape"):
        X = np.asarray(X) if hasattr(X, "__array__") else list(X)
    if (kind := sample_kind(X)) == "rows":
        return kind, _read_rows(X, name)
    return kind, as_sentences(X) if kind == "sentences" else list(X)


def _read_rows(X: Any, name: str) -> Any:
    if sp.issparse(X):
        return sp.csr_array(X, dtype=np.float64)
    if isinstance(X, pd.DataFrame):
        # A column that names the domain would tell the domains apart on its own.
        return without_domains(X)
    if getattr(X, "ndim", 1) >= 2:
        X = np.asarray(X).reshape(len(X), np.prod(X.shape[1:]))
        return X if X.dtype.kind in "biuf" else pd.DataFrame(X).infer_objects()
    rows = list(X)
    if isinstance(rows[0], Mapping):
        return pd.DataFrame(rows)
    if not np.iterable(rows[0]) or len(set(map(len, rows))) > 1:
        raise ValueError(
            f"{name} must hold sentences, documents or rows of equal length, but "
            f"starts with {rows[0]!r:.50}. Give a single feature as a column."
        )
    table = pd.DataFrame(rows)
    return table.to_numpy(float) if all(map(_is_numeric, table.dtypes)) else table


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "biufmM"


def words_of(sample: Any) -> list[str]:
    """Return the tokens of a sentence or a document, as they are written."""
    if isinstance(sample, (list, tuple)):
        return list(sample)
    return [] if pd.isna(sample) else _WORD.findall(compose_accents([str(sample)])[0])


def has_words(samples: list[Any]) -> bool:
    """Tell documents and sentences of words from sentences of feature dicts."""
    return isinstance(next(filter(None, map(words_of, samples)), [""])[0], str)


def _terms(sample: Any) -> list[str]:
    """Return a sample's words without case, or the features of its token dicts."""
    words: list[Any] = words_of(sample)
    if not words or isinstance(words[0], str):
        return lower_tokens(sample if isinstance(sample, list) else words)
    if isinstance(words[0], Mapping):
        return [f"{key}={value}" for token in words for key, value in token.items()]
    return flatten(words)


def _blocks(n_lines: int, line_size: int) -> list[slice]:
    """Cut rows or columns into blocks that fit in the processor's cache."""
    size = 1 + (1 << 15) // (line_size or 1)
    return [slice(start, start + size) for start in range(0, n_lines, size)]


def _joined(first: Any, second: Any) -> Any:
    """Join samples. Plain numbers are laid out by column, as they will be read."""
    if not all(type(part) is np.ndarray and part.ndim == 2 for part in (first, second)):
        return join_samples(first, second)
    shape = len(first) + len(second), first.shape[1]
    joined = np.empty(shape, np.result_type(first, second), order="F")
    for part, room in zip((first, second), np.split(joined, [len(first)]), strict=True):
        for rows in _blocks(*part.shape):
            room[rows] = part[rows]
    return joined


class Describer:
    """Turns samples into rows on a common scale, in the way that suits their form.

    Text becomes a bag of words of unit length. Numbers are standardised, and a
    missing one becomes the mean, with a column that marks it. A table's other
    columns become bags of words, which for categories is one-hot encoding.
    """

    def __init__(self, source: Any) -> None:
        self.kind, source = _read_samples(source, "X")
        self.sparse = sp.issparse(source)
        self.width = source.shape[1] if self.kind == "rows" else 0
        self.columns: Any = None
        self.numeric: Any = None
        if isinstance(source, pd.DataFrame):
            self.columns = object_array(list(source.columns))
            self.numeric = np.array(list(map(_is_numeric, source.dtypes)), bool)
        self.vocabulary = Vocabulary()

    def conform(self, X: Any, name: str) -> Any:
        """Return X in the form of the source, or say how the two differ."""
        kind, X = _read_samples(X, name)
        if kind != self.kind:
            raise ValueError(
                f"The source holds {self.kind}, but {name} holds {kind}. Give both in "
                "the same form. In a pipeline, no step transforms the target, so wrap "
                "the whole pipeline in the adapter."
            )
        if kind != "rows":
            return X
        if self.columns is not None and isinstance(X, pd.DataFrame):
            return self._conform_table(X, name)
        if X.shape[1] != self.width:
            raise ValueError(
                f"The source has {self.width} columns, but {name} has {X.shape[1]}. "
                "Give both the same features, from the same fitted transformer."
            )
        if self.sparse:
            return sp.csr_array(X, dtype=np.float64)
        X = X.toarray() if sp.issparse(X) else X
        if self.columns is None:
            return np.asarray(X, np.float64)
        return self._conform_table(pd.DataFrame(X, columns=self.columns), name)

    def _conform_table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        columns = list(self.columns)
        if set(table.columns) != set(columns):
            raise ValueError(
                f"The columns of {name} differ from the source's: it lacks "
                f"{[c for c in columns if c not in table.columns]} and adds "
                f"{[c for c in table.columns if c not in columns]}."
            )
        table = table[columns].infer_objects()
        for (column, values), numeric in zip(table.items(), self.numeric, strict=True):
            if numeric != _is_numeric(values.dtype) and values.notna().any():
                raise ValueError(
                    f"The column {column!r} holds numbers in only one of the source "
                    f"and {name}. Give it the same type in both."
                )
        return table

    def fit_values(self, *parts: Any) -> Measurements:
        """Learn words and scales from the source and any target, and measure them."""
        samples = self.conform(parts[0], "X")
        if len(parts) > 1:
            samples = _joined(samples, self.conform(parts[1], "target"))
        numbers, counts = values = self._measure(samples, grow=True)
        if self.sparse:
            self.kept = _shared_columns(numbers)
            self.spread = np.zeros(numbers.shape[1])
            np.maximum.at(self.spread, numbers.indices, np.abs(numbers.data))
        else:
            self._fit_scales(numbers)
        self.spread[self.spread == 0] = 1
        if counts is not None:
            self.kept = _shared_columns(counts)
        return values

    def _fit_scales(self, numbers: np.ndarray) -> None:
        self.missing = np.flatnonzero(np.isnan(numbers.sum(axis=0)))
        known = np.ma.masked_invalid(numbers) if len(self.missing) else numbers
        self.centre = np.ma.filled(known.mean(axis=0), 0)
        self.spread = np.zeros(numbers.shape[1])
        # A few columns at a time, since a deviation makes two copies of its numbers.
        for part in _blocks(numbers.shape[1], len(numbers)):
            self.spread[part] = np.ma.filled(known[:, part].std(axis=0), 0)
        # One outlier would inflate the deviation, and so hide the rest of its column.
        furthest = np.maximum(known.max(0) - self.centre, self.centre - known.min(0))
        self.limits = []
        for column in np.flatnonzero(
            np.ma.filled(furthest, 0) > _OUTLIER_DEVIATIONS * self.spread
        ):
            low, high = np.nanquantile(numbers[:, column], [0.02, 0.98])
            if low < high:
                limits = low - 2 * (high - low), high + 2 * (high - low)
                clipped = numbers[:, column].clip(*limits)
                self.centre[column], self.spread[column] = (
                    np.nanmean(clipped),
                    np.nanstd(clipped),
                )
                self.limits.append(
                    (column, *((limits - self.centre[column]) / self.spread[column]))
                )
        # In a constant column, any deviation is only rounding error.
        self.spread[self.spread < 1e-12 * np.abs(self.centre)] = 0

    def transform(self, X: Any) -> Any:
        """Return the scaled rows of new samples."""
        return self.scale(self._measure(self.conform(X, "X"), grow=False))

    def scale(self, values: Measurements) -> Any:
        """Return one matrix, dense or sparse, whose columns are comparable."""
        numbers, counts = values
        if self.sparse:
            rows = numbers[:, self.kept]
            rows.data /= self.spread[self.kept][rows.indices]
            return rows
        rows = numbers - self.centre
        rows /= self.spread
        for column, low, high in self.limits:
            rows[:, column] = rows[:, column].clip(low, high)
        if numbers.size and np.isnan(rows.sum()):
            rows = np.nan_to_num(rows)
        if len(self.missing):
            rows = np.hstack([rows, np.isnan(numbers[:, self.missing])])
        if counts is None or not len(self.kept):
            return rows
        bags = counts[:, self.kept].sign()
        if self.kind != "rows":
            return normalize(bags)
        if bags.shape[1] + rows.shape[1] <= NARROW:
            return np.hstack([rows, bags.toarray()])
        return sp.hstack([sp.csr_array(rows), normalize(bags)], format="csr")

    def names(self) -> np.ndarray:
        """Return the names of the numbers, then of the counts."""
        if self.columns is None:
            numbers = [f"x{column}" for column in range(self.width)]
        else:
            numbers = list(map(str, self.columns[self.numeric]))
        return object_array([*numbers, *self.vocabulary])

    def _measure(self, samples: Any, grow: bool) -> Measurements:
        if self.kind != "rows":
            counts = self._count(list(map(_terms, samples)), grow)
            return Measurements(np.empty((len(samples), 0)), counts)
        counts = None
        if self.columns is not None:
            if not self.numeric.all():
                counts = self._count(_cell_terms(samples.loc[:, ~self.numeric]), grow)
            columns = [_floats(c) for _, c in samples.loc[:, self.numeric].items()]
            samples = np.reshape(columns, (len(columns), len(samples))).T
        if (
            not np.isfinite(samples.data).all()
            if self.sparse
            else np.isinf(samples).any()
        ):
            raise ValueError(
                "The samples hold an infinite value, or NaN in a sparse matrix. "
                "Replace it with a finite one."
            )
        return Measurements(
            samples if self.sparse else np.asfortranarray(samples), counts
        )

    def _count(self, bags: list[list[str]], grow: bool) -> sp.csr_array:
        codes = (self.vocabulary.add if grow else self.vocabulary.match)(flatten(bags))
        # Unknown words, whose code is -1, are counted in a column that is dropped.
        shape = len(bags), len(self.vocabulary) + 1
        counts = sp.csr_array((np.ones(len(codes)), codes + 1, offsets_of(bags)), shape)
        counts.sum_duplicates()
        return counts[:, 1:]


def _shared_columns(matrix: sp.csr_array) -> np.ndarray:
    """Return the columns that several samples have. The others cannot generalise."""
    return np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]) > 1)


def _floats(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return column.to_numpy(np.float64, na_value=np.nan)


def _cell_terms(table: pd.DataFrame) -> list[list[str]]:
    return [
        [
            f"{name}={term}"
            for name, cell in zip(table.columns, row, strict=True)
            for term in _terms(cell)
        ]
        for row in table.itertuples(index=False)
    ]

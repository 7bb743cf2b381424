"""What kind of samples X holds, whichever library's container they are in."""

import sys
from collections.abc import Iterable, Iterator
from numbers import Number
from typing import Any, Literal, Protocol

import numpy as np


class Table(Protocol):
    """A DataFrame of pandas or polars, an Arrow table or a Hugging Face Dataset."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of columns."""


# Sentences, documents, dense or sparse rows, or a table.
Samples = Iterable[Any] | Table


def sample_kind(X: Any) -> Literal["sentences", "documents", "rows"]:
    """Tell from the first sample of X whether it holds token lists, strings or rows.

    Token features count as sentences, and so does a table with a column of lists.

    Examples
    --------
    >>> sample_kind([["a", "cat"]]), sample_kind(["a cat"]), sample_kind([[0.5, 2]])
    ('sentences', 'documents', 'rows')
    """
    X = as_pandas(X)
    if hasattr(X, "columns"):
        has_tokens = any(map(_is_list, X.head(1).to_numpy().flat))
        return "sentences" if has_tokens else "rows"
    if hasattr(X, "sentences"):
        return "sentences"
    if getattr(X, "ndim", 1) > 1:
        return "rows"
    first: Any = next((x for x in X if not _is_list(x) or len(x)), [])
    if isinstance(first, str):
        return "documents"
    has_tokens = _is_list(first) and not any(isinstance(x, Number) for x in first)
    return "sentences" if has_tokens else "rows"


def _is_list(sample: Any) -> bool:
    return isinstance(sample, (list, tuple, np.ndarray)) or is_spacy_text(sample)


def is_spacy_text(sample: Any) -> bool:
    """Tell whether `sample` is a ``Doc`` or a ``Span`` of spaCy's."""
    return any(_is_from("spacy.tokens", kind, sample) for kind in ("Doc", "Span"))


def without_domains(table: Any) -> Any:
    """Return a DataFrame without its column ``domain``."""
    return table[[name for name in table.columns if str(name).lower() != "domain"]]


def count_samples(X: Any) -> int:
    """Return the number of sentences, documents or rows, which may be sparse."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def materialize(data: Any) -> Any:
    """Return an iterator as a list, which can be read twice, and all else as it is."""
    return list(data) if isinstance(data, Iterator) else data


def as_pandas(data: Any) -> Any:
    """Return a table as a DataFrame, a column as a Series, and anything else as it is.

    It converts the tables and columns of polars and Arrow, and Hugging Face's
    ``Dataset``, whose columns behave as lists already.

    Examples
    --------
    >>> as_pandas([["no", "table"]])
    [['no', 'table']]
    """
    if isinstance(data, list):
        return data
    if _is_from("datasets", "Dataset", data):
        data = data.with_format("arrow")[:]
    elif _is_from("polars", "LazyFrame", data):
        data = data.collect()
    elif _is_from("pyarrow", "RecordBatch", data):
        data = sys.modules["pyarrow"].table(data)
    elif _is_from("pyarrow", "Array", data):
        data = sys.modules["pyarrow"].chunked_array([data])
    if _is_from("polars", "DataFrame", data) or _is_from("pyarrow", "Table", data):
        import narwhals as nw
        import pandas as pd  # Slow to import, and most of this package does without.

        columns = nw.from_native(data, eager_only=True).iter_columns()
        return pd.DataFrame({column.name: _series(column) for column in columns})
    if _is_from("polars", "Series", data) or _is_from("pyarrow", "ChunkedArray", data):
        import narwhals as nw

        return _series(nw.from_native(data, series_only=True))
    return data


def _is_from(library: str, kind: str, data: Any) -> bool:
    """Tell whether `data` is of a library's class, without importing the library."""
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def _series(column: Any) -> Any:
    import pandas as pd

    # Their own to_pandas would turn the tags [1, None] into [1.0, nan].
    values = column.to_numpy() if column.dtype.is_numeric() else column.to_list()
    return pd.Series(values, name=column.name or None)

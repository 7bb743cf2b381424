"""Other libraries' tables and columns, which the rest of skfort meets as pandas'."""

import sys
from typing import Any, Protocol


class Table(Protocol):
    """A DataFrame of pandas or polars, an Arrow table or a Hugging Face Dataset."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of columns."""


def as_pandas(data: Any) -> Any:
    """Return a table as a DataFrame, a column as a Series, and anything else as it is.

    It knows the tables and columns of polars and Arrow, and Hugging Face's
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

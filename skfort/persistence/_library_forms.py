"""The forms of values from pandas, scipy.stats and CRFsuite, which import slowly."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from skfort.persistence._crfsuite import ModelFile, model_bytes, model_file
from skfort.persistence._forms import PLAIN_FORMS, Form


def _split_column(column: Any) -> list[Any]:
    """Return the dtype and the values of a Series or an Index."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return [None, column.to_numpy()]
    if isinstance(dtype, pd.CategoricalDtype):
        return ["category", [column.array.codes, dtype.categories, dtype.ordered]]
    return [str(dtype), column.to_numpy(object, na_value=None).tolist()]


def _join_column(dtype: str | None, values: Any) -> dict[str, Any]:
    """Return the arguments that make a Series or an Index of those values."""
    if dtype == "category":
        return {"data": pd.Categorical.from_codes(*values)}
    return {"data": values, "dtype": dtype or values.dtype}


def _split_table(table: pd.DataFrame) -> list[Any]:
    dtypes = list(set(table.dtypes))
    is_matrix = len(dtypes) == 1 and isinstance(dtypes[0], np.dtype)
    cells = (
        table.to_numpy() if is_matrix else [_split_column(c) for _, c in table.items()]
    )
    return [cells, table.index, table.columns, table.attrs]


def _join_table(parts: list[Any]) -> pd.DataFrame:
    cells, index, columns, attrs = parts
    if isinstance(cells, np.ndarray):
        table = pd.DataFrame(cells, dtype=cells.dtype)
    else:
        series = [pd.Series(**_join_column(*column)) for column in cells]
        table = pd.DataFrame(dict(enumerate(series)), range(len(index)))
    table.index, table.columns, table.attrs = index, columns, attrs
    return table


def _split_series(series: pd.Series) -> list[Any]:
    return [_split_column(series), series.index, series.name, series.attrs]


def _join_series(parts: list[Any]) -> pd.Series:
    column, index, name, attrs = parts
    series = pd.Series(**_join_column(*column), index=index, name=name)
    series.attrs = attrs
    return series


def _join_distribution(parts: list[Any]) -> Any:
    name, args, keywords = parts
    family = getattr(stats, name)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"{name!r} is not a distribution")
    return family(*args, **keywords)


def _split_distribution(frozen: Any) -> list[Any]:
    family = frozen.dist
    if type(family) is not type(vars(stats).get(family.name)):
        raise TypeError("Use one of the distributions in scipy.stats, or a list.")
    return [family.name, frozen.args, frozen.kwds]


# The keys, and the order of each form's parts, belong to the file format.
FORMS = PLAIN_FORMS | {
    "table": Form((pd.DataFrame,), _split_table, _join_table),
    "series": Form((pd.Series,), _split_series, _join_series),
    "missing": Form((type(pd.NA),), lambda _: [], lambda _: pd.NA),
    "index": Form(
        (pd.Index, pd.RangeIndex, pd.CategoricalIndex),
        lambda index: [_split_column(index), index.name],
        lambda p: pd.Index(**_join_column(*p[0]), name=p[1], tupleize_cols=False),
    ),
    "levels": Form(
        (pd.MultiIndex,),
        lambda index: [index.get_level_values(n) for n in range(index.nlevels)],
        pd.MultiIndex.from_arrays,
    ),
    # A distribution's own state holds source code, which unpickling runs.
    "distribution": Form(
        (type(stats.uniform()), type(stats.randint(0, 1))),
        _split_distribution,
        _join_distribution,
    ),
    "crfsuite": Form(
        (ModelFile,), lambda f: [model_bytes(f)], lambda p: model_file(*p)
    ),
}
KINDS = {cls: kind for kind, form in FORMS.items() for cls in form.types}

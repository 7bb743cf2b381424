"""Splitting common values into lists of simpler ones, and joining them again.

These are the values that skops would change, refuse, or trust without a check.
"""

import re
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from skfort.corpus import Sentence, flatten, object_array
from skfort.persistence._crfsuite import ModelFile, model_bytes, model_file


class Form(NamedTuple):
    """How the values of some exact types are taken apart and put together."""

    types: tuple[type, ...]
    split: Callable[[Any], list[Any]]
    join: Callable[[list[Any]], Any]


def _flat_items(mapping: Any) -> list[Any]:
    return flatten(mapping.items())


def _pairs(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _bounds(interval: Any) -> list[Any]:
    return [interval.start, interval.stop, interval.step]


def _split_sentence(sentence: Sentence) -> list[Any]:
    stored = ("domain", "extras", "language", "meta", "task")
    return [list(sentence), {name: getattr(sentence, name) for name in stored}]


_SPARSE = {
    cls.__name__: cls
    for cls in (
        sparse.csr_array,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.csc_matrix,
    )
}


def _split_sparse(matrix: Any) -> list[Any]:
    arrays = (matrix.data, matrix.indices, matrix.indptr)
    return [type(matrix).__name__, arrays, matrix.shape]


def _join_sparse(parts: list[Any]) -> Any:
    layout, arrays, shape = parts
    matrix = _SPARSE[layout](arrays, shape=shape)
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this if there is no entry.
        raise ValueError("a sparse matrix has rows that end before they start")
    return matrix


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


_DTYPES = tuple({type(np.dtype(code)) for code in np.typecodes["All"]})
_SCALARS = tuple({np.dtype(code).type for code in "?bhilqBHILQefdU"})

# The keys, and the order of each form's parts, belong to the file format.
FORMS = {
    "list": Form((list,), list, list),
    "tuple": Form((tuple,), list, tuple),
    "set": Form((set,), list, set),
    "frozenset": Form((frozenset,), list, frozenset),
    "pairs": Form((dict,), _flat_items, _pairs),
    "ordered": Form((OrderedDict,), _flat_items, lambda p: OrderedDict(_pairs(p))),
    "counter": Form((Counter,), _flat_items, lambda p: Counter(_pairs(p))),
    "defaultdict": Form(
        (defaultdict,),
        lambda mapping: [mapping.default_factory, dict(mapping)],
        lambda parts: defaultdict(*parts),
    ),
    "range": Form((range,), _bounds, lambda parts: range(*parts)),
    "slice": Form((slice,), _bounds, lambda parts: slice(*parts)),
    "path": Form((type(Path()),), lambda path: [path.as_posix()], lambda p: Path(*p)),
    "pattern": Form(
        (re.Pattern,), lambda r: [r.pattern, r.flags], lambda p: re.compile(*p)
    ),
    "sentence": Form((Sentence,), _split_sentence, lambda p: Sentence(p[0], **p[1])),
    "scalar": Form(
        _SCALARS,
        lambda scalar: [scalar.dtype.str, scalar.item()],
        lambda parts: np.dtype(parts[0]).type(parts[1]),
    ),
    "dtype": Form(_DTYPES, lambda dtype: [np.empty(0, dtype)], lambda p: p[0].dtype),
    "objects": Form(
        (np.ndarray,),
        lambda array: [array.shape, *array.flat],
        lambda parts: object_array(parts[1:]).reshape(parts[0]),
    ),
    "masked": Form(
        (np.ma.MaskedArray,),
        lambda array: [array.data, np.ma.getmaskarray(array), array.fill_value],
        lambda parts: np.ma.MaskedArray(parts[0], parts[1], fill_value=parts[2]),
    ),
    "sparse": Form(tuple(_SPARSE.values()), _split_sparse, _join_sparse),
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

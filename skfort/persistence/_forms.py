"""Splitting common values into lists of simpler ones, and joining them again.

These are the values that skops would change, refuse, or trust without a check.
"""

import re
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skfort.corpus import Sentence, flatten, object_array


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


_DTYPES = tuple({type(np.dtype(code)) for code in np.typecodes["All"]})
_SCALARS = tuple({np.dtype(code).type for code in "?bhilqBHILQefdU"})

# The keys, and the order of each form's parts, belong to the file format.
PLAIN_FORMS = {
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
}

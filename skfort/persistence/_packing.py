"""Large arrays in forms that compress well, and that give every value back exactly.

Weights that were rounded become one byte each. In other arrays the bytes are regrouped,
so that the high bytes of all values, which are much alike, stand together.
"""

import zlib
from typing import Any

import numpy as np

from skfort._utils._simd import aligned_zeros

_FEWEST_BYTES, _SAMPLED_VALUES = 1 << 12, 1 << 14
_OFF_GRID = -128  # The code of a value that is stored by itself.
_WORTHWHILE = 0.8  # The share of its size that an array must shrink to.


def compresses(content: Any) -> bool:
    """Tell from a sample whether some bytes shrink enough to repay the time."""
    content = memoryview(content)
    places = range(0, len(content), max(_SAMPLED_VALUES, len(content) // 16))
    sample = b"".join(content[at : at + _SAMPLED_VALUES] for at in places)
    return len(zlib.compress(sample, 1)) < _WORTHWHILE * len(sample)


def pack_array(array: np.ndarray) -> tuple[str, list[Any]] | None:
    """Return the kind and the parts of an array's packed form, if it has one."""
    is_plain = array.dtype.kind in "iuf" and array.dtype.isnative and array.itemsize > 1
    if not (is_plain and array.flags.c_contiguous and array.nbytes >= _FEWEST_BYTES):
        return None
    if array.dtype.kind == "f" and (step := _grid_step(array)):
        return "grid", [step, *_codes(array, step)]
    is_rising = (
        array.dtype.kind != "f" and array.ndim == 1 and (array[1:] >= array[:-1]).all()
    )
    values = np.diff(array, prepend=array.dtype.type(0)) if is_rising else array
    # A narrow table, such as one of keys, has another kind of value in each column.
    width = array.shape[-1] if array.ndim == 2 and array.shape[-1] <= 4 else 1
    little = values.astype(array.dtype.newbyteorder("<"), copy=False)
    rows = little.view(np.uint8).reshape(-1, width * array.itemsize)
    if not compresses(rows[:_SAMPLED_VALUES].T.tobytes()):
        return None
    return "planes", [little.dtype.str, array.shape, bool(is_rising), rows.T.copy()]


def _codes(array: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each value as a number of steps, and the values that are not such."""
    with np.errstate(invalid="ignore", over="ignore"):
        codes = (array * (1 / step)).clip(-127, 127).astype(np.int8)
        is_off = codes * array.dtype.type(step) != array
    codes[is_off] = _OFF_GRID
    return codes, array[is_off]


def _grid_step(array: np.ndarray) -> float | None:
    """Return the power of two of which most values are small multiples, if any."""
    sample = array.ravel()[:: array.size // _SAMPLED_VALUES | 1]
    finite = np.abs(sample[np.isfinite(sample) & (sample != 0)])
    top = int(np.frexp(np.median(finite))[1]) if len(finite) else 0
    steps = [2.0**power for power in range(top, top - 8, -1) if abs(power) < 14]
    n_off, step = min(
        ((len(_codes(sample, s)[1]), -s) for s in steps), default=(len(sample), 0)
    )
    return -step if 2 * n_off < len(sample) else None


def unpack_grid(step: float, codes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the array of the packed form "grid"."""
    array = aligned_zeros(1, codes.size, others.dtype).reshape(codes.shape)
    np.multiply(codes, others.dtype.type(step), out=array)
    array[codes == _OFF_GRID] = others
    return array


def unpack_planes(
    dtype: str, shape: tuple[int, ...], is_rising: bool, planes: np.ndarray
) -> np.ndarray:
    """Return the array of the packed form "planes"."""
    array = np.ascontiguousarray(planes.T).view(dtype).reshape(shape)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return array.cumsum(dtype=array.dtype) if is_rising else array

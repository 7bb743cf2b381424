"""Storing and checking CRFsuite's binary models, whose offsets its C code trusts."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from sklearn_crfsuite import CRF

ModelFile: Any = type(CRF().modelfile)

_HEADER = struct.Struct("<4sI4s9I")
_FEATURE = np.dtype([("", "<u4"), ("from", "<u4"), ("to", "<u4"), ("weight", "<f8")])
_N_TABLES = 256
_MAX_LABELS = 10_000  # CRFsuite sizes a square table by them, in 32-bit arithmetic.


def model_bytes(file: Any) -> np.ndarray | None:
    """Return the content of a ``sklearn_crfsuite.CRF``'s file, if it has one."""
    is_fitted = file.name is not None and Path(file.name).exists()
    return np.fromfile(file.name, np.uint8) if is_fitted else None


def model_file(data: np.ndarray | None) -> Any:
    """Return a temporary model file, which is deleted along with its CRF."""
    file = CRF().modelfile
    if data is not None:
        check_model(data)
        file.ensure_name()
        data.tofile(file.name)
    return file


def check_model(data: np.ndarray) -> None:
    """Raise ValueError unless every offset and number in a model is within bounds."""
    try:
        _check_model(data)
    except (IndexError, ValueError, struct.error):
        raise ValueError("its CRFsuite model points outside itself") from None


def _check_model(data: np.ndarray) -> None:
    _expect(data.dtype == np.uint8 and data.ndim == 1 and len(data) < 2**31)
    header = _HEADER.unpack_from(data.data)
    magic, *_, n_labels, n_attributes = header[:7]
    features, labels, attributes, *references = header[7:]
    _expect(magic == b"lCRF" and 0 < n_labels <= _MAX_LABELS)
    n_features = int(_numbers_at(data, features + 8))
    table = np.frombuffer(data, _FEATURE, n_features, features + 12)
    _expect((table["to"] < n_labels).all() and (abs(table["weight"]) < 1e30).all())
    _check_strings(data[labels:], n_labels)
    _check_strings(data[attributes:], n_attributes)
    # Each label and each attribute has a list of the features that start from it.
    for start, n_lists in zip(references, (n_labels, n_attributes), strict=True):
        lists = _consecutive(data, start + 12, n_lists)
        sizes = _numbers_at(data, lists)
        _expect(sizes.sum() <= n_features)
        firsts = np.repeat(lists + 4 - 4 * (sizes.cumsum() - sizes), sizes)
        listed = _numbers_at(data, firsts + 4 * np.arange(len(firsts)))
        _expect((table["from"][listed] == np.repeat(np.arange(n_lists), sizes)).all())


def _check_strings(data: np.ndarray, n_strings: int) -> None:
    """Check a database of strings: hash tables, records, and a list of the records."""
    _, size, _, order, n_listed, listed = _consecutive(data, 0, 6)
    _expect(data[:4].tobytes() == b"CQDB" and order == 0x62445371 and size <= len(data))
    tables = _consecutive(data, 24, 2 * _N_TABLES).reshape(-1, 2)
    _expect(n_listed == n_strings == (tables[:, 1] // 2).sum())
    _expect(listed > 0 or not n_strings)
    records = [_consecutive(data, listed, n_strings)]
    for start, n_slots in tables[tables[:, 1] > 0]:
        slots = _consecutive(data, start, 2 * n_slots)[1::2]
        _expect(start > 0 and not slots.all())  # A search ends at a free slot.
        records.append(slots[slots > 0])
    starts = np.concatenate(records)
    _expect(starts.all() and (_numbers_at(data, starts) < n_strings).all())
    lengths = _numbers_at(data, starts + 4)
    _expect(lengths.all() and not data[starts + 7 + lengths].any())


def _numbers_at(data: np.ndarray, offsets: Any) -> np.ndarray:
    """Return the 32-bit numbers at some byte offsets, or raise IndexError."""
    at_each_byte = np.ndarray(len(data) - 3, "<u4", data, strides=(1,))
    return at_each_byte[offsets].astype(np.int64)


def _consecutive(data: np.ndarray, start: int, count: int) -> np.ndarray:
    return np.frombuffer(data, "<u4", count, start).astype(np.int64)


def _expect(condition: Any) -> None:
    if not condition:
        raise IndexError

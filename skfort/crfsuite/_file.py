"""Writing weights in CRFsuite's binary format, so that its own tagger can open them.

A file has a header, a table of features, two databases of strings (the labels and the
attributes), and for each label and each attribute a list of its features.
"""

import struct
from collections.abc import Sequence

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus import offsets_of

_HEADER = struct.Struct("<4sI4s9I")
_FEATURE = np.dtype(
    [("kind", "<u4"), ("from", "<u4"), ("to", "<u4"), ("weight", "<f8")]
)
_N_TABLES, _BYTE_ORDER, _VERSION = 256, 0x62445371, 100
_DATABASE_HEADER = 24 + 8 * _N_TABLES
_WORD = 0xFFFFFFFF


def model_bytes(
    labels: Sequence[str],
    attributes: Sequence[str],
    weights: np.ndarray,
    transitions: np.ndarray,
) -> bytes:
    """Return the file of the weights of attributes (rows) with labels (columns)."""
    used = np.flatnonzero(weights.any(axis=1))
    states, moves = _features(weights[used], 0), _features(transitions, 1)
    table = np.concatenate([states, moves])
    chunks = [
        _chunk(b"FEAT", len(table), table.tobytes()),
        _database(labels),
        _database([attributes[row] for row in used.tolist()]),
    ]
    # The labels have two more lists, which are not used.
    for name, own, first, n_lists, n_spare in (
        (b"LFRF", moves, len(states), len(labels), 2),
        (b"AFRF", states, 0, len(used), 0),
    ):
        chunks[-1] += bytes(-(_HEADER.size + sum(map(len, chunks))) % 4)
        start = _HEADER.size + sum(map(len, chunks)) + 12 + 4 * (n_lists + n_spare)
        sizes = np.bincount(own["from"], minlength=n_lists)
        firsts = sizes.cumsum() - sizes
        lists = np.insert(first + np.arange(len(own)), firsts, sizes)
        places = start + 4 * (firsts + np.arange(n_lists))
        numbers = np.concatenate([places, np.zeros(n_spare, int), lists])
        chunks.append(_chunk(name, n_lists + n_spare, numbers.astype("<u4").tobytes()))
    *starts, size = (_HEADER.size + offsets_of(chunks)).tolist()
    counts = _VERSION, 0, len(labels), len(used)
    return _HEADER.pack(b"lCRF", size, b"FOMC", *counts, *starts) + b"".join(chunks)


def _features(weights: np.ndarray, kind: int) -> np.ndarray:
    rows, columns = np.nonzero(weights)
    table = np.empty(len(rows), _FEATURE)
    table["kind"], table["from"], table["to"] = kind, rows, columns
    table["weight"] = weights[rows, columns]
    return table


def _chunk(name: bytes, count: int, content: bytes) -> bytes:
    return struct.pack("<4s2I", name, 12 + len(content), count) + content


def _database(strings: Sequence[str]) -> bytes:
    """Return numbered strings, with 256 hash tables and a list to find them by."""
    keys = [string.encode("utf-8", "surrogateescape") + b"\0" for string in strings]
    records = [struct.pack("<2I", n, len(key)) + key for n, key in enumerate(keys)]
    *places, end = (_DATABASE_HEADER + offsets_of(records)).tolist()
    hashes = np.empty(len(keys), np.int64)
    _hash_keys(np.frombuffer(b"".join(keys), np.uint8), offsets_of(keys), hashes)
    sizes = 2 * np.bincount(hashes % _N_TABLES, minlength=_N_TABLES)
    firsts, slots = sizes.cumsum() - sizes, np.zeros((sizes.sum(), 2), "<u4")
    _fill_tables(hashes, np.array(places, np.int64), firsts, sizes, slots)
    tables = np.column_stack([(end + 8 * firsts) * (sizes > 0), sizes]).astype("<u4")
    listed, listing = end + slots.nbytes, np.array(places, "<u4")
    size = listed + listing.nbytes
    header = struct.pack(
        "<4s5I", b"CQDB", size, 0, _BYTE_ORDER, len(keys), listed * bool(keys)
    )
    return b"".join(
        [header, tables.tobytes(), *records, slots.tobytes(), listing.tobytes()]
    )


@kernel
def _fill_tables(
    hashes: np.ndarray,
    places: np.ndarray,
    firsts: np.ndarray,
    sizes: np.ndarray,
    slots: np.ndarray,
) -> None:
    for key in range(len(hashes)):
        table, at = hashes[key] % _N_TABLES, hashes[key] >> 8
        while slots[firsts[table] + at % sizes[table], 1]:
            at += 1
        slot = firsts[table] + at % sizes[table]
        slots[slot, 0], slots[slot, 1] = hashes[key], places[key]


@kernel
def _rotated(word: int, bits: int) -> int:
    word &= _WORD
    return word << bits | word >> 32 - bits


@kernel
def _word_at(text: np.ndarray, start: int, stop: int) -> np.int64:
    word = np.int64(0)
    for at in range(start, min(start + 4, stop)):
        word |= np.int64(text[at]) << 8 * (at - start)
    return word


@kernel
def _hash_keys(text: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    """Write Jenkins's lookup3 hash of each key. Only the low 32 bits of a sum count."""
    for key in range(len(hashes)):
        start, stop = offsets[key], offsets[key + 1]
        a = b = c = 0xDEADBEEF + stop - start
        for at in range(start, stop, 12):
            a += _word_at(text, at, stop)
            b += _word_at(text, at + 4, stop)
            c += _word_at(text, at + 8, stop)
            if stop - at > 12:
                for bits in (4, 6, 8, 16, 19, 4):
                    a, b, c = b, c + b, (a - c) ^ _rotated(c, bits)
        for bits in (14, 11, 25, 16, 4, 14, 24):
            a, b, c = b, (c ^ b) - _rotated(b, bits), a
        hashes[key] = b & _WORD

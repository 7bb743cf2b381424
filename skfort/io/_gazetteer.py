"""Reading a gazetteer: names, each with or without its type."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from skfort._utils import as_pandas, collector_paused
from skfort.io._columns._headers import LONGEST_HEADER, seem_swapped
from skfort.io._columns._syntax import unquote
from skfort.io._files import (
    FilePath,
    FormatError,
    error_at,
    open_text,
    refuse_zero_bytes,
    suffix_of,
)
from skfort.io._sheet import Header, Sheet, find_header, simplify
from skfort.io._spans._json import decode_items

Entries = list[tuple[str, str | None]]

_ROLES = {
    "phrase": (
        *("phrase", "phrases", "name", "names", "term", "terms", "pattern", "text"),
        *("word", "words", "entityname", "entity"),
    ),
    "type": ("type", "label", "tag", "entitytype", "category", "class", "kind"),
}
_N_SAMPLED = 100
_COMMENT = re.compile(r"^#(?: .*)?$", re.MULTILINE)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_LITERAL_KEYS = ("orth", "text", "lower")
_NAME_COLUMNS = "add a header with the names 'phrase' and 'type'."


@collector_paused()
def read_gazetteer(path: FilePath, *, encoding: str = "utf-8") -> Entries:
    """Read a list of names, for `skfort.signals.GazetteerLabeler`.

    The file is one of these:

    - Text with a phrase on each line. A line that starts with ``#`` and a space is a
      comment.
    - A table of phrases and their types, separated by tabs, commas or semicolons. If a
      header names the columns ``phrase`` and ``type``, any others are ignored.
    - spaCy's patterns, as JSON Lines. Each token must be literal: ``ORTH``, ``TEXT``
      or ``LOWER`` with a string.
    - JSON that holds a list or a dict, as `~skfort.signals.GazetteerLabeler` takes it.

    Parameters
    ----------
    path : str or path
        The file, which is gzipped if its name ends in ``.gz``.
    encoding : str, default="utf-8"
        The encoding of the file.

    Returns
    -------
    list of (str, str or None)
        Each phrase with its type, or with None if the file gives no types.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "names.csv"
    >>> _ = path.write_text("name,type\\nAnn Taylor,BRAND\\nOslo,PLACE\\n")
    >>> read_gazetteer(path)
    [('Ann Taylor', 'BRAND'), ('Oslo', 'PLACE')]
    """
    with open_text(path, encoding) as file:
        text = file.read()
    refuse_zero_bytes(text, path)
    if suffix_of(path) in (".json", ".jsonl") or _JSON.match(text):
        entries = [
            entry
            for place, item in decode_items(str(path), text.encode())
            for entry in _json_entries(item, place)
        ]
    else:
        entries = _read_lines(_COMMENT.sub("", text) if "#" in text else text, path)
    if not entries:
        raise FormatError(f"{path} holds no phrase. Give one on each line.")
    return entries


def _json_entries(item: Any, place: str) -> Entries:
    if isinstance(item, dict) and "pattern" not in item:
        named = {simplify(key): value for key, value in item.items()}
        phrase, kind = ([named[n] for n in r if n in named] for r in _ROLES.values())
        if not (phrase and kind):
            return list_entries(item, place)
        item = phrase[0], kind[0]
    return [_entry(item, place)]


@collector_paused()
def list_entries(phrases: Any, place: str) -> Entries:
    """Return the entries of a dict, a list or a table. `place` names it in errors."""
    phrases = as_pandas(phrases)
    if hasattr(phrases, "columns"):
        if len(phrases.columns) > 2:
            raise FormatError(
                f"{place} has the columns {list(phrases.columns)}. Select two: the "
                "phrases, and then their types."
            )
        if simplify(str(phrases.columns[0])) in _ROLES["type"]:
            phrases = phrases.iloc[:, ::-1]
        phrases = [(*row, None)[:2] for row in phrases.itertuples(False, None)]
    elif isinstance(phrases, Mapping):
        phrases = _pairs(phrases)
    return [
        item
        if type(item) is tuple
        and len(item) == 2
        and type(item[0]) is type(item[1]) is str
        else _entry(item, place)
        for item in phrases
    ]


def _pairs(mapping: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """Yield the pairs of a dict from phrase to type, or from type to phrases."""
    for key, value in mapping.items():
        if isinstance(value, str) or not isinstance(value, Iterable):
            yield key, value
        else:
            yield from ((phrase, key) for phrase in value)


def _entry(item: Any, place: str) -> tuple[str, str | None]:
    match item:
        case str():
            return item, None
        case tuple([str(phrase), str() | None as kind]):
            return phrase, kind
        case {"label": str(kind), "pattern": str(phrase)}:
            return phrase, kind
        case {"label": str(kind), "pattern": list(tokens)}:
            return " ".join(_literal(token, place) for token in tokens), kind
    raise FormatError(
        f"{place} has {item!r:.80}. An entry is a string, a (phrase, type) tuple of "
        "strings, or a spaCy pattern with the keys 'label' and 'pattern'."
    )


def _literal(token: Any, place: str) -> str:
    """Return the text that one token of a spaCy pattern stands for."""
    if isinstance(token, dict) and len(token) == 1:
        ((key, text),) = token.items()
        if str(key).lower() in _LITERAL_KEYS and isinstance(text, str):
            return text
    raise FormatError(
        f"{place} has a pattern with the token {token!r:.80}, which is not literal. A "
        "gazetteer takes only ORTH, TEXT or LOWER with a string. Write this pattern as "
        "a regular expression instead."
    )


def _read_lines(text: str, path: FilePath) -> Entries:
    lines, data = text.split("\n"), text.encode()
    filled = (pair for pair in enumerate(lines, 1) if pair[1].strip(" \t,;|"))
    if not (top := dict(islice(filled, _N_SAMPLED))):
        return []
    header = _named_header(data, top) or _unnamed_header(top, path)
    if header is None:
        first, line = next(iter(top.items()))
        skipped = first if simplify(line) in _ROLES["phrase"] else 0
        phrases = (unquote(line.strip().rstrip("\t,;")) for line in lines[skipped:])
        return [(phrase, None) for phrase in map(str.strip, phrases) if phrase]
    sheet = Sheet(data, str(path), header, list(_ROLES))
    names, types = (sheet.mapped(role, _cell, object) for role in _ROLES)
    sheet.refuse(names == "", "expected a phrase, but its cell is empty.")
    if "type" not in sheet:
        return [(name, None) for name in names]
    sheet.refuse(
        types == "",
        lambda row: f"{names[row]!r:.50} has no type. Give it one or, if this line is ",
        f"a title, {_NAME_COLUMNS}",
    )
    if not header.line:
        _refuse_unclear_columns(sheet, names, types)
    return list(zip(names, types, strict=True))


def _cell(text: str) -> str:
    return unquote(text.strip()).strip()


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line[:LONGEST_HEADER]], delimiter=separator))
    return list(map(_cell, row))


def _named_header(data: bytes, top: dict[int, str]) -> Header | None:
    """Return the header of several columns, unless it is rather a row of data."""
    header = find_header(data, _ROLES)
    named, columns = np.flatnonzero(header.names).tolist(), header.columns
    if len(named) < 2 or not columns:
        return None
    if len(columns) == 2:
        return header
    # One familiar name may be chance, as in the rows "Word,SOFTWARE" and "EMI,LABEL".
    rows = {number: _cells(line, header.separator) for number, line in top.items()}
    own = rows.pop(header.line, [])
    if (
        any(sum(map(bool, r)) >= len(named) for n, r in rows.items() if n < header.line)
        or not {*filter(None, own)}.isdisjoint(c for r in rows.values() for c in r)
        or 2 * sum(len(row) > 1 for row in rows.values()) < len(rows)
    ):
        return None
    if "type" in columns and len(named) == 2:
        return header._replace(
            columns=columns | {"phrase": sum(named) - columns["type"]}
        )
    return header if "phrase" in columns else None


def _unnamed_header(top: dict[int, str], path: FilePath) -> Header | None:
    """Return the layout of a table with no header, or None for a plain list."""
    for separator in "\t;,|":
        rows = [_cells(line, separator) for line in top.values()]
        full = [row for row in rows if sum(map(bool, row)) > 1]
        if 2 * len(full) > len(rows):
            break
    else:
        return None
    first = next(n for n, row in zip(top, rows, strict=True) if row is full[0])
    is_text = suffix_of(path) not in (".csv", ".tsv")
    if (
        is_text
        and separator == ","
        and all(", " in top[n] for n in top if "," in top[n])
    ):
        if len(full) < len(rows) or len({row[-1] for row in full}) == len(full) > 2:
            return None  # Such as "Smith, Ann".
        raise error_at(
            path,
            first,
            f"{top[first]!r:.50} may be one phrase, or a phrase and its type. Put a "
            f"whole phrase in quotes, or {_NAME_COLUMNS}",
        )
    used = sorted({at for row in full for at, cell in enumerate(row) if cell})
    if (width := sum(map(bool, full[0]))) > 2:
        problem = f"there are {width} columns. Keep two, or {_NAME_COLUMNS}"
        raise error_at(path, first, problem)
    names = [""] * max(len(row) for row in rows if not any(row[used[1] + 1 :]))
    columns = dict(zip(_ROLES, used, strict=False))
    return Header(0, separator, separator in ",;", names, columns)


def _refuse_unclear_columns(sheet: Sheet, names: np.ndarray, types: np.ndarray) -> None:
    """Refuse types in the first column, and a first row that may be a header."""
    counts = Counter(types[1:].tolist())
    if seem_swapped(names, types) or len(counts) > len({*names}):
        raise FormatError(
            f"{sheet.name} seems to have no types in its second column, but names such "
            f"as {types[-1]!r:.50}. Swap the columns, or {_NAME_COLUMNS}"
        )
    if counts and types[0] not in counts:
        styles = {(kind.isupper(), kind.islower()) for kind in counts}
        own = types[0].isupper(), types[0].islower()
        is_alike = own == (names[0].isupper(), names[0].islower())
        if own not in styles or (is_alike and min(counts.values()) > 1):
            raise error_at(
                sheet.name,
                sheet.lines[0],
                f"{names[0]!r:.50} and {types[0]!r:.50} may be a header or an entry. "
                f"To be clear, {_NAME_COLUMNS}",
            )

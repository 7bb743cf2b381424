"""Reading a gazetteer: names, each with or without its type."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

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
    "type": (
        *("type", "label", "tag", "entitytype", "entitylabel", "ner", "nertag"),
        *("category", "class", "kind"),
    ),
}
_N_SAMPLED = 100
_TABLE_SUFFIXES = (".csv", ".tsv")
# What heads the only column of a sheet. pandas calls an unnamed column 0.
_HEADING = re.compile(
    r"(?i)0|.+[_ ]names?|(?:brand|product|drug|disease|place|location|label|keyword"
    r"|organi[sz]ation|person|title|value)s?|(?:compan|cit|countr|entit)(?:y|ies)"
)
_UNNAMED_INDEX = re.compile(r"([\t,;])[^\t,;]+(?:\n\d+\1.*)+")
# A comment, and the ways in which a sheet writes its separator and an empty row.
_SKIPPED = re.compile(r'^(?:#(?: .*)?|sep=.?|"")$', re.MULTILINE)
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
      or ``LOWER`` with a string. All three are read alike, as the labeler's ``case``
      decides whether capitals matter.
    - JSON that holds a dict or a list of phrases, as `~skfort.signals.GazetteerLabeler`
      takes them, or records with the keys ``phrase`` and perhaps ``type``.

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
        entries = _read_json(text, path)
    else:
        entries = _read_lines(_SKIPPED.sub("", text), path)
    if not entries:
        raise FormatError(f"{path} holds no phrase. Give one on each line.")
    return entries


def _read_json(text: str, path: FilePath) -> Entries:
    items = list(decode_items(str(path), text.encode()))
    if len(items) == 1 and text.lstrip().startswith("{"):
        place, item = items[0]
        is_dict = isinstance(item, dict) and not {"label", "pattern"} <= {*item}
        if is_dict and not {*item} <= {*_ROLES["phrase"], *_ROLES["type"]}:
            return list_entries(item, place)
    return [_record_entry(item, place) for place, item in items]


def _record_entry(item: Any, place: str) -> tuple[str, str | None]:
    if isinstance(item, dict) and "pattern" not in item:
        keys = _find_roles(item)
        if "phrase" not in keys:
            raise FormatError(
                f"{place} has {item!r:.80}. Name its keys 'phrase' and 'type'."
            )
        item = item[keys["phrase"]], item.get(keys.get("type"))
    return _entry(item, place)


def _find_roles(names: Iterable[Any]) -> dict[str, Any]:
    """Return which of some keys or columns has the phrases, and which the types."""
    named = {simplify(str(name)): name for name in names}
    return {
        role: found[0]
        for role, spellings in _ROLES.items()
        if (found := [named[name] for name in spellings if name in named])
    }


@collector_paused()
def list_entries(phrases: Any, place: str) -> Entries:
    """Return the entries of a dict, a list or a table. `place` names it in errors."""
    phrases = as_pandas(phrases)
    if isinstance(phrases, pd.DataFrame | pd.Series):
        return _table_entries(pd.DataFrame(phrases), place)
    if isinstance(phrases, Mapping):
        phrases = _pairs(phrases)
    return [
        item
        if type(item) is tuple
        and len(item) == 2
        and type(item[0]) is type(item[1]) is str
        else _entry(item, place)
        for item in phrases
    ]


def _table_entries(table: pd.DataFrame, place: str) -> Entries:
    if table.empty:
        return []
    columns, has_names = _find_roles(table), pd.api.types.is_string_dtype(table.index)
    if has_names and "phrase" not in columns and table.shape[1] == 1:
        if "type" not in columns:
            raise FormatError(
                f"{place} has strings in its index, such as {table.index[0]!r:.50}. "
                "Pass a dict if these are the phrases, or else a list of the values."
            )
        table = table.reset_index()
    others = [name for name in table if name not in columns.values()]
    if "phrase" not in columns and len(others) <= 2 - len(columns):
        columns |= zip(_ROLES, others, strict=False)
    elif len(others) == len(columns) == 1 and table.columns[1] == others[0]:
        columns["type"] = others[0]
    if "phrase" not in columns:
        raise FormatError(
            f"{place} has the columns {list(table)}. Name that of the phrases "
            "'phrase', and that of any types 'type'."
        )
    chosen = table[[columns[role] for role in _ROLES if role in columns]]
    cells = chosen.convert_dtypes().astype("string").fillna("")
    names, *typed = (cells[name].str.strip().to_numpy(object) for name in cells)
    if not typed:
        return [(name, None) for name in names if name]
    (types,) = typed
    if (is_half := (names == "") != (types == "")).any():
        raise FormatError(
            f"{place} has an empty cell in row {table.index[is_half.argmax()]}. Fill "
            "it, or drop the row. If it held a name such as NA or null, read the file "
            "with keep_default_na=False."
        )
    if {*others} & {*columns.values()} and _seem_names(types):
        raise FormatError(
            f"{place} seems to have no types in its column {columns['type']!r}, but "
            f"names such as {types[-1]!r:.50}. Select the column of phrases, or name "
            "the two 'phrase' and 'type'."
        )
    return [pair for pair in zip(names, types, strict=True) if pair[0]]


def _seem_names(types: Collection[str]) -> bool:
    """Tell whether cells are rather names or counts: types repeat, or are capitals."""
    distinct = {*types}
    if distinct and all(re.fullmatch(r"[\d.,]+", kind) for kind in distinct):
        return True
    is_varied = len({*map(str.casefold, distinct)}) > max(2, len(types) / 2)
    return is_varied and not all(map(str.isupper, distinct))


def _pairs(mapping: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """Yield the pairs of a dict from phrase to type, or from type to phrases."""
    for key, value in mapping.items():
        if isinstance(value, str) or not isinstance(value, Iterable):
            yield key, value
        else:
            phrases = value.dropna() if isinstance(value, pd.Series) else value
            yield from ((phrase, key) for phrase in phrases)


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
        rows = lines[_list_header(top, path) :]
        phrases = (unquote(line.strip().strip("\t,;")) for line in rows)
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
    if _find_roles(header.names).keys() != _ROLES.keys():
        _refuse_unclear_columns(sheet, names, types)
    return list(zip(names, types, strict=True))


def _list_header(top: dict[int, str], path: FilePath) -> int:
    """Return the line of a single column's header, or 0 if it has none."""
    cells = {number: _cell(line.strip("\t,;")) for number, line in top.items()}
    (first, cell), *below = cells.items()
    if suffix_of(path) not in _TABLE_SUFFIXES:  # Here "Word" is rather a name.
        is_name = cell in ("Word", "Text", "Entity", "Pattern")
        return first if simplify(cell) in _ROLES["phrase"] and not is_name else 0
    for number in islice(cells, 2):
        is_placed = number == first or (number > first + 1 and number + 1 in cells)
        name = cells[number]  # A title and an empty row may come first.
        if is_placed and (
            simplify(name) in _ROLES["phrase"] or _HEADING.fullmatch(name)
        ):
            return number
    is_odd = len(below) > 1 and all(other[:1].isupper() for _, other in below)
    stem = simplify(Path(path).name.partition(".")[0])
    if (is_odd and cell.islower()) or simplify(cell) in (stem, stem.removesuffix("s")):
        raise error_at(
            path,
            first,
            f"{cell!r:.50} may be a header or a phrase. To be clear, start the file "
            "with the header 'phrase'.",
        )
    return 0


def _cell(text: str) -> str:
    return unquote(text.strip()).strip()


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line[:LONGEST_HEADER]], delimiter=separator))
    return list(map(_cell, row))


def _named_header(data: bytes, top: dict[int, str]) -> Header | None:
    """Return the header of several columns, unless it is rather a row of data."""
    if index := _UNNAMED_INDEX.fullmatch("\n".join(top.values())):  # From pandas.
        return Header(min(top), index[1], True, ["", "phrase"], {"phrase": 1})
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
        is_table = separator == "\t" or all(len(row) > 1 for row in rows)
        if 2 * len(full) > len(rows) or (full and is_table):
            break
    else:
        return None
    first = next(n for n, row in zip(top, rows, strict=True) if row is full[0])
    is_text = suffix_of(path) not in _TABLE_SUFFIXES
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
    is_swapped = seem_swapped(names, types) or len(counts) > len({*names})
    is_new = bool(counts) and types[0] not in counts and not sheet.header.line
    if is_new and not is_swapped and not _seem_names(types[1:]):
        _refuse_possible_header(sheet, names[0], types[0], counts)
    if is_swapped or _seem_names(types):
        raise FormatError(
            f"{sheet.name} seems to have no types in its column of {types[-1]!r:.50}. "
            f"Swap the columns, put a phrase with a comma in quotes, or {_NAME_COLUMNS}"
        )


def _refuse_possible_header(
    sheet: Sheet, name: str, kind: str, counts: Counter[str]
) -> None:
    """Refuse a first row whose type is unlike the others, which are in `counts`."""
    styles = {(other.isupper(), other.islower()) for other in counts}
    own = kind.isupper(), kind.islower()
    is_alike = own == (name.isupper(), name.islower())
    if own not in styles or (is_alike and min(counts.values()) > 1):
        raise error_at(
            sheet.name,
            sheet.lines[0],
            f"{name!r:.50} and {kind!r:.50} may be a header or an entry. "
            f"To be clear, {_NAME_COLUMNS}",
        )

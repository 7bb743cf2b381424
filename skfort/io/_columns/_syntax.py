"""The spellings that files of columns share, and the names of their columns."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

UNKNOWN = "_"
DECLARATION = "# global.columns"
DOCSTART = "-DOCSTART-"
# A line that is neither blank, a comment nor the start of a document.
ROW = re.compile(rf"^(?!# |{DOCSTART}).*\S.*", re.MULTILINE)
# The ID of a multiword range or an empty node, neither of which is a word.
NOT_A_WORD = re.compile(r"\d+[-.][1-9]\d*")
# How programs spell a missing id, where only a sentence's first row has one.
MISSING_ID = re.compile(r"(?i)[\W_]*(?:n/?a[nt]?|null|none|nil|\\N)?\W*")
_QUOTED = re.compile(r'"(?:[^"]|"")++"')


def unquote(cell: str) -> str:
    """Return a cell without the quotes that a spreadsheet put around it, if any."""
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def declare_columns(names: Iterable[object]) -> str:
    """Return the ``# global.columns`` line that names some columns."""
    return f"{DECLARATION} = {' '.join(map(str, names)).upper()}\n"


def declared_columns(comment: str) -> list[str]:
    """Return the lower-case names in a ``# global.columns`` comment."""
    return comment.partition("=")[2].lower().split()


def find_column(name: Any, names: Sequence[Any]) -> Any:
    """Return the one of `names` that `name` means, with or without a namespace.

    Examples
    --------
    >>> find_column("NER", ["form", "conll:ner"]), find_column("pos", ["form"])
    ('conll:ner', None)
    """
    name = str(name).lower()
    found = [other for other in names if str(other).rpartition(":")[2] == name]
    return name if name in names else found[0] if len(found) == 1 else None


def plus_column(name: str, names: Sequence[Any]) -> str:
    """Return the CoNLL-U Plus column for a name. A new one must have a namespace."""
    return find_column(name, names) or (name if ":" in name else f"skfort:{name}")

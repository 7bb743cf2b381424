"""Finding the columns of a table that say which window a key was typed in.

Such a column may have any name, and missing it would keep private keystrokes. So every
text column that changes now and then during a session is examined. It is either
recognised as windows, or recognised as something else, or the reader asks the user.
"""

import re

import numpy as np
import pandas as pd

from skfort._utils import Option
from skfort.io._files import error_at
from skfort.io._keystrokes._windows import without_star
from skfort.io._sheet import Sheet

_WINDOW_NAME = re.compile(
    r"""window|wnd|title|foreground|focus|program|process(?!ed|ing)|appli[ck]a
    |software|executable|browser|package|bundle|caption|website|webpage
    |fenster|fen[eê]tre|ventana|finestra|janela|venster|aplica|anwendung|окно
    |\b(active|current)?(app|win|exe|proc|prog|pid|url|site|tab|doc|document)
        (name|id|path)?\b""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"id\b|hwnd|handle|number|index|^(program|focus)$")
_PROGRAM = re.compile(
    r"""\.(exe|app)$ | ^(com|org|net)\.\w+\.\w | ^https?://
    |(^|[-–—|]\ )((google|mozilla|microsoft|ms|libreoffice)\ )?
        (chrome|firefox|safari|notepad\+*|textedit|winword|outlook|thunderbird|keepass)$
    |([-–—]|microsoft)\ (word|edge|excel|teams)$""",
    re.VERBOSE | re.IGNORECASE,
)
# What experiments and keyboards record beside a key.
_OTHER_NAME = re.compile(
    r"""\b(condition|block|phase|stage|task|group|round|prompt|question|topic|stimulus
    |sentence|phrase|word|text|input|activity|action|event|type|label|language|layout
    |hand|finger|modifier|shift|ctrl|alt|caps|capslock|date|day|time|timestamp)s?\b""",
    re.VERBOSE,
)
_NO_NAME = re.compile(r"[\W\d_tz]*|true|false|yes|no|on|off", re.IGNORECASE)
# Nobody changes windows as often as once in this many rows.
_SHORTEST_STAY = 3


def read_windows(
    sheet: Sheet, offsets: np.ndarray, search: bool, ask: bool
) -> tuple[np.ndarray, list[str]] | None:
    """Return a code for each row's window and each code's title, if there are any.

    With `search`, columns that have no role are examined too. With `ask`, a column
    that might hold windows raises an error. `offsets` are where the sessions start.
    """
    columns = [sheet.texts("window")] if "window" in sheet else []
    doubtful = []
    for name, cells in sheet.other_columns() if search else ():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
        is_named = bool(_WINDOW_NAME.search(words))
        if cells.dtype.kind != "O" and not (is_named and _IDENTIFIER.search(words)):
            continue
        codes, values = pd.factorize(cells)
        changes = np.diff(codes, prepend=0) != 0
        changes[offsets[:-1][offsets[:-1] < len(codes)]] = False
        n_changes = np.count_nonzero(changes)
        if not (is_named or n_changes):
            continue
        titles = [*map(str, values), ""]  # An empty cell's code is -1.
        stays = _SHORTEST_STAY * n_changes < len(codes)
        if is_named or (stays and any(map(_PROGRAM.search, titles))):
            columns.append((codes, titles))
        elif stays and not _OTHER_NAME.search(words) and _are_names(codes, titles):
            doubtful.append(name)
    if ask and doubtful and not any(len(titles) > 2 for _, titles in columns):
        raise error_at(
            sheet.name,
            sheet.header.line,
            f"the column {doubtful[0]!r} may say which window has the keys, and those "
            "typed in others are private. Pass ",
            Option("columns", {"window": doubtful[0]}),
            " if it does, or ",
            Option("columns", {"window": None}),
            " if no column does.",
        )
    for codes, titles in columns:
        # If only changes of window are logged, empty cells stand for various windows.
        is_empty = np.array([not title.strip() for title in titles])[codes]
        if len(codes) / 2 < np.count_nonzero(is_empty) < len(codes):
            problem = "expected the window on every row. Fill in the empty cells."
            sheet.refuse(is_empty, problem)
    return _combine(columns) if columns else None


def _are_names(codes: np.ndarray, titles: list[str]) -> bool:
    """Tell names from numbers, times, truth values and a few notes."""
    is_filled = 2 * int(np.count_nonzero(codes >= 0)) >= len(codes)
    return is_filled and len(titles) > 2 and not all(map(_NO_NAME.fullmatch, titles))


def _combine(
    columns: list[tuple[np.ndarray, list[str]]],
) -> tuple[np.ndarray, list[str]]:
    """Take two rows for the same window only if they agree in every column."""
    codes, titles = columns[0]
    for more, names in columns[1:]:
        width = len(names)
        codes, pairs = pd.factorize(codes.astype(np.int64) * width + more % width)
        parts = ((titles[pair // width], names[pair % width]) for pair in pairs)
        titles = ["\n".join(filter(None, map(without_star, part))) for part in parts]
    return codes, titles

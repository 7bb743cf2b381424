"""What ``_`` or an empty cell means in a column of tags.

It is an unknown tag, unless the rest of the column shows it to be an annotation.
"""

from typing import Any

from skfort.corpus import UPOS_TO_UNIVERSAL, read_notation
from skfort.io._columns._syntax import UNKNOWN
from skfort.io._files import FormatError
from skfort.io._stream._sentences import UNKNOWN_KEY

DECLARED_UNKNOWN = f"# {UNKNOWN_KEY} = {UNKNOWN}\n"
_FEWEST_TOKENS = 3  # One span tag and one blank do not show that blanks are O.
FEATURE_COLUMNS = ("feats", "misc")
# Every word has a value in these columns, so
# a blank can only be a gap in the annotation.
_ALWAYS_FILLED_COLUMNS = ("lemma", "upos", "xpos", "head", "deprel", "deps")
_FEWEST_PARTS_OF_SPEECH, _FEWEST_BLANKS = 10, 20


def blank_tag(
    tags: set[Any], column: object, n_tokens: int = _FEWEST_TOKENS
) -> str | None:
    """Return the tag that a blank stands for, beside the other tags of its column."""
    if not tags or not all(isinstance(tag, str) for tag in tags):
        return None
    if str(column).lower() in FEATURE_COLUMNS or all("=" in tag[1:-1] for tag in tags):
        return UNKNOWN
    if n_tokens < _FEWEST_TOKENS:
        return None
    notation = read_notation(tuple(sorted(tags)))
    # Untyped B, E and S tags segment a text, so no token is outside.
    has_outside = notation.is_typed or {*map(str.upper, tags)} <= {"B", "I"}
    if notation.has_spans and notation.outside is None and has_outside:
        return str(notation.spell("O", ""))
    return None


def are_blanks_unclear(tags: set[Any], column: object, y: list[Any]) -> bool:
    """Tell whether a few tags among many blanks may be the types of spans."""
    if not 0 < len(tags) < _FEWEST_PARTS_OF_SPEECH or column in _ALWAYS_FILLED_COLUMNS:
        return False
    names = {str(tag).upper() for tag in tags}
    if "O" in names or names <= UPOS_TO_UNIVERSAL.keys():
        return False
    rows = [row for row in y if any(row)]
    n_blanks = sum(row.count(None) for row in rows)
    return n_blanks > max(_FEWEST_BLANKS, sum(map(len, rows)) / 2)


def fill_blanks(
    y: Any, tags: set[Any], column: object, name: str, n_tokens: int
) -> Any:
    """Replace None in `y` by any tag that it stands for, given the known `tags`."""
    if tag := blank_tag(tags, column, n_tokens):
        return [[tag if t is None else t for t in row] for row in y]
    if are_blanks_unclear(tags, str(column).lower(), y):
        raise FormatError(
            f"{name}: most tokens have no tag, and the others have "
            f"{sorted(tags)!r:.60}. If the blank ones are outside all spans, "
            "give them the tag O. If their tags are unknown, put the line "
            f"{DECLARED_UNKNOWN.strip()!r} above the first sentence."
        )
    return y


def spell_blanks(y: Any, column: str) -> tuple[Any, str]:
    """Return the tags to write, and any line that keeps None from being misread."""
    if y is None:
        return y, ""
    try:
        values = set().union(*y)
    except TypeError:  # Sets of tags, which columns cannot hold.
        return y, ""
    tags = values - {None, UNKNOWN}
    blank = blank_tag(tags, column, sum(map(len, y)))
    if None in values:
        return y, DECLARED_UNKNOWN * bool(blank or are_blanks_unclear(tags, column, y))
    if UNKNOWN in values and (blank == UNKNOWN or column in FEATURE_COLUMNS):
        return [[None if tag == UNKNOWN else tag for tag in row] for row in y], ""
    return y, ""

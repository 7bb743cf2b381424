"""Telling the header or the title of a table from its first row of data."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sized
from itertools import pairwise
from string import ascii_uppercase

from skfort.corpus import UPOS_TO_UNIVERSAL, are_span_tags, split_tag
from skfort.io._columns._syntax import UNKNOWN

TOKEN_NAMES = ("form", "token", "tokens", "word", "words", "text")
TAG_NAMES = ("tag", "tags", "label", "labels")
TAG_COLUMNS = (*TAG_NAMES, "pos", "upos", "xpos", "pos_tag")
# Such as "sent_id", "Sentence #", or "Sentence.." as R spells that.
_ID = r"[\W_]*(?:ids?|idx|index|no|nr|num|number|name)?[\W_]*"
_SENTENCE_NAME = re.compile(f"sid|sent(?:ence)?{_ID}")
# The units within which sentence ids may start again.
DOCUMENT_NAME = re.compile(
    f"text_id|(?:doc|document|file|article|chapter|paragraph|par|para){_ID}"
)
_OTHER_NAMES = (
    *("pos", "upos", "xpos", "pos_tag", "pos_tags", "chunk", "lemma"),
    *("ner", "ner_tag", "ner_tags", "entity", "bio", "iob"),
)
# A header has names of two kinds: "words word NNS" is a token with its lemma.
_KIND_OF_NAME = {
    name: names[0]
    for names in (TOKEN_NAMES, TAG_NAMES, *zip(_OTHER_NAMES))
    for name in names
}

_NAME = re.compile(r"[^\W\d_][^\W\d]{2}[\w -]*")
_NUMBERED_NAME = re.compile(r"(\D*)(\d{1,3})")
_LETTER_TAGS = set(ascii_uppercase) - {"O", "X"}
# A tag set counts as known in full once a new tag is rarer than one in so many rows.
_ROWS_FOR_A_NEW_TAG = 20
LONGEST_HEADER = 2**14


def find_header_line(
    lines: Iterable[str], recognize: Callable[[list[str]], Sized], separators: str
) -> tuple[int, str, list[str]]:
    """Return the index, separator and cells of the line that is most like a header.

    That is the line in whose cells `recognize` finds the most names. Three names end
    the search. Files of tokens, keystroke logs and gaze tables all start this way.
    """
    best: tuple[int, str, list[str]] = (0, ",", [])
    best_score = (0, False)
    for index, line in enumerate(lines):
        separator = max(separators, key=line.count)
        start = line[:LONGEST_HEADER]
        cells = next(csv.reader([start], delimiter=separator, skipinitialspace=True))
        if (score := (len(recognize(cells)), len(cells) > 1)) > best_score:
            best, best_score = (index, separator, cells), score
        if score[0] >= 3:
            break
    return best


def column_name(name: str) -> str:
    """Return the spelling under which a column's name is compared."""
    return name.lower().replace(" ", "_")


def kind_of(name: str) -> str | None:
    """Return the kind of column that a familiar name stands for."""
    return "sentence" if _SENTENCE_NAME.fullmatch(name) else _KIND_OF_NAME.get(name)


def kinds_named(cells: list[str]) -> set[str]:
    """Return the kinds of column that the cells would name as a header."""
    return {*filter(None, (kind_of(column_name(cell.strip('"'))) for cell in cells))}


def holds_spans(cells: Iterable[str]) -> bool:
    """Tell whether all the known tags of a column mark spans."""
    tags = set(cells) - {"", UNKNOWN}
    return tags == {"O"} or are_span_tags(tags)


def seem_swapped(words: Iterable[str], tags: Iterable[str]) -> bool:
    """Tell whether the column of words looks more like tags than the other does."""
    words, tags = set(words), set(tags)
    if holds_spans(tags) or tags <= UPOS_TO_UNIVERSAL.keys():
        return False
    is_upos = len(words) > 2 and words <= UPOS_TO_UNIVERSAL.keys()
    return is_upos or holds_spans(words) or len(tags) > max(20, 3 * len(words))


def shape(cell: str) -> tuple[bool, ...]:
    """Return the traits, such as letter case, that tell a tag from a word or an id."""
    if cell in ("", UNKNOWN) or split_tag(cell):
        return ()
    return cell.isupper(), cell.islower(), cell.isdecimal(), "=" in cell


def tag_shapes(tags: Collection[str]) -> set[tuple[bool, ...]]:
    """Return the shapes that one more tag of this tag set may have."""
    usual = ["O"] if are_span_tags(set(tags) - {"", UNKNOWN}) else ["O", "SYM", "#"]
    return set(map(shape, [*tags, *usual]))


def judge_first_row(cells: list[str], tags: Counter[str], is_csv: bool) -> str:
    """Return "token", "header" or "unclear", given the tags that end the other rows.

    The row is a token if its last cell could be one more of those tags. If not, it is
    a header if it names a column in a known way, and unclear otherwise.
    """
    cells = [cell.strip('"') for cell in cells]
    first, last = cells[0], cells[-1]
    if len(cells) == 1 or not tags:
        return "token"
    if last in tags:  # pandas names columns 0, 1, and tags may be numbers too.
        return "unclear" if first == "0" and _are_numbered_names(cells) else "token"
    # "'s POS" is a possessive.
    names_tags = column_name(last) in TAG_COLUMNS and _NAME.fullmatch(first)
    if names_tags or _are_numbered_names(cells):
        return "header"
    if "".join(cells) == ascii_uppercase[: len(cells)]:  # A spreadsheet's letters.
        return "unclear" if tags.keys().isdisjoint(_LETTER_TAGS) else "token"
    if _could_be_tag(last, first, tags, is_csv):
        return "token"
    return "header" if holds_spans(tags) and "form" in kinds_named(cells) else "unclear"


def _are_numbered_names(cells: list[str]) -> bool:
    """Tell whether cells are the names that a program makes up, as in "V1,V2"."""
    parts = [*filter(None, map(_NUMBERED_NAME.fullmatch, cells))]
    steps = (a[1] == b[1] and int(a[2]) + 1 == int(b[2]) for a, b in pairwise(parts))
    return len(parts) == len(cells) and int(parts[0][2]) < 2 and all(steps)


def _could_be_tag(last: str, first: str, tags: Counter[str], is_csv: bool) -> bool:
    """Tell whether a cell that no other row has looks like a tag, and not a name."""
    if holds_spans(tags):
        return shape(last) in tag_shapes(tags)
    if not last[:1].isalpha() or last.upper() in UPOS_TO_UNIVERSAL or split_tag(first):
        return True
    # Tags have one style of letter case, and so have the names in a header.
    is_name = bool(_NAME.fullmatch(first)) or len(first) == len(last) == 1
    is_alike = is_name and shape(first) == shape(last)
    styles = {shape(tag) for tag in tags if any(map(str.isalnum, tag))}
    if styles and shape(last) not in styles and not split_tag(last):
        return last.isupper() and not is_alike
    if not is_alike:
        return True
    n_single = sum(count == 1 for count in tags.values())
    is_closed = tags.total() > _ROWS_FOR_A_NEW_TAG * (1 + n_single)
    sizes = [len(tag) for tag in tags if any(map(str.isalpha, tag))] or [len(last)]
    # A CSV file has a header more often than not, so it needs no tag to recur.
    is_odd = len(last) > max(sizes) or len(last) == 1 < min(sizes)
    is_odd &= is_csv or n_single < len(tags)
    return not (is_closed or is_odd or kind_of(column_name(first)) == "form")

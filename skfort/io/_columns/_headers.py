"""Telling the header or the title of a file of columns from its first token."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import product

from skfort.corpus import UPOS_TO_UNIVERSAL, are_span_tags, split_tag
from skfort.io._records import UNKNOWN

TOKEN_NAMES = ("form", "token", "tokens", "word", "words", "text")
TAG_NAMES = ("tag", "tags", "label", "labels")
TAG_COLUMNS = (*TAG_NAMES, "pos", "upos", "xpos", "pos_tag")
_ID_ENDINGS = [
    gap + word
    for gap in ("", "_", "-", ".")
    for word in ("", "id", "idx", "index", "no", "nr", "num", "number", "#", "name")
]
SENTENCE_NAMES = ("sid", *map("".join, product(("sentence", "sent"), _ID_ENDINGS)))
# The units within which sentence ids may start again.
_UNITS = ("doc", "document", "file", "article", "chapter", "paragraph", "par", "para")
DOCUMENT_NAMES = {"text_id", *map("".join, product(_UNITS, _ID_ENDINGS))}
_OTHER_NAMES = (
    *("pos", "upos", "xpos", "pos_tag", "pos_tags", "chunk", "lemma"),
    *("ner", "ner_tag", "ner_tags", "entity", "bio", "iob"),
)
# A header has names of two kinds: "words word NNS" is a token with its lemma.
KIND_OF_NAME = {
    name: names[0]
    for names in (TOKEN_NAMES, TAG_NAMES, SENTENCE_NAMES, *zip(_OTHER_NAMES))
    for name in names
}

_NAME = re.compile(r"[^\W\d_][^\W\d]{2}[\w -]*")
# A tag set counts as known in full once a new tag is rarer than one in so many rows.
_ROWS_FOR_A_NEW_TAG = 200


def column_name(name: str) -> str:
    """Return the spelling under which a column's name is compared."""
    return name.lower().replace(" ", "_")


def kinds_named(cells: list[str]) -> set[str]:
    """Return the kinds of column that the cells would name as a header."""
    names = (column_name(cell.strip('"')) for cell in cells)
    return {KIND_OF_NAME[name] for name in names if name in KIND_OF_NAME}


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
    """Return the look of a cell, by which a tag differs from a word or an id."""
    if cell in ("", UNKNOWN) or split_tag(cell):
        return ()
    return cell.isupper(), cell.islower(), cell.isdecimal(), "=" in cell


def tag_shapes(tags: Collection[str]) -> set[tuple[bool, ...]]:
    """Return the shapes that a further tag may have, beside these."""
    usual = ["O"] if are_span_tags(set(tags) - {"", UNKNOWN}) else ["O", "SYM", "#"]
    return set(map(shape, [*tags, *usual]))


def judge_first_row(cells: list[str], tags: Counter[str], n_copies: int) -> str:
    """Return "token", "header" or "unclear", given the tags that end the other rows."""
    first, last = cells[0].strip('"'), cells[-1].strip('"')
    if len(cells) == 1 or not tags or last in tags:
        return "token"
    if column_name(last) in TAG_COLUMNS and _NAME.fullmatch(first):
        return "header"  # Not "'s POS", which is a possessive.
    names_tokens = "form" in kinds_named(cells)
    is_odd = shape(last) not in tag_shapes(tags)
    if holds_spans(tags):
        return "token" if not is_odd else "header" if names_tokens else "unclear"
    if is_odd and names_tokens:
        return "unclear"
    if not _NAME.fullmatch(last) or last.upper() in UPOS_TO_UNIVERSAL:
        return "token"
    # Tags have one style of letter case, and so have the names in a header.
    styles = {shape(tag) for tag in tags if tag.lower() != tag.upper()}
    if (
        styles
        and shape(last) not in styles
        and not (last.isupper() or split_tag(first))
    ):
        return "unclear"
    n_single = 1 + sum(count == 1 for count in tags.values())
    is_longest = len(last) > max(map(len, tags))
    n_needed = _ROWS_FOR_A_NEW_TAG * (1 if is_longest else n_single)
    is_closed = n_copies == 1 and tags.total() > n_needed
    is_alike = _NAME.fullmatch(first) and shape(first) == shape(last)
    return "unclear" if is_alike and (names_tokens or is_closed) else "token"

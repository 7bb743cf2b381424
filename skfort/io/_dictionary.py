"""Reading a tag dictionary."""

import re

from skfort.io._files import FilePath, FormatError, error_at, open_text
from skfort.io._table import TAG_NAMES, TOKEN_NAMES, Table

# A lone comma is a tag of the Penn Treebank, and separates nothing.
_BETWEEN_TAGS = re.compile(r"(?<=\w)[,;]\s*(?=\w)|\s+")


def read_dictionary(path: FilePath, *, encoding: str = "utf-8") -> dict[str, set[str]]:
    """Read a file with a word and a tag on each line.

    The columns may be separated by a tab, spaces, a comma or a semicolon. If a header
    names two of them ``word`` and ``tag``, any others are ignored. A word with several
    tags has several lines, or lists them in one cell with spaces or commas between.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    encoding : str, default="utf-8"

    Returns
    -------
    dict of str to set of str
        Words keep their case. A word whose tag is empty has an empty set, which
        taggers treat as they do an unlisted word.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "english.dic"
    >>> _ = path.write_text("leaves\\tNOUN\\nleaves\\tVERB\\nthe\\tDET\\n")
    >>> read_dictionary(path) == {"leaves": {"NOUN", "VERB"}, "the": {"DET"}}
    True
    """
    with open_text(path, encoding) as file:
        table = Table(file.read(), path)
    blocks = list(table.blocks())
    if not blocks:
        return {}
    word_column = _named(table, TOKEN_NAMES)
    tag_column = _named(table, (*TAG_NAMES, "pos", "upos", "xpos", "pos_tag"))
    if word_column is None or tag_column is None:
        if table.width != 2:
            raise FormatError(
                f"{path} has {table.width} column(s), but a dictionary has two: a word "
                "and its tag. Drop any others, or add a header with 'word' and 'tag'."
            )
        word_column = word_column or 0
        tag_column = 1 - word_column
    dictionary: dict[str, set[str]] = {}
    for first_line, _, rows in blocks:
        for line, row in enumerate(rows, first_line):
            word, tags = row[word_column], row[tag_column]
            if not word:
                raise error_at(path, line, f"the tag {tags!r:.50} has no word.")
            dictionary.setdefault(word, set()).update(
                filter(None, _BETWEEN_TAGS.split(tags))
            )
    return dictionary


def _named(table: Table, names: tuple[str, ...]) -> int | None:
    return next((table.names.index(n) for n in names if n in table.names), None)

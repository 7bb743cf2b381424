"""Reading a tag dictionary."""

import re
from itertools import count

from skfort.corpus import flatten
from skfort.io._columns._headers import TAG_COLUMNS, TOKEN_NAMES, seem_swapped
from skfort.io._columns._table import Table
from skfort.io._files import FilePath, FormatError, error_at, open_text

# The comma in a tag, as in Penn's "," and German's "$,", separates nothing.
_BETWEEN_TAGS = re.compile(r"(?<=\w)[,;]|(?<=\w\$)[,;]|(?<=\S)[,;](?=\w)|\s+")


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
    word_column = table.named(TOKEN_NAMES)
    tag_column = table.named(TAG_COLUMNS)
    if word_column is None or tag_column is None:
        if table.width != 2:
            raise FormatError(
                f"{path} has {table.width} column(s), but a dictionary has two: a word "
                "and its tag. Drop any others, or add a header with 'word' and 'tag'."
            )
        word_column = int(word_column == 1 or tag_column == 0)
        tag_column = 1 - word_column
    dictionary: dict[str, set[str]] = {}
    for first_line, _, cells in blocks:
        words, listed = (cells[table.column(at)] for at in (word_column, tag_column))
        for line, word, tags in zip(count(first_line), words, listed, strict=False):
            if not word:
                raise error_at(path, line, f"the tag {tags!r:.50} has no word.")
            dictionary.setdefault(word, set()).update(
                filter(None, _BETWEEN_TAGS.split(tags))
            )
    if not table.names and seem_swapped(dictionary, flatten(dictionary.values())):
        raise FormatError(
            f"{path} seems to have tags in its first column, and words in the second. "
            "Swap them, or add a header with 'word' and 'tag'."
        )
    return dictionary

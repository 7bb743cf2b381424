"""Reading a tag dictionary."""

import re

from skfort.corpus import flatten
from skfort.io._columns._headers import TAG_COLUMNS, TOKEN_NAMES, seem_swapped
from skfort.io._columns._rows import TokenRows
from skfort.io._columns._sniffer import SniffedDialect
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
        The file, which is gzipped if its name ends in ``.gz``.
    encoding : str, default="utf-8"
        The encoding of the file.

    Returns
    -------
    dict of str to set of str
        The tags of each word. Words keep their case. A word whose tag is empty has an
        empty set, which taggers treat as they do an unlisted word.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "english.dic"
    >>> _ = path.write_text("leaves\\tNOUN\\nleaves\\tVERB\\nthe\\tDET\\n")
    >>> read_dictionary(path) == {"leaves": {"NOUN", "VERB"}, "the": {"DET"}}
    True
    """
    with open_text(path, encoding) as file:
        text = file.read()
    dialect = SniffedDialect(text, path)
    rows = TokenRows(text, dialect)
    if not len(rows):
        return {}
    word_column = dialect.named(TOKEN_NAMES)
    tag_column = dialect.named(TAG_COLUMNS)
    if word_column is None or tag_column is None:
        if dialect.width != 2:
            raise FormatError(
                f"{path} has {dialect.width} column(s), but a dictionary has two: a "
                "word and its tag. Drop any others, or add a header with 'word' and "
                "'tag'."
            )
        word_column = int(word_column == 1 or tag_column == 0)
        tag_column = 1 - word_column
    dictionary: dict[str, set[str]] = {}
    pairs = zip(rows.column(word_column), rows.column(tag_column), strict=True)
    for row, (word, tags) in enumerate(pairs):
        if not word:
            problem = f"the tag {tags!r:.50} has no word."
            raise error_at(path, rows.line_number(row), problem)
        listed = filter(None, _BETWEEN_TAGS.split(tags))
        dictionary.setdefault(word, set()).update(listed)
    if not dialect.names and seem_swapped(dictionary, flatten(dictionary.values())):
        raise FormatError(
            f"{path} seems to have tags in its first column, and words in the second. "
            "Swap them, or add a header with 'word' and 'tag'."
        )
    return dictionary

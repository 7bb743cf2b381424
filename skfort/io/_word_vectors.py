"""Reading word vectors in the text formats of word2vec, fastText and GloVe."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from skfort._utils import PositiveInt, checked, factorize
from skfort.io._files import FilePath, FormatError, error_at, open_text, suffix_of

_HEADER = re.compile(r"([0-9]{1,12}) +([1-9][0-9]{0,11})")
_BLOCK_LINES = 1024

Line = tuple[int, str]


@checked
def read_word_vectors(
    path: FilePath, *, max_words: PositiveInt | None = None, encoding: str = "utf-8"
) -> tuple[list[str], np.ndarray]:
    """Read a text file in which each line has a word and then its vector.

    GloVe writes only such lines. word2vec and fastText put the number of words and of
    dimensions above them. Spaces or tabs separate the fields. A word may itself hold
    spaces, as some of GloVe's do, and one that is repeated keeps its first vector.

    Parameters
    ----------
    path : str or path
        The file. It is decompressed if its name ends in ``.gz``.
    max_words : int, default=None
        Read only this many vectors. These files list the commonest words first.
    encoding : str, default="utf-8"
        The file's text encoding.

    Returns
    -------
    words : list of str
        The distinct words, in the file's order.
    vectors : float32 ndarray of shape (n_words, n_dimensions)
        A row for each word.

    See Also
    --------
    skfort.features.WordVectorFeatures : These vectors as a tagger's features.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.vec"
    >>> _ = path.write_text("2 3\\ncat 1 0 0.5\\ndog 1 0.25 0\\n")
    >>> words, vectors = read_word_vectors(path)
    >>> words, vectors[1].tolist()
    (['cat', 'dog'], [1.0, 0.25, 0.0])
    """
    if suffix_of(path) in (".bin", ".zip"):
        raise FormatError(
            f"{path} is named as a binary file or an archive, and only text is read. "
            "Unpack it, or save the vectors in word2vec's text format."
        )
    words: list[str] = []
    blocks = []
    with open_text(path, encoding) as file:
        # Only tabs and plain spaces separate fields. Other spaces belong to words.
        texts = (line.replace("\t", " ").strip(" \n") for line in file)
        filled = (line for line in enumerate(texts, 1) if line[1])
        first = list(islice(filled, 1))
        top = first[0][1] if first else ""
        if header := _HEADER.fullmatch(top):
            width, first = int(header[2]), []
        else:
            width = max(1, len(top.partition(" ")[2].split()))
        lines = islice(chain(first, filled), max_words)
        while block := list(islice(lines, _BLOCK_LINES)):
            names, vectors = _parse(path, block, width)
            words += names
            blocks.append(vectors)
    if not words:
        raise FormatError(f"{path} has no vectors.")
    if header and len(words) != min(int(header[1]), max_words or int(header[1])):
        raise FormatError(
            f"{path} announces {header[1]} words in its first line, but has "
            f"{len(words)}. Copy it again or, if it was edited, correct that line."
        )
    vectors = np.concatenate(blocks)
    codes, distinct = factorize(words)
    if len(distinct) < len(words):
        vectors = vectors[np.unique(codes, return_index=True)[1]]
    return distinct, vectors


def _parse(
    path: FilePath, lines: list[Line], width: int
) -> tuple[Sequence[str], np.ndarray]:
    """Parse a block of lines in one call or, if that fails, line by line."""
    words, _, rests = zip(*(text.partition(" ") for _, text in lines), strict=True)
    if all(rests) and (vectors := _numbers(rests)).shape == (len(lines), width):
        return words, vectors
    words, rows = zip(*(_parse_line(path, *line, width) for line in lines), strict=True)
    return words, np.concatenate(rows)


def _numbers(rows: Sequence[str]) -> np.ndarray:
    """Return rows of finite numbers as a matrix, and anything else as an empty one."""
    with suppress(ValueError):
        matrix = np.loadtxt(rows, np.float32, comments=None, ndmin=2)
        if np.isfinite(matrix).all():
            return matrix
    return np.empty((0, 0), np.float32)


def _parse_line(
    path: FilePath, number: int, text: str, width: int
) -> tuple[str, np.ndarray]:
    """Read a line whose word may hold spaces, or say what is wrong with it."""
    fields = list(filter(None, text.split(" ")))
    word, values = fields[:-width], fields[-width:]
    # If a word with spaces ends in a number, the line probably has too many values.
    if not word or (len(word) > 1 and _is_number(word[-1])):
        raise error_at(
            path,
            number,
            f"{text!r:.40} has {len(fields) - 1} values after its word, where {width} "
            "should follow, with spaces or tabs between them.",
        )
    vector = _numbers([" ".join(values)])
    if vector.shape != (1, width):
        bad = next(value for value in values if not _is_number(value))
        raise error_at(
            path,
            number,
            f"{bad!r:.40} is not a finite number. Each line must have a word and then "
            "numbers such as -0.25, with no title above them.",
        )
    return " ".join(word), vector


def _is_number(text: str) -> bool:
    return not text.isspace() and _numbers([text]).shape == (1, 1)

"""Opening text files, gzipped or not, and replacing them in one step."""

import codecs
import gzip
import io
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO
from uuid import uuid4

FilePath = str | os.PathLike[str]


class FormatError(ValueError):
    """A file is not what its reader expects. The message says where and why."""


def error_at(path: FilePath, line: int, problem: str) -> FormatError:
    """Return the error for a problem on one line of a file."""
    return FormatError(f"{path}, line {line}: {problem}")


def _is_gzip(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def open_bytes(path: FilePath) -> Any:
    """Open a file for reading bytes, unzipped if its name ends in ``.gz``."""
    path = Path(path).expanduser()
    return gzip.open(path) if _is_gzip(path) else path.open("rb")


@contextmanager
def open_text(path: FilePath, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a text file for reading, unzipped if its name ends in ``.gz``.

    Every kind of line end reads as a newline, and a byte order mark is dropped.

    Parameters
    ----------
    path : str or path
    encoding : str, default="utf-8"

    Raises
    ------
    FormatError
        While reading, if the bytes are not in `encoding` or are not whole gzip.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "words.txt.gz"
    >>> with write_atomically(path) as file:
    ...     print("naïve", file=file)
    >>> with open_text(path) as file:
    ...     file.read().split()
    ['naïve']
    """
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    try:
        with io.TextIOWrapper(open_bytes(path), codec) as file:
            yield file
    except UnicodeError as error:
        raise FormatError(
            f"{path} is not {encoding} text ({error}). Pass the file's own encoding, "
            "such as encoding='cp1252' or encoding='utf-16'."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(
            f"{path} is not a whole gzip file ({error}). Copy it again or, if it is "
            "plain text, take '.gz' off its name."
        ) from None


@contextmanager
def write_atomically(path: FilePath) -> Iterator[TextIO]:
    """Open a UTF-8 file for writing, zipped if its name ends in ``.gz``.

    The text goes to a file beside `path`, which takes its place only when the block
    ends without an error. So `path` is never left half written.

    Parameters
    ----------
    path : str or path

    See Also
    --------
    open_text : Reads such a file, and has an example.
    """
    target = Path(path).expanduser().resolve()  # A link keeps pointing at the file.
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file. Give the name of a file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written: its folder is missing.")
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as raw:
            if target.exists():
                shutil.copymode(target, draft)
            stream: IO[bytes] | gzip.GzipFile = raw
            if _is_gzip(path):
                # With no name and no time inside, the same text gives the same bytes.
                stream = gzip.GzipFile("", "wb", 6, raw, mtime=0)
            with io.TextIOWrapper(stream, "utf-8", newline="\n") as file:
                yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

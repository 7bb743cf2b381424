"""Opening files, gzipped or not, within limits, and replacing them in one step."""

import codecs
import gzip
import io
import os
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO
from uuid import uuid4

import numpy as np

from skfort._utils import InputError, Option

FilePath = str | os.PathLike[str]

# A web page or an XML log may well be a single line of some megabytes.
LONGEST_LINE = 2**25
LARGEST_READ = 2**31
# Real tables and XML compress 40 times at best, and a run of one byte 1,000 times.
LARGEST_EXPANSION = 200
_HARMLESS_SIZE = 2**24
_BLOCK = 2**16


class FormatError(InputError):
    """A file is not what its reader expects.

    This is a ``ValueError``. Its message names the file, any line at fault, and what
    to do.
    """


def error_at(path: FilePath, line: int, *problem: object) -> FormatError:
    """Return the error for one line of a file. `problem` is text and options."""
    return FormatError(f"{path}, line {line}: ", *problem)


def refuse_rows(
    path: FilePath,
    lines: Sequence[int] | np.ndarray,
    is_bad: np.ndarray,
    *problem: object,
) -> None:
    """Raise an error at the first bad row, if there is one.

    `lines` has the line of each row. A part of `problem` may be a function of the row.
    """
    if is_bad.any():
        row = int(np.argmax(is_bad))
        parts = (part(row) if callable(part) else part for part in problem)
        raise error_at(path, lines[row], *parts)


def refuse_zero_bytes(text: str, path: FilePath, first_line: int = 1) -> None:
    """Refuse a zero byte, which means that the file is binary or UTF-16."""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + first_line
        problem = "a zero byte is not text. For UTF-16, pass "
        raise error_at(path, line, problem, Option("encoding", "utf-16-le"), ".")


def suffix_of(path: FilePath) -> str:
    """Return a file's suffix in lower case, or the one before ``.gz``."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def _is_gzip(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".gz"


class _LimitedReader(io.RawIOBase):
    """A stream of bytes that stops before it can exhaust the memory."""

    def __init__(
        self, stream: Any, name: FilePath, packed_size: Callable[[], int] | None
    ) -> None:
        self._stream, self._name, self._packed_size = stream, name, packed_size
        self._size = self._line_start = 0
        self._line = 1
        self.limits_lines = True

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._stream.fileno())

    def readinto(self, buffer: Any) -> int:
        block = self._read_block(min(len(buffer), _BLOCK))
        buffer[: len(block)] = block
        return len(block)

    def readall(self) -> bytes:
        blocks = []
        while block := self._read_block(_BLOCK):
            blocks.append(block)
            if self._size > LARGEST_READ:
                problem = f"the file is past the limit of {LARGEST_READ >> 30} GiB."
                raise error_at(self._name, self._line, f"{problem} Split it.")
        return b"".join(blocks)

    def _read_block(self, size: int) -> bytes:
        try:
            block: bytes = self._stream.read1(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FormatError(
                f"{self._name} is not a whole gzip file ({error}). Copy it again or, "
                "if it is plain text, take '.gz' off its name."
            ) from None
        end = b"\n" if b"\n" in block else b"\r"
        first, last = block.find(end), block.rfind(end)
        reached = self._size + (len(block) if first < 0 else first)
        if self.limits_lines and reached - self._line_start > LONGEST_LINE:
            problem = (
                f"the line is past the limit of {LONGEST_LINE >> 20} MiB. Check that "
                "the file is text, and break it into shorter lines."
            )
            raise error_at(self._name, self._line, problem)
        if last >= 0:
            self._line_start = self._size + last + 1
            is_end = np.frombuffer(block, np.uint8) == end[0]
            self._line += int(np.count_nonzero(is_end))
        self._size += len(block)
        if self._packed_size:
            check_expansion(
                f"{self._name}, line {self._line}", self._size, self._packed_size
            )
        return block


def check_expansion(place: str, size: int, packed_size: Callable[[], int]) -> None:
    """Stop unpacking a file that expands far more than real text does."""
    if size > _HARMLESS_SIZE and size > LARGEST_EXPANSION * packed_size():
        raise FormatError(
            f"{place}: the file unpacks to over {LARGEST_EXPANSION} times its size, "
            "which is the limit. If you trust it, unpack it first."
        )


def limited(
    stream: Any, name: FilePath, packed_size: Callable[[], int] | None = None
) -> io.BufferedReader:
    """Return an open binary stream, such as a pipe, under the limits of a file.

    For a stream that is unpacked as it is read, `packed_size` tells from how many
    bytes. Closing the result leaves `stream` open.
    """
    return io.BufferedReader(_LimitedReader(stream, name, packed_size), _BLOCK)


def allow_long_lines(stream: Any) -> None:
    """Lift the limit on a line, as a document or a whole JSON export may be one.

    `stream` comes from `limited` or `open_bytes`.
    """
    stream.raw.limits_lines = False


@contextmanager
def open_bytes(path: FilePath) -> Iterator[io.BufferedReader]:
    """Open a file for reading bytes, unzipped if its name ends in ``.gz``.

    Parameters
    ----------
    path : str or path
        The file to read.

    Yields
    ------
    binary file
        The open file.

    Raises
    ------
    FormatError
        While reading, if the bytes are not whole gzip or pass a limit: 32 MiB for a
        line, 2 GiB for a file that is read in one piece and, beyond the first 16 MiB,
        200 times the zipped size.
    """
    with Path(path).expanduser().open("rb") as file:
        if not _is_gzip(path):
            yield limited(file, path)
        elif file.peek(1):
            yield limited(gzip.GzipFile(fileobj=file), path, file.tell)
        else:  # gzip would read a failed copy as an empty text.
            raise FormatError(f"{path} has no bytes, so it is not gzip. Copy it again.")


@contextmanager
def decoding(name: FilePath, encoding: str) -> Iterator[str]:
    """Yield the codec for `encoding`, and explain a decoding error in the block."""
    try:
        yield "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except UnicodeError as error:
        raise FormatError(
            f"{name} is not {encoding} text ({error}). Pass the file's own encoding, "
            "such as ",
            Option("encoding", "cp1252"),
            " or ",
            Option("encoding", "utf-16"),
            ". Unzip an archive, and save a workbook as CSV.",
        ) from None


@contextmanager
def open_text(path: FilePath, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a text file for reading, unzipped if its name ends in ``.gz``.

    Every kind of line end reads as a newline, and a byte order mark is dropped.

    Parameters
    ----------
    path : str or path
        The file to read.
    encoding : str, default="utf-8"
        Its encoding.

    Yields
    ------
    text file
        The open file.

    Raises
    ------
    FormatError
        While reading, if the bytes are not in `encoding`, and as `open_bytes` does.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "words.txt.gz"
    >>> with write_atomically(path) as file:
    ...     print("naïve", file=file)
    >>> with open_text(path) as file:
    ...     file.read().split()
    ['naïve']
    """
    with open_bytes(path) as stream, decoding(path, encoding) as codec:
        yield io.TextIOWrapper(stream, codec)


@contextmanager
def write_atomically(path: FilePath) -> Iterator[TextIO]:
    """Open a UTF-8 file for writing, zipped if its name ends in ``.gz``.

    The text goes to a file beside `path`, which takes its place only when the block
    ends without an error. So `path` is never left half written.

    Parameters
    ----------
    path : str or path
        The file to write.

    Yields
    ------
    text file
        The open file.

    See Also
    --------
    open_text : Reads such a file, and has an example.
    """
    target = Path(path).expanduser().resolve()  # A link keeps pointing at the file.
    # /dev/stdout may lead to a log that the shell means to add to.
    is_stream = Path(path).parent.as_posix() in ("/dev", "/dev/fd", "/proc/self/fd")
    if is_stream or (target.exists() and not target.is_file()):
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

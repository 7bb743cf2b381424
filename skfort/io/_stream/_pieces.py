"""Text in pieces of whole sentences, from a file or as soon as a pipe has them."""

import codecs
import io
import re
import select
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any

from skfort.io._files import (
    FilePath,
    FormatError,
    allow_long_lines,
    decoding,
    limited,
    open_bytes,
    open_text,
)

CHUNK_SIZE = 2**20
_MAX_UNCUT = 2**23
# How many seconds a pipe gets to fill a chunk, and after how many it counts as idle.
_FILL_TIME, _IDLE = 0.1, 1.0

# Each of these matches up to the last place at which a text may be cut.
_LAST_BLANK_LINE = re.compile(r"(?s:.*)\n[ \t]*\r?\n")
_LAST_STOP = re.compile(  # But not that of "J.", "Mr.", "Mrs." or "e.g.".
    r"(?s:.*)[.!?。！？।](?<!\b\w\.)(?<!\b[A-Z]\w\.)(?<!\bMrs\.)[\"'”’)]? *\n"
)
_LAST_GAP = re.compile(r"(?s:.*)(?:[.!?] |。)|(?s:.*)\s")

Cut = Callable[[str, bool], int]


def read_chunks(source: Any, name: str, encoding: str) -> Generator[str, None, None]:
    """Yield the text of a path or a binary stream.

    An empty chunk means that a pipe has paused. Two in a row mean that it is idle.
    """
    if hasattr(source, "read"):
        yield from _decode(_arrivals(limited(source, name)), name, encoding)
    elif Path(source).is_fifo() and Path(source).suffix != ".gz":
        with open_bytes(source) as pipe:
            yield from _decode(_arrivals(pipe), name, encoding)
    else:
        yield from read_file_chunks(source, encoding)


def read_file_chunks(path: FilePath, encoding: str) -> Generator[str, None, None]:
    """Yield the text of a file, without pauses."""
    with open_text(path, encoding) as file:
        yield from iter(lambda: file.read(CHUNK_SIZE), "")


def read_untouched_chunks(
    source: Any, name: str, encoding: str
) -> Generator[str, None, None]:
    """Yield text as `read_chunks` does, but with its own line ends and long lines."""
    with ExitStack() as stack:
        if not hasattr(source, "read"):
            source = stack.enter_context(open_bytes(source))
            allow_long_lines(source)
        yield from _decode(_arrivals(source), name, encoding, translate=False)


def _arrivals(pipe: Any) -> Iterator[bytes]:
    while part := pipe.read1(CHUNK_SIZE):
        data, deadline = bytearray(part), monotonic() + _FILL_TIME
        while part and len(data) < CHUNK_SIZE and _is_ready(pipe, deadline):
            data += (part := pipe.read1(CHUNK_SIZE))
        yield bytes(data)
        if not part:  # A terminal's end of input does not repeat.
            return
        if len(data) >= CHUNK_SIZE and _is_ready(pipe, monotonic() + _FILL_TIME):
            continue
        yield b""
        if _is_ready(pipe, monotonic() + _IDLE) is False:
            yield b""


def _is_ready(pipe: Any, deadline: float) -> bool | None:
    """Wait for more to read. Return None where that cannot be told, as on Windows."""
    seconds = deadline - monotonic()
    try:
        return seconds > 0 and bool(select.select([pipe], [], [], seconds)[0])
    except OSError:
        return None


def _decode(
    parts: Iterable[bytes], name: str, encoding: str, translate: bool = True
) -> Iterator[str]:
    with decoding(name, encoding) as codec:
        decoder = codecs.getincrementaldecoder(codec)()
        decode = io.IncrementalNewlineDecoder(decoder, translate).decode
        for part in parts:
            if (text := decode(part)) or not part:
                yield text
        yield from filter(None, [decode(b"", final=True)])


def cut_pieces(
    chunks: Iterable[str], cut: Cut, n_chunks: int = 1, name: str | None = None
) -> Iterator[str]:
    """Yield the text again, in pieces of about `n_chunks` that end where `cut` says.

    Given the text's `name`, refuse a sentence too long for constant memory.
    """
    rest, n_pauses = "", 0
    for chunk in chunks:
        rest, n_pauses = rest + chunk, 0 if chunk else n_pauses + 1
        is_due = n_pauses or len(rest) >= n_chunks * CHUNK_SIZE
        if is_due and (end := cut(rest, n_pauses > 1)):
            piece, rest = rest[:end], rest[end:]
            yield piece
        elif name and len(rest) > _MAX_UNCUT:
            raise FormatError(
                f"{name} has over {_MAX_UNCUT:,} characters in which no sentence "
                "ends. Check its format."
            )
    if rest:
        yield rest if rest.endswith("\n") else rest + "\n"


def _end(pattern: re.Pattern[str], text: str) -> int:
    return found.end() if (found := pattern.match(text)) else 0


def cut_at_line(text: str) -> int:
    """Cut after the last whole line."""
    return text.rfind("\n") + 1


def cut_at_blank_line(text: str) -> int:
    """Cut after the last blank line."""
    return _end(_LAST_BLANK_LINE, text)


def cut_at_gap(text: str) -> int:
    """Cut after the last full stop, or else after the last white space."""
    return _end(_LAST_GAP, text)


def cut_prose(text: str, idle: bool) -> int:
    """Cut after a paragraph, or else where a sentence is least likely to break."""
    if idle:
        return cut_at_line(text)
    end = cut_at_blank_line(text) or _end(_LAST_STOP, text)
    if not end and len(text) > CHUNK_SIZE:
        return cut_at_line(text) or cut_at_gap(text)
    return end

"""The ways in which tools count characters, and how to convert between them."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import Literal

Unit = Literal["code-points", "utf-16", "crlf", "utf-16-crlf", "graphemes", "bytes"]

DESCRIPTIONS = {
    "code-points": "code points",
    "utf-16": "UTF-16 units, in which an emoji is two",
    "crlf": "code points, with CRLF as one",
    "utf-16-crlf": "UTF-16 units, with CRLF as one",
    "graphemes": "grapheme clusters",
    "bytes": "UTF-8 bytes",
}

_ASTRAL = "[\U00010000-\U0010ffff]"
# Anything but the Latin, Greek, Cyrillic and Chinese letters, and usual punctuation.
_NOT_SIMPLE = re.compile("[^\0-\u02ff\u0370-\u0482\u2010-\u2027\u4e00-\u9fff]")
_PATTERNS = {
    "utf-16": re.compile(_ASTRAL),
    "crlf": re.compile("\r\n"),
    "utf-16-crlf": re.compile(f"{_ASTRAL}|\r\n"),
    "bytes": re.compile("[^\0-\x7f]"),
}
# Over `_cluster_class`: CRLF, a flag, or a character and all that attaches to it.
_CLUSTER = re.compile("rn|(?:ff|[^rnc](?=[mz]))(?:zs|[mz])*")
_JOINING = re.compile("[\u200c\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")


def counts_alike(text: str) -> bool:
    """Tell whether every unit gives the same offsets in a text."""
    return text.isascii() and "\r" not in text


def is_simple(text: str) -> bool:
    """Tell whether every unit but bytes gives the same offsets in a text."""
    return "\r" not in text and (text.isascii() or not _NOT_SIMPLE.search(text))


def counts_points(text: str, unit: str) -> bool:
    """Tell whether a unit gives the same offsets as code points in a text."""
    return next(_uneven_pieces(text, unit), None) is None


class Ruler:
    """Converts between a unit and code points, in one text."""

    def __init__(self, text: str, unit: str) -> None:
        # The text is cut into stretches in which both counts advance together.
        self._points, self._units, self._lengths = [0], [0], []
        for start, end, width in _uneven_pieces(text, unit):
            self._lengths.append(start - self._points[-1])
            self._units.append(self._units[-1] + self._lengths[-1] + width)
            self._points.append(end)
        self._lengths.append(len(text) - self._points[-1])

    def to_points(self, offset: int) -> int | None:
        """Return None for an offset outside the text or within a character."""
        stretch = bisect_right(self._units, offset) - 1
        step = offset - self._units[stretch]
        if offset < 0 or step > self._lengths[stretch]:
            return None
        return self._points[stretch] + step

    def to_units(self, offset: int) -> int:
        stretch = bisect_right(self._points, offset) - 1
        return self._units[stretch] + offset - self._points[stretch]


def _uneven_pieces(text: str, unit: str) -> Iterator[tuple[int, int, int]]:
    """Yield the start, end and width of each piece whose width is not its length."""
    if unit == "graphemes":
        for match in _CLUSTER.finditer("".join(map(_cluster_class, text))):
            yield *match.span(), 1
    elif unit in _PATTERNS:
        for match in _PATTERNS[unit].finditer(text):
            if unit == "bytes":
                width = len(match[0].encode(errors="surrogatepass"))
            else:
                width = 1 if match[0] == "\r\n" else 2
            yield *match.span(), width


@cache
def _cluster_class(character: str) -> str:
    """Return a letter for a character's part in the common grapheme clusters."""
    category = unicodedata.category(character)
    if category[0] == "M" or _JOINING.match(character):
        return "m"
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return "f"
    special = {"\r": "r", "\n": "n", "\u200d": "z"}.get(character)
    return special or {"So": "s", "Cn": "s", "Cc": "c", "Cf": "c"}.get(category, "x")

"""Checking a file's offsets against its texts, and turning them into code points."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from skfort._utils import Option
from skfort.io._files import FormatError
from skfort.io._spans._records import Mark, Record
from skfort.io._spans._units import DESCRIPTIONS, Ruler, counts_alike

Pieces = tuple[tuple[int, int], ...]

# A word may end anywhere in Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
# Label Studio quotes a line break as a backslash and an n.
_UNSEEN = re.compile(r"\s+|\\n|\ufeff")
_FARTHEST_SHIFT = 200


def is_word_aligned(text: str, start: int, end: int) -> bool:
    """Tell whether a span has no space at an edge, and cuts no word."""
    return not (
        text[start].isspace()
        or text[end - 1].isspace()
        or _cuts_word(text, start)
        or _cuts_word(text, end)
    )


def _cuts_word(text: str, offset: int) -> bool:
    if not 0 < offset < len(text):
        return False
    before, after = text[offset - 1 : offset + 1]
    if after.isalnum():
        is_joined = before.isalnum() or unicodedata.combining(before)
        return bool(is_joined) and not _UNSPACED.search(before + after)
    return unicodedata.category(after)[0] == "M"


class _Reading:
    """A record's spans under each unit, worked out when they are asked for."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self._placed: dict[str, list[Pieces | None]] = {}

    def under(self, unit: str) -> list[Pieces | None]:
        """Return each span's place, or None where the unit cannot be right."""
        if unit not in self._placed:
            text = self.record.text
            ruler = None if counts_alike(text) else Ruler(text, unit)
            self._placed[unit] = [_place(m, text, ruler) for m in self.record.marks]
        return self._placed[unit]

    def support(self, unit: str) -> list[bool]:
        """Tell for each span whether its quote, or else the words, bear a unit out."""
        text = self.record.text
        return [
            pieces is not None
            and (mark.quote is not None or is_word_aligned(text, *pieces[0]))
            for mark, pieces in zip(self.record.marks, self.under(unit), strict=True)
        ]


def _place(mark: Mark, text: str, ruler: Ruler | None) -> Pieces | None:
    pieces, found = [], ""
    for first, last in mark.fragments or (mark[:2],):
        start = ruler.to_points(first) if ruler else first
        end = ruler.to_points(last) if ruler else last
        if start is None or end is None or not 0 <= start < end <= len(text):
            return None
        pieces.append((start, end))
        found += text[start:end]
    quote = mark.quote
    if quote is None or found == quote or _seen(found) == _seen(quote):
        return tuple(pieces)
    return None


def _seen(text: str) -> str:
    return _UNSEEN.sub("", text)


class Mender:
    """Finds the spans of one file's records, in code points.

    `usual` is the tool's own unit. Where spans are not quoted, another unit replaces
    it only if it puts at least `least_gain` more of them on word boundaries.
    """

    def __init__(self, usual: str, least_gain: int) -> None:
        self.usual, self.least_gain = usual, least_gain
        self.notes: dict[str, list[str]] = {}

    def mend(self, records: Sequence[Record]) -> list[list[tuple[int, int, Any]]]:
        """Return the sorted spans of each record."""
        readings = [_Reading(record) for record in records]
        units = self._rank_units(readings)
        return [
            self._spans(reading, units) if reading.record.marks else []
            for reading in readings
        ]

    def _rank_units(self, readings: list[_Reading]) -> list[str]:
        """Return the units, with the likeliest for the whole file first."""
        units = list(dict.fromkeys([self.usual, *DESCRIPTIONS]))
        telling = [
            reading
            for reading in readings
            if (record := reading.record).marks
            and not (record.unit or counts_alike(record.text))
        ]
        if all(all(reading.support(self.usual)) for reading in telling):
            return units
        gains: Counter[str] = Counter()
        n_moved: Counter[str] = Counter()
        for reading in telling:
            before, placed = reading.support(self.usual), reading.under(self.usual)
            for unit in units[1:]:
                if (moved := reading.under(unit)) != placed:
                    gains[unit] += sum(reading.support(unit)) - sum(before)
                    n_moved[unit] += sum(
                        a != b for a, b in zip(moved, placed, strict=True)
                    )
        # A real shift puts most of the spans that it moves right. Chance puts few.
        clear = [u for u in units if gains[u] >= max(self.least_gain, n_moved[u] / 3)]
        clear.sort(key=lambda unit: -gains[unit])
        return list(dict.fromkeys(clear + units))

    def _spans(self, reading: _Reading, units: list[str]) -> list[tuple[int, int, Any]]:
        record = reading.record
        text, spans = record.text, set()
        placed = self._choose(reading, [record.unit] if record.unit else units)
        for mark, pieces in zip(record.marks, placed, strict=True):
            if pieces is None:
                raise _unmendable(record, mark, record.unit or units[0])
            parts = _visible_parts(text, pieces)
            spans.update([(start, end, mark.label) for start, end in parts])
            if not parts:
                self._note("a span covers only white space, and is left out", record)
            elif len(parts) > 1:
                self._note("a span has gaps, so each part is read as a span", record)
        return sorted(spans, key=lambda span: (span[0], span[1], str(span[2])))

    def _choose(self, reading: _Reading, units: list[str]) -> list[Pieces | None]:
        record, unit = reading.record, units[0]
        placed = reading.under(unit)
        if None in placed:
            unit = next((u for u in units if all(reading.support(u))), unit)
            placed = reading.under(unit)
        if not record.unit and placed != reading.under(self.usual):
            self._note_unit(unit, record)
        if None in placed:  # A model and a person may each have counted their own way.
            placed = placed.copy()
            for unit in units:
                for index, pieces in enumerate(reading.under(unit)):
                    if pieces and not placed[index] and record.marks[index].quote:
                        placed[index] = pieces
                        self._note_unit(unit, record)
        return placed

    def _note_unit(self, unit: str, record: Record) -> None:
        self._note(
            f"the offsets fit only as {DESCRIPTIONS[unit]}, and are read so", record
        )

    def _note(self, note: str, record: Record) -> None:
        places = self.notes.setdefault(note, [])
        if record.place not in places[-1:]:
            places.append(record.place)


def _visible_parts(text: str, pieces: Pieces) -> list[tuple[int, int]]:
    """Trim the pieces, and join those that only white space keeps apart."""
    parts: list[tuple[int, int]] = []
    for start, end in sorted(pieces):
        found = text[start:end]
        if kept := found.strip():
            start += found.index(kept[0])
            end = start + len(kept)
            if parts and not text[parts[-1][1] : start].strip():
                start, reached = parts.pop()
                end = max(end, reached)
            parts.append((start, end))
    return parts


def _unmendable(record: Record, mark: Mark, unit: str) -> FormatError:
    text, ruler = record.text, Ruler(record.text, unit)
    start, end = ruler.to_points(mark.start), ruler.to_points(mark.end)
    if not 0 <= mark.start < mark.end:
        problem = "covers no text"
    elif mark.end > (length := ruler.to_units(len(text))):
        problem = f"ends after the text {text!r:.40}, whose length is {length}"
    elif start is None or end is None:
        problem = "cuts a character in two"
    else:
        problem = f"covers {text[start:end]!r:.60}"
    if mark.quote:
        problem += f", but should be {mark.quote!r:.60}"
        near = range(max(mark.start - _FARTHEST_SHIFT, 0), mark.start + _FARTHEST_SHIFT)
        shifts = [at - mark.start for at in near if text.startswith(mark.quote, at)]
        if shift := min(shifts, key=abs, default=0):
            problem += f", which stands at {mark.start + shift}, a shift of {shift:+}"
    advice: list[object] = ["Correct the span, or restore the text that was annotated."]
    if not counts_alike(text) and not mark.quote:
        advice += [
            f" Offsets were read as {DESCRIPTIONS[unit]}: see ",
            Option("unit"),
            ".",
        ]
    return FormatError(
        f"{record.place}: the span {tuple(mark[:3])} {problem}. ", *advice
    )

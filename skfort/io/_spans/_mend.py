"""Checking a file's offsets against its texts, and turning them into code points."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from operator import ne
from typing import Any

from skfort._utils import Option
from skfort.io._files import FormatError
from skfort.io._spans._records import Mark, Record
from skfort.io._spans._units import (
    DESCRIPTIONS,
    Ruler,
    counts_alike,
    counts_points,
    is_simple,
)

Triple = tuple[int, int, Any]
Pieces = tuple[tuple[int, int], ...]

# A word may end anywhere in Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
# Label Studio quotes a line break as a backslash and an n.
_UNSEEN = re.compile(r"\s+|\\n|\ufeff")
_FARTHEST_SHIFT = 200
_SURE_GAIN = 4  # The edges to be mended by a unit that does not mend them all.


def count_word_edges(text: str, start: int, end: int) -> int:
    """Count a span's edges that are where a word starts or ends."""
    starts_word = not (text[start].isspace() or _cuts_word(text, start))
    return starts_word + (not (text[end - 1].isspace() or _cuts_word(text, end)))


def _cuts_word(text: str, offset: int) -> bool:
    if not 0 < offset < len(text):
        return False
    before, after = text[offset - 1], text[offset]
    if after.isalnum():
        is_joined = before.isalnum() or unicodedata.combining(before)
        return bool(is_joined) and not _UNSPACED.search(before + after)
    return unicodedata.category(after)[0] == "M"


class _Placement:
    """A record's spans under each unit, worked out when they are asked for."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self._placed: dict[str, list[Pieces | None]] = {}

    def is_telling(self) -> bool:
        """Tell whether the record can show which unit its file has."""
        record = self.record
        return bool(record.marks) and not (record.unit or counts_alike(record.text))

    def under(self, unit: str) -> list[Pieces | None]:
        """Return each span's place, or None where the unit cannot be right."""
        if unit not in self._placed:
            text = self.record.text
            ruler = None if counts_alike(text) else Ruler(text, unit)
            self._placed[unit] = [_place(m, text, ruler) for m in self.record.marks]
        return self._placed[unit]

    def doubt(self, unit: str) -> int:
        """Count the edges of spans that neither a quote nor the words bear out."""
        text, doubt = self.record.text, 0
        for mark, pieces in zip(self.record.marks, self.under(unit), strict=True):
            if pieces is None:
                doubt += 2
            elif mark.quote is None:
                doubt += 2 - count_word_edges(text, *pieces[0])
        return doubt

    def count_moved(self, unit: str, other: str) -> int:
        return sum(map(ne, self.under(unit), self.under(other)))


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

    `usual` is the tool's own unit. While it is possible, another replaces it only by
    putting at least `least_gain` more edges of spans on word boundaries.
    """

    def __init__(self, usual: str, least_gain: int) -> None:
        self.usual, self.least_gain = usual, least_gain
        self.notes: dict[str, list[str]] = {}

    def mend(self, records: Sequence[Record]) -> list[list[Triple]]:
        """Return the sorted spans of each record."""
        spans = [_sound_spans(r, self.usual) if r.marks else [] for r in records]
        if None not in spans:
            return spans  # type: ignore[return-value]
        placements = [_Placement(record) for record in records]
        unsure = [p for p, row in zip(placements, spans, strict=True) if row is None]
        units = self._rank_units(placements, unsure)
        return [
            self._spans(placement, units)
            if row is None or units[0] != self.usual
            else row
            for placement, row in zip(placements, spans, strict=True)
        ]

    def _rank_units(
        self, placements: list[_Placement], unsure: list[_Placement]
    ) -> list[str]:
        """Return the units, with the likeliest for the whole file first."""
        usual = self.usual
        units = list(dict.fromkeys([usual, *DESCRIPTIONS]))
        doubted = [p for p in unsure if p.is_telling() and p.doubt(usual)]
        is_refuted = any(None in placement.under(usual) for placement in doubted)
        gains = {}
        for unit in units[1:]:
            if not any(p.doubt(unit) < p.doubt(usual) for p in doubted):
                continue
            moved = [
                p for p in placements if p.is_telling() and p.count_moved(unit, usual)
            ]
            left = sum(p.doubt(unit) for p in moved)
            gain = sum(p.doubt(usual) for p in moved) - left
            # Undoing a real shift mends most of the spans that move. Chance mends few.
            by_chance = 2 / 3 * sum(p.count_moved(unit, usual) for p in moved)
            least = max(by_chance, self.least_gain, _SURE_GAIN if left else 0)
            if gain >= least or (is_refuted and not left):
                gains[unit] = gain
        return sorted(units, key=lambda unit: -gains.get(unit, 0))

    def _spans(self, placement: _Placement, units: list[str]) -> list[Triple]:
        record = placement.record
        text, spans = record.text, set()
        placed = self._choose(placement, [record.unit] if record.unit else units)
        for mark, pieces in zip(record.marks, placed, strict=True):
            if pieces is None:
                raise _unmendable(record, mark, record.unit or units[0])
            parts = _visible_parts(text, pieces)
            spans.update([(start, end, mark.label) for start, end in parts])
            if not parts:
                self._note("a span covers only white space, and is left out", record)
            elif len(parts) > 1:
                self._note("a span has gaps, so each part is read as a span", record)
        return _in_order(spans)

    def _choose(self, placement: _Placement, units: list[str]) -> list[Pieces | None]:
        """Place a record's spans by the file's unit, unless it clearly has its own."""
        record, unit = placement.record, units[0]
        if (doubt := placement.doubt(unit)) > 1:
            # Bytes move a span so far that it may meet word boundaries by chance.
            is_quoted = all(mark.quote for mark in record.marks)
            likely = (other for other in units if is_quoted or other != "bytes")
            better = next(
                (other for other in likely if not placement.doubt(other)), None
            )
            if better and (None in placement.under(unit) or doubt > self.least_gain):
                unit = better
            elif better:
                note = f"spans cut words. If that is a shift, pass unit={better!r}"
                self._note(note, record)
        placed = placement.under(unit)
        if not record.unit and placed != placement.under(self.usual):
            self._note_unit(unit, record)
        if None in placed:  # A model and a person may each have counted their own way.
            placed = placed.copy()
            for unit in units:
                for index, pieces in enumerate(placement.under(unit)):
                    if pieces and not placed[index] and record.marks[index].quote:
                        placed[index] = pieces
                        self._note_unit(unit, record)
        return placed

    def _note_unit(self, unit: str, record: Record) -> None:
        self._note(
            f"the offsets fit best as {DESCRIPTIONS[unit]}, and are read so", record
        )

    def _note(self, note: str, record: Record) -> None:
        places = self.notes.setdefault(note, [])
        if record.place not in places[-1:]:
            places.append(record.place)


def _sound_spans(record: Record, usual: str) -> list[Triple] | None:
    """Return the spans if they are beyond doubt as they stand, as most are."""
    text, spans = record.text, []
    # Only bytes count otherwise in simple text, and some span will soon show that.
    is_sure = is_simple(text)
    if record.unit or not (is_sure or counts_points(text, usual)):
        return None
    for start, end, label, quote, fragments in record.marks:
        found = text[start:end]
        if fragments or start < 0 or not 0 < end - start == len(found.strip()):
            return None
        if quote is None:
            if not is_sure and (_cuts_word(text, start) or _cuts_word(text, end)):
                return None
        elif quote != found:
            return None
        spans.append((start, end, label))
    return _in_order(dict.fromkeys(spans)) if len(spans) > 1 else spans


def _in_order(spans: Collection[Triple]) -> list[Triple]:
    try:
        return sorted(spans)
    except TypeError:  # Labels may be both numbers and names.
        return sorted(spans, key=lambda span: (span[0], span[1], str(span[2])))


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

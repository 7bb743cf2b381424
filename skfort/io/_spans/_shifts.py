"""Noticing offsets that no unit explains, in files that do not quote their spans."""

from collections.abc import Iterable, Sequence
from itertools import islice

from skfort._utils import Option
from skfort.io._files import FormatError
from skfort.io._spans._mend import Triple, count_word_edges
from skfort.io._spans._records import Record
from skfort.io._spans._units import is_simple

# What must be added to the start and the end, and what a script did to need that.
_MISCOUNTS = {
    (0, 1): "Add 1 to each end, which must be the offset after the last character",
    (-1, 0): "Take 1 from each start, as the first character is at 0",
    (-1, -1): "Take 1 from each start and end, as the first character is at 0",
}
_N_SAMPLED_SPANS, _FEWEST_IN_FILE, _FEWEST_IN_RECORD = 200, 10, 3
_NEARLY_ALL = 0.95


def refuse_miscount(records: Iterable[Record]) -> None:
    """Refuse a file whose spans cut words, unless all are moved by one character."""
    unchecked = (
        (record, mark)
        for record in records
        if record.marks and not record.unit and is_simple(record.text)
        for mark in record.marks
        if mark.quote is None
    )
    sample = list(islice(unchecked, _N_SAMPLED_SPANS))
    cut = [(r, m) for r, m in sample if not _is_whole(r.text, m.start, m.end)]
    if len(cut) < max(_FEWEST_IN_FILE, len(sample) / 2):
        return
    for (to_start, to_end), remedy in _MISCOUNTS.items():
        whole = [
            _is_whole(r.text, m.start + to_start, m.end + to_end) for r, m in sample
        ]
        if sum(whole) >= _NEARLY_ALL * len(sample):
            record, (start, end, label, *_) = cut[0]
            raise FormatError(
                f"{record.place}: the span {start, end, label} covers "
                f"{record.text[start:end]!r:.60}, and most others are one character "
                f"off too. {remedy}. If the spans are meant so, pass ",
                Option("unit", "code-points"),
                ".",
            )


def seems_shifted(record: Record, spans: Sequence[Triple]) -> bool:
    """Tell whether all of several spans cut words, as they do after a text is edited.

    Ends alone show little, since many languages put endings on names.
    """
    if len(spans) < _FEWEST_IN_RECORD or record.unit or record.marks[0].quote:
        return False
    text = record.text
    if any(_is_whole(text, start, end) for start, end, _ in spans):
        return False
    n_inside = sum(text[start - 1 : start].isalnum() for start, _, _ in spans)
    return 2 * n_inside >= len(spans)


def _is_whole(text: str, start: int, end: int) -> bool:
    return 0 <= start < end <= len(text) and count_word_edges(text, start, end) == 2

"""Whether the tags of a corpus mark spans, and in which scheme."""

from typing import Any

import numpy as np

from skfort.corpus._ragged import count_by_sentence
from skfort.corpus._tags._labels import MAX_STRAYS, Labels, members_of
from skfort.corpus._tags._spans import (
    Reading,
    as_labels,
    find_spans,
    has_lettered_outside,
    has_plain_types,
    locate_tag,
)
from skfort.corpus._types import TagLists

_MAX_BROKEN = 0.2  # Bare letters with a larger share of broken spans are plain tags.


def span_style(labels: Labels) -> str | None:
    """Return "letters" or "types" if the tags mark spans by these, and else None.

    A few other tags among span tags raise an error. Otherwise one mistyped tag would
    turn span F1 into token accuracy.
    """
    notation = labels.notation
    if notation.has_spans and (zeros := labels.stray_zeros):
        raise _stray_tag_error(labels, zeros[0])
    if notation.has_spans and not notation.is_typed:
        if _follows_a_scheme(labels):
            return "letters"
        return "types" if labels.is_mostly_outside else None
    if notation.has_spans and not notation.is_guessed:
        return "letters"
    if has_plain_types(labels):
        return "types"
    if not notation.is_convincing:
        return None
    strays = {notation.outside} if notation.is_guessed else {*notation.strays}
    n_strays = labels.count(v for v in labels.values if strays & {*members_of(v)})
    is_rare = n_strays < MAX_STRAYS * np.count_nonzero(labels.tagged)
    if notation.is_guessed and (not is_rare or notation.outside in labels.like):
        return "letters"
    if is_rare or labels.is_mostly_outside:
        raise _stray_tag_error(
            labels, next(tag for tag in labels.tags if tag in strays)
        )
    return None


def _stray_tag_error(labels: Labels, stray: Any) -> ValueError:
    return ValueError(
        f"{locate_tag(labels, stray)}, but nearly all others are span tags like "
        "'B-NP' or 'O'. Correct it or, to treat all tags as plain labels, fit "
        "with scheme=None and score by token accuracy."
    )


def _follows_a_scheme(labels: Labels) -> bool:
    n_spans = len(find_spans(labels).starts)
    n_valid = len(find_spans(labels, strict_scheme=_closest_scheme(labels)).starts)
    return n_spans - n_valid <= max(1, _MAX_BROKEN * n_spans)


def marks_spans(labels: Labels) -> bool:
    """Tell whether a corpus's tags mark spans, and refuse strays among span tags."""
    return span_style(labels) is not None


def detect_scheme(y: TagLists | Labels) -> str | None:
    """Find out which scheme span tags follow.

    Parameters
    ----------
    y : list of list of str
        The tags of each sentence.

    Returns
    -------
    {"IOB1", "IOB2", "IOE2", "BIOES", "BILOU", "BMES", "IO"} or None
        The closest scheme, or None if the tags do not mark spans.

    Examples
    --------
    >>> detect_scheme([["I-PER", "B-PER", "O"]]), detect_scheme([["B-PER", "O"]])
    ('IOB1', 'IOB2')
    >>> detect_scheme([["O", "O", "NAME"]]), detect_scheme([["O", "V", "N"]])
    ('IO', None)
    """
    labels = as_labels(y)
    style = span_style(labels)
    if style is None:
        return None
    return "IO" if style == "types" else _closest_scheme(labels)


def _closest_scheme(labels: Labels) -> str:
    reading = Reading(labels)
    counts = reading.count_letters()
    closing = {name: sum(counts[c] for c in name) for name in ("LU", "ES")}
    if max(closing.values()) > MAX_STRAYS * counts["B"]:
        if closing["LU"] > closing["ES"]:
            return "BILOU"
        if counts["M"] > counts["I"]:
            return "BMES"
        opening = counts["B"] + counts["S"]
        return "BIOES" if opening > MAX_STRAYS * counts["E"] else "IOE2"
    opens = reading.inside() & ~reading.same_type[:-1] & ~reading.beside_partial()[0]
    with_b, with_i = (np.count_nonzero(opens & reading.has(c)) for c in "BI")
    # Real data in either scheme has a few mistakes, and IOB2 can express them all.
    return "IOB1" if with_b < MAX_STRAYS * with_i else "IOB2"


def check_outside(labels: Labels, name: str = "y") -> None:
    """Refuse span tags in which unknown tags seem to stand for O.

    A tagger could never learn from such tags that a token is outside all spans.
    """
    notation = labels.notation
    if None not in labels.values or notation.outside is not None:
        return
    if has_lettered_outside(labels):
        return
    n_tagged = count_by_sentence(labels.tagged, labels.offsets)
    has_gaps = (n_tagged > 0) & (n_tagged < np.diff(labels.offsets))
    if notation.has_spans and notation.is_typed and has_gaps.any():
        raise ValueError(
            f"Sentence {has_gaps.argmax()} of {name} has unknown tags beside span "
            f"tags, and no token of {name} is or may be 'O'. Write 'O' for the tokens "
            "outside spans: None, '' and -100 all mean unknown. If every token is in a "
            "span, give an unknown one the set of its possible tags."
        )

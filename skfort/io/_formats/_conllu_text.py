"""What CoNLL-U records of the raw text that sentences were split from."""

import re
from collections.abc import Sequence
from typing import Any

from skfort.corpus import TextSource
from skfort.io._columns._syntax import UNKNOWN
from skfort.io._splitter import INVISIBLE

_SPACE = re.compile(rf"(?:{INVISIBLE.pattern}|\u200b)*(?:\s|\Z)")
_MISC = {"": "SpaceAfter=No", " ": UNKNOWN}


def describe_text(
    X: Sequence[Any], first_id: int = 1
) -> tuple[list[str], list[list[str]] | None]:
    """Return each sentence's ``sent_id`` and ``text`` comments, and its MISC cells.

    A sentence that is not from raw text gets no comment and blank cells. If no sentence
    is, the cells are None.
    """
    comments, all_gaps = [""] * len(X), list(map(_gaps, X))
    if not any(all_gaps):
        return comments, None
    cells = []
    for index, (sentence, gaps) in enumerate(zip(X, all_gaps, strict=True)):
        cells.append([_MISC[gap] for gap in gaps or " " * len(sentence)])
        if gaps:
            # The text must be the forms, so line ends and invisible codes stay out.
            text = "".join(map(str.__add__, sentence, gaps)).rstrip()
            for key, value in ("sent_id", first_id + index), ("text", text):
                if key not in sentence.meta:
                    comments[index] += f"# {key} = {value}\n"
    return comments, cells


def _gaps(sentence: Any) -> list[str] | None:
    """Return the space or the empty string after each token, if that is known."""
    source = getattr(sentence, "source", None)
    if not isinstance(source, TextSource) or len(source.bounds) != len(sentence):
        return None
    document, ends = source.document, source.bounds[:, 1].tolist()
    return [" " if _SPACE.match(document, end) else "" for end in ends]

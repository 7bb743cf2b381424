"""Writing spans, which are given by character offset, on spaCy's tokens."""

from typing import Any

from spacy.tokens import Doc, SpanGroup
from spacy.tokens import Span as TokenSpan
from spacy.util import filter_spans

from skfort.corpus import Span

_CONFIDENCE = "skfort_confidence"
_INSIDE, _BEGINS = 1, 3  # Values of ``Token.ent_iob``.


def _key(span: TokenSpan) -> str:
    # spaCy's own storage would confuse two labels on the same tokens.
    return f"{_CONFIDENCE} {span.start_char} {span.end_char} {span.label_}"


def _confidence(span: TokenSpan) -> float | None:
    return span.doc.user_data.get(_key(span))


TokenSpan.set_extension(_CONFIDENCE, getter=_confidence, force=True)


def set_entities(doc: Doc, found: list[Span], name: str) -> None:
    """Put all spans in ``doc.spans[name]``, and those that fit in ``doc.ents``."""
    spans: list[Any] = [
        doc.char_span(start, end, str(label), alignment_mode="expand")
        for start, end, label, *_ in found
    ]
    scores = [span.confidence for span in found]
    offsets = [[span.start, span.end] for span in found]
    doc.spans[name] = SpanGroup(
        doc, name=name, attrs={"scores": scores, "offsets": offsets}, spans=spans
    )
    order = sorted(range(len(spans)), key=lambda index: -(scores[index] or 0))
    for index in reversed(order):
        doc.user_data[_key(spans[index])] = scores[index]

    # As spaCy's recognizer does, keep earlier entities and tokens blocked from any.
    earlier = list(doc.ents)
    marks = doc.to_array("ENT_IOB")
    is_taken = (marks == _INSIDE) | (marks == _BEGINS)
    blocked = [
        doc[at : at + 1]
        for at in is_taken.nonzero()[0].tolist()
        if not doc[at].ent_type
    ]
    free = (
        spans[i] for i in order if not is_taken[spans[i].start : spans[i].end].any()
    )
    doc.set_ents([*earlier, *filter_spans(free)], blocked=blocked)

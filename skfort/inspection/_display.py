"""Tagged text as HTML."""

import heapq
import os
import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import (
    Documents,
    Sentences,
    SpanLists,
    TagLists,
    check_aligned,
    flatten,
    object_array,
    offsets_of,
)
from skfort.inspection._marks import (
    Difference,
    Marking,
    compare,
    read_marks,
    read_samples,
)
from skfort.io import write_atomically

_NOTEBOOK_SAMPLES = 200
_GOLDEN_ANGLE = 137.5  # Each next hue is far from all earlier ones.
_NOT_HTML = re.compile("[\0\ud800-\udfff]")
_STYLE = """
.skfort { color: #1f2933; background: white; font: 16px/1.5 system-ui, sans-serif }
.skfort .sample { display: flex; gap: 0.8em; align-items: baseline; padding: 0.5em 0;
  border-top: 1px solid #d9dee3 }
.skfort .index { min-width: 2em; color: #7b8794; font-size: 0.75em; text-align: right }
.skfort .text { flex: 1; min-width: 0; line-height: 2.4; white-space: pre-wrap;
  overflow-wrap: anywhere; text-align: start }
.skfort mark { --fill: hsl(var(--hue) 75% 88%); --line: hsl(var(--hue) 45% 62%);
  padding: calc(0.1em + var(--depth) * 0.16em) 0.25em; border: 1px solid var(--line);
  border-radius: 0.3em; background: var(--fill); color: inherit;
  -webkit-box-decoration-break: clone; box-decoration-break: clone }
.skfort mark.wrong { border: 2px solid #b54700 }
.skfort mark.gold { border: 2px dashed #00629b; background: none }
.skfort .label { margin-inline-start: 0.4em; font-size: 0.68em; font-weight: 600;
  white-space: nowrap; unicode-bidi: isolate; line-height: 1.3; user-select: none }
.skfort .label small { color: #52606d; font-size: 1em; font-weight: 400 }
.skfort .label del { color: #b54700; font-size: 1em }
.skfort .label ins { color: #00629b; font-size: 1em; text-decoration: none }
.skfort.tags .text { line-height: 1.4 }
.skfort.tags mark { display: inline-flex; flex-direction: column; align-items: center;
  margin-block: 0.15em }
.skfort.tags .label { margin: 0 }
"""
_PAGE = """<!DOCTYPE html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'">
<title>skfort</title>
<body style="max-width: 60rem; margin: 2rem auto; padding: 0 1rem">
"""


class _Box(NamedTuple):
    """A mark as it is drawn, by its characters."""

    start: int
    end: int
    hue: int
    kind: str
    label: str  # As HTML.


class Display:
    """Tagged text as HTML, which a notebook draws. `show` returns one.

    A notebook draws the first 200 samples. Index it as you would an array to choose
    others: they keep their numbers and their colours.

    Parameters
    ----------
    rows : list of str
        The HTML of each sample.
    has_spans : bool
        Whether the marks are spans, and not the tags of single tokens.

    Examples
    --------
    >>> page = show([["Hi"], ["Ann"]], [["O"], ["B-PER"]])
    >>> page[1:].save(getfixture("tmp_path") / "tags.html")
    """

    def __init__(self, rows: list[str], has_spans: bool) -> None:
        self._rows, self._has_spans = rows, has_spans

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, key: Any) -> "Display":
        return Display([*np.atleast_1d(object_array(self._rows)[key])], self._has_spans)

    def __repr__(self) -> str:
        return f"<Display of {len(self):,} samples: see it in a notebook, or save it>"

    def _body(self) -> str:
        kind = "spans" if self._has_spans else "tags"
        return f'<div class="skfort {kind}">\n{"".join(self._rows)}</div>\n'

    def _repr_html_(self) -> str:
        n_more = len(self) - _NOTEBOOK_SAMPLES
        more = f"<p>And {n_more:,} more.</p>" if n_more > 0 else ""
        return f"<style>{_STYLE}</style>{self[:_NOTEBOOK_SAMPLES]._body()}{more}"

    def to_html(self) -> str:
        """Return a whole page, which loads nothing and runs no script.

        Returns
        -------
        str
            The HTML.
        """
        return f"{_PAGE}<style>{_STYLE}</style>\n{self._body()}"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file.

        Parameters
        ----------
        path : str or path
            The file, whose name must end in ``.html``.
        """
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(
                f"A page is HTML, so give {path} a name that ends in .html."
            )
        with write_atomically(path) as file:
            file.write(self.to_html())


def show(
    X: Sentences | Documents,
    tags: TagLists | SpanLists,
    gold: TagLists | SpanLists | None = None,
    *,
    confidence: Sequence[Sequence[float]] | None = None,
) -> Display:
    """Return sentences or documents with their spans or tags in colour.

    Parameters
    ----------
    X : list of list of str, or list of str
        The sentences, or raw documents.
    tags : list of list
        Each token's tag, or spans as ``(start, end, label)``, which may nest. A `Span`
        from ``predict_spans`` or `EntityRecognizer` also shows its confidence.
    gold : list of list, default=None
        The right tags or spans. A wrong label is then struck through, and a gold span
        that was not found has a dashed outline.
    confidence : list of list of float, default=None
        A number for each token, such as the largest of its ``predict_proba``. A span
        shows the least of its tokens' numbers.

    Returns
    -------
    Display
        A notebook draws it, and its ``save`` writes one HTML file.

    See Also
    --------
    error_table : The differences from the gold labels, as a table.

    Examples
    --------
    >>> page = show(["Ann left Oslo."], [[(0, 3, "PER")]], gold=[[(9, 13, "LOC")]])
    >>> page.save(getfixture("tmp_path") / "names.html")
    """
    samples = read_samples(X)
    sides, has_spans = read_marks(samples, *([tags] if gold is None else [gold, tags]))
    if confidence is not None:
        numbers = check_aligned(confidence, offsets_of(samples), "confidence")
        sides[-1] = [
            [mark._replace(confidence=min(own[mark.start : mark.end])) for mark in row]
            for row, own in zip(sides[-1], numbers, strict=True)
        ]
    labels = sorted({mark.label for mark in flatten(flatten(sides))}, key=str)
    hues = {
        label: round(200 + at * _GOLDEN_ANGLE) % 360 for at, label in enumerate(labels)
    }
    rows = []
    for index, (sample, *marks) in enumerate(zip(samples, *sides, strict=True)):
        pairs = (Difference("right", mark, mark) for mark in marks[0])
        boxes = _boxes(pairs if gold is None else compare(*marks), hues)
        text = _with_boxes(*_in_characters(sample, list(boxes)))
        rows.append(
            f'<div class="sample"><span class="index">{index}</span>'
            f'<div class="text" dir="auto">{text}</div></div>\n'
        )
    return Display(rows, has_spans)


def _text(value: Any) -> str:
    return escape(_NOT_HTML.sub("\ufffd", str(value)))


def _label(mark: Marking, element: str) -> str:
    sure = "" if mark.confidence is None else f" <small>{mark.confidence:.0%}</small>"
    return f"<{element}><bdi>{_text(mark.label)}</bdi></{element}>{sure}"


def _boxes(differences: Any, hues: dict[Any, int]) -> Iterator[_Box]:
    for kind, gold, found in differences:
        if found:
            label = _label(found, "span" if kind == "right" else "del")
            label += f" {_label(gold, 'ins')}" if kind == "type" else ""
            look = "right" if kind == "right" else "wrong"
            yield _Box(found.start, found.end, hues[found.label], look, label)
        if kind in ("missed", "boundary"):
            yield _Box(
                gold.start, gold.end, hues[gold.label], "gold", _label(gold, "ins")
            )


def _in_characters(sample: Any, boxes: list[_Box]) -> tuple[str, list[_Box]]:
    if isinstance(sample, str):
        return sample, boxes
    tokens = [*map(str, sample)]
    starts = [*accumulate((len(token) + 1 for token in tokens), initial=0)]
    moved = [
        box._replace(start=starts[box.start], end=starts[box.end] - 1) for box in boxes
    ]
    return " ".join(tokens), moved


def _with_boxes(text: str, boxes: list[_Box]) -> str:
    """Return the text with nested elements. A box that crosses another is cut."""
    waiting = [(box.start, -box.end, box) for box in boxes]
    heapq.heapify(waiting)
    # Each open box, with its HTML so far and the number of levels inside it.
    stack: list[list[Any]] = [[_Box(0, len(text), 0, "", ""), [], 0]]
    at = 0
    while waiting or len(stack) > 1:
        outer, parts, depth = stack[-1]
        if len(stack) > 1 and (not waiting or waiting[0][0] >= outer.end):
            stack.pop()
            label = outer.label and f'<span class="label">{outer.label}</span>'
            stack[-1][1].append(
                f'<mark class="{outer.kind}" style="--hue:{outer.hue};--depth:{depth}">'
                f"{''.join(parts)}{_text(text[at : outer.end])}{label}</mark>"
            )
            stack[-1][2], at = max(stack[-1][2], depth + 1), outer.end
            continue
        box = heapq.heappop(waiting)[2]
        if box.end > outer.end:
            heapq.heappush(
                waiting, (outer.end, -box.end, box._replace(start=outer.end))
            )
            box = box._replace(end=outer.end, label="")
        parts.append(_text(text[at : box.start]))
        stack.append([box, [], 0])
        at = box.start
    return "".join(stack[0][1]) + _text(text[at:])

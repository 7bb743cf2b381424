"""What the labelers share: finding a signal on sentences, and writing labels."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from skfort.corpus import SCHEMES, Sentence, complete_tag_set, split_tags


def with_extras(sentences: Iterable[Any], **extras: Iterable[Any]) -> list[Sentence]:
    """Return copies of the sentences, with a row of each keyword in their extras."""
    copies = [s.copy() if isinstance(s, Sentence) else Sentence(s) for s in sentences]
    for name, rows in extras.items():
        for sentence, row in zip(copies, rows, strict=True):
            sentence.extras[name] = row
    return copies


def meta_of(sentences: list[Any], key: str, advice: str) -> list[Any]:
    """Return each sentence's ``meta[key]``, which at least one must have."""
    values = [getattr(sentence, "meta", {}).get(key) for sentence in sentences]
    if values and all(value is None for value in values):
        raise ValueError(f"No sentence has meta[{key!r}]. {advice}")
    return [() if value is None else value for value in values]


class SpanWriter:
    """Writes one span at a time into a row of unknown tags.

    Where the span's type or extent leaves a choice, a token gets the set of all the
    tags that it could have in `scheme`.
    """

    def __init__(self, classes: Any, scheme: str) -> None:
        self._scheme, classes = scheme, complete_tag_set(classes, scheme)
        self._parts = dict(zip(classes, split_tags(classes, scheme), strict=True))
        self.types = sorted({t for letter, t in self._parts.values() if letter != "O"})
        self._any_of = cache(self._find_tags)

    def _find_tags(self, letters: str, kind: str | None) -> Any:
        """Return the tag, or the set of tags, with one of these prefixes and a type."""
        tags = frozenset(
            tag
            for tag, (letter, span_type) in self._parts.items()
            if letter in letters and kind in (None, span_type)
        )
        return tags if len(tags) > 1 else min(tags)

    def write(
        self,
        row: list[Any],
        start: int,
        stop: int,
        kind: str | None,
        is_whole: bool = True,
    ) -> None:
        """Mark ``row[start:stop]`` as a span of the type `kind`, or of any if None.

        If `is_whole` is False, the span may extend beyond these tokens.
        """
        first, middle, last, lone = list(SCHEMES.get(self._scheme, "IIII"))
        if not is_whole:
            lone += first + middle + last
            first, last = first + middle, middle + last
        if self._scheme == "IOB1":  # Whether it opens with B depends on its neighbour.
            first = lone = "BI"
        inner = [middle] * (stop - start - 2)
        letters = [first, *inner, last] if stop - start > 1 else [lone]
        row[start:stop] = [self._any_of(choice, kind) for choice in letters]
        # These schemes mark one edge of a span on the token beside it.
        if is_whole and self._scheme == "IOB2" and row[stop : stop + 1] == [None]:
            row[stop] = self._any_of("BO", None)
        if is_whole and self._scheme == "IOE2" and start and row[start - 1] is None:
            row[start - 1] = self._any_of("EO", None)

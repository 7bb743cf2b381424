"""Feature templates, and the numbered features that they have produced."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from skfort._utils import factorize
from skfort.corpus import NO_VALUES, SparseRows, Words, batches, flatten, language_of
from skfort.features._token._attributes import N_VIEWS, find_attribute, views
from skfort.features._token._lookup import (
    ABSENT,
    MAX_PARTS,
    conjunction_queries,
    count_columns,
    empty_slots,
    find_columns,
    forget_columns,
    renumber,
    simple_queries,
    write_rows,
)
from skfort.features._token._values import ValueTable

Template = tuple[tuple[str, int], ...]

_PART = re.compile(r"\s*([^\s\[\]|]+)\s*(?:\[\s*([+-]?\d{1,6})\s*\])?\s*")
_BATCH_TOKENS = 4096  # This many tokens' keys fit in the processor's cache.
_FEW_TOKENS = 64  # Below this, it is not worth finding the repeated tokens.


def parse_template(text: str) -> Template:
    """Read ``"word[-1]|shape"`` as ``(("word", -1), ("shape", 0))``."""
    matches = [_PART.fullmatch(part) for part in str(text).split("|")]
    if not all(matches) or len(matches) > MAX_PARTS:
        raise ValueError(
            f"Cannot read the template {text!r}. Join up to {MAX_PARTS} attributes "
            "with '|', each with an optional offset, as in 'word[-1]|suffix3'."
        )
    return tuple((match[1], int(match[2] or 0)) for match in matches if match)


def _template_name(template: Template) -> str:
    return "|".join(f"{name}[{at:+}]" if at else name for name, at in template)


class FeatureIndex:
    """Gives each feature a column, which it keeps when more are added.

    What depends on one word alone is looked up once for each distinct word.
    Iterating over the index gives the features' names.
    """

    def __init__(self, templates: Iterable[Template]) -> None:
        # Those with one part come first, then the bias, which has none.
        ordered = sorted({*templates, ()}, key=lambda t: (len(t) != 1, len(t), t))
        keys = np.empty((0, 1 + MAX_PARTS), np.int32)
        self.__setstate__({"templates": ordered, "values": ValueTable(), "keys": keys})
        self._normalizes_text = True

    def __getstate__(self) -> dict[str, Any]:
        keys = self._keys[: len(self)]
        return {
            "templates": self._templates,
            "values": self._values,
            "keys": keys,
            "normalizes_text": self._normalizes_text,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._templates, self._values = state["templates"], state["values"]
        self._normalizes_text = state.get("normalizes_text", False)
        self._n_simple = sum(len(template) <= 1 for template in self._templates)
        names = sorted({name for template in self._templates for name, _ in template})
        self._extras = [name for name in names if not find_attribute(name)]
        self._attributes = np.array(
            [find_attribute(n) or (N_VIEWS + self._extras.index(n), 0) for n in names],
            np.int32,
        ).reshape(-1, 2)
        self._parts = np.full((len(self._templates), 2 * MAX_PARTS), ABSENT, np.int32)
        for row, template in zip(self._parts, self._templates, strict=True):
            row[: 2 * len(template)] = flatten(
                (names.index(n), at) for n, at in template
            )
        self._reset(np.array(state["keys"]), len(state["keys"]))

    def __len__(self) -> int:
        return self._n_keys

    def __iter__(self) -> Iterator[str]:
        values = self._values.strings()
        heads = [
            (f"{_template_name(t)}=" if t else "bias", len(t)) for t in self._templates
        ]
        for template, *parts in self._keys[: len(self)].tolist():
            head, n_parts = heads[template]
            yield head + "|".join([values[part] for part in parts[:n_parts]])

    def name_some(self, columns: list[int]) -> list[str]:
        """Return the names of some features."""
        return list(self.select(np.array(columns, int)))

    def is_spelling(self) -> np.ndarray:
        """Return whether each feature looks at no other token than its own."""
        own = [
            not any(offset for _, offset in template) for template in self._templates
        ]
        return np.array(own)[self._keys[: len(self), 0]]

    def select(self, columns: np.ndarray) -> "FeatureIndex":
        """Return an index of only these features, in this order."""
        keys = self._keys[columns]
        # The sentence's edges keep their numbers.
        used = np.union1d(keys[:, 1:], [0, 1])
        keys[:, 1:] = used.searchsorted(keys[:, 1:])
        index = FeatureIndex(())
        values = self._values.select(used)
        index.__setstate__(self.__getstate__() | {"values": values, "keys": keys})
        return index

    def _reset(self, keys: np.ndarray, capacity: int) -> None:
        """Start a new hash table for `capacity` features, and insert `keys`."""
        self._keys = np.empty((capacity + 1, 1 + MAX_PARTS), np.int32)
        self._slots, self._n_keys = empty_slots(capacity), 0
        self._find(keys, grow=True)

    def _find(self, queries: np.ndarray, grow: bool) -> np.ndarray:
        if grow and (needed := len(self) + len(queries)) > len(self._keys):
            self._reset(self._keys[: len(self)], 2 * needed)
        found = np.empty(len(queries), np.int32)
        keys, queries = self._keys.view(np.int64), queries.view(np.int64)
        self._n_keys = find_columns(self._slots, keys, len(self), grow, queries, found)
        return found

    def _attribute_values(
        self, sentences: Sequence[Any], grow: bool, text: Words | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each token's word, and the values of each word's attributes."""
        extras = [_extra_column(sentences, name) for name in self._extras]
        if (
            not text
            and len(sentences) == 1
            and len(tokens := sentences[0]) <= _FEW_TOKENS
        ):
            words = np.arange(len(tokens), dtype=np.int32)
            languages = [language_of(tokens)]
        else:
            words, tokens, languages = text or Words.of(sentences)
            if extras:
                rows = list(zip(words.tolist(), *extras, strict=True))
                words, distinct = factorize(rows)
                forms, *extras = map(list, zip(*distinct, strict=True))
                tokens = [tokens[form] for form in forms]
                languages = [languages[form] for form in forms]
        if not self._normalizes_text:  # Format 1 folded every I as English does.
            languages = ["eng"]
        codes = views(tokens, languages, extras)
        return words, self._values.number(codes, len(tokens), self._attributes, grow)

    def rows(
        self, sentences: Sequence[Any], offsets: np.ndarray, min_count: int | None
    ) -> SparseRows:
        """Return the tokens' features, first adding new ones if `min_count` is given.

        A new conjunction is added only if it occurs `min_count` times.
        """
        if min_count is None:
            return self._rows(sentences, offsets, None)
        old = self._keys[: len(self)]
        try:
            return self._rows(sentences, offsets, min_count)
        except KeyboardInterrupt:  # The tables may hold entries that are not counted.
            self._reset(old, len(old))
            self._values.rebuild()
            raise

    def rows_of(
        self, sentences: Sequence[Any], offsets: np.ndarray, text: Words
    ) -> SparseRows:
        """Return the features of sentences whose words are numbered already."""
        return self._rows(sentences, offsets, None, text)

    def _rows(
        self,
        sentences: Sequence[Any],
        offsets: np.ndarray,
        min_count: int | None,
        text: Words | None = None,
    ) -> SparseRows:
        parts, n_simple = self._parts, self._n_simple
        n_tokens, n_old, grow = int(offsets[-1]), len(self), min_count is not None
        starts = np.zeros(n_tokens + 1, np.int64)
        columns = np.empty(n_tokens * len(parts), np.int32)
        if not n_tokens:
            return SparseRows(starts, columns, NO_VALUES, n_old)
        words, values = self._attribute_values(sentences, grow, text)
        queries = np.empty((len(values) * n_simple, 1 + MAX_PARTS), np.int32)
        simple_queries(values, parts[:n_simple], queries)
        by_word = self._find(queries, grow).reshape(len(values), n_simple)
        for batch in batches(offsets, _BATCH_TOKENS):
            bounds = offsets[batch.start : batch.stop + 1]
            n_queries = int(bounds[-1] - bounds[0]) * (len(parts) - n_simple)
            queries = np.empty((n_queries, 1 + MAX_PARTS), np.int32)
            conjunction_queries(words, bounds, values, parts, n_simple, queries)
            by_token = self._find(queries, grow)
            write_rows(words, bounds, parts, by_word, by_token, starts, columns)
        if min_count is not None:
            self._drop_rare(n_old, min_count, starts, columns)
        return SparseRows(starts, columns[: starts[-1]], NO_VALUES, len(self))

    def _drop_rare(self, n_old: int, min_count: int, starts: Any, columns: Any) -> None:
        """Drop the rare new features. The cost does not grow with the old ones."""
        new = self._keys[n_old : len(self)]
        counts = np.zeros(len(new), np.int32)
        count_columns(columns[: starts[-1]], n_old, counts)
        kept = counts >= np.where(new[:, 0] < self._n_simple, 1, min_count)
        numbers = (n_old + np.cumsum(kept, dtype=np.int32)) * kept - 1
        renumber(starts, columns, n_old, numbers)
        new = new.compress(kept, axis=0)
        if not n_old:  # Tables without spare room are the quickest to search.
            self._reset(new, len(new))
            self._values.rebuild()
            return
        forget_columns(self._slots, self._keys.view(np.int64), n_old, len(self))
        self._n_keys = n_old
        self._find(new, grow=True)


def _extra_column(sentences: Sequence[Any], name: str) -> list[str]:
    column: list[Any] = []
    for index, sentence in enumerate(sentences):
        values = getattr(sentence, "extras", {}).get(name, ())
        if len(values) != len(sentence):
            raise ValueError(
                f"A template uses {name!r}, which is not word, form, shape, prefixN or "
                f"suffixN, and sentence {index} has no extras[{name!r}] with a value "
                "for each token. Correct the template, or add that column to extras."
            )
        column.extend(values)
    return ["" if value is None else str(value) for value in column]

"""A corpus as the text of columns, and what reading that text back would change."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from skfort.corpus import FACTS, Sentence, batches, check_aligned, flatten, offsets_of
from skfort.io._files import FormatError
from skfort.io._records import UNKNOWN, Collector, Corpus, are_strings
from skfort.io._writing import facts_of, refuse_facts_in_meta

# A sentence's meta and facts, as the text of its comments.
Notes = dict[str, str | None]
# For each column, the cells of each sentence, or None if all are unknown.
Cells = list[Any]

_USE_JSONL = "write_jsonl can store it."
_BATCH_TOKENS = 10_000


class Draft:
    """A corpus that is about to be written as columns.

    Attributes
    ----------
    X, y : lists
    notes : list of Notes
    extras : list of str
        The names of all extras.
    values : list
        Each extra and then any tags, with one list a sentence.
    """

    def __init__(self, X: list[Any], y: Any, comments: bool) -> None:
        self.X, self.y = X, y
        self.notes: list[Notes] = [{}] * len(X)
        names: dict[str, Any] = {}
        for index, sentence in enumerate(X):
            if isinstance(sentence, Sentence):
                names |= sentence.extras
                if comments:
                    self.notes[index] = _notes(sentence, index)
        self.extras = list(names)
        self.values = [*map(self._extra, names)] + [y] * (y is not None)

    def _extra(self, name: str) -> list[Any]:
        rows = [getattr(s, "extras", {}).get(name, [None] * len(s)) for s in self.X]
        return check_aligned(rows, offsets_of(self.X), repr(name), "values")

    def sample(self, table: Cells, rows: Sequence[int]) -> str:
        """Return the text of doubtful sentences, unless a cell would break its row."""
        for index in rows:
            if not self.X[index]:
                raise ValueError(f"Sentence {index} is empty. Only {_USE_JSONL}")
            cells = flatten([column[index] for column in table if column])
            if _breaks_rows("".join(cells)):
                raise ValueError(
                    f"Sentence {index} has {next(filter(_breaks_rows, cells))!r:.50}, "
                    "and a column cannot hold a tab, a line break or a zero byte. "
                    f"{_USE_JSONL}"
                )
        return self.render(table, rows)

    def render(self, table: Cells, rows: Sequence[int]) -> str:
        """Return the text of some sentences, none of which is empty."""
        row: list[str] = []  # A place for each known cell, and the text after it.
        columns = []
        for column in table:
            if column is None:
                row[-1] += f"{UNKNOWN}\t"
            else:
                row += "", "\t"
                columns.append([column[index] for index in rows])
        row[-1] = f"{row[-1][:-1]}\n"
        comments = [*_comments([self.notes[index] for index in rows]), ""]
        offsets, parts = offsets_of(columns[0]), comments[:1]
        for batch in batches(offsets, _BATCH_TOKENS):
            after = slice(batch.start + 1, batch.stop + 1)
            ends = (len(row) * (offsets[after] - offsets[batch.start])).tolist()
            cells = row * (ends[-1] // len(row))
            for place, column in enumerate(columns):
                cells[2 * place :: len(row)] = flatten(column[batch])
            for end, following in zip(ends, comments[after], strict=True):
                cells[end - 1] = f"{row[-1]}\n{following}"
            parts.append("".join(cells))
        return "".join(parts)

    def first_change(
        self, text: str, parse: Callable[[str, Collector], Corpus], rows: Iterable[int]
    ) -> str | None:
        """Describe the first change, if any, in reading the text of these sentences."""
        text = text.removeprefix("\ufeff").replace("\r", "\n")  # As `open_text` does.
        try:
            X, y = parse(text, Collector("a sample of it", (None, None, None)))
        except FormatError as error:
            return f"It would not be readable ({error})"
        for at, index in enumerate(rows):
            new, tags = (X[at], y and y[at]) if at < len(X) else (Sentence(), [])
            for what, before, after in self._parts(index, new, tags):
                if before != after:
                    old, read = next(
                        pair
                        for pair in zip_longest(before, after)
                        if pair[0] != pair[1]
                    )
                    return (
                        f"Sentence {index} has the {what} {old!r:.50}, which would be "
                        f"read back as {read!r:.50}"
                    )
        return None

    def _parts(
        self, index: int, new: Sentence, tags: list[Any]
    ) -> Iterator[tuple[str, list[Any], list[Any]]]:
        """Yield each part of a sentence by name, as it is and as it was read back."""
        old, notes, facts = self.X[index], self.notes[index], facts_of(new)
        yield "token", old, new
        for name, values in getattr(old, "extras", {}).items():
            yield name, list(values), list(new.extras.get(name, []))
        for key in notes | facts:
            if key in FACTS:
                yield key, [notes.get(key)], [facts.get(key)]
            else:
                yield f"comment {key!r} =", [notes[key]], [new.meta.get(key, "nothing")]
        if self.y is not None:
            yield "tag", self.y[index], tags


def as_text(column: list[Any]) -> list[Sequence[str]]:
    """Return the cells for a column's values."""
    return [
        row if are_strings(row) else [UNKNOWN if v is None else str(v) for v in row]
        for row in column
    ]


def _notes(sentence: Sentence, index: int) -> Notes:
    refuse_facts_in_meta(sentence, index)
    return {
        str(key): value if value is None else str(value)
        for key, value in (sentence.meta | facts_of(sentence)).items()
        if not isinstance(value, (dict, list)) or key in FACTS
    }


def _comments(all_notes: list[Notes]) -> Iterator[str]:
    """Yield the lines above each sentence."""
    document = None
    for notes in all_notes:
        previous, document = document, notes.get("document")
        text = "" if document == previous else f"# newdoc id = {document or ''}\n"
        for key, value in notes.items():
            if key == "document":
                continue
            if value is None:
                text += f"# {key}\n"
            else:
                text += "".join([f"# {key} = {part}\n" for part in value.split("\n")])
        yield text


def _breaks_rows(text: str) -> bool:
    return "\t" in text or "\n" in text or "\r" in text or "\0" in text

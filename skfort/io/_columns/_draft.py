"""Writing sentences as columns, without losing anything.

Columns cannot escape a character. So before a file is touched, every sentence that is
in doubt is read back, and the write is refused if that would change it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse, zip_longest
from typing import Any

from skfort._utils import InputError, Option
from skfort.corpus import FACTS, Sentence, batches, check_aligned, flatten, offsets_of
from skfort.io._columns._syntax import UNKNOWN
from skfort.io._files import FilePath, FormatError, write_atomically
from skfort.io._stream._parser import Column, FormatParser
from skfort.io._stream._sentences import are_strings
from skfort.io._writing import facts_of, refuse_facts_in_meta

# A sentence's meta and facts, as the keys and values of its comments.
Notes = dict[str, str | None]
# Under each column's name, the cells of each sentence, or None if all are unknown.
CellTable = dict[Any, Any]

_AS_JSONL = Option("output_format", "jsonl", "write_jsonl")
_BATCH_TOKENS = 2_000  # Few enough for their cells to stay in the processor's cache.
# The words and keys that are read back as they stand, whatever surrounds them.
_is_plain_word = re.compile(
    r'"|(?![\s#"\ufeff]|-DOCSTART-)[^\t\n\r\0]++(?<!\s)'
).fullmatch
_is_plain_key = re.compile(r"(?!newdoc)\w+").fullmatch


def render_columns(
    table: CellTable, comments: Sequence[str], separator: str = "\t"
) -> str:
    """Return the text of sentences, each under its comments. None may be empty."""
    row: list[str] = []  # A place for each known cell, and the text after it.
    columns = []
    for column in table.values():
        if column is None:
            row[-1] += UNKNOWN + separator
        else:
            row += "", separator
            columns.append(column)
    row[-1] = f"{row[-1][:-1]}\n"
    offsets = offsets_of(columns[0])
    cells = row * int(offsets[-1])
    for place, column in enumerate(columns):
        cells[2 * place :: len(row)] = flatten(column)
    first, *others = *comments, ""
    for end, following in zip((len(row) * offsets[1:]).tolist(), others, strict=True):
        cells[end - 1] = f"{row[-1]}\n{following}"
    return first + "".join(cells)


class ColumnDraft:
    """A corpus that is about to be written as columns.

    Attributes
    ----------
    extras : list of str
        The names of all extras.
    values : list
        Each extra and then any tags, with one list a sentence.
    comments : list of str
        The text above each sentence.
    """

    def __init__(self, path: FilePath, X: list[Any], y: Any, comments: bool) -> None:
        self._path, self._X, self._y = path, X, y
        self._notes: list[Notes] = [{}] * len(X)
        names: dict[str, Any] = {}
        for index, sentence in enumerate(X):
            if isinstance(sentence, Sentence):
                names |= sentence.extras
                if comments:
                    self._notes[index] = _notes(sentence, index)
        self.extras = list(names)
        self.values = [*map(self._extra, names)] + [y] * (y is not None)
        self.comments = list(_comments(self._notes))

    def _extra(self, name: str) -> list[Any]:
        rows = [getattr(s, "extras", {}).get(name, [None] * len(s)) for s in self._X]
        return check_aligned(rows, offsets_of(self._X), repr(name), "values")

    def cells(self, names: list[str]) -> CellTable:
        """Return the extras and tags as text, under these names."""
        return dict(zip(names, map(_as_text, self.values), strict=True))

    def doubtful_sentences(self, names: list[str]) -> set[int]:
        """Find the sentences that might not survive being written and read again."""
        X = self._X
        found = {
            index
            for index, notes in enumerate(self._notes)
            if not X[index] or (notes and not _are_plain(notes))
        }
        found.update(_holding(X, set(filterfalse(_is_plain_word, set().union(*X)))))
        for name, column in zip(names, self.values, strict=True):
            kinds = {int if name == "head" else str, type(None)}
            if not kinds.issuperset(map(type, values := flatten(column))):
                return set(range(len(X)))
            if name != "head":
                known = set(values) - {None}
                odd = {*filterfalse(_is_plain_word, known), *known & {UNKNOWN}}
                found.update(_holding(column, odd))
        return found

    def first_change(
        self,
        top: str,
        table: CellTable,
        indices: list[int],
        parser: FormatParser,
        column: Column | None,
    ) -> str | None:
        """Read some sentences back under `top`, and describe any first change."""
        if not indices:
            return None
        text = (top + self._sample(table, indices)).removeprefix("\ufeff")
        text = text.replace("\r", "\n")  # As `open_text` does.
        try:
            parser.learn(text)
            if column is not None:
                parser.choose_tags(column)
            X, y, *_ = parser.parse(text)
        except FormatError as error:
            return f"It would not be readable ({error})"
        except UnicodeEncodeError as error:
            return _half_a_character(error)
        for at, index in enumerate(indices):
            new, tags = (X[at], y[at] if y else []) if at < len(X) else (Sentence(), [])
            for what, before, after in self._parts(index, new, tags):
                if before != after:
                    pairs = zip_longest(before, after)
                    old, read = next(pair for pair in pairs if pair[0] != pair[1])
                    return (
                        f"Sentence {index} has the {what} {old!r:.50}, which would be "
                        f"read back as {read!r:.50}"
                    )
        return None

    def _sample(self, table: CellTable, indices: list[int]) -> str:
        """Return the text of some sentences, unless a cell would break its row."""
        for index in indices:
            if not self._X[index]:
                problem = f"Sentence {index} is empty. Only "
                raise InputError(problem, _AS_JSONL, " can store it.")
            cells = flatten([column[index] for column in table.values() if column])
            if _breaks_rows("".join(cells)):
                raise InputError(
                    f"Sentence {index} has {next(filter(_breaks_rows, cells))!r:.50}, "
                    "and a column cannot hold a tab, a line break or a zero byte. ",
                    _AS_JSONL,
                    " can store it.",
                )
        sample = {
            n: cells and [cells[i] for i in indices] for n, cells in table.items()
        }
        return render_columns(sample, [*_comments(self._notes[i] for i in indices)])

    def _parts(
        self, index: int, new: Sentence, tags: list[Any]
    ) -> Iterator[tuple[str, list[Any], list[Any]]]:
        """Yield each part of a sentence by name, as it is and as it was read back."""
        old, notes, facts = self._X[index], self._notes[index], facts_of(new)
        yield "token", old, new
        for name, values in getattr(old, "extras", {}).items():
            yield name, list(values), list(new.extras.get(name, []))
        for key in notes | facts:
            if key in FACTS:
                yield key, [notes.get(key)], [facts.get(key)]
            else:
                yield f"comment {key!r} =", [notes[key]], [new.meta.get(key, "nothing")]
        if self._y is not None:
            yield "tag", self._y[index], tags

    def save(
        self,
        top: str,
        table: CellTable,
        change: str | None,
        edit: Callable[[list[Any], CellTable], None] | None = None,
    ) -> None:
        """Write the file unless there is a `change`. `edit` may alter each batch."""
        try:
            if not change:
                with write_atomically(self._path) as file:
                    file.write(top)
                    for batch in batches(offsets_of(self._X), _BATCH_TOKENS):
                        part = {n: cells and cells[batch] for n, cells in table.items()}
                        if edit:
                            edit(self._X[batch], part)
                        file.write(render_columns(part, self.comments[batch]))
                return
        except UnicodeEncodeError as error:
            change = _half_a_character(error)
        raise InputError(
            f"{self._path} was not written. {change}. Change it, or use ",
            _AS_JSONL,
            " for what columns cannot hold.",
        )


def check_column_names(names: list[str]) -> None:
    """Refuse names that a ``# global.columns`` line could not tell apart."""
    for name in names:
        if names.count(name) > 1 or name.split() != [name]:
            raise ValueError(
                f"Each column needs a one-word name of its own, but they would be "
                f"{names}. Rename or drop the extra {name!r}."
            )


def _as_text(column: list[Any]) -> list[Sequence[str]]:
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


def _comments(all_notes: Iterable[Notes]) -> Iterator[str]:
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


def _are_plain(notes: Notes) -> bool:
    return all(map(_is_plain_key, notes)) and all(
        text and text.isprintable() and text == text.strip() for text in notes.values()
    )


def _holding(rows: Sequence[Any], odd: set[str]) -> Iterator[int]:
    if odd:
        yield from (at for at, row in enumerate(rows) if not odd.isdisjoint(row))


def _breaks_rows(text: str) -> bool:
    return "\t" in text or "\n" in text or "\r" in text or "\0" in text


def _half_a_character(error: UnicodeEncodeError) -> str:
    return f"{error.object[error.start]!a} is half of a character"

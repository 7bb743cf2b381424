"""Giving back what a CoNLL-U file holds beside the tokens, tags and extras read.

A sentence's ``source`` is its file's `SourceColumns`, its comments and its rows.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from skfort.corpus import TextSource
from skfort.io._columns._draft import CellTable
from skfort.io._columns._syntax import NOT_A_WORD, UNKNOWN
from skfort.io._stream._sentences import SentenceBuilder


class SourceColumns(NamedTuple):
    """The columns of a file, and those that were handed over as tags or extras."""

    names: tuple[str, ...]
    taken: frozenset[str]
    tags: str | None


def _source_of(sentence: Any) -> Any:
    source = getattr(sentence, "source", None)
    return None if isinstance(source, TextSource) else source


def source_columns(X: Sequence[Any]) -> dict[str, bool]:
    """Return the columns of the sentences' files, and whether each is given back."""
    sources = filter(None, (_source_of(sentence) for sentence in X))
    columns: dict[str, bool] = {}
    for names, taken, _ in dict.fromkeys(source[0] for source in sources):
        columns |= {n: columns.get(n, False) or n not in taken for n in names}
    return columns


def multiword_tokens(sentence: Any) -> list[tuple[int, int, str]]:
    """Return the first word, the word after the last, and the form of each range."""
    if not (source := _source_of(sentence)) or "-" not in source[2]:
        return []
    old = _split_columns(source[2], source[0].names)
    non_words = _find_non_words(old.get("id", []))
    if _without(old["form"], non_words) != sentence:
        return []
    ranges = [(*old["id"][at].partition("-")[::2], old["form"][at]) for at in non_words]
    return [
        (int(first) - 1, int(last), form)
        for first, last, form in ranges
        if last and 0 < int(first) <= int(last) <= len(sentence)
    ]


def restore_comments(X: Sequence[Any], comments: list[str]) -> None:
    """Put back the file's own comments where the new ones say the same."""
    n_documents = 0
    for index, (sentence, new) in enumerate(zip(X, comments, strict=True)):
        if source := _source_of(sentence):
            old = source[1]
            if "\t\n" in old:  # A spreadsheet pads comments to the width of the rows.
                old = "\n".join(line.rstrip("\t") for line in old.split("\n"))
            if old == new or _meaning(old, n_documents) == _meaning(new, n_documents):
                comments[index] = old
        n_documents += new.startswith("# newdoc")


def _meaning(comments: str, n_documents: int) -> tuple[Any, ...]:
    builder = SentenceBuilder("")
    builder.n_documents = n_documents
    builder.add_comments(comments)
    return builder.meta, builder.document, builder.declares_unknown


def restore_rows(
    X: Sequence[Any], table: CellTable, given: Collection[str], has_tags: bool
) -> None:
    """Put the columns that were not `given`, ranges and empty nodes into `table`."""
    blanks = [[UNKNOWN] * len(sentence) for sentence in X]
    for name, column in table.items():
        table[name] = column or blanks.copy()
    for index, sentence in enumerate(X):
        if not (source := _source_of(sentence)):
            continue
        (names, taken, tags), _, rows = source
        old = _split_columns(rows, names)
        non_words = _find_non_words(old.get("id", []))
        # Once the words have changed, the old heads and ranges may point anywhere.
        if _without(old["form"], non_words) != sentence:
            continue
        is_blanked = not has_tags and tags and tags not in given
        if is_blanked and {*_without(old[tags], non_words)} != {UNKNOWN}:
            raise ValueError(
                f"The sentences were read with their tags in {tags!r}, and writing "
                "them without y would blank that column. Pass the tags as y, or read "
                "the file with column=None to keep it. To blank it, pass None for "
                "every tag."
            )
        for name, column in table.items():
            if name in old and name not in taken and name not in given:
                column[index] = old[name]
            elif non_words:
                column[index] = cells = list(column[index])
                for at in non_words:
                    cells.insert(at, old[name][at] if name in old else UNKNOWN)


def _without(cells: list[str], rows: list[int]) -> list[str]:
    return (
        [cell for row, cell in enumerate(cells) if row not in rows] if rows else cells
    )


def _find_non_words(ids: list[str]) -> list[int]:
    if "".join(ids).isdecimal():
        return []
    return [at for at, id_ in enumerate(ids) if NOT_A_WORD.fullmatch(id_)]


def _split_columns(rows: str, names: Sequence[str]) -> dict[str, list[str]]:
    width, text = len(names), rows.replace("\n", "\t")
    cells = text.split("\t")[:-1]
    if " " in text or "\t\t" in text or text[0] == "\t":
        lines = (line.split("\t")[:width] for line in rows.split("\n")[:-1])
        cells = [cell.strip(" ") or cell or UNKNOWN for row in lines for cell in row]
    return {name: cells[at::width] for at, name in enumerate(names)}

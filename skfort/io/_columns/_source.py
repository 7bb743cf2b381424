"""Giving back what a CoNLL-U file holds beside the tokens, tags and extras read.

A sentence's ``source`` is its `Reading`, its text, and where its rows start in that.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from skfort.io._records import NOT_A_WORD, UNKNOWN, Collector


class Reading(NamedTuple):
    """The columns of a file, and those that were handed over as tags or extras."""

    names: tuple[str, ...]
    taken: frozenset[str]


def source_columns(X: Sequence[Any]) -> dict[str, bool]:
    """Return the columns of the sentences' files, and whether each is given back."""
    sources = filter(None, (getattr(sentence, "source", None) for sentence in X))
    columns: dict[str, bool] = {}
    for names, taken in dict.fromkeys(source[0] for source in sources):
        columns |= {n: columns.get(n, False) or n not in taken for n in names}
    return columns


def restore(
    text: str, X: Sequence[Any], names: list[str], given: Collection[str]
) -> str:
    """Put the other columns, ranges and empty nodes into the text written for X."""
    paragraphs, n_documents = text.split("\n\n"), 0
    for index, sentence in enumerate(X):
        paragraph = paragraphs[index]
        starts_document = paragraph.startswith("# newdoc")
        if source := getattr(sentence, "source", None):
            reading, old, start = source
            lines = paragraph.split("\n")
            comments, rows = lines[: -len(sentence)], lines[-len(sentence) :]
            old_comments = old[:start].split("\n")[:-1]
            if _say_the_same(old_comments, comments, n_documents):
                comments = old_comments
            new = _columns("\t".join(rows), names)
            rows = _merge(new, _columns(old[start:], reading.names), reading, given)
            paragraphs[index] = "\n".join([*comments, *rows])
        n_documents += starts_document
    return "\n\n".join(paragraphs)


def _columns(rows: str, names: Sequence[str]) -> dict[str, list[str]]:
    text = rows.replace("\n", "\t")
    cells = text.split("\t")
    if " " in text or "\t\t" in text or text.endswith("\t"):
        cells = [cell.strip(" ") or cell or UNKNOWN for cell in cells]
    return {name: cells[at :: len(names)] for at, name in enumerate(names)}


def _merge(
    new: dict[str, list[str]],
    old: dict[str, list[str]],
    reading: Reading,
    given: Collection[str],
) -> list[str]:
    ids = old.get("id", ["1"])
    others = []
    if not "".join(ids).isdecimal():
        places = [at for at, id_ in enumerate(ids) if NOT_A_WORD.fullmatch(id_)]
        for at in reversed(places):
            row = [old[name].pop(at) if name in old else UNKNOWN for name in new]
            others.append((at, "\t".join(row)))
    # Once the words have changed, the old heads and ranges may point anywhere.
    if old["form"] != new["form"]:
        others = []
    else:
        new |= {n: old[n] for n in (old.keys() & new) - reading.taken - {*given}}
    rows = [*map("\t".join, zip(*new.values(), strict=True))]
    for at, text in reversed(others):
        rows.insert(at, text)
    return rows


def _say_the_same(old: list[str], new: list[str], n_documents: int) -> bool:
    """Tell whether two sets of comments differ only in their order and spelling."""

    def meaning(comments: list[str]) -> tuple[Any, ...]:
        collector = Collector("", (None, None, None))
        collector.n_documents = n_documents
        collector.add_comments(comments)
        return collector.meta, collector.document, collector.declares_unknown

    return old == new or meaning(old) == meaning(new)

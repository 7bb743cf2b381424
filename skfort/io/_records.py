"""What the readers share: comments, facts and cells become sentences and tags."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from sys import intern
from typing import Any

from skfort.corpus import FACTS, Sentence
from skfort.io._files import FilePath, error_at

Fact = str | Callable[[Mapping[str, Any]], str | None] | None
Corpus = tuple[list[Sentence], Any]

UNKNOWN = "_"
_MISSING = {UNKNOWN, ""}
_NEW_DOCUMENT = {"newdoc", "newdoc id", "newdoc_id"}
DECLARATION = "# global.columns"
# The ID of a multiword range or an empty node, neither of which is a word.
NOT_A_WORD = re.compile(r"\d+[-.]\d+")


def declared_columns(comment: str) -> list[str]:
    """Return the lower-case names in a ``# global.columns`` comment."""
    return comment.partition("=")[2].lower().split()


def as_names(extras: str | Iterable[str]) -> list[str]:
    """Return the `extras` argument as a list."""
    return [extras] if isinstance(extras, str) else list(extras)


class Collector:
    """Gathers the sentences of one file, and follows which document it is in."""

    def __init__(self, path: FilePath, facts: Sequence[Fact]) -> None:
        self.path = path
        given = dict(zip(FACTS, facts, strict=True))
        self._functions = {name: f for name, f in given.items() if callable(f)}
        self._values = {
            n: f for n, f in given.items() if not (f is None or callable(f))
        }
        self.sentences: list[Sentence] = []
        self.meta: dict[str, Any] = {}
        self._document = ""
        self._n_documents = 0

    def add_comments(self, lines: Iterable[str]) -> None:
        """Keep comments for the next sentence."""
        meta = self.meta
        for line in lines:
            key, equals, value = line[1:].partition("=")
            key = key.strip()
            if key in _NEW_DOCUMENT:
                self._n_documents += 1
                self._document = value.strip() if equals else str(self._n_documents)
            elif key in meta and meta[key] is not None:
                meta[key] += "\n" + value.strip()
            elif key:
                meta[intern(key)] = value.strip() if equals else None

    def add(self, line: int, tokens: Iterable[str], extras: dict[str, Any]) -> None:
        """Add the sentence that starts on `line`, which takes over `meta`."""
        sentence = Sentence(tokens)
        sentence.extras = extras
        sentence.meta = meta = self.meta
        self.meta = {}
        if self._document:
            meta.setdefault("document", self._document)
        facts = self._values
        if self._functions:
            facts = facts | {n: self._ask(n, meta, line) for n in self._functions}
        if not meta.keys().isdisjoint(FACTS):
            facts = {name: meta.pop(name) for name in FACTS if name in meta} | facts
        for name in facts:
            setattr(sentence, name, facts[name])
        self.sentences.append(sentence)

    def _ask(self, name: str, meta: Mapping[str, Any], line: int) -> Any:
        try:
            return self._functions[name](meta)
        except KeyError as error:
            problem = (
                f"the {name} function asks for {error}, but this sentence has only "
                f"the comments {list(meta)}."
            )
            raise error_at(self.path, line, problem) from error

    def values(self, cells: Sequence[str], name: object, line: int) -> list[Any]:
        """Return a column of a sentence: None for unknown, and heads as integers."""
        values: list[Any] = list(map(intern, cells))
        if not _MISSING.isdisjoint(values):
            values = [None if cell in _MISSING else cell for cell in values]
        if str(name).lower() != "head":
            return values
        try:
            return [None if value is None else int(value) for value in values]
        except ValueError as error:
            problem = f"this sentence has a head that is not a number ({error})."
            raise error_at(self.path, line, problem) from None

"""What the readers share: comments, facts and cells become sentences and tags."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from sys import intern
from typing import Any

from skfort.corpus import Sentence
from skfort.io._files import FilePath, error_at

Fact = str | Callable[[Mapping[str, Any]], str | None] | None
Corpus = tuple[list[Sentence], Any]

FACTS = ("domain", "language", "task")
UNKNOWN = "_"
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
        self.facts = dict(zip(FACTS, facts, strict=True))
        self.sentences: list[Sentence] = []
        self._meta: dict[str, Any] = {}
        self._document = ""
        self._n_documents = 0

    def comment(self, line: str) -> None:
        """Keep a comment for the next sentence."""
        key, equals, value = line[1:].partition("=")
        key, value = key.strip(), value.strip()
        if key in ("newdoc", "newdoc id", "newdoc_id"):
            self._n_documents += 1
            self._document = value if equals else str(self._n_documents)
        elif self._meta.get(key) is not None:
            self._meta[key] += "\n" + value
        elif key:
            self._meta[intern(key)] = value if equals else None

    def add(
        self,
        line: int,
        tokens: Iterable[str],
        extras: Mapping[str, Sequence[Any]],
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        """Add the sentence that starts on `line`."""
        sentence = Sentence(tokens, extras=extras, meta=meta)
        meta = sentence.meta
        meta.update(self._meta)
        self._meta.clear()
        if self._document:
            meta.setdefault("document", self._document)
        for name, fact in self.facts.items():
            if callable(fact):
                fact = self._ask(fact, name, meta, line)
            elif fact is None:
                fact = meta.get(name)
            setattr(sentence, name, fact)
        for name in FACTS:
            meta.pop(name, None)
        self.sentences.append(sentence)

    def _ask(self, function: Any, name: str, meta: Mapping[str, Any], line: int) -> Any:
        try:
            return function(meta)
        except KeyError as error:
            problem = (
                f"the {name} function asks for {error}, but this sentence has only "
                f"the comments {list(meta)}."
            )
            raise error_at(self.path, line, problem) from error

    def values(self, cells: Sequence[str], name: object, line: int) -> list[Any]:
        """Return a column of a sentence: None for unknown, and heads as integers."""
        values: list[Any] = list(map(intern, cells))
        if UNKNOWN in values or "" in values:
            values = [None if cell in (UNKNOWN, "") else cell for cell in values]
        if str(name).lower() != "head":
            return values
        try:
            return [None if value is None else int(value) for value in values]
        except ValueError as error:
            problem = f"this sentence has a head that is not a number ({error})."
            raise error_at(self.path, line, problem) from None

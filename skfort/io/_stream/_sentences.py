"""Making sentences from tokens, comments and the facts that the user gives."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from skfort.corpus import FACTS, Sentence
from skfort.io._files import error_at

# A domain, language or task: one value, or a function of a sentence's comments.
Fact = str | Callable[[Mapping[str, Any]], str | None] | None

# A comment with this key says that the file's blank tags are unknown.
UNKNOWN_KEY = "global.unknown"
_FACTS = frozenset(FACTS)
_NEW_DOCUMENT = {"newdoc", "newdoc id", "newdoc_id"}
# MultiCoNER writes "# id 0a1f domain=en".
_ID_AND_DOMAIN = re.compile(r"id (\S+?)[\s,;]+domain")
_MAX_CACHED_KEYS = 100


class SentenceBuilder:
    """Makes the sentences of one file, and follows which document they are in.

    Attributes
    ----------
    meta : dict
        What goes to the ``meta`` of the next sentence.
    constant_facts : dict
        The facts that the user gave for every sentence.
    file : object
        Tells this file's documents from those of any other.
    declares_unknown : bool
        Whether a comment has said that blank tags are unknown.
    """

    def __init__(self, name: str, facts: Sequence[Fact] = (None, None, None)) -> None:
        self._name, self.file = name, object()
        given = {n: f for n, f in zip(FACTS, facts, strict=True) if f is not None}
        self._functions = {n: f for n, f in given.items() if callable(f)}
        self.constant_facts: dict[str, Any] = {
            n: f for n, f in given.items() if not callable(f)
        }
        self.meta: dict[str, Any] = {}
        self._keys: dict[str, str] = {}  # By the text before a comment's "=".
        self.document, self.n_documents = "", 0
        self.declares_unknown = False

    def add_comments(self, text: str) -> None:
        """Keep comments for the next sentence. Each ends with a line end."""
        meta, keys = self.meta, self._keys
        for line in text.split("\n")[:-1]:
            start, equals, value = line.partition("=")
            key = keys.get(start)
            if equals and key and key not in meta:
                meta[key] = value.strip()
            else:
                self._add_comment(start, value.strip() if equals else None)

    def _add_comment(self, start: str, value: str | None) -> None:
        key = start[1:].strip()
        if key in _NEW_DOCUMENT:
            self.n_documents += 1
            self.document = str(self.n_documents) if value is None else value
        elif key == UNKNOWN_KEY:
            self.declares_unknown = True
        elif self.meta.get(key) is not None:
            self.meta[key] += "\n" + (value or "")
        elif both := _ID_AND_DOMAIN.fullmatch(key):
            self.meta.update(id=both[1], domain=value)
        elif key:
            self.meta[key] = value
            if value is not None and len(self._keys) < _MAX_CACHED_KEYS:
                self._keys[start] = key

    def build(self, line: int, tokens: Iterable[str]) -> Sentence:
        """Return the sentence that starts on `line`, which takes over `meta`."""
        sentence = Sentence(tokens)
        meta, facts = self.meta, self.constant_facts
        sentence.meta, self.meta = meta, sentence.meta
        if self.document:
            meta.setdefault("document", self.document)
        if "document" in meta:
            sentence._file = self.file
        if self._functions:
            facts = facts | {n: self._compute(n, meta, line) for n in self._functions}
        if meta and not _FACTS.isdisjoint(meta):
            facts = {name: meta.pop(name) for name in FACTS if name in meta} | facts
        for name in facts:
            setattr(sentence, name, facts[name])
        return sentence

    def _compute(self, fact: str, meta: Mapping[str, Any], line: int) -> Any:
        try:
            return self._functions[fact](meta)
        except KeyError as error:
            problem = (
                f"the {fact} function asks for {error}, but this sentence has only "
                f"the comments {list(meta)}."
            )
            raise error_at(self._name, line, problem) from error


def are_strings(values: Sequence[Any]) -> bool:
    """Tell whether all values are strings."""
    try:
        "".join(values)  # Several times quicker than a look at each.
    except TypeError:
        return False
    return True

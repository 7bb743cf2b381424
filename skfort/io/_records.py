"""What the readers share: comments, facts and cells become sentences and tags."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from sys import intern
from typing import Any, NamedTuple

from skfort.corpus import FACTS, Sentence
from skfort.io._files import FilePath, error_at

Fact = str | Callable[[Mapping[str, Any]], str | None] | None
Corpus = tuple[list[Sentence], Any]

UNKNOWN = "_"
_FACTS = frozenset(FACTS)
_NEW_DOCUMENT = {"newdoc", "newdoc id", "newdoc_id"}
# MultiCoNER writes "# id 0a1f domain=en".
_ID_AND_DOMAIN = re.compile(r"id (\S+?)[\s,;]+domain")
_N_USUAL_KEYS = 100
DECLARATION = "# global.columns"
# A comment with this key says that the file's blank tags are unknown.
UNKNOWN_KEY = "global.unknown"
ROW = re.compile(r"^(?!# |-DOCSTART-).*\S.*", re.MULTILINE)
# The ID of a multiword range or an empty node, neither of which is a word.
NOT_A_WORD = re.compile(r"\d+[-.][1-9]\d*")
# How a spreadsheet saves these tokens, even between tabs.
QUOTED_SIGNS = {'"': '""""', ",": '","'}
_QUOTED = re.compile(r'"(?:[^"]|"")++"')


def unquote(cell: str) -> str:
    """Return a cell without the quotes that a spreadsheet put around it, if any."""
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def declare_columns(names: Iterable[object]) -> str:
    """Return the ``# global.columns`` line that names some columns."""
    return f"{DECLARATION} = {' '.join(map(str, names)).upper()}\n"


def declared_columns(comment: str) -> list[str]:
    """Return the lower-case names in a ``# global.columns`` comment."""
    return comment.partition("=")[2].lower().split()


def find_column(name: Any, names: Sequence[Any]) -> Any:
    """Return the one of `names` that `name` means, with or without a namespace.

    Examples
    --------
    >>> find_column("NER", ["form", "conll:ner"]), find_column("pos", ["form"])
    ('conll:ner', None)
    """
    name = str(name).lower()
    found = [other for other in names if str(other).rpartition(":")[2] == name]
    return name if name in names else found[0] if len(found) == 1 else None


def plus_column(name: str, names: Sequence[Any]) -> str:
    """Return the CoNLL-U Plus column for a name. A new one must have a namespace."""
    return find_column(name, names) or (name if ":" in name else f"skfort:{name}")


def are_strings(values: Sequence[Any]) -> bool:
    """Tell whether all values are strings."""
    try:
        "".join(values)  # Several times quicker than a look at each.
    except TypeError:
        return False
    return True


class Places(NamedTuple):
    """Which cells hold what, where the rows of a sentence are joined end to end."""

    tokens: slice
    tags: slice | None
    extras: dict[str, slice]


class _Values(dict[str, Any]):
    """What the cells of a column stand for. Equal cells share one object."""

    def __init__(self, name: object) -> None:
        self.update({UNKNOWN: None, "": None})
        self._convert: Any = int if str(name).lower() == "head" else intern

    def __missing__(self, cell: str) -> Any:
        self[cell] = value = self._convert(cell) if cell.strip(" ") else None
        return value


class Collector:
    """Gathers the sentences of one file, and follows which document it is in.

    Attributes
    ----------
    sentences : list of Sentence
    meta : dict
        The comments that await a sentence.
    tags : set
        The known tags that have been read from columns.
    """

    def __init__(self, path: FilePath, facts: Sequence[Fact]) -> None:
        self.path = path
        given = dict(zip(FACTS, facts, strict=True))
        self._functions = {name: f for name, f in given.items() if callable(f)}
        self._values = {
            n: f for n, f in given.items() if not (f is None or callable(f))
        }
        self.sentences: list[Sentence] = []
        self.meta: dict[str, Any] = {}
        self._keys: dict[str, str] = {}  # By how their comments start.
        self.document = ""
        self.n_documents = 0
        self.tags: set[Any] = set()
        self.declares_unknown = False

    def add_comments(self, lines: Iterable[str]) -> None:
        """Keep comments for the next sentence."""
        meta, keys = self.meta, self._keys
        for line in lines:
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
            if value is not None and len(self._keys) < _N_USUAL_KEYS:
                self._keys[start] = key

    def add(self, line: int, tokens: Iterable[str], extras: dict[str, Any]) -> None:
        """Add the sentence that starts on `line`, which takes over `meta`."""
        sentence = Sentence(tokens)
        meta, facts = self.meta, self._values
        sentence.extras, sentence.meta, self.meta = extras, meta, sentence.meta
        if self.document:
            meta.setdefault("document", self.document)
        if self._functions:
            facts = facts | {n: self._ask(n, meta, line) for n in self._functions}
        if meta and not _FACTS.isdisjoint(meta):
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


class ColumnReader:
    """Turns the cells of sentences into tokens, tags and extras.

    An unknown cell is read as None, and a head as an integer.
    """

    def __init__(
        self, collector: Collector, column: object, extras: Iterable[str]
    ) -> None:
        self._collector = collector
        self._y: list[list[Any]] | None = None if column is None else []
        self._share = dict[str, str]().setdefault  # Equal tokens share one object.
        self._tags = _Values(column)
        self._tag = self._tags.__getitem__
        self._extras = [(name, _Values(name).__getitem__) for name in extras]

    def add(self, line: int, cells: list[str], places: Places) -> None:
        """Add the sentence that starts on `line`."""
        words, tags, wanted = cells[places.tokens], places.tags, {}
        try:
            if tags and self._y is not None:
                self._y.append([*map(self._tag, cells[tags])])
            for name, value in self._extras:
                wanted[name] = [*map(value, cells[places.extras[name]])]
        except ValueError as error:
            problem = f"this sentence has a head that is not a number ({error})."
            raise error_at(self._collector.path, line, problem) from None
        self._collector.add(line, map(self._share, words, words), wanted)

    def corpus(self) -> Corpus:
        """Return X and y."""
        self._collector.tags |= {*self._tags.values()} - {None}
        return self._collector.sentences, self._y

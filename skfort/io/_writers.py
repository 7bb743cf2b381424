"""Writing the three formats.

Neither of the column formats can escape anything. So their writers read their own text
back before they touch the file, and refuse whatever would come back changed.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from numbers import Real
from typing import Any

from skfort.corpus import (
    FACTS,
    Labels,
    Sentence,
    check_aligned,
    check_sentences,
    collector_paused,
    flatten,
    offsets_of,
    sorted_tags,
)
from skfort.io._conll import parse_conll
from skfort.io._conllu import COLUMNS, parse_conllu, word_ids
from skfort.io._files import FilePath, FormatError, write_atomically
from skfort.io._records import DECLARATION, UNKNOWN, Collector, Corpus, are_strings

_USE_JSONL = "write_jsonl can store it."


@collector_paused()
def write_conllu(
    path: FilePath,
    X: Any,
    y: Any = None,
    column: str = "upos",
    *,
    comments: bool = True,
) -> None:
    """Write sentences as CoNLL-U, replacing the file in one step.

    Extras go to the columns of their names. Any name outside the standard ten adds
    a column, which makes the file CoNLL-U Plus. None is written as ``_``.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    X : sentences
    y : one list of tags a sentence, default=None
    column : str, default="upos"
        The column for `y`.
    comments : bool, default=True
        Whether to write each sentence's facts and ``meta``, as text.

    Raises
    ------
    ValueError
        If something would not be read back the same, such as a set of tags or a
        token with a tab. The file is then left as it was.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.conllu"
    >>> write_conllu(path, [Sentence(["Hi"], language="eng")], [["INTJ"]])
    >>> print(path.read_text())
    # language = eng
    1   Hi  _   INTJ    _   _   _   _   _   _
    """
    X, y = _check(X, y)
    X = _as_comments(X, comments)
    extras, column = _extra_names(X), column.lower()
    given = [name.lower() for name in extras] + [column] * (y is not None)
    _check_names(["id", "form", *given])
    names = list(dict.fromkeys([*COLUMNS, *given]))

    def cells(index: int) -> list[Sequence[str]]:
        size = len(X[index])
        columns = dict(zip(given, _cells(X, y, index, extras), strict=True))
        columns.update(id=word_ids(size), form=X[index])
        unknown = [UNKNOWN] * size
        return [columns.get(name, unknown) for name in names]

    def parse(text: str, collector: Collector) -> Corpus:
        return parse_conllu([text], collector, None if y is None else column, extras)

    text = _declare(names) * (len(names) > len(COLUMNS)) + _render(X, cells)
    _save(path, text, _first_change(text, parse, X, y))


@collector_paused()
def write_conll(
    path: FilePath, X: Any, y: Any = None, *, comments: bool = True
) -> None:
    """Write sentences as tab-separated columns, replacing the file in one step.

    The token comes first, then any extras, then the tag, which is ``_`` if unknown.
    With extras, a ``# global.columns`` line names the columns.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    X : sentences
    y : one list of tags a sentence, default=None
    comments : bool, default=True
        Whether to write each sentence's facts and ``meta``, as text. Turn it off for
        programs that know no comments.

    Raises
    ------
    ValueError
        If something would not be read back the same, such as a set of tags or a
        token with a tab. The file is then left as it was.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.conll"
    >>> write_conll(path, [["New York", "calling"]], [["B-LOC", None]])
    >>> path.read_text()
    'New York\\tB-LOC\\ncalling\\t_\\n\\n'
    """
    X, y = _check(X, y)
    X = _as_comments(X, comments)
    if y is None:
        y = [[None] * len(sentence) for sentence in X]
    extras = _extra_names(X)
    names = ["form", *(name.lower() for name in extras), "tag"]
    _check_names(names)

    def parse(text: str, collector: Collector) -> Corpus:
        return parse_conll(text, collector, -1, None, {n: n for n in extras})

    text = _render(X, lambda index: [X[index], *_cells(X, y, index, extras)])
    # Names also settle tokens that would pass for a header or for row numbers.
    change = None
    if X and (extras or _first_change(text, parse, X, y)):
        text = _declare(names) + text
        change = _first_change(text, parse, X, y)
    _save(path, text, change)


@collector_paused()
def write_jsonl(path: FilePath, X: Any, y: Any = None) -> None:
    """Write one JSON object a sentence, replacing the file in one step.

    This format holds any token, empty sentences, integer tags, sets of tags (as
    lists), and extras and ``meta`` of any type that JSON has.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    X : sentences
    y : one list of tags a sentence, default=None

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.jsonl"
    >>> write_jsonl(path, [Sentence(["leaves"], task="pos")], [[{"NOUN", "VERB"}]])
    >>> print(path.read_text())
    {"tokens": ["leaves"], "tags": [["NOUN", "VERB"]], "task": "pos"}
    """
    X, y = _check(X, y)
    encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
    with write_atomically(path) as file:
        for index, sentence in enumerate(X):
            record: dict[str, Any] = {"tokens": sentence}
            if y is not None:
                record["tags"] = y[index]
            try:
                file.write(encode(record | _json_notes(sentence)) + "\n")
            except (TypeError, ValueError) as error:
                problem = f"Sentence {index} cannot be written: {error}."
                raise ValueError(problem) from None


def _json_notes(sentence: Sentence) -> dict[str, Any]:
    """Return the extras, facts and meta of a sentence under their keys."""
    facts = _facts(sentence)
    if not (facts or sentence.extras or sentence.meta):
        return {}
    if taken := sentence.extras.keys() & {"tokens", "tags", "meta", *FACTS}:
        raise ValueError(f"rename the extras {sorted(taken)}")
    if taken := sentence.meta.keys() & set(FACTS):
        raise ValueError(
            f"{sorted(taken)} in meta would be read back as the sentence's own. Pass "
            "it as in Sentence(tokens, language=...), or rename the key"
        )
    for fact, value in facts.items():
        if not isinstance(value, (str, Real)):
            raise ValueError(f"its {fact} {value!r:.50} is no string or number")
    return sentence.extras | facts | ({"meta": sentence.meta} if sentence.meta else {})


def _plain(value: Any) -> Any:
    if isinstance(value, (set, frozenset)):
        return sorted_tags(value).tolist()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"JSON has no {type(value).__name__}, so convert {value!r:.50}")


def _check(X: Any, y: Any) -> tuple[list[Sentence], Any]:
    X = [s if isinstance(s, Sentence) else Sentence(s) for s in check_sentences(X)]
    if y is not None:
        y = check_aligned(y, offsets_of(X))
        if not all(map(are_strings, y)):
            y = list(Labels.from_tags(y).to_tags())
    return X, y


def _facts(sentence: Sentence) -> dict[str, Any]:
    if sentence.domain is sentence.language is sentence.task is None:
        return {}
    return {f: value for f in FACTS if (value := getattr(sentence, f)) is not None}


def _as_comments(X: list[Sentence], keep: bool) -> list[Sentence]:
    """Return the sentences with their facts and meta as text, or without them."""

    def convert(sentence: Sentence) -> Sentence:
        new = Sentence(sentence, extras=sentence.extras)
        if keep:
            meta = sentence.meta.items()
            new.meta = {str(k): v if v is None else str(v) for k, v in meta}
            for fact, value in _facts(sentence).items():
                setattr(new, fact, str(value))
        return new

    return [convert(s) if s.meta or _facts(s) else s for s in X]


def _extra_names(X: list[Sentence]) -> list[str]:
    return list(dict.fromkeys(flatten(sentence.extras for sentence in X)))


def _check_names(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1 or name.split() != [name]:
            raise ValueError(
                f"Each column needs a one-word name of its own, but they would be "
                f"{names}. Rename or drop the extra {name!r}."
            )


def _declare(names: list[str]) -> str:
    return f"{DECLARATION} = {' '.join(names).upper()}\n"


def _cells(X: list[Sentence], y: Any, index: int, extras: list[str]) -> list[Any]:
    """Return the extras and the tags of a sentence as text."""
    sentence = X[index]
    columns = [sentence.extras.get(name, [None] * len(sentence)) for name in extras]
    if y is not None:
        columns.append(y[index])
    return [
        cells
        if are_strings(cells)
        else [UNKNOWN if v is None else str(v) for v in cells]
        for cells in columns
    ]


def _render(X: list[Sentence], cells: Callable[[int], list[Sequence[str]]]) -> str:
    lines: list[str] = []
    document: str | None = None
    for index, sentence in enumerate(X):
        if not sentence:
            raise ValueError(f"Sentence {index} is empty. Only {_USE_JSONL}")
        notes = {**sentence.meta, **_facts(sentence)}
        previous, document = document, notes.pop("document", None)
        if document != previous:
            lines.append(f"# newdoc id = {document or ''}")
        for key, value in notes.items():
            if value is None:
                lines.append(f"# {key}")
            else:
                lines += [f"# {key} = {part}" for part in value.split("\n")]
        columns = cells(index)
        if _breaks_rows("".join(map("".join, columns))):
            cell = next(filter(_breaks_rows, flatten(columns)))
            raise ValueError(
                f"Sentence {index} has {cell!r:.50}, and a column cannot hold a tab, "
                f"a line break or a zero byte. {_USE_JSONL}"
            )
        lines += [*map("\t".join, zip(*columns, strict=True)), ""]
    return "\n".join([*lines, ""])


def _breaks_rows(text: str) -> bool:
    return "\t" in text or "\n" in text or "\r" in text or "\0" in text


def _first_change(
    text: str, parse: Callable[[str, Collector], Corpus], X: list[Sentence], y: Any
) -> str | None:
    """Describe the first thing that reading `text` would change, if any."""
    text = text.removeprefix("\ufeff").replace("\r", "\n")  # As `open_text` does.
    try:
        new_X, new_y = parse(text, Collector("the text", (None, None, None)))
    except FormatError as error:
        return f"It would not be readable ({error})"
    for index, sentence in enumerate(X):
        new = new_X[index] if index < len(new_X) else Sentence()
        tags = (None, None) if y is None else (y[index], new_y[index] if new else [])
        is_bare = not (
            sentence.extras or sentence.meta or _facts(sentence) or _facts(new)
        )
        if is_bare and sentence == new and tags[0] == tags[1]:
            continue
        parts = [*_parts(sentence, new), ("tag", tags[0] or [], tags[1] or [])]
        for what, before, after in parts:
            if list(before) != list(after):
                old, read = next(p for p in zip_longest(before, after) if p[0] != p[1])
                return (
                    f"Sentence {index} has the {what} {old!r:.50}, which would be read "
                    f"back as {read!r:.50}"
                )
    return None


def _parts(old: Sentence, new: Sentence) -> Iterator[tuple[str, Iterable, Iterable]]:
    yield "token", old, new
    for name, values in old.extras.items():
        yield name, values, new.extras.get(name, [])
    for fact in FACTS:
        yield fact, [getattr(old, fact)], [getattr(new, fact)]
    for key, value in old.meta.items():
        yield f"comment {key!r} =", [value], [new.meta.get(key, "nothing")]


def _save(path: FilePath, text: str, change: str | None) -> None:
    if change:
        raise ValueError(
            f"{path} was not written. {change}. Change it, or use write_jsonl for what "
            "columns cannot hold."
        )
    with write_atomically(path) as file:
        file.write(text)

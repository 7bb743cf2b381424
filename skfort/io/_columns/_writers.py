"""Writing the three formats.

Neither of the column formats can escape anything. So before they touch the file, their
writers read back every sentence that is in doubt, and refuse what would change.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from numbers import Real
from typing import Any

import orjson

from skfort.corpus import (
    FACTS,
    Labels,
    Sentence,
    batches,
    check_aligned,
    check_sentences,
    collector_paused,
    flatten,
    offsets_of,
    sorted_tags,
)
from skfort.io._columns._conll import parse_conll
from skfort.io._columns._conllu import COLUMNS, parse_conllu, word_ids
from skfort.io._columns._doubts import doubtful_rows, first_rows
from skfort.io._files import FilePath, FormatError, write_atomically
from skfort.io._records import DECLARATION, UNKNOWN, Collector, Corpus, are_strings

_USE_JSONL = "write_jsonl can store it."
_ONLY_JSON = (
    orjson.OPT_APPEND_NEWLINE
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
)
# For each column, the cells of each sentence, or None if all are unknown.
_Table = list[Any]
_BATCH_TOKENS = 10_000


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
    values = dict(zip(given, _values(X, y, extras), strict=True))
    cells: dict[str, Any] = {name: _as_text(rows) for name, rows in values.items()}
    cells.update(id=[word_ids(len(sentence)) for sentence in X], form=X)
    table = [cells.get(name) for name in names]

    def parse(text: str, collector: Collector) -> Corpus:
        return parse_conllu([text], collector, None if y is None else column, extras)

    top = _declare(names) * (len(names) > len(COLUMNS))
    rows = sorted(doubtful_rows(X, values))
    _refuse_breaks(table, rows)
    change = _first_change(top + _render(X, table, rows), parse, X, y, rows)
    _save(path, top + _render(X, table, range(len(X))), change)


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

    values = dict(zip(names[1:], _values(X, y, extras), strict=True))
    table = [X, *map(_as_text, values.values())]
    rows: Sequence[int] = first_rows(X)
    if len(rows) < len(X):
        rows = sorted({*rows, *doubtful_rows(X, values)})
    _refuse_breaks(table, rows)
    sample, top, change = _render(X, table, rows), "", None
    # Names also settle tokens that would pass for a header or for row numbers.
    if X and (extras or _first_change(sample, parse, X, y, rows)):
        top = _declare(names)
        change = _first_change(top + sample, parse, X, y, rows)
    text = sample if len(rows) == len(X) else _render(X, table, range(len(X)))
    _save(path, top + text, change)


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
    {"tokens":["leaves"],"tags":[["NOUN","VERB"]],"task":"pos"}
    """
    X, y = _check(X, y)
    with write_atomically(path) as file:
        file.buffer.writelines(_json_lines(X, y))


def _json_lines(X: list[Any], y: Any) -> Iterator[bytes]:
    for index, tokens in enumerate(X):
        record = (
            {"tokens": tokens} if y is None else {"tokens": tokens, "tags": y[index]}
        )
        try:
            if isinstance(tokens, Sentence) and (notes := _json_notes(tokens)):
                yield _json_with_notes(record | notes)
            else:
                yield orjson.dumps(record, _plain, _ONLY_JSON)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Sentence {index} cannot be written: {error}.") from None


def _json_with_notes(record: dict[str, Any]) -> bytes:
    # orjson is several times quicker, but it refuses more and writes NaN as null.
    with suppress(TypeError):
        if b"null" not in (line := orjson.dumps(record, option=_ONLY_JSON)):
            return line
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"), default=_plain)
    return f"{text}\n".encode()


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


def _check(X: Any, y: Any) -> tuple[list[Any], Any]:
    X = check_sentences(X)
    if y is not None:
        y = check_aligned(y, offsets_of(X))
        if not all(map(are_strings, y)):
            y = list(Labels.from_tags(y).to_tags())
    return X, y


def _facts(sentence: Sentence) -> dict[str, Any]:
    if sentence.domain is sentence.language is sentence.task is None:
        return {}
    return {f: value for f in FACTS if (value := getattr(sentence, f)) is not None}


def _as_comments(X: list[Any], keep: bool) -> list[Sentence]:
    """Return the sentences with their facts and meta as text, or without them."""

    def convert(sentence: Sentence) -> Sentence:
        new = Sentence(sentence, extras=sentence.extras)
        if keep:
            meta = sentence.meta.items()
            new.meta = {str(k): v if v is None else str(v) for k, v in meta}
            for fact, value in _facts(sentence).items():
                setattr(new, fact, str(value))
        return new

    X = [s if isinstance(s, Sentence) else Sentence(s) for s in X]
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


def _values(X: list[Sentence], y: Any, extras: list[str]) -> list[list[Any]]:
    """Return each extra and then the tags, with one list a sentence."""
    columns = []
    for name in extras:
        rows = [sentence.extras.get(name, [None] * len(sentence)) for sentence in X]
        columns.append(check_aligned(rows, offsets_of(X), repr(name), "values"))
    return columns + [y] * (y is not None)


def _as_text(column: list[Any]) -> list[Sequence[str]]:
    return [
        row if are_strings(row) else [UNKNOWN if v is None else str(v) for v in row]
        for row in column
    ]


def _render(X: list[Sentence], table: _Table, rows: Sequence[int]) -> str:
    """Return the text of some sentences, none of which is empty."""
    row: list[str] = []  # A place for each known cell, and the text that follows it.
    columns = []
    for column in table:
        if column is None:
            row[-1] += f"{UNKNOWN}\t"
        else:
            row += "", "\t"
            columns.append([column[index] for index in rows])
    row[-1] = f"{row[-1][:-1]}\n"
    comments = [*_comments(X[index] for index in rows), ""]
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


def _comments(X: Iterable[Sentence]) -> Iterator[str]:
    """Yield the lines above each sentence."""
    document = None
    for sentence in X:
        notes, text = sentence.meta | _facts(sentence), ""
        previous, document = document, notes.pop("document", None)
        if document != previous:
            text = f"# newdoc id = {document or ''}\n"
        for key, value in notes.items():
            if value is None:
                text += f"# {key}\n"
            else:
                text += "".join([f"# {key} = {part}\n" for part in value.split("\n")])
        yield text


def _refuse_breaks(table: _Table, rows: Iterable[int]) -> None:
    for index in rows:
        cells = flatten([column[index] for column in table if column])
        if not table[0][index]:
            raise ValueError(f"Sentence {index} is empty. Only {_USE_JSONL}")
        if _breaks_rows("".join(cells)):
            raise ValueError(
                f"Sentence {index} has {next(filter(_breaks_rows, cells))!r:.50}, and "
                f"a column cannot hold a tab, a line break or a zero byte. {_USE_JSONL}"
            )


def _breaks_rows(text: str) -> bool:
    return "\t" in text or "\n" in text or "\r" in text or "\0" in text


def _first_change(
    text: str,
    parse: Callable[[str, Collector], Corpus],
    X: list[Sentence],
    y: Any,
    rows: Iterable[int],
) -> str | None:
    """Describe the first change, if any, in reading the text of these sentences."""
    text = text.removeprefix("\ufeff").replace("\r", "\n")  # As `open_text` does.
    try:
        new_X, new_y = parse(text, Collector("a sample of it", (None, None, None)))
    except FormatError as error:
        return f"It would not be readable ({error})"
    for at, index in enumerate(rows):
        sentence, new = X[index], new_X[at] if at < len(new_X) else Sentence()
        tags = (None, None) if y is None else (y[index], new_y[at] if new else [])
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

"""Reading JSON Lines."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jiter import from_json

from skfort._utils import InputError, Option, as_list, collector_paused
from skfort.io._files import FilePath, error_at, open_text
from skfort.io._records import Collector, Corpus, Fact, are_strings


def read_jsonl(
    path: FilePath,
    column: str | None = "tags",
    *,
    token_column: str = "tokens",
    extras: str | Iterable[str] = (),
    domain: Fact = None,
    language: Fact = None,
    task: Fact = None,
    encoding: str = "utf-8",
) -> Corpus:
    """Read a file with one JSON object a sentence.

    A tag is a string, an integer, ``null`` (unknown) or a list (any of these, read
    as a set). Values that are not lists go to ``Sentence.meta``, and so do the items
    of an object under ``"meta"``.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    column : str or None, default="tags"
        The key of the tags, or None for untagged text.
    token_column : str, default="tokens"
        The key of the tokens.
    extras : str or list of str, default=()
        The keys of further lists with one value a token, for ``Sentence.extras``.
    domain, language, task : str or function, default=None
        A value for every sentence, or a function of a sentence's ``meta``. By
        default, the value under that key if there is one.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of Sentence
    y : list of lists of tags, or None if `column` is None

    See Also
    --------
    write_jsonl : Writes this format.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.jsonl"
    >>> _ = path.write_text('{"tokens": ["go", "on"], "tags": ["V", null], "id": 7}')
    >>> X, y = read_jsonl(path)
    >>> X, y, X[0].meta
    ([Sentence(['go', 'on'])], [['V', None]], {'id': 7})
    """
    collector = Collector(path, (domain, language, task))
    with open_text(path, encoding) as file:
        return parse_jsonl(file, collector, column, token_column, as_list(extras))


@collector_paused()
def parse_jsonl(
    lines: Iterable[str],
    collector: Collector,
    column: str | None,
    token_column: str,
    extras: list[str],
) -> Corpus:
    """Read the lines of a JSON Lines file."""
    y = []
    n_lists = len({token_column, column, *extras} - {None})
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            record = decode_record(line)
            tokens = _list_at(record, token_column, "token_column")
            if not are_strings(tokens):
                token = next(value for value in tokens if not isinstance(value, str))
                raise ValueError(f"the token {token!r:.50} is not a quoted string.")
            if column is not None:
                tags = _list_at(record, column, "column", tokens)
                y.append(tags if are_strings(tags) else list(map(_tag, tags)))
            wanted = {}
            for name in extras:
                wanted[name] = _list_at(record, name, "extras", tokens)
        except ValueError as error:
            raise error_at(collector.path, number, *error.args) from None
        if len(record) > n_lists:
            meta = {k: v for k, v in record.items() if not isinstance(v, list)}
            if isinstance(meta.get("meta"), dict):
                meta.update(meta.pop("meta"))
            collector.meta = meta
        collector.add(number, tokens, wanted)
    return collector.sentences, None if column is None else y


def decode_record(line: str) -> dict[str, Any]:
    """Return the object on one line."""
    advice = "JSON Lines has one whole object a line"
    try:
        record = _decode(line)
    except ValueError as error:
        cause = str(error).replace("line 1 column", "byte").partition(" at line")[0]
        problem = f"{line.strip()!r:.50} is not JSON ({cause})"
        raise ValueError(f"{problem}. {advice}.") from None
    if not isinstance(record, dict):
        raise ValueError(f"{advice}, but this is {record!r:.50}.")
    return record


def _decode(line: str) -> Any:
    try:
        # Unlike `json`, this gives equal short strings one object, and is quicker.
        return from_json(line.encode())
    except ValueError:
        with suppress(ValueError, RecursionError):
            return json.loads(line)  # It takes half a surrogate pair, as JSON does.
        raise


def _list_at(
    record: dict[str, Any], key: str, option: str, tokens: list[str] | None = None
) -> list[Any]:
    values = record.get(key)
    if not isinstance(values, list):
        lists = [name for name, value in record.items() if isinstance(value, list)]
        raise InputError(
            f"there is no list under {key!r}. The keys with lists are {lists}: choose "
            "with ",
            Option(option),
            ".",
        )
    if tokens is not None and len(values) != len(tokens):
        raise ValueError(
            f"{key!r} has {len(values)} values for {len(tokens)} tokens. Give one a "
            "token."
        )
    return values


def _tag(value: Any) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    members = value if isinstance(value, list) else []
    if members and all(isinstance(member, (str, int)) for member in members):
        return set(members)
    raise ValueError(
        f"{value!r:.50} is not a tag: a string, an integer, null, or a list of the "
        "possible tags."
    )

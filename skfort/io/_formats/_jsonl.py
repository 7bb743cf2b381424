"""Reading JSON Lines."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import orjson

from skfort._utils import InputError, Option, as_list
from skfort.io._files import FilePath, FormatError, error_at
from skfort.io._huge_integers import may_hold_huge_integer
from skfort.io._spans._read import refuse_span_file
from skfort.io._stream._corpus import Columns, Corpus, read_file
from skfort.io._stream._parser import Column, CorpusLayout, FormatParser, ParsedPiece
from skfort.io._stream._sentences import Fact, are_strings


def read_jsonl(
    path: FilePath,
    column: Columns | None = "tags",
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
        The file, which is gzipped if its name ends in ``.gz``.
    column : str, list of str or None, default="tags"
        The key of the tags, or None for untagged text. A list of keys gives each token
        a tuple.
    token_column : str, default="tokens"
        The key of the tokens.
    extras : str or list of str, default=()
        The keys of further lists with one value a token, for ``Sentence.extras``.
    domain, language, task : str or function, default=None
        A value for every sentence, or a function of a sentence's ``meta``. By
        default, the value under that key if there is one.
    encoding : str, default="utf-8"
        The encoding of the file.

    Returns
    -------
    X : list of Sentence
        The sentences.
    y : list of lists of tags, or None
        Their tags, unless `column` is None.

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
    parser = JsonLinesParser(
        path, (domain, language, task), token_column, as_list(extras)
    )
    try:
        return read_file(parser, path, column, encoding)
    except FormatError:
        refuse_span_file(path, encoding)
        raise


class JsonLinesParser(FormatParser):
    """Reads one JSON object a line. The position of a sentence is its line."""

    format = "jsonl"
    suffixes = (".jsonl", ".ndjson", ".json")

    def learn(self, text: str) -> bool:
        keys = []
        with suppress(ValueError):  # `parse` will report it.
            keys = _keys_of_lists(decode_record(text.lstrip().partition("\n")[0]))
        tokens = "tokens" if self.token_column is None else str(self.token_column)
        self.layout = CorpusLayout(self.format, keys, tokens)
        return not text.isspace()

    def choose_tags(self, column: Column) -> None:
        self.tag_column = "tags" if column == -1 else str(column)

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        token_key, tag_key = self.layout.token_column, self.tag_column
        extras = list(self.extras)
        n_lists = len({token_key, tag_key, *extras} - {None})
        X, y, positions, share = [], [], [], self.share
        lines = text.split("\n")
        is_risky = may_hold_huge_integer(text.encode())
        for index, line in enumerate(lines):
            if not line or line.isspace():
                continue
            try:
                record = decode_record(line)
                has_more = len(record) > n_lists
                if is_risky and may_hold_huge_integer(line.encode()):
                    record = json.loads(line)
                tokens = _list_at(record, token_key, "token_column")
                if not are_strings(tokens):
                    token = next(item for item in tokens if not isinstance(item, str))
                    raise ValueError(f"the token {token!r:.50} is not a quoted string.")
                if tag_key is not None:
                    tags = _list_at(record, tag_key, "column", tokens)
                    y.append(
                        share(tags) if are_strings(tags) else list(map(_tag, tags))
                    )
                if extras:
                    wanted = {n: _list_at(record, n, "extras", tokens) for n in extras}
            except ValueError as error:
                raise error_at(self.name, self.line + index, *error.args) from None
            if has_more:
                self.builder.meta = _meta_of(record)
            sentence = self.builder.build(self.line + index, share(tokens))
            if extras:
                sentence.extras.update(wanted)
            X.append(sentence)
            positions.append(index)
        return ParsedPiece(X, None if tag_key is None else y, len(lines) - 1, positions)


def decode_record(line: str) -> dict[str, Any]:
    """Return the object on one line."""
    advice = "JSON Lines has one whole object a line"
    try:
        record = orjson.loads(line)
    except ValueError:
        try:
            record = json.loads(line)  # It also takes NaN and half a surrogate pair.
        except (ValueError, RecursionError) as error:
            problem = f"{line.strip()!r:.50} is not JSON ({_cause_of(error)})"
            raise ValueError(f"{problem}. {advice}.") from None
    if not isinstance(record, dict):
        raise ValueError(f"{advice}, but this is {record!r:.50}.")
    return record


def _cause_of(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg}: character {error.colno}"
    if isinstance(error, RecursionError):
        return "it nests past the recursion limit"
    return str(error)


def _keys_of_lists(record: dict[str, Any]) -> list[str]:
    return [key for key, value in record.items() if isinstance(value, list)]


def _meta_of(record: dict[str, Any]) -> dict[str, Any]:
    meta = {key: value for key, value in record.items() if not isinstance(value, list)}
    if isinstance(meta.get("meta"), dict):
        meta.update(meta.pop("meta"))
    return meta


def _list_at(
    record: dict[str, Any], key: Any, option: str, tokens: list[str] | None = None
) -> list[Any]:
    values = record.get(key)
    if not isinstance(values, list):
        lists = _keys_of_lists(record)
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

"""Writing JSON Lines."""

import json
import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import orjson

from skfort._utils import collector_paused
from skfort.corpus import FACTS, Sentence, Sentences, TagLists, sorted_tags
from skfort.io._files import FilePath, write_atomically
from skfort.io._stream._sentences import are_strings
from skfort.io._writing import check_corpus, facts_of, refuse_facts_in_meta

# orjson would write these as null, and it refuses integers from this size on.
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_HUGE = 2**63


@collector_paused()
def write_jsonl(path: FilePath, X: Sentences, y: TagLists | None = None) -> None:
    """Write one JSON object a sentence, replacing the file in one step.

    This format holds any token, empty sentences, integer tags, sets of tags (as
    lists), and extras and ``meta`` of any type that JSON has.

    Parameters
    ----------
    path : str or path
        The file, which is gzipped if its name ends in ``.gz``.
    X : sentences
        The sentences to write.
    y : one list of tags a sentence, default=None
        Their tags, if they have any.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.jsonl"
    >>> write_jsonl(path, [Sentence(["leaves"], task="pos")], [[{"NOUN", "VERB"}]])
    >>> print(path.read_text())
    {"tokens":["leaves"],"tags":[["NOUN","VERB"]],"task":"pos"}
    """
    X, tags = check_corpus(X, y)
    with write_atomically(path) as file:
        file.buffer.writelines(_lines(X, tags))


def _lines(X: list[Any], y: Any) -> Iterator[bytes]:
    for index, tokens in enumerate(X):
        record = (
            {"tokens": tokens} if y is None else {"tokens": tokens, "tags": y[index]}
        )
        if has_notes := isinstance(tokens, Sentence):
            refuse_facts_in_meta(tokens, index)
        try:
            if has_notes:
                record |= _notes(tokens)
            yield encode_record(record)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise ValueError(f"Sentence {index} cannot be written: {error}.") from None


def encode_record(record: dict[str, Any]) -> bytes:
    """Return one line of JSON Lines."""
    try:
        return orjson.dumps(record, _plain, orjson.OPT_APPEND_NEWLINE)
    except TypeError:
        return orjson.dumps(_escaped(_plain(record)), option=orjson.OPT_APPEND_NEWLINE)


def _escaped(value: Any) -> Any:
    """Escape the strings, as half a surrogate pair has no UTF-8."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_escaped, value)]
    return orjson.Fragment(json.dumps(value)) if isinstance(value, str) else value


def _notes(sentence: Sentence) -> dict[str, Any]:
    """Return the extras, facts and meta of a sentence under their keys."""
    facts, extras, meta = facts_of(sentence), sentence.extras, sentence.meta
    for fact, value in facts.items():
        if not isinstance(value, str):
            if not isinstance(value, Real):
                raise ValueError(f"its {fact} {value!r:.50} is no string or number")
            facts[fact] = _plain(value)
    if extras and (taken := extras.keys() & {"tokens", "tags", "meta", *FACTS}):
        raise ValueError(f"rename the extras {sorted(taken)}")
    notes = _plain(extras) | facts if extras else facts
    if meta:
        notes["meta"] = _plain(meta)
    return notes


def _plain(value: Any) -> Any:
    """Return a value in the form that orjson writes without changing it."""
    if isinstance(value, list) and _are_plain(value):
        return value
    if isinstance(value, dict):
        return {str(k): v if type(v) is str else _plain(v) for k, v in value.items()}
    if value is None or isinstance(value, (str, orjson.Fragment)):
        return value
    if isinstance(value, (list, tuple)):
        return [*map(_plain, value)]
    if isinstance(value, float):
        is_finite = math.isfinite(value)
        return float(value) if is_finite else orjson.Fragment(_NOT_FINITE[str(value)])
    if isinstance(value, int):
        return value if abs(value) < _HUGE else orjson.Fragment(str(value))
    if isinstance(value, (set, frozenset)):
        return _plain(sorted_tags(value))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    raise TypeError(f"JSON has no {type(value).__name__}, so convert {value!r:.50}")


def _are_plain(values: list[Any]) -> bool:
    """Tell quickly whether all values are strings, or all are usual numbers."""
    if not values or isinstance(values[0], str):
        return are_strings(values)
    is_numeric = {int, float}.issuperset(map(type, values))
    return is_numeric and sum(map(abs, values)) < _HUGE

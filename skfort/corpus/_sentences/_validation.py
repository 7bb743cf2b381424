"""Checks of X, y and weights, whose errors name the sentence at fault."""

from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np

from skfort._utils import as_pandas, is_spacy_text
from skfort.corpus._matrix import TokenMatrix
from skfort.corpus._ragged import flatten, offsets_of, sentence_of
from skfort.corpus._sentences._sentence import Sentence
from skfort.corpus._tags._ids import name_tags, own_tag_names
from skfort.corpus._types import Sentences

TOKEN_COLUMNS = ("tokens", "words", "token", "sentence")
FACTS = ("domain", "language", "task")
# Supertags and full morphology come to about 2,000 tags, and a long novel to 600,000
# tokens.
MAX_TAGS = 5000
MAX_SENTENCE_TOKENS = 1_000_000


def check_rows(rows: Any, name: str, item: str) -> list[Any]:
    """Return `rows` as a list of lists, without copying the lists."""
    if not isinstance(rows, list):
        is_named = item == "tags" and own_tag_names(rows)
        rows = name_tags(rows) if is_named else as_pandas(rows)
        if not _is_ordered(rows) or hasattr(rows, "columns") or hasattr(rows, "nnz"):
            raise TypeError(
                f"{name} must hold one list of {item} a sentence, "
                f"but is of type {type(rows).__name__}."
            )
        rows = list(rows)
    if not {list, Sentence}.issuperset(map(type, rows)):
        rows = [_check_row(row, index, name, item) for index, row in enumerate(rows)]
    if rows and max(map(len, rows)) > MAX_SENTENCE_TOKENS:
        index = next(i for i, row in enumerate(rows) if len(row) > MAX_SENTENCE_TOKENS)
        raise ValueError(
            f"Sentence {index} of {name} has {len(rows[index]):,} {item}, and the "
            f"limit is {MAX_SENTENCE_TOKENS:,}. Split the text into sentences or "
            "documents. If it comes from a file, check that blank lines separate them."
        )
    return rows


def check_tag_count(classes: Sized, name: str = "y") -> None:
    """Refuse more different tags than any tag set has."""
    if len(classes) > MAX_TAGS:
        raise ValueError(
            f"{name} has {len(classes)} different tags, and the limit is {MAX_TAGS}. "
            f"Check that {name} holds the tag column, not words or lemmas."
        )


def _is_ordered(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(
        value, (str, bytes, Mapping, Set)
    )


def _check_row(row: Any, index: int, name: str, item: str) -> list[Any]:
    if isinstance(row, list):
        return row
    if isinstance(row, TokenMatrix) and len(row) == 1:
        return _check_row(row.sentences[0], index, name, item)
    if is_spacy_text(row) and item == "tokens":
        return [token.text for token in row]
    if not _is_ordered(row):
        raise TypeError(
            f"Sentence {index} of {name} is {row!r:.50}, not a list of {item}. "
            f"{name} holds a list for each sentence: split text into tokens, "
            "and wrap a single sentence in a list."
        )
    return row.tolist() if hasattr(row, "tolist") else list(row)


def as_sentences(X: Any) -> list[Any]:
    """Return any accepted form of X as a list of sentences, whatever a token is.

    Use `check_sentences` where tokens must be strings, not feature dicts.
    """
    X = as_pandas(X)
    if isinstance(X, TokenMatrix):
        X = X.sentences
    elif hasattr(X, "columns"):
        return _frame_sentences(X)
    return check_rows(X, "X", "tokens")


def named_columns(X: Any) -> dict[str, Any]:
    """Return a DataFrame's column names by their lower-case form. Other X has none."""
    return {str(name).lower(): name for name in getattr(X, "columns", ())}


def _frame_sentences(frame: Any) -> list[Sentence]:
    columns = named_columns(frame)
    named = [columns[name] for name in TOKEN_COLUMNS if name in columns]
    if not named and len(columns) != 1:
        raise ValueError(
            f"X has the columns {list(frame.columns)}, and none is named as the token "
            "column. Rename the one that holds the token lists to 'tokens'."
        )
    token_column = named[0] if named else next(iter(frame.columns))
    rows = check_rows(frame[token_column], "X", "tokens")
    sentences = [r.copy() if isinstance(r, Sentence) else Sentence(r) for r in rows]
    for lower, name in columns.items():
        if name == token_column:
            continue
        cells = zip(sentences, frame[name], frame[name].isna(), strict=True)
        for sentence, cell, missing in cells:
            if missing:
                continue
            if lower in FACTS:
                setattr(sentence, lower, cell)
            elif _is_ordered(cell) and len(cell) == len(sentence):
                sentence.extras[str(name)] = list(cell)
            else:
                sentence.meta[str(name)] = cell
    return sentences


def check_sentences(X: Sentences) -> list[list[str]]:
    """Check X, and return it as a list of token lists.

    Parameters
    ----------
    X : list, object array or Series of token lists, DataFrame, or TokenMatrix
        The sentences. A DataFrame has its tokens in the column ``tokens``. Its
        columns ``domain``, ``language`` and ``task`` become those attributes of
        a `Sentence`. Columns with one value for each token become ``extras``,
        and the others go to ``meta``. A polars DataFrame, an Arrow table and a
        Hugging Face ``Dataset`` are read in the same way. A sentence may be
        a spaCy ``Doc`` or ``Span``.

    Returns
    -------
    list of list of str
        The sentences. A `Sentence` stays a `Sentence`.

    Examples
    --------
    >>> check_sentences(["not split"])
    Traceback (most recent call last):
    TypeError: Sentence 0 of X is 'not split', not a list of tokens. ...
    """
    sentences = as_sentences(X)
    try:
        for sentence in sentences:
            "".join(sentence)  # The quickest way to check that all are strings.
    except TypeError:
        index, token = next(
            (index, token)
            for index, sentence in enumerate(sentences)
            for token in sentence
            if not isinstance(token, str)
        )
        raise TypeError(
            f"Sentence {index} of X has the token {token!r:.50}, which is not a "
            "string. Give every token as a string."
        ) from None
    return sentences


def sentence_facts(X: Any, fact: str) -> list[Any]:
    """Return each sentence's ``domain``, ``language`` or ``task``, or else None."""
    are_documents = isinstance(X, list) and X and isinstance(X[0], str)
    samples = X if are_documents else as_sentences(X)
    return [getattr(sample, fact, None) for sample in samples]


def carried_domains(X: Any) -> list[Any]:
    """Return each sample's domain, or an empty list if X cannot carry domains."""
    X = as_pandas(X)
    if "domain" in (columns := named_columns(X)):
        return list(X[columns["domain"]])
    if getattr(X, "ndim", 1) == 2 and not hasattr(X, "columns"):
        return []
    try:
        if not columns and isinstance(next(iter(X), None), str):
            return [getattr(document, "domain", None) for document in X]
        return sentence_facts(X, "domain")
    except (TypeError, ValueError):  # Rows.
        return []


def check_aligned(
    rows: Any, offsets: np.ndarray, name: str = "y", item: str = "tags", to: str = "X"
) -> list[list[Any]]:
    """Return `rows` as lists, after checking that each token has one item."""
    rows = check_rows(rows, name, item)
    if len(rows) != len(offsets) - 1:
        raise ValueError(
            f"{to} has {len(offsets) - 1} sentences, but {name} has {len(rows)}."
        )
    differs = offsets_of(rows) != offsets
    if differs.any():
        index = int(np.argmax(differs)) - 1
        raise ValueError(
            f"Sentence {index} has {offsets[index + 1] - offsets[index]} tokens in "
            f"{to}, but {len(rows[index])} {item} in {name}. Give one for each token."
        )
    return rows


def check_weights(sample_weight: Any, offsets: np.ndarray) -> np.ndarray:
    """Return a float64 weight for each token.

    Parameters
    ----------
    sample_weight : None, or one item for each sentence
        An item is a number for the whole sentence, or a list with one for each token.
    offsets : ndarray of shape (n_sentences + 1,)

    Examples
    --------
    >>> check_weights([2, [0, 1]], np.array([0, 1, 3]))
    array([2., 0., 1.])
    """
    if sample_weight is None:
        return np.ones(offsets[-1])
    lengths, sample_weight = np.diff(offsets).tolist(), as_pandas(sample_weight)
    items: Sequence[Any] = list(sample_weight) if _is_ordered(sample_weight) else []
    if len(items) != len(lengths):
        raise ValueError(
            f"X has {len(lengths)} sentences, but sample_weight has {len(items)} "
            "items. Give each sentence a number, or a list of token weights."
        )
    rows = [
        item if hasattr(item, "__len__") else [item] * length
        for item, length in zip(items, lengths, strict=True)
    ]
    rows = check_aligned(rows, offsets, "sample_weight", "weights")
    weights = np.array(flatten(rows), np.float64)
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any():
        token = np.argmax(bad)
        raise ValueError(
            f"Sentence {sentence_of(offsets, token)} has the weight {weights[token]}. "
            "Weights must be finite and not negative."
        )
    return weights

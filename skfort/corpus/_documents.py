"""Raw documents, and the spans that mark entities in them by character offset."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from skfort._utils import Table, as_pandas, is_spacy_text, sample_kind
from skfort.corpus._sentences._validation import FACTS, TOKEN_COLUMNS, named_columns

Documents = Iterable[str] | Table
# For each document, its spans as ``(start, end, label)``, as `Span` or as dicts.
SpanLists = Iterable[Iterable[tuple[Any, ...] | list[Any] | Mapping[str, Any]]]
Triple = tuple[int, int, Any]

_TEXT_COLUMNS = ("text", "texts", "document", "content")


class Span(NamedTuple):
    """An entity, by its place in a document or in a list of tokens.

    Parameters
    ----------
    start : int
        The offset of its first character, counted in code points as Python does. For
        a tagger's ``predict_spans``, it is the index of its first token.
    end : int
        The offset just after it, so that ``document[start:end]`` is the entity.
    label : str
        Its type.
    text : str, default=None
        Its text. Tokens are joined by spaces.
    confidence : float, default=None
        The probability that both its boundaries and its type are right.

    Examples
    --------
    >>> span = Span(9, 13, "LOC")
    >>> "Ann left Oslo."[span.start : span.end]
    'Oslo'
    """

    start: int
    end: int
    label: Any
    text: str | None = None
    confidence: float | None = None


class Document(str):
    """A string that also records its domain, language and task.

    It is to raw text what `Sentence` is to a list of tokens. In every other way,
    equality included, it is a string.

    Parameters
    ----------
    text : str
        The text, untouched.
    domain, language, task : str, default=None
        As for `Sentence`. The language also chooses the rules that split the text.
    meta : mapping, default=None
        Anything else about the document, such as its id in an annotation tool.

    Examples
    --------
    >>> document = Document("luv u jaxx", domain="tweets")
    >>> document.domain, document[:3]
    ('tweets', 'luv')
    """

    domain: str | None
    language: str | None
    task: str | None
    meta: dict[str, Any]

    def __new__(
        cls,
        text: str = "",
        *,
        domain: str | None = None,
        language: str | None = None,
        task: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Self:
        document = super().__new__(cls, text)
        document.domain, document.language, document.task = domain, language, task
        document.meta = dict(meta or {})
        return document


def check_documents(X: Any, name: str = "X") -> list[str]:
    """Return X as a list of strings. A table's rows become `Document`s."""
    X = as_pandas(X)
    if hasattr(X, "columns"):
        return _table_documents(X, name)
    is_single = isinstance(X, str | bytes | Mapping) or is_spacy_text(X)
    if is_single or not isinstance(X, Iterable):
        raise TypeError(
            f"{name} must hold one string for each document, but is {X!r:.50}. Wrap a "
            "single document in a list."
        )
    documents = X.tolist() if isinstance(X, np.ndarray) else list(X)
    for index, document in enumerate(documents):
        if isinstance(document, str):
            continue
        if is_spacy_text(document):
            documents[index] = document.text
        else:
            raise TypeError(
                f"Document {index} of {name} is {document!r:.50}, not a string. Give "
                "the raw text. For lists of tokens, use a tagger such as CRFTagger."
            )
    return documents


def _table_documents(table: Any, name: str) -> list[str]:
    columns = named_columns(table)
    named = [column for column in _TEXT_COLUMNS if column in columns]
    others = named or [column for column in columns if column not in FACTS]
    if not named and len(others) != 1:
        raise ValueError(
            f"{name} has the columns {list(table.columns)}. Rename the one that holds "
            "the documents to 'text'."
        )
    facts = {
        fact: (column := table[columns[fact]])
        .astype(object)
        .where(column.notna(), None)
        for fact in FACTS
        if fact in columns
    }
    texts = check_documents(table[columns[others[0]]], name)
    if not facts:
        return texts
    return [
        Document(text, **dict(zip(facts, values, strict=True)))
        for text, *values in zip(texts, *facts.values(), strict=True)
    ]


def holds_sentences(X: Any) -> bool:
    """Tell whether X holds lists of tokens, and nothing that is read as raw text."""
    if columns := named_columns(X := as_pandas(X)):
        # Beside a column of text, a column of lists is likely to hold spans.
        if columns.keys().isdisjoint(TOKEN_COLUMNS) and columns.keys() & _TEXT_COLUMNS:
            return False
    elif isinstance(X, str) or is_spacy_text(next(iter(X), None)):
        return False
    return sample_kind(X) == "sentences"


def check_spans(
    y: Any, documents: list[str] | None = None, name: str = "y"
) -> list[list[Triple]]:
    """Return each document's distinct spans as sorted ``(start, end, label)``.

    Given the `documents`, it also checks the offsets against them, and takes white
    space off the edges of each span.
    """
    y = as_pandas(y)
    if isinstance(y, str | Mapping) or not isinstance(y, Iterable):
        raise TypeError(f"{name} must hold one list of spans for each document.")
    if hasattr(y, "columns"):
        raise TypeError(f"{name} is a table. Give its column of spans alone.")
    rows = list(y)
    if documents is not None and len(rows) != len(documents):
        raise ValueError(
            f"There are {len(documents)} documents, but {name} has {len(rows)} lists "
            "of spans. Give an empty list for a document with no entity."
        )
    checked = []
    for index, row in enumerate(rows):
        row = row.get("entities") if isinstance(row, Mapping) else row  # spaCy's form.
        try:
            if isinstance(row, str) or not isinstance(row, Iterable):
                raise ValueError(f"is {row!r:.50}, not a list of spans.")
            text = None if documents is None else documents[index]
            spans = dict.fromkeys(_triple(span, text) for span in row)
        except ValueError as error:
            raise ValueError(f"Document {index} of {name} {error}") from None
        checked.append(sorted(spans, key=lambda span: (span[0], -span[1])))
    return checked


def _triple(span: Any, document: str | None) -> Triple:
    parts = span
    if isinstance(span, Mapping):
        parts = [span.get(key) for key in ("start", "end", "label", "text")]
    if not (
        isinstance(parts, tuple | list | np.ndarray)
        and len(parts) >= 3
        and isinstance(parts[0], Integral)
        and isinstance(parts[1], Integral)
        and isinstance(parts[2], str | Integral)
        and parts[2] != ""
    ):
        raise ValueError(
            f"has {span!r:.60}, which is not a span. A span is (start, end, label), "
            "with integer offsets, and each document has a list of them."
        )
    start, end, label = int(parts[0]), int(parts[1]), parts[2]
    label = label.item() if isinstance(label, np.generic) else label
    if not 0 <= start < end:
        raise ValueError(f"has the span {span!r:.60}, which covers no text.")
    if document is None:
        return start, end, label
    text = document[start:end]
    stated = parts[3] if len(parts) > 3 and isinstance(parts[3], str) else text
    if end > len(document) or not text.strip() or stated.strip() != text.strip():
        raise ValueError(
            f"has the span {span!r:.80}, but its text has {len(document)} characters, "
            f"and {text!r:.40} at those offsets. Count code points, as Python does. "
            "read_spans mends the offsets in annotation tools' files."
        )
    start += len(text) - len(text.lstrip())
    return start, start + len(text.strip()), label


def holds_spans(y: Any) -> bool:
    """Tell whether `y` holds lists of spans, and not tags or classes."""
    rows = as_pandas(y)
    if isinstance(rows, Iterator) or not isinstance(rows, Iterable):
        return False  # Looking into an iterator would use it up.
    for row in rows:
        if isinstance(row, Mapping):
            return "entities" in row
        if isinstance(row, str | Iterator) or not isinstance(row, Iterable):
            return False
        for item in row:
            return isinstance(item, tuple | list | np.ndarray | Mapping)
    return False

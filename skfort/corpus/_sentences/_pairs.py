"""Grouping samples, which are sentences or table rows, by task and language."""

from collections import defaultdict
from typing import Any

import numpy as np

from skfort._utils import InputError, Option, PythonOnly, as_pandas, sample_kind
from skfort.corpus._sentences._language import language_name
from skfort.corpus._sentences._validation import (
    as_sentences,
    named_columns,
    sentence_facts,
)


def is_table(X: Any) -> bool:
    """Tell whether X is a DataFrame of plain rows, with no column of token lists."""
    return hasattr(X := as_pandas(X), "columns") and sample_kind(X) == "rows"


def one_label_each(labels: Any) -> list[list[Any]]:
    """Return the labels of plain rows as the tags of one-token sentences."""
    import pandas as pd  # Slow to import, and the rest of this package does without.

    labels = pd.Series(as_pandas(labels), dtype=object)
    return [[label] for label in labels.where(labels.notna(), None)]


def rows_by_pair(X: Any) -> dict[tuple[Any, Any], np.ndarray]:
    """Return the rows of X that have each task and language, with the pairs sorted.

    A DataFrame may hold anything, so long as it has those two columns.

    Examples
    --------
    >>> from skfort import Sentence
    >>> rows_by_pair([Sentence(["Dakar"], task="ner", language="wol")])
    {('ner', 'wol'): array([0])}
    """
    X, facts = as_pandas(X), ("task", "language")
    columns = named_columns(X)
    if columns.keys() >= set(facts):
        named = [X[columns[fact]] for fact in facts]
        values = [column.astype(object).where(column.notna(), None) for column in named]
    else:
        sentences = as_sentences(X)
        values = [sentence_facts(sentences, fact) for fact in facts]
    rows = defaultdict(list)
    for row, pair in enumerate(zip(*values, strict=True)):
        rows[pair].append(row)
    for pair, own in rows.items():
        for fact, value in zip(facts, pair, strict=True):
            if value in (None, ""):
                raise InputError(
                    f"Sample {own[0]} has no {fact}. Give each sentence one with ",
                    Option(fact, "NAME", f"Sentence(tokens, {fact}=...)"),
                    PythonOnly(
                        f" or a reader's {fact}= argument, or use a DataFrame with the "
                        "columns 'task' and 'language'"
                    ),
                    ".",
                )
    spellings: dict[str, str] = {}
    for _, language in rows:
        first = spellings.setdefault(language_name(language), language)
        if first != language:
            raise ValueError(
                f"{first!r} and {language!r} are one language, so a pair held out "
                "under one would be trained on under the other. Use one spelling."
            )
    return {pair: np.array(rows[pair]) for pair in sorted(rows)}

"""Several columns of tags at once, as a tuple for each token."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skfort._utils import collector_paused
from skfort.corpus._ragged import flatten, offsets_of, sentence_of, unflatten
from skfort.corpus._sentences._validation import check_aligned, check_rows

_ROLES = {name: name for name in ("lemma", "upos", "xpos", "feats")} | {
    "lemmas": "lemma",
    "ufeats": "feats",
}


def column_roles(columns: Sequence[Any]) -> list[str | None]:
    """Return which columns are CoNLL-U's "lemma", "upos", "xpos" and "feats"."""
    names = [str(column).lower() for column in columns]
    roles = [_ROLES.get(name) for name in names]
    if isinstance(columns, str) or not names:
        raise ValueError(
            f"columns must be a list such as ['upos', 'lemma'], but is {columns!r}."
        )
    if len({role or name for role, name in zip(roles, names, strict=True)}) < len(
        names
    ):
        raise ValueError(f"The columns {list(columns)} name one column twice.")
    return roles


@collector_paused()
def join_columns(columns: Sequence[Any]) -> list[list[tuple[Any, ...]]]:
    """Return a tuple for each token, from each column's lists of tags."""
    return [list(zip(*rows, strict=True)) for rows in zip(*columns, strict=True)]


@collector_paused()
def split_columns(
    y: Any, columns: Sequence[Any], offsets: np.ndarray | None = None, name: str = "y"
) -> list[list[list[Any]]]:
    """Undo `join_columns`. A token with None has no value in any column."""
    if y is None:
        raise ValueError(
            "This tagger requires y to be passed, but the target y is None."
        )
    rows = (
        check_rows(y, name, "tags")
        if offsets is None
        else check_aligned(y, offsets, name)
    )
    unknown, offsets = (None,) * len(columns), offsets_of(rows)
    tokens = [unknown if token is None else token for token in flatten(rows)]
    for at, token in enumerate(tokens):
        if not isinstance(token, tuple | list) or len(token) != len(columns):
            raise ValueError(
                f"Sentence {sentence_of(offsets, at)} of {name} has {token!r:.50}, but "
                f"a token needs a tuple with a value for each of {list(columns)}. A "
                f"reader gives those with column={list(columns)}."
            )
    return [
        unflatten([token[at] for token in tokens], offsets).tolist()
        for at in range(len(columns))
    ]

"""Naming and checking the splits of a benchmark."""

from typing import Any

import pandas as pd
from sklearn.utils import _safe_indexing

from skfort.corpus import Labels
from skfort.model_selection import domains_of


def name_splits(
    splits: list[Any], X: Any, groups: Any, by_pair: bool
) -> list[tuple[Any, Any]]:
    """Name each split's source and target by their domains, or else by a number."""
    if not splits:
        raise ValueError("cv gave no splits.")
    numbered = [("rest", f"split {number}") for number in range(len(splits))]
    if by_pair:
        return numbered
    try:
        domains = domains_of(X, groups)
    except ValueError:
        return numbered
    names = []
    for train, test in splits:
        sources, targets = (list(pd.unique(domains[rows])) for rows in (train, test))
        if not set(sources).isdisjoint(targets):
            return numbered
        is_rest = len(sources) > 1 and len(train) + len(test) == len(domains)
        names.append(("rest" if is_rest else _join(sources), _join(targets)))
    return names if len(set(names)) == len(names) else numbered


def _join(domains: list[Any]) -> str:
    return "+".join(sorted(map(str, domains)))


def check_scorable(y: Any, splits: list[Any], names: list[tuple[Any, Any]]) -> None:
    """Refuse a split whose test part has nothing to score."""
    for (_, test), (_, target) in zip(splits, names, strict=True):
        if not Labels.from_tags(_safe_indexing(y, test)).known.any():
            raise ValueError(
                f"{target!r} has no known tag to score. Name the labelled domains as "
                "the splitter's targets."
            )

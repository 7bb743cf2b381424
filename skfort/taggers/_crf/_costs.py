"""What each tagging error costs, from a user's table to the rows that kernels add."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from skfort.corpus import read_notation, split_tag, split_tags

Costs = Mapping[Any, Mapping[Any, float]]

_COST_LIMIT = 100
_IOB2_LETTERS = str.maketrans("MELSU", "IIIBB")


def check_costs(costs: Any) -> None:
    """Refuse what is not ``{right tag: {wrong tag: cost}}``."""
    if not isinstance(costs, Mapping) or not all(
        isinstance(row, Mapping) for row in costs.values()
    ):
        raise TypeError(
            "costs must be a dict like {'ADJ': {'NOUN': 0.5}}: the right tag, then the "
            "wrong one. Turn a DataFrame into one with to_dict('index')."
        )
    for right, row in costs.items():
        for wrong, cost in row.items():
            if not (isinstance(cost, Real) and 0 <= float(cost) < _COST_LIMIT):
                raise ValueError(
                    f"costs[{right!r}][{wrong!r}] must be a number of at least 0 and "
                    f"below {_COST_LIMIT}, but is {cost!r}."
                )
        if row.get(right):
            raise ValueError(
                f"costs[{right!r}][{right!r}] is {row[right]}, but the right tag must "
                "cost 0. Give costs, not a confusion matrix."
            )


def check_cost_names(costs: Costs, classes: np.ndarray, scheme: str | None) -> None:
    """Refuse a table that was written for other tags."""
    named = _named(costs)
    if named and all(map(named.isdisjoint, _spellings(costs, classes, scheme))):
        raise ValueError(
            f"costs names tags such as {next(iter(costs))!r}, and y has none of them, "
            f"but tags such as {classes[0]!r}. Spell them alike."
        )


def cost_table(costs: Costs, classes: np.ndarray, scheme: str | None) -> np.ndarray:
    """Return the cost of each tag (columns) in place of each right tag (rows)."""
    table = np.ones((len(classes), len(classes)), np.float32)
    for names in _spellings(costs, classes, scheme):
        places: dict[Any, list[int]] = {}
        for place, name in enumerate(names):
            places.setdefault(name, []).append(place)
        for right in places.keys() & costs.keys():
            for wrong in (places.keys() & costs[right].keys()) - {right}:
                table[np.ix_(places[right], places[wrong])] = costs[right][wrong]
    np.fill_diagonal(table, 0)
    return table


def cost_rows(table: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return, for each mask, every tag's lowest cost against a tag that it allows."""
    rows, n_tags = np.full_like(masks, -np.inf), len(table)
    rows[:n_tags, :n_tags] = table
    for row, mask in zip(rows[n_tags:], masks[n_tags:], strict=True):
        row[:n_tags] = table[mask[:n_tags] == 0].min(axis=0)
    return rows


def _named(costs: Costs) -> set[Any]:
    return set(costs).union(*costs.values())


def _spellings(
    costs: Costs, classes: np.ndarray, scheme: str | None
) -> list[list[Any]]:
    """Return the names by which `costs` may know the tags, the most exact last."""
    if scheme is None or scheme == "IO":
        return [list(classes)]
    notation, parts = read_notation(tuple(classes)), split_tags(classes)
    types = [kind or tag for tag, (_, kind) in zip(classes, parts, strict=True)]
    if any(part[0] not in "BIO" for part in map(split_tag, _named(costs)) if part):
        return [types, list(classes)]
    iob2 = [notation.spell(c.translate(_IOB2_LETTERS), kind) for c, kind in parts]
    return [types, iob2]

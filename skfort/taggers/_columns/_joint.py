"""The values of several columns as one composite tag, and back."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from skfort._utils import factorize
from skfort.corpus import Labels, members_of, object_array, sorted_tags


class JointTags:
    """The combinations of values that occur in some columns, the commonest first."""

    def __init__(self, columns: Sequence[Any], labels: Sequence[Labels]) -> None:
        is_whole = np.logical_and.reduce([own.known for own in labels])
        if not is_whole.any():
            raise ValueError(
                f"No token has a tag in each of the columns {list(columns)}. Leave out "
                "a column that is empty, or train a tagger for each column."
            )
        rows = zip(*(own.flat[is_whole].tolist() for own in labels), strict=True)
        values = [row for row, _ in Counter(rows).most_common()]
        self._columns = [*map(object_array, zip(*values, strict=True))]
        self._places: dict[str, int] = {}
        for place, row in enumerate(values):
            name = "|".join(map(_name, columns, row))
            self._places[f"{name}|#{place}" if name in self._places else name] = place

    @property
    def values(self) -> list[tuple[Any, ...]]:
        """The combinations."""
        return list(zip(*self._columns, strict=True))

    @property
    def names(self) -> list[str]:
        """A composite tag for each, such as ``"upos=NOUN|Case=Nom|Number=Sing"``."""
        return list(self._places)

    def join(self, labels: Sequence[Labels]) -> Labels:
        """Return each token's composite tag: a set, if its values are partly known."""
        codes, rows = factorize(
            [*zip(*(own.flat.tolist() for own in labels), strict=True)]
        )
        whole = dict(zip(self.values, self.names, strict=True))
        tags = [whole.get(row) or self._fitting(row) for row in rows]
        return Labels(tags, codes, labels[0].offsets)

    def _fitting(self, row: tuple[Any, ...]) -> frozenset[str] | None:
        given = [(at, members_of(v)) for at, v in enumerate(row) if v is not None]
        fitting = frozenset(
            name
            for name, values in zip(self.names, self.values, strict=True)
            if all(values[at] in allowed for at, allowed in given)
        )
        return fitting if fitting and given else None

    def numbers(self, names: list[str]) -> np.ndarray:
        """Return the place in `names` of each composite tag."""
        return np.fromiter(map(self._places.__getitem__, names), np.int64, len(names))

    def classes(self) -> list[np.ndarray]:
        """Return the sorted values of each column."""
        return [*map(sorted_tags, self._columns)]

    def split(self, numbers: np.ndarray) -> list[list[Any]]:
        """Return each column's values, for the numbers of composite tags."""
        return [column[numbers].tolist() for column in self._columns]


def _name(column: Any, value: Any) -> str:
    return value if isinstance(value, str) and "=" in value else f"{column}={value}"

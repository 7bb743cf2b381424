"""Integer ids that stand for tags."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from skfort.corpus._types import TagLists

# Hugging Face data uses these where a token, or a whole test set, is not annotated.
_UNKNOWN_IDS = {-100: None, -1: None}


def own_tag_names(y: Any) -> list[str] | None:
    """Return the names that a column of a Hugging Face ``Dataset`` has for its ids."""
    return getattr(
        getattr(getattr(y, "features", None), "feature", None), "names", None
    )


def are_tag_ids(tags: Iterable[Any]) -> bool:
    """Tell whether there are tags, and all are integers or written as such."""
    flags = {isinstance(tag, Integral) or tag.strip().isdecimal() for tag in tags}
    return flags == {True}


def name_tags(
    y: TagLists, names: Iterable[str] | Mapping[Any, str] | None = None
) -> list[list[Any]]:
    """Replace integer ids by the tags that they stand for.

    Ids do not show where spans begin and end, so they can only be scored token by
    token. Once they have their names, they are scored as spans.

    Parameters
    ----------
    y : list of list of int
        The ids of each sentence. None, -100 and -1 mean unknown. A set stays a
        set.
    names : list of str, or mapping of int to str, default=None
        The tag of each id. With None, `y` must be a column of a Hugging Face
        ``Dataset``, which has names of its own.

    Returns
    -------
    list of list of str
        The tags of each sentence.

    Examples
    --------
    >>> name_tags([[1, 2, 0, -100]], ["O", "B-PER", "I-PER"])
    [['B-PER', 'I-PER', 'O', None]]
    """
    names = own_tag_names(y) if names is None else getattr(names, "names", names)
    if names is None or isinstance(names, (str, set, frozenset)):
        raise TypeError(
            "Give the names of the ids in their order, as in "
            "name_tags(y, ['O', 'B-PER', 'I-PER'])."
        )
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    try:
        by_id = _UNKNOWN_IDS | {int(number): name for number, name in pairs}
    except ValueError:
        raise TypeError("names must map each id to its tag, not tags to ids.") from None
    table: dict[Any, Any] = {None: None, **by_id}
    table |= {str(number): name for number, name in by_id.items()}

    def name(tag: Any) -> Any:
        if isinstance(tag, (set, frozenset)):
            return frozenset(map(table.__getitem__, tag))
        return table[tag]

    rows = []
    for index, row in enumerate(y):
        try:
            rows.append([*map(name, row.tolist() if hasattr(row, "tolist") else row)])
        except KeyError as error:
            raise ValueError(
                f"Sentence {index} has the id {error.args[0]!r:.50}, which has no "
                "name. Give a name for every id."
            ) from None
    return rows

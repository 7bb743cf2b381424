"""The parts by which composite tags share their weights.

A saved model names its parts, so the way that a tag is split belongs to its format.
"""

import re
from collections import Counter
from typing import Any

import numpy as np

from skfort._utils._simd import padded
from skfort.corpus import TokenMatrix, flatten, object_array, offsets_of

_MOST_SHARED, _FEWEST_WHOLE, _FEWEST_PARTS = 160, 8, 64
_SEPARATOR = re.compile(r"[|;:+]")
_ARGUMENT = re.compile(r"[\\/][^\\/]+")


def _whole(tag: Any) -> str:
    return f"tag {tag!r}"


def split_parts(tag: Any) -> list[str]:
    r"""Return the features of a tag, the arguments of a category, or else its letters.

    Examples
    --------
    >>> split_parts("Case=Nom|Number=Plur")
    ['Case=Nom', 'Number=Plur']
    >>> split_parts("(s\\np)/pp")
    ['s', '0 /pp', '1 \\np']
    >>> split_parts("Nc-s")
    ['0 N', '1 c', '3 s']
    """
    if not isinstance(tag, str):
        return []
    if "|" not in tag and _ARGUMENT.search(tag):
        plain = tag.replace("(", "").replace(")", "")
        arguments = enumerate(_ARGUMENT.findall(plain)[::-1])
        return [_ARGUMENT.sub("", plain), *(f"{at} {own}" for at, own in arguments)]
    if "=" in tag or _SEPARATOR.search(tag):
        return list(dict.fromkeys(_SEPARATOR.split(tag)))
    return [f"{at} {letter}" for at, letter in enumerate(tag) if letter != "-"]


def can_share_weights(classes: np.ndarray, matrix: TokenMatrix) -> bool:
    """Tell whether a pruned model can learn every tag.

    Only indicators get weights for whole tags. Real values must work through parts.
    """
    n_entries, values = len(matrix.rows.columns), matrix.rows.values
    n_real = np.count_nonzero((values != 1) & (values != 0)) + matrix.dense.size
    n_indicators = np.count_nonzero(values == 1) if len(values) else n_entries
    n_composite = sum("|" in str(tag) for tag in classes)
    return bool(n_indicators > 4 * n_real or 2 * n_composite > len(classes))


def choose_parts(classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the common parts that tags share, and then the commonest whole tags."""
    n_tags: Counter[str] = Counter()
    n_tokens: Counter[str] = Counter()
    for tag, count in zip(classes, counts.tolist(), strict=True):
        n_tags.update(parts := split_parts(tag))
        n_tokens.update(dict.fromkeys(parts, count))
    shared = [part for part, _ in n_tokens.most_common() if n_tags[part] > 1]
    del shared[_MOST_SHARED:]
    n_whole = padded(max(len(shared) + _FEWEST_WHOLE, _FEWEST_PARTS)) - len(shared)
    commonest = classes[np.argsort(-counts, kind="stable")[:n_whole]]
    return object_array([*shared, *map(_whole, commonest)])


def parts_by_tag(classes: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return where each tag's parts start, and their numbers end to end."""
    numbers = {part: number for number, part in enumerate(parts)}
    own = [
        [numbers[part] for part in (_whole(tag), *split_parts(tag)) if part in numbers]
        for tag in classes
    ]
    return offsets_of(own).astype(np.uint32), np.array(flatten(own), np.uint32)

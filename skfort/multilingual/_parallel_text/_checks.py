"""Checking that the source's tagger has the right tags to pass on."""

import re
from collections import Counter
from typing import Any

from skfort._utils import InputError
from skfort.corpus import Labels
from skfort.signals import Projection

_SPAN_LETTER = re.compile(r"^[BIESLU]-", re.IGNORECASE)
_RARE = 0.1  # A tagger that was fitted on other sentences may lack this share of tags.


def check_same_tags(name: str, tagger: Any, y: Any) -> None:
    """Refuse a fitted tagger of another task than y's, whose tags would be mixed in."""
    labels, known = Labels.from_tags(y), {*map(_kind, tagger.classes_)}
    counts = Counter(tag for tag in labels.flat[labels.known] if tag != "O")
    lacking = Counter({tag: n for tag, n in counts.items() if _kind(tag) not in known})
    if lacking.total() > _RARE * counts.total():
        raise InputError(
            f"The frozen {name} lacks tags that are common in y, such as "
            f"{lacking.most_common(1)[0][0]!r:.40}. Give sentences with the tags that "
            "it was fitted on, or leave out FrozenEstimator to fit it on y."
        )


def check_projection(projection: Projection) -> None:
    """Refuse a projection that has nothing to teach."""
    probabilities = projection.probabilities
    if not probabilities.any():
        raise InputError(
            "No word of the translation could be linked to a tagged one, so there "
            "is nothing to learn from. Give a longer parallel text."
        )
    is_in_span = probabilities[:, :-1].max(axis=1, initial=0) > probabilities[:, -1]
    if projection.categories.scheme is not None and not is_in_span.any():
        raise InputError(
            "No span reached the translation, so there is nothing to learn from. Give "
            "a parallel text whose first side has such spans, and is written like the "
            "tagged sentences, with the same use of capitals."
        )


def _kind(tag: Any) -> str:
    return _SPAN_LETTER.sub("", str(tag)).casefold()

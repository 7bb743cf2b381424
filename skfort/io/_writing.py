"""What the writers share."""

from typing import Any

from skfort.corpus import (
    FACTS,
    Labels,
    Sentence,
    check_aligned,
    check_sentences,
    offsets_of,
)
from skfort.io._stream._sentences import are_strings


def check_corpus(X: Any, y: Any) -> tuple[list[Any], Any]:
    """Return the sentences and any tags as lists, once they are known to line up."""
    X = check_sentences(X)
    if y is not None:
        y = check_aligned(y, offsets_of(X))
        if not all(map(are_strings, y)):
            y = list(Labels.as_written(y).to_tags())
    return X, y


def facts_of(sentence: Sentence) -> dict[str, Any]:
    """Return those of its domain, language and task that a sentence has."""
    if sentence.domain is sentence.language is sentence.task is None:
        return {}
    return {f: value for f in FACTS if (value := getattr(sentence, f)) is not None}


def refuse_facts_in_meta(sentence: Sentence, index: int) -> None:
    """Refuse keys that the readers would take for a sentence's own facts."""
    if not sentence.meta.keys().isdisjoint(FACTS):
        taken = sentence.meta.keys() & FACTS
        raise ValueError(
            f"Sentence {index} cannot be written: {sorted(taken)} in meta would be "
            "read back as the sentence's own. Pass it as in Sentence(tokens, "
            "language=...), or rename the key."
        )

"""Which sentences belong to one document, and the passages that are read together."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np

from skfort.corpus._sentences._sentence import Sentence, TextSource

# A bound on a passage lets a stream of any length be tagged in constant memory.
PASSAGE_SENTENCES = 64


def is_in_document(sentence: Any) -> bool:
    """Tell whether a sentence is marked as part of a document."""
    return isinstance(sentence, Sentence) and (
        sentence.meta.get("document") is not None
        or isinstance(sentence.source, TextSource)
    )


def document_of(sentence: Any) -> object:
    """Return what the sentences of one document share, or else a value of its own."""
    if isinstance(sentence, Sentence):
        if (name := sentence.meta.get("document")) is not None:
            # Another file may give the same name to another document.
            return name, getattr(sentence, "_file", None)
        if isinstance(sentence.source, TextSource):
            return sentence.source.identity
    return object()


def passage_offsets(sentences: Iterable[Any]) -> np.ndarray:
    """Return the index of each passage's first sentence, and the end of the last.

    A passage is a run of sentences of one document, cut after each `PASSAGE_SENTENCES`.
    A sentence that is in no document is a passage of its own.

    Examples
    --------
    >>> story = [Sentence([word], meta={"document": "a"}) for word in ("Hi", "Bye")]
    >>> passage_offsets([*story, ["Alone"], ["Apart"]]).tolist()
    [0, 2, 3, 4]
    """
    starts: list[int] = []
    stop = 0
    for _, run in groupby(map(document_of, sentences)):
        start, stop = stop, stop + len(list(run))
        starts += range(start, stop, PASSAGE_SENTENCES)
    return np.array([*starts, stop], np.int64)

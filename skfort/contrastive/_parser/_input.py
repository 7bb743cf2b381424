"""Tagged text and treebanks, made ready for a parser."""

from collections.abc import Collection
from itertools import accumulate, compress
from typing import Any

import numpy as np

from skfort.contrastive._parser._groups import read_brackets
from skfort.corpus import (
    Sentence,
    check_aligned,
    check_sentences,
    object_array,
    offsets_of,
    unflatten,
)
from skfort.metrics import check_heads


def parser_input(
    X: Any,
    tags: Any,
    heads: Any = None,
    *,
    punctuation: Collection[str],
    max_length: int | None = 10,
) -> tuple[list[Sentence], np.ndarray | None]:
    """Turn tagged text into sentences of tags, by the usual protocol.

    Punctuation is dropped, and a word that depended on it moves up to the nearest
    head that remains. Only short sentences are kept. Words travel on in
    ``extras["form"]``, and brackets are renumbered.

    Parameters
    ----------
    X : sentences of words
    tags : one list of part-of-speech tags a sentence
    heads : one list of heads a sentence, default=None
        Positions counted from 1, with 0 for the root. By default each sentence's
        ``extras["head"]``, where the readers put them.
    punctuation : collection of str
        The tags to drop: ``{"PUNCT"}`` for Universal Dependencies.
    max_length : int or None, default=10
        Keep the sentences that are left with 1 to this many words. None keeps every
        sentence, even an empty one, so that the result lines up with X.

    Returns
    -------
    X : list of Sentence
    heads : object ndarray of lists, or None if there are none

    Examples
    --------
    >>> words, tags = [["Well", ",", "go", "!"]], [["INTJ", "PUNCT", "VERB", "PUNCT"]]
    >>> X, y = parser_input(words, tags, [[3, 3, 0, 3]], punctuation={"PUNCT"})
    >>> X[0], X[0].extras, y[0]
    (Sentence(['INTJ', 'VERB']), {'form': ['Well', 'go']}, [2, 0])
    """
    sentences = check_sentences(X)
    offsets = offsets_of(sentences)
    tags = check_aligned(tags, offsets, "tags")
    dropped = {punctuation} if isinstance(punctuation, str) else set(punctuation)
    if heads is None:
        found = [getattr(s, "extras", {}).get("head") for s in sentences]
        heads = found if found and all(row is not None for row in found) else None
    if heads is not None:
        heads = unflatten(check_heads(heads, offsets, "heads", "X").tolist(), offsets)
    short, trees = [], []
    for index, (words, row) in enumerate(zip(sentences, tags, strict=True)):
        kept = [tag not in dropped for tag in row]
        if max_length is None or 0 < sum(kept) <= max_length:
            short.append(_as_tags(words, row, kept, index))
            if heads is not None:
                trees.append(_reattach(heads[index], kept, index))
    return short, None if heads is None else object_array(trees)


def _as_tags(
    words: list[str], tags: list[str], kept: list[bool], index: int
) -> Sentence:
    source = words if isinstance(words, Sentence) else Sentence(words)
    columns = {**source.extras, "form": words}
    # These count the dropped words, so they cannot be copied as they are.
    columns.pop("head", None)
    columns.pop("brackets", None)
    sentence = source.replace(
        tokens=compress(tags, kept),
        extras={name: list(compress(cells, kept)) for name, cells in columns.items()},
    )
    if spans := read_brackets(source, index):
        before = list(accumulate(kept, initial=0))
        moved = [(before[start], before[stop]) for start, stop in spans]
        sentence.meta["brackets"] = [span for span in moved if span[0] < span[1]]
    return sentence


def _reattach(heads: list[int], kept: list[bool], index: int) -> list[int | None]:
    numbers = list(accumulate(kept, initial=0))
    moved: list[int | None] = []
    for head in compress(heads, kept):
        for _ in heads:
            if head <= 0 or kept[head - 1]:
                break
            head = heads[head - 1]
        else:
            raise ValueError(f"The heads of sentence {index} form a cycle, not a tree.")
        moved.append(numbers[head] if head >= 0 else None)
    return moved

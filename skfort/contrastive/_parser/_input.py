"""Prepare tagged text and treebanks for a parser."""

from collections.abc import Collection
from itertools import accumulate, compress

import numpy as np

from skfort.contrastive._parser._groups import read_brackets
from skfort.corpus import (
    Sentence,
    Sentences,
    TagLists,
    check_aligned,
    check_sentences,
    object_array,
    offsets_of,
    unflatten,
)
from skfort.metrics import check_heads


def parser_input(
    X: Sentences,
    tags: TagLists,
    heads: TagLists | None = None,
    *,
    punctuation: Collection[str],
    max_length: int | None = 10,
) -> tuple[list[Sentence], np.ndarray | None]:
    """Turn tagged text into the short sentences of tags that a parser learns from.

    This follows the usual protocol of unsupervised parsing. Punctuation is dropped, and
    a word that depended on it moves up to the nearest head that remains. Only short
    sentences are kept. The words are stored in ``extras["form"]``, and brackets are
    renumbered.

    Parameters
    ----------
    X : list of list of str
        The sentences, as words.
    tags : list of list of str
        The part-of-speech tag of each word.
    heads : list of list of int, default=None
        The head of each word, counted from 1, with 0 for the root. None takes them
        from each sentence's ``extras["head"]``, where the readers put them.
    punctuation : collection of str
        The tags to drop: ``{"PUNCT"}`` for Universal Dependencies.
    max_length : int or None, default=10
        Keep the sentences that are left with 1 to this many words. None keeps every
        sentence, even an empty one, so that the result lines up with X.

    Returns
    -------
    X : list of Sentence
        The sentences that are kept, with tags as their tokens.
    heads : ndarray of shape (n_sentences,) or None
        One list of renumbered heads for each of them, or None if no heads were given.

    See Also
    --------
    ContrastiveParser : The parser that learns from these sentences.

    Examples
    --------
    >>> words, tags = [["Well", ",", "go", "!"]], [["INTJ", "PUNCT", "VERB", "PUNCT"]]
    >>> X, y = parser_input(words, tags, [[3, 3, 0, 3]], punctuation={"PUNCT"})
    >>> X[0], X[0].extras, y[0]
    (Sentence(['INTJ', 'VERB']), {'form': ['Well', 'go']}, [2, 0])
    """
    sentences = check_sentences(X)
    offsets = offsets_of(sentences)
    rows = check_aligned(tags, offsets, "tags")
    dropped = {punctuation} if isinstance(punctuation, str) else set(punctuation)
    if heads is None:
        columns = (getattr(s, "extras", {}).get("head") for s in sentences)
        found = [column for column in columns if column is not None]
        heads = found if 0 < len(found) == len(sentences) else None
    if heads is not None:
        gold = unflatten(check_heads(heads, offsets, "heads", "X").tolist(), offsets)
    short, trees = [], []
    for index, (words, row) in enumerate(zip(sentences, rows, strict=True)):
        kept = [tag not in dropped for tag in row]
        if max_length is None or 0 < sum(kept) <= max_length:
            short.append(_as_tags(words, row, kept, index))
            if heads is not None:
                trees.append(_reattach(gold[index], kept, index))
    return short, None if heads is None else object_array(trees)


def _as_tags(
    words: list[str], tags: list[str], kept: list[bool], index: int
) -> Sentence:
    """Return the sentence of the kept tags, with its words and renumbered brackets."""
    source = words if isinstance(words, Sentence) else Sentence(words)
    columns = {**source.extras, "form": words}
    # These hold positions, which change when words are dropped.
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
    """Return each kept word's nearest kept ancestor, by its new position."""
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

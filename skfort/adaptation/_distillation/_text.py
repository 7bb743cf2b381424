"""Choosing the raw text that a teacher tags, and the part that is held out.

A student may draw on the rest of a document, so text is sampled and held out in
passages: runs of neighbouring sentences of one document. Under a budget, a quarter of
each of many passages teaches more than the whole of a few, since it has more different
words. So the sample is larger than the budget, and its sentences are then thinned.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from hashlib import blake2b
from heapq import heappop, heappush
from itertools import groupby
from typing import Any, NamedTuple

from skfort.corpus import FACTS, Sentence, check_sentences, document_of, flatten
from skfort.io import as_written
from skfort.taggers import target_sentences

_PASSAGE_TOKENS = 500
_CANDIDATES_PER_TOKEN = 4  # This many times the budget is kept to choose from.
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 5000


class Passage(NamedTuple):
    """Neighbouring sentences of one document."""

    draw: int
    position: int
    n_tokens: int
    sentences: list[Any]


def sentence_key(sentence: Any) -> Hashable:
    """Return what two sentences share if one repeats the other."""
    return tuple(sentence), *(getattr(sentence, fact, None) for fact in FACTS)


def _runs(sentences: Iterable[Any]) -> Iterator[list[Any]]:
    def context(sentence: Any) -> tuple[object, object]:
        return document_of(sentence), getattr(sentence, "domain", None)

    for _, document in groupby(filter(len, sentences), context):
        run, n_tokens = [], 0
        for sentence in document:
            run.append(sentence)
            if (n_tokens := n_tokens + len(sentence)) >= _PASSAGE_TOKENS:
                yield run
                run, n_tokens = [], 0
        if run:
            yield run


def _draw(keys: Iterable[Hashable], seed: int) -> int:
    """Return a number that is random, but the same for the same sentences."""
    return int.from_bytes(blake2b(repr([seed, *keys]).encode(), digest_size=8).digest())


def _passages(sentences: Iterable[Any], seed: int) -> Iterator[Passage]:
    for position, run in enumerate(_runs(sentences)):
        draw = _draw(map(sentence_key, run), seed)
        yield Passage(draw, position, sum(map(len, run)), run)


class _Reservoir:
    """A random sample of distinct passages, as large as a budget can choose from.

    It keeps those with the lowest draws, so the order of the text does not matter.
    """

    def __init__(self, max_tokens: float) -> None:
        self.passages: dict[int, Passage] = {}
        self._highest_first: list[int] = []
        self._room = _CANDIDATES_PER_TOKEN * max_tokens

    def add(self, passage: Passage) -> None:
        if passage.draw in self.passages:
            return
        self.passages[passage.draw] = passage
        heappush(self._highest_first, -passage.draw)
        self._room -= passage.n_tokens
        while self._room + self.passages[-self._highest_first[0]].n_tokens <= 0:
            self._room += self.passages.pop(-heappop(self._highest_first)).n_tokens


def _in_order(passages: Iterable[Passage]) -> list[list[Any]]:
    return [p.sentences for p in sorted(passages, key=lambda p: p.position)]


def sample_stream(
    stream: Iterable[Any], familiar: set[Any], max_tokens: float, seed: int
) -> list[Any]:
    """Read text of any length once, and keep all that `choose_text` could choose.

    Which domains are wanted is known only at the end. So the `familiar` domains, the
    others, and the text with no domain are sampled apart.
    """
    kinds: dict[Any, _Reservoir] = defaultdict(lambda: _Reservoir(max_tokens))
    for passage in _passages(_detached(stream), seed):
        domain = getattr(passage.sentences[0], "domain", None)
        kinds[None if domain is None else domain in familiar].add(passage)
    kept = flatten(reservoir.passages.values() for reservoir in kinds.values())
    return flatten(_in_order(kept))


def _checked(stream: Iterable[Any]) -> Iterator[Any]:
    for index, row in enumerate(stream):
        try:
            (sentence,) = check_sentences(target_sentences([row]))
        except (TypeError, ValueError) as error:
            error.add_note(f"This is item {index} of the target's stream.")
            raise
        yield sentence


def _detached(stream: Iterable[Any]) -> Iterator[Any]:
    """Number the documents, so that a sentence need not keep their text in memory."""
    for number, (_, document) in enumerate(groupby(_checked(stream), document_of)):
        for sentence in document:
            if not isinstance(sentence, Sentence) or sentence.document is None:
                yield sentence
            else:
                text = as_written(sentence, sentence)  # For a teacher's patterns.
                meta = {"document": f"stream {number}", "text": text} | sentence.meta
                yield sentence.replace(source=None, meta=meta)


def choose_text(
    sentences: list[Any], max_tokens: float, seed: int
) -> tuple[list[list[Any]], list[list[Any]]]:
    """Return the passages to learn from and those to hold out, each in its own order.

    Together they have at most `max_tokens`, where a repeated sentence counts once.
    """
    reservoir = _Reservoir(max_tokens)
    for passage in _passages(sentences, seed):
        reservoir.add(passage)
    shuffled = [reservoir.passages[draw] for draw in sorted(reservoir.passages)]
    sizes = {sentence_key(s): len(s) for p in shuffled for s in p.sentences}
    n_tokens = min(max_tokens, sum(sizes.values()))
    held_out, others = _split(shuffled, min(_HELD_OUT_SHARE * n_tokens, _MOST_HELD_OUT))
    chosen = {sentence_key(s) for passage in held_out for s in passage.sentences}
    room = n_tokens - sum(sizes[key] for key in chosen)
    for key in sorted(sizes.keys() - chosen, key=lambda key: _draw([key], seed)):
        if sizes[key] <= room:
            chosen.add(key)
            room -= sizes[key]
    thinned = ([s for s in p if sentence_key(s) in chosen] for p in _in_order(others))
    return list(filter(None, thinned)), _in_order(held_out)


def _split(
    passages: list[Passage], max_tokens: float
) -> tuple[list[Passage], list[Passage]]:
    """Cut after the last sentence that fits. A repeated sentence takes no room."""
    seen = set()
    for index, passage in enumerate(passages):
        for row, sentence in enumerate(passage.sentences):
            if (key := sentence_key(sentence)) in seen:
                continue
            seen.add(key)
            if (max_tokens := max_tokens - len(sentence)) < 0:
                before, after = (
                    [passage._replace(sentences=s, n_tokens=sum(map(len, s)))] * bool(s)
                    for s in (passage.sentences[:row], passage.sentences[row:])
                )
                return passages[:index] + before, after + passages[index + 1 :]
    return passages, []

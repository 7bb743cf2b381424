"""Documents as tokens, and the way between tokens and character offsets."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from skfort._utils import factorize
from skfort.corpus import FACTS, Sentence, TextSource, flatten, offsets_of, unflatten
from skfort.io import locate_tokens


class FlatSpans(NamedTuple):
    """The spans of many documents, as offsets in those documents end to end."""

    starts: np.ndarray
    ends: np.ndarray
    labels: list[Any]

    @property
    def any_overlap(self) -> bool:
        """Whether two of the spans share a character."""
        return bool((np.sort(self.starts)[1:] < np.sort(self.ends)[:-1]).any())


@dataclass(frozen=True)
class TokenizedText:
    """Documents end to end, with the offsets of their tokens in that whole."""

    documents: list[str]
    tokens: list[str]
    starts: np.ndarray
    ends: np.ndarray
    sentence_offsets: np.ndarray
    language: str | None  # Of the documents that have none of their own.

    @classmethod
    def split(cls, documents: list[str], language: str | None) -> Self:
        """Split documents with skfort's splitter."""
        return cls(documents, *locate_tokens(documents, language), language)

    @cached_property
    def document_offsets(self) -> np.ndarray:
        """Where each document starts, and where the last ends."""
        return offsets_of(self.documents)

    def owners(self, tokens: np.ndarray) -> np.ndarray:
        """Return the index of the document that each of `tokens` is in."""
        return self.document_offsets.searchsorted(self.starts[tokens], "right") - 1

    @cached_property
    def sentence_owners(self) -> np.ndarray:
        """The index of each sentence's document."""
        return self.owners(self.sentence_offsets[:-1])

    @cached_property
    def rows(self) -> list[list[str]]:
        """The sentences, as plain lists if they have no facts, which is quicker."""
        if self.language or any(
            getattr(document, fact, None)
            for document in self.documents
            for fact in FACTS
        ):
            return self.sentences
        return unflatten(self.tokens, self.sentence_offsets).tolist()

    @cached_property
    def sentences(self) -> list[Any]:
        """The sentences, marked with their documents and with any facts of those."""
        rows = unflatten(self.tokens, self.sentence_offsets).tolist()
        owners, batch = self.sentence_owners.tolist(), object()
        facts = [
            {fact: getattr(document, fact, None) for fact in FACTS}
            | {"language": getattr(document, "language", None) or self.language}
            | {"meta": {"document": str(number)}}
            for number, document in enumerate(self.documents)
        ]
        sentences = [Sentence(r, **facts[i]) for r, i in zip(rows, owners, strict=True)]
        shifts = self.document_offsets[self.owners(np.arange(len(self.tokens)))]
        bounds = unflatten(
            (np.array([self.starts, self.ends]) - shifts).T, self.sentence_offsets
        )
        for sentence, owner, own_bounds in zip(sentences, owners, bounds, strict=True):
            sentence._file = batch  # The next batch numbers its documents from 0 too.
            sentence.source = TextSource(
                self.documents[owner], own_bounds, (batch, owner)
            )
        return sentences

    def flat_spans(self, spans: list[list[tuple[int, int, Any]]]) -> FlatSpans:
        """Put the documents' spans end to end."""
        flat = flatten(spans)
        shifts = np.repeat(self.document_offsets[:-1], [*map(len, spans)])
        starts, ends = (np.array([span[i] for span in flat], int) for i in (0, 1))
        return FlatSpans(starts + shifts, ends + shifts, [span[2] for span in flat])

    def covering_tokens(self, spans: FlatSpans) -> tuple[np.ndarray, np.ndarray]:
        """Return the first token that each span touches, and the one after its last."""
        return (
            self.ends.searchsorted(spans.starts, "right"),
            self.starts.searchsorted(spans.ends),
        )

    def cut(self, rules: list[str]) -> Self:
        """Cut the tokens wherever one of some regular expressions matches in them."""
        if not rules:
            return self
        codes, words = factorize(self.tokens)
        pieces = re.sub("|".join(rules), " ", "\n".join(words), flags=re.M).split("\n")
        is_cut = np.array([" " in word for word in pieces], bool)[codes]
        # Offsets inside a token are unknown if it has lost an invisible character.
        is_cut &= self.ends - self.starts == np.array([*map(len, words)], int)[codes]
        rows = [[token] for token in self.tokens]
        for token in np.flatnonzero(is_cut).tolist():
            rows[token] = pieces[codes[token]].split(" ")
        tokens, firsts = flatten(rows), offsets_of(rows)
        edges, counts = offsets_of(tokens), np.diff(firsts)
        shifts = np.repeat(self.starts - edges[firsts[:-1]], counts)
        ends = edges[1:] + shifts
        ends[firsts[1:] - 1] = self.ends
        return replace(
            self,
            tokens=tokens,
            starts=edges[:-1] + shifts,
            ends=ends,
            sentence_offsets=firsts[self.sentence_offsets],
        )

    @property
    def inner_breaks(self) -> np.ndarray:
        """The first token of each sentence that is not its document's first."""
        return self.sentence_offsets[1:-1][np.diff(self.sentence_owners) == 0]

    def join(self, breaks: np.ndarray) -> Self:
        """Join each sentence that starts at one of `breaks` to the one before it."""
        if not len(breaks):
            return self
        return replace(
            self, sentence_offsets=np.setdiff1d(self.sentence_offsets, breaks)
        )

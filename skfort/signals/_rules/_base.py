"""What the labelers that find spans by rule share."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Labels,
    Sentence,
    Sentences,
    Spans,
    TagLists,
    check_sentences,
    offsets_of,
    select_rows,
)
from skfort.features import SentenceTransformer
from skfort.metrics import span_f1
from skfort.signals._labels import with_extras


def span_labels(spans: Spans, offsets: np.ndarray, outside: str | None = "O") -> Labels:
    """Write spans that do not overlap as IOB2 tags."""
    edges = np.column_stack([spans.starts, spans.stops]).ravel()
    tokens, bounds = select_rows(edges, np.arange(0, len(edges), 2))
    codes = np.zeros(offsets[-1], np.int32)
    codes[tokens] = np.repeat(2 * spans.types + 2, np.diff(bounds))
    codes[spans.starts] -= 1
    tags = [f"{letter}-{kind}" for kind in spans.type_names for letter in "BI"]
    return Labels([outside, *tags], codes, offsets)


class RuleLabeler(SentenceTransformer):
    """The base of labelers that find typed spans. A subclass defines `_find`."""

    def _find(self, sentences: list[Any], offsets: np.ndarray) -> Spans:
        """Return the matches, none of which overlap."""
        raise NotImplementedError

    def _label(self, sentences: list[Any], outside: str | None = "O") -> Labels:
        check_is_fitted(self)
        offsets = offsets_of(sentences)
        return span_labels(self._find(sentences, offsets), offsets, outside)

    def transform(self, X: Sentences) -> list[Sentence]:
        """Label the matches, and leave the other tokens unknown.

        Parameters
        ----------
        X : list of sentences
            The text to label.

        Returns
        -------
        list of Sentence
            Copies with ``extras["label"]``: an IOB2 tag or None for each token.
        """
        sentences = check_sentences(X)
        return with_extras(sentences, label=self._label(sentences, None).to_tags())

    def predict(self, X: Sentences) -> np.ndarray:
        """Tag the matches, and give the other tokens ``O``.

        Parameters
        ----------
        X : list of sentences
            The text to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            A list of IOB2 tags for each sentence.
        """
        return self._label(check_sentences(X)).to_tags()

    def score(self, X: Sentences, y: TagLists) -> float:
        """Return the span F1 of the matches.

        Parameters
        ----------
        X : list of sentences
            The text to tag.
        y : list of lists of tags
            Its true span tags, in any scheme.

        Returns
        -------
        float
            The score, from 0 to 1.
        """
        return span_f1(y, self.predict(X))

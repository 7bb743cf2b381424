"""What the labelers that find spans by rule share."""

from typing import Any
from unicodedata import normalize

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import InputError, factorize
from skfort.corpus import (
    Labels,
    Sentence,
    Sentences,
    Spans,
    TagLists,
    as_sentences,
    check_sentences,
    fold_case,
    offsets_of,
    span_positions,
)
from skfort.features import SentenceTransformer
from skfort.metrics import span_f1
from skfort.signals._labels import with_extras

# The finest sets of entity types have a few hundred.
_MAX_TYPES = 1000


def number_types(types: list[Any], name: str) -> tuple[np.ndarray, list[str]]:
    """Return each type's number, and the types. Letter case does not tell two apart."""
    codes, written = factorize(types)
    if len(written) > _MAX_TYPES:
        raise InputError(
            f"{name} has {len(written):,} types, such as {written[0]!r:.50}, and the "
            f"limit is {_MAX_TYPES:,}. Check that phrases and types are not swapped."
        )
    for kind in written:
        is_name = isinstance(kind, str) and kind.strip().upper() not in ("", "O")
        if not is_name or kind.strip().startswith(("B-", "I-")):
            raise InputError(
                f"{name} has the type {kind!r:.50}. A type is a name such as 'PER', "
                "and not a tag such as 'B-PER' or 'O'."
            )
    names = [normalize("NFC", kind.strip()) for kind in written]
    numbers, keys = factorize([fold_case(normalize("NFKC", kind)) for kind in names])
    rarest_first = np.argsort(-np.bincount(codes), kind="stable")[::-1]
    commonest = {numbers[code]: names[code] for code in rarest_first}
    return numbers[codes], [commonest[number] for number in range(len(keys))]


def span_labels(spans: Spans, offsets: np.ndarray, outside: str | None = "O") -> Labels:
    """Write spans that do not overlap as IOB2 tags."""
    tokens = span_positions(spans.starts, spans.stops)
    codes = np.zeros(offsets[-1], np.int32)
    codes[tokens] = np.repeat(2 * spans.types + 2, spans.stops - spans.starts)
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
        sentences = as_sentences(X)
        try:  # To check the tokens first would take half as long as to match them.
            return self._label(sentences).to_tags()
        except TypeError:
            check_sentences(sentences)
            raise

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

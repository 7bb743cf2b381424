"""The baseline that ignores context."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Vocabulary,
    check_sentences,
    check_weights,
    compose_accents,
    decode_spans,
    flatten,
    offsets_of,
    tags_after_repair,
    unflatten,
)
from skfort.taggers._base import TaggerMixin, training_labels


class MostFrequentTagger(TaggerMixin, BaseEstimator):
    """Give each word the tag that it had most often.

    An unseen word gets the commonest tag of the rarest words, which resemble it
    most. A set of tags shares its token's count equally, and None counts for nothing.
    Predicted span tags are rewritten to be valid.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    scheme_ : str or None
        The span scheme that predictions follow, if any.
    words_ : Vocabulary
    frequencies_ : sparse array of shape (n_words + 1, n_classes)
        The share of each tag for each word. The last row is for unseen words.

    Examples
    --------
    >>> X = [["the", "cat"], ["the", "dog"]]
    >>> y = [["DET", "NOUN"], ["DET", "NOUN"]]
    >>> MostFrequentTagger().fit(X, y).predict([["the", "emu"]])[0]
    ['DET', 'NOUN']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count the tags of each word."""
        sentences = check_sentences(X)
        offsets = offsets_of(sentences)
        weights = check_weights(sample_weight, offsets)
        labels, classes, scheme = training_labels(y, offsets, weights)
        classes = tags_after_repair(classes, scheme)
        tokens, shares = compose_accents(flatten(sentences)), labels.shares(classes)
        counted = np.flatnonzero(weights * shares.sum(axis=1)[labels.codes])
        vocabulary = Vocabulary()
        words = vocabulary.add([tokens[token] for token in counted.tolist()])
        by_code = sparse.csr_array(
            (weights[counted], (words, labels.codes[counted])),
            shape=(len(vocabulary), len(shares)),
        )
        counts = by_code @ sparse.csr_array(shares)
        totals = counts.sum(axis=1)
        rare = totals <= np.quantile(totals, 0.25)
        counts = sparse.vstack(
            [counts, sparse.csr_array([rare @ counts])], format="csr"
        )
        self.frequencies_ = sparse.diags_array(1 / counts.sum(axis=1)) @ counts
        self.frequencies_.sort_indices()
        self._best = np.asarray(self.frequencies_.argmax(axis=1)).ravel()
        self.words_, self.classes_, self.scheme_ = vocabulary, classes, scheme
        return self

    def _rows(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        sentences = check_sentences(X)
        return self.words_.match(flatten(sentences)), offsets_of(sentences)

    def predict(self, X: Any) -> np.ndarray:
        """Return one list of tags a sentence."""
        rows, offsets = self._rows(X)
        scheme = getattr(self, "scheme_", None)  # Files of format 1 have none.
        return decode_spans(self.classes_, self._best[rows], offsets, scheme)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return one matrix of tag frequencies a sentence, in `classes_` order."""
        rows, offsets = self._rows(X)
        return unflatten(self.frequencies_[rows].toarray(), offsets)

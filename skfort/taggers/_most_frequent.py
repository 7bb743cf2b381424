"""The baseline that ignores context."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Sentences,
    TagLists,
    Vocabulary,
    Weights,
    as_sentences,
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

    This is the baseline that any tagger should beat. An unseen word gets the commonest
    tag of the rarest training words, since those resemble it most.

    A token with a set of tags counts equally towards each, and one with None is
    skipped. Predicted span tags are rewritten to be valid.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The tags, sorted.
    scheme_ : str or None
        The span scheme that predictions follow, if any.
    words_ : Vocabulary
        The training words.
    frequencies_ : sparse array of shape (n_words + 1, n_classes)
        The share of each tag for each word. The last row is for unseen words.

    Examples
    --------
    >>> X = [["the", "cat"], ["the", "dog"]]
    >>> y = [["DET", "NOUN"], ["DET", "NOUN"]]
    >>> MostFrequentTagger().fit(X, y).predict([["the", "emu"]])[0]
    ['DET', 'NOUN']
    """

    def fit(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Count the tags of each word.

        Parameters
        ----------
        X : list of list of str or DataFrame
            The sentences.
        y : list of list of str
            One tag for each token. None marks an unknown tag, and a set means any of
            its tags.
        sample_weight : list, default=None
            For each sentence, one weight or a list with one weight for each token.

        Returns
        -------
        self
            The fitted estimator.
        """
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
        if not hasattr(self, "words_"):  # check_is_fitted is slow.
            check_is_fitted(self)
        sentences = as_sentences(X)
        try:
            return self.words_.match(flatten(sentences)), offsets_of(sentences)
        except TypeError:
            check_sentences(sentences)  # Names the token that is not a string.
            raise

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the most frequent tag of each word.

        Parameters
        ----------
        X : list of list of str or DataFrame
            The sentences.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        rows, offsets = self._rows(X)
        scheme = getattr(self, "scheme_", None)  # Files of format 1 have none.
        return decode_spans(self.classes_, self._best[rows], offsets, scheme)

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return the relative frequency of each tag for each word.

        Parameters
        ----------
        X : list of list of str or DataFrame
            The sentences.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix with a row for each token and a column for
            each tag in `classes_`.
        """
        rows, offsets = self._rows(X)
        return unflatten(self.frequencies_[rows].toarray(), offsets)

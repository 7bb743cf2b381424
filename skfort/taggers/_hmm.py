"""The hidden Markov model."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from skfort._utils import check_number, progress
from skfort.corpus import Vocabulary
from skfort.inference.lattice import Chains, Expectations, Lexicon
from skfort.taggers._dictionary_tagger import DictionaryTaggerMixin, Text

# Stands for a count of zero, so that no sentence is impossible.
_LEAST_COUNT = 1e-30


class HMMTagger(DictionaryTaggerMixin, BaseEstimator):
    """A hidden Markov model, learnt from tagged text or by EM from a dictionary.

    Each tag depends on the two before it, and each word on its tag. With all tags
    given, fitting is counting. Otherwise EM starts from equal weights, and visits
    only the tags that the dictionary and `y` allow.

    It is the baseline of `ContrastiveTagger`. EM seeks to predict the words, and so
    tends to give a rare tag over to a common word that is listed with it.

    Parameters
    ----------
    dictionary : mapping of str to tags, default=None
        The tag or tags that each word may take. An unlisted word, or one with no
        tags, may take any. Tags learnt from `y` are added to it.
    learn_from_y : "auto" or bool, default="auto"
        Whether the tags in `y` train the tagger. With "auto" and a dictionary, a `y`
        that tags the whole text is only for scoring, as in a search. A few tagged
        sentences among untagged ones train, and so does any `y` without a dictionary.
    ngram : {2, 3}, default=3
        Whether transitions are tag bigrams or trigrams.
    smoothing : float, default=0.1
        What is added to every count.
    anneal_from : float, default=1.0
        For deterministic annealing, the power, above 0 and below 1, to which the
        first round raises all weights. It grows geometrically, and is 1 from half
        of `max_iter` on.
    max_iter : int, default=100
        The most rounds of EM.
    tol : float, default=0.0
        EM ends when a round changes the loss by no more than this share.
    verbose : bool, default=None
        Show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    scheme_ : str or None
        The span scheme that predictions follow, if any.
    dictionary_ : TagDictionary
    words_ : Vocabulary
        The words of the training text.
    emissions_ : ndarray of shape (n_words + 1, n_classes)
        The probability of each word, given the tag. The last row serves unseen
        words: it is the probability of all the words seen once.
    transitions_ : ndarray of shape (n_classes + 1 or 1, n_classes + 1, n_classes + 1)
        The probability of the third tag, given the first two. The last tag is the
        sentence boundary.
    loss_curve_ : list of float
        The negative log likelihood before each round. The first is that of weights
        that are all 1, and annealed rounds have that of their raised weights.
    n_iter_ : int

    See Also
    --------
    skfort.contrastive.ContrastiveTagger : Makes fewer errors from the same dictionary.

    Examples
    --------
    >>> dictionary = {"the": "DET", "tree": "NOUN", "grew": "VERB"}
    >>> dictionary["leaves"] = {"NOUN", "VERB"}
    >>> X = [["the", "tree", "grew"], ["the", "leaves", "grew"]]
    >>> HMMTagger(dictionary).fit(X).predict(X)[1]
    ['DET', 'NOUN', 'VERB']
    """

    def __init__(
        self,
        dictionary: Mapping[str, Any] | None = None,
        *,
        learn_from_y: bool | str = "auto",
        ngram: int = 3,
        smoothing: float = 0.1,
        anneal_from: float = 1.0,
        max_iter: int = 100,
        tol: float = 0.0,
        verbose: bool | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.learn_from_y = learn_from_y
        self.ngram = ngram
        self.smoothing = smoothing
        self.anneal_from = anneal_from
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the probabilities.

        Parameters
        ----------
        X : sentences
        y : one list of tags a sentence, default=None
            A tag may be None (unknown) or a set (any of these).
            See `learn_from_y`.
        """
        check_number(self.smoothing, "smoothing")
        check_number(self.anneal_from, "anneal_from")
        if not 0 < self.anneal_from <= 1:
            raise ValueError(f"anneal_from must be in (0, 1], not {self.anneal_from}.")
        sentences, labels = self._start_fit(X, y)
        text = Text.of(sentences)
        lexicon = Lexicon.from_mask(self.dictionary_.permitted(text.words))
        given = self._given_tags(labels, text, lexicon)
        chains = Chains(text.codes, text.offsets, lexicon, given)
        n_rounds = 1 if labels is not None and labels.known.all() else self.max_iter

        emissions, transitions = (
            np.ones(len(lexicon.tags)),
            np.ones(self._transition_shape),
        )
        powers = np.ones(n_rounds)
        powers[: n_rounds // 2] = np.geomspace(
            self.anneal_from, 1, n_rounds // 2, False
        )
        losses: list[float] = []
        for power in progress(powers.tolist(), n_rounds, "HMMTagger", self.verbose):
            counts = chains.expectations(emissions**power, transitions**power)
            emissions, transitions = self._maximise(counts, lexicon)
            losses.append(-counts.log_sum)
            if power == 1 and self._has_converged(losses):
                break

        seen = lexicon.to_matrix(emissions)
        unseen = np.maximum(seen[text.counts == 1].sum(axis=0), 1 / len(text.codes))
        self.words_, self.emissions_ = Vocabulary(text.words), np.vstack([seen, unseen])
        self.loss_curve_, self.n_iter_ = losses, len(losses)
        self.transitions_ = transitions
        return self

    def _maximise(
        self, counts: Expectations, lexicon: Lexicon
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn counts into smoothed probabilities."""
        added = max(self.smoothing, _LEAST_COUNT)
        emissions, transitions = counts.emissions + added, counts.transitions + added
        emissions /= np.bincount(lexicon.tags, emissions)[lexicon.tags]
        # One boundary follows another only at a sentence's end, where it is certain.
        transitions[:, -1, -1] = 0
        transitions /= transitions.sum(axis=2, keepdims=True)
        transitions[:, -1, -1] = 1
        return emissions, transitions

    def _emissions(self, words: list[str]) -> np.ndarray:
        rows = self.emissions_[self.words_.lookup(words)]
        return rows * self.dictionary_.permitted(words)

"""The hidden Markov model."""

from typing import Annotated, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from skfort._utils import NonNegative, PositiveInt, Range, progress
from skfort.corpus import Sentences, TagLists, Vocabulary
from skfort.inference.lattice import Chains, Expectations, Lexicon
from skfort.taggers._dictionary_tagger import (
    DictionaryTaggerMixin,
    IndexedText,
    TagsByWord,
)

# This replaces a count of zero, so that no sentence is impossible.
_MIN_COUNT = 1e-30


class HMMTagger(DictionaryTaggerMixin, BaseEstimator):
    """A hidden Markov model, learnt from tagged text or by EM from a dictionary.

    Each tag depends on the two before it, and each word on its tag. With all tags
    given, fitting is counting. Otherwise EM starts from equal weights, and visits
    only the tags that the dictionary and `y` allow.

    It is the baseline of `ContrastiveTagger`. EM maximises the likelihood of the
    words. If the dictionary lists a common word with a rare tag, EM therefore tends
    to give that tag to all of the word's tokens.

    Parameters
    ----------
    dictionary : mapping of str to tags, default=None
        The tag or tags that each word may take. An unlisted word, or one with no
        tags, may take any. Tags learnt from `y` are added to it.
    learn_from_y : "auto" or bool, default="auto"
        Whether the tags in `y` train the tagger. With "auto", they do unless there
        is a dictionary and `y` tags the whole text. Such a `y` is only for scoring,
        as in a grid search.
    ngram : {2, 3}, default=3
        Whether transitions are tag bigrams or trigrams.
    smoothing : float, default=0.1
        The pseudo-count that is added to every count.
    anneal_from : float, default=1.0
        A value below 1 turns on deterministic annealing. The first round raises all
        weights to this power, which must be above 0. The power then grows
        geometrically, and is 1 from half of `max_iter` on.
    max_iter : int, default=100
        The maximum number of rounds of EM.
    tol : float, default=0.0
        EM ends when a round changes the loss by no more than this fraction.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit has
        taken two seconds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The tags that the tagger can give.
    scheme_ : str or None
        The span scheme that predictions follow, if any.
    dictionary_ : TagDictionary
        The dictionary as arrays, with the tags that were learnt from `y`.
    words_ : Vocabulary
        The words of the training text.
    emissions_ : ndarray of shape (n_words + 1, n_classes)
        The probability of each word, given the tag. The last row serves unseen
        words: it is the probability of all the words seen once.
    transitions_ : ndarray of shape (n_classes + 1 or 1, n_classes + 1, n_classes + 1)
        The probability of the third tag, given the first two. The last tag is the
        sentence boundary.
    loss_curve_ : list of float
        The negative log likelihood before each round. The first value is computed
        with all weights at 1, and an annealed round's with its flattened weights.
    n_iter_ : int
        The number of rounds that were run.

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
        dictionary: TagsByWord | None = None,
        *,
        learn_from_y: Literal["auto"] | bool = "auto",
        ngram: Literal[2, 3] = 3,
        smoothing: NonNegative = 0.1,
        anneal_from: Annotated[float, Range(0, 1, "high")] = 1.0,
        max_iter: PositiveInt = 100,
        tol: NonNegative = 0.0,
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

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Learn the emission and transition probabilities.

        Parameters
        ----------
        X : list of list of str
            The training sentences.
        y : list of list of tags, default=None
            The tags that are known. A tag may be None (unknown) or a set (any of
            these). `learn_from_y` says whether they are used.

        Returns
        -------
        self
            The fitted tagger.
        """
        sentences, labels = self._start_fit(X, y)
        text = IndexedText.of(sentences)
        lexicon = Lexicon.from_mask(self.dictionary_.permitted(text.words))
        evidence = self._label_evidence(labels, text, lexicon)
        chains = Chains(text.codes, text.offsets, lexicon, evidence)
        n_rounds = 1 if labels is not None and labels.known.all() else self.max_iter

        emissions = np.ones(len(lexicon.tags))
        transitions = np.ones(self._transition_shape)
        powers, n_annealed = np.ones(n_rounds), n_rounds // 2
        powers[:n_annealed] = np.geomspace(self.anneal_from, 1, n_annealed, False)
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
        added = max(self.smoothing, _MIN_COUNT)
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

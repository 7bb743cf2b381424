"""The hidden Markov model, and what it shares with other taggers of its shape."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Labels,
    TagDictionary,
    Vocabulary,
    check_number,
    check_option,
    check_sentences,
    compose_accents,
    decode_tags,
    factorize,
    flatten,
    offsets_of,
    unflatten,
)
from skfort.inference.lattice import Expectations, Lexicon
from skfort.inference.lattice_chain import Chains, posteriors, viterbi
from skfort.inference.lattice_neighborhoods import Neighborhoods
from skfort.taggers._base import TaggerMixin, progress

_MOST_TRIGRAM_TAGS = 200
# Stands for a count of zero, so that no sentence is impossible.
_LEAST_COUNT = 1e-30


class Text(NamedTuple):
    """Sentences as numbers: token ``i`` is ``words[codes[i]]``."""

    codes: np.ndarray
    words: list[str]
    offsets: np.ndarray

    @classmethod
    def of(cls, sentences: list[list[str]]) -> "Text":
        """Number the words of checked sentences."""
        return cls(*factorize(flatten(sentences)), offsets_of(sentences))

    @property
    def counts(self) -> np.ndarray:
        """How often each word occurs."""
        return np.bincount(self.codes, minlength=len(self.words))


def _read(X: Any) -> list[list[str]]:
    return list(map(compose_accents, check_sentences(X)))


class DictionaryTaggerMixin(TaggerMixin):
    """The mixin of taggers that weigh tag n-grams and pairs of a word and a tag.

    They have the parameters `dictionary`, `ngram`, `max_iter` and `tol`, set
    ``transitions_`` when fitted, and define `_emissions`.
    """

    dictionary: Mapping[str, Any] | None
    ngram: int
    max_iter: int
    tol: float
    transitions_: np.ndarray

    def _emissions(self, words: list[str]) -> np.ndarray:
        """Return the weight of each word with each tag: 0 where it is forbidden."""
        raise NotImplementedError

    def _text(self, sentences: list[list[str]]) -> Text:
        return Text.of(sentences)

    def _start_fit(self, X: Any, y: Any) -> tuple[list[list[str]], Labels | None]:
        """Check the shared parameters and the input, and read the dictionary."""
        check_option(self.ngram, "ngram", (2, 3))
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_number(self.tol, "tol")
        sentences = _read(X)
        if not (tokens := flatten(sentences)):
            raise ValueError("X has no tokens, so there is nothing to learn from.")
        labels = None if y is None else Labels.from_tags(y, offsets_of(sentences))
        entries = {} if self.dictionary is None else self.dictionary
        dictionary = TagDictionary.from_mapping(entries, tokens, labels)
        n_tags = len(dictionary.classes)
        if not n_tags:
            raise ValueError(
                "There are no tags to choose from. Give a dictionary that lists some "
                "words with their tags, or give tags in y."
            )
        if self.ngram == 3 and n_tags > _MOST_TRIGRAM_TAGS:
            raise ValueError(
                f"There are {n_tags} tags, and the limit for trigrams is "
                f"{_MOST_TRIGRAM_TAGS}. Set ngram=2, or use fewer tags."
            )
        self.__dict__.pop("transitions_", None)  # An interrupted fit leaves no model.
        self.dictionary_, self.classes_ = dictionary, dictionary.classes
        return sentences, labels

    @property
    def _transition_shape(self) -> tuple[int, int, int]:
        size = len(self.classes_) + 1
        return (size if self.ngram == 3 else 1, size, size)

    def _given_tags(
        self, labels: Labels | None, text: Text, lexicon: Lexicon
    ) -> np.ndarray | None:
        """Return 1 for each tag of each token that `labels` permit, and else 0."""
        if labels is None:
            return None
        tokens, _ = lexicon.take(text.codes)
        permitted = labels.allowed(self.classes_)
        return permitted[labels.codes[tokens.words], tokens.tags].astype(np.float64)

    def _has_converged(self, losses: list[float]) -> bool:
        change = abs(losses[-1] - losses[-2]) if len(losses) > 1 else np.inf
        return change <= self.tol * abs(losses[-1])

    def _weigh(self, X: Any) -> tuple[Text, Lexicon, np.ndarray]:
        check_is_fitted(self, "transitions_")
        text = self._text(_read(X))
        weights = self._emissions(text.words)
        return text, Lexicon.from_mask(weights > 0), weights[weights > 0]

    def predict(self, X: Any) -> np.ndarray:
        """Return the best tagging of each sentence.

        Returns
        -------
        object ndarray of shape (n_sentences,), of lists of tags
        """
        text, lexicon, emissions = self._weigh(X)
        best = viterbi(text.codes, text.offsets, lexicon, emissions, self.transitions_)
        return decode_tags(self.classes_, best, text.offsets)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each token's tag probabilities, given its sentence.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            One matrix of shape (n_tokens, n_classes) a sentence, in `classes_` order.
        """
        (codes, _, offsets), lexicon, emissions = self._weigh(X)
        rows = posteriors(codes, offsets, lexicon, emissions, self.transitions_)
        return unflatten(rows, offsets)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy or, without `y`, a score that needs no tags.

        That score is the log probability, per token, of picking each sentence from
        among its copies with two adjacent words swapped. See
        `skfort.contrastive.contrastive_scorer` for what it can compare.

        Parameters
        ----------
        X : sentences
        y : one list of tags a sentence, default=None
        sample_weight : one number, or one list of numbers, a sentence, default=None
            Only with `y`.
        """
        if y is not None:
            return super().score(X, y, sample_weight)
        if sample_weight is not None:
            raise ValueError("The score without y takes no sample_weight.")
        (codes, _, offsets), lexicon, emissions = self._weigh(X)
        if not len(codes):
            raise ValueError("X has no tokens, so it has no score.")
        own, rivals = (
            strings.expectations(emissions, self.transitions_).log_sum
            for strings in (
                Chains(codes, offsets, lexicon),
                Neighborhoods(codes, offsets, lexicon, "TRANS1"),
            )
        )
        return (own - rivals) / len(codes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transitions_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.dictionary is None
        return tags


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
        tags, may take any. The tags in `y` are added to it.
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
        ngram: int = 3,
        smoothing: float = 0.1,
        anneal_from: float = 1.0,
        max_iter: int = 100,
        tol: float = 0.0,
        verbose: bool | None = None,
    ) -> None:
        self.dictionary = dictionary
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

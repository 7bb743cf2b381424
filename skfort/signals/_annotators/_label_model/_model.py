"""The label model's estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, check_parameters
from skfort.corpus import (
    Labels,
    Sentences,
    TagLists,
    Vocabulary,
    unflatten,
)
from skfort.inference import (
    decode,
    expected_counts,
    marginals,
    tag_masks,
    transition_table,
)
from skfort.signals._annotators._aggregation import Aggregator
from skfort.signals._annotators._label_model._marks import (
    CONTINUES,
    FIRST,
    LATER,
    OPENS,
    SKIPS,
    Marks,
    TagSet,
)
from skfort.signals._annotators._label_model._overlap import Overlap
from skfort.signals._annotators._label_model._reliability import (
    Reliability,
    shares,
    towards_typical,
)
from skfort.signals._annotators._label_model._words import Tokens, WordCounts, sum_by
from skfort.signals._annotators._votes import Votes

Prior = Sequence[np.ndarray] | np.ndarray | None

N_ROUNDS = 4
UNPROPOSED = 8.0  # The penalty on a span that starts or lies where no source has one.
UNPROPOSED_TYPE = 3.0
PULLS = 0.5, 0.0, 0.5
START_O = 1.5
WORD_WEIGHT = 0.7
GOLD_SHARE = 3.0
GOLD_HALF = 30
PRIOR_O = 1.0
REFIT = 0


class _Corpus(NamedTuple):
    """Annotated sentences, as the model reads them."""

    votes: Votes
    marks: Marks
    weights: sparse.csr_array  # Of each choice on each ballot.


class LabelModel(Aggregator):
    """Merge the tags of people or rules, and learn how far to trust each.

    Parameters
    ----------
    min_probability : float, default=0.1
        The probability that makes a tag one of the ``"candidates"``.

    Examples
    --------
    >>> from skfort.signals import merge_annotations
    >>> votes = {"towns": [["B-LOC", "O", "O"]], "names": [["O", "O", "B-PER"]]}
    >>> X = merge_annotations(votes, [["Oslo", "greets", "Ann"]])
    >>> LabelModel().fit_predict(X)[0]
    ['B-LOC', 'O', 'B-PER']
    """

    def __init__(self, *, min_probability: BelowOne = 0.1) -> None:
        self.min_probability = min_probability

    def fit(
        self, X: Sentences, y: TagLists | None = None, *, prior: Prior = None
    ) -> Self:
        """Estimate each source's reliability."""
        self._fit(*self._read(X, y), prior)
        return self

    def fit_predict(
        self, X: Sentences, y: TagLists | None = None, *, prior: Prior = None
    ) -> np.ndarray:
        """Fit, and return the tags of the same sentences."""
        corpus, probabilities = self._fit(*self._read(X, y), prior)
        return self._tags([self._best(corpus, probabilities, prior)], corpus.votes)

    def _read(self, X, y):
        check_parameters(self)
        self.__dict__.pop("_words", None)  # An interrupted fit leaves no model.
        votes, gold = Votes.gather(X), None
        if y is not None:
            votes, gold = votes.with_gold(y)
        if not len(votes.classes):
            raise ValueError("No token has a tag, so there is nothing to aggregate.")
        return votes, gold

    def _fit(self, votes: Votes, gold: Labels | None, prior: Prior):
        self.classes_, self.scheme_ = votes.classes, votes.scheme
        self.annotators_ = Vocabulary(votes.names)
        tag_set, n_sources = self._tag_set, len(votes.names)
        marks = Marks.of(votes, tag_set, np.arange(n_sources))
        tokens = Tokens.of(votes.sentences, votes.offsets)
        overlap = Overlap.measure(marks, tokens.ids, n_sources)
        constraints, sizes, calibration = None, np.ones(votes.offsets[-1]), 0.0
        if gold is not None and gold.tagged.any():
            masks, codes = tag_masks(gold.allowed(self.classes_))
            constraints = masks, codes[gold.codes]
            n_spans = gold.shares(self.classes_)[gold.codes] @ ~tag_set.outside
            calibration = n_spans.sum() / (n_spans.sum() + GOLD_HALF)
            ratio = gold.tagged.sum() / max(1, (~gold.tagged).sum())
            sizes[~gold.tagged] = (
                min(1, ratio / GOLD_SHARE / calibration) if calibration else 1
            )
        self._calibration = max(calibration, PRIOR_O * (prior is not None))
        votes_weight = overlap.outside_weight
        overlap = overlap._replace(
            outside_weight=max(votes_weight, PRIOR_O * (prior is not None))
        )
        self._overlap = tuple(overlap)
        corpus = _Corpus(votes, marks, overlap.weigh(marks))
        ballots, free = marks.ballots, transition_table(tag_set.permitted)
        start = self._vote(corpus, votes_weight)[ballots.of_token]
        probabilities, pairs = expected_counts(start, votes.offsets, free, constraints)
        pulls = (
            PULLS[0] * (1 - overlap.outside_weight),
            PULLS[1],
            PULLS[2] * (1 - self._calibration),
        )
        for round_ in range(N_ROUNDS):
            by_ballot = sum_by(
                ballots.of_token, probabilities * sizes[:, None], len(ballots.n_tokens)
            )
            counts = ballots.choices.T @ by_ballot
            first = (1 - overlap.outside_weight,) * 3
            counts = towards_typical(
                counts,
                marks,
                tag_set,
                pulls if round_ else tuple(map(max, first, pulls)),
            )
            self._reliability = tuple(
                Reliability.count(marks, counts, n_sources, tag_set)
            )
            self.transitions_ = shares((pairs + 0.1) * tag_set.permitted)
            scores = self._scores(corpus)
            view = 0 if prior is None else self._view(prior, votes, probabilities)
            probabilities, pairs = expected_counts(
                scores + view, votes.offsets, self.transition_table_, constraints
            )
        self._words = tuple(WordCounts.count(tokens, probabilities))
        if prior is None:
            scores += WORD_WEIGHT * WordCounts(*self._words).log_ratios(
                tokens, probabilities
            )
            probabilities = marginals(
                scores, votes.offsets, self.transition_table_, constraints
            )[0]
        return corpus, probabilities

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_words")

    @property
    def _tag_set(self) -> TagSet:
        return TagSet.of(self.classes_, self.scheme_)

    @property
    def transition_table_(self) -> np.ndarray:
        """The logarithms of `transitions_`, as `skfort.inference` takes them."""
        n_tags, possible = len(self.classes_), self.transitions_ > 0
        table, logs = transition_table(possible), np.log(self.transitions_ + ~possible)
        table[:n_tags, :n_tags] += logs[:-1, :-1]
        table[-2, :n_tags] += logs[-1, :-1]
        table[-1, :n_tags] += logs[:-1, -1]
        return table

    def _vote(self, corpus: _Corpus, outside_weight: float) -> np.ndarray:
        """Return the log shares of a weighted vote, from which learning starts."""
        marks, tag_set = corpus.marks, self._tag_set
        actions = marks.actions[:, None]
        types = np.where(marks.tagging, marks.types, tag_set.n_types)
        support = (types[:, None] == tag_set.types) & (actions != SKIPS)
        support &= ~((actions == OPENS) & (tag_set.places == LATER))
        support &= ~((actions == CONTINUES) & (tag_set.places == FIRST))
        n_tokens = marks.ballots.choices.T @ marks.ballots.n_tokens
        rate = np.bincount(marks.sources, n_tokens * marks.tagging) / np.bincount(
            marks.sources, n_tokens
        ).clip(1)
        rate *= Overlap(*self._overlap).trust
        o = (START_O * outside_weight * rate / rate.max(initial=1e-9))[marks.sources]
        votes = corpus.weights @ (support * np.where(marks.tagging, 1, o)[:, None])
        return np.log(shares(votes + 0.18 * tag_set.outside + 1e-4))

    def _evidence(self, corpus: _Corpus) -> np.ndarray:
        """Return the log-likelihood of each ballot under each tag."""
        marks = corpus.marks
        logs = Reliability(*self._reliability).log_likelihoods(marks, self._tag_set)
        logs[marks.passing] *= Overlap(*self._overlap).outside_weight
        return corpus.weights @ logs

    def _scores(self, corpus: _Corpus) -> np.ndarray:
        marks, tag_set = corpus.marks, self._tag_set
        strong = Overlap(*self._overlap).trust[marks.sources] > 0.5
        tagging = marks.tagging & strong
        tagged, opened = (
            marks.cast(tagging)[:, None],
            marks.cast((marks.actions == OPENS) & strong)[:, None],
        )
        unproposed = np.where(
            tagged,
            ~opened & (tag_set.places == FIRST),
            ~tag_set.outside & tag_set.outside.any(),
        )
        other_type = (
            ~marks.cast(tagging[:, None] & (marks.types[:, None] == tag_set.types))
            & tagged
            & ~tag_set.outside
        )
        penalty = (UNPROPOSED * unproposed + UNPROPOSED_TYPE * other_type) * (
            1 - self._calibration
        )
        return (self._evidence(corpus) - penalty)[marks.ballots.of_token]

    def _view(self, prior: Prior, votes: Votes, _=None) -> np.ndarray:
        flat = prior if getattr(prior, "ndim", 1) == 2 else np.concatenate(list(prior))
        flat = np.asarray(flat, float).clip(1e-4)
        n_tags = len(self.classes_)
        usual = np.linalg.matrix_power(
            (self.transitions_ + np.eye(n_tags + 1)) / 2, 1024
        )[-1, :-1]
        return np.log(flat / shares(usual))

    def _corpus(self, X: Sentences) -> _Corpus:
        return self._corpus_of(self._gather(X))

    def _corpus_of(self, votes: Votes) -> _Corpus:
        marks = Marks.of(votes, self._tag_set, self.annotators_.lookup(votes.names))
        return _Corpus(votes, marks, Overlap(*self._overlap).weigh(marks))

    def _probabilities(self, corpus: _Corpus, prior: Prior = None) -> np.ndarray:
        votes, scores, table = (
            corpus.votes,
            self._scores(corpus),
            self.transition_table_,
        )
        if prior is None:
            own = marginals(scores, votes.offsets, table)[0]
            tokens = Tokens.of(votes.sentences, votes.offsets)
            scores += WORD_WEIGHT * WordCounts(*self._words).log_ratios(tokens, own)
        else:
            scores += self._view(prior, votes)
        return marginals(scores, votes.offsets, table)[0]

    def _best(
        self, corpus: _Corpus, probabilities: np.ndarray, prior: Prior = None
    ) -> np.ndarray:
        marks = corpus.marks
        best = decode(
            probabilities,
            corpus.votes.offsets,
            transition_table(self._tag_set.permitted),
        )
        voted = marks.cast(marks.actions != SKIPS)[marks.ballots.of_token]
        return np.where(
            voted | (prior is not None) | (probabilities.max(axis=1) == 1), best, -1
        )

    def _blocks(self, votes: Votes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        corpus = self._corpus_of(votes)
        probabilities = self._probabilities(corpus)
        yield probabilities, self._best(corpus, probabilities)

    def predict(self, X: Sentences, *, prior: Prior = None) -> np.ndarray:
        """Choose the valid tagging with the highest expected number of correct tags."""
        corpus = self._corpus(X)
        return self._tags(
            [self._best(corpus, self._probabilities(corpus, prior), prior)],
            corpus.votes,
        )

    def predict_proba(self, X: Sentences, *, prior: Prior = None) -> np.ndarray:
        """Estimate the probability of each tag for each token."""
        corpus = self._corpus(X)
        return unflatten(self._probabilities(corpus, prior), corpus.votes.offsets)

    def log_likelihoods(self, X: Sentences) -> np.ndarray:
        """Return the sources' evidence for each tag of each token."""
        corpus = self._corpus(X)
        logs = self._evidence(corpus)
        return (logs - logs.max(axis=1, keepdims=True))[corpus.marks.ballots.of_token]

"""The label model: a hidden Markov model whose emissions are the sources' marks.

It is fitted by a few rounds of expectation-maximisation, from a weighted vote. Sources
are never truly independent, so the likeliest model is not the most accurate. `Overlap`,
`Pulls` and the penalty on unproposed tags keep the hidden tags close to their meaning.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, InputWarning, check_parameters
from skfort.corpus import Labels, Sentences, TagLists, Vocabulary, unflatten
from skfort.inference import (
    decode,
    expected_counts,
    marginals,
    tag_masks,
    transition_table,
)
from skfort.inference.chain import END, START
from skfort.inference.chain_scores import Constraints
from skfort.signals._annotators._aggregation import Aggregator
from skfort.signals._annotators._label_model._marks import (
    CONTINUES,
    FIRST,
    LATER,
    OPENS,
    SAYS_OUTSIDE,
    SKIPS,
    Marks,
    TagSet,
    writes_outside,
)
from skfort.signals._annotators._label_model._overlap import Overlap
from skfort.signals._annotators._label_model._reliability import Pulls, Reliability
from skfort.signals._annotators._label_model._report import describe_sources
from skfort.signals._annotators._label_model._useless import find_useless
from skfort.signals._annotators._label_model._words import WordCounts, WordIds
from skfort.signals._annotators._votes import Votes
from skfort.signals._tables import shares

_N_ROUNDS = 6
_UNPROPOSED = (
    8.0  # The penalty on a type, or a place in a span, that no source has there.
)
_PULL = 0.5
# In the first vote, the O of the busiest source counts this much, and silence this.
_OUTSIDE_VOTE, _SILENCE = 2.0, 0.18
# Where O is silence, so are the untagged uses of a word, and they may only break ties.
_LEAST_WORD_WEIGHT = 0.3
_HALF_CALIBRATED = 150  # With this many gold tokens in spans, the defaults count half.
_MAX_GOLD_WEIGHT = 10.0
_MIN_GOLD_TOKENS = 6


@dataclass
class _Corpus:
    """Annotated sentences, as the model reads them."""

    votes: Votes
    tokens: WordIds
    marks: Marks
    weights: sparse.csr_array  # Of each choice on each ballot.
    known: Constraints | None = None  # The gold tags.


class LabelModel(Aggregator):
    """Merge the tags of people or rules, and learn how far to trust each source.

    The model needs no gold tags. It treats the true tags as a hidden chain, and learns
    how often each source overlooks a name, invents one, confuses two types or misplaces
    a boundary. The other uses of a word, and its capitals, are evidence too.

    An O is a vote only if about three independent sources find a typical name, as in a
    crowd. With fewer, as with a gazetteer and a few patterns, it is silence, and a span
    that one source marks is kept. None is always silence. Copies of one rule share one
    vote. A source whose spans are plainly noise is ignored, with a warning.

    Parameters
    ----------
    min_probability : float, default=0.1
        The probability that makes a tag one of the ``"candidates"``.

    Attributes
    ----------
    classes_ : ndarray
        The tags.
    scheme_ : str or None
        The span scheme of the results, which is that of most annotations.
    annotators_ : Vocabulary
        The sources' names. A source that `fit` did not see is ignored, with a warning.
    transitions_ : ndarray of shape (n_classes + 1, n_classes + 1)
        The probability that the column's tag follows the row's. The last row and column
        are the sentence's edge.

    See Also
    --------
    MajorityVote : Trusts all sources alike, and takes every O for a vote.
    DawidSkene : Learns a confusion matrix for each person, token by token.

    References
    ----------
    Simpson and Gurevych (2019). A Bayesian approach for sequence tagging with crowds.

    Examples
    --------
    >>> from skfort.signals import merge_annotations
    >>> votes = {
    ...     "towns": [["B-LOC", "O", "O", "O"]],
    ...     "people": [["O", "O", "B-PER", "I-PER"]],
    ...     "surnames": [["O", "O", "O", "B-PER"]],
    ... }
    >>> X = merge_annotations(votes, [["Oslo", "greets", "Ann", "Lee"]])
    >>> model = LabelModel()
    >>> model.fit_predict(X)[0]
    ['B-LOC', 'O', 'B-PER', 'I-PER']
    >>> model.sources_["conflicts"].to_dict()
    {'towns': 0.0, 'people': 0.5, 'surnames': 1.0}
    """

    def __init__(self, *, min_probability: BelowOne = 0.1) -> None:
        self.min_probability = min_probability

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Estimate each source's reliability.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.
        y : list of list of tags, default=None
            Some gold tags, which calibrate the sources. A tag may be a set, and a tag
            or a whole sentence's row may be None.

        Returns
        -------
        self
            The fitted model.
        """
        self._fit(*self._read(X, y))
        return self

    def fit_predict(self, X: Sentences, y: TagLists | None = None) -> np.ndarray:  # type: ignore[override]
        """Fit, and return the tags of the same sentences.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.
        y : list of list of tags, default=None
            Some gold tags, as in `fit`. The result keeps them.

        Returns
        -------
        ndarray of lists of tags
            As from `predict`.
        """
        votes, gold = self._read(X, y)
        corpus, probabilities = self._fit(votes, gold)
        return self._tags([self._best(corpus, probabilities)], votes)

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Estimate the probability of each tag for each token.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.

        Returns
        -------
        ndarray of ndarrays of shape (n_tokens, n_classes)
            One matrix for each sentence, with columns in the order of `classes_`.
        """
        corpus = self._corpus(self._gather(X))
        return unflatten(self._probabilities(corpus), corpus.votes.offsets)

    def log_likelihoods(self, X: Sentences) -> np.ndarray:
        """Return the sources' evidence alone, to be added to a tagger's scores.

        Parameters
        ----------
        X : list of Sentence
            Sentences from `merge_annotations` or `read_annotations`.

        Returns
        -------
        ndarray of shape (n_tokens, n_classes)
            The log-probability of each token's votes under each true tag, less the
            largest in its row. The sentences are end to end.
        """
        corpus = self._corpus(self._gather(X))
        logs = self._evidence(corpus)
        return (logs - logs.max(axis=1, keepdims=True))[corpus.marks.ballots.of_token]

    @property
    def sources_(self) -> pd.DataFrame:
        """A row for each source, which describes it on the corpus that `fit` saw.

        ``n_spans`` counts its spans, and ``coverage`` is the share of all tokens that
        are in them. Of those tokens, ``overlap`` is the share that another source tags
        too, and ``conflicts`` the share on which one differs in type or boundary.
        ``precision`` and ``recall`` are estimates for whole spans. ``outside_votes``
        says whether its O at least halves the odds of a name. ``part_of`` names a
        source that repeats nearly all its spans, and ``ignored`` marks noise.
        """
        check_is_fitted(self)
        overlap, tag_set, names = self._overlap, self._tag_set, list(self.annotators_)
        passes = self._reliability.actions[:, 0, :, SAYS_OUTSIDE]
        ratios = (passes @ tag_set.outside)[:, None] / passes[
            :, tag_set.places != LATER
        ]
        votes = ratios.max(axis=1) ** overlap.outside_weights > 2
        wholes = overlap.contained - np.eye(len(names))
        return pd.DataFrame(
            {
                **self._figures,
                "outside_votes": votes,
                "part_of": [names[r.argmax()] if r.max() > 0.5 else "" for r in wholes],
                "ignored": ~overlap.used,
            },
            names,
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_figures")

    @property
    def _tag_set(self) -> TagSet:
        return TagSet.of(self.classes_, self.scheme_)

    def _read(self, X: Sentences, y: TagLists | None) -> tuple[Votes, Labels | None]:
        check_parameters(self)
        votes = Votes.gather(X)
        votes, gold = (votes, None) if y is None else votes.with_gold(y)
        if not len(votes.classes) or not len(votes.tokens):
            raise ValueError("No token has a tag, so there is nothing to aggregate.")
        return votes, gold if gold is not None and gold.tags else None

    def _fit(self, votes: Votes, gold: Labels | None) -> tuple[_Corpus, np.ndarray]:
        self.__dict__.pop("_figures", None)  # An interrupted fit leaves no model.
        self.classes_, self.scheme_ = votes.classes, votes.scheme
        self.annotators_ = Vocabulary(votes.names)
        tag_set = self._tag_set
        corpus, checked = self._compare_sources(votes, gold)
        marks, offsets, ballots = corpus.marks, votes.offsets, corpus.marks.ballots
        sizes = self._take_gold(corpus, gold)[:, None]

        scores, table = self._vote(corpus), transition_table(tag_set.permitted)
        scores, penalties = scores[ballots.of_token], self._penalties(corpus.marks)
        doubt, free = 1 - self._overlap.redundancy, 1 - self._calibration
        steady = Pulls(doubt, 0, _PULL * free)
        first = Pulls(doubt, doubt * free, max(doubt, _PULL) * free)
        for pulls in [first] + [steady] * (_N_ROUNDS - 1):
            probabilities, pairs = expected_counts(scores, offsets, table, corpus.known)
            counts = pulls.apply(
                marks.count(probabilities * sizes), checked, marks, tag_set
            )
            scope = self._overlap.scope
            self._reliability = Reliability.estimate(counts, marks, tag_set, scope)
            self.transitions_ = shares(pairs + tag_set.usual_pairs)
            scores = (self._evidence(corpus) - penalties)[ballots.of_token]
            table = self._transition_table()

        own = marginals(scores, offsets, table, corpus.known)[0]
        self._words = WordCounts.count(corpus.tokens, own)
        probabilities = self._with_words(corpus, scores, own)
        used = self._overlap.used
        self._figures = describe_sources(votes, marks, tag_set, used, probabilities)
        return corpus, probabilities

    def _compare_sources(
        self, votes: Votes, gold: Labels | None
    ) -> tuple[_Corpus, np.ndarray]:
        """Return the corpus, and how often each choice falls on each gold tag."""
        tag_set, tokens = self._tag_set, WordIds.of(votes.sentences, votes.offsets)
        has_outside = writes_outside(votes, tag_set)
        marks = Marks.of(votes, tag_set, np.arange(len(votes.names)), has_outside)
        useless, twins = find_useless(marks, tokens.ids)
        used = ~useless
        checked = np.zeros((len(marks.sources), len(self.classes_)))
        if gold is not None:  # Gold tags can show that a source does find names.
            checked = marks.count(gold.shares(self.classes_)[gold.codes])
            n_right = marks.total(marks.tagging * (checked @ ~tag_set.outside))
            n_checked = marks.total(marks.tagging * checked.sum(axis=1))
            used |= n_right > np.maximum(0.8 * n_checked, _MIN_GOLD_TOKENS)
        if ignored := [votes.names[source] for source in np.flatnonzero(~used)]:
            message = (
                f"LabelModel ignores {len(ignored)} of {len(used)} sources, whose "
                f"spans look like noise: {', '.join(map(repr, ignored[:10]))}. Check "
                "them, or pass some gold tags to show that they are right."
            )
            warnings.warn(InputWarning(message), stacklevel=4)
        self._overlap = Overlap.measure(marks, tag_set, used, twins, has_outside)
        return _Corpus(votes, tokens, marks, self._overlap.weigh(marks)), checked

    def _take_gold(self, corpus: _Corpus, gold: Labels | None) -> np.ndarray:
        """Fix the known tags, and return the weight of each token."""
        sizes, self._calibration = np.ones(corpus.votes.offsets[-1]), 0.0
        if gold is not None:
            masks, codes = tag_masks(gold.allowed(self.classes_))
            corpus.known = masks, codes[gold.codes]
            n_inside = gold.counts @ gold.shares(self.classes_) @ ~self._tag_set.outside
            self._calibration = float(n_inside / (n_inside + _HALF_CALIBRATED))
            # Enough gold tags count as much as all the rest.
            weight = self._calibration * (1 / gold.tagged.mean() - 1)
            sizes[gold.tagged] = np.clip(weight, 1, _MAX_GOLD_WEIGHT)
        return sizes

    def _corpus(self, votes: Votes) -> _Corpus:
        numbers = self.annotators_.lookup(votes.names)
        if new := [votes.names[source] for source in np.flatnonzero(numbers < 0)]:
            message = (
                f"LabelModel ignores {len(new)} of {len(numbers)} sources, which fit "
                f"did not see: {', '.join(map(repr, new[:10]))}. Fit on all sources."
            )
            warnings.warn(InputWarning(message), stacklevel=3)
        marks = Marks.of(votes, self._tag_set, numbers, self._overlap.has_outside)
        tokens = WordIds.of(votes.sentences, votes.offsets)
        return _Corpus(votes, tokens, marks, self._overlap.weigh(marks))

    def _transition_table(self) -> np.ndarray:
        n_tags, possible = len(self.classes_), self.transitions_ > 0
        table, logs = transition_table(possible), np.log(self.transitions_ + ~possible)
        table[:n_tags, :n_tags] += logs[:-1, :-1]
        table[START, :n_tags] += logs[-1, :-1]
        table[END, :n_tags] += logs[:-1, -1]
        return table

    def _vote(self, corpus: _Corpus) -> np.ndarray:
        """Return each ballot's log-odds of each tag against O, in a weighted vote."""
        marks, tag_set, overlap = corpus.marks, self._tag_set, self._overlap
        actions = marks.actions[:, None]
        support = (marks.types[:, None] == tag_set.types) & (
            (actions == OPENS) & (tag_set.places != LATER)
            | (actions == CONTINUES) & (tag_set.places != FIRST)
        )
        n_tagged = marks.total(marks.n_tokens * marks.tagging) * overlap.used
        rates = n_tagged / marks.total(marks.n_tokens).clip(1)
        strengths = overlap.outside_weights * rates / rates.max(initial=1e-9)
        dissent = (strengths[:, None] * overlap.scope)[marks.sources]
        against = corpus.weights @ (dissent * (actions == SAYS_OUTSIDE))
        odds = (corpus.weights @ support + 1e-4) / (_OUTSIDE_VOTE * against + _SILENCE)
        return np.where(tag_set.outside, 0, np.log(odds))

    def _evidence(self, corpus: _Corpus) -> np.ndarray:
        """Return the log-likelihood of each ballot under each tag."""
        marks = corpus.marks
        logs = self._reliability.log_likelihoods(marks, self._tag_set)
        passing = marks.passing
        logs[passing] *= self._overlap.outside_weights[marks.sources[passing], None]
        return corpus.weights @ logs

    def _penalties(self, marks: Marks) -> np.ndarray:
        """Return each ballot's penalty on each tag that no source proposes."""
        tag_set, used = self._tag_set, self._overlap.used[marks.sources]
        voted = marks.cast(used & (marks.actions != SKIPS))[:, None]
        opened, continued = (
            marks.cast(used & (marks.actions == action))[:, None]
            for action in (OPENS, CONTINUES)
        )
        tagged = opened | continued
        types = marks.group(used & marks.tagging, marks.types, tag_set.n_types + 1)
        other_type = tagged & (types.toarray()[:, tag_set.types] == 0)
        placed = opened & (tag_set.places != LATER)
        placed |= continued & (tag_set.places != FIRST)
        misplaced = voted & ~placed
        # Gold tags can show that a source always has the wrong type, or stops short.
        strength = other_type * (1 - self._calibration)
        strength += misplaced * (1 - self._calibration / 2)
        return _UNPROPOSED * strength * ~tag_set.outside

    def _with_words(
        self, corpus: _Corpus, scores: np.ndarray, own: np.ndarray
    ) -> np.ndarray:
        """Add the words' evidence to the probabilities. `own` are those without it."""
        weight = max(self._overlap.redundancy, _LEAST_WORD_WEIGHT)
        scores = scores + weight * self._words.log_ratios(corpus.tokens, own)
        table = self._transition_table()
        return marginals(scores, corpus.votes.offsets, table, corpus.known)[0]

    def _probabilities(self, corpus: _Corpus) -> np.ndarray:
        scores = self._evidence(corpus) - self._penalties(corpus.marks)
        scores = scores[corpus.marks.ballots.of_token]
        own = marginals(scores, corpus.votes.offsets, self._transition_table())[0]
        return self._with_words(corpus, scores, own)

    def _best(self, corpus: _Corpus, probabilities: np.ndarray) -> np.ndarray:
        """Return each token's best tag, or -1 if nobody tagged it."""
        votes, marks = corpus.votes, corpus.marks
        valid = transition_table(self._tag_set.permitted)
        if not self._calibration:  # Silence overrules no span, however unusual it is.
            used = self._overlap.used[marks.sources]
            kept = marks.cast(used & marks.tagging) & ~marks.cast(used & marks.ending)
            # An O is also silence about a type that only one source writes.
            n_seekers = self._overlap.used @ self._overlap.scope.astype(int)
            sole = np.isin(marks.types, self._tag_set.types[n_seekers == 1])
            doubts = self._overlap.redundancy * ~marks.cast(used & marks.tagging & sole)
            factors = np.where(kept, doubts, 1)[marks.ballots.of_token, None]
            probabilities = probabilities * np.where(self._tag_set.outside, factors, 1)
        if self.scheme_ in ("IOB1", "IOE2"):
            probabilities = _as_written(probabilities, votes, self._tag_set)
        best = decode(probabilities, votes.offsets, valid, corpus.known)
        tagged = marks.cast(marks.actions != SKIPS)[marks.ballots.of_token]
        if not self._overlap.has_outside.all():  # Some marks of O stand for None.
            is_source = self.annotators_.lookup(votes.names) >= 0
            given = votes.tokens[(votes.tags >= 0) & is_source[votes.annotators]]
            tagged = np.bincount(given, minlength=len(best)) > 0
        if corpus.known is not None:
            tagged |= corpus.known[1] != len(self.classes_)
        return np.where(tagged, best, -1)

    def _blocks(self, votes: Votes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        corpus = self._corpus(votes)
        probabilities = self._probabilities(corpus)
        yield probabilities, self._best(corpus, probabilities)


def _as_written(probabilities: np.ndarray, votes: Votes, tag_set: TagSet) -> np.ndarray:
    """Give each type's probability to the letters that some source wrote.

    In a scheme whose I may open a span, only the letter keeps two adjacent spans apart.
    """
    written = np.zeros((len(probabilities), len(votes.classes) + 1))
    written[votes.tokens, votes.tags] = 1
    weights = (probabilities + 1e-20) * (written[:, :-1] + 1e-30)
    same_type = tag_set.types[:, None] == tag_set.types
    return probabilities @ same_type * weights / (weights @ same_type)

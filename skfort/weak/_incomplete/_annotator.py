"""How many spans an annotator marks, estimated with no gold tags.

Rank the tokens by a tagger that has not seen them. If the annotation is complete,
nearly all of the top tokens are marked. If only half of the spans were marked, the
share levels off at a half. So a token is taken to start a mark with the probability::

    stray + (recall - stray) * sigmoid(slope * score + intercept)

where `stray` is the rate of marks on random tokens. Each kind of word has a
recall of its own. Whole sentences may also be skipped, alone or in runs, which a
hidden Markov chain over the sentences describes. All of it is fitted by maximum
likelihood, with a prior that favours complete annotation.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse as sp
from scipy.optimize import minimize
from scipy.special import expit

from skfort.corpus import count_by_sentence
from skfort.inference import chain_loss, tag_masks, transition_table
from skfort.weak._incomplete._marks import MarkedSpans

# A word occurs in the other folds, or does not, or does and has just been marked.
KINDS = FAMILIAR, NEW, REPEATED = range(3)
_CURVES = [FAMILIAR, NEW, FAMILIAR]  # Scores mean something else for new words.

_N_BINS = 64
_PRIOR = 2.0  # The log-likelihood that a recall must gain to fall by a factor of e.
_SLIGHT_LAPSE, _FEW_STRAYS = 0.05, 0.01  # What a careful annotator is allowed.
# The gains in log-likelihood that show lapses, stray marks and skipped sentences. The
# last is high, since entities come in clusters even where none was missed.
_EVIDENCE, _EVIDENCE_OF_STRAYS, _EVIDENCE_OF_SKIPS = 3.0, 6.0, 12.0
_SURE = 50.0  # A score that stands for certainty.
_STRAY_UNIT = 1e-3
# Each parameter's first value and bounds. A recall is exp(-lapse), and the lapses of
# new and repeated words are added to that of familiar ones.
_LAPSES = [(0.5, 0.01, 10), (0.1, 0, 10), (0.1, 0, 10)]
_SLOPES, _INTERCEPTS = [(1, 0.1, 10)] * 2, [(0, -30, 30)] * 2
_SKIPPING, _STRAY = [(-3, -12, 12), (0, -12, 12)], [(0.1, 1e-3, 50)]
_PARAMETERS = np.array(_LAPSES + _SLOPES + _INTERCEPTS + _SKIPPING + _STRAY)


class AnnotatorHabits(NamedTuple):
    """What the marks say about the one who made them."""

    recalls: np.ndarray  # For each kind of word, in the sentences that were read.
    read: np.ndarray  # The probability that each sentence was read.
    is_stray: np.ndarray  # Whether each token starts a mark that is probably wrong.
    n_spans: float  # The spans that the scores reveal, marked or not.
    seems_careful: bool  # Whether chance could explain whatever seems missed.


def estimate_annotator(
    marks: MarkedSpans, scores: np.ndarray, kinds: np.ndarray
) -> AnnotatorHabits:
    """Fit the model to each token's kind and held-out log-odds of starting a span."""
    likelihood = _Likelihood(marks, scores, kinds)
    start, bounds = _PARAMETERS[:, 0], _PARAMETERS[:, 1:]
    free = minimize(likelihood.loss, start, jac=True, bounds=bounds)

    def within(limits: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the best parameters in narrower bounds, and the likelihood lost."""
        fit = minimize(likelihood.loss, free.x.clip(*limits.T), jac=True, bounds=limits)
        return fit.x, (fit.fun - free.fun) * likelihood.marked.sum()

    precise = bounds.copy()
    precise[-1, 1] = max(bounds[-1, 0], _FEW_STRAYS * marks.starts.mean() / _STRAY_UNIT)
    careful = precise.copy()
    careful[: len(KINDS), 1] = _SLIGHT_LAPSE
    thorough = careful.copy()
    thorough[-3:-1, 1] = thorough[-3:-1, 0]
    null, gain = within(careful)
    best = free.x if gain > _EVIDENCE else null
    recalls, stray, curves = likelihood.curves(best)
    is_stray = stray * (1 - curves) > recalls[NEW] * curves
    if is_stray.ravel() @ likelihood.marked > likelihood.marked.sum() / 2:
        is_stray[:] = False  # The scores cannot tell good marks from bad.
    is_stray = marks.starts & is_stray.ravel()[likelihood.bins]
    return AnnotatorHabits(
        recalls.ravel(),
        likelihood.reading(best, stray + (recalls - stray) * curves)[1],
        is_stray & (is_stray.any() and within(precise)[1] > _EVIDENCE_OF_STRAYS),
        float(curves.ravel() @ (likelihood.marked + likelihood.all_unmarked)),
        gain <= _EVIDENCE and within(thorough)[1] < _EVIDENCE_OF_SKIPS,
    )


class _Likelihood:
    """The probability of the marks, with the tokens counted by kind and by score."""

    def __init__(
        self, marks: MarkedSpans, scores: np.ndarray, kinds: np.ndarray
    ) -> None:
        edges = np.linspace(scores.min(), scores.max() + 1e-6, _N_BINS + 1)
        self.bins = edges.searchsorted(scores, "right") - 1 + _N_BINS * kinds
        starts, unmarked, width = marks.starts, marks.unmarked, _N_BINS * len(KINDS)
        middle = np.quantile(scores, 1 - starts.mean())
        self.scores = (edges[1:] + edges[:-1]) / 2 - middle
        self.has_mark = count_by_sentence(starts, marks.offsets) > 0
        self.marked = np.bincount(self.bins[starts], minlength=width)
        places = marks.sentences[unmarked], self.bins[unmarked]
        shape = len(self.has_mark), width
        self.unmarked = sp.csr_array((np.ones(len(places[0])), places), shape=shape)
        self.all_unmarked = self.unmarked.sum(axis=0)

    def curves(self, parameters: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """Return the recalls, the stray rate, and each bin's share of true spans."""
        lapses = parameters[: len(KINDS), None]
        slopes, intercepts = parameters[len(KINDS) : -3].reshape(2, 2, 1)[:, _CURVES]
        recalls = np.exp(-lapses - np.append(0, [lapses[FAMILIAR]] * 2)[:, None])
        stray = parameters[-1] * _STRAY_UNIT
        return recalls, stray, expit(slopes * self.scores + intercepts)

    def reading(
        self, parameters: np.ndarray, rates: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Sum over the ways to skip sentences, given each bin's rate of marks.

        Return the log-likelihood that skipping adds, the probability that each
        sentence was read, and the gradient for the two log-odds of skipping.
        """
        n_sentences, skips = len(self.has_mark), expit(parameters[-3:-1])
        scores = np.zeros((n_sentences, 2))  # For being read, and for being skipped.
        surprise = -(self.unmarked @ np.log1p(-rates.ravel()))
        scores[:, 1] = np.where(self.has_mark, -_SURE, surprise.clip(max=_SURE))
        table = transition_table(np.ones((3, 3), bool)).astype(float)
        table[:2, :2] = np.log(np.column_stack([1 - skips, skips]))
        # The loss of "all were read" is log Z less that path's score, and its gradient
        # is the expected counts less that path's.
        all_read = tag_masks(np.empty((0, 2), bool))[0], np.zeros(n_sentences, np.int32)
        offsets, weights = np.array([0, n_sentences]), np.ones(n_sentences)
        loss, states, pairs = chain_loss(scores, offsets, table, all_read, weights)
        pairs[0, 0] += n_sentences - 1
        gain = loss + (n_sentences - 1) * table[0, 0]
        return gain, (1 - states[:, 1]).clip(0, 1), pairs[:, 1] - skips * pairs.sum(1)

    def loss(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log-posterior for each mark, and its gradient."""
        recalls, stray, curves = self.curves(parameters)
        rates = (stray + (recalls - stray) * curves).ravel()
        value, read, by_skips = self.reading(parameters, rates)
        value += self.marked @ np.log(rates) + self.all_unmarked @ np.log1p(-rates)
        value -= _PRIOR * parameters[: len(KINDS)].sum()
        by_rate = self.marked / rates - (read @ self.unmarked) / (1 - rates)
        by_rate = by_rate.reshape(curves.shape)
        by_lapse = -(by_rate * curves * recalls).sum(axis=1)
        by_lapse[FAMILIAR] = by_lapse.sum()
        by_logit = by_rate * (recalls - stray) * curves * (1 - curves)
        gradient = np.concatenate([
            by_lapse - _PRIOR,
            np.bincount(_CURVES, by_logit @ self.scores),
            np.bincount(_CURVES, by_logit.sum(axis=1)),
            by_skips,
            [_STRAY_UNIT * np.sum(by_rate * (1 - curves))],
        ])  # fmt: skip
        scale = -1 / self.marked.sum()
        return scale * value, scale * gradient

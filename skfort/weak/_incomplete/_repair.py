"""Finding the spans that an annotator missed, and the marks that are wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from skfort._utils import factorize
from skfort.corpus import TokenMatrix, Words, select_rows
from skfort.weak._incomplete._annotator import (
    FAMILIAR,
    NEW,
    REPEATED,
    AnnotatorHabits,
    estimate_annotator,
)
from skfort.weak._incomplete._marks import MarkedSpans
from skfort.weak._incomplete._scout import (
    MAX_COST,
    Constraints,
    Scores,
    Views,
    constraints_of,
    scout,
)

_N_FOLDS = 3
_BLOCK_TOKENS = 500  # A fold is made of runs, since a document repeats its names.
_FEWEST_BLOCKS = 8 * _N_FOLDS
_RECENT_TOKENS = 300
_FEWEST_MARKS = 10  # Fewer say nothing about the annotator.
# Good annotation seems to reach this recall, because taggers err too.
_COMPLETE, _MOST_STRAYS = 0.85, 0.03
# A name that the annotator does not know is one omission, however often it occurs. But
# a word that is never marked in many more uses than this is probably no name.
_MOST_SHARED_USES = 4
_ESTIMATED_BONUS, _GIVEN_BONUS = 1.5, 16.0  # The most that a ratio adds to a span.
_SURELY_OUTSIDE, _SURE_TAG = 0.85, 0.7
_SCOUT_WEIGHT, _LEAST_PROBABILITY = 0.3, 1e-6


@dataclass
class Repair:
    """A belief about each token's true tag, given the marks that are trusted."""

    marks: MarkedSpans
    scores: Scores
    constraints: Constraints

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.scores.probabilities(self.constraints)

    def entity_ratio(self) -> float:
        """Return the expected share of the tagged tokens that are in spans."""
        outside = self.probabilities[self.marks.tagged, self.marks.outside]
        return float(1 - outside.mean())

    def n_spans(self) -> float:
        """Return the expected number of spans among the tagged tokens."""
        return float(self.probabilities[self.marks.tagged, : self.marks.n_types].sum())

    def best_tags(self) -> np.ndarray:
        """Return the likeliest tagging."""
        tags = self.scores.best(self.constraints)
        return np.where(self.marks.tagged, tags, self.marks.unknown)

    def sure_tags(self) -> np.ndarray:
        """Return the likeliest tagging, with its doubtful tags unknown."""
        tags = self.best_tags()
        least = np.where(tags == self.marks.outside, _SURELY_OUTSIDE, _SURE_TAG)
        is_sure = self.probabilities.max(axis=1) >= least
        return np.where(is_sure, tags, self.marks.unknown)

    def marks_and_sure_outside(self) -> np.ndarray:
        """Return the marks, O where no span is suspected, and else unknown tags."""
        marks = self.marks
        is_suspect = self.probabilities[:, marks.outside] < _SURELY_OUTSIDE
        return np.where(marks.unmarked & is_suspect, marks.unknown, marks.tags)

    def advised(self, rows: np.ndarray, probabilities: np.ndarray) -> "Repair":
        """Defer to a better tagger's `probabilities` for the sentences in `rows`."""
        tokens = np.log(self.scores.probabilities().clip(_LEAST_PROBABILITY))
        places, _ = select_rows(self.marks.offsets, rows)
        tokens[places] *= _SCOUT_WEIGHT
        tokens[places] += np.log(probabilities.clip(_LEAST_PROBABILITY))
        table = self.scores.transitions.copy()
        table[np.isfinite(table)] = 0
        return replace(self, scores=Scores(tokens, self.marks.offsets, table))

    def shifted(
        self, measure: Callable[["Repair"], float], goal: float, limit: float
    ) -> "Repair":
        """Give all spans the bonus, between 0 and `limit`, that best meets a goal."""

        def with_bonus(bonus: float) -> Repair:
            tokens = self.scores.tokens.copy()
            tokens[:, : self.marks.n_types] += bonus
            return replace(self, scores=self.scores._replace(tokens=tokens))

        @cache
        def shortfall(bonus: float) -> float:
            return np.sign(limit) * (goal - measure(with_bonus(bonus)))

        if shortfall(0.0) <= 0:
            return self
        if shortfall(limit) >= 0:
            return with_bonus(limit)
        return with_bonus(brentq(shortfall, 0.0, limit, xtol=0.05))


def find_repair(
    sentences: list[list[str]],
    marks: MarkedSpans,
    entity_ratio: float | None,
    random: np.random.RandomState,
) -> Repair | None:
    """Return a belief about the true tags, or None if the marks seem complete."""
    n_marks = marks.starts.sum()
    if not marks.unmarked.any() or (
        n_marks < _FEWEST_MARKS if entity_ratio is None else marks.ratio >= entity_ratio
    ):
        return None
    views, words = Views(sentences, random), Words.of(sentences)
    folded = factorize(words.folded())[0][words.codes]
    scores, kinds = _held_out(views.full, marks, folded, random)
    annotator = estimate_annotator(marks, scores, kinds)
    recalls, n_strays = annotator.recalls, annotator.is_stray.sum()
    misses_names = recalls[NEW] < _COMPLETE * recalls[FAMILIAR]
    recall = (n_marks - n_strays) / annotator.n_spans
    is_sound = recall > _COMPLETE and n_strays < _MOST_STRAYS * n_marks
    seems_complete = annotator.seems_careful or (is_sound and not misses_names)
    if entity_ratio is None and seems_complete:
        return None

    marks = marks.without(annotator.is_stray)
    if entity_ratio is not None and not misses_names:
        recalls = recalls * marks.ratio / entity_ratio / max(recall, 1e-6)
        annotator = annotator._replace(recalls=recalls.clip(1e-6, 0.99))
    constraints = constraints_of(marks, _costs(annotator, marks, kinds, words.codes))
    matrix = views.blind() if misses_names else views.full
    repair = Repair(marks, scout(matrix, marks, constraints, random), constraints)
    if entity_ratio is None:
        # The scout learns the marks partly by heart, and so expects too few others.
        repair = repair.shifted(Repair.n_spans, annotator.n_spans, _ESTIMATED_BONUS)
    else:
        limit = np.copysign(_GIVEN_BONUS, entity_ratio - repair.entity_ratio())
        repair = repair.shifted(Repair.entity_ratio, entity_ratio, limit)
    # With every O in doubt, no tagger could learn where spans are not.
    return repair if marks.outside in repair.marks_and_sure_outside() else None


def _held_out(
    matrix: TokenMatrix,
    marks: MarkedSpans,
    words: np.ndarray,
    random: np.random.RandomState,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's cross-fitted log-odds of starting a mark, and its kind."""
    is_tagged = marks.tagged
    size = np.clip(is_tagged.sum() // _FEWEST_BLOCKS, 1, _BLOCK_TOKENS)
    folds = (np.cumsum(is_tagged) - 1).clip(0) // size % _N_FOLDS
    constraints = constraints_of(marks, MAX_COST)
    shares, kinds = np.zeros(len(words)), np.full(len(words), FAMILIAR)
    for fold in range(_N_FOLDS):
        is_held_out = folds == fold
        if (is_used := is_tagged & ~is_held_out).any():
            scores = scout(matrix, marks, constraints, random, is_used)
            starts = scores.probabilities()[is_held_out, : marks.n_types]
            shares[is_held_out] = starts.sum(axis=1)
        kinds[is_held_out & ~np.isin(words, words[is_used])] = NEW
    kinds[(kinds == FAMILIAR) & _was_just_marked(marks, words)] = REPEATED
    return logit(shares.clip(1e-6, 1 - 1e-6)), kinds


def _was_just_marked(marks: MarkedSpans, words: np.ndarray) -> np.ndarray:
    """Return whether each token's word started a mark shortly before."""
    # On this line each word has a stretch of its own, in the order of the text.
    places = words.astype(np.int64) * (len(words) + _RECENT_TOKENS) + np.arange(
        len(words)
    )
    marked = np.sort(places[marks.starts])
    return marked.searchsorted(places) > marked.searchsorted(places - _RECENT_TOKENS)


def _costs(
    annotator: AnnotatorHabits, marks: MarkedSpans, kinds: np.ndarray, forms: np.ndarray
) -> np.ndarray:
    """Return -log of the probability that a span at each token would go unmarked."""
    read, recalls = annotator.read[marks.sentences], annotator.recalls
    knows_name = recalls[NEW] / recalls[FAMILIAR]
    uses = np.bincount(forms, read * marks.unmarked)[forms].clip(1, _MOST_SHARED_USES)
    never_marked = 1 - knows_name + knows_name * (1 - recalls[FAMILIAR]) ** uses
    costs = -np.log(never_marked) / uses
    repeated = np.minimum(costs, -np.log1p(-recalls[REPEATED]))
    return read * np.where(kinds == REPEATED, repeated, costs)

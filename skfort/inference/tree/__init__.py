"""Projective dependency trees: their sums, their expected counts and the best one."""

from skfort.inference.tree._length import length_sums
from skfort.inference.tree._sums import (
    FREE,
    LOOSE,
    NO_BRACKETS,
    SPRAWL,
    STRICT,
    Brackets,
    TreeScores,
    TreeSums,
)
from skfort.inference.tree._viterbi import best_trees

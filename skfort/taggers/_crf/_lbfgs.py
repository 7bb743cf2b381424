"""The exact solver, which changes a `CRFModel` in place and yields its loss."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skfort._utils._lbfgs import lbfgs_steps
from skfort.corpus import batches
from skfort.parallel import thread_map
from skfort.taggers._crf._model import CRFModel
from skfort.taggers._crf._objective import PenalisedLoss, put
from skfort.taggers._crf._problem import Problem, row_blocks
from skfort.taggers._crf._scaling import ColumnSummary

_DEFAULT_L2 = 0.1
_PRODUCT_TOKENS = 1 << 18
_SINGLE_PRECISION = 1e-11  # A step that gains a smaller share of the loss is its last.


class FittedWeights(NamedTuple):
    """The flat places of the weights to fit, their curvature, and the transitions'."""

    places: np.ndarray
    counts: np.ndarray
    pairs: np.ndarray


def _state_weights(
    model: CRFModel, problem: Problem, all_possible_states: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat places of the weights to fit, and a guess at their curvature."""
    matrix, labels = problem.matrix, problem.labels
    n_tags, width = len(model.classes), model.weights.shape[1]
    shares = sparse.csr_array(labels.shares(model.classes))[labels.codes]
    evidence = sparse.diags_array(problem.token_weights) @ shares
    features = matrix.sparse
    values, features.data = features.data, np.empty(features.nnz)
    for block in row_blocks(values[:, None]):
        # As in CRFsuite, a feature that is given with the value 0 still meets its tag.
        features.data[block] = np.square(values[block], dtype=float).clip(1e-30)
    by_tag, squares = evidence.T.tocsr(), np.square(matrix.dense)
    parts = (by_tag[tags] for tags in batches(by_tag.indptr, _PRODUCT_TOKENS))
    rows = [sparse.hstack([part @ features, part @ squares], "csr") for part in parts]
    by_feature = sparse.vstack(rows, "csr").T.tocsr()
    places, counts = [np.empty(0, int)], [np.empty(0)]
    for block in row_blocks(model.weights):
        met = by_feature[block].toarray()
        fitted = (met > 0) | all_possible_states
        fitted[max(0, features.shape[1] - block.start) :] = True
        row, tag = np.divmod(np.flatnonzero(fitted), n_tags)
        places.append((block.start + row) * width + tag)
        counts.append(met[fitted])
    return np.concatenate(places), np.concatenate(counts)


def choose_weights(
    model: CRFModel, problem: Problem, all_possible_states: bool
) -> FittedWeights:
    """Return the weights of features and tags that meet, and permitted transitions."""
    pairs = np.flatnonzero(np.isfinite(model.transitions[: len(model.classes)]))
    return FittedWeights(*_state_weights(model, problem, all_possible_states), pairs)


def lbfgs_passes(
    model: CRFModel, problem: Problem, fitted: FittedWeights, n_threads: int = 1
) -> Iterator[float]:
    """Minimise the penalised negative log-likelihood.

    Sums are in single precision, which is twice as fast, until that no longer suffices.
    """
    places, counts, pairs = fitted
    pair_count = problem.token_weights.sum() / max(1, len(pairs))
    l2 = _DEFAULT_L2 if problem.l2 is None else problem.l2
    problem = replace(problem, l2=l2)
    # The damping below is for flags, so large values are measured in their own unit.
    scales = ColumnSummary.of(problem.matrix, problem.informative).scales.clip(1)
    units = np.append(scales[places // model.weights.shape[1]] ** 2, [1] * len(pairs))
    counts = np.append(counts, [pair_count] * len(pairs)) / units
    # Damping only the common features speeds the first steps without slowing the last.
    curvature = units * (counts + np.clip(3000 * l2, 300, 3000)) ** 0.7
    # Remembering more steps pays while that costs little beside a pass over the text.
    memory = int(np.clip(48 * problem.matrix.n_tokens / max(1, len(counts)), 8, 50))
    x, last = np.zeros(len(curvature)), np.inf
    for dtype in (np.float32, np.float64):
        with thread_map(n_threads) as run:
            objective = PenalisedLoss(
                model, problem, places, pairs, dtype, (n_threads, run)
            )
            steps = lbfgs_steps(
                objective,
                x,
                l1=problem.l1,
                curvature=curvature,
                memory=memory,
                is_single=dtype is np.float32,
            )
            for x, loss in steps:
                put(model.weights.ravel(), places, x)
                model.transitions.ravel()[pairs] = x[len(places) :]
                yield loss
                if dtype is np.float32 and last - loss < _SINGLE_PRECISION * loss:
                    break
                last = loss
            del objective, steps

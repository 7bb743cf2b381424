"""The exact solver, which changes a `CRFModel` in place and yields its loss."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from skfort._utils._lbfgs import Objective, lbfgs_steps
from skfort._utils._simd import aligned_zeros
from skfort.corpus import batches
from skfort.inference.chain import refresh_potentials
from skfort.taggers._crf._kernels import add_gradient
from skfort.taggers._crf._model import CRFModel, kernel_features
from skfort.taggers._crf._problem import RUN_SENTENCES, Problem, row_blocks

_DEFAULT_L2 = 0.1
_PRODUCT_TOKENS = 1 << 18


def _fitted_weights(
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
    places, counts = [], []
    for block in row_blocks(model.weights):
        met = by_feature[block].toarray()
        fitted = (met > 0) | all_possible_states
        fitted[max(0, features.shape[1] - block.start) :] = True
        row, tag = np.divmod(np.flatnonzero(fitted), n_tags)
        places.append((block.start + row) * width + tag)
        counts.append(met[fitted])
    return np.concatenate(places), np.concatenate(counts)


def _put(weights: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """Write `values` to the sorted flat `places`, a block at a time."""
    for block in row_blocks(weights):
        bounds = np.array([block.start, block.stop]) * weights.shape[1]
        part = slice(*places.searchsorted(bounds))
        weights.ravel()[places[part]] = values[part]


def penalised_loss(
    model: CRFModel, problem: Problem, places: np.ndarray, pairs: np.ndarray
) -> Objective:
    """Return the loss and L2 penalty as a function of some weights and transitions."""
    matrix = problem.matrix
    chain, codes, first_cost = problem.chain(model, np.float64)
    n_rows, width = model.weights.shape
    weights = aligned_zeros(n_rows, width, np.float64)
    gradient = aligned_zeros(n_rows, width, np.float64)
    runs = np.array_split(np.arange(len(matrix)), 1 + len(matrix) // RUN_SENTENCES)
    orders = [
        run[part] for run in runs for part in problem.calls(model, matrix.offsets, run)
    ]
    features = kernel_features(matrix)
    targets = matrix.offsets, codes, problem.token_weights

    l2 = _DEFAULT_L2 if problem.l2 is None else problem.l2

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        _put(weights, places, x)
        chain.transitions.ravel()[pairs] = x[len(places) :]
        refresh_potentials(chain)
        for block in row_blocks(gradient):
            gradient[block].fill(0)
        chain.pair_sums.fill(0)
        chain.pair_counts.fill(0)
        loss = sum(
            add_gradient(features, targets, order, chain, first_cost, weights, gradient)
            for order in orders
        )
        by_pair = chain.transition_gradient()
        slope = np.concatenate([gradient.take(places), by_pair.take(pairs)])
        return loss + l2 * (x @ x), slope + 2 * l2 * x

    return objective


def lbfgs_passes(
    model: CRFModel, problem: Problem, all_possible_states: bool
) -> Iterator[float]:
    """Minimise the penalised negative log-likelihood, in double precision."""
    places, counts = _fitted_weights(model, problem, all_possible_states)
    pairs = np.flatnonzero(np.isfinite(model.transitions[: len(model.classes)]))
    objective = penalised_loss(model, problem, places, pairs)
    pair_count = problem.token_weights.sum() / len(pairs)
    counts = np.concatenate([counts, np.full(len(pairs), pair_count)])
    # Damping only the common features speeds the first steps without slowing the last.
    curvature = np.sqrt(counts + 300)
    start = np.zeros(len(counts))
    for x, loss in lbfgs_steps(objective, start, l1=problem.l1, curvature=curvature):
        _put(model.weights, places, x)
        model.transitions.ravel()[pairs] = x[len(places) :]
        yield loss

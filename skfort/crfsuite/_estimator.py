"""sklearn-crfsuite's estimator, with skfort's exact solver inside."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pycrfsuite
import sklearn_crfsuite
from scipy import sparse

from skfort._utils import factorize
from skfort.corpus import (
    Labels,
    TokenMatrix,
    check_aligned,
    check_tag_count,
    flatten,
    neighbors,
    object_array,
    unflatten,
)
from skfort.crfsuite._file import model_bytes
from skfort.crfsuite._log import TrainingLog, held_out_scores
from skfort.features import DictFeatures
from skfort.taggers import (
    CRFModel,
    FittedWeights,
    Problem,
    choose_weights,
    lbfgs_passes,
)

Sequences = Iterable[Iterable[Any]]


class CRF(sklearn_crfsuite.CRF):
    """``sklearn_crfsuite.CRF``, fitted and run by skfort's faster code.

    It has that class's parameters, methods and attributes, and fits the same model. Its
    model file is CRFsuite's own, and ``model_filename`` opens one from either library.

    L-BFGS takes other steps to the same minimum. So a fit that ``max_iterations`` cuts
    short differs, most of all with large numeric features.
    ``num_memories``, ``epsilon``, ``linesearch`` and
    ``max_linesearch`` have no effect. With another ``algorithm`` than "lbfgs", or with
    a ``trainer_cls``, CRFsuite itself does the work.

    Parameters
    ----------
    algorithm : {"lbfgs", "l2sgd", "ap", "pa", "arow"}, default=None
        The training method. None means "lbfgs". For any other parameter too, None means
        CRFsuite's default.
    min_freq : float, default=None
        The least sum of a feature's values with a label, for the two to get a weight.
    all_possible_states, all_possible_transitions : bool, default=None
        Whether pairs that never occur get a weight too.
    c1, c2 : float, default=None
        The L1 and L2 penalties, by default 0 and 1.
    max_iterations : int, default=None
        The most steps or passes.
    num_memories, epsilon : number, default=None
        Settings of CRFsuite's own optimisers.
    period, delta : number, default=None
        A fit stops when `period` steps lower the loss by less than the share `delta`.
    linesearch, max_linesearch : str and int, default=None
        Settings of CRFsuite's own L-BFGS.
    calibration_eta, calibration_rate : float, default=None
        Settings of "l2sgd".
    calibration_samples, calibration_candidates, calibration_max_trials : int
        More settings of "l2sgd".
    pa_type, c, error_sensitive, averaging : number or bool, default=None
        Settings of "pa".
    variance, gamma : float, default=None
        Settings of "arow".
    verbose : bool, default=False
        Whether to print a line for each step.
    model_filename : str, default=None
        The file that `fit` writes, or that is opened without a fit.
    keep_tempfiles : bool, default=False
        Whether a temporary model file outlives the estimator.
    trainer_cls : type, default=None
        A subclass of ``pycrfsuite.Trainer`` to train with.

    See Also
    --------
    skfort.CRFTagger : Faster still and more accurate, and it needs no dicts.

    Examples
    --------
    >>> X = [[{"word": "dogs"}, {"word": "bark"}], [{"word": "cats"}]]
    >>> crf = CRF(c2=0.1).fit(X, [["N", "V"], ["N"]])
    >>> crf.predict_single([{"word": "cats"}, {"word": "bark"}])
    ['N', 'V']
    """

    _model: CRFModel | None = None

    def fit(
        self,
        X: Sequences,
        y: Sequences,
        X_dev: Sequences | None = None,
        y_dev: Sequences | None = None,
    ) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : list of list of dict
            Each token's features, as python-crfsuite takes them.
        y : list of list of str
            Each token's label.
        X_dev, y_dev : lists, default=None
            Held-out sentences, whose scores after each step go to ``training_log_``.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._model = None
        is_exact = (self.algorithm or "lbfgs").lower() == "lbfgs"
        if not is_exact or self.trainer_cls or (X_dev is None) != (y_dev is None):
            return super().fit(X, y, X_dev, y_dev)
        settings = self._get_trainer().get_params()  # With CRFsuite's checks.
        self._forget_file()
        self._dicts = DictFeatures()
        matrix = self._dicts.fit_transform(_as_dicts(X))
        if not matrix.n_tokens:
            raise ValueError("X has no tokens, so there is nothing to learn from.")
        codes, labels = factorize(_labels_of(y, matrix))
        check_tag_count(labels)
        model = CRFModel.zeros(object_array(labels), None, matrix.n_features)
        penalties = settings["c1"], settings["c2"]
        tags = Labels(labels, codes, matrix.offsets)
        problem = Problem(matrix, tags, np.ones(matrix.n_tokens), *penalties)
        self._train(model, problem, settings, X_dev, y_dev)
        self._model = model
        if not self.modelfile.auto or self.keep_tempfiles:
            self._write_file(model)
        return self

    def _train(
        self, model: CRFModel, problem: Problem, settings: Any, X_dev: Any, y_dev: Any
    ) -> None:
        fitted, labels = _crfsuite_weights(model, problem, settings), [*model.classes]
        log = TrainingLog(len(fitted.places) + len(fitted.pairs), self.verbose)
        self.training_log_, losses, scores = log.parser, [], {}
        if X_dev is not None:
            held_out = self._dicts.transform(_as_dicts(X_dev))
            true = Labels.as_written([_labels_of(y_dev, held_out)]).indices(labels)
        steps, period = lbfgs_passes(model, problem, fitted), settings["period"]
        for loss in islice(steps, settings["max_iterations"] or None):
            if X_dev is not None:
                found = model.best_indices(held_out, None)
                scores = held_out_scores(true, found, held_out.offsets, labels)
            own = (
                model.weights.take(fitted.places),
                model.transitions.take(fitted.pairs),
            )
            log.add(loss, np.concatenate(own), scores)
            losses.append(loss)
            earlier = losses[-1 - period] if 0 < period < len(losses) else np.inf
            if earlier - loss < settings["delta"] * loss:
                break

    def _forget_file(self) -> None:
        self._tagger = self._info_cached = None
        self.modelfile.cleanup()

    def _write_file(self, model: CRFModel) -> None:
        n_labels, names = len(model.classes), self._dicts.get_feature_names_out()
        weights = model.weights[:, :n_labels], model.transitions[:n_labels, :n_labels]
        self.modelfile.ensure_name()
        content = model_bytes(model.classes.tolist(), names.tolist(), *weights)
        Path(self.modelfile.name).write_bytes(content)

    @property
    def tagger_(self) -> pycrfsuite.Tagger | None:
        """A ``pycrfsuite.Tagger`` of the same model, or None before `fit`."""
        if self._model is not None and self.modelfile.name is None:
            self._write_file(self._model)
        return super().tagger_

    @property
    def classes_(self) -> list[str] | None:
        """The labels, as a list in order of first occurrence."""
        return super().classes_ if self._model is None else self._model.classes.tolist()

    def predict(self, X: Sequences) -> np.ndarray:
        """Return the best labels of each sentence.

        Parameters
        ----------
        X : list of list of dict
            Each token's features.

        Returns
        -------
        object ndarray
            A list of labels for each sentence, or a matrix if all are equally long.
        """
        if self._model is None:
            return np.asarray(super().predict(X))
        found = self._model.predict(self._dicts.transform(_as_dicts(X)))
        return np.array(found.tolist(), object)

    def predict_marginals(self, X: Sequences) -> np.ndarray:
        """Return each token's probability of each label.

        Parameters
        ----------
        X : list of list of dict
            Each token's features.

        Returns
        -------
        object ndarray
            For each sentence, one ``{label: probability}`` dict a token.
        """
        if self._model is None:
            return np.asarray(super().predict_marginals(X))
        matrix, labels = (
            self._dicts.transform(_as_dicts(X)),
            self._model.classes.tolist(),
        )
        rows = self._model.marginals(matrix, None).tolist()
        dicts = [dict(zip(labels, row, strict=True)) for row in rows]
        return np.array(unflatten(dicts, matrix.offsets).tolist(), object)


def _as_dicts(X: Any) -> list[list[Any]]:
    sequence = pycrfsuite.ItemSequence
    return [own.items() if isinstance(own, sequence) else list(own) for own in X]


def _labels_of(y: Any, matrix: TokenMatrix) -> list[str]:
    labels = flatten(check_aligned(list(y), matrix.offsets))
    for label in set(labels):
        if not isinstance(label, str | bytes):
            raise TypeError(f"A label must be a string, but y has {label!r:.50}.")
    return [own.decode() if isinstance(own, bytes) else str(own) for own in labels]


def _crfsuite_weights(
    model: CRFModel, problem: Problem, settings: Any
) -> FittedWeights:
    """Keep the weights whose values sum to ``min_freq``, as CRFsuite does."""
    least, width = settings["feature.minfreq"], model.weights.shape[1]
    fitted = choose_weights(model, problem, settings["feature.possible_states"])
    matrix, codes = problem.matrix, problem.labels.codes
    tags = sparse.eye_array(width, format="csr")[codes]
    is_kept = (matrix.sparse.T @ tags).toarray().take(fitted.places) >= least
    before = neighbors(codes, matrix.offsets, -1, -1)
    counts = np.bincount((before * width + codes)[before >= 0], minlength=width**2)
    least = least if settings["feature.possible_transitions"] else max(least, 1)
    pairs = fitted.pairs[counts[fitted.pairs] >= least]
    return FittedWeights(fitted.places[is_kept], fitted.counts[is_kept], pairs)

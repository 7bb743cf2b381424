"""The record of a fit, in the form that python-crfsuite gives it."""

import time
from typing import Any

import numpy as np
from pycrfsuite._logparser import LabelScore, TrainLogParser
from sklearn.metrics import precision_recall_fscore_support
from sklearn_crfsuite.trainer import LinePerIterationTrainer

from skfort.corpus import count_by_sentence


class TrainingLog:
    """Fills ``training_log_``, and prints each step if asked to."""

    def __init__(self, n_features: int, verbose: bool) -> None:
        self.parser = TrainLogParser()
        self.parser.featgen_num_features, self.parser.training_seconds = n_features, 0.0
        self._printer = LinePerIterationTrainer() if verbose else None
        self._time = time.perf_counter()

    def add(self, loss: float, weights: np.ndarray, scores: dict[str, Any]) -> None:
        """Record a step, with its weights and any scores on held-out sentences."""
        before, self._time = self._time, time.perf_counter()
        step = {
            "num": len(self.parser.iterations) + 1,
            "loss": loss,
            "feature_norm": float(np.linalg.norm(weights)),
            "active_features": int(np.count_nonzero(weights)),
            "time": self._time - before,
            "scores": {},
        } | scores
        self.parser.iterations.append(step)
        self.parser.last_iteration = step
        self.parser.training_seconds += step["time"]
        if self._printer:
            self._printer.on_iteration("", step)


def held_out_scores(
    true: np.ndarray, found: np.ndarray, offsets: np.ndarray, labels: list[str]
) -> dict[str, Any]:
    """Return the scores that CRFsuite logs, for tags as numbers among `labels`."""
    numbers, is_right = np.arange(len(labels)), true == found
    *rates, n_true = precision_recall_fscore_support(
        true, found, labels=numbers, zero_division=0
    )
    counts = [
        np.bincount(own, minlength=len(labels)) for own in (found[is_right], found)
    ]
    columns = (column.tolist() for column in (*counts, n_true.astype(int), *rates))
    return {
        "scores": dict(zip(labels, map(LabelScore, *columns), strict=True)),
        "avg_precision": float(rates[0].mean()),
        "avg_recall": float(rates[1].mean()),
        "avg_f1": float(rates[2].mean()),
        "item_accuracy_float": float(is_right.mean()),
        "instance_accuracy_float": float(
            np.mean(count_by_sentence(~is_right, offsets) == 0)
        ),
    }

"""What differs between a source and a target."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse as sp
from scipy.spatial.distance import jensenshannon
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

from skfort._utils import Samples, as_pandas, count_samples
from skfort.adaptation._describe import Describer, Measurements, has_words, words_of
from skfort.adaptation._label_report import compare_labels
from skfort.adaptation._ratio import MIN_OVERLAP, ClassifierRatio, OverlapWarning
from skfort.adaptation._transfer import Transfer, check_transfer, takes_target
from skfort.corpus import SideData, TagLists, check_side_data
from skfort.metrics import unseen_word_rate

_SHOWN_ROWS = 8
_FIGURES = {
    "unseen_word_rate": "unseen words",
    "word_divergence": "word divergence, bits",
    "divergence": "sample divergence, bits",
    "domain_auc": "domain classifier's AUC",
    "overlap": "overlap",
    "effective_share": "effective share of the source",
    "label_shift": "label shift",
    "conditional_shift": "conditional shift",
}


@dataclass(frozen=True, repr=False)
class ShiftReport:
    """How a target differs from its source. Print it, or read its attributes.

    `shift_report` returns it. A figure is None if it does not apply, or if it needs
    labels that were not given.

    Parameters
    ----------
    unseen_word_rate : float or None
        The share of the target's tokens that the source lacks.
    word_divergence : float or None
        The Jensen-Shannon divergence of the two word distributions, from 0 to 1.
        Small samples of one domain also differ, so compare texts of like size.
    divergence : float
        The divergence of whole samples, as estimated by a classifier of source against
        target.
    domain_auc : float
        That classifier's area under the ROC curve, on held-out samples. 0.5 is chance.
    overlap : float
        The probability mass that the domains have in common, from 0 to 1.
    effective_share : float or None
        The effective sample size under unflattened importance weights, as a share of
        the source.
    features : DataFrame
        For each word or column: its mean in each domain (for a word, the share of
        samples that have it) and the gap in standard deviations, widest first.
    labels : DataFrame or None
        Each label's share in each domain. Numbers are binned by source quartile.
    labels_estimated : bool
        Whether the target's shares were estimated, because it has no labels.
    label_shift : float or None
        The share of labels that would have to change for the two to match.
    conditional_shift : float or None
        The score lost on the target that the change of inputs does not explain.
    changed_words : DataFrame or None
        For tags: the words behind that loss, with their commonest tag in each domain,
        their count in the target, and how many of those tokens are lost.
    transfer : Transfer or None
        The result of `check_transfer`, if the estimator adapts.
    """

    unseen_word_rate: float | None
    word_divergence: float | None
    divergence: float
    domain_auc: float
    overlap: float
    effective_share: float | None
    features: pd.DataFrame
    labels: pd.DataFrame | None = None
    labels_estimated: bool = False
    label_shift: float | None = None
    conditional_shift: float | None = None
    changed_words: pd.DataFrame | None = None
    transfer: Transfer | None = None

    @property
    def advice(self) -> str:
        """What the figures suggest trying."""
        if self.transfer is not None and self.transfer.verdict == "negative":
            return "Adapting does harm here. Use the unadapted model."
        if self.domain_auc < 0.55:
            return "The inputs hardly differ, so weighting has nothing to correct."
        if (self.unseen_word_rate or 0) > 0.05:
            return (
                "Weighting cannot teach new words. Try DomainRobustTagger or "
                "self-training."
            )
        if self.overlap < MIN_OVERLAP:
            return (
                "The domains hardly overlap, so weighting cannot help. Drop features "
                "that only mark the domain, or label some of the target."
            )
        return "The domains overlap. Try ImportanceWeightedAdapter with a simple model."

    def __repr__(self) -> str:
        lines = [
            f"{label:<31}{value:.3f}"
            for name, label in _FIGURES.items()
            if (value := getattr(self, name)) is not None
        ]
        if self.transfer is not None:
            lines.append(f"{'transfer':<31}{self.transfer}")
        tables = {
            "Features that differ most": self.features,
            "Labels"
            + " (estimated for the target)" * self.labels_estimated: self.labels,
            "Words whose tags differ most": self.changed_words,
        }
        for title, table in tables.items():
            if table is not None and len(table):
                shown = table.head(_SHOWN_ROWS).rename(index=_printable)
                lines += ["", title, shown.to_string(float_format="{:.3f}".format)]
        return "\n".join([*lines, "", self.advice])


def _printable(name: Any) -> str:
    return str(name) if str(name).isprintable() else ascii(name)


def shift_report(
    X: Samples,
    y: TagLists | ArrayLike | None = None,
    *,
    target: SideData,
    estimator: BaseEstimator | None = None,
    baseline: BaseEstimator | None = None,
) -> ShiftReport:
    """Measure what has shifted between a source and a target.

    Parameters
    ----------
    X : sentences, documents, dense or sparse rows, or DataFrame
        The source.
    y : list or array-like, default=None
        The source's tags, classes or numbers.
    target : SideData
        Samples in the form of X, all of which are used. If some have labels, give
        its `y`, with None for the others.
    estimator : estimator, default=None
        It lets the report estimate the target's label shares, measure conditional
        shift in classes or numbers and, if it adapts, check for negative transfer.
    baseline : estimator, default=None
        What to compare `estimator` with, as in `check_transfer`.

    Returns
    -------
    ShiftReport
        The measurements, with advice on what to try.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> report = shift_report(X[:50], y[:50], target=SideData(X[50:100], y[50:100]))
    >>> report.unseen_word_rate > 0.5, report.features.index[0]
    (True, '.')
    """
    X, y = as_pandas(X), as_pandas(y)
    samples = check_side_data(target, "target").X
    if estimator is not None and y is None:
        raise ValueError("An estimator needs y to learn from. Give y, or no estimator.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OverlapWarning)
        # Without their domains, all of the target's samples are chosen.
        ratio = ClassifierRatio().fit(_drop_domains(X), target=SideData(samples))
        labels = {} if y is None else compare_labels(X, y, target, estimator, ratio)
        if estimator is not None and (baseline is not None or takes_target(estimator)):
            labels["transfer"] = check_transfer(
                estimator, X, y, target, baseline=baseline
            )
    describer, n_source = Describer(X), count_samples(X)
    values = describer.fit_values(X, samples)
    logs = ratio.log_ratios_
    unseen = divergence = None
    if describer.kind != "rows" and has_words(describer.conform(X, "X")):
        unseen, divergence = _compare_words(describer, X, samples, values.counts)
    # Under the true ratio, the balanced log loss is one bit minus the divergence.
    loss = (
        np.logaddexp(0, logs[:n_source]).mean()
        + np.logaddexp(0, -logs[n_source:]).mean()
    )
    overlaps = ratio.overlap_ >= MIN_OVERLAP
    return ShiftReport(
        unseen_word_rate=unseen,
        word_divergence=divergence,
        divergence=max(0.0, float(1 - loss / 2 / np.log(2))),
        domain_auc=float(roc_auc_score(np.arange(len(logs)) >= n_source, logs)),
        overlap=ratio.overlap_,
        effective_share=ratio.effective_sample_size_ / n_source if overlaps else None,
        features=_compare_features(values, describer.names(), n_source),
        **labels,
    )


def _drop_domains(X: Any) -> Any:
    describer = Describer(X)
    samples = describer.conform(X, "X")
    return list(map(list, samples)) if describer.kind == "sentences" else samples


def _compare_words(
    describer: Describer, X: Any, samples: Any, counts: Any
) -> tuple[float, float]:
    source, target = (
        list(map(words_of, describer.conform(part, "X"))) for part in (X, samples)
    )
    unseen = unseen_word_rate(target, X_train=source)
    totals = counts[: len(source)].sum(axis=0), counts[len(source) :].sum(axis=0)
    return unseen, float(jensenshannon(*totals, base=2) ** 2)


def _compare_features(
    values: Measurements, names: np.ndarray, n_source: int
) -> pd.DataFrame:
    parts = [values.numbers] + ([] if values.counts is None else [values.counts.sign()])
    (source, source_variance), (target, target_variance) = (
        np.hstack([_moments(part[rows]) for part in parts])
        for rows in (slice(n_source), slice(n_source, None))
    )
    table = pd.DataFrame({"source": source, "target": target}, names)
    spread = np.sqrt((source_variance + target_variance) / 2)
    # Rounding must not make a constant column differ by infinitely many deviations.
    same = np.isclose(source, target, rtol=1e-12, atol=0)
    table["gap"] = np.where(same, 0, (table["target"] - source) / spread)
    return table.sort_values("gap", key=abs, ascending=False, kind="stable")


def _moments(matrix: Any) -> np.ndarray:
    if sp.issparse(matrix):
        means, squares = (m.sum(axis=0) / m.shape[0] for m in (matrix, matrix * matrix))
        return np.array([means, (squares - means**2).clip(0)])
    table = pd.DataFrame(matrix)  # It skips what is missing.
    return np.array([table.mean(), table.var(ddof=0)])

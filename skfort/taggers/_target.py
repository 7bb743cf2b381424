"""The unlabelled samples that an estimator adapts to."""

import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse as sp
from sklearn.utils import _safe_indexing

from skfort.corpus import (
    SideData,
    TokenMatrix,
    as_sentences,
    carried_domains,
    check_rows,
    check_side_data,
    object_array,
)
from skfort.model_selection import address_fit_params
from skfort.taggers._samples import count_samples, without_domains


class TargetMixin:
    """The mixin of estimators whose ``fit`` takes ``target=SideData(...)``.

    With metadata routing on, they receive it without a call to ``set_fit_request``.
    """

    __metadata_request__fit = {"target": True}  # noqa: RUF012


def target_sentences(samples: Any) -> list[Any]:
    """Return the target's samples as sentences, with errors that blame the target."""
    if isinstance(samples, TokenMatrix | pd.DataFrame):
        return as_sentences(samples)
    return check_rows(samples, "target", "tokens")


def target_params(estimator: Any, samples: Any) -> dict[str, Any]:
    """Return the fit parameters that bring any `samples` to the steps that adapt."""
    if samples is None:
        return {}
    return address_fit_params(estimator, {"target": SideData(samples)})


def select_target(X: Any, target: Any) -> Any:
    """Return the samples of `target` that a fit on X should adapt to.

    Cross-validation does not tell ``fit`` which domain it holds out. So of the
    domains in `target`, those that X lacks are chosen, or all if X lacks none, as in
    a search's final refit. A sample with no domain is always chosen.

    Parameters
    ----------
    X : sentences, documents or rows
        A `Sentence` carries its domain, and a DataFrame has a column ``domain``.
    target : SideData or None
        Its labels, if it has any, are never read.

    Returns
    -------
    samples : of the type of ``target.X``, or None
        None, after a warning, if `target` is None.

    Examples
    --------
    >>> from skfort import Sentence, SideData
    >>> news, chat = Sentence(["Up"], domain="news"), Sentence(["lol"], domain="chat")
    >>> select_target([news], SideData([news, chat]))
    [Sentence(['lol'], domain='chat')]
    """
    if target is None:
        warnings.warn(
            "No target was given, so the model is fitted without adaptation. Call "
            "fit(X, y, target=SideData(unlabelled_samples)).",
            stacklevel=3,
        )
        return None
    samples = check_side_data(target, "target").X
    if hasattr(samples, "__array__") and not hasattr(samples, "shape"):
        samples = np.asarray(samples)
    if isinstance(samples, (str, bytes)) or not np.iterable(samples):
        raise TypeError(
            f"target holds {samples!r:.50}, not a collection of sentences, documents "
            "or rows. Wrap a single sample in a list."
        )
    if not hasattr(samples, "shape"):
        samples = samples if isinstance(samples, list) else list(samples)
    if not count_samples(samples) or (
        getattr(samples, "ndim", 1) == 1 and all(map(_is_blank, samples))
    ):
        raise ValueError(
            "target is empty, so there is nothing to adapt to. Give it unlabelled "
            "samples from the domain that the model will be used on."
        )
    domains = object_array(carried_domains(samples))
    unnamed = pd.isna(domains)
    if unnamed.all():
        return samples
    missing = ~unnamed & ~pd.Index(domains).isin(carried_domains(X))
    chosen = missing | unnamed
    if chosen.all() or not missing.any():
        return samples
    return _safe_indexing(samples, np.flatnonzero(chosen))


def _is_blank(sample: Any) -> bool:
    return hasattr(sample, "__len__") and not len(sample)


def select_labelled_target(X: Any, y: Any, target: Any) -> tuple[Any, list[Any] | None]:
    """Return what `select_target` chooses, and those samples' labels, if any."""
    samples = select_target(X, target)
    if samples is None or target.y is None:
        return samples, None
    labels, domains = list(target.y), carried_domains(target.X)
    n_given = max(len(domains), count_samples(samples))
    if len(labels) != n_given:
        raise ValueError(
            f"target has {n_given} samples, but {len(labels)} labels. Give each "
            "sample one, with None for whatever is not known."
        )
    if count_samples(samples) == n_given:
        _refuse_held_out_labels(X, y, samples, labels)
        return samples, labels
    _refuse_held_out_labels(X, y, target.X, labels)
    chosen = pd.Index(domains).isin(carried_domains(samples))
    return samples, [labels[row] for row in np.flatnonzero(chosen)]


def _refuse_held_out_labels(X: Any, y: Any, samples: Any, labels: list[Any]) -> None:
    """Refuse a target that is the labelled corpus of which X is a training fold."""
    if y is None or not len(labels) > count_samples(X) > 0:
        return
    trained, given = (_labelled_pairs(*pair) for pair in ((X, y), (samples, labels)))
    if trained and trained < given:
        raise ValueError(
            "target repeats all of X with its labels, and has more labels besides. In "
            "cross-validation those are the held-out ones, and fit would train on "
            "them. Pass target=SideData(X) without labels, or give a labelled target "
            "only samples that are not in X."
        )


def _labelled_pairs(X: Any, y: Any) -> Counter[tuple[str, str]]:
    """Count the samples that have a label, by their content and that label."""
    rows: Iterable[Any] = X
    if sp.issparse(X):
        table = X.tolil()
        rows = zip(table.rows, table.data, strict=True)
    elif isinstance(X, TokenMatrix | pd.DataFrame):
        try:
            rows = as_sentences(X)
        except (TypeError, ValueError):  # Documents or rows.
            rows = without_domains(X).itertuples(index=False)
    return Counter(
        (_spelt_out(row), _spelt_out(label))
        for row, label in zip(rows, y, strict=False)
        if not np.all(pd.isna(label))
    )


def _spelt_out(value: Any) -> str:
    is_row = np.iterable(value) and not isinstance(value, str)
    return "\t".join(map(_spelt_out, value)) if is_row else str(value)

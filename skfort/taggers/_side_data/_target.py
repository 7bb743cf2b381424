"""The unlabelled samples that an estimator adapts to."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse as sp
from sklearn.utils import _safe_indexing

from skfort._utils import address_fit_params
from skfort.corpus import (
    SideData,
    TokenMatrix,
    as_sentences,
    carried_domains,
    check_rows,
    check_side_data,
    object_array,
)
from skfort.features import respelt_like
from skfort.model_selection import has_label, is_whole_corpus
from skfort.taggers._samples import count_samples, reusable
from skfort.taggers._side_data._callers import earlier_steps
from skfort.taggers._side_data._guard import learns_side_labels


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
    a search's final refit. A sample with no domain is always chosen. If an earlier
    step of a pipeline respelt X, it respells the samples too.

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
        return _warn_unadapted()
    return _choose(X, _like(X, _checked_samples(target)), None)[0]


def _like(X: Any, samples: Any) -> Any:
    """Respell `samples` as X was, and refuse if a step has made other rows of X."""
    is_table = isinstance(X, pd.DataFrame) and "O" not in {t.kind for t in X.dtypes}
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    if (is_table or is_numeric or sp.issparse(X)) and (steps := earlier_steps()):
        raise ValueError(
            f"X has been through {type(steps[-1]).__name__}, but a pipeline does not "
            "transform target, so the two cannot be compared. Wrap the whole pipeline "
            "in the adapter, and not only its last step."
        )
    return respelt_like(X, samples)


def _warn_unadapted() -> Any:
    warnings.warn(
        "No target was given, so the model is fitted without adaptation. Call "
        "fit(X, y, target=SideData(unlabelled_samples)).",
        stacklevel=4,
    )


def _checked_samples(target: Any) -> Any:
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
    return samples


def _choose(X: Any, samples: Any, labels: list[Any] | None) -> tuple[Any, Any]:
    """Leave out the samples of X's domains that have no label, if X lacks a domain."""
    domains = object_array(carried_domains(samples))
    unnamed = pd.isna(domains)
    if unnamed.all():
        return samples, labels
    missing = ~unnamed & ~pd.Index(domains).isin(carried_domains(X))
    chosen = missing | unnamed | (labels is not None and has_label(labels))
    if chosen.all() or not missing.any():
        return samples, labels
    rows = np.flatnonzero(chosen)
    return _safe_indexing(samples, rows), labels and [labels[row] for row in rows]


def _is_blank(sample: Any) -> bool:
    return hasattr(sample, "__len__") and not len(sample)


def select_labelled_target(X: Any, y: Any, target: Any) -> tuple[Any, list[Any] | None]:
    """Return what `select_target` chooses and all labelled samples, with any labels."""
    if target is None:
        return _warn_unadapted(), None
    samples, labels = _checked_samples(target), _checked_labels(target)
    samples = _like(X, samples)
    if labels is not None and y is not None and is_whole_corpus(X, y, samples, labels):
        raise ValueError(
            "target repeats all of X with its labels, and has more labels besides. In "
            "cross-validation those are the held-out ones, and fit would train on "
            "them. Pass target=SideData(X) without labels, or give a labelled target "
            "only samples that are not in X."
        )
    return _choose(X, samples, labels)


def relayed_target(estimator: Any, X: Any, target: Any) -> dict[str, Any]:
    """Return the fit parameters that bring a wrapper's `target` to its `estimator`.

    The labels go along only to an estimator that trains on them and guards its score.
    """
    if target is None:
        return {}
    labels = _checked_labels(target) if learns_side_labels(estimator) else None
    chosen = SideData(*_choose(X, _checked_samples(target), labels))
    return address_fit_params(estimator, {"target": chosen})


def _checked_labels(target: SideData) -> list[Any] | None:
    if target.y is None:
        return None
    labels, n_given = list(reusable(target.y)), count_samples(_checked_samples(target))
    if len(labels) != n_given:
        raise ValueError(
            f"target has {n_given} samples, but {len(labels)} labels. Give each "
            "sample one, with None for whatever is not known."
        )
    return labels

"""The unlabelled samples that an estimator adapts to."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse as sp
from sklearn.utils import _safe_indexing

from skfort._utils import (
    InputWarning,
    Option,
    Samples,
    address_fit_params,
    count_samples,
)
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
from skfort.taggers._samples import reusable
from skfort.taggers._side_data._callers import earlier_steps
from skfort.taggers._side_data._guard import learns_side_labels


class TargetMixin:
    """The mixin of estimators whose ``fit`` takes ``target=SideData(...)``.

    With metadata routing on, such an estimator receives `target` without a call to
    ``set_fit_request``.

    See Also
    --------
    select_target : Choose the samples of the target to adapt to.

    Examples
    --------
    >>> from sklearn.base import BaseEstimator
    >>> class Adapter(TargetMixin, BaseEstimator):
    ...     def fit(self, X, y, target=None):
    ...         self.samples_ = select_target(X, target)
    ...         return self
    >>> Adapter().get_metadata_routing().fit.requests
    {'target': True}
    """

    __metadata_request__fit = {"target": True}  # noqa: RUF012


def target_sentences(samples: Any) -> list[Any]:
    """Return the target's samples as sentences. Any error names the target, not X."""
    if isinstance(samples, TokenMatrix | pd.DataFrame):
        return as_sentences(samples)
    return check_rows(samples, "target", "tokens")


def target_params(estimator: Any, samples: Any) -> dict[str, Any]:
    """Return the fit parameters that pass `samples` to each step that adapts."""
    if samples is None:
        return {}
    return address_fit_params(estimator, {"target": SideData(samples)})


def select_target(X: Samples, target: SideData | None) -> Samples | None:
    """Return the samples of `target` that a fit on X should adapt to.

    Cross-validation does not tell ``fit`` which domain it holds out. So this function
    chooses the domains of `target` that X lacks. If X lacks none, as in the final refit
    of a search, it chooses them all.

    A sample with no domain is always chosen. If an earlier step of a pipeline
    normalised the spelling of X, it does the same to the samples.

    Parameters
    ----------
    X : sentences, documents or rows
        A `Sentence` carries its domain, and a DataFrame has a column ``domain``.
    target : SideData or None
        The samples to choose from. Any labels are never read.

    Returns
    -------
    sentences, documents or rows, or None
        The chosen samples, of the same type as ``target.X``. If `target` is None,
        the function warns and returns None.

    Examples
    --------
    >>> from skfort import Sentence, SideData
    >>> news, chat = Sentence(["Up"], domain="news"), Sentence(["lol"], domain="chat")
    >>> select_target([news], SideData([news, chat]))
    [Sentence(['lol'], domain='chat')]
    """
    if target is None:
        return _warn_unadapted()
    return _choose(X, _prepare_like(X, _checked_samples(target)), None)[0]


def _prepare_like(X: Any, samples: Any) -> Any:
    """Normalise the spelling of `samples` if an earlier pipeline step did so to X.

    Other steps cannot be repeated on the target, so numeric rows are then refused.
    """
    is_table = isinstance(X, pd.DataFrame) and "O" not in {t.kind for t in X.dtypes}
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    if (is_table or is_numeric or sp.issparse(X)) and (steps := earlier_steps()):
        raise ValueError(
            f"X has been through {type(steps[-1]).__name__}, but a pipeline does not "
            "transform target, so the two cannot be compared. Wrap the whole pipeline "
            "in the adapter, and not only its last step."
        )
    return respelt_like(X, samples)


class NoTargetWarning(InputWarning):
    """An adapter was fitted without a target."""


def _warn_unadapted() -> Any:
    problem = "No target was given, so the model is fitted without adaptation."
    remedy = Option("target", "FILE", "fit(X, y, target=SideData(unlabelled_samples))")
    warnings.warn(
        NoTargetWarning(problem, " Give one with ", remedy, "."), stacklevel=4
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
    """Drop the unlabelled samples of X's domains, unless X has every target domain."""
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
    samples = _prepare_like(X, samples)
    if labels is not None and y is not None and is_whole_corpus(X, y, samples, labels):
        raise ValueError(
            "target repeats all of X with its labels, and has more labels besides. In "
            "cross-validation those are the held-out ones, and fit would train on "
            "them. Pass target=SideData(X) without labels, or give a labelled target "
            "only samples that are not in X."
        )
    return _choose(X, samples, labels)


def target_for(estimator: Any, X: Any, target: Any) -> SideData | None:
    """Return the part of a wrapper's `target` that its `estimator` should be given.

    The labels are included only if the estimator trains on them and refuses leaks.
    """
    if target is None:
        return None
    labels = _checked_labels(target) if learns_side_labels(estimator) else None
    return SideData(*_choose(X, _checked_samples(target), labels))


def relayed_target(estimator: Any, X: Any, target: Any) -> dict[str, Any]:
    """Return the fit parameters that pass a wrapper's `target` to its `estimator`."""
    chosen = target_for(estimator, X, target)
    return {} if chosen is None else address_fit_params(estimator, {"target": chosen})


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

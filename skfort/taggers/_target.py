"""The unlabelled samples that an estimator adapts to."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from skfort.corpus import carried_domains, check_side_data, object_array


class TargetMixin:
    """The mixin of estimators whose ``fit`` takes ``target=SideData(...)``.

    With metadata routing on, they receive it without a call to ``set_fit_request``.
    """

    __metadata_request__fit = {"target": True}  # noqa: RUF012


def count_samples(X: Any) -> int:
    """Return the number of sentences, documents or rows, which may be sparse."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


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

"""Domains as regions of a plane."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse as sp
from sklearn.decomposition import KernelPCA

from skfort._utils import PositiveInt, Samples, checked, factorize
from skfort.adaptation._describe import Describer
from skfort.model_selection import domains_of

_COMMONEST_WORDS = 500
_FEWEST_SAMPLES = 10


@checked
def variety_space(
    X: Samples, groups: ArrayLike | None = None, *, n_points: PositiveInt = 20
) -> pd.DataFrame:
    """Place parts of each domain on a map, with similar ones close together.

    A domain is a region rather than a point: some e-mail reads like news. So each is
    cut into consecutive parts. Text is described by the square roots of the
    frequencies of its 500 commonest words, and rows by their mean. The map shows the
    first two principal components.

    Parameters
    ----------
    X : sentences, documents, dense or sparse rows, or DataFrame
        The samples of two or more domains.
    groups : array-like of shape (n_samples,), default=None
        The domains, for an X that cannot carry them.
    n_points : int, default=20
        The most parts that a domain is cut into. A part has at least ten samples,
        unless the whole domain has fewer.

    Returns
    -------
    DataFrame
        One row for each part, with its ``domain``, ``x`` and ``y``.

    See Also
    --------
    skfort.plot.plot_variety_space : Draw the map.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> variety_space(load_sample()[0], n_points=1)["domain"].tolist()
    ['news', 'tweets', 'speech', 'recipes']
    """
    codes, names = factorize(domains_of(X, groups).tolist())
    if len(names) < 2:
        raise ValueError(f"A map needs two domains, but X has only {names[0]!r}.")
    parts, domains = [], []
    for code, name in enumerate(names):
        members = np.flatnonzero(codes == code)
        count = min(n_points, max(1, len(members) // _FEWEST_SAMPLES))
        parts += np.array_split(members, count)
        domains += [name] * count
    sizes = np.array(list(map(len, parts)))
    means = sp.csr_array(
        (
            (1 / sizes).repeat(sizes),
            np.concatenate(parts),
            np.append(0, sizes.cumsum()),
        )
    )
    describer = Describer(X)
    values = describer.fit_values(X)
    if describer.kind == "rows":
        profiles = means @ describer.scale(values)
    else:
        counts = means @ values.counts
        commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:_COMMONEST_WORDS]
        lengths = counts.sum(axis=1).clip(1e-9)[:, None]
        profiles = np.sqrt(counts[:, commonest].toarray() / lengths)
    # With its linear kernel this is PCA, for sparse rows and any number of columns.
    x, y = KernelPCA(2, eigen_solver="dense").fit_transform(profiles).T
    return pd.DataFrame({"domain": domains, "x": x, "y": y})

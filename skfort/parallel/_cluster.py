"""Moving searches, benchmarks and bulk tagging to a Dask cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import joblib

from skfort._utils import require

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def on_cluster(client: "Client | None" = None) -> Iterator[None]:
    """Run a block's searches, benchmarks and bulk tagging on Dask workers.

    Inside the block, everything that takes ``n_jobs`` uses all the workers' threads,
    and gives the same results as without them. A corpus or a model is sent to each
    worker once. If a worker dies, others take over its tasks.

    This needs the ``[distributed]`` extra, here and on the workers.

    Parameters
    ----------
    client : distributed.Client, default=None
        The client of the cluster. None means the one that was created last.

    Yields
    ------
    None
        The block runs with the cluster as joblib's backend.

    Examples
    --------
    >>> from distributed import Client
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skfort import CRFTagger
    >>> from skfort.datasets import load_sample
    >>> search = GridSearchCV(CRFTagger(), {"l2": [0.01, 0.1]}, cv=2)
    >>> with Client(processes=False, dashboard_address=None), on_cluster():
    ...     search = search.fit(*load_sample())
    >>> len(search.cv_results_["mean_test_score"])
    2
    """
    distributed = require("distributed", "distributed")
    from skfort.parallel._dask import ClusterBackend

    client = distributed.default_client() if client is None else client
    if not isinstance(client, distributed.Client):
        raise TypeError(
            f"on_cluster takes a distributed.Client, not a {type(client).__name__}. "
            "Make one with Client(address) or Client(cluster)."
        )
    with closing(ClusterBackend(client)) as backend, joblib.parallel_config(backend):
        yield

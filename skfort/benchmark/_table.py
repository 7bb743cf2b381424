"""The table that `benchmark` returns."""

from typing import Any

import pandas as pd

_FORMATS = {
    "score": "{:.4f}",
    "low": "{:.4f}",
    "high": "{:.4f}",
    "p_value": "{:.4f}",
    "unseen_rate": "{:.3f}",
    "fit_time": "{:.2f}",
    "predict_time": "{:.3f}",
}


class BenchmarkTable(pd.DataFrame):
    """A DataFrame of scores that prints in full and can summarise itself.

    Its index has the levels ``source``, ``target`` and ``estimator``, after ``task``
    if the corpus has several: ``attrs["metric"]`` then maps each task to its metric.
    Whatever is selected or computed from it is a plain DataFrame.

    ============================== ==============================================
    column                         meaning
    ============================== ==============================================
    ``score``                      accuracy or span F1: see ``attrs["metric"]``
    ``low``, ``high``              the ends of its bootstrap interval
    ``p_value``                    of the gap to ``attrs["against"]``, two-sided
    ``unseen_rate``                the share of test tokens that training lacks
    ``fit_time``, ``predict_time`` seconds
    ============================== ==============================================

    Parameters
    ----------
    data, index, columns, dtype, copy : object
        The arguments of ``pandas.DataFrame``. `benchmark` makes the table for you.

    Attributes
    ----------
    predictions : dict
        For each row's index, a Series of what was predicted, by position in X.

    Examples
    --------
    >>> from skfort.benchmark import benchmark
    >>> from skfort.datasets import load_sample
    >>> from skfort.taggers import CRFTagger
    >>> table = benchmark({"CRF": CRFTagger()}, *load_sample(), baselines={})
    >>> list(table.index.names)
    ['source', 'target', 'estimator']
    """

    _metadata = ["predictions"]  # noqa: RUF012
    predictions: dict[tuple[Any, ...], pd.Series]

    def summary(self) -> pd.DataFrame:
        """Return each estimator's mean and worst score, and its mean times.

        Every split counts equally, whatever its size.

        Returns
        -------
        DataFrame
            One row for each estimator, or for each task and estimator, with the
            columns ``score``, ``worst``, ``fit_time`` and ``predict_time``.
        """
        levels = ["task", "estimator"] if "task" in self.index.names else "estimator"
        means = self.groupby(levels, sort=False).agg(
            score=("score", "mean"),
            worst=("score", "min"),
            fit_time=("fit_time", "mean"),
            predict_time=("predict_time", "mean"),
        )
        return means.round(4)

    def __repr__(self) -> str:
        formatters = {name: text.format for name, text in _FORMATS.items()}
        return self.to_string(formatters=formatters, na_rep="-")

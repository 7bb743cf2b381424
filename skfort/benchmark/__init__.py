"""Compare estimators with baselines across domains, in one call."""

from skfort.benchmark._benchmark import benchmark
from skfort.benchmark._reference import ReferenceCRF, reference_features
from skfort.benchmark._report import benchmark_report
from skfort.benchmark._table import BenchmarkTable

__all__ = [
    "BenchmarkTable",
    "ReferenceCRF",
    "benchmark",
    "benchmark_report",
    "reference_features",
]

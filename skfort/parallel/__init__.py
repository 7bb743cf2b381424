"""Running jobs on several cores, or on a Dask cluster."""

from skfort.parallel._cluster import on_cluster
from skfort.parallel._jobs import count_jobs, run_jobs, run_threads, runs_here
from skfort.parallel._threads import Mapper, thread_map

__all__ = ["on_cluster"]

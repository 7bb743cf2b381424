"""The means and scales with which dense features are standardised."""

import numpy as np

MOMENT_ROWS = 8192  # A sample of this many rows estimates them well enough.


def mean_and_scale(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns' means and deviations. A constant column's scale is 1."""
    mean, scale = sample.mean(0, np.float64), sample.std(0, np.float64)
    scale[scale <= 1e-6 * np.abs(mean)] = 1
    return mean, scale

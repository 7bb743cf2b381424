"""Predicting a corpus in parts, on several threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from skfort.corpus import TokenMatrix, offsets_of
from skfort.features import DictFeatures, TokenFeatures
from skfort.parallel import count_jobs, thread_map

_FEWEST_TOKENS = 1 << 13  # Of a part. Each part describes its words anew.
_PARTS_A_THREAD = 2  # So one thread's Python can run beside another's kernels.


def reads_single_sentences(features: Any) -> bool:
    """Tell whether a transformer is known to give the same for any part of a corpus."""
    is_plain_dicts = type(features) is DictFeatures and features.function is None
    return type(features) is TokenFeatures or is_plain_dicts


def predict_in_parts(
    predict: Callable[[Any], np.ndarray], X: Any, n_jobs: int | None
) -> np.ndarray:
    """Return ``predict(X)``, which must treat each sentence by itself."""
    if len(X) < 2 or (n_threads := count_jobs(n_jobs or 1)) == 1:
        return predict(X)
    offsets = X.offsets if isinstance(X, TokenMatrix) else offsets_of(X)
    n_parts = min(_PARTS_A_THREAD * n_threads, offsets[-1] // _FEWEST_TOKENS)
    if n_parts < 2:
        return predict(X)
    firsts = offsets.searchsorted(np.arange(n_parts) * offsets[-1] // n_parts)
    cuts = pairwise(np.union1d(firsts, len(X)).tolist())
    try:
        with thread_map(n_threads) as run:
            return np.concatenate([*run(predict, (X[a:b] for a, b in cuts))])
    except (TypeError, ValueError):
        pass
    return predict(X)  # Its error names the sentence by its place in all of X.

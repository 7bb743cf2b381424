"""Word vectors from counts of the adjacent words, and clusters of those vectors."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse as sp
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from skfort._utils import factorize
from skfort.corpus import neighbors

_N_CONTEXT_WORDS = 1000
# Damping the contexts' frequencies keeps rare ones from looking informative.
_CONTEXT_POWER = 0.75
_MAX_CLUSTERED = 20_000


def context_vectors(
    words: Sequence[str],
    codes: np.ndarray,
    offsets: np.ndarray,
    n_words: int,
    n_components: int,
    rng: np.random.RandomState,
) -> np.ndarray:
    """Return unit vectors for the first `n_words` of `words`, which go commonest first.

    They are the truncated SVD of the positive pointwise mutual information between
    a word and its left and right contexts. A context is a common word, the last two
    letters of a rarer one, or the sentence's edge.
    """
    vectors = np.zeros((n_words, n_components), np.float32)
    if not vectors.size:
        return vectors
    as_context, names = factorize(
        [*words[:_N_CONTEXT_WORDS], *((w[-2:],) for w in words[_N_CONTEXT_WORDS:])]
    )
    edge, kept = len(names), codes < n_words
    sides = []
    for step in (-1, 1):
        contexts = neighbors(as_context[codes], offsets, step, edge)[kept]
        pairs = (np.ones(len(contexts)), (codes[kept], contexts))
        sides.append(sp.csr_array(pairs, shape=(n_words, edge + 1)))
    counts = sp.hstack(sides, format="coo")
    shares = counts.sum(axis=0) ** _CONTEXT_POWER
    expected = counts.sum(axis=1)[counts.row] * shares[counts.col] / shares.sum()
    counts.data = np.log(counts.data / expected).clip(0).astype(np.float32)
    ppmi = normalize(counts.tocsr())
    rank = min(n_components, *ppmi.shape)
    *_, axes = randomized_svd(ppmi, rank, n_iter=2, random_state=rng)
    vectors[:, :rank] = normalize(ppmi @ axes.T)
    return vectors


def cluster_words(
    vectors: np.ndarray, n_clusters: int, rng: np.random.RandomState
) -> np.ndarray:
    """Return each word's cluster, by k-means on the commonest words' vectors."""
    if not len(vectors):
        return np.empty(0, np.int32)
    # Rounded, so that k-means finds as many distinct points as it has clusters.
    points = np.unique(vectors[:_MAX_CLUSTERED].round(2), axis=0)
    k_means = KMeans(
        min(n_clusters, len(points)),
        init="random",
        n_init=1,
        max_iter=10,
        random_state=rng,
    )
    return k_means.fit(points).predict(vectors)

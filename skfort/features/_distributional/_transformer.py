"""Features of a word that are learnt from unlabelled text."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    Checked,
    NonNegativeInt,
    PositiveInt,
    RandomSeed,
    check_parameters,
    factorize,
    materialize,
)
from skfort.corpus import (
    NO_VALUES,
    Sentences,
    SideData,
    SparseRows,
    TagLists,
    TokenMatrix,
    Vocabulary,
    Words,
    check_sentences,
    compose_accents,
    count_by_sentence,
    name_columns,
    neighbors,
    offsets_of,
)
from skfort.features._base import SentenceTransformer, check_matrix
from skfort.features._distributional._contexts import cluster_words, context_vectors
from skfort.features._distributional._families import WordFamilies
from skfort.features._joined import JoinedColumns, side_by_side
from skfort.features._steps import respelt_like
from skfort.features._target import fit_features, target_text

_CASES = ("lower", "title", "upper", "none", "edge")
_LOWER, _TITLE, _UPPER, _NO_CASE, _EDGE = range(len(_CASES))
_SHARES = ("never", "seldom", "often", "always")
HABITS = ("unknown", *(f"{share}?" for share in _SHARES), *_SHARES)
_MIN_RELIABLE_COUNT = 3  # A habit seen less often than this gets a question mark.


class DistributionalFeatures(SentenceTransformer):
    """Describe a word by how it is used in a large text, which needs no tags.

    A tagger trained on news has no weight for "finna". But in tweets that word occurs
    in the same contexts as "going", so the two can share these features:

    context vectors (dense)
        Counts of the words on a word's left and right, reduced by an SVD.
    clusters
        Groups of words with similar vectors.
    capitalisation (named ``habit``)
        How often the word has a capital inside an ordinary sentence. It is given
        alone, and combined with the case of this token and of the previous one.
    word family
        Which other endings the word's stem takes. The endings are learnt.

    Words are compared without case, and repeated sentences count once.

    Pass the unlabelled text to `fit` as ``target``. It also arrives when this
    transformer is in a pipeline, in a `TokenUnion` or in a tagger's ``features``.

    Parameters
    ----------
    features : transformer, default=None
        Further features to put beside these, such as ``TokenFeatures()``.
    n_components : int, default=48
        The length of a vector.
    dense : bool, default=True
        False leaves out the vectors, so that all features are sparse.
    n_clusters : tuple of int, default=()
        Add one clustering of each size.
    window : int, default=1
        Also give the vectors and clusters of the words up to this far away.
    n_swaps : int, default=100
        How many of the commonest pairs of endings, such as -ing and -ed, are features.
    min_count : int, default=2
        Rarer words have no vector and no cluster.
    random_state : int, RandomState or None, default=0
        Seeds the SVD and the clustering.

    Attributes
    ----------
    words_ : Vocabulary
        The case-folded words, commonest first.
    vectors_ : ndarray of shape (n_common_words, n_components)
        The vectors of the words that occur at least `min_count` times.
    clusters_ : ndarray of shape (len(n_clusters), n_common_words)
        The cluster of each of those words, in each clustering.
    features_ : transformer or None
        The fitted copy of `features`.

    References
    ----------
    Yin et al. (2015), whose FLORS tagger counts neighbours over source and target.

    Examples
    --------
    >>> from skfort import SideData
    >>> news = [["a", "cat", "sat"], ["the", "cat", "ran"]]
    >>> tweets = SideData([["a", "kitteh", "sat"], ["the", "kitteh", "ran"]])
    >>> phi = DistributionalFeatures(window=0).fit(news, target=tweets)
    >>> cat, kitteh, sat = phi.transform([["cat", "kitteh", "sat"]]).dense
    >>> bool(cat @ kitteh > 0.99), bool(cat @ sat > 0.01)
    (True, False)
    """

    __metadata_request__fit = {"target": True}  # noqa: RUF012
    _normalizes_text = False  # Stays False in models saved in format 1.

    def __init__(
        self,
        features: BaseEstimator | None = None,
        *,
        n_components: PositiveInt = 48,
        dense: bool = True,
        n_clusters: Checked[Sequence[PositiveInt]] = (),
        window: NonNegativeInt = 1,
        n_swaps: NonNegativeInt = 100,
        min_count: NonNegativeInt = 2,
        random_state: RandomSeed = 0,
    ) -> None:
        self.features = features
        self.n_components = n_components
        self.dense = dense
        self.n_clusters = n_clusters
        self.window = window
        self.n_swaps = n_swaps
        self.min_count = min_count
        self.random_state = random_state

    def fit(
        self, X: Sentences, y: TagLists | None = None, target: SideData | None = None
    ) -> Self:
        """Learn how the words of X and of `target` are used.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list of tags, default=None
            Their tags, which are only passed on to `features`.
        target : SideData, default=None
            More sentences, usually unlabelled ones from the domain to be tagged.

        Returns
        -------
        DistributionalFeatures
            The fitted transformer.
        """
        self.fit_transform(X, y, target)
        return self

    def fit_transform(
        self, X: Sentences, y: TagLists | None = None, target: SideData | None = None
    ) -> TokenMatrix:
        """Learn from X and `target`, and return the features of X.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list of tags, default=None
            Their tags, which are only passed on to `features`.
        target : SideData, default=None
            More sentences, usually unlabelled ones from the domain to be tagged.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        check_parameters(self)
        more = [] if target is None else respelt_like(X, target_text(target))
        X = materialize(X)
        sentences = check_sentences(X)
        self._normalizes_text = True
        distinct = {tuple(compose_accents(s)): s for s in sentences + more}
        self._learn(list(distinct.values()))
        self.features_ = None if self.features is None else clone(self.features)
        self.names_: Any = self._own_names()
        parts = [self._own_features(sentences)]
        if self.features_ is not None:
            others = fit_features(self.features_, X, y, target)
            parts.append(check_matrix(others, self))
            self.names_ = JoinedColumns(["usage", "features"], parts)
        self._n_features = sum(part.n_features for part in parts)
        return self._join(parts)

    def transform(self, X: Sentences) -> TokenMatrix:
        """Return the features of X.

        Parameters
        ----------
        X : list of list of str
            The sentences.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        check_is_fitted(self)
        X = materialize(X)
        parts = [self._own_features(check_sentences(X))]
        if self.features_ is not None:
            parts.append(self.features_.transform(X))
        return self._join(parts)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            The names, such as ``"family=ing>ed"``.
        """
        check_is_fitted(self)
        return name_columns(self.names_, self._n_features)

    def _learn(self, sentences: Sequence[Sequence[str]]) -> None:
        offsets, rng = offsets_of(sentences), check_random_state(self.random_state)
        codes, words, cases = self._words_and_cases(sentences)
        counts = np.bincount(codes)
        order = np.argsort(-counts, kind="stable")
        codes, words = np.argsort(order)[codes], [words[index] for index in order]
        n_common = int(np.count_nonzero(counts >= self.min_count))
        self.words_ = Vocabulary(words)
        self.vectors_ = context_vectors(
            words, codes, offsets, n_common, self.n_components, rng
        )
        self.clusters_ = np.array(
            [cluster_words(self.vectors_, size, rng) for size in self.n_clusters],
            np.int32,
        ).reshape(len(self.n_clusters), n_common)
        # An unseen word has the number -1, and so gets the extra last entry, "unknown".
        self._habits = _case_habits(codes, cases, offsets, len(words) + 1)
        self._families = WordFamilies(words, self.n_swaps)

    def _words_and_cases(
        self, sentences: Sequence[Sequence[str]]
    ) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Return each token's word, the distinct words, and each token's case."""
        codes, forms, _ = text = Words.of(sentences)
        folded = text.folded() if self._normalizes_text else [*map(str.casefold, forms)]
        numbers, words = factorize(folded)
        cases = np.fromiter(map(_case, forms), np.int32, len(forms))
        return numbers[codes], words, cases[codes]

    def _window_offsets(self) -> range:
        return range(-self.window, self.window + 1)

    def _own_names(self) -> list[str]:
        steps = [f"[{step:+}]" if step else "" for step in self._window_offsets()]
        return [
            *(f"habit={habit}" for habit in HABITS),
            *("habit|case=" + "|".join(parts) for parts in product(HABITS, _CASES)),
            *(
                "habit|case|case[-1]=" + "|".join(parts)
                for parts in product(HABITS, _CASES, _CASES)
            ),
            *(
                f"cluster{size}{step}={cluster}"
                for size, step in product(self.n_clusters, steps)
                for cluster in (*range(size), "none")
            ),
            *(f"family={swap}" for swap in self._families),
            *(
                f"vector{step}={axis}"
                for step, axis in product(steps, range(self.n_components))
                if self.dense
            ),
        ]

    def _own_features(self, sentences: list[list[str]]) -> TokenMatrix:
        offsets = offsets_of(sentences)
        codes, words, cases = self._words_and_cases(sentences)
        numbers = self.words_.lookup(words)[codes]
        habits = self._habits[numbers]
        with_case = habits * len(_CASES) + cases
        with_both = with_case * len(_CASES) + neighbors(cases, offsets, -1, _EDGE)
        columns = [habits, with_case, with_both]
        sizes = [len(HABITS) * len(_CASES) ** power for power in range(3)]
        # Row -1 of a padded table stands for a rare word or a sentence's edge.
        common = np.where(numbers < len(self.vectors_), numbers, -1)
        window = np.column_stack(
            [neighbors(common, offsets, step, -1) for step in self._window_offsets()]
        )
        for size, clusters in zip(self.n_clusters, self.clusters_, strict=True):
            columns += list(np.append(clusters, size)[window].T)
            sizes += [size + 1] * window.shape[1]
        blocks = _one_hot(columns, sizes), self._families.describe(words).take(codes)
        matrix = TokenMatrix(sentences, sparse=side_by_side(blocks), names=self.names_)
        if self.dense:
            dense = np.zeros((*window.shape, self.n_components), np.float32)
            if len(self.vectors_):
                self.vectors_.take(window, axis=0, out=dense, mode="clip")
                dense[window < 0] = 0
            matrix.dense = dense.reshape(len(codes), dense.shape[1] * dense.shape[2])
        return matrix

    def _join(self, parts: list[TokenMatrix]) -> TokenMatrix:
        return parts[0] if len(parts) == 1 else self.names_.join_matrices(parts)


def _case(form: str) -> int:
    if form.islower():
        return _LOWER
    if form.isupper() and len(form) > 1:
        return _UPPER
    return _NO_CASE if form == form.lower() else _TITLE


def _case_habits(
    codes: np.ndarray, cases: np.ndarray, offsets: np.ndarray, n_words: int
) -> np.ndarray:
    """Return how often each word is capitalised, as an index into `HABITS`."""
    # A capital means nothing at the start of a sentence, or in a headline.
    lengths = np.diff(offsets)
    n_lower = count_by_sentence(cases == _LOWER, offsets)
    informative = np.repeat(2 * n_lower >= lengths, lengths) & (cases != _NO_CASE)
    informative[offsets[:-1][lengths > 0]] = False
    seen = np.bincount(codes[informative], minlength=n_words)
    capitals = np.bincount(codes[informative & (cases != _LOWER)], minlength=n_words)
    share = np.rint((len(_SHARES) - 1) * capitals / seen.clip(1))
    habits = 1 + share + len(_SHARES) * (seen >= _MIN_RELIABLE_COUNT)
    return np.where(seen, habits, 0).astype(np.int32)


def _one_hot(columns: list[np.ndarray], sizes: list[int]) -> SparseRows:
    """Return indicators for categories, each numbered from 0 to under its size."""
    entries = np.column_stack(columns) + np.cumsum([0, *sizes[:-1]])
    starts = np.arange(len(entries) + 1) * len(columns)
    return SparseRows(starts, entries.astype(np.int32).ravel(), NO_VALUES, sum(sizes))

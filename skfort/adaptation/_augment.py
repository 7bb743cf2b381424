"""Daumé's feature augmentation."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skfort._utils import Samples, as_pandas, check_parameters, materialize
from skfort.corpus import (
    NO_VALUES,
    SideData,
    SparseRows,
    TagLists,
    TokenMatrix,
    count_by_sentence,
    name_columns,
    select_rows,
    sentence_facts,
)
from skfort.features import (
    SentenceTransformer,
    TargetRelayMixin,
    TokenFeatures,
    check_matrix,
    check_widths,
    fit_features,
    side_by_side,
)

Augmented: TypeAlias = TokenMatrix | np.ndarray | sparse.sparray | sparse.spmatrix

_SEARCH_COST = 50  # One binary search costs as much as filling this many table cells.


class FeatureAugmenter(TargetRelayMixin, SentenceTransformer):
    """Give each feature a shared copy, and one more for each domain.

    Use this when the target domain has a few labels. A source sample becomes
    ``[x, x, 0]`` and a target sample ``[x, 0, x]``. A regularised learner then puts
    what the domains agree on in the shared copy, and what is special to one, such as
    "monitor" being a noun in hardware reviews, in that domain's own copy.

    By default the largest domain goes without a copy of its own, which leaves
    ``[x, 0]`` and ``[x, x]``. All that the source teaches then applies to the target.

    Train on all domains together. A sample from a domain that `fit` did not see
    gets the shared copy alone.

    Parameters
    ----------
    features : transformer, default=None
        Makes the features to copy. With None, sentences go through `TokenFeatures`,
        and a `TokenMatrix` or rows are used as they are.
    domain_column : str or int, default=None
        For rows: the name (in a DataFrame) or position of the column with the domain.
        It is not a feature itself. None means that X is sentences, each a `Sentence`
        with its ``domain``.
    copy_largest : bool, default=False
        Give the domain with the most samples its own copy too, as published.

    Attributes
    ----------
    domains_ : list
        The domains that have their own copies, in the order of the copies.
    features_ : transformer or None
        The fitted transformer.

    References
    ----------
    Daumé III (2007). Frustratingly easy domain adaptation. ACL.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skfort import CRFTagger, Sentence
    >>> law = Sentence(["monitor"], domain="law")
    >>> shop = Sentence(["monitor"], domain="shop")
    >>> tagger = make_pipeline(FeatureAugmenter(), CRFTagger())
    >>> tagger.fit([law, shop], [["VERB"], ["NOUN"]]).predict([law, shop]).tolist()
    [['VERB'], ['NOUN']]

    Rows, here with the domain in their last column:

    >>> augmenter = FeatureAugmenter(domain_column=-1, copy_largest=True)
    >>> augmenter.fit_transform([[5.0, 0], [7.0, 1]])
    array([[5., 5., 0.],
           [7., 0., 7.]])
    """

    def __init__(
        self,
        features: BaseEstimator | None = None,
        *,
        domain_column: str | int | None = None,
        copy_largest: bool = False,
    ) -> None:
        self.features = features
        self.domain_column = domain_column
        self.copy_largest = copy_largest

    def fit(
        self,
        X: Samples,
        y: TagLists | ArrayLike | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn the domains and the features.

        Parameters
        ----------
        X : sentences, TokenMatrix, dense or sparse rows, or DataFrame
            The samples, each with its domain.
        y : list, default=None
            The labels, which are passed to `features`.
        target : SideData, default=None
            Unlabelled samples, for `features` that learn from them.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.fit_transform(X, y, target)
        return self

    def fit_transform(
        self,
        X: Samples,
        y: TagLists | ArrayLike | None = None,
        target: SideData | None = None,
    ) -> Augmented:
        """Fit, and return the augmented features of X.

        Parameters
        ----------
        X : sentences, TokenMatrix, dense or sparse rows, or DataFrame
            The samples, each with its domain.
        y : list, default=None
            The labels, which are passed to `features`.
        target : SideData, default=None
            Unlabelled samples, for `features` that learn from them.

        Returns
        -------
        TokenMatrix, ndarray or sparse matrix
            A `TokenMatrix` for sentences. Rows are sparse if they came in sparse.
        """
        check_parameters(self)
        self._check_target(target)
        self.__dict__.pop("names_", None)  # A failed fit must not mix two models.
        X, domains = self._separate(as_pandas(X), reset=True)
        sizes = Counter(domains)
        self.domains_ = sorted(sizes, key=str)
        if sizes and not self.copy_largest:
            self.domains_.remove(max(self.domains_, key=sizes.__getitem__))
        features = self.features
        if features is None and self.domain_column is None:
            features = None if isinstance(X, TokenMatrix) else TokenFeatures()
        self.features_: Any = None if features is None else clone(features)
        plain = X if features is None else fit_features(self.features_, X, y, target)
        return self._augment(plain, domains, fitting=True)

    def transform(self, X: Samples) -> Augmented:
        """Return the augmented features of X.

        Parameters
        ----------
        X : sentences, TokenMatrix, dense or sparse rows, or DataFrame
            The samples, each with its domain.

        Returns
        -------
        TokenMatrix, ndarray or sparse matrix
            A `TokenMatrix` for sentences. Rows are sparse if they came in sparse.
        """
        check_is_fitted(self, "names_")
        X, domains = self._separate(as_pandas(X), reset=False)
        plain = X if self.features_ is None else self.features_.transform(X)
        return self._augment(plain, domains, fitting=False)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored.

        Returns
        -------
        ndarray of str
            Names such as ``"word=lol"`` for a shared copy, and ``"tweets__word=lol"``
            for a domain's own.
        """
        check_is_fitted(self, "names_")
        return np.array(list(self.names_), object)

    def _separate(self, X: Any, reset: bool) -> tuple[Any, pd.Series]:
        """Return X without any domain column, and each sample's domain."""
        X = materialize(X)
        if self.domain_column is None:
            try:
                domains = pd.Series(sentence_facts(X, "domain"), dtype=object)
            except (TypeError, ValueError) as error:
                raise type(error)(f"{error} For rows, set domain_column.") from None
        else:
            if not hasattr(X, "columns"):
                X = check_array(X, accept_sparse="csr", dtype=None, estimator=self)
            validate_data(self, X, reset=reset, skip_check_array=True)
            X, domains = _take_column(X, self.domain_column)
        if (unnamed := domains.isna()).any():
            raise ValueError(
                f"Sample {unnamed.argmax()} has no domain. Give a sentence one with "
                "Sentence(tokens, domain=...), or name the rows' domain_column."
            )
        return X, domains

    def _augment(self, plain: Any, domains: pd.Series, fitting: bool) -> Any:
        codes = pd.Index(self.domains_, dtype=object).get_indexer(domains)
        if self.domain_column is None:
            return self._augment_tokens(check_matrix(plain, self), codes, fitting)
        rows = check_array(plain, accept_sparse="csr", dtype=[np.float64, np.float32])
        if fitting:
            names = getattr(plain, "columns", None)
            if hasattr(self.features_, "get_feature_names_out"):
                names = self.features_.get_feature_names_out()
            names = None if names is None else list(map(str, names))
            self.names_ = _CopyNames(names, self.domains_, 0, rows.shape[1])
        copy = _copy_sparse if sparse.issparse(rows) else _copy_dense
        return copy(rows, codes, len(self.domains_))

    def _augment_tokens(
        self, plain: TokenMatrix, codes: np.ndarray, fitting: bool
    ) -> TokenMatrix:
        codes = np.repeat(codes, np.diff(plain.offsets))
        if fitting:
            kept = _used_columns(plain.rows, codes)
            self.names_ = _CopyNames(plain.names, self.domains_, *plain.widths, kept)
        check_widths(plain, self.names_.shape, self)
        own = _own_copies(plain.rows, codes, self.names_.kept)
        return TokenMatrix(
            plain.sentences,
            sparse=side_by_side([plain.rows, own]),
            dense=_copy_dense(plain.dense, codes, len(self.domains_)),
            names=self.names_,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        rows = self.domain_column is not None
        tags.input_tags.two_d_array = tags.input_tags.sparse = rows
        tags.input_tags.one_d_array = tags.input_tags.string = not rows
        return tags


def _take_column(X: Any, column: Any) -> tuple[Any, pd.Series]:
    """Return X without `column`, and that column."""
    names, width = list(getattr(X, "columns", ())), X.shape[1]
    place = names.index(column) if column in names else column
    if not (isinstance(place, (int, np.integer)) and -width <= place < width):
        raise ValueError(
            f"domain_column is {column!r}, which is not among the {width} columns of "
            "X. Give a DataFrame's column by name, and an array's by position."
        )
    others = np.delete(np.arange(width), place)
    if names:
        return X.iloc[:, others], X.iloc[:, place].astype(object)
    values = X[:, [place]].toarray().ravel() if sparse.issparse(X) else X[:, place]
    return X[:, others], pd.Series(values, dtype=object)


def _domain_entries(
    rows: SparseRows, codes: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the first column of each domain's copy, and that domain's entries.

    Going domain by domain keeps the lookup tables as narrow as one copy.
    """
    for code in np.unique(codes[codes >= 0]).tolist():
        entries, _ = select_rows(rows.starts, np.flatnonzero(codes == code))
        yield (1 + code) * rows.n_columns, entries


def _used_columns(rows: SparseRows, codes: np.ndarray) -> np.ndarray:
    """Return the shared columns, and those of each copy that its domain has."""
    # Most words occur in few domains, and a CRF has weights for every column.
    kept = [np.arange(rows.n_columns)]
    for first, entries in _domain_entries(rows, codes):
        used = np.zeros(rows.n_columns, bool)
        used[rows.columns[entries]] = True
        kept.append(first + np.flatnonzero(used))
    return np.concatenate(kept)


def _own_copies(rows: SparseRows, codes: np.ndarray, kept: Any) -> SparseRows:
    """Return each row in its domain's columns, of those that are `kept`."""
    copies, places = kept[rows.n_columns :], np.full(len(rows.columns), -1, np.int32)
    for first, entries in _domain_entries(rows, codes):
        places[entries] = _find(copies, first, rows.n_columns, rows.columns[entries])
    found = places >= 0
    starts = np.append(0, count_by_sentence(found, rows.starts).cumsum())
    values = rows.values[found] if len(rows.values) else NO_VALUES
    return SparseRows(starts, places[found], values, len(copies))


def _find(kept: np.ndarray, first: int, width: int, columns: np.ndarray) -> np.ndarray:
    """Return the place of each ``first + column`` in the sorted `kept`, or -1."""
    low, high = kept.searchsorted([first, first + width])
    if low < high and _SEARCH_COST * len(columns) < width:
        wanted = columns + np.int64(first)
        places = low + kept[low : high - 1].searchsorted(wanted)
        return np.where(kept[places] == wanted, places, -1)
    table = np.full(width, -1, np.int32)
    table[kept[low:high] - first] = np.arange(low, high)
    return table[columns]


def _copy_sparse(rows: Any, codes: np.ndarray, n_domains: int) -> Any:
    height, width = rows.shape
    entries, _ = select_rows(rows.indptr, np.flatnonzero(codes >= 0))
    lengths = np.diff(rows.indptr) * (codes >= 0)
    columns = rows.indices[entries] + np.repeat(codes * width, lengths)
    arrays = (rows.data[entries], columns, np.r_[0, np.cumsum(lengths)])
    own = type(rows)(arrays, shape=(height, n_domains * width))
    joined = sparse.hstack([rows, own], format="csr")
    # Many scikit-learn estimators refuse 64-bit indices.
    if max(joined.nnz, joined.shape[1]) < 2**31:
        joined.indices = joined.indices.astype(np.int32, copy=False)
        joined.indptr = joined.indptr.astype(np.int32, copy=False)
    return joined


def _copy_dense(rows: np.ndarray, codes: np.ndarray, n_domains: int) -> np.ndarray:
    height, width = rows.shape
    copies = np.zeros((height, 1 + n_domains, width), rows.dtype)
    # A domain with no copy has the code -1, and only writes the shared one again.
    copies[:, 0] = copies[np.arange(height), 1 + codes] = rows
    return copies.reshape(height, (1 + n_domains) * width)


class _CopyNames:
    """The columns that are kept, whose names are built only when they are read."""

    def __init__(
        self,
        names: Iterable[str] | None,
        domains: list[Any],
        n_sparse: int,
        n_dense: int,
        kept: Iterable[int] = (),
    ) -> None:
        self.names = names
        self.prefixes = ["", *(f"{domain}__" for domain in domains)]
        self.shape = (n_sparse, n_dense)
        self.kept = kept

    def __iter__(self) -> Iterator[str]:
        n_sparse = self.shape[0]
        plain = name_columns(self.names, sum(self.shape))
        for column in self.kept:
            yield self.prefixes[column // n_sparse] + plain[column % n_sparse]
        for prefix in self.prefixes:
            yield from (prefix + name for name in plain[n_sparse:])

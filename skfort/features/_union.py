"""Several feature transformers side by side."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from skfort._utils import materialize
from skfort.corpus import Sentences, SideData, TagLists, TokenMatrix
from skfort.features._base import SentenceTransformer, check_matrix
from skfort.features._joined import JoinedColumns
from skfort.features._target import TargetRelayMixin, fit_features


class TokenUnion(TargetRelayMixin, SentenceTransformer):
    """Give each token the features of several transformers.

    This is the counterpart of scikit-learn's ``FeatureUnion``, which would join
    sentences along the wrong axis. Sparse columns stay sparse and dense ones dense.

    Parameters
    ----------
    transformer_list : list of (str, transformer or "drop")
        The named transformers, each of which returns a `TokenMatrix`. A search can
        set their parameters as ``name__parameter``.

    Attributes
    ----------
    transformers_ : list of (str, transformer)
        The fitted copies.

    Examples
    --------
    >>> from skfort.features import DictFeatures, TokenFeatures
    >>> length = DictFeatures(lambda sentence, i: {"length": len(sentence[i])})
    >>> union = TokenUnion([("phi", TokenFeatures()), ("mine", length)])
    >>> union.fit_transform([["Stir", "well"]]).feature_names[-1]
    'mine__length'
    """

    def __init__(
        self, transformer_list: Sequence[tuple[str, BaseEstimator | str]]
    ) -> None:
        self.transformer_list: Sequence[tuple[str, Any]] = transformer_list

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of the union.

        Parameters
        ----------
        deep : bool, default=True
            Also return each transformer under its name, and its parameters as
            ``name__parameter``.

        Returns
        -------
        dict
            The value of each parameter.
        """
        params = super().get_params(deep=False)
        for name, transformer in self.transformer_list if deep else ():
            params[name] = transformer
            if transformer != "drop":
                inner = transformer.get_params()
                params.update({f"{name}__{key}": inner[key] for key in inner})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters of the union or of its transformers.

        Parameters
        ----------
        **params : dict
            The new values. Giving a transformer's name replaces that transformer.

        Returns
        -------
        TokenUnion
            This union.
        """
        pairs = params.pop("transformer_list", self.transformer_list)
        self.transformer_list = [(name, params.pop(name, old)) for name, old in pairs]
        return super().set_params(**params)

    def _feature_parts(self) -> list[Any]:
        return [transformer for _, transformer in self.transformer_list]

    def fit(
        self, X: Sentences, y: TagLists | None = None, target: SideData | None = None
    ) -> Self:
        """Fit a copy of each transformer.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list of tags, default=None
            Their tags, which are passed to the transformers.
        target : SideData, default=None
            Unlabelled sentences, for the transformers that learn from them.

        Returns
        -------
        TokenUnion
            The fitted transformer.
        """
        self.fit_transform(X, y, target)
        return self

    def fit_transform(
        self, X: Sentences, y: TagLists | None = None, target: SideData | None = None
    ) -> TokenMatrix:
        """Fit a copy of each transformer, and join their features.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list of tags, default=None
            Their tags, which are passed to the transformers.
        target : SideData, default=None
            Unlabelled sentences, for the transformers that learn from them.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        kept = [pair for pair in self.transformer_list if pair[1] != "drop"]
        if not kept or len(dict(self.transformer_list)) < len(self.transformer_list):
            raise ValueError(
                "TokenUnion needs at least one transformer, each with its own name."
            )
        self._check_target(target)
        X = materialize(X)
        self.transformers_ = [(name, clone(transformer)) for name, transformer in kept]
        parts = [fit_features(part, X, y, target) for _, part in self.transformers_]
        parts = [check_matrix(part, self) for part in parts]
        self.columns_ = JoinedColumns([name for name, _ in kept], parts)
        return self._join(parts)

    def partial_fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Add the new features of X to the transformers that have ``partial_fit``.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list of tags, default=None
            Their tags, which are passed to the transformers.

        Returns
        -------
        TokenUnion
            The fitted transformer.
        """
        if not hasattr(self, "columns_"):
            return self.fit(X, y)
        X = materialize(X)
        for _, part in self.transformers_:
            if hasattr(part, "partial_fit"):
                part.partial_fit(X, y)
        self.columns_.extend([part.transform(X) for _, part in self.transformers_])
        return self

    def transform(self, X: Sentences) -> TokenMatrix:
        """Join the features that the transformers give X.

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
        return self._join([part.transform(X) for _, part in self.transformers_])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            The names, sparse columns first, each prefixed with its transformer's
            name.
        """
        check_is_fitted(self)
        return np.array(list(self.columns_), object)

    def _join(self, parts: list[TokenMatrix]) -> TokenMatrix:
        for (name, _), part in zip(self.transformers_, parts, strict=True):
            if not np.array_equal(part.offsets, parts[0].offsets):
                raise ValueError(
                    f"{name!r} and {self.transformers_[0][0]!r} disagree on the number "
                    "of tokens in a sentence. Each must return one row for each token."
                )
        return self.columns_.join_matrices(parts)

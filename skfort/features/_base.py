"""What every feature transformer shares."""

from inspect import isfunction
from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skfort._utils import materialize
from skfort.corpus import Sentences, TagLists, TokenMatrix
from skfort.features._steps import records_step


class SentenceInputMixin:
    """Tells scikit-learn that X is sentences, and not a table of numbers."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags


class SentenceTransformer(  # type: ignore[call-arg]
    SentenceInputMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):
    """The base class of transformers that take sentences and return one item for each.

    Subclass it to give a tagger features of your own. Define ``fit``, and a
    ``transform`` that returns a `~skfort.corpus.TokenMatrix` or new sentences. The
    base class tells scikit-learn that X is text, and supplies `fit_transform`.

    See Also
    --------
    DictFeatures : Features from a function, without a class of your own.

    Examples
    --------
    >>> from skfort.corpus import TokenMatrix, check_sentences, flatten
    >>> class WordLength(SentenceTransformer):
    ...     def fit(self, X, y=None):
    ...         return self
    ...
    ...     def transform(self, X):
    ...         sentences = check_sentences(X)
    ...         lengths = [[len(token)] for token in flatten(sentences)]
    ...         return TokenMatrix(sentences, dense=lengths)
    >>> WordLength().fit_transform([["a", "cat"]]).dense.tolist()
    [[1.0], [3.0]]
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # The output is no table, so scikit-learn's `set_output` wrapper stays off.
        super().__init_subclass__(auto_wrap_output_keys=None, **kwargs)
        for name in {"fit_transform", "transform"} & vars(cls).keys():
            if isfunction(method := vars(cls)[name]):
                setattr(cls, name, records_step(method))

    @records_step
    def fit_transform(
        self, X: Sentences, y: TagLists | None = None, **params: object
    ) -> Sentences:
        """Fit the transformer on X, and transform X.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list of tags, default=None
            Their tags, which are passed to ``fit``.
        **params : dict
            Further arguments of ``fit``.

        Returns
        -------
        TokenMatrix or ndarray of lists
            What ``transform`` returns, with one item for each sentence.
        """
        return super().fit_transform(materialize(X), y, **params)


def check_matrix(value: object, consumer: object) -> TokenMatrix:
    """Check that the input of `consumer` is a `TokenMatrix`, and return it."""
    if not isinstance(value, TokenMatrix):
        raise TypeError(
            f"{type(consumer).__name__} needs a TokenMatrix, but was given a "
            f"{type(value).__name__}. End the steps that feed it with a feature "
            "transformer, such as TokenFeatures."
        )
    return value


def check_widths(
    matrix: TokenMatrix, widths: tuple[int, int], consumer: object
) -> None:
    """Refuse features whose columns are not those that `consumer` was fitted on."""
    if matrix.widths != widths:
        raise ValueError(
            f"X has {matrix.widths} sparse and dense features, but "
            f"{type(consumer).__name__} was fitted on {widths}. Pass both through the "
            "same transformer, or give that as features=."
        )


def ready_features(X: Any) -> TokenMatrix | None:
    """Return X as one `TokenMatrix` if it is one or a list of them, or else None."""
    if isinstance(X, list) and X and isinstance(X[0], TokenMatrix):
        return TokenMatrix.concatenate(X)
    return X if isinstance(X, TokenMatrix) else None

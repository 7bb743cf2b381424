"""The most accurate tagger that needs no network library to predict."""

from os import PathLike
from typing import Self

from sklearn.base import BaseEstimator

from skfort._utils import RandomSeed, check_parameters
from skfort.corpus import Sentences, TagLists, Weights
from skfort.taggers._base import DelegatingTaggerMixin
from skfort.taggers._crf._tagger import CRFTagger


class FastTagger(DelegatingTaggerMixin, BaseEstimator):
    """A small, fast tagger that can use an encoder's word vectors.

    Parameters
    ----------
    encoder : str or path, default=None
        A Hugging Face model's name or folder, whose static word vectors are copied
        into the tagger. None uses no pretrained vectors.
    random_state : int, RandomState or None, default=0
        Seeds the training.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> FastTagger().fit(*load_sample()).predict([["the", "soup"]])[0]
    ['DET', 'NOUN']
    """

    def __init__(
        self,
        encoder: str | PathLike[str] | None = None,
        *,
        random_state: RandomSeed = 0,
    ) -> None:
        self.encoder = encoder
        self.random_state = random_state

    def fit(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Learn from tagged sentences.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list
            Each token's tag. It may be None (unknown) or a set (any of these).
        sample_weight : list, default=None
            For each sentence a number, or a list with one number a token.

        Returns
        -------
        FastTagger
            This tagger, fitted.
        """
        check_parameters(self)
        features = None
        if self.encoder is not None:
            from skfort import features as phi

            vectors = phi.SubwordVectorFeatures(self.encoder, window=1)
            features = phi.TokenUnion(
                [("token", phi.TokenFeatures()), ("vectors", vectors)]
            )
        tagger = CRFTagger(features=features, random_state=self.random_state)
        self.estimator_ = tagger.fit(X, y, sample_weight)
        return self

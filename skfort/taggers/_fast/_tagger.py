"""The most accurate tagger that needs no network library."""

from collections.abc import Iterator
from os import PathLike
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    Checked,
    PositiveInt,
    RandomSeed,
    check_parameters,
    progress,
)
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
    batches,
    check_sentences,
    check_weights,
    decode_tags,
    offsets_of,
    passage_offsets,
    unflatten,
)
from skfort.features import SubwordVectorFeatures, TargetRelayMixin, TokenFeatures
from skfort.inference import decode, marginals
from skfort.taggers._base import TaggerMixin, training_labels
from skfort.taggers._crf._model import CRFModel
from skfort.taggers._crf._tagger import CRFTagger
from skfort.taggers._fast._model import ByteRows, FastModel
from skfort.taggers._fast._text import Reader
from skfort.taggers._fast._training import LOWER, UPPER, Trainer, recase
from skfort.taggers._span_probabilities import ScoredChains
from skfort.taggers._tagged_corpus import TaggedCorpus

_BATCH_TOKENS = 1 << 17  # A distinct word's work is shared within a batch.
# Copies in another case blur what capitals say, so in a small corpus they weigh less.
_RECASED_WEIGHT, _FULL_WEIGHT_TOKENS = 0.5, 20_000
_EMBEDDED_SHARE = 0.25  # Of `max_features`, since embeddings are the larger rows.
# With no pretrained vectors, the network gets half of its full say at this many tokens.
_HALF_TRUST_TOKENS = 30_000


class FastTagger(TaggerMixin, TargetRelayMixin, BaseEstimator):
    """A small, fast tagger that reads whole documents and an encoder's word vectors.

    It averages the scores of a `CRFTagger` and of a small network. The network knows
    a word by its spelling and by its pretrained vector, so it can place words that it
    has never seen. It also sees how the word is used in the rest of the document. Both
    learn from some text in lower case and in capitals too.

    A document is a run of sentences with the same ``meta["document"]``, which the
    readers set, or of sentences that were split from one text. Any other sentence is
    tagged on its own.

    Parameters
    ----------
    encoder : str or path, default=None
        A Hugging Face model's name or folder, such as ``"FacebookAI/roberta-base"``
        for English. Its static vectors are copied into the tagger, so only ``fit``
        needs the ``[neural]`` extra. None uses no pretrained vectors.
    max_features : int, default=60000
        The most features of `TokenFeatures` to keep, which bounds the model's size.
        Those with the least weight are dropped.
    scheme : str or None, default="auto"
        The span scheme, as for `convert_spans`. "auto" reads it off y, and None
        treats tags as plain labels that may come in any order.
    random_state : int, RandomState or None, default=0
        Seeds the network's first weights and the training.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    classes_ : ndarray
        The tags, sorted.
    scheme_ : str or None
        The span scheme that predictions follow, if any.
    features_ : TokenFeatures
        The features that were kept.
    vectors_ : SubwordVectorFeatures or None
        The encoder's vectors.
    reads_documents_ : bool
        Whether X had documents. If not, every sentence is tagged on its own.

    See Also
    --------
    CRFTagger : Quicker still, and takes features of your own.
    skfort.adaptation.DistilledTagger : Teach this tagger with a transformer.

    References
    ----------
    Collobert et al. (2011). Natural language processing (almost) from scratch. JMLR.

    Ratinov and Roth (2009). Design challenges and misconceptions in named entity
    recognition. CoNLL.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> FastTagger().fit(*load_sample()).predict([["STIR", "THE", "SOUP"]])[0]
    ['VERB', 'DET', 'NOUN']
    """

    def __init__(
        self,
        encoder: Checked[str] | PathLike[str] | None = None,
        *,
        max_features: PositiveInt = 60_000,
        scheme: str | None = "auto",
        random_state: RandomSeed = 0,
        verbose: bool | None = None,
    ) -> None:
        self.encoder = encoder
        self.max_features = max_features
        self.scheme = scheme
        self.random_state = random_state
        self.verbose = verbose

    def _uses_fit_param(self, name: str) -> bool:
        return name != "target" or self.encoder is not None

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn from tagged sentences.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences. Keep those of a document together and in order.
        y : list of list
            Each token's tag. It may be None (unknown) or a set (any of these).
        sample_weight : list, default=None
            For each sentence a number, or a list with one number a token. A token of
            weight 0 counts as one whose tag is unknown.
        target : SideData, default=None
            Sentences like those to be tagged. They help to choose which subwords of a
            large `encoder` are kept.

        Returns
        -------
        FastTagger
            This tagger, fitted.
        """
        check_parameters(self)
        if target is not None and self.encoder is None:
            raise TypeError(
                "FastTagger uses target only to choose among an encoder's subwords. "
                "To learn from raw text, use DistilledTagger or DomainRobustTagger."
            )
        self.__dict__.pop("_model", None)  # A failed fit must not mix two models.
        seed = check_random_state(self.random_state).randint(2**31)
        random, sentences = np.random.default_rng(seed), check_sentences(X)
        features = TokenFeatures().fit(sentences)
        own = features.index_.is_spelling()
        features.index_ = features.index_.select(np.argsort(~own, kind="stable"))
        matrix, n_spellings = features.transform(sentences), int(own.sum())
        weights = check_weights(sample_weight, matrix.offsets)
        labels, _, scheme = training_labels(y, matrix.offsets, weights, self.scheme)
        corpus = TaggedCorpus(matrix, labels, weights)
        vectors = None
        if self.encoder is not None:  # First, so that a wrong name fails at once.
            vectors = SubwordVectorFeatures(self.encoder).fit(sentences, target=target)
        crf = _fit_crf(corpus, features, scheme, random)

        n_components = vectors.n_components_ if vectors else 0
        tags = CRFModel.zeros(crf.classes, scheme, 0)
        trainer = Trainer(corpus, tags, n_spellings, n_components, random)

        passages = passage_offsets(sentences)
        epochs = trainer.epochs(passages, Reader(features, n_spellings, vectors))
        list(progress(epochs, trainer.n_epochs, "FastTagger", self.verbose))

        n_tagged, share = np.count_nonzero(corpus.informative), 0.5
        if vectors is None:
            share *= n_tagged / (n_tagged + _HALF_TRUST_TOKENS)
        model, kept = _combine(crf, trainer, share, self.max_features)
        features.index_ = features.index_.select(kept)
        self.features_, self.vectors_ = features, vectors
        self.classes_, self.scheme_ = crf.classes, scheme
        self.reads_documents_ = len(passages) <= len(sentences)
        self._model = model
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _scored_chains(self, X: Sentences) -> Iterator[ScoredChains]:
        if not hasattr(self, "_model"):  # Spares a fitted tagger the slow check.
            check_is_fitted(self)
        sentences, model = check_sentences(X), self._model
        reader = Reader(self.features_, len(model.spellings.codes), self.vectors_)
        passages = np.arange(len(sentences) + 1)
        if self.reads_documents_ and len(sentences) > 1:
            passages = passage_offsets(sentences)
        parts = batches(offsets_of(sentences)[passages], _BATCH_TOKENS)
        for part in list(parts) or [slice(0, 0)]:
            cuts = passages[part.start : part.stop + 1]
            text = reader.read(sentences[cuts[0] : cuts[-1]], cuts - cuts[0])
            scores = model.scores(text, cuts - cuts[0])
            yield ScoredChains(
                scores,
                text.tokens.offsets,
                model.transitions,
                self.classes_,
                self.scheme_,
            )

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the best tagging of each sentence.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences. Keep those of a document together and in order.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            A list of tags for each sentence.
        """
        return np.concatenate(
            [
                decode_tags(classes, decode(scores, offsets, transitions), offsets)
                for scores, offsets, transitions, classes, *_ in self._scored_chains(X)
            ]
        )

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences. Keep those of a document together and in order.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            A matrix of shape (n_tokens, n_classes) for each sentence. Its columns
            follow `classes_`.
        """
        return np.concatenate(
            [
                unflatten(marginals(scores, offsets, transitions)[0], offsets)
                for scores, offsets, transitions, *_ in self._scored_chains(X)
            ]
        )


def _fit_crf(
    corpus: TaggedCorpus,
    features: TokenFeatures,
    scheme: str | None,
    random: np.random.Generator,
) -> CRFModel:
    """Fit a CRF on the corpus, and on copies of a few sentences in another case."""
    matrix, tags = corpus.matrix, corpus.labels.to_tags()
    weights = unflatten(corpus.token_weights, matrix.offsets)
    draws = random.random(len(matrix)) / 2
    chosen = np.flatnonzero(draws < LOWER + UPPER)
    weight = _RECASED_WEIGHT * min(1, matrix.n_tokens / _FULL_WEIGHT_TOKENS)
    copies = features.transform([recase(matrix.sentences[i], draws[i]) for i in chosen])
    tagger = CRFTagger(
        scheme=scheme, random_state=int(random.integers(2**31)), verbose=False
    )
    return tagger.fit(
        TokenMatrix.concatenate([matrix, copies]),
        [*tags, *tags[chosen]],
        [*weights, *(weight * row for row in weights[chosen])],
    )._model


def _combine(
    crf: CRFModel, network: Trainer, share: float, max_features: int
) -> tuple[FastModel, np.ndarray]:
    """Give the network a `share` of the scores. Return the model and its features."""
    weights = (1 - share) * crf.weights[:, : len(crf.classes)]
    sizes = np.linalg.norm(network.table, axis=1)
    embedded = np.sort(
        np.argsort(-sizes, kind="stable")[: int(_EMBEDDED_SHARE * max_features)]
    )
    spreads = np.ptp(weights, axis=1)
    spreads[embedded] = np.inf
    kept = np.argsort(-spreads, kind="stable")[:max_features]
    layers = network.layers._replace(
        local_scores=share * network.layers.local_scores,
        wide_scores=share * network.layers.wide_scores,
    )
    model = FastModel(
        ByteRows.round(weights[kept]),
        ByteRows.round(network.table[embedded]),
        [layer.astype(np.float32) for layer in layers],
        ((1 - share) * crf.transitions + share * network.transitions).astype(
            np.float32
        ),
    )
    return model, kept

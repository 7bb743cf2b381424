"""Word vectors from a frozen Hugging Face encoder."""

import os
from collections.abc import Iterable
from copy import copy
from numbers import Integral
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import Checked, Range, check_parameters
from skfort.corpus import Sentences, TagLists, TokenMatrix, check_sentences
from skfort.features._base import SentenceTransformer
from skfort.features._encoder._cache import CachedEncoder, clear_cache, load_encoder

# The vectors of this sentence show whether a name still refers to the fitted model.
_PROBE = ("Anna", "quietly", "sold", "her", "12", "unreadable", "books", ".")
# The relative change allowed in them. bfloat16 alone changes them by about 0.02.
_PROBE_TOLERANCE = {"float32": 0.01, "bfloat16": 0.1}
_BLOCK = 4096  # Rows whose deviations are held in memory at once.


class EncoderFeatures(SentenceTransformer):
    """Describe each word by its contextual vector from a pretrained encoder.

    A model such as XLM-R has read far more text than any tagger has labels for, so
    it places "tmrw" near "tomorrow", and a Danish noun near an English one. The
    model stays frozen: its hidden states become dense features for any tagger.

    The model reads the words joined by spaces. Every word gets one vector, even one
    that the tokenizer drops. A sentence longer than the model can read is read in
    overlapping windows. Vectors are cached by model and sentence, so a search
    encodes its corpus once.

    This needs the ``[neural]`` extra. Code that comes with a model is never run.

    Parameters
    ----------
    model : str or path, default="FacebookAI/xlm-roberta-base"
        A name on the Hugging Face Hub, or a folder written by ``save_pretrained``.
        The default knows 100 languages, and is a download of 1.1 GB.
    layers : {"middle", "lower"}, int or list of int, default="middle"
        The layers to average. 0 is the embeddings and -1 the last layer. In a model of
        12 layers, "middle" means 6 to 8, which transfer best between languages.
        "lower" means 1 to 8, which work best within one language. Layers above the
        highest one chosen are not run.
    pooling : {"mean", "first"}, default="mean"
        How a word's vector is made from those of its subwords.
    standardize : bool, default=True
        Give each dimension mean 0 and variance 1 over the words seen in `fit`.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        The precision of the matrix products. "auto" means bfloat16 where the hardware
        has it and the model runs in it.
    device : str, default="auto"
        A torch device. "auto" means CUDA if it is present, and else the CPU.
    cache_size : float, default=2048
        The most megabytes of vectors to cache, which is about 650,000 words of
        the default model. One cache serves the whole process. 0 turns it off.

    Attributes
    ----------
    layers_ : list of int
        The layers that are averaged.
    mean_, scale_ : ndarray of shape (n_dimensions,)
        What `transform` subtracts and divides by.

    See Also
    --------
    WordVectorFeatures : One fixed vector for each word, without torch.
    TokenUnion : These features beside those of `TokenFeatures`.

    Examples
    --------
    Nothing is downloaded until `fit`:

    >>> from skfort.features import TokenFeatures, TokenUnion
    >>> from skfort.taggers import CRFTagger
    >>> english = EncoderFeatures("FacebookAI/roberta-base", layers="lower")
    >>> both = TokenUnion([("phi", TokenFeatures()), ("encoder", english)])
    >>> CRFTagger(features=both).get_params()["features__encoder__layers"]
    'lower'
    """

    # Models saved in format 1 tokenize each word on its own, as it is written.
    _normalizes_text = False
    _probe_precision = "bfloat16"  # Format 1 does not record it, so allow more.

    def __init__(
        self,
        model: Checked[str] | os.PathLike[str] = "FacebookAI/xlm-roberta-base",
        *,
        layers: Literal["middle", "lower"] | int | Iterable[int] = "middle",
        pooling: Literal["mean", "first"] = "mean",
        standardize: bool = True,
        precision: Literal["auto", "float32", "bfloat16"] = "auto",
        device: str = "auto",
        cache_size: Annotated[float, Range(0, finite=False)] = 2048,
    ) -> None:
        self.model = model
        self.layers = layers
        self.pooling = pooling
        self.standardize = standardize
        self.precision = precision
        self.device = device
        self.cache_size = cache_size

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Load the model, and measure the mean and scale of the vectors of X.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        EncoderFeatures
            The fitted transformer.
        """
        self.fit_transform(X if self.standardize else check_sentences(X)[:0])
        return self

    def fit_transform(self, X: Sentences, y: TagLists | None = None) -> TokenMatrix:
        """Fit the transformer, and return the vectors of X.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        sentences = check_sentences(X)
        if self.standardize and not any(sentences):
            raise ValueError("X has no tokens, so there is nothing to standardize by.")
        self.__dict__.pop("scale_", None)  # A failed fit must not mix two models.
        loaded, self._normalizes_text = self._load(), True
        if not loaded.encoder.splitter.keeps_words_apart():
            raise ValueError(
                f"The tokenizer of {os.fspath(self.model)!r} makes subwords that cross "
                "from one word to the next, so a word has no vector of its own. Choose "
                "another model."
            )
        self.layers_ = _choose_layers(self.layers, loaded.encoder.n_layers)
        self._probe = self._encode(loaded, [_PROBE])
        self._probe_precision = loaded.encoder.precision
        vectors = self._encode(loaded, sentences)
        if self.standardize:
            self.mean_, self.scale_ = _moments(vectors)
        else:
            self.mean_ = np.zeros(vectors.shape[1], np.float32)
            self.scale_ = np.ones(vectors.shape[1], np.float32)
        return self._matrix(sentences, vectors)

    def transform(self, X: Sentences) -> TokenMatrix:
        """Return one dense vector for each word of X.

        Parameters
        ----------
        X : list of list of str
            The sentences.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        sentences = check_sentences(X)
        return self._matrix(sentences, self._encode(self._load_fitted(), sentences))

    def trainable_copy(self) -> tuple[Any, Any]:
        """Return a copy of the fitted model to fine-tune, and its subword splitter.

        Returns
        -------
        network : torch.nn.Module
            The model, in float32. Training it does not affect `transform`.
        splitter : object
            Its ``batches`` cuts sentences into subwords, and pools them into words.
        """
        loaded = self._load_fitted()
        splitter = loaded.encoder.splitter.variant(self._normalizes_text)
        return loaded.trainable_network(), splitter

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            The names ``"encoder0"``, ``"encoder1"`` and so on.
        """
        check_is_fitted(self, "scale_")
        return np.array([f"encoder{i}" for i in range(len(self.scale_))], object)

    @staticmethod
    def clear_cache() -> None:
        """Free the memory of every loaded model and cached vector."""
        clear_cache()

    def _load(self) -> CachedEncoder:
        check_parameters(self)
        return load_encoder(self.model, self.precision, str(self.device))

    def _load_fitted(self) -> CachedEncoder:
        """Return the model, if it is still the one that `fit` saw."""
        check_is_fitted(self, "scale_")
        loaded = self._load()
        if not self._was_fitted_with(loaded):
            raise ValueError(
                f"{os.fspath(self.model)!r} no longer gives the vectors that it gave "
                "at fit: the model, its tokenizer or the pooling has changed. Put "
                "the earlier one back, or fit again."
            )
        return loaded

    def _encode(self, loaded: CachedEncoder, sentences: Any) -> np.ndarray:
        limit = self.cache_size * 2**20
        return loaded.encode(
            sentences, self.layers_, self.pooling, self._normalizes_text, limit
        )

    def _was_fitted_with(self, loaded: CachedEncoder) -> bool:
        encoder, stored = loaded.encoder, self._probe
        if encoder.width != stored.shape[1] or encoder.n_layers < max(self.layers_):
            return False
        # Medians, since a few dimensions of many models dwarf all the others.
        change = np.median(np.abs(self._encode(loaded, [_PROBE]) - stored), axis=1)
        precisions = encoder.precision, self._probe_precision
        tolerance = max(_PROBE_TOLERANCE[each] for each in precisions)
        return bool(change.max() <= tolerance * np.median(np.abs(stored)))

    def _matrix(self, sentences: list[list[str]], vectors: np.ndarray) -> TokenMatrix:
        vectors -= self.mean_
        vectors /= self.scale_
        return TokenMatrix(sentences, dense=vectors, names=self.get_feature_names_out())


def fitted_encoder(features: EncoderFeatures, **settings: Any) -> CachedEncoder:
    """Return the model that `features` was fitted with, loaded with other settings."""
    return copy(features).set_params(**settings)._load_fitted()


def _choose_layers(layers: Any, depth: int) -> list[int]:
    top = max(1, round(depth * 2 / 3))
    if isinstance(layers, str):
        return list(range(1 if layers == "lower" else max(1, depth // 2), top + 1))
    chosen = list(layers) if isinstance(layers, Iterable) else [layers]
    if not chosen or not all(
        isinstance(layer, Integral) and -depth - 1 <= int(layer) <= depth
        for layer in chosen
    ):
        raise ValueError(
            f"layers must be numbers from 0 to this model's {depth}, but is {layers!r}."
        )
    return sorted({int(layer) % (depth + 1) for layer in chosen})


def _moments(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean, and its standard deviation or 1 if it is constant."""
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    squares = np.zeros(len(mean))
    for start in range(0, len(vectors), _BLOCK):
        deviations = vectors[start : start + _BLOCK] - mean
        squares += np.einsum("ij,ij->j", deviations, deviations)
    scale = np.sqrt(squares / len(vectors)).astype(np.float32)
    return mean, np.where(scale > 1e-6 * np.abs(mean), scale, np.float32(1))

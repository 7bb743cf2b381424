"""A language model whose training on many languages is a prior for the next."""

from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    BelowOne,
    NonNegative,
    Positive,
    PositiveInt,
    RandomSeed,
    check_parameters,
    checked,
    factorize,
    require,
)
from skfort.corpus import (
    Sentence,
    Sentences,
    as_sentences,
    language_name,
    sentence_facts,
)
from skfort.datasets import language_distances
from skfort.multilingual._language_model._ngram import KneserNeyLM
from skfort.multilingual._language_model._reletter import Relettering
from skfort.multilingual._language_model._scoring import LanguageModelMixin
from skfort.multilingual._language_model._text import Utf8Texts, check_texts, decode
from skfort.neural import NeuralEstimator, inherit_parameter_docs, random_generator

_CODE_SIZES = {"concatenation": 115, "hypernetwork": 4}
_SCHEDULE = ("adapt_epochs", "adapt_learning_rate", "adapt_dropout")
# The defaults of those three parameters under each prior.
_SCHEDULES = {
    "universal": (20, 0.015, 0.4),
    "fine-tuning": (25, 0.011, 0.45),
    "uninformative": (45, 0.015, 0.4),
}
_ADAPT_PARAMETERS = (
    "prior",
    "prior_strength",
    "prior_variance",
    "retention",
    *_SCHEDULE,
    "ngram_weight",
    "device",
    "random_state",
    "verbose",
)
_USUAL_BYTES, _MOST_EPOCHS = 12_000_000, 20
_ADAPTING_BATCH = 1024
_N_FISHER_SENTENCES = 2000
_ORDER = 12  # Too long for an n-gram model alone, but the LSTM covers its gaps.


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class UniversalPriorLM(LanguageModelMixin, NeuralEstimator):
    """A character language model that learns a new language from a few sentences.

    `fit` trains one LSTM on many languages. Its weights are a model of any language,
    and the Fisher information says how much each of them mattered. Together they make
    a Gaussian prior, under which `adapt` finds the most probable weights for a new
    language: those that all languages relied on stay, and the others are free to move.

    The LSTM reads and writes a character as its UTF-8 bytes, so that every Unicode
    character has a probability, and these sum to 1. An adapted model mixes the LSTM
    with n-grams that are counted on the same sentences.

    Parameters
    ----------
    hidden_size : int, default=256
        The number of units in each LSTM layer.
    n_layers : int, default=1
        The number of stacked LSTM layers.
    embedding_size : int, default=64
        The size of a byte's embedding.
    dropout : float, default=0.0
        The dropout rate on each layer's outputs in `fit`. The recurrent weights get
        half of this rate, and the embeddings a quarter.
    reletter : float, default=0.5
        The share of sentences whose letters `fit` swaps at random, as if they were in
        a made-up language. It helps on unseen languages, and hurts on seen ones.
    batch_bytes : int, default=2048
        The number of bytes in a batch of `fit`.
    max_epochs : int, default=None
        The number of passes in `fit`. None means as many as read about 12 million
        bytes, but at least 1 and at most 20.
    typology : DataFrame, default=None
        Features with a row for each language, such as `skfort.datasets.fetch_uriel`
        returns. Every sentence then needs a ``language`` that has a row.
    conditioning : {"concatenation", "hypernetwork"}, default="concatenation"
        Whether a vector made from `typology` is appended to the LSTM's states, or
        generates its weights.
    prior : {"universal", "fine-tuning", "uninformative"}, default="universal"
        How `adapt` uses the fitted weights. "universal" penalises moving those that
        mattered. "fine-tuning" starts from them with no penalty. "uninformative"
        starts from random weights, under a standard normal prior.
    prior_strength : float, default=30.0
        Multiplies the Fisher information in the universal prior. The prior is then as
        strong as this many sentences of `fit`.
    prior_variance : float, default=10.0
        The prior variance of a weight that the training languages say nothing about.
        Larger values let it adapt faster.
    retention : float, default=100.0
        The weight of each sentence given to `adapt` in the prior of later calls.
        Larger values keep earlier languages better, and learn the next one less well.
    adapt_epochs : int, default=None
        The number of passes in `adapt`. None chooses it to suit `prior`.
    adapt_learning_rate : float, default=None
        The learning rate in `adapt`. None chooses it to suit `prior`.
    adapt_dropout : float, default=None
        The dropout rate in `adapt`. None chooses it to suit `prior`.
    ngram_weight : float, default=0.5
        The n-grams' share of each character's probability, in languages that were
        adapted to. With 0, only the LSTM is used. It can be changed after adapting.
    l1 : float, default=0.0
        The strength of an L1 penalty on the weights in `fit`.
    l2 : float, default=0.0
        The strength of an L2 penalty on the weights in `fit`, beside its standard
        normal prior.

    Attributes
    ----------
    languages_ : list
        The languages of `fit`.
    adapted_languages_ : list
        The languages of `adapt`, with the latest last.
    weights_ : dict of ndarray
        The LSTM's weights, which are the mean of the prior.
    fisher_ : dict of ndarray
        Each weight's mean squared gradient, over up to 2,000 sentences of `fit`.
    adapted_fisher_ : dict of ndarray
        Each weight's summed squared gradient, over the sentences given to `adapt`.
    ngrams_ : list of KneserNeyLM
        One model for each of `adapted_languages_`. An adapted model also keeps their
        text, to count it again if more is added.

    See Also
    --------
    KneserNeyLM : The baseline, which is scored in the same way.

    References
    ----------
    Ponti et al. (2019). Towards zero-shot language modeling.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [Sentence(["good", "day"], language="en"), Sentence(["hei"], language="fi")]
    >>> model = UniversalPriorLM(hidden_size=32).fit(X)
    >>> wolof = model.adapt([Sentence(["na", "nga", "def"], language="wo")])
    >>> new = [Sentence(["nga", "def"], language="wo")]
    >>> wolof.bits_per_character(new) < model.bits_per_character(new)
    True
    """

    hidden_size: PositiveInt = 256
    n_layers: PositiveInt = 1
    embedding_size: PositiveInt = 64
    dropout: BelowOne = 0.0
    reletter: BelowOne = 0.5
    batch_bytes: PositiveInt = 2048
    typology: pd.DataFrame | None = None
    conditioning: Literal["concatenation", "hypernetwork"] = "concatenation"
    prior: Literal["universal", "fine-tuning", "uninformative"] = "universal"
    prior_strength: NonNegative = 30.0
    prior_variance: Positive = 10.0
    retention: NonNegative = 100.0
    adapt_epochs: PositiveInt | None = None
    adapt_learning_rate: NonNegative | None = None
    adapt_dropout: BelowOne | None = None
    ngram_weight: BelowOne = 0.5

    def fit(self, X: Sentences, y: object = None) -> Self:
        """Train on sentences in many languages, and build the prior.

        Parameters
        ----------
        X : sentences
            The training text. With `typology`, each sentence needs a ``language``.
        y : None, default=None
            Ignored. It is accepted for use in pipelines and searches.

        Returns
        -------
        self
            The fitted estimator.
        """
        random = self._begin_fit()
        self.__dict__.pop("fisher_", None)  # An interrupted fit must keep no old one.
        self._normalizes_text = True
        texts, languages = _read(X, compose=True)
        self.languages_ = list(dict.fromkeys(languages))
        self.adapted_languages_: list[Any] = []
        self.ngrams_: list[KneserNeyLM] = []
        self._adapted_bytes: list[np.ndarray] = []
        self._centre = self._features(self.languages_).mean(axis=0)
        letters = Relettering(texts)
        epochs = _torch_module("batches").TrainingBatches(
            lambda: letters.apply(texts, self.reletter, random),
            self._padder(languages),
            self.batch_bytes,
            random,
        )
        n_epochs = min(max(round(_USUAL_BYTES / epochs.n_bytes), 1), _MOST_EPOCHS)
        prior = _torch_module("fisher").GaussianPrior(None, 1.0, epochs.n_bytes)
        self._train(epochs, random, usual_epochs=n_epochs, callbacks=[prior])
        self.fisher_ = self._mean_fisher(texts, languages, random)
        self.adapted_fisher_: dict[str, np.ndarray] = {}
        return self

    def adapt(self, X: Sentences, y: object = None, **parameters: Any) -> Self:
        """Return a new model that has also learnt from X. This one is not changed.

        The new model's prior includes X. So if it is adapted again, it keeps what it
        learnt from X.

        Parameters
        ----------
        X : sentences
            Usually a few sentences, in one new language.
        y : None, default=None
            Ignored. It is accepted for use in pipelines and searches.
        **parameters : dict
            New values for the parameters of adaptation, or for `device`,
            `random_state` or `verbose`. The new model keeps them.

        Returns
        -------
        UniversalPriorLM
            The adapted model.
        """
        check_is_fitted(self)
        for name in parameters.keys() - _ADAPT_PARAMETERS:
            raise ValueError(
                f"adapt cannot change {name}, but only {_ADAPT_PARAMETERS}."
            )
        texts, languages = _read(X, self._normalizes_text)
        languages = self._resolve(languages)
        # The table of typology is large, and is never written to.
        model = deepcopy(self, {id(self.typology): self.typology})
        random = model.set_params(**parameters)._begin_fit()
        if model.prior == "uninformative":
            model._forget()
        epochs = _torch_module("batches").TrainingBatches(
            lambda: texts, model._padder(languages), _ADAPTING_BATCH, random
        )
        mean = None if model.prior == "uninformative" else self.weights_
        prior = _torch_module("fisher").GaussianPrior(
            mean, model._prior_precision(), epochs.n_bytes
        )
        n_epochs, rate, dropout = (
            usual if getattr(model, name) is None else getattr(model, name)
            for name, usual in zip(_SCHEDULE, _SCHEDULES[model.prior], strict=True)
        )
        trainer = copy(model).set_params(
            max_epochs=None, learning_rate=rate, dropout=dropout, l1=0.0, l2=0.0
        )
        trainer._train(
            epochs,
            random,
            usual_epochs=n_epochs,
            callbacks=[prior],
            initial_weights=mean,
        )
        model.weights_, model._history = trainer.weights_, trainer._history
        model.adapted_fisher_ = {
            name: model.adapted_fisher_.get(name, 0) + len(texts) * values
            for name, values in model._mean_fisher(texts, languages, random).items()
        }
        model._count_ngrams(texts, languages)
        return model

    @checked
    def sample(
        self,
        n_samples: PositiveInt = 1,
        *,
        language: str | None = None,
        max_length: PositiveInt = 500,
        random_state: RandomSeed = 0,
    ) -> list[Sentence]:
        """Draw sentences from the model.

        Parameters
        ----------
        n_samples : int, default=1
            The number of sentences.
        language : str, default=None
            Chooses the typology and the n-grams. None means the language that was last
            adapted to. Without `typology` the LSTM is not told the language, so before
            `adapt` it writes in any that it knows, or makes one up.
        max_length : int, default=500
            A sentence is cut off at this many characters.
        random_state : int, RandomState or None, default=0
            Seeds the draws.

        Returns
        -------
        list of Sentence
            The drawn texts, split into tokens at white space.
        """
        check_is_fitted(self)
        random = random_generator(random_state)
        [language] = self._resolve([language])
        ngrams = self._ngrams().get(*self._ngram_keys([language]))

        def draw_from_ngrams(text: str) -> str | None:
            if ngrams is None or random.random() >= self.ngram_weight:
                return None
            return ngrams._draw(text, random)

        typology = self._padder([language]).typology.repeat(n_samples, axis=0)
        texts = self._network.sample(typology, max_length, draw_from_ngrams, random)
        return [Sentence(text.split(), language=language) for text in texts]

    def _log_probabilities(self, texts: list[str], languages: list[Any]) -> np.ndarray:
        languages = self._resolve(languages)
        values = self._network.score(Utf8Texts.of(texts), self._padder(languages))
        lengths = [len(text) + 1 for text in texts]
        languages = self._ngram_keys(languages)
        for language, ngrams in self._ngrams().items():
            chosen = [name == language for name in languages]
            if own := _select(texts, languages, language):
                places = np.repeat(chosen, lengths)
                values[places] = np.logaddexp(
                    values[places] + np.log1p(-self.ngram_weight),
                    ngrams._log_probabilities(own, []) + np.log(self.ngram_weight),
                )
        return values

    def _build_module(self) -> Any:
        conditioned = self.typology is not None
        return _torch_module("module").ByteLSTM(
            int(self.embedding_size),
            int(self.hidden_size),
            int(self.n_layers),
            self.dropout,
            n_features=len(self._centre),
            code_size=_CODE_SIZES[self.conditioning] * conditioned,
            hypernetwork=self._has_hypernetwork(),
        )

    def _has_hypernetwork(self) -> bool:
        return self.typology is not None and self.conditioning == "hypernetwork"

    def _resolve(self, languages: list[Any]) -> list[Any]:
        """Normalise language codes. None becomes the language last adapted to."""
        latest = self.adapted_languages_[-1] if self.adapted_languages_ else None
        return [latest if name is None else language_name(name) for name in languages]

    def _features(self, languages: list[Any]) -> np.ndarray:
        """Return a unit vector for each language, or an empty one without typology."""
        if self.typology is None:
            return np.zeros((len(languages), 0), np.float32)
        if None in languages:
            raise ValueError(
                "With typology, every sentence needs a language. Give it one with "
                "Sentence(tokens, language=...), and give sample one with language=."
            )
        language_distances(self.typology, languages)  # Explains any missing row.
        rows = self.typology.loc[languages].to_numpy(np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _padder(self, languages: list[Any]) -> Any:
        codes, names = factorize(languages)
        typology = self._features(names) - self._centre
        return _torch_module("batches").BytePadder(
            codes, typology, self._has_hypernetwork()
        )

    def _mean_fisher(
        self, texts: list[str], languages: list[Any], random: np.random.Generator
    ) -> dict[str, np.ndarray]:
        rows = random.permutation(len(texts))[:_N_FISHER_SENTENCES]
        encoded = Utf8Texts.of([texts[row] for row in rows])
        padder = self._padder([languages[row] for row in rows])
        sums = _torch_module("fisher").fisher(
            self._network, encoded, padder, self._in_bfloat16()
        )
        return {name: values / len(rows) for name, values in sums.items()}

    def _prior_precision(self) -> dict[str, np.ndarray] | float:
        if self.prior != "universal":
            return 0.0 if self.prior == "fine-tuning" else 1.0
        return {
            name: 1 / self.prior_variance
            + self.prior_strength * values
            + self.retention * self.adapted_fisher_.get(name, 0)
            for name, values in self.fisher_.items()
        }

    def _forget(self) -> None:
        """Drop the Fisher information, languages and n-grams of all earlier text."""
        self.fisher_ = {name: np.zeros_like(f) for name, f in self.fisher_.items()}
        self.adapted_fisher_ = {}
        self.languages_, self.adapted_languages_ = [], []
        self.ngrams_, self._adapted_bytes = [], []

    def _count_ngrams(self, texts: list[str], languages: list[Any]) -> None:
        """Count each language's n-grams, in these texts and those adapted to before."""
        for language in dict.fromkeys(languages):
            own = _select(texts, languages, language)
            if language in self.adapted_languages_:
                place = self.adapted_languages_.index(language)
                del self.adapted_languages_[place], self.ngrams_[place]
                own += decode(self._adapted_bytes.pop(place))
            self.adapted_languages_.append(language)
            self.ngrams_.append(KneserNeyLM(_ORDER).fit([[text] for text in own]))
            self._adapted_bytes.append(Utf8Texts.of(own).data)

    def _ngram_keys(self, languages: list[Any]) -> list[Any]:
        """Map unknown languages to None, the key of n-grams that have no language."""
        met = {*self.languages_, *self.adapted_languages_}
        return [name if name in met else None for name in languages]

    def _ngrams(self) -> dict[Any, KneserNeyLM]:
        check_parameters(self)  # ngram_weight may have been set since the fit.
        pairs = zip(self.adapted_languages_, self.ngrams_, strict=True)
        return dict(pairs) if self.ngram_weight else {}


def _read(X: Any, compose: bool) -> tuple[list[str], list[Any]]:
    sentences = as_sentences(X)
    languages = sentence_facts(sentences, "language")
    return check_texts(sentences, compose), [language_name(name) for name in languages]


def _select(texts: list[str], languages: list[Any], language: Any) -> list[str]:
    return [t for t, name in zip(texts, languages, strict=True) if name == language]


def _torch_module(name: str) -> Any:
    """Import one of the modules beside this one that need PyTorch."""
    return require(f"skfort.multilingual._language_model._{name}", "neural")

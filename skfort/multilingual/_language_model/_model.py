"""A language model whose training on many languages is a prior for the next."""

from copy import copy, deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_number, check_option, check_positive, require
from skfort.corpus import (
    Sentence,
    as_sentences,
    factorize,
    language_name,
    sentence_facts,
)
from skfort.datasets import language_distances
from skfort.multilingual._language_model._ngram import KneserNeyLM
from skfort.multilingual._language_model._reletter import Relettering
from skfort.multilingual._language_model._scoring import (
    LanguageModelMixin,
    begin_sample,
)
from skfort.multilingual._language_model._text import Encoded, check_texts, decode
from skfort.neural import NeuralEstimator

_CODE_SIZES = {"concatenation": 115, "hypernetwork": 4}
_SCHEDULE = ("adapt_epochs", "adapt_learning_rate", "adapt_dropout")
# The values of those that suit each prior.
_SCHEDULES = {
    "universal": (20, 0.015, 0.4),
    "fine-tuning": (25, 0.011, 0.45),
    "uninformative": (45, 0.015, 0.4),
}
_ADAPTING = (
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
    n_layers : int, default=1
    embedding_size : int, default=64
    dropout : float, default=0.0
        On each layer's outputs in `fit`, and at lower rates on the embeddings and the
        recurrent weights.
    reletter : float, default=0.5
        The share of sentences that `fit` shows with letters swapped at random, as if
        from a made-up language. It helps on unseen languages, and costs on seen ones.
    batch_bytes : int, default=2048
        The bytes in a batch of `fit`.
    max_epochs : int, default=None
        None is the number that reads about 12 million bytes, between 1 and 20.
    learning_rate : float, default=0.007
    typology : DataFrame, default=None
        Features with a row a language, such as `skfort.datasets.fetch_uriel` returns.
        Every sentence then needs a ``language`` that has a row.
    conditioning : {"concatenation", "hypernetwork"}, default="concatenation"
        Whether a code made from `typology` is appended to the LSTM's states, or
        generates its weights.
    prior : {"universal", "fine-tuning", "uninformative"}, default="universal"
        What `adapt` keeps of earlier text. Fine-tuning starts from its weights with no
        penalty. The uninformative prior starts afresh, under a standard normal.
    prior_strength : float, default=30.0
        How many sentences of `fit` the universal prior is worth.
    prior_variance : float, default=10.0
        In the universal prior, that of a weight with no Fisher information.
    retention : float, default=100.0
        How many sentences each one that was adapted to is worth in later priors. More
        keeps earlier languages better, and learns the next one less well.
    adapt_epochs : int, default=None
    adapt_learning_rate : float, default=None
    adapt_dropout : float, default=None
        For these three, None is the value that suits `prior`.
    ngram_weight : float, default=0.5
        The n-grams' share of each character's probability, in languages that were
        adapted to. 0 is the LSTM alone. It can be changed after adapting.
    l1, l2 : float, default=0.0
        Further penalties on the weights in `fit`.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of training. "auto" is bfloat16 on a CPU that has it.
    device : str or torch.device, default="cpu"
    callbacks : list of skorch callbacks, default=None
    random_state : int, RandomState or None, default=0
    verbose : bool, default=None
        Show a progress bar. None shows it on a terminal.

    Attributes
    ----------
    languages_, adapted_languages_ : list
        The languages of `fit`, and those of `adapt` with the latest last.
    weights_ : dict of ndarray
        The mean of the prior.
    fisher_ : dict of ndarray
        For each weight, the mean squared gradient of up to 2,000 sentences of `fit`.
    adapted_fisher_ : dict of ndarray
        The sum of those of the sentences that were adapted to.
    ngrams_ : list of KneserNeyLM
        One for each of `adapted_languages_`. An adapted model also keeps their text,
        to count it again if more is added.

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

    hidden_size: int = 256
    n_layers: int = 1
    embedding_size: int = 64
    dropout: float = 0.0
    reletter: float = 0.5
    batch_bytes: int = 2048
    learning_rate: float = 0.007
    typology: Any = None
    conditioning: str = "concatenation"
    prior: str = "universal"
    prior_strength: float = 30.0
    prior_variance: float = 10.0
    retention: float = 100.0
    adapt_epochs: int | None = None
    adapt_learning_rate: float | None = None
    adapt_dropout: float | None = None
    ngram_weight: float = 0.5

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("hidden_size", "n_layers", "embedding_size", "batch_bytes"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.adapt_epochs is not None:
            check_scalar(self.adapt_epochs, "adapt_epochs", Integral, min_val=1)
        if self.adapt_learning_rate is not None:
            check_number(self.adapt_learning_rate, "adapt_learning_rate")
        if self.adapt_dropout is not None:
            check_number(self.adapt_dropout, "adapt_dropout", below=1)
        for name in ("dropout", "reletter", "ngram_weight"):
            check_number(getattr(self, name), name, below=1)
        for name in ("prior_strength", "retention"):
            check_number(getattr(self, name), name)
        check_positive(self.prior_variance, "prior_variance")
        check_option(self.conditioning, "conditioning", _CODE_SIZES)
        check_option(self.prior, "prior", _SCHEDULES)

    def fit(self, X: Any, y: Any = None) -> "UniversalPriorLM":
        """Train on sentences in many languages, and build the prior. `y` is ignored."""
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
        epochs = _part("batches").Epochs(
            lambda: letters.apply(texts, self.reletter, random),
            self._batcher(languages),
            self.batch_bytes,
            random,
        )
        n_epochs = min(max(round(_USUAL_BYTES / epochs.n_bytes), 1), _MOST_EPOCHS)
        prior = _part("fisher").GaussianPrior(None, 1.0, epochs.n_bytes)
        self._train(epochs, random, usual_epochs=n_epochs, callbacks=[prior])
        self.fisher_ = self._mean_fisher(texts, languages, random)
        self.adapted_fisher_: dict[str, np.ndarray] = {}
        return self

    def adapt(self, X: Any, y: Any = None, **parameters: Any) -> "UniversalPriorLM":
        """Return a new model that has also learnt from X. This one is left as it is.

        The new model's prior includes X, so that adapting it in turn keeps what X
        taught it.

        Parameters
        ----------
        X : sentences
            Usually a few, in one new language.
        y : ignored
        **parameters
            Changes to the parameters of adaptation, `device`, `random_state` or
            `verbose`, for the new model.
        """
        check_is_fitted(self)
        for name in parameters:
            check_option(name, "A parameter of adapt", _ADAPTING)
        texts, languages = _read(X, self._normalizes_text)
        languages = self._resolve(languages)
        # The table of typology is large, and is never written to.
        model = deepcopy(self, {id(self.typology): self.typology})
        random = model.set_params(**parameters)._begin_fit()
        if model.prior == "uninformative":
            model._forget()
        epochs = _part("batches").Epochs(
            lambda: texts, model._batcher(languages), _ADAPTING_BATCH, random
        )
        mean = None if model.prior == "uninformative" else self.weights_
        prior = _part("fisher").GaussianPrior(mean, model._precision(), epochs.n_bytes)
        n_epochs, rate, dropout = (
            usual if getattr(model, name) is None else getattr(model, name)
            for name, usual in zip(_SCHEDULE, _SCHEDULES[model.prior], strict=True)
        )
        trainer = copy(model).set_params(
            max_epochs=None, learning_rate=rate, dropout=dropout, l1=0.0, l2=0.0
        )
        trainer._train(epochs, random, usual_epochs=n_epochs, callbacks=[prior])
        model.weights_, model._history = trainer.weights_, trainer._history
        model.adapted_fisher_ = {
            name: model.adapted_fisher_.get(name, 0) + len(texts) * values
            for name, values in model._mean_fisher(texts, languages, random).items()
        }
        model._count(texts, languages)
        return model

    def sample(
        self,
        n_samples: int = 1,
        *,
        language: str | None = None,
        max_length: int = 500,
        random_state: Any = 0,
    ) -> list[Sentence]:
        """Draw sentences.

        Parameters
        ----------
        n_samples : int, default=1
        language : str, default=None
            It chooses the typology and the n-grams. None is the language that was last
            adapted to. The LSTM itself is told no language unless it has `typology`, so
            before `adapt` it writes in any that it knows, or makes one up.
        max_length : int, default=500
            A sentence is cut off at this many characters.
        random_state : int, RandomState or None, default=0
        """
        random = begin_sample(self, n_samples, max_length, random_state)
        [language] = self._resolve([language])
        ngrams = self._ngrams().get(*self._counted_as([language]))

        def overrule(text: str) -> str | None:
            if ngrams is None or random.random() >= self.ngram_weight:
                return None
            return ngrams._draw(text, random)

        typology = self._batcher([language]).typology.repeat(n_samples, axis=0)
        texts = self.module_.sample(typology, max_length, overrule, random)
        return [Sentence(text.split(), language=language) for text in texts]

    def _log_probabilities(self, texts: list[str], languages: list[Any]) -> np.ndarray:
        languages = self._resolve(languages)
        values = self.module_.score(Encoded.of(texts), self._batcher(languages))
        lengths = [len(text) + 1 for text in texts]
        languages = self._counted_as(languages)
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
        return _part("module").ByteLSTM(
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
        """Spell languages alike. A missing one is the one that was last adapted to."""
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

    def _batcher(self, languages: list[Any]) -> Any:
        codes, names = factorize(languages)
        typology = self._features(names) - self._centre
        return _part("batches").Batcher(codes, typology, self._has_hypernetwork())

    def _mean_fisher(
        self, texts: list[str], languages: list[Any], random: np.random.Generator
    ) -> dict[str, np.ndarray]:
        rows = random.permutation(len(texts))[:_N_FISHER_SENTENCES]
        encoded = Encoded.of([texts[row] for row in rows])
        batcher = self._batcher([languages[row] for row in rows])
        sums = _part("fisher").fisher(
            self.module_, encoded, batcher, self._in_bfloat16()
        )
        return {name: values / len(rows) for name, values in sums.items()}

    def _precision(self) -> dict[str, np.ndarray] | float:
        if self.prior != "universal":
            return 0.0 if self.prior == "fine-tuning" else 1.0
        return {
            name: 1 / self.prior_variance
            + self.prior_strength * values
            + self.retention * self.adapted_fisher_.get(name, 0)
            for name, values in self.fisher_.items()
        }

    def _forget(self) -> None:
        """Drop all that earlier text has taught."""
        self.fisher_ = {name: np.zeros_like(f) for name, f in self.fisher_.items()}
        self.adapted_fisher_ = {}
        self.languages_, self.adapted_languages_ = [], []
        self.ngrams_, self._adapted_bytes = [], []

    def _count(self, texts: list[str], languages: list[Any]) -> None:
        """Count each language's n-grams, in these texts and those adapted to before."""
        for language in dict.fromkeys(languages):
            own = _select(texts, languages, language)
            if language in self.adapted_languages_:
                place = self.adapted_languages_.index(language)
                del self.adapted_languages_[place], self.ngrams_[place]
                own += decode(self._adapted_bytes.pop(place))
            self.adapted_languages_.append(language)
            self.ngrams_.append(KneserNeyLM(_ORDER).fit([[text] for text in own]))
            self._adapted_bytes.append(Encoded.of(own).data)

    def _counted_as(self, languages: list[Any]) -> list[Any]:
        """Take a language that has not been met for any that `adapt` got unnamed."""
        met = {*self.languages_, *self.adapted_languages_}
        return [name if name in met else None for name in languages]

    def _ngrams(self) -> dict[Any, KneserNeyLM]:
        check_number(self.ngram_weight, "ngram_weight", below=1)
        pairs = zip(self.adapted_languages_, self.ngrams_, strict=True)
        return dict(pairs) if self.ngram_weight else {}


def _read(X: Any, compose: bool) -> tuple[list[str], list[Any]]:
    sentences = as_sentences(X)
    languages = sentence_facts(sentences, "language")
    return check_texts(sentences, compose), [language_name(name) for name in languages]


def _select(texts: list[str], languages: list[Any], language: Any) -> list[str]:
    return [t for t, name in zip(texts, languages, strict=True) if name == language]


def _part(name: str) -> Any:
    """Import one of the modules beside this one that need PyTorch."""
    return require(f"skfort.multilingual._language_model._{name}", "neural")

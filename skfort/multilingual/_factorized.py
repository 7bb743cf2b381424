"""Heads for unseen pairs of a task and a language, generated from latent vectors."""

import warnings
from copy import copy
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.metrics.pairwise import cosine_distances
from sklearn.utils import check_scalar

from skfort.corpus import (
    TokenMatrix,
    check_aligned,
    check_number,
    check_option,
    check_sentences,
    check_weights,
)
from skfort.datasets import language_distances
from skfort.features import EncoderFeatures
from skfort.multilingual._base import USUAL_EPOCHS, Cell, GridTagger
from skfort.multilingual._baselines import SharedHeadClassifier
from skfort.multilingual._grid import Grid, tag_columns
from skfort.multilingual._guesses import with_guesses

_ADAPT_RATE = 0.05
_CORRECTION_EPOCHS = 3
# How much of its correction a pair gets if it had no tags at fit.
_TRUST = 0.5


@dataclass(kw_only=True, repr=False, eq=False)
class FactorizedZeroShotClassifier(GridTagger):
    """Tag a language for a task that it has no labels for, and say how sure that is.

    Given parts of speech in Wolof and names in other languages, it tags Wolof names.
    Each task and each language has a latent vector with a Gaussian posterior, and a
    hypernetwork turns a pair of them into a linear head. Training maximises the ELBO.

    By default the hypernetwork only corrects a head that all languages share. It also
    learns each missing pair from guessed tags, on the language's text from other
    tasks: a word that is tagged as a proper noun is probably part of a name.

    This needs the ``[neural]`` extra.

    Parameters
    ----------
    features : transformer, default=None
        As for `CRFTagger`. `EncoderFeatures` is the one that carries over between
        languages. The weights of sparse features are shared, not generated.
    form : {"correction", "published"}, default="correction"
        "published" has no shared head and guesses no tags. Six wide layers generate a
        mean and a variance for each weight. It takes dense features only.
    guess_missing : bool, default=True
        Whether the correction learns the missing pairs from guessed tags.
    covariance : {"diagonal", "low-rank"}, default="diagonal"
        That of the posteriors.
    rank : int, default=10
        The number of factors in a low-rank covariance.
    latent_size : int, default=32
    hidden_size : int, default=32
        The width of the hypernetwork, which is how many corrections a task can mix.
    n_samples : int, default=10
        The draws that `predict_proba` averages. `predict` uses the posterior means.
    typology : DataFrame, default=None
        Features of languages, as `skfort.datasets.fetch_uriel` returns them. A language
        that `fit` did not see is then placed among its neighbours. Without it, such a
        language is an average of all until `adapt` is given its text.
    encoder_learning_rate : float, default=0.0
        Above 0, the model of ``features=EncoderFeatures(...)`` is trained too.
    dropout : float, default=0.5
        The share of dense features that are hidden at each step.
    transitions : float, default=0.5
        How much decoding penalises span tags that rarely met in training, as where one
        name follows another. At 0 it only keeps spans valid.
    max_epochs : int, default=None
        For the shared head, and again for the hypernetwork. None means 5 and 3, or
        more on a small corpus.
    learning_rate : float, default=0.003
    l1, l2 : float, default=0.0
    precision : {"float32", "bfloat16", "auto"}, default="float32"
    device, callbacks, random_state, verbose
        As for `BiLSTMTagger`.

    Attributes
    ----------
    tasks_, languages_ : list
        Languages go by their ISO 639-3 codes, so "wo" and "wol" are one.
    classes_ : ndarray
        The tags of all tasks.
    task_classes_ : dict
    pair_sizes_ : DataFrame

    See Also
    --------
    SharedHeadClassifier, NearestSourceClassifier, LargestSourceClassifier : Baselines.
    skfort.model_selection.LeavePairsOut : Holds out pairs of a task and a language.

    References
    ----------
    Ponti et al. (2021). Parameter space factorization for zero-shot learning across
    tasks and languages. TACL.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [
    ...     Sentence(["Ama", "sings"], task="ner", language="eng"),
    ...     Sentence(["Ama", "sings"], task="pos", language="eng"),
    ...     Sentence(["Kofi", "synger"], task="pos", language="dan"),
    ... ]
    >>> y = [["B-PER", "O"], ["PROPN", "VERB"], ["PROPN", "VERB"]]
    >>> tagger = FactorizedZeroShotClassifier().fit(X, y)
    >>> tagger.predict([Sentence(["Ama", "synger"], task="ner", language="dan")])[0]
    ['B-PER', 'O']
    """

    form: str = "correction"
    guess_missing: bool = True
    covariance: str = "diagonal"
    rank: int = 10
    latent_size: int = 32
    hidden_size: int = 32
    n_samples: int = 10
    typology: Any = None
    encoder_learning_rate: float = 0.0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option(self.form, "form", ("correction", "published"))
        check_option(self.guess_missing, "guess_missing", (True, False))
        check_option(self.covariance, "covariance", ("diagonal", "low-rank"))
        for name in ("rank", "latent_size", "hidden_size", "n_samples"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        check_number(self.encoder_learning_rate, "encoder_learning_rate")
        if self.encoder_learning_rate and not isinstance(
            self.features, EncoderFeatures
        ):
            raise ValueError(
                "To train the encoder, the tagger must own it: pass "
                "features=EncoderFeatures(...), not a step of a pipeline."
            )

    def _build_module(self) -> Any:
        from skfort.multilingual._modules import GeneratedHeads
        from skfort.multilingual._tuning import TunedEncoder

        n_languages = len(self.languages_)
        module = GeneratedHeads(
            *self._table([0] * n_languages), n_languages=n_languages, **self._shape
        )
        module.encoder = TunedEncoder(self.features_) if self._tuned else None
        return module

    def _fit_grid(self, grid: Grid, random: np.random.Generator) -> None:
        from skfort.multilingual._batches import Batches
        from skfort.multilingual._tuning import Start

        self._tuned = self.encoder_learning_rate > 0
        self._shape: dict[str, Any] = {
            "latent_size": self.latent_size,
            "rank": self.rank if self.covariance == "low-rank" else 0,
            "hidden_size": self.hidden_size,
            "published": self.form == "published",
        }
        if self.typology is not None:
            language_distances(self.typology, self.languages_)  # Fails before the work.
        self._centroids = self._centroids_of(grid)
        shared: dict[str, np.ndarray] = {}
        if self.form == "correction":
            shared, grid = self._share(grid, random)
        elif self._n_columns[0]:
            raise ValueError(
                "form='published' generates every weight, so it takes dense features "
                "only. Use EncoderFeatures, or form='correction'."
            )
        self._seed = int(random.integers(2**31))
        batches = Batches(grid, random, in_order=self._tuned)
        start = Start(shared, self.encoder_learning_rate)
        epochs = batches.epochs(_CORRECTION_EPOCHS if shared else USUAL_EPOCHS)
        self._train(batches, random, usual_epochs=epochs, callbacks=[start])

    def _share(self, grid: Grid, random: np.random.Generator) -> tuple[Any, Grid]:
        """Return the weights of a shared head, and the grid with its guesses."""
        settings = {f.name: getattr(self, f.name) for f in fields(SharedHeadClassifier)}
        shared = SharedHeadClassifier(**settings).set_params(callbacks=None)
        shared._fit_posed(grid, random)

        def scores_of(task: int) -> np.ndarray:
            whole = Cell(task, None, [], slice(0, grid.matrix.n_tokens))
            return shared._scores(grid.matrix, whole, draw=False)[0]

        if self.guess_missing:
            grid = with_guesses(grid, self._tag_sets, scores_of)
        return shared.weights_, grid

    def _features(self, X: Any) -> TokenMatrix:
        if self._tuned:
            return self.module_.encoder.transform(check_sentences(X))
        return super()._features(X)

    def _centroids_of(self, grid: Grid) -> np.ndarray:
        """Return the mean standardised dense features of each language."""
        mean, scale = self._moments
        samples = (rows[:: 1 + len(rows) // 2048] for rows in grid.by_language())
        parts = ((grid.matrix.dense[rows] - mean) / scale for rows in samples)
        return np.array([part.sum(axis=0) / max(1, len(part)) for part in parts])

    def _shares(self, language: Any, centroid: np.ndarray | None = None) -> list[float]:
        """Return how much each known language counts towards the posterior of one."""
        if language in self.languages_:
            return [float(language == known) for known in self.languages_]
        fitted = self.languages_[: len(self._centroids)]
        distances = np.zeros(len(fitted))
        if self.typology is not None:
            table = language_distances(self.typology, [language, *fitted])
            distances = table.to_numpy()[0, 1:]
        elif centroid is not None and centroid.size:
            distances = cosine_distances(centroid[None], self._centroids)[0]
        shares = softmax(-distances / (distances.std() or 1))
        return np.pad(shares, (0, len(self.languages_) - len(fitted))).tolist()

    def _trust(self, language: Any) -> list[float]:
        """Return how much of its correction a language gets, for each task."""
        if self._shape["published"]:
            return [1.0] * len(self.tasks_)
        if language not in self.languages_:
            return [_TRUST] * len(self.tasks_)
        sizes = self._sizes[:, self.languages_.index(language)]
        return np.where(sizes > 0, 1.0, _TRUST).tolist()

    def _heads(self, task: int, language: Any, draw: bool) -> tuple[Any, Any]:
        if language not in self.languages_ and self.typology is None:
            warnings.warn(
                f"{language!r} is none of {self.languages_}, so it is tagged as their "
                "average. Correct it, set typology, or adapt to its text.",
                stacklevel=2,
            )
        n_draws = self.n_samples if draw else 0
        heads = self.module_.heads_for(
            task, self._shares(language), n_draws, self._seed
        )
        columns = tag_columns(self._tag_sets)[task]
        trust = self._trust(language)[task]
        heads = trust * heads + (1 - trust) * self.weights_["dense"][..., columns]
        return heads, self.weights_["sparse"][0, :, columns]

    def adapt(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Return a copy that has learnt about the languages of X, and nothing else.

        A new language starts among its neighbours: by `typology` if there is one, and
        else by the features of its text. Tags then update its posterior, with the old
        one as the prior. Every other language is tagged exactly as before.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            Without y, sentences need a language but no task.
        y : one list of tags a sentence, or one label a row, default=None
        sample_weight : one number, or one list of numbers, a sentence, default=None
        """
        from skfort.multilingual._batches import Batches
        from skfort.neural.net import Net, RefuseDivergence

        matrix = self._matrix(X)
        if not matrix.n_tokens:
            raise ValueError("X has no tokens, so there is nothing to adapt to.")
        weights = check_weights(sample_weight, matrix.offsets)
        if y is None:
            grid = Grid.untagged(matrix, self)
        else:
            tags = check_aligned(self._ragged(y), matrix.offsets)
            grid = Grid.pose(matrix, tags, weights, self)
        shares = list(map(self._shares, grid.languages, self._centroids_of(grid)))
        posterior = self.module_.languages.blend(shares)
        if grid.weights.any():
            batches = Batches(grid, np.random.default_rng(self._seed))
            module = self.module_.for_languages(
                posterior, list(map(self._trust, grid.languages))
            )
            epochs, device = batches.epochs(USUAL_EPOCHS), str(module.mean.device)
            Net(
                module,
                lr=_ADAPT_RATE,
                max_epochs=epochs,
                device=device,
                callbacks=[RefuseDivergence()],
                callbacks__print_log=None,
            ).train_on(batches)
        return self._with_posterior(grid, posterior.state_dict())

    def _with_posterior(self, grid: Grid, posterior: dict[str, Any]) -> Self:
        adapted = copy(self)  # This leaves the built module behind.
        adapted.languages_ = list(dict.fromkeys([*self.languages_, *grid.languages]))
        n_new = len(adapted.languages_) - len(self.languages_)
        rows = [adapted.languages_.index(language) for language in grid.languages]
        adapted._sizes = np.pad(self._sizes, [(0, 0), (0, n_new)])
        adapted.weights_ = dict(self.weights_)
        for name, values in posterior.items():
            old = self.weights_[f"languages.{name}"]
            new = np.pad(old, [(0, n_new)] + [(0, 0)] * (old.ndim - 1))
            new[rows] = values.cpu().numpy()
            adapted.weights_[f"languages.{name}"] = new
        return adapted

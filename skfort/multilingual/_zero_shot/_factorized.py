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

from skfort._utils import check_number, check_option
from skfort.corpus import TokenMatrix, check_aligned, check_sentences, check_weights
from skfort.datasets import language_distances
from skfort.features import EncoderFeatures
from skfort.multilingual._decoding import GAIN
from skfort.multilingual._zero_shot._base import USUAL_EPOCHS, Cell, GridTagger
from skfort.multilingual._zero_shot._baselines import SharedHeadClassifier
from skfort.multilingual._zero_shot._grid import Grid, tag_columns
from skfort.multilingual._zero_shot._guesses import with_guesses
from skfort.multilingual._zero_shot._offsets import (
    likeliest_offset,
    misfit_of,
    prior_variance,
)

_CORRECTION_EPOCHS = 3
# How much of its correction a pair gets if it had no tags at fit.
_TRUST = 0.5
# Without spans, a head that learnt from guesses gets all of it, but is too sure.
_GUESSED_TEMPERATURE = 1.3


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
    n_draws : int, default=10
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
        The tagged tokens of each pair, with those given to `adapt`.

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
    n_draws: int = 10
    typology: Any = None
    encoder_learning_rate: float = 0.0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option(self.form, "form", ("correction", "published"))
        check_option(self.guess_missing, "guess_missing", (True, False))
        check_option(self.covariance, "covariance", ("diagonal", "low-rank"))
        for name in ("rank", "latent_size", "hidden_size", "n_draws"):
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
        from skfort.multilingual._zero_shot._modules import GeneratedHeads
        from skfort.multilingual._zero_shot._tuning import TunedEncoder

        n_languages = len(self.languages_)
        module = GeneratedHeads(
            *self._table([0] * n_languages), n_languages=n_languages, **self._shape
        )
        module.encoder = TunedEncoder(self.features_) if self._tuned else None
        return module

    def _fit_grid(self, grid: Grid, random: np.random.Generator) -> None:
        from skfort.multilingual._zero_shot._batches import Batches
        from skfort.multilingual._zero_shot._tuning import Start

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
        self._offsets: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._plan_trust(grid)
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
        epochs = batches.epochs(_CORRECTION_EPOCHS if shared else USUAL_EPOCHS)
        rates = {"encoder.*": self.encoder_learning_rate} if self._tuned else None
        self._train(
            batches, random, usual_epochs=epochs, callbacks=[Start(shared)], rates=rates
        )
        self._mean_heads = np.vstack(self._generate_means(self.languages_))

    def _plan_trust(self, grid: Grid) -> None:
        """Note how much of its correction each pair gets, and its temperature."""
        missing = (grid.sizes == 0) & (self.form == "correction")
        no_spans = np.array([[tags.scheme is None] for tags in self._tag_sets])
        whole = missing & no_spans & self.guess_missing
        self._trusts = np.where(missing & ~whole, _TRUST, 1.0)
        self._temperatures = np.where(whole, _GUESSED_TEMPERATURE, 1.0)

    def _generate_means(self, languages: list[Any]) -> list[np.ndarray]:
        """Return the head of each language, for all tasks, at the posterior means."""
        tasks = range(len(self.tasks_))
        return [
            np.dstack([self.module_.heads_for(task, shares, 0, 0) for task in tasks])
            for shares in map(self._shares, languages)
        ]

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

    def _trust(self, task: int, language: Any) -> tuple[float, float]:
        """Return how much of its correction a pair gets, and its temperature."""
        if language not in self.languages_[: len(self._centroids)]:
            return 1.0 if self._shape["published"] else _TRUST, 1.0
        pair = task, self.languages_.index(language)
        return float(self._trusts[pair]), float(self._temperatures[pair])

    def _key(self, task: int, language: Any) -> str:
        known = language in self.languages_
        return f"{task} {self.languages_.index(language)}" if known else ""

    def _heads(self, task: int, language: Any, draw: bool) -> tuple[Any, Any]:
        if language not in self.languages_ and self.typology is None:
            warnings.warn(
                f"{language!r} is none of {self.languages_}, so it is tagged as their "
                "average. Correct it, set typology, or adapt to its text.",
                stacklevel=2,
            )
        columns = tag_columns(self._tag_sets)[task]
        if language in self.languages_ and not draw:
            heads = self._mean_heads[None, self.languages_.index(language), :, columns]
        else:
            n_draws, shares = self.n_draws if draw else 0, self._shares(language)
            heads = self.module_.heads_for(task, shares, n_draws, self._seed)
        trust, temperature = self._trust(task, language)
        heads = trust * heads + (1 - trust) * self.weights_["dense"][..., columns]
        heads /= temperature
        if offset := self._offsets.get(self._key(task, language)):
            return heads + offset[0], offset[1]
        return heads, self.weights_["sparse"][:, columns] / temperature

    def adapt(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Return a copy that has learnt about the languages of X, and nothing else.

        A new language starts among its neighbours: by `typology` if there is one, and
        else by the features of its text. Tags then update an offset to the language's
        head for their task, under a Gaussian prior around the head so far. In a span
        task the prior widens with the spans in X, so give all sentences in one call.
        Every other language is tagged exactly as before.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            Without y, sentences need a language but no task.
        y : one list of tags a sentence, or one label a row, default=None
        sample_weight : one number, or one list of numbers, a sentence, default=None
            Only the ratios matter. In a span task, a sentence's weights are averaged.
        """
        matrix = self._matrix(X)
        if not matrix.n_tokens:
            raise ValueError("X has no tokens, so there is nothing to adapt to.")
        weights = check_weights(sample_weight, matrix.offsets)
        if y is None:
            grid = Grid.untagged(matrix, self)
        else:
            tags = check_aligned(self._ragged(y), matrix.offsets)
            grid = Grid.pose(matrix, tags, weights, self)
        adapted = self._with_languages(grid)
        if y is not None:
            for cell in adapted._cells(matrix):
                adapted._learn_offset(grid, cell)
        return adapted

    def _with_languages(self, grid: Grid) -> Self:
        """Return a copy that has a latent vector for every language of the grid."""
        pairs = zip(grid.languages, self._centroids_of(grid), strict=True)
        new = {
            language: self._shares(language, centroid)
            for language, centroid in pairs
            if language not in self.languages_
        }
        adapted = copy(self)  # This leaves the built module behind.
        adapted.languages_ = [*self.languages_, *new]
        adapted._sizes = np.pad(self._sizes, [(0, 0), (0, len(new))])
        adapted._offsets, adapted.weights_ = dict(self._offsets), dict(self.weights_)
        if new:
            posterior = self.module_.languages.blend(list(new.values()))
            for name, values in posterior.state_dict(prefix="languages.").items():
                parts = self.weights_[name], values.cpu().numpy()
                adapted.weights_[name] = np.concatenate(parts)
            means = adapted._generate_means(list(new))
            adapted._mean_heads = np.vstack([self._mean_heads, *means])
        return adapted

    def _learn_offset(self, grid: Grid, cell: Cell) -> None:
        matrix, (mean, scale) = grid.matrix, self._moments
        tags, weights = self._tag_sets[cell.task], grid.weights[cell.rows, cell.task]
        if not weights.any():
            return
        scores = self._scores(matrix, cell, draw=False)[0]
        allowed = grid.targets[cell.rows, tag_columns(self._tag_sets)[cell.task]]
        dense, sparse = likeliest_offset(
            (matrix.dense[cell.rows] - mean) / scale,
            matrix.rows.take(np.r_[cell.rows]).to_scipy(),
            len(tags.classes),
            misfit_of(tags, cell.sentences, scores, allowed, weights),
            prior_variance(tags, scores[weights > 0], allowed[weights > 0]),
        )
        key = self._key(cell.task, cell.language)
        earlier, _ = self._offsets.get(key, (0, 0))
        _, shared = self._heads(cell.task, cell.language, draw=False)
        # The sparse weights are kept whole, so that predicting need not add them up.
        self._offsets[key] = earlier + dense / GAIN, shared + sparse / GAIN
        pair = cell.task, self.languages_.index(cell.language)
        self._sizes[pair] += np.count_nonzero(weights)

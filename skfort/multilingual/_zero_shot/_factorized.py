"""Heads for unseen pairs of a task and a language, generated from latent vectors."""

import warnings
from copy import copy
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.metrics.pairwise import cosine_distances

from skfort._utils import NonNegative, PositiveInt
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
    check_aligned,
    check_sentences,
    check_weights,
)
from skfort.datasets import language_distances
from skfort.features import EncoderFeatures
from skfort.multilingual._decoding import tag_probabilities
from skfort.multilingual._zero_shot._base import USUAL_EPOCHS, GridTagger, PairTokens
from skfort.multilingual._zero_shot._baselines import SharedHeadClassifier
from skfort.multilingual._zero_shot._grid import (
    SCORE_SCALE,
    TaskLanguageGrid,
    tag_columns,
)
from skfort.multilingual._zero_shot._guesses import with_guesses
from skfort.multilingual._zero_shot._offsets import (
    most_probable_offset,
    prior_variance,
    tagging_loss,
)
from skfort.multilingual._zero_shot._translations import (
    Bridge,
    find_bridges,
    head_share,
    opinion,
    span_bonus,
)
from skfort.neural import inherit_parameter_docs

_CORRECTION_EPOCHS = 3
# The factor on the correction of a pair that had no tags at fit.
_UNSEEN_PAIR_FACTOR = 0.5
# A task without spans gets its whole correction from guessed tags. That is
# overconfident, so its scores are divided by this.
_GUESSED_TEMPERATURE = 1.3


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class FactorizedZeroShotClassifier(GridTagger):
    """Tag a language for a task that it has no labels for, and say how sure that is.

    Given parts of speech in Wolof and names in other languages, it tags Wolof names.
    Each task and each language has a latent vector with a Gaussian posterior, and a
    hypernetwork turns a pair of them into a linear head. Training maximises the ELBO.

    By default the hypernetwork only corrects a head that all languages share. It also
    learns each missing pair from guessed tags, on the language's text from other
    tasks: a word that is tagged as a proper noun is probably part of a name.
    Translations given to `fit` teach a language that the encoder does not know.

    This needs the ``[neural]`` extra.

    Parameters
    ----------
    features : transformer, default=None
        Makes token features, as for `CRFTagger`. Those of `EncoderFeatures` carry over
        between languages, and `skfort.neural.FineTunedFeatures` trains the encoder
        first. The weights of sparse features are shared, not generated.
    form : {"correction", "published"}, default="correction"
        Whether the hypernetwork corrects a shared head, or generates the whole head as
        in the paper. There, six wide layers give each weight a mean and a variance.
        "published" guesses no tags, and takes dense features only.
    guess_missing : bool, default=True
        Whether the correction learns the missing pairs from guessed tags.
    covariance : {"diagonal", "low-rank"}, default="diagonal"
        The form of the latent vectors' posterior covariance.
    rank : int, default=10
        The number of factors in a low-rank covariance.
    latent_size : int, default=32
        The length of the latent vector of each task and language.
    hidden_size : int, default=32
        The width of the hypernetwork, which is how many corrections a task can mix.
    n_draws : int, default=10
        The number of posterior draws that `predict_proba` averages. `predict` uses
        the posterior means.
    typology : DataFrame, default=None
        Features of languages, as `skfort.datasets.fetch_uriel` returns them. A language
        that `fit` did not see is then placed among its neighbours. Without it, such a
        language is an average of all until `adapt` is given its text.
    encoder_learning_rate : float, default=0.0
        The learning rate of the model in ``features=EncoderFeatures(...)``. With 0,
        that model stays frozen.
    max_epochs : int, default=None
        The number of passes for the shared head, and again for the hypernetwork. None
        means 5 and 3, or more on a small corpus.

    Attributes
    ----------
    tasks_, languages_ : list
        The known tasks and languages. Languages go by their ISO 639-3 codes, so "wo"
        and "wol" are the same.
    classes_ : ndarray
        The tags of all tasks.
    task_classes_ : dict
        The tags of each task.
    pair_sizes_ : DataFrame
        The number of tagged tokens in each pair, including those given to `adapt`.

    See Also
    --------
    SharedHeadClassifier : The baseline with one head for all languages.
    NearestSourceClassifier : The baseline that uses the most similar language.
    LargestSourceClassifier : The baseline that uses the language with most tags.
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

    form: Literal["correction", "published"] = "correction"
    guess_missing: bool = True
    covariance: Literal["diagonal", "low-rank"] = "diagonal"
    rank: PositiveInt = 10
    latent_size: PositiveInt = 32
    hidden_size: PositiveInt = 32
    n_draws: PositiveInt = 10
    typology: pd.DataFrame | None = None
    encoder_learning_rate: NonNegative = 0.0

    __metadata_request__fit = {"parallel": True}  # noqa: RUF012
    # It stays empty in a model saved in format 1.
    _projected = cast("dict[str, tuple[Any, float, np.ndarray]]", {})

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.encoder_learning_rate and not isinstance(
            self.features, EncoderFeatures
        ):
            raise ValueError(
                "To train the encoder, the tagger must own it: pass "
                "features=EncoderFeatures(...), not a step of a pipeline."
            )

    def fit(
        self,
        X: Sentences,
        y: TagLists | ArrayLike,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
        parallel: SideData | None = None,
    ) -> Self:
        """Learn from every task and language in X, and from any translations.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            Each sentence has a ``task`` and a ``language``. Plain rows are a DataFrame
            with those two columns, and numbers in all the others.
        y : list of lists of tags, or array-like of labels
            One tag for each token, or one label for each plain row. A tag may be None
            (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios of the weights matter.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.
        parallel : SideData, default=None
            Pairs of a sentence and its translation, each with a ``language``. Where X
            has a task's tags in the first language and none in the second, a
            `ParallelTextTagger` learns that task and shares in its predictions.

        Returns
        -------
        self
            The fitted estimator.
        """
        random = self._begin_fit()
        grid = self._read_grid(X, y, sample_weight, target)
        bridges = [] if parallel is None else list(find_bridges(grid, parallel))
        self._projected = {}
        self._fit_checked(grid, random)
        for bridge in bridges:
            self._learn_from_translation(grid, bridge)
        return self

    def _learn_from_translation(self, grid: TaskLanguageGrid, bridge: Bridge) -> None:
        """Give the head more say in a pair the better it agrees with projection."""
        task, language = bridge.task, bridge.language
        tagger, tags = bridge.fit(grid, self._seed), self._tag_sets[task]
        column, text = self.languages_.index(language), grid.sentences_in(language)
        rows = np.flatnonzero(grid.token_languages == column)
        matrix = self._features(grid.matrix.sentences) if self._tuned else grid.matrix
        scores = self._scores(matrix, PairTokens(task, language, text, rows), False)
        head = tag_probabilities(tags, scores[0], text)
        projected = opinion(tagger, tags, text)
        share = head_share(tags, head, projected)
        pooled = share * scores[0] + (1 - share) * np.log(projected)
        bonus = span_bonus(tags, head, pooled)
        self._temperatures[task, column] /= share
        self._projected[self._offset_key(task, language)] = tagger, 1 - share, bonus

    def _scores(self, matrix: TokenMatrix, cell: PairTokens, draw: bool) -> np.ndarray:
        scores = super()._scores(matrix, cell, draw)
        if found := self._projected.get(self._offset_key(cell.task, cell.language)):
            tagger, share, bonus = found
            tags = self._tag_sets[cell.task]
            scores += share * np.log(opinion(tagger, tags, cell.sentences)) + bonus
        return scores

    def _build_module(self) -> Any:
        from skfort.multilingual._zero_shot._modules import GeneratedHeads
        from skfort.multilingual._zero_shot._tuning import TunedEncoder

        n_languages = len(self.languages_)
        module = GeneratedHeads(
            *self._head_arguments([0] * n_languages),
            n_languages=n_languages,
            **self._shape,
        )
        module.encoder = TunedEncoder(self.features_) if self._tuned else None
        return module

    def _fit_grid(self, grid: TaskLanguageGrid, random: np.random.Generator) -> None:
        from skfort.multilingual._zero_shot._batches import ChunkBatches

        self._tuned = self.encoder_learning_rate > 0
        self._shape: dict[str, Any] = {
            "latent_size": self.latent_size,
            "rank": self.rank if self.covariance == "low-rank" else 0,
            "hidden_size": self.hidden_size,
            "published": self.form == "published",
        }
        if self.typology is not None:
            language_distances(
                self.typology, self.languages_
            )  # Checks the table early.
        self._centroids = self._centroids_of(grid)
        self._offsets: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._set_shrinkage(grid)
        shared: dict[str, np.ndarray] = {}
        if self.form == "correction":
            shared, grid = self._fit_shared_head(grid, random)
        elif self._n_columns[0]:
            raise ValueError(
                "form='published' generates every weight, so it takes dense features "
                "only. Use EncoderFeatures, or form='correction'."
            )
        self._seed = int(random.integers(2**31))
        batches = ChunkBatches(grid, random, in_order=self._tuned)
        epochs = batches.epochs(_CORRECTION_EPOCHS if shared else USUAL_EPOCHS)
        rates = {"encoder.*": self.encoder_learning_rate} if self._tuned else None
        self._train(
            batches, random, usual_epochs=epochs, rates=rates, initial_weights=shared
        )
        self._mean_heads = np.vstack(self._generate_means(self.languages_))

    def _set_shrinkage(self, grid: TaskLanguageGrid) -> None:
        """Store the factor on each pair's correction, and the pair's temperature."""
        missing = (grid.sizes == 0) & (self.form == "correction")
        no_spans = np.array([[tags.scheme is None] for tags in self._tag_sets])
        whole = missing & no_spans & self.guess_missing
        self._trusts = np.where(missing & ~whole, _UNSEEN_PAIR_FACTOR, 1.0)
        self._temperatures = np.where(whole, _GUESSED_TEMPERATURE, 1.0)

    def _generate_means(self, languages: list[Any]) -> list[np.ndarray]:
        """Return the head of each language, for all tasks, at the posterior means."""
        tasks = range(len(self.tasks_))
        return [
            np.dstack([self._network.heads_for(task, shares, 0, 0) for task in tasks])
            for shares in map(self._language_shares, languages)
        ]

    def _fit_shared_head(
        self, grid: TaskLanguageGrid, random: np.random.Generator
    ) -> tuple[Any, TaskLanguageGrid]:
        """Return the weights of a shared head, and the grid with its guesses."""
        settings = {f.name: getattr(self, f.name) for f in fields(SharedHeadClassifier)}
        shared = SharedHeadClassifier(**settings).set_params(callbacks=None)
        shared._fit_checked(grid, random)

        def scores_of(task: int) -> np.ndarray:
            whole = PairTokens(task, None, [], slice(0, grid.matrix.n_tokens))
            return shared._scores(grid.matrix, whole, draw=False)[0]

        if self.guess_missing:
            grid = with_guesses(grid, self._tag_sets, scores_of)
        return shared.weights_, grid

    def _features(self, X: Any) -> TokenMatrix:
        if self._tuned:
            return self._network.encoder.transform(check_sentences(X))
        return super()._features(X)

    def _centroids_of(self, grid: TaskLanguageGrid) -> np.ndarray:
        """Return the mean standardised dense features of each language."""
        mean, scale = self._moments
        samples = (rows[:: 1 + len(rows) // 2048] for rows in grid.by_language())
        parts = ((grid.matrix.dense[rows] - mean) / scale for rows in samples)
        return np.array([part.sum(axis=0) / max(1, len(part)) for part in parts])

    def _language_shares(
        self, language: Any, centroid: np.ndarray | None = None
    ) -> list[float]:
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

    def _shrinkage(self, task: int, language: Any) -> tuple[float, float]:
        """Return the factor on a pair's correction, and the pair's temperature."""
        if language not in self.languages_[: len(self._centroids)]:
            return 1.0 if self._shape["published"] else _UNSEEN_PAIR_FACTOR, 1.0
        pair = task, self.languages_.index(language)
        return float(self._trusts[pair]), float(self._temperatures[pair])

    def _offset_key(self, task: int, language: Any) -> str:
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
            n_draws, shares = (
                self.n_draws if draw else 0,
                self._language_shares(language),
            )
            heads = self._network.heads_for(task, shares, n_draws, self._seed)
        factor, temperature = self._shrinkage(task, language)
        heads = factor * heads + (1 - factor) * self.weights_["dense"][..., columns]
        heads /= temperature
        if offset := self._offsets.get(self._offset_key(task, language)):
            return heads + offset[0], offset[1]
        return heads, self.weights_["sparse"][:, columns] / temperature

    def adapt(
        self,
        X: Sentences,
        y: TagLists | ArrayLike | None = None,
        sample_weight: Weights | None = None,
    ) -> Self:
        """Return a copy that is adapted to the languages of X.

        A new language starts as a blend of similar ones. Similarity is measured by
        `typology` if it is set, and otherwise by the features of the text. Any tags
        then update an offset to the language's head, under a Gaussian prior. In a span
        task the prior widens with the spans in X, so give all sentences in one call.
        Every other language is tagged exactly as before.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            The new samples. Without y, they need a language but no task.
        y : list of lists of tags, or array-like of labels, default=None
            One tag for each token, or one label for each plain row. A tag may be None
            (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios matter. In a span task, a sentence's weights are averaged.

        Returns
        -------
        FactorizedZeroShotClassifier
            The adapted tagger.
        """
        matrix = self._matrix(X)
        if not matrix.n_tokens:
            raise ValueError("X has no tokens, so there is nothing to adapt to.")
        weights = check_weights(sample_weight, matrix.offsets)
        if y is None:
            grid = TaskLanguageGrid.untagged(matrix, self)
        else:
            tags = check_aligned(self._tag_lists(y), matrix.offsets)
            grid = TaskLanguageGrid.from_tags(matrix, tags, weights, self)
        adapted = self._with_languages(grid)
        if y is not None:
            for cell in adapted._cells(matrix):
                adapted._learn_offset(grid, cell)
        return adapted

    def _with_languages(self, grid: TaskLanguageGrid) -> Self:
        """Return a copy that has a latent vector for every language of the grid."""
        pairs = zip(grid.languages, self._centroids_of(grid), strict=True)
        new = {
            language: self._language_shares(language, centroid)
            for language, centroid in pairs
            if language not in self.languages_
        }
        adapted = copy(self)  # The copy has no cached module.
        adapted.languages_ = [*self.languages_, *new]
        adapted._sizes = np.pad(self._sizes, [(0, 0), (0, len(new))])
        adapted._offsets, adapted.weights_ = dict(self._offsets), dict(self.weights_)
        if new:
            posterior = self._network.languages.blend(list(new.values()))
            for name, values in posterior.state_dict(prefix="languages.").items():
                parts = self.weights_[name], values.cpu().numpy()
                adapted.weights_[name] = np.concatenate(parts)
            means = adapted._generate_means(list(new))
            adapted._mean_heads = np.vstack([self._mean_heads, *means])
        return adapted

    def _learn_offset(self, grid: TaskLanguageGrid, cell: PairTokens) -> None:
        matrix, (mean, scale) = grid.matrix, self._moments
        tags, weights = self._tag_sets[cell.task], grid.weights[cell.rows, cell.task]
        if not weights.any():
            return
        scores = self._scores(matrix, cell, draw=False)[0]
        allowed = grid.targets[cell.rows, tag_columns(self._tag_sets)[cell.task]]
        dense, sparse = most_probable_offset(
            (matrix.dense[cell.rows] - mean) / scale,
            matrix.rows.take(np.r_[cell.rows]).to_scipy(),
            len(tags.classes),
            tagging_loss(tags, cell.sentences, scores, allowed, weights),
            prior_variance(tags, scores[weights > 0], allowed[weights > 0]),
        )
        key = self._offset_key(cell.task, cell.language)
        earlier, _ = self._offsets.get(key, (0, 0))
        _, shared = self._heads(cell.task, cell.language, draw=False)
        # The sparse weights are kept whole, so that predicting need not add them up.
        self._offsets[key] = (
            earlier + dense / SCORE_SCALE,
            shared + sparse / SCORE_SCALE,
        )
        pair = cell.task, self.languages_.index(cell.language)
        self._sizes[pair] += np.count_nonzero(weights)

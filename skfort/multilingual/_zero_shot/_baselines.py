"""The simple ways to tag a language for a task that it has no labels for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skfort.corpus import TokenMatrix, language_name
from skfort.datasets import language_distances
from skfort.multilingual._zero_shot._base import USUAL_EPOCHS, GridTagger
from skfort.multilingual._zero_shot._grid import (
    SCORE_SCALE,
    TaskLanguageGrid,
    tag_columns,
)
from skfort.neural import inherit_parameter_docs


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class SharedHeadClassifier(GridTagger):
    """Tag every language with one linear head a task, trained on all that have tags.

    This is the baseline that a zero-shot method has to beat. It takes the same input
    as `FactorizedZeroShotClassifier`, and needs the ``[neural]`` extra.

    Parameters
    ----------
    features : transformer, default=None
        Makes token features, as for `CRFTagger`. Those of `EncoderFeatures` carry
        over between languages.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [Sentence(["Ama", "sings"], task="ner", language="eng")]
    >>> tagger = SharedHeadClassifier(max_epochs=30).fit(X, [["B-PER", "O"]])
    >>> tagger.predict([Sentence(["Ama", "synger"], task="ner", language="dan")])[0]
    ['B-PER', 'O']
    """

    def _sources(self) -> list[int]:
        """Return the index of the head that each language trains."""
        return [0] * len(self.languages_)

    def _source(self, task: int, language: Any) -> int:
        """Return the index of the head that tags a language."""
        return 0

    def _build_module(self) -> Any:
        from skfort.multilingual._zero_shot._modules import Heads

        return Heads(*self._head_arguments(self._sources()))

    def _fit_grid(self, grid: TaskLanguageGrid, random: np.random.Generator) -> None:
        from skfort.multilingual._zero_shot._batches import ChunkBatches

        batches = ChunkBatches(grid, random)
        dense = np.zeros(
            (max(self._sources()) + 1, len(self._moments[0]) + 1, grid.targets.shape[1])
        )
        dense[:, -1] = _span_priors(grid) / SCORE_SCALE
        epochs = batches.epochs(USUAL_EPOCHS)
        self._train(
            batches, random, usual_epochs=epochs, initial_weights={"dense": dense}
        )

    def _heads(self, task: int, language: Any, draw: bool) -> tuple[Any, Any]:
        source, columns = (
            self._source(task, language),
            tag_columns(self._tag_sets)[task],
        )
        dense, sparse = self.weights_["dense"], self.weights_["sparse"]
        own = np.split(sparse, len(dense))[source]
        return dense[None, source, :, columns], own[:, columns]


def _span_priors(grid: TaskLanguageGrid) -> np.ndarray:
    """Return the log frequency of each span tag, and 0 for other tags.

    A head that starts without them learns "outside" from what its languages' vectors
    share, and so takes most words of an unlike language for names.
    """
    priors = np.zeros(grid.targets.shape[1])
    for task, columns in enumerate(tag_columns(grid.tag_sets)):
        if grid.tag_sets[task].scheme:
            logs = np.log(grid.targets[grid.weights[:, task] > 0, columns].sum(0) + 1)
            priors[columns] = logs - logs.mean()
    return priors


@dataclass(kw_only=True, repr=False, eq=False)
class _OwnHeads(SharedHeadClassifier):
    """The base of baselines whose heads each learn from a single language."""

    def _sources(self) -> list[int]:
        return list(range(len(self.languages_)))

    def _fit_grid(self, grid: TaskLanguageGrid, random: np.random.Generator) -> None:
        # Centre each language. Otherwise a head would use its language's mean features
        # as a bias, and other languages have other means.
        matrix, (mean, scale) = grid.matrix, self._moments
        dense = matrix.dense.copy()
        shifts = np.zeros((len(grid.languages), len(mean)), np.float32)
        for shift, rows in zip(shifts, grid.by_language(), strict=True):
            shift += (dense[rows] - mean).sum(axis=0) / max(1, len(rows))
            dense[rows] -= shift
        centred = TokenMatrix(matrix.sentences, sparse=matrix.rows, dense=dense)
        super()._fit_grid(replace(grid, matrix=centred), random)
        heads = self.weights_["dense"]
        heads[:, -1] -= np.einsum("ld,ldt->lt", shifts / scale, heads[:, :-1])


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class LargestSourceClassifier(_OwnHeads):
    """Tag every language with the head of the one that has the most tags for the task.

    This baseline transfers from a single source language, as is often done with
    English. It takes the same input as `FactorizedZeroShotClassifier`.

    Parameters
    ----------
    source : str, default=None
        Use this language for every task. Set it if all languages have the same size.

    Attributes
    ----------
    sources_ : dict
        The language that each task was learnt from.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [
    ...     Sentence(["Ama", "sings"], task="ner", language="eng"),
    ...     Sentence(["Kofi"], task="ner", language="dan"),
    ... ]
    >>> LargestSourceClassifier().fit(X, [["B-PER", "O"], ["B-PER"]]).sources_
    {'ner': 'eng'}
    """

    source: str | None = None

    def _source(self, task: int, language: Any) -> int:
        return self.languages_.index(self.sources_[self.tasks_[task]])

    def _fit_grid(self, grid: TaskLanguageGrid, random: np.random.Generator) -> None:
        self.sources_ = {}
        for index, (task, sizes) in enumerate(self.pair_sizes_.iterrows()):
            source = language_name(self.source) if self.source else sizes.idxmax()
            if not sizes.get(source):
                raise ValueError(
                    f"source={self.source!r} has no tags for the task {task!r}. "
                    f"Those that do are {list(sizes.index[sizes > 0])}."
                )
            self.sources_[task] = source
            others = grid.token_languages != self.languages_.index(source)
            grid.weights[others, index] = 0
        super()._fit_grid(grid, random)


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class NearestSourceClassifier(_OwnHeads):
    """Tag a language with the head of the most similar one that has tags for the task.

    This baseline trains a head for each language, and measures similarity by typology.
    It takes the same input as `FactorizedZeroShotClassifier`.

    Parameters
    ----------
    typology : DataFrame, default=None
        Features of languages, as `skfort.datasets.fetch_uriel` returns them. It must
        be given, with a row for every language of `fit` and of `predict`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skfort import Sentence
    >>> typology = pd.DataFrame([[1, 0], [1, 0.2], [0, 1]], ["eng", "dan", "tur"])
    >>> X = [Sentence(["Ama"], task="pos", language=code) for code in ("eng", "tur")]
    >>> tagger = NearestSourceClassifier(typology=typology).fit(X, [["NOUN"], ["CONJ"]])
    >>> tagger.nearest_source("pos", "dan")
    'eng'
    """

    typology: pd.DataFrame | None = None

    def nearest_source(self, task: str | int, language: str) -> str:
        """Return the language whose head tags `language` for `task`.

        Parameters
        ----------
        task : str
            One of `tasks_`.
        language : str
            The code of the language to tag.

        Returns
        -------
        str
            The language itself if it has tags for the task, or else the nearest that
            does.
        """
        if task not in self.tasks_:
            raise ValueError(f"task must be one of {self.tasks_}, but is {task!r}.")
        sizes = self.pair_sizes_.iloc[self.tasks_.index(task)]
        language = language_name(language)
        sources = list(sizes.index[sizes > 0])
        if language in sources:
            return language
        distances = self._distances([language, *sources])
        return distances.iloc[0, 1:].idxmin()

    def _distances(self, languages: list[str]) -> Any:
        typology: Any = self.typology  # language_distances explains a missing table.
        return language_distances(typology, languages)

    def _source(self, task: int, language: Any) -> int:
        return self.languages_.index(self.nearest_source(self.tasks_[task], language))

    def _fit_grid(self, grid: TaskLanguageGrid, random: np.random.Generator) -> None:
        self._distances(self.languages_)  # Checks the table early.
        super()._fit_grid(grid, random)

"""The recurrent tagger."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, NonNegative, NonNegativeInt, PositiveInt
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
    check_sentences,
    decode_tags,
    flatten,
    unflatten,
)
from skfort.features import TargetRelayMixin, check_widths, fit_features, ready_features
from skfort.neural._architecture import Architecture, Head
from skfort.neural._base import NeuralEstimator
from skfort.neural._docstrings import inherit_parameter_docs
from skfort.neural._task import Task
from skfort.neural._vocabulary import EmbeddingVocabulary
from skfort.taggers import ScoredChains, TaggerMixin


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class BiLSTMTagger(TaggerMixin, TargetRelayMixin, NeuralEstimator):
    """A recurrent network that tags sentences, from their words and spelling.

    Each token becomes a vector: an embedding of the word, the last states of a small
    recurrent layer that reads its characters, and any features from upstream. Stacked
    recurrent layers read those vectors in both directions, and an output layer scores
    the tags. Sentences are batched by length, and padding never changes a result.

    Tags may be partial. Span tags are repaired at fit, and are always valid in their
    own scheme at predict. This needs the ``[neural]`` extra.

    Parameters
    ----------
    features : transformer, default=None
        Applied to X first. If it returns sentences, as `SpellingNormalizer` does, the
        network reads those. If it returns a `TokenMatrix`, such as pretrained word
        vectors, its columns join the input: dense ones standardised, and sparse ones
        through an embedding. X may also be a `TokenMatrix` already.
    word_size : int, default=64
        The size of a word's embedding, or 0 for none. The 30,000 commonest words get
        one. Words that differ only in case or in their digits share it.
    char_size : int, default=32
        The size of a character's embedding, and the number of units in each direction
        of the layer that reads characters. With 0, spelling is not read.
    max_chars : int, default=8
        The number of characters that are read at each end of a word.
    hidden_size : int, default=96
        The number of units in each direction of each layer.
    n_layers : int, default=2
        The number of stacked recurrent layers.
    cell : {"lstm", "gru", "rnn"}, default="lstm"
        The kind of recurrent unit.
    bidirectional : bool, default=True
        If False, the layers read from left to right only.
    output : {"auto", "crf", "softmax"}, default="auto"
        The output layer. A CRF also learns which tag follows which. "auto" means a CRF
        for span tags, and a softmax for others.
    scheme : str or None, default="auto"
        The span scheme, as for `CRFTagger`.
    dropout : float, default=0.2
        The dropout rate on the inputs of each layer, including the output layer.
    word_dropout : float, default=2.0
        A word that occurs n times loses its embedding with the probability
        ``word_dropout / (word_dropout + n)``, which prepares for unknown words.
    case_dropout : float, default=0.1
        The share of sentences that are read in lower case in each epoch.
    noise : float, default=0.0
        The standard deviation of Gaussian noise on the token vectors.
    max_epochs : int, default=None
        The number of passes over the data. None means 12 for 200,000 tokens or more,
        and up to 30 for fewer.
    batch_tokens : int, default=None
        The number of tokens in a batch. None means a 64th of the corpus, but at least
        32 and at most 512.
    early_stopping : bool, default=False
        Hold sentences out, stop when their score no longer rises, and keep the
        weights that scored best.
    validation_fraction : float, default=0.1
        The share of sentences that early stopping holds out.
    n_iter_no_change : int, default=5
        The number of epochs without improvement after which early stopping stops.

    Attributes
    ----------
    features_ : transformer or None
        The fitted copy of `features`.
    weights_ : dict of str to ndarray
        The network's fitted parameters, by name.
    module_ : torch.nn.Module
        The network, rebuilt from `weights_`.
    history_ : skorch.history.History
        Each epoch's ``train_loss`` and, with early stopping, its ``valid_loss`` and
        ``valid_score``.

    See Also
    --------
    skfort.taggers.CRFTagger : Trains a hundred times faster, and needs no PyTorch.
    skfort.multitask.MultiTaskTagger : The same network, with auxiliary tasks.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample("chunk")
    >>> tagger = BiLSTMTagger(n_layers=1, max_epochs=4, batch_tokens=128).fit(X, y)
    >>> tagger.predict([["in", "the", "morning"]])[0]
    ['B-PP', 'B-NP', 'I-NP']
    >>> tagger.history_[:, "epoch"]
    [1, 2, 3, 4]
    """

    features: BaseEstimator | None = None
    word_size: NonNegativeInt = 64
    char_size: NonNegativeInt = 32
    max_chars: PositiveInt = 8
    hidden_size: PositiveInt = 96
    n_layers: PositiveInt = 2
    cell: Literal["lstm", "gru", "rnn"] = "lstm"
    bidirectional: bool = True
    output: Literal["auto", "crf", "softmax"] = "auto"
    scheme: str | None = "auto"
    dropout: BelowOne = 0.2
    word_dropout: NonNegative = 2.0
    case_dropout: BelowOne = 0.1
    noise: NonNegative = 0.0
    batch_tokens: PositiveInt | None = None
    early_stopping: bool = False
    validation_fraction: BelowOne = 0.1
    n_iter_no_change: PositiveInt = 5

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        *,
        target: SideData | None = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The training sentences.
        y : list of lists of tags
            One tag for each token. A tag may be None (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios of the weights matter.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.

        Returns
        -------
        self
            The fitted estimator.
        """
        random = self._begin_fit()
        return self._fit_tasks([self._main_task(X, y, sample_weight, target)], random)

    def _main_task(self, X: Any, y: Any, sample_weight: Any, target: Any) -> Task:
        """Fit the features, and return the task of predicting y."""
        self._check_target(target)
        self.features_ = None
        if self.features is not None:
            self.features_ = clone(self.features)
            X = fit_features(self.features_, X, y, target)
        matrix = _as_matrix(X)
        self._n_columns = matrix.widths
        if not (self.word_size or self.char_size or matrix.n_features):
            raise ValueError(
                "With word_size=0, char_size=0 and no features, the network has no "
                "input. Give it at least one of the three."
            )
        return Task.from_tags("main", matrix, y, sample_weight, self.scheme)

    def _matrix(self, X: Any) -> TokenMatrix:
        """Return the sentences of X with the features that the network reads."""
        matrix = _as_matrix(
            X if self.features_ is None else self.features_.transform(X)
        )
        check_widths(matrix, self._n_columns, self)
        return matrix

    def _fit_tasks(self, tasks: list[Task], random: np.random.Generator) -> Self:
        """Train on the main task, which is the first, and on any others."""
        from skfort.neural._tagger_batches import MixedBatches, TaskBatches, TaskLosses
        from skfort.neural.net import KeepBest

        splitting, mixing, *task_generators = random.spawn(2 + len(tasks))
        main, held_out = tasks[0], None
        if self.early_stopping:
            main, held_out = main.split(self.validation_fraction, splitting)
            tasks = [main, *tasks[1:]]
        self._architecture = self._plan(tasks)
        vocabulary = self._architecture.lexicon
        usual_size, usual_epochs = _schedule(int(main.labelled_lengths().sum()))
        size = self.batch_tokens or usual_size
        dropouts = self.word_dropout, self.case_dropout
        by_task = [
            TaskBatches(
                task, index, vocabulary, size, task_generators[index], *dropouts
            )
            for index, task in enumerate(tasks)
        ]
        callbacks: list[Any] = [TaskLosses(tasks)] if len(tasks) > 1 else []
        validation = None
        if held_out is not None:
            validation = TaskBatches(held_out, 0, vocabulary, size, splitting)
            score = partial(_held_out_score, held_out)
            callbacks.append(KeepBest(score, self.n_iter_no_change))
        batches = MixedBatches(by_task, mixing)
        self._train(
            batches,
            random,
            usual_epochs=usual_epochs,
            held_out=validation,
            callbacks=callbacks,
        )
        return self

    def _plan(self, tasks: Sequence[Task]) -> Architecture:
        main = tasks[0]
        matrix = main.corpus.matrix
        crf = self.output == "crf" or (self.output == "auto" and bool(main.tags.scheme))
        deviations = matrix.dense.std(axis=0, dtype=np.float64)
        corpora = (
            compress(task.corpus.matrix.sentences, task.labelled_lengths())
            for task in tasks
            if task.adds_words
        )
        return Architecture(
            EmbeddingVocabulary.of(flatten(corpora), self.max_chars),
            [
                Head(task.name, task.tags, task.layer, crf and task is main)
                for task in tasks
            ],
            matrix.dense.mean(axis=0, dtype=np.float64).astype(np.float32),
            (1 / np.where(deviations > 1e-12, deviations, 1)).astype(np.float32),
            matrix.rows.n_columns,
            self.word_size,
            self.char_size,
            self.hidden_size,
            self.n_layers,
            self.cell,
            self.bidirectional,
            self.dropout,
            self.noise,
        )

    def _build_module(self) -> Any:
        from skfort.neural._module import TaggerModule

        return TaggerModule(self._architecture)

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the best tagging of each sentence. Span tags are always valid.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        return self._predict(X, 0)

    def _predict(self, X: Any, task: int) -> np.ndarray:
        module, matrix = self._network, self._matrix(X)
        classes = self._architecture.heads[task].tags.classes
        return decode_tags(classes, module.tag(matrix, task), matrix.offsets)

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities, summed over the valid taggings.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix of shape (n_tokens, n_classes). Its columns are
            in the order of `classes_`.
        """
        module, matrix = self._network, self._matrix(X)
        return unflatten(module.tag(matrix, marginals=True), matrix.offsets)

    def _scored_chains(self, X: Sentences) -> Iterator[ScoredChains]:
        module, matrix = self._network, self._matrix(X)
        scores = np.empty((matrix.n_tokens, len(self.classes_)), np.float32)
        for _, tokens, part in module.scored_batches(matrix):
            scores[tokens] = part
        table = module.outputs[0].transition_table()
        yield ScoredChains(scores, matrix.offsets, table, self.classes_, self.scheme_)

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        check_is_fitted(self)
        return self._architecture.heads[0].tags.classes

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        check_is_fitted(self)
        return self._architecture.heads[0].tags.scheme


def _schedule(n_tokens: int) -> tuple[int, int]:
    """Return the default batch size and number of epochs for a corpus of this size."""
    size = np.clip(n_tokens // 64, 32, 512)
    return int(size), round(np.clip(12 * (200_000 / n_tokens) ** 0.25, 12, 30))


def _as_matrix(X: Any) -> TokenMatrix:
    """Return X as a matrix, with any features that it has. Tokens must be strings."""
    if (matrix := ready_features(X)) is None:
        return TokenMatrix(check_sentences(X))
    check_sentences(matrix)
    return matrix


def _held_out_score(task: Task, module: Any) -> float:
    matrix = task.corpus.matrix
    return task.corpus.score(
        decode_tags(task.tags.classes, module.tag(matrix), matrix.offsets)
    )

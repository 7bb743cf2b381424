"""The recurrent tagger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_number, check_option
from skfort.corpus import TokenMatrix, check_sentences, decode_tags, flatten, unflatten
from skfort.features import TargetRelayMixin, check_widths, fit_features, ready_features
from skfort.neural._architecture import Architecture, Head
from skfort.neural._base import NeuralEstimator
from skfort.neural._lexicon import Lexicon
from skfort.neural._task import Task
from skfort.taggers import Problem, TaggerMixin


@dataclass(kw_only=True, repr=False, eq=False)
class BiLSTMTagger(TaggerMixin, TargetRelayMixin, NeuralEstimator):
    """A recurrent network that tags sentences, from their words and spelling.

    Each token becomes a vector: an embedding of the word, the last states of a small
    recurrent layer that reads its characters, and any features from upstream. Stacked
    recurrent layers read those vectors in both directions, and an output layer scores
    the tags. Sentences are batched by length, and padding never changes a result.

    Tags may be partial. Span tags are repaired at fit, and are always valid in their
    own scheme at predict.

    Parameters
    ----------
    features : transformer, default=None
        Applied to X first. If it returns sentences, as `SpellingNormalizer` does, the
        network reads those. If it returns a `TokenMatrix`, such as pretrained word
        vectors, its columns join the input: dense ones standardised, and sparse ones
        through an embedding. X may also be a `TokenMatrix` already.
    word_size : int, default=64
        The size of a word's embedding, or 0 for none. The 30,000 commonest words get
        one, whatever their case and digits.
    char_size : int, default=32
        The size of a character's embedding and of each direction that reads them, or
        0 for none.
    max_chars : int, default=8
        One direction reads this many of a word's last characters, and the other its
        first.
    hidden_size : int, default=96
        The units in each direction of each layer.
    n_layers : int, default=2
    cell : {"lstm", "gru", "rnn"}, default="lstm"
    bidirectional : bool, default=True
        If False, the layers read from left to right only.
    output : {"auto", "crf", "softmax"}, default="auto"
        A CRF also learns which tag follows which. "auto" means a CRF for span tags.
    scheme : str or None, default="auto"
        The span scheme, as for `CRFTagger`.
    dropout : float, default=0.2
        The share of inputs hidden from each layer, the output included.
    word_dropout : float, default=2.0
        A word that occurs n times loses its embedding with the probability
        ``word_dropout / (word_dropout + n)``, which prepares for unknown words.
    case_dropout : float, default=0.1
        The share of sentences that are read in lower case in each epoch.
    noise : float, default=0.0
        The standard deviation of Gaussian noise on the token vectors.
    l1, l2 : float, default=0.0
        Add ``l1 * sum(|w|) + l2 * sum(w ** 2)`` to the mean loss of a token. Biases
        are not penalised.
    learning_rate : float, default=0.007
        Adam's rate, which after a short warm-up falls to 0 over the epochs.
    max_epochs : int, default=None
        None means 12 for 200,000 tokens or more, and up to 30 for fewer.
    batch_tokens : int, default=None
        The tokens in a batch. None means a 64th of the corpus, from 32 to 512.
    early_stopping : bool, default=False
        Hold sentences out, stop when their score no longer rises, and keep the
        weights that scored best.
    validation_fraction : float, default=0.1
    n_iter_no_change : int, default=5
        The epochs that early stopping waits.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of the matrix products in training. "auto" means bfloat16 on a CPU that
        has it natively. Weights and predictions are always in float32.
    device : str, default="cpu"
        A PyTorch device such as "cuda", or "auto" for a GPU if there is one.
    callbacks : list of skorch callbacks, default=None
        The fit runs copies of them.
    random_state : int, RandomState or None, default=0
    verbose : bool, default=None
        Show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    features_ : transformer or None
    weights_ : dict of str to ndarray
    module_ : torch.nn.Module
        The network, rebuilt from `weights_`.
    history_ : skorch.history.History
        Each epoch's ``train_loss`` and, with early stopping, its ``valid_loss`` and
        ``valid_score``.

    See Also
    --------
    skfort.taggers.CRFTagger : Trains a hundred times sooner, and needs no PyTorch.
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

    features: Any = None
    word_size: int = 64
    char_size: int = 32
    max_chars: int = 8
    hidden_size: int = 96
    n_layers: int = 2
    cell: str = "lstm"
    bidirectional: bool = True
    output: str = "auto"
    scheme: str | None = "auto"
    dropout: float = 0.2
    word_dropout: float = 2.0
    case_dropout: float = 0.1
    noise: float = 0.0
    batch_tokens: int | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("word_size", "char_size"):
            check_scalar(getattr(self, name), name, Integral, min_val=0)
        for name in ("max_chars", "hidden_size", "n_layers", "n_iter_no_change"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.batch_tokens is not None:
            check_scalar(self.batch_tokens, "batch_tokens", Integral, min_val=1)
        check_option(self.cell, "cell", ("lstm", "gru", "rnn"))
        for name in ("bidirectional", "early_stopping"):
            check_option(getattr(self, name), name, (True, False))
        check_option(self.output, "output", ("auto", "crf", "softmax"))
        for name in ("dropout", "case_dropout", "validation_fraction"):
            check_number(getattr(self, name), name, below=1)
        for name in ("word_dropout", "noise"):
            check_number(getattr(self, name), name)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, target: Any = None
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X : sentences or TokenMatrix
        y : one list of tags a sentence
            A tag may be None (unknown) or a set (any of these).
        sample_weight : one number, or one list of numbers, a sentence, default=None
            Only the ratios of the weights matter.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.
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
        return Task.pose("main", matrix, y, sample_weight, self.scheme)

    def _matrix(self, X: Any) -> TokenMatrix:
        """Return the sentences of X with the features that the network reads."""
        matrix = _as_matrix(
            X if self.features_ is None else self.features_.transform(X)
        )
        check_widths(matrix, self._n_columns, self)
        return matrix

    def _fit_tasks(self, tasks: list[Task], random: np.random.Generator) -> Self:
        """Train on the main task, which is the first, and on any others."""
        from skfort.neural._batches import Curriculum, Lessons, TaskLosses
        from skfort.neural.net import KeepBest

        splitting, mixing, *own = random.spawn(2 + len(tasks))
        main, held_out = tasks[0], None
        if self.early_stopping:
            legacy = np.random.RandomState(splitting.bit_generator)
            main.problem, held_out = main.problem.split(
                self.validation_fraction, legacy
            )
        self._architecture = self._plan(tasks)
        lexicon = self._architecture.lexicon
        usual_size, usual_epochs = _schedule(int(main.taught().sum()))
        size = self.batch_tokens or usual_size
        dropouts = self.word_dropout, self.case_dropout
        lessons = [
            Lessons(task, index, lexicon, size, own[index], *dropouts)
            for index, task in enumerate(tasks)
        ]
        callbacks: list[Any] = [TaskLosses(tasks)] if len(tasks) > 1 else []
        validation = None
        if held_out is not None:
            task = replace(main, problem=held_out)
            validation = Lessons(task, 0, lexicon, size, splitting)
            score = partial(_held_out_score, held_out, main.tags.classes)
            callbacks.append(KeepBest(score, self.n_iter_no_change))
        batches = Curriculum(lessons, mixing)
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
        matrix = main.problem.matrix
        crf = self.output == "crf" or (self.output == "auto" and bool(main.tags.scheme))
        deviations = matrix.dense.std(axis=0, dtype=np.float64)
        corpora = (
            compress(task.problem.matrix.sentences, task.taught())
            for task in tasks
            if task.adds_words
        )
        return Architecture(
            Lexicon.of(flatten(corpora), self.max_chars),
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

    def predict(self, X: Any) -> np.ndarray:
        """Return the best tagging of each sentence. Span tags are always valid.

        Returns
        -------
        object ndarray of shape (n_sentences,), of lists of tags
        """
        return self._predict(X, 0)

    def _predict(self, X: Any, task: int) -> np.ndarray:
        module, matrix = self.module_, self._matrix(X)
        classes = self._architecture.heads[task].tags.classes
        return decode_tags(classes, module.tag(matrix, task), matrix.offsets)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each token's tag probabilities, over the valid taggings.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            One matrix of shape (n_tokens, n_classes) a sentence, in `classes_` order.
        """
        module, matrix = self.module_, self._matrix(X)
        return unflatten(module.tag(matrix, marginals=True), matrix.offsets)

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
    """Return the tokens in a batch and the epochs that suit a corpus of this size."""
    size = np.clip(n_tokens // 64, 32, 512)
    return int(size), round(np.clip(12 * (200_000 / n_tokens) ** 0.25, 12, 30))


def _as_matrix(X: Any) -> TokenMatrix:
    """Return X with any features that it has, if its tokens are strings."""
    if (matrix := ready_features(X)) is None:
        return TokenMatrix(check_sentences(X))
    check_sentences(matrix)
    return matrix


def _held_out_score(problem: Problem, classes: np.ndarray, module: Any) -> float:
    indices = module.tag(problem.matrix)
    return problem.score(decode_tags(classes, indices, problem.matrix.offsets))

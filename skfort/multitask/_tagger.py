"""One network for a main task and any number of auxiliary ones."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import InputWarning, NonNegative, Option, Range, checked
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    TagLists,
    Weights,
    as_sentences,
    check_side_data,
    flatten,
    split_tag,
)
from skfort.features import featurized_like, respelt_like
from skfort.neural import BiLSTMTagger, Task, inherit_parameter_docs
from skfort.taggers import SideLabelsMixin, refusing_leaks, reusable

Corpora = dict[str, tuple[Any, Any]]

# skorch records losses under the last two names.
_TAKEN_NAMES = ("main", "train", "valid")


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class MultiTaskTagger(SideLabelsMixin, BiLSTMTagger):
    """A recurrent tagger whose layers also learn other tasks, from other corpora.

    Each task has its own output, and all share the encoders and recurrent layers.
    Every step trains on a batch of one task, so the corpora need have no sentence in
    common. What the auxiliary tasks teach the shared layers may help the main one.

    It also takes every parameter of `BiLSTMTagger`. `features`, or the earlier steps of
    a pipeline, are fitted on X and transform every corpus. An auxiliary output is
    always a softmax.

    Parameters
    ----------
    auxiliary_weight : float or dict, default=1.0
        Multiplies an auxiliary task's loss. A task of weight 0 is left out.
    auxiliary_share : float, None or dict, default=None
        An auxiliary task's number of batches, as a share of the main task's. None
        means one pass over its corpus in each epoch.
    auxiliary_layer : int or dict, default=-1
        The recurrent layer that an auxiliary output reads: 0 is the lowest, and -1
        the top one, which the main output reads.

    Attributes
    ----------
    tasks_ : dict of str to ndarray
        The tags of each task that was trained, starting with ``"main"``.
    history_ : skorch.history.History
        Each task's own loss is in the column ``"<name>_loss"``.

    See Also
    --------
    KeystrokeMTLChunker : Makes the auxiliary task from keystroke logs.

    Notes
    -----
    Each ``auxiliary_`` parameter is one value for all auxiliary tasks, or a dict by
    task name. A task that the dict omits gets the default.

    Examples
    --------
    >>> from skfort import SideData
    >>> from skfort.datasets import load_sample
    >>> (X, chunks), (_, pos) = load_sample("chunk"), load_sample("pos")
    >>> tagger = MultiTaskTagger(n_layers=1, max_epochs=8, batch_tokens=128)
    >>> side = SideData({"pos": (X[1::2], pos[1::2])})
    >>> tagger = tagger.fit(X[::2], chunks[::2], auxiliary=side)
    >>> tagger.predict([["in", "the", "morning"]])[0]
    ['B-PP', 'B-NP', 'I-NP']
    >>> tagger.predict([["in", "the", "morning"]], task="pos")[0]
    ['ADP', 'DET', 'NOUN']
    """

    __metadata_request__fit = {"auxiliary": True}  # noqa: RUF012
    __metadata_request__predict = {"task": True}  # noqa: RUF012

    auxiliary_weight: float | Mapping[str, float] = 1.0
    auxiliary_share: float | Mapping[str, float | None] | None = None
    auxiliary_layer: int | Mapping[str, int] = -1

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        *,
        auxiliary: SideData | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Train the network on all tasks.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The training sentences of the main task.
        y : list of lists of tags
            One tag for each token. A tag may be None (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios of the weights matter.
        auxiliary : SideData, default=None
            ``SideData(X, y)`` for one task, which is named ``"auxiliary"``, or
            ``SideData({name: (X, y), ...})`` for any number. Tags may be partial.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.

        Returns
        -------
        self
            The fitted estimator.
        """
        random = self._begin_fit()
        corpora = named_corpora(auxiliary)
        if not corpora:
            warn_no_side_data("auxiliary=SideData(X, y)")
        return self._fit_corpora(X, y, sample_weight, corpora, target, random)

    def _fit_corpora(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        corpora: Corpora,
        target: Any,
        random: np.random.Generator,
    ) -> Self:
        X, y = reusable(X), reusable(y)
        settings = {name: self._task_settings(name, corpora) for name in corpora}
        tasks = [self._main_task(X, y, sample_weight, target)]
        for name, (sentences, tags) in corpora.items():
            try:
                matrix = self._matrix(featurized_like(X, respelt_like(X, sentences)))
                task = Task.from_tags(name, matrix, tags, **settings[name])
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"In the auxiliary task {name!r}: {error}") from error
            if task.weight and task.share != 0:
                tasks.append(task)
        main = tasks[0].corpus.labels
        same_task = [t for t in tasks[1:] if _are_one_task(main, t.corpus.labels)]
        self._note_side_labels(
            X,
            y,
            flatten(
                as_sentences(respelt_like(X, corpora[t.name][0])) for t in same_task
            ),
            flatten(task.corpus.labels.to_tags() for task in same_task) or None,
        )
        return self._fit_tasks(tasks, random)

    def _task_settings(self, task: str, names: Iterable[str]) -> dict[str, Any]:
        """Return the checked weight, share and layer of one of the tasks `names`."""
        values = {}
        for name in ("auxiliary_weight", "auxiliary_share", "auxiliary_layer"):
            value = getattr(self, name)
            if isinstance(value, Mapping):
                for key in value.keys() - names:
                    raise ValueError(
                        f"A key of {name} must be one of {list(names)}, but is {key!r}."
                    )
                value = value.get(task, getattr(type(self), name))
            values[name] = value
        return self._checked_settings(**values)

    @checked
    def _checked_settings(
        self,
        auxiliary_weight: NonNegative,
        auxiliary_share: NonNegative | None,
        auxiliary_layer: Annotated[int, Range()],
    ) -> dict[str, Any]:
        if not -self.n_layers <= auxiliary_layer < self.n_layers:
            raise ValueError(
                f"auxiliary_layer is {auxiliary_layer}, but there are only "
                f"{self.n_layers} layers, which are numbered from 0."
            )
        return {
            "weight": auxiliary_weight,
            "share": auxiliary_share,
            "layer": auxiliary_layer,
        }

    @refusing_leaks
    def predict(self, X: Sentences, task: str = "main") -> np.ndarray:
        """Return the best tagging of each sentence, for one task.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The sentences to tag.
        task : str, default="main"
            The name of the task, which is a key of `tasks_`.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        if task not in (names := list(self.tasks_)):
            raise ValueError(f"task must be one of {names}, but is {task!r}.")
        return self._predict(X, names.index(task))

    @refusing_leaks
    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities for the main task.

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
        return super().predict_proba(X)

    @property
    def tasks_(self) -> dict[str, np.ndarray]:
        """The tags of each task that was trained."""
        check_is_fitted(self)
        return {head.name: head.tags.classes for head in self._architecture.heads}


def _are_one_task(main: Labels, other: Labels) -> bool:
    """Tell whether an auxiliary corpus has the main task's tags, in any span scheme."""
    ours, theirs = (
        {(split_tag(tag) or ("", str(tag)))[1].casefold() for tag in labels.classes}
        for labels in (main, other)
    )
    if all(kind.isdigit() for kind in ours):  # Any two sets of ids overlap.
        return ours == theirs
    ours, theirs = ours - {""} or ours, theirs - {""} or theirs
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def named_corpora(auxiliary: Any) -> Corpora:
    """Return the sentences and tags of each task in the fit parameter `auxiliary`."""
    if auxiliary is None:
        return {}
    side = check_side_data(auxiliary, "auxiliary")
    if not isinstance(side.X, Mapping):
        return {"auxiliary": (side.X, side.y)}
    if side.y is not None:
        raise ValueError("With a dict of tasks, each has its own tags: leave y out.")
    for name, corpus in side.X.items():
        if not isinstance(name, str) or name in _TAKEN_NAMES:
            raise ValueError(
                f"An auxiliary task cannot be named {name!r}. Name it with a string "
                f"other than {_TAKEN_NAMES}."
            )
        if not (isinstance(corpus, tuple) and len(corpus) == 2):
            raise TypeError(
                f"The auxiliary task {name!r} must be a tuple (X, y) of sentences and "
                f"their tags, but is a {type(corpus).__name__}."
            )
    return {name: (reusable(X), reusable(y)) for name, (X, y) in side.X.items()}


def warn_no_side_data(argument: str) -> None:
    """Tell the caller of ``fit`` that there is only the main task."""
    problem = "No side data was given, so only the main task is learnt. Give some with "
    remedy = Option(argument.partition("=")[0], "FILE", f"fit(X, y, {argument})")
    warnings.warn(InputWarning(problem, remedy, "."), stacklevel=3)

"""A chunker that also learns where typists pause."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from skfort._utils import last_step
from skfort.corpus import Sentences, SideData, TagLists, Weights, check_side_data
from skfort.multitask._tagger import MultiTaskTagger, named_corpora, warn_no_side_data
from skfort.neural import inherit_parameter_docs
from skfort.signals import KeystrokeReplay, PauseLabeler
from skfort.taggers import labeler_tags

_PREFIX = "labeler__"


@inherit_parameter_docs
@dataclass(kw_only=True, repr=False, eq=False)
class KeystrokeMTLChunker(MultiTaskTagger):
    """A chunker that learns, as a second task, where typists pause.

    People pause longer between phrases than within them, so a keystroke log is weakly
    chunked text that nobody had to label. The logs are replayed into sentences, each
    word is labelled by the pause before it, and one network learns both those labels
    and the chunks [1]_. Logs are needed only for ``fit``. Any tags will do in place of
    chunks, such as CCG supertags.

    It takes every parameter of `MultiTaskTagger`, and names its task ``"pauses"``.

    On the public logs, pauses did not help: see ``doc/pauses.md``. To test your own
    logs, compare it with `BiLSTMTagger`. With the same `random_state`, the two have the
    same initial weights, the same chunk batches and the same dropout.

    Only words of X get embeddings, so the model keeps no list of what was typed, and
    it keeps no typist's name.

    Parameters
    ----------
    labeler : transformer, default=None
        Turns the logs into sentences with ``extras["label"]``. None means
        ``make_pipeline(KeystrokeReplay(), PauseLabeler())``. The parameters of a
        pipeline's last step can be set without its name, as in ``labeler__scheme``.
    auxiliary_weight : float or dict, default=0.2
        Multiplies the loss on pauses. It is low because pauses are noisy; the paper
        uses 1. Further tasks get this value too, unless a dict names them.
    auxiliary_share : float, None or dict, default=0.25
        The number of batches of pauses for each batch of chunks, up to one pass over
        the logs in an epoch. None, as in the paper, means exactly one pass. Further
        tasks get this value too, unless a dict names them.

    See Also
    --------
    skfort.io.read_keystrokes : Reads the logs.
    skfort.signals.GazeLabeler : A `labeler` for eye-tracking tables.

    References
    ----------
    .. [1] Plank (2016). Keystroke dynamics as signal for shallow syntactic parsing.

    Examples
    --------
    >>> from skfort import SideData
    >>> from skfort.datasets import load_keystrokes, load_sample
    >>> X, y = load_sample("chunk")
    >>> chunker = KeystrokeMTLChunker(n_layers=1, max_epochs=4, batch_tokens=128)
    >>> chunker = chunker.set_params(labeler__scheme="threshold")
    >>> chunker = chunker.fit(X, y, keystrokes=SideData(load_keystrokes()))
    >>> chunker.predict([["in", "the", "morning"]])[0]
    ['B-PP', 'B-NP', 'I-NP']
    >>> chunker.tasks_["pauses"].tolist()
    ['B-long', 'B-short', 'I-long', 'I-short', 'O']
    """

    __metadata_request__fit = {"keystrokes": True}  # noqa: RUF012

    labeler: BaseEstimator | None = None
    auxiliary_weight: float | Mapping[str, float] = 0.2
    auxiliary_share: float | Mapping[str, float | None] | None = 0.25

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        *,
        keystrokes: SideData | None = None,
        auxiliary: SideData | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Label the logs, and train the network on the chunks and the pauses.

        Parameters
        ----------
        X : sentences or TokenMatrix
            The training sentences of the main task.
        y : list of lists of tags
            One tag for each token. A tag may be None (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios of the weights matter.
        keystrokes : SideData, default=None
            The input of `labeler`: by default, logs from `skfort.io.read_keystrokes`.
        auxiliary : SideData, default=None
            Further tasks, as for `MultiTaskTagger`.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.

        Returns
        -------
        self
            The fitted estimator.
        """
        random = self._begin_fit()
        corpora = named_corpora(auxiliary)
        if keystrokes is None:
            warn_no_side_data("keystrokes=SideData(logs)")
        elif "pauses" in corpora:
            raise ValueError(
                "The name 'pauses' is reserved for the keystroke logs. Give the "
                "auxiliary task another name."
            )
        else:
            logs = check_side_data(keystrokes, "keystrokes").X
            # The fitted labeller knows the typists' names, so it is not kept.
            sentences = clone(self._labeler()).fit_transform(logs)
            corpora = {"pauses": (sentences, labeler_tags(sentences)), **corpora}
        return self._fit_corpora(X, y, sample_weight, corpora, target, random)

    def _task_settings(self, task: str, names: Iterable[str]) -> dict[str, Any]:
        settings = super()._task_settings(task, dict.fromkeys([*names, "pauses"]))
        if task == "pauses":
            # Typed words can be private, and a repeated log would be memorised.
            settings.update(adds_words=False, repeats=False)
        return settings

    def _labeler(self) -> Any:
        if self.labeler is None:
            return make_pipeline(KeystrokeReplay(), PauseLabeler())
        return self.labeler

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with those of the default labeller if it is used.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the parameters of nested estimators.

        Returns
        -------
        dict
            The values of the parameters, by name.
        """
        params = super().get_params(deep)
        if deep and hasattr(labeler := self._labeler(), "get_params"):
            nested = {**last_step(labeler)[1].get_params(), **labeler.get_params()}
            params.update({_PREFIX + name: value for name, value in nested.items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of the labeller.

        Parameters
        ----------
        **params : dict
            New values by name. If `labeler` is None, a name that starts with
            ``labeler__`` first replaces it with the default pipeline.

        Returns
        -------
        self
            This estimator.
        """
        nested = {
            name.removeprefix(_PREFIX): params.pop(name)
            for name in list(params)
            if name.startswith(_PREFIX)
        }
        super().set_params(**params)
        if nested:
            labeler = self._labeler()
            prefix, _ = last_step(labeler)
            own = nested.keys() - labeler.get_params().keys()
            self.labeler = labeler.set_params(
                **{prefix * (name in own) + name: new for name, new in nested.items()}
            )
        return self

"""The linear-chain conditional random field."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from skfort._utils import (
    BelowOne,
    NonNegative,
    Positive,
    PositiveInt,
    RandomSeed,
    check_parameters,
    checked,
    materialize,
    progress,
)
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    Tag,
    TagLists,
    TokenMatrix,
    Weights,
    as_sentences,
    check_weights,
    unflatten,
)
from skfort.inference.chain import START
from skfort.parallel import count_jobs
from skfort.taggers._base import TaggerMixin, training_labels
from skfort.taggers._crf._adagrad import MOST_PASSES, AdaGrad
from skfort.taggers._crf._costs import Costs, check_cost_names, check_costs
from skfort.taggers._crf._lbfgs import choose_weights, lbfgs_passes
from skfort.taggers._crf._model import BaseModel, CRFModel
from skfort.taggers._crf._problem import Problem
from skfort.taggers._crf._pruned._model import PrunedModel
from skfort.taggers._crf._pruned._parts import can_share_weights
from skfort.taggers._crf._pruned._solver import PrunedAdaGrad
from skfort.taggers._featurized import FeaturesMixin
from skfort.taggers._in_parts import predict_in_parts, reads_single_sentences
from skfort.taggers._span_probabilities import ScoredChains

_MAX_LBFGS_STEPS = 100
_LBFGS_PERIOD = 10
_MANY_TAGS = 64


class CRFTagger(TaggerMixin, FeaturesMixin, BaseEstimator):
    """A linear-chain conditional random field.

    Each tag has a weight for each of a token's features and for each tag that may
    come before it, and a sentence gets the tagging whose weights sum highest. The
    fit minimises ``sum(sentence losses) + l1 * sum(|w|) + l2 * sum(w ** 2)``.

    Tags may be partial. Span tags are repaired at fit, and are always valid in their
    own scheme at predict.

    Parameters
    ----------
    features : transformer, default=None
        Turns X into a `TokenMatrix`. None means `TokenFeatures` for raw tokens,
        `DictFeatures` for dicts, and nothing for X that is already a `TokenMatrix`.
    solver : {"adagrad", "lbfgs"}, default="adagrad"
        "adagrad" makes a few fast stochastic passes. "lbfgs" finds the exact minimum,
        as CRFsuite does.
    loss : {"likelihood", "perceptron"}, default="likelihood"
        What is minimised. The perceptron needs "adagrad", and its
        probabilities are not calibrated.
    costs : dict of dicts, default=None
        ``costs[right][wrong]`` is the margin by which a tag should beat another, and
        is 1 for a pair that is not listed. Span types may stand for their tags. None
        asks for no margin. `skfort.signals.agreement` derives costs from annotations.
    l1 : float, default=0.0
        The L1 penalty, on the scale of CRFsuite's ``c1``.
    l2 : float, default=None
        The L2 penalty, on the scale of CRFsuite's ``c2``. None means 0.1 with "lbfgs".
        With "adagrad" it means 0.025, in units that no feature's scale changes.
    dropout : float, default=None
        The share of features that "adagrad" hides at each step. None hides mostly
        the rare ones. A token's only feature is never hidden.
    learning_rate : float, default=0.3
        AdaGrad's first rate, which falls to 0 over the passes. Steps are also scaled
        to the number of features that a token has.
    max_iter : int, default=None
        The number of passes or L-BFGS steps. None means from 20 passes over a small
        corpus to 4 over a large one, 20 with early stopping, or 100 steps.
    tol : float, default=1e-5
        L-BFGS stops when ten steps lower the objective by less than this share.
    all_possible_states : bool, default=False
        Whether L-BFGS should also fit the weights of features and tags that never
        occur together. AdaGrad always does.
    prune : bool, default=True
        Whether more than 64 plain tags share weights by their parts, with only each
        token's likeliest few in the chain. That is far faster, and more accurate. It
        does not apply to span tags, or with "lbfgs", the perceptron or `costs`. With
        mostly real-valued features, it applies only to tags whose parts "|" separates.
    scheme : str or None, default="auto"
        The span scheme, as for `convert_spans`. "auto" reads it off y, and None
        treats tags as plain labels that may come in any order.
    early_stopping : bool, default=False
        Whether to hold sentences out, stop when their score no longer rises, and keep
        the weights that scored best.
    validation_fraction : float, default=0.1
        The share of the tagged sentences that early stopping holds out.
    n_iter_no_change : int, default=3
        How long early stopping waits, in passes or in tens of L-BFGS steps.
    n_jobs : int, default=None
        The number of threads for "lbfgs", `predict` and `predict_proba`. None means
        one, and -1 all cores. No result depends on it.
    random_state : int, RandomState or None, default=0
        Seeds the order of the sentences, dropout and the held-out sentences.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    features_ : transformer or None
        The fitted transformer.
    loss_curve_ : list of float
        The loss of each pass. With "lbfgs" it includes the penalties.
    validation_scores_ : list of float
        The held-out score after each pass, with early stopping.

    See Also
    --------
    skfort.features.TokenFeatures : The features that raw tokens get by default.
    skfort.adaptation.DomainRobustTagger : A CRF that also learns from raw text.

    References
    ----------
    Lafferty, McCallum and Pereira (2001). Conditional random fields: probabilistic
    models for segmenting and labeling sequence data. ICML.

    Examples
    --------
    >>> X = [["the", "old", "cat", "sleeps"], ["a", "dog", "barks"]]
    >>> y = [["B-NP", "I-NP", "I-NP", "B-VP"], ["B-NP", "I-NP", "B-VP"]]
    >>> tagger = CRFTagger().fit(X, y)
    >>> tagger.predict([["the", "dog", "sleeps"]])[0]
    ['B-NP', 'I-NP', 'B-VP']
    >>> tagger.predict([["the", "dog", "sleeps"]], known=[[None, None, "I-NP"]])[0]
    ['B-NP', 'I-NP', 'I-NP']
    """

    def __init__(
        self,
        *,
        features: BaseEstimator | None = None,
        solver: Literal["adagrad", "lbfgs"] = "adagrad",
        loss: Literal["likelihood", "perceptron"] = "likelihood",
        costs: Costs | None = None,
        l1: NonNegative = 0.0,
        l2: NonNegative | None = None,
        dropout: BelowOne | None = None,
        learning_rate: Positive = 0.3,
        max_iter: PositiveInt | None = None,
        tol: NonNegative = 1e-5,
        all_possible_states: bool = False,
        prune: bool = True,
        scheme: str | None = "auto",
        early_stopping: bool = False,
        validation_fraction: BelowOne = 0.1,
        n_iter_no_change: PositiveInt = 3,
        n_jobs: int | None = None,
        random_state: RandomSeed = 0,
        verbose: bool | None = None,
    ) -> None:
        self.features = features
        self.solver = solver
        self.loss = loss
        self.costs = costs
        self.l1 = l1
        self.l2 = l2
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.all_possible_states = all_possible_states
        self.prune = prune
        self.scheme = scheme
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        check_parameters(self)
        count_jobs(self.n_jobs)
        if self.costs is not None:
            check_costs(self.costs)
        if self.solver == "lbfgs" and (self.loss == "perceptron" or self.dropout):
            raise ValueError(
                "solver='lbfgs' minimises the plain likelihood. For the perceptron "
                "loss or dropout, use solver='adagrad'."
            )

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn the weights from tagged sentences.

        Parameters
        ----------
        X : list of list of str, list of list of dict, or TokenMatrix
            The sentences, as tokens or as the tokens' features.
        y : list of list
            Each token's tag. It may be None (unknown) or a set (any of these).
        sample_weight : list, default=None
            For each sentence a number, or a list with one number a token. A token of
            weight 0 counts as one whose tag is unknown.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.

        Returns
        -------
        CRFTagger
            This tagger, fitted.
        """
        self._check_parameters()
        self.__dict__.pop("_model", None)  # A failed fit must not mix two models.
        random = check_random_state(self.random_state)
        model, problem = self._set_up(
            self._fit_features(X, y, target, sample_weight), y, sample_weight
        )
        check_cost_names(self.costs or {}, model.classes, model.scheme)
        held_out = None
        if self.early_stopping:
            problem, held_out = problem.split(self.validation_fraction, random)
        if self.solver == "lbfgs":
            n_passes = self.max_iter or _MAX_LBFGS_STEPS
            self._adagrad = None
            fitted = choose_weights(model, problem, self.all_possible_states)
            passes = lbfgs_passes(model, problem, fitted, count_jobs(self.n_jobs))
        else:
            self._adagrad = _new_adagrad(model, problem)
            n_passes = self.max_iter or (
                MOST_PASSES if self.early_stopping else self._adagrad.n_passes(problem)
            )
            # The rate falls to 0, which does the work of averaging the weights.
            rates = pairwise(np.linspace(self.learning_rate, 0, n_passes + 1))
            passes = self._descend(self._adagrad, model, problem, rates, random)
        bar = progress(islice(passes, n_passes), n_passes, "CRFTagger", self.verbose)
        self._train(model, bar, held_out)
        if self._adagrad:
            self._adagrad.compact(model)
        self._model = model
        return self

    @available_if(lambda self: self.solver == "adagrad")
    def partial_fit(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Make one pass over more sentences, which may bring new words and tags.

        New features are added if the feature transformer has `partial_fit`, as the
        default one does. The weights change in place.

        Parameters
        ----------
        X : list of list of str, list of list of dict, or TokenMatrix
            The sentences, as tokens or as the tokens' features.
        y : list of list
            Each token's tag. It may be None (unknown) or a set (any of these).
        sample_weight : list, default=None
            For each sentence a number, or a list with one number a token. A token of
            weight 0 counts as one whose tag is unknown.

        Returns
        -------
        CRFTagger
            This tagger, fitted.
        """
        self._check_parameters()
        if hasattr(self, "_model"):
            # A bad batch is refused here, before anything has grown.
            old, X = self._model, materialize(X)
            blank, problem = self._set_up(self._features(X), y, sample_weight, old)
            adagrad = self._adagrad or _new_adagrad(old, problem)
            problem.matrix = self._extend_features(X, y)
            model = adagrad.grow(old, blank, problem.matrix)
            adagrad.count_features(problem)
        else:
            model, problem = self._set_up(self._fit_features(X, y), y, sample_weight)
            adagrad = _new_adagrad(model, problem)
            self.loss_curve_: list[float] = []
            self.validation_scores_: list[float] = []
        self._model, self._adagrad = model, adagrad
        random, rate = check_random_state(self.random_state), self.learning_rate / 2
        self.loss_curve_ += self._descend(
            adagrad, model, problem, [(rate, rate)], random
        )
        return self

    def _set_up(
        self,
        matrix: TokenMatrix,
        y: Any,
        sample_weight: Any,
        old: Any = None,
    ) -> tuple[Any, Problem]:
        """Return an untrained model, with the tags of `old` too, and its problem."""
        weights = check_weights(sample_weight, matrix.offsets)
        scheme = old.scheme if old and old.scheme else self.scheme
        labels, classes, scheme = training_labels(
            y, matrix.offsets, weights, scheme, old.classes if old else ()
        )
        model: CRFModel | PrunedModel
        if isinstance(old, PrunedModel) or (
            not old and self._prunes(classes, scheme, matrix)
        ):
            model = PrunedModel.zeros(classes, labels, 0 if old else matrix.n_features)
        else:
            model = CRFModel.zeros(classes, scheme, matrix.n_features)
        if scheme and not labels.known.all():
            model.best_indices(matrix, labels)  # Refuses what no tagging satisfies.
        return model, Problem(matrix, labels, weights, self.l1, self.l2, self.costs)

    def _prunes(self, classes: np.ndarray, scheme: str | None, X: TokenMatrix) -> bool:
        is_plain = self.solver == "adagrad" and self.loss == "likelihood"
        if not self.prune or not is_plain or self.costs is not None or scheme:
            return False
        return len(classes) > _MANY_TAGS and can_share_weights(classes, X)

    def _descend(
        self,
        adagrad: AdaGrad,
        model: BaseModel,
        problem: Problem,
        rates: Iterable[tuple[float, float]],
        random: np.random.RandomState,
    ) -> Iterator[float]:
        perceptron = self.loss == "perceptron"
        return adagrad.passes(model, problem, rates, perceptron, self.dropout, random)

    def _train(
        self, model: BaseModel, passes: Iterable[float], held_out: Problem | None
    ) -> None:
        """Run `passes` until they end, converge or stop helping on `held_out`."""
        losses: list[float] = []
        scores: list[float] = []
        best: list[np.ndarray] = []
        exact = self.solver == "lbfgs"
        # One L-BFGS step changes too little to be judged alone.
        patience = self.n_iter_no_change * (_LBFGS_PERIOD if exact else 1)
        for loss in passes:
            losses.append(loss)
            if held_out is not None:
                scores.append(held_out.score(model.predict(held_out.matrix)))
                if scores[-1] >= max(scores):
                    best = [array.copy() for array in model.learnt]
                if len(scores) - 1 - np.argmax(scores) >= patience:
                    break
            earlier = (
                losses[-1 - _LBFGS_PERIOD] if len(losses) > _LBFGS_PERIOD else np.inf
            )
            if exact and earlier - loss <= self.tol * loss:
                break
        for array, kept in zip(model.learnt, best, strict=False):
            array[:] = kept
        self.loss_curve_, self.validation_scores_ = losses, scores

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _prepare(self, X: Any, known: Any) -> tuple[TokenMatrix, Labels | None]:
        matrix = self._features(X)
        if known is None:
            return matrix, None
        labels = Labels.from_tags(known, matrix.offsets, "known", like=self.classes_)
        return matrix, labels

    def _answer(
        self, X: Any, known: Any, answer: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """Return what `answer` makes of the features of X, on all the threads."""
        if self.n_jobs is None or known is not None:
            return answer(*self._prepare(X, known))
        is_local = reads_single_sentences(getattr(self, "features_", None))
        X = as_sentences(X) if is_local else self._features(X)

        def on_part(part: Any) -> np.ndarray:
            return answer(self._features(part) if is_local else part, None)

        return predict_in_parts(on_part, X, self.n_jobs)

    def predict(self, X: Sentences, known: TagLists | None = None) -> np.ndarray:
        """Return the best tagging of each sentence.

        Parameters
        ----------
        X : list of list of str, list of list of dict, or TokenMatrix
            The sentences, as tokens or as the tokens' features.
        known : list of list, default=None
            For each token a tag or a set of tags that it must get, or None.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            A list of tags for each sentence.
        """
        return self._answer(X, known, lambda *given: self._model.predict(*given))

    def predict_proba(self, X: Sentences, known: TagLists | None = None) -> np.ndarray:
        """Return each token's tag probabilities.

        Parameters
        ----------
        X : list of list of str, list of list of dict, or TokenMatrix
            The sentences, as tokens or as the tokens' features.
        known : list of list, default=None
            For each token a tag or a set of tags that it must get, or None.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            A matrix of shape (n_tokens, n_classes) for each sentence. Its columns
            follow `classes_`.
        """
        return self._answer(X, known, self._probabilities)

    def _probabilities(self, matrix: TokenMatrix, known: Labels | None) -> np.ndarray:
        return unflatten(self._model.marginals(matrix, known), matrix.offsets)

    def predict_marginals(
        self, X: Sentences, known: TagLists | None = None
    ) -> np.ndarray:
        """Return the probabilities of `predict_proba` as sklearn-crfsuite does.

        Parameters
        ----------
        X : list of list of str, list of list of dict, or TokenMatrix
            The sentences, as tokens or as the tokens' features.
        known : list of list, default=None
            For each token a tag or a set of tags that it must get, or None.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            For each sentence, a list with one ``{tag: probability}`` dict a token.
        """
        matrix, labels = self._prepare(X, known)
        rows, tags = self._model.marginals(matrix, labels), self.classes_.tolist()
        dicts = [dict(zip(tags, row.tolist(), strict=True)) for row in rows]
        return unflatten(dicts, matrix.offsets)

    @checked
    def predict_n_best(
        self, X: Sentences, n: PositiveInt = 5, known: TagLists | None = None
    ) -> np.ndarray:
        """Return the likeliest taggings of each sentence.

        Parameters
        ----------
        X : list of list of str, list of list of dict, or TokenMatrix
            The sentences, as tokens or as the tokens' features.
        n : int, default=5
            The number of taggings.
        known : list of list, default=None
            For each token a tag or a set of tags that it must get, or None.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            Lists of ``(tags, probability)``, best first. A list is shorter than `n`
            only if its sentence has fewer valid taggings.
        """
        matrix, labels = self._prepare(X, known)
        return self._model.n_best(matrix, labels, n)

    def _scored_chains(self, X: Sentences) -> Iterator[ScoredChains]:
        matrix, model = self._features(X), self._model
        shared = model.transitions, model.classes, model.scheme
        for scores, offsets, _ in model.scored_batches(matrix, None):
            yield ScoredChains(scores, offsets, *shared)

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self._model.classes

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return self._model.scheme

    @property
    def n_iter_(self) -> int:
        """The number of passes or L-BFGS steps made."""
        return len(self.loss_curve_)

    @property
    def coef_(self) -> np.ndarray:
        """The weight of each tag (rows) with each of `feature_names_`."""
        return self._model.tag_weights()

    @property
    def transitions_(self) -> np.ndarray:
        """The weight of each tag (rows) before each other; -inf if it is forbidden."""
        return self._model.tag_transitions()[: len(self.classes_), : len(self.classes_)]

    @property
    def start_weights_(self) -> np.ndarray:
        """The weight of each tag at a sentence's start; -inf if it is forbidden.

        They are 0, unless tags are pruned or real-valued features need a bias.
        """
        return self._model.tag_transitions()[START, : len(self.classes_)]

    @property
    def state_features_(self) -> dict[tuple[str, Tag], float]:
        """The weights that are not 0, by ``(feature, tag)``."""
        weights = self.coef_.T
        return _named_weights(weights, weights != 0, self.feature_names_, self.classes_)

    @property
    def transition_features_(self) -> dict[tuple[Tag, Tag], float]:
        """The weights of the permitted transitions, by ``(tag, next tag)``."""
        weights, tags = self.transitions_, self.classes_
        return _named_weights(weights, np.isfinite(weights), tags, tags)


def _new_adagrad(model: BaseModel, problem: Problem) -> AdaGrad:
    solver = PrunedAdaGrad if isinstance(model, PrunedModel) else AdaGrad
    return solver(model, problem)


def _named_weights(
    weights: np.ndarray, chosen: np.ndarray, row_names: np.ndarray, tags: np.ndarray
) -> dict[tuple[Any, Any], float]:
    rows, columns = np.nonzero(chosen)
    keys = zip(row_names[rows], tags[columns], strict=True)
    return dict(zip(keys, weights[chosen].tolist(), strict=True))

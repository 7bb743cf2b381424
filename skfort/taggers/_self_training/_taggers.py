"""Taggers that teach themselves on the target's text."""

from inspect import signature
from itertools import compress
from numbers import Integral
from operator import eq
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from sklearn_crfsuite import CRF

from skfort._utils import check_number, last_step
from skfort.corpus import (
    Labels,
    TokenMatrix,
    as_sentences,
    check_aligned,
    check_weights,
    convert_spans,
    flatten,
    object_array,
    offsets_of,
    sorted_tags,
    unflatten,
)
from skfort.features import SpellingNormalizer, feature_steps
from skfort.taggers._base import TaggerMixin, labeler_tags, scheme_for_scoring
from skfort.taggers._crf._tagger import CRFTagger
from skfort.taggers._samples import reusable
from skfort.taggers._self_training._pool import Pool, tri_train
from skfort.taggers._side_data._guard import SideLabelsMixin, refusing_leaks
from skfort.taggers._side_data._target import (
    TargetMixin,
    select_labelled_target,
    target_sentences,
)

_LABELER_WEIGHT = 0.1


class _TeachingTagger(TargetMixin, SideLabelsMixin, TaggerMixin, BaseEstimator):
    """What self-training and tri-training share."""

    estimator: Any
    n_rounds: int
    _remakes_features = False

    def _estimator(self) -> Any:
        return CRFTagger() if self.estimator is None else self.estimator

    def _pool(
        self, X: Any, y: Any, sample_weight: Any, target: Any
    ) -> tuple[Pool, list[Any] | None]:
        """Return the checked data, and the target's partial tags if it has any."""
        check_scalar(self.n_rounds, "n_rounds", Integral, min_val=0)
        X, y = reusable(X), reusable(y)
        samples, known = select_labelled_target(X, y, target)
        estimator = self._estimator()
        is_raw = samples is not None and not isinstance(samples, TokenMatrix)
        self._remakes_features = is_raw and bool(feature_steps(X))
        if self._remakes_features:  # Those of X have no column for the target's words.
            estimator = make_pipeline(*map(clone, feature_steps(X)), estimator)
        if self._remakes_features or not isinstance(X, TokenMatrix):
            X = as_sentences(X)
        if samples is not None and not isinstance(X, TokenMatrix):
            samples = target_sentences(samples)
        elif samples is not None and not isinstance(samples, TokenMatrix):
            raise TypeError(
                "X has been turned into features, but target has not. Put the "
                f"pipeline inside {type(self).__name__}, so that both go through it."
            )
        offsets = offsets_of(as_sentences(X))
        y = check_aligned(y, offsets)
        check_weights(sample_weight, offsets)
        if known is not None:
            offsets = offsets_of(as_sentences(samples))
            like = Labels.from_tags(y).tags
            given = Labels.from_tags(known, offsets, "target.y", "target.X", like)
            known = given.to_tags().tolist()
        self._note_side_labels(X, y, samples, known)
        if not isinstance(last_step(estimator)[1], TaggerMixin):
            self._scheme_of_y = scheme_for_scoring(y)
        estimator = _with_source_spelling(estimator, X, samples, known)
        return Pool(estimator, X, y, sample_weight, samples), known

    def _readable(self, X: Any) -> Any:
        """Return X in the form that the fitted taggers were given."""
        return as_sentences(X) if self._remakes_features else X


class SelfTrainingTagger(_TeachingTagger):
    """Tag the target's text, keep the confident tags, and train again.

    A new word that stands once in a telling context gets a weight of its own, which
    then helps where the context does not. Doubtful tags are left unknown.

    Tags in ``target.y``, however partial, are trained on from the start, are never
    overruled, and guide the tagging of the tokens around them. A `labeler`
    makes such tags from links, a dictionary or linked pages.

    Parameters
    ----------
    estimator : tagger or Pipeline, default=None
        It must have ``predict_proba`` and learn from partial tags. None means
        `CRFTagger`. If it takes ``target``, it is given the target's words.
    labeler : transformer, default=None
        Such as `skfort.signals.MarkupLabeler`. It is fitted on X and y, and gives the
        target's sentences partial tags in ``extras["label"]``. A sentence that has
        tags in ``target.y`` keeps those instead.
    target_weight : float, default=None
        The weight of the target's sentences, but for those with tags in ``target.y``,
        which have 1. None means 0.1 with a `labeler`, and 1 without.
    threshold : float, default=0.8
        The probability from which a tag is kept.
    n_rounds : int, default=1
        With 0, only the tags of ``target.y`` and the `labeler` are learnt.
    verbose : bool, default=None
        Show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    estimator_ : tagger
    labelled_share_ : float
        The share of the target's tokens that had a tag in the last round.

    See Also
    --------
    skfort.adaptation.DomainRobustTagger : This, with features that transfer.

    Examples
    --------
    >>> from skfort import SideData
    >>> X, y = [["we", "like", "tea"]] * 9, [["PRON", "VERB", "NOUN"]] * 9
    >>> tweets = SideData([["we", "luv", "tea"], ["lol"]], [[None] * 3, ["INTJ"]])
    >>> tagger = SelfTrainingTagger().fit(X, y, target=tweets)
    >>> tagger.predict([["we", "luv", "tea"], ["lol"]]).tolist()
    [['PRON', 'VERB', 'NOUN'], ['INTJ']]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        labeler: Any = None,
        target_weight: float | None = None,
        threshold: float = 0.8,
        n_rounds: int = 1,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.labeler = labeler
        self.target_weight = target_weight
        self.threshold = threshold
        self.n_rounds = n_rounds
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, target: Any = None
    ) -> Self:
        """Learn from X and y, and then from the target.

        Parameters
        ----------
        X : sentences
        y : one list of tags a sentence
        sample_weight : one number, or one list of numbers, a sentence, default=None
            The weights of X. The target has `target_weight`.
        target : SideData, default=None
            Sentences, with or without partial tags. Of those that carry a domain,
            `select_target` chooses.
        """
        check_number(self.threshold, "threshold", below=1)
        if not hasattr(self._estimator(), "predict_proba"):
            raise TypeError(
                f"{self._estimator()!r:.60} has no predict_proba, so its confident "
                "tags cannot be told. Use TriTrainingTagger, which needs none."
            )
        pool, known = self._pool(X, y, sample_weight, target)
        pool.target_weight, pool.trusted = self._target_weight(), _tagged(known)
        if self.labeler is not None and pool.samples is not None:
            known = self._label(pool, known)
        model = pool.fit(_tagged(known))
        self.labelled_share_ = 0.0
        for _ in pool.rounds(self):
            tags = self._confident_tags(model, pool.samples, known)
            self.labelled_share_ = float(Labels.from_tags(tags).known.mean())
            del model  # Its weights would be held while the next are learnt.
            model = pool.fit(_tagged(tags))
        self.estimator_ = model
        return self

    def _target_weight(self) -> float:
        if self.target_weight is None:
            return 1.0 if self.labeler is None else _LABELER_WEIGHT
        check_number(self.target_weight, "target_weight")
        return self.target_weight

    def _label(self, pool: Pool, known: Any) -> list[Any]:
        """Return the `known` tags, and the labeler's for sentences that have none."""
        labeler = clone(self.labeler).fit(as_sentences(pool.X), pool.y)
        sentences = as_sentences(pool.samples)
        rows = labeler_tags(labeler.transform(sentences))
        rows = check_aligned(rows, offsets_of(sentences), "its labels", to="target.X")
        given = _tagged(known)
        return [given.get(index, row) for index, row in enumerate(rows)]

    def _confident_tags(self, model: Any, samples: Any, known: Any) -> np.ndarray:
        # Thinning out one valid tagging cannot leave tags that contradict each other.
        best = Labels.from_tags(_call(model, "predict", samples, known))
        chances = np.vstack(list(_call(model, "predict_proba", samples, known)))
        confidence = chances[np.arange(len(chances)), best.indices(model.classes_)]
        return _keep(best, confidence >= self.threshold, known)

    @refusing_leaks
    def predict(self, X: Any) -> np.ndarray:
        """Return the tags of each sentence."""
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict(self._readable(X))

    @refusing_leaks
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return one matrix of probabilities a sentence, in `classes_` order."""
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict_proba(self._readable(X))

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self.estimator_.classes_

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return last_step(self.estimator_)[1].scheme_


class TriTrainingTagger(_TeachingTagger):
    """Train three taggers, and teach each the sentences that the other two agree on.

    The three start from bootstrap samples of the source. Only whole taggings are
    passed on, so any tagger will do, ``sklearn_crfsuite.CRF`` included. Tags in
    ``target.y`` are used as by `SelfTrainingTagger`.

    Parameters
    ----------
    estimator : tagger or Pipeline, default=None
        None means `CRFTagger`.
    n_rounds : int, default=1
    random_state : int, RandomState or None, default=0
        Draws the bootstrap samples.
    verbose : bool, default=None
        Show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    estimators_ : list of three taggers
    classes_ : ndarray

    References
    ----------
    Ruder and Plank (2018), on tri-training as a baseline under domain shift.

    Examples
    --------
    >>> from skfort import SideData
    >>> X, y = [["we", "like", "tea"]] * 9, [["PRON", "VERB", "NOUN"]] * 9
    >>> tagger = TriTrainingTagger().fit(X, y, target=SideData([["we", "luv", "tea"]]))
    >>> tagger.predict([["we", "luv", "tea"]])[0]
    ['PRON', 'VERB', 'NOUN']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_rounds: int = 1,
        random_state: Any = 0,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_rounds = n_rounds
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, target: Any = None
    ) -> Self:
        """Fit the three taggers. The parameters are those of `SelfTrainingTagger`."""
        pool, known = self._pool(X, y, sample_weight, target)
        given = list(_tagged(known).values())
        is_crfsuite = isinstance(last_step(pool.estimator)[1], CRF)
        if is_crfsuite and not Labels.from_tags(given).known.all():
            raise ValueError(
                "sklearn_crfsuite.CRF cannot learn from partial tags. Tag each "
                "sentence of the target wholly or not at all, or use CRFTagger."
            )
        random, size = check_random_state(self.random_state), len(pool.y)

        def tag(model: Any) -> np.ndarray:
            best = Labels.from_tags(_call(model, "predict", pool.samples, known))
            return _keep(best, np.ones(len(best.codes), bool), known)

        self.estimators_ = tri_train(
            pool,
            lambda: random.randint(size, size=size),
            _tagged(known),
            tag,
            _agreed,
            pool.rounds(self),
        )
        self.classes_ = sorted_tags(t for m in self.estimators_ for t in m.classes_)
        return self

    @refusing_leaks
    def predict(self, X: Any) -> np.ndarray:
        """Return, of each sentence's three taggings, the closest to the others."""
        check_is_fitted(self)
        X = self._readable(X)
        votes = zip(*(map(list, m.predict(X)) for m in self.estimators_), strict=True)
        return object_array([_most_central(taggings) for taggings in votes])

    @available_if(lambda self: hasattr(self._estimator(), "predict_proba"))
    @refusing_leaks
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the three taggers' mean probabilities, one matrix a sentence."""
        check_is_fitted(self)
        X = self._readable(X)
        offsets, classes = offsets_of(as_sentences(X)), self.classes_.tolist()
        mean = np.zeros((offsets[-1], len(classes)))
        for model in self.estimators_ if len(mean) else ():
            columns = [classes.index(tag) for tag in model.classes_]
            mean[:, columns] += np.vstack(list(model.predict_proba(X))) / 3
        return unflatten(mean, offsets)

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return last_step(self.estimators_[0])[1].scheme_


def standard_text(X: Any, samples: Any, known: Any) -> list[list[str]]:
    """Return what needs no respelling: X, and the target's tokens that have a tag."""
    if known is None:
        return as_sentences(X)
    text = as_sentences(samples)
    labels = Labels.from_tags(known, offsets_of(text), "target.y", to="target.X")
    return as_sentences(X) + [[word] for word in compress(flatten(text), labels.known)]


def _with_source_spelling(estimator: Any, X: Any, samples: Any, known: Any) -> Any:
    """Fit any normalisers once, or they would take the target's spelling as right."""
    frozen = {
        name: FrozenEstimator(clone(part).fit(standard_text(X, samples, known)))
        for name, part in estimator.get_params().items()
        if isinstance(part, SpellingNormalizer) and samples is not None
    }
    return clone(estimator).set_params(**frozen) if frozen else estimator


def _tagged(y: Any) -> dict[int, Any]:
    """Return the sentences' tags by their index, leaving out those that have none."""
    rows = enumerate(() if y is None else y)
    return {row: tags for row, tags in rows if tags.count(None) < len(tags)}


def _agreed(first: Any, second: Any) -> dict[int, Any]:
    """Return the taggings that are the same in both, by their index."""
    return {row: tags for row, tags in _tagged(first).items() if tags == second[row]}


def _call(model: Any, method: str, samples: Any, known: Any) -> Any:
    """Call a prediction method, under the `known` tags if it can take them."""
    final = last_step(model)[1]
    if known is None or "known" not in signature(getattr(final, method)).parameters:
        return getattr(model, method)(samples)
    if scheme := getattr(final, "scheme_", None):
        known = convert_spans(known, scheme)
    with config_context(enable_metadata_routing=False):
        return getattr(model, method)(samples, known=known)


def _keep(best: Labels, trusted: np.ndarray, known: Any) -> np.ndarray:
    """Return the trusted tags that fit what is known, and what is known elsewhere."""
    others = np.array(None)
    if known is not None:
        given = Labels.from_tags(known)
        trusted = trusted & given.allowed(best.values)[given.codes, best.codes]
        others = given.flat
    return unflatten(np.where(trusted, best.flat, others).tolist(), best.offsets)


def _most_central(taggings: tuple[Any, ...]) -> list[Any]:
    """Choose a whole tagging, since a vote on each token could break a span."""
    if taggings[0] in taggings[1:]:
        return taggings[0]
    return max(taggings, key=lambda a: sum(sum(map(eq, a, b)) for b in taggings))

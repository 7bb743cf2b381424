"""Three taggers, each trained on what the other two agree on."""

from operator import eq
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from sklearn_crfsuite import CRF

from skfort._utils import NonNegativeInt, RandomSeed, check_parameters, last_step
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    TagLists,
    Weights,
    as_sentences,
    object_array,
    offsets_of,
    sorted_tags,
    unflatten,
)
from skfort.taggers._self_training._base import (
    PseudoLabelTagger,
    keep_trusted,
    predict_given,
    tagged_rows,
)
from skfort.taggers._self_training._pool import tri_train
from skfort.taggers._side_data._guard import refusing_leaks


class TriTrainingTagger(PseudoLabelTagger):
    """Train three taggers, and teach each the sentences that the other two agree on.

    The three start from bootstrap samples of the source. Only fully tagged sentences
    are passed on, so any tagger will do, even ``sklearn_crfsuite.CRF``. Tags in
    ``target.y`` are used as by `SelfTrainingTagger`.

    Parameters
    ----------
    estimator : tagger or Pipeline, default=None
        The tagger to train three copies of. None means `CRFTagger`.
    n_rounds : int, default=1
        How many times the target is tagged and the three are trained again.
    random_state : int, RandomState or None, default=0
        Seeds the bootstrap samples.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit
        has taken two seconds.

    Attributes
    ----------
    estimators_ : list of three taggers
        The taggers of the last round.
    classes_ : ndarray of shape (n_classes,)
        The tags, sorted.

    See Also
    --------
    SelfTrainingTagger : Train one tagger on its own confident tags.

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
        estimator: BaseEstimator | None = None,
        *,
        n_rounds: NonNegativeInt = 1,
        random_state: RandomSeed = 0,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_rounds = n_rounds
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Fit the three taggers on X and y, and then on the target too.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.
        y : list of list of str
            One tag for each token. None marks an unknown tag, and a set means any of
            its tags.
        sample_weight : list, default=None
            For each sentence of X, one weight or a list with one for each token.
        target : SideData, default=None
            Sentences of the target domain, with or without partial tags. If they
            carry domains, `select_target` says which of them are used.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        pool, known = self._pool(X, y, sample_weight, target)
        given = list(tagged_rows(known).values())
        is_crfsuite = isinstance(last_step(pool.estimator)[1], CRF)
        if is_crfsuite and not Labels.from_tags(given).known.all():
            raise ValueError(
                "sklearn_crfsuite.CRF cannot learn from partial tags. Tag each "
                "sentence of the target wholly or not at all, or use CRFTagger."
            )
        random, size = check_random_state(self.random_state), len(pool.y)

        def tag(model: Any) -> np.ndarray:
            best = Labels.from_tags(
                predict_given(model, "predict", pool.samples, known)
            )
            return keep_trusted(best, np.ones(len(best.codes), bool), known)

        self.estimators_ = tri_train(
            pool,
            lambda: random.randint(size, size=size),
            tagged_rows(known),
            tag,
            _agreed,
            pool.rounds(self),
        )
        self.classes_ = sorted_tags(t for m in self.estimators_ for t in m.classes_)
        return self

    @refusing_leaks
    def predict(self, X: Sentences) -> np.ndarray:
        """Return, for each sentence, the tagging that agrees most with the other two.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        check_is_fitted(self)
        X = self._readable(X)
        votes = zip(*(map(list, m.predict(X)) for m in self.estimators_), strict=True)
        return object_array([_most_central(taggings) for taggings in votes])

    @available_if(lambda self: hasattr(self._estimator(), "predict_proba"))
    @refusing_leaks
    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return the mean of the three taggers' probabilities.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix with a row for each token and a column for
            each tag in `classes_`.
        """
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


def _agreed(first: Any, second: Any) -> dict[int, Any]:
    """Return the taggings that are the same in both, by their index."""
    return {
        row: tags for row, tags in tagged_rows(first).items() if tags == second[row]
    }


def _most_central(taggings: tuple[Any, ...]) -> list[Any]:
    """Choose a whole tagging, since a vote on each token could break a span."""
    if taggings[0] in taggings[1:]:
        return taggings[0]
    return max(taggings, key=lambda a: sum(sum(map(eq, a, b)) for b in taggings))

"""A dependency parser that learns from tags alone."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort.contrastive._options import read_option
from skfort.contrastive._parser._function_words import function_word_degrees
from skfort.contrastive._parser._groups import Group, group_sentences
from skfort.contrastive._parser._likelihood import NEIGHBORHOODS, mean_log_probability
from skfort.contrastive._parser._training import INITS, Solution, Trainer
from skfort.contrastive._parser._valence import with_unseen_tag
from skfort.corpus import (
    Vocabulary,
    check_sentences,
    check_weights,
    flatten,
    offsets_of,
    unflatten,
)
from skfort.features import SentenceInputMixin
from skfort.inference.tree import FREE, LOOSE, SPRAWL, STRICT, TreeScores, best_trees
from skfort.metrics import directed_attachment

_LEVELS = {None: FREE, "sprawl": SPRAWL, "loose": LOOSE, "strict": STRICT}

# Time is cubic in a sentence's length, and the weights are quadratic in the tags.
_LONGEST_PARSED = 1000
_LONGEST_SUMMED = 100
_MOST_TAGS = 500


class ContrastiveParser(SentenceInputMixin, BaseEstimator):
    """An unsupervised dependency parser, trained on sentences of part-of-speech tags.

    "DET NOUN VERB" was written, and "NOUN DET VERB" was not. Contrastive estimation
    looks for the grammar that best explains such choices: it moves weight to each
    sentence's trees from those of its slightly damaged neighbours. The grammar is
    the model with valence, and its trees are projective, with one root.

    By default, tags that look like those of function words are discouraged from
    being heads, and EM refines the result. With ``leaf_bias=0, locality=0``,
    ``refine=False`` gives plain contrastive estimation and ``neighborhood=None``
    plain EM.

    The tokens of X are tags, without punctuation. A `Sentence` may carry its words
    in ``extras["form"]``, which shows function words far more surely, and spans in
    ``meta["brackets"]``. `parser_input` makes such sentences.

    Parameters
    ----------
    neighborhood : {"DELORTRANS1", "TRANS1", "LENGTH"} or None, default="DELORTRANS1"
        What a sentence is contrasted with: one word deleted or two adjacent ones
        swapped; only the swaps; or every string of its length. None trains by EM.
    init : {"zero", "short", "harmonic"}, default="zero"
        The first weights. "short" is one round of EM on trees whose arcs weigh
        1 / distance. "harmonic" counts pairs of words by 1 / distance, without trees.
    l2 : float, default=0.01
        Contrastive estimation adds ``l2 / 2`` times the squared weights to the mean
        loss of a sentence: a prior of variance ``1 / (l2 * n_sentences)``.
    smoothing : float, default=0.1
        What EM adds to every count.
    locality : float, default=0.2
        The score that an arc loses for each word of its length, at most 5.
    leaf_bias : float, default=3.0
        The score that a function word loses for each dependent, and as the root.
    refine : bool, default=True
        Whether to run EM, without `locality`, from the contrastive weights and from
        the "short" start, and keep the likelier result.
    brackets : {"loose", "strict", "sprawl"} or None, default="loose"
        How the ``(start, stop)`` slices in ``meta["brackets"]`` bind trees, in both
        `fit` and `predict`. One word of a span has its head outside. Dependents
        outside are open to that word ("loose"), to none ("strict") or to any
        ("sprawl"). A sentence that no tree fits gets the next weaker rule.
    max_length : int, default=15
        Longer sentences are left out of training. At most 100.
    max_iter : int, default=100
        The most steps of each run of L-BFGS or EM.
    tol : float, default=1e-5
        A run ends when a step lowers its loss by less than this share.
    verbose : bool, default=None
        Show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    tags_ : Vocabulary
        The tags of the training sentences, sorted.
    function_word_degrees_ : ndarray of shape (n_tags,)
        The share of `leaf_bias` that each tag bears.
    arc_scores_ : ndarray of shape (2, 2, n_tags + 1, n_tags + 1)
        By the dependent's side (left, right), its rank there (nearest, later), the
        head's tag and its own. The last tag stands for any unseen one.
    root_scores_ : ndarray of shape (n_tags + 1,)
    n_iter_ : int
        The steps of all runs together.

    See Also
    --------
    AdjacentParser : The baseline, which attaches each word to its neighbour.
    parser_input : Drop punctuation and long sentences from tagged text.

    References
    ----------
    Klein and Manning (2004), for the model with valence. Smith and Eisner (2005,
    2006), for contrastive estimation and locality. Spitkovsky et al. (2010), for
    brackets from mark-up.

    Examples
    --------
    >>> text = ["DET NOUN VERB", "NOUN VERB", "DET NOUN VERB DET NOUN", "VERB"]
    >>> parser = ContrastiveParser().fit([line.split() for line in text] * 10)
    >>> parser.predict([["DET", "NOUN", "VERB", "DET", "NOUN"]])[0]
    [2, 3, 0, 5, 3]
    """

    def __init__(
        self,
        neighborhood: str | None = "DELORTRANS1",
        *,
        init: str = "zero",
        l2: float = 0.01,
        smoothing: float = 0.1,
        locality: float = 0.2,
        leaf_bias: float = 3.0,
        refine: bool = True,
        brackets: str | None = "loose",
        max_length: int = 15,
        max_iter: int = 100,
        tol: float = 1e-5,
        verbose: bool | None = None,
    ) -> None:
        self.neighborhood = neighborhood
        self.init = init
        self.l2 = l2
        self.smoothing = smoothing
        self.locality = locality
        self.leaf_bias = leaf_bias
        self.refine = refine
        self.brackets = brackets
        self.max_length = max_length
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a grammar.

        Parameters
        ----------
        X : sentences of tags
        y : ignored
            Trees may be passed, so that a search can score with them.
        """
        self._check_numbers()
        neighborhood = read_option(
            self.neighborhood, "neighborhood", (*NEIGHBORHOODS, None)
        )
        init = read_option(self.init, "init", INITS)
        sentences = check_sentences(X)
        short = [s for s in sentences if 0 < len(s) <= self.max_length]
        if not short:
            raise ValueError(
                f"X has no sentence of 1 to {self.max_length} words to learn from. "
                "Add shorter sentences, or raise max_length."
            )
        tokens = flatten(short)
        tags = Vocabulary(sorted(set(tokens)))
        if len(tags) > _MOST_TAGS:
            raise ValueError(
                f"X has {len(tags)} distinct tokens, and the limit is {_MOST_TAGS}. "
                "The parser reads part-of-speech tags, not words: see parser_input."
            )
        degrees = function_word_degrees(short, tags)
        trainer = Trainer(
            self._group(sentences, tags, self.max_length),
            -self.leaf_bias * degrees,
            self.smoothing,
            self.max_iter,
            self.tol,
            self.verbose,
        )
        best = self._train(trainer, neighborhood, init)
        self.arc_scores_, self.root_scores_ = with_unseen_tag(
            best.weights.to_scores(trainer.head_bias), np.bincount(tags.lookup(tokens))
        )
        self.tags_, self.function_word_degrees_ = tags, degrees
        self.n_iter_ = best.n_iter
        return self

    def _train(self, trainer: Trainer, neighborhood: str | None, init: str) -> Solution:
        start = trainer.start(init)
        if neighborhood is None:
            return trainer.em(start, self.locality)
        contrasted = trainer.contrast(start, neighborhood, self.l2, self.locality)
        if not self.refine:
            return contrasted
        # Each start sometimes ends in a poor optimum, which its likelihood gives away.
        starts = (contrasted.weights, trainer.start("short"))
        runs = [trainer.em(weights, locality=0.0) for weights in starts]
        n_iter = contrasted.n_iter + sum(run.n_iter for run in runs)
        return min(runs, key=lambda run: run.loss)._replace(n_iter=n_iter)

    def predict(self, X: Any) -> np.ndarray:
        """Return each sentence's best tree.

        Parameters
        ----------
        X : sentences of tags, of at most 1,000 words each
            A tag that training did not show behaves like the average word.

        Returns
        -------
        object ndarray of lists
            Each word's head, counted from 1, with 0 for the root.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        offsets = offsets_of(sentences)
        if len(too_long := np.flatnonzero(np.diff(offsets) > _LONGEST_PARSED)):
            raise ValueError(
                f"Sentence {too_long[0]} has {len(sentences[too_long[0]])} words, and "
                f"the limit is {_LONGEST_PARSED}. Split the text into sentences."
            )
        heads, model = np.zeros(offsets[-1], np.int64), self._model()
        for group in self._group(sentences, self.tags_, _LONGEST_PARSED):
            heads[group.positions], _ = best_trees(
                group.strings, *model, group.brackets
            )
        return unflatten(heads.tolist(), offsets)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return directed attachment or, without `y`, how well X is predicted.

        The label-free score is the log probability, per word, of each sentence among
        all strings of its length. That is one scale for every setting, but a better
        model of tags need not be a better parser: do not let it choose `leaf_bias`.
        It ignores brackets, and sentences of over 100 words.

        Parameters
        ----------
        X : sentences of tags
        y : one list of heads a sentence, default=None
        sample_weight : one number, or one list of numbers, a sentence, default=None
        """
        if y is not None:
            return directed_attachment(y, self.predict(X), sample_weight=sample_weight)
        check_is_fitted(self)
        sentences = check_sentences(X)
        groups = list(group_sentences(sentences, self.tags_, FREE, _LONGEST_SUMMED))
        if not groups:
            raise ValueError(f"X has no sentence of 1 to {_LONGEST_SUMMED} words.")
        weights = check_weights(sample_weight, offsets_of(sentences))
        if not any(weights[group.positions].any() for group in groups):
            raise ValueError(
                f"sample_weight is 0 for every sentence of 1 to {_LONGEST_SUMMED} "
                "words, so there is nothing to score."
            )
        return mean_log_probability(groups, weights, *self._model())

    def _model(self) -> tuple[TreeScores, np.ndarray]:
        distance = -float(self.locality) * np.arange(_LONGEST_PARSED)
        return TreeScores(self.arc_scores_, self.root_scores_), distance

    def _group(self, sentences: Any, tags: Vocabulary, longest: int) -> list[Group]:
        level = _LEVELS[read_option(self.brackets, "brackets", _LEVELS)]
        return list(group_sentences(sentences, tags, level, longest))

    def _check_numbers(self) -> None:
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(
            self.max_length, "max_length", Integral, min_val=1, max_val=_LONGEST_SUMMED
        )
        check_scalar(self.refine, "refine", (bool, np.bool_))
        ranges = {
            "l2": (0, 1e6),
            "smoothing": (1e-12, 1e6),
            "locality": (0, 5),
            "leaf_bias": (0, 100),
            "tol": (0, 1),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(
                    f"{name} must be a number from {low:g} to {high:g}, not {value!r}."
                )

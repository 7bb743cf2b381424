"""A dependency parser that learns from tags alone."""

from typing import Annotated, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort._utils import AnyCase, PositiveInt, Range, check_parameters, checked
from skfort.contrastive._parser._function_words import function_word_degrees
from skfort.contrastive._parser._groups import group_sentences
from skfort.contrastive._parser._likelihood import NEIGHBORHOODS, mean_log_probability
from skfort.contrastive._parser._training import INITS, GrammarTrainer, TrainedGrammar
from skfort.contrastive._parser._valence import with_unseen_tag
from skfort.corpus import (
    Sentences,
    TagLists,
    Vocabulary,
    Weights,
    check_sentences,
    check_weights,
    flatten,
    offsets_of,
    unflatten,
)
from skfort.features import SentenceInputMixin
from skfort.inference.tree import FREE, LOOSE, SPRAWL, STRICT, TreeScores, best_trees
from skfort.metrics import directed_attachment

_LEVELS = {"sprawl": SPRAWL, "loose": LOOSE, "strict": STRICT}
BracketRule = Annotated[str, AnyCase(tuple(_LEVELS))]

# Time is cubic in a sentence's length, and memory quadratic in the number of tags.
_MAX_PARSED_LENGTH = 1000
_MAX_SUMMED_LENGTH = 100
_MAX_TAGS = 500


class ContrastiveParser(SentenceInputMixin, BaseEstimator):
    """An unsupervised dependency parser, trained on sentences of part-of-speech tags.

    Someone wrote "DET NOUN VERB", and nobody wrote "NOUN DET VERB". Contrastive
    estimation looks for the grammar that best explains such choices. It raises the
    probability of each sentence against that of its *neighbourhood*, a set of slightly
    damaged copies. The grammar is the dependency model with valence. Its trees are
    projective, and have one root.

    By default, tags that look like those of function words are discouraged from being
    heads, and EM refines the result. For plain contrastive estimation, set
    ``leaf_bias=0, locality=0, refine=False``. For plain EM, set
    ``leaf_bias=0, locality=0, neighborhood=None``.

    The tokens of X are tags, without punctuation. A `Sentence` may also carry its words
    in ``extras["form"]``, from which function words are found far more reliably. It
    may carry known phrases in ``meta["brackets"]``. `parser_input` makes such
    sentences.

    Parameters
    ----------
    neighborhood : {"DELORTRANS1", "TRANS1", "LENGTH"} or None, default="DELORTRANS1"
        The strings that a sentence is contrasted with. "TRANS1" is its copies with two
        adjacent words swapped. "DELORTRANS1" adds its copies with one word deleted.
        "LENGTH" is every string of its length. None trains by EM instead.
    init : {"zero", "short", "harmonic"}, default="zero"
        The initial weights. "zero" makes all trees equally likely. "short" runs one
        round of EM in which an arc's weight is 1 / distance. "harmonic" counts each
        pair of words as 1 / distance of an arc, without building trees.
    l2 : float, default=0.01
        The strength of the L2 penalty. Contrastive estimation adds ``l2 / 2`` times the
        sum of the squared weights to the mean loss per sentence. That equals a Gaussian
        prior of variance ``1 / (l2 * n_sentences)``.
    smoothing : float, default=0.1
        The pseudo-count that EM adds to every count.
    locality : float, default=0.2
        The penalty on an arc's score for each word of its length, from 0 to 5. Larger
        values favour short arcs.
    leaf_bias : float, default=3.0
        The penalty that a function word pays for each dependent, and for being the
        root. Larger values keep function words at the leaves of the tree.
    refine : bool, default=True
        Whether to finish with EM. It runs twice without `locality`, from the
        contrastive weights and from the "short" start. The likelier result is kept.
    brackets : {"loose", "strict", "sprawl"} or None, default="loose"
        How the ``(start, stop)`` slices in ``meta["brackets"]`` constrain trees, in
        both `fit` and `predict`. Exactly one word of a span has its head outside it.
        With "loose", only that word may have dependents outside the span. With
        "strict" no word may, and with "sprawl" any word may. A sentence that no tree
        fits gets the next weaker rule. None ignores the brackets.
    max_length : int, default=15
        Longer sentences are left out of training. It may be at most 100.
    max_iter : int, default=100
        The maximum number of steps in each run of L-BFGS or EM.
    tol : float, default=1e-5
        A run ends when a step lowers its loss by less than this fraction.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit has
        taken two seconds.

    Attributes
    ----------
    tags_ : Vocabulary
        The tags of the training sentences, sorted.
    function_word_degrees_ : ndarray of shape (n_tags,)
        How much each tag looks like that of a function word, from 0 to 1. The tag pays
        this fraction of `leaf_bias`.
    arc_scores_ : ndarray of shape (2, 2, n_tags + 1, n_tags + 1)
        The score of each arc. The axes are the dependent's side (left or right), its
        rank on that side (nearest or later), the head's tag and the dependent's tag.
        The last tag stands for any unseen one.
    root_scores_ : ndarray of shape (n_tags + 1,)
        The score of each tag as the root.
    n_iter_ : int
        The number of steps in all runs together.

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
        neighborhood: Annotated[str, AnyCase(NEIGHBORHOODS)] | None = "DELORTRANS1",
        *,
        init: Annotated[str, AnyCase(INITS)] = "zero",
        l2: Annotated[float, Range(0, 1e6)] = 0.01,
        smoothing: Annotated[float, Range(1e-12, 1e6)] = 0.1,
        locality: Annotated[float, Range(0, 5)] = 0.2,
        leaf_bias: Annotated[float, Range(0, 100)] = 3.0,
        refine: bool = True,
        brackets: BracketRule | None = "loose",
        max_length: Annotated[int, Range(1, _MAX_SUMMED_LENGTH)] = 15,
        max_iter: PositiveInt = 100,
        tol: Annotated[float, Range(0, 1)] = 1e-5,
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

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Learn a grammar.

        Parameters
        ----------
        X : list of list of str
            The training sentences, as part-of-speech tags.
        y : list of list of int, default=None
            Ignored. Trees may be passed so that a search can score with them.

        Returns
        -------
        self
            The fitted parser.
        """
        check_parameters(self)
        sentences = check_sentences(X)
        short = [s for s in sentences if 0 < len(s) <= self.max_length]
        if not short:
            raise ValueError(
                f"X has no sentence of 1 to {self.max_length} words to learn from. "
                "Add shorter sentences, or raise max_length."
            )
        tokens = flatten(short)
        tags = Vocabulary(sorted(set(tokens)))
        if len(tags) > _MAX_TAGS:
            raise ValueError(
                f"X has {len(tags)} distinct tokens, and the limit is {_MAX_TAGS}. "
                "The parser reads part-of-speech tags, not words: see parser_input."
            )
        degrees = function_word_degrees(short, tags)
        trainer = GrammarTrainer(
            group_sentences(sentences, tags, _level(self.brackets), self.max_length),
            -self.leaf_bias * degrees,
            self.smoothing,
            self.max_iter,
            self.tol,
            self.verbose,
        )
        best = self._train(trainer)
        self.arc_scores_, self.root_scores_ = with_unseen_tag(
            best.weights.to_scores(trainer.head_bias), np.bincount(tags.lookup(tokens))
        )
        self.tags_, self.function_word_degrees_ = tags, degrees
        self.n_iter_ = best.n_iter
        return self

    def _train(self, trainer: GrammarTrainer) -> TrainedGrammar:
        start = trainer.start(self.init.lower())
        if self.neighborhood is None:
            return trainer.em(start, self.locality)
        neighborhood = self.neighborhood.upper()
        contrasted = trainer.contrast(start, neighborhood, self.l2, self.locality)
        if not self.refine:
            return contrasted
        # Either start may end in a poor local optimum, which has a lower likelihood.
        starts = (contrasted.weights, trainer.start("short"))
        runs = [trainer.em(weights, locality=0.0) for weights in starts]
        n_iter = contrasted.n_iter + sum(run.n_iter for run in runs)
        return min(runs, key=lambda run: run.loss)._replace(n_iter=n_iter)

    def predict(self, X: Sentences) -> np.ndarray:
        """Return each sentence's best tree.

        Parameters
        ----------
        X : list of list of str
            Sentences of at most 1,000 part-of-speech tags. A tag that was not seen in
            training behaves like the average word.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of heads for each sentence. A head is a word's position, counted
            from 1. The root's head is 0.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        offsets = offsets_of(sentences)
        if len(too_long := np.flatnonzero(np.diff(offsets) > _MAX_PARSED_LENGTH)):
            raise ValueError(
                f"Sentence {too_long[0]} has {len(sentences[too_long[0]])} words, and "
                f"the limit is {_MAX_PARSED_LENGTH}. Split the text into sentences."
            )
        heads, model = np.zeros(offsets[-1], np.int64), self._model()
        level = _level(self.brackets)
        groups = group_sentences(sentences, self.tags_, level, _MAX_PARSED_LENGTH)
        for strings, positions, brackets in groups:
            heads[positions], _ = best_trees(strings, *model, brackets)
        return unflatten(heads.tolist(), offsets)

    def score(
        self,
        X: Sentences,
        y: TagLists | None = None,
        sample_weight: Weights | None = None,
    ) -> float:
        """Return directed attachment or, without `y`, a score that needs no trees.

        That score is the log probability, per word, of each sentence among all strings
        of its length. It ignores brackets, and sentences of over 100 words. It has the
        same scale for all settings. But a better model of tags need not be a better
        parser, so do not use it to choose `leaf_bias`.

        Parameters
        ----------
        X : list of list of str
            The sentences to score on, as part-of-speech tags.
        y : list of list of int, default=None
            The correct heads, counted from 1, with 0 for the root.
        sample_weight : list of float or list of list of float, default=None
            A weight for each sentence, or for each word.

        Returns
        -------
        float
            The score. Higher is better.
        """
        if y is not None:
            return directed_attachment(y, self.predict(X), sample_weight=sample_weight)
        check_is_fitted(self)
        sentences = check_sentences(X)
        groups = group_sentences(sentences, self.tags_, FREE, _MAX_SUMMED_LENGTH)
        if not groups:
            raise ValueError(f"X has no sentence of 1 to {_MAX_SUMMED_LENGTH} words.")
        weights = check_weights(sample_weight, offsets_of(sentences))
        if not any(weights[group.positions].any() for group in groups):
            raise ValueError(
                f"sample_weight is 0 for every sentence of 1 to {_MAX_SUMMED_LENGTH} "
                "words, so there is nothing to score."
            )
        return mean_log_probability(groups, weights, *self._model())

    def _model(self) -> tuple[TreeScores, np.ndarray]:
        """Return the scores of arcs and roots, and those of each length of arc."""
        distance = -float(self.locality) * np.arange(_MAX_PARSED_LENGTH)
        return TreeScores(self.arc_scores_, self.root_scores_), distance


@checked
def _level(brackets: BracketRule | None) -> int:
    """Return the level of a rule, which may have been set since ``fit``."""
    return FREE if brackets is None else _LEVELS[brackets.lower()]

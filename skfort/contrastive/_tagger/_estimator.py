"""A tagger that learns from raw text and a dictionary."""

from collections import deque
from collections.abc import Container
from copy import deepcopy
from itertools import islice
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from skfort._utils import AnyCase, NonNegative, PositiveInt, materialize, progress
from skfort._utils._lbfgs import lbfgs_steps
from skfort.contrastive._tagger._context import (
    ContextClassifier,
    context_rows,
    revise_unlisted,
)
from skfort.contrastive._tagger._guesser import Guesser, spelling_features
from skfort.contrastive._tagger._guide import N_ROUNDS, guide_rounds
from skfort.contrastive._tagger._objective import ContrastiveLoss
from skfort.corpus import (
    Labels,
    Sentences,
    TagLists,
    Vocabulary,
    check_sentences,
    flatten,
    language_of,
    lower_case,
)
from skfort.features import TokenFeatures, check_matrix, feature_steps, fit_features
from skfort.inference.lattice import (
    NEIGHBORHOODS,
    Chains,
    Lexicon,
    Neighborhoods,
    posteriors,
)
from skfort.taggers import (
    DictionaryTaggerMixin,
    IndexedText,
    Taggings,
    TagsByWord,
    has_usual_features,
    target_params,
    weights_of,
)

# DEL1SUBSEQUENCE deletes every span, so its cost is quadratic in a sentence's length.
_MAX_SUBSEQUENCE_LENGTH = 500


class ContrastiveTagger(DictionaryTaggerMixin, BaseEstimator):
    """A tagger that learns from raw text and a dictionary, with no tagged sentence.

    Someone wrote "the leaves fall", and nobody wrote "leaves the fall". Contrastive
    estimation looks for the tags that best explain such choices. It raises the
    probability of each sentence against that of its *neighbourhood*, a set of slightly
    damaged copies. The model is log-linear. Its features are tag trigrams, pairs of a
    word and a tag, and spelling.

    Real dictionaries have stray entries, such as "a" as a list marker, and plain
    contrastive estimation then gives every "a" that tag. So by default a *guide* first
    estimates each token's tag probabilities, by comparing its context with those of
    other words. Training stays close to these estimates. With ``guide=False`` and
    ``spelling=False``, this is the published method.

    Parameters
    ----------
    dictionary : mapping of str to tags, default=None
        The tag or tags that each word may take. An unlisted word, or one with no
        tags, may take any. The entry ``"<num>"`` serves unlisted numbers in digits.
        An entry may map its tags to weights, such as counts. Tags under a twentieth
        of the word's best weight are then dropped. Tags learnt from `y` are added to
        the dictionary.
    learn_from_y : "auto" or bool, default="auto"
        Whether the tags in `y` train the tagger. With "auto", they do unless there
        is a dictionary and `y` tags the whole text. Such a `y` is only for scoring,
        as in a grid search.
    neighborhood : str, default="DELORTRANS1"
        The strings that a sentence is contrasted with, named in any letter case.

        - "DEL1WORD": its copies with one word deleted.
        - "TRANS1": its copies with two adjacent words swapped.
        - "DELORTRANS1": both of those.
        - "DEL1SUBSEQUENCE": its copies with one span deleted. Sentences may then
          have at most 500 tokens.
        - "LENGTH": every string of its length.
    guide : bool, default=True
        Whether to use the guide. It also narrows each unlisted word to the tags that
        its spelling, its stem or its entry in another letter case makes plausible.
    spelling : bool, default=True
        Whether the model and the guide use `features`, and the lengths of words.
    features : transformer, default=None
        The transformer that describes a word's spelling. It sees each word as a
        sentence of its own. None means affixes and shape, as
        ``TokenFeatures(word=False, window=0, suffixes=5)`` gives them. In a pipeline,
        None means the earlier feature steps, unless they are just ``TokenFeatures()``.
        A transformer whose ``fit`` takes a ``target`` receives the sentences of X.
    context_features : transformer, default=None
        A transformer that describes each token in its sentence, such as
        `EncoderFeatures`. A classifier on these features learns from the listed words,
        and corrects the model's tags. `predict` then runs the transformer too.
    ngram : {2, 3}, default=3
        Whether transitions are tag bigrams or trigrams.
    l2 : float, default=1.0
        The strength of the L2 penalty, which is ``l2 / 2`` times the sum of the squared
        weights. That equals a Gaussian prior of variance ``1 / l2``.
    max_iter : int, default=100
        The maximum number of L-BFGS steps.
    tol : float, default=1e-4
        Training ends when a step changes the loss by no more than this fraction.
    verbose : bool, default=None
        Whether to show a progress bar. None shows one on a terminal, once the fit has
        taken two seconds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The tags that the tagger can give.
    scheme_ : str or None
        The span scheme that predictions follow, if any.
    dictionary_ : TagDictionary
        The dictionary as arrays, with the tags that were learnt from `y`.
    features_ : transformer or None
        The fitted spelling features, or None if `spelling` is False.
    context_features_ : transformer or None
        The fitted `context_features`.
    words_ : Vocabulary
        The words of the training text.
    emissions_ : ndarray of shape (n_words, n_classes)
        The weight of each word with each tag, which is 0 for a forbidden tag. The
        weight of a tagging is the product of its emissions and transitions.
    transitions_ : ndarray of shape (n_classes + 1 or 1, n_classes + 1, n_classes + 1)
        The weight of three tags in a row. The last tag is the sentence boundary.
    loss_curve_ : list of float
        The loss after each step.
    n_iter_ : int
        The number of steps that were taken.

    See Also
    --------
    skfort.taggers.HMMTagger : The baseline, trained by EM.
    skfort.io.read_dictionary : Reads a dictionary from a file.
    contrastive_scorer : Chooses settings without tags.

    References
    ----------
    Smith and Eisner (2005), "Contrastive estimation: training log-linear models on
    unlabeled data".

    Examples
    --------
    >>> dictionary = {"the": "DET", "tree": "NOUN", "grows": "VERB", "she": "PRON"}
    >>> dictionary["leaves"] = {"NOUN", "VERB"}
    >>> text = ["the tree grows", "she grows the tree", "she leaves the leaves"]
    >>> X = [line.split() for line in text]
    >>> ContrastiveTagger(dictionary).fit(X).predict(X)[2]
    ['PRON', 'VERB', 'DET', 'NOUN']
    """

    # Older files have neither.
    context_features_: Any = None
    _context: ContextClassifier | None = None

    def __init__(
        self,
        dictionary: TagsByWord | None = None,
        *,
        learn_from_y: Literal["auto"] | bool = "auto",
        neighborhood: Annotated[str, AnyCase(NEIGHBORHOODS)] = "DELORTRANS1",
        guide: bool = True,
        spelling: bool = True,
        features: BaseEstimator | None = None,
        context_features: BaseEstimator | None = None,
        ngram: Literal[2, 3] = 3,
        l2: NonNegative = 1.0,
        max_iter: PositiveInt = 100,
        tol: NonNegative = 1e-4,
        verbose: bool | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.learn_from_y = learn_from_y
        self.neighborhood = neighborhood
        self.guide = guide
        self.spelling = spelling
        self.features = features
        self.context_features = context_features
        self.ngram = ngram
        self.l2 = l2
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : list of list of str
            The training sentences.
        y : list of list of tags, default=None
            The tags that are known. A tag may be None (unknown) or a set (any of
            these). `learn_from_y` says whether they are used.

        Returns
        -------
        self
            The fitted tagger.
        """
        X = materialize(X)
        sentences, labels = self._start_fit(X, y)
        if self.guide:
            seen = set(flatten(sentences))
            sentences = self._lower_first_words(sentences, seen, labels)
        text = IndexedText.of(sentences)
        neighborhood, lengths = self.neighborhood.upper(), np.diff(text.offsets)
        if neighborhood == "DEL1SUBSEQUENCE" and max(lengths) > _MAX_SUBSEQUENCE_LENGTH:
            raise ValueError(
                f"Sentence {lengths.argmax()} has {lengths.max()} tokens, and the "
                f"limit for DEL1SUBSEQUENCE is {_MAX_SUBSEQUENCE_LENGTH}, since its "
                "cost is quadratic. Split the sentence, or choose another neighborhood."
            )
        self.words_ = Vocabulary(text.words)
        self._fit_features(X, sentences, text.words)
        self.context_features_, self._context = None, None
        if self.context_features is not None:
            self.context_features_, tokens = (
                clone(self.context_features),
                check_sentences(X),
            )
            matrix = fit_features(self.context_features_, tokens, None, None)
            rows = context_rows(check_matrix(matrix, self))

        priors = self._fit_priors(text, labels)
        lexicon, prior = Lexicon.from_mask(priors > 0), priors[priors > 0]
        neighborhoods = Neighborhoods(text.codes, text.offsets, lexicon, neighborhood)
        evidence = given = self._label_evidence(labels, text, lexicon)
        is_listed = self.dictionary_.lookup(text.words).sum(axis=1) > 0
        if self._guesser is not None:
            rounds = guide_rounds(text, lexicon, prior, self._guesser, given)
            (guessed,) = deque(progress(rounds, N_ROUNDS, "Guide", self.verbose), 1)
            rates = self._guesser.base_rates
            evidence = revise_unlisted(
                text, lexicon, guessed, priors, rates, is_listed, given
            )
        chains = Chains(text.codes, text.offsets, lexicon, evidence)
        spelling = spelling_features(self.features_, text.words)
        shape, l2 = self._transition_shape, self.l2
        self._train(
            ContrastiveLoss(chains, neighborhoods, lexicon, prior, spelling, shape, l2)
        )
        if self.context_features_ is not None:
            opinions, permitted = self._opinions(text)
            if labels is not None:
                permitted &= labels.allowed(self.classes_)[labels.codes]
            self._context = ContextClassifier(
                rows, text, opinions, permitted, is_listed
            )
        return self

    def _fit_features(
        self, X: Sentences, sentences: list[list[str]], words: list[str]
    ) -> None:
        """Fit the spelling features, or take them from earlier steps of a pipeline."""
        self.features_ = None
        earlier = () if has_usual_features(X) else feature_steps(X)
        if self.spelling and self.features is None and earlier:
            self.features_ = make_pipeline(*deepcopy(earlier))
        elif self.spelling:
            default = TokenFeatures(word=False, window=0, suffixes=5)
            self.features_ = clone(default if self.features is None else self.features)
            listed = self.dictionary_.words if self.guide else ()
            alone = [[word] for word in dict.fromkeys([*words, *listed])]
            # Lone words have no context, so features that need one get the sentences.
            with config_context(enable_metadata_routing=False):
                self.features_.fit(alone, **target_params(self.features_, sentences))

    def _fit_priors(self, text: IndexedText, labels: Labels | None) -> np.ndarray:
        """Return each word's weight with each tag, before training."""
        self._guesser = None
        if not self.guide:
            return self._prior(text.words)
        self._guesser = Guesser(
            self.dictionary_, self.features_, text.words, text.counts, self._tag_weights
        )
        # A word must keep every tag that y gives it, however implausible.
        needed = np.zeros((len(text.words), len(self.classes_)), bool)
        if labels is not None:
            stated = labels.allowed(self.classes_)
            stated[stated.all(axis=1)] = False
            np.logical_or.at(needed, text.codes, stated[labels.codes])
        return self._guesser.prior(text.words, text.counts, needed)

    def _prior(self, words: list[str]) -> np.ndarray:
        """Return each word's weight with each tag, if nothing else is known of it."""
        if self._guesser is not None:
            return self._guesser.prior(words)
        weights = weights_of(words, self.dictionary_, self._tag_weights)
        return weights + ~weights.any(axis=1, keepdims=True)

    def _train(self, objective: ContrastiveLoss) -> None:
        x, losses = objective.start, []
        # Preconditioning takes larger steps for rare tags. Without a guide, common
        # words would then end up with those tags.
        curvature = objective.curvature() if self.guide else None
        steps = islice(lbfgs_steps(objective, x, curvature=curvature), self.max_iter)
        for step, loss in progress(steps, self.max_iter, "Contrast", self.verbose):
            x = step
            losses.append(loss)
            if self._has_converged(losses):
                break
        emissions, transitions = objective.potentials(x)
        _, spelling, _ = objective.split(x)
        self.emissions_ = objective.lexicon.to_matrix(emissions)
        self._spelling_weights = spelling.copy()
        self.loss_curve_, self.n_iter_ = losses, len(losses)
        self.transitions_ = transitions

    def _lower_first_words(
        self,
        sentences: list[list[str]],
        seen: Container[str],
        labels: Labels | None = None,
    ) -> list[list[str]]:
        """Put an unlisted first word in lower case, if that form is listed or seen."""
        listed = self.dictionary_.words
        result = list(sentences)
        for index, sentence in enumerate(sentences):
            if not sentence or sentence[0] in listed:
                continue
            given = labels and labels.values[labels.codes[labels.offsets[index]]]
            if given is not None:
                continue  # The entry of the lower-case form might contradict its tags.
            lower = lower_case(sentence[0], language_of(sentence))
            if lower in listed or lower in seen:
                result[index] = [lower, *sentence[1:]]
        return result

    def _index(self, sentences: list[list[str]]) -> IndexedText:
        if self._guesser is not None:
            sentences = self._lower_first_words(sentences, self.words_)
        return IndexedText.of(sentences)

    def _opinions(self, text: IndexedText) -> tuple[np.ndarray, np.ndarray]:
        """Return the tag probabilities of each token, and the tags that it may take."""
        permitted = self.dictionary_.permitted(text.words)[text.codes]
        return posteriors(*self._weigh(text)), permitted

    def _taggings(self, X: Sentences) -> Taggings:
        if self._context is None:
            return super()._taggings(X)
        sentences = check_sentences(X)
        text = self._encode(sentences)
        rows = context_rows(self.context_features_.transform(sentences))
        weights = self._context.correct(rows, *self._opinions(text))
        # Each token is a word of its own. The opinions hold the transitions already.
        lexicon, size = Lexicon.from_mask(weights > 0), len(self.classes_) + 1
        transitions = self._keep_spans(np.ones((1, size, size)))
        codes = np.arange(len(weights), dtype=text.codes.dtype)
        return Taggings(codes, text.offsets, lexicon, weights[weights > 0], transitions)

    def _emissions(self, words: list[str]) -> np.ndarray:
        rows = self.words_.lookup(words)
        weights = self.emissions_[rows]
        if unseen := [word for word, row in zip(words, rows, strict=True) if row < 0]:
            prior = self._prior(unseen)
            scores = spelling_features(self.features_, unseen) @ self._spelling_weights
            # Scaling a word's weights changes no result, and prevents underflow.
            scores = np.where(prior, scores, -np.inf)
            weights[rows < 0] = prior * softmax(scores, axis=1)
        return weights

    def __sklearn_is_fitted__(self) -> bool:
        is_unfinished = self.context_features_ is not None and self._context is None
        return super().__sklearn_is_fitted__() and not is_unfinished


def contrastive_scorer(
    estimator: BaseEstimator, X: Sentences, y: TagLists | None = None
) -> float:
    """Score a tagger without tags, by how well it tells sentences from scrambled ones.

    The score is the log probability, per token, of picking each sentence from among
    its copies with two adjacent words swapped. Higher is better. It is what
    `ContrastiveTagger` and `HMMTagger` return from ``score(X)``, so a search with no
    `y` uses it by itself. Name it as ``scoring`` when `fit` gets a partial `y`.

    On held-out text it fairly compares settings that decide how much a model
    overfits: `l2`, `smoothing`, `spelling`, `features` and `ngram`. It cannot compare
    dictionaries, neighbourhoods, values of `guide`, or the two taggers. The reason is
    that it rewards any tagging that predicts word order, even a wrong one.

    Parameters
    ----------
    estimator : estimator
        A fitted `ContrastiveTagger` or `HMMTagger`, or a pipeline that ends in one.
    X : list of list of str
        The sentences to score on.
    y : list of list of tags, default=None
        Ignored. It is there because scikit-learn passes it to a scorer.

    Returns
    -------
    float
        The mean log probability per token, which is at most 0.

    Examples
    --------
    >>> dictionary = {"the": "DET", "tree": "NOUN", "grows": "VERB"}
    >>> good, bad = [["the", "tree", "grows"]], [["tree", "the", "grows"]]
    >>> tagger = ContrastiveTagger(dictionary).fit(good)
    >>> contrastive_scorer(tagger, good) > contrastive_scorer(tagger, bad)
    True
    """
    return estimator.score(X)

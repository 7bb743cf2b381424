"""A tagger that learns from raw text and a dictionary."""

from collections.abc import Container, Mapping
from copy import deepcopy
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy import sparse as sp
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from skfort._utils import check_number, check_option, progress
from skfort.contrastive._options import read_option
from skfort.contrastive._tagger._guesser import Guesser, spell
from skfort.contrastive._tagger._guide import N_ROUNDS, guide_rounds
from skfort.contrastive._tagger._objective import Objective
from skfort.corpus import Labels, Vocabulary, flatten, language_of, lower_case
from skfort.features import TokenFeatures, feature_steps
from skfort.inference.lattice import NEIGHBORHOODS, Chains, Lexicon, Neighborhoods
from skfort.inference.optimize import lbfgs_steps
from skfort.taggers import (
    DictionaryTaggerMixin,
    Text,
    has_usual_features,
    target_params,
)


class ContrastiveTagger(DictionaryTaggerMixin, BaseEstimator):
    """A tagger that learns from raw text and a dictionary, with no tagged sentence.

    "the leaves fall" was written, and "leaves the fall" was not. Contrastive
    estimation looks for the tags that best explain such choices: it moves weight to
    each sentence's taggings from those of its slightly damaged neighbours. The model
    is log-linear, over tag trigrams, pairs of a word and a tag, and spelling.

    Left alone, it lets a stray entry capture a common word, as when "a" is also listed
    as a list marker. So by default a guide first tags the text softly, by comparing
    each word with other words, and training stays near that tagging.
    ``guide=False, spelling=False`` gives the published method.

    Parameters
    ----------
    dictionary : mapping of str to tags, default=None
        The tag or tags that each word may take. An unlisted word, or one with no
        tags, may take any. The entry ``"<num>"`` serves unlisted numbers in digits.
        Tags learnt from `y` are added to the dictionary.
    learn_from_y : "auto" or bool, default="auto"
        Whether the tags in `y` train the tagger. With "auto" and a dictionary, a `y`
        that tags the whole text is only for scoring, as in a search. A few tagged
        sentences among untagged ones train, and so does any `y` without a dictionary.
    neighborhood : str, default="DELORTRANS1"
        What a sentence is contrasted with: its copies with one word deleted
        ("DEL1WORD"), two adjacent words swapped ("TRANS1"), either ("DELORTRANS1"),
        or one span deleted ("DEL1SUBSEQUENCE", for sentences of up to 500 tokens);
        or every string of its length ("LENGTH").
    guide : bool, default=True
        Whether to use the guide. It also narrows each unlisted word to the tags that
        its spelling, or its entry in another letter case, makes plausible.
    spelling : bool, default=True
        Whether the model and the guide use `features`, and the lengths of words.
    features : transformer, default=None
        It is given each word as a sentence of its own. None means
        ``TokenFeatures(word=False, window=0, suffixes=5)``: affixes and shape. In
        a pipeline, earlier feature steps other than plain ``TokenFeatures()`` take
        the place of that. A transformer that takes a ``target`` gets the text of X.
    ngram : {2, 3}, default=3
        Whether transitions are tag bigrams or trigrams.
    l2 : float, default=1.0
        The loss has ``l2 / 2`` times the squared weights: a prior of variance
        ``1 / l2``.
    max_iter : int, default=100
        The most steps of L-BFGS.
    tol : float, default=1e-4
        Training ends when a step changes the loss by no more than this share.
    verbose : bool, default=None
        Show a progress bar. None shows one on a terminal after two seconds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    scheme_ : str or None
        The span scheme that predictions follow, if any.
    dictionary_ : TagDictionary
    features_ : fitted transformer or None
    words_ : Vocabulary
        The words of the training text.
    emissions_ : ndarray of shape (n_words, n_classes)
        The factor that a word and its tag give a tagging. It is 0 if they may not meet.
    transitions_ : ndarray of shape (n_classes + 1 or 1, n_classes + 1, n_classes + 1)
        The factor of three tags in a row. The last tag is the sentence boundary.
    loss_curve_ : list of float
    n_iter_ : int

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

    def __init__(
        self,
        dictionary: Mapping[str, Any] | None = None,
        *,
        learn_from_y: bool | str = "auto",
        neighborhood: str = "DELORTRANS1",
        guide: bool = True,
        spelling: bool = True,
        features: Any = None,
        ngram: int = 3,
        l2: float = 1.0,
        max_iter: int = 100,
        tol: float = 1e-4,
        verbose: bool | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.learn_from_y = learn_from_y
        self.neighborhood = neighborhood
        self.guide = guide
        self.spelling = spelling
        self.features = features
        self.ngram = ngram
        self.l2 = l2
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : sentences
        y : one list of tags a sentence, default=None
            Whatever is known. A tag may be None (unknown) or a set (any of these).
            See `learn_from_y`.
        """
        neighborhood = read_option(self.neighborhood, "neighborhood", NEIGHBORHOODS)
        check_option(self.guide, "guide", (True, False))
        check_option(self.spelling, "spelling", (True, False))
        check_number(self.l2, "l2")
        sentences, labels = self._start_fit(X, y)
        if self.guide:
            sentences = self._undo_capitals(sentences, set(flatten(sentences)), labels)
        text = Text.of(sentences)
        self.words_ = Vocabulary(text.words)
        self._fit_features(X, sentences, text.words)

        priors = self._fit_priors(text, labels)
        lexicon, prior = Lexicon.from_mask(priors > 0), priors[priors > 0]
        neighborhoods = Neighborhoods(text.codes, text.offsets, lexicon, neighborhood)
        evidence = self._given_tags(labels, text, lexicon)
        if self._guesser is not None:
            rounds = guide_rounds(text, lexicon, prior, self._guesser, evidence)
            for beliefs in progress(rounds, N_ROUNDS, "Guide", self.verbose):
                evidence = beliefs
        chains = Chains(text.codes, text.offsets, lexicon, evidence)
        spelling = self._spell(text.words)
        shape = self._transition_shape
        self._train(
            Objective(chains, neighborhoods, lexicon, prior, spelling, shape, self.l2)
        )
        return self

    def _fit_features(
        self, X: Any, sentences: list[list[str]], words: list[str]
    ) -> None:
        self.features_ = None
        earlier = () if has_usual_features(X) else feature_steps(X)
        if self.spelling and self.features is None and earlier:
            self.features_ = make_pipeline(*deepcopy(earlier))
        elif self.spelling:
            default = TokenFeatures(word=False, window=0, suffixes=5)
            self.features_ = clone(default if self.features is None else self.features)
            listed = self.dictionary_.words if self.guide else ()
            alone = [[word] for word in dict.fromkeys([*words, *listed])]
            # Features that learn from contexts find none in lone words.
            with config_context(enable_metadata_routing=False):
                self.features_.fit(alone, **target_params(self.features_, sentences))

    def _fit_priors(self, text: Text, labels: Labels | None) -> np.ndarray:
        """Return each word's weight with each tag, before training."""
        self._guesser = None
        if not self.guide:
            return self.dictionary_.permitted(text.words).astype(np.float64)
        self._guesser = Guesser(
            self.dictionary_, self.features_, text.words, text.counts
        )
        needed = np.zeros((len(text.words), len(self.classes_)), bool)
        if labels is not None:
            stated = labels.allowed(self.classes_)
            stated[stated.all(axis=1)] = False
            np.logical_or.at(needed, text.codes, stated[labels.codes])
        return self._guesser.prior(text.words, text.counts, needed)

    def _spell(self, words: list[str]) -> sp.csr_array:
        if self.features_ is None:
            return sp.csr_array((len(words), 0))
        return spell(self.features_, words)

    def _train(self, objective: Objective) -> None:
        x, losses = objective.start, []
        # Without a guide, larger steps for rare tags would let them capture words.
        curvature = objective.curvature() if self.guide else None
        steps = islice(lbfgs_steps(objective, x, curvature=curvature), self.max_iter)
        for step, loss in progress(steps, self.max_iter, "Contrast", self.verbose):
            x = step
            losses.append(loss)
            if self._has_converged(losses):
                break
        emissions, transitions = objective.potentials(x)
        self.emissions_ = objective.lexicon.to_matrix(emissions)
        self._spelling_weights = objective.split(x).spelling.copy()
        self.loss_curve_, self.n_iter_ = losses, len(losses)
        self.transitions_ = transitions

    def _undo_capitals(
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

    def _text(self, sentences: list[list[str]]) -> Text:
        if self._guesser is not None:
            sentences = self._undo_capitals(sentences, self.words_)
        return Text.of(sentences)

    def _emissions(self, words: list[str]) -> np.ndarray:
        rows = self.words_.lookup(words)
        weights = self.emissions_[rows]
        if unseen := [word for word, row in zip(words, rows, strict=True) if row < 0]:
            guesser, dictionary = self._guesser, self.dictionary_
            prior = guesser.prior(unseen) if guesser else dictionary.permitted(unseen)
            scores = self._spell(unseen) @ self._spelling_weights
            # A word's scale changes no result, and its best tag must not underflow.
            weights[rows < 0] = prior * softmax(
                np.where(prior, scores, -np.inf), axis=1
            )
        return weights


def contrastive_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score a tagger without tags, by how well it tells sentences from scrambled ones.

    The score is the log probability, per token, of picking each sentence from among
    its copies with two adjacent words swapped. Higher is better. It is what
    `ContrastiveTagger` and `HMMTagger` return from ``score(X)``, so a search with no
    `y` uses it by itself. Name it as ``scoring`` when `fit` gets a partial `y`.

    On held-out text it fairly compares settings that decide how much a model
    overfits: `l2`, `smoothing`, `spelling`, `features` and `ngram`. It cannot compare
    dictionaries, neighbourhoods, values of `guide`, or the two taggers. It rewards
    any use of the tags that predicts word order, even giving a word the wrong tag.

    Parameters
    ----------
    estimator : fitted ContrastiveTagger or HMMTagger, or a Pipeline that ends in one
    X : sentences
    y : ignored

    Examples
    --------
    >>> dictionary = {"the": "DET", "tree": "NOUN", "grows": "VERB"}
    >>> good, bad = [["the", "tree", "grows"]], [["tree", "the", "grows"]]
    >>> tagger = ContrastiveTagger(dictionary).fit(good)
    >>> contrastive_scorer(tagger, good) > contrastive_scorer(tagger, bad)
    True
    """
    return estimator.score(X)

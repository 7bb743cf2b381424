"""What the taggers that learn from a dictionary share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_parameters, factorize
from skfort.corpus import (
    Labels,
    Sentences,
    Tag,
    TagDictionary,
    TagLists,
    Weights,
    check_outside,
    check_sentences,
    compose_sentence,
    count_by_sentence,
    decode_spans,
    detect_scheme,
    flatten,
    list_phrases,
    offsets_of,
    permitted_transitions,
    rewrite_spans,
    spell_as_phrases,
    tags_after_repair,
    unflatten,
)
from skfort.inference.lattice import Chains, Lexicon, Neighborhoods, posteriors, viterbi
from skfort.taggers._base import TaggerMixin
from skfort.taggers._tag_weights import relative_weights, weight_table

_MAX_TRIGRAM_TAGS = 200
# A y that tags more than this share of the sentences is taken to be for scoring.
_WHOLE_TEXT_SHARE = 0.95
# The weight of a transition that breaks a span. It is not 0, because a dictionary may
# leave a sentence no valid tagging.
_INVALID_TRANSITION = 1e-12

TagsByWord = Mapping[str, Tag | Iterable[Tag] | Mapping[Tag, float]]


class IndexedText(NamedTuple):
    """Sentences with numbered words: token ``i`` is ``words[codes[i]]``."""

    codes: np.ndarray
    words: list[str]
    offsets: np.ndarray

    @classmethod
    def of(cls, sentences: list[list[str]]) -> "IndexedText":
        """Number the words of checked sentences."""
        return cls(*factorize(flatten(sentences)), offsets_of(sentences))

    @property
    def counts(self) -> np.ndarray:
        """How often each word occurs."""
        return np.bincount(self.codes, minlength=len(self.words))


class Taggings(NamedTuple):
    """The weighted taggings of some sentences, as `viterbi` takes them."""

    codes: np.ndarray
    offsets: np.ndarray
    lexicon: Lexicon
    emissions: np.ndarray
    transitions: np.ndarray


def _read(X: Sentences) -> list[list[str]]:
    return list(map(compose_sentence, check_sentences(X)))


def _tags_whole_text(labels: Labels) -> bool:
    """Tell whether tags cover the whole text, as those given for scoring do."""
    is_tagged = count_by_sentence(labels.known, labels.offsets) > 0
    n_sentences = np.count_nonzero(np.diff(labels.offsets))
    nearly_all = _WHOLE_TEXT_SHARE * n_sentences
    return is_tagged.sum() > nearly_all and labels.known.mean() > 0.5


def _for_scheme(
    dictionary: TagDictionary, scheme: str | None, like: tuple[Tag, ...]
) -> TagDictionary:
    """Unify the spelling of span tags, and add those that valid spans need."""
    if scheme is None:
        return dictionary
    listed = Labels.from_tags([dictionary.classes], like=like)
    classes = tags_after_repair(listed.classes, scheme)
    allowed = dictionary.allowed @ listed.allowed(classes)[listed.codes]
    return replace(dictionary, classes=classes, allowed=allowed)


class DictionaryTaggerMixin(TaggerMixin):
    """The mixin of taggers that have weights for tag n-grams and for tags of words.

    Such a tagger has the parameters `dictionary`, `learn_from_y`, `ngram` and `tol`.
    It defines `_emissions`, and its ``fit`` starts with `_start_fit` and ends by
    setting ``transitions_``.
    """

    dictionary: TagsByWord | None
    learn_from_y: bool | str
    ngram: int
    tol: float
    transitions_: np.ndarray
    _phrases: Iterable[str] = ()  # Files of format 1 have none.
    _tag_weights: np.ndarray | None = None

    def _emissions(self, words: list[str]) -> np.ndarray:
        """Return the weight of each word with each tag: 0 where it is forbidden."""
        raise NotImplementedError

    def _index(self, sentences: list[list[str]]) -> IndexedText:
        return IndexedText.of(sentences)

    def _start_fit(
        self, X: Sentences, y: TagLists | None
    ) -> tuple[list[list[str]], Labels | None]:
        """Check the parameters and the input, and set the dictionary and the tags."""
        check_parameters(self)
        sentences = _read(X)
        if not any(sentences):
            raise ValueError("X has no tokens, so there is nothing to learn from.")
        entries = {} if self.dictionary is None else relative_weights(self.dictionary)
        dictionary = TagDictionary.from_mapping(entries)
        phrases = list_phrases(dictionary.words, sentences)
        if phrases and dictionary.scheme:
            raise ValueError(
                f"The dictionary has the phrase {next(iter(phrases))!r} among span "
                f"tags, and {type(self).__name__} gives all words of a phrase the same "
                "tags. List its words one by one, or use DictionaryLabeler."
            )
        sentences = spell_as_phrases(phrases, sentences, dictionary.words)
        labels = self._training_labels(y, offsets_of(sentences), dictionary.classes)
        scheme = None
        if labels is not None:
            if scheme := detect_scheme(labels):
                check_outside(labels)
                labels = rewrite_spans(labels, scheme)
            dictionary = TagDictionary.from_mapping(entries, flatten(sentences), labels)
        if len(dictionary.classes) > (0 if labels is None else len(labels.tags)):
            # The dictionary has tags that y lacks, so its scheme wins. But only the
            # order of the tags in y can show the schemes IO and IOB1.
            listed = dictionary.scheme
            if (scheme, listed) not in (("IO", None), ("IOB1", "IOB2")):
                scheme = listed
        dictionary = _for_scheme(dictionary, scheme, labels.tags if labels else ())
        n_tags = len(dictionary.classes)
        if not n_tags:
            raise ValueError(
                "There are no tags to choose from. Give a dictionary that lists some "
                "words with their tags, or give tags in y."
            )
        if self.ngram == 3 and n_tags > _MAX_TRIGRAM_TAGS:
            raise ValueError(
                f"There are {n_tags} tags, and the limit for trigrams is "
                f"{_MAX_TRIGRAM_TAGS}. Set ngram=2, or use fewer tags."
            )
        self.__dict__.pop("transitions_", None)  # An interrupted fit leaves no model.
        self.dictionary_, self.classes_ = dictionary, dictionary.classes
        self.scheme_, self._phrases = scheme, phrases
        self._tag_weights = weight_table(entries, dictionary)
        return sentences, labels

    def _training_labels(
        self, y: TagLists | None, offsets: np.ndarray, listed: np.ndarray
    ) -> Labels | None:
        """Check `y`, and return its labels unless they are only for scoring."""
        if y is None:
            return None
        labels = Labels.from_tags(y, offsets, like=listed)
        if self.learn_from_y == "auto":
            return None if len(listed) and _tags_whole_text(labels) else labels
        return labels if self.learn_from_y else None

    def _has_plain_o(self) -> bool:
        # A dictionary does not show how common O is.
        return self.dictionary is None and super()._has_plain_o()

    @property
    def _scheme(self) -> str | None:
        return getattr(self, "scheme_", None)  # Files of format 1 have none.

    def _keep_spans(self, transitions: np.ndarray) -> np.ndarray:
        """Put almost no weight on the transitions that break a span."""
        if self._scheme is None:
            return transitions
        permitted = permitted_transitions(self.classes_, self._scheme)
        return transitions * np.where(permitted, 1.0, _INVALID_TRANSITION)

    @property
    def _transition_shape(self) -> tuple[int, int, int]:
        size = len(self.classes_) + 1
        return (size if self.ngram == 3 else 1, size, size)

    def _label_evidence(
        self, labels: Labels | None, text: IndexedText, lexicon: Lexicon
    ) -> np.ndarray | None:
        """Return 1 for each tag of each token that `labels` permit, and else 0."""
        if labels is None:
            return None
        tokens, _ = lexicon.take(text.codes)
        permitted = labels.allowed(self.classes_)
        return permitted[labels.codes[tokens.words], tokens.tags].astype(np.float64)

    def _has_converged(self, losses: list[float]) -> bool:
        change = abs(losses[-1] - losses[-2]) if len(losses) > 1 else np.inf
        return change <= self.tol * abs(losses[-1])

    def _encode(self, X: Sentences) -> IndexedText:
        """Number the words of X, in the spelling under which they are looked up."""
        check_is_fitted(self, "transitions_")
        listed = self.dictionary_.words
        return self._index(spell_as_phrases(self._phrases, _read(X), listed))

    def _weigh(self, text: IndexedText) -> Taggings:
        """Return the possible taggings of the text, with the model's weights."""
        weights = self._emissions(text.words)
        lexicon, emissions = Lexicon.from_mask(weights > 0), weights[weights > 0]
        transitions = self._keep_spans(self.transitions_)
        return Taggings(text.codes, text.offsets, lexicon, emissions, transitions)

    def _taggings(self, X: Sentences) -> Taggings:
        """Return the weighted taggings that predictions are made from."""
        return self._weigh(self._encode(X))

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the best tagging of each sentence.

        Parameters
        ----------
        X : list of list of str
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        taggings = self._taggings(X)
        best = viterbi(*taggings)
        return decode_spans(self.classes_, best, taggings.offsets, self._scheme)

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities, given its sentence.

        Parameters
        ----------
        X : list of list of str
            The sentences to tag.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One matrix of shape (n_tokens, n_classes) for each sentence. Its columns
            follow ``classes_``.
        """
        taggings = self._taggings(X)
        return unflatten(posteriors(*taggings), taggings.offsets)

    def score(
        self,
        X: Sentences,
        y: TagLists | None = None,
        sample_weight: Weights | None = None,
    ) -> float:
        """Return span F1 or accuracy or, without `y`, a score that needs no tags.

        That score is the log probability, per token, of picking each sentence from
        among its copies with two adjacent words swapped. See
        `skfort.contrastive.contrastive_scorer` for what it can compare.

        Parameters
        ----------
        X : list of list of str
            The sentences to score on.
        y : list of list of tags, default=None
            The correct tags. Tokens whose tag is None or a set are skipped.
        sample_weight : list of float or list of list of float, default=None
            A weight for each sentence, or for each token. It needs `y`.

        Returns
        -------
        float
            The score. Higher is better.
        """
        if y is not None:
            return super().score(X, y, sample_weight)
        if sample_weight is not None:
            raise ValueError("The score without y takes no sample_weight.")
        codes, offsets, lexicon, emissions, _ = self._weigh(self._encode(X))
        if not len(codes):
            raise ValueError("X has no tokens, so it has no score.")
        sentences = Chains(codes, offsets, lexicon)
        swapped = Neighborhoods(codes, offsets, lexicon, "TRANS1")
        observed = sentences.expectations(emissions, self.transitions_).log_sum
        total = swapped.expectations(emissions, self.transitions_).log_sum
        return (observed - total) / len(codes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transitions_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.dictionary is None
        return tags

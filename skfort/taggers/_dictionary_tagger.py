"""What the taggers that learn from a dictionary share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_number, check_option
from skfort.corpus import (
    Labels,
    TagDictionary,
    check_outside,
    check_sentences,
    compose_sentence,
    count_by_sentence,
    decode_spans,
    detect_scheme,
    factorize,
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

_MOST_TRIGRAM_TAGS = 200
# Gold data may lack the tags of a stray sentence, and is still for scoring.
_NEARLY_ALL = 0.95
# The factor of a step that breaks a span. A dictionary may leave no other, so not 0.
_INVALID_STEP = 1e-12


class Text(NamedTuple):
    """Sentences as numbers: token ``i`` is ``words[codes[i]]``."""

    codes: np.ndarray
    words: list[str]
    offsets: np.ndarray

    @classmethod
    def of(cls, sentences: list[list[str]]) -> "Text":
        """Number the words of checked sentences."""
        return cls(*factorize(flatten(sentences)), offsets_of(sentences))

    @property
    def counts(self) -> np.ndarray:
        """How often each word occurs."""
        return np.bincount(self.codes, minlength=len(self.words))


def _read(X: Any) -> list[list[str]]:
    return list(map(compose_sentence, check_sentences(X)))


def _is_gold(labels: Labels) -> bool:
    """Tell whether tags cover the whole text, as those given for scoring do."""
    is_tagged = count_by_sentence(labels.known, labels.offsets) > 0
    n_sentences = np.count_nonzero(np.diff(labels.offsets))
    return is_tagged.sum() > _NEARLY_ALL * n_sentences and labels.known.mean() > 0.5


def _for_scheme(
    dictionary: TagDictionary, scheme: str | None, like: tuple[Any, ...]
) -> TagDictionary:
    """Spell a dictionary's span tags alike, and add those that valid spans need."""
    if scheme is None:
        return dictionary
    listed = Labels.from_tags([dictionary.classes], like=like)
    classes = tags_after_repair(listed.classes, scheme)
    allowed = dictionary.allowed @ listed.allowed(classes)[listed.codes]
    return replace(dictionary, classes=classes, allowed=allowed)


class DictionaryTaggerMixin(TaggerMixin):
    """The mixin of taggers that weigh tag n-grams and pairs of a word and a tag.

    They have the parameters `dictionary`, `learn_from_y`, `ngram`, `max_iter` and
    `tol`, set ``transitions_`` when fitted, and define `_emissions`.
    """

    dictionary: Mapping[str, Any] | None
    learn_from_y: bool | str
    ngram: int
    max_iter: int
    tol: float
    transitions_: np.ndarray
    _phrases: Iterable[str] = ()  # Files of format 1 have none.

    def _emissions(self, words: list[str]) -> np.ndarray:
        """Return the weight of each word with each tag: 0 where it is forbidden."""
        raise NotImplementedError

    def _text(self, sentences: list[list[str]]) -> Text:
        return Text.of(sentences)

    def _start_fit(self, X: Any, y: Any) -> tuple[list[list[str]], Labels | None]:
        """Check the shared parameters and the input, and read the dictionary."""
        check_option(self.learn_from_y, "learn_from_y", ("auto", True, False))
        check_option(self.ngram, "ngram", (2, 3))
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_number(self.tol, "tol")
        sentences = _read(X)
        if not any(sentences):
            raise ValueError("X has no tokens, so there is nothing to learn from.")
        entries = {} if self.dictionary is None else self.dictionary
        dictionary = TagDictionary.from_mapping(entries)
        phrases = list_phrases(dictionary.words, sentences)
        if phrases and dictionary.scheme:
            raise ValueError(
                f"The dictionary has the phrase {next(iter(phrases))!r} among span "
                f"tags, and {type(self).__name__} gives all words of a phrase the same "
                "tags. List its words one by one, or use DictionaryLabeler."
            )
        sentences = spell_as_phrases(phrases, sentences, dictionary.words)
        labels = self._teaching_labels(y, offsets_of(sentences), dictionary.classes)
        scheme = None
        if labels is not None:
            if scheme := detect_scheme(labels):
                check_outside(labels)
                labels = rewrite_spans(labels, scheme)
            dictionary = TagDictionary.from_mapping(entries, flatten(sentences), labels)
        if len(dictionary.classes) > (0 if labels is None else len(labels.tags)):
            # The dictionary has tags that y lacks, and they too show the scheme.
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
        if self.ngram == 3 and n_tags > _MOST_TRIGRAM_TAGS:
            raise ValueError(
                f"There are {n_tags} tags, and the limit for trigrams is "
                f"{_MOST_TRIGRAM_TAGS}. Set ngram=2, or use fewer tags."
            )
        self.__dict__.pop("transitions_", None)  # An interrupted fit leaves no model.
        self.dictionary_, self.classes_ = dictionary, dictionary.classes
        self.scheme_, self._phrases = scheme, phrases
        return sentences, labels

    def _teaching_labels(
        self, y: Any, offsets: np.ndarray, listed: np.ndarray
    ) -> Labels | None:
        """Check `y`, and return it unless it is only there to be scored against."""
        if y is None:
            return None
        labels = Labels.from_tags(y, offsets, like=listed)
        if self.learn_from_y == "auto":
            return None if len(listed) and _is_gold(labels) else labels
        return labels if self.learn_from_y else None

    def _has_plain_o(self) -> bool:
        # A dictionary does not show how common O is.
        return self.dictionary is None and super()._has_plain_o()

    @property
    def _scheme(self) -> str | None:
        return getattr(self, "scheme_", None)  # Files of format 1 have none.

    @property
    def _valid_transitions(self) -> np.ndarray:
        """The transitions, with next to no weight on those that break a span."""
        if self._scheme is None:
            return self.transitions_
        permitted = permitted_transitions(self.classes_, self._scheme)
        return self.transitions_ * np.where(permitted, 1.0, _INVALID_STEP)

    @property
    def _transition_shape(self) -> tuple[int, int, int]:
        size = len(self.classes_) + 1
        return (size if self.ngram == 3 else 1, size, size)

    def _given_tags(
        self, labels: Labels | None, text: Text, lexicon: Lexicon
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

    def _weigh(self, X: Any) -> tuple[Text, Lexicon, np.ndarray]:
        check_is_fitted(self, "transitions_")
        listed = self.dictionary_.words
        text = self._text(spell_as_phrases(self._phrases, _read(X), listed))
        weights = self._emissions(text.words)
        return text, Lexicon.from_mask(weights > 0), weights[weights > 0]

    def predict(self, X: Any) -> np.ndarray:
        """Return the best tagging of each sentence.

        Returns
        -------
        object ndarray of shape (n_sentences,), of lists of tags
        """
        text, lexicon, emissions = self._weigh(X)
        best = viterbi(
            text.codes, text.offsets, lexicon, emissions, self._valid_transitions
        )
        return decode_spans(self.classes_, best, text.offsets, self._scheme)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each token's tag probabilities, given its sentence.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            One matrix of shape (n_tokens, n_classes) a sentence, in `classes_` order.
        """
        (codes, _, offsets), lexicon, emissions = self._weigh(X)
        rows = posteriors(codes, offsets, lexicon, emissions, self._valid_transitions)
        return unflatten(rows, offsets)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return span F1 or accuracy or, without `y`, a score that needs no tags.

        That score is the log probability, per token, of picking each sentence from
        among its copies with two adjacent words swapped. See
        `skfort.contrastive.contrastive_scorer` for what it can compare.

        Parameters
        ----------
        X : sentences
        y : one list of tags a sentence, default=None
        sample_weight : one number, or one list of numbers, a sentence, default=None
            Only with `y`.
        """
        if y is not None:
            return super().score(X, y, sample_weight)
        if sample_weight is not None:
            raise ValueError("The score without y takes no sample_weight.")
        (codes, _, offsets), lexicon, emissions = self._weigh(X)
        if not len(codes):
            raise ValueError("X has no tokens, so it has no score.")
        own, rivals = (
            strings.expectations(emissions, self.transitions_).log_sum
            for strings in (
                Chains(codes, offsets, lexicon),
                Neighborhoods(codes, offsets, lexicon, "TRANS1"),
            )
        )
        return (own - rivals) / len(codes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transitions_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.dictionary is None
        return tags

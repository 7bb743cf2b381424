"""Partial tags from a list of words or phrases and their possible tags."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_parameters
from skfort.corpus import (
    Labels,
    Sentence,
    Sentences,
    Tag,
    TagDictionary,
    TagLists,
    Words,
    check_sentences,
    decode_tags,
    detect_scheme,
    find_phrases,
    list_phrases,
    object_array,
    offsets_of,
    split_tags,
)
from skfort.features import SentenceTransformer
from skfort.signals._labels import SpanWriter, with_extras

# A dictionary that contradicts y on more of its tokens must use another tag set.
_MAX_CONTRADICTED = 0.3


class DictionaryLabeler(SentenceTransformer):
    """Label words with the tags that a dictionary allows them.

    A word with only one possible tag is a free training example, in a context from the
    new domain. A word with several gets the set of them, which a tagger can also learn
    from. A word that is not listed as written is looked up in lower case.

    An entry may be a phrase, such as "New York". The longest matching phrase wins, and
    each of its tokens gets its tags. A span tag makes the phrase one span.

    If `fit` is given tagged text, it adjusts the dictionary to that text. A listed word
    gains the tags that it has there, and tags that the text never uses are dropped.

    Parameters
    ----------
    dictionary : mapping of str to tags
        The tag, or the set of possible tags, of each word or phrase.
    ambiguous : bool, default=True
        Give a word with several tags the set of them. False leaves it unknown.

    Attributes
    ----------
    dictionary_ : TagDictionary
        The dictionary after it has been adjusted to the tags given to `fit`.

    See Also
    --------
    skfort.taggers.SelfTrainingTagger : Takes this as its ``labeler``.

    Examples
    --------
    >>> labeler = DictionaryLabeler({"tea": "N", "like": {"V", "P"}}, ambiguous=False)
    >>> labeler.fit_transform([["i", "like", "TEA"]])[0].extras["label"]
    [None, None, 'N']
    """

    _phrases: Iterable[str] = ()  # The defaults are for models saved in format 1.
    _scheme: str | None = None

    def __init__(
        self, dictionary: Mapping[str, Tag | Iterable[Tag]], *, ambiguous: bool = True
    ) -> None:
        self.dictionary = dictionary
        self.ambiguous = ambiguous

    def fit(self, X: Sentences | None, y: TagLists | None = None) -> Self:
        """Check the dictionary, and adjust it to tagged text if there is any.

        Parameters
        ----------
        X : list of sentences or None
            Text that shows whether an entry with spaces is a phrase or one token.
        y : list of lists of tags, default=None
            The tags of X. None leaves the dictionary as it is.

        Returns
        -------
        self
            The fitted labeler.
        """
        check_parameters(self)
        given = TagDictionary.from_mapping(self.dictionary)
        sentences = [] if X is None else check_sentences(X)
        self.dictionary_ = given if y is None else self._reconcile(given, sentences, y)
        self._phrases = list_phrases(self.dictionary_.words, sentences)
        if self._phrases:
            self._scheme = self.dictionary_.scheme if y is None else detect_scheme(y)
        return self

    def _reconcile(
        self, given: TagDictionary, sentences: list[list[str]], y: TagLists
    ) -> TagDictionary:
        """Add the tags that listed words have in `y`, and drop those that it lacks."""
        labels = Labels.from_tags(y, offsets_of(sentences))
        codes, words, _ = text = Words.of(sentences)
        entries = _look_up(given, text)[codes]
        listed = entries.any(axis=1) & labels.known
        fits = (entries & labels.allowed(given.classes)[labels.codes]).any(axis=1)
        used = set(labels.classes)
        wrong = (listed & ~fits).sum()
        if used.isdisjoint(given.classes) or wrong > _MAX_CONTRADICTED * listed.sum():
            raise ValueError(
                f"The dictionary does not match y: it has the tags "
                f"{list(given.classes[:20])}, y has {list(labels.classes[:20])}, and "
                f"they differ on {wrong} of {listed.sum()} listed tokens. Bring both "
                "to one tag set, for instance with skfort.corpus.to_universal_tags."
            )
        table = dict(zip(given.words, given.allowed, strict=True))
        tags = {w: used.intersection(given.classes[row]) for w, row in table.items()}
        for at in np.flatnonzero(listed & ~fits):
            entry = tags.setdefault(
                words[codes[at]], used & {*given.classes[entries[at]]}
            )
            entry.add(labels.values[labels.codes[at]])
        return TagDictionary.from_mapping(tags)

    def transform(self, X: Sentences) -> list[Sentence]:
        """Look up each word and phrase.

        Parameters
        ----------
        X : list of sentences
            The text to label.

        Returns
        -------
        list of Sentence
            Copies with ``extras["label"]``: a tag, a set of tags or None a token.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        text, classes = Words.of(sentences), self.dictionary_.classes.tolist()
        entries = _look_up(self.dictionary_, text).tolist()
        tags = object_array([self._tag([*compress(classes, row)]) for row in entries])
        rows = decode_tags(tags, text.codes, offsets_of(sentences))
        phrase_labels = cache(self._phrase_labels)
        for sentence, start, stop, entry in find_phrases(self._phrases, sentences):
            rows[sentence][start:stop] = phrase_labels(entry, stop - start)
        return with_extras(sentences, label=rows)

    def _phrase_labels(self, phrase: str, length: int) -> list[Any]:
        """Return the label of each token of a listed phrase."""
        classes, (listed,) = self.dictionary_.classes, self.dictionary_.lookup([phrase])
        if not self._scheme:
            return [self._tag(classes[listed].tolist())] * length
        writer = SpanWriter(classes, self._scheme)
        choices: list[set[Any]] = [set() for _ in range(length)]
        parts = zip(classes, split_tags(classes, self._scheme), strict=True)
        for tag, (letter, kind) in compress(parts, listed):
            row = [tag] * length
            if letter != "O":
                writer.write(row, 0, length, kind)
            for tags, label in zip(choices, row, strict=True):
                tags.update(label if isinstance(label, frozenset) else [label])
        return [self._tag(list(tags)) for tags in choices]

    def _tag(self, entry: list[Any]) -> Any:
        if len(entry) == 1:
            return entry[0]
        return frozenset(entry) if entry and self.ambiguous else None


def _look_up(dictionary: TagDictionary, text: Words) -> np.ndarray:
    """Return the allowed tags of each distinct word, trying lower case second."""
    allowed, lowered = dictionary.lookup(text.forms), text.lowered()
    unlisted = np.flatnonzero(~allowed.any(axis=1))
    allowed[unlisted] = dictionary.lookup([lowered[at] for at in unlisted])
    return allowed

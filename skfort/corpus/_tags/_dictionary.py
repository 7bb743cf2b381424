"""Tag dictionaries, which say what tags each word may take."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skfort._utils import NonNegativeInt, as_pandas, checked
from skfort.corpus._ragged import flatten, offsets_of
from skfort.corpus._sentences._validation import check_sentences
from skfort.corpus._tags._detection import detect_scheme
from skfort.corpus._tags._labels import Labels, members_of, sorted_tags
from skfort.corpus._tags._notation import are_span_tags, split_tags
from skfort.corpus._types import Sentences, TagLists
from skfort.corpus._words._phrases import find_phrases, list_phrases
from skfort.corpus._words._vocabulary import Vocabulary, compose_accents

UPOS_TO_UNIVERSAL = {
    **{tag: tag for tag in ("ADJ", "ADP", "ADV", "DET", "NOUN", "NUM", "PRON", "VERB")},
    "PROPN": "NOUN",
    "AUX": "VERB",
    "CCONJ": "CONJ",
    "SCONJ": "CONJ",
    "CONJ": "CONJ",  # What the first version of Universal Dependencies called CCONJ.
    "PART": "PRT",
    "PUNCT": ".",
    "SYM": "X",
    "INTJ": "X",
    "X": "X",
}
_MAX_TAGS = 1000
_ANY_NUMERAL = "<num>"
_NUMERAL = re.compile(r"[-+.,]?\d[\d.,:/-]*")


def to_universal_tags(y: TagLists) -> np.ndarray:
    """Turn the 17 UPOS tags into the 12 universal part-of-speech tags.

    Tag dictionaries made from Wiktionary use the smaller tag set.

    Parameters
    ----------
    y : list of list of str
        The UPOS tags of each sentence. None stays None, and a set stays a set.

    Returns
    -------
    object ndarray of lists
        The universal tags of each sentence.

    Examples
    --------
    >>> to_universal_tags([["PROPN", "AUX", None, "PUNCT"]])[0]
    ['NOUN', 'VERB', None, '.']
    """
    labels = Labels.from_tags(y)
    if others := [tag for tag in labels.classes if tag not in UPOS_TO_UNIVERSAL]:
        raise ValueError(
            f"y has tags that are not UPOS tags, such as {others[0]!r}. Read the "
            "column 'upos' of a Universal Dependencies treebank."
        )
    return labels.map_tags(UPOS_TO_UNIVERSAL).to_tags()


def build_dictionary(X: Sentences, y: TagLists) -> dict[str, set[Any]]:
    """List the tags that each word has in a tagged corpus.

    Parameters
    ----------
    X : list of list of str
        The sentences.
    y : list of list of tags
        Their tags. Tokens whose tag is None or a set are skipped.

    Returns
    -------
    dict of str to set of tags
        The tags of each word. Words keep their case.

    Examples
    --------
    >>> X, y = [["leaves", "fall"], ["he", "leaves"]], [["N", "V"], [None, "V"]]
    >>> build_dictionary(X, y) == {"leaves": {"N", "V"}, "fall": {"V"}}
    True
    """
    sentences = check_sentences(X)
    labels = Labels.from_tags(y, offsets_of(sentences))
    dictionary: dict[str, set[Any]] = {}
    for word, value in _word_tag_pairs(flatten(sentences), labels):
        if not isinstance(value, frozenset):
            dictionary.setdefault(word, set()).add(value)
    return dictionary


@checked
def dilute_dictionary(
    dictionary: Mapping[str, Any],
    X: Sentences,
    *,
    min_count: NonNegativeInt = 1,
    n_sentences: NonNegativeInt | None = None,
) -> dict[str, set[Any]]:
    """Keep only the common or the early words of a text, to mimic a poor dictionary.

    Parameters
    ----------
    dictionary : mapping of str to tags
        The tag, or the set of tags, of each word.
    X : list of list of str
        The sentences in which words are counted.
    min_count : int, default=1
        How often a word must occur to be kept. Every number that the dictionary
        does not list counts towards the entry ``"<num>"``.
    n_sentences : int, default=None
        Count only in this many sentences at the start of X. None means all.

    Returns
    -------
    dict of str to set of tags
        The words that are kept, each with all its tags.

    Examples
    --------
    >>> dictionary, X = {"the": {"D"}, "cat": {"N"}}, [["the"], ["the", "cat"]]
    >>> dilute_dictionary(dictionary, X, min_count=2)
    {'the': {'D'}}
    >>> dilute_dictionary(dictionary, X, n_sentences=1)
    {'the': {'D'}}
    """
    entries = _read_entries(dictionary)
    sentences = check_sentences(X)[:n_sentences]
    counts = Counter(compose_accents(flatten(sentences)))
    phrases = find_phrases(list_phrases(entries, sentences), sentences)
    counts.update(phrase.entry for phrase in phrases)
    counts[_ANY_NUMERAL] += sum(
        count
        for word, count in counts.items()
        if word not in entries and _NUMERAL.fullmatch(word)
    )
    pairs = zip(entries.items(), compose_accents([*entries]), strict=True)
    return dict(entry for entry, word in pairs if counts[word] >= min_count)


def _word_tag_pairs(tokens: Sequence[str], labels: Labels) -> Iterable[tuple[str, Any]]:
    """Return each distinct pair of a word and its tag, or set of tags."""
    pairs = zip(tokens, labels.flat, strict=True)
    return [pair for pair in dict.fromkeys(pairs) if pair[1] is not None]


def _read_entries(dictionary: Any) -> dict[str, set[Any]]:
    """Return a copy with a set for each word, and without the words that lack tags."""
    if hasattr(as_pandas(dictionary), "columns"):
        raise TypeError(
            "dictionary must map each word to its tags, but is a DataFrame. Give its "
            "tag column, indexed by word: frame.set_index('word')['tag']."
        )
    if not hasattr(dictionary, "items"):
        raise TypeError(
            "dictionary must map each word to its tags, but is "
            f"{dictionary!r:.50}. For a file, use skfort.io.read_dictionary."
        )
    entries: dict[str, set[Any]] = {}
    for word, value in dictionary.items():
        many = isinstance(value, Iterable) and not isinstance(value, str)
        tags = list(value if many else members_of(value))
        if not isinstance(word, str) or not all(
            isinstance(tag, (str, int, np.integer)) for tag in tags
        ):
            raise TypeError(
                f"The dictionary has the entry {word!r:.50}: {value!r:.50}. A word is "
                "a string, and has one tag or a set of them: strings or integers."
            )
        if tags:  # A Series may list a word once for each of its tags.
            entries.setdefault(word, set()).update(tags)
    return entries


@dataclass(frozen=True)
class TagDictionary:
    """A tag dictionary as arrays.

    The entry ``"<num>"``, if there is one, applies to every unlisted number.

    Attributes
    ----------
    words : Vocabulary
    classes : ndarray of shape (n_classes,)
    allowed : boolean ndarray of shape (n_words, n_classes)

    Examples
    --------
    >>> dictionary = TagDictionary.from_mapping({"fall": {"N", "V"}, "<num>": "N"})
    >>> dictionary.lookup(["fall", "1,200", "rise"]).tolist()
    [[True, True], [True, False], [False, False]]
    """

    words: Vocabulary
    classes: np.ndarray
    allowed: np.ndarray

    @classmethod
    def from_mapping(
        cls,
        dictionary: Mapping[str, Any],
        tokens: Sequence[str] = (),
        labels: Labels | None = None,
    ) -> "TagDictionary":
        """Check a dictionary, and extend it so that it permits `labels` on `tokens`.

        A token's tag is added to its word's entry. A set of tags is added only if
        the entry has none of them.
        """
        written = _read_entries(dictionary)
        entries: dict[str, set[Any]] = {}
        for word, tags in zip(
            compose_accents([*written]), written.values(), strict=True
        ):
            entries[word] = tags | entries[word] if word in entries else tags
        pairs = (
            ()
            if labels is None
            else _word_tag_pairs(compose_accents([*tokens]), labels)
        )
        for word, value in sorted(pairs, key=lambda p: isinstance(p[1], frozenset)):
            numeral = entries.get(_ANY_NUMERAL) if _NUMERAL.fullmatch(word) else None
            tags = entries.get(word) or numeral or set()
            if not isinstance(value, frozenset):
                entries[word] = tags | {value}
            elif tags and tags.isdisjoint(value):
                entries[word] = tags | value
        listed = flatten(entries.values())
        classes = sorted_tags([*listed, *(() if labels is None else labels.classes)])
        if len(classes) > _MAX_TAGS:
            raise ValueError(
                f"The dictionary has {len(classes)} different tags, and the limit is "
                f"{_MAX_TAGS}. Check that it maps words to tags, not tags to words."
            )
        index = {tag: position for position, tag in enumerate(classes)}
        allowed = np.zeros((len(entries), len(classes)), bool)
        rows = np.repeat(np.arange(len(entries)), [*map(len, entries.values())])
        allowed[rows, [index[tag] for tag in listed]] = True
        return cls(Vocabulary(entries), classes, allowed)

    @property
    def scheme(self) -> str | None:
        """The span scheme of the tags, as far as the tag set alone shows it."""
        if not are_span_tags(self.classes):
            return None
        parts = split_tags(self.classes)
        return detect_scheme([[f"{letter}-X"] for letter, _ in parts if letter != "O"])

    def lookup(self, words: list[str]) -> np.ndarray:
        """Return which tags each word is listed with: none, if it is not listed."""
        rows = self.words.lookup(compose_accents(words))
        if _ANY_NUMERAL in self.words:
            unlisted = np.flatnonzero(rows < 0).tolist()
            numerals = [index for index in unlisted if _NUMERAL.fullmatch(words[index])]
            rows[numerals] = self.words.lookup([_ANY_NUMERAL])
        allowed = np.zeros((len(words), len(self.classes)), bool)
        allowed[rows >= 0] = self.allowed[rows[rows >= 0]]
        return allowed

    def permitted(self, words: list[str]) -> np.ndarray:
        """Return which tags each word may take: all, if it is not listed."""
        allowed = self.lookup(words)
        return allowed | ~allowed.any(axis=1, keepdims=True)

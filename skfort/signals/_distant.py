"""Partial tags for noisy text, from a dictionary or from the text that it links to."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Labels,
    Sentence,
    TagDictionary,
    Vocabulary,
    check_sentences,
    complete_tag_set,
    decode_tags,
    detect_scheme,
    factorize,
    find_spans,
    flatten,
    object_array,
    offsets_of,
    split_tags,
)
from skfort.features import SentenceTransformer
from skfort.signals._labels import SpanWriter, meta_of, with_labels

# Past this share of the listed tokens, y and the dictionary mean different things.
_MOST_CONTRADICTED = 0.3
# The share of its uses in the linked text in which a word must have one tag.
_AGREEMENT = 0.9

Lexicon = dict[tuple[str, ...], Any]


class DictionaryLabeler(SentenceTransformer):
    """Tag the words for which a dictionary leaves no choice, and narrow the others.

    An unambiguous word is a free training example, in a context of the new domain.
    A word that is not listed as written is looked up in lower case.

    Given tagged text, `fit` brings the dictionary into line with it: a listed word
    gains the tags that it has there, and tags that the text never uses are dropped.

    Parameters
    ----------
    dictionary : mapping of str to tags
    ambiguous : bool, default=True
        Give a word with several tags the set of them. False leaves it unknown.

    Attributes
    ----------
    dictionary_ : TagDictionary

    See Also
    --------
    skfort.taggers.SelfTrainingTagger : Takes this as its ``labeler``.

    Examples
    --------
    >>> labeler = DictionaryLabeler({"tea": "N", "like": {"V", "P"}}, ambiguous=False)
    >>> labeler.fit_transform([["i", "like", "TEA"]])[0].extras["label"]
    [None, None, 'N']
    """

    def __init__(
        self, dictionary: Mapping[str, Any], *, ambiguous: bool = True
    ) -> None:
        self.dictionary = dictionary
        self.ambiguous = ambiguous

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the dictionary, and extend it by the tags in `y`, if there are any."""
        given = TagDictionary.from_mapping(self.dictionary)
        self.dictionary_ = given if y is None else self._aligned(given, X, y)
        return self

    def _aligned(self, given: TagDictionary, X: Any, y: Any) -> TagDictionary:
        sentences = check_sentences(X)
        labels = Labels.from_tags(y, offsets_of(sentences))
        codes, words = factorize(flatten(sentences))
        entries = _look_up(given, words)[codes]
        listed = entries.any(axis=1) & labels.known
        fits = (entries & labels.allowed(given.classes)[labels.codes]).any(axis=1)
        used = set(labels.classes)
        wrong = (listed & ~fits).sum()
        if used.isdisjoint(given.classes) or wrong > _MOST_CONTRADICTED * listed.sum():
            raise ValueError(
                f"The dictionary does not go with y: it has the tags "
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

    def transform(self, X: Any) -> list[Sentence]:
        """Return the sentences with ``extras["label"]`` added."""
        check_is_fitted(self)
        sentences = check_sentences(X)
        codes, words = factorize(flatten(sentences))
        classes = self.dictionary_.classes.tolist()
        rows = _look_up(self.dictionary_, words).tolist()
        tags = object_array([self._tag([*compress(classes, row)]) for row in rows])
        return with_labels(sentences, decode_tags(tags, codes, offsets_of(sentences)))

    def _tag(self, entry: list[Any]) -> Any:
        if len(entry) == 1:
            return entry[0]
        return frozenset(entry) if entry and self.ambiguous else None


def _look_up(dictionary: TagDictionary, words: list[str]) -> np.ndarray:
    allowed = dictionary.lookup(words)
    unlisted = np.flatnonzero(~allowed.any(axis=1))
    allowed[unlisted] = dictionary.lookup([words[at].lower() for at in unlisted])
    return allowed


class ProjectionLabeler(SentenceTransformer):
    """Copy tags onto a noisy sentence from the cleaner text that it links to.

    A tweet and the article behind its link share their rarest words, and a tagger
    does better on the article. So each sentence's ``meta["linked"]``, a list of
    sentences, is tagged. A word that keeps to one tag there passes it on, whatever
    its letter case. Span tags pass on as whole spans. All else stays unknown.

    Words that `fit` saw are left alone: the tagger knows them, and does better to
    read their context.

    Parameters
    ----------
    estimator : tagger or Pipeline
        Tags the linked text, once it has been fitted on X and y.

    Attributes
    ----------
    estimator_ : tagger

    References
    ----------
    Plank et al. (2014), on not-so-distant supervision.

    Examples
    --------
    >>> from skfort import CRFTagger
    >>> X, y = [["we", "met", "Ann"]] * 9, [["PRON", "VERB", "PROPN"]] * 9
    >>> tweet = Sentence(["omg", "jaxx"], meta={"linked": [["we", "met", "Jaxx"]]})
    >>> ProjectionLabeler(CRFTagger()).fit(X, y).transform([tweet])[0].extras["label"]
    [None, 'PROPN']
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the tagger of the linked text. X needs no links."""
        sentences = check_sentences(X)
        self.estimator_ = clone(self.estimator).fit(sentences, y)
        self._seen = Vocabulary(dict.fromkeys(flatten(sentences)))
        self._scheme = detect_scheme(y)
        return self

    def transform(self, X: Any) -> list[Sentence]:
        """Return the sentences with ``extras["label"]`` added."""
        check_is_fitted(self)
        sentences = check_sentences(X)
        advice = "Put there the sentences of the page that it links to."
        pages = meta_of(sentences, "linked", advice)
        lexicons = self._read(pages)
        writer = None
        if self._scheme:
            classes = complete_tag_set(self.estimator_.classes_, self._scheme)
            writer = SpanWriter(classes, self._scheme)
        rows = [
            self._project(sentence, *lexicons[id(page)], writer)
            for sentence, page in zip(sentences, pages, strict=True)
        ]
        return with_labels(sentences, rows)

    def _read(self, pages: list[Any]) -> dict[int, tuple[Lexicon, int]]:
        """Tag each page once, and return its phrases and their greatest length."""
        texts = {}
        for index, page in enumerate(pages):
            if id(page) not in texts:
                try:
                    texts[id(page)] = check_sentences(page)
                except (TypeError, ValueError) as error:
                    raise TypeError(
                        f"meta['linked'] of sentence {index} must be a list of "
                        f"sentences, as from read_html, but is {page!r:.50}."
                    ) from error
        linked = flatten(texts.values())
        tagged = iter(self.estimator_.predict(linked) if linked else ())
        lexicons = {}
        for key, text in texts.items():
            lexicon = self._lexicon(text, [next(tagged) for _ in text])
            lexicons[key] = lexicon, max(map(len, lexicon), default=0)
        return lexicons

    def _lexicon(self, text: list[Any], tags: list[Any]) -> Lexicon:
        words = [word.lower() for word in flatten(text)]
        flat = flatten(tags)
        found: list[Any] = [((word,), t) for word, t in zip(words, flat, strict=True)]
        if self._scheme:
            classes = self.estimator_.classes_
            starts, stops, types, names = find_spans(
                Labels.from_tags(tags, like=classes), plain_types=self._scheme == "IO"
            )
            parts = dict(zip(classes, split_tags(classes, self._scheme), strict=True))
            found = [(word, None) for word, tag in found if parts[tag][0] == "O"]
            for start, stop, kind in zip(starts, stops, types, strict=True):
                found.append((tuple(words[start:stop]), names[kind]))
        votes: dict[tuple[str, ...], Counter[Any]] = defaultdict(Counter)
        for phrase, tag in found:
            votes[phrase][tag] += 1
        return {
            phrase: tag
            for phrase, counts in votes.items()
            for tag, count in counts.items()
            if tag is not None and count >= _AGREEMENT * counts.total()
        }

    def _project(
        self, sentence: Any, lexicon: Lexicon, longest: int, writer: SpanWriter | None
    ) -> list[Any]:
        """Tag the longest shared phrases that have a new word, from left to right."""
        row: list[Any] = [None] * len(sentence)
        words = tuple(word.lower() for word in sentence)
        start = 0
        while start < len(words):
            stops = range(min(start + longest, len(words)), start, -1)
            stop = next((at for at in stops if words[start:at] in lexicon), None)
            if stop and not all(word in self._seen for word in sentence[start:stop]):
                tag = lexicon[words[start:stop]]
                if writer:
                    writer.write(row, start, stop, tag)
                else:
                    row[start] = tag
            start = stop or start + 1
        return row

"""Partial tags for noisy text, from a dictionary or from the text that it links to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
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
    Words,
    check_sentences,
    complete_tag_set,
    decode_tags,
    detect_scheme,
    find_phrases,
    find_spans,
    flatten,
    list_phrases,
    lower_tokens,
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

    An entry may be a phrase, such as "New York", and the longest one that fits wins.
    Each of its tokens gets its tags. A span tag makes the phrase one span.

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

    _phrases: Iterable[str] = ()  # Files of format 1 have none.
    _scheme: str | None = None

    def __init__(
        self, dictionary: Mapping[str, Any], *, ambiguous: bool = True
    ) -> None:
        self.dictionary = dictionary
        self.ambiguous = ambiguous

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the dictionary, and extend it by the tags in `y`, if there are any."""
        given = TagDictionary.from_mapping(self.dictionary)
        self.dictionary_ = given if y is None else self._aligned(given, X, y)
        sentences = [] if X is None else check_sentences(X)
        self._phrases = list_phrases(self.dictionary_.words, sentences)
        if self._phrases:
            self._scheme = self.dictionary_.scheme if y is None else detect_scheme(y)
        return self

    def _aligned(self, given: TagDictionary, X: Any, y: Any) -> TagDictionary:
        sentences = check_sentences(X)
        labels = Labels.from_tags(y, offsets_of(sentences))
        codes, words, _ = text = Words.of(sentences)
        entries = _look_up(given, text)[codes]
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
        text, classes = Words.of(sentences), self.dictionary_.classes.tolist()
        entries = _look_up(self.dictionary_, text).tolist()
        tags = object_array([self._tag([*compress(classes, row)]) for row in entries])
        rows = decode_tags(tags, text.codes, offsets_of(sentences))
        spread = cache(self._spread)
        for sentence, start, stop, entry in find_phrases(self._phrases, sentences):
            rows[sentence][start:stop] = spread(entry, stop - start)
        return with_labels(sentences, rows)

    def _spread(self, phrase: str, length: int) -> list[Any]:
        """Return the label of each token of a listed phrase."""
        classes, (listed,) = self.dictionary_.classes, self.dictionary_.lookup([phrase])
        if not self._scheme:
            return [self._tag(classes[listed].tolist())] * length
        writer = SpanWriter(complete_tag_set(classes, self._scheme), self._scheme)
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
    allowed, lowered = dictionary.lookup(text.forms), text.lowered()
    unlisted = np.flatnonzero(~allowed.any(axis=1))
    allowed[unlisted] = dictionary.lookup([lowered[at] for at in unlisted])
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
        self._seen = Vocabulary(Words.of(sentences).forms)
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
        words = flatten(map(lower_tokens, text))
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
        words = tuple(lower_tokens(sentence))
        start = 0
        while start < len(words):
            stops = range(min(start + longest, len(words)), start, -1)
            stop = next((at for at in stops if words[start:at] in lexicon), None)
            if stop and self._seen.match(sentence[start:stop]).min() < 0:
                tag = lexicon[words[start:stop]]
                if writer:
                    writer.write(row, start, stop, tag)
                else:
                    row[start] = tag
            start = stop or start + 1
        return row

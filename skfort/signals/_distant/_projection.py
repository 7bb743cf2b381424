"""Partial tags for noisy text, copied from the cleaner text that it links to."""

from collections import Counter, defaultdict
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Labels,
    Sentence,
    Sentences,
    TagLists,
    Vocabulary,
    Words,
    check_sentences,
    detect_scheme,
    find_spans,
    flatten,
    lower_tokens,
    split_tags,
)
from skfort.features import SentenceTransformer
from skfort.signals._labels import SpanWriter, meta_of, with_extras

# A word's tag is copied only if it has that tag in this share of its uses on the page.
_MIN_CONSISTENCY = 0.9

PhraseTags = dict[tuple[str, ...], Any]


class ProjectionLabeler(SentenceTransformer):
    """Copy tags onto a noisy sentence from the cleaner text that it links to.

    A tweet and the article behind its link share their rarest words, and a tagger does
    better on the article. So this labeler tags each sentence's ``meta["linked"]``,
    which is a list of sentences. If a word has the same tag in nine of ten uses there,
    the noisy sentence gets that tag too, whatever the letter case. Spans are copied
    whole, and all other tags stay unknown.

    Words that `fit` saw get no tag, because the tagger does better on those by reading
    their context.

    Parameters
    ----------
    estimator : tagger or Pipeline
        Tags the linked text, once it has been fitted on X and y.

    Attributes
    ----------
    estimator_ : tagger
        A clone of `estimator`, fitted on X and y.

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

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, X: Sentences, y: TagLists) -> Self:
        """Fit the tagger that will tag the linked text.

        Parameters
        ----------
        X : list of sentences
            Training sentences. They need no links.
        y : list of lists of tags
            Their tags.

        Returns
        -------
        self
            The fitted labeler.
        """
        sentences = check_sentences(X)
        self.estimator_ = clone(self.estimator).fit(sentences, y)
        self._seen = Vocabulary(Words.of(sentences).forms)
        self._scheme = detect_scheme(y)
        return self

    def transform(self, X: Sentences) -> list[Sentence]:
        """Copy tags from each sentence's linked text.

        Parameters
        ----------
        X : list of Sentence
            Sentences with ``meta["linked"]``. One without it gets no tags.

        Returns
        -------
        list of Sentence
            Copies with ``extras["label"]``, in which None is an unknown tag.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        advice = "Put there the sentences of the page that it links to."
        pages = meta_of(sentences, "linked", advice)
        lexicons = self._tag_pages(pages)
        scheme = self._scheme
        writer = SpanWriter(self.estimator_.classes_, scheme) if scheme else None
        rows = [
            self._project(sentence, *lexicons[id(page)], writer)
            for sentence, page in zip(sentences, pages, strict=True)
        ]
        return with_extras(sentences, label=rows)

    def _tag_pages(self, pages: list[Any]) -> dict[int, tuple[PhraseTags, int]]:
        """Map each distinct page's id to its tagged phrases and the longest's size."""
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
            lexicon = self._phrase_tags(text, [next(tagged) for _ in text])
            lexicons[key] = lexicon, max(map(len, lexicon), default=0)
        return lexicons

    def _phrase_tags(self, text: list[Any], tags: list[Any]) -> PhraseTags:
        """Return the words or spans that are tagged consistently on one page."""
        words, flat = flatten(map(lower_tokens, text)), flatten(tags)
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
            if tag is not None and count >= _MIN_CONSISTENCY * counts.total()
        }

    def _project(
        self,
        sentence: Any,
        lexicon: PhraseTags,
        longest: int,
        writer: SpanWriter | None,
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

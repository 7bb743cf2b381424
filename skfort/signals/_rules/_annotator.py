"""Putting the tags of several sources on sentences, as annotations."""

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from skfort._utils import collector_paused
from skfort.corpus import Labels, Sentence, Sentences, TagLists, check_sentences
from skfort.features import SentenceTransformer
from skfort.signals._labels import with_extras
from skfort.signals._rules._gazetteer import GazetteerLabeler
from skfort.signals._rules._sources import (
    Sources,
    SourcesMixin,
    apply_source,
    fit_source,
    warn_if_silent,
)


class SourceAnnotator(SourcesMixin, SentenceTransformer):
    """Let gazetteers, patterns, functions and fitted taggers annotate a text.

    Each *source* tags every sentence as an annotator would. Its spans are written in
    IOB2, and all other tokens get ``O``. The result is what `LabelModel` and
    `MajorityVote` read.

    Parameters
    ----------
    sources : list of (str, source or "drop")
        The named sources. A source is one of these:

        - A labeler, such as `GazetteerLabeler`. A copy is fitted, without tags. A
          search can set its parameters as ``name__parameter``.
        - A fitted tagger, in any span scheme. It is never refitted, and stays fitted
          when this estimator is cloned.
        - A function that takes a sentence. It returns a tag for each token, or the
          spans that it finds as ``(start, stop, type)``, counted in tokens.

    Attributes
    ----------
    sources_ : list of (str, source)
        The fitted sources.

    See Also
    --------
    merge_annotations : The same for tags that have been made already.

    Examples
    --------
    >>> def years(sentence):
    ...     return [(i, i + 1, "DATE") for i, w in enumerate(sentence) if w.isdigit()]
    >>> sources = [("places", GazetteerLabeler({"Oslo": "LOC"})), ("years", years)]
    >>> text = SourceAnnotator(sources).fit_transform([["Oslo", "in", "1952"]])
    >>> text[0].meta["annotations"]
    {'places': ['B-LOC', 'O', 'O'], 'years': ['O', 'O', 'B-DATE']}
    """

    def __init__(self, sources: Sources) -> None:
        self.sources = sources

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Fit the labelers, and warn of each source that matches nothing in X.

        Parameters
        ----------
        X : list of sentences
            The text.
        y : list of lists of tags, default=None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._fit(check_sentences(X))
        return self

    def fit_transform(self, X: Sentences, y: TagLists | None = None) -> list[Sentence]:
        """Fit the labelers, and annotate X.

        Parameters
        ----------
        X : list of sentences
            The text.
        y : list of lists of tags, default=None
            Ignored.

        Returns
        -------
        list of Sentence
            Copies with each source's tags in ``meta["annotations"]``.
        """
        sentences = check_sentences(X)
        return _annotated(sentences, self._fit(sentences))

    def transform(self, X: Sentences) -> list[Sentence]:
        """Annotate X with each source.

        Parameters
        ----------
        X : list of sentences
            The text. Its annotations are kept, unless they have a source's name.

        Returns
        -------
        list of Sentence
            Copies with each source's tags in ``meta["annotations"]``.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        return _annotated(sentences, self._apply(sentences))

    def _fit(self, sentences: list[Any]) -> dict[str, Labels]:
        self.sources_ = [
            (name, fit_source(name, source, sentences))
            for name, source in self._check_sources()
        ]
        tags = self._apply(sentences)
        for name, source in self.sources_:
            warn_if_silent(name, source, sentences, tags[name])
        # Any other source may need a sentence's raw text, or its neighbours.
        self.reads_documents_ = not all(
            isinstance(source, GazetteerLabeler) for _, source in self.sources_
        )
        return tags

    @collector_paused()
    def _apply(self, sentences: list[Any]) -> dict[str, Labels]:
        return {
            name: apply_source(name, source, sentences)
            for name, source in self.sources_
        }


@collector_paused()
def _annotated(sentences: list[Any], tags: dict[str, Labels]) -> list[Sentence]:
    copies = with_extras(sentences)
    columns = [labels.to_tags() for labels in tags.values()]
    for sentence, *rows in zip(copies, *columns, strict=True):
        earlier = sentence.meta.get("annotations") or {}
        sentence.meta["annotations"] = earlier | dict(zip(tags, rows, strict=True))
    return copies

"""Tags and brackets from the spans that links, bold and italics cover."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skfort._utils import ParameterError, PositiveInt, as_list, check_parameters
from skfort.corpus import (
    Labels,
    Sentence,
    Sentences,
    TagLists,
    check_sentences,
    complete_tag_set,
    detect_scheme,
    offsets_of,
)
from skfort.features import SentenceTransformer
from skfort.signals._labels import SpanWriter, meta_of, with_extras

Kind = Literal["link", "bold", "italic"]


class _MarkupTransformer(SentenceTransformer):
    """The base of transformers that read some kinds of span from the mark-up."""

    kinds: Kind | Sequence[Kind]

    def _kinds(self) -> list[str]:
        """Check the parameters, and return `kinds` as a list."""
        check_parameters(self)
        if not (kinds := as_list(self.kinds)):
            raise ParameterError("kinds is empty. Name 'link', 'bold' or 'italic'.")
        return kinds

    def _spans(self, sentences: list[Any]) -> Iterator[list[tuple[int, int, str]]]:
        """Yield each sentence's spans from left to right, the outer ones first."""
        kinds = self._kinds()
        advice = "Read the text with skfort.io.read_html or read_markdown."
        for index, markup in enumerate(meta_of(sentences, "markup", advice)):
            spans = [(a, b, kind) for a, b, kind, *_ in markup if kind in kinds]
            if not all(0 <= a < b <= len(sentences[index]) for a, b, _ in spans):
                raise ValueError(
                    f"Sentence {index} has {len(sentences[index])} tokens, which its "
                    f"markup {spans!r:.80} does not fit. Keep its tokens as read."
                )
            yield sorted(spans, key=lambda s: (s[0], -s[1], kinds.index(s[2])))


class MarkupLabeler(_MarkupTransformer):
    """Turn links, bold and italics into partial span tags.

    An author who links "New York" shows where a name begins and ends, but not its
    type. Most names are not linked, so the tags of all other words stay unknown.

    What the tags say depends on the `y` given to `fit`:

    ===========  ===========================================================
    entity tags  a capitalised span is one whole entity, of any type in `y`
    chunk tags   a capitalised span lies within one ``NP``
    None         every span is a span of its kind, such as ``B-link I-link``
    ===========  ===========================================================

    The first two are partial labels for the main task, and the last is an auxiliary
    task. Tags with the type ``NP`` are taken for chunk tags.

    Parameters
    ----------
    kinds : str or list of {"link", "bold", "italic"}, default="link"
        The kinds of mark-up to use.
    max_length : int, default=6
        Spans of more tokens are ignored, as are those that overlap an earlier one.

    Attributes
    ----------
    classes_ : ndarray
        The tags that the labels are made of.
    scheme_ : str
        The span scheme of `y`, in which the tags are written.

    See Also
    --------
    skfort.taggers.SelfTrainingTagger : Takes this as its ``labeler``.

    Examples
    --------
    >>> text = Sentence(["in", "New", "York"], meta={"markup": [(1, 3, "link")]})
    >>> MarkupLabeler().fit_transform([text])[0].extras["label"]
    [None, 'B-link', 'I-link']
    >>> labeler = MarkupLabeler().fit([["Ann", "left", "Rome"]], [["B-P", "O", "B-L"]])
    >>> [tag and sorted(tag) for tag in labeler.transform([text])[0].extras["label"]]
    [None, ['B-L', 'B-P'], ['I-L', 'I-P']]
    """

    def __init__(
        self, kinds: Kind | Sequence[Kind] = "link", *, max_length: PositiveInt = 6
    ) -> None:
        self.kinds = kinds
        self.max_length = max_length

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Record the tags and the span scheme of the main task, if there is one.

        Parameters
        ----------
        X : list of sentences
            The main task's sentences. They need no mark-up.
        y : list of lists of tags, default=None
            Their entity or chunk tags. With None, spans are labelled by their kind.

        Returns
        -------
        self
            The fitted labeler.
        """
        tags: Any = [f"B-{kind}" for kind in self._kinds()]
        scheme: str | None = "IOB2"
        if y is not None:
            labels = Labels.from_tags(y, offsets_of(check_sentences(X)))
            tags, scheme = labels.classes, detect_scheme(labels)
        if scheme is None:
            raise ValueError(
                f"Mark-up says where spans lie, but y has the tags {list(tags[:5])}, "
                "which mark none. Fit without y for an auxiliary task."
            )
        self.classes_, self.scheme_ = complete_tag_set(tags, scheme), scheme
        self._is_auxiliary = y is None
        return self

    def transform(self, X: Sentences) -> list[Sentence]:
        """Label the tokens that mark-up covers.

        Parameters
        ----------
        X : list of Sentence
            Sentences with ``meta["markup"]``, as from `skfort.io.read_html`.

        Returns
        -------
        list of Sentence
            Copies with ``extras["label"]``: a tag, a set of tags or None a token.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        writer = SpanWriter(self.classes_, self.scheme_)
        np_type = next((kind for kind in writer.types if kind.upper() == "NP"), None)
        rows = []
        for sentence, spans in zip(sentences, self._spans(sentences), strict=True):
            row: list[Any] = [None] * len(sentence)
            previous_stop = 0
            for start, stop, kind in spans:
                if start < previous_stop or stop - start > self.max_length:
                    continue
                if self._is_auxiliary:
                    writer.write(row, start, stop, kind)
                elif not _is_name(sentence[start:stop], start, strictly=bool(np_type)):
                    continue
                else:
                    writer.write(row, start, stop, np_type, is_whole=not np_type)
                previous_stop = stop
            rows.append(row)
        return with_extras(sentences, label=rows)


def _is_name(words: list[str], start: int, strictly: bool) -> bool:
    """Guess from capitals whether a span is a name.

    The first and last words must be capitalised or, with `strictly`, all words.
    """
    if (start, len(words)) == (0, 1) or not {",", "("}.isdisjoint(words):
        return False
    initials = [word[:1] for word in (words if strictly else (words[0], words[-1]))]
    return all(initial.isalpha() and not initial.islower() for initial in initials)


class MarkupBrackets(_MarkupTransformer):
    """Turn links, bold and italics into brackets that constrain a parser's trees.

    Marked text is nearly always a phrase, or the part of one around its head. A span of
    one word or of the whole sentence constrains nothing, and is left out. So is a span
    that crosses an earlier one.

    Parameters
    ----------
    kinds : str or list of {"link", "bold", "italic"}, default=all three
        The kinds of mark-up to use.

    See Also
    --------
    skfort.contrastive.parser_input : Carries the brackets on to the parser.

    References
    ----------
    Spitkovsky et al. (2010), on mark-up as constraints for grammar induction.

    Examples
    --------
    >>> text = Sentence(["in", "New", "York"], meta={"markup": [(1, 3, "link")]})
    >>> MarkupBrackets().fit_transform([text])[0].meta["brackets"]
    [(1, 3)]
    """

    def __init__(
        self, kinds: Kind | Sequence[Kind] = ("link", "bold", "italic")
    ) -> None:
        self.kinds = kinds

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Check the parameters. There is nothing to learn.

        Parameters
        ----------
        X : list of sentences
            Ignored.
        y : list of lists of tags, default=None
            Ignored.

        Returns
        -------
        self
            The transformer.
        """
        self._kinds()
        return self

    def transform(self, X: Sentences) -> list[Sentence]:
        """Add a bracket for each marked span.

        Parameters
        ----------
        X : list of Sentence
            Sentences with ``meta["markup"]``, as from `skfort.io.read_html`.

        Returns
        -------
        list of Sentence
            Copies with ``(start, stop)`` pairs added to ``meta["brackets"]``.
        """
        copies = with_extras(check_sentences(X))
        for sentence, spans in zip(copies, self._spans(copies), strict=True):
            kept = [tuple(span) for span in sentence.meta.get("brackets") or ()]
            for start, stop, _ in spans:
                if 1 < stop - start < len(sentence) and not any(
                    (a, b) == (start, stop)
                    or a < start < b < stop
                    or start < a < stop < b
                    for a, b in kept
                ):
                    kept.append((start, stop))
            sentence.meta["brackets"] = kept
        return copies

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

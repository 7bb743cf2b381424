"""Tags and brackets from the spans that links, bold and italics cover."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Self

from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort._utils import as_list, check_option
from skfort.corpus import (
    Labels,
    Sentence,
    check_sentences,
    complete_tag_set,
    detect_scheme,
    offsets_of,
)
from skfort.features import SentenceTransformer
from skfort.signals._labels import SpanWriter, meta_of, with_labels

_KINDS = ("link", "bold", "italic")


class _MarkupTransformer(SentenceTransformer):
    """Chooses among the spans in ``meta["markup"]``."""

    kinds: str | Sequence[str]

    def _kinds(self) -> list[str]:
        kinds = as_list(self.kinds)
        for kind in kinds or [""]:
            check_option(kind, "Each of kinds", _KINDS)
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

    Whoever links "New York" says where a name begins and ends, though not what it
    names. Authors leave most names unlinked, so the rest of the text stays unknown.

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
    max_length : int, default=6
        Spans of more tokens are ignored, as are those that overlap an earlier one.

    Attributes
    ----------
    classes_ : ndarray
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
        self, kinds: str | Sequence[str] = "link", *, max_length: int = 6
    ) -> None:
        self.kinds = kinds
        self.max_length = max_length

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the tags of the main task, if there is one. X needs no mark-up."""
        check_scalar(self.max_length, "max_length", Integral, min_val=1)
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

    def transform(self, X: Any) -> list[Sentence]:
        """Return the sentences with ``extras["label"]`` added."""
        check_is_fitted(self)
        sentences = check_sentences(X)
        writer = SpanWriter(self.classes_, self.scheme_)
        phrase = next((kind for kind in writer.types if kind.upper() == "NP"), None)
        rows = []
        for sentence, spans in zip(sentences, self._spans(sentences), strict=True):
            row: list[Any] = [None] * len(sentence)
            free = 0
            for start, stop, kind in spans:
                if start < free or stop - start > self.max_length:
                    continue
                if self._is_auxiliary:
                    writer.write(row, start, stop, kind)
                elif not _is_name(sentence[start:stop], start, strictly=bool(phrase)):
                    continue
                else:
                    writer.write(row, start, stop, phrase, is_whole=not phrase)
                free = stop
            rows.append(row)
        return with_labels(sentences, rows)


def _is_name(words: list[str], start: int, strictly: bool) -> bool:
    """Tell a name by its capitals: on every word, or on the first and the last."""
    if (start, len(words)) == (0, 1) or not {",", "("}.isdisjoint(words):
        return False
    initials = [word[:1] for word in (words if strictly else (words[0], words[-1]))]
    return all(initial.isalpha() and not initial.islower() for initial in initials)


class MarkupBrackets(_MarkupTransformer):
    """Turn links, bold and italics into brackets that bind a parser's trees.

    A marked stretch of text is nearly always a phrase or its head part. Spans that
    bind nothing (one word, or the whole sentence) are left out, and so is one that
    crosses an earlier one.

    Parameters
    ----------
    kinds : str or list of {"link", "bold", "italic"}, default=all three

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

    def __init__(self, kinds: str | Sequence[str] = _KINDS) -> None:
        self.kinds = kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check `kinds`. There is nothing to learn."""
        self._kinds()
        return self

    def transform(self, X: Any) -> list[Sentence]:
        """Return the sentences with their spans added to ``meta["brackets"]``."""
        sentences = check_sentences(X)
        copies = [
            s.copy() if isinstance(s, Sentence) else Sentence(s) for s in sentences
        ]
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

"""The estimator that takes raw text and gives back spans."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    InputWarning,
    PositiveInt,
    Probability,
    check_parameters,
    collector_paused,
)
from skfort.corpus import (
    Documents,
    SideData,
    Span,
    SpanLists,
    Vocabulary,
    check_documents,
    check_side_data,
    check_spans,
    flatten,
    holds_sentences,
    object_array,
    sorted_tags,
    split_tag,
    unflatten,
)
from skfort.entities._boundaries import (
    crossed_breaks,
    join_sentences,
    learn_cuts,
    learn_joins,
)
from skfort.entities._layers import (
    TokenSpan,
    kinds_of_overlap,
    make_layers,
    merge_layers,
)
from skfort.entities._tokens import FlatSpans, TokenizedText
from skfort.features import SentenceInputMixin, TargetRelayMixin
from skfort.metrics import entity_f1
from skfort.taggers import (
    CalibratedTagger,
    CRFTagger,
    candidate_spans,
    choose_spans,
    reads_documents,
    scored_against,
    scored_in_other_units,
)

_STREAM_CHARACTERS = 1 << 18


class EntityRecognizer(TargetRelayMixin, SentenceInputMixin, BaseEstimator):
    """Finds entities in raw text, with character offsets and confidences.

    It learns from documents and spans as annotation tools export them. It splits the
    documents into sentences and tokens, trains a tagger on those, and turns the tags
    back into spans. Where the training spans end inside tokens or run over the end of
    a sentence, it learns to split differently. Nested and overlapping spans get one
    tagger for each layer. It needs the ``[text]`` extra.

    Parameters
    ----------
    tagger : tagger or Pipeline, default=None
        Any tagger of token lists. It is given IOB2 tags. None means
        ``CRFTagger(scheme="BIOES")``, which also learns how entities end.
    language : str, default=None
        The ISO 639 code that chooses the splitter's rules, for documents that have no
        language of their own. None means the language of the training documents if
        they all have the same, and else English.
    threshold : float, default=None
        The least confidence of an entity. Raise it for precision, and lower it for
        recall. It can be changed after the fit. None gives the entities of the tagger's
        best tagging, whatever their confidence.
    cv : int or None, default=3
        The number of held-out folds on which confidences are calibrated, as in
        `skfort.taggers.CalibratedTagger`. None saves those fits, and gives the
        tagger's own probabilities.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The entities' labels, sorted. They include any that only the tagger knows.
    layers_ : list of CalibratedTagger
        The fitted taggers. There is one, unless training spans overlap.
    n_unaligned_ : int
        The number of training spans that still start or end inside a token. They were
        widened to whole tokens, and `fit` warns of them.

    See Also
    --------
    skfort.io.read_spans : Read the files of annotation tools.
    skfort.metrics.entity_f1 : The score of exact spans.

    Examples
    --------
    >>> texts = ["Ann left Oslo.", "Bo flew to Rome.", "It rained."] * 5
    >>> spans = [[(0, 3, "PER"), (9, 13, "LOC")], [(0, 2, "PER"), (11, 15, "LOC")], []]
    >>> recognizer = EntityRecognizer().fit(texts, spans * 5)
    >>> recognizer.predict(["Then Bo left Oslo."])[0][-1]
    Span(start=13, end=17, label='LOC', text='Oslo', confidence=0.9...)
    """

    def __init__(
        self,
        tagger: BaseEstimator | None = None,
        *,
        language: str | None = None,
        threshold: Probability | None = None,
        cv: PositiveInt | None = 3,
    ) -> None:
        self.tagger = tagger
        self.language = language
        self.threshold = threshold
        self.cv = cv

    def _feature_parts(self) -> list[Any]:
        return [self.tagger]

    def fit(
        self,
        X: Documents,
        y: SpanLists | None = None,
        sample_weight: ArrayLike | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn from documents and their entities.

        Parameters
        ----------
        X : list of str, or DataFrame
            The documents. A DataFrame has them in its column ``text``, and may have the
            columns ``domain``, ``language`` and ``task``.
        y : list of list of tuple, default=None
            Each document's entities as ``(start, end, label)``, in code points. All
            text outside them counts as no entity. None means that X is raw text, and
            needs a tagger that learns without tags, such as `WeakTagger`.
        sample_weight : array-like of shape (n_documents,), default=None
            The weight of each document. One of weight 0 is left out.
        target : SideData, default=None
            Raw documents, with or without spans, for a tagger that takes a target.
            Lists of tokens are handed on as they are.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        self._check_target(target)
        self.__dict__.pop("layers_", None)  # A failed fit must not mix two models.
        documents = check_documents(X)
        spans = [[] for _ in documents] if y is None else check_spans(y, documents)
        weights = _document_weights(sample_weight, len(documents))
        if weights is not None:  # Emptied, so that the others keep their indices.
            for index in np.flatnonzero(weights == 0):
                documents[index], spans[index] = "", []
        side_documents, side_spans = _raw_target(target)
        text, layers = self._learn_tags(documents, spans, side_spans, y is not None)
        targets = [target] * len(layers)
        if _is_raw_stream(target):
            targets = [SideData(partial(self._split_stream, target))] * len(layers)
        elif side_documents is not None:
            targets = self._split_target(side_documents, side_spans, len(layers))
        weights = None if weights is None else weights[text.sentence_owners]
        tagger = CRFTagger(scheme="BIOES") if self.tagger is None else self.tagger
        tags = [None if y is None else layer for layer in layers]
        self.layers_ = [
            CalibratedTagger(tagger, cv=self.cv).fit(text.sentences, own, weights, side)
            for own, side in zip(tags, targets, strict=True)
        ]
        self.classes_ = sorted_tags({*self._labels, *self._further_types()})
        return self

    def _learn_tags(
        self,
        documents: list[str],
        spans: list[Any],
        side_spans: list[Any] | None = None,
        needs_spans: bool = True,
    ) -> tuple[TokenizedText, list[np.ndarray]]:
        """Learn how to split the documents. Return that text, and each layer's tags."""
        labels = {label for row in spans + (side_spans or []) for *_, label in row}
        languages = {getattr(text, "language", None) for text in documents if text}
        self._language = languages.pop() if len(languages) == 1 else None
        text = TokenizedText.split(documents, self.language or self._language)
        flat = text.flat_spans(spans)
        if needs_spans and not np.less(*text.covering_tokens(flat)).any():
            raise ValueError(
                "y has no span on a word of a document whose weight is above 0, so "
                "there is nothing to learn from."
            )
        self.classes_ = self._given_labels = sorted_tags(labels)
        self._cuts = Vocabulary(learn_cuts(text, flat))
        text = text.cut(list(self._cuts))
        self._joins = Vocabulary(learn_joins(text, flat))
        text, layers = self._layers(join_sentences(text, list(self._joins)), flat)
        self._note_unaligned(text, flat)
        self._overlaps = kinds_of_overlap(span for layer in layers for span in layer)

        return text, [self._tags(text, layer) for layer in layers]

    def _tokenize(self, documents: list[str]) -> TokenizedText:
        """Return documents as the fitted layers read them."""
        check_is_fitted(self)
        return self._split(documents)

    def _further_types(self) -> set[str]:
        """Return the types that the taggers know and no span has, as from a rule."""
        tags = flatten(getattr(layer, "classes_", ()) for layer in self.layers_)
        types = {part[1] for part in map(split_tag, tags) if part}
        return types - {"", *self._type_names}

    def _split(self, documents: list[str]) -> TokenizedText:
        text = TokenizedText.split(documents, self.language or self._language)
        return join_sentences(text.cut(list(self._cuts)), list(self._joins))

    def _split_stream(self, target: Any) -> Iterator[list[str]]:
        """Yield the target's sentences, with few of its documents in memory."""
        documents, size = [], 0
        for document in target.X:
            documents += check_documents([document], "target")
            if (size := size + len(documents[-1])) >= _STREAM_CHARACTERS:
                yield from self._split(documents).sentences
                documents, size = [], 0
        if documents:
            yield from self._split(documents).sentences

    def _layers(
        self, text: TokenizedText, spans: FlatSpans
    ) -> tuple[TokenizedText, list[list[TokenSpan]]]:
        """Return the text with no span across sentences, and the spans in layers."""
        numbers = {label: number for number, label in enumerate(self._labels)}
        firsts, stops = (ends.tolist() for ends in text.covering_tokens(spans))
        triples = zip(firsts, stops, map(numbers.get, spans.labels), strict=True)
        layers = make_layers(
            (span for span in triples if span[0] < span[1]), not spans.any_overlap
        )
        return text.join(crossed_breaks(text, spans)), layers

    def _split_target(
        self, documents: list[str], spans: list[Any] | None, n_layers: int
    ) -> list[SideData | None]:
        """Return the target's sentences for each layer, with any tags."""
        text = self._split(documents)
        if spans is None:
            return [SideData(text.sentences)] * n_layers
        text, layers = self._layers(text, text.flat_spans(spans))
        return [
            SideData(text.sentences, self._tags(text, layers[min(i, len(layers) - 1)]))
            for i in range(n_layers)
        ]

    def _note_unaligned(self, text: TokenizedText, spans: FlatSpans) -> None:
        fits = np.isin(spans.starts, text.starts) & np.isin(spans.ends, text.ends)
        self.n_unaligned_ = int(np.count_nonzero(~fits))
        if self.n_unaligned_:
            start, end = spans.starts[fits.argmin()], spans.ends[fits.argmin()]
            index = text.document_offsets.searchsorted(start, "right") - 1
            first = text.document_offsets[index]
            message = (
                f"{self.n_unaligned_} of {len(fits)} spans start or end inside a word, "
                "in ways too rare to learn, and were widened to whole words. The first "
                f"is {text.documents[index][start - first : end - first]!r:.40} at "
                f"offset {start - first} of document {index}."
            )
            warnings.warn(InputWarning(message), stacklevel=4)

    @property
    def _labels(self) -> np.ndarray:
        """The labels of the training spans. Older models know no others."""
        return vars(self).get("_given_labels", self.classes_)

    @property
    def _type_names(self) -> list[str]:
        """The type that stands for each label in tags: the label itself, if it can."""
        names = [str(label) for label in self._labels]
        keys = [
            unicodedata.normalize("NFC", " ".join(n.split())).casefold() for n in names
        ]
        # In tags, types that differ only in case or spaces are one, and O is no type.
        stand_ins = [f"type#{number}" for number in range(len(names))]
        counts = Counter([*keys, *stand_ins, "o", "outside"])
        return [
            name
            if counts[key] == 1
            and split_tag(f"B-{name}") == ("B", name)
            and not re.search(r"(^|[\W_])[bi]$", key)  # B-Type-I reads both ways.
            else f"TYPE#{number}"
            for number, (name, key) in enumerate(zip(names, keys, strict=True))
        ]

    def _tags(self, text: TokenizedText, layer: list[TokenSpan]) -> np.ndarray:
        tags = ["O"] * len(text.tokens)
        spelt = [(f"B-{name}", f"I-{name}") for name in self._type_names]
        for first, stop, number in layer:
            opening, inside = spelt[number]
            tags[first:stop] = [opening] + [inside] * (stop - first - 1)
        return unflatten(tags, text.sentence_offsets)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "layers_")

    @collector_paused()
    def predict(self, X: Documents) -> np.ndarray:
        """Return the entities of each document.

        Parameters
        ----------
        X : list of str, or DataFrame
            The documents.

        Returns
        -------
        ndarray of shape (n_documents,)
            For each document, a list of `skfort.Span` in order of their starts. A span
            comes before those that it contains.
        """
        check_is_fitted(self)
        check_parameters(self)
        documents = check_documents(X)
        text = self._split(documents)
        spans = [span for layer in self.layers_ for span in self._find(layer, text)]
        if len(self.layers_) > 1:
            spans = merge_layers(spans, self._overlaps)
        firsts, stops = (np.array([span[i] for span in spans], int) for i in (0, 1))
        owners = text.owners(firsts)
        shifts = text.document_offsets[owners]
        starts, ends = text.starts[firsts] - shifts, text.ends[stops - 1] - shifts
        results: list[list[Span]] = [[] for _ in documents]
        for owner, start, end, (*_, label, confidence) in zip(
            owners.tolist(), starts.tolist(), ends.tolist(), spans, strict=True
        ):
            words = documents[owner][start:end]
            results[owner].append(Span(start, end, label, words, confidence))
        return object_array(results)

    def _find(self, layer: CalibratedTagger, text: TokenizedText) -> list[TokenSpan]:
        """Return one layer's spans over tokens, with their labels and confidences."""
        if not text.tokens:
            return []
        sentences = text.sentences if reads_documents(layer) else text.rows
        with scored_in_other_units():
            found, names = candidate_spans(layer, sentences, self.threshold is None)
        labels = dict(zip(self._type_names, self._labels, strict=True))
        return [
            (first, stop, labels.get(names[kind], names[kind]), confidence)
            for first, stop, kind, _, confidence in choose_spans(
                found, self.threshold
            ).tolist()
        ]

    def score(
        self, X: Documents, y: SpanLists, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return F1, where an entity is right if its offsets and its label are.

        Parameters
        ----------
        X : list of str, or DataFrame
            The documents.
        y : list of list of tuple
            Each document's true entities, as ``(start, end, label)``.
        sample_weight : array-like of shape (n_documents,), default=None
            The weight of each document.

        Returns
        -------
        float
            The score, from 0 to 1.
        """
        documents = check_documents(X)
        gold = check_spans(y, documents)
        with scored_against(gold):
            return entity_f1(gold, self.predict(documents), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _is_raw_stream(target: SideData | None) -> bool:
    """Tell whether the target holds documents that may not all fit in memory."""
    return target is not None and target.is_stream and not holds_sentences(target.X)


def _raw_target(target: SideData | None) -> tuple[list[str] | None, list[Any] | None]:
    """Return the target's documents and any spans, unless it holds sentences."""
    if target is None:
        return None, None
    samples = check_side_data(target, "target").X
    if target.is_stream or holds_sentences(samples):
        return None, None
    documents = check_documents(samples, "target")
    if target.y is None:
        return documents, None
    return documents, check_spans(target.y, documents, "target.y")


def _document_weights(sample_weight: Any, n_documents: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if weights.shape != (n_documents,):
        raise ValueError(
            f"There are {n_documents} documents, but sample_weight has the "
            f"shape {weights.shape}. Give each document one number."
        )
    if (is_bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise ValueError(
            f"Document {is_bad.argmax()} has the weight {weights[is_bad][0]}. Weights "
            "must be finite and not negative."
        )
    return weights

"""A tagger that learns from gazetteers, rules and crowds."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skfort._utils import RandomSeed, check_parameters, fit_weighted
from skfort.corpus import (
    Labels,
    Sentences,
    SideData,
    TagLists,
    Weights,
    check_sentences,
    count_by_sentence,
    find_spans,
    offsets_of,
    unflatten,
)
from skfort.inference import marginals, tag_masks
from skfort.signals import LabelModel, SourceAnnotator, Sources, SourcesMixin
from skfort.taggers import (
    CRFTagger,
    ScoredChains,
    SideLabelsMixin,
    TaggerMixin,
    TargetMixin,
    refusing_leaks,
    reusable,
    select_labelled_target,
    target_sentences,
    training_labels,
)
from skfort.weak._abbreviations import favour_short_forms
from skfort.weak._opinions import USUAL_WEIGHTS, Opinions
from skfort.weak._tag_set import TagSet
from skfort.weak._text import Text, annotations_of, familiar_part, with_annotations

_N_FOLDS = 3
_FEWEST_GOLD_SPANS = 15  # Fewer cannot show how good a tagger is.
RAW_WEIGHT = 1.0


class WeakTagger(
    SourcesMixin, TargetMixin, SideLabelsMixin, TaggerMixin, BaseEstimator
):
    """Learn a tagger from lists of names, rules or a crowd, with few gold tags or none.

    Each *source* tags the raw text, and a `~skfort.signals.LabelModel` merges their
    tags. The `estimator` learns from the result, and so finds names that no source
    lists. To tag new text, its opinion is pooled with that of the sources, and either
    can overrule the other. A short form that a document defines, as in "World Health
    Organization (WHO)", gets the type of its long form.

    Gold sentences show how far to trust each source. They also train the estimator,
    which then helps to tag the raw text.

    Parameters
    ----------
    sources : list of (str, source or "drop"), default=None
        The named labelers, fitted taggers and functions, as for
        `~skfort.signals.SourceAnnotator`. They run at ``fit`` and at ``predict``. A
        search can set their parameters as ``name__parameter``. Tags that the sentences
        carry in ``meta["annotations"]`` count as further sources, wherever they are
        present. None means that those are the only ones.
    estimator : tagger or Pipeline, default=None
        Any tagger, such as `EncoderTagger`. None means a `CRFTagger`. With gold
        sentences, it is fitted four more times on those alone.
    random_state : int, RandomState or None, default=0
        Seeds the default estimator.

    Attributes
    ----------
    estimator_ : tagger
        The fitted estimator, which tags without the sources.
    label_model_ : LabelModel
        What was learnt about the sources.
    annotator_ : SourceAnnotator or None
        The fitted sources.
    classes_ : ndarray
        The tags, sorted.
    scheme_ : str or None
        The span scheme that predictions follow: that of y, or else of the sources.

    See Also
    --------
    skfort.signals.LabelModel : Merge the sources' tags, with no tagger.
    skfort.adaptation.DistilledTagger : Teach a tagger that needs no sources.

    References
    ----------
    Lison, Hubin, Barnes and Touileb (2020). Named entity recognition without labelled
    data: a weak supervision approach. ACL.

    Schwartz and Hearst (2003). A simple algorithm for identifying abbreviation
    definitions in biomedical text. PSB.

    Examples
    --------
    >>> from skfort.signals import GazetteerLabeler
    >>> towns = ["Oslo", "Rome", "Lima", "Kyiv"]
    >>> raw = [["we", "flew", "to", town, "today"] for town in towns]
    >>> sources = [("towns", GazetteerLabeler(dict.fromkeys(towns, "LOC")))]
    >>> WeakTagger(sources).fit(raw).predict([["we", "flew", "to", "Accra"]])[0]
    ['O', 'O', 'O', 'B-LOC']
    """

    def __init__(
        self,
        sources: Sources | None = None,
        estimator: BaseEstimator | None = None,
        *,
        random_state: RandomSeed = 0,
    ) -> None:
        self.sources = sources
        self.estimator = estimator
        self.random_state = random_state

    def fit(
        self,
        X: Sentences,
        y: TagLists | None = None,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Merge the sources' tags, and fit the estimator on them.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences. Keep those of a document together and in order.
        y : list of list, default=None
            Each token's gold tag. It may be None (unknown) or a set (any of these). If
            `y` is None, X is raw text.
        sample_weight : list, default=None
            For each sentence of X, one weight or a list with one for each token.
        target : SideData, default=None
            Raw sentences. Those with tags in ``target.y`` count as gold ones. If the
            sentences carry domains, `select_target` says which are used.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        vars(self).pop("estimator_", None)  # A failed fit must not mix two models.
        text = self._read(reusable(X), reusable(y), sample_weight, target)
        text = self._fit_sources(text)
        of_sources = self._sources_opinion(text.sentences)
        if _count_spans(text.labels, self.scheme_) >= _FEWEST_GOLD_SPANS:
            labels = self._tag_with_gold(text, of_sources)
        else:
            labels = self._tag_without_gold(text, of_sources)
        raw = [*text.select(~text.has_tag).sentences]
        weights = text.weights * np.where(
            text.labels.tagged | ~text.labels.tagged.any(), 1, RAW_WEIGHT
        )
        self.estimator_ = self._fit_estimator(
            Text(text.sentences, labels, weights), raw
        )
        return self

    def _read(self, X: Any, y: Any, sample_weight: Any, target: Any) -> Text:
        """Return the sentences of X and of the target together."""
        text, samples, known = Text.check(X, y, sample_weight), [], None
        if target is not None:
            samples, known = select_labelled_target(X, y, target)
            side = Text.check(
                samples := target_sentences(samples), known, None, "target.y"
            )
            text = text.with_side(side)
        self._note_side_labels(X, y, samples, known)
        if not text.weights.any():
            raise ValueError("X has no tokens, so there is nothing to learn from.")
        return text

    def _fit_sources(self, text: Text) -> Text:
        """Fit the sources and the label model, and return the text as they tag it."""
        self.annotator_, sentences = None, text.sentences
        if self.sources and [s for _, s in self._named_sources()] != ["drop"] * len(
            self.sources
        ):
            self.annotator_ = SourceAnnotator(self._check_sources())
            sentences = self.annotator_.fit_transform(sentences)
        elif any(map(annotations_of, sentences)):
            sentences = [with_annotations(s, annotations_of(s)) for s in sentences]
        else:
            raise ValueError(
                "There is no source. Give sources=[(name, source), ...], or put tags on "
                "the sentences with skfort.signals.merge_annotations."
            )
        gold = text.labels.to_tags() if text.labels.tagged.any() else None
        self.label_model_ = model = LabelModel().fit(sentences, gold)
        tags, labels = TagSet(model.classes_, model.scheme_), text.labels
        if len(tags.classes) < 2 and gold is None:
            raise ValueError(
                "The sources mark nothing in the text, so there is nothing to learn "
                "from. Give more text, or check their spelling and letter case."
            )
        if gold is not None:
            labels, *own = training_labels(gold, labels.offsets, text.weights)
            own = TagSet(*own)
            if own.scheme or not tags.scheme:
                tags = own.with_types_of(tags)
        self.classes_, self.scheme_ = tags
        return Text(sentences, labels, text.weights)

    @property
    def _tags(self) -> TagSet:
        return TagSet(self.classes_, self.scheme_)

    @property
    def reads_documents_(self) -> bool:
        """Whether a sentence's tags may depend on the rest of its document."""
        return self.scheme_ is not None

    def _sources_opinion(self, sentences: list[Any]) -> np.ndarray:
        """Return the label model's probabilities, and 0 in sentences no source tagged."""
        model, offsets = self.label_model_, offsets_of(sentences)
        theirs = TagSet(model.classes_, model.scheme_)
        sentences = familiar_part(sentences, set(model.annotators_), theirs)
        is_seen = [
            any(tag is not None for row in annotations_of(s).values() for tag in row)
            for s in sentences
        ]
        opinion = np.zeros((offsets[-1], len(self.classes_)))
        if seen := [s for s, flag in zip(sentences, is_seen, strict=True) if flag]:
            rows = self._tags.translate(np.vstack(model.predict_proba(seen)), theirs)
            opinion[np.repeat(is_seen, np.diff(offsets))] = rows
        return opinion

    def _constraints(self, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        masks, codes = tag_masks(labels.allowed(self.classes_))
        return masks, codes[labels.codes]

    def _tag_without_gold(self, text: Text, of_sources: np.ndarray) -> Labels:
        """Return the sources' merged tags."""
        self._weights, offsets = USUAL_WEIGHTS.copy(), text.labels.offsets
        scores = favour_short_forms(of_sources.copy(), text.sentences, self._tags)
        best = self._tags.best(scores, offsets, self._constraints(text.labels))
        has_opinion = of_sources.any(axis=1)
        codes = np.where(has_opinion, best.codes, len(best.values) + text.labels.codes)
        return Labels([*best.values, *text.labels.values], codes, offsets)

    def _tag_with_gold(self, text: Text, of_sources: np.ndarray) -> Labels:
        """Weigh a tagger against the sources on the gold text, and let both tag all."""
        tags, offsets, has_tag = self._tags, text.labels.offsets, text.has_tag
        gold, raw = text.select(has_tag), text.select(~has_tag).sentences
        in_gold, of_tagger = (
            np.repeat(has_tag, np.diff(offsets)),
            np.zeros_like(of_sources),
        )
        of_tagger[in_gold] = self._held_out_opinion(gold, raw)
        held_out = Opinions(
            gold.sentences, tags, of_tagger[in_gold], of_sources[in_gold]
        )
        weights = gold.weights / gold.weights[gold.labels.tagged].mean()
        self._weights = held_out.fit_weights(self._constraints(gold.labels), weights)
        if raw:
            of_tagger[~in_gold] = tags.probabilities(
                self._fit_estimator(gold, raw), raw
            )
        scores = Opinions(text.sentences, tags, of_tagger, of_sources).scores(
            self._weights
        )
        return tags.best(scores, offsets, self._constraints(text.labels))

    def _held_out_opinion(self, gold: Text, raw: list[Any]) -> np.ndarray:
        """Tag each run of gold sentences with an estimator fitted on the other runs."""
        n_sentences, parts = len(gold.sentences), []
        folds = np.arange(n_sentences) * _N_FOLDS // n_sentences
        for fold in np.unique(folds):
            held_out, rest = gold.select(folds == fold), gold.select(folds != fold)
            if _count_spans(rest.labels, self.scheme_):
                tagger = self._fit_estimator(rest, raw)
                parts.append(self._tags.probabilities(tagger, held_out.sentences))
            else:
                parts.append(np.ones((len(held_out.weights), len(self.classes_))))
        return np.vstack(parts)

    def _fit_estimator(self, text: Text, raw: list[Any]) -> Any:
        estimator = self.estimator
        if estimator is None:
            estimator = CRFTagger(random_state=self.random_state)
        text, weights = text.select(text.has_tag), None
        if (text.weights != 1).any():
            weights = unflatten(text.weights.tolist(), text.labels.offsets).tolist()
        target = SideData(raw) if any(raw) else None
        tags = text.labels.to_tags().tolist()
        return fit_weighted(clone(estimator), text.sentences, tags, weights, target)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def _scored_chains(self, X: Sentences) -> Iterator[ScoredChains]:
        check_is_fitted(self)
        sentences, tags = check_sentences(X), self._tags
        if self.annotator_ is not None:
            sentences = self.annotator_.transform(sentences)
        of_tagger = tags.probabilities(self.estimator_, sentences)
        opinions = Opinions(
            sentences, tags, of_tagger, self._sources_opinion(sentences)
        )
        scores = opinions.scores(self._weights)
        yield ScoredChains(scores, offsets_of(sentences), tags.transitions, *tags)

    @refusing_leaks
    def predict(self, X: Sentences) -> np.ndarray:
        """Return the tags on which the estimator and the sources agree best.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences. Any annotations that they carry by annotators known from
            ``fit`` count too, so this also merges a crowd's tags.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        (chains,) = self._scored_chains(X)
        return self._tags.best(chains.scores, chains.offsets).to_tags()

    @refusing_leaks
    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities, from the estimator and the sources.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix with a row for each token and a column for
            each tag in `classes_`.
        """
        (chains,) = self._scored_chains(X)
        return unflatten(marginals(*chains[:3])[0], chains.offsets)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def _count_spans(labels: Labels, scheme: str | None) -> int:
    """Count the spans or, if the tags mark none, the known tags."""
    if scheme is None or not labels.known.any():
        return int(labels.known.sum())
    return len(find_spans(labels, plain_types=scheme == "IO").starts)

"""A tagger that learns from gazetteers, rules and crowds."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skfort._utils import RandomSeed, check_parameters
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    Weights,
    check_sentences,
    decode_tags,
    offsets_of,
    unflatten,
)
from skfort.inference import decode, marginals
from skfort.signals import LabelModel, SourceAnnotator, Sources, SourcesMixin
from skfort.taggers import (
    CRFTagger,
    ScoredChains,
    SideLabelsMixin,
    TaggerMixin,
    TargetMixin,
    refusing_leaks,
    reusable,
    scored_chains,
    select_labelled_target,
    target_sentences,
    training_labels,
)
from skfort.weak._crowd import are_noisy_rules, is_crowd, merge_crowd
from skfort.weak._incomplete._tagger import IncompleteLabelTagger
from skfort.weak._inventory import TagInventory
from skfort.weak._opinions import USUAL_WEIGHTS, Opinions
from skfort.weak._teaching import (
    can_teach_from_gold,
    held_out_opinion,
    is_pretrained,
    teach_from_gold,
    teach_from_sources,
)
from skfort.weak._text import (
    TrainingText,
    annotations_of,
    familiar_part,
    with_annotations,
)
from skfort.weak._trust import Trusted, choose_trusted, favour_trusted

_NOTHING_MARKED = (
    "The sources mark nothing in the text, so there is nothing to learn from. Give "
    "more text, or check their spelling and letter case."
)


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
    which then helps to tag the raw text. If the sources do not help on the gold
    sentences, the estimator is fitted on those alone, and a source counts only if
    they do not contradict it. An `EncoderTagger` that has learnt from many overlapping
    rules, with no gold tags, also tags alone.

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
        Seeds the default estimator, and the search for spans that the sources missed.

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

    _trusted: Trusted = ()
    _untaught: tuple[str, ...] = ()  # The tags that the estimator has never seen.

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
        self._fit(reusable(X), y, sample_weight, target)
        return self

    def fit_predict(
        self,
        X: Sentences,
        y: TagLists | None = None,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> np.ndarray:
        """Fit, and merge the sources' tags for X, with the estimator as one more voice.

        An estimator mostly repeats the tags that it has learnt. So, unlike in
        `predict`, each third of the text is judged by a copy that was fitted on the
        rest. This takes three more fits, or six for a crowd.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences, such as those that a crowd has annotated.
        y : list of list, default=None
            Any gold tags, as for `fit`. They are kept.
        sample_weight : list, default=None
            For each sentence of X, one weight or a list with one for each token.
        target : SideData, default=None
            Further sentences to learn from.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        given, taught, of_sources = self._fit(
            X := reusable(X), y, sample_weight, target
        )
        tags = self._tags
        if self._weights is None:
            scores = tags.probabilities(self.estimator_, given.sentences)
        elif tags.scheme and is_crowd(self.label_model_):
            scores = merge_crowd(
                self._estimator(), self.label_model_, given, taught, tags
            )
        else:
            of_tagger = held_out_opinion(self._estimator(), taught, tags, given.raw)
            opinions = Opinions(given.sentences, tags, of_tagger, of_sources)
            scores = opinions.scores(self._weights)
        chains = ScoredChains(scores, given.labels.offsets, tags.transitions, *tags)
        chains = favour_trusted(chains, given.sentences, self._trusted)
        best = tags.best(chains.scores, chains.offsets, given.constraints(tags))
        return best.to_tags()[: len(X)]

    def _estimator(self) -> Any:
        if self.estimator is None:
            return CRFTagger(random_state=self.random_state)
        return self.estimator

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, target: Any
    ) -> tuple[TrainingText, TrainingText, np.ndarray]:
        """Return the text as given and as taught, and the sources' opinion."""
        check_parameters(self)
        self.__dict__.pop("estimator_", None)  # A failed fit must not mix two models.
        given = self._fit_sources(self._read(X, reusable(y), sample_weight, target))
        tags, of_sources = self._tags, self._sources_opinion(given.sentences)
        estimator = self._estimator()
        self._weights: np.ndarray | None = USUAL_WEIGHTS.copy()
        if has_gold := can_teach_from_gold(given, tags, of_sources, estimator):
            taught, self._weights = teach_from_gold(given, tags, of_sources, estimator)
        else:
            taught = teach_from_sources(given, tags, of_sources)
            if is_pretrained(estimator) and are_noisy_rules(self.label_model_):
                self._weights = None  # The encoder has learnt more than they know.
        if not taught.count_spans(tags.scheme):
            raise ValueError(_NOTHING_MARKED)
        self._trusted, self._untaught = (), ()
        if tags.scheme:
            self._untaught = (
                *(t for t in tags.classes if t not in taught.labels.classes),
            )
        if tags.scheme and self.annotator_:
            is_pooled = self._weights is not None
            sources = self.annotator_.sources_
            self._trusted = choose_trusted(sources, given, tags, has_gold, is_pooled)
        if has_gold or tags.scheme is None:
            self.estimator_ = taught.fit(estimator, given.raw)
        else:  # The sources may have missed many spans.
            wrapper = IncompleteLabelTagger(estimator, random_state=self.random_state)
            self.estimator_ = taught.fit(wrapper, given.raw).estimator_
        return given, taught, of_sources

    def _read(self, X: Any, y: Any, sample_weight: Any, target: Any) -> TrainingText:
        """Return the sentences of X and of the target together."""
        text = TrainingText.check(X, y, sample_weight)
        samples: Any = []
        known = None
        if target is not None:
            samples, known = select_labelled_target(X, y, target)
            side = TrainingText.check(
                samples := target_sentences(samples), known, None, "target.y"
            )
            text = text.with_side(side)
        self._note_side_labels(X, y, samples, known)
        if not text.weights.any():
            raise ValueError("X has no tokens, so there is nothing to learn from.")
        return text

    def _fit_sources(self, text: TrainingText) -> TrainingText:
        """Fit the sources and the label model, and return the text as they tag it."""
        self.annotator_, sentences = None, text.sentences
        is_dropped = [source == "drop" for _, source in self._named_sources()]
        if self.sources and not (is_dropped and all(is_dropped)):
            self.annotator_ = SourceAnnotator(self._check_sources())
            sentences = self.annotator_.fit_transform(sentences)
        elif any(map(annotations_of, sentences)):
            sentences = [with_annotations(s, annotations_of(s)) for s in sentences]
        else:
            raise ValueError(
                "There is no source. Give sources=[(name, source), ...], or put tags "
                "on the sentences with skfort.signals.merge_annotations."
            )
        gold = text.labels.to_tags() if text.labels.tagged.any() else None
        self.label_model_ = model = LabelModel().fit(sentences, gold)
        tags, labels = TagInventory(model.classes_, model.scheme_), text.labels
        if len(tags.classes) < 2 and gold is None:
            raise ValueError(_NOTHING_MARKED)
        if gold is not None:
            labels, classes, scheme = training_labels(
                gold, labels.offsets, text.weights
            )
            if scheme or not tags.scheme:
                tags = TagInventory(classes, scheme).with_types_of(tags)
        sources = self.annotator_.sources_ if self.annotator_ and tags.scheme else []
        listed = {kind for _, s in sources for kind in getattr(s, "types_", ())}
        for kind in sorted(listed):  # The text may lack some of the sources' types.
            if kind.casefold() not in tags.types:
                theirs = TagInventory(np.array([f"B-{kind}", "O"], object), "IOB2")
                tags = tags.with_types_of(theirs)
        self.classes_, self.scheme_ = tags
        return TrainingText(sentences, labels, text.weights)

    @property
    def _tags(self) -> TagInventory:
        return TagInventory(self.classes_, self.scheme_)

    @property
    def uses_sources_(self) -> bool:
        """Whether the sources count at ``predict``, or the estimator tags alone."""
        return self._weights is not None or bool(self._trusted)

    @property
    def reads_documents_(self) -> bool:
        """Whether a sentence's tags may depend on the rest of its document."""
        return self.scheme_ is not None

    def _sources_opinion(self, sentences: list[Any]) -> np.ndarray:
        """Return the label model's probabilities, or 0 where no source has a say."""
        model, offsets = self.label_model_, offsets_of(sentences)
        theirs = TagInventory(model.classes_, model.scheme_)
        names, trusted = set(model.annotators_), {kind for _, kind in self._trusted}
        sentences = familiar_part(sentences, names, theirs, trusted)
        is_seen = [
            any(tag is not None for row in annotations_of(s).values() for tag in row)
            for s in sentences
        ]
        opinion = np.zeros((offsets[-1], len(self.classes_)))
        if seen := [s for s, flag in zip(sentences, is_seen, strict=True) if flag]:
            rows = self._tags.translate(np.vstack([*model.predict_proba(seen)]), theirs)
            opinion[np.repeat(is_seen, np.diff(offsets))] = rows
        return opinion

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def _scored_chains(self, X: Sentences) -> Iterator[ScoredChains]:
        check_is_fitted(self)
        sentences: list[Any] = check_sentences(X)
        tags = self._tags
        if self.annotator_ is not None:
            sentences = self.annotator_.transform(sentences)
        if self._weights is None and any(sentences):
            stop = 0
            for chains in scored_chains(self.estimator_, sentences):
                batch = sentences[stop : (stop := stop + len(chains.offsets) - 1)]
                yield favour_trusted(tags.adopt(chains), batch, self._trusted)
            return
        of_tagger = tags.probabilities(self.estimator_, sentences)
        of_sources = self._sources_opinion(sentences)
        # An estimator that saw only names of one word has no say against longer ones.
        untaught = np.isin(tags.classes, self._untaught)
        of_tagger[:, untaught] = np.maximum(of_tagger, of_sources)[:, untaught]
        scores = Opinions(sentences, tags, of_tagger, of_sources).scores(
            USUAL_WEIGHTS if self._weights is None else self._weights
        )
        chains = ScoredChains(scores, offsets_of(sentences), tags.transitions, *tags)
        yield favour_trusted(chains, sentences, self._trusted)

    @refusing_leaks
    def predict(self, X: Sentences) -> np.ndarray:
        """Return the tags on which the estimator and the sources agree best.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences. Any annotations that they carry by annotators known from
            ``fit`` count too.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        parts = [
            decode_tags(c.classes, decode(*c[:3]), c.offsets)
            for c in self._scored_chains(X)
        ]
        return np.concatenate(parts)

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
        chains = self._scored_chains(X)
        return np.concatenate(
            [unflatten(marginals(*c[:3])[0], c.offsets) for c in chains]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

"""A tagger for a language without labels, taught through a translated text."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skfort._utils import RandomSeed, check_parameters, final_estimator, fit_weighted
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    Vocabulary,
    Words,
    check_aligned,
    check_sentences,
    decode_tags,
    offsets_of,
    unflatten,
)
from skfort.features import DistributionalFeatures, TokenFeatures
from skfort.inference import decode, marginals
from skfort.multilingual._parallel_text._checks import check_projection, check_same_tags
from skfort.multilingual._parallel_text._gaps import TaggedText
from skfort.multilingual._parallel_text._lessons import lessons_from, plain_tags
from skfort.multilingual._parallel_text._raw_text import confident_tags
from skfort.multilingual._parallel_text._sides import (
    check_sides,
    check_target,
    check_translation,
    given_links,
    link_words,
    read_pairs,
)
from skfort.multilingual._parallel_text._spelling import learn_spelling, respell
from skfort.multilingual._parallel_text._transfer import (
    flat_probabilities,
    measure_agreement,
    pool,
    transfer_weight,
)
from skfort.signals import Categories, Projection, check_pairs, project_tags
from skfort.taggers import (
    CRFTagger,
    ScoredChains,
    TaggerMixin,
    TargetMixin,
    reusable,
    scored_chains,
    select_target,
    target_sentences,
)

_LISTED = 0.2  # A word lists the tags with this share of its best tag's votes.


class ParallelTextTagger(TargetMixin, TaggerMixin, BaseEstimator):
    """Tag a language that has no labels, with the help of a translated text.

    The `source` tagger learns from tagged sentences in one language, such as English,
    and tags that side of the parallel text. `~skfort.signals.WordAligner` links its
    words to those of the translation, and the tags are *projected* along the links.
    The `estimator` learns the new language from them. Names, digits and symbols that
    the translation lacks are borrowed from the tagged sentences.

    A tagger of the source language also tags some of the translation itself, which is
    *direct transfer*. The better that agrees with the projected tags, the more say it
    gets in predictions. So a multilingual encoder counts most for a language that it
    knows.

    Parameters
    ----------
    source : tagger or Pipeline, default=None
        The tagger of the source language, which needs ``predict_proba``. None means a
        `CRFTagger`. A fitted tagger in scikit-learn's ``FrozenEstimator`` is used as
        it is.
    estimator : tagger or Pipeline, default=None
        The tagger of the new language, which must learn from partial tags. None means
        a `CRFTagger` with `~skfort.features.DistributionalFeatures`.
    transfer : tagger or Pipeline, default=None
        The tagger for direct transfer, such as a multilingual `EncoderTagger`. It is
        fitted as `source` is, but need not read the whole parallel text. The source
        serves instead if this is None, or agrees less with the projected tags.
    random_state : int, RandomState or None, default=0
        Seeds the default taggers, and the choice of borrowed names and symbols.

    Attributes
    ----------
    estimator_ : tagger
        The fitted tagger of the new language.
    transfer_ : tagger or None
        The fitted tagger for direct transfer, or None if it has no say in predictions.
    agreement_ : float
        Cohen's kappa between direct transfer and the projected tags.
    transfer_weight_ : float
        Direct transfer's share of the say in predictions.
    spelling_ : dict of str to str
        The letters that were replaced in the translation, to spell it as `target` is.

    See Also
    --------
    skfort.io.read_parallel : Read a text and its translation.
    skfort.datasets.fetch_parallel_bible : The New Testament beside English.

    References
    ----------
    Täckström, Das, Petrov, McDonald and Nivre (2013). Token and type constraints for
    cross-lingual part-of-speech tagging. TACL.

    Agić, Hovy and Søgaard (2015). If all you have is a bit of the Bible: learning POS
    taggers for truly low-resource languages. ACL.

    Examples
    --------
    >>> X = [["the", "dog", "sleeps"], ["a", "cat", "eats"]]
    >>> y = [["DET", "NOUN", "VERB"]] * 2
    >>> english = ["the dog sleeps", "the cat sleeps", "a dog eats", "the cat eats"]
    >>> dutch = ["de hond slaapt", "de kat slaapt", "een hond eet", "de kat eet"]
    >>> pairs = [(one.split(), other.split()) for one, other in zip(english, dutch)]
    >>> tagger = ParallelTextTagger().fit(X, y, parallel=SideData(pairs))
    >>> tagger.predict([["een", "kat", "slaapt"]])[0]
    ['DET', 'NOUN', 'VERB']
    >>> list(tagger.dictionary_["hond"])
    ['NOUN']
    """

    __metadata_request__fit = {"parallel": True}  # noqa: RUF012

    def __init__(
        self,
        source: BaseEstimator | None = None,
        estimator: BaseEstimator | None = None,
        *,
        transfer: BaseEstimator | None = None,
        random_state: RandomSeed = 0,
    ) -> None:
        self.source = source
        self.estimator = estimator
        self.transfer = transfer
        self.random_state = random_state

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        parallel: SideData | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Fit the source, project its tags, and fit the estimator on them.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            Sentences in the source language.
        y : list of list
            Each token's tag. It may be None (unknown) or a set (any of these).
        parallel : SideData
            Pairs of tokens in the source language and tokens of their translation.
            Pairs with the same translation vote together, so the pairs of several
            source texts can be joined in one list. ``SideData(pairs, links)`` gives
            links of your own, in the form of `~skfort.signals.WordAligner.get_links`.
            The pairs are then not aligned, nor checked for a shift.
        target : SideData, default=None
            Raw sentences in the new language, like those to be tagged, which may be
            among them. Any tags in ``target.y`` are never read.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        self.__dict__.pop("estimator_", None)  # A failed fit must not mix two models.
        sentences = check_sentences(X := reusable(X))
        given = TaggedText(sentences, check_aligned(reusable(y), offsets_of(sentences)))
        pairs, raw = read_pairs(parallel), []
        if target is not None:
            raw = check_sentences(target_sentences(select_target(X, target)))
        links = getattr(parallel, "y", None)
        sources, targets = map(check_sentences, check_pairs(pairs))
        links = (
            link_words(pairs) if links is None else given_links(links, sources, targets)
        )
        check_translation(sources, targets)
        check_sides(sentences, sources, targets)
        check_target(raw, sources, targets)
        self.spelling_ = learn_spelling(targets, raw)
        source = self._fit_source("source", given)
        projection = project_tags(
            sources,
            respell(targets, self.spelling_),
            links,
            flat_probabilities(source, sources),
            Categories.of(source),
        )
        check_projection(projection)
        self._keep_dictionary(projection)
        rivals = [] if self.transfer is None else [self._fit_source("transfer", given)]
        self.agreement_, direct = max(
            ((measure_agreement(one, projection), one) for one in [*rivals, source]),
            key=itemgetter(0),
        )
        self.transfer_weight_ = transfer_weight(self.agreement_)
        self.transfer_ = direct if self.transfer_weight_ else None
        self.estimator_ = self._teach(projection, given, raw)
        return self

    def _fit_source(self, name: str, given: TaggedText) -> Any:
        source = getattr(self, name)
        if source is None:
            source = CRFTagger(random_state=self.random_state)
        if not hasattr(source, "predict_proba"):
            raise TypeError(
                f"{name} is {source!r:.60}, which has no predict_proba. Give a tagger "
                "with probabilities, such as CRFTagger or EncoderTagger."
            )
        if isinstance(source, FrozenEstimator):
            check_same_tags(name, source.estimator, given.y)
            return source.estimator
        return fit_weighted(clone(source), *given, None)

    def _fit_estimator(self, text: TaggedText) -> Any:
        estimator = self.estimator
        if estimator is None:
            # Wider contexts mostly learn the translated book by heart.
            near = TokenFeatures(window=1, conjunctions=["shape[-1]|shape|shape[+1]"])
            features = DistributionalFeatures(near, random_state=self.random_state)
            estimator = CRFTagger(
                features=features, dropout=0.6, random_state=self.random_state
            )
        return fit_weighted(clone(estimator), *text, None)

    def _teach(self, projection: Projection, given: TaggedText, raw: list[Any]) -> Any:
        """Fit on the projected tags, and again with confident tags for `raw`."""
        given = TaggedText(given.X, projection.categories.spell(given.y))
        lessons = lessons_from(projection, given, check_random_state(self.random_state))
        if not any(raw):
            return self._fit_estimator(lessons)
        known = TaggedText(raw, plain_tags(raw, projection, given))
        chains = self._chains(self._fit_estimator(lessons.joined(known)), raw)
        tagged = confident_tags(chains, known, given, projection.categories.scheme)
        return self._fit_estimator(lessons.joined(tagged))

    def _keep_dictionary(self, projection: Projection) -> None:
        words = Words.of(projection.sentences)
        votes = projection.word_votes[np.unique(words.codes, return_index=True)[1]]
        self._words = Vocabulary()
        numbers = self._words.add(words.forms)
        self._votes = np.zeros((len(self._words), votes.shape[1]), np.float32)
        self._votes[numbers] = votes * (votes >= _LISTED * votes.max(1, keepdims=True))
        self._categories = projection.categories.names

    @property
    def dictionary_(self) -> dict[str, dict[Any, float]]:
        """The likely tags of each linked word, with their counts of links.

        `ContrastiveTagger` takes it as its dictionary. With spans it lists their types.
        """
        check_is_fitted(self)
        names = self._categories
        return {
            word: {name: count for name, count in zip(names, row, strict=True) if count}
            for word, row in zip(self._words, self._votes.tolist(), strict=True)
            if any(row)
        }

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self.estimator_.classes_

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return getattr(final_estimator(self.estimator_), "scheme_", None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def _chains(self, estimator: Any, sentences: list[Any]) -> Iterator[ScoredChains]:
        stop, source = 0, self.transfer_
        for chains in scored_chains(estimator, sentences):
            batch = sentences[stop : (stop := stop + len(chains.offsets) - 1)]
            if source is None:
                yield chains
            else:
                direct = flat_probabilities(source, batch)
                classes = np.asarray(source.classes_, object)
                yield pool(chains, direct, classes, self.transfer_weight_)

    def _scored_chains(self, X: Sentences) -> Iterator[ScoredChains]:
        check_is_fitted(self)
        return self._chains(self.estimator_, check_sentences(X))

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the tags of each sentence.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            Sentences in the new language.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        chains = self._scored_chains(X)
        parts = [decode_tags(c.classes, decode(*c[:3]), c.offsets) for c in chains]
        return np.concatenate([np.empty(0, object), *parts])

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return the probability of each tag at each token.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            Sentences in the new language.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix with a row for each token and a column for
            each tag in `classes_`.
        """
        chains = self._scored_chains(X)
        parts = [unflatten(marginals(*c[:3])[0], c.offsets) for c in chains]
        return np.concatenate([np.empty(0, object), *parts])

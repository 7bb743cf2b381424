"""One tagger for several columns."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    RandomSeed,
    check_parameters,
    collector_paused,
    factorize,
    fit_weighted,
)
from skfort.corpus import (
    Labels,
    Sentences,
    TagLists,
    TokenMatrix,
    Weights,
    Words,
    check_sentences,
    check_weights,
    column_roles,
    detect_scheme,
    flatten,
    offsets_of,
    split_columns,
    unflatten,
)
from skfort.features import (
    JoinedColumns,
    SentenceInputMixin,
    TokenFeatures,
    check_matrix,
    fit_features,
)
from skfort.metrics import column_scores
from skfort.taggers._columns._joint import JointTags
from skfort.taggers._columns._keys import Strings
from skfort.taggers._columns._lemmas import Lemmatizer
from skfort.taggers._columns._lexicon import collect_lexicon
from skfort.taggers._columns._stems import StemIndex
from skfort.taggers._crf._tagger import CRFTagger
from skfort.taggers._in_parts import predict_in_parts, reads_single_sentences

_FEWEST_LEMMAS = 80


class MultiColumnTagger(SentenceInputMixin, BaseEstimator):
    """Give each word several things at once, such as its class, features and lemma.

    Columns of plain tags are learnt together, as one composite tag, so they always
    agree with each other. A column of span tags gets a tagger of its own. A column
    named "lemma" is looked up in a lexicon. A new word gets its lemma from the *edit
    script* that best suits its tag and spelling, such as "replace -ies by -y".

    Parameters
    ----------
    columns : sequence of str, default=("upos", "feats", "lemma")
        The name of each item in a token's tuple of tags.
    estimator : tagger or Pipeline, default=None
        Learns the tags. None means a `CRFTagger`. With lemmas, any `CRFTagger` also
        gets features from the known stems of a word.
    n_jobs : int, default=None
        The number of threads for `predict`, with a `CRFTagger`. None means one, and -1
        all cores. No result depends on it.
    random_state : int, RandomState or None, default=0
        Seeds the default estimator and the learning of lemmas.

    Attributes
    ----------
    estimators_ : list of taggers
        That of the plain columns, if there are any, and one for each column of spans.
    features_ : transformer or None
        The fitted features of a `CRFTagger`, which all of `estimators_` share.
    classes_ : list
        The sorted tags of each column, or None for the lemmas.

    See Also
    --------
    skfort.io.read_conllu : Reads several columns if ``column`` is a list.
    skfort.metrics.column_scores : The score of each column.

    References
    ----------
    Müller, Cotterell, Fraser and Schütze (2015). Joint lemmatization and morphological
    tagging with Lemming. EMNLP.

    Examples
    --------
    >>> X = [["cats", "sleep"], ["dogs", "bark"], ["birds", "sing"]]
    >>> y = [[("NOUN", noun[:-1]), ("VERB", verb)] for noun, verb in X]
    >>> tagger = MultiColumnTagger(["upos", "lemma"]).fit(X, y)
    >>> tagger.predict([["lions", "sleep"]])[0]
    [('NOUN', 'lion'), ('VERB', 'sleep')]
    """

    def __init__(
        self,
        columns: Sequence[str | int] = ("upos", "feats", "lemma"),
        estimator: BaseEstimator | None = None,
        *,
        n_jobs: int | None = None,
        random_state: RandomSeed = 0,
    ) -> None:
        self.columns = columns
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Learn every column.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences.
        y : list of list of tuple
            For each token, its value in each of `columns`. A value may be None
            (unknown), and a tag may be a set (any of these).
        sample_weight : list, default=None
            For each sentence a number, or a list with one number a token. Lemmas are
            learnt alike from all tokens whose weight is above 0.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        self.__dict__.pop("estimators_", None)  # A failed fit must not mix two models.
        sentences, columns = check_sentences(X), list(self.columns)
        offsets, roles = offsets_of(sentences), column_roles(self.columns)
        values = split_columns(y, columns, offsets)
        weights = check_weights(sample_weight, offsets)
        labels = {
            at: Labels.from_tags(own, name=f"column {columns[at]!r}")
            for at, own in enumerate(values)
            if roles[at] != "lemma"
        }
        for at, own in labels.items():
            if roles[at] is None:
                _refuse_lemmas(columns[at], own, sentences)
        self._spans = [at for at, own in labels.items() if detect_scheme(own)]
        self._plain = [at for at in labels if at not in self._spans]
        # The first column says what kind of word a stem makes.
        self._plain.sort(
            key=lambda at: ("upos", "xpos", None, "feats").index(roles[at])
        )
        self._lemma = roles.index("lemma") if "lemma" in roles else None
        targets, tags = [values[at] for at in self._spans], np.zeros(offsets[-1], int)
        self._joint: JointTags | None = None
        self._stems: StemIndex | None = None
        self._lemmatizer: Lemmatizer | None = None
        if self._plain:
            plain = [labels[at] for at in self._plain]
            self._joint = JointTags([columns[at] for at in self._plain], plain)
            joined = self._joint.join(plain)
            targets.insert(0, joined.to_tags().tolist())
            tags = joined.indices(self._joint.names)
        words = Words.of(sentences)
        if self._lemma is not None:
            self._fit_lemmas(
                words, values[self._lemma], np.where(weights > 0, tags, -1)
            )
        self.estimators_ = self._fit_taggers(sentences, words, targets, sample_weight)
        return self

    def _base(self) -> Any:
        if self.estimator is not None:
            return clone(self.estimator)
        return CRFTagger(random_state=self.random_state)

    def _default_features(self) -> TokenFeatures:
        if self._spans:
            return TokenFeatures()
        # A word's ending tells its form, and far neighbours add only noise and time.
        return TokenFeatures(
            prefixes=3,
            suffixes=7,
            window=1,
            neighbors=("suffix2", "shape"),
            conjunctions=("word[-1]|word", "word|word[+1]", "shape[-1]|shape"),
        )

    def _fit_lemmas(self, words: Words, lemmas: Any, tags: np.ndarray) -> None:
        rows = self._joint.values if self._joint else [(None,)]
        codes, names = factorize([row[0] for row in rows])
        kinds = codes.astype(np.int64)
        lexicon = collect_lexicon(words, lemmas, tags, kinds)
        random = check_random_state(self.random_state)
        self._lemmatizer = Lemmatizer(lexicon, kinds, random)
        if self._joint and isinstance(self._base(), CRFTagger):
            self._stems = StemIndex(lexicon, names)

    def _fit_taggers(
        self, sentences: list[Any], words: Words, targets: list[Any], weights: Any
    ) -> list[Any]:
        base = self._base()
        X: Any = sentences
        self.features_: Any = None
        if targets and isinstance(base, CRFTagger):
            self.features_ = (
                self._default_features() if base.features is None else base.features
            )
            made = fit_features(self.features_, sentences, targets[0], None, weights)
            parts = self._parts(
                check_matrix(made, self), words, Strings.of(words.lowered())
            )
            self._columns = JoinedColumns(["token", "lexicon"][: len(parts)], parts)
            X, base.features = self._columns.join_matrices(parts), None
        return [fit_weighted(clone(base), X, tags, weights) for tags in targets]

    def _parts(self, matrix: TokenMatrix, words: Words, strings: Strings) -> list[Any]:
        """Return the tokens' own features, and any from their stems."""
        if self._stems is None:
            return [matrix]
        rows = self._stems.rows(strings).take(words.codes)
        return [matrix, TokenMatrix(matrix.sentences, sparse=rows, names=self._stems)]

    def predict(self, X: Sentences) -> np.ndarray:
        """Return each token's value in every column.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences.

        Returns
        -------
        object ndarray of shape (n_sentences,)
            For each sentence, a list with one tuple a token.
        """
        check_is_fitted(self, "estimators_")
        n_jobs = self.n_jobs if reads_single_sentences(self.features_) else 1
        return predict_in_parts(self._predict, check_sentences(X), n_jobs)

    def _predict(self, sentences: list[Any]) -> np.ndarray:
        X: Any = sentences
        words = Words.of(sentences)
        strings = Strings.of(lowered := words.lowered())
        if self.features_ is not None:
            matrix = self._token_features(sentences, words)
            X = self._columns.join_matrices(self._parts(matrix, words, strings))
        columns: dict[Any, list[Any]] = {
            at: flatten(estimator.predict(X))
            for at, estimator in zip(self._spans, self._span_taggers, strict=True)
        }
        tags = np.zeros(len(words.codes), np.int64)
        if self._joint:
            tags = self._joint_tags(X, self._joint)
            columns |= zip(self._plain, self._joint.split(tags), strict=True)
        if self._lemmatizer:
            lemmas = self._lemmatizer.lemmatize(words, lowered, strings, tags)
            columns[self._lemma] = lemmas.tolist()
        with collector_paused():
            rows = list(zip(*(columns[at] for at in sorted(columns)), strict=True))
            return unflatten(rows, offsets_of(sentences))

    def _token_features(self, sentences: list[Any], words: Words) -> TokenMatrix:
        if type(self.features_) is not TokenFeatures:
            return check_matrix(self.features_.transform(sentences), self)
        matrix = TokenMatrix(sentences)  # The words need not be numbered twice.
        matrix.rows = self.features_.index_.rows_of(sentences, matrix.offsets, words)
        return matrix

    def _joint_tags(self, X: Any, joint: JointTags) -> np.ndarray:
        tagger = self.estimators_[0]
        if type(tagger) is not CRFTagger:
            return joint.numbers(flatten(tagger.predict(X)))
        indices = tagger._model.best_indices(X, None)
        return np.asarray(joint.numbers(tagger.classes_.tolist())[indices])

    @property
    def _span_taggers(self) -> list[Any]:
        return self.estimators_[bool(self._joint) :]

    def score(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> float:
        """Return the mean of `skfort.metrics.column_scores`.

        Parameters
        ----------
        X : list of list of str, or DataFrame
            The sentences.
        y : list of list of tuple
            Each token's gold values.
        sample_weight : list, default=None
            For each sentence, one weight or a list with one weight for each token.

        Returns
        -------
        float
            The score, from 0 to 1.
        """
        scores = column_scores(
            y, self.predict(X), self.columns, sample_weight=sample_weight
        )
        return float(scores.mean())

    @property
    def classes_(self) -> list[np.ndarray | None]:
        """The sorted tags of each column, or None for the lemmas."""
        found = dict(
            zip(self._spans, (t.classes_ for t in self._span_taggers), strict=True)
        )
        if self._joint:
            found |= zip(self._plain, self._joint.classes(), strict=True)
        return [found.get(at) for at in range(len(found) + (self._lemma is not None))]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _refuse_lemmas(column: Any, labels: Labels, sentences: list[Any]) -> None:
    """Refuse lemmas under another name, which would be learnt as so many tags."""
    values = [str(value).lower() for value in labels.values]
    words = {word.lower() for word in flatten(sentences) if word.isalpha()}
    if len(values) > _FEWEST_LEMMAS and 4 * len(words.intersection(values)) > len(
        values
    ):
        raise ValueError(
            f"Column {column!r} seems to hold lemmas, since many of its values are "
            "words of the text. Name it 'lemma', which in a file takes a header line."
        )

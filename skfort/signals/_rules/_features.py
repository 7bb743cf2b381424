"""What sources say of a token and its neighbours, as features."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skfort._utils import NonNegativeInt, check_parameters
from skfort.corpus import (
    Labels,
    Sentences,
    TagLists,
    TokenMatrix,
    Vocabulary,
    check_sentences,
    flatten,
    offsets_of,
)
from skfort.features import SentenceTransformer
from skfort.signals._labels import meta_of
from skfort.signals._rules._annotator import SourceAnnotator
from skfort.signals._rules._sources import Sources, SourcesMixin, in_iob2


class SourceFeatures(SourcesMixin, SentenceTransformer):
    """Give each token the tags that sources gave it and its neighbours.

    A tagger with these features learns how far to trust each source, and then knows
    every name of a gazetteer, even one that its training text lacks. A token in a match
    gets its type, and its tags in IOB2 and BIOES, which show where the match starts and
    ends.

    Parameters
    ----------
    sources : list of (str, source or "drop"), default=None
        The named sources, as in `SourceAnnotator`. None takes the annotations that the
        sentences have already, which must then be there in ``predict`` too.
    window : int, default=1
        How many neighbours on each side contribute their tags.

    Attributes
    ----------
    annotator_ : SourceAnnotator or None
        The fitted sources.

    See Also
    --------
    skfort.features.TokenUnion : Joins these features to `TokenFeatures`.

    Examples
    --------
    >>> from skfort.signals import GazetteerLabeler
    >>> features = SourceFeatures([("places", GazetteerLabeler({"Oslo": "LOC"}))])
    >>> matrix = features.fit_transform([["in", "Oslo"]])
    >>> matrix.feature_names[matrix.sparse.toarray()[0] > 0].tolist()
    ['places:bioes=S-LOC[1]', 'places:iob2=B-LOC[1]', 'places=LOC[1]']
    """

    def __init__(
        self, sources: Sources | None = None, *, window: NonNegativeInt = 1
    ) -> None:
        self.sources = sources
        self.window = window

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Fit the sources, and make a column for each tag that they give X.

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
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sentences, y: TagLists | None = None) -> TokenMatrix:
        """Fit the transformer, and return the features of X.

        Parameters
        ----------
        X : list of sentences
            The text.
        y : list of lists of tags, default=None
            Ignored.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        check_parameters(self)
        sentences = check_sentences(X)
        if self.sources is None:
            self.annotator_, tags = None, _annotations(sentences)
        else:
            self.annotator_ = SourceAnnotator(self._check_sources())
            tags = self.annotator_._fit(sentences)
        marks = _marks(tags)
        seen = {
            names[code]
            for names, codes in marks
            for code in np.bincount(codes).nonzero()[0]
        }
        self._marks = Vocabulary(sorted(seen - {""}))
        self._steps = list(range(-self.window, self.window + 1))
        return self._matrix(sentences, marks)

    def transform(self, X: Sentences) -> TokenMatrix:
        """Return the features of X.

        Parameters
        ----------
        X : list of sentences
            The text.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        check_is_fitted(self)
        sentences, annotator = check_sentences(X), self.annotator_
        tags = annotator._apply(sentences) if annotator else _annotations(sentences)
        return self._matrix(sentences, _marks(tags))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            Names such as ``places=LOC[-1]``, for the type of the token before.
        """
        check_is_fitted(self)
        names = [f"{mark}[{step}]" for mark in self._marks for step in self._steps]
        return np.array(names, object)

    def _matrix(
        self, sentences: list[Any], marks: list[tuple[list[str], np.ndarray]]
    ) -> TokenMatrix:
        offsets, steps = offsets_of(sentences), np.array(self._steps)
        found = [np.empty((2, 0), np.int64)]
        for names, codes in marks:
            numbers = self._marks.lookup(names)[codes]
            (marked,) = (numbers >= 0).nonzero()
            found.append(np.array([marked, numbers[marked]]))
        tokens, numbers = np.hstack(found)[:, :, None]
        owners = offsets.searchsorted(tokens, "right")
        rows, columns = tokens - steps, numbers * len(steps) + np.arange(len(steps))
        inside = (offsets[owners - 1] <= rows) & (rows < offsets[owners])
        matrix = sparse.csr_array(
            (np.ones(inside.sum(), np.float32), (rows[inside], columns[inside])),
            (offsets[-1], len(self._marks) * len(steps)),
        )
        return TokenMatrix(sentences, sparse=matrix, names=self.get_feature_names_out())


def _annotations(sentences: list[Any]) -> dict[str, Labels]:
    """Return the tags of each annotator. Those of a skipped sentence are unknown."""
    advice = "Give SourceFeatures its sources, or put a SourceAnnotator before it."
    given = [dict(found) for found in meta_of(sentences, "annotations", advice)]
    offsets, tags = offsets_of(sentences), {}
    for name in dict.fromkeys(flatten(given)):
        rows = [
            found[name] if name in found else [None] * len(sentence)
            for found, sentence in zip(given, sentences, strict=True)
        ]
        what = f"the annotation {name!r}"
        tags[name] = in_iob2(Labels.from_tags(rows, offsets, what), what)
    return tags


def _marks(tags: dict[str, Labels]) -> list[tuple[list[str], np.ndarray]]:
    """Return each view of each source: a name for each code or "", and the codes.

    The coarse views are learnt from a few matches, and the finest one from many.
    """
    marks = []
    for name, labels in tags.items():
        written = ["" if tag in ("O", None) else str(tag) for tag in labels.values]
        if not all(tag[:2] in ("", "B-", "I-") for tag in written):
            marks.append(([tag and f"{name}={tag}" for tag in written], labels.codes))
            continue
        is_inner = np.array([tag[:2] == "I-" for tag in written], bool)[labels.codes]
        bioes = [
            tag and f"{name}:bioes={letter}{tag[1:]}"
            for tag in written
            for letter in ("SB" if tag[:2] == "B-" else "EI")
        ]
        marks += [
            ([tag and f"{name}={tag[2:]}" for tag in written], labels.codes),
            ([tag and f"{name}:iob2={tag}" for tag in written], labels.codes),
            (bioes, 2 * labels.codes + np.roll(is_inner, -1)),
        ]
    return marks

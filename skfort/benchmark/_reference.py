"""The standard baseline: sklearn-crfsuite with commonly used word features."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pycrfsuite
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from sklearn_crfsuite import CRF

from skfort.corpus import (
    Labels,
    Sentences,
    TagLists,
    check_sentences,
    compose_accents,
    lower_tokens,
    object_array,
    offsets_of,
)
from skfort.taggers import TaggerMixin

Features = list[dict[str, Any]]


def reference_features(tokens: list[str]) -> Features:
    """Return the reference CRF's feature dict for each token of a sentence.

    The features are a bias; the lower-cased word; its last three, last two and
    first two characters; whether it is upper case, title case, digits or
    hyphenated; the lower-cased words up to two places away; and the last three
    characters of the two nearest.

    Parameters
    ----------
    tokens : list of str
        One sentence.

    Returns
    -------
    list of dict
        The features of each token, as ``sklearn_crfsuite.CRF`` takes them.

    Examples
    --------
    >>> first, _ = reference_features(["Dogs", "bark"])
    >>> first["word"], first["is_title"], first["+1:suffix3"]
    ('dogs', True, 'ark')
    """
    return _features(compose_accents(tokens), lower_tokens(tokens))


def _features_as_typed(tokens: list[str]) -> Features:
    return _features(tokens, [token.lower() for token in tokens])


def _features(tokens: list[str], lowered: list[str]) -> Features:
    padded = ["<s>", "<s>", *tokens, "</s>", "</s>"]
    words = ["<s>", "<s>", *lowered, "</s>", "</s>"]
    return [
        {
            "bias": 1.0,
            "word": words[i],
            "suffix3": token[-3:],
            "suffix2": token[-2:],
            "prefix2": token[:2],
            "is_upper": token.isupper(),
            "is_title": token.istitle(),
            "is_digit": token.isdigit(),
            "has_hyphen": "-" in token,
            "-2:word": words[i - 2],
            "-1:word": words[i - 1],
            "+1:word": words[i + 1],
            "+2:word": words[i + 2],
            "-1:suffix3": padded[i - 1][-3:],
            "+1:suffix3": padded[i + 1][-3:],
        }
        for i, token in enumerate(tokens, start=2)
    ]


class ReferenceCRF(TaggerMixin, BaseEstimator):
    """``sklearn_crfsuite.CRF`` on the usual word features, from raw tokens.

    This is the baseline against which skfort's speed and scores are measured: L-BFGS
    with all possible transitions, on the dicts of `reference_features`. The fitted
    model is held in memory, so no file outlives ``fit``.

    CRFsuite cannot learn from a tag that is None or a set. It is given the runs of
    tokens between such tags, with the features that they have in the sentence.

    Parameters
    ----------
    l1, l2 : float, default=0.1
        The strengths of the L1 and L2 penalties: CRFsuite's ``c1`` and ``c2``.
    max_iter : int, default=100
        The largest number of L-BFGS iterations.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The tags seen in training.
    model_ : uint8 ndarray
        The bytes of CRFsuite's model.

    See Also
    --------
    skfort.taggers.CRFTagger : A faster CRF, which also learns from partial tags.

    Examples
    --------
    >>> X, y = [["dogs", "bark"], ["cats", "purr"]], [["N", "V"], ["N", "V"]]
    >>> ReferenceCRF().fit(X, y).predict([["cats", "bark"]])[0]
    ['N', 'V']
    """

    _normalizes_text = False  # `fit` sets it. Older saved models lack it.

    def __init__(
        self, *, l1: float = 0.1, l2: float = 0.1, max_iter: int = 100
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.max_iter = max_iter

    def fit(self, X: Sentences, y: TagLists) -> Self:
        """Train the CRF.

        Parameters
        ----------
        X : sentences
            One list of tokens per sentence.
        y : list of lists of tags
            The tag of each token.

        Returns
        -------
        self
            The fitted tagger.
        """
        sentences = check_sentences(X)
        labels = Labels.from_tags(y, offsets_of(sentences))
        if not labels.known.any():
            raise ValueError("y has no token with a single known tag to learn from.")
        self.classes_ = labels.classes
        features: Iterable[Features] = map(reference_features, sentences)
        tags: Iterable[list[Any]] = labels.to_tags()
        if not all(isinstance(value, str) for value in labels.values):
            features, tags = zip(*_known_runs(features, tags), strict=True)
        with TemporaryDirectory() as folder:
            path = Path(folder, "model.crfsuite")
            CRF(
                c1=self.l1,
                c2=self.l2,
                max_iterations=self.max_iter,
                all_possible_transitions=True,
                model_filename=str(path),
            ).fit(features, tags)
            self.model_ = np.fromfile(path, np.uint8)
        self._normalizes_text = True
        self._open()
        return self

    def predict(self, X: Sentences) -> np.ndarray:
        """Tag sentences.

        Parameters
        ----------
        X : sentences
            One list of tokens per sentence.

        Returns
        -------
        ndarray of shape (n_sentences,)
            An object array with one list of tags per sentence.
        """
        check_is_fitted(self)
        describe = reference_features if self._normalizes_text else _features_as_typed
        tags = [self._tagger.tag(describe(s)) for s in check_sentences(X)]
        if not isinstance(self.classes_[0], str):  # Integers are sorted first.
            original = {str(tag): tag for tag in self.classes_}
            tags = [[original[tag] for tag in row] for row in tags]
        return object_array(tags)

    def _open(self) -> None:
        # CRFsuite reads the bytes in place, so they must live as long as it does.
        self._bytes = self.model_.tobytes()
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(self._bytes)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {k: v for k, v in state.items() if k not in ("_bytes", "_tagger")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self._open()


def _known_runs(
    features: Iterable[Features], tags: Iterable[list[Any]]
) -> Iterator[tuple[Features, list[str]]]:
    """Yield each run of tokens with single tags, and those tags as strings."""
    for dicts, row in zip(features, tags, strict=True):
        tokens = zip(dicts, row, strict=True)
        for partial, run in groupby(
            tokens, lambda t: isinstance(t[1], frozenset | None)
        ):
            if not partial:
                run_dicts, run_tags = zip(*run, strict=True)
                yield list(run_dicts), [str(tag) for tag in run_tags]

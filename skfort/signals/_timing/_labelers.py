"""Labels from the pause before typing a word, or the time spent reading it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import Positive, Range, check_parameters, factorize
from skfort.corpus import (
    Sentence,
    Sentences,
    Vocabulary,
    Words,
    check_sentences,
    decode_tags,
    flatten,
    object_array,
    offsets_of,
)
from skfort.features import SentenceTransformer
from skfort.io import KeystrokeLog, WordLog
from skfort.signals._labels import with_extras

Binning = Literal["mad", "threshold", "quantile"]
BinCount = Annotated[int, Range(2, 100)]

# With fewer timed words than this, a person's own median says little.
_MIN_WORDS = 20


class TimedWords(NamedTuple):
    """The time, length and person of every token in a corpus, as flat arrays."""

    sentences: list[Any]
    offsets: np.ndarray
    time: np.ndarray  # NaN where it is unknown or uncertain, and for punctuation.
    length: np.ndarray
    is_outside: np.ndarray  # True for punctuation, unless its place is uncertain.
    person: np.ndarray  # An index into `people`.
    people: list[str]

    @classmethod
    def gather(cls, X: Sentences, measure: str, person: str) -> "TimedWords":
        """Take ``extras[measure]`` and ``meta[person]`` from sentences."""
        if isinstance(X, list) and X and isinstance(X[0], KeystrokeLog | WordLog):
            raise TypeError(
                "Expected sentences, but was given logs. Replay them first, as in "
                "make_pipeline(KeystrokeReplay(), PauseLabeler())."
            )
        sentences: list[Any] = check_sentences(X)
        for index, sentence in enumerate(sentences):
            if measure not in (extras := getattr(sentence, "extras", {})):
                raise ValueError(
                    f"Sentence {index} has no extras[{measure!r}], only {list(extras)}."
                    " Pauses come from KeystrokeReplay, and gaze from read_gaze."
                )
        offsets = offsets_of(sentences)
        codes, words, _ = Words.of(sentences)
        is_word = np.array([any(map(str.isalnum, w)) for w in words], bool)[codes]
        length = np.array([*map(len, words)], float)[codes]
        uncertain = (s.extras.get("uncertain", [False] * len(s)) for s in sentences)
        is_sure = ~np.array(flatten(uncertain), bool)
        time = np.array(flatten(s.extras[measure] for s in sentences), float)
        time[~(is_word & is_sure & np.isfinite(time))] = np.nan
        owners, people = factorize([str(s.meta.get(person, "")) for s in sentences])
        owners = owners.repeat(np.diff(offsets))
        return cls(sentences, offsets, time, length, is_sure & ~is_word, owners, people)

    def by_person(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each person, with the indices of their timed words."""
        timed = np.flatnonzero(~np.isnan(self.time))
        timed = timed[np.argsort(self.person[timed], kind="stable")]
        stops = np.bincount(self.person[timed], minlength=len(self.people)).cumsum()
        return zip(self.people, np.split(timed, stops[:-1]), strict=False)


class _TimeLabeler(SentenceTransformer):
    """The base of labelers that sort each word's time into per-person bins."""

    measure: str  # The key of the times in ``extras``.
    _person: str  # The key of the person's name in ``meta``.

    def __init__(
        self,
        scheme: Binning = "mad",
        *,
        threshold: Positive = 500,
        n_bins: BinCount = 4,
        correct_length: bool = False,
    ) -> None:
        self.scheme = scheme
        self.threshold = threshold
        self.n_bins = n_bins
        self.correct_length = correct_length

    def fit(self, X: Sentences, y: object = None) -> Self:
        """Find the edges of each person's bins.

        Parameters
        ----------
        X : list of Sentence
            Timed sentences, from `KeystrokeReplay` or `skfort.io.read_gaze`.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted labeler.
        """
        check_parameters(self)
        bins = self._bin_names()
        words = TimedWords.gather(X, self.measure, self._person)
        timed = np.flatnonzero(~np.isnan(words.time))
        if not len(timed):
            raise ValueError(f"{type(self).__name__} found no word with a known time.")
        own = {p: at for p, at in words.by_person() if len(at) >= _MIN_WORDS}
        fitted = [self._fit_bins(words, at) for at in [*own.values(), timed]]
        self.people_ = Vocabulary(own)
        self.edges_, self.trends_ = map(np.array, zip(*fitted, strict=True))
        self.classes_ = object_array([*(f"{p}-{b}" for p in "BI" for b in bins), "O"])
        return self

    def transform(self, X: Sentences) -> list[Sentence]:
        """Label each word with the bin of its time.

        Parameters
        ----------
        X : list of Sentence
            Timed sentences, as for `fit`.

        Returns
        -------
        list of Sentence
            Copies with ``extras["label"]``.
        """
        check_is_fitted(self)
        words = TimedWords.gather(X, self.measure, self._person)
        bins = np.full(len(words.time), -1)
        rows = self.people_.lookup(words.people)
        for row, (_, at) in zip(rows, words.by_person(), strict=True):
            edges, (slope, mean_length) = self.edges_[row], self.trends_[row]
            if row < 0 and len(at) >= _MIN_WORDS:
                edges, (slope, mean_length) = self._fit_bins(words, at)
            time = words.time[at] - slope * (words.length[at] - mean_length)
            bins[at] = np.searchsorted(edges, time, side="right")
        continues = np.append((np.diff(bins, prepend=-1) == 0) & (bins >= 0), False)
        continues[words.offsets] = False
        codes = bins + continues[:-1] * (len(self.classes_) // 2)
        codes[words.is_outside] = len(self.classes_) - 1
        labels = decode_tags(object_array([*self.classes_, None]), codes, words.offsets)
        return with_extras(words.sentences, label=labels)

    def _bin_names(self) -> list[str]:
        if self.scheme == "quantile":
            return [f"q{number + 1}" for number in range(self.n_bins)]
        if self.scheme == "threshold":
            return ["short", "long"]
        return ["short", "medium", "long", "longest"]

    def _fit_bins(self, words: TimedWords, at: np.ndarray) -> tuple[Any, Any]:
        """Return the edges between bins, and the slope and mean of word length."""
        time, length = words.time[at], words.length[at]
        centered, slope = length - length.mean(), 0.0
        if self.correct_length and centered.any():
            # Times are clipped so that one long break cannot dominate the slope.
            slope = (
                centered
                @ time.clip(*np.quantile(time, [0.1, 0.9]))
                / (centered @ centered)
            )
            time = time - slope * centered
        if self.scheme == "threshold":
            edges = np.array([self.threshold], float)
        elif self.scheme == "quantile":
            edges = np.quantile(time, np.arange(1, self.n_bins) / self.n_bins)
        else:
            median = np.median(time)
            deviations = np.abs(time - median)
            # A coarse clock makes most times equal, and the median deviation 0.
            spread = np.median(deviations) or deviations.mean() or 1.0
            edges = median + spread * np.array([0, 0.5, 1])
        return edges, (slope, length.mean())


class PauseLabeler(_TimeLabeler):
    """Label each word by the pause that came before it.

    Typists pause longer between phrases than within them, so runs of words with similar
    pauses resemble chunks. Each pause falls into a bin. The label is the bin with
    ``B-`` where it changes and ``I-`` while it repeats. Punctuation gets ``O``, and a
    word whose pause is unknown or whose place is uncertain gets None.

    A typist whom ``fit`` did not see gets bins from their own words in the call to
    ``transform``. One with fewer than 20 timed words gets the bins of all typists.

    Parameters
    ----------
    scheme : {"mad", "threshold", "quantile"}, default="mad"
        How to choose the bins. "mad" follows [1]_. A pause is ``short`` below the
        typist's median, ``medium`` up to half a median absolute deviation above it,
        ``long`` up to a whole one, and otherwise ``longest``. If that deviation is 0,
        the mean absolute deviation is used. "threshold" gives ``short`` and ``long``.
        "quantile" gives ``q1``, ``q2`` and so on, with equal shares of each typist's
        words.
    threshold : float, default=500
        With ``scheme="threshold"``, the shortest long pause, in milliseconds.
    n_bins : int, default=4
        With ``scheme="quantile"``, the number of bins, from 2 to 100.
    correct_length : bool, default=False
        Whether to subtract each typist's linear trend in word length before binning.

    Attributes
    ----------
    classes_ : ndarray of str
        The labels.
    people_ : Vocabulary
        The typists who have bins of their own.
    edges_ : ndarray of shape (n_people + 1, n_bins - 1)
        The edges between each typist's bins. The last row is for all typists together.
    trends_ : ndarray of shape (n_people + 1, 2)
        The time that a character adds, and the mean length of a word.

    References
    ----------
    .. [1] Plank (2016). Keystroke dynamics as signal for shallow syntactic parsing.

    Examples
    --------
    >>> extras = {"pause": [900, 120, 90, 700, 60]}
    >>> X = [Sentence(["the", "old", "dog", "barked", "."], extras=extras)]
    >>> PauseLabeler("threshold").fit_transform(X)[0].extras["label"]
    ['B-long', 'B-short', 'I-short', 'B-long', 'O']
    """

    measure, _person = "pause", "typist"


class GazeLabeler(_TimeLabeler):
    """Label each word by how long its readers looked at it.

    The labels and fitted attributes are those of `PauseLabeler`, with bins for each
    ``meta["reader"]``.

    Parameters
    ----------
    scheme : {"mad", "threshold", "quantile"}, default="mad"
        How to choose the bins, as in `PauseLabeler`.
    measure : str, default="total_time"
        Which of the ``extras`` from `skfort.io.read_gaze` to use.
    threshold : float, default=250
        With ``scheme="threshold"``, the smallest long value, in the measure's unit.
    n_bins : int, default=4
        With ``scheme="quantile"``, the number of bins, from 2 to 100.
    correct_length : bool, default=False
        Whether to subtract each reader's linear trend in word length before binning.
        Length explains much of a word's reading time.

    Examples
    --------
    >>> extras = {"total_time": [0, 310, 280, None]}
    >>> X = [Sentence(["The", "heron", "waded", "."], extras=extras)]
    >>> GazeLabeler("threshold").fit_transform(X)[0].extras["label"]
    ['B-short', 'B-long', 'I-long', 'O']
    """

    _person = "reader"

    def __init__(
        self,
        scheme: Binning = "mad",
        *,
        measure: str = "total_time",
        threshold: Positive = 250,
        n_bins: BinCount = 4,
        correct_length: bool = False,
    ) -> None:
        self.scheme = scheme
        self.measure = measure
        self.threshold = threshold
        self.n_bins = n_bins
        self.correct_length = correct_length

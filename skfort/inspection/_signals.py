"""How much a signal, such as pauses, tells about the tags beyond what the text does."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from skfort._utils import RandomSeed, as_list, factorize, final_estimator
from skfort.corpus import (
    Labels,
    Sentences,
    TagLists,
    Words,
    check_aligned,
    check_sentences,
    count_by_sentence,
    flatten,
    neighbors,
    offsets_of,
    rewrite_spans,
    span_style,
)
from skfort.features import TokenFeatures
from skfort.inspection._held_out import held_out_probabilities, tag_probabilities
from skfort.signals import sum_by
from skfort.taggers import CRFTagger

_N_FOLDS, _N_BINS, _MOST_VALUES = 5, 6, 30
_N_SHUFFLES, _N_RESAMPLES, _N_ROUNDS = 9, 1000, 3
# 95% of further controls lie within this many standard deviations of the mean.
_SPREADS = stats.t.ppf(0.975, _N_SHUFFLES - 1) * np.sqrt(1 + 1 / _N_SHUFFLES)
_FEWEST_SENTENCES = 20
_FLOOR, _PRIOR_COUNT = 1e-4, 5.0
_PEOPLE = "typist", "reader"
_NO_SIGNALS = "uncertain"  # It marks the words whose signals cannot be trusted.


def signal_report(
    X: Sentences,
    y: TagLists,
    signals: str | Sequence[str] | None = None,
    *,
    tagger: BaseEstimator | None = None,
    random_state: RandomSeed = 0,
) -> pd.DataFrame:
    """Return how much each signal tells about the tags, beyond what the text does.

    A tagger reads the text alone. Its probabilities are then corrected by the signal's
    values at a token and at the next one. The gain is measured on held-out sentences,
    as the bits that are saved in naming the right tags.

    A signal may only repeat the text, as the time to type a word repeats its length.
    So a control shuffles the values among the uses of each word, and among rare words
    of the same length. Only what the real signal gains beyond that counts.

    Parameters
    ----------
    X : list of Sentence
        Sentences with a value of each signal for each token, in their ``extras``. That
        is a number, a label, or None if it is unknown. Numbers are ranked for each
        ``meta["typist"]`` or ``meta["reader"]``.
    y : list of list
        Their tags. If they have none, use those of your best tagger.
    signals : str or list of str, default=None
        The names of the signals in ``extras``. None means all.
    tagger : fitted tagger, default=None
        The tagger that the signal is meant to help, which must not have learnt X. None
        means a `CRFTagger` that is trained on the other folds of X.
    random_state : int, RandomState or None, default=0
        Seeds the shuffles and the interval.

    Returns
    -------
    DataFrame
        A row for each signal, in bits a token. ``text`` is the uncertainty that the
        text leaves, ``real`` what the signal saves and ``shuffled`` what the control
        saves. ``gain`` is their difference, with its 95% interval from ``low`` to
        ``high``. That covers both the choice of sentences and the spread of the
        controls. ``share`` is the gain as a share of ``text``.

    Examples
    --------
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> hints = [[tag == "NOUN" for tag in tags] for tags in y]
    >>> X = [s.replace(extras={"hint": own}) for s, own in zip(X, hints)]
    >>> bool(signal_report(X, y).loc["hint", "low"] > 0.05)
    True
    """
    sentences, random = check_sentences(X), check_random_state(random_state)
    offsets, names = offsets_of(sentences), _signal_names(sentences, signals)
    labels = Labels.from_tags(
        check_aligned(y, offsets), like=getattr(tagger, "classes_", ())
    )
    scheme = getattr(final_estimator(tagger), "scheme_", None) or "IOB2"
    labels = (
        rewrite_spans(labels, scheme) if span_style(labels) == "letters" else labels
    )
    sizes = count_by_sentence(labels.known, offsets)
    if np.count_nonzero(sizes) < _FEWEST_SENTENCES:
        raise ValueError(
            f"A report needs tags on at least {_FEWEST_SENTENCES} sentences."
        )
    folds = ((sizes > 0).cumsum() - 1).clip(0) * _N_FOLDS // np.count_nonzero(sizes)
    judge = _Judge(_text_opinions(tagger, sentences, labels, folds), labels, folds)
    groups, plain = _alike_words(sentences), judge.bits(np.zeros(offsets[-1], int))
    draws = random.randint(len(sizes), size=(_N_RESAMPLES, len(sizes)), dtype=np.int32)
    rows = {}
    for name in names:
        bins = _bins(sentences, name)
        real = plain - judge.bits(bins)
        controls = [
            judge.bits(_shuffled(bins, groups, random)) for _ in range(_N_SHUFFLES)
        ]
        shuffled = plain - np.mean(controls, axis=0)
        lead = real - shuffled
        means = [own.sum() / sizes.sum() for own in (plain, real, shuffled, lead)]
        gains = [lead[own].sum() / sizes[own].sum().clip(1) for own in draws]
        # Resampling misses the luck in the corrections, which the controls show.
        luck = _SPREADS * np.std(np.sum(controls, axis=1), ddof=1) / sizes.sum()
        gain, (low, high) = means[3], np.quantile(gains, [0.025, 0.975])
        interval = min(low, gain - luck), max(high, gain + luck)
        rows[name] = [*means, *interval, gain / means[0]]
    columns = ["text", "real", "shuffled", "gain", "low", "high", "share"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("signal")


def _signal_names(sentences: list[Any], signals: Any) -> list[str]:
    extras = [getattr(sentence, "extras", {}) for sentence in sentences]
    present = [name for name in dict.fromkeys(flatten(extras)) if name != _NO_SIGNALS]
    names = present if signals is None else as_list(signals)
    if not names or not set(names) <= set(present):
        raise ValueError(
            f"The sentences' extras have the signals {present}, and not "
            f"{names or 'any'}. They come from KeystrokeReplay, read_gaze, a labeler "
            "or a reader's extras."
        )
    return names


def _text_opinions(
    tagger: Any, sentences: list[Any], labels: Labels, folds: Any
) -> Any:
    if tagger is not None:
        rows = tag_probabilities(tagger, sentences, labels.classes)
        if not rows.any():
            raise ValueError(
                f"The tagger knows no tag of y, such as {labels.classes[0]!r}."
            )
        return rows
    matrix = TokenFeatures().fit_transform(sentences)
    return held_out_probabilities(CRFTagger(), matrix, labels, labels.classes, folds)


def _bins(sentences: list[Any], name: str) -> np.ndarray:
    """Return a small number for each token's value, which is 0 if that is unknown."""

    def column(key: str) -> list[Any]:
        return flatten(
            getattr(s, "extras", {}).get(key) or [None] * len(s) for s in sentences
        )

    values = pd.Series(column(name), dtype=object).mask(
        np.array(column(_NO_SIGNALS), bool)
    )
    known = values.dropna()
    if known.nunique() > _N_BINS and all(isinstance(value, Real) for value in known):
        people = [str([*map(getattr(s, "meta", {}).get, _PEOPLE)]) for s in sentences]
        owners = np.repeat(factorize(people)[0], np.diff(offsets_of(sentences)))
        ranks = values.astype(float).groupby(owners).rank(pct=True)
        return np.asarray(np.ceil(ranks.fillna(0) * _N_BINS), int)
    common = known.value_counts().index[:_MOST_VALUES]
    numbers = common.get_indexer(pd.Index(values, dtype=object)) + 1
    return np.where(values.notna() & (numbers == 0), len(common) + 1, numbers)


def _alike_words(sentences: list[Any]) -> np.ndarray:
    """Number each word that is used twice, and the others by their length."""
    words = Words.of(sentences)
    numbers, distinct = factorize(words.lowered())
    codes, lengths = numbers[words.codes], np.array([*map(len, distinct)])
    return np.where(
        np.bincount(codes)[codes] > 1, codes, len(distinct) + lengths[codes]
    )


def _shuffled(bins: np.ndarray, groups: np.ndarray, random: Any) -> np.ndarray:
    """Shuffle the known values within each group."""
    known, shuffled = np.flatnonzero(bins), bins.copy()
    order = np.argsort(groups[known], kind="stable")
    other = np.lexsort((random.random(len(known)), groups[known]))
    shuffled[known[order]] = bins[known[other]]
    return shuffled


class _Judge:
    """Corrects a tagger's probabilities by a factor for each tag and signal value."""

    def __init__(self, opinions: np.ndarray, labels: Labels, folds: np.ndarray) -> None:
        self._known, self._offsets = np.flatnonzero(labels.known), labels.offsets
        self._opinions = opinions[self._known] + np.float32(_FLOOR)
        self._tags = labels.indices(labels.classes)[self._known]
        self._owners = labels.offsets.searchsorted(self._known, "right") - 1
        self._folds = folds[self._owners]

    def bits(self, bins: np.ndarray) -> np.ndarray:
        """Return the bits that each sentence's tags cost, by other folds' factors."""
        size, n_tags = bins.max() + 2, self._opinions.shape[1]
        # The end of the sentence is no part of a signal, so it counts as unknown.
        sides = bins[self._known], neighbors(bins, self._offsets, 1, 0)[self._known]
        costs = np.empty(len(self._tags))
        for fold in range(_N_FOLDS):
            is_held, rows = self._folds == fold, self._opinions.copy()
            for own in sides * _N_ROUNDS:  # Iterative scaling, one side at a time.
                places = np.where(is_held, size - 1, own)
                seen = np.bincount(
                    places * n_tags + self._tags, minlength=size * n_tags
                )
                rows /= (rows @ np.ones(n_tags, np.float32))[:, None]
                expected = sum_by(places, rows, size)
                factors = (seen.reshape(size, -1) + _PRIOR_COUNT) / (
                    expected + _PRIOR_COUNT
                )
                rows *= factors.astype(np.float32)[own]
            held = rows[is_held]
            costs[is_held] = -np.log2(
                held[np.arange(len(held)), self._tags[is_held]] / held.sum(axis=1)
            )
        return np.bincount(self._owners, costs, len(self._offsets) - 1)

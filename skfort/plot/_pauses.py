"""Plots of the pauses before typed words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from skfort._utils import PositiveInt, checked, factorize
from skfort.corpus import Sentence, Sentences, TagLists, check_aligned, flatten
from skfort.plot._axes import new_axes
from skfort.signals import TimedWords

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PAUSE_COLOR, _WORD_COLOR = "#d55e00", "#0072b2"
_LITERAL_TEXT = {"parse_math": False, "usetex": False}
_WORDS_PER_ROW = 12


@checked
def plot_pause_distribution(
    X: Sentences,
    by: str | TagLists = "typist",
    *,
    max_groups: PositiveInt = 20,
    ax: "Axes | None" = None,
) -> "Axes":
    """Show the spread of pauses before words, for each typist or part of speech.

    Each group gets a box over the middle half of its pauses, and whiskers from the
    5th to the 95th percentile. The axis is logarithmic above 100 ms. Punctuation and
    words whose pause is unknown or whose place is uncertain are left out.

    Parameters
    ----------
    X : sentences
        Typed text with its pauses, from `skfort.signals.KeystrokeReplay`.
    by : str or list of lists of tags, default="typist"
        What groups the words: a key of ``meta`` or of ``extras``, or predicted tags.
    max_groups : int, default=20
        How many groups to show. Those with the most words are chosen.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
        The axes with the plot.

    Examples
    --------
    >>> from skfort.datasets import load_keystrokes
    >>> from skfort.signals import KeystrokeReplay
    >>> ax = plot_pause_distribution(KeystrokeReplay().transform(load_keystrokes()))
    >>> [label.get_text().split()[0] for label in ax.get_yticklabels()]
    ['fast', 'brisk', 'steady', 'slow']
    """
    words = TimedWords.gather(X, "pause", "typist")
    if isinstance(by, str):
        by = [_column(sentence, by) for sentence in words.sentences]
    codes, names = factorize(flatten(check_aligned(by, words.offsets, "by")))
    is_named = np.array([name is not None for name in names], bool)[codes]
    is_shown = is_named & ~np.isnan(words.time)
    if not is_shown.any():
        raise ValueError("X has no word with both a known pause and a group.")
    counts = np.bincount(codes[is_shown])
    largest = np.argsort(-counts, kind="stable")[: min(max_groups, (counts > 0).sum())]
    groups = [(words.time[is_shown & (codes == code)], code) for code in largest]
    groups.sort(key=lambda group: np.median(group[0]))
    ax = new_axes(ax, (6.4, 1 + 0.25 * len(groups)))
    ax.set_xscale("symlog", linthresh=100, linscale=0.5, subs=range(2, 10))
    boxes = ax.boxplot(
        [pauses for pauses, _ in groups],
        orientation="horizontal",
        whis=(5, 95),
        showfliers=False,
        widths=0.6,
        patch_artist=True,
        medianprops={"color": _PAUSE_COLOR, "linewidth": 2},
    )
    for box in boxes["boxes"]:
        box.set_facecolor((_WORD_COLOR, 0.25))
    labels = [f"{names[code]} ({counts[code]:,})" for _, code in groups]
    ax.set_yticks(range(1, len(groups) + 1), labels, **_LITERAL_TEXT)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="Pause before the word (ms)", ylabel="Group (words)")
    ax.grid(axis="x", alpha=0.3)
    return ax


def plot_pause_splits(
    sentence: Sentence, threshold: float = 500, *, ax: "Axes | None" = None
) -> "Axes":
    """Show a sentence in the bursts in which it was typed, a row for each.

    A pause of at least `threshold` before a word starts a row, and a bar shows its
    length. Words whose place is uncertain are in square brackets, and start none.

    Parameters
    ----------
    sentence : Sentence
        Typed text with its pauses, from `skfort.signals.KeystrokeReplay`.
    threshold : float, default=500
        The shortest pause that starts a burst, in milliseconds.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes
        The axes with the plot.

    Examples
    --------
    >>> extras = {"pause": [900, 120, 700]}
    >>> ax = plot_pause_splits(Sentence(["the", "dog", "barked"], extras=extras))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['the dog', 'barked']
    """
    pauses = TimedWords.gather([sentence], "pause", "typist").time
    if not len(pauses):
        raise ValueError("The sentence has no words to show.")
    uncertain = sentence.extras.get("uncertain", [False] * len(sentence))
    words = [
        f"[{w}]" if flag else w for w, flag in zip(sentence, uncertain, strict=True)
    ]
    starts = np.union1d(0, np.flatnonzero(pauses >= threshold))
    bursts = np.split(np.array(words, object), starts[1:])
    labels = [
        "\n".join(
            " ".join(burst[at : at + _WORDS_PER_ROW])
            for at in range(0, len(burst), _WORDS_PER_ROW)
        )
        for burst in bursts
    ]
    tallest = max(label.count("\n") + 1 for label in labels)
    ax = new_axes(ax, (8, 1 + (0.1 + 0.2 * tallest) * len(labels)))
    rows = range(len(labels))
    ax.xaxis.set_inverted(True)
    bars = ax.barh(rows, np.nan_to_num(pauses[starts]).clip(0), color=_PAUSE_COLOR)
    lengths = ["?" if np.isnan(pause) else f"{pause:,.0f}" for pause in pauses[starts]]
    ax.bar_label(bars, lengths, padding=3)
    ax.set_yticks(rows, labels, **_LITERAL_TEXT)
    # Time runs to the right: first the pause, and then the words.
    ax.yaxis.tick_right()
    ax.tick_params(axis="y", length=0, labelsize="large")
    ax.margins(x=0.2)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel("Pause before the burst (ms)")
    ax.spines[["top", "left"]].set_visible(False)
    return ax


def _column(sentence: Sentence, name: str) -> Any:
    if name in sentence.extras:
        return sentence.extras[name]
    if name in sentence.meta:
        return [sentence.meta[name]] * len(sentence)
    raise ValueError(
        f"by is {name!r}, but a sentence has only {[*sentence.meta, *sentence.extras]}."
        " For parts of speech, pass a tagger's predictions: by=tagger.predict(X)."
    )

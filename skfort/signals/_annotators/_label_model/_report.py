"""The figures that describe each source."""

import numpy as np

from skfort.signals._annotators._label_model._marks import Marks, TagSet
from skfort.signals._annotators._votes import Votes


def describe_sources(
    votes: Votes,
    marks: Marks,
    tag_set: TagSet,
    used: np.ndarray,
    probabilities: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return the columns of `LabelModel.sources_` that need the corpus."""
    ballots, tagging = marks.ballots, marks.tagging
    n_tagged = marks.total(marks.n_tokens * tagging)
    n_all = ballots.choices @ (tagging & used[marks.sources])
    alike = marks.group(
        tagging & used[marks.sources], ballots.tags, ballots.tags.max() + 1
    )
    rows, choices = ballots.choices.tocoo().coords
    sizes = ballots.n_tokens[rows] * tagging[choices]

    def share_of_tagged(selected: np.ndarray) -> np.ndarray:
        counts = np.bincount(marks.sources[choices], sizes * selected, len(used))
        return _ratio(counts, n_tagged)

    n_spans, n_right, n_true = _count_spans(votes, tag_set, probabilities)
    return {
        "n_spans": n_spans,
        "coverage": n_tagged / len(probabilities),
        "overlap": share_of_tagged(n_all[rows] > used[marks.sources[choices]]),
        "conflicts": share_of_tagged(n_all[rows] > alike[rows, ballots.tags[choices]]),
        "precision": _ratio(n_right, n_spans),
        "recall": _ratio(n_right, n_true).clip(max=1),
    }


def _ratio(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return counts / np.where(totals, totals, np.nan)


def _count_spans(
    votes: Votes, tag_set: TagSet, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count each source's spans, the right ones, and the true ones in its sentences.

    A span is as likely as the least likely of its tags, and of its ending.
    """
    n_sources, types = len(votes.names), np.append(tag_set.types, tag_set.n_types)
    # The chance that a token continues a span, if the two tokens were independent.
    continues = np.zeros(len(probabilities) + 1)
    continues[1:-1] = ((probabilities[:-1] @ tag_set.joins) * probabilities[1:]).sum(1)
    continues[votes.offsets] = 0
    entries = np.flatnonzero((types < tag_set.n_types).take(votes.tags))
    tags, tokens = votes.tags[entries], votes.tokens[entries]
    is_first = np.isin(entries, votes.labels.offsets) | (
        np.diff(entries, prepend=-2) > 1
    )
    is_first |= ~tag_set.joins[np.roll(tags, 1), tags]
    of_type = (probabilities @ tag_set.members)[tokens, types[tags]]
    linked = np.where(is_first, 1 - continues[tokens], continues[tokens])
    ends = np.where(np.roll(is_first, -1), 1 - continues[tokens + 1], 1)
    firsts = np.flatnonzero(is_first)
    right = np.minimum.reduceat(np.min([of_type, linked, ends], axis=0), firsts)
    sources = votes.annotators[entries[firsts]]

    opens = probabilities @ ~tag_set.outside - continues[:-1]
    n_before = np.append(0, opens.cumsum())
    starts = votes.row_starts
    lasts = np.append(starts[1:], len(votes.tokens)) - 1
    in_row = n_before[votes.tokens[lasts] + 1] - n_before[votes.tokens[starts]]
    return (
        np.bincount(sources, minlength=n_sources),
        np.bincount(sources, right, n_sources),
        np.bincount(votes.annotators[starts], in_row, n_sources),
    )

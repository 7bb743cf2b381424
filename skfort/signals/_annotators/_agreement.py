"""Measures of agreement between annotators."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skfort.corpus import Sentences, Tag, find_spans, select_rows
from skfort.signals._annotators._votes import Votes
from skfort.signals._tables import crosstab


@dataclass(frozen=True, eq=False)
class Agreement:
    """The result of `agreement`, over tokens that two or more annotators tagged.

    A figure is NaN where it is undefined, as kappa is when only one tag occurs.

    Parameters
    ----------
    n_tokens : int
        The number of those tokens.
    observed : float
        The probability that two annotators of a token give it the same tag.
    fleiss_kappa, krippendorff_alpha : float
        Agreement corrected for chance. Kappa gives every token the same weight, and
        alpha gives every vote the same weight.
    span_f1 : float
        Span F1 over all pairs of annotators. It is NaN if the tags mark no spans.
    pairs : DataFrame
        A row for each pair of annotators who share a token, with the columns
        ``n_tokens``, ``observed``, ``cohen_kappa`` and ``span_f1``.
    confusion : DataFrame
        The probability that one annotator gave the column's tag, given that another
        gave the row's.
    """

    n_tokens: int
    observed: float
    fleiss_kappa: float
    krippendorff_alpha: float
    span_f1: float
    pairs: pd.DataFrame = field(repr=False)
    confusion: pd.DataFrame = field(repr=False)

    @property
    def costs(self) -> dict[Tag, dict[Tag, float]]:
        """Costs for `CRFTagger`: 1 minus the mean of two tags' mutual confusions."""
        confusion, tags = self.confusion.to_numpy(), self.confusion.index.tolist()
        both = (confusion + confusion.T) / 2
        np.fill_diagonal(both, 0)
        return {
            tag: {tags[other]: 1 - float(row[other]) for other in np.flatnonzero(row)}
            for tag, row in zip(tags, both, strict=True)
            if row.any()
        }


def agreement(X: Sentences) -> Agreement:
    """Measure how far several annotations of the same sentences agree.

    Skipped tokens are left out, and span tags are compared in IOB2. For entities, look
    at span F1, because the many easy O tags inflate every figure that counts tokens.

    Parameters
    ----------
    X : list of Sentence
        Sentences from `merge_annotations` or `read_annotations`.

    Returns
    -------
    Agreement
        Overall figures, figures for each pair of annotators, and a confusion matrix.

    References
    ----------
    Plank, Hovy and Søgaard (2014), for costs from the confusion between annotators.

    Examples
    --------
    >>> from skfort.signals import merge_annotations
    >>> tags = {"a": [["ADJ", "NOUN", "VERB"]], "b": [["NOUN", "NOUN", "VERB"]]}
    >>> report = agreement(merge_annotations(tags, [["social", "media", "win"]]))
    >>> report.pairs["cohen_kappa"].round(2).to_dict()
    {('a', 'b'): 0.5}
    >>> round(report.costs["ADJ"]["NOUN"], 2)
    0.33
    """
    votes = Votes.gather(X, "IOB2")
    counts = votes.ballots.tally(len(votes.classes))
    shared = np.flatnonzero(counts.sum(axis=1) > 1)
    if not len(shared):
        raise ValueError(
            "No token has tags from two annotators, so there is nothing to compare."
        )
    counts, n_tokens = counts[shared], votes.ballots.n_tokens[shared]
    n_votes = counts.sum(axis=1)
    # Krippendorff's coincidences: each vote is shared among the others on its token.
    weights = n_tokens / (n_votes - 1)
    coincidences = (counts.T @ (sparse.diags_array(weights) @ counts)).toarray()
    others = counts.copy()
    others.data *= others.data - 1
    np.fill_diagonal(coincidences, weights @ others)
    totals = n_tokens @ counts
    expected = totals @ (totals - 1) / (totals.sum() * (totals.sum() - 1))
    observed = others.sum(axis=1) @ (weights / n_votes) / n_tokens.sum()
    shares = (n_tokens / n_votes) @ counts
    pairs, span_f1 = _pairs(votes)
    used = totals > 0
    tags = votes.classes[used].tolist()
    return Agreement(
        int(n_tokens.sum()),
        float(observed),
        float(_chance_corrected(observed, np.square(shares / shares.sum()).sum())),
        float(_chance_corrected(coincidences.trace() / totals.sum(), expected)),
        span_f1,
        pairs,
        pd.DataFrame(coincidences[used][:, used] / totals[used, None], tags, tags),
    )


def _ratio(part: Any, whole: Any) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _chance_corrected(observed: Any, expected: Any) -> np.ndarray:
    return _ratio(observed - expected, 1 - expected)


def _pairs(votes: Votes) -> tuple[pd.DataFrame, float]:
    """Return the figures of each two annotators, and the span F1 of all."""
    ballots, n_annotators = votes.ballots, len(votes.names)
    # How many tokens each two choices share. Each pair occurs in both orders.
    met = (ballots.choices.T * ballots.n_tokens).tocsr() @ ballots.choices
    met = met.tocoo()
    kept = ballots.annotators[met.row] < ballots.annotators[met.col]
    one, other, n_met = met.row[kept], met.col[kept], met.data[kept]
    keys = ballots.annotators[one] * n_annotators + ballots.annotators[other]
    keys, pair = np.unique(keys, return_inverse=True)
    first, second = np.divmod(keys, n_annotators)
    n_tokens = np.bincount(pair, n_met)
    tags = ballots.tags[one], ballots.tags[other]
    observed = np.bincount(pair, n_met * (tags[0] == tags[1])) / n_tokens
    used = [crosstab(pair, own, (len(keys), len(votes.classes)), n_met) for own in tags]
    expected = (used[0] * used[1]).sum(axis=1) / n_tokens**2
    n_same = n_spans = np.zeros(len(keys))
    if votes.scheme:
        same, judged = _span_counts(votes)
        n_same, n_spans = same[first, second], (judged + judged.T)[first, second]
    names = np.array(votes.names, object)
    frame = pd.DataFrame(
        {
            "n_tokens": n_tokens.astype(int),
            "observed": observed,
            "cohen_kappa": _chance_corrected(observed, expected),
            "span_f1": _ratio(2 * n_same, n_spans),
        },
        pd.MultiIndex.from_arrays(
            [names[first], names[second]], names=["first", "second"]
        ),
    )
    return frame, float(_ratio(2 * n_same.sum(), n_spans.sum()))


def _span_counts(votes: Votes) -> tuple[sparse.csr_array, sparse.csr_array]:
    """For each two annotators, count the spans that they share and can compare.

    The second matrix counts the spans of the row's annotator for which the column's
    annotator tagged every token, and the token after.
    """
    labels, n_tokens, n_annotators = votes.labels, votes.offsets[-1], len(votes.names)
    starts, stops, types, type_names = find_spans(labels)
    parts = labels.notation.parts
    opens = np.array([parts.get(tag, "?")[0] == "B" for tag in labels.values])
    is_edge = np.zeros(len(labels.codes) + 1, bool)
    is_edge[labels.offsets] = True
    known = labels.known
    settled = opens[labels.codes[starts]] & (is_edge | np.append(known, True))[stops]
    starts, stops, types = starts[settled], stops[settled], types[settled]
    first, lengths = votes.tokens[starts], stops - starts
    extents = pd.factorize(first * np.int64(lengths.max(initial=0) + 1) + lengths)[0]
    keys = extents * len(type_names) + types
    _, examples, span = np.unique(keys, return_index=True, return_inverse=True)
    marked = crosstab(span, votes.annotators[starts], (len(examples), n_annotators))
    sizes = (lengths + ~is_edge[stops])[examples]
    bounds = np.column_stack([first[examples], first[examples] + sizes]).ravel()
    tokens, offsets = select_rows(bounds, np.arange(0, len(bounds), 2))
    shape = (len(sizes), n_tokens)
    windows = sparse.csr_array((np.ones(len(tokens)), tokens, offsets), shape)
    tagged = crosstab(
        votes.tokens[known], votes.annotators[known], (n_tokens, n_annotators)
    )
    seen = windows @ tagged
    seen.data = (seen.data == sizes.repeat(np.diff(seen.indptr))).astype(float)
    return (marked.T @ marked).tocsr(), (marked.T @ seen).tocsr()

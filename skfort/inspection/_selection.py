"""Choosing the sentences that are most worth labelling."""

import heapq
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from skfort._utils import PositiveInt, checked, factorize, final_estimator
from skfort.corpus import (
    Documents,
    Sentences,
    Words,
    batches,
    check_documents,
    check_sentences,
    offsets_of,
)
from skfort.entities import EntityRecognizer
from skfort.inspection._held_out import tag_probabilities

_BATCH_TOKENS = 1 << 17
_DIGITS = re.compile(r"\d+")
_SAME_WORDS = 0.8  # Two sentences that share this much are near-duplicates.
_SENTENCE_COST = 3  # In tokens, so that the shortest sentences are not favoured.
_WORTH_LEFT = 0.5  # Of a word, after each time that it is chosen.


@checked
def select_for_labeling(
    tagger: BaseEstimator, X: Sentences | Documents, n_tokens: PositiveInt
) -> pd.DataFrame:
    """Return the sentences from which a tagger would learn most, within a budget.

    A sentence is worth much if the tagger is unsure of its words, and those words are
    common in X. Once a word has been chosen, it counts for less in other sentences, so
    the choice is varied. A sentence that nearly repeats a chosen one is never taken.

    Parameters
    ----------
    tagger : fitted tagger, Pipeline or EntityRecognizer
        It needs ``predict_proba``, and should know all that is labelled so far.
    X : list of list of str, or list of str
        The unlabelled sentences, or raw documents for an `EntityRecognizer`.
    n_tokens : int
        The most tokens that the chosen sentences may have in all.

    Returns
    -------
    DataFrame
        One row for each chosen sentence, best first. ``sentence`` is the index in X,
        and is followed by ``n_tokens`` and the ``text``. With documents, ``start`` and
        ``end`` give the sentence's characters. ``score`` is its worth for each token.

    Examples
    --------
    >>> from skfort import CRFTagger
    >>> from skfort.datasets import load_sample
    >>> X, y = load_sample()
    >>> chosen = select_for_labeling(CRFTagger().fit(X[:50], y[:50]), X[50:], 100)
    >>> bool(90 < chosen["n_tokens"].sum() <= 100)
    True
    """
    last = final_estimator(tagger)
    if not isinstance(last, EntityRecognizer):
        sentences = check_sentences(X)
        table = _choose(sentences, _doubts(tagger, sentences), n_tokens)
        texts = [" ".join(sentences[at]) for at in table["sentence"]]
        return table.assign(text=texts)[["sentence", "n_tokens", "text", "score"]]
    text = last._tokenize(documents := check_documents(X))
    doubts = sum(_doubts(layer, text.sentences) for layer in last.layers_)
    table = _choose(text.rows, np.asarray(doubts), n_tokens)
    chosen = table["sentence"].to_numpy()
    owners, firsts = text.sentence_owners[chosen], text.sentence_offsets[chosen]
    starts = text.starts[firsts] - text.document_offsets[owners]
    ends = text.ends[firsts + table["n_tokens"] - 1] - text.document_offsets[owners]
    texts = [documents[at][a:b] for at, a, b in zip(owners, starts, ends, strict=True)]
    table = table.assign(sentence=owners, start=starts, end=ends, text=texts)
    return table[["sentence", "start", "end", "n_tokens", "text", "score"]]


def _doubts(tagger: Any, sentences: list[Any]) -> np.ndarray:
    """Return each token's chance of a wrong tag, as the tagger sees it."""
    parts = batches(offsets_of(sentences), _BATCH_TOKENS)
    best = [tag_probabilities(tagger, sentences[part]).max(axis=1) for part in parts]
    return (1 - np.concatenate([np.empty(0), *best])).clip(0)


def _choose(sentences: list[Any], doubts: np.ndarray, budget: int) -> pd.DataFrame:
    """Take sentences greedily. Their worth only falls, so few are weighed again."""
    words, offsets = Words.of(sentences), offsets_of(sentences)
    numbers, distinct = factorize([_DIGITS.sub("0", form) for form in words.forms])
    codes, sizes = numbers[words.codes], np.diff(offsets)
    shape = len(sentences), len(distinct)
    by_word = np.bincount(codes, doubts, len(distinct))
    uses = sparse.csr_array((doubts, codes, offsets), shape, copy=True)
    uses.sum_duplicates()
    uses.data = uses.data.clip(max=1)
    worth, costs = np.sqrt(1 + by_word), sizes + _SENTENCE_COST
    waiting = [*zip((-(uses @ worth) / costs).tolist(), range(len(sizes)), strict=True)]
    heapq.heapify(waiting)
    chosen: list[tuple[int, int, float]] = []
    holders: dict[int, list[set[int]]] = {}  # Chosen sentences, by their rare words.
    counts, shortest = np.bincount(codes), sizes[sizes > 0].min(initial=budget)
    while waiting and budget >= shortest:
        _, index = heapq.heappop(waiting)
        if not 0 < sizes[index] <= budget:
            continue
        row = slice(*uses.indptr[index : index + 2])
        own = uses.indices[row]
        score = float(uses.data[row] @ worth[own] / costs[index])
        if waiting and score < -0.999 * waiting[0][0]:
            heapq.heappush(waiting, (-score, index))
        elif not _is_repeat(own[counts[own].argsort(kind="stable")].tolist(), holders):
            chosen.append((index, int(sizes[index]), score))
            worth[own] *= _WORTH_LEFT
            budget -= sizes[index]
    table = pd.DataFrame(chosen, columns=["sentence", "n_tokens", "score"])
    return table.astype({"sentence": int, "n_tokens": int, "score": float})


def _is_repeat(words: list[int], holders: dict[int, list[set[int]]]) -> bool:
    """Tell whether a chosen sentence has nearly these `words`, and else note them.

    They come rarest first. Near-duplicates share one of their first few.
    """
    own, rarest = set(words), words[: int((1 - _SAME_WORDS) * len(words) + 1.001)]
    for word in rarest:
        for other in holders.get(word, ()):
            if len(own & other) >= _SAME_WORDS * len(own | other):
                return True
    for word in rarest:
        holders.setdefault(word, []).append(own)
    return False

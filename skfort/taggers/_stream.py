"""Tagging more text than fits in memory, or on more than one core."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skfort._utils import materialize
from skfort.corpus import (
    Sentences,
    as_sentences,
    holds_sentences,
    is_in_document,
    object_array,
    passage_offsets,
)
from skfort.parallel import count_jobs, run_jobs, run_threads, runs_here

_BATCHES_A_JOB = 4


def tag_stream(
    tagger: BaseEstimator, batches: Iterable[Sentences], n_jobs: int | None = None
) -> Iterator[np.ndarray]:
    """Yield ``tagger.predict(batch)`` for each batch of sentences, in order.

    Only a few batches for each job are read ahead, so memory use stays constant. A
    tagger that reads documents, as `FastTagger` does, gives the same tags as for all
    the sentences at once. So a batch that ends within a document waits for the next.

    Parameters
    ----------
    tagger : tagger or Pipeline
        The fitted model.
    batches : iterable of lists of sentences
        The text. With several jobs, a few thousand sentences a batch are best.
    n_jobs : int, default=None
        How many batches are tagged at once. None means one, and -1 all cores. Jobs
        run in threads, as sending a sentence to a process costs more than tagging it
        with a CRF. Within `skfort.parallel.on_cluster`, all the workers are used.

    Yields
    ------
    ndarray of shape (n_sentences,)
        The tags of one batch, as one list for each sentence.

    Examples
    --------
    >>> from skfort import CRFTagger
    >>> from skfort.datasets import load_sample
    >>> tagger = CRFTagger().fit(*load_sample())
    >>> for tags in tag_stream(tagger, [[["the", "soup"]], [["Stir", "slowly"]]]):
    ...     print(tags[0])
    ['DET', 'NOUN']
    ['VERB', 'ADV']
    """
    tag = _tag_passages if reads_documents(tagger) else tag_batches
    yield from tag(tagger, batches, n_jobs)


def reads_documents(model: Any) -> bool:
    """Tell whether a fitted model, or any part of it, looks beyond the sentence."""
    if isinstance(model, list | tuple):
        return _ends_with_estimator(model) and any(map(reads_documents, model))
    return isinstance(model, BaseEstimator) and (
        getattr(model, "reads_documents_", False)
        or any(map(reads_documents, vars(model).values()))
    )


def _ends_with_estimator(value: Any) -> bool:
    """Tell a list of steps from one of data, which may be too long to search."""
    while isinstance(value, list | tuple) and value:
        value = value[-1]
    return isinstance(value, BaseEstimator)


def _tag_passages(
    tagger: Any, batches: Iterable[Any], n_jobs: int | None
) -> Iterator[np.ndarray]:
    """Move the cuts between batches to the ends of passages, and then back."""
    sizes: deque[int] = deque()

    def whole_passages() -> Iterator[Any]:
        held: list[Any] = []
        for batch in batches:
            batch = materialize(batch)
            sizes.append(len(batch))
            if len(batch) and not holds_sentences(batch):  # Documents come whole.
                yield batch
                continue
            sentences, held = held + as_sentences(batch), []
            if sentences and is_in_document(sentences[-1]):
                cut = passage_offsets(sentences)[-2]
                sentences, held = sentences[:cut], sentences[cut:]
            yield sentences
        if held:
            yield held

    ready: list[Any] = []
    for tags in tag_batches(tagger, whole_passages(), n_jobs):
        ready.extend(tags)
        while sizes and sizes[0] <= len(ready):
            yield object_array(ready[: sizes[0]])
            del ready[: sizes.popleft()]


def tag_batches(
    tagger: Any, batches: Iterable[Any], n_jobs: int | None
) -> Iterator[np.ndarray]:
    """Yield the tags of each batch, with no regard to the others."""
    n_jobs, batches = count_jobs(n_jobs), iter(batches)
    if runs_here():  # The first batch loads whatever the threads will share.
        yield from map(tagger.predict, islice(batches, 1 if n_jobs > 1 else None))
    # Given all batches, joblib would keep reading while a slow consumer fell behind.
    while calls := [(tagger, b) for b in islice(batches, _BATCHES_A_JOB * n_jobs)]:
        run = run_threads if runs_here() else run_jobs
        yield from list(run(_predict, calls, n_jobs))


def _predict(tagger: Any, batch: Any) -> Any:
    return tagger.predict(batch)

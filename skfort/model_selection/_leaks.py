"""Detecting that the labels of scored samples were given to ``fit`` as side data.

A sample is remembered by two hashes. One is of its text. The other is of its tags, and
still matches after a pipeline step has rewritten the text. Some runs of words, called
passages, are hashed too. They still match if the text is cut into other samples.
"""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from operator import ne
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse as sp
from scipy.special import bdtrc

from skfort._utils import as_pandas, without_domains
from skfort.corpus import (
    Labels,
    TokenMatrix,
    as_sentences,
    check_documents,
    check_spans,
    fold_case,
    holds_spans,
    members_of,
)

# Shorter samples, such as "Thanks !", and simpler taggings repeat by chance.
_DISTINCTIVE_BYTES = 24
_DISTINCTIVE_TAG_CHANGES = 8
# Longer ones repeat too, as signatures and quotations, but seldom more than this share.
# It is the share among the English Web Treebank's e-mails, split at random.
# Length is no safeguard: 4% of the longest test sentences of CrossNER's music domain
# are among its development sentences.
_CHANCE_SHARE = 0.07
_NOTABLE_SHARE = 0.01
_SIGNIFICANCE = 0.02
_FEWEST_COINCIDENCES = 3
_PASSAGE_WORDS = 6
_PASSAGE_SAMPLING = 4  # One passage in this many is kept, chosen by its hash.
_FEWEST_PASSAGES = 10
_PASSAGE = -1  # A fingerprint with this length is that of a passage.


class _LabelledSample(NamedTuple):
    """A sample that has a label, or at least one known tag."""

    text: bytes
    tags: tuple[Any, ...]


def fingerprint_labelled(X: Any, y: Any, trained: Any = ()) -> np.ndarray:
    """Return hashes of the samples that have a label. They reveal no text.

    Parameters
    ----------
    X, y : sentences, documents or rows, and their labels
        With y None, every sample counts as labelled.
    trained : tuple (X, y), default=()
        The training set. Its wholly labelled samples are left out, as side data adds
        nothing to those.

    Returns
    -------
    int64 ndarray of shape (n_distinct_samples + n_passages, 3)
        The hash of the text, its length, and the hash of its tags. That is 0 if the
        tags are simple enough to repeat by chance.
    """
    samples = dict(_labelled(X, y))
    taggings = Counter(samples.values())
    source = list(_labelled(*trained)) if samples and trained else []
    for text, tags in source:
        taggings[tags] += 1
        if None not in tags:
            samples.pop(text, None)
    fingerprints = [
        (_hash(text), len(text), _hash_tagging(tags) if taggings[tags] == 1 else 0)
        for text, tags in samples.items()
    ]
    passages = _passages(samples.items()) - _passages(source)
    fingerprints += [(passage, _PASSAGE, 0) for passage in sorted(passages)]
    return np.array(fingerprints, np.int64).reshape(-1, 3)


def _passages(samples: Iterable[tuple[bytes, tuple[Any, ...]]]) -> set[int]:
    """Return a sample of the hashes of runs of words, in wholly tagged sentences."""
    texts = (text.split() for text, tags in samples if tags[1:] and None not in tags)
    hashes = (
        crc32(b" ".join(words[start : start + _PASSAGE_WORDS]))
        for words in texts
        for start in range(len(words) - _PASSAGE_WORDS + 1)
    )
    return {value for value in hashes if not value % _PASSAGE_SAMPLING}


def _samples_of(fingerprints: np.ndarray) -> np.ndarray:
    return fingerprints[fingerprints[:, 1] != _PASSAGE]


def _share_passages(given: np.ndarray, scored: np.ndarray) -> bool:
    ours, theirs = (
        fingerprints[fingerprints[:, 1] == _PASSAGE, 0]
        for fingerprints in (scored, given)
    )
    n_same = np.isin(ours, theirs).sum()
    return bool(n_same >= _FEWEST_PASSAGES and n_same > min(len(ours), len(theirs)) / 2)


def _share_samples(given: np.ndarray, scored: np.ndarray) -> bool:
    """Tell whether two sets of fingerprints have more in common than chance allows."""
    same_text = np.isin(scored[:, 0], given[:, 0])
    few = min(_FEWEST_COINCIDENCES - 1, len(given) / 2)
    if same_text.sum() > max(len(scored) / 2, few):
        return True
    is_long, n_long = (
        scored[:, 1] >= _DISTINCTIVE_BYTES,
        (given[:, 1] >= _DISTINCTIVE_BYTES).sum(),
    )
    if _beyond_chance((same_text & is_long).sum(), is_long.sum(), n_long):
        return True
    ours, theirs = (
        fingerprints[fingerprints[:, 2] != 0, 2] for fingerprints in (scored, given)
    )
    n_same, n_possible = np.isin(ours, theirs).sum(), min(len(ours), len(theirs))
    return bool(n_same >= _FEWEST_COINCIDENCES and n_same > n_possible / 2)


def _beyond_chance(n_same: int, n_scored: int, n_given: int) -> bool:
    n_possible = min(n_scored, n_given)
    p_value = bdtrc(min(n_same, n_possible) - 1, n_possible, _CHANCE_SHARE)
    return n_same > n_possible / 2 or p_value < _SIGNIFICANCE


def refuse_leak(given: np.ndarray, X: Any, y: Any) -> None:
    """Refuse to score X if its labels are among the fingerprints `given` to ``fit``."""
    if not len(given):
        return
    scored = fingerprint_labelled(X, y)
    shares_passages = _share_passages(given, scored)
    given, scored = _samples_of(given), _samples_of(scored)
    if shares_passages or _share_samples(given, scored):
        raise ValueError(
            "These samples cannot be scored: their labels were given as side data, so "
            "they are not held-out ones, and the score would be too high. Pass the "
            "test samples without labels, as in target=SideData(X_test), or score "
            "other samples. Tags that a rule makes belong in a labeler."
        )
    n_same = np.isin(scored[scored[:, 1] >= _DISTINCTIVE_BYTES, 0], given[:, 0]).sum()
    if n_same >= max(_FEWEST_COINCIDENCES, _NOTABLE_SHARE * len(scored)):
        warnings.warn(
            f"{n_same} of the {len(scored)} scored samples also came with labels in "
            "the side data. They may repeat by chance, but they raise the score. Leave "
            "them out of one or the other.",
            stacklevel=2,
        )


def repeats_training_set(X: Any, y: Any, samples: Any, labels: Any) -> bool:
    """Tell whether more labelled `samples` are labelled in X than chance allows."""
    given = {sample.text for sample in _labelled(samples, labels)}
    trained = {sample.text for sample in _labelled(X, y)}
    same = given & trained
    n_long = [
        sum(len(text) >= _DISTINCTIVE_BYTES for text in texts)
        for texts in (same, trained, given)
    ]
    return len(same) >= _FEWEST_COINCIDENCES and (
        len(same) > len(given) / 2 or _beyond_chance(*n_long)
    )


def is_whole_corpus(X: Any, y: Any, samples: Any, labels: Any) -> bool:
    """Tell whether `samples` repeat X with its labels, and have more labels besides."""
    trained, given = Counter(_labelled(X, y)), Counter(_labelled(samples, labels))
    if trained and trained < given:
        return True
    # The text of X may have been rewritten, but its tags have not.
    ours = Counter(sample.tags for sample in trained.elements())
    theirs = Counter(sample.tags for sample in given.elements())
    n_unique = sum(len(tags) > 1 and theirs[tags] == 1 for tags in ours)
    return ours < theirs and n_unique >= _FEWEST_COINCIDENCES


def has_label(labels: Any) -> np.ndarray:
    """Tell for each sample whether it has a label, or at least one tag."""
    return np.array([not np.all(pd.isna(label)) for label in labels], bool)


def _labelled(X: Any, y: Any) -> Iterator[_LabelledSample]:
    if y is None:
        return (_LabelledSample(text, ()) for text in _texts(X))
    y = list(y)
    if holds_spans(y):  # A document without spans is labelled too: it has no entity.
        X = check_documents(X)
        labels = [("O", *map(str, spans)) for spans in check_spans(y)]
    else:
        labels = _known_tags(y)
    pairs = zip(_texts(X), labels, strict=False)
    return (
        _LabelledSample(*pair) for pair in pairs if pair[1].count(None) < len(pair[1])
    )


def _known_tags(y: list[Any]) -> list[tuple[Any, ...]]:
    """Return each sample's tags as strings, with None for all that are not certain."""
    if not all(isinstance(row, list | tuple | np.ndarray) for row in y):
        return [
            (str(c) if known else None,)
            for c, known in zip(y, has_label(y), strict=True)
        ]
    labels = Labels.from_tags(y)
    options = ([*members_of(value)] for value in labels.values)
    certain = [str(tags[0]) if len(tags) == 1 else None for tags in options]
    flat = np.array(certain, object)[labels.codes]
    return [tuple(row) for row in np.split(flat, labels.offsets[1:-1])]


def _texts(X: Any) -> list[bytes]:
    """Serialise each sample without case, in the same way for every container."""
    X = as_pandas(X)
    if isinstance(X, TokenMatrix | pd.DataFrame):
        try:
            X = as_sentences(X)
        except (TypeError, ValueError):  # The table has no token column.
            X = without_domains(X).to_numpy()
    if sp.issparse(X):
        rows = sp.csr_array(X).sorted_indices()
        parts = (np.split(a, rows.indptr[1:-1]) for a in (rows.indices, rows.data))
        return list(map(_serialize_numbers, *parts))
    return list(map(_serialize, X))


def _serialize(sample: Any) -> bytes:
    if isinstance(sample, TokenMatrix):
        sample = sample.sentences[0]
    if not isinstance(sample, list | tuple | np.ndarray):
        sample = [sample]
    if len(sample) and isinstance(sample[0], int | float | np.number):
        values = np.asarray(sample)
        if values.dtype.kind in "iuf":
            return _serialize_numbers(np.arange(len(values)), values)
    return fold_case(" ".join(map(str, sample))).encode(errors="surrogatepass")


def _serialize_numbers(columns: np.ndarray, values: np.ndarray) -> bytes:
    filled = values != 0
    return np.array([columns[filled], values[filled]], np.float32).tobytes()


def _hash(text: bytes) -> int:
    return int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True)


def _hash_tagging(tags: tuple[Any, ...]) -> int:
    if None in tags or sum(map(ne, tags, tags[1:])) < _DISTINCTIVE_TAG_CHANGES:
        return 0
    return _hash(repr(tags).encode())

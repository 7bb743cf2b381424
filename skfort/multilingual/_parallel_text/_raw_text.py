"""Tags for the raw text, from which the tagger learns a second time."""

from collections.abc import Iterable

import numpy as np

from skfort.corpus import Labels, offsets_of, unflatten
from skfort.inference import decode, marginals
from skfort.multilingual._parallel_text._gaps import TaggedText, name_types
from skfort.multilingual._parallel_text._names import revise_names
from skfort.multilingual._parallel_text._words import revise_tags
from skfort.signals import Categories
from skfort.taggers import ScoredChains

_CONFIDENT = 0.6


def confident_tags(
    chains: Iterable[ScoredChains],
    raw: TaggedText,
    source: TaggedText,
    scheme: str | None,
) -> TaggedText:
    """Return the best tags that fit those of `raw`, or those where none is likely."""
    batches = list(chains)
    classes, known = batches[0].classes, Labels.from_tags(raw.y)
    offsets = offsets_of(raw.X)
    # A penalty and no ban, so that some tagging is always left.
    changes = -30.0 * ~known.allowed(classes)[known.codes]
    path, probabilities = _best(batches, changes)
    if scheme is None:
        probabilities = revise_tags(raw.X, probabilities)
        path = probabilities.argmax(axis=1)
    else:
        categories = Categories(classes, scheme)
        types = [name for name in name_types(source) if name in categories.names]
        members = categories.merge(np.eye(len(classes)))
        members = members[:, [list(categories.names).index(name) for name in types]]
        guess = TaggedText(raw.X, unflatten(classes[path].tolist(), offsets).tolist())
        revised = revise_names(guess, probabilities @ members, types, source)
        path, probabilities = _best(batches, changes + revised @ members.T)
    is_confident = probabilities[np.arange(len(path)), path] >= _CONFIDENT
    tags = np.where(is_confident, classes[path], known.flat)
    return TaggedText(raw.X, unflatten(tags.tolist(), offsets).tolist())


def _best(
    batches: list[ScoredChains], changes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best path and the probabilities, with `changes` to the scores."""
    paths, probabilities = [], []
    parts = unflatten(changes, offsets_of([batch.scores for batch in batches]))
    for batch, part in zip(batches, parts, strict=True):
        chains = batch._replace(scores=batch.scores + part)[:3]
        paths.append(decode(*chains))
        probabilities.append(marginals(*chains)[0])
    return np.concatenate(paths), np.vstack(probabilities)

"""The text that a weak tagger learns from, with any gold tags and annotations."""

import warnings
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from skfort._utils import InputWarning, fit_weighted
from skfort.corpus import (
    Labels,
    Sentence,
    SideData,
    TokenMatrix,
    check_aligned,
    check_sentences,
    check_weights,
    count_by_sentence,
    find_spans,
    flatten,
    offsets_of,
    select_rows,
    split_tag,
    unflatten,
)
from skfort.inference import tag_masks
from skfort.taggers import has_usual_features, score_by_scheme
from skfort.weak._inventory import TagInventory


class TrainingText(NamedTuple):
    """Sentences, with each token's tag (None in raw text) and weight."""

    sentences: list[Any]
    labels: Labels
    weights: np.ndarray

    @classmethod
    def check(
        cls, X: Any, y: Any, sample_weight: Any, name: str = "y"
    ) -> "TrainingText":
        """Return what the user gave. A tag of weight 0 becomes unknown."""
        if isinstance(X, TokenMatrix) and not has_usual_features(X):
            raise TypeError(
                "X has been turned into features, but the sources read words. Put the "
                "transformer in a pipeline with the estimator."
            )
        offsets = offsets_of(sentences := check_sentences(X))
        weights = check_weights(sample_weight, offsets)
        values, codes = [], np.zeros(len(weights), np.int32)
        if y is not None:
            given = Labels.from_tags(check_aligned(y, offsets, name), offsets, name)
            values, codes = given.values, np.where(weights > 0, given.codes + 1, codes)
        return cls(sentences, Labels([None, *values], codes, offsets), weights)

    @property
    def has_tag(self) -> np.ndarray:
        """Whether each sentence has any tag."""
        return count_by_sentence(self.labels.tagged, self.labels.offsets) > 0

    @property
    def raw(self) -> list[Any]:
        """The sentences with no tag."""
        return [*compress(self.sentences, ~self.has_tag)]

    def select(self, flags: np.ndarray) -> "TrainingText":
        """Return the flagged sentences."""
        tokens, offsets = select_rows(self.labels.offsets, np.flatnonzero(flags))
        labels = Labels(self.labels.values, self.labels.codes[tokens], offsets)
        return TrainingText(
            [*compress(self.sentences, flags)], labels, self.weights[tokens]
        )

    def count_spans(self, scheme: str | None) -> int:
        """Count the spans or, if the tags mark none, the known tags."""
        if scheme is None or not self.labels.known.any():
            return int(self.labels.known.sum())
        return len(find_spans(self.labels, plain_types=scheme == "IO").starts)

    def constraints(self, tags: TagInventory) -> tuple[np.ndarray, np.ndarray]:
        """Return what holds a tagging to the known tags."""
        masks, codes = tag_masks(self.labels.allowed(tags.classes))
        return masks, codes[self.labels.codes]

    def score(self, tags: TagInventory, scores: np.ndarray) -> float:
        """Return the span F1 or accuracy of the tagging with the highest `scores`."""
        best = tags.best(scores, self.labels.offsets).to_tags()
        scheme = tags.scheme if tags.scheme in (None, "IO") else "auto"
        if not self.labels.known.all():  # No span's extent may be known.
            scheme = None
        return score_by_scheme(self.labels.to_tags(), best, scheme)

    def fit(self, estimator: Any, raw: list[Any]) -> Any:
        """Fit a copy of a tagger on the tagged sentences. It may also take `raw`."""
        sentences, labels, weights = self.select(self.has_tag)
        rows = unflatten(weights.tolist(), labels.offsets).tolist()
        return fit_weighted(
            clone(estimator),
            sentences,
            labels.to_tags().tolist(),
            rows if (weights != 1).any() else None,
            SideData(raw) if any(raw) else None,
        )

    def with_side(self, side: "TrainingText") -> "TrainingText":
        """Add other sentences, except raw ones that only repeat one of these."""
        own = set(map(_key, self.sentences))
        side = side.select(side.has_tag | [_key(s) not in own for s in side.sentences])
        labels = Labels.from_tags([*self.labels.to_tags(), *side.labels.to_tags()])
        weights = np.append(self.weights, side.weights)
        return TrainingText(self.sentences + side.sentences, labels, weights)


def _key(sentence: Any) -> tuple[Any, ...]:
    return tuple(sentence), *annotations_of(sentence)


def annotations_of(sentence: Any) -> Any:
    """Return a sentence's tags by the name of their source."""
    return getattr(sentence, "meta", {}).get("annotations") or {}


def with_annotations(sentence: Any, annotations: Any) -> Sentence:
    """Return a copy of a sentence that has just these annotations."""
    copy = sentence.copy() if isinstance(sentence, Sentence) else Sentence(sentence)
    copy.meta["annotations"] = annotations
    return copy


def familiar_part(
    sentences: list[Any], names: set[str], tags: TagInventory, trusted: set[str]
) -> list[Any]:
    """Keep the annotations by the named sources, with their tags of known types.

    The `trusted` types are found in another way, so leaving them out needs no warning.
    """
    kept = [
        {name: row for name, row in annotations_of(s).items() if str(name) in names}
        for s in sentences
    ]
    known = {"", *map(_fold, tags.types)}
    used = set().union(*flatten(annotations.values() for annotations in kept)) - {None}
    if new := {tag for tag in used if _type_of(tag, tags.scheme) not in known}:
        if lost := [tag for tag in new if _type_of(tag, tags.scheme) not in trusted]:
            message = (
                f"A source gave the tag {min(lost, key=str)!r}, which is ignored since "
                "nothing in the training text had it. Fit on text in which it occurs."
            )
            warnings.warn(InputWarning(message), stacklevel=2)
        kept = [
            {name: [None if t in new else t for t in row] for name, row in rows.items()}
            for rows in kept
        ]
    return [*map(with_annotations, sentences, kept)]


def _fold(tag: Any) -> str:
    return str(tag).casefold()


def _type_of(tag: Any, scheme: str | None) -> str:
    parts = split_tag(tag) if scheme else None
    return _fold(parts[1] if parts else tag)

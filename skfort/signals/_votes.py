"""The annotations of a corpus as flat arrays, with one entry a given tag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skfort._utils import collector_paused
from skfort.corpus import (
    Labels,
    check_sentences,
    check_tag_count,
    complete_tag_set,
    detect_scheme,
    factorize,
    flatten,
    marks_spans,
    offsets_of,
    rewrite_spans,
    select_rows,
    sentence_of,
    split_tag,
)

_USUAL_SCHEME = "IOB2"


class Ballots(NamedTuple):
    """The distinct sets of votes that tokens got, which are far fewer than tokens.

    A choice is an annotator and a tag.
    """

    choices: sparse.csr_array  # Of shape (n_ballots, n_choices).
    annotators: np.ndarray  # Of each choice.
    tags: np.ndarray
    of_token: np.ndarray
    n_tokens: np.ndarray  # Of each ballot.

    def tally(self, n_tags: int) -> sparse.csr_array:
        """Return each ballot's votes for each tag."""
        choices = np.arange(len(self.tags))
        return self.choices @ table(choices, self.tags, (len(choices), n_tags))


def table(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], values: Any = 1.0
) -> sparse.csr_array:
    """Return the sums of `values` by row and column."""
    return sparse.csr_array(
        (np.broadcast_to(values, len(rows)), (rows, columns)), shape
    )


@dataclass(frozen=True)
class Votes:
    """Every annotation, end to end, with span tags in one scheme."""

    sentences: list[Any]
    offsets: np.ndarray
    names: list[str]
    classes: np.ndarray
    scheme: str | None
    labels: Labels  # With a row for each sentence and annotator.
    # These have an entry for each of its tags, None included.
    tokens: np.ndarray
    annotators: np.ndarray

    @classmethod
    def gather(
        cls, X: Any, scheme: str | None = None, earlier: Sequence[Any] = ()
    ) -> Self:
        """Take ``meta["annotations"]`` from sentences, and spell their tags alike.

        Span tags are put in `scheme`, or else in the one that most of them follow.
        With the `earlier` tags of a fit, `scheme` says whether there are spans.
        """
        sentences = check_sentences(X)
        with collector_paused():
            given = [_annotations(*pair) for pair in enumerate(sentences)]
            # With a row a sentence, errors name the right one.
            rows = [flatten(annotations.values()) for annotations in given]
        labels = Labels.from_tags(rows, name="the annotations", like=earlier)
        check_tag_count(labels.classes, "meta['annotations']")
        for code, value in enumerate(labels.values):
            if isinstance(value, frozenset):
                raise ValueError(
                    f"Sentence {labels.first_sentence(code)} has the set {set(value)} "
                    "in an annotation. Give one tag, or None for a skipped token."
                )
        spans = marks_spans(labels) if not earlier else scheme is not None
        offsets = offsets_of(sentences)
        owners = np.repeat(np.arange(len(given)), [*map(len, given)])
        tokens, row_offsets = select_rows(offsets, owners)
        annotators, names = factorize([*map(str, flatten(given))])
        annotators = annotators.repeat(np.diff(row_offsets))
        labels = replace(labels, offsets=row_offsets)
        if spans:
            scheme = scheme or _commonest_scheme(labels)
            # Earlier tags stay among the values: they show that a scheme marks ends.
            unseen = [tag for tag in earlier if tag not in labels.values]
            labels = replace(labels, values=labels.values + unseen)
            labels = rewrite_spans(labels, scheme)
            classes = complete_tag_set(labels.classes, scheme)
        else:
            _refuse_mixed_tasks(labels, annotators, names)
            if not earlier and _case_matters(labels, annotators):
                earlier = list(labels.classes)
            labels = _spelt_alike(labels, earlier)
            scheme, classes = None, labels.classes
        return cls(
            sentences, offsets, names, classes, scheme, labels, tokens, annotators
        )

    def over(self, classes: np.ndarray) -> Self:
        """Return the same votes, counted over the tags of an earlier fit."""
        for tag in set(self.labels.classes) - set(classes):
            token = self.tokens[self.labels.codes == self.labels.values.index(tag)][0]
            raise ValueError(
                f"Sentence {sentence_of(self.offsets, token)} has the tag {tag!r}, "
                "which fit did not see. Fit on all annotations."
            )
        return replace(self, classes=classes)

    @cached_property
    def ballots(self) -> Ballots:
        """The votes, with tokens that got the same ones counted once."""
        known, n_tags = self.labels.known, max(1, len(self.classes))
        tokens, tags = self.tokens[known], self.labels.indices(self.classes)[known]
        choices, keys = pd.factorize(self.annotators[known] * np.int64(n_tags) + tags)
        # A sum of random 64-bit numbers identifies a set of choices.
        marks = np.random.default_rng(0).integers(2**64, size=len(keys), dtype="u8")
        sums = np.zeros(self.offsets[-1], np.uint64)
        np.add.at(sums, tokens, marks[choices])
        of_token, distinct = pd.factorize(sums)
        example = np.empty(len(distinct), np.intp)
        example[of_token] = np.arange(len(of_token))
        kept = example[of_token[tokens]] == tokens
        matrix = table(of_token[tokens[kept]], choices[kept], (len(example), len(keys)))
        return Ballots(
            matrix, *np.divmod(keys, n_tags), of_token, np.bincount(of_token)
        )


def _annotations(index: int, sentence: Any) -> dict[Any, Any]:
    annotations = getattr(sentence, "meta", {}).get("annotations")
    if not isinstance(annotations, dict):
        raise ValueError(
            f"Sentence {index} has no dict in meta['annotations']. Put the tags on the "
            "sentences with merge_annotations or read_annotations."
        )
    for name, tags in annotations.items():
        if isinstance(tags, str) or tags is None or len(tags) != len(sentence):
            raise ValueError(
                f"Sentence {index} has {len(sentence)} tokens, but annotator {name!r} "
                f"gave it {tags!r:.50}. Give a list with one tag a token."
            )
    return annotations


def _refuse_mixed_tasks(
    labels: Labels, annotators: np.ndarray, names: list[str]
) -> None:
    """Refuse an annotation of spans beside one without any span tag."""
    parts = [split_tag(value) for value in labels.values]
    is_span = np.array([part is not None for part in parts], bool)[labels.codes]
    is_typed = np.array([bool(part and part[1]) for part in parts], bool)[labels.codes]
    spanning, typed, plain = (
        np.bincount(annotators[tags], minlength=len(names)) > 0
        for tags in (is_span, is_typed, labels.known & ~is_span)
    )
    if (first := typed & ~plain).any() and (second := plain & ~spanning).any():
        raise ValueError(
            f"Annotator {names[first.argmax()]!r} marks spans, but "
            f"{names[second.argmax()]!r} has no span tag. Check that the same column "
            "was read for both."
        )


def _commonest_scheme(labels: Labels) -> str:
    """Return the span scheme that changes the fewest tags."""
    found = detect_scheme(labels)
    if found is None or found == _USUAL_SCHEME:
        return _USUAL_SCHEME
    if found == "IO":
        return found

    def n_changed(scheme: str) -> int:
        new = rewrite_spans(labels, scheme)
        return int((new.indices(labels.values) != labels.codes).sum())

    # One annotator's E and S tags are enough for them to be detected.
    return min(_USUAL_SCHEME, found, key=n_changed)


def _folded(tag: Any) -> Any:
    return tag.casefold() if isinstance(tag, str) else tag


def _case_matters(labels: Labels, annotators: np.ndarray) -> bool:
    """Tell whether someone uses two tags that differ only in letter case."""
    groups, distinct = factorize([*map(_folded, labels.values)])
    if len(distinct) == len(groups):
        return False
    own = annotators * np.int64(len(groups))
    return len(pd.unique(own + labels.codes)) > len(
        pd.unique(own + groups[labels.codes])
    )


def _spelt_alike(labels: Labels, earlier: Sequence[Any]) -> Labels:
    """Give tags that differ only in letter case their earlier, or first, spelling."""
    tags, kept = [*earlier, *labels.values], set(earlier)
    first: dict[Any, Any] = {}

    def spell(tag: Any) -> Any:
        usual = first.setdefault(_folded(tag), tag)
        return tag if tag in kept else usual

    codes, values = factorize([*map(spell, tags)])
    return Labels(values, codes[len(earlier) :][labels.codes], labels.offsets)

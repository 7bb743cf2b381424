"""The annotations of a corpus as flat arrays, with one entry for each vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skfort._utils import collector_paused, factorize
from skfort.corpus import (
    Labels,
    check_sentences,
    check_tag_count,
    complete_tag_set,
    detect_scheme,
    flatten,
    marks_spans,
    offsets_of,
    rewrite_spans,
    select_rows,
    sentence_of,
    sorted_tags,
    split_tag,
)
from skfort.signals._tables import crosstab

_USUAL_SCHEME = "IOB2"


class Ballots(NamedTuple):
    """The votes on a corpus, with tokens that got the same votes counted once.

    A *choice* is a pair of an annotator and a tag. A *ballot* is the set of choices
    that a token got. There are far fewer distinct ballots than tokens.
    """

    choices: sparse.csr_array  # Of shape (n_ballots, n_choices).
    annotators: np.ndarray  # The annotator of each choice.
    tags: np.ndarray  # The tag of each choice.
    of_token: np.ndarray  # The ballot of each token.
    n_tokens: np.ndarray  # How many tokens have each ballot.

    @classmethod
    def group(
        cls,
        tokens: np.ndarray,
        annotators: np.ndarray,
        tags: np.ndarray,
        n_tags: int,
        n_tokens: int,
    ) -> "Ballots":
        """Group the tokens by their votes. The arrays have an entry for each vote."""
        keys = annotators * np.int64(n_tags) + tags
        # A sum of random 64-bit numbers identifies a set of choices.
        if (n_keys := keys.max(initial=0) + 1) > len(keys):
            numbers = pd.factorize(keys)[0]
        else:
            numbers = keys
        size = min(n_keys, len(keys))
        hashes = np.random.default_rng(0).integers(2**64, size=size, dtype="u8")
        sums = np.zeros(n_tokens, np.uint64)
        np.add.at(sums, tokens, hashes.take(numbers))
        of_token, distinct = pd.factorize(sums)
        example = np.empty(len(distinct), np.intp)
        example[of_token] = np.arange(len(of_token))
        is_example = np.zeros(n_tokens, bool)
        is_example[example] = True
        kept = np.flatnonzero(is_example.take(tokens))
        choices, keys = pd.factorize(keys[kept])
        matrix = crosstab(of_token[tokens[kept]], choices, (len(example), len(keys)))
        annotators, tags = np.divmod(keys, n_tags)
        return cls(matrix, annotators, tags, of_token, np.bincount(of_token))

    def tally(self, n_tags: int) -> sparse.csr_array:
        """Return each ballot's votes for each tag."""
        choices = np.arange(len(self.tags))
        return self.choices @ crosstab(choices, self.tags, (len(choices), n_tags))


@dataclass(frozen=True)
class Votes:
    """Every annotation, end to end, with span tags in one scheme."""

    sentences: list[Any]
    offsets: np.ndarray
    names: list[str]
    classes: np.ndarray
    scheme: str | None
    labels: Labels  # With a row for each sentence and annotator.
    # The token and the annotator of each entry in `labels`, including None.
    tokens: np.ndarray
    annotators: np.ndarray

    @classmethod
    def gather(
        cls, X: Any, scheme: str | None = None, fitted_tags: Sequence[Any] = ()
    ) -> Self:
        """Collect the sentences' ``meta["annotations"]``, and unify their spelling.

        Span tags are converted to `scheme`, or else to the one that most of them use.
        After a fit, pass its `fitted_tags`. Tags then count as span tags only if there
        is a `scheme`.
        """
        sentences = check_sentences(X)
        with collector_paused():
            given = [_annotations(*pair) for pair in enumerate(sentences)]
            labels = _encode(given, fitted_tags)
        check_tag_count(labels.classes, "meta['annotations']")
        for code, value in enumerate(labels.values):
            if isinstance(value, frozenset):
                raise ValueError(
                    f"Sentence {labels.first_sentence(code)} has the set {set(value)} "
                    "in an annotation. Give one tag, or None for a skipped token."
                )
        spans = marks_spans(labels) if not fitted_tags else scheme is not None
        offsets = offsets_of(sentences)
        owners = np.repeat(np.arange(len(given)), [*map(len, given)])
        tokens, row_offsets = select_rows(offsets, owners)
        annotators, names = factorize([*map(str, flatten(given))])
        annotators = annotators.repeat(np.diff(row_offsets))
        labels = replace(labels, offsets=row_offsets)
        if spans and len(tokens):
            labels, kept, background = _without_long_gaps(labels)
            scheme = scheme or _majority_scheme(labels)
            # Keep the fitted tags, which may be the only E or S tags.
            unseen = [tag for tag in fitted_tags if tag not in labels.values]
            labels = replace(labels, values=labels.values + unseen)
            labels = rewrite_spans(labels, scheme)
            codes = np.full(len(tokens), labels.codes[background], np.int32)
            codes[kept] = labels.codes
            labels = replace(labels, codes=codes, offsets=row_offsets)
            classes = complete_tag_set(labels.classes, scheme)
        elif spans:
            classes = sorted_tags(fitted_tags)
        else:
            _refuse_mixed_tasks(labels, annotators, names)
            if not fitted_tags and _case_matters(labels, annotators):
                fitted_tags = list(labels.classes)
            labels = _unify_case(labels, fitted_tags)
            scheme, classes = None, labels.classes
        return cls(
            sentences, offsets, names, classes, scheme, labels, tokens, annotators
        )

    def with_classes(self, classes: np.ndarray) -> Self:
        """Return the same votes, counted over the tags that a model was fitted on."""
        for tag in set(self.labels.classes) - set(classes):
            token = self.tokens[self.labels.codes == self.labels.values.index(tag)][0]
            raise ValueError(
                f"Sentence {sentence_of(self.offsets, token)} has the tag {tag!r}, "
                "which fit did not see. Fit on all annotations."
            )
        return replace(self, classes=classes)

    def with_gold(self, y: Any) -> tuple[Self, Labels]:
        """Return the votes, counted over the tags of `y` too, and `y` spelt like them.

        A row of `y` may be None, for a sentence with no known tag.
        """
        rows = list(y)
        if len(rows) == len(self.sentences):
            pairs = zip(self.sentences, rows, strict=True)
            rows = [[None] * len(s) if row is None else row for s, row in pairs]
        gold = Labels.from_tags(rows, self.offsets, like=self.classes)
        if not gold.tags:
            return self, gold
        scheme = self.scheme
        if not scheme and marks_spans(gold):
            if len(self.classes) > 1:
                raise ValueError(
                    "y marks spans, but the annotations have plain tags such as "
                    f"{self.classes[0]!r}. Check that both are of the same task."
                )
            scheme = _majority_scheme(gold)
        if scheme:
            gold = rewrite_spans(gold, scheme)
            classes = complete_tag_set([*self.classes, *gold.tags], scheme)
        else:
            classes = sorted_tags([*self.classes, *gold.tags])
        return replace(self, classes=classes, scheme=scheme), gold

    @cached_property
    def tags(self) -> np.ndarray:
        """The index in `classes` of each entry in `labels`, or -1 for None."""
        return self.labels.indices(self.classes)

    @cached_property
    def row_starts(self) -> np.ndarray:
        """The first entry of each row that is not empty."""
        offsets = self.labels.offsets
        return offsets[:-1][np.diff(offsets) > 0]

    @cached_property
    def ballots(self) -> Ballots:
        """The votes, with tokens that got the same ones counted once."""
        known, n_tags = self.labels.known, max(1, len(self.classes))
        tokens, tags = self.tokens[known], self.tags[known]
        return Ballots.group(
            tokens, self.annotators[known], tags, n_tags, self.offsets[-1]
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


def _encode(given: list[dict[Any, Any]], fitted_tags: Sequence[Any]) -> Labels:
    """Encode the tags with one row for each sentence, so that errors give its index."""
    rows = flatten(annotations.values() for annotations in given)
    # A rule finds nothing in most sentences. One O stands for all of such a row.
    is_blank = [type(r) is list and r.count("O") == len(r) > 0 for r in rows]
    short = [["O"] if blank else r for r, blank in zip(rows, is_blank, strict=True)]
    bounds = offsets_of(given)
    joined = [flatten(short[a:b]) for a, b in pairwise(bounds.tolist())]
    labels = Labels.from_tags(joined, name="the annotations", like=fitted_tags)
    repeats = np.ones(len(labels.codes), np.intp)
    offsets, blanks = offsets_of(rows), np.flatnonzero(is_blank)
    repeats[offsets_of(short)[blanks]] = np.diff(offsets)[blanks]
    return replace(labels, codes=labels.codes.repeat(repeats), offsets=offsets[bounds])


def _without_long_gaps(labels: Labels) -> tuple[Labels, np.ndarray, int]:
    """Leave out each O between two others, as no span scheme changes it.

    Also return the positions that are kept, and where one such O now is.
    """
    # Types without a letter are told by their share of O, so they keep all of it.
    can_shorten = labels.notation.has_spans and "O" in labels.values
    differs = labels.codes != (labels.values.index("O") if can_shorten else -1)
    is_kept = differs.copy()
    is_kept[1:] |= differs[:-1]
    is_kept[:-1] |= differs[1:]
    is_kept[first := differs.argmin()] = True
    kept = np.flatnonzero(is_kept)
    offsets = kept.searchsorted(labels.offsets)
    shorter = replace(labels, codes=labels.codes[kept], offsets=offsets)
    return shorter, kept, int(kept.searchsorted(first))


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


def _majority_scheme(labels: Labels) -> str:
    """Return the span scheme that changes the fewest tags."""
    found = detect_scheme(labels)
    if found is None or found == _USUAL_SCHEME:
        return _USUAL_SCHEME
    if found == "IO":
        return found

    def n_changed(scheme: str) -> int:
        new = rewrite_spans(labels, scheme)
        return int((new.indices(labels.values) != labels.codes).sum())

    # Detection reports a scheme with E and S tags even if only one annotator uses it.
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


def _unify_case(labels: Labels, fitted_tags: Sequence[Any]) -> Labels:
    """Give tags that differ only in letter case their fitted, or first, spelling."""
    tags, kept = [*fitted_tags, *labels.values], set(fitted_tags)
    first: dict[Any, Any] = {}

    def spell(tag: Any) -> Any:
        usual = first.setdefault(_folded(tag), tag)
        return tag if tag in kept else usual

    codes, values = factorize([*map(spell, tags)])
    return Labels(values, codes[len(fitted_tags) :][labels.codes], labels.offsets)

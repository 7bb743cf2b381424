"""Aligning several annotations with one text."""

import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike, fspath
from typing import Any

from skfort._utils import InputWarning, Table, as_pandas, checked, collector_paused
from skfort.corpus import (
    Sentence,
    Sentences,
    check_aligned,
    check_sentences,
    flatten,
    offsets_of,
)
from skfort.io import read_conll
from skfort.signals._annotators._alignment import TextIndex

Tokens = tuple[str, ...]

# A copy is another text if more of its tokens than this share cannot be found.
_MAX_UNKNOWN = 0.1


class _MismatchError(ValueError):
    """An annotation stops matching the text, at the sentence with index `position`."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


@checked
@collector_paused()
def merge_annotations(
    annotations: Mapping[Any, Any] | Sequence[Any] | Table,
    X: Sentences | None = None,
    *,
    union: bool = False,
) -> list[Sentence]:
    """Put several people's tags on the sentences that they belong to.

    The tags travel in ``meta["annotations"]``, as ``{annotator: tags}``, so the
    result can be sliced and split like any other corpus.

    Parameters
    ----------
    annotations : dict of annotator to annotation, or list of annotations
        An annotation is one of:

        - one list of tags for each sentence of X, or None for a skipped sentence;
        - ``{index in X: tags}``, for someone who saw only a few;
        - ``(sentences, tags)``, as a reader returns it. These are found in X by their
          tokens, so they may be any of its sentences, in any order. If their tokens
          or sentence breaks differ slightly from X, they are aligned with it.

        A skipped token has the tag None. Span schemes may differ.
    X : sentences, default=None
        The text. None takes the sentences of the longest ``(sentences, tags)``.
    union : bool, default=False
        Whether to add sentences that the text lacks, instead of raising an error. Use
        it if no annotator saw every sentence. A sentence that someone edited then
        counts as a new one.

    Returns
    -------
    list of Sentence
        Copies of the sentences, with ``meta["annotations"]``. Where aligning lost
        tags, ``meta["lost_tags"]`` has their number for each annotator.

    Warns
    -----
    UserWarning
        If an annotation had to be aligned. The warning counts the lost tags.

    Examples
    --------
    >>> X = [["Oslo", "wins"], ["Rain"]]
    >>> tags = {"a": [["B-LOC", "O"], ["O"]], "b": {0: ["S-ORG", None]}}
    >>> merge_annotations(tags, X)[0].meta["annotations"]
    {'a': ['B-LOC', 'O'], 'b': ['S-ORG', None]}
    """
    named = _by_name(annotations)
    corpora = {n: _check_corpus(n, *a) for n, a in named.items() if _is_corpus(a)}
    if X is None:
        if len(corpora) < len(named):
            raise ValueError("Pass the sentences that the tags belong to as X.")
        longest = max(corpora, key=lambda name: len(corpora[name][0]))
        text = _AnnotatedText(corpora[longest][0], f"annotator {longest!r}")
    else:
        text = _AnnotatedText(check_sentences(X), "X")
    n_given, mismatches = len(text.sentences), []
    for name, annotation in named.items():
        try:
            if name in corpora:
                text.attach(name, text.place(name, *corpora[name], union))
            else:
                text.attach(name, _indexed(name, annotation, n_given))
        except _MismatchError as mismatch:
            mismatches.append(mismatch)
    if mismatches:
        raise ValueError(str(min(mismatches, key=lambda error: error.position)))
    if text.n_lost:
        counts = sorted(text.n_lost.items(), key=lambda item: -item[1])
        listed = ", ".join(f"{n} of {name!r}" for name, n in counts[:5])
        message = (
            f"The tokens or sentence breaks of {len(counts)} of {len(named)} "
            f"annotations differ from {text.source}, and were aligned with it. Tags "
            f"lost: {sum(text.n_lost.values())} ({listed}"
            f"{', ...' * (len(counts) > 5)}). Each sentence counts its own in "
            "meta['lost_tags']."
        )
        warnings.warn(InputWarning(message), stacklevel=4)
    return text.sentences


def read_annotations(
    paths: Mapping[Any, str | PathLike[str]] | Iterable[str | PathLike[str]],
    column: int | str = -1,
    *,
    X: Sentences | None = None,
    union: bool = False,
    **options: Any,
) -> list[Sentence]:
    """Read a CoNLL file from each annotator, and merge them.

    A file may leave sentences out, and has ``_`` for a token without a tag. Tokens
    and sentence breaks that differ slightly are aligned, as in `merge_annotations`.

    Parameters
    ----------
    paths : dict of annotator to path, or list of paths
        In a list, each path is also its annotator's name.
    column : int or str, default=-1
        The column that holds the tags.
    X : sentences, default=None
        The text, as in `merge_annotations`.
    union : bool, default=False
        Whether to add sentences that the text lacks, as in `merge_annotations`.
    **options
        Passed on to `skfort.io.read_conll`.

    Returns
    -------
    list of Sentence
        The sentences, with ``meta["annotations"]``.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "a").write_text("Rain NOUN\\n\\nStop VERB\\n")
    >>> _ = (folder / "b").write_text("Stop NOUN\\n")
    >>> X = read_annotations({"a": folder / "a", "b": folder / "b"})
    >>> [sentence.meta["annotations"] for sentence in X]
    [{'a': ['NOUN']}, {'a': ['VERB'], 'b': ['NOUN']}]
    """
    if isinstance(paths, (str, PathLike)):
        raise TypeError(
            "Give one file an annotator, in a list or a dict. For all files of a "
            "folder, pass sorted(Path(folder).iterdir())."
        )
    if not isinstance(paths, Mapping):
        paths = {fspath(path): path for path in paths}
    corpora = {n: read_conll(path, column, **options) for n, path in paths.items()}
    if empty := [fspath(paths[name]) for name in paths if not len(corpora[name][0])]:
        message = f"These files have no sentences: {empty}. Check their export."
        warnings.warn(InputWarning(message), stacklevel=2)
    return merge_annotations(corpora, X, union=union)


def _by_name(annotations: Any) -> dict[str, Any]:
    annotations = as_pandas(annotations)
    has_names = hasattr(annotations, "items")
    items = list(annotations.items() if has_names else enumerate(annotations))
    named = {str(name): annotation for name, annotation in items}
    if not named or len(named) < len(items):
        raise ValueError("Give at least one annotation, and each a name of its own.")
    return named


def _is_corpus(annotation: Any) -> bool:
    """Tell ``(sentences, tags)`` from the tags of two sentences."""
    if not (isinstance(annotation, tuple) and len(annotation) == 2):
        return False
    first = next(iter(() if annotation[0] is None else annotation[0]), None)
    if first is None:
        return annotation[0] is not None and not len(annotation[0])
    return isinstance(first, Iterable) and not isinstance(first, str)


def _check_corpus(name: str, X: Any, y: Any) -> tuple[list[Any], list[Any]]:
    sentences, whose = check_sentences(X), f"annotator {name!r}"
    tags = check_aligned(
        y, offsets_of(sentences), f"the tags of {whose}", to="the text"
    )
    return sentences, tags


def _indexed(name: str, annotation: Any, n_sentences: int) -> list[tuple[int, Any]]:
    """Return the tagged sentences' indices in X, in order, with their tags."""
    if not isinstance(annotation, Mapping):
        annotation = dict(enumerate(as_pandas(annotation)))
        if len(annotation) != n_sentences:
            raise ValueError(
                f"X has {n_sentences} sentences, but annotator {name!r} has "
                f"{len(annotation)}. Put None for each that was skipped."
            )
    for index in annotation:
        if not (isinstance(index, Integral) and 0 <= int(index) < n_sentences):
            raise ValueError(
                f"Annotator {name!r} has tags for sentence {index!r}, but X has the "
                f"sentences 0 to {n_sentences - 1}."
            )
    return [(i, annotation[i]) for i in sorted(annotation) if annotation[i] is not None]


class _AnnotatedText:
    """Copies of the sentences, which collect their annotations."""

    def __init__(self, sentences: Iterable[list[str]], source: str) -> None:
        self.source = source
        self.sentences: list[Sentence] = []
        self.copies: dict[Tokens, list[int]] = {}
        for sentence in sentences:
            self._add(sentence)
        self._by_letters: dict[str, int] = {}
        self._n_indexed = 0
        self._index: TextIndex | None = None
        self.n_lost: dict[str, int] = {}  # For each annotation that had to be aligned.

    def _add(self, tokens: list[str]) -> int:
        sentence = tokens.copy() if isinstance(tokens, Sentence) else Sentence(tokens)
        sentence.meta["annotations"] = dict(sentence.meta.get("annotations", ()))
        self.copies.setdefault(tuple(tokens), []).append(len(self.sentences))
        self.sentences.append(sentence)
        self._index = None
        return len(self.sentences) - 1

    def attach(self, name: str, rows: Iterable[tuple[int, Any]]) -> None:
        for index, tags in rows:
            sentence = self.sentences[index]
            if isinstance(tags, str) or not hasattr(tags, "__len__"):
                raise TypeError(
                    f"Annotator {name!r} has {tags!r:.50} for sentence {index}. Give "
                    "a list of tags, or None if it was skipped."
                )
            if len(tags) != len(sentence):
                raise _MismatchError(
                    f"Sentence {index} ({_quote(sentence)}) has {len(sentence)} "
                    f"tokens, but {len(tags)} tags from annotator {name!r}. Give one "
                    "a token, with None for a skipped one.",
                    index,
                )
            if sentence.meta["annotations"].setdefault(name, [*tags]) != [*tags]:
                raise ValueError(
                    f"Sentence {index} already has other tags from annotator {name!r}. "
                    "Give the new annotation a name of its own, in a dict."
                )

    def place(
        self, name: str, sentences: list[Any], tags: list[Any], union: bool
    ) -> Iterable[tuple[int, Any]]:
        """Return the index in the text of each tagged sentence, with its tags."""
        try:
            return zip(self._locate(name, sentences, union), tags, strict=True)
        except _MismatchError:
            if (rows := self._align(name, sentences, tags)) is None:
                raise
        return rows

    def _locate(self, name: str, sentences: list[Any], union: bool) -> list[int]:
        """Find each sentence in the text. A repeated one takes the next unused copy."""
        free: dict[Tokens, list[int]] = {}
        indices, expected, mismatches = [], 0, []
        for number, sentence in enumerate(sentences):
            if (key := tuple(sentence)) not in free:
                free[key] = self.copies.get(key, []).copy()
            if copies := free[key]:
                index = copies.pop(bisect_left(copies, expected) % len(copies))
            else:
                known = key in self.copies
                similar = None if known else self._same_letters(sentence)
                if similar is None and union:
                    index = self._add(sentence)
                else:
                    index = expected if similar is None else similar
                    mismatches.append(self._mismatch(name, number, sentence, index))
                    if not union:  # A union needs its new sentences before aligning.
                        break
            indices.append(index)
            expected = index + 1
        if mismatches:
            raise mismatches[0]
        return indices

    def _align(
        self, name: str, sentences: list[Any], tags: list[Any]
    ) -> list[tuple[int, Any]] | None:
        """Carry the tags over to the text, or return None if this is another text."""
        self._index = self._index or TextIndex(self.sentences)
        is_word = [bool(token.strip()) for token in flatten(sentences)]
        links = self._index.link(sentences, max_unknown=_MAX_UNKNOWN * sum(is_word))
        if not links:
            return None
        rows, lost = self._index.carry(links, tags, f"the tags of annotator {name!r}")
        self.n_lost[name] = len(lost)
        for index, count in Counter(lost).items():
            meta = self.sentences[index].meta
            meta["lost_tags"] = {**meta.get("lost_tags", {}), name: count}
        return rows

    def _same_letters(self, sentence: list[str]) -> int | None:
        """Find a sentence of the text that differs only in its tokenisation."""
        for index in range(self._n_indexed, len(self.sentences)):
            self._by_letters.setdefault("".join(self.sentences[index]), index)
        self._n_indexed = len(self.sentences)
        return self._by_letters.get("".join(sentence))

    def _mismatch(
        self, name: str, number: int, sentence: list[str], near: int
    ) -> _MismatchError:
        message = f"Sentence {number} of annotator {name!r} ({_quote(sentence)}) "
        if tuple(sentence) in self.copies:
            message += f"occurs more often than in {self.source}."
        elif near >= len(self.sentences):
            message += f"comes after the last sentence of {self.source}."
        else:
            other = self.sentences[near]
            pairs = enumerate(zip([*sentence, None], [*other, None], strict=False))
            at = next((at for at, (a, b) in pairs if a != b), 0)
            message += (
                f"differs from sentence {near} of {self.source} at token {at}: "
                f"{_quote(sentence[at:])} against {_quote(other[at:])}."
            )
        return _MismatchError(
            f"{message} The texts differ too much to be aligned. If the annotators saw "
            "different sentences, pass the whole text as X, or set union=True.",
            near,
        )


def _quote(tokens: list[str]) -> str:
    return repr(" ".join(tokens[:6])[:60] + (" ..." if len(tokens) > 6 else ""))

"""Sources of span tags: labelers, fitted taggers and the user's functions."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skfort._utils import InputError, InputWarning, final_estimator
from skfort.corpus import (
    Labels,
    find_spans,
    offsets_of,
    span_style,
)
from skfort.signals._distant._markup import MarkupLabeler
from skfort.signals._rules._base import RuleLabeler, span_labels
from skfort.signals._rules._gazetteer import GazetteerLabeler
from skfort.signals._rules._regex import RegexLabeler

Source: TypeAlias = BaseEstimator | Callable[[list[str]], Iterable[Any] | None] | str
Sources = Sequence[tuple[str, Source]]


def _is_tagger(source: Any) -> bool:
    """Tell a tagger, which is used as it was fitted, from a labeler or a function."""
    return hasattr(source, "predict") and not isinstance(source, RuleLabeler | type)


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and type(item[0]) is str


class SourcesMixin:
    """The mixin of estimators whose parameter ``sources`` lists named sources.

    A search sets their parameters as ``name__parameter``, and ``clone`` leaves the
    taggers among them fitted.
    """

    sources: Any

    def _named_sources(self) -> list[tuple[str, Any]]:
        """Return the pairs, or none if they are malformed, which `fit` reports."""
        pairs = self.sources
        is_valid = isinstance(pairs, list | tuple) and all(map(_is_pair, pairs))
        return list(pairs) if is_valid else []

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the estimator's parameters.

        Parameters
        ----------
        deep : bool, default=True
            Also return each source under its name, and a labeler's parameters as
            ``name__parameter``.

        Returns
        -------
        dict
            The value of each parameter.
        """
        params = super().get_params(deep)  # type: ignore[misc]
        for name, source in self._named_sources() if deep else ():
            params.setdefault(name, source)
            if isinstance(source, BaseEstimator) and not _is_tagger(source):
                inner = source.get_params()
                params.update({f"{name}__{key}": inner[key] for key in inner})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters of the estimator or of its labelers.

        Parameters
        ----------
        **params : dict
            The new values. Giving a source's name replaces that source, and the value
            ``"drop"`` leaves it out.

        Returns
        -------
        self
            This estimator.
        """
        self.sources = params.pop("sources", self.sources)
        own, pairs = self.get_params(deep=False), self._named_sources()
        for name, source in pairs:
            if _is_tagger(source) and any(k.startswith(f"{name}__") for k in params):
                raise ValueError(
                    f"The source {name!r} is a fitted tagger, which is used as it is. "
                    "Its parameters cannot be set."
                )
        if new := {n: params.pop(n) for n, _ in pairs if n in params and n not in own}:
            self.sources = [(name, new.get(name, old)) for name, old in pairs]
        return super().set_params(**params)  # type: ignore[misc]

    def __sklearn_clone__(self) -> Self:
        if not (pairs := self._named_sources()):
            return super().__sklearn_clone__()  # type: ignore[misc]
        bare = copy(self)
        bare.sources = None
        cloned = clone(bare)
        cloned.sources = [(name, _clone_source(source)) for name, source in pairs]
        return cloned

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        brief: Any = copy(self)
        brief.sources = [
            (name, s._abridged() if isinstance(s, GazetteerLabeler) else s)
            for name, s in self._named_sources()
        ] or self.sources
        return BaseEstimator.__repr__(brief, N_CHAR_MAX)

    def _check_sources(self) -> list[tuple[str, Any]]:
        """Return the sources that are not dropped, after checking them all."""
        pairs = self._named_sources()
        if not pairs and self.sources:
            raise TypeError(
                "sources must be a list of (name, source) pairs, such as "
                f"[('brands', GazetteerLabeler(...))], but is {self.sources!r:.60}."
            )
        taken = set(self.get_params(deep=False))
        for name, source in pairs:
            if name in taken or "__" in name:
                raise ValueError(
                    f"A source cannot be named {name!r}. Each name must differ from "
                    "the others and from the estimator's parameters, and have no '__'."
                )
            taken.add(name)
            _check_source(name, source)
        if not (kept := [pair for pair in pairs if pair[1] != "drop"]):
            raise ValueError("sources is empty. Give at least one (name, source) pair.")
        return kept


def _clone_source(source: Any) -> Any:
    is_labeler = isinstance(source, BaseEstimator) and not _is_tagger(source)
    return clone(source) if is_labeler else source


def _check_source(name: str, source: Any) -> None:
    if _is_tagger(source):
        try:
            if isinstance(source, BaseEstimator):
                check_is_fitted(source)
        except NotFittedError:
            raise NotFittedError(
                f"The source {name!r} is a tagger that is not fitted. Fit it first. In "
                "a search's grid, wrap it in sklearn.frozen.FrozenEstimator."
            ) from None
    elif isinstance(source, type) or not (
        hasattr(source, "transform")
        or callable(source)
        or (isinstance(source, str) and source == "drop")
    ):
        raise TypeError(
            f"The source {name!r} is {source!r:.50}. A source is a labeler, such as "
            "GazetteerLabeler(phrases), a fitted tagger, or a function of a sentence."
        )


def fit_source(name: str, source: Any, sentences: list[Any]) -> Any:
    """Return a fitted copy of a labeler, and any other source as it is.

    A labeler sees no gold tags, so that these can show how reliable it is.
    """
    if _is_tagger(source) or not hasattr(source, "transform"):
        return source
    with _naming(name):
        text = None if isinstance(source, RuleLabeler) else sentences
        return clone(source).fit(text, None)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Make an error say which source it arose in."""
    try:
        yield
    except InputError as error:
        error.args = (f"In the source {name!r}: ", *error.args)
        raise
    except Exception as error:
        error.add_note(f"This arose in the source {name!r}.")
        raise


def warn_if_silent(name: str, source: Any, sentences: list[Any], tags: Labels) -> None:
    """Warn of a source, or of one of its patterns, that marks nothing in the text."""
    if isinstance(source, RegexLabeler):
        source._warn_of_unused(sentences, f" of the source {name!r}")
    elif len(tags.codes) and not tags.count({*tags.values} - {"O", None}):
        advice = " Check its spelling and letter case against the text."
        message = f"The source {name!r} matches nothing in the text."
        message += advice * isinstance(source, RuleLabeler)
        warnings.warn(InputWarning(message), stacklevel=4)


def apply_source(name: str, source: Any, sentences: list[Any]) -> Labels:
    """Return a fitted source's tags. Spans are in IOB2, with O around them."""
    if isinstance(source, RuleLabeler):
        return source._label(sentences)
    offsets, what = offsets_of(sentences), f"the source {name!r}"
    if not offsets[-1] or _lacks_markup(source, sentences):
        return Labels(["O"], np.zeros(offsets[-1], np.int32), offsets)
    scheme: str | None = "unknown"
    if _is_tagger(source):
        with _naming(name):
            rows = source.predict(sentences)
        scheme = getattr(final_estimator(source), "scheme_", scheme)
    elif hasattr(source, "transform"):
        rows = _labeler_tags(name, source, sentences)
    else:
        rows = [_call(name, source, *pair) for pair in enumerate(sentences)]
    labels = Labels.from_tags(rows, offsets, what)
    if scheme is None:  # Such as parts of speech.
        return labels
    return in_iob2(labels, what, plain_types=scheme == "IO")


def in_iob2(labels: Labels, what: str, plain_types: bool = False) -> Labels:
    """Rewrite tags in IOB2. A tag with no letter is a type, and a set is unknown."""
    try:
        plain_types = plain_types or span_style(labels) != "letters"
        tags = span_labels(find_spans(labels, plain_types=plain_types), labels.offsets)
    except ValueError as error:
        raise ValueError(f"In {what}: {error}") from None
    codes = np.where(labels.known, tags.codes, np.int32(len(tags.values)))
    return replace(tags, values=[*tags.values, None], codes=codes)


def _lacks_markup(source: Any, sentences: list[Any]) -> bool:
    """Tell whether a source reads mark-up, and the text is plain, as gold text is."""
    return isinstance(source, MarkupLabeler) and not any(
        "markup" in getattr(sentence, "meta", ()) for sentence in sentences
    )


def _labeler_tags(name: str, labeler: Any, sentences: list[Any]) -> list[list[Any]]:
    with _naming(name):
        labeled = labeler.transform(sentences)
    if not all("label" in getattr(sentence, "extras", ()) for sentence in labeled):
        raise TypeError(
            f"The source {name!r} is no labeler: its transform does not return "
            "sentences with extras['label']."
        )
    return [
        # A set that allows O only marks the edge of the span beside it.
        ["O" if tag is None or _allows_outside(tag) else tag for tag in row]
        for row in (sentence.extras["label"] for sentence in labeled)
    ]


def _allows_outside(tag: Any) -> bool:
    return isinstance(tag, frozenset) and "O" in tag


def _call(name: str, function: Any, index: int, sentence: list[str]) -> list[Any]:
    """Return the tags that a user's function gives a sentence."""
    try:
        result = function(sentence)
        is_list = isinstance(result, Iterable) and not isinstance(result, str | Mapping)
        items = list(result) if is_list else []
    except Exception as error:
        error.add_note(f"The source {name!r} failed on sentence {index}.")
        raise
    if items and not isinstance(items[0], tuple | list):
        are_tags = all(issubclass(kind, str | None) for kind in set(map(type, items)))
        if are_tags and len(items) == len(sentence):
            return items
    elif is_list or result is None:
        return _span_tags(name, index, items, len(sentence))
    raise ValueError(
        f"The source {name!r} returned {items or result!r:.60} for sentence {index}, "
        f"which has {len(sentence)} tokens. Return a tag such as 'B-PER' or 'O' for "
        "each token, or a list of (start, stop, type)."
    )


def _span_tags(name: str, index: int, spans: list[Any], n_tokens: int) -> list[str]:
    """Check the spans that a user's function returned, and write them as tags."""
    for span in spans:
        match span:
            case (Integral(), Integral(), str(kind), *_) if (
                kind.strip() and 0 <= int(span[0]) < int(span[1]) <= n_tokens
            ):
                continue
        raise ValueError(
            f"The source {name!r} returned the span {span!r:.60} for sentence {index}, "
            f"which has {n_tokens} tokens. A span is (start, stop, type), where start "
            "and stop count tokens as in a slice, and the type is a string."
        )
    return write_iob2(spans, n_tokens)


def write_iob2(spans: Iterable[Sequence[Any]], n_tokens: int) -> list[str]:
    """Write spans as tags. Of two that overlap, the earlier or else the longer wins."""
    tags, last_stop = ["O"] * n_tokens, 0
    for start, stop, kind, *_ in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= last_stop:
            tags[start:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - start - 1)
            last_stop = stop
    return tags

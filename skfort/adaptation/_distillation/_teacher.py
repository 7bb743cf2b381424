"""What is asked of a teacher: its parts, and its tags for raw text."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from skfort._utils import fit_weighted, progress
from skfort.adaptation._distillation._tagged import Tagged
from skfort.adaptation._distillation._text import sentence_key
from skfort.corpus import (
    Labels,
    SideData,
    check_aligned,
    convert_spans,
    detect_scheme,
    flatten,
    offsets_of,
)
from skfort.model_selection import has_label
from skfort.taggers import tag_stream

_BATCH_TOKENS = 12_000  # An encoder needs many sentences to find equally long ones.


def _parts(value: Any) -> Iterator[BaseEstimator]:
    """Yield every estimator in a parameter's value, even inside a frozen one."""
    if isinstance(value, BaseEstimator):
        yield value
        value = list(value.get_params(deep=False).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)


def skfort_parts(estimator: Any) -> Iterator[BaseEstimator]:
    """Yield those of an estimator and its parts that come from this library."""
    for part in _parts(estimator):
        if any(cls.__module__.startswith("skfort.") for cls in type(part).__mro__):
            yield part


def encoder_of(teacher: Any) -> str | PathLike[str] | None:
    """Return the name or folder of the first encoder in a teacher, if it has one."""
    named = (
        getattr(part, parameter, None)
        for part in skfort_parts(teacher)
        for parameter in ("model", "encoder")
    )
    return next((name for name in named if isinstance(name, str | PathLike)), None)


def settings_of(teacher: Any) -> Any:
    """Return an unfitted copy of a teacher, or None if it needs data of its own.

    Such data is a fitted part, or sources: their lists may be huge, and their functions
    may be missing where the student runs.
    """
    if teacher is None:
        return None
    copy = clone(teacher)
    return None if any(map(_holds_data, _parts(copy))) else copy


def _holds_data(part: BaseEstimator) -> bool:
    return (
        isinstance(part, FrozenEstimator)
        or bool(getattr(part, "sources", None))
        or any(name.endswith("_") for name in vars(part))
    )


def ask_teacher(
    teacher: Any,
    given: Tagged,
    passages: list[list[Any]],
    n_jobs: int | None,
    verbose: bool | None,
) -> list[Any]:
    """Fit the teacher, and return its tags for each sentence of the passages."""
    if not isinstance(teacher, FrozenEstimator):
        y = given.y if has_label(given.y).any() else None
        fit_weighted(teacher, given.X, y, given.weights, SideData(flatten(passages)))
    return _spelt_like(_tag_passages(teacher, passages, n_jobs, verbose), given.y)


def _tag_passages(
    teacher: Any, passages: list[list[Any]], n_jobs: int | None, verbose: bool | None
) -> list[list[Any]]:
    """Return the tags of all sentences. The teacher sees a repeated one only once."""
    batches = list(_batches(passages))
    answers = tag_stream(teacher, batches, n_jobs)
    bar = progress(answers, len(batches), "Teacher's tags", verbose)
    tags: dict[Any, list[Any]] = {}
    for batch, predicted in zip(batches, bar, strict=True):
        rows = check_aligned(predicted, offsets_of(batch), "the teacher's prediction")
        tags.update(zip(map(sentence_key, batch), rows, strict=True))
    return [tags[sentence_key(sentence)] for sentence in flatten(passages)]


def _batches(passages: list[list[Any]]) -> Iterator[list[Any]]:
    """Yield the distinct sentences, in batches that end where a passage does."""
    seen, batch, n_tokens = set(), [], 0
    for passage in passages:
        for sentence in passage:
            if (key := sentence_key(sentence)) not in seen:
                seen.add(key)
                batch.append(sentence)
                n_tokens += len(sentence)
        if n_tokens >= _BATCH_TOKENS:
            yield batch
            batch, n_tokens = [], 0
    if batch:
        yield batch


def _spelt_like(tags: list[Any], y: list[Any]) -> list[Any]:
    """Return the teacher's tags in the spelling and the span scheme of `y`."""
    given = Labels.from_tags(y)
    has_prefixes = given.notation.has_spans or Labels.from_tags(tags).notation.has_spans
    if has_prefixes and (scheme := detect_scheme(given)):
        tags = convert_spans(tags, scheme).tolist()
    return Labels.from_tags(tags, like=given.tags).to_tags().tolist()

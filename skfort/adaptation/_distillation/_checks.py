"""Naming mistakes before a teacher's time is spent, and fits that taught little."""

import warnings
from collections.abc import Iterable
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skfort._utils import InputWarning, check_parameters
from skfort.adaptation._distillation._tagged import Tagged, is_all_outside
from skfort.adaptation._distillation._teacher import skfort_parts
from skfort.corpus import Labels, are_span_tags, check_scheme, detect_scheme, split_tags
from skfort.features import read_source
from skfort.taggers import FastTagger

_N_TAGS_SHOWN = 5


def check_roles(teacher: Any, student: Any) -> None:
    """Refuse a teacher that cannot tag, and a student that cannot learn."""
    if teacher is None:
        raise ValueError(
            "There is no teacher. One that is fitted or has sources is not saved with "
            "its student, so give it again with set_params(teacher=...)."
        )
    for name, part in {"teacher": teacher, "student": student}.items():
        is_tagger = hasattr(part, "fit") and hasattr(part, "predict")
        if part is not None and (not is_tagger or isinstance(part, type)):
            is_name = name == "teacher" and isinstance(part, str)
            example = f"EncoderTagger({part!r})" if is_name else "CRFTagger()"
            raise TypeError(
                f"{name} must be a tagger, such as {example}, but is {part!r:.60}."
            )
    if isinstance(student, FrozenEstimator):
        raise TypeError("A frozen student cannot learn. Freeze only the teacher.")


def check_student(student: Any) -> None:
    """Refuse the settings that the student's own ``fit`` would refuse much later."""
    for part in skfort_parts(student):
        check_parameters(part)
        scheme = getattr(part, "scheme", None)  # A labeller's is not about spans.
        if hasattr(part, "predict") and scheme not in (None, "auto"):
            check_scheme(scheme)
        if isinstance(part, FastTagger) and part.encoder is not None:
            _check_encoder(part.encoder)


def _check_encoder(encoder: Any) -> None:
    try:
        read_source(encoder)  # It stays loaded for the student's fit.
    except FileNotFoundError:
        raise
    except OSError as error:  # Offline, the Hub's own message names no model.
        raise OSError(
            f"{str(encoder)!r} could not be loaded as an encoder. Check the spelling "
            f"of its name or folder. {error}"
        ) from error


def check_frozen_teacher(teacher: FrozenEstimator, y: list[Any]) -> None:
    """Refuse a teacher that lacks most tags of `y`, and warn of lesser differences."""
    check_is_fitted(teacher.estimator)
    if not hasattr(teacher, "classes_"):
        return
    given = Labels.from_tags(y, like=teacher.classes_)
    marks_spans = detect_scheme(given) is not None
    ours, theirs = map(
        _types if marks_spans else set, (given.classes, teacher.classes_)
    )
    if len(ours - theirs) > len(ours) / 2:
        raise ValueError(
            f"The teacher was fitted on other tags: it has {_some(theirs)}, but not "
            f"{_some(ours - theirs)}. Give labels of its kind, or a teacher that is "
            "not fitted."
        )
    if ours - theirs:
        _warn(
            f"The teacher lacks {_some(ours - theirs)}, so the raw text will teach the "
            "student to miss those. Use a teacher that is fitted on your tags."
        )
    if marks_spans and theirs - ours:
        _warn(
            f"The teacher also finds {_some(theirs - ours)}, which your labels lack. "
            "The student will learn to find those too."
        )


def check_new_text(raw: list[Any], given: Tagged) -> None:
    """Warn if the raw text has no token whose tag is still unknown."""
    is_complete = (all(t is not None for t in tags) for tags in given.y)
    tagged = set(map(tuple, given.select(is_complete).X))
    if tagged.issuperset(map(tuple, filter(len, raw))):
        _warn(
            "Every sentence of the target is tagged already, so the teacher has "
            "nothing to add. Give raw text that is not among your tagged sentences."
        )


def check_spans_found(taught: Tagged, given: Tagged) -> None:
    """Warn if the task is to find spans, and the teacher found none."""
    if is_all_outside(taught.y) and detect_scheme(given.y):
        _warn(
            f"The teacher found no span in {taught.n_tokens:,} raw tokens, so the "
            "student will find few. Check that the raw text has any, and score the "
            "teacher alone: it may need more tagged sentences."
        )


def _types(tags: Any) -> set[Any]:
    """Return the types of span that tags name, with or without letters."""
    parts = split_tags(tags, None if are_span_tags(tags) else "IO")
    return {kind for _, kind in parts} - {""}


def _some(tags: Iterable[Any]) -> list[Any]:
    return sorted(tags, key=str)[:_N_TAGS_SHOWN]


def _warn(message: str) -> None:
    warnings.warn(InputWarning(message), stacklevel=4)

"""Which models the command can use, and loading them."""

import shlex
import sys
from argparse import Namespace
from functools import partial
from inspect import signature
from types import SimpleNamespace
from typing import Any

from sklearn.base import is_classifier, is_regressor

import skfort
from skfort._utils import final_estimator
from skfort.corpus import flatten
from skfort.io import ADDED_COLUMN
from skfort.persistence import UntrustedError


def is_tagger(model: Any) -> bool:
    """Tell whether a model gives a tag to each word. A parser reads tags, not words."""
    if not hasattr(model, "predict") or is_classifier(model) or is_regressor(model):
        return False
    return not type(final_estimator(model)).__name__.endswith("Parser")


def finds_entities(model: Any) -> bool:
    """Tell whether a model takes raw documents and gives their spans."""
    entities = sys.modules.get("skfort.entities")  # Loaded if any such model exists.
    return bool(
        entities and isinstance(final_estimator(model), entities.EntityRecognizer)
    )


def columns_of(model: Any) -> list[Any] | None:
    """Return the columns of a model that fills several, and else None."""
    last = final_estimator(model)
    # By name, since importing the class would slow the start for every other model.
    has_name = any(c.__name__ == "MultiColumnTagger" for c in type(last).__mro__)
    return list(last.columns) if has_name else None


def added_name(column: Any) -> str:
    """Return the name under which ``tag`` writes a column of its model."""
    return column if isinstance(column, str) else f"{ADDED_COLUMN}_{column}"


def places_among(columns: list[Any], own: list[Any]) -> list[int]:
    """Return which of a model's columns are meant: by name, or else in order."""
    names, known = ([str(name).lower() for name in side] for side in (columns, own))
    if set(names) <= set(known) and len(set(names)) == len(names):
        return [*map(known.index, names)]
    if len(names) != len(known) or any(
        name in known and name != same for name, same in zip(names, known, strict=True)
    ):
        raise ValueError(
            f"The model predicts the columns {own}. Give --column some of those names, "
            "or one column for each of them, in that order."
        )
    return list(range(len(own)))


def load_model(path: str, trusted: list[str]) -> Any:
    """Load a model, which must tag words or find entities."""
    try:
        model = skfort.load(path, trusted=trusted)
    except UntrustedError as error:
        options = shlex.join(flatten(("--trust", name) for name in error.names))
        raise ValueError(
            f"{path} needs code or files that are not trusted. If you know them "
            f"to be safe, add: {options}"
        ) from error
    if not is_tagger(model):
        raise ValueError(
            f"{path} holds a {type(model).__name__} that is not a tagger of "
            "words. Open it in Python, with skfort.load."
        )
    return model


def load_tagger(args: Namespace) -> Any:
    """Load the model, and set it to the task asked for."""
    model = load_model(args.model, args.trust)
    last = final_estimator(model)
    # Multilingual models read each sentence's task. Multi-task ones take an argument.
    if args.task is None or "task" not in signature(last.predict).parameters:
        return model
    if args.task not in last.tasks_:
        raise ValueError(f"--task must be one of {[*last.tasks_]}, not {args.task!r}.")
    predict = partial(getattr(model, "best_estimator_", model).predict, task=args.task)
    return SimpleNamespace(predict=predict, classes_=last.tasks_[args.task])


def load_single_tagger(args: Namespace) -> Any:
    """Load a model that gives each word one tag, or finds entities."""
    model = load_model(args.model, args.trust)
    if columns := columns_of(model):
        raise ValueError(
            f"{args.model} fills the columns {columns}, and this command looks at one. "
            "Train a model on that column alone."
        )
    return model

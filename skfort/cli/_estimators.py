"""Building estimators from command-line text, which is parsed and never run."""

import ast
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator, clone

import skfort
from skfort.cli._inputs import split_pairs
from skfort.cli._models import finds_entities, is_tagger
from skfort.cli._parser import METHODS

_SHORT_NAMES = METHODS | {
    "most_frequent": "MostFrequentTagger",
    "sklearn_crfsuite": "ReferenceCRF",
}
_PACKAGES = (
    *("taggers", "features", "signals", "contrastive", "adaptation"),
    *("benchmark", "neural", "multitask", "multilingual", "weak"),
)
_CONSTANTS = {"true": True, "false": False, "none": None}


def make_tagger(method: str) -> Any:
    """Return the tagger that a name such as ``crf`` or ``crf(l2=1)`` stands for."""
    name, bracket, rest = method.partition("(")
    if name == "EntityRecognizer":
        raise ValueError(
            "Documents with spans always train an EntityRecognizer. Give --method the "
            f"tagger inside it, one of {', '.join(METHODS)}, or leave it out."
        )
    call = name.replace("-", "_") + (bracket + rest or "()")
    tagger = _value(call) if name.replace("-", "_").isidentifier() else None
    if not is_tagger(tagger):
        raise ValueError(
            f"{method!r} is not a method. Choose from {', '.join(METHODS)}."
        )
    return tagger


def make_recognizer(method: str) -> Any:
    """Return an entity recognizer around a method's tagger, for scoring alone."""
    return skfort.EntityRecognizer(make_tagger(method), cv=None)  # No calibration.


def apply_settings(estimators: Iterable[Any], settings: Iterable[str]) -> None:
    """Give each ``name=value``, in order, to every estimator with that parameter.

    An entity recognizer gets only those that no tagger has.
    """
    given = list(estimators)
    wrappers = [*filter(finds_entities, given)]
    estimators = [e.tagger if e in wrappers else e for e in given]
    for name, text in split_pairs(settings, "--set").items():
        value = _value(text)
        matching = [e for e in estimators if name in e.get_params()]
        matching = matching or [e for e in wrappers if name in e.get_params()]
        if not matching:
            known = sorted(
                {key for e in estimators for key in e.get_params()}
                | {key for e in wrappers for key in e.get_params(deep=False)}
            )
            raise ValueError(
                f"--set: there is no parameter {name!r}, only {', '.join(known)}."
            )
        for estimator in matching:
            estimator.set_params(**{name: clone(value, safe=False)})


def _value(text: str) -> Any:
    """Read a Python literal or a call of a skfort estimator. Anything else is text."""
    try:
        node = ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        if "(" in text:
            raise ValueError(f"{text!r} is not a call such as crf(l2=1).") from None
        return text
    return text if isinstance(node, ast.BinOp | ast.Attribute) else _evaluate(node)


def _evaluate(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _CONSTANTS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        items = [*map(_evaluate, node.elts)]
        return items if isinstance(node, ast.List) else tuple(items)
    if isinstance(node, ast.Call):
        named = {str(word.arg): _evaluate(word.value) for word in node.keywords}
        return _find_class(ast.unparse(node.func))(*map(_evaluate, node.args), **named)
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"{ast.unparse(node)} is not a value. Quote it.") from None


def _find_class(name: str) -> type:
    for package in _PACKAGES:
        module = import_module(f"skfort.{package}")
        found = getattr(module, _SHORT_NAMES.get(name.lower(), name), None)
        if isinstance(found, type) and issubclass(found, BaseEstimator):
            return found
    raise ValueError(
        f"{name!r} is not an skfort estimator. The methods are {', '.join(METHODS)}."
    )

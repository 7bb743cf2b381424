"""Parameters are checked against their annotations, and in no other way.

An annotation is checked if it is, or is a union with, a ``Literal``, ``bool`` or a
type ``Annotated`` with a `Range` or `AnyCase`. Any other annotation is only for type
checkers.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from inspect import signature
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    ParamSpec,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`. `ends` says which of the two count.

    Infinity counts only with ``finite=False``.
    """

    low: float = -math.inf
    high: float = math.inf
    ends: Literal["both", "low", "high", "neither"] = "both"
    finite: bool = True

    def __contains__(self, number: float) -> bool:
        return (not self.finite or -math.inf < number < math.inf) and (
            self.low < number < self.high
            or (number == self.low and self.ends in ("both", "low"))
            or (number == self.high and self.ends in ("both", "high"))
        )

    def __str__(self) -> str:
        above = "of at least" if self.ends in ("both", "low") else "above"
        below = "at most" if self.ends in ("both", "high") else "below"
        limits = [(above, self.low), (below, self.high)]
        return " and ".join(f"{w} {end:g}" for w, end in limits if math.isfinite(end))


@dataclass(frozen=True)
class AnyCase:
    """The strings that spell one of `options`, in any letter case."""

    options: tuple[str, ...]

    def __contains__(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.options)

    def __str__(self) -> str:
        return f"among {list(self.options)} (in any letter case)"


class _AnyValue:
    """No limit beyond the type."""

    def __contains__(self, value: object) -> bool:
        return True

    def __str__(self) -> str:
        return ""


# A type that is enforced, such as ``Checked[Sequence[str]]``, which refuses a string.
Checked = Annotated[Result, _AnyValue()]
PositiveInt = Annotated[int, Range(1)]
NonNegativeInt = Annotated[int, Range(0)]
Positive = Annotated[float, Range(0, ends="neither")]
NonNegative = Annotated[float, Range(0)]
Probability = Annotated[float, Range(0, 1)]
BelowOne = Annotated[float, Range(0, 1, "low")]
RandomSeed = int | np.random.RandomState | None


class ParameterError(ValueError, TypeError):
    """A parameter has a value that its annotation does not allow."""


def check_parameters(estimator: object) -> None:
    """Refuse an estimator's parameter that its annotation in ``__init__`` rules out.

    Examples
    --------
    >>> class Tagger:
    ...     def __init__(self, max_iter: PositiveInt | None = None):
    ...         self.max_iter = max_iter
    >>> try:
    ...     check_parameters(Tagger(max_iter=0))
    ... except ValueError as error:
    ...     print(error)
    max_iter must be an integer of at least 1 or None, but is 0.
    """
    constraints: dict[str, tuple[Any, ...]] = {}
    for cls in reversed(type(estimator).__mro__[:-1]):
        if "__init__" in vars(cls):
            constraints |= _constraints(vars(cls)["__init__"])
    _check(vars(estimator), constraints)


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function refuse an argument that its annotation rules out."""
    names, constraints = list(signature(function).parameters), _constraints(function)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        _check(dict(zip(names, args, strict=False)) | kwargs, constraints)
        return function(*args, **kwargs)

    return call


@cache
def _constraints(function: Callable[..., Any]) -> dict[str, tuple[Any, ...]]:
    """Return the alternatives that each checked parameter of `function` allows."""
    constraints = {}
    for name, parameter in signature(function).parameters.items():
        hint = parameter.annotation
        hints = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        if any(h is bool or get_origin(h) in (Literal, Annotated) for h in hints):
            constraints[name] = hints
    return constraints


def _check(values: Mapping[str, Any], constraints: dict[str, tuple[Any, ...]]) -> None:
    for name, hints in constraints.items():
        if name in values and not any(_fits(values[name], hint) for hint in hints):
            allowed = " or ".join(map(_describe, hints))
            raise ParameterError(
                f"{name} must be {allowed}, but is {values[name]!r:.60}."
            )


def _fits(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return (value is None or np.isscalar(value)) and value in arguments
    if origin is Annotated:
        return _fits(value, arguments[0]) and value in arguments[1]
    if hint is bool:  # As in scikit-learn, verbose=1 means True.
        return isinstance(value, Integral | np.bool_)
    if hint in (int, float):
        return isinstance(value, Integral if hint is int else Real)
    if origin and issubclass(origin, Iterable) and not issubclass(origin, Mapping):
        # A list, a tuple and an array are as good as each other, and a string is not.
        is_checked = arguments and get_origin(arguments[0]) in (Literal, Annotated)
        is_checked = is_checked and not isinstance(value, Iterator)  # It would run dry.
        return (
            isinstance(value, Iterable)
            and not isinstance(value, str)
            and (not is_checked or all(_fits(item, arguments[0]) for item in value))
        )
    return isinstance(value, origin or hint)


def _describe(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return f"one of {list(arguments)}" if arguments[1:] else repr(arguments[0])
    if origin is Annotated:
        return f"{_describe(arguments[0])} {arguments[1]}".strip()
    if origin and get_origin(next(iter(arguments), None)) in (Literal, Annotated):
        return f"a list in which each is {_describe(arguments[0])}"
    names = {NoneType: "None", bool: "True or False", int: "an integer"}
    names |= {float: "a number", str: "a string", Sequence: "a list"}
    return names.get(origin or hint) or f"a {(origin or hint).__name__}"


def as_list(names: str | Iterable[str]) -> list[str]:
    """Return a parameter that takes one name or several as a list."""
    return [names] if isinstance(names, str) else list(names)

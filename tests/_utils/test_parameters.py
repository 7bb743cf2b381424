from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pytest

from skfort._utils import (
    BelowOne,
    Positive,
    PositiveInt,
    Range,
    check_parameters,
    checked,
)


@checked
def function(
    n: PositiveInt | None = None,
    rate: Positive = 1,
    share: BelowOne = 0,
    mode: Literal["a", "b"] | Sequence[Literal["a", "b"]] = "a",
    flag: bool = False,
    anything: str = "",
):
    return "called"


@pytest.mark.parametrize(
    "setting",
    [
        {"n": np.int64(1)},
        {"n": None},
        {"rate": np.float32(1e-9)},
        {"share": 0},
        {"mode": ("b", "a")},
        {"flag": np.True_},
        {"anything": 3},
    ],
)
def test_what_an_annotation_allows_is_accepted(setting):
    assert function(**setting) == "called"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"n": 0}, "n must be an integer of at least 1 or None, but is 0."),
        ({"n": 2.0}, "n must be an integer"),
        ({"rate": 0}, "rate must be a number above 0"),
        ({"rate": np.inf}, "rate must"),
        ({"rate": np.nan}, "rate must"),
        ({"rate": "1"}, "rate must"),
        ({"share": 1}, "of at least 0 and below 1"),
        ({"mode": "ab"}, r"one of \['a', 'b'\] or a list"),
        ({"mode": ["a", "c"]}, "mode must"),
        ({"flag": "no"}, "True or False"),
    ],
)
def test_anything_else_is_refused_by_name(setting, message):
    with pytest.raises(ValueError, match=message):
        function(**setting)


def test_a_positional_argument_is_checked():
    with pytest.raises(ValueError, match="rate must"):
        function(1, -1)


def test_a_subclass_without_annotations_keeps_its_parents_checks():
    class Parent:
        def __init__(self, n: PositiveInt):
            self.n = n

    class Child(Parent):
        def __init__(self, n):
            super().__init__(n)

    with pytest.raises(ValueError, match="n must"):
        check_parameters(Child(0))


def test_infinity_is_allowed_only_on_request():
    @checked
    def limit(high: Annotated[float, Range(1, finite=False)], rate: Positive = 1):
        return high

    assert limit(np.inf) == np.inf
    with pytest.raises(ValueError, match="rate must"):
        limit(2, np.inf)


def test_checking_does_not_use_up_a_generator():
    @checked
    def total(sizes: PositiveInt | Sequence[PositiveInt]):
        return sum(sizes)

    assert total(size for size in (1, 2)) == 3

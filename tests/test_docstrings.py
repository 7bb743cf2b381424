"""Every public name and method is described in full, and has real types."""

import ast
import inspect
import re
from collections import Counter
from enum import EnumType
from pathlib import Path
from pydoc import locate

import pytest
from numpydoc.validate import validate

ROOT = Path(__file__).parents[1]
# A summary starts beside the quotes, and the longer sections are for where they help.
NOT_REQUIRED = {"GL01", "ES01", "SA01", "EX01"}


def is_ours(member):
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return str(getattr(function, "__module__", "")).startswith("skfort")


def public_names():
    api = (ROOT / "doc" / "api.rst").read_text("utf-8")
    for name in re.findall(r"~(skfort\.[\w.]+)", api):
        if name == "skfort.neural.net":  # A module, which needs torch.
            continue
        yield name
        if inspect.isclass(owner := locate(name)):
            for attribute, member in inspect.getmembers(owner):
                is_code = inspect.isroutine(member) or isinstance(member, property)
                if is_code and is_ours(member) and not attribute.startswith("_"):
                    yield f"{name}.{attribute}"


NAMES = list(public_names())


@pytest.mark.parametrize("name", NAMES)
def test_numpydoc_finds_nothing_missing(name):
    errors = validate(name)["errors"]
    if isinstance(locate(name), EnumType):  # Its signature is that of `enum`.
        errors = [error for error in errors if error[0] != "PR01"]
    assert [error for error in errors if error[0] not in NOT_REQUIRED] == []


@pytest.mark.parametrize("name", NAMES)
def test_no_parameter_or_result_is_just_any(name):
    member = locate(name)
    function = member.__init__ if inspect.isclass(member) else member
    hints = getattr(getattr(function, "fget", function), "__annotations__", {})
    # Keywords that are handed on, such as a fit's parameters, may be anything.
    if inspect.isfunction(function):
        hints = hints | {inspect.getfullargspec(function).varkw: None}
    vague = {"Any", "typing.Any", "typing.Optional[typing.Any]", "typing.Any | None"}
    assert [parameter for parameter, hint in hints.items() if str(hint) in vague] == []


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name.lstrip("_")
        for path in (ROOT / "skfort").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []

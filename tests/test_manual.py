"""The manual forgets nothing. Its build checks the links, and doctest its examples."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import skfort
import skfort.datasets

ROOT = Path(__file__).parents[1]
DOC = ROOT / "doc"

PACKAGES = [
    module.name
    for module in pkgutil.iter_modules(skfort.__path__)
    if not module.name.startswith("_")
]


def read(path):
    return path.read_text("utf-8")


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_exports_what_the_api_lists_and_no_more(package):
    exports = set(getattr(import_module(f"skfort.{package}"), "__all__", []))
    api = read(DOC / "api.rst")
    listed = set(re.findall(rf"skfort\.{package}\.(\w+)", api))
    listed -= {"net"}  # A module that needs torch, which `import *` must not load.
    if package == "metrics":
        listed |= set(re.findall(r"``(\w+_scorer)``", api))
    assert exports == listed


def test_every_dataset_is_on_its_page():
    listed = set(re.findall(r"`(\w+)[`(]", read(DOC / "datasets.md")))
    assert set(skfort.datasets.__all__) - listed == set()


def test_the_readme_links_to_every_page():
    pages = {path.name for path in DOC.glob("*.md")}
    pages -= {"index.md", "changelog.md", "contributing.md"}
    assert pages - set(re.findall(r"doc/(\w+\.md)", read(ROOT / "README.md"))) == set()


def test_every_benchmark_script_is_listed():
    folder = ROOT / "benchmarks"
    listed = re.findall(r"`([\w*]+\.py)`", read(folder / "README.md"))
    described = {script for pattern in listed for script in folder.glob(pattern)}
    assert set(folder.glob("*.py")) - described == set()


def test_the_layer_map_has_every_package():
    rows = re.findall(
        r"^\| (?:\d )?\| (.*?) \|", read(ROOT / "CONTRIBUTING.md"), re.MULTILINE
    )
    assert set(PACKAGES) - set(re.findall(r"`(\w+)`", "".join(rows))) == set()


def test_the_paths_that_contributors_are_sent_to_exist():
    paths = re.findall(r"`(skfort/[\w/.]+)`", read(ROOT / "CONTRIBUTING.md"))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []

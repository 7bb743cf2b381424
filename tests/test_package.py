import subprocess
import sys

import pytest

import skfort


def run(code):
    return subprocess.run([sys.executable, "-c", code], text=True, capture_output=True)


def test_importing_skfort_imports_nothing_heavy():
    result = run("import sys, skfort; print({'numpy', 'sklearn'} & set(sys.modules))")
    assert result.stdout == "set()\n"


def test_the_core_needs_no_extra_and_changes_no_setting():
    result = run(
        "import sys, sklearn; before = sklearn.get_config();"
        "from skfort import CRFTagger, ContrastiveTagger, DomainRobustTagger;"
        "import skfort.benchmark, skfort.datasets, skfort.testing;"
        "extras = {'torch', 'matplotlib'} & set(sys.modules);"
        "print(sklearn.get_config() == before, extras)"
    )
    assert result.stdout == "True set()\n"


@pytest.mark.parametrize("name", skfort.__all__)
def test_every_public_name_resolves(name):
    assert getattr(skfort, name).__name__ == name
    assert name in dir(skfort)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="CrfTagger"):
        _ = skfort.CrfTagger

import doctest
import os

import pytest

collect_ignore_glob = ["_*", "conf.py", "gallery", "generated"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    """Let the pages' examples write files by plain names."""
    if data := os.environ.get("SKFORT_DATA"):
        monkeypatch.setenv("SKFORT_DATA", os.path.abspath(data))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _tutorial_on_real_corpora(request):
    """Run the tutorial only where it need not download, and without a display."""
    if request.path.name != "tutorial.md":
        return
    if not os.environ.get("SKFORT_DATA"):
        pytest.skip("needs real corpora: set SKFORT_DATA to their folder")
    pytest.importorskip("matplotlib").use("agg")
    # The page shows rounded scores, and a real one may be 0.001 away from those.
    for example in request.node.dtest.examples:
        example.options[doctest.register_optionflag("NUMBER")] = True

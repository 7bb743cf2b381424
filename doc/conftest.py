import pytest

collect_ignore_glob = ["_*", "conf.py", "gallery", "generated"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    """Let the pages' examples write files by plain names."""
    monkeypatch.chdir(tmp_path)

from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def no_wait_between_downloads(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))

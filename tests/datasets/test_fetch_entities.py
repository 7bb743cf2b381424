import hashlib
import os

import pytest

from skfort.datasets import (
    _registry,
    fetch_fashion,
    fetch_fashion_gazetteer,
    fetch_litbank,
)

needs_data = pytest.mark.skipif(
    "SKFORT_DATA" not in os.environ, reason="SKFORT_DATA is not set"
)


def test_litbank_is_read_from_single_files(tmp_path, monkeypatch):
    files = {"1_a.ann": b"T1\tGPE 3 7\tOslo\n", "1_a.txt": b"To Oslo"}
    (tmp_path / "spans/litbank").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "spans/litbank" / name).write_bytes(content)
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    monkeypatch.setitem(_registry.registry("entities")["litbank"], "files", sums)
    monkeypatch.setenv("SKFORT_DATA", str(tmp_path))
    assert fetch_litbank() == (["To Oslo"], [[(3, 7, "GPE")]])


@needs_data
def test_real_corpora_have_their_sizes():
    assert [len(fetch_fashion(name)[0]) for name in ("train", "test")] == [1235, 500]
    assert len(brands := fetch_fashion_gazetteer()) == 100
    assert {kind for _, kind in brands} == {"FASHION_BRAND"}
    (train, _), (test, spans) = fetch_litbank("train"), fetch_litbank("test")
    assert (len(train), len(test), set(train) & set(test)) == (80, 20, set())
    labels = {label for row in spans for _, _, label in row}
    assert labels == {"PER", "FAC", "GPE", "LOC", "VEH", "ORG"}

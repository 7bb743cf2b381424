import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skfort.datasets import (
    _registry,
    fetch_bc5cdr,
    fetch_danish_disagreement,
    fetch_ncbi,
)
from skfort.signals import agreement


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """Finds a repository's folder on a local server, which replaces the origin."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        origin = "http://{}:{}".format(*server.server_address)
        monkeypatch.setattr(_registry, "ORIGIN", origin)
        monkeypatch.setenv("SKFORT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield lambda entry: tmp_path / entry["repository"] / entry["commit"]
        server.shutdown()


def test_both_files_are_downloaded_and_checked(served, monkeypatch):
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    texts = {"plank": b"Fyn\tB-LOC\n", "hvingelby": b"Fyn\tB-ORG\n"}
    entry = _registry.registry("disagreement")["ner-disagreement-danish"]
    files, folder = entry["files"], served(entry)
    for who, file in files.items():
        (folder / file["origin"]).parent.mkdir(parents=True)
        (folder / file["origin"]).write_bytes(texts[who])
    with pytest.raises(ValueError, match="SHA256"):
        fetch_danish_disagreement()
    for who, file in files.items():
        monkeypatch.setitem(file, "sha256", hashlib.sha256(texts[who]).hexdigest())
    (sentence,) = fetch_danish_disagreement()
    assert sentence.meta["annotations"] == {"plank": ["B-LOC"], "hvingelby": ["B-ORG"]}
    assert sentence.language == "dan"


def test_the_real_annotations_line_up(data_dir):
    X = fetch_danish_disagreement()
    report = agreement(X)
    assert (len(X), report.n_tokens) == (565, 10023)
    # The files differ on 134 tokens, of which one only opens its span with I-.
    assert round((1 - report.observed) * report.n_tokens) == 133


@pytest.mark.parametrize("fetch", [fetch_ncbi, fetch_bc5cdr])
def test_the_outputs_of_rules_are_downloaded_and_checked(fetch, served, monkeypatch):
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    entry = _registry.registry("rules")[fetch.__name__.replace("fetch_", "weak/")]
    record = {"data": {"text": ["a", "bad", "cold"]}, "label": [[1, 3, "Disease"]]}
    record["weak_labels"] = [[[2, 3, "Disease"]], []]
    contents = {"meta": {"lf": ["list", "ending"]}, "dev": {"0": record}}
    for key, content in contents.items():
        path = served(entry) / entry["files"][key]["origin"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="SHA256"):
        fetch("dev")
    for key, content in contents.items():
        digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
        monkeypatch.setitem(entry["files"][key], "sha256", digest)
    (sentence,), (tags,) = fetch("dev")
    assert tags == ["O", "B-Disease", "I-Disease"]
    votes = {"list": ["O", "O", "B-Disease"], "ending": ["O"] * 3}
    assert sentence.meta["annotations"] == votes


def test_the_real_rules_annotate_every_abstract(data_dir):
    for fetch, size, n_rules in (fetch_ncbi, 99, 17), (fetch_bc5cdr, 500, 30):
        X, y = fetch("dev")
        assert len(X) == len(y) == size
        assert {len(sentence.meta["annotations"]) for sentence in X} == {n_rules}

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skfort.datasets import _registry, fetch_danish_disagreement
from skfort.signals import agreement


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The repository's folder on a local server, which replaces the origin."""
    entry = _registry.registry("disagreement")["ner-disagreement-danish"]
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        origin = "http://{}:{}".format(*server.server_address)
        monkeypatch.setattr(_registry, "ORIGIN", origin)
        monkeypatch.setenv("SKFORT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / entry["repository"] / entry["commit"]
        server.shutdown()


def test_both_files_are_downloaded_and_checked(served, monkeypatch):
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    texts = {"plank": b"Fyn\tB-LOC\n", "hvingelby": b"Fyn\tB-ORG\n"}
    files = _registry.registry("disagreement")["ner-disagreement-danish"]["files"]
    for who, file in files.items():
        (served / file["origin"]).parent.mkdir(parents=True)
        (served / file["origin"]).write_bytes(texts[who])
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
